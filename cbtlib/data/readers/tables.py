"""Tables of regional values: a column for each region, the transpose, or a row for each value."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from cbtlib.data import names
from cbtlib.data.names import column_for
from cbtlib.data.parts import Part
from cbtlib.data.readers.cells import (
    Grid,
    ascend,
    is_number,
    is_value,
    rough_numbers,
    to_numbers,
    transposed,
)
from cbtlib.data.readers.headings import NoRegions, region_columns
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options


def read_table(grid: Grid, path: Path, options: Options, one_person: bool = False) -> list[Part]:
    """One part for each hemisphere and measure. A sheet's `path` ends in the sheet's name."""
    grid, measures = _widened(grid, path, options, one_person) or (_upright(grid, options), {})
    header, *rows = grid
    rows = [row for row in rows if not _is_remark(row)]
    key = _id_column(header, rows, options)
    labels = region_columns([header, *rows], key, measures, path, options)
    if len(labels) < 2 or not rows:
        raise NoRegions(
            f"{path}: found no subjects with regional values under {listed(header, 5)}. "
            "Wanted a row for each subject and a column for each region, or the transpose; say how "
            "the headings are made with columns= (--columns '{region}'). For edges, give "
            "--layout edge-list. A file of groups goes in participants= (--participants)."
        )
    down = {cell.casefold() for row in rows[: len(header)] for cell in row if not is_number(cell)}
    if sum(header[c].casefold() in down for c in labels) > len(labels) / 2:
        raise ValueError(
            f"{path} names regions along both sides, but is not a square matrix with the same "
            "names in its first row and its first column. Remove any other rows and columns."
        )
    if key is None:
        raise ValueError(
            f"{path} has no column of subject IDs. Add one headed participant_id, or name it with "
            "id_column= (--id-column). If the rows are times, give --layout time-series."
        )
    totals = _summaries(rows, key, list(labels))
    passed_over = listed(rows[r][key] or rows[r][0] for r in totals)
    notes = [f"not subjects: {passed_over}"] if totals else []
    rows = [row for r, row in enumerate(rows) if r not in totals]
    ids = [row[key] for row in rows]
    if "" in ids or not ids:
        raise ValueError(f"{path}: row {[*ids, ''].index('') + 1} below the header has no ID.")
    headed = names.id_column(header) == key or any(label.measure for label in labels.values())
    if one_person and len(ids) > 1 and ascend(ids) and not (headed or options.layout):
        raise ValueError(
            f"{path} is named for one person, but has {len(ids)} numbered rows. If they are times, "
            "give layout= (--layout time-series); if subjects, --layout table."
        )
    # A data frame's own numbering identifies nobody.
    subjects = None if not header[key] and ids == list(map(str, range(len(ids)))) else ids

    others = [c for c in range(len(header)) if c not in labels and c != key and header[c]]
    covariates = {header[c]: [row[c] for row in rows] for c in others}
    notes += [f"not regions: {listed(header[c] for c in others)}"] if others else []
    titles = [header[key], path.name, *re.findall(r"(?i).*\.xlsx$", path.parent.name)]
    side = next(filter(None, (names.split_hemisphere(title)[0] for title in titles)), "")
    view = next(filter(None, map(names.measure_in, titles)), "")

    blocks, parts = defaultdict(list), []
    for c, label in labels.items():
        blocks[label.hemisphere or side, label.measure or view].append(c)
    for (hemisphere, measure), columns in blocks.items():
        regions = [labels[c].region for c in columns]
        if twice := repeats(regions):
            raise ValueError(
                f"{path} has more than one column for {listed(twice, 3)}. Give each column one "
                "heading of its own, such as lh_insula_thickness."
            )
        cells = [[row[c] for c in columns] for row in rows]
        sides = [f"subject {i}" for i in ids], [header[c] for c in columns]
        values, told = to_numbers(cells, path, options, measure in ("area", "volume"), sides)
        part = Part(str(path), measure, hemisphere, subjects, regions, values, covariates)
        part.notes, part.id_heading = notes + told, header[key]
        parts.append(part)
    return parts


def _n_named(headings: list[str], options: Options) -> int:
    """How many of these are evidently regions."""
    given = {pair for region in options.regions or [] for pair in names.spellings(region)}
    return sum(
        bool(names.in_atlas(x.region) or x.spellings() & given)
        or bool(x.hemisphere and re.search("(?i)[a-z]{3}", x.region))
        for x in map(names.parse_label, headings[:500])
    )


def _upright(grid: Grid, options: Options) -> Grid:
    """The table with its subjects down the side."""
    header, side = grid[0][:500], [row[0] for row in grid[:500]]
    down, across = _n_named(side, options), _n_named(header, options)
    if max(down, across) > 1:
        turn = down > 1 and down / len(side) > across / len(header)
    else:  # Other atlases' regions are known only by their heading, or by the IDs beside them.
        words = np.mean([not re.search(r"\d", cell) for cell in side]) > 0.5
        ids = [h for h in header if names.ID_WORD.fullmatch(h.lower()) and words]
        listing = column_for(header[:1], names.REGION_HEADING) == 0
        turn = (listing or len(ids) > len(header) / 2) and names.id_column(header) is None
        turn |= sum(heading.startswith("sub-") for heading in header) > len(header) / 2
    return transposed(grid) if turn else grid


def _widened(
    grid: Grid, path: Path, options: Options, one_person: bool
) -> tuple[Grid, dict[int, str]] | None:
    """A table with a row for each region of each subject, spread out, and each column's measure."""
    header, *rows = grid
    measured = one_person and column_for(header, names.MEASURE.pattern) is not None
    if (region := column_for(header, names.REGION_HEADING + ("|name" if measured else ""))) is None:
        named = [_n_named(cells, options) > 1 for cells in transposed(grid[:40])[:3]]
        region = named.index(True) if any(named) else None
    if region is None or _n_named(header, options) > 1:
        return None
    # A person's ID recurs from row to row. A column "id" that does not holds the regions' numbers.
    recurring = [h if len(set(cells)) < len(cells) else "" for h, *cells in transposed(grid)]
    recurring[region] = ""
    key = names.id_column(recurring, options.id_column)
    side = column_for(header, "hemi(sphere)?|side")
    measure = column_for(header, "measure|metric|view")
    wanted = "(?!(id|index|numvert)$).+" if one_person else f"{names.MEASURE.pattern}|value|mean"
    columns = [c for c, heading in enumerate(header) if re.fullmatch(wanted, names.simple(heading))]
    columns = [c for c in columns if c not in (region, key) and any(is_number(r[c]) for r in rows)]
    if not columns:
        return None
    about = [c for c, h in enumerate(header) if names.COVARIATE.fullmatch(names.simple(h))]
    whose = [] if key is None else [key, *about]
    cells: dict[tuple[str, ...], dict[tuple[str, str], str]] = defaultdict(dict)
    for row in rows:
        name = row[region] if side is None else f"{row[side]}_{row[region]}"
        found = cells[tuple(row[c] for c in whose) or ("0",)]
        for c in columns:
            view = re.sub("(?i)^(value|mean)$", "", header[c]) if measure is None else row[measure]
            if (name, view) in found:
                raise ValueError(f"{path} has more than one value for {name} of one subject.")
            found[name, view] = row[c]
    pairs = list(dict.fromkeys(pair for found in cells.values() for pair in found))
    first = [header[c] for c in whose] or [""]
    wide = [[*who, *(found.get(pair, "") for pair in pairs)] for who, found in cells.items()]
    views = {c: names.view_name(view) for c, (_, view) in enumerate(pairs, len(first))}
    return [first + [name for name, _ in pairs], *wide], views


def _is_remark(row: list[str]) -> bool:
    """A footnote, or a row of units. An ID with nothing beside it is still a subject."""
    if not any(row[1:]):
        return not re.fullmatch(r"\w\S*", row[0])
    return not row[0] and not any(map(is_number, row))


def _id_column(header: list[str], rows: Grid, options: Options) -> int | None:
    """The column that is headed as IDs; or else the first, unless that is a count or a measure."""
    if (key := names.id_column(header, options.id_column)) is not None:
        return key
    covariate = [names.COVARIATE.fullmatch(names.simple(heading)) for heading in header]
    text = [not any(map(is_value, cells)) and not repeats(cells) for cells in transposed(rows)]
    unique = next((c for c, found in enumerate(text) if found and not covariate[c]), None)
    first = [row[0] for row in rows]
    counter = re.fullmatch(names.COUNTER, names.simple(header[0]))
    if counter and all(map(str.isdecimal, first)):
        return unique or 0
    # FreeSurfer heads its IDs like lh.ATLAS.thickness, and its regions like lh_REGION_thickness.
    title = [heading[:3] in ("lh.", "rh.") for heading in header[:2]] == [True, False]
    decimals = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in first)
    region = _n_named(header[:1], options) and not title
    return unique if decimals or region or covariate[0] else 0


def _summaries(rows: Grid, key: int, columns: list[int]) -> list[int]:
    """Rows that sum up the subjects: those named so, and a block in words that holds a mean."""
    ids = [row[key] or row[0] for row in rows]
    named = [r for r, name in enumerate(ids) if names.SUMMARY.fullmatch(name)]
    quartiles = [r for r, name in enumerate(ids) if names.QUARTILE.fullmatch(name)]
    # Q1 and P25 are people if other IDs are made like them, of one letter and a number.
    if not any(re.fullmatch(r"[A-Za-z]\d+", name) for name in np.delete(ids, quartiles)):
        named = sorted({*named, *quartiles})
    named = named if len(named) < len(ids) else []
    numbered = [r for r, name in enumerate(ids) if re.search(r"\d", name) and r not in named]
    below = list(range(len(numbered), len(ids)))
    if len(numbered) < 3 or numbered[-1] >= len(numbered) or not below:
        return named
    values = rough_numbers(rows)[columns]
    means = np.isclose(values.loc[below], values.loc[numbered].mean(), rtol=0.01).all(axis=1)
    return sorted({*named, *below}) if means.any() or set(named) & set(below) else named
