"""Turning a transposed or a long table into one with a row for each subject."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from cbtlib.data import names
from cbtlib.data.names import column_for
from cbtlib.data.readers.cells import Grid, is_number, transposed
from cbtlib.data.readers.identifiers import is_counter_heading
from cbtlib.options import Options

#: How many headings or rows are enough to see a table's layout.
SAMPLE = 500


def upright(grid: Grid, options: Options) -> Grid:
    """The table with its subjects down the side."""
    grid = _with_regions_first(grid, options)
    header = grid[0][:SAMPLE]
    side = [row[0] for row in grid[:SAMPLE]]
    n_down, n_across = _n_regions(side, options), _n_regions(header, options)
    if max(n_down, n_across) > 1:
        regions_go_down = n_down > 1 and n_down / len(side) > n_across / len(header)
        return transposed(grid) if regions_go_down else grid

    # Other atlases' regions are known only by their heading, or by the IDs beside them.
    if _most(heading.startswith("sub-") for heading in header):
        return transposed(grid)
    if names.id_column(header, options.id_column) is not None:
        return grid
    lists_regions = column_for(header[:1], names.REGION_HEADING) == 0
    ids_go_across = _most(names.ID_WORD.fullmatch(heading.lower()) for heading in header)
    words_go_down = _most(not re.search(r"\d", cell) for cell in side)
    return transposed(grid) if lists_regions or (ids_go_across and words_go_down) else grid


def _with_regions_first(grid: Grid, options: Options) -> Grid:
    """If a later column lists the regions, as beside their numbers, the table with that first."""
    if len(grid) < 3 or _n_regions(grid[0], options) > 1:
        return grid
    for column in range(1, len(grid[0])):
        cells = [row[column] for row in grid[1:40]]
        are_names = not is_number(cells[0]) and len(set(cells)) == len(cells)
        if are_names and _n_regions(cells, options) > len(cells) / 2:
            counters = [c for c in range(column) if is_counter_heading(grid[0][c])]
            order = [column, *(c for c in range(len(grid[0])) if c not in (column, *counters))]
            return [[row[c] for c in order] for row in grid]
    return grid


def widened(
    grid: Grid, path: Path, options: Options, one_person: bool
) -> tuple[Grid, dict[int, str]] | None:
    """A table with a row for each region of each subject, spread out, and each column's measure.

    It is None for any other table. In the file of `one_person`, the rows need no ID.
    """
    header, *rows = grid
    region = _column_of_regions(grid, options, one_person)
    if region is None:
        return None
    key = _column_of_recurring_ids(grid, region, options)
    if not (value_columns := _columns_of_values(grid, [region, key], one_person)):
        return None
    side = column_for(header, "hemi(sphere)?|side")
    measure = column_for(header, "measure|metric|view")
    about_people = []
    if key is not None:
        covariates = [c for c, heading in enumerate(header) if names.is_covariate(heading)]
        about_people = [key, *(c for c in covariates if c not in value_columns)]

    people: dict[tuple[str, ...], dict[tuple[str, str], str]] = defaultdict(dict)
    for row in rows:
        person = tuple(row[column] for column in about_people) or ("0",)
        name = row[region] if side is None else f"{row[side]}_{row[region]}"
        for column in value_columns:
            view = header[column] if measure is None else row[measure]
            if (name, view) in people[person]:
                raise ValueError(f"{path} has more than one value for {name} of one subject.")
            people[person][name, view] = row[column]

    pairs = list(dict.fromkeys(pair for cells in people.values() for pair in cells))
    first_headings = [header[column] for column in about_people] or [""]
    wide = [first_headings + [name for name, _ in pairs]]
    for person, cells in people.items():
        wide.append([*person, *(cells.get(pair, "") for pair in pairs)])
    views = [re.sub("(?i)^(value|mean)$", "", view) for _, view in pairs]
    return wide, dict(enumerate(map(names.view_name, views), start=len(first_headings)))


def _most(findings: Iterable[object]) -> bool:
    found = [bool(finding) for finding in findings]
    return sum(found) > len(found) / 2


def _n_regions(cells: list[str], options: Options) -> int:
    """How many of these are known as regions: by an atlas, the user's list or a hemisphere."""
    listed = {pair for region in options.regions or [] for pair in names.spellings(region)}
    count = 0
    for label in map(names.parse_label, cells[:SAMPLE]):
        has_side = label.hemisphere and re.search("(?i)[a-z]{3}", label.region)
        count += bool(names.in_atlas(label.region) or label.spellings() & listed or has_side)
    return count


def _column_of_regions(grid: Grid, options: Options, one_person: bool) -> int | None:
    header = grid[0]
    if _n_regions(header, options) > 1:
        return None
    usual = names.REGION_HEADING
    if one_person and column_for(header, names.MEASURE.pattern) is not None:
        usual += "|name"
    if (column := column_for(header, usual)) is not None:
        return column
    for column, cells in enumerate(transposed(grid[:40])[:3]):
        if _n_regions(cells, options) > 1:
            return column
    return None


def _column_of_recurring_ids(grid: Grid, region: int, options: Options) -> int | None:
    """A person's ID recurs from row to row. A column "id" that does not numbers the regions."""
    headings = []
    for column, (heading, *cells) in enumerate(transposed(grid)):
        recurs = len(set(cells)) < len(cells) and column != region
        headings.append(heading if recurs else "")
    return names.id_column(headings, options.id_column)


def _columns_of_values(grid: Grid, in_use: list[int | None], one_person: bool) -> list[int]:
    """In a cohort's table, the known measures; in one person's, all numbers but the counts."""
    header, *rows = grid
    wanted = "(?!(id|index|numvert)$).+" if one_person else f"{names.MEASURE.pattern}|value|mean"
    return [
        column
        for column, heading in enumerate(header)
        if column not in in_use
        and re.fullmatch(wanted, names.simple(heading))
        and any(is_number(row[column]) for row in rows)
    ]
