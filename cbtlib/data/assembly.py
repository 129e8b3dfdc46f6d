"""From what the readers found to one `Study`: match by name, check, leave out visibly, build."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cbtlib.arrays import Array, Networks
from cbtlib.data import checks, names, participants, weights
from cbtlib.data.morphology import (
    FEWEST_MEASURES,
    morphological_networks,
    rescale_views,
    similarity_networks,
)
from cbtlib.data.parts import Part
from cbtlib.data.readers.filenames import readings
from cbtlib.data.scans import person_key
from cbtlib.data.study import Study, listed, repeats, require_room
from cbtlib.options import Options


def assemble(parts: list[Part], sides: list[str], options: Options) -> Study:
    """The study that these parts make, of one hemisphere or of two as a whole brain."""
    available = list(dict.fromkeys(part.view for part in parts))
    if unknown := [view for view in options.measures if view not in available]:
        raise ValueError(f"There is no view {listed(unknown)}; the views are {listed(available)}.")
    views = options.measures or available
    parts = [part for part in parts if part.view in views]
    notes = [note for part in parts for note in part.notes]
    left_out = {subject: why for part in parts for subject, why in part.left_out.items()}
    choices = []
    if options.session not in ([], ["none"]):
        choices.append(f"session {' or else '.join(options.session)} was taken")
    parts = _with_names(parts, options, notes)
    tables = _checked_tables(parts, views, sides, options, left_out, choices)

    everyone = list(dict.fromkeys(subject for part in parts for subject in part.ids))
    people = _people(everyone, parts, options, left_out)
    # An array file that has a variable called groups needs no group_by.
    grouped = any(part.values.ndim == 3 and "group" in part.covariates for part in parts)
    groups = np.array(["all"] * len(everyone))
    if group_by := options.group_by or ("group" if grouped else ""):
        groups = np.array(participants.groups_in(people, group_by, options.missing, notes))
    for subject in np.array(everyone)[groups == ""].tolist():
        left_out.setdefault(subject, f"no value for {group_by}")
    kept = np.array([subject not in left_out for subject in everyone])
    if not kept.any():
        why = listed((f"{subject}: {reason}" for subject, reason in left_out.items()), 5)
        way = readings(parts) if len(views) > 1 else ""
        raise ValueError(f"No subject is left ({why}).{way}")

    subjects, regions = np.array(everyone)[kept], list(tables[views[0]])
    require_room(len(subjects), len(regions), len(views))
    values = np.stack([tables[view].loc[subjects] for view in views], axis=-1)
    if options.connectivity == "similarity":
        networks = _similarities(parts, views, values, options, choices)
        views = ["similarity"]
    else:
        networks = _build(parts, subjects, regions, views, values, options, choices)
    scales = _scale(networks, views, options, choices)
    people = participants.standardised(people[kept], options, notes)
    kinds = {weights.kind_of(part) for part in {part.view: part for part in parts}.values()}
    kind = options.kind or (kinds.pop() if len(kinds) == 1 else "unknown")
    tabular = all(part.values.ndim == 2 for part in parts) and not options.log_weights
    tabular = tabular and options.connectivity != "similarity"
    if left_out:
        choices.append(f"{len(left_out)} of {len(left_out) + len(subjects)} subjects were left out")
    return Study(
        networks,
        subjects,
        tuple(regions),
        tuple(views),
        groups[kept],
        name=options.name or f"{'Network' if kind == 'unknown' else kind.capitalize()} study",
        hemisphere="both" if len(sides) > 1 else sides[0],
        view_scales=scales,
        left_out=left_out,
        notes=tuple(dict.fromkeys(notes)),
        participants=people,
        regional_values=values if tabular else None,
        kind=kind,
        choices=tuple(dict.fromkeys(choices)),
        treatments=weights.treatments(parts, networks, options),
        coordinates=_coordinates(options.coordinates, regions, sides, parts[0]),
    )


def _with_names(parts: list[Part], options: Options, notes: list[str]) -> list[Part]:
    """Name what the files leave unnamed, by position, and give each subject one spelling."""
    subjects = next((part.subjects for part in parts if part.subjects), None)
    people, source = options.participants, "the other files"
    if people is not None and not isinstance(people.index, pd.RangeIndex):
        subjects, source = list(people.index), "the participants"
    if subjects and any(part.subjects is None for part in parts):
        notes.append(f"data without IDs take those of {source}, in row order")
    subjects = subjects or parts[0].ids

    numbers = [str(i + 1) for i in range(parts[0].values.shape[1])]
    counted = all(part.regions in (None, numbers) for part in parts)
    if counted and not set(options.regions or "?") <= set(numbers):
        parts = [replace(part, regions=None) for part in parts]
    regions = next((part.regions for part in parts if part.regions), None)
    regions = regions or options.regions or [f"region{number}" for number in numbers]
    spelled: dict[str, str] = {}
    named = []
    for part in parts:
        ids, labels = part.subjects or subjects, part.regions or regions
        wanted = (("subjects", ids, source), ("regions", labels, "the other files or regions="))
        for found, (what, given, where) in zip(part.values.shape, wanted, strict=False):
            if found != len(given):
                raise ValueError(
                    f"{part.origin} has {found} {what}, but {where} have {len(given)}. It does not "
                    "name them, so they can be matched only by position."
                )
        if twice := repeats(labels):
            raise ValueError(f"{part.origin}: these regions are named twice: {listed(twice)}.")
        ids = [spelled.setdefault(names.subject_key(subject), subject) for subject in ids]
        named.append(replace(part, subjects=ids, regions=labels))
    return named


def _checked_tables(
    parts: list[Part],
    views: list[str],
    sides: list[str],
    options: Options,
    left_out: dict[str, str],
    choices: list[str],
) -> dict[str, pd.DataFrame]:
    """Each view's subjects × regions, over the shared regions. Faults go in `left_out`."""
    everyone = list(dict.fromkeys(subject for part in parts for subject in part.ids))
    halves: dict[str, list[pd.DataFrame]] = {view: [] for view in views}
    for side in sides:
        here = [part for part in parts if part.hemisphere in (side, "")]
        if len(sides) > 1 and ({p.view for p in here if p.values.ndim == 2} != set(views)):
            raise ValueError(
                "hemisphere='both' builds the edges between the hemispheres from regional values, "
                "so it needs the same measures for each side. Choose 'lh' or 'rh'."
            )
        tables = {v: _joined([p for p in here if p.view == v], options.missing) for v in views}
        regions = _shared_regions(here, tables, side, options, choices)
        for subject in everyone:
            if lacking := [view for view in views if subject not in tables[view].index]:
                left_out.setdefault(subject, f"no data for {listed(lacking)}")
        for view in views:
            table = tables[view][regions].add_prefix(f"{side}_" if len(sides) > 1 else "")
            lost = table.isna()
            for subject, row in lost[lost.any(axis=1)].iterrows():
                left_out.setdefault(str(subject), f"no {view} for {listed(row.index[row], 4)}")
            if options.missing != ["none"]:
                left_out |= checks.in_other_units(table[~lost.any(axis=1)], view)
            halves[view].append(table)
    return {view: pd.concat(halves[view], axis=1) for view in views}


def _joined(parts: list[Part], missing: list[str]) -> pd.DataFrame:
    """One view's regional values, or its networks' regional levels, NaN where not measured."""
    view, subjects = parts[0].view, [s for part in parts for s in part.ids]
    if twice := repeats(subjects):
        files = [part for part in parts if twice[0] in part.ids]
        raise ValueError(
            f"These subjects appear more than once in the view {view}: {listed(twice)} (see "
            f"{listed(p.origin for p in files)}). Keep one of each.{readings(files, twice[0])}"
        )
    if len({part.values.ndim for part in parts}) > 1:
        raise ValueError(f"The view {view} is given both as regional values and as networks.")
    regions = pd.Index(dict.fromkeys(r for part in parts for r in part.regions or []))
    values, first = np.full((len(subjects), len(regions)), np.nan), 0
    for part in parts:
        rows = part.values
        if rows.ndim == 3:
            rows = np.array([weights.regional_levels(matrix, missing) for matrix in rows])
        values[first : first + len(rows), regions.get_indexer(part.regions)] = rows
        first += len(rows)
    if parts[0].values.ndim == 2:
        values[checks.unmeasured(values, view, missing)] = np.nan
    return pd.DataFrame(values, subjects, regions)


def _shared_regions(
    parts: list[Part],
    tables: dict[str, pd.DataFrame],
    side: str,
    options: Options,
    choices: list[str],
) -> list[str]:
    """The regions that every view has, in the order of the first. Mixed atlases are refused."""
    named = list(dict.fromkeys(region for table in tables.values() for region in table))
    if options.regions:
        known = {names.simple(region): region for region in named}
        chosen = []
        for name in options.regions:
            found = [known[r] for _, r in sorted(names.spellings(name)) if r in known]
            if not side or names.parse_label(name).hemisphere in (side, ""):
                chosen.append(found[0] if found and name not in named else name)
        named = list(dict.fromkeys(chosen))
    held = []
    for table in tables.values():
        lost = table.isna()
        held.append(set(table.columns[lost.mean() <= 0.5]))
        dkt = table.columns.isin(names.NOT_IN_DKT & set(named))
        in_dkt = lost.loc[:, dkt].all(axis=1) & ~lost.loc[:, ~dkt].any(axis=1)
        if dkt.sum() == 3 and in_dkt.any() and not lost.loc[:, dkt].all(axis=None):
            raise _mixed(listed(table.index[in_dkt]), names.NOT_IN_DKT)
    anywhere = set.union(*held) & set(named)
    for part in parts:
        here = set(part.regions or [])
        # Numbers say nothing of anatomy, so files that differ in them may be shifted.
        if part.values.ndim == 3 and all(map(str.isdecimal, here)) and set(named) - here:
            raise _mixed(part.origin, set(named) - here)
        if len(part.values) > 1:  # One subject's gap costs that subject, and a site's the region.
            table = tables[part.view].loc[part.subjects]
            held.append(here := set(table.columns[table.isna().mean() <= 0.5]))
        if (lacking := anywhere - here) == names.NOT_IN_DKT or len(lacking) > len(anywhere) / 2:
            raise _mixed(part.origin, lacking)
    everywhere = set.intersection(anywhere, *held)
    if dropped := [region for region in named if region not in everywhere]:
        choices.append(f"regions left out, as a file or most subjects lack them: {listed(dropped)}")
    if len(everywhere) < 2:
        raise ValueError(f"{parts[0].origin}: fewer than two regions have values in every file.")
    return [region for region in named if region in everywhere]


def _mixed(who: str, regions: set[str]) -> ValueError:
    return ValueError(
        f"The atlases differ. Found no {listed(sorted(regions))} for {who}, though the others have "
        "them. Use one atlas throughout (--atlas), or list the regions that all have (--regions)."
    )


def _people(
    subjects: list[str], parts: list[Part], options: Options, left_out: dict[str, str]
) -> pd.DataFrame:
    """What is known of each subject, as text, from the participants and beside the regions."""
    beside: dict[str, dict[str, str]] = {}
    for part in parts[::-1]:
        for heading, cells in part.covariates.items():
            known = zip(part.ids, cells, strict=True)
            beside.setdefault(heading, {}).update((s, cell) for s, cell in known if cell)
    people = pd.DataFrame(beside, subjects, dtype=object)
    if (table := options.participants) is None:
        return people
    if not isinstance(table.index, pd.RangeIndex):
        table = participants.match(subjects, table, options)
        for subject in subjects:
            if options.group_by and subject not in table.index:
                left_out.setdefault(subject, "not among the participants")
        explained = set(map(person_key, [*left_out, *subjects]))
        for subject in table.index:
            if person_key(subject) not in explained:
                left_out[subject] = "among the participants, but has no data"
        table = table.reindex(subjects)
    elif subjects != [str(row + 1) for row in table.index]:
        raise ValueError(
            "The participants have no column of IDs. Add one headed participant_id, or name it "
            "with id_column= (--id-column)."
        )
    given = {names.standard_name(column) or names.simple(column) for column in table}
    extra = [c for c in people if (names.standard_name(c) or names.simple(c)) not in given]
    return pd.concat([table.set_axis(subjects), people[extra]], axis=1)


def _similarities(
    parts: list[Part], measures: list[str], values: Array, options: Options, choices: list[str]
) -> Networks:
    """One signed view, from all the measures together."""
    if any(part.values.ndim == 3 for part in parts):
        raise ValueError("Similarity networks are built from regional values, not from networks.")
    if len(measures) < FEWEST_MEASURES:
        raise ValueError(
            f"Similarity networks need at least {FEWEST_MEASURES} measures, since an edge is a "
            f"correlation across them. Found {len(measures)}: {listed(measures)}. Add measures, or "
            "leave out connectivity= (--connectivity) to get differences."
        )
    networks = similarity_networks(values)[..., None]
    choices.append(f"each edge is two regions' correlation across {listed(measures, 30)}")
    weights.transform(networks, options, choices)
    return networks


def _build(
    parts: list[Part],
    subjects: Array,
    regions: list[str],
    views: list[str],
    values: Array,
    options: Options,
    choices: list[str],
) -> Networks:
    """Fill one array a subject at a time, so that nothing else as big is ever held."""
    networks = morphological_networks(values)  # Ready-made networks then overwrite their views.
    position = {subject: s for s, subject in enumerate(subjects)}
    for part in (part for part in parts if part.values.ndim == 3):
        if made := {"partial": "partial correlation"}.get(part.connectivity, part.connectivity):
            choices.append(f"time series became networks by {made}, with Ledoit–Wolf shrinkage")
        for row, subject in enumerate(part.ids):
            if subject in position:
                matrix = weights.network_of(part, row, regions, options, choices)
                networks[position[subject], ..., views.index(part.view)] = matrix
    weights.transform(networks, options, choices)
    if not (has_edges := networks.any(axis=(0, 1, 2))).all():
        raise ValueError(f"View {views[np.argmin(has_edges)]} is all zero. Leave it out.")
    return networks


def _scale(
    networks: Networks, views: list[str], options: Options, choices: list[str]
) -> tuple[float, ...]:
    """Divide the views in place, by the given scales or by their own."""
    if (given := options.view_scales) is None:
        if options.scale_views and len(views) > 1:
            choices.append("each view was divided by its mean absolute weight")
        return rescale_views(networks, options.scale_views)
    cells = [given.get(view) for view in views] if isinstance(given, Mapping) else given
    scales = pd.to_numeric(np.array(cells, dtype=object), errors="coerce").astype(float)
    if len(scales) != len(views) or not (np.isfinite(scales) & (scales > 0)).all():
        raise ValueError(
            f"view_scales needs a positive number for each of {listed(views)}, in that order; "
            f"found {listed(cells)}."
        )
    networks /= scales
    choices.append("each view was divided by a given scale, and not by this study's own mean")
    return tuple(scales.tolist())


def _coordinates(
    table: pd.DataFrame | None, regions: list[str], sides: list[str], first: Part
) -> Array | None:
    """The regions' coordinates: by name, or else in the order of the study or of its first file."""
    if table is None:
        return None
    rows = {names.simple(str(name)): row for row, name in enumerate(table.index)}
    for row, name in enumerate(table.index):
        side, region, _ = names.parse_label(str(name), measures=False)
        rows.setdefault(names.simple(region if sides == [side] else side + region), row)
    if not (lacking := [region for region in regions if names.simple(region) not in rows]):
        return table.to_numpy()[[rows[names.simple(region)] for region in regions]]
    unnamed = isinstance(table.index, pd.RangeIndex) or len(lacking) == len(regions)
    for order in (first.regions or [], regions):
        if unnamed and len(order) == len(table) and set(regions) <= set(order):
            return table.to_numpy()[pd.Index(order).get_indexer(regions)]
    raise ValueError(
        f"The coordinates have {len(table)} rows for {len(regions)} regions, and none is named "
        f"{listed(lacking, 3)}. Give a row for each region, with its name or in the regions' order."
    )
