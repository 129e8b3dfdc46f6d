"""Files about the regions themselves: a list of their names, and their coordinates."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from cbtlib.data import names
from cbtlib.data.readers.cells import grids_of, is_number, read_text, to_numbers, transposed
from cbtlib.data.study import repeats
from cbtlib.options import Options


def _is_heading(cell: str) -> bool:
    return bool(re.fullmatch(f"{names.REGION_HEADING}|names?", names.simple(cell)))


def read_regions(source: Any) -> list[str]:
    """Names from a list, from A,B, from a file with one on a line, or from a table's column."""
    if not isinstance(source, str | os.PathLike):
        return [str(region) for region in source]
    path = Path(source).expanduser()
    if "," in str(source) and not os.path.isfile(path):  # noqa: PTH113 (a long list is no path)
        return [name.strip() for name in str(source).split(",")]
    lines = [] if path.suffix.lower() == ".xlsx" else read_text(path).split("\n")
    lines = [line.strip() for line in lines if line.strip()]
    if lines and not all(re.search("[\t,;]", line) for line in lines):
        lines = [line.strip('"') for line in lines]
        return lines[_is_heading(lines[0]) :]
    grid = grids_of(path)[0]
    if len(grid) == 1:
        return grid[0]
    text = [column for column in transposed(grid) if not all(map(is_number, column[1:]))]
    headed = [column[1:] for column in text if _is_heading(column[0])]
    if not headed and len(text) != 1:
        raise ValueError(f"Which column of {path} holds the regions' names? Head it 'name'.")
    # Beside a column of numbers, a first row with no number is a header.
    return headed[0] if headed else text[0][len(grid[0]) > 1 and not any(map(is_number, grid[0])) :]


def read_coordinates(source: Any) -> pd.DataFrame:
    """Columns x, y and z, indexed by region if the table or BrainNet node file names them."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        source = pd.DataFrame(source).rename(columns=dict(enumerate("xyz")))
    top, *rows = grids_of(source)[0]
    header = [re.sub("^mni|(mni|mm)$", "", names.simple(cell)) for cell in top]
    if not (axes := next((a for a in ("xyz", "ras") if set(a) <= set(header)), "")):
        # A node file has no header. It has x, y and z first, then a colour, a size and a name.
        axes, header, rows = "xyz", list("xyz"), [top, *rows]
    cells = [[row[header.index(axis)] for axis in axes] for row in rows if len(row) > 2]
    numbered = len(header) < len(top) and sum(map(is_number, top)) == 4  # Which one counts rows?
    if numbered or not cells or not all(re.search(r"\d", c) for row in cells for c in row):
        raise ValueError("coordinates needs three numbers for each region. Head them x, y and z.")
    labels = [c for c in transposed(rows) if not all(map(is_number, c)) and not repeats(c)]
    values, _ = to_numbers(cells, "The coordinates", Options())
    return pd.DataFrame(values, labels[0] if labels else None)
