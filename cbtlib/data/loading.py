"""`load`: check the options, read the sources, and make a study of each hemisphere."""

import difflib
import glob
import inspect
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from cbtlib.arrays import require_choice
from cbtlib.data import names
from cbtlib.data.assembly import assemble
from cbtlib.data.catalogue import COHORTS
from cbtlib.data.participants import match, read_participants
from cbtlib.data.parts import Part
from cbtlib.data.questions import Question, with_advice
from cbtlib.data.readers.freesurfer import SURVEY
from cbtlib.data.readers.regions import read_coordinates, read_regions
from cbtlib.data.readers.sources import read_sources
from cbtlib.data.scans import one_scan_each
from cbtlib.data.simulator import simulate_tables
from cbtlib.data.study import Study, listed, repeats
from cbtlib.options import Options

Source = str | os.PathLike[str]


def load(*sources: Source, **options: Any) -> Study:
    """Load a cohort: its left hemisphere, if there are two and none is chosen.

    A layout is recognised from evidence in the files, or else refused with the option that states
    it. An option shown as ``A,B`` may be a list, and a table may be a DataFrame.

    Parameters
    ----------
    *sources : str or path
        "aomic", "abide", "qtim", "abide-fmri", "mice" or "simulated"; or FreeSurfer subject
        folders, tables of regional values, networks, edge lists or time series, or their folders.
    OPTIONS

    Returns
    -------
    Study
        Its `summary` says what was understood, and who was left out and why.

    Examples
    --------
    >>> from cbtlib import load
    >>> study = load("simulated", hemisphere="rh", measures=["thickness", "area"])
    >>> study.networks.shape
    (120, 34, 34, 2)
    """
    return _load(sources, options, each=False)[0]


# The options are described in one place, which the command line's help reads too.
load.__doc__ = inspect.cleandoc(load.__doc__ or "").replace(
    "OPTIONS",
    "\n".join(
        f"{f.name} : {f.metadata['metavar'] or 'bool'}, optional\n    {f.metadata['help']}"
        for f in fields(Options)
    ).replace("|", " or "),
)


def load_hemispheres(*sources: Source, **options: Any) -> list[Study]:
    """Like `load`, but with a study for each hemisphere that the sources hold.

    Examples
    --------
    >>> from cbtlib.data import load_hemispheres
    >>> [study.hemisphere for study in load_hemispheres("simulated")]
    ['lh', 'rh']
    """
    return _load(sources, options, each=True)


def load_cohorts(cohorts: Iterable[Mapping[str, Any]]) -> list[Study]:
    """Every hemisphere of several cohorts, each given as its ``sources`` and options of `load`.

    Examples
    --------
    >>> from cbtlib.data import load_cohorts
    >>> len(load_cohorts([{"sources": ["simulated"], "measures": ["area"]}]))
    2
    """
    studies = []
    for cohort in cohorts:
        options = dict(cohort)
        if isinstance(cohort, ReadyCohort):
            studies += cohort.studies
        else:
            studies += load_hemispheres(*options.pop("sources"), **options)
    return studies


class ReadyCohort(dict[str, Any]):
    """A cohort that has been read already, as the book's build hands it to each chapter."""

    studies: list[Study]


def _load(sources: tuple[Any, ...], given: dict[str, Any], each: bool) -> list[Study]:
    try:
        return _studies(sources, given, each)
    except Question as question:
        raise with_advice(question, lambda more: _studies(sources, given | more, each)[0]) from None


def _studies(sources: tuple[Any, ...], given: dict[str, Any], each: bool) -> list[Study]:
    sources = tuple(s for item in sources for s in (item if isinstance(item, list) else [item]))
    if not sources:
        raise ValueError(f"Name a source: {', '.join(COHORTS)}, or your own files.")
    options = _check(given)
    cohort = next((s.lower() for s in sources if isinstance(s, str) and s.lower() in COHORTS), None)
    if cohort and len(sources) > 1:
        raise ValueError(f"{cohort} is a cohort of its own: load it without other sources.")
    if options.sites and cohort != "abide":
        raise ValueError("sites= (--sites) chooses among the sites of 'abide' only.")
    if cohort:
        parts, options = COHORTS[cohort](options)
        if options.session:
            raise ValueError(f"{cohort} has one session, so session= (--session) does not apply.")
        options = replace(options, participants=read_participants(options.participants, options))
    else:
        others = [given.get(name) for name in ("participants", "regions", "coordinates")]
        skip = [Path(os.path.realpath(f)) for f in others if isinstance(f, str | os.PathLike)]
        parts, options = _read([path for s in sources for path in _expand(s)], skip, options)

    held, wanted = sorted({part.hemisphere for part in parts} - {""}), options.hemisphere
    if len(held) == 1 and wanted not in (None, *held):
        asked = "both hemispheres" if wanted == "both" else wanted
        raise ValueError(f"Asked for {asked}, but the sources hold only {held[0]}.")
    if len(held) > 1 and (unsure := [part.origin for part in parts if not part.hemisphere]):
        raise ValueError(f"Which hemisphere is {unsure[0]}? Put lh or rh in its name.")
    if wanted == "both":
        chosen = [held or [""]]
    else:
        chosen = [[side] for side in ([wanted] if wanted else held or [""])]
    studies = []
    for sides in chosen if each else chosen[:1]:
        study = assemble([p for p in parts if p.hemisphere in (*sides, "")], sides, options)
        if len(chosen) > 1 and not each:
            note = "the right hemisphere is there too: choose it with hemisphere 'rh' or 'both'"
            study = replace(study, notes=(*study.notes, note))
        studies.append(_with_truth(study) if cohort == "simulated" else study)
    return studies


def _read(paths: list[Path], skip: list[Path], options: Options) -> tuple[list[Part], Options]:
    """The user's own files, and the options with what the folders add: participants and a name."""
    if "{group}" in (options.paths or "") and not options.group_by:
        options = replace(options, group_by="group")
    for path in paths:
        with suppress(ValueError, OSError, TypeError, KeyError):
            title = json.loads((path / "dataset_description.json").read_bytes())["Name"]
            options = replace(options, name=options.name or " ".join(title.split())[:60] or None)
    people = options.participants
    if found := people is None:
        people = next((p for path in paths if (p := path / "participants.tsv").is_file()), None)
    if people is not None:
        options = replace(options, participants=read_participants(people, options))
    parts = one_scan_each(read_sources(paths, skip, options), options.session)
    headings = [part.id_heading for part in parts]
    headings += [] if people is None else list(options.participants)
    if options.id_column and names.simple(options.id_column) not in map(names.simple, headings):
        raise ValueError(f"No table has the column {options.id_column}, which id_column= names.")
    if found and people is not None and not options.group_by:
        # Nobody asked for this table, so one that does not fit the data stops nothing.
        ids = list(dict.fromkeys(s for part in parts for s in part.subjects or []))
        try:
            match(ids or list(options.participants.index), options.participants, options)
        except ValueError as error:
            parts[0].notes = [*parts[0].notes, f"participants.tsv was not used. {error}"]
            options = replace(options, participants=None)
    return parts, options


def _with_truth(study: Study) -> Study:
    _, people, planted = simulate_tables()
    subtypes, outliers = (np.array(people.loc[study.subjects, c]) for c in ("subtype", "outlier"))
    return replace(study, simulated=True, planted=planted, subtypes=subtypes, outliers=outliers)


def _check(given: dict[str, Any]) -> Options:
    """The options, checked, with their lists as lists and their small files read."""
    known = {field.name: field.metadata["metavar"] for field in fields(Options)}
    if unknown := [name for name in given if name not in known]:
        raise ValueError(
            f"load has no option {listed(unknown)}; its options are {listed(known, 30)}."
        )
    given = {name: value for name, value in given.items() if value is not None}
    if not isinstance(given.get("scale_views", True), int | np.bool_):
        raise ValueError("scale_views is True or False. Give the divisors as view_scales.")
    if "view_scales" in given and not given.get("scale_views", True):
        raise ValueError("view_scales divides the views, and scale_views=False says not to.")
    if side := str(given.pop("hemisphere", "")).lower():
        given["hemisphere"] = names.SIDES.get(side, side)
    for name, metavar in known.items():
        if "|" in metavar and name in given:
            require_choice(name, given[name], metavar.split("|"))
        elif metavar == "A,B" and (name in given or name != "view_scales"):
            given[name] = _as_list(given.get(name, []))
    if given.get("columns") and "{region}" not in given["columns"]:
        raise ValueError(
            "columns= (--columns) needs {region}, as in '{hemisphere}_{region}_{view}'."
        )
    measures = [names.view_name(name) for name in given["measures"]]
    if twice := repeats(measures):
        raise ValueError(f"measures names {listed(twice)} twice.")
    given["measures"] = list(SURVEY) if measures == ["survey"] else measures
    for name, read in (("regions", read_regions), ("coordinates", read_coordinates)):
        if name in given:
            given[name] = read(given[name])
    return Options(**given)


def _as_list(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    items = value.split(",") if isinstance(value, str) else value if np.iterable(value) else [value]
    return [text for item in items if (text := str(item).strip())]


def _expand(source: Source) -> list[Path]:
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"A source is a name or a path, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    # Windows shells and Python calls hand wildcards over unexpanded.
    found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not found:
        near = difflib.get_close_matches(str(source).lower(), COHORTS, 1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise ValueError(f"There is no file or folder {source}.{hint}")
    return found
