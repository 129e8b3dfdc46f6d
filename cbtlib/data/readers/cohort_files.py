"""Which view each file holds, where a file holds many people and no pattern says."""

from collections import defaultdict
from pathlib import Path

from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers.path_words import (
    MEANINGS,
    Name,
    cut_up,
    hemisphere_of,
    pattern_of,
    recast,
    relative,
    stem_of,
    words,
)
from cbtlib.data.readers.patterns import Fields
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options

Read = dict[Path, list[Part]]


def fields_of(read: Read, options: Options) -> dict[Path, Fields]:
    """Each file's hemisphere and session, and its view if its contents do not name one."""
    named = cut_up(read)
    unnamed = [path for path, (part, *_) in read.items() if not (part.view or part.connectivity)]
    views = _views({path: named[path] for path in unnamed}, options)
    told = {}
    for path, name in named.items():
        sessions = [word for word in words(name, "session") if word.startswith("ses-")]
        told[path] = {
            "view": views.get(path, ""),
            "hemisphere": hemisphere_of(name),
            "session": "".join(sessions[:1]),
        }
    _ask_about_overlaps(read, told, named)
    return told


def _views(named: dict[Path, Name], options: Options) -> dict[Path, str]:
    """Files are different views only if known measures, or the user's own, tell them apart."""
    texts = relative(named)
    measures = {}
    for path, name in named.items():
        stated = stem_of(name) if stem_of(name) in (options.measures or []) else ""
        known = names.measure_in(texts[path]) or "_".join(words(name, "view"))
        measures[path] = stated or known
    if not all(measures.values()):  # Beside ad.npy, md.npy may be a diagnosis too.
        measures = dict.fromkeys(measures, "")

    # A view is called after its files if they agree, and no other view's files are called so.
    stems = defaultdict(set)
    for path, name in named.items():
        stems[measures[path]].add("" if _holds_an_id(name) else stem_of(name))
    shared = repeats(stem for found in stems.values() for stem in found)
    views = {}
    for path, measure in measures.items():
        stem, *others = stems[measure]
        is_usable = not others and stem not in shared and measure not in names.ALIASES
        views[path] = stem if stem and is_usable else measure
    return views


def _holds_an_id(name: Name) -> bool:
    """A name such as P01 may not become a view's, since outputs show those."""
    found = words(name, "subject", "same", "open")
    return any(names.ID_WORD.fullmatch(word.lower()) and not word.isdecimal() for word in found)


def _ask_about_overlaps(read: Read, told: dict[Path, Fields], named: dict[Path, Name]) -> None:
    """Two files of one view are joined if they hold different people. Otherwise we ask."""
    alike = defaultdict(list)
    for path, parts in read.items():
        for part in parts:
            fields = told[path]
            side = part.hemisphere or fields["hemisphere"]
            alike[part.view or fields["view"], side, fields["session"]].append((path, part))
    for files in alike.values():
        ids = [names.subject_key(i) for _, part in files for i in dict.fromkeys(part.ids)]
        paths = list(dict.fromkeys(path for path, _ in files))
        if len(paths) > 1 and (twice := repeats(ids)) and not _differ_in_sessions(files):
            raise _question([named[path] for path in paths], twice, files[0][1], [*named.values()])


def _differ_in_sessions(files: list[tuple[Path, Part]]) -> bool:
    """Whether each file has a column of sessions, which will settle who counts."""
    headings = [map(names.standard_name, part.covariates) for _, part in files]
    return all("session" in found for found in headings)


def _question(twins: list[Name], twice: list[str], part: Part, all_names: list[Name]) -> Question:
    # Whatever differs between these files is open, even a measure, since their contents agree.
    found = [set(words(name, "open", "view", "subject")) for name in twins]
    shared = set.intersection(*found)
    differing = sorted(set.union(*found) - shared)
    fullest = recast(max(twins, key=len), differing, "open")
    in_every_file = set.intersection(*(set(words(name, "view")) for name in all_names))
    fullest = recast(fullest, in_every_file, "same")
    meanings = dict(MEANINGS)
    if part.subjects:
        who = f"These IDs appear more than once: {listed(twice, 4)}."
    else:
        who = "They do not name their subjects."
        meanings["subject"] = "each is one person"
    answers = [Answer(meanings[field], {"paths": pattern_of(fullest, field)}) for field in meanings]
    return Question(
        f"The files differ by {listed(differing) or 'their endings'}, and nothing says what that "
        f"means. {who}",
        answers if differing else [],
    )
