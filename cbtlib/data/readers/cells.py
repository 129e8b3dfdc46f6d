"""A table's cells as numbers, however their decimals and thousands are marked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array
from cbtlib.data.questions import Answer, Question, adding_missing
from cbtlib.options import Options

Grid = list[list[str]]  #: a table as rows of text

MISSING = {"", "n/a", "na", "nan", "#n/a", "null", ".", "-"}
NUMBER = re.compile(r"[-+−]?([\d.,\s'’]*\d\.?(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)


def transposed(grid: Grid) -> Grid:
    """Columns for rows."""
    return [list(column) for column in zip(*grid, strict=True)]


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, however its decimals are marked."""
    return bool(NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, or says that one is missing."""
    return is_number(cell) or cell.lower() in MISSING


def all_text(cells: Sequence[str]) -> bool:
    """Whether none of the cells is a number or a missing one, as in a row of names."""
    return not any(map(is_value, cells))


def whole_numbers(cells: Sequence[str]) -> list[int]:
    """The cells as whole numbers from 0 up, if all are, also as in 3.0 or 3e+00; else none."""
    try:
        numbers = [float(cell) for cell in cells]
    except ValueError:
        return []
    if all(number.is_integer() and number >= 0 for number in numbers):
        return [int(number) for number in numbers]
    return []


def ascend(cells: Sequence[str]) -> bool:
    """Whether the cells are rising whole numbers, perhaps after R's V or X."""
    numbers = [re.sub("^[VvXx]", "", cell) for cell in cells]
    if not all(number.isdecimal() for number in numbers):
        return False
    return bool((np.diff(np.array(numbers, float)) > 0).all())


def to_numbers(
    rows: Grid,
    origin: str | Path,
    options: Options,
    large: bool = False,
    sides: tuple[list[str], list[str]] | None = None,
) -> tuple[Array, list[str]]:
    """The cells as numbers, NaN where missing, and a note if commas or points were not usual.

    The table as a whole settles whether ``1,584`` is over a thousand. `large` says that its
    values, such as areas, usually are. `sides` names the rows and columns, for a message.
    """
    # With a cell on each line, one search or replacement covers the whole table.
    text = "\0".join("\0".join(row) for row in rows).replace("\n", " ").replace("\0", "\n")
    text, notes = _in_plain_notation(text, large, origin, options)
    cells = text.split("\n")
    with suppress(ValueError):
        return np.array(cells, dtype=float).reshape(len(rows), -1), notes

    absent = MISSING | set(options.missing_codes)
    values = np.full(len(cells), np.nan)
    for position, cell in enumerate(cells):
        try:
            values[position] = float(cell)
        except ValueError:
            row, column = divmod(position, len(rows[0]))
            written = rows[row][column]
            if written.lower() in absent:
                continue
            place = f"row {row + 1}, column {column + 1}"
            if sides:
                place = f"subject {sides[0][row]}, {sides[1][column]}"
            raise Question(
                f"{origin}, {place}: {written!r} is not a number like the others.",
                [Answer("it means that there is no value", adding_missing(options, written))],
            ) from None
    return values.reshape(len(rows), -1), notes


def _in_plain_notation(
    text: str, large: bool, origin: str | Path, options: Options
) -> tuple[str, list[str]]:
    """The numbers as Python writes them, and a note on the marks that were changed."""
    text = text.replace("−", "-")
    if any(space in text for space in " '’\xa0\u202f"):  # These can only group thousands.
        text = re.sub(r"[ '’\xa0\u202f](?<=\d.)(?=\d{3}\b)", "", text)

    notes = []
    stated_grouping = {"point": ",", "comma": "."}.get(options.decimal or "")
    for mark in stated_grouping or ",.":
        marked = _grouped_by(mark, text)
        if marked and (stated_grouping or _are_thousands(marked, mark, text, large, origin)):
            text = text.replace(mark, "")
            notes.append(f"{mark!r} was read as grouping thousands")
            break
    if "," in text and options.decimal != "point" and not re.search(r"\d\.\d", text):
        text = text.replace(",", ".")
        notes.append("',' was read as the decimal mark")
    return text, notes[:1]


def _grouped_by(mark: str, text: str) -> set[str]:
    """The cells such as 1,584, if `mark` could group thousands wherever it occurs; else none."""
    if mark not in text:
        return set()
    other = re.escape("." if mark == "," else ",")
    mark = re.escape(mark)
    grouped = rf"-?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?:{other}\d+)?$"
    # Either 12,5 or an ungrouped 1584 shows that the mark groups nothing. 9999 may be a code.
    contrary = rf"^(?!{grouped})(.*\d{mark}|\d{{4}}(?<!9999))"
    if re.search(contrary, text, re.MULTILINE):
        return set()
    return set(re.findall(f"^{grouped}", text, re.MULTILINE))


def _are_thousands(marked: set[str], mark: str, text: str, large: bool, origin: str | Path) -> bool:
    """Whether the table's other cells show that the `marked` ones are over a thousand."""
    if any(cell.count(",") + cell.count(".") > 1 for cell in marked):  # as in 1,584.5
        return True
    as_decimals = [float(cell.replace(",", ".")) for cell in marked]
    if large and mark == ",":
        return bool(np.median(as_decimals) < 100)  # Few regions exceed 100,000 mm² or mm³.

    # Among decimals, a whole number such as 617 is rare and no bigger than the others.
    other = re.escape("." if mark == "," else ",")
    short = re.findall(rf"^(?!888|999)([1-9]\d\d)(?:{other}\d+)?$", text, re.MULTILINE)
    hundreds = {int(cell) for cell in short}
    are_many = len(hundreds) > len(marked) / 4
    are_bigger = max(hundreds, default=0) > 2 * max(as_decimals) and bool(hundreds)
    if are_many and not (are_bigger or large or len(hundreds) > 3):
        raise Question(
            f"{origin}: {min(marked)} may or may not be over a thousand.",
            [Answer(f"a {name} marks decimals", {"decimal": name}) for name in ("point", "comma")],
        )
    return are_many or (are_bigger and (large or mark == ","))
