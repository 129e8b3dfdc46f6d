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


def read_memory(sources: list[Any], options: Options) -> list[Part]:
    """The parts of arrays, of DataFrames, and of dictionaries with either for each view."""
    parts, n_unnamed = [], 0
    for source in sources:
        if isinstance(source, Mapping):
            for view, data in source.items():
                parts += _named(str(view), data, options)
        else:
            found = _read(source, options)
            n_unnamed += not found[0].view
            parts += [
                replace(part, view=part.view or part.connectivity or "view1") for part in found
            ]
    if not parts or n_unnamed > 1:
        raise ValueError(
            "Name each view, as in {'thickness': first, 'area': second}. If these hold different "
            "people, join them into one."
        )
    return parts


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
