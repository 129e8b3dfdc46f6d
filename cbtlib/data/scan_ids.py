"""Whose scan each row is, and of which session.

Two rows are known to be one person if they have the same BIDS label, or the same ID beside a
column of sessions. IDs that form a grid of stems and endings may be too, and are marked as unsure.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cbtlib.data import names
from cbtlib.options import Options

Pair = tuple[str, str]  #: an ID's stem and ending, or its person and session

#: The session of a scan that names none, beside others that do.
UNLABELLED = "unlabelled"
#: An ID that ends in a BIDS session or run, in OASIS's count of days, or in a date.
LABELLED = re.compile(
    r"(.+?)[-_./ ]((?:ses|run)-.+|MR_d\d{4})|(.*?\d.*?)[-_./ ]((?:19|20)\d\d-?[01]\d-?[0-3]\d)"
)
#: Where an ID may part into a stem and an ending: after its first number, or its last separator.
WHOLE_WORD_FORMS = (r"(.*?\d)[-_. ]+\(?(.+?)\)?", r"(.+)[-_. ](.+)")
FORMS = (*WHOLE_WORD_FORMS, r"(.*\d)([A-Za-z]+\d{0,2})")
#: Stems that name a visit, as in t1_P01.
VISIT = re.compile(r"(?i)(t|tp|v|ses|session|visit|time|scan|wave)\d+|pre|before|base(line)?|bl")


class Scan(NamedTuple):
    """One row's person and session."""

    person: str
    session: str
    is_known: bool = True  #: False if only a grid of IDs suggests that the row is this person's


def split_scan(identifier: str) -> Pair:
    """The person and the session that an ID is known to name. ``A_t1.long.A`` is A at t1.

    Examples
    --------
    >>> from cbtlib.data.scan_ids import split_scan
    >>> split_scan("sub-01_acq-mprage"), split_scan("NYU_0050952")
    (('sub-01', 'acq-mprage'), ('NYU_0050952', ''))
    """
    scan, _, base = identifier.rstrip("/").partition(".long.")
    if found := names.BIDS_SUBJECT.search(scan):
        person, session = scan[: found.end()], scan[found.end() :].strip("-_./ ")
        if session or not base:
            return person, session
    if found := LABELLED.fullmatch(scan):
        return found[1] or found[3], found[2] or found[4]
    if base:
        return base, scan.removeprefix(base).strip("-_.")
    return identifier, ""


def person_key(identifier: str) -> str:
    """What all scans of one person are known to share."""
    return names.subject_key(split_scan(identifier)[0])


def as_grid(ids: Sequence[str], forms: Sequence[str] = FORMS) -> list[Pair] | None:
    """The IDs' stems and endings, if both recur, as in P01_on, P01_off, P02_on; else None."""
    for form in forms:
        pairs = _split_by(form, ids)
        stems = Counter(stem for stem, _ in pairs)
        endings = Counter(ending for _, ending in pairs)
        in_grid = [pair for pair in pairs if stems[pair[0]] > 1 and endings[pair[1]] > 1]
        # Among many endings, a few such IDs are chance.
        if in_grid and (len(endings) < 10 or len(in_grid) > len(pairs) / 2):
            return pairs
        # Where most IDs have no ending, even one stem that recurs stands out.
        repeated = [ending for stem, ending in pairs if stems[stem] > 1]
        are_serial_numbers = all(re.fullmatch(r"\d{3,}", ending) for ending in repeated)
        if form == forms[0] and endings[""] > len(pairs) / 2 and not are_serial_numbers:
            return pairs
    return None


def _split_by(form: str, ids: Sequence[str]) -> list[Pair]:
    matches = map(re.compile(form).fullmatch, ids)
    return [(m[1], m[2]) if m else (whole, "") for m, whole in zip(matches, ids, strict=True)]


def _numbered_within_sites(pairs: list[Pair]) -> bool:
    """Whether the IDs are like NYU_01, site2_1 or 12_004: a few sites, each counting its people."""
    stems, endings = ({pair[side] for pair in pairs} for side in (0, 1))
    are_counts = all(re.fullmatch(r"(?!(19|20)\d\d$)\d+", ending) for ending in endings)
    if not are_counts or len(endings) <= len(stems) or any(map(VISIT.fullmatch, stems)):
        return False
    are_words = all(re.fullmatch(r"(?i)\D+|(site|cent(re|er)|group)\d+", stem) for stem in stems)
    return are_words or min(map(len, endings)) > 2


@lru_cache(2)  # Each view of a study has the same IDs.
def _scans_in_ids(ids: tuple[str, ...], wanted: tuple[str, ...], may_ask: bool) -> list[Scan]:
    """Each ID's person and session: as far as is known, and then by any grid of the people."""
    # A longitudinal run also tells whose scan it started from, whatever that scan is called.
    origins = {i.partition(".long.")[0]: split_scan(i) for i in ids if ".long." in i}
    known = [origins.get(identifier) or split_scan(identifier) for identifier in ids]
    people = list(dict.fromkeys(person for person, _ in known if "sub-" not in person))
    has_labels = any(session for _, session in known)
    pairs = None if has_labels else _split_as_wanted(people, wanted)
    if pairs is None and (may_ask or "first" in wanted):
        pairs = _doubtful_grid(people)
    further = dict(zip(people, pairs, strict=True)) if pairs else {}
    scans = []
    for person, session in known:
        stem, ending = further.get(person, (person, ""))
        scans.append(Scan(stem, _joined(ending, session), is_known=not ending))
    return scans


def _joined(*labels: str) -> str:
    return "_".join(dict.fromkeys(label for label in labels if label))


def _split_as_wanted(ids: list[str], wanted: tuple[str, ...]) -> list[Pair] | None:
    """The split of the IDs that finds a session which the user has named, before or after."""
    labels = {label.lower() for label in wanted}
    if not labels - {"first", UNLABELLED}:
        return None
    grid = as_grid(ids)
    for pairs in [grid] if grid else [_split_by(form, ids) for form in FORMS]:
        if any(ending.lower() in labels for _, ending in pairs):
            return pairs
        if any(stem.lower() in labels and ending for stem, ending in pairs):
            return _swapped(pairs)
    return None


def _doubtful_grid(ids: list[str]) -> list[Pair] | None:
    pairs = as_grid(ids)
    if pairs is None or _numbered_within_sites(pairs):
        return None
    stems = {stem for stem, _ in pairs}
    ends_in_the_person = all(names.ID_WORD.fullmatch(ending.lower()) for _, ending in pairs)
    starts_with_a_person = any(names.ID_WORD.fullmatch(stem.lower()) for stem in stems)
    if any(map(VISIT.fullmatch, stems)) or (ends_in_the_person and not starts_with_a_person):
        return _swapped(pairs)
    return pairs


def _swapped(pairs: list[Pair]) -> list[Pair]:
    """For IDs that begin with their session, such as t1_P01."""
    return [(ending, stem) if ending else (stem, "") for stem, ending in pairs]


def scans_of(
    ids: list[str], columns: dict[str, list[str]], options: Options, may_ask: bool = True
) -> list[Scan]:
    """Each row's person and session, from its ID and from any of the `columns` that holds sessions.

    Without `may_ask`, a grid of IDs is split only if the user names one of its sessions.
    """
    cells = _column_of_sessions(columns, options.wanted_sessions) or [""] * len(ids)
    if options.ids_are_people:
        return list(map(Scan, ids, cells))
    if len(set(ids)) < len(ids) and len(set(cells)) > 1:  # The column tells the scans apart.
        in_ids = [Scan(*split_scan(identifier)) for identifier in ids]
    else:
        unfound = () if any(cells) else tuple(options.wanted_sessions)
        in_ids = _scans_in_ids(tuple(ids), unfound, may_ask)
    return [
        scan._replace(session=_joined(scan.session, cell)) if cell else scan
        for scan, cell in zip(in_ids, cells, strict=True)
    ]


def _column_of_sessions(columns: dict[str, list[str]], wanted: list[str]) -> list[str]:
    """Of several such columns, as ADNI has, the first that holds a wanted session."""
    found = [cells for name, cells in columns.items() if names.standard_name(name) == "session"]
    holding = [cells for cells in found if set(wanted).intersection(cells)]
    return next(iter(holding + found), [])
