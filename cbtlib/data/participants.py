"""Who is who: the participants file, its standard columns, and each subject's group."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from cbtlib.data import blocks, checks, names, scans
from cbtlib.data.readers.cells import MISSING, ascend, grids_of, is_number, to_numbers
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options

SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
ZYGOSITIES = {"mz": "MZ", "monozygotic": "MZ", "identical": "MZ"}
ZYGOSITIES |= {"dz": "DZ", "dizygotic": "DZ", "fraternal": "DZ"}
#: The usual spellings in the standard columns that have them.
SYNONYMS = {"sex": SEXES, "zygosity": ZYGOSITIES}


def read_participants(source: Any, options: Options) -> pd.DataFrame:
    """A file or DataFrame as text, indexed by subject ID if it has a column of them."""
    grids, wanted = grids_of(source), names.simple(options.group_by or "")
    # Notes may stand above the header, or on a sheet of their own.
    starts = [grid[top:] for grid in grids for top in range(min(len(grid), 10))]
    grouped = [grid for grid in starts if wanted and wanted in map(names.simple, grid[0])]
    identified = [grid for grid in starts if names.id_column(grid[0]) is not None]
    header, *rows = (grouped + identified + grids)[0]
    table = pd.DataFrame(rows, columns=header, dtype=object)
    key = names.id_column(header, options.id_column)
    if key is None and (names.simple(header[0]) == wanted or names.standard_name(header[0])):
        return table
    counter = re.fullmatch(names.COUNTER, names.simple(header[0])) and ascend(
        list(table.iloc[:, 0])
    )
    if key is None and counter and len(header) > 2 and not names.standard_name(header[1]):
        key = int(table.iloc[:, 1].is_unique)  # A row counter stands before the IDs.
    return _by(table, key or 0)


def _by(table: pd.DataFrame, column: int) -> pd.DataFrame:
    return table.set_index(table.iloc[:, column]).drop("", errors="ignore")


def match(subjects: list[str], table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The participants' rows, under the data's own ID for each person who has data."""
    person = names.subject_key if options.session == ["none"] else scans.person_key
    people, owners = set(map(person, subjects)), str(table.index.name)
    if options.session not in ([], ["none"]):
        sessions = scans.sessions_in({str(c): list(v) for c, v in table.items()}, len(table))
        kept = scans.choose(list(table.index), sessions, [*options.session, scans.UNLABELLED])
        table = table.iloc[list(kept)].set_axis(list(kept.values()))
    if not people & set(map(person, table.index)):
        shared = [len(people & set(map(person, cells))) for _, cells in table.items()]
        best = str(table.columns[np.argmax(shared)])
        # Plain numbers could match any column by chance, such as a row counter.
        sure = names.id_column([best]) is not None or not all(map(str.isdecimal, people))
        if not (max(shared) and sure) or owners == options.id_column:
            hint = f" The column {best} has some: id_column= (--id-column '{best}')."
            raise ValueError(
                f"No subject ID in the data ({listed(subjects, 3)}) is among the participants "
                f"({listed(table.index, 3)}). IDs are compared as text, so 007 is not 7."
                f"{hint if max(shared) else ''}"
            )
        table = _by(table, int(np.argmax(shared)))
    # A scan takes its own row if it has one, and otherwise its person's.
    listed_scans = set(map(names.subject_key, table.index))
    exact = {names.subject_key(subject): subject for subject in subjects}
    loose = {person(s): s for s in subjects if names.subject_key(s) not in listed_scans}
    table = table.rename(lambda i: exact.get(names.subject_key(i)) or loose.get(person(i), i))
    found = table[table.index.isin(subjects)]
    if twice := repeats(map(names.subject_key, found.index)):
        raise ValueError(
            f"The participants have more than one row for {listed(twice)}. Keep one for each, or "
            "if the data name sessions too, choose one with session= (--session)."
        )
    identified = names.id_column([owners]) is not None and options.session != ["none"]
    if identified and (again := repeats(found[[owners]].iloc[:, 0])):
        raise ValueError(f"Found several scans of {listed(again)}. Keep one for each person.")
    return table[~table.index.duplicated()].drop(columns=table.index.name or owners)


def labels_in(cells: pd.Series, missing: list[str], notes: list[str]) -> pd.Series:
    """A column of categories, NaN where unknown, with one spelling for each category."""
    heading = str(cells.name)
    text = cells.fillna("").str.strip().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    if missing == ["none"]:
        text = text.mask(text.str.lower().isin(["", "n/a"]))
    else:
        absent = MISSING - {"-"} if (text == "+").any() else MISSING
        absent = absent | {code.lower() for code in missing}
        text = text.mask(text.str.lower().isin(absent) | text.str.fullmatch(r"-9{2,}"))
    if re.search("(?i)geno|allele", heading):  # AA and Aa differ.
        return text
    synonyms = SYNONYMS.get(names.standard_name(heading), {})
    usual: dict[str, str] = {}
    spelled = {}
    for label, _ in Counter(text.dropna()).most_common():
        key = label.casefold().rstrip(".")
        spelled[label] = usual.setdefault(synonyms.get(key, key), label)
    if merged := [f"{label} as {same}" for label, same in spelled.items() if label != same]:
        notes.append(f"in {heading}, read {listed(merged)}")
    return text.map(spelled).astype(object)


def groups_in(
    table: pd.DataFrame, group_by: str, missing: list[str], notes: list[str]
) -> list[str]:
    """The column `group_by`, with "" for no group."""
    columns: list[Any] = []
    for spelling in (str, names.simple, lambda heading: names.standard_name(heading) or heading):
        columns = columns or [c for c in table if spelling(c) == spelling(group_by)]
    if len(columns) != 1:
        raise ValueError(
            f"Cannot group by {group_by!r}: found {len(columns) or 'no'} such columns among "
            f"{listed(table, 30) or 'none'}. Groups come from participants= (--participants), or "
            "from a column beside the regions."
        )
    labels = labels_in(table[columns[0]], missing, notes).fillna("").tolist()
    ids = set(map(names.subject_key, table.index))
    # Groups such as 1 and 2 may equal some IDs by chance.
    named = {label for label in labels if names.subject_key(label) in ids}
    if len(named) > max(2, len(ids) / 2) or not all(len(n) < 3 or n.isalpha() for n in named):
        raise ValueError(f"{group_by} holds subjects' IDs, which may not become groups' names.")
    return labels


def standardised(table: pd.DataFrame, options: Options, notes: list[str]) -> pd.DataFrame:
    """The table with its standard columns so named, and with numbers as numbers.

    Its ``attrs["unread"]`` says, for a column that has them, why some cells were made unknown.
    """
    table = table.loc[:, ~table.columns.duplicated() & (table.columns != "")]
    site = blocks.heading_of(blocks.SITE, table, options, notes)
    family = blocks.heading_of(blocks.FAMILY, table, options, notes)
    columns: dict[str, pd.Series] = {}
    unread: dict[str, str] = {}
    for heading in table:
        role = {site: "site", family: "family"}.get(heading)
        name = _name_for(heading, role, taken=[*table, *columns])
        if role:
            columns[role] = labels_in(table[heading], options.missing, notes)
            columns[name] = columns[role]
            continue
        columns[name], why = _typed(table[heading], name, options, notes)
        if why:
            unread[name] = f"{name} counts as unknown {why}"
    notes += list(unread.values())[:5]
    people = pd.DataFrame(columns, table.index)
    people = people[[name for name in people if name in unread or people[name].notna().any()]]
    people.attrs = {"unread": unread} if unread else {}
    return people


def _name_for(heading: str, role: str | None, taken: list[str]) -> str:
    """What a column is called in the study. `role` is "site" or "family" if it was chosen so."""
    standard = names.standard_name(heading)
    if standard in ("site", "family") and standard != role:
        # The analyses would take a column of that very name for the sites or the families.
        return f"{heading}_label" if heading == standard else heading
    if standard and (standard == role or standard not in taken):
        return standard
    return heading


def _typed(cells: pd.Series, name: str, options: Options, notes: list[str]) -> tuple[Any, str]:
    """One column as labels, truth values or numbers, and why any of its cells became unknown."""
    text = labels_in(cells, options.missing, notes if name in names.STANDARD else [])
    if name in SYNONYMS:
        return text.map(lambda label: SYNONYMS[name].get(str(label).lower(), label)), ""
    known = text.dropna().unique()
    if name in ("age", "head_size"):
        return _numbers(cells, text, name, options)
    if name in names.STANDARD or any(re.match(r"0\d", label) for label in known):
        return text, ""
    if set(text) <= {"True", "False"}:
        return text == "True", ""
    if all(map(is_number, known)):
        return _numbers(cells, text, name, options)
    return cells.where(text.notna()), ""


def _numbers(cells: pd.Series, text: pd.Series, name: str, options: Options) -> tuple[Any, str]:
    """A column of numbers, with commas and codes read as among regional values."""
    numeric = text.fillna("").map(is_number).astype(bool)
    written = [[cell.strip()] for cell in cells.where(numeric, "")]
    try:
        numbers = to_numbers(written, name, options, large=name == "head_size")[0][:, 0]
    except ValueError:
        why = "since its commas or points can be read in two ways: give --decimal point or comma"
        return pd.Series(np.nan, cells.index), why
    unknown = ~np.isfinite(numbers)
    if options.missing != ["none"]:
        unknown |= checks.codes_in_column(numbers)
    if name == "age":
        unknown |= numbers < 0
    elif name == "head_size":
        unknown |= numbers <= 0
    column = pd.Series(numbers, cells.index).mask(unknown)
    if odd := list(text[unknown & text.notna()].unique()):
        return column, f"where it is given as {listed(odd, 5)}"
    is_whole = ((column % 1 == 0) & (column.abs() < 1e15)).all()
    return column.astype(int) if is_whole and name not in names.STANDARD else column, ""
