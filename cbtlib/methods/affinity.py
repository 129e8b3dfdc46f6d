"""The affinity of a network: how alike two regions' patterns of edges are."""

import numpy as np

from cbtlib.arrays import TIE, Array, blocks


def affinity(networks: Array, n_neighbors: int = 20) -> Array:
    r"""A Gaussian density of the distances between rows, once the columns are z-scored.

    The width for regions :math:`i, j` is :math:`(\bar d_i + \bar d_j + d_{ij}) / 6`, where
    :math:`\bar d_i` is the mean Euclidean distance from row :math:`i` to its K nearest rows.

    Parameters
    ----------
    networks : (subjects, regions, regions) array
    n_neighbors : int
        K; all the other regions, if there are fewer.

    Returns
    -------
    (subjects, regions, regions) array
        Positive, symmetric, and free of the networks' units.

    Examples
    --------
    >>> thickness = np.array([2.0, 2.1, 3.0])
    >>> affinity(abs(thickness[:, None] - thickness)[None])[0, 0].round(2)
    array([0.71, 0.57, 0.02])
    """
    n_regions = networks.shape[-1]
    affinities = np.empty(networks.shape)
    for block in blocks(len(networks), n_regions**2):
        scores = networks[block] - networks[block].mean(axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("sij,sij->sj", scores, scores) / (n_regions - 1))
        scores /= np.where(spread > 0, spread, 1)[:, None]

        products = scores @ scores.swapaxes(1, 2)
        norms = np.einsum("sii->si", products)
        squared = norms[:, :, None] + norms[:, None] - 2 * products
        squared[squared < 1e-13 * n_regions] = 0  # equal rows, but for rounding
        distances = np.sqrt(squared)

        reach = np.sort(distances)[..., 1 : n_neighbors + 1].mean(axis=-1)
        width = np.maximum((reach[:, :, None] + reach[:, None] + distances) / 6, TIE)
        affinities[block] = np.exp(-0.5 * squared / width**2) / (np.sqrt(2 * np.pi) * width)
    return affinities
