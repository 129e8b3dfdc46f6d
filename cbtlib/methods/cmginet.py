"""cMGI-Net, the clustering-based multigraph integrator network (Demir et al. 2020)."""

from dataclasses import dataclass

import numpy as np

from cbtlib.arrays import ROUNDING, Matrix, Networks, require_number, upper, views_first
from cbtlib.methods.base import TemplateEstimator
from cbtlib.methods.simlr import cluster_subjects


@dataclass(eq=False, repr=False)
class CMGINet(TemplateEstimator):
    r"""Cluster the subjects, learn meta-paths through each cluster's views, and average.

    Each channel mixes a subject's views three times with softmax weights, and chains the mixtures
    as :math:`D^{-1} Q_1 Q_2 Q_3`, where :math:`D` holds the row sums of :math:`Q_1 Q_2`. The mean
    of the channels, symmetrised, is the subject's graph :math:`G_s`. A cluster's template
    :math:`T_c` is a learned convex combination of its :math:`G_s`. Adam minimises the mean over
    the cluster's subjects and views of
    :math:`\lVert T_c - A_{sv} \rVert_F + \lambda \lVert G_s - A_{sv} \rVert_F`.

    Parameters
    ----------
    n_clusters : int
    n_channels : int
        Meta-paths learned side by side.
    max_epochs : int
        Steps per cluster. All are taken.
    penalty : float
        λ, the weight of each subject graph's distance to its own views.
    learning_rate : float
    device : str
        "cpu", or "cuda" for a GPU.
    dtype : str
        "float64", or the faster "float32".
    random_state : int
        Seeds the clustering and the initial weights.

    Attributes
    ----------
    template_ : (regions, regions) array
    labels_ : (subjects,) array
    cluster_templates_ : (clusters, regions, regions) array
    path_weights_ : (clusters, channels, 3, views) array
        The weights of the views at each step of each meta-path. They sum to one over views.
    subject_weights_ : (subjects,) array
        Each subject's share of its cluster's template.
    loss_history_ : (clusters, max_epochs + 1) array
        The loss after 0, 1, 2, ... steps.

    Raises
    ------
    ValueError
        If training raises the loss by more than 1 %.

    References
    ----------
    Demir, Gharsallaoui and Rekik (2020). Clustering-based deep brain multigraph integrator network
    for learning connectional brain templates. UNSURE and GRAIL, MICCAI workshops.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.methods import CMGINet
    >>> networks = cbtlib.simulate(n_subjects=8, n_regions=12).networks
    >>> CMGINet(max_epochs=30).fit(networks).path_weights_.shape
    (3, 2, 3, 4)
    """

    label = "cMGI-Net"
    origin = "survey"
    families = ("multi-view",)
    trained = True

    n_clusters: int = 3
    n_channels: int = 2
    max_epochs: int = 300
    penalty: float = 0.3
    learning_rate: float = 0.05
    device: str = "cpu"
    dtype: str = "float64"
    random_state: int | None = 0

    def _check(self, networks: Networks) -> None:
        super()._check(networks)
        require_number("penalty", self.penalty, "[0, inf)")
        from cbtlib.methods import deep  # torch is slow to import, so only a fit waits for it.

        deep.require_settings(self.device, self.dtype, self.learning_rate)

    def _estimate(self, networks: Networks) -> Matrix:
        from cbtlib.methods.cmginet_model import train

        self.labels_ = cluster_subjects(
            upper(views_first(networks)).reshape(len(networks), -1),
            self.n_clusters,
            self.random_state,
            n_kernels=5,
        )
        generator = np.random.default_rng(self.random_state)
        unit = networks.mean()  # Adam's ε is a fixed number, so the loss must not depend on units.
        self.subject_weights_ = np.empty(len(networks))
        clusters = []
        for c in range(self.labels_.max() + 1):
            members = self.labels_ == c
            # Channels that started equal would get equal gradients, and stay equal.
            start = generator.normal(scale=0.1, size=(self.n_channels, 3, networks.shape[3]))
            template, losses, mixtures, shares = train(self, networks[members] / unit, start)
            clusters.append((unit * template, unit * losses, mixtures))
            self.subject_weights_[members] = shares
        self.cluster_templates_, self.loss_history_, self.path_weights_ = map(
            np.array, zip(*clusters, strict=True)
        )
        self._require_progress()
        return self.cluster_templates_.mean(axis=0)

    def _require_progress(self) -> None:
        first, last = self.loss_history_[:, [0, -1]].mean(axis=0)
        # A loss that stays level is no fault: equal subjects with one view leave nothing to learn.
        if not last <= 1.01 * first + ROUNDING * self.cluster_templates_.max():
            raise ValueError(
                f"Training raised cMGI-Net's loss from {first:.4g} to {last:.4g}, so its template "
                "is no better than an untrained one. Lower the learning_rate."
            )
