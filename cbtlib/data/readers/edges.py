"""One network as a list of its edges."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cbtlib.arrays import Array
from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.readers.cells import Grid, is_value, to_numbers, transposed, whole_numbers
from cbtlib.data.study import repeats, require_room
from cbtlib.options import Options

ENDINGS = (".edgelist", ".edges")
#: The usual headings of an edge's two nodes and its weight.
COLUMNS = (
    "source|from|i|(node|region|roi)[1ai]",
    "target|to|j|(node|region|roi)[2bj]",
    f"w|value|r|z|strength|{names.MEASURE.pattern}",
)


def read_edges(grid: Grid, path: Path, options: Options) -> list[Part]:
    """A row for each edge: two nodes, and a weight unless all are 1. Empty if it is not that."""
    header, *rows = grid
    found = [names.column_for(header, pattern) for pattern in COLUMNS]
    columns = [column for column in found if column is not None]
    if None not in found[:2] and len(columns) == min(len(header), 3):
        notes = [f"the weights are those under {header[column]}" for column in columns[2:]]
        parts = []
        for about, own_rows in _by_person(grid, columns, options):
            part = _network(
                [[row[column] for column in columns] for row in own_rows], path, options
            )
            subject = about.pop("", None)
            covariates = {heading: [cell] for heading, cell in about.items()}
            subjects = [subject] if subject else None
            parts.append(
                replace(part, subjects=subjects, covariates=covariates, notes=notes + part.notes)
            )
        return parts
    if options.layout != "edge-list" and path.suffix.lower() not in ENDINGS:
        return []
    has_header = not all(map(is_value, header[2:]))
    return [_network(rows if has_header else grid, path, options)]


def _by_person(
    grid: Grid, in_use: list[int], options: Options
) -> list[tuple[dict[str, str], Grid]]:
    """The rows of each scan, after what they say of it: the ID under "", and any covariates."""
    header, *rows = grid
    key = names.id_column(header, options.id_column)
    ids = [] if key is None else [row[key] for row in rows]
    if key is None or len(set(ids)) == len(ids):  # An ID that never recurs numbers the edges.
        return [({}, rows)]
    columns = {"": key}
    for column, heading in enumerate(header):
        if column not in in_use and (names.is_covariate(heading) or heading == options.group_by):
            columns[heading] = column
    scans = defaultdict(list)
    for row in rows:
        scans[tuple(row[column] for column in columns.values())].append(row)
    return [(dict(zip(columns, cells, strict=True)), own) for cells, own in scans.items()]


def _network(rows: Grid, path: Path, options: Options) -> Part:
    if not rows or len(rows[0]) not in (2, 3):
        raise ValueError(f"{path} is not an edge list: each row needs two nodes and a weight.")
    regions, starts, ends = _nodes(rows, path)
    require_room(1, len(regions), 1)
    weights, notes = to_numbers([row[2:] or ["1"] for row in rows], path, options)
    matrix = np.zeros((len(regions), len(regions)))
    # Each edge goes both ways, unless the other direction is listed with a weight of its own.
    matrix[ends, starts] = weights[:, 0]
    matrix[starts, ends] = weights[:, 0]
    return Part(str(path), matrix[None], regions=regions, notes=notes, from_edges=True)


def _nodes(rows: Grid, path: Path) -> tuple[list[str], Array, Array]:
    """The nodes' names, and the position among them of each edge's start and end."""
    if incomplete := [row for row in rows if "" in row[:2]]:
        raise ValueError(f"{path}: the row {incomplete[0]} does not name two nodes. Remove it.")
    firsts, seconds = transposed(rows)[:2]
    numbers = whole_numbers(firsts + seconds)
    if not numbers and (twice := repeats(map(names.simple, {*firsts, *seconds}))):
        raise ValueError(f"{path} spells the node {twice[0]} in several ways. Use one.")
    nodes, positions = np.unique(numbers or firsts + seconds, return_inverse=True)
    starts, ends = positions.reshape(2, -1)
    if twice := repeats(map("{} to {}".format, nodes[starts], nodes[ends])):
        raise ValueError(f"{path} lists the edge from {twice[0]} twice. Add them up, or keep one.")
    return [str(node) for node in nodes], starts, ends


def over_all_nodes(parts: list[Part], given: list[str]) -> None:
    """Spread edge lists over one set of regions, since a list omits a region that has no edge."""
    nodes = sorted({node for part in parts for node in part.regions or []})
    regions = nodes
    if numbers := sorted(whole_numbers(nodes)):
        first, last = min(numbers[0], 1), numbers[-1]
        if not set(given) <= set(nodes):  # The user's names tell how many regions there are.
            last = max(last, first + len(given) - 1)
        # Numbers with few gaps are positions. Others are an atlas's codes, such as 1001.
        if last < 2 * max(len(nodes), len(given)):
            nodes = [str(number) for number in range(first, last + 1)]
            regions = [str(position + 1) for position in range(len(nodes))]
        else:
            regions = nodes = [str(number) for number in numbers]
    require_room(len(parts), len(nodes), 1)
    for part in parts:
        matrix = pd.DataFrame(part.values[0], part.regions, part.regions)
        part.values = matrix.reindex(index=nodes, columns=nodes, fill_value=0).to_numpy()[None]
        part.regions = regions
