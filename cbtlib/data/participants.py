"""Who is who: reading the participants, and finding each subject's row among them."""

import re
from collections import defaultdict
from typing import Any

import pandas as pd

from cbtlib.data import names, scan_ids, scans
from cbtlib.data.parts import Part, Record
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers import identifiers
from cbtlib.data.readers.cells import Grid
from cbtlib.data.readers.grids import grids_of
from cbtlib.data.study import counted, listed, repeats
from cbtlib.options import Options


def read_participants(source: Any, options: Options) -> pd.DataFrame:
    """A file or DataFrame as text, indexed by subject ID if it has a column of them."""
    header, *rows = _from_the_header_down(grids_of(source), options)
    table = pd.DataFrame(rows, columns=header, dtype=object)
    keys = identifiers.candidates(header, rows, options)
    if not keys:
        return table
    # Further along a row, a column with no usual heading holds IDs only if the data have them.
    leads = keys[0] == 0 or (keys[0] == 1 and identifiers.is_counter_heading(header[0]))
    is_usual = names.id_column(header, options.id_column) is not None
    if leads or is_usual or identifiers.is_called_id(header[keys[0]]):
        return _indexed_by(table, keys[0])
    return table


def _from_the_header_down(grids: list[Grid], options: Options) -> Grid:
    """Notes may stand above the header, or on a sheet of their own."""
    starts = [grid[top:] for grid in grids for top in range(min(len(grid), 10))]
    grouping = names.simple(options.group_by or "")
    with_groups = [grid for grid in starts if grouping and grouping in map(names.simple, grid[0])]
    with_ids = [grid for grid in starts if names.id_column(grid[0], options.id_column) is not None]
    return (with_groups + with_ids + grids)[0]


def _indexed_by(table: pd.DataFrame, column: int) -> pd.DataFrame:
    return table.set_index(table.iloc[:, column]).drop("", errors="ignore")


def has_ids(table: pd.DataFrame) -> bool:
    """Whether a table from `read_participants` has a column of IDs."""
    return not isinstance(table.index, pd.RangeIndex)


def everything_about(
    subjects: list[str], parts: list[Part], options: Options, record: Record
) -> pd.DataFrame:
    """What is known of each subject, as text, from the participants and beside the regions."""
    beside = _beside_the_regions(subjects, parts)
    if (table := options.participants) is None:
        return beside
    numbered = [str(row + 1) for row in range(len(table))]
    if not has_ids(table) and subjects == numbered:
        table = table.set_axis(subjects)
    else:
        table = _matched(subjects, table, options, record)

    def meaning(heading: str) -> str:
        return names.standard_name(heading) or names.simple(heading)

    given = set(map(meaning, table))
    further = [heading for heading in beside if meaning(heading) not in given]
    return pd.concat([table, beside[further]], axis=1)


def _beside_the_regions(subjects: list[str], parts: list[Part]) -> pd.DataFrame:
    """The tables' other columns. Where two tables disagree, the first one counts."""
    columns: dict[str, dict[str, str]] = {}
    for part in reversed(parts):
        for heading, cells in part.covariates.items():
            known = {subject: cell for subject, cell in zip(part.ids, cells, strict=True) if cell}
            columns.setdefault(heading, {}).update(known)
    return pd.DataFrame(columns, subjects, dtype=object)


def _matched(
    subjects: list[str], table: pd.DataFrame, options: Options, record: Record
) -> pd.DataFrame:
    """A row for each subject, which is empty if the participants do not list them."""
    table, rows = rows_of(subjects, table, options, record)
    if options.group_by:
        for subject in subjects:
            if subject not in rows:
                record.left_out.setdefault(subject, "not among the participants")
    accounted_for = {scan_ids.person_key(subject) for subject in [*subjects, *record.left_out]}
    unused = table.index.delete(list(set(rows.values()))).unique()
    if without_data := [name for name in unused if scan_ids.person_key(name) not in accounted_for]:
        how_many = counted(len(without_data), "row")
        record.notes.append(
            f"{how_many} of the participants had no data: {listed(without_data, 5)}"
        )
    found = table.iloc[list(rows.values())].set_axis(list(rows))
    return found.drop(columns=table.index.name).reindex(subjects)


def rows_of(
    subjects: list[str], table: pd.DataFrame, options: Options, record: Record
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The participants, indexed by the column that holds the data's IDs, and each subject's row."""
    first_heading = table.index.name
    table = _of_kept_sessions(table, record.sessions, options)
    found = _rows_by_id(subjects, list(table.index), options) if has_ids(table) else {}
    if not found:
        table = _indexed_by(table, _column_with_ids(subjects, table, options))
        found = _rows_by_id(subjects, list(table.index), options)
    if twice := [subject for subject, rows in found.items() if len(rows) > 1]:
        raise _several_rows(twice, table, options)
    rows = {subject: found[subject][0] for subject in found}

    # The data may be matched by a column of scans, while the first column names the person.
    names_people = first_heading is not None and names.id_column([first_heading]) is not None
    if names_people and not options.ids_are_people:
        people = table[[first_heading]].iloc[list(rows.values()), 0]
        if again := repeats(people):
            raise Question(
                f"Found several scans of {listed(again)}. Keep one for each person.",
                [Answer("each scan should count as a person", {"session": "none"})],
            )
    return table, rows


def _scans_in(table: pd.DataFrame, options: Options) -> list[scan_ids.Scan]:
    columns = {str(heading): list(cells) for heading, cells in table.items()}
    return scan_ids.scans_of(list(table.index), columns, options, may_ask=False)


def _of_kept_sessions(
    table: pd.DataFrame, sessions: dict[str, str], options: Options
) -> pd.DataFrame:
    """The rows of each person's own scan, or else of the wanted session; or those with none."""
    if not has_ids(table) or not (sessions or options.wanted_sessions):
        return table
    found = _scans_in(table, options)
    own, without_session = {}, {}
    for row, (person, session, _) in enumerate(found):
        scanned = sessions.get(names.subject_key(person))
        if session and scanned and scans.same_session(session, scanned):
            own[row] = person
        elif not (session and scanned):
            without_session[row] = person
    if own:
        settled = set(own.values())
        kept = own | {row: who for row, who in without_session.items() if who not in settled}
    elif options.wanted_sessions:
        wanted = [*options.wanted_sessions, scan_ids.UNLABELLED]
        kept = scans.choose(list(table.index), found, wanted, options)
    else:
        return table
    return table.iloc[list(kept)].set_axis(pd.Index(list(kept.values()), name=table.index.name))


def _rows_by_id(subjects: list[str], ids: list[str], options: Options) -> dict[str, list[int]]:
    """The rows of each subject who has any. A scan takes its own row, or else its person's."""
    by_id = defaultdict(list)
    for row, identifier in enumerate(ids):
        by_id[names.subject_key(identifier)].append(row)
    found = {subject: by_id.get(names.subject_key(subject), []) for subject in subjects}
    unlisted = [subject for subject, rows in found.items() if not rows]
    if unlisted and not options.ids_are_people:
        by_person = defaultdict(list)
        for row, identifier in enumerate(ids):
            by_person[scan_ids.person_key(identifier)].append(row)
        for subject in unlisted:
            stem = re.sub(r"(?<=\d)[-_. ][A-Za-z]\w*$", "", subject)  # P01 in P01_t1
            rows = by_person.get(scan_ids.person_key(subject)) or by_id.get(names.subject_key(stem))
            found[subject] = rows or []
    return {subject: rows for subject, rows in found.items() if rows}


def _column_with_ids(subjects: list[str], table: pd.DataFrame, options: Options) -> int:
    """Another column that holds the data's IDs, as FILE_ID does in ABIDE's table."""
    counts = [len(_rows_by_id(subjects, list(cells), options)) for _, cells in table.items()]
    best = counts.index(max(counts))
    heading = str(table.columns[best])
    # Plain numbers could match any column by chance, such as a score.
    are_numbers = all(names.subject_key(subject).isdecimal() for subject in subjects)
    is_sure = names.id_column([heading]) is not None or identifiers.is_called_id(heading)
    is_stated = options.id_column is not None and table.index.name == options.id_column
    if counts[best] and (is_sure or not are_numbers) and not is_stated:
        return best

    answers = []
    if counts[best] > len(subjects) / 2 and not is_stated:
        answers.append(Answer(f"{heading} holds the IDs", {"id_column": heading}))
    if not has_ids(table):
        cause = "The participants have no column of IDs. Add one headed participant_id."
    else:
        cause = (
            f"No subject ID in the data ({listed(subjects, 3)}) is among the participants "
            f"({listed(table.index, 3)}). IDs are compared as text, so 007 is not 7."
        )
    raise Question(cause, answers)


def _several_rows(subjects: list[str], table: pd.DataFrame, options: Options) -> Question:
    found = _scans_in(table, options)
    sessions = [scan.session for scan in found]
    n_people = len({scan.person for scan in found})
    return Question(
        f"The participants have more than one row for {listed(map(names.subject_key, subjects))}. "
        "Keep one for each.",
        scans.session_answers(sessions, n_people, options) if any(sessions) else [],
    )
