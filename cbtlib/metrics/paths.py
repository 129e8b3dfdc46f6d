"""Measures built on shortest paths, where an edge's length is one over its weight.

The compiled loops are imported where they are used, because numba is slow to load.
"""

import numpy as np
from numpy.typing import ArrayLike

from cbtlib.arrays import Array, upper
from cbtlib.metrics.stacks import per_graph


def betweenness(graphs: ArrayLike) -> Array:
    """The share of shortest paths between other regions that pass through each: (..., regions).

    Paths of equal length split their pair's share equally.

    Examples
    --------
    >>> from cbtlib.metrics import betweenness
    >>> betweenness([[0, 1, 0.25], [1, 0, 1], [0.25, 1, 0]])
    array([0., 1., 0.])
    """
    from cbtlib._fused.shortest_paths import brandes

    def measure(weights: Array) -> Array:
        distances = distances_in(weights)
        return brandes(_lengths(weights), distances, distances.argsort(axis=2))

    return per_graph(measure, graphs, "betweenness")


def global_efficiency(graphs: ArrayLike) -> Array:
    """The mean of 1/distance over pairs of regions: (..., regions, regions) to (...).

    Examples
    --------
    >>> from cbtlib.metrics import global_efficiency
    >>> print(global_efficiency([[0, 1, 0.25], [1, 0, 1], [0.25, 1, 0]]).round(4))
    0.8333
    """

    def measure(weights: Array) -> Array:
        return (1 / upper(distances_in(weights))).mean(axis=1)

    return per_graph(measure, graphs, "global_efficiency")


def local_efficiency(graphs: ArrayLike) -> Array:
    """The global efficiency among each region's neighbours, without it: shape (..., regions).

    A region with fewer than two neighbours scores 0. This is the definition of Latora and
    Marchiori (2001) with weighted paths. The Brain Connectivity Toolbox also weights each pair of
    neighbours by their edges to the region; the two agree on graphs of zeros and ones.

    Examples
    --------
    >>> from cbtlib.metrics import local_efficiency
    >>> local_efficiency([[0, 1, 1, 1], [1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]]).round(3)
    array([0.333, 1.   , 1.   , 0.   ])
    """
    from cbtlib._fused.shortest_paths import efficiency_around

    return per_graph(lambda w: efficiency_around(_lengths(w)), graphs, "local_efficiency")


def distances_in(weights: Array) -> Array:
    """The lengths of the shortest paths in checked (graphs, regions, regions); infinite if none."""
    from cbtlib._fused.shortest_paths import floyd_warshall

    return floyd_warshall(_lengths(weights))


def _lengths(weights: Array) -> Array:
    lengths = np.divide(1, weights, out=np.full(weights.shape, np.inf), where=weights > 0)
    lengths[:, *np.diag_indices(weights.shape[1])] = 0
    return lengths
