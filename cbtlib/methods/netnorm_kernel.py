"""netNorm's search for the most central subject at each edge, compiled.

The summed distance f is convex, so its tangent plane at one subject bounds it from below at all the
others. A few such planes rule out nearly everyone, and the exact answer needs no N × N table.
"""

import numpy as np
from numba import njit

from cbtlib.arrays import TIE, Array

_REORDER = {"reassoc", "contract", "nsz"}  # lets the sums run in vector registers


@njit(cache=True)
def medoids(edges: Array) -> Array:
    """For (edges, views, subjects), the subject with the least summed distance: (edges,)."""
    n_edges, n_views, n_subjects = edges.shape
    chosen = np.empty(n_edges, dtype=np.intp)
    distances, bounds, sums = np.empty(n_subjects), np.empty(n_subjects), np.empty(n_subjects)
    scratch, slope, guess = np.empty(n_subjects), np.empty(n_views), np.empty(n_views)
    for e in range(n_edges):
        points = edges[e]
        bounds[:], sums[:], least = 0, np.inf, np.inf
        for v in range(n_views):
            guess[v] = points[v].sum() / n_subjects
        while True:
            s = _nearest_candidate(points, guess, bounds, least * (1 + 2 * TIE), scratch)
            if s < 0:
                break
            sums[s], curvature = _summed_distance(points, s, distances, scratch, slope)
            least = min(least, sums[s])
            _raise_bounds(points, s, sums[s], slope, distances, bounds, scratch)
            for v in range(n_views):  # a step of Weiszfeld's iteration says where to look next
                guess[v] = points[v, s] - (slope[v] / curvature if curvature else 0.0)
        chosen[e] = _smallest_of_tied(points, sums, least)
    return chosen


@njit(cache=True, fastmath=_REORDER)
def _squared_distances(points: Array, origin: Array, out: Array) -> None:
    out[:] = 0
    for v in range(points.shape[0]):
        value = origin[v]
        for r in range(points.shape[1]):
            out[r] += (points[v, r] - value) ** 2


@njit(cache=True)
def _nearest_candidate(
    points: Array, guess: Array, bounds: Array, limit: float, gaps: Array
) -> int:
    """The subject nearest to `guess` among those not yet ruled out, or −1."""
    _squared_distances(points, guess, gaps)
    nearest, least = -1, np.inf
    for r in range(len(gaps)):
        gap = gaps[r] if bounds[r] <= limit else np.inf
        if gap < least:
            nearest, least = r, gap
    return nearest


@njit(cache=True, fastmath=_REORDER, error_model="numpy")
def _summed_distance(
    points: Array, s: int, distances: Array, inverse: Array, slope: Array
) -> tuple[float, float]:
    """f at subject `s` and the sum of reciprocal distances. Fills `distances` and `slope`."""
    _squared_distances(points, points[:, s], distances)
    total = curvature = 0.0
    for r in range(len(distances)):
        distances[r] = np.sqrt(distances[r])
        inverse[r] = 1 / distances[r] if distances[r] > 0 else 0.0
        total += distances[r]
        curvature += inverse[r]
    for v in range(len(points)):
        value, pull = points[v, s], 0.0
        for r in range(len(distances)):
            pull += (value - points[v, r]) * inverse[r]
        slope[v] = pull
    return total, curvature


@njit(cache=True, fastmath=_REORDER)
def _raise_bounds(
    points: Array,
    s: int,
    height: float,
    slope: Array,
    distances: Array,
    bounds: Array,
    plane: Array,
) -> None:
    """Lift the lower bounds to the tangent plane at `s`, and retire `s` and its copies."""
    plane[:] = height
    for v in range(len(points)):
        value, rise = points[v, s], slope[v]
        for r in range(len(bounds)):
            plane[r] += rise * (points[v, r] - value)
    for r in range(len(bounds)):
        # The term for `s` itself has no slope at `s`, but is known exactly everywhere.
        bounds[r] = max(bounds[r], plane[r] + distances[r]) if distances[r] > 0 else np.inf


@njit(cache=True)
def _smallest_of_tied(points: Array, sums: Array, least: float) -> int:
    """Among the subjects tied for the least sum, the one whose weights come first in order."""
    best = -1
    for r in range(len(sums)):
        if sums[r] > least * (1 + TIE):
            continue
        if best < 0:
            best = r
        for v in range(len(points)):
            if abs(points[v, r] - points[v, best]) > TIE * points[v, best]:
                best = r if points[v, r] < points[v, best] else best
                break
    return best
