"""`dgn_model.convolve`, fused for the CPU.

Plain torch stores a filter matrix for every edge, 864 numbers each in the second layer. Here a
filter entry lives in a register: it is computed, used and dropped. Each instruction serves a block
of 4 to 16 subjects (see `lanes`), and work is skipped where a ReLU has closed a region's channel in
the whole block. The argument `views` is a tuple with one entry per view: its length is known to the
compiler, which unrolls the loops over views.
"""

from typing import Any

import numpy as np
from torch import Tensor

from cbtlib.arrays import Array
from cbtlib.methods._fused.autograd import Operation
from cbtlib.methods._fused.compiling import compiled
from cbtlib.methods._fused.lanes import (
    any_lane,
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


def convolve(x: Tensor, packed: tuple[Array, Array], W: Tensor, B: Tensor, U: Tensor) -> Tensor:
    """The same as the plain function, given edges from `pack`, for an `x` that left a ReLU."""
    constants = *packed, (0,) * W.shape[2]

    def operation(*arrays: Array) -> tuple[Array, Any]:
        result = _messages(*arrays, *constants)
        return result, lambda gradient: _message_gradients(gradient, *arrays, *constants)

    n_regions = x.shape[1]  # Dividing the filters by it turns the sum of messages into their mean.
    return Operation.apply(operation, x, U, W / n_regions, B / n_regions)


@compiled()
def pack(networks: Array, units: Array, like: Array) -> tuple[Array, Array]:
    """Edges in `units` and the dtype of `like`, (blocks, edges, views, lanes), and their peaks."""
    n_subjects, n_regions, _, n_views = networks.shape
    width = zeros_like(like, (1,)).size
    n_blocks = -(-n_subjects // width)
    edges = zeros_like(like, (n_blocks, n_regions * (n_regions - 1) // 2, n_views))
    peaks = np.zeros((n_blocks, n_views))
    for s in range(n_subjects):
        block, lane = divmod(s, width)
        for i in range(n_regions):
            for j in range(i):
                for v in range(n_views):
                    weight = networks[s, i, j, v] / units[v]
                    edges[block, i * (i - 1) // 2 + j, v, lane] = weight
                    peaks[block, v] = max(peaks[block, v], weight)
    return edges, peaks


@compiled()
def _to_lanes(features: Array, block: int) -> Array:
    """One block's features as (channels, regions, lanes)."""
    n_subjects, n_regions, n_channels = features.shape
    vectors = zeros_like(features, (n_channels, n_regions))
    width = vectors.shape[2]
    for i in range(n_regions):
        for lane in range(min(width, n_subjects - block * width)):
            for c in range(n_channels):
                vectors[c, i, lane] = features[block * width + lane, i, c]
    return vectors


@compiled()
def _from_lanes(vectors: Array, features: Array, block: int) -> None:
    (n_subjects, n_regions, n_channels), width = features.shape, vectors.shape[2]
    for i in range(n_regions):
        for lane in range(min(width, n_subjects - block * width)):
            for c in range(n_channels):
                features[block * width + lane, i, c] = vectors[c, i, lane]


@compiled()
def _open_regions(vectors: Array) -> tuple[Array, Array]:
    """Per channel, the regions that are not zero, and how many of them come before each region."""
    n_channels, n_regions, _ = vectors.shape
    regions = np.zeros((n_channels, n_regions), np.intp)
    before = np.zeros((n_channels, n_regions + 1), np.intp)
    for c in range(n_channels):
        for i in range(n_regions):
            regions[c, before[c, i]] = i
            before[c, i + 1] = before[c, i] + any_lane(load(vectors, (c, i)))
    return regions, before


@compiled()
def _live(
    weight: Array, bias: Array, peaks: Array, rows: Array, columns: Array, multiple: int
) -> tuple[Array, Array]:
    """The filter entries, among these `rows` and `columns`, that some edge may turn on.

    For each: its row and column, and its slopes followed by its offset. Entries that are always
    zero round each row's number of them up to a `multiple`.
    """
    n_views, n, most = len(peaks), 0, bias.size + multiple * len(bias)
    channels, filters = np.zeros((most, 2), np.uintp), np.zeros((most, n_views + 1), bias.dtype)
    for a in range(len(rows)):
        for b in range(len(columns)):
            channels[n, 0], channels[n, 1] = a, b
            filters[n, n_views] = highest = bias[a, b]
            for v in range(n_views):
                filters[n, v] = weight[a, b, v]
                highest += max(weight[a, b, v], 0.0) * peaks[v]
            n += rows[a] & columns[b] & (highest > 0)
        filters[n] = 0
        n += -n % multiple
    return channels[:n], filters[:n]


@compiled()
def _mapped(matrix: Array, vectors: Array) -> Array:
    """`matrix` applied to each region's channels: (rows of `matrix`, regions, lanes)."""
    result = zeros_like(vectors, (len(matrix), vectors.shape[1]))
    for a in range(len(matrix)):
        for i in range(vectors.shape[1]):
            total = splat(vectors.dtype.type(0))
            for b in range(len(vectors)):
                total = fma(splat(matrix[a, b]), load(vectors, (b, i)), total)
            store(result, (a, i), total)
    return result


@compiled()
def _messages(
    x: Array,
    root: Array,
    weight: Array,
    bias: Array,
    edges: Array,
    peaks: Array,
    views: tuple[int, ...],
) -> Array:
    """root @ x[i] + Σ_j x[j] @ relu(weight @ edge(i, j) + bias): (subjects, regions, outputs).

    `x` is (subjects, regions, inputs), `root` (outputs, inputs), `weight` (inputs, outputs, views)
    and `bias` (inputs, outputs).
    """
    n_regions, n_outputs, n_views = x.shape[1], bias.shape[1], len(views)
    result, every = np.empty((len(x), n_regions, n_outputs), x.dtype), np.ones(n_outputs, np.bool_)
    for block in range(len(edges)):
        sent = _to_lanes(x, block)
        received = _mapped(root, sent)
        senders, before = _open_regions(sent)
        channels, filters = _live(weight, bias, peaks[block], before[:, -1] > 0, every, 2)
        for i in range(n_regions):  # one row of edges stays in the fastest cache
            row = edges[block, i * (i - 1) // 2 :].reshape(-1, edges.shape[3])
            for k in range(0, len(filters), 2):  # two entries share each load of an edge
                c, o, p = channels[k, 0], channels[k, 1], channels[k + 1, 1]
                slopes, offset = splat_each(filters, k, views), splat(filters[k, n_views])
                slopes2, offset2 = splat_each(filters, k + 1, views), splat(filters[k + 1, n_views])
                x_i = load(sent, (c, i))
                to_i, to_i2 = relu(offset) * x_i, relu(offset2) * x_i  # a self-loop has weight zero
                if before[c, i + 1] > before[c, i]:  # an entry serves both directions
                    for j in range(i):
                        edge, x_j = load_each(row, (j * n_views,), views), load(sent, (c, j))
                        entry = relu(dot(slopes, edge, offset))
                        entry2 = relu(dot(slopes2, edge, offset2))
                        to_i, to_i2 = fma(entry, x_j, to_i), fma(entry2, x_j, to_i2)
                        store(received, (o, j), fma(entry, x_i, load(received, (o, j))))
                        store(received, (p, j), fma(entry2, x_i, load(received, (p, j))))
                else:  # region i has nothing to send
                    for n in range(before[c, i]):
                        j = senders[c, n]
                        edge, x_j = load_each(row, (j * n_views,), views), load(sent, (c, j))
                        to_i = fma(relu(dot(slopes, edge, offset)), x_j, to_i)
                        to_i2 = fma(relu(dot(slopes2, edge, offset2)), x_j, to_i2)
                store(received, (o, i), load(received, (o, i)) + to_i)
                store(received, (p, i), load(received, (p, i)) + to_i2)
        _from_lanes(received, result, block)
    return result


@compiled()
def _edges_of(i: int, edges: Array, row: Array, views: tuple[int, ...]) -> None:
    """Gather the edges between region `i` and every region into `row`."""
    for j in range(len(row) // len(views)):
        edge = repeat(splat(row.dtype.type(0)), views)
        if j != i:
            edge = load_each(edges, (max(i, j) * (max(i, j) - 1) // 2 + min(i, j), 0), views)
        store(row, (j * len(views),), edge)


@compiled()
def _message_gradients(
    gradient: Array,
    x: Array,
    root: Array,
    weight: Array,
    bias: Array,
    edges: Array,
    peaks: Array,
    views: tuple[int, ...],
) -> tuple[Array, Array, Array, Array]:
    """Carry the `gradient` of the result of `_messages` back to `x`, `root`, `weight` and `bias`.

    Where a filter entry is positive, it is linear in the edge. So its gradients follow from two
    sums over the receivers for which it is positive: of their gradients (`plain`), and of those
    times the edge (`weighted`). An entry of `x` that is zero in a whole block is skipped, since
    the ReLU that closed it would discard its gradient anyway.
    """
    n_regions, n_views, zero = x.shape[1], len(views), splat(x.dtype.type(0))
    d_x, d_weight, d_bias = np.empty_like(x), zeros_like(x, weight.shape), zeros_like(x, bias.shape)
    row, to_do = zeros_like(x, (n_regions * n_views,)), np.empty(bias.size, np.uintp)
    d_root = zeros_like(x, root.shape)
    by_output = weight.transpose(1, 0, 2).copy(), bias.T.copy()
    for block in range(len(edges)):
        sent, wanted = _to_lanes(x, block), _to_lanes(gradient, block)
        d_sent = _mapped(root.T, wanted)
        sending, (receivers, before) = _open_regions(sent)[1], _open_regions(wanted)
        outputs, inputs = before[:, -1] > 0, sending[:, -1] > 0
        for o in range(len(wanted)):
            for c in range(len(sent)):
                total = load(d_root, (o, c))
                for i in range(n_regions * outputs[o]):
                    total = fma(load(wanted, (o, i)), load(sent, (c, i)), total)
                store(d_root, (o, c), total)
        channels, filters = _live(*by_output, peaks[block], outputs, inputs, 1)
        for i in range(n_regions):
            _edges_of(i, edges[block], row, views)
            # Listing the entries that region i sends through is quicker than testing each in turn.
            count = 0
            for k in range(len(filters)):
                to_do[count] = k
                count += sending[channels[k, 1], i + 1] - sending[channels[k, 1], i]
            for t in range(count):
                k = to_do[t]
                o, c = channels[k, 0], channels[k, 1]
                slopes, offset = splat_each(filters, k, views), splat(filters[k, n_views])
                weighted, plain = repeat(zero, views), zero
                for n in range(before[o, n_regions]):
                    j = receivers[o, n]
                    edge = load_each(row, (j * n_views,), views)
                    g_j = where_positive(dot(slopes, edge, offset), load(wanted, (o, j)))
                    weighted, plain = fma(g_j, edge, weighted), plain + g_j
                x_i, d_i = load(sent, (c, i)), load(d_sent, (c, i))
                store(d_sent, (c, i), dot(slopes, weighted, fma(offset, plain, d_i)))
                d_slopes = load_each(d_weight, (c, o, 0), views)
                store(d_weight, (c, o, 0), fma(x_i, weighted, d_slopes))
                store(d_bias, (c, o), fma(x_i, plain, load(d_bias, (c, o))))
        _from_lanes(d_sent, d_x, block)
    return d_x, d_root.sum(axis=2), d_weight.sum(axis=3), d_bias.sum(axis=2)
