"""MGN-Net, the multi-view graph normaliser network (Gürbüz and Rekik 2021)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cbtlib.arrays import Array, Networks, require_number
from cbtlib.methods.dgn import DGN

if TYPE_CHECKING:
    from torch import Tensor

    from cbtlib.methods.deep import Targets


@dataclass(eq=False, repr=False)
class MGNNet(DGN):
    r"""DGN, also trained to spread strength over the regions as the subjects do.

    Let :math:`p` be the row sums of a subject's template, scaled to sum to one, and :math:`q_v` the
    same for the mean of view :math:`v` over the sampled subjects. To the mean of DGN's weighted
    distances, the loss adds :math:`\beta \sum_v [KL(p \| q_v) + KL(q_v \| p)]`, in bits. The other
    parameters and the attributes are those of `DGN`; its histories here include the new term.

    Parameters
    ----------
    beta : float
        The weight of the new term, against distances in units of their view's mean weight.
        With zero, and the same learning rate, this is DGN.

    References
    ----------
    Gürbüz and Rekik (2021). MGN-Net: a multi-view graph normalizer for integrating heterogeneous
    biological network populations. Medical Image Analysis.

    Examples
    --------
    >>> from cbtlib.methods import MGNNet
    >>> from cbtlib import simulate
    >>> MGNNet(max_epochs=30).fit(simulate(n_subjects=8, n_regions=12).networks).template_.shape
    (12, 12)
    """

    label = "MGN-Net"
    origin = "literature"

    beta: float = 25.0
    learning_rate: float = 0.0006

    def _check(self, networks: Networks) -> None:
        super()._check(networks)
        require_number("beta", self.beta, "[0, inf)")

    def _loss(self, templates: "Tensor", samples: Array, targets: "Targets") -> "Tensor":
        p = _shares(targets.strengths_of(templates))[:, None]
        q = _shares(targets.strengths[samples].mean(dim=1))
        divergence = ((p - q) * (p.log2() - q.log2())).sum()
        # DGN sums its distances where the paper takes their mean, so β is scaled up to match.
        n_distances = samples.shape[1] * q.shape[1]
        return super()._loss(templates, samples, targets) + n_distances * self.beta * divergence


def _shares(strengths: "Tensor") -> "Tensor":
    """Strengths scaled to sum to one. The small constant keeps an isolated region's log finite."""
    return (strengths + 1e-6) / (strengths + 1e-6).sum(dim=-1, keepdim=True)
