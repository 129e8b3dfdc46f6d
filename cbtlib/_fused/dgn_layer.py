"""`dgn_model.summed_messages`, fused for the CPU.

Plain torch stores a filter matrix for every edge, 864 numbers each in the second layer. Here a
filter entry is computed, used and dropped. Each instruction serves a group of 4 to 16 output
channels (see `lanes`), and an input channel that a ReLU has closed costs nothing. The argument
`views` is a tuple with one entry per view: its length is known to the compiler, which unrolls the
loops over views.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from cbtlib._fused.autograd import Operation
from cbtlib._fused.compiling import compiled
from cbtlib._fused.lanes import (
    Unrolled,
    add_lanes,
    dot,
    fma,
    load,
    load_each,
    relu,
    repeat,
    splat,
    splat_each,
    store,
    where_positive,
    zeros_like,
)
from cbtlib.arrays import Array


def summed_messages(x: Tensor, edges: Tensor, W: Tensor, B: Tensor) -> Tensor:
    """The same as the plain function, for symmetric `edges` and an `x` that left a ReLU."""
    constants = edges.contiguous().numpy(), (0,) * W.shape[2]

    def operation(*arrays: Array) -> tuple[Array, Any]:
        result = _messages(*arrays, *constants)
        return result, lambda gradient: _gradients(gradient, *arrays, *constants)

    # Each output has a column, which holds every input's slopes followed by its offset.
    filters = torch.cat([W.mT, B[:, None]], dim=1).flatten(0, 1)
    return Operation.apply(operation, x, filters)


@compiled()
def _to_lanes(table: Array, columns: Array) -> Array:
    """These `columns` of a `table` in groups, as (groups, rows, lanes)."""
    width = zeros_like(table, (1,)).size
    groups = zeros_like(table, (-(-len(columns) // width), len(table)))
    for k, column in enumerate(columns):
        group, lane = divmod(k, width)
        for row in range(len(table)):
            groups[group, row, lane] = table[row, column]
    return groups


@compiled()
def _add_from_lanes(groups: Array, table: Array, columns: Array) -> None:
    """Add `groups` to the `columns` of a `table`."""
    for k, column in enumerate(columns):
        group, lane = divmod(k, groups.shape[2])
        for row in range(len(table)):
            table[row, column] += groups[group, row, lane]


@compiled()
def _open_channels(features: Array) -> tuple[Array, Array]:
    """For each row of `features`, the channels that are not zero, and how many they are."""
    channels, counts = np.empty(features.shape, np.intp), np.zeros(len(features), np.intp)
    for j in range(len(features)):
        count = 0
        for c in range(features.shape[1]):
            channels[j, count] = c
            count += features[j, c] != 0
        counts[j] = count
    return channels, counts


@compiled()
def _entries(groups: Array, g: int, c: int, factor: float, views: Unrolled) -> tuple[Any, Any]:
    """The slopes and offsets from input `c` to the outputs in group `g`, times a `factor`."""
    first, scale = c * (len(views) + 1), splat(groups.dtype.type(factor))
    slopes, offset = load_each(groups, (g, first), views), load(groups, (g, first + len(views)))
    return scale * slopes, scale * offset


@compiled()
def _messages(x: Array, filters: Array, edges: Array, views: Unrolled) -> Array:
    """Each sender j adds to each receiver i. As x is not negative, x relu(f) is relu(x f)."""
    n_subjects, n_regions, _ = x.shape
    outputs = np.arange(filters.shape[1])
    groups = _to_lanes(filters, outputs)
    result = np.zeros((n_subjects, n_regions, len(outputs)), x.dtype)
    for s in range(n_subjects):
        received = zeros_like(x, (len(groups), n_regions))
        channels, counts = _open_channels(x[s])
        for j in range(n_regions):
            row = edges[s, j]
            for g in range(len(groups)):
                for k in range(0, counts[j] - 1, 2):  # Two channels share each load of an edge.
                    c, d = channels[j, k], channels[j, k + 1]
                    slopes, offset = _entries(groups, g, c, x[s, j, c], views)
                    slopes2, offset2 = _entries(groups, g, d, x[s, j, d], views)
                    for i in range(n_regions):
                        edge = splat_each(row, i, views)
                        sent = relu(dot(slopes, edge, offset)) + relu(dot(slopes2, edge, offset2))
                        store(received, (g, i), load(received, (g, i)) + sent)
                if counts[j] % 2:
                    c = channels[j, counts[j] - 1]
                    slopes, offset = _entries(groups, g, c, x[s, j, c], views)
                    for i in range(n_regions):
                        sent = relu(dot(slopes, splat_each(row, i, views), offset))
                        store(received, (g, i), load(received, (g, i)) + sent)
        _add_from_lanes(received, result[s], outputs)
    return result


@compiled()
def _gradients(
    d_result: Array, x: Array, filters: Array, edges: Array, views: Unrolled
) -> tuple[Array, Array]:
    """Carry the gradient of the result of `_messages` back to `x` and `filters`.

    Where a filter entry is positive, it is linear in the edge. So its gradients follow from two
    sums over the receivers for which it is positive: of their gradients (`plain`), and of those
    times the edge (`weighted`). A zero in `x` is skipped, since the ReLU that closed it would
    discard its gradient anyway. So is an output that has no gradient in a whole subject.
    """
    n_regions, n_views, zero = x.shape[1], len(views), splat(x.dtype.type(0))
    d_x, d_filters = np.zeros_like(x), np.zeros_like(filters)
    for s in range(len(x)):
        outputs = np.flatnonzero(np.ones(n_regions, x.dtype) @ np.abs(d_result[s]))
        groups, d_received = _to_lanes(filters, outputs), _to_lanes(d_result[s], outputs)
        d_groups = zeros_like(x, groups.shape[:2])
        channels, counts = _open_channels(x[s])
        for j in range(n_regions):
            row = edges[s, j]
            for k in range(counts[j]):
                c = channels[j, k]
                x_c, d_x_c, first = splat(x[s, j, c]), zero, c * (n_views + 1)
                for g in range(len(groups)):
                    slopes, offset = _entries(groups, g, c, 1, views)
                    weighted, plain = repeat(zero, views), zero
                    for i in range(n_regions):
                        edge = splat_each(row, i, views)
                        d_i = where_positive(dot(slopes, edge, offset), load(d_received, (g, i)))
                        weighted, plain = fma(d_i, edge, weighted), plain + d_i
                    d_x_c = dot(slopes, weighted, fma(offset, plain, d_x_c))
                    d_slopes, d_offset = _entries(d_groups, g, c, 1, views)
                    store(d_groups, (g, first), fma(x_c, weighted, d_slopes))
                    store(d_groups, (g, first + n_views), fma(x_c, plain, d_offset))
                d_x[s, j, c] = add_lanes(d_x_c)
        _add_from_lanes(d_groups, d_filters, outputs)
    return d_x, d_filters
