"""The options that the user gave to `load`, checked and in one form each."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from cbtlib.arrays import require_choice
from cbtlib.data import names
from cbtlib.data.readers.freesurfer import SURVEY
from cbtlib.data.readers.regions import read_coordinates, read_regions
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options


def checked_options(given: dict[str, Any]) -> Options:
    """The options, with their lists as lists and their small files read."""
    metavars = {field.name: field.metadata["metavar"] for field in fields(Options)}
    if unknown := [name for name in given if name not in metavars]:
        raise ValueError(
            f"load has no option {listed(unknown)}; its options are {listed(metavars, 40)}."
        )
    given = {name: value for name, value in given.items() if value is not None}
    if side := str(given.pop("hemisphere", "")).lower():
        given["hemisphere"] = names.SIDES.get(side, side)
    for name, metavar in metavars.items():
        if "|" in metavar and name in given:
            require_choice(name, given[name], metavar.split("|"))
    for name in ("measures", "sites", "session", "missing"):
        given[name] = _as_list(given.get(name, []))
    given["measures"] = _views(given["measures"])

    if not isinstance(given.get("scale_views", True), int | np.bool_):
        raise ValueError("scale_views is True or False. Give the divisors as view_scales.")
    if "view_scales" in given:
        if not given.get("scale_views", True):
            raise ValueError("view_scales divides the views, and scale_views=False says not to.")
        if not isinstance(given["view_scales"], Mapping):
            given["view_scales"] = _as_list(given["view_scales"])
    if given.get("columns") and "{region}" not in given["columns"]:
        raise ValueError(
            "columns= (--columns) needs {region}, as in '{hemisphere}_{region}_{view}'."
        )
    if "regions" in given:
        given["regions"] = read_regions(given["regions"])
    if "coordinates" in given:
        given["coordinates"] = read_coordinates(given["coordinates"])
    return Options(**given)


def _as_list(value: Any) -> list[str]:
    """Text such as "a, b", a list, or a single number, as a list of texts."""
    if isinstance(value, str):
        value = value.split(",")
    elif not np.iterable(value):
        value = [value]
    texts = [str(item).strip() for item in value]
    return [text for text in texts if text]


def _views(measures: list[str]) -> list[str]:
    views = [names.view_name(measure) for measure in measures]
    if twice := repeats(views):
        raise ValueError(f"measures names {listed(twice)} twice.")
    return list(SURVEY) if views == ["survey"] else views
