"""From regional time series to a functional network."""

import numpy as np
from numpy.typing import ArrayLike

from cbtlib.arrays import Matrix, require_choice


def functional_network(series: ArrayLike, connectivity: str = "correlation") -> Matrix:
    """Correlations, or partial correlations, between the columns of (times, regions).

    A scan has few independent time points for its number of regions, so the plain correlation
    matrix is noisy and often singular. Ledoit and Wolf's estimate shrinks it towards the identity,
    by an amount that it works out from the series, and can always be inverted.

    Examples
    --------
    >>> from cbtlib.data import functional_network
    >>> functional_network([[1, 1, 0], [2, 3, 1], [3, 2, 0], [4, 4, 1]]).shape
    (3, 3)
    """
    from sklearn.covariance import ledoit_wolf

    require_choice("connectivity", connectivity, ("correlation", "partial"))
    signals = np.asarray(series, dtype=np.float64)
    if (flat := np.ptp(signals, axis=0) == 0).any():
        raise ValueError(f"Region {flat.argmax() + 1} has a flat signal, so it has no correlation.")
    network, _ = ledoit_wolf((signals - signals.mean(axis=0)) / signals.std(axis=0))
    if connectivity == "partial":
        precision = np.linalg.inv(network)
        spread = np.sqrt(precision.diagonal())
        network = -precision / np.outer(spread, spread)
    np.fill_diagonal(network, 0)
    return (network + network.T) / 2
