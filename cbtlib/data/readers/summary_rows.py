"""Rows that sum up the subjects. A row is one only if its values and any name both say so."""

import re
import warnings
from collections.abc import Callable

import numpy as np

from cbtlib.arrays import Array
from cbtlib.data import names

Statistic = Callable[[Array], list[Array]]  #: (subjects, regions) → the ways to compute it


def _deviations(values: Array) -> list[Array]:
    return [np.nanstd(values, axis=0, ddof=ddof) for ddof in (0, 1)]


def _counts(values: Array) -> list[Array]:
    return [np.isfinite(values).sum(axis=0)]


def _percentile(percent: float) -> Statistic:
    """As NumPy and Excel work it out, as SPSS does, and as MATLAB does."""
    methods = ("linear", "weibull", "hazen")
    return lambda values: [np.nanpercentile(values, percent, 0, method=m) for m in methods]  # type: ignore[call-overload]


def _quartile_ranges(values: Array) -> list[Array]:
    return list(np.subtract(_percentile(75)(values), _percentile(25)(values)))


#: Words that name a statistic, and how to compute it.
STATISTICS: dict[str, Statistic] = {
    "means?|averages?|avg|mittelwert|moyenne|media": lambda v: [np.nanmean(v, axis=0)],
    "median|q2|p?50(th)?": _percentile(50),
    "(grand)?totals?|sum|summe|gesamt": lambda v: [np.nansum(v, axis=0), *_counts(v)],
    "count|n|valid": _counts,
    "min(imum)?": lambda v: [np.nanmin(v, axis=0)],
    "max(imum)?": lambda v: [np.nanmax(v, axis=0)],
    "range": lambda v: [np.nanmax(v, axis=0) - np.nanmin(v, axis=0)],
    "sd|st(d|d?ev)|deviation|standardabweichung": _deviations,
    "var(iance)?": lambda v: list(np.square(_deviations(v))),
    "sem?|error": lambda v: list(_deviations(v) / np.sqrt(_counts(v))),
    "q1|p?25(th)?|1st": _percentile(25),
    "q3|p?75(th)?|3rd": _percentile(75),
    "iqr": _quartile_ranges,
}
ANY_STATISTIC = re.compile(f"(?<![a-z0-9])({'|'.join(STATISTICS)})(?![a-z0-9])", re.IGNORECASE)
#: Names that are hardly a person's, so that the user is told if one is kept.
HARDLY_A_PERSON = re.compile(r"(?i)\b(mean|average|median|total|sum|std|deviation)\b")


def summaries_among(ids: list[str], values: Array, covariates: list[list[str]]) -> list[int]:
    """The rows of `values`, (rows, regions), that are a statistic of the others or of a group."""
    named = [row for row, name in enumerate(ids) if not name or _names_a_statistic(name)]
    if not named or len(named) > 50:
        return []
    found: list[int] = []
    without_named = np.delete(values, named, axis=0)
    for row in named:
        # Someone called Max may be among the subjects, so the rows above are tried as well.
        above = np.delete(values[:row], found, axis=0)
        # A subtotal sums up the block of rows since the summaries of the block before.
        block = values[_block_above(row, found)]
        groups = [values[rows] for rows in _groups_of(row, ids, named, covariates)]
        candidates = [without_named, above, block, *groups]
        if any(_sums_up(ids[row], values[row], others) for others in candidates):
            found.append(row)
    return found


def _groups_of(
    row: int, ids: list[str], named: list[int], covariates: list[list[str]]
) -> list[list[int]]:
    """The rows of each group that a row may sum up: Mean HC names one, or has it in a cell."""
    name = set(names.words_in(ids[row]))
    groups = []
    for cells in covariates:
        labels = {cell for cell in set(cells) if cell.lower() in name} | {cells[row]}
        for label in labels - {""}:
            groups.append([r for r, cell in enumerate(cells) if cell == label and r not in named])
    return groups


def _block_above(row: int, summaries: list[int]) -> slice:
    """The nearest run of rows above this one that holds no summary."""
    end = row
    while end - 1 in summaries:
        end -= 1
    start = max((summary + 1 for summary in summaries if summary < end), default=0)
    return slice(start, end)


def _names_a_statistic(name: str) -> bool:
    """A plain number is an ID, as is sub-25, though 25% is a quartile."""
    is_numbered_id = re.fullmatch(r"(?i)(.*[-_])?\d+", name)
    return not is_numbered_id and bool(ANY_STATISTIC.search(name))


def _sums_up(name: str, row: Array, others: Array) -> bool:
    filled = np.isfinite(row)
    if len(others) < 2 or not filled.any():
        return False
    row, others = row[filled], others[:, filled]
    with warnings.catch_warnings(action="ignore"):  # A region may have no value at all.
        # The row may have been rounded, and so may the values that it was made from.
        tolerance = _rounding(row) + 1e-3 * np.nanmedian(np.abs(others), axis=0)
        for words, statistic in STATISTICS.items():
            if name and not any(re.fullmatch(words, word) for word in names.words_in(name)):
                continue
            for expected in statistic(others):
                if np.mean(np.abs(row - expected) <= tolerance) > 0.8:
                    return True
    return False


def _rounding(row: Array) -> float:
    """Half a unit in the last decimal place that the row uses."""
    for decimals in range(6):
        if np.allclose(row, row.round(decimals), rtol=0, atol=1e-9):
            return 0.501 * 10.0**-decimals
    return 0.0
