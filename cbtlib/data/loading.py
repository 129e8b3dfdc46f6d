"""`load`: check the options, read the sources, and make a study of each hemisphere.

The way from a path to a `Study`:

1. `readers.sources` finds the files and reads each into parts, by the stated or a known layout.
2. `scans` keeps one scan of each person.
3. `assembly` matches the parts by name, checks the values and builds the networks.

Any step may raise a `Question`, which becomes an error that shows the options that would work.
"""

import difflib
import glob
import inspect
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbtlib.data import names, participants
from cbtlib.data.assembly import assemble
from cbtlib.data.catalogue import COHORTS
from cbtlib.data.parts import Part, Record
from cbtlib.data.questions import Question, with_advice
from cbtlib.data.readers import identifiers
from cbtlib.data.readers.memory import IN_MEMORY, read_memory
from cbtlib.data.readers.sources import read_sources
from cbtlib.data.scans import one_scan_each
from cbtlib.data.simulator import simulate_tables
from cbtlib.data.stated import checked_options
from cbtlib.data.study import Study, listed
from cbtlib.options import Options

#: Options that act only after the files are read, so that trying one need not read them again.
AFTER_READING = ("negative", "symmetrise", "site_column", "family_column")


def load(*sources: Any, **options: Any) -> Study:
    """Load a cohort: its left hemisphere, if there are two and none is chosen.

    What you state always wins. If the files can be read in several ways, the error shows the
    options for each. An option shown as ``A,B`` may be a list, and a table may be a
    DataFrame.

    Parameters
    ----------
    *sources : str, path, array or DataFrame
        "aomic", "abide", "qtim", "abide-fmri", "mice" or "simulated"; or FreeSurfer subject
        folders, tables of regional values, networks, edge lists or time series, or their folders;
        or an array of networks, a DataFrame of regional values, a dict with either for each view,
        or a list or dict with a network or time series for each person.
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
    >>> load(study.networks[:10, ..., 0], regions=study.regions)
    <Study 'Network study': 10 subjects, 34 regions, 1 views>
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


def load_hemispheres(*sources: Any, **options: Any) -> list[Study]:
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


class Reading(NamedTuple):
    """What the sources hold."""

    parts: list[Part]
    options: Options  #: with what the sources add, such as a name, and the participants read
    record: Record
    cohort: str = ""  #: the name of an open cohort
    found_participants: bool = False  #: whether they come from a file that nobody named


def _load(sources: tuple[Any, ...], given: dict[str, Any], each: bool) -> list[Study]:
    sources = _flattened(sources)
    reading = None

    def attempt(answer: dict[str, str]) -> Study:
        if reading and set(answer) <= set(AFTER_READING):
            again = reading._replace(options=replace(reading.options, **answer))
        else:
            again = _read(sources, given | answer)
        return _studies(again, each)[0]

    try:
        reading = _read(sources, given)
        return _studies(reading, each)
    except Question as question:
        raise with_advice(question, attempt) from None


def _flattened(sources: tuple[Any, ...]) -> tuple[Any, ...]:
    """A list of names or paths is several sources. A list of data is one, with an entry each."""
    flat: list[Any] = []
    for source in sources:
        is_of_paths = isinstance(source, list) and all(
            isinstance(item, str | os.PathLike) for item in source
        )
        flat += source if is_of_paths else [source]
    if not flat:
        raise ValueError(f"Name a source: {', '.join(COHORTS)}, or your own files.")
    return tuple(flat)


def _read(sources: tuple[Any, ...], given: dict[str, Any]) -> Reading:
    options = checked_options(given)
    cohorts = [s.lower() for s in sources if isinstance(s, str) and s.lower() in COHORTS]
    if cohorts and len(sources) > 1:
        raise ValueError(f"{cohorts[0]} is a cohort of its own: load it without other sources.")
    if options.sites and cohorts != ["abide"]:
        raise ValueError("sites= (--sites) chooses among the sites of 'abide' only.")
    if cohorts:
        reading = _read_cohort(cohorts[0], options)
    else:
        others = [given.get(name) for name in ("participants", "regions", "coordinates")]
        skip = [Path(os.path.realpath(f)) for f in others if isinstance(f, str | os.PathLike)]
        reading = _read_own(sources, skip, options)
    if options.correlates_series and not any(part.connectivity for part in reading.parts):
        raise ValueError(
            f"connectivity= (--connectivity) {options.connectivity} is for time series, and none "
            "were found."
        )
    return reading


def _read_cohort(cohort: str, options: Options) -> Reading:
    parts, options = COHORTS[cohort](options)
    if options.session:
        raise ValueError(f"{cohort} has one session, so session= (--session) does not apply.")
    people = participants.read_participants(options.participants, options)
    return Reading(parts, replace(options, participants=people, session=["none"]), Record(), cohort)


def _read_own(sources: tuple[Any, ...], skip: list[Path], options: Options) -> Reading:
    """The user's own files and data, with what their folders add: participants and a name."""
    in_memory = [source for source in sources if isinstance(source, IN_MEMORY)]
    paths = [path for s in sources if not isinstance(s, IN_MEMORY) for path in _expand(s)]
    if "{group}" in (options.paths or "") and not options.group_by:
        options = replace(options, group_by="group")
    options = replace(options, name=options.name or _title_in(paths))

    beside = [file for path in paths if (file := path / "participants.tsv").is_file()]
    found_participants = options.participants is None and bool(beside)
    people = beside[0] if found_participants else options.participants
    if people is not None:
        options = replace(options, participants=participants.read_participants(people, options))

    record = Record()
    parts = read_sources(paths, skip, options, record) if paths else []
    parts += read_memory(in_memory, options) if in_memory else []
    _require_id_column(parts, options)
    return Reading(parts, options, record, found_participants=found_participants)


def _expand(source: Any) -> list[Path]:
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"A source is a name, a path, an array or a DataFrame, not a {type(source).__name__}."
        )
    path = Path(source).expanduser()
    # Windows shells and Python calls hand wildcards over unexpanded.
    found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not found:
        near = difflib.get_close_matches(str(source).lower(), COHORTS, 1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise ValueError(f"There is no file or folder {source}.{hint}")
    return found


def _title_in(paths: list[Path]) -> str | None:
    """The name that a BIDS folder gives itself."""
    for path in paths:
        with suppress(ValueError, OSError, TypeError, KeyError, AttributeError):
            title = json.loads((path / "dataset_description.json").read_bytes())["Name"]
            return " ".join(title.split())[:60] or None
    return None


def _require_id_column(parts: list[Part], options: Options) -> None:
    if options.id_column in (None, identifiers.FIRST):
        return
    headings = [part.id_heading for part in parts]
    if options.participants is not None:
        headings += list(options.participants)
    if names.simple(options.id_column) not in map(names.simple, headings):
        raise ValueError(f"No table has the column {options.id_column}, which id_column= names.")


def _studies(reading: Reading, each: bool) -> list[Study]:
    """A study for each hemisphere, or only for the first."""
    chosen = _hemispheres(reading.parts, reading.options.hemisphere)
    if each:
        return [_study(reading, sides) for sides in chosen]
    study = _study(reading, chosen[0])
    if len(chosen) > 1:
        note = "the right hemisphere is there too: choose it with hemisphere 'rh' or 'both'"
        study = replace(study, notes=(*study.notes, note))
    return [study]


def _hemispheres(parts: list[Part], wanted: str | None) -> list[list[str]]:
    """The sides that each study holds. A side is "" if the files do not name one."""
    held = sorted({part.hemisphere for part in parts} - {""})
    if len(held) == 1 and wanted not in (None, *held):
        asked = "both hemispheres" if wanted == "both" else wanted
        raise ValueError(f"Asked for {asked}, but the sources hold only {held[0]}.")
    if len(held) > 1 and (unsure := [part.origin for part in parts if not part.hemisphere]):
        raise ValueError(f"Which hemisphere is {unsure[0]}? Put lh or rh in its name.")
    if wanted == "both":
        return [held or [""]]
    if wanted:
        return [[wanted]]
    return [[side] for side in held or [""]]


def _study(reading: Reading, sides: list[str]) -> Study:
    options, record = reading.options, deepcopy(reading.record)
    parts = [part for part in reading.parts if part.hemisphere in (*sides, "")]
    parts = _of_chosen_views(parts, options.measures)
    for part in parts:
        record.notes += part.notes
        record.left_out |= part.left_out
        record.set_aside |= part.set_aside

    parts = one_scan_each(parts, options, record)
    if options.wanted_sessions:
        record.choices.append(f"session {' or else '.join(options.wanted_sessions)} was taken")
    if reading.found_participants and not options.group_by:
        options = _without_unfitting_participants(parts, options, record)
    study = assemble(parts, sides, options, record)
    return _with_truth(study) if reading.cohort == "simulated" else study


def _of_chosen_views(parts: list[Part], chosen: list[str]) -> list[Part]:
    available = list(dict.fromkeys(part.view for part in parts))
    if unknown := [view for view in chosen if view not in available]:
        raise ValueError(f"There is no view {listed(unknown)}; the views are {listed(available)}.")
    return [part for part in parts if part.view in (chosen or available)]


def _without_unfitting_participants(parts: list[Part], options: Options, record: Record) -> Options:
    """Nobody asked for a table that lay in the folder, so a misfit stops nothing."""
    ids = list(dict.fromkeys(subject for part in parts for subject in part.subjects or []))
    try:
        table = options.participants
        participants.rows_of(ids or list(table.index), table, options, record)
    except ValueError as error:
        record.notes.append(f"participants.tsv was not used. {error}")
        return replace(options, participants=None)
    return options


def _with_truth(study: Study) -> Study:
    _, people, planted = simulate_tables()
    subtypes, outliers = (np.array(people.loc[study.subjects, c]) for c in ("subtype", "outlier"))
    return replace(study, simulated=True, planted=planted, subtypes=subtypes, outliers=outliers)
