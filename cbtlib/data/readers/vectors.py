"""Networks that are stored as a vector of edges for each person: in an array, or in a table."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array
from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers import formats
from cbtlib.data.readers.patterns import compile_pattern
from cbtlib.data.study import require_room
from cbtlib.options import Options

Edges = dict[int, tuple[str, str]]  #: column → the two regions that its heading names

#: The two orders in which programs list a triangle, and who uses each.
ORDERS = {
    "upper": "1–2, 1–3, 1–4 and so on, as from squareform or numpy.triu_indices",
    "lower": "2–1, 3–1, 3–2 and so on, as from nilearn or MATLAB's triu",
}
AS_REGIONS = Answer("each column is a region after all", {"columns": "{region}"})


def n_regions_for(n_edges: int) -> int:
    """How many regions have just this many edges between them, or 0 if no number has."""
    n_regions = (1 + math.isqrt(1 + 8 * n_edges)) // 2
    return n_regions if n_regions > 2 and n_regions * (n_regions - 1) == 2 * n_edges else 0


def vector_answers(shape: tuple[int, ...]) -> list[Answer]:
    """The ways to read an array of this shape as vectors, if there are any."""
    if len(shape) > 2 or not any(map(n_regions_for, shape)):
        return []
    return [
        Answer(f"it lists each person's edges {order}", {"layout": "vectors", "triangle": name})
        for name, order in ORDERS.items()
    ]


def read_vectors(array: Array, path: Path, options: Options, n_subjects: int | None = None) -> Part:
    """Networks from (edges,) or (subjects, edges), or its transpose."""
    vectors = _with_a_row_for_each_subject(np.atleast_2d(array), path, options, n_subjects)
    n_regions = n_regions_for(vectors.shape[1])
    require_room(len(vectors), n_regions, 1)
    for triangle in [options.triangle] if options.triangle else ORDERS:
        if _includes_diagonal(vectors, triangle):
            note = f"each vector was read as the {triangle} triangle, with its diagonal"
            return Part(str(path), _unfolded(vectors, triangle, diagonal=True), notes=[note])

    if not options.triangle:
        _check_order(vectors[:5], path)
    triangle = options.triangle or "upper"
    note = f"the edges were taken in the order {ORDERS[triangle]}; --triangle changes that"
    return Part(str(path), _unfolded(vectors, triangle), notes=[note])


def _with_a_row_for_each_subject(
    array: Array, path: Path, options: Options, n_subjects: int | None
) -> Array:
    ways = {"se": array, "es": array.T} if array.ndim == 2 else {}
    ways = {axes: way for axes, way in ways.items() if n_regions_for(way.shape[1])}
    if options.axes:
        ways = {axes: way for axes, way in ways.items() if axes == options.axes}
    if not ways:
        raise ValueError(
            f"{path} has the shape {array.shape}. Vectors need (subjects, edges), or with --axes "
            "es its transpose, where n regions have n(n − 1)/2 edges."
        )
    if n_subjects is None and options.participants is not None:
        n_subjects = len(options.participants)
    fitting = [way for way in ways.values() if len(way) == n_subjects] or list(ways.values())
    if len(fitting) > 1:
        raise Question(
            f"{path} has the shape {array.shape}, and either axis could hold the edges.",
            [
                Answer("each row is a person", {"axes": "se"}),
                Answer("each column is a person", {"axes": "es"}),
            ],
        )
    return fitting[0]


def _positions(n_edges: int, triangle: str, diagonal: bool) -> tuple[Array, ...]:
    """The row and the column of each entry of a vector."""
    size = n_regions_for(n_edges) - 1 if diagonal else n_regions_for(n_edges)
    offset = 0 if diagonal else 1
    return np.triu_indices(size, offset) if triangle == "upper" else np.tril_indices(size, -offset)


def _unfolded(vectors: Array, triangle: str, diagonal: bool = False) -> Array:
    rows, columns = _positions(vectors.shape[1], triangle, diagonal)
    size = max(rows.max(), columns.max()) + 1
    networks = np.zeros((len(vectors), size, size))
    networks[:, rows, columns] = vectors
    networks[:, columns, rows] = vectors
    return networks


def _includes_diagonal(vectors: Array, triangle: str) -> bool:
    """Whether everyone has one and the same number wherever the diagonal would be."""
    rows, columns = _positions(vectors.shape[1], triangle, diagonal=True)
    on, off = vectors[:, rows == columns], vectors[:, rows != columns]
    # In sparse or binary networks, edges have that number too.
    return np.allclose(on, on[0, 0]) and np.isclose(off, on[0, 0]).mean() < 0.2


def _check_order(sample: Array, path: Path) -> None:
    """Stop if only the other order gives matrices that can be correlations."""
    if not np.isfinite(sample).all() or np.abs(sample).max() > 1:
        return
    is_valid = {}
    for triangle in ORDERS:
        networks = _unfolded(sample, triangle)
        is_valid[triangle] = np.linalg.eigvalsh(networks).min() > -1.001  # The diagonal adds 1.
    if is_valid["lower"] and not is_valid["upper"]:
        raise Question(
            f"The vectors in {path} are valid correlations only if they list the lower triangle.",
            [
                Answer(f"the order is {ORDERS[name]}", {"triangle": name})
                for name in ("lower", "upper")
            ],
        )


def edge_columns(headings: dict[int, str], path: Path, options: Options) -> Edges:
    """The edges, if a table has a column for each, such as ROI2-ROI1. Otherwise none."""
    if options.columns:
        patterns = [options.columns] if "{other}" in options.columns else []
    else:
        patterns = [str(known.layout.columns) for known in formats.EDGE_TABLES]
    incomplete = None
    for pattern in patterns:
        matches = {c: compile_pattern(pattern).match(heading) for c, heading in headings.items()}
        edges = {c: (found["region"], found["other"]) for c, found in matches.items() if found}
        starts = {start for start, _ in edges.values()}
        ends = {end for _, end in edges.values()}
        n_regions = len(starts | ends)
        n_pairs = len({frozenset(edge) for edge in edges.values() if edge[0] != edge[1]})
        if n_pairs == n_regions * (n_regions - 1) // 2 > 2:
            return edges
        # Most regions begin some edges and end others.
        if n_pairs > n_regions and len(starts & ends) > n_regions / 2:
            incomplete = incomplete or (n_pairs, n_regions)
    headings = {c: heading for c, heading in headings.items() if not names.is_covariate(heading)}
    if not options.columns and (edges := _split_by_counting(headings)):
        return edges
    if options.layout == "vectors":
        return _edges_in_order(headings, path, options)
    are_numbered = all(
        re.fullmatch(r"(e|edge|conn\w*|fc)\d+", names.simple(h)) for h in headings.values()
    )
    if are_numbered and n_regions_for(len(headings)) and not (options.columns or options.regions):
        raise Question(
            f"The columns of {path} may be edges, but their headings name no regions.",
            [*vector_answers((len(headings),)), AS_REGIONS],
        )
    if incomplete and not options.regions:
        raise Question(
            f"The headings in {path} name {incomplete[0]} pairs among {incomplete[1]} regions, but "
            "a network needs a column for every pair.",
            [AS_REGIONS],
        )
    return {}


def _split_by_counting(headings: dict[int, str]) -> Edges:
    """For regions whose own names hold the separator, as in Amygdala_L_Caudate_L.

    Of n regions, each begins or ends just n − 1 headings, which shows where a heading parts.
    """
    if not (n_regions := n_regions_for(len(headings))):
        return {}
    splits = {
        column: [(text[: gap.start()], text[gap.end() :]) for gap in re.finditer("[-_. ]+", text)]
        for column, text in headings.items()
    }
    counts = Counter(half for found in splits.values() for pair in found for half in pair)
    fitting = {
        column: [(a, b) for a, b in found if counts[a] == counts[b] == n_regions - 1]
        for column, found in splits.items()
    }
    # A heading that fits in two ways is settled by the names in those that fit in one.
    regions = {name for found in fitting.values() if len(found) == 1 for name in found[0]}
    edges = {c: pair for c, found in fitting.items() for pair in found if regions.issuperset(pair)}
    return edges if len(edges) == len(headings) and len(regions) == n_regions else {}


def _edges_in_order(headings: dict[int, str], path: Path, options: Options) -> Edges:
    """Headings such as edge1 name no regions, so the columns list a triangle."""
    columns = list(headings)
    if not n_regions_for(len(columns)):
        raise ValueError(
            f"{path} has {len(columns)} columns of numbers, but n regions have n(n − 1)/2 edges. "
            "Move any other columns to the participants."
        )
    starts, ends = _positions(len(columns), options.triangle or "upper", diagonal=False)
    pairs = zip(map(str, starts + 1), map(str, ends + 1), strict=True)
    return dict(zip(columns, pairs, strict=True))


def networks_from_columns(edges: list[tuple[str, str]], values: Array) -> tuple[list[str], Array]:
    """The regions, and (subjects, regions, regions), from a column of `values` for each edge."""
    first, second = edges[0]
    if len(edges) > 1 and edges[1][1] == second:  # ROI2-ROI1, ROI3-ROI1 begins with ROI1.
        first, second = second, first
    regions = list(dict.fromkeys([first, second, *(region for edge in edges for region in edge)]))
    require_room(len(values), len(regions), 1)
    position = {region: index for index, region in enumerate(regions)}
    starts = [position[start] for start, _ in edges]
    ends = [position[end] for _, end in edges]
    networks = np.zeros((len(values), len(regions), len(regions)))
    # Each edge goes both ways, unless the other direction has a column of its own.
    networks[:, ends, starts] = values
    networks[:, starts, ends] = values
    return regions, networks
