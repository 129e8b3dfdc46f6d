"""One network as a square of numbers in text, with or without labels along its sides."""

import re
import warnings
from pathlib import Path

import numpy as np

from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers.cells import (
    Grid,
    all_text,
    ascend,
    is_number,
    is_value,
    to_numbers,
    whole_numbers,
)
from cbtlib.data.readers.vectors import vector_answers
from cbtlib.data.study import repeats
from cbtlib.options import Options

Square = tuple[list[str] | None, Grid]  #: the regions' names, if there are any, and the weights


def read_bare_matrix(text: str, path: Path) -> Part | None:
    """A square of plain numbers, the usual case, read by NumPy's fast parser; otherwise None."""
    lines = text.strip().split("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            values = np.loadtxt(lines, delimiter="," if "," in lines[-1] else None, ndmin=2)
    except ValueError:
        return None
    if not values.shape[0] == values.shape[1] > 1:
        return None
    top = values[0, 1:]
    may_be_labels = np.array_equal(top, top.round()) and len(set(top)) == len(top)
    return None if may_be_labels else Part(str(path), values[None])


def read_text_matrix(grid: Grid, path: Path, options: Options) -> Part | None:
    """The square matrix in a grid, with or without region names; None if it is another table."""
    stated = options.layout == "matrix"
    extra_rows = len(grid) - len(grid[0])
    square = None
    if extra_rows == 0:
        square = _labelled_on_both_sides(grid, stated) or _unlabelled(grid)
    elif extra_rows == 1:
        square = _labelled_on_top(grid, stated)
    elif extra_rows == -1:
        square = _labelled_down_the_side(grid, stated)
    if square is None:
        _ask_about_bare_numbers(grid, path)
        return None
    regions, weights = square
    values, notes = to_numbers(weights, path, options)
    return Part(str(path), values[None], regions=_counted_from_one(regions), notes=notes)


def _first_column(grid: Grid) -> list[str]:
    return [row[0] for row in grid]


def _unlabelled(grid: Grid) -> Square | None:
    for cells in (grid[0], _first_column(grid)):
        if sum(map(is_value, cells)) <= len(cells) / 2:
            return None
    return None, grid


def _labelled_on_top(grid: Grid, stated: bool) -> Square | None:
    top, *weights = grid
    if ascend(top) or (stated and all_text(top)):
        return top, weights
    side = _first_column(weights)
    has_ids = names.id_column(top) is not None or not all(map(is_value, side)) or ascend(side)
    return (top, weights) if all_text(top) and not has_ids else None


def _labelled_down_the_side(grid: Grid, stated: bool) -> Square | None:
    side, weights = _first_column(grid), [row[1:] for row in grid]
    return (side, weights) if all_text(side) and (stated or _is_symmetric(weights)) else None


def _labelled_on_both_sides(grid: Grid, stated: bool) -> Square | None:
    if len(grid) < 3:
        return None
    corner, *top = grid[0]
    side, weights = _first_column(grid[1:]), [row[1:] for row in grid[1:]]
    regions = side if ascend(top) and all_text(side) else top

    across, down = ([cell.casefold() for cell in cells] for cells in (top, side))
    if sorted(across) == sorted(down) and (all_text(top) or _numbers_are_labels(grid)):
        return regions, [weights[down.index(name)] for name in across]
    if is_number(corner) or not all(ascend(cells) or all_text(cells) for cells in (top, side)):
        return None
    # R and pandas number the rows. Only symmetry tells that from a table of numbered subjects.
    both_count = not corner and ascend(top) and ascend(side) and is_number(weights[0][0])
    return (regions, weights) if both_count or stated or _is_symmetric(weights) else None


def _numbers_are_labels(grid: Grid) -> bool:
    """Whether a first row of numbers holds labels, and not the first region's weights."""
    corner, *top = grid[0]
    numbers = whole_numbers(top)
    if not numbers or repeats(top):
        return False
    corner_is_empty = corner.lower() == "nan" or not is_number(corner)
    if corner_is_empty and corner != grid[1][1]:  # The diagonal is not written in that way.
        return True
    weights_are_fractions = not whole_numbers([cell for cell in grid[1][2:] if is_number(cell)])
    count_the_regions = numbers[-1] == len(numbers) > 4
    too_many_for_chance = len(numbers) > 9
    return ascend(list(map(str, numbers))) and (
        weights_are_fractions or count_the_regions or too_many_for_chance
    )


def _is_symmetric(weights: Grid) -> bool:
    """Whether the cells mirror each other, or fill only one triangle."""
    try:
        values, _ = to_numbers(weights, "", Options())
    except ValueError:
        return False
    above = np.nan_to_num(np.triu(values, 1))
    below = np.nan_to_num(np.triu(values.T, 1))
    return np.allclose(above, below, rtol=1e-4) or not above.any() or not below.any()


def _counted_from_one(regions: list[str] | None) -> list[str] | None:
    """Labels such as V1, V2 or 0, 1 become 1, 2, so that files from R and Python agree."""
    numbers = whole_numbers([re.sub("^[VvXx]", "", label) for label in regions or []])
    if not numbers:
        return regions
    shift = 1 if numbers == list(range(len(numbers))) else 0
    return [str(number + shift) for number in numbers]


def _ask_about_bare_numbers(grid: Grid, path: Path) -> None:
    if not grid[0][0] or not all(map(is_value, grid[0] + _first_column(grid))):
        return
    shape = (len(grid), len(grid[0]))
    answers = [Answer("each row is an edge", {"layout": "edge-list"})]
    answers.append(Answer("it holds time series", {"layout": "time-series"}))
    raise Question(
        f"{path} holds {shape[0]} × {shape[1]} numbers and no names. A network must be square, "
        "and a table of regional values needs region names and subject IDs.",
        answers + vector_answers(shape),
    )
