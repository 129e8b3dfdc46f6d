"""Data that is already in memory: an array of networks, or a DataFrame of regional values."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.readers.cubes import read_array
from cbtlib.data.readers.grids import grids_of
from cbtlib.data.readers.sources import read_grid
from cbtlib.options import Options

IN_MEMORY = np.ndarray | pd.DataFrame | Mapping


def read_memory(source: Any, options: Options) -> list[Part]:
    """The parts of an array, of a DataFrame, or of a dictionary with either for each view."""
    if isinstance(source, Mapping):
        return [part for view in source for part in _named(str(view), source[view], options)]
    parts = _read(source, options)
    return [replace(part, view=part.view or part.connectivity or "view1") for part in parts]


def _named(view: str, data: Any, options: Options) -> list[Part]:
    parts = _read(data, options)
    if len({part.view for part in parts}) > 1:
        raise ValueError(f"The entry {view!r} holds several views. Give each its own entry.")
    return [replace(part, view=names.view_name(view)) for part in parts]


def _read(data: Any, options: Options) -> list[Part]:
    """By the very readers that files go through, so that the checks are the same."""
    if isinstance(data, pd.DataFrame):
        if data.empty:
            raise ValueError("The DataFrame is empty.")
        if isinstance(data.index, pd.RangeIndex) and data.index.name is None:
            # Written out, the count stands in for the IDs, unless a column has them.
            data = data.set_axis(pd.Index(list(range(len(data)))))
        (grid,) = grids_of(data)
        options = replace(options, decimal=options.decimal or "point")
        return read_grid(grid, Path("The DataFrame"), options, one_person=False)
    variables = {"networks": np.asarray(data)}
    return read_array(variables, Path("The array"), options, one_person=False)
