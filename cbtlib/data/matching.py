"""Lining the parts up: the same subjects and the same regions in every view, matched by name."""

import difflib
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from cbtlib.arrays import Array
from cbtlib.data import checks, names, participants, weights
from cbtlib.data.parts import Part, Record
from cbtlib.data.questions import Answer, Question
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options

Tables = dict[str, pd.DataFrame]  #: view → (subjects, regions)


def with_subjects(parts: list[Part], options: Options, record: Record) -> list[Part]:
    """Name the subjects that the files leave unnamed, by position, and give each one spelling."""
    subjects = next((part.subjects for part in parts if part.subjects), None)
    source = "the other files"
    if options.participants is not None and participants.has_ids(options.participants):
        subjects, source = list(options.participants.index), "the participants"
    parts = [_by_row_number(part, subjects or []) for part in parts]
    if subjects and any(part.subjects is None for part in parts):
        record.notes.append(f"data without IDs take those of {source}, in row order")

    spellings: dict[str, str] = {}
    named = []
    for part in parts:
        ids = part.subjects or subjects or parts[0].ids
        _require_count(part, len(part.values), "subjects", len(ids), source)
        ids = [spellings.setdefault(names.subject_key(subject), subject) for subject in ids]
        named.append(replace(part, subjects=ids))
    return named


def _by_row_number(part: Part, others: list[str]) -> Part:
    """A DataFrame's own numbers are IDs after all, if a sorted or filtered one has them too."""
    if not (part.counts_rows and others):
        return part
    numbers = [str(row) for row in range(len(part.values))]
    return replace(part, subjects=numbers) if set(others) <= set(numbers) else part


def with_regions(parts: list[Part], options: Options) -> list[Part]:
    """Name the regions that the files leave unnamed or only count, by position."""
    numbers = [str(position + 1) for position in range(parts[0].values.shape[1])]
    only_counted = all(part.regions in (None, numbers) for part in parts)
    chooses_by_number = options.regions and set(options.regions) <= set(numbers)
    if only_counted and not chooses_by_number:
        parts = [replace(part, regions=None) for part in parts]
    regions = next((part.regions for part in parts if part.regions), None)
    regions = regions or options.regions or [f"region{number}" for number in numbers]

    named = []
    for part in parts:
        labels = part.regions or regions
        source = "the other files or regions="
        _require_count(part, part.values.shape[1], "regions", len(labels), source)
        if twice := repeats(labels):
            raise ValueError(f"{part.origin}: these regions are named twice: {listed(twice)}.")
        named.append(replace(part, regions=labels))
    return named


def _require_count(part: Part, found: int, what: str, given: int, source: str) -> None:
    if found != given:
        raise ValueError(
            f"{part.origin} has {found} {what}, but {source} have {given}. It does not name them, "
            "so they can be matched only by position."
        )


def checked_tables(
    parts: list[Part], views: list[str], sides: list[str], options: Options, record: Record
) -> Tables:
    """Each view's values over the shared regions. Whoever lacks one goes on the record."""
    everyone = list(dict.fromkeys(subject for part in parts for subject in part.ids))
    halves: dict[str, list[pd.DataFrame]] = {view: [] for view in views}
    for side in sides:
        here = [part for part in parts if part.hemisphere in (side, "")]
        if len(sides) > 1 and {p.view for p in here if not p.holds_networks} != set(views):
            raise ValueError(
                "hemisphere='both' builds the edges between the hemispheres from regional values, "
                "so it needs the same measures for each side. Choose 'lh' or 'rh'."
            )
        tables = {view: _joined([p for p in here if p.view == view], options) for view in views}
        regions = _shared_regions(here, tables, side, options, record)
        _record_lacking_views(everyone, tables, record)
        for view, table in tables.items():
            table = table[regions].add_prefix(f"{side}_" if len(sides) > 1 else "")
            lost = table.isna()
            for subject, row in lost[lost.any(axis=1)].iterrows():
                reason = f"no {view} for {listed(row.index[row], 4)}"
                record.left_out.setdefault(str(subject), reason)
            checks.require_one_unit(table[~lost.any(axis=1)], view, options)
            halves[view].append(table)
    return {view: pd.concat(halves[view], axis=1) for view in views}


def _record_lacking_views(everyone: list[str], tables: Tables, record: Record) -> None:
    present = {view: set(table.index) for view, table in tables.items()}
    for subject in everyone:
        if lacking := [view for view in tables if subject not in present[view]]:
            record.left_out.setdefault(subject, f"no data for {listed(lacking)}")


def _joined(parts: list[Part], options: Options) -> pd.DataFrame:
    """One view's regional values, or its networks' regional levels, NaN where not measured."""
    view = parts[0].view
    subjects = [subject for part in parts for subject in part.ids]
    if twice := repeats(subjects):
        files = [part.origin for part in parts if twice[0] in part.ids]
        raise ValueError(
            f"These subjects appear more than once in the view {view}: {listed(twice)} (see "
            f"{listed(dict.fromkeys(files), 4)}). {_telling_apart(twice[0], parts)}"
        )
    if len({part.holds_networks for part in parts}) > 1:
        raise ValueError(f"The view {view} is given both as regional values and as networks.")

    blocks: list[Array] = [part.values for part in parts]
    if parts[0].holds_networks:
        blocks = weights.regional_levels(parts, options)
    regions = pd.Index(dict.fromkeys(region for part in parts for region in part.regions or []))
    values, first = np.full((len(subjects), len(regions)), np.nan), 0
    for part, block in zip(parts, blocks, strict=True):
        values[first : first + len(block), regions.get_indexer(part.regions)] = block
        first += len(block)
    table = pd.DataFrame(values, subjects, regions)
    return table if parts[0].holds_networks else checks.without_missing(table, view, options)


def _telling_apart(subject: str, parts: list[Part]) -> str:
    """What to do about a repeated ID, by the columns in which its rows differ."""
    cells: dict[str, set[str]] = defaultdict(set)
    for part in parts:
        rows = [row for row, name in enumerate(part.ids) if name == subject]
        for heading, column in part.covariates.items():
            cells[heading].update(column[row] for row in rows)
    if differing := [heading for heading, found in cells.items() if len(found) > 1]:
        return (
            f"Their rows differ in {listed(differing, 4)}. If they are visits, head such a column "
            "session. If they are different people, give each an ID of their own."
        )
    return "Keep one of each."


def _shared_regions(
    parts: list[Part], tables: Tables, side: str, options: Options, record: Record
) -> list[str]:
    """The regions that every view has, in the order of the first. Mixed atlases are refused."""
    named = list(dict.fromkeys(region for table in tables.values() for region in table))
    if options.regions:
        named = _as_spelled_in_files(options.regions, named, side)
    for table in tables.values():
        _refuse_subjects_in_dkt(table, named)
    by_view = {view: _mostly_measured(table) for view, table in tables.items()}
    anywhere = set.union(*by_view.values()) & set(named)
    everywhere = anywhere.intersection(*by_view.values())

    for part in parts:
        here = set(part.regions or [])
        # Numbers say nothing of anatomy, so files that differ in them may be shifted.
        if part.holds_networks and all(map(str.isdecimal, here)) and set(named) - here:
            raise _mixed_atlases(part.origin, set(named) - here, by_view)
        if len(part.values) > 1:  # One subject's gap costs that subject, and a site's the region.
            here = _mostly_measured(tables[part.view].loc[part.ids])
            everywhere &= here
        lacking = anywhere - here
        if lacking == names.NOT_IN_DKT or len(lacking) > len(anywhere) / 2:
            raise _mixed_atlases(part.origin, lacking, by_view)

    if dropped := [region for region in named if region not in everywhere]:
        choice = f"regions left out, as a file or most subjects lack them: {listed(dropped)}"
        record.choices.append(choice)
    if len(everywhere) < 2:
        raise ValueError(f"{parts[0].origin}: fewer than two regions have values in every file.")
    return [region for region in named if region in everywhere]


def _mostly_measured(table: pd.DataFrame) -> set[str]:
    return set(table.columns[table.isna().mean() <= 0.5])


def _as_spelled_in_files(chosen: list[str], named: list[str], side: str) -> list[str]:
    """The user's regions for one hemisphere, under the files' names for them."""
    known = {names.simple(region): region for region in named}
    regions = []
    for name in chosen:
        if side and names.parse_label(name).hemisphere not in (side, "") and name not in named:
            continue
        found = [known[plain] for _, plain in sorted(names.spellings(name)) if plain in known]
        regions.append(found[0] if found and name not in named else name)
    _refuse_misspellings(regions, named)
    return list(dict.fromkeys(regions))


def _refuse_misspellings(chosen: list[str], named: list[str]) -> None:
    """A list may be of a whole atlas, and hold more than the files. But a near miss is a slip."""
    not_chosen = sorted(set(named) - set(chosen))
    for name in sorted(set(chosen) - set(named)):
        if near := difflib.get_close_matches(name, not_chosen, n=1, cutoff=0.8):
            raise ValueError(
                f"No file has the region {name}, which regions= (--regions) lists. "
                f"Did you mean {near[0]}?"
            )


def _refuse_subjects_in_dkt(table: pd.DataFrame, named: list[str]) -> None:
    """A subject who lacks just the three regions that DKT lacks is in that atlas."""
    are_extra = table.columns.isin(names.NOT_IN_DKT.intersection(named))
    if are_extra.sum() < len(names.NOT_IN_DKT):
        return
    lost = table.isna().to_numpy()
    lack_all_three = lost[:, are_extra].all(axis=1)
    in_dkt = lack_all_three & ~lost[:, ~are_extra].any(axis=1)
    if in_dkt.any() and not lack_all_three.all():
        raise _mixed_atlases(listed(table.index[in_dkt]), names.NOT_IN_DKT, {})


def _mixed_atlases(who: str, regions: set[str], by_view: dict[str, set[str]]) -> Question:
    """If whole views differ in their regions, those that agree can be chosen."""
    fullest = max(by_view.values(), key=len, default=set())
    alike = [view for view, held in by_view.items() if len(held & fullest) > len(fullest) / 2]
    answers = []
    if len(alike) < len(by_view):
        answers.append(Answer("you want the views that agree", {"measures": ",".join(alike)}))
    return Question(
        f"The atlases differ. Found no {listed(sorted(regions))} for {who}, though the others have "
        "them. Use one atlas throughout (--atlas), or list the regions that all have (--regions).",
        answers,
    )


def coordinates_of(
    regions: list[str], table: pd.DataFrame | None, sides: list[str], first: Part
) -> Array | None:
    """The regions' coordinates: by name, or else in the order of the study or of its first file."""
    if table is None:
        return None
    rows = {names.simple(str(name)): row for row, name in enumerate(table.index)}
    for row, name in enumerate(table.index):
        side, region, _ = names.parse_label(str(name), measures=False)
        rows.setdefault(names.simple(region if sides == [side] else side + region), row)
    lacking = [region for region in regions if names.simple(region) not in rows]
    if not lacking:
        return table.to_numpy()[[rows[names.simple(region)] for region in regions]]
    is_unnamed = isinstance(table.index, pd.RangeIndex) or len(lacking) == len(regions)
    for order in (first.regions or [], regions):
        if is_unnamed and len(order) == len(table) and set(regions) <= set(order):
            return table.to_numpy()[pd.Index(order).get_indexer(regions)]
    raise ValueError(
        f"The coordinates have {len(table)} rows for {len(regions)} regions, and none is named "
        f"{listed(lacking, 3)}. Give a row for each region, with its name or in the regions' order."
    )
