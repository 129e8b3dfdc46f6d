"""The mean's pattern with a typical subject's weights."""

from dataclasses import dataclass

import numpy as np

from cbtlib.arrays import Array, Matrix, Networks, from_upper, upper, views_first
from cbtlib.methods.base import TemplateEstimator
from cbtlib.methods.ranks import tied_ranks


@dataclass(eq=False, repr=False)
class RankMatched(TemplateEstimator):
    """Order the edges as the mean does, and give them the weights of a typical subject.

    Averaging blurs: a mean has fewer weak, absent and very strong edges than any subject. This
    template undoes that by quantile normalisation (Bolstad et al. 2003). Its use as a template is
    this book's own. Views are pooled, as in `Mean`; `PerView(RankMatched())` keeps them apart.

    Parameters
    ----------
    balance : bool
        Whether to reorder the edges until each region has its usual share of the total strength.
        That mends the regions' profile in functional networks, at some cost in distance.

    Attributes
    ----------
    template_ : (regions, regions) array

    Examples
    --------
    The mean's edges are 1, 2 and 3. A typical subject's are 0, 2 and 4.

    >>> import numpy as np
    >>> from cbtlib.arrays import from_upper, upper
    >>> from cbtlib.methods import RankMatched
    >>> networks = from_upper(np.array([[0, 4, 2], [2, 0, 4]]))
    >>> upper(RankMatched().fit(networks).template_)
    array([0., 2., 4.])
    """

    label = "Rank-matched"
    origin = "ours"
    signed = True

    balance: bool = False

    def _estimate(self, networks: Networks) -> Matrix:
        if self.balance not in (True, False):
            raise ValueError(f"RankMatched: balance must be True or False, not {self.balance!r}.")
        edges = upper(views_first(networks)).reshape(len(networks) * networks.shape[3], -1)
        pattern = edges.mean(axis=0)
        weights = np.median(np.sort(edges, axis=1), axis=0)
        if self.balance and weights.any():
            pattern = _balanced(pattern, weights, np.abs(edges).mean(axis=0))
        return from_upper(_deal(weights, pattern))


def _deal(weights: Array, pattern: Array) -> Array:
    """Give the k-th of the ascending `weights` to the k-th smallest edge of `pattern`."""
    ranks = tied_ranks(pattern)
    # Tied edges share the mean of the weights that fall to them.
    return (np.bincount(np.sort(ranks), weights) / np.bincount(ranks))[ranks]


def _balanced(pattern: Array, weights: Array, usual: Array) -> Array:
    """`pattern` times a factor per region, such that dealing gives the `usual` edges' strengths."""
    wanted = _shares(usual)
    for _ in range(30):
        found = _shares(_deal(weights, pattern))
        shortfall = np.divide(wanted, found, out=np.full_like(found, 2), where=found > 0)
        # Raising one region lowers all the others, so a full correction would overshoot.
        factors = shortfall.clip(0.5, 2) ** 0.3
        pattern = pattern * upper(np.outer(factors, factors))
    return pattern


def _shares(edges: Array) -> Array:
    """Each region's share of the total strength, ignoring signs."""
    strengths = from_upper(np.abs(edges)).sum(axis=1)
    return strengths / (strengths.sum() or 1)
