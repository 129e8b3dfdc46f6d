"""Cross-diffusion (Wang et al. 2014), the step in which six of the methods fuse networks."""

import numpy as np

from cbtlib.arrays import TIE, Array, blocks


def cross_diffuse(
    matrices: Array, n_neighbors: int = 20, n_iter: int = 20, alpha: float = 1.0
) -> Array:
    r"""Fuse non-negative matrices by letting each pass the others through its strongest edges.

    With status matrices :math:`P_m` and local matrices :math:`S_m`, repeat for every :math:`m`

    .. math:: P_m \leftarrow S_m \Big(\frac{1}{M-1} \sum_{n \ne m} P_n\Big) S_m^\top + \alpha I,

    then average the :math:`P_m` and normalise. One matrix alone is only normalised.

    Parameters
    ----------
    matrices : (M, regions, regions) or (sets, M, regions, regions) array
        Each set is fused on its own.
    n_neighbors : int
        K, the number of edges that each region keeps in :math:`S_m`.
    n_iter : int
    alpha : float

    Returns
    -------
    (regions, regions) or (sets, regions, regions) array
        Symmetric, with a zero diagonal and entries near 1 / regions whatever the units.

    Examples
    --------
    >>> triangle = 1 - np.eye(3)
    >>> cross_diffuse(np.stack([triangle, 5 * triangle]), n_iter=0)
    array([[0. , 0.5, 0.5],
           [0.5, 0. , 0.5],
           [0.5, 0.5, 0. ]])
    """
    if matrices.shape[-3] == 1:
        return _finish(matrices[..., 0, :, :])
    if matrices.ndim == 3:
        matrices = status_matrices(matrices)  # under the old name, so a temporary input is freed
        return diffuse(matrices, n_neighbors, n_iter, alpha)
    fused = np.empty((len(matrices), *matrices.shape[2:]))
    for block in blocks(len(matrices), matrices[0].size):
        fused[block] = diffuse(status_matrices(matrices[block]), n_neighbors, n_iter, alpha)
    return fused


def status_matrices(
    matrices: Array, divisors: Array | None = None, overwrite: bool = False
) -> Array:
    """Divide each row by its sum, or by its entry in `divisors`, and average with the transpose.

    `matrices` is (..., regions, regions), as is the result, and `divisors` is (..., regions).
    With `overwrite`, the result may take the place of `matrices`.
    """
    status = np.array(matrices, dtype=np.float64, order="C", copy=None if overwrite else True)
    _divide_rows(status, divisors)
    stack = status.reshape(-1, *status.shape[-2:])
    for block in blocks(len(stack), stack[0].size):
        stack[block] += stack[block].mT.copy()
    status *= 0.5
    return status


def local_matrices(status: Array, n_neighbors: int) -> Array:
    """Keep the K largest entries in each row of (..., regions, regions), and make it sum to one.

    Entries tied with the K-th are all kept: any other rule would depend on the regions' order.
    """
    local = np.array(status, order="C")
    local.sort()
    kth = local[..., -min(n_neighbors, local.shape[-1]), None] * (1 - TIE)
    np.multiply(status, status >= kth, out=local)
    _divide_rows(local)
    return local


def diffuse(status: Array, n_neighbors: int, n_iter: int, alpha: float = 1.0) -> Array:
    """Cross-diffuse given status matrices (..., M, regions, regions), which are overwritten."""
    from cbtlib.methods.diffusion_kernel import compress, exchange

    sets = status.reshape(-1, *status.shape[-3:])
    if sets.shape[1] > 1:
        stack = sets.reshape(-1, *sets.shape[2:])
        parts = blocks(len(stack), stack[0].size)
        local = compress((local_matrices(stack[part], n_neighbors) for part in parts), stack.shape)
        exchange(sets, *local, int(n_iter), float(alpha))
    return _finish(sets.reshape(status.shape).mean(axis=-3))


def _finish(matrices: Array) -> Array:
    fused = status_matrices(matrices)
    fused *= 1 - np.eye(fused.shape[-1])
    return fused


def _divide_rows(matrices: Array, divisors: Array | None = None) -> None:
    if divisors is None:
        divisors = np.einsum("...ij->...i", matrices)
    matrices /= np.where(divisors > 0, divisors, 1)[..., None]  # an empty row stays empty
