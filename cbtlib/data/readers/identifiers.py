"""Which of a table's columns holds the subjects' IDs."""

import re
from pathlib import Path

from cbtlib.data import names
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers.cells import Grid, is_value, whole_numbers
from cbtlib.data.study import listed
from cbtlib.options import Options

#: Headings that pandas, R and spreadsheets put above a column that counts the rows.
COUNTER = r"|x|index|row|no?|nr|unnamed\d+|level0"
#: The first heading of FreeSurfer's tables, such as lh.Schaefer.thickness or Measure:volume.
FREESURFER_TITLE = r"[lr]h\.(?!.*\.[lr]h$)[^_].*\.\w+|Measure:\w+"
#: What ``id_column=`` calls a first column that has no heading.
FIRST = "first"


class WhichColumn(Question):
    """More than one column of a table could hold the IDs."""

    def __init__(self, path: Path, headings: list[str]) -> None:
        answers = [Answer(f"{heading} is the ID", {"id_column": heading}) for heading in headings]
        cause = f"{path} has no usual heading above its IDs, which may be under {listed(headings)}."
        super().__init__(cause, answers[:4])
        self.headings = headings


def candidates(header: list[str], rows: Grid, options: Options) -> list[int]:
    """The columns that may hold the IDs. There is one if it is stated or known."""
    if options.id_column == FIRST and FIRST not in header:
        return [0]
    if (column := names.id_column(header, options.id_column)) is not None:
        return [column, *_rivals(header, rows, column, options)]
    titles = [bool(re.fullmatch(FREESURFER_TITLE, heading)) for heading in header[:2]]
    if titles == [True, False]:
        return [0]

    counters = [c for c in range(len(header[:3])) if is_counter(header[c], _cells(rows, c))]
    first = next((c for c in range(len(header)) if c not in counters), 0)
    possible = [
        column
        for column, heading in enumerate(header)
        if column not in counters and _may_hold_ids(heading, rows, column, column == first, options)
    ]
    if first in possible and _is_like_the_next(header[first:], [row[first:] for row in rows[:50]]):
        possible.remove(first)
    unique = [column for column in possible if _is_unique(header, rows, column)]
    if called_id := [column for column in unique if is_called_id(header[column])]:
        return called_id
    if unique[:1] == [first] and not whole_numbers(_cells(rows, first)):
        return [first]  # Text that leads each row and never repeats is its name.
    if counters and unique == [first] and _may_be_real_ids(_cells(rows, counters[0])):
        return [counters[0], first]
    # An ID that repeats is still the ID, and is refused later for repeating.
    leading = [first] if first in possible and not whole_numbers(_cells(rows, first)) else []
    return unique or leading or counters[:1]


def _rivals(header: list[str], rows: Grid, column: int, options: Options) -> list[int]:
    """Databases head their row counter "id" too, so then other columns of codes may be the IDs."""
    if options.id_column or names.simple(header[column]) != "id":
        return []
    first = 0 if _cells(rows[:1], column) == ["0"] else 1
    if _cells(rows, column) != [str(first + row) for row in range(len(rows))]:
        return []
    return [
        other
        for other, heading in enumerate(header)
        if other != column
        and _may_hold_ids(heading, rows, other, False, options)
        and all(re.search(r"\d", cell) for cell in _cells(rows, other))
        and _is_unique(header, rows, other)
    ]


def only_counts_rows(heading: str, cells: list[str]) -> bool:
    """Whether this is a data frame's own numbering from 0, which identifies nobody."""
    return is_counter(heading, cells[:1]) and cells == [str(row) for row in range(len(cells))]


def is_counter_heading(heading: str) -> bool:
    """Whether a column with this heading usually just counts the rows."""
    return bool(re.fullmatch(COUNTER, names.simple(heading)))


def _cells(rows: Grid, column: int) -> list[str]:
    return [row[column] for row in rows]


def is_counter(heading: str, cells: list[str]) -> bool:
    """Whether a column counts the rows. Leading zeros, as in 007, show that it holds IDs."""
    if not is_counter_heading(heading):
        return False
    return all(re.fullmatch(r"0|[1-9]\d*|", cell) for cell in cells)


def _may_be_real_ids(counter: list[str]) -> bool:
    """Whether numbers under an empty heading are too large to have counted the rows."""
    return min(whole_numbers(counter), default=0) > 10 * len(counter) + 100


def is_called_id(heading: str) -> bool:
    """Whether a heading ends in the word ID, as cohort_id does."""
    return names.words_in(heading)[-1:] == ["id"]


def _may_hold_ids(heading: str, rows: Grid, column: int, leads: bool, options: Options) -> bool:
    """False for regions and covariates. Numbers are IDs only if they lead, or are called so."""
    in_use = [options.group_by, options.site_column, options.family_column]
    if names.is_covariate(heading) or heading in in_use:
        return False
    cells = _cells(rows[:50], column)
    if sum(map(is_value, cells)) < len(cells) / 2:
        return True
    label = names.parse_label(heading)
    is_region = label.hemisphere or label.measure or names.in_atlas(label.region)
    has_decimals = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) for cell in cells)
    return not is_region and not has_decimals and (leads or is_called_id(heading))


def _is_like_the_next(header: list[str], rows: Grid) -> bool:
    """Whether a first column of whole numbers may just be the first of several bare regions."""
    if len(header) < 4 or is_called_id(header[0]) or not header[0]:
        return False
    labels = [names.parse_label(heading) for heading in header[1:4]]
    are_bare = not any(any(label.style) or names.in_atlas(label.region) for label in labels)
    are_whole = all(whole_numbers(_cells(rows, column)) for column in range(4))
    return are_bare and are_whole and not any(map(names.is_covariate, header[1:4]))


def _is_unique(header: list[str], rows: Grid, column: int) -> bool:
    """Whether a column tells the rows apart, with the help of any column of sessions."""
    sessions = [c for c, heading in enumerate(header) if names.standard_name(heading) == "session"]
    keys = {tuple(row[c] for c in [column, *sessions]) for row in rows}
    return len(keys) == len(rows)
