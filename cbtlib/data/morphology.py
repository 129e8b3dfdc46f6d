"""From regional attributes to networks, and from several units to one scale."""

import numpy as np
from numpy.typing import ArrayLike

from cbtlib.arrays import Array, Networks

#: With three measures, a region's profile has a single degree of freedom left to correlate.
FEWEST_MEASURES = 4


def morphological_networks(table: ArrayLike) -> Array:
    """Build networks whose edges are the absolute differences between regions' values.

    Parameters
    ----------
    table : array or DataFrame, (subjects, regions) or (subjects, regions, views)
        One attribute per view, such as each region's mean cortical thickness.

    Returns
    -------
    array, (subjects, regions, regions) or (subjects, regions, regions, views)

    Examples
    --------
    >>> from cbtlib.data import morphological_networks
    >>> morphological_networks([[2.0, 2.5, 4.0]])[0]
    array([[0. , 0.5, 2. ],
           [0.5, 0. , 1.5],
           [2. , 1.5, 0. ]])
    """
    values = np.ascontiguousarray(table, dtype=np.float64)
    if values.ndim not in (2, 3):
        raise ValueError(
            f"Found a table of shape {values.shape}; wanted (subjects, regions) or "
            "(subjects, regions, views)."
        )
    if not np.isfinite(values).all():
        subject, region = np.argwhere(~np.isfinite(values))[0][:2]
        raise ValueError(f"Subject {subject} has no finite value for region {region}.")
    networks = values[:, :, None] - values[:, None]
    return np.abs(networks, out=networks)


def similarity_networks(table: ArrayLike) -> Array:
    """Build morphometric similarity networks (Seidlitz et al. 2018), which have signed weights.

    Within each subject, every measure is standardised across the regions. An edge is then the
    correlation of two regions across the measures.

    Parameters
    ----------
    table : array, (subjects, regions, measures)
        It needs at least four measures.

    Returns
    -------
    array, (subjects, regions, regions)

    Examples
    --------
    >>> from cbtlib import simulate
    >>> from cbtlib.data import similarity_networks
    >>> similarity_networks(simulate(5).regional_values).shape
    (10, 34, 34)
    """
    values = np.asarray(table, dtype=np.float64)
    if values.ndim != 3 or values.shape[2] < FEWEST_MEASURES:
        raise ValueError(
            f"Found a table of shape {values.shape}; wanted (subjects, regions, measures), with "
            f"at least {FEWEST_MEASURES} measures."
        )
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
        profiles = scores - scores.mean(axis=2, keepdims=True)
        lengths = np.linalg.norm(profiles, axis=2, keepdims=True)
    has_profile = (lengths > 1e-9).all(axis=(1, 2)) & np.ptp(values, axis=1).all(axis=1)
    if not has_profile.all():
        raise ValueError(
            f"Subject number {has_profile.argmin() + 1} has no similarity network: a measure is "
            "missing, is the same in every region, or only repeats the other measures."
        )
    profiles /= lengths
    networks = profiles @ profiles.swapaxes(1, 2)
    diagonal = np.arange(values.shape[1])
    networks[:, diagonal, diagonal] = 0
    return networks


def rescale_views(networks: Networks, wanted: bool = True) -> tuple[float, ...]:
    """Divide each view, in place, by its mean absolute edge weight, and return the divisors.

    Otherwise a distance would measure only the view with the largest units. A single view has
    nothing to be weighed against, so it keeps its units.
    """
    n_subjects, n_regions, _, n_views = networks.shape
    if n_views == 1 or not wanted:
        return (1.0,) * n_views
    totals = sum(np.einsum("ijv->v", np.abs(subject)) for subject in networks)
    scales = totals / (n_subjects * n_regions * (n_regions - 1))
    networks /= scales
    return tuple(scales.tolist())
