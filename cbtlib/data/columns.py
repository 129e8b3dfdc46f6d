"""The participants' columns: their standard names, their types, and each subject's group."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from cbtlib.data import blocks, checks, names
from cbtlib.data.questions import Answer, Question, adding_missing
from cbtlib.data.readers.cells import MISSING, is_number, to_numbers
from cbtlib.data.study import listed
from cbtlib.options import Options

SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
ZYGOSITIES = {"mz": "MZ", "monozygotic": "MZ", "identical": "MZ"}
ZYGOSITIES |= {"dz": "DZ", "dizygotic": "DZ", "fraternal": "DZ"}
#: The usual spellings in the standard columns that have them.
SYNONYMS = {"sex": SEXES, "zygosity": ZYGOSITIES}


def labels_in(cells: pd.Series, options: Options, notes: list[str]) -> pd.Series:
    """A column of categories, NaN where unknown, with one spelling for each category."""
    heading = str(cells.name)
    counts = Counter(cells.dropna())
    tidied = {cell: re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell.strip()) for cell in counts}
    absent = _absent_labels(set(tidied.values()), options)
    keeps_case = re.search("(?i)geno|allele", heading)  # AA and Aa differ.
    synonyms = SYNONYMS.get(names.standard_name(heading), {})

    usual: dict[str, str] = {}  # The commonest spelling of each category stands for the others.
    spelled = {}
    for cell, _ in counts.most_common():
        label = tidied[cell]
        if label not in absent:
            key = label if keeps_case else label.casefold().rstrip(".")
            spelled[cell] = usual.setdefault(synonyms.get(key, key), label)
    if merged := [f"{tidied[c]} as {label}" for c, label in spelled.items() if tidied[c] != label]:
        notes.append(f"in {heading}, read {listed(merged)}")
    return cells.map(spelled).astype(object)


def _absent_labels(labels: set[str], options: Options) -> set[str]:
    """Those of a column's labels that say that there is none."""
    codes = {"", "n/a", *options.missing_codes}
    if not options.trusts_values:
        codes |= MISSING - {"-"} if "+" in labels else MISSING
        codes |= {"-99", "-999", "-9999", "-99999"}
    return {label for label in labels if label.lower() in codes}


def groups_in(table: pd.DataFrame, group_by: str, options: Options, notes: list[str]) -> list[str]:
    """The column `group_by`, with "" for no group."""
    cells = table[_heading_for(group_by, table)]
    is_settled = options.trusts_values or "null" in options.missing_codes
    if not is_settled and "null" in {cell.lower() for cell in set(cells.dropna())}:
        raise Question(
            f"Some subjects have null for {group_by}, which may be a genotype or no value.",
            [
                Answer("it is a group", adding_missing(options, "none")),
                Answer("it means no value", adding_missing(options, "null")),
            ],
        )
    labels = labels_in(cells, options, notes).fillna("").tolist()

    ids = set(map(names.subject_key, table.index))
    like_ids = {label for label in set(labels) if names.subject_key(label) in ids}
    # Groups such as 1 and 2 may equal some IDs by chance.
    may_be_chance = all(len(label) < 3 or label.isalpha() for label in like_ids)
    if len(like_ids) > max(2, len(ids) / 2) or not may_be_chance:
        raise ValueError(f"{group_by} holds subjects' IDs, which may not become groups' names.")
    return labels


def _heading_for(group_by: str, table: pd.DataFrame) -> str:
    """The heading that is `group_by`: exactly, or else but for case, or else by standard name."""
    found: list[str] = []
    for spelling in (str, names.simple, lambda heading: names.standard_name(heading) or heading):
        found = found or [heading for heading in table if spelling(heading) == spelling(group_by)]
    if len(found) != 1:
        raise ValueError(
            f"Cannot group by {group_by!r}: found {len(found) or 'no'} such columns among "
            f"{listed(table, 30) or 'none'}. Groups come from participants= (--participants), or "
            "from a column beside the regions."
        )
    return found[0]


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
            columns[role] = labels_in(table[heading], options, notes)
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
    text = labels_in(cells, options, notes if name in names.STANDARD else [])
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
    if not options.trusts_values:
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
