"""Keeping one scan of each person: that of the stated session, or else asking which."""

import re
from collections import Counter, defaultdict
from functools import lru_cache

from cbtlib.data import names
from cbtlib.data.parts import Part, Record
from cbtlib.data.questions import Answer, Question
from cbtlib.data.scan_ids import UNLABELLED, Scan, scans_of
from cbtlib.data.study import listed
from cbtlib.options import Options

OTHER_SCAN = "not the chosen scan of its person"
#: Labels that say that a scan came first, whatever their place in the alphabet.
EARLY = re.compile(rf"(?i)pre|before|base|^(bl|sc|test|{UNLABELLED})$")
#: Units in which labels such as 6mo and 1yr count time.
DAYS = {"d|days?": 1, "w|wks?|weeks?": 7, "m|mos?|months?": 30.4, "y|yrs?|years?": 365}


def choose(
    ids: list[str],
    scans: list[Scan],
    wanted: list[str],
    options: Options,
    shared: dict[str, set[str]] | None = None,
) -> dict[int, str]:
    """The rows to keep, one for each person who has a wanted session, with their new IDs.

    A session that is `shared` by all of a person's views is preferred to one that is not.
    """
    if not any(scan.session for scan in scans):
        return dict(enumerate(ids))
    by_person: dict[str, dict[int, str]] = defaultdict(dict)
    for row, (person, session, _) in enumerate(scans):
        by_person[names.subject_key(person)][row] = session or UNLABELLED

    kept = {}
    for person, sessions in by_person.items():
        rows = list(sessions)
        if wanted:
            in_all = (shared or {}).get(person, set())
            preferred = {row: label for row, label in sessions.items() if label in in_all}
            rows = _wanted_rows(preferred or sessions, wanted) or _wanted_rows(sessions, wanted)
        if len({sessions[row] for row in rows}) > 1:
            raise _which_session(rows, ids, scans, len(by_person), options)
        longitudinal = [row for row in rows if ".long." in ids[row]]
        for row in longitudinal or rows:
            kept[row] = scans[row].person if wanted or longitudinal else ids[row]
    if not kept:
        found = sorted({scan.session or UNLABELLED for scan in scans})
        raise ValueError(f"There is no session {listed(wanted)}; found {listed(found)}.")
    return kept


def _wanted_rows(sessions: dict[int, str], wanted: list[str]) -> list[int]:
    """One person's rows for the first of the wanted sessions that they have."""
    for label in wanted:
        if label == "first":
            label = min(sessions.values(), key=_in_order)
        exact = [row for row, session in sessions.items() if session == label]
        within = [row for row, session in sessions.items() if _words(label) <= _words(session)]
        if exact or within:
            return exact or within
    return []


def same_session(first: str, second: str) -> bool:
    """Whether two labels mean one session, as 2 and ses-02_run-1 do."""
    return _words(first) <= _words(second) or _words(second) <= _words(first)


def _in_order(label: str) -> tuple[bool, float, str]:
    """So that labels sort by their time or numbers, after any that says that it came first."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(9), label)
    number = re.search(r"\d+", label)
    words = re.findall("[a-z]+", label.lower())
    units = [days for unit, days in DAYS.items() if any(re.fullmatch(unit, word) for word in words)]
    days = int(number[0]) * units[0] if number and units else 0
    return not EARLY.search(label), days, padded


@lru_cache(1024)
def _words(label: str) -> frozenset[str]:
    """So that 1 chooses ses-01, and also ses-01_run-2."""
    words = re.split("[_/]", label.lower())
    return frozenset(re.sub(r"^(ses-|acq-)?0*(?=.)", "", word) for word in words)


def session_answers(sessions: list[str], n_people: int, options: Options) -> list[Answer]:
    """The sessions that most people have, the earliest first; or else each person's first."""
    counts = Counter(session or UNLABELLED for session in sessions)
    common = [label for label, count in counts.items() if count > n_people / 2]
    common.sort(key=lambda label: (label == UNLABELLED, _in_order(label)))
    stated = "none," if options.ids_are_people else ""
    answers = [Answer(f"you want {label}", {"session": stated + label}) for label in common[:3]]
    if max(counts.values()) < n_people and not (options.wanted_sessions and answers):
        answers.append(Answer("you want each person's first", {"session": stated + "first"}))
    return answers


def _which_session(
    rows: list[int], ids: list[str], scans: list[Scan], n_people: int, options: Options
) -> Question:
    sessions = [scan.session for scan in scans]
    if named := [label for label in options.wanted_sessions if label != "first"]:
        sessions = [
            s for s in sessions if any(same_session(s, label) for label in named)
        ] or sessions
    labels = sorted({session or UNLABELLED for session in sessions})
    answers = session_answers(sessions, n_people, options)
    own_ids = list(dict.fromkeys(ids[row] for row in rows))
    is_known = all(scans[row].is_known for row in rows)
    if is_known:
        cause = f"Found several sessions of {scans[rows[0]].person} ({listed(labels)})"
    else:
        cause = f"{listed(own_ids, 3)} may be several sessions of one person ({listed(labels)})"
    if len(own_ids) > 1:
        people = Answer("these are different people", {"session": "none"})
        # Studies seldom have more sessions than people, or as many as ten.
        is_likelier = not is_known and len(labels) > min(max(n_people, 3), 9)
        answers.insert(0 if is_likelier else len(answers), people)
    return Question(f"{cause}, and a person may count only once.", answers)


def one_scan_each(parts: list[Part], options: Options, record: Record) -> list[Part]:
    """The parts with one scan of each person. Every other scan goes on the record."""
    by_view = defaultdict(list)
    for part in parts:
        by_view[part.view, part.hemisphere].append(part)
    ids = {view: [i for part in alike for i in part.ids] for view, alike in by_view.items()}
    scans = {view: scans_of(ids[view], _session_columns(by_view[view]), options) for view in ids}
    has_sessions = any(scan.session for found in scans.values() for scan in found)
    shared = _shared_sessions(list(scans.values())) if has_sessions else {}

    chosen = []
    for view, alike in by_view.items():
        kept = choose(ids[view], scans[view], options.wanted_sessions, options, shared)
        _record_the_others(ids[view], scans[view], kept, options, record)
        _record_sessions([scans[view][row] for row in kept], record)
        chosen += _with_rows(alike, kept)

    about_people = [] if options.participants is None else list(options.participants)
    has_sessions |= "session" in map(names.standard_name, about_people)
    if options.wanted_sessions and not has_sessions:
        raise ValueError(
            "The data name no sessions, in their IDs or in a column. If the files' names do, "
            "paths= (--paths) says where, with the field {session}. Head a column of them session."
        )
    return chosen


def _shared_sessions(views: list[list[Scan]]) -> dict[str, set[str]]:
    """For each person, the sessions that every view of theirs has."""
    shared: dict[str, set[str]] = {}
    for scans in views:
        held = defaultdict(set)
        for person, session, _ in scans:
            held[names.subject_key(person)].add(session or UNLABELLED)
        for person, sessions in held.items():
            shared[person] = shared.get(person, sessions) & sessions
    return shared


def _record_sessions(kept: list[Scan], record: Record) -> None:
    """Note each person's session, and whether another view of theirs came from another."""
    for person, session, _ in kept:
        earlier = record.sessions.get(names.subject_key(person), "")
        visits = [re.sub(r"_?run-[^_]+", "", label) for label in (session, earlier)]
        if all(visits) and not same_session(*visits):
            record.choices.append("some subjects' views come from different sessions")
        if session:
            record.sessions[names.subject_key(person)] = session


def _session_columns(parts: list[Part]) -> dict[str, list[str]]:
    """The columns of sessions, down all the parts."""
    headings = dict.fromkeys(heading for part in parts for heading in part.covariates)
    return {
        heading: [cell for p in parts for cell in p.covariates.get(heading, [""] * len(p.values))]
        for heading in headings
        if names.standard_name(heading) == "session"
    }


def _with_rows(parts: list[Part], kept: dict[int, str]) -> list[Part]:
    """The parts with only the kept rows, which are numbered down all of them."""
    chosen, first = [], 0
    for part in parts:
        rows = {row: kept[first + row] for row in range(len(part.values)) if first + row in kept}
        if rows:
            chosen.append(part.take(rows))
        first += len(part.values)
    return chosen


def _record_the_others(
    ids: list[str], scans: list[Scan], kept: dict[int, str], options: Options, record: Record
) -> None:
    if len(kept) == len(ids):
        return
    counted = {names.subject_key(scans[row].person) for row in kept}
    for row, (person, session, is_known) in enumerate(scans):
        if row in kept:
            continue
        if names.subject_key(person) not in counted:
            counted.add(names.subject_key(person))
            record.left_out[person] = f"no session {listed(options.wanted_sessions)}"
        elif not is_known:
            # Only the user's word makes this ID that person, so it is shown as one left out.
            record.left_out[ids[row]] = OTHER_SCAN
        else:
            name = ids[row] if ids[row] != person else f"{person} ({session or UNLABELLED})"
            record.set_aside[name] = OTHER_SCAN
