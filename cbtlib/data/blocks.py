"""Which of the participants' columns holds the sites, and which the families.

Tests and folds must respect both, so a heading that may mean either is used or asked about.
"""

import re
from typing import NamedTuple

import pandas as pd

from cbtlib.data import names
from cbtlib.data.questions import Answer, Question
from cbtlib.data.study import listed
from cbtlib.options import Options


class Block(NamedTuple):
    """How the headings of one such column look."""

    name: str  #: the standard name of the column
    hint: str  #: a word that makes a heading worth a question
    sure: str  #: a word that settles it, if the heading's other words are in `NEUTRAL`


SITE = Block(
    "site",
    hint=r"(scan|study|mri?)?(site|cent(re|er)|scanner)s?(id|no|num|name|code)?",
    sure=r"(scan|study|mri?)?(site|cent(re|er)|scanner)(id|no|num|name|code)?",
)
FAMILY = Block(
    "family",
    hint=r"(rel)?fam(ily\w*|ilies|id|no|num|nr|code)?|twin\w*|(sib)?pair\w*",
    sure=r"((rel)?fam(ily)?|(twin|sib)?pair)(id|no|num|nr|code)?",
)
#: Words that leave a heading's meaning as it is, as in ABCD's site_id_l and rel_family_id.
NEUTRAL = r"id|no|nr|num(ber)?|name|code|l|rel|twin|study|scan(ning)?|mri?|imaging|assessment"


def heading_of(block: Block, table: pd.DataFrame, options: Options, notes: list[str]) -> str | None:
    """The heading of the column that holds the sites or the families, if there is one."""
    option = f"{block.name}_column"
    if stated := getattr(options, option):
        return _stated(stated, option, table)

    hinted = [heading for heading in table if _is_hinted(block, heading, table, options)]
    sure = [heading for heading in hinted if _is_sure(block, heading)]
    sure.sort(key=lambda heading: names.standard_name(heading) != block.name)
    # Beside the sites, a column of scanners adds nothing if each site has only one.
    enough = [heading for heading in sure if _determines(table, heading, sure)]
    if enough:
        chosen = enough[0]
        if others := [heading for heading in hinted if heading != chosen]:
            notes.append(f"{chosen} was taken for the {block.name}, and not {listed(others)}")
        elif names.standard_name(chosen) != block.name:
            notes.append(f"{chosen} was taken for the {block.name}")
        return chosen
    if not hinted:
        return None
    answers = [Answer(f"{heading} is the {block.name}", {option: heading}) for heading in hinted]
    raise Question(
        f"The participants' {listed(hinted)} may give each person's {block.name}, which tests and "
        "folds must respect.",
        [*answers[:4], Answer(f"no column is the {block.name}", {option: "none"})],
    )


def _stated(stated: str, option: str, table: pd.DataFrame) -> str | None:
    if stated.lower() == "none":
        return None
    if stated in table:
        return stated
    for heading in table:
        if names.simple(heading) == names.simple(stated):
            return heading
    raise ValueError(
        f"The participants have no column {stated}, which {option}= names. Their columns are "
        f"{listed(table, 30) or 'none'}."
    )


def _words(heading: str) -> list[str]:
    """The words of a heading, without their numbers: ScanSite2 has scan and site."""
    words = [word.rstrip("0123456789") for word in names.words_in(heading)]
    return [word for word in words if word]


def _is_hinted(block: Block, heading: str, table: pd.DataFrame, options: Options) -> bool:
    if names.standard_name(heading) == block.name:
        return True
    if not any(re.fullmatch(block.hint, word) for word in _words(heading)):
        return False
    # The groups' column is in use already, and a column with one value tells nobody apart.
    is_grouping = names.simple(heading) == names.simple(options.group_by or "")
    return not is_grouping and not names.standard_name(heading) and table[heading].nunique() > 1


def _is_sure(block: Block, heading: str) -> bool:
    if names.standard_name(heading) == block.name:
        return True
    telling = [word for word in _words(heading) if not re.fullmatch(NEUTRAL, word)]
    return bool(telling) and all(re.fullmatch(block.sure, word) for word in telling)


def _determines(table: pd.DataFrame, heading: str, others: list[str]) -> bool:
    """Whether people who agree in this column agree in all the others."""
    return len(table[others].drop_duplicates()) == table[heading].nunique(dropna=False)
