"""Files about the regions themselves: a list of their names, and their coordinates."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from cbtlib.data import names
from cbtlib.data.readers.cells import Grid, is_number, to_numbers, transposed
from cbtlib.data.readers.grids import grids_of, read_text
from cbtlib.data.study import repeats
from cbtlib.options import Options


def read_regions(source: Any) -> list[str]:
    """Names from a list, from A,B, from a file with one on a line, or from a table's column."""
    if not isinstance(source, str | os.PathLike):
        return [str(region) for region in source]
    path = Path(source).expanduser()
    if "," in str(source) and not os.path.isfile(path):  # noqa: PTH113 (a long list is no path)
        return [name.strip() for name in str(source).split(",")]
    if path.suffix.lower() != ".xlsx":
        lines = [line.strip() for line in read_text(path).split("\n") if line.strip()]
        is_table = all(re.search("[\t,;]", line) for line in lines)
        if not is_table:
            lines = [line.strip('"') for line in lines]
            return lines[1:] if _is_heading(lines[0]) else lines
    return _names_in_table(grids_of(path)[0], path)


def _is_heading(cell: str) -> bool:
    return bool(re.fullmatch(f"{names.REGION_HEADING}|names?", names.simple(cell)))


def _names_in_table(grid: Grid, path: Path) -> list[str]:
    if len(grid) == 1:
        return grid[0]
    text_columns = [cells for cells in transposed(grid) if not all(map(is_number, cells[1:]))]
    for heading, *cells in text_columns:
        if _is_heading(heading):
            return cells
    if len(text_columns) != 1:
        raise ValueError(f"Which column of {path} holds the regions' names? Head it 'name'.")
    # Beside a column of numbers, a first row with no number is a header.
    has_header = len(grid[0]) > 1 and not any(map(is_number, grid[0]))
    return text_columns[0][1:] if has_header else text_columns[0]


def read_coordinates(source: Any) -> pd.DataFrame:
    """Columns x, y and z, indexed by region if the table or BrainNet node file names them."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        source = pd.DataFrame(source).rename(columns=dict(enumerate("xyz")))
    grid = grids_of(source)[0]
    columns, rows = _columns_of_xyz(grid)
    cells = [[row[column] for column in columns] for row in rows]
    if not columns or not cells or not all(is_number(cell) for row in cells for cell in row):
        raise ValueError("coordinates needs three numbers for each region. Head them x, y and z.")
    values, _ = to_numbers(cells, "The coordinates", Options())
    for column in transposed(rows):
        if not all(map(is_number, column)) and not repeats(column):
            return pd.DataFrame(values, index=column)
    return pd.DataFrame(values)


def _columns_of_xyz(grid: Grid) -> tuple[list[int], Grid]:
    """Where x, y and z are, if that is clear, and the rows below any header."""
    header = [re.sub("^mni|(mni|mm)$", "", names.simple(cell)) for cell in grid[0]]
    for axes in ("xyz", "ras"):
        if set(axes) <= set(header):
            return [header.index(axis) for axis in axes], grid[1:]
    # A node file has no header. It has x, y and z first, then a colour, a size and a name.
    one_may_count_rows = sum(map(is_number, grid[0])) == 4
    return [] if len(header) < 3 or one_may_count_rows else [0, 1, 2], grid
