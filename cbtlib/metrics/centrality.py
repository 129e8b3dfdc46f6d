"""Measures that are sums or linear algebra on the weight matrix."""

import numpy as np
from numpy.typing import ArrayLike

from cbtlib.arrays import TIE, Array, require_number, upper
from cbtlib.metrics.stacks import per_graph, ratio


def strength(graphs: ArrayLike) -> Array:
    """The summed weight of each region's edges: (..., regions, regions) to (..., regions).

    Examples
    --------
    >>> from cbtlib.metrics import strength
    >>> strength([[0, 1, 0], [1, 0, 2], [0, 2, 0]])
    array([1., 3., 2.])
    """
    return per_graph(lambda weights: weights.sum(axis=2), graphs, "strength", signed=True)


def density(graphs: ArrayLike) -> Array:
    """The share of pairs of regions that have an edge: (..., regions, regions) to (...).

    Examples
    --------
    >>> from cbtlib.metrics import density
    >>> print(density([[0, 1, 0], [1, 0, 2], [0, 2, 0]]).round(3))
    0.667
    """
    return per_graph(lambda w: (upper(w) != 0).mean(axis=1), graphs, "density", signed=True)


def eigenvector(graphs: ArrayLike) -> Array:
    """The leading eigenvector, non-negative and of unit length: shape (..., regions).

    If several components share the leading eigenvalue, this is the eigenvector that power
    iteration reaches from equal scores. A graph with no edges gives zeros.

    Examples
    --------
    >>> from cbtlib.metrics import eigenvector
    >>> eigenvector([[0, 1, 0], [1, 0, 2], [0, 2, 0]]).round(4)
    array([0.3162, 0.7071, 0.6325])
    """
    return per_graph(_leading_vector, graphs, "eigenvector")


def pagerank(graphs: ArrayLike, damping: float = 0.9) -> Array:
    """The share of its time that a random walker spends in each region: shape (..., regions).

    Parameters
    ----------
    graphs : array of shape (..., regions, regions)
    damping : float in [0, 1)
        The chance of following an edge rather than jumping to a random region. From an isolated
        region the walker always jumps.

    Examples
    --------
    >>> from cbtlib.metrics import pagerank
    >>> pagerank([[0, 1, 0], [1, 0, 2], [0, 2, 0]]).round(3)
    array([0.181, 0.491, 0.328])
    """
    require_number("damping", damping, "[0, 1)")

    def measure(weights: Array) -> Array:
        visits = _sum_of_walks(weights, ratio(damping, np.einsum("gij->gj", weights))[:, None])
        return visits / visits.sum(axis=1, keepdims=True)

    return per_graph(measure, graphs, "pagerank")


def katz(graphs: ArrayLike, attenuation: float = 0.9) -> Array:
    """The walks that end in each region, longer ones counting less: unit length, (..., regions).

    Parameters
    ----------
    graphs : array of shape (..., regions, regions)
    attenuation : float in [0, 1)
        Each step is discounted by `attenuation` over the graph's leading eigenvalue. A fixed
        discount would make the sum diverge on dense weighted graphs.

    Examples
    --------
    >>> from cbtlib.metrics import katz
    >>> katz([[0, 1, 0], [1, 0, 2], [0, 2, 0]]).round(3)
    array([0.343, 0.701, 0.625])
    """
    require_number("attenuation", attenuation, "[0, 1)")

    def measure(weights: Array) -> Array:
        leading = np.linalg.eigvalsh(weights)[:, -1, None, None]
        return _unit_length(_sum_of_walks(weights, ratio(attenuation, leading)))

    return per_graph(measure, graphs, "katz")


def laplacian(graphs: ArrayLike) -> Array:
    """The share of Laplacian energy lost when a region is removed: shape (..., regions).

    The energy is the sum of the Laplacian's squared entries (Qi et al. 2012).

    Examples
    --------
    >>> from cbtlib.metrics import laplacian
    >>> laplacian([[0, 1, 0], [1, 0, 2], [0, 2, 0]]).round(3)
    array([0.333, 1.   , 0.833])
    """

    def measure(weights: Array) -> Array:
        strengths = weights.sum(axis=2)
        own = strengths**2 + np.einsum("gij,gij->gi", weights, weights)
        # Each neighbour also loses an edge, and so some of its strength.
        neighbours = 2 * np.einsum("gij,gj->gi", weights, strengths)
        return ratio(own + neighbours, own.sum(axis=1, keepdims=True))

    return per_graph(measure, graphs, "laplacian")


def _leading_vector(weights: Array) -> Array:
    values, vectors = np.linalg.eigh(weights)
    leading = values > values[:, -1:] * (1 - TIE)
    # Projecting the all-ones vector fixes the sign, and the choice among tied eigenvectors.
    scores = np.einsum("gik,gk->gi", vectors, vectors.sum(axis=1) * leading)
    return _unit_length(np.where(scores > TIE, scores, 0))


def _sum_of_walks(weights: Array, factors: Array) -> Array:
    """(I + S + S² + ...) times the all-ones vector, where S is `weights` times `factors`."""
    system = weights * -factors
    np.einsum("gii->gi", system)[:] = 1
    return np.linalg.solve(system, np.ones(weights.shape[1]))


def _unit_length(scores: Array) -> Array:
    return ratio(scores, np.linalg.norm(scores, axis=1, keepdims=True))
