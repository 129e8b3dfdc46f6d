"""Adding to each part what its file's path says: by the user's pattern, or else by known words."""

from dataclasses import replace
from pathlib import Path

from cbtlib.data import names
from cbtlib.data.parts import Part, Record
from cbtlib.data.readers import cohort_files, person_files
from cbtlib.data.readers.path_words import WORD, Name, cut_up, hemisphere_of, relative, words
from cbtlib.data.readers.patterns import Fields, fields_in
from cbtlib.options import Options

Read = dict[Path, list[Part]]  #: the parts in each file or sheet


def name_by_path(read: Read, options: Options, record: Record) -> list[Part]:
    """The parts, with the subject, view and hemisphere that their files' contents did not give."""
    if not read:
        return []
    personal = [path for path, parts in read.items() if _is_one_unnamed_person(parts[0])]
    if "{" in (options.paths or ""):
        told = _by_pattern(list(read), personal, str(options.paths))
    else:
        cohorts = {path: at for path, at in read.items() if not _is_one_unnamed_person(at[0])}
        told = cohort_files.fields_of(cohorts, options) if cohorts else {}
        told |= person_files.fields_of(personal, options) if personal else {}

    for path, text in relative(read).items():
        if path not in told:
            record.set_aside[text] = "not named like the other files"
    named = cut_up(told)
    parts = []
    for path in filter(told.__contains__, read):
        has_views = len({part.view for part in read[path]}) > 1
        parts += [_with_fields(part, told[path], named[path], has_views) for part in read[path]]
    return parts


def _is_one_unnamed_person(part: Part) -> bool:
    return part.subjects is None and len(part.values) == 1


def _by_pattern(paths: list[Path], personal: list[Path], pattern: str) -> dict[Path, Fields]:
    told = {path: found for path in paths if (found := fields_in(path, pattern)) is not None}
    if not told:
        raise ValueError(f"No path ends like {pattern}; one is {paths[0]}.")
    if "{subject}" not in pattern and (whose := [path for path in personal if path in told]):
        raise ValueError(f"{whose[0]} holds one subject, so paths= (--paths) needs {{subject}}.")
    return told


def _with_fields(part: Part, fields: Fields, name: Name, has_views: bool) -> Part:
    """The part with its path's fields. `has_views` says that its file holds several."""
    lone_view = _lone_view(name, fields)
    fields = dict(fields)
    subject = fields.pop("subject", "")
    side = names.SIDES.get(fields.pop("hemisphere", "").lower())
    view = names.view_name(fields.pop("view", ""))
    if view and has_views:
        view = f"{view}_{part.view}"
    columns = {heading: [text] * len(part.values) for heading, text in fields.items() if text}
    return replace(
        part,
        subjects=[subject] if _is_one_unnamed_person(part) else part.subjects,
        view=view or part.view or part.connectivity or lone_view,
        hemisphere=side or part.hemisphere or hemisphere_of(name),
        covariates=part.covariates | columns,
    )


def _lone_view(name: Name, fields: Fields) -> str:
    """What to call a view that no field names: the last known measure that none has taken."""
    taken = WORD.findall("/".join(fields.values()))
    measures = [word for word in words(name, "view") if word not in taken]
    return names.view_name(measures[-1]) if measures else "view1"


def kept_apart(parts: list[Part], pattern: str, record: Record) -> list[Part]:
    """Where groups or sites number their people separately, put their names before the IDs."""
    fields = [field for field in ("site", "group") if f"{{{field}}}" in pattern]
    if not fields:
        return parts
    apart = []
    for part in parts:
        prefixes = [part.covariates[field] for field in fields]
        ids = ["/".join(cells) for cells in zip(*prefixes, part.ids, strict=True)]
        apart.append(replace(part, subjects=ids))
    if _n_people(apart) == _n_people(parts):
        return parts
    record.notes.append(
        f"the same ID in another {' or '.join(fields)} was taken to mean different people"
    )
    return apart


def _n_people(parts: list[Part]) -> int:
    return len({subject for part in parts for subject in part.ids})
