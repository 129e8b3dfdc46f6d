"""How far apart two networks, or two profiles over regions, are. The arguments broadcast."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from cbtlib.arrays import Array, as_networks, distances_to, upper
from cbtlib.metrics.stacks import as_real, per_graph, ratio


def centeredness(template: ArrayLike, networks: ArrayLike) -> float:
    """The mean Frobenius distance from a template to every view of every subject. Lower is better.

    Parameters
    ----------
    template : array of shape (regions, regions)
    networks : array of shape (subjects, regions, regions, views), or three axes for one view

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.metrics import centeredness
    >>> edge = np.array([[0, 1], [1, 0]])
    >>> round(centeredness(2 * edge, [edge, 3 * edge]), 4)
    1.4142
    """
    matrix = per_graph(lambda weights: weights, template, "centeredness", signed=True)
    if matrix.ndim != 2:
        raise ValueError(f"centeredness takes one template, but found the shape {matrix.shape}.")
    return float(distances_to(matrix, as_networks(networks)).mean())


def frobenius(first: ArrayLike, second: ArrayLike) -> Array:
    """The root of the summed squared differences: two (..., regions, regions) to (...).

    Examples
    --------
    >>> from cbtlib.metrics import frobenius
    >>> print(frobenius([[0, 1], [1, 0]], [[0, 3], [3, 0]]).round(4))
    2.8284
    """
    a, b = _edges(first, second, "frobenius", signed=True)
    return np.sqrt(2 * _summed_gaps(a, b, power=2))


def hamming(first: ArrayLike, second: ArrayLike) -> Array:
    """The mean absolute difference between edges: two (..., regions, regions) to (...).

    Examples
    --------
    All pairs of a stack, by broadcasting:

    >>> import numpy as np
    >>> from cbtlib.metrics import hamming
    >>> stack = np.array([[[0, 1], [1, 0]], [[0, 3], [3, 0]]])
    >>> hamming(stack[:, None], stack[None, :])
    array([[0., 2.],
           [2., 0.]])
    """
    a, b = _edges(first, second, "hamming", signed=True)
    return _summed_gaps(a, b, power=1) / a.shape[-1]


def jaccard(first: ArrayLike, second: ArrayLike) -> Array:
    """1 − Σ min / Σ max over edges: two (..., regions, regions) to (...).

    It is 0 for equal networks, empty ones included, and 1 for networks that share no edge.

    Examples
    --------
    >>> from cbtlib.metrics import jaccard
    >>> print(jaccard([[0, 1], [1, 0]], [[0, 4], [4, 0]]))
    0.75
    """
    a, b = _edges(first, second, "jaccard", signed=False)
    gaps = _summed_gaps(a, b, power=1)
    # max − min is the gap, and max + min is the sum.
    return np.minimum(ratio(2 * gaps, a.sum(axis=-1) + b.sum(axis=-1) + gaps), 1)


def kl_divergence(first: ArrayLike, second: ArrayLike) -> Array:
    """The symmetric Kullback–Leibler divergence of profiles: two (..., regions) to (...).

    Each profile gets 1e-6 added, so that zeros are allowed, and is normalised to sum to 1. The
    result is half the sum of the divergences in both directions, in nats.

    Examples
    --------
    >>> from cbtlib.metrics import kl_divergence
    >>> print(kl_divergence([1, 1], [1, 3]).round(4))
    0.1373
    """
    p, q = _distribution(first), _distribution(second)
    if p.shape[-1] != q.shape[-1]:
        raise ValueError(f"kl_divergence found profiles of shapes {p.shape} and {q.shape}.")
    return np.vecdot(p - q, np.log(p) - np.log(q)) / 2


def _distribution(profiles: ArrayLike) -> Array:
    values = np.ma.filled(as_real(profiles, "kl_divergence").astype(np.float64), np.nan)
    if values.ndim == 0 or values.shape[-1] == 0:
        raise ValueError(f"kl_divergence found shape {values.shape}; wanted (..., regions).")
    bad = ~(np.isfinite(values) & (values >= 0))
    if bad.any():
        raise ValueError(
            f"kl_divergence needs finite, non-negative profiles, but entry "
            f"{np.argwhere(bad)[0].tolist()} is {values[bad][0]:g}."
        )
    values += 1e-6
    return values / values.sum(axis=-1, keepdims=True)


def _edges(first: ArrayLike, second: ArrayLike, who: str, signed: bool) -> tuple[Array, Array]:
    a, b = (per_graph(upper, graphs, who, signed) for graphs in (first, second))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(
            f"{who} needs networks over the same regions; found shapes "
            f"{np.shape(first)} and {np.shape(second)}."
        )
    return a, b


def _summed_gaps(a: Array, b: Array, power: int) -> Array:
    """Σ |a − b| ** power over edges."""
    if _are_all_pairs(a, b):
        metric = "cityblock" if power == 1 else "sqeuclidean"
        return cdist(a[:, 0], b.reshape(-1, b.shape[-1]), metric)
    if _are_all_pairs(b, a):
        return _summed_gaps(b, a, power)
    a, b = np.broadcast_arrays(a, b)
    sums = np.empty(a.shape[:-1])
    for row in np.ndindex(sums.shape[:-1]):  # A row at a time saves memory.
        sums[row] = (np.abs(a[row] - b[row]) ** power).sum(axis=-1)
    return sums[()]


def _are_all_pairs(column: Array, row: Array) -> bool:
    """Whether the edges are (m, 1, edges) and (1, n, edges), or (n, edges)."""
    is_a_column = column.ndim == 3 and column.shape[1] == 1
    is_a_row = row.ndim == 2 or (row.ndim == 3 and len(row) == 1)
    return is_a_column and is_a_row
