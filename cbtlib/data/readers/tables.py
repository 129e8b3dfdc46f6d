"""Tables with a row for each subject, and a column for each region or for each edge."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array
from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers import headings, identifiers, orientation, summary_rows, vectors
from cbtlib.data.readers.cells import Grid, all_text, ascend, is_number, to_numbers, whole_numbers
from cbtlib.data.readers.headings import Labels, NoRegions
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options


def read_table(grid: Grid, path: Path, options: Options, one_person: bool = False) -> list[Part]:
    """One part for each hemisphere and measure. A sheet's `path` ends in the sheet's name.

    `one_person` says that the file is named for a person.
    """
    measures: dict[int, str] = {}
    if not headings.known_format(grid[0], options):
        wide = orientation.widened(grid, path, options, one_person)
        grid, measures = wide or (orientation.upright(grid, options), {})
    header = grid[0]
    rows = [row for row in grid[1:] if not _is_remark(row)]
    if len(rows) > 1 and _describes_the_columns(rows[0]):
        rows = rows[1:]
    grid = [header, *rows]

    keys = identifiers.candidates(header, rows, options)
    key = keys[0] if keys else None
    numeric = headings.numeric_headings(grid, key, options)
    edges = vectors.edge_columns(numeric, path, options)
    labels = {} if edges else headings.region_columns(grid, key, measures, path, options)
    if not rows or not (edges or len(labels) > 1):
        raise _no_regions(path, header)
    _refuse_a_matrix(grid, labels, path)
    key = _the_key(keys, grid, path, options)

    ids = [row[key] or _name_in_first_cell(row) for row in rows]
    if one_person and not options.layout:
        _ask_if_rows_are_times(ids, header[key], labels, path)
    people = _people_in(grid, key, ids, [*edges, *labels], path)
    if edges:
        values, notes = _numbers(grid, ids, list(edges), "", path, options)
        regions, networks = vectors.networks_from_columns(list(edges.values()), values)
        parts = [replace(people, regions=regions, values=networks, notes=people.notes + notes)]
    else:
        parts = _regional_values(people, grid, labels, path, options)
    parts = _without_summaries(parts, ids)

    if "" in parts[0].ids:
        raise ValueError(f"{path}: row {ids.index('') + 1} below the header has no ID.")
    if identifiers.only_counts_rows(header[key], parts[0].ids):
        parts = [replace(part, subjects=None, counts_rows=True) for part in parts]
    return parts


def _is_remark(row: list[str]) -> bool:
    """A footnote, or a row of units. An ID with nothing beside it is still a subject."""
    if not any(row[1:]):
        return not re.fullmatch(r"\w\S*", row[0])
    return not row[0] and not any(map(is_number, row))


def _describes_the_columns(row: list[str]) -> bool:
    """A row of sentences under the header, as the NIMH Data Archive writes."""
    return (
        all_text(row) and len(set(row)) > len(row) / 2 and sum(" " in c for c in row) > len(row) / 2
    )


def _name_in_first_cell(row: list[str]) -> str:
    """A row of totals may have its name in the first column, wherever the IDs are."""
    return row[0] if summary_rows.HARDLY_A_PERSON.search(row[0]) else ""


def _no_regions(path: Path, header: list[str]) -> NoRegions:
    return NoRegions(
        f"{path}: found no subjects with regional values under {listed(header, 5)}. Wanted a row "
        "for each subject and a column for each region, or the transpose; columns= (--columns) "
        "says how the headings are made. A file of groups goes in participants= (--participants).",
        [Answer("each row is an edge", {"layout": "edge-list"})] if len(header) <= 3 else [],
    )


def _refuse_a_matrix(grid: Grid, labels: Labels, path: Path) -> None:
    header = grid[0]
    in_rows = {cell.casefold() for row in grid[1 : len(header) + 1] for cell in row}
    named = [header[column] for column in labels if not is_number(header[column])]
    if sum(heading.casefold() in in_rows for heading in named) > len(labels) / 2:
        raise ValueError(
            f"{path} names regions along both sides, but is not a square matrix with the same "
            "names in its first row and its first column. Remove any other rows and columns."
        )


def _the_key(keys: list[int], grid: Grid, path: Path, options: Options) -> int:
    """The one column of IDs."""
    header, *rows = grid
    if len(keys) > 1:
        raise identifiers.WhichColumn(path, [header[key] or identifiers.FIRST for key in keys])
    if not keys:
        answers = (
            [] if options.layout else [Answer("the rows are times", {"layout": "time-series"})]
        )
        for column in (-1, 0):
            numbers = whole_numbers([row[column] for row in rows])
            if len(set(numbers)) == len(rows):
                heading = header[column]
                answers.insert(0, Answer(f"{heading} is the ID", {"id_column": heading}))
        raise Question(
            f"{path} has no column of subject IDs under a usual heading, such as participant_id.",
            answers,
        )
    return keys[0]


def _ask_if_rows_are_times(ids: list[str], id_heading: str, labels: Labels, path: Path) -> None:
    has_measures = any(label.measure for label in labels.values())
    if len(ids) > 1 and ascend(ids) and names.id_column([id_heading]) is None and not has_measures:
        raise Question(
            f"{path} is named for one person, but has {len(ids)} numbered rows.",
            [
                Answer("they are times", {"layout": "time-series"}),
                Answer("they are subjects", {"layout": "table"}),
            ],
        )


def _people_in(grid: Grid, key: int, ids: list[str], measured: list[int], path: Path) -> Part:
    """What all parts of a table share: its people, and what its title says. It has no values."""
    header, *rows = grid
    in_use = {key, *measured}
    others = [column for column, heading in enumerate(header) if heading and column not in in_use]
    covariates = {header[column]: [row[column] for row in rows] for column in others}
    notes = [f"not regions: {listed(covariates)}"] if covariates else []

    titles = [header[key], path.name]
    if path.parent.suffix.lower() == ".xlsx":
        titles.append(path.parent.name)
    sides = [names.split_hemisphere(title)[0] for title in titles]
    views = [names.measure_in(title) for title in titles]
    return Part(
        str(path),
        np.empty((len(ids), 0)),
        view=next(filter(None, views), ""),
        hemisphere=next(filter(None, sides), ""),
        subjects=ids,
        covariates=covariates,
        notes=notes,
        id_heading=header[key],
    )


def _regional_values(
    people: Part, grid: Grid, labels: Labels, path: Path, options: Options
) -> list[Part]:
    blocks = defaultdict(list)
    for column, label in labels.items():
        blocks[label.hemisphere or people.hemisphere, label.measure or people.view].append(column)
    parts = []
    for (side, view), columns in blocks.items():
        regions = [labels[column].region for column in columns]
        if twice := repeats(regions):
            raise ValueError(
                f"{path} has more than one column for {listed(twice, 3)}. Give each column one "
                "heading of its own, such as lh_insula_thickness."
            )
        values, notes = _numbers(grid, people.ids, columns, view, path, options)
        part = replace(people, view=view, hemisphere=side, regions=regions, values=values)
        parts.append(replace(part, notes=people.notes + notes))
    return parts


def _numbers(
    grid: Grid, ids: list[str], columns: list[int], view: str, path: Path, options: Options
) -> tuple[Array, list[str]]:
    header, *cells = ([row[column] for column in columns] for row in grid)
    return to_numbers(cells, path, options, view in ("area", "volume"), (ids, header))


def _without_summaries(parts: list[Part], ids: list[str]) -> list[Part]:
    values = np.hstack([part.values.reshape(len(ids), -1)[:, :500] for part in parts])
    summaries = summary_rows.summaries_among(ids, values, list(parts[0].covariates.values()))
    kept = {row: name for row, name in enumerate(ids) if row not in summaries}
    twice = repeats(ids[row] for row in summaries)
    labels = [
        ids[row] if ids[row] not in ("", *twice) else f"{ids[row]} (row {row + 1})".strip()
        for row in summaries
    ]
    set_aside = dict.fromkeys(labels, "it sums up other rows")
    notes = []
    if odd := [name for name in kept.values() if summary_rows.HARDLY_A_PERSON.search(name)]:
        notes.append(f"taken for people, as their values sum up no other rows: {listed(odd)}")
    return [
        replace(part.take(kept), set_aside=set_aside, notes=part.notes + notes) for part in parts
    ]
