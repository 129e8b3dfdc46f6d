"""The iterations of cross-diffusion, compiled. S is sparse, so a product takes K·R² steps."""

import numpy as np
from numba import njit

from cbtlib.arrays import Array
from cbtlib.methods.lanes import WIDTH, fma, load_each, repeat, splat, store, zeros

#: An entry for each vector of a row that is summed at a time: 40 columns, for the usual 34 regions.
STRIP = (0,) * (40 // WIDTH)


@njit(cache=True)
def exchange(status: Array, local: Array, n_iter: int, alpha: float) -> None:
    """Repeat P_m ← S_m · (mean of the other P) · S_mᵀ + αI. Overwrites both arrays."""
    n_matrices, n_regions, _ = status.shape
    columns, counts = _pack(local)
    n_vectors = -(-n_regions // (len(STRIP) * WIDTH)) * len(STRIP)
    factor, product = zeros((n_regions, n_vectors)), zeros((n_regions, n_vectors))
    factor_rows, product_rows = factor.reshape(n_regions, -1), product.reshape(n_regions, -1)
    share = 1 / (n_matrices - 1)

    for _ in range(n_iter):
        total = np.zeros((n_regions, n_regions))
        for m in range(n_matrices):
            _add(total.reshape(-1), status[m].reshape(-1))
        for m in range(n_matrices):
            for i in range(n_regions):
                for j in range(n_regions):
                    factor_rows[i, j] = (total[i, j] - status[m, i, j]) * share
            _multiply(local[m], columns[m], counts[m], factor, product)
            # The mean Q is symmetric, so S Q Sᵀ = S (S Q)ᵀ: the sparse factor stays on the left.
            for i in range(n_regions):
                for j in range(n_regions):
                    factor_rows[i, j] = product_rows[j, i]
            _multiply(local[m], columns[m], counts[m], factor, product)
            for i in range(n_regions):
                for j in range(n_regions):
                    status[m, i, j] = product_rows[i, j]
                status[m, i, i] += alpha


@njit(cache=True)
def _add(total: Array, term: Array) -> None:
    for k in range(len(total)):
        total[k] += term[k]


@njit(cache=True)
def _pack(local: Array) -> tuple[Array, Array]:
    """Move each row's non-zero weights to its front; return their columns and their number."""
    columns = np.empty(local.shape, dtype=np.uint16)
    counts = np.empty(local.shape[:2], dtype=np.intp)
    for m in range(local.shape[0]):
        for i in range(local.shape[1]):
            count = 0
            for j in range(local.shape[2]):
                weight = local[m, i, j]
                local[m, i, count], columns[m, i, count] = weight, j
                count += weight != 0
            counts[m, i] = count
    return columns, counts


@njit(cache=True)
def _multiply(weights: Array, columns: Array, counts: Array, factor: Array, out: Array) -> None:
    """out = (the packed sparse matrix) · factor."""
    for v in range(0, factor.shape[1], len(STRIP)):
        for i in range(len(counts)):
            sums = repeat(splat(0.0), STRIP)
            for k in range(counts[i]):
                sums = fma(splat(weights[i, k]), load_each(factor, (columns[i, k], v), STRIP), sums)
            store(out, (i, v), sums)
