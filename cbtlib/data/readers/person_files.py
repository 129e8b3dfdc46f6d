"""Whose each file is and which view it holds, where a file holds one person and no pattern says.

Only known words act: a BIDS subject or session, a hemisphere, a measure. The other words that
differ between the files make up the ID. If a person then has two files for one view, we ask.
"""

import re
from collections import Counter, defaultdict
from itertools import combinations_with_replacement
from pathlib import Path

from cbtlib.data import names, scan_ids
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers.path_words import (
    ENTITY,
    MEANINGS,
    WORD,
    Name,
    Piece,
    cut_up,
    hemisphere_of,
    pattern_of,
    recast,
    words,
)
from cbtlib.data.readers.patterns import Fields
from cbtlib.data.study import listed
from cbtlib.options import Options

Names = dict[Path, Name]


def named_for_a_person(paths: list[Path], options: Options) -> set[Path]:
    """The files whose paths hold an ID: of a usual form, or one that the participants list."""
    if "{" in (options.paths or ""):
        return set(paths) if "{subject}" in str(options.paths) else set()
    named = cut_up(paths)
    counts = Counter(word for name in named.values() for word in words(name, "open"))
    ids = {word for word, n in counts.items() if _is_usual_id(word) and n <= len(paths) / 2}
    ids |= {word for word in _listed_ids(options) if not word.isdecimal()}
    return {
        path
        for path, name in named.items()
        if words(name, "subject") or ids.intersection(words(name, "open", "same"))
    }


def fields_of(paths: list[Path], options: Options) -> dict[Path, Fields]:
    """The subject, view, hemisphere and session of each file. Strangers to BIDS names get none."""
    named = cut_up(paths)
    in_bids = [path for path, name in named.items() if words(name, "subject")]
    if len(in_bids) > len(named) / 2:
        named = _with_views(cut_up(in_bids), options)
        subjects = {path: words(name, "subject")[-1] for path, name in named.items()}
    else:
        named = _with_views(named, options)
        subjects = _subjects(named, _listed_ids(options))
        named = {
            path: recast(named[path], WORD.findall(subjects[path]), "subject") for path in named
        }

    views = _varying(named, "view")
    told = {}
    for path, name in named.items():
        told[path] = {
            "subject": subjects[path],
            "view": "_".join(word for word in words(name, "view") if word in views),
            "hemisphere": hemisphere_of(name),
            "session": "_".join(words(name, "session")),
        }
    _ask_about_twins(told, named, views)
    _ask_about_unknown_views(told, named, views)
    return told


def _is_usual_id(word: str) -> bool:
    return bool(names.ID_WORD.fullmatch(word.lower()))


def _listed_ids(options: Options) -> set[str]:
    table = options.participants
    return set() if table is None else {names.subject_key(str(i)) for i in table.index}


def _varying(named: Names, role: str) -> set[str]:
    """The words of a role that some of the paths lack."""
    counts = Counter(word for name in named.values() for word in words(name, role))
    return {word for word, count in counts.items() if count < len(named)}


def _with_views(named: Names, options: Options) -> Names:
    """A word is a view too if the user names it, or if it always goes with a known measure.

    So "mean" belongs to the view if the files end in fa and in mean_length.
    """
    files_with = defaultdict(set)
    for path, name in named.items():
        for word in words(name, "view", "open"):
            files_with[word].add(path)
    by_measure = [files_with[word] for word in _varying(named, "view")]
    views = {word for word, files in files_with.items() if len(files) > 1 and files in by_measure}
    views |= set(options.measures or [])
    return {
        path: recast(name, views.intersection(words(name, "open")), "view")
        for path, name in named.items()
    }


def _subjects(named: Names, listed_ids: set[str]) -> dict[Path, str]:
    """Each file's ID, for paths that are not named as in BIDS."""
    stretches = {path: _stretches(name) for path, name in named.items()}
    if not any(stretches.values()):  # The files are all one person's.
        numbered = [word for word in words(next(iter(named.values())), "same") if _has_digit(word)]
        return dict.fromkeys(named, numbered[0] if numbered else "1")

    from_list = {path: _listed_stretch(found, listed_ids) for path, found in stretches.items()}
    texts = {
        path: [_text(stretch) for stretch in found] or ["1"] for path, found in stretches.items()
    }
    _ask_about_strangers({path: texts[path] for path in named if not from_list[path]}, named)
    place = _place_of_ids(list(texts.values()))
    ids = {path: found[min(place, len(found) - 1)] for path, found in texts.items()}
    people = _without_endings([ids[path] for path in named if not from_list[path]])
    return {path: from_list[path] or people[ids[path]] for path in named}


def _has_digit(text: str) -> bool:
    return any(character.isdigit() for character in text)


def _text(pieces: Name) -> str:
    return "".join(piece.text for piece in pieces)


def _stretches(name: Name) -> list[Name]:
    """The runs of words, between folders and known words, that hold a word which differs.

    A run keeps the words before that one, as NYU in NYU_01, but not those after it.
    """
    runs: list[Name] = [[]]
    for piece in name:
        if piece.text == "/" or piece.role not in ("gap", "same", "open", "subject"):
            runs.append([])
        elif runs[-1] or piece.role != "gap":
            runs[-1].append(piece)
    stretches = []
    for run in runs:
        if not words(run, "open", "subject"):
            continue
        while run[-1].role == "gap" or (run[-1].role == "same" and not run[-1].text.isdecimal()):
            run.pop()
        stretches.append(run)
    return stretches


def _listed_stretch(stretches: list[Name], listed_ids: set[str]) -> str:
    """The longest sequence of words that the participants list as an ID, if there is one."""
    found = [""]
    for stretch in stretches if listed_ids else []:
        for first, last in combinations_with_replacement(range(len(stretch)), 2):
            pieces = stretch[first : last + 1]
            if words(pieces, "open", "subject") and names.subject_key(_text(pieces)) in listed_ids:
                found.append(_text(pieces))
    return max(found, key=len)


def _place_of_ids(texts: list[list[str]]) -> int:
    """Which of a path's stretches is the ID: in site1/P01/scan.csv it is the second."""

    def merit(place: int) -> tuple[bool, bool, int]:
        values = {found[min(place, len(found) - 1)] for found in texts}
        if all(map(_is_usual_id, values)):
            return True, True, 0  # The first such one wins.
        return False, all(map(_has_digit, values)), len(values)

    return max(range(max(map(len, texts))), key=merit)


def _without_endings(ids: list[str]) -> dict[str, str]:
    """If the IDs form a grid, as P01_on and P01_off do, the part of each that names the person."""
    distinct = list(dict.fromkeys(ids))
    pairs = scan_ids.as_grid(distinct, scan_ids.WHOLE_WORD_FORMS)
    if pairs is None:
        # Where the other files' IDs are 01 and 02, AD_01 is 01 beside an unknown word.
        plain = set(distinct)
        return {i: next((word for word in WORD.findall(i) if word in plain), i) for i in distinct}
    stems, endings = zip(*pairs, strict=True)

    def merit(side: tuple[str, ...]) -> tuple[bool, ...]:
        return all(side), all(map(_has_digit, side)), all(map(_is_usual_id, side))

    return dict(zip(distinct, max(stems, endings, key=merit), strict=True))


def _ask_about_strangers(texts: dict[Path, list[str]], named: Names) -> None:
    """Among numbered files, one without a number may be a person called Max, or their mean."""
    strangers = [path for path, found in texts.items() if not any(map(_has_digit, found))]
    if not 0 < len(strangers) < len(named) / 3:
        return
    usual = next(iter(cut_up(set(named) - set(strangers)).values()))
    numbered = "".join(_as_wildcard(piece) for piece in usual)
    everyone = pattern_of(named[strangers[0]], "subject")
    raise Question(
        f"Most files are named by a number, but not {listed(path.name for path in strangers)}.",
        [
            Answer("only the numbered files are people", {"paths": numbered}),
            Answer("every file is a person", {"paths": everyone}),
        ],
    )


def _as_wildcard(piece: Piece) -> str:
    if piece.role in ("gap", "same"):
        return piece.text
    return "*[0-9]*" if piece.role == "open" and _has_digit(piece.text) else "*"


def _ask_about_twins(told: dict[Path, Fields], named: Names, views: set[str]) -> None:
    """Ask what the open words mean, if two files have the same subject, view, side and session."""
    alike = defaultdict(list)
    for path, fields in told.items():
        alike[tuple(fields.values())].append(named[path])
    twins = max(alike.values(), key=len)
    differing = sorted({word for name in twins for word in words(name, "open")})
    if len(twins) < 2 or not differing:
        return

    # A measure that every file has, such as the folder dwi, stays in the pattern as it is.
    twins = [recast(name, set(words(name, "view")) - views, "same") for name in twins]
    fullest = max(twins, key=len)
    # BIDS's entities and CONN's conditions describe a scan, and never make another person.
    are_entities = all(re.match(rf"{ENTITY}|Condition\d", word) for word in differing)
    meanings = _meanings(fullest, may_be_groups=not are_entities)
    answers = []
    are_atlases = any(word.startswith(("seg-", "atlas-", "space-")) for word in differing)
    if all(words(name, "open") for name in twins) and not are_atlases:
        answers = [Answer(meanings[f], {"paths": pattern_of(fullest, f)}) for f in meanings]
    if are_entities:
        for name in twins[:4]:
            only = listed(words(name, "open")) or "the others"
            answers.append(Answer(f"you want only {only}", {"paths": pattern_of(name, "same")}))
    else:
        whole = {"paths": pattern_of(fullest, "subject")}
        if not answers:  # Some files have no such word, so it can only be part of the ID.
            answers.append(Answer("they are repeated scans", whole | {"session": "first"}))
        answers.append(Answer("they belong to the ID", whole | {"session": "none"}))
    subject = "_".join(words(fullest, "subject"))
    raise Question(
        f"The files of {subject} differ by {listed(differing)}, and nothing says what that means.",
        answers,
    )


def _meanings(name: Name, may_be_groups: bool = True) -> dict[str, str]:
    """What the open words may be. Those after a BIDS subject cannot make it another person."""
    first = words(name, "subject", "open")[0]
    if may_be_groups and not first.startswith("sub-"):
        return MEANINGS
    return {field: meaning for field, meaning in MEANINGS.items() if field != "group"}


def _ask_about_unknown_views(told: dict[Path, Fields], named: Names, views: set[str]) -> None:
    """Ask if some files name a known measure, and others have an unknown word in its place."""
    unknown = [named[path] for path, fields in told.items() if not fields["view"]]
    if not views or not unknown:
        return
    name = recast(unknown[0], words(unknown[0], "view"), "same")
    meanings = _meanings(name) if words(name, "open") else {}
    answers = [Answer(meanings[field], {"paths": pattern_of(name, field)}) for field in meanings]
    whole = {"paths": pattern_of(name, "subject"), "session": "none"}
    raise Question(
        f"Some files seem to be of {listed(sorted(views))}, but others name no known measure, such "
        f"as {_text(name)}.",
        [*answers, Answer("these words belong to the ID", whole)],
    )
