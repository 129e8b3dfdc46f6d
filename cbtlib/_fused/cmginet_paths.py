"""`cmginet_model.subject_graphs`, fused for the CPU.

The mixtures are symmetric, so this works with the transpose, Q₃ (Q₂ Q₁) D⁻¹. Degrees are then sums
down columns, and no factor needs transposing. Matrices are padded with zeros to whole tiles of
registers. The argument `each` is a tuple with one entry per view: its length is known to the
compiler, which unrolls the loops over views.
"""

from typing import Any

import numpy as np
from numba.extending import overload
from torch import Tensor

from cbtlib._fused.autograd import Operation
from cbtlib._fused.compiling import compiled
from cbtlib._fused.lanes import (
    WIDTH,
    Unrolled,
    add_lanes,
    dot,
    fma,
    load,
    load_across,
    load_each,
    repeat,
    splat,
    splat_each,
    store,
    where_positive,
    zeros_like,
)
from cbtlib.arrays import Array, Networks, views_first

_ROWS = 5  # in a tile of registers
_vectorised = compiled("reassoc", "contract")


class SubjectGraphs:
    """The plain function of the mixtures, for fixed networks."""

    def __init__(self, networks: Networks, like: Array) -> None:
        n_subjects, self.n_regions, _, n_views = networks.shape
        padded = _blank(like, n_subjects * n_views, self.n_regions)
        self.views = padded.reshape(n_subjects, n_views, *padded.shape[1:])
        self.views[:, :, : self.n_regions, : self.n_regions] = views_first(networks)

    def __call__(self, mixtures: Tensor) -> Tensor:
        constants = self.views, self.n_regions, (0,) * mixtures.shape[2]

        def operation(weights: Array) -> tuple[Array, Any]:
            graphs, *kept = _graphs(weights, *constants)
            return graphs, lambda gradient: [_gradient(gradient, *kept, weights, *constants)]

        return Operation.apply(operation, mixtures)


def _tile(matrix: Array) -> tuple[Unrolled, int]:
    """A tuple with an entry per vector across a tile, and their lanes. It exists only compiled."""
    raise NotImplementedError


@overload(_tile, strict=False)
def _(matrix: Any) -> Any:
    width = WIDTH * 64 // matrix.dtype.bitwidth
    # With 32 registers, one tile spans the usual 34 or 35 regions.
    across = (0,) * (-(-35 // width) if WIDTH == 8 else 2)
    return lambda matrix: (across, width)


@_vectorised
def _blank(like: Array, count: int, n_regions: int) -> Array:
    """Padded matrices of zeros in the dtype of `like`: (count, rows, columns)."""
    width = _tile(like)[1]
    rows, columns = n_regions + -n_regions % _ROWS, n_regions + -n_regions % width
    return zeros_like(like, (count, rows, columns // width)).reshape(count, rows, columns)


@_vectorised
def _multiply(a: Array, b: Array, out: Array) -> None:
    """out = a @ b."""
    done = _multiply_columns(a, b, out, 0, _tile(b)[0])
    _multiply_columns(a, b, out, done, (0,))


@_vectorised
def _multiply_columns(a: Array, b: Array, out: Array, j: int, across: Unrolled) -> int:
    """Fill whole tiles of `out` from column `j` on, and return the first column left over."""
    width = len(across) * _tile(b)[1]
    while j + width <= b.shape[1]:
        for tile in range(len(out) // _ROWS):
            i = tile * _ROWS
            row0 = row1 = row2 = row3 = row4 = repeat(splat(b.dtype.type(0)), across)
            for k in range(min(b.shape)):
                strip = load_each(b, (k, j), across)
                row0 = fma(splat(a[i, k]), strip, row0)
                row1 = fma(splat(a[i + 1, k]), strip, row1)
                row2 = fma(splat(a[i + 2, k]), strip, row2)
                row3 = fma(splat(a[i + 3, k]), strip, row3)
                row4 = fma(splat(a[i + 4, k]), strip, row4)
            store(out, (i, j), row0)
            store(out, (i + 1, j), row1)
            store(out, (i + 2, j), row2)
            store(out, (i + 3, j), row3)
            store(out, (i + 4, j), row4)
        j += width
    return j


@_vectorised
def _mix(views: Array, weights: Array, q: Array, each: Unrolled) -> None:
    """A channel's three mixtures `q`, in one pass over the views."""
    zero, first = splat(q.dtype.type(0)), splat_each(weights, 0, each)
    second, third = splat_each(weights, 1, each), splat_each(weights, 2, each)
    for k in range(0, q[0].size, _tile(q)[1]):
        edges = load_across(views, (0, k), each)
        store(q, (0, 0, k), dot(first, edges, zero))
        store(q, (1, 0, k), dot(second, edges, zero))
        store(q, (2, 0, k), dot(third, edges, zero))


@_vectorised
def _undo_mix(views: Array, d_q: Array, d_weights: Array, each: Unrolled) -> None:
    """Carry the gradient `d_q` back to the weights, and add it to `d_weights`."""
    first = second = third = repeat(splat(d_q.dtype.type(0)), each)
    for k in range(0, d_q[0].size, _tile(d_q)[1]):
        edges = load_across(views, (0, k), each)
        first = fma(load(d_q, (0, 0, k)), edges, first)
        second = fma(load(d_q, (1, 0, k)), edges, second)
        third = fma(load(d_q, (2, 0, k)), edges, third)
    for v in range(len(each)):
        d_weights[0, v] += add_lanes(first[v])
        d_weights[1, v] += add_lanes(second[v])
        d_weights[2, v] += add_lanes(third[v])


@_vectorised
def _normalise(walk: Array, scales: Array) -> None:
    """Multiply each column by one over its sum, which is kept in `scales`."""
    for j in range(0, len(scales), _tile(walk)[1]):
        degrees = splat(walk.dtype.type(0))
        for i in range(len(walk)):
            degrees = degrees + load(walk, (i, j))
        scale = where_positive(degrees, splat(walk.dtype.type(1)) / degrees)
        store(scales, (j,), scale)
        for i in range(len(walk)):
            store(walk, (i, j), load(walk, (i, j)) * scale)


@_vectorised
def _undo_normalise(d_walk: Array, walk: Array, scales: Array) -> None:
    """Carry the gradient `d_walk` back through `_normalise`, in place."""
    for j in range(0, len(scales), _tile(walk)[1]):
        along, scale = splat(walk.dtype.type(0)), load(scales, (j,))
        for i in range(len(walk)):
            along = fma(load(d_walk, (i, j)), load(walk, (i, j)), along)
        for i in range(len(walk)):
            store(d_walk, (i, j), (load(d_walk, (i, j)) - along) * scale)


@_vectorised
def _graphs(mixtures: Array, views: Array, n: int, each: Unrolled) -> tuple[Array, Array, Array]:
    """The graphs' edges, then the walks and their scales, which the gradient needs."""
    n_subjects, n_channels = len(views), len(mixtures)
    graphs = np.zeros((n_subjects, n * (n - 1) // 2), views.dtype)
    walks, q = _blank(views, n_subjects * n_channels, n), _blank(views, 3, n)
    scales = np.empty((len(walks), views.shape[3]), views.dtype)
    for k in range(len(walks)):
        s, c = divmod(k, n_channels)
        _mix(views[s], mixtures[c], q, each)
        _multiply(q[1], q[0], walks[k])
        _normalise(walks[k], scales[k])
        paths, graph, e = q[0], graphs[s], 0
        _multiply(q[2], walks[k], paths)
        for i in range(n):
            for j in range(np.uintp(i + 1), np.uintp(n)):
                graph[np.uintp(e)] += (paths[i, j] + paths[j, i]) * (0.5 / n_channels)
                e += 1
    return graphs, walks, scales


@_vectorised
def _gradient(
    d_graphs: Array, walks: Array, scales: Array, mixtures: Array, views: Array, n: int, each: Any
) -> Array:
    """Carry the gradient of the graphs' edges back to the mixtures."""
    n_channels, d_mixtures, work = len(mixtures), np.zeros_like(mixtures), _blank(views, 8, n)
    q, d_q, d_paths, d_walk = work[:3], work[3:6], work[6], work[7]
    for s in range(len(views)):
        e = 0
        for i in range(n):
            for j in range(np.uintp(i + 1), np.uintp(n)):
                d_paths[i, j] = d_paths[j, i] = d_graphs[s, np.uintp(e)]
                e += 1
        for c in range(n_channels):
            walk = walks[s * n_channels + c]
            _mix(views[s], mixtures[c], q, each)
            _multiply(q[2], d_paths, d_walk)
            _undo_normalise(d_walk, walk, scales[s * n_channels + c])
            _multiply(q[1], d_walk, d_q[0])
            _multiply(d_walk, q[0], d_q[1])
            _multiply(walk, d_paths, d_q[2])
            _undo_mix(views[s], d_q, d_mixtures[c], each)
    d_mixtures /= 2 * n_channels
    return d_mixtures
