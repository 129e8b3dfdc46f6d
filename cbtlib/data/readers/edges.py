"""One network as a list of its edges."""

from pathlib import Path

import numpy as np
import pandas as pd

from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.readers.cells import Grid, is_value, to_numbers, transposed, whole_numbers
from cbtlib.data.study import repeats, require_room
from cbtlib.options import Options

ENDINGS = (".edgelist", ".edges")
COLUMNS = (
    "source|from|i|(node|region|roi)[1ai]",
    "target|to|j|(node|region|roi)[2bj]",
    f"w|value|r|z|strength|{names.MEASURE.pattern}",
)


def read_edges(grid: Grid, path: Path, options: Options) -> Part | None:
    """A row for each edge: two nodes, and a weight unless all are 1. None if it is not that."""
    columns = [c for pattern in COLUMNS if (c := names.column_for(grid[0], pattern)) is not None]
    if headed := len(columns) == 3 or len(columns) == len(grid[0]) == 2:
        grid = [[row[c] for c in columns] for row in grid]
    stated = options.layout == "edge-list" or path.suffix.lower() in ENDINGS
    if not (headed or stated):
        return None
    rows = grid[1:] if headed or not all(map(is_value, grid[0][2:])) else grid
    if len(grid[0]) not in (2, 3) or not rows:
        raise ValueError(f"{path} is not an edge list: each row needs two nodes and a weight.")
    starts, ends = transposed(rows)[:2]
    numbers = whole_numbers(starts + ends)
    if incomplete := [row for row in rows if "" in row[:2]]:
        raise ValueError(f"{path}: the row {incomplete[0]} does not name two nodes. Remove it.")
    if not numbers and (twice := repeats(map(names.simple, {*starts, *ends}))):
        raise ValueError(f"{path} spells the node {twice[0]} in several ways. Use one.")
    regions, positions = np.unique(numbers or starts + ends, return_inverse=True)
    i, j = positions.reshape(2, -1)
    if twice := repeats(map("{} to {}".format, regions[i], regions[j])):
        raise ValueError(f"{path} lists the edge from {twice[0]} twice. Add them up, or keep one.")
    require_room(1, len(regions), 1)
    values, notes = to_numbers([row[2:] or ["1"] for row in rows], path, options)
    notes += [f"the weights are those under {grid[0][2]}"] if len(columns) == 3 else []
    matrix = np.zeros((len(regions), len(regions)))
    # Each edge goes both ways, unless the other direction is listed with a weight of its own.
    matrix[j, i] = values[:, 0]
    matrix[i, j] = values[:, 0]
    return Part(
        str(path), "", "", None, list(map(str, regions)), matrix[None], notes=notes, from_edges=True
    )


def over_all_nodes(parts: list[Part], given: list[str]) -> None:
    """Spread edge lists over one set of regions, since a list omits a region that has no edge."""
    regions = nodes = sorted({node for part in parts for node in part.regions or []})
    if numbers := sorted(whole_numbers(nodes)):
        first, last = min(numbers[0], 1), numbers[-1]
        if not set(given) <= set(nodes):
            last = max(last, first + len(given) - 1)
        # Numbers with few gaps are positions. Others are an atlas's codes, such as 1001.
        positions = last < 2 * max(len(nodes), len(given))
        nodes = list(map(str, range(first, last + 1) if positions else numbers))
        regions = [str(i + 1) for i in range(len(nodes))] if positions else nodes
    require_room(len(parts), len(nodes), 1)
    for part in parts:
        matrix = pd.DataFrame(part.values[0], part.regions, part.regions)
        part.values = matrix.reindex(index=nodes, columns=nodes, fill_value=0).to_numpy()[None]
        part.regions = regions
