"""From what the readers found to one `Study`: match by name, check, leave out visibly, build."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cbtlib.arrays import Array, Networks
from cbtlib.data import columns, matching, participants, scans, weights
from cbtlib.data.morphology import (
    FEWEST_MEASURES,
    morphological_networks,
    rescale_views,
    similarity_networks,
)
from cbtlib.data.parts import Part, Record
from cbtlib.data.study import Study, listed, require_room
from cbtlib.options import Options


def assemble(parts: list[Part], sides: list[str], options: Options, record: Record) -> Study:
    """The study that these parts make, of one hemisphere or of two as a whole brain."""
    views = options.measures or list(dict.fromkeys(part.view for part in parts))
    parts = matching.with_subjects(parts, options, record)
    parts = matching.with_regions(parts, options)
    tables = matching.checked_tables(parts, views, sides, options, record)
    people, groups = _kept_people(parts, options, record)

    subjects, regions = np.array(list(people.index)), list(tables[views[0]])
    require_room(len(subjects), len(regions), len(views))
    values = np.stack([tables[view].loc[subjects] for view in views], axis=-1)
    if options.connectivity == "similarity":
        networks = _similarities(parts, views, values, options, record.choices)
        views = ["similarity"]
    else:
        networks = _build(parts, subjects, regions, views, values, options, record.choices)
    scales = _scale(networks, views, options, record.choices)

    are_differences = not (options.connectivity or options.log_weights)
    are_differences &= not any(part.holds_networks for part in parts)
    kind = options.kind or _kind(parts)
    people = columns.standardised(people, options, record.notes)
    n_people_left_out = sum(reason != scans.OTHER_SCAN for reason in record.left_out.values())
    if n_people_left_out:
        n_people = n_people_left_out + len(subjects)
        record.choices.append(f"{n_people_left_out} of {n_people} subjects were left out")
    return Study(
        networks,
        subjects,
        tuple(regions),
        tuple(views),
        groups,
        name=options.name or f"{'Network' if kind == 'unknown' else kind.capitalize()} study",
        hemisphere="both" if len(sides) > 1 else sides[0],
        view_scales=scales,
        left_out=record.left_out,
        set_aside=record.set_aside,
        notes=tuple(dict.fromkeys(record.notes)),
        participants=people,
        regional_values=values if are_differences else None,
        kind=kind,
        choices=tuple(dict.fromkeys(record.choices)),
        treatments=weights.treatments(parts, networks, options),
        coordinates=matching.coordinates_of(regions, options.coordinates, sides, parts[0]),
    )


def _kept_people(parts: list[Part], options: Options, record: Record) -> tuple[pd.DataFrame, Array]:
    """What is known of the subjects who are not left out, as text, and their groups."""
    everyone = list(dict.fromkeys(subject for part in parts for subject in part.ids))
    people = participants.everything_about(everyone, parts, options, record)
    group_by = options.group_by
    if not group_by and any(part.has_groups for part in parts):
        group_by = "group"
    groups = ["all"] * len(everyone)
    if group_by:
        groups = columns.groups_in(people, group_by, options, record.notes)
    for subject, group in zip(everyone, groups, strict=True):
        if not group:
            record.left_out.setdefault(subject, f"no value for {group_by}")

    kept = np.array([subject not in record.left_out for subject in everyone])
    if not kept.any():
        reasons = [f"{subject}: {reason}" for subject, reason in record.left_out.items()]
        raise ValueError(
            f"No subject is left ({listed(reasons, 5)}). IDs are compared as text, so 007 is not 7."
        )
    return people[kept], np.array(groups)[kept]


def _kind(parts: list[Part]) -> str:
    """The kind that all the views have, if they agree."""
    one_for_each_view = {part.view: part for part in parts}.values()
    kinds = {weights.kind_of(part) for part in one_for_each_view}
    return kinds.pop() if len(kinds) == 1 else "unknown"


def _similarities(
    parts: list[Part], measures: list[str], values: Array, options: Options, choices: list[str]
) -> Networks:
    """One signed view, from all the measures together."""
    if any(part.holds_networks for part in parts):
        raise ValueError("Similarity networks are built from regional values, not from networks.")
    if len(measures) < FEWEST_MEASURES:
        raise ValueError(
            f"Similarity networks need at least {FEWEST_MEASURES} measures, since an edge is a "
            f"correlation across them. Found {len(measures)}: {listed(measures)}. Add measures, or "
            "leave out connectivity= (--connectivity) to get differences."
        )
    networks = similarity_networks(values)[..., None]
    choices.append(f"the regions were correlated across {listed(measures, 30)}")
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
    for part in (part for part in parts if part.holds_networks):
        if part.connectivity:
            made = "partial correlation" if part.connectivity == "partial" else "correlation"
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
