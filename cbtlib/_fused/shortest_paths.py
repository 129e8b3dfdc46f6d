"""The loops behind `metrics.paths`. They take lengths, (graphs, regions, regions).

A missing edge is infinitely long, and the diagonal is zero.
"""

import numpy as np

from cbtlib._fused.compiling import compiled
from cbtlib.arrays import TIE, Array, Matrix

_vectorised = compiled("reassoc", "nsz", "nnan")


@_vectorised
def _allow_stop(distances: Matrix, stop: int, rows: Array) -> None:
    """One Floyd–Warshall step: let the paths that start in `rows` pass through `stop`."""
    for i in rows:
        to_stop = distances[i, stop]
        if i != stop and to_stop < np.inf:
            for j in range(len(distances)):
                distances[i, j] = min(distances[i, j], to_stop + distances[stop, j])


@_vectorised
def floyd_warshall(lengths: Array) -> Array:
    """The length of the shortest path between each two regions."""
    distances, regions = lengths.copy(), np.arange(lengths.shape[1])
    for g in range(len(lengths)):
        for stop in regions:
            _allow_stop(distances[g], stop, regions)
    return distances


@_vectorised
def efficiency_around(lengths: Array) -> Array:
    """Floyd–Warshall within each region's neighbours, sharing steps between regions.

    The steps can come in any order. So halve the regions again and again, and take each step once
    for the largest run of regions that all have that neighbour. On a complete graph this costs
    R³ log R where one search per region costs R⁴.
    """
    n = lengths.shape[1]
    depth = int(np.ceil(np.log2(n)))
    scores = np.empty((len(lengths), n))
    distances = np.empty((depth + 1, n, n))  # Level k serves the current run of 2**k regions.
    shared = np.zeros((depth + 1, n), dtype=np.bool_)
    needed = np.empty(n, dtype=np.int64)
    for g in range(len(lengths)):
        distances[depth] = lengths[g]
        for region in range(n):
            for level in range(depth - 1, -1, -1):
                if region % 2**level:
                    continue
                end, count = min(region + 2**level, n), 0
                for j in range(n):
                    links = 0
                    for i in range(region, end):
                        links += 0 < lengths[g, j, i] < np.inf
                    shared[level, j] = links == end - region
                    if links:
                        needed[count] = j
                        count += 1
                        for k in range(n):
                            distances[level, j, k] = distances[level + 1, j, k]
                for j in range(n):
                    if shared[level, j] and not shared[level + 1, j]:
                        _allow_stop(distances[level], j, needed[:count])
            total = 0.0
            for a in range(count):
                for b in range(a):
                    total += 1 / distances[0, needed[a], needed[b]]
            scores[g, region] = 2 * total / max(count * (count - 1), 1)
    return scores


@_vectorised
def brandes(lengths: Array, distances: Array, nearest_first: Array) -> Array:
    """Betweenness: count the shortest paths outwards, then share out the credit inwards."""
    n = lengths.shape[1]
    scores = np.zeros((len(lengths), n))
    paths, credit = np.empty(n), np.empty(n)
    for g in range(len(lengths)):
        for source in range(n):
            away = distances[g, source]
            reached = nearest_first[g, source, 1 : (away < np.inf).sum()]
            # Regions that have not had their turn hold zero, and so add nothing to the sums.
            paths[:], credit[:] = 0, 0
            paths[source] = 1
            for i in reached:
                total, limit = 0.0, away[i] * (1 + TIE)
                for j in range(n):
                    total += paths[j] * (away[j] + lengths[g, i, j] <= limit)
                paths[i] = total
            for i in reached[::-1]:
                total = 0.0
                for j in range(n):
                    total += credit[j] * (away[i] + lengths[g, i, j] <= away[j] * (1 + TIE))
                scores[g, i] += paths[i] * total
                credit[i] = 1 / paths[i] + total
    return scores / max((n - 1) * (n - 2), 1)
