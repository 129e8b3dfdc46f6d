"""Which values are not measurements: codes for "missing", impossible zeros, and other units."""

import warnings

import numpy as np
import pandas as pd

from cbtlib.arrays import Array
from cbtlib.data.study import listed

#: Numbers that people type for "missing". One counts as a code only where it is also far out.
CODES = [
    sign * code
    for sign in (-1, 1)
    for code in (99, 888, 999, 8888, 9999, 99999, 999999, 99.9, 999.9)
] + [-1, -9]
#: Measures that are positive wherever there is cortex.
SIZES = ("thickness", "area", "volume", "curvature")
#: Measures of folding, which can be zero and have wild but real extremes.
FOLDING = ("foldind", "curvind", "gauscurv")


def stated_codes(values: Array, missing: list[str]) -> Array:
    """Where `values` hold one of the user's own codes."""
    codes = pd.to_numeric(np.array(missing, dtype=object), errors="coerce") if missing else []
    return np.isin(values, codes) | (np.isnan(values) & ("nan" in map(str.lower, missing)))


def codes_in_column(numbers: Array) -> Array:
    """Where one of the participants' columns holds a usual code, far from its other numbers."""
    coded = np.isin(numbers, [*CODES, 777]) & (numbers != -1)
    others = numbers[~coded & np.isfinite(numbers)]
    if not len(others):
        return np.zeros_like(coded)
    reach = max(2 * np.ptp(others), np.abs(others).max())
    far = (numbers > others.max() + reach) | (numbers < others.min() - reach)
    return coded & (far | ((numbers < 0) & (others.min() >= 0)))


def unmeasured(values: Array, view: str, missing: list[str]) -> Array:
    """Where one view's (subjects, regions) hold something other than a measurement."""
    lost = ~np.isfinite(values) | stated_codes(values, missing)
    coded = np.isin(values, CODES)
    ordinary = np.where(lost | coded, np.nan, values)
    if missing == ["none"] or np.isnan(ordinary).all():
        return lost
    with warnings.catch_warnings(action="ignore"):  # A region may have no value at all.
        # Each subject is brought to a common level, so that one in other units hides nothing.
        positive = np.where(ordinary > 0, ordinary, np.nan)
        level = np.nanmedian(positive / np.nanmedian(positive, axis=0), axis=1, keepdims=True)
        typical = np.nanmedian(positive / level, axis=0)
        steady = np.nanquantile(positive / level / typical, 0.05) > 0.5 and view not in FOLDING
        spread = np.fmax(np.nanstd(ordinary, axis=0), typical / 10)
    negative = np.mean(ordinary[~np.isnan(ordinary)] < 0)
    is_size = (view in SIZES or steady) and negative < 0.02

    # A code lies far outside its region's values. Failing those, the whole view is the yardstick.
    far = np.abs(values - np.nanmedian(ordinary)) > 10 * np.nanstd(ordinary)
    if is_size:
        far = np.where(np.isnan(typical), far, np.abs(values - typical) > 10 * spread)
        lost |= (values < 0) | (values / level > 8 * np.nanmax(typical, initial=0))
    lost |= coded & (far | ((values < 0) & (negative == 0)))

    low, high = np.nanquantile(ordinary, [0.05, 0.95])
    if low < 0 < high and view not in FOLDING:  # Among signed values, any wild number is a code.
        lost |= np.abs(values) > 100 * (high - low)

    # FreeSurfer writes 0 for a region that it lost. If most subjects have zeros, they are values.
    zeros = values == 0
    scattered = zeros[:, ~zeros.all(axis=0)].any(axis=1)
    usual = zeros.mean() > 0.25 or (scattered.mean() > 0.5 and scattered.sum() > 3)
    return lost | (zeros & is_size & (view == "thickness" or not usual))


def coded_weights(matrix: Array, missing: list[str]) -> Array:
    """Where a network holds a stated code, or a number that dwarfs every other weight."""
    stated = stated_codes(matrix, missing)
    sizes = np.abs(matrix, where=np.isfinite(matrix), out=np.zeros_like(matrix))
    rest = sizes[(sizes > 0) & (sizes < sizes.max())]
    wild = sizes > (100 * rest.max() if len(rest) > 10 else np.inf)
    if missing == ["none"] or not (coded := wild | (np.isin(matrix, CODES) & (sizes > 9))).any():
        return stated
    others = np.nan_to_num(matrix[~coded & ~stated])
    far = np.abs(matrix) > 10 * np.abs(others).max()
    return stated | (coded & (far | ((matrix < 0) & (others.min() >= 0))))


def strays(levels: Array, factor: float) -> Array:
    """Which positive levels are cut off from the largest cluster by a gap of `factor` times."""
    known = levels > 0
    ordered = np.sort(levels[known])
    clusters = np.searchsorted(ordered[1:][ordered[1:] > factor * ordered[:-1]], levels, "right")
    return known & (clusters != np.bincount(clusters[known], minlength=1).argmax())


def in_other_units(table: pd.DataFrame, view: str) -> dict[str, str]:
    """The subjects whose whole row is on another scale. If they are many, the view is refused."""
    sizes = table.abs().where(table != 0)
    levels = (sizes / sizes.median()).median(axis=1)
    # Where zeros are usual, as for lesions, people differ far more than their anatomy does.
    odd = levels[strays(levels.to_numpy(), 50 if (table == 0).any(axis=None) else 5)]
    ratios = odd / levels.drop(odd.index).median()
    if len(odd) > levels.count() / 3:
        raise ValueError(
            f"The values of {view} are not all in one unit: those of {listed(odd.index)} are about "
            f"{ratios.median():.2g} times the others'. Convert them, or remove these subjects. If "
            "the values are right, give missing= (--missing none)."
        )
    return {
        str(s): f"{view} is {r:.2g} times the others', as if in other units"
        for s, r in ratios.items()
    }
