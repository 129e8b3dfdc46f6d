"""Three templates from elementary statistics, against which any method should be measured."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from cbtlib.arrays import TIE, Array, Matrix, Networks, from_upper, upper, views_first
from cbtlib.methods.base import TemplateEstimator


class Mean(TemplateEstimator):
    """The mean of each edge over subjects and views. It minimises the mean *squared* distance.

    Examples
    --------
    >>> from cbtlib.methods import Mean
    >>> networks = [[[0, w], [w, 0]] for w in (1, 2, 9)]
    >>> float(Mean().fit(networks).template_[0, 1])
    4.0
    """

    label = "Mean"
    origin = "baseline"
    signed = True

    def _estimate(self, networks: Networks) -> Matrix:
        return networks.mean(axis=0).mean(axis=-1)


class Median(TemplateEstimator):
    """The median of each edge over subjects and views. A few wild subjects barely move it.

    Examples
    --------
    >>> from cbtlib.methods import Median
    >>> networks = [[[0, w], [w, 0]] for w in (1, 2, 9)]
    >>> float(Median().fit(networks).template_[0, 1])
    2.0
    """

    label = "Median"
    origin = "baseline"
    signed = True

    def _estimate(self, networks: Networks) -> Matrix:
        edges = upper(views_first(networks))
        return from_upper(np.median(edges, axis=(0, 1), overwrite_input=True))


@dataclass(eq=False, repr=False)
class GeometricMedian(TemplateEstimator):
    """The network with the least mean Frobenius distance to all views of all subjects.

    No template is more centred on the subjects it was fitted to, so this is the floor for the
    other methods. It is found by Weiszfeld's iteration (1937).

    Parameters
    ----------
    n_iter : int
        The most iterations. It stops sooner once the template no longer moves.

    Attributes
    ----------
    template_ : (regions, regions) array
    n_iter_ : int
        The iterations used.

    Examples
    --------
    >>> from cbtlib.methods import GeometricMedian
    >>> networks = [[[0, w], [w, 0]] for w in (1, 2, 9)]
    >>> float(GeometricMedian().fit(networks).template_[0, 1].round(6))
    2.0
    """

    label = "Geometric median"
    origin = "baseline"
    signed = True

    n_iter: int = 1000

    def _estimate(self, networks: Networks) -> Matrix:
        edges = upper(views_first(networks))
        points = np.ascontiguousarray(edges.reshape(-1, edges.shape[-1]))
        median, self.n_iter_ = _weiszfeld(points, self.n_iter)
        return from_upper(median)


def _weiszfeld(points: Array, n_iter: int) -> tuple[Array, int]:
    """The geometric median of (points, dimensions), and the iterations it took."""
    median = points.mean(axis=0)
    for iteration in range(1, n_iter + 1):
        distances = cdist(median[None], points)[0]
        step = _weiszfeld_step(points, distances, median)
        median = median + step
        if np.linalg.norm(step) <= 1e-9 * distances.mean():
            return median, iteration
    return median, n_iter


def _weiszfeld_step(points: Array, distances: Array, median: Array) -> Array:
    """The move to the mean of the points, weighted by the reciprocals of their distances."""
    # A point at the estimate itself would get an infinite weight, so it is left out of the mean.
    coincides = distances <= TIE * distances.mean()
    weights = 1 / np.where(coincides, np.inf, distances)
    # This is the sum of the unit vectors from the estimate to the other points. Moving along it
    # shortens their total distance at the rate `gain`, and lengthens the distance to each point
    # that was left out at the rate one. If that loss is no smaller, the estimate is the median.
    pull = weights @ points - weights.sum() * median
    gain, loss = np.linalg.norm(pull), np.count_nonzero(coincides)
    return (1 - loss / gain) * pull / weights.sum() if gain > loss else np.zeros_like(median)
