"""FreeSurfer's subject folders: regional statistics, and per-vertex surfaces with an annotation."""

import os
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.readers.grids import reading
from cbtlib.data.readers.patterns import Fields, fields_in
from cbtlib.options import Options

ATLASES = {
    "desikan": ["aparc"],
    "dkt": ["aparc.DKTatlas", "aparc.DKTatlas40", "aparc.DKTatlas.mapped"],
    "destrieux": ["aparc.a2009s"],
}
STATS_COLUMNS = {
    "thickness": "ThickAvg",
    "curvature": "MeanCurv",
    "area": "SurfArea",
    "volume": "GrayVol",
    "thicknessstd": "ThickStd",
    "gauscurv": "GausCurv",
    "foldind": "FoldInd",
    "curvind": "CurvInd",
}
#: The survey's four views, and the files in surf/ that hold them.
SURVEY = {
    "max_curvature": ["smoothwm.K1.crv", "white.max"],
    "thickness": ["thickness"],
    "sulcal_depth": ["sulc"],
    "average_curvature": ["curv"],
}
Measured = dict[str, dict[str, float]]  # view → region → value; the view "" has the head size


class Absent(Exception):
    """A subject lacks a file, and is left out for that reason."""


def is_subject(folder: Path) -> bool:
    """Whether `folder` is one subject's FreeSurfer output."""
    patterns = ("stats/?h.*.stats", "label/?h.*.annot", "?h.aparc*.stats")
    return any(any(folder.glob(pattern)) for pattern in patterns)


def read_subjects(folders: list[Path], options: Options) -> list[Part]:
    """One part for each measure of each hemisphere."""
    told = _subjects_among(folders, options.paths)
    parts: list[Part] = []
    reasons: list[str] = []
    for side in [options.hemisphere] if options.hemisphere in ("lh", "rh") else ["lh", "rh"]:
        if not (atlases := _atlases(list(told), side, options.atlas)):
            reasons.append(f"no stats/{side}.aparc.stats")
            continue
        views, tabled = _views(list(told), side, atlases, options)
        surfaces = {v: _surface_file(list(told), side, v) for v in views if v not in tabled}
        found, left_out = {}, {}
        for folder, fields in told.items():
            try:
                stats = _read_stats(folder, side, atlases, tabled)
                found[folder] = stats | _read_surfaces(folder, side, atlases, surfaces)
            except Absent as reason:
                left_out[fields["subject"]] = str(reason)
        reasons += left_out.values()
        if found:
            parts += [_part(found, told, view, side, left_out) for view in views]
    if not parts:
        unknown = [view for view in options.measures or [] if view not in STATS_COLUMNS | SURVEY]
        wanted = unknown or options.measures or ["any measure"]
        raise ValueError(
            f"No subject has the files for {', '.join(wanted)} "
            f"({'; '.join(dict.fromkeys(reasons))}). The usual measures are "
            f"{', '.join(STATS_COLUMNS | SURVEY)}, and the atlases {', '.join(ATLASES)}."
        )
    return parts


def _subjects_among(folders: list[Path], pattern: str | None) -> dict[Path, Fields]:
    """Each subject's folder, with its ID and whatever else the user's pattern finds in its path."""
    told = {}
    for folder in folders:
        fields = fields_in(folder, pattern or "*")
        is_template = re.match(r"fsaverage|.*\.EC_average$", folder.name)
        if fields is not None and not is_template:
            told[folder] = {"subject": folder.name} | fields
    if not told:
        raise ValueError(f"No subject's folder ends like {pattern}; one is {folders[0]}.")
    return told


def _views(
    folders: list[Path], side: str, atlases: list[str], options: Options
) -> tuple[list[str], list[str]]:
    """The views to read, and those of them that come from the stats files."""
    has_stats = any(_stats_file(folder, side, atlases) for folder in folders)
    views = options.measures or list(STATS_COLUMNS if has_stats else SURVEY)[:4]
    tabled = [view for view in views if view in STATS_COLUMNS]
    # The survey's thickness comes from the surface, like its other three views.
    if set(views) == set(SURVEY) or not has_stats:
        tabled = [view for view in tabled if view != "thickness"]
    return views, tabled


def _part(
    found: dict[Path, Measured],
    told: dict[Path, Fields],
    view: str,
    side: str,
    left_out: dict[str, str],
) -> Part:
    rows = [measured[view] for measured in found.values()]
    table = pd.DataFrame(rows)
    regions = list(dict.fromkeys([*max(rows, key=len), *table]))  # in the atlas's own order
    first = next(iter(found))
    people = {field: [told[folder][field] for folder in found] for field in told[first]}
    people["eTIV"] = [str(measured.get("", {}).get("eTIV", "")) for measured in found.values()]
    return Part(
        str(first.parent),
        table[regions].to_numpy(float),
        view=view,
        hemisphere=side,
        subjects=people.pop("subject"),
        regions=regions,
        covariates=people,
        left_out=left_out,
    )


def _atlases(folders: list[Path], side: str, atlas: str | None) -> list[str]:
    if atlas:
        return ATLASES.get(atlas.lower(), [atlas])
    # A subject with only DKT files is read, so that the mixture is refused and not overlooked.
    usual = ATLASES["desikan"] + ATLASES["dkt"]
    for atlases in (usual, ATLASES["destrieux"]):
        if any(_stats_file(f, side, atlases) or _annotation(f, side, atlases) for f in folders):
            return atlases
    return []


def _first(folder: Path, candidates: list[str]) -> Path | None:
    # Most candidates do not exist, and making a Path of each would cost more than the reading.
    found = (name for name in candidates if os.path.isfile(f"{folder}/{name}"))  # noqa: PTH113
    return next((folder / name for name in found), None)


def _stats_file(folder: Path, side: str, atlases: list[str]) -> Path | None:
    return _first(folder, [f"{at}{side}.{a}.stats" for a in atlases for at in ("stats/", "")])


def _annotation(folder: Path, side: str, atlases: list[str]) -> Path | None:
    return _first(folder, [f"label/{side}.{atlas}.annot" for atlas in atlases])


def _surface_file(folders: list[Path], side: str, view: str) -> str:
    """One file name for the whole cohort, so that no view mixes two definitions."""
    files = [f"surf/{side}.{ending}" for ending in SURVEY.get(view, [view])]
    return max(files, key=lambda file: sum((folder / file).is_file() for folder in folders))


@cache
def _cortical(name: str) -> str | None:
    """The region's name in a study, or None for the medial wall."""
    if names.simple(name) == "corpuscallosum" or not names.may_be_region(name):
        return None
    return name.replace("G&S", "G_and_S")


def _read_stats(folder: Path, side: str, atlases: list[str], views: list[str]) -> Measured:
    if not views:
        return {}
    if not (path := _stats_file(folder, side, atlases)):
        raise Absent(f"no stats/{side}.{atlases[0]}.stats")
    with reading(path, "a FreeSurfer stats file"):
        lines = list(filter(None, map(str.split, path.read_text("utf-8-sig").split("\n"))))
        header = next((words[2:] for words in lines if words[:2] == ["#", "ColHeaders"]), None)
        rows = [words for words in lines if not words[0].startswith("#")]
        if not header or not rows or any(len(row) != len(header) for row in rows):
            raise ValueError("its table is missing or cut short. Make it again, or remove it.")
        if ["#", "hemi", {"lh": "rh", "rh": "lh"}[side]] in lines:
            raise ValueError("its header says that it describes the other hemisphere.")
        regions = {region: row for row in rows if (region := _cortical(row[0]))}
        if len({row[0] for row in rows}) < len(rows):
            raise ValueError("it lists a region twice.")
        columns = {view: header.index(STATS_COLUMNS[view]) for view in views}
        measured = {v: {r: float(row[c]) for r, row in regions.items()} for v, c in columns.items()}
        sizes = [float(w[-2].rstrip(",")) for w in lines if w[3:4] in (["eTIV,"], ["ICV,"])]
        return measured | {"": {"eTIV": sizes[0]} if sizes else {}}


def _read_surfaces(folder: Path, side: str, atlases: list[str], files: dict[str, str]) -> Measured:
    """Each region's mean over its vertices."""
    if not files:
        return {}
    from nibabel.freesurfer import read_annot, read_morph_data

    if not (annotation := _annotation(folder, side, atlases)):
        raise Absent(f"no label/{side}.{atlases[0]}.annot")
    with reading(annotation, "a FreeSurfer annotation"):
        colours, table, entries = read_annot(annotation, orig_ids=True)
        # The table has an empty row for each unused index, but the names have no such gaps.
        known = table[:, 4] if len(table) == len(entries) else table[table.any(axis=1), 4]
        if len(known) == len(entries) - 1 and not table[0].any():
            known = np.r_[0, known]  # The first entry is black.
        if len(known) != len(entries):
            raise ValueError("its colours cannot be matched with its names.")
    # A vertex whose colour is not in the table belongs to no region. Nor does a black one.
    index = {colour: i for i, colour in reversed(list(enumerate(known))) if colour}
    labels = pd.Series(colours.astype(int)).map(index).fillna(-1).to_numpy(int)
    labelled = labels >= 0
    counts = np.bincount(labels[labelled], minlength=len(entries))
    regions = {i: r for i, e in enumerate(entries) if counts[i] and (r := _cortical(e.decode()))}
    measured = {}
    for view, file in files.items():
        if not (path := folder / file).is_file():
            raise Absent(f"no {file}")
        with reading(path, "a FreeSurfer per-vertex file"):
            values = read_morph_data(path)
            if len(values) != len(labels):
                raise ValueError(f"it has {len(values)} vertices; {annotation} has {len(labels)}.")
        totals = np.bincount(labels[labelled], values[labelled], minlength=len(entries))
        measured[view] = {region: totals[i] / counts[i] for i, region in regions.items()}
    return measured
