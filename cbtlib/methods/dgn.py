"""DGN, the deep graph normaliser (Gurbuz and Rekik 2020)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cbtlib.arrays import TIE, Array, Matrix, Networks, mean_weights, require_number, require_whole
from cbtlib.methods.base import TemplateEstimator

if TYPE_CHECKING:
    from torch import Tensor

    from cbtlib.methods.deep import Targets

#: The template is built and scored once in this many epochs.
CHECK_EVERY = 5
#: By this epoch, training must have improved on the untrained template.
WARM_UP = 25


@dataclass(eq=False, repr=False)
class DGN(TemplateEstimator):
    r"""Train a graph network to map every subject to a template, and take the median.

    Three edge-conditioned layers embed each region of subject :math:`s` as :math:`z_s(i)`. The
    subject's template :math:`T_s(i, j) = \lVert z_s(i) - z_s(j) \rVert_1` is trained to be near
    every view of a few random subjects, by Adam on
    :math:`\sum_{s'} \sum_v \lVert T_s - A_{s'v} \rVert_F / \mu_v`, where :math:`\mu_v` is the mean
    weight of view :math:`v`. Training stops on a plateau of the same weighted distance between the
    median of the :math:`T_s` and all the training subjects, and the best median is kept.

    Parameters
    ----------
    n_samples : int
        How many random subjects each subject is compared with in an epoch; all, if there are fewer.
    max_epochs : int
        The most steps to take. Each uses all subjects.
    learning_rate : float
    patience : int or None
        Stop when this many epochs have not lowered the distance by `tol`, counting only after the
        first `patience` epochs. None never stops early.
    tol : float
        The relative fall in distance that counts as progress.
    device : str
        "cpu", or "cuda" for a GPU.
    dtype : str
        "float32" is faster, but only "float64" gives the same template on every processor.
    random_state : int
        Seeds the initial weights and the samples.

    Attributes
    ----------
    template_ : (regions, regions) array
    embeddings_ : (subjects, regions, 5) array
        The embeddings that `template_` was built from, in the data's units.
    weights_ : dict of arrays
        The network at that epoch.
    gain_ : float
        The fixed factor on its output.
    n_epochs_ : int
        The steps taken in all.
    best_epoch_ : int
        The steps taken before `template_` was built.
    loss_history_ : (steps + 1,) array
        The mean loss per subject after 0, 1, 2, ... steps.
    checkpoints_ : array
        Every fifth epoch, and the last.
    template_history_ : array
        The template at each checkpoint.
    distance_history_ : array
        Its distance to the training set.

    Raises
    ------
    ValueError
        If the regions cannot be told apart, or if training does not improve on its start.

    References
    ----------
    Gurbuz and Rekik (2020). Deep graph normalizer: a geometric deep learning approach for
    estimating connectional brain templates. MICCAI.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.methods import DGN
    >>> networks = cbtlib.simulate(n_subjects=8, n_regions=12).networks
    >>> dgn = DGN(max_epochs=30).fit(networks)
    >>> dgn.template_.shape, bool(dgn.loss_history_[-1] < dgn.loss_history_[0])
    ((12, 12), True)
    """

    label = "DGN"
    origin = "survey"
    families = ("multi-view",)
    trained = True

    n_samples: int = 10
    max_epochs: int = 500
    learning_rate: float = 0.0005
    patience: int | None = 25
    tol: float = 0.005
    device: str = "cpu"
    dtype: str = "float64"
    random_state: int | None = 0

    def _check(self, networks: Networks) -> None:
        super()._check(networks)
        from cbtlib.methods import deep  # torch is slow to import, so only a fit waits for it.

        deep.require_settings(self.device, self.dtype, self.learning_rate)
        require_number("tol", self.tol, "[0, inf)")
        if self.patience is not None:
            require_whole("patience", self.patience)

    def _estimate(self, networks: Networks) -> Matrix:
        from cbtlib.methods.dgn_model import Trainer

        generator = np.random.default_rng(self.random_state)
        trainer = Trainer(
            networks, self._loss, self.learning_rate, generator, self.device, self.dtype
        )
        self.gain_ = trainer.gain = self._gain(trainer.embeddings(), trainer.units)
        history = History()
        for epoch in range(self.max_epochs + 1):
            samples = draw_samples(len(networks), self.n_samples, generator)
            loss, embeddings = trainer.find_gradient(samples)
            history.losses.append(loss)
            if epoch % CHECK_EVERY == 0 or epoch == self.max_epochs:
                template = median_template(embeddings)
                history.add(template, trainer.distance(template), embeddings, trainer.weights())
                if self.patience and history.is_on_a_plateau(self.patience, self.tol):
                    break
            trainer.step()
        return self._keep_best(history)

    def _loss(self, templates: "Tensor", samples: Array, targets: "Targets") -> "Tensor":
        """The loss of some subjects' templates, (subjects, edges), summed over those subjects."""
        return targets.distance(templates, samples)

    def _gain(self, embeddings: Array, units: Array) -> float:
        """The factor on the embeddings that starts the template at half the data's size.

        From the full size, training would first shrink the template, and close many channels.
        """
        found = mean_weights(median_template(embeddings)[None])
        if found <= 100 * np.finfo(self.dtype).eps * embeddings.max():
            raise ValueError(
                f"{self.label} tells regions apart by the weights of their edges, and in most of "
                "these networks every region has the same ones. Its template would be all zero. "
                "Use another method, such as the mean."
            )
        return float(0.5 / (1 / units).mean() / found)

    def _keep_best(self, history: "History") -> Matrix:
        self.n_epochs_, self.loss_history_ = history.epochs[-1], np.array(history.losses)
        self.checkpoints_ = np.array(history.epochs)
        self.template_history_ = np.array(history.templates)
        self.distance_history_ = np.array(history.distances)
        self.best_epoch_, template, self.embeddings_, self.weights_ = history.best
        # Adam's first steps can overshoot, so a run that max_epochs cuts short gets some slack.
        slack = 1 if self.n_epochs_ >= WARM_UP else 2
        is_futile = min(history.distances[1:]) >= slack * history.distances[0]
        if is_futile or template.max() <= TIE * history.templates[0].max():
            raise ValueError(
                f"{self.n_epochs_} epochs did not improve on {self.label}'s untrained template. "
                "Look for a subject in other units than the rest, lower the learning_rate, or use "
                "another method."
            )
        return template


class History:
    """The course of a training: each epoch's loss, and the template at each checkpoint."""

    def __init__(self) -> None:
        self.losses: list[float] = []
        self.epochs: list[int] = []
        self.templates: list[Matrix] = []
        self.distances: list[float] = []

    def add(self, template: Matrix, distance: float, embeddings: Array, weights: dict) -> None:
        """Record a checkpoint at the last epoch. The best one after training began is kept."""
        epoch = len(self.losses) - 1
        if distance < min(self.distances[1:], default=np.inf):
            self.best = epoch, template, embeddings, weights
        self.epochs.append(epoch)
        self.templates.append(template)
        self.distances.append(distance)

    def is_on_a_plateau(self, patience: int, tol: float) -> bool:
        """Whether `patience` epochs have passed since the distance last fell by the share `tol`."""
        to_beat, progress_at = np.inf, 0
        for epoch, distance in zip(self.epochs, self.distances, strict=True):
            # Adam's first steps overshoot, so a lucky start must not set the distance to beat.
            if epoch <= patience or distance < to_beat:
                to_beat, progress_at = distance * (1 - tol), epoch
        return self.epochs[-1] - progress_at >= patience


def median_template(embeddings: Array) -> Matrix:
    """The median over subjects of the L1 distances between regions' embeddings.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.methods.dgn import median_template
    >>> median_template(np.array([[[0.0, 0.0], [1.0, 2.0]]]))
    array([[0., 3.],
           [3., 0.]])
    """
    z = np.ascontiguousarray(embeddings.T)  # (channels, regions, subjects)
    template = np.zeros((z.shape[1], z.shape[1]))
    for i in range(1, len(template)):
        template[i, :i] = np.median(np.abs(z[:, :i] - z[:, i, None]).sum(axis=0), axis=1)
    return template + template.T


def draw_samples(n_subjects: int, n_samples: int, generator: np.random.Generator) -> Array:
    """A sample without replacement for each subject, by Floyd's algorithm: (subjects, samples)."""
    samples = np.empty((n_subjects, min(n_samples, n_subjects)), dtype=np.intp)
    for k, highest in enumerate(range(n_subjects - samples.shape[1], n_subjects)):
        drawn = generator.integers(highest + 1, size=n_subjects)
        samples[:, k] = np.where((samples[:, :k] == drawn[:, None]).any(axis=1), highest, drawn)
    return samples
