"""Text files, spreadsheets and DataFrames as grids of text, from the header down."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import zip_longest
from pathlib import Path
from statistics import median, multimode
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from cbtlib.data.readers.cells import Grid, is_number, transposed

#: In order of preference. Commas come last because they may be decimal marks.
DELIMITERS = "\t;|,"
#: East Asian keyboards type wide forms of ASCII. Wide delimiters and quotes are part of a cell.
NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F) if chr(code) not in DELIMITERS + '"'}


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
        decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    if decoded.unicode_markup and decoded.contains_replacement_characters:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return _cleaned(decoded.unicode_markup or "")


def read_grids(path: Path, text: str | None = None) -> dict[str, Grid]:
    """The table on each sheet. A text file, whose `text` may be given, has one sheet, named ""."""
    if path.suffix.lower() == ".xlsx":
        with reading(path, "an Excel workbook"):
            sheets = _read_workbook(path)
    else:
        text = read_text(path) if text is None else text
        with reading(path, "a text table"):
            sheets = {"": _split(text)}
    grids = {name: grid for name, rows in sheets.items() if (grid := _trim(rows, path))}
    if not grids:
        raise ValueError(f"{path} is empty.")
    return grids


def grids_of(source: Any, with_counter: bool = False) -> list[Grid]:
    """The tables in a file, or a DataFrame as one, with its index.

    An index that only counts the rows from 0 is left out, unless `with_counter` is set.
    """
    if not isinstance(source, pd.DataFrame):
        return list(read_grids(Path(source).expanduser()).values())
    header = ["_".join(map(str, levels)) for levels in source.columns.to_frame().to_numpy()]
    rows = source.astype("string").fillna("").to_numpy().tolist()
    only_counts = source.index.name is None and source.index.equals(pd.RangeIndex(len(source)))
    if only_counts and not with_counter:
        return [[header, *rows]]
    index = source.index.to_frame().astype("string").fillna("").to_numpy().tolist()
    titles = [str(name or "") for name in source.index.names]
    return [[titles + header, *(start + row for start, row in zip(index, rows, strict=True))]]


def _cleaned(text: str) -> str:
    """Without invisible padding, and with one spelling for each letter, digit and line end."""
    text = text.replace("\0", "").replace("\u200b", "")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(NARROW)


def _read_workbook(path: Path) -> dict[str, Grid]:
    import openpyxl

    sheets = {}
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # One distant formatted cell makes the stated size huge.
            rows = ([_shown(cell) for cell in row] for row in sheet.iter_rows())
            sheets[sheet.title] = _rectangle([row for row in rows if any(row)])
    return sheets


def _shown(cell: Any) -> str:
    """A spreadsheet cell as text, with the leading zeros that its format shows."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return _cleaned(str(cell.value))


def _split(text: str) -> Grid:
    # MRtrix writes comments above its numbers.
    text = re.sub(r"\A(\s*(#(?:\s.*)?|sep=.)\n)+(?=#|\s*[-\d])", "", text)
    lines = [line for line in text.split("\n") if line.strip()]
    if delimiter := _delimiter(lines[:50]):
        return list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    stripped = [line.strip() for line in lines]
    return list(csv.reader(stripped, delimiter=" ", skipinitialspace=True))


def _delimiter(lines: list[str]) -> str | None:
    """The character that, outside quotes, cuts the most lines into the same number of cells."""
    unquoted = re.sub(r'"[^"]*"', "x", "\n".join(lines)).split("\n")
    best, most_alike = None, 0
    for delimiter in DELIMITERS:
        counts = [line.count(delimiter) for line in unquoted if delimiter in line]
        if len(counts) <= len(unquoted) / 2:
            continue
        n_alike = max(Counter(counts).values())
        if n_alike > most_alike:
            best, most_alike = delimiter, n_alike
    return best


def _trim(rows: Grid, path: Path) -> Grid:
    """Drop titles, empty rows and columns, and repeats of the header."""
    rows = [list(map(str.strip, row)) for row in rows]
    rows = [row for row in rows if any(row)]
    if not rows:
        return []
    width = max(multimode(map(len, rows)))
    header, *body = rows[_header_row(rows, width) :]
    if len(header) == width - 1 and all(len(row) == width and row[-1] for row in body):
        header = ["", *header]  # R writes no heading above its row names.
    if not is_number(header[-1]):
        body = [row for row in body if row != header]
    for row in body:
        if any(row[len(header) :]):
            raise ValueError(
                f"{path}: the row that starts with {row[0]!r} has {len(row)} cells, but the first "
                f"row has {len(header)}."
            )
    return _rectangle([header, *body])


def _header_row(rows: Grid, width: int) -> int:
    """The first row that is about as full as the table's rows are. A title is far emptier."""
    n_filled = [len(row) - row.count("") for row in rows]
    enough = median(n_filled) / 2
    for position, row in enumerate(rows):
        has_empty_corner = not row[0]
        if len(row) >= width - 1 and n_filled[position] + has_empty_corner > enough:
            return position
    return 0


def _rectangle(rows: Grid) -> Grid:
    """Rows of one length, without the columns that are empty."""
    if len(set(map(len, rows))) == 1 and all(rows[0]):
        return rows
    columns = zip_longest(*rows, fillvalue="")
    return transposed([list(column) for column in columns if any(column)])
