"""Data that is already in memory: an array of networks, or a DataFrame of regional values."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbtlib.data import names
from cbtlib.data.participants import has_ids
from cbtlib.data.parts import Part
from cbtlib.data.readers.cubes import read_array
from cbtlib.data.readers.edges import over_all_nodes
from cbtlib.data.readers.grids import grids_of
from cbtlib.data.readers.sources import read_grid
from cbtlib.options import Options

IN_MEMORY = np.ndarray | pd.DataFrame | Mapping | list


def read_memory(sources: list[Any], options: Options) -> list[Part]:
    """The parts of arrays, of DataFrames, of lists of people, and of dictionaries."""
    read = [_read(source, options) for source in sources]
    parts = [part for found in read for part in found]
    if not all(read) or sum(not found[0].view for found in read) > 1:
        raise ValueError(
            "Name each view, as in {'thickness': first, 'area': second}. If these hold different "
            "people, join them into one."
        )
    return [replace(part, view=part.view or part.connectivity or "view1") for part in parts]


def _read(data: Any, options: Options, one_person: bool = False) -> list[Part]:
    """By the very readers that files go through, so that the checks are the same."""
    if isinstance(data, Mapping):
        return _from_dictionary({str(key): value for key, value in data.items()}, options)
    if isinstance(data, list):
        return _from_people(
            dict(zip(_ids_by_position(len(data), options), data, strict=True)), options
        )
    if not isinstance(data, pd.DataFrame):
        return read_array({"networks": np.asarray(data)}, Path("The array"), options, one_person)
    if data.empty:
        raise ValueError("The DataFrame is empty.")
    (grid,) = grids_of(data, with_counter=True)
    options = replace(options, decimal=options.decimal or "point")
    return read_grid(grid, Path("The DataFrame"), options, one_person)


def _from_dictionary(entries: dict[str, Any], options: Options) -> list[Part]:
    """Its keys are views, unless each entry is one person's network and its key is no measure."""
    are_measures = all(names.MEASURE.fullmatch(key.lower()) for key in entries)
    are_ids = all(names.ID_WORD.fullmatch(key.lower()) for key in entries)
    if are_ids and not are_measures:
        return _from_people(entries, options)
    read = {key: _read(data, options) for key, data in entries.items()}
    if not are_measures and all(_is_one_person(parts) for parts in read.values()):
        return _from_people(entries, options)
    for key, parts in read.items():
        if len({part.view for part in parts}) > 1:
            raise ValueError(f"The entry {key!r} holds several views. Give each its own entry.")
    return [replace(part, view=names.view_name(key)) for key in read for part in read[key]]


def _ids_by_position(count: int, options: Options) -> list[str]:
    """The people in a list are the participants, in order, as those in an array are."""
    people = options.participants
    if people is not None and (len(people) != count or not people.index.is_unique):
        raise ValueError(
            f"The list has {count} subjects, but the participants have {len(people)} rows, for "
            f"{people.index.nunique()} people. They can be matched only by position."
        )
    if people is None or not has_ids(people):
        return [str(position + 1) for position in range(count)]
    return list(people.index)


def _from_people(entries: dict[str, Any], options: Options) -> list[Part]:
    """A network, an array of views or a scan's time series for each person."""
    parts = []
    for subject, data in entries.items():
        found = _read(data, options, one_person=True)
        if not _is_one_person(found):
            raise ValueError(
                f"Entry {subject} holds several people. Join the entries into one, or if they are "
                "views, name them, as in {'thickness': first, 'area': second}."
            )
        parts += [replace(part, subjects=[subject], notes=[]) for part in found]
    over_all_nodes([part for part in parts if part.from_edges], options.regions or [])
    return parts


def _is_one_person(parts: list[Part]) -> bool:
    return all(part.subjects is None and len(part.values) == 1 for part in parts)
