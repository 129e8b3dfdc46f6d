"""Networks in arrays: a whole cohort in one, or one subject's views."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array
from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers.series import from_series, holds_series
from cbtlib.data.readers.vectors import read_vectors, vector_answers
from cbtlib.data.study import listed
from cbtlib.options import Options

Variables = dict[str, Array]
AXES = {"s": "subjects", "r": "regions", "v": "views"}


def read_array(variables: Variables, path: Path, options: Options, one_person: bool) -> list[Part]:
    """One part for each view of the networks among a NumPy or MATLAB file's variables."""
    if {"Z", "names", "names2"} <= set(variables):  # CONN adds columns for further targets.
        seeds = variables["names"]
        variables = {"Z": variables["Z"][:, : seeds.size], "regions": seeds}
    array = variables[_choose(variables, path, options)]
    id_variable = _variable_of_ids(variables, array, options)
    if id_variable:
        variables = variables | {"subjects": variables[id_variable]}
    n_listed = variables["subjects"].size if "subjects" in variables else None

    if options.layout == "vectors" or "e" in (options.axes or ""):
        part = read_vectors(array, path, options, n_listed)
    elif holds_series(path, options, square=0 in np.diff(array.shape)):
        part = from_series(array, options.axes, None, path, options)
    else:
        axes = options.axes or _find_axes(array, path, n_listed, one_person and not n_listed)
        part = _in_usual_order(array, axes, path)
    networks = part.values if part.values.ndim == 4 else part.values[..., None]

    n_subjects, n_regions, _, n_views = networks.shape
    part.subjects = _labels(variables, "subjects", n_subjects, path)
    part.id_heading = id_variable
    part.regions = _labels(variables, "regions", n_regions, path)
    for column in ("group", "age"):
        if cells := _labels(variables, f"{column}s", n_subjects, path):
            part.covariates[column] = cells
    part.has_groups = "groups" in variables
    numbered = [f"view{v + 1}" for v in range(n_views)] if n_views > 1 else [""]
    views = _labels(variables, "views", n_views, path) or numbered
    return [replace(part, view=view, values=networks[..., v]) for v, view in enumerate(views)]


def _choose(variables: Variables, path: Path, options: Options) -> str:
    """The name of the variable that holds the networks."""
    usable = [name for name, array in variables.items() if _may_hold_networks(array, options)]
    wanted = options.variable or "networks"
    if wanted in usable:
        return wanted
    if len(usable) == 1 and not options.variable:
        return usable[0]
    found = [f"{name} {array.shape} {array.dtype}" for name, array in variables.items()]
    answers = [Answer(f"the networks are in {name}", {"variable": name}) for name in usable[:4]]
    for array in variables.values():
        if not usable and array.dtype.kind in "iuf":
            answers += vector_answers(array.shape)
    raise Question(
        f"{path} holds {listed(found) or 'nothing'}. Wanted one array of real numbers, (subjects, "
        "regions, regions, views).",
        answers,
    )


def _variable_of_ids(variables: Variables, array: Array, options: Options) -> str:
    """The variable that names the subjects: by a usual name, or by holding the participants."""
    if "subjects" in variables and options.id_column not in variables:
        return "subjects"
    people = [] if options.participants is None else options.participants.index
    listed_ids = {names.subject_key(str(subject)) for subject in people}
    found = []
    for name, cells in variables.items():
        is_list = cells.size == max(cells.shape, default=0) > 1 and cells.size in array.shape
        if not is_list or len(set(cells.flat)) < cells.size:
            continue
        if name == options.id_column:
            return name
        is_usual = re.fullmatch(
            r"((sub|subj|subject|participant|patient)s?)?ids?", names.simple(name)
        )
        are_text = cells.dtype.kind == "U"
        if is_usual or (
            are_text and {names.subject_key(cell) for cell in cells.flat} <= listed_ids
        ):
            found.append(name)
    return found[0] if found else ""


def _may_hold_networks(array: Array, options: Options) -> bool:
    n_long_axes = sum(length > 1 for length in array.shape)
    fewest = 1 if options.layout == "vectors" else 2
    return (
        array.dtype.kind in "biuf" and n_long_axes >= fewest and array.ndim <= 4 and array.size > 0
    )


def _labels(variables: Variables, key: str, count: int, path: Path) -> list[str] | None:
    """The names that a variable such as ``subjects`` gives to an axis."""
    if key not in variables:
        return None
    cells = variables[key].astype(str) if variables[key].dtype.kind == "S" else variables[key]
    found = [f"{x:.15g}" if isinstance(x, float) else str(x) for x in cells.ravel().tolist()]
    if len(found) != count:
        raise ValueError(f"{path} lists {len(found)} {key}, but its networks call for {count}.")
    return found


def _in_usual_order(array: Array, axes: str, path: Path) -> Part:
    """A part whose values are (subjects, regions, regions, views)."""
    if "".join(sorted(axes)) not in ("rr", "rrs", "rrv", "rrsv") or len(axes) != array.ndim:
        raise ValueError(
            f"axes={axes!r} does not describe the shape {array.shape} in {path}. Give a letter "
            "for each axis, s for subjects, r for regions and v for views, as in 'rrsv'."
        )
    order = sorted(range(array.ndim), key=lambda position: "srv".index(axes[position]))
    networks = array.transpose(order)
    if "s" not in axes:
        networks = networks[None]
    if "v" not in axes:
        networks = networks[..., None]
    note = f"shape {array.shape} was read as ({', '.join(AXES[axis] for axis in axes)})"
    if networks.shape[1] != networks.shape[2]:
        raise ValueError(f"{path}: {note}, but a network must be square.")
    return Part(str(path), networks, notes=[note] if array.ndim > 2 else [])


def _find_axes(array: Array, path: Path, n_subjects: int | None, one_person: bool) -> str:
    """Two equal neighbouring axes are the regions; symmetry settles any tie."""
    orders = {
        2: ["rr"],
        3: ["rrv", "vrr"] if one_person else ["srr", "rrs"],
        4: ["srrv", "svrr", "vsrr", "rrsv", "rrvs"],
    }[array.ndim]
    square = [axes for axes in orders if _first_network(array, axes) is not None]
    if not square:
        raise Question(
            f"{path} holds an array of shape {array.shape}; wanted (subjects, regions, regions, "
            "views). Regional values need names, so give them as a table with headings and IDs.",
            [
                *vector_answers(array.shape),
                Answer("it holds time series", {"layout": "time-series"}),
            ],
        )

    def merit(axes: str) -> tuple[bool, ...]:
        first = np.asarray(_first_network(array, axes))
        length = dict(zip(axes, array.shape, strict=True))
        is_symmetric = np.allclose(first, first.T, rtol=1e-4, atol=0, equal_nan=True)
        fits_the_ids = length.get("s") == n_subjects
        return is_symmetric, fits_the_ids, length.get("s", 1) >= length.get("v", 1)

    return max(square, key=merit)


def _first_network(array: Array, axes: str) -> Array | None:
    """The first subject's first view, if this order of axes makes it square."""
    first = array[tuple(slice(None) if axis == "r" else 0 for axis in axes)]
    return first if first.shape[0] == first.shape[1] > 1 else None
