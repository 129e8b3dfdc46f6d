"""Text tables and spreadsheets as grids of text, and text as numbers."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import zip_longest
from pathlib import Path
from statistics import median, multimode
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from cbtlib.arrays import Array
from cbtlib.options import Options

Grid = list[list[str]]
MISSING = {"", "n/a", "na", "nan", "#n/a", "null", ".", "-"}
NUMBER = re.compile(r"[-+−]?([\d.,\s'’]*\d\.?(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Name the file when another library's parser fails; each has errors of its own."""
    try:
        yield
    except FileNotFoundError:
        raise ValueError(f"There is no file {path}.") from None
    except Exception as error:
        raise ValueError(f"Cannot read {path} as {kind}: {error}") from error


def read_text(path: Path) -> str:
    """A text file in any of the encodings that spreadsheets save."""
    with reading(path, "text"):
        best = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if best is None:
            raise ValueError("it is not in UTF-8, UTF-16 or Windows-1252.")
    return _cleaned(str(best))


def read_grids(path: Path, text: str | None = None) -> dict[str, Grid]:
    """The table on each sheet, from its header down. A text file has one sheet, named ""."""
    if path.suffix.lower() == ".xlsx":
        import openpyxl

        sheets = {}
        with (
            reading(path, "an Excel workbook"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # One distant formatted cell makes the stated size huge.
                rows = (list(map(_shown, row)) for row in sheet.iter_rows() if row)
                sheets[sheet.title] = _rectangle([row for row in rows if any(row)])
    else:
        text = read_text(path) if text is None else text
        with reading(path, "a text table"):
            sheets = {"": _split(text)}
    grids = {name: grid for name, rows in sheets.items() if (grid := _trim(rows, path))}
    if not grids:
        raise ValueError(f"{path} is empty.")
    return grids


def grids_of(source: Any) -> list[Grid]:
    """The tables in a file, or a DataFrame as one, with its index unless that counts the rows."""
    if not isinstance(source, pd.DataFrame):
        return list(read_grids(Path(source).expanduser()).values())
    table = source if isinstance(source.index, pd.RangeIndex) else source.reset_index()
    return [[list(map(str, table)), *table.astype("string").fillna("").to_numpy().tolist()]]


def _rectangle(rows: Grid) -> Grid:
    """Rows of one length, without the columns that are empty."""
    return transposed([list(c) for c in zip_longest(*rows, fillvalue="") if any(c)])


def _shown(cell: Any) -> str:
    """A spreadsheet cell as text, with the leading zeros that its format shows."""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else _cleaned(str(cell.value))


def _split(text: str) -> Grid:
    text = re.sub(r"\A(\s*(#(?:\s.*)?|sep=.)\n)+(?=#|\s*[-\d])", "", text)  # as MRtrix writes
    lines = [line for line in text.split("\n") if line.strip()]
    # Commas come late because they may be decimal marks.
    for delimiter in "\t;|,":
        sample = list(csv.reader(lines[:50], delimiter=delimiter))
        if sum(len(row) > 1 for row in sample) > len(sample) / 2:
            return list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    return list(csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True))


def _cleaned(text: str) -> str:
    """Without invisible padding, and with one spelling for each accented letter and line end."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text).replace("\0", "").replace("\u200b", "")


def _trim(rows: Grid, path: Path) -> Grid:
    """Drop titles, empty rows and columns, footnotes and repeats of the header."""
    rows = [cells for row in rows if any(cells := list(map(str.strip, row)))]
    if not rows:
        return []
    filled = [len(row) - row.count("") for row in rows]
    usual, half = max(multimode(map(len, rows))), median(filled) / 2
    full = (len(row) >= usual - 1 and filled[i] + (not row[0]) > half for i, row in enumerate(rows))
    header, *body = rows[np.argmax(list(full)) :]
    if len(header) == usual - 1 and all(len(row) == usual and row[-1] for row in body):
        header = ["", *header]  # R writes no heading above its row names
    body = [row for row in body if row != header or is_number(header[-1])]
    for row in body:
        if any(row[len(header) :]):
            raise ValueError(
                f"{path}: the row that starts with {row[0]!r} has {len(row)} cells, but the first "
                f"row has {len(header)}."
            )
    return _rectangle([header, *body])


def transposed(grid: Grid) -> Grid:
    """Columns for rows."""
    return [list(column) for column in zip(*grid, strict=True)]


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, however its decimals are marked."""
    return bool(NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, or says that one is missing."""
    return is_number(cell) or cell.lower() in MISSING


def whole_numbers(cells: list[str]) -> list[int]:
    """The cells as whole numbers from 0 up, if all are, also as in 3.0 or 3e+00; else none."""
    try:
        numbers = list(map(float, cells))
    except ValueError:
        return []
    return list(map(int, numbers)) if all(x.is_integer() and x >= 0 for x in numbers) else []


def ascend(cells: list[str]) -> bool:
    """Whether the cells are rising whole numbers, perhaps after R's V or X."""
    numbers = [re.sub("^[VvXx]", "", cell) for cell in cells]
    return all(map(str.isdecimal, numbers)) and bool((np.diff(np.array(numbers, float)) > 0).all())


def rough_numbers(rows: Grid) -> pd.DataFrame:
    """The cells as numbers where that is easy, and else NaN: enough to judge a layout by."""
    return pd.DataFrame(rows).replace(",", ".", regex=True).apply(pd.to_numeric, errors="coerce")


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
    text = "\0".join(map("\0".join, rows)).replace("\n", " ").replace("\0", "\n").replace("−", "-")
    text = re.sub(r"[ '’\xa0\u202f](?<=\d.)(?=\d{3}\b)", "", text)
    stated = {"point": ",", "comma": "."}.get(options.decimal or "")
    note = ""
    for mark in stated or ",.":
        if mark in text and _groups_thousands(text, mark, large, origin, bool(stated)):
            text, note = text.replace(mark, ""), f"{mark!r} was read as grouping thousands"
            break
    if "," in text and stated != "," and not re.search(r"\d\.\d", text):
        text, note = text.replace(",", "."), note or "',' was read as the decimal mark"
    cells, absent = text.split("\n"), MISSING | {code.lower() for code in options.missing or []}
    values = np.full(len(cells), np.nan)
    for position, cell in enumerate(cells):
        try:
            values[position] = float(cell)
        except ValueError:
            i, j = divmod(position, len(rows[0]))
            if (written := rows[i][j]).lower() not in absent:
                place = f"{sides[0][i]}, {sides[1][j]}" if sides else f"row {i + 1}, column {j + 1}"
                raise ValueError(
                    f"{origin}, {place}: {written!r} is not a number like the others. Correct "
                    f"it, or if it means no value, give missing= (--missing {written!r})."
                ) from None
    return values.reshape(len(rows), -1), [note] if note else []


def _groups_thousands(text: str, mark: str, large: bool, origin: str | Path, stated: bool) -> bool:
    """Whether `mark` could group thousands wherever it occurs, and other cells show it does."""
    m, other = re.escape(mark), re.escape("." if mark == "," else ",")
    grouped = rf"-?[1-9]\d{{0,2}}(?:{m}\d{{3}})+(?:{other}\d+)?$"
    if re.search(rf"^(?!{grouped})(.*\d{m}|\d{{4}}(?<!9999))", text, re.MULTILINE):
        return False
    marked = set(re.findall(rf"^{grouped}", text, re.MULTILINE))
    if not marked or stated or re.search(rf"{m}\d{{3}}[.,]", text):
        return bool(marked)
    as_decimals = [float(cell.replace(",", ".")) for cell in marked]
    if large and mark == ",":
        return bool(np.median(as_decimals) < 100)  # Few regions exceed 100,000 mm² or mm³.
    # Among decimals, a whole number such as 617 is rare and no bigger than the others.
    short = re.findall(rf"^(?!888|999)([1-9]\d\d)(?:{other}\d+)?$", text, re.MULTILINE)
    whole = set(map(int, short))
    many = len(whole) > len(marked) / 4
    apart = bool(whole) and max(whole) > 2 * max(as_decimals)
    if many and not (apart or large or len(whole) > 3):
        raise ValueError(
            f"{origin}: {min(marked)} may or may not be over a thousand. Name the "
            "decimal mark: decimal= (--decimal point, or --decimal comma)."
        )
    return many or (apart and (large or mark == ","))
