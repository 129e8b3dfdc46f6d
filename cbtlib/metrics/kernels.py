"""The loops that NumPy cannot batch, compiled. They take clean (graphs, regions, regions)."""

import numpy as np
from numba import njit

from cbtlib.arrays import TIE, Array, Matrix

# Reordering sums lets them use vector instructions. Full fastmath would assume away infinity,
# which is the length of a missing edge.
kernel = njit(cache=True, error_model="numpy", fastmath={"reassoc", "nsz", "nnan"})


@kernel
def _lengths(weights: Matrix) -> Matrix:
    lengths = np.empty_like(weights)
    for i in range(len(weights)):
        for j in range(len(weights)):
            lengths[i, j] = 1 / weights[i, j] if weights[i, j] > 0 else np.inf
        lengths[i, i] = 0
    return lengths


@kernel
def _allow_stop(distances: Matrix, stop: int, rows: Array) -> None:
    """One Floyd–Warshall step: let the paths that start in `rows` pass through `stop`."""
    for i in rows:
        to_stop = distances[i, stop]
        if i != stop and to_stop < np.inf:
            for j in range(len(distances)):
                distances[i, j] = min(distances[i, j], to_stop + distances[stop, j])


@kernel
def _distances(weights: Matrix) -> Matrix:
    distances, regions = _lengths(weights), np.arange(len(weights))
    for stop in regions:
        _allow_stop(distances, stop, regions)
    return distances


@kernel
def _efficiency(distances: Matrix, regions: Array) -> float:
    total = 0.0
    for a in range(len(regions)):
        for b in range(a):
            total += 1 / distances[regions[a], regions[b]]
    return 2 * total / max(len(regions) * (len(regions) - 1), 1)


@kernel
def global_efficiency(graphs: Array) -> Array:
    scores, regions = np.empty(len(graphs)), np.arange(graphs.shape[1])
    for g in range(len(graphs)):
        scores[g] = _efficiency(_distances(graphs[g]), regions)
    return scores


@kernel
def local_efficiency(graphs: Array) -> Array:
    """Floyd–Warshall within each region's neighbours, sharing steps between regions.

    The steps can come in any order. So halve the regions again and again, and take each step once
    for the largest run of regions that all have that neighbour. On a complete graph this costs
    R³ log R where one search per region costs R⁴.
    """
    n = graphs.shape[1]
    depth = int(np.ceil(np.log2(n)))
    scores = np.empty((len(graphs), n))
    distances = np.empty((depth + 1, n, n))  # level k serves the current run of 2**k regions
    shared = np.zeros((depth + 1, n), dtype=np.bool_)
    needed = np.empty(n, dtype=np.int64)
    for g in range(len(graphs)):
        distances[depth] = _lengths(graphs[g])
        for region in range(n):
            for level in range(depth - 1, -1, -1):
                if region % 2**level:
                    continue
                end, count = min(region + 2**level, n), 0
                for j in range(n):
                    links = 0
                    for i in range(region, end):
                        links += graphs[g, j, i] > 0
                    shared[level, j] = links == end - region
                    if links:
                        needed[count] = j
                        count += 1
                        for k in range(n):
                            distances[level, j, k] = distances[level + 1, j, k]
                for j in range(n):
                    if shared[level, j] and not shared[level + 1, j]:
                        _allow_stop(distances[level], j, needed[:count])
            scores[g, region] = _efficiency(distances[0], needed[:count])
    return scores


@kernel
def betweenness(graphs: Array) -> Array:
    """Brandes's algorithm: count shortest paths outwards, then share out the credit inwards."""
    n = graphs.shape[1]
    scores = np.zeros((len(graphs), n))
    paths, credit = np.empty(n), np.empty(n)
    for g in range(len(graphs)):
        lengths, distances = _lengths(graphs[g]), _distances(graphs[g])
        for source in range(n):
            away = distances[source]
            reached = _nearest_first(away)[1:]
            # Regions that have not had their turn hold zero, and so add nothing to the sums.
            paths[:], credit[:] = 0, 0
            paths[source] = 1
            for i in reached:
                total, limit = 0.0, away[i] * (1 + TIE)
                for j in range(n):
                    total += paths[j] * (away[j] + lengths[i, j] <= limit)
                paths[i] = total
            for i in reached[::-1]:
                total = 0.0
                for j in range(n):
                    total += credit[j] * (away[i] + lengths[i, j] <= away[j] * (1 + TIE))
                scores[g, i] += paths[i] * total
                credit[i] = 1 / paths[i] + total
    return scores / max((n - 1) * (n - 2), 1)


@kernel
def _nearest_first(away: Array) -> Array:
    """The reachable regions in order. At these sizes, counting ranks beats a sort's branches."""
    order, reached = np.full(len(away), -1), 0
    for i in range(len(away)):
        if away[i] < np.inf:
            rank = 0
            for j in range(len(away)):
                rank += away[j] < away[i]
            while order[rank] >= 0:
                rank += 1
            order[rank] = i
            reached += 1
    return order[:reached]


@kernel
def power_iteration(graphs: Array) -> tuple[Array, Array]:
    """Each graph's leading eigenvector, from equal scores, and whether it settled to 14 digits."""
    n = graphs.shape[1]
    scores, settled = np.full((len(graphs), n), n**-0.5), np.zeros(len(graphs), np.bool_)
    for g in range(len(graphs)):
        vector, size = scores[g], graphs[g].sum() / n  # the mean strength is near the eigenvalue
        for _ in range(100 if size > 0 else 0):
            # Keeping some of the old vector damps the swings that negative eigenvalues cause.
            moved, squares, change = graphs[g] @ vector, 0.0, 0.0
            for i in range(n):
                moved[i] = moved[i] / size + 0.3 * vector[i]
                squares += moved[i] ** 2
            for i in range(n):
                moved[i] /= np.sqrt(squares)
                change, vector[i] = change + abs(moved[i] - vector[i]), moved[i]
            if change < 1e-14 * np.sqrt(n):
                settled[g] = True
                break
    return scores, settled


@kernel
def components(graphs: Array) -> Array:
    """Label each region with the first region of its connected component."""
    n = graphs.shape[1]
    labels = np.full((len(graphs), n), -1)
    for g in range(len(graphs)):
        for first in range(n):
            if labels[g, first] < 0:
                labels[g, first] = first
                waiting = [first]
                while waiting:
                    i = waiting.pop()
                    for j in range(n):
                        if labels[g, j] < 0 and graphs[g, i, j] > 0:
                            labels[g, j] = first
                            waiting.append(j)
    return labels


@kernel
def best_paris_cut(graphs: Array, resolution: float) -> tuple[Array, Array]:
    """Merge communities as Paris does; keep the labels and the modularity of the best cut."""
    n = graphs.shape[1]
    best_labels, best = np.empty((len(graphs), n), dtype=np.int64), np.zeros(len(graphs))
    for g in range(len(graphs)):
        best_labels[g], labels = np.arange(n), np.arange(n)
        if not graphs[g].any():
            continue
        between = graphs[g] / graphs[g].sum()
        shares = between.sum(axis=1)
        alive = list(range(n))  # each community lives in the row of its first region
        best[g] = quality = -resolution * (shares * shares).sum()
        while True:
            a, b, closest = 0, 0, 0.0
            for x, i in enumerate(alive):
                for y in range(x + 1, len(alive)):
                    j = alive[y]
                    if between[i, j] > closest * shares[i] * shares[j]:
                        a, b, closest = x, y, between[i, j] / (shares[i] * shares[j]) * (1 + TIE)
            if closest == 0:
                break
            i, j = alive[a], alive.pop(b)
            quality += 2 * (between[i, j] - resolution * shares[i] * shares[j])
            shares[i] += shares[j]
            for k in range(n):
                between[i, k] = between[k, i] = between[i, k] + between[j, k]
                labels[k] = a if labels[k] == b else labels[k] - (labels[k] > b)
            if shares[i] > 1 - TIE:
                quality = 1 - resolution  # one community: exact, where the sum leaves a residue
            if quality > best[g] + TIE:
                best[g], best_labels[g] = quality, labels
    return best_labels, best


@kernel
def summed_gaps(a: Array, b: Array, rows_a: Array, rows_b: Array, squared: bool) -> Array:
    """Σ |x − y|, or Σ (x − y)², between each of `rows_a` and the rows of `b` listed beside it."""
    height, width = rows_b.shape
    sums = np.empty((height, width + -width % 4))
    for j in range(0, width, 4):  # four rows of `b` share each load from `a`, and stay in the cache
        for i in range(height):
            x, y0, y1 = rows_a[i], rows_b[i, j], rows_b[i, min(j + 1, width - 1)]
            y2, y3 = rows_b[i, min(j + 2, width - 1)], rows_b[i, min(j + 3, width - 1)]
            sum0 = sum1 = sum2 = sum3 = 0.0
            for k in range(a.shape[1]):
                sum0 += _size(a[x, k] - b[y0, k], squared)
                sum1 += _size(a[x, k] - b[y1, k], squared)
                sum2 += _size(a[x, k] - b[y2, k], squared)
                sum3 += _size(a[x, k] - b[y3, k], squared)
            sums[i, j], sums[i, j + 1], sums[i, j + 2], sums[i, j + 3] = sum0, sum1, sum2, sum3
    return sums[:, :width]


@kernel
def _size(gap: float, squared: bool) -> float:
    return gap * gap if squared else abs(gap)


@kernel
def upper(graphs: Array) -> Array:
    """Each graph's edges, side by side in memory as `summed_gaps` needs them."""
    n = graphs.shape[1]
    edges = np.empty((len(graphs), n * (n - 1) // 2))
    for g in range(len(graphs)):
        for i in range(n):
            first = np.uintp(i * (i - 1) // 2)
            for j in range(np.uintp(i)):
                edges[g, first + j] = graphs[g, i, j]
    return edges


@kernel
def survey(graphs: Array) -> tuple[Array, Array, bool]:
    """Each graph's largest size of weight and its least but for zeros; and if all are symmetric."""
    n, bits, symmetric = graphs.shape[1], graphs.view(np.uint64), True
    largest, least = np.empty(len(graphs), np.uint64), np.empty(len(graphs), np.uint64)
    one, no_sign = np.uint64(1), np.uint64(2**63 - 1)
    for g in range(len(graphs)):
        # As integers, sizes keep their order, a NaN is the largest, and zero less one wraps round.
        flat, high, low = bits[g].reshape(-1), np.uint64(0), no_sign
        for k in range(len(flat)):
            high, low = max(high, flat[k] & no_sign), min(low, (flat[k] & no_sign) - one)
        largest[g], least[g] = high, low + one
        for i in range(n):
            for j in range(i):
                symmetric &= bits[g, i, j] == bits[g, j, i]
    return largest.view(np.float64), least.view(np.float64), symmetric
