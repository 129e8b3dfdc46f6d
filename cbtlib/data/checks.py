"""Which values are known not to be measurements, and which are so odd that we must ask.

A value is missing only if that is stated or known. A check may stop the run, but removes nobody.
"""

import warnings

import numpy as np
import pandas as pd

from cbtlib.arrays import Array
from cbtlib.data import names
from cbtlib.data.questions import Answer, Question, adding_missing
from cbtlib.data.study import listed
from cbtlib.options import Options

#: Numbers that people type for "missing". One counts as a code only where it is also far out.
HIGH_CODES = [999, 999.9, 8888, 9999, 99999, 999999]
LOW_CODES = [-9, -99, -99.9, -888, *(-code for code in HIGH_CODES)]
CODES = [*HIGH_CODES, *LOW_CODES]
#: Measures that are positive wherever there is cortex, and where their median lies in the usual
#: units: mm, 1/mm, mm² and mm³. Centiles, changes and scores of these measures lie elsewhere.
USUAL_RANGES = {
    "thickness": (1, 5),
    "curvature": (0.05, 0.5),
    "area": (50, 1e4),
    "volume": (100, 1e5),
}
#: Measures of folding, which can be zero and have wild but real extremes.
FOLDING = ("foldind", "curvind", "gauscurv")


def stated_codes(values: Array, options: Options) -> Array:
    """Where `values` hold one of the user's own codes."""
    found = np.zeros(values.shape, dtype=bool)
    for code in options.missing_codes:
        if code == "nan":
            found |= np.isnan(values)
        else:
            found |= values == pd.to_numeric(code, errors="coerce")
    return found


def codes_in_column(numbers: Array) -> Array:
    """Where one of the participants' columns holds a usual code, far from its other numbers."""
    coded = np.isin(numbers, [*CODES, 99, 777, 888])
    others = numbers[~coded & np.isfinite(numbers)]
    if not len(others):
        return np.zeros_like(coded)
    reach = max(2 * np.ptp(others), np.abs(others).max())
    far = (numbers > others.max() + reach) | (numbers < others.min() - reach)
    return coded & (far | ((numbers < 0) & (others.min() >= 0)))


def far_codes(values: Array, lowest: float, highest: float) -> Array:
    """Where `values` hold a usual code that cannot be one of the others, which have this range."""
    is_far = np.abs(values) > 10 * max(highest, -lowest)
    is_only_negative = (values < 0) & (lowest >= 0)
    return np.isin(values, CODES) & (is_far | is_only_negative)


def without_missing(table: pd.DataFrame, view: str, options: Options) -> pd.DataFrame:
    """One view's (subjects, regions), with NaN wherever there is no measurement."""
    values = table.to_numpy(copy=True)
    values[~np.isfinite(values) | stated_codes(values, options)] = np.nan
    coded = np.isin(values, CODES)
    ordinary = np.where(coded, np.nan, values)
    if options.trusts_values or np.isnan(ordinary).all():
        return pd.DataFrame(values, table.index, table.columns)

    values[far_codes(values, np.nanmin(ordinary), np.nanmax(ordinary))] = np.nan
    with warnings.catch_warnings(action="ignore"):  # A region may have no value at all.
        typical, levels = _typical_sizes(ordinary)
        relative = ordinary / levels / typical
        # In a size, such as a thickness, nearly everyone has at least half the typical value.
        low_end = np.nanquantile(np.where(ordinary > 0, relative, np.nan), 0.05)
    measured = ordinary[:, (ordinary > 0).any(axis=0)]
    is_size = low_end > 0.5 and (measured == 0).mean() < 0.25 and (ordinary < 0).mean() < 0.02

    if is_size and _in_usual_units(np.median(ordinary[ordinary > 0]), view, list(table)):
        # FreeSurfer writes 0 for a region that it lost.
        values[(values <= 0) | (coded & (values > 5 * typical))] = np.nan

    table = pd.DataFrame(values, table.index, table.columns)
    if view not in FOLDING:
        too_large = values / levels > 8 * np.nanmax(typical, initial=0)
        wild = (values <= 0) | too_large if is_size else _beyond_a_gap(values)
        _ask_about_wild_values(table, wild, view, options)
    return table


def _in_usual_units(median: float, view: str, regions: list[str]) -> bool:
    """Under FreeSurfer's own names for regions, an unnamed measure may be any of its measures."""
    is_unnamed = not names.MEASURE.fullmatch(view) or view.startswith("view")
    may_be_any = is_unnamed and all(map(names.in_atlas, regions))
    ranges = [usual for measure, usual in USUAL_RANGES.items() if measure == view or may_be_any]
    return any(low <= median <= high for low, high in ranges)


def _typical_sizes(values: Array) -> tuple[Array, Array]:
    """Each region's typical positive value, and each subject's level, which is about 1.

    Dividing by the levels keeps a subject in other units from hiding a fault, or seeming one.
    """
    positive = np.where(values > 0, values, np.nan)
    levels = _medians(positive / _medians(positive, axis=0), axis=1)[:, None]
    return _medians(positive / levels, axis=0), levels


def _medians(values: Array, axis: int) -> Array:
    return np.nanmedian(values, axis) if np.isnan(values).any() else np.median(values, axis)


def _beyond_a_gap(values: Array) -> Array:
    """Where a few values are fifty times the size of all the others."""
    sizes = np.unique(np.abs(values[np.isfinite(values) & (values != 0)]))
    largest = sizes[len(sizes) // 2 :][-10:]
    beyond = largest[1:][largest[1:] > 50 * largest[:-1]]
    return np.abs(values) >= beyond.min(initial=np.inf)


def _ask_about_wild_values(table: pd.DataFrame, wild: Array, view: str, options: Options) -> None:
    if not wild.any():
        return
    values = table.to_numpy()
    row, column = np.argwhere(wild)[0]
    low, high = np.nanquantile(values[~wild], [0.01, 0.99])
    raise wild_question(
        f"Subject {table.index[row]} has {values[row, column]:g} for {table.columns[column]} in "
        f"{view}, where nearly all values lie between {low:.3g} and {high:.3g}.",
        values[wild],
        options,
    )


def wild_question(finding: str, values: Array, options: Options) -> Question:
    """Ask whether some values are codes or are right."""
    codes = [repr(float(value)).removesuffix(".0") for value in np.unique(values)]
    answers = [Answer("the values are right", adding_missing(options, "none"))]
    if len(codes) <= 10:
        meaning = f"{listed(codes, 3)} stands for no value"
        answers.insert(0, Answer(meaning, adding_missing(options, *codes)))
    return Question(f"{finding} Correct it if it is a slip.", answers)


def require_one_unit(table: pd.DataFrame, view: str, options: Options) -> None:
    """Ask if some subjects' values are all on another scale than anyone else's."""
    if options.trusts_values or table.empty:
        return
    sizes = np.abs(table.to_numpy())
    has_zeros = (sizes == 0).any()
    with warnings.catch_warnings(action="ignore"):  # A subject or a region may be all zero.
        levels = _typical_sizes(sizes)[1][:, 0]
    # Where zeros are usual, as for lesions, people differ far more than their anatomy does.
    odd = _strays(levels, factor=50 if has_zeros else 5)
    if odd.any():
        ratio = np.median(levels[odd]) / np.nanmedian(levels[~odd])
        raise Question(
            f"The values of {view} seem not all in one unit: those of {listed(table.index[odd])} "
            f"are about {ratio:.2g} times the others'. If they are in other units, convert them or "
            "remove these subjects.",
            [Answer("the values are right", adding_missing(options, "none"))],
        )


def _strays(levels: Array, factor: float) -> Array:
    """Which positive levels are cut off from the largest cluster by a gap of `factor` times."""
    known = levels > 0
    ordered = np.sort(levels[known])
    starts = ordered[1:][ordered[1:] > factor * ordered[:-1]]
    clusters = np.searchsorted(starts, levels, "right")
    largest = np.bincount(clusters[known], minlength=1).argmax()
    return known & (clusters != largest)
