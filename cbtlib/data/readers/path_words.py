"""Paths cut into words, each with the role that is known for it, and put together as patterns."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cbtlib.data import names
from cbtlib.data.readers.patterns import absolute

#: A word of a path. A BIDS entity, such as ses-1, is one word.
ENTITY = r"(?:ses|run|task|acq|rec|dir|echo|desc|atlas|seg|stat|space|surf|hemi)-"
WORD = re.compile(rf"{names.BIDS_SUBJECT.pattern}|(?:{ENTITY})?[^-_./ ]+")
ENDING = (
    r"(?i:(?:\.p[a-z]+|\.shape)?"
    r"\.(?:csv|tsv|txt|xlsx|dat|table|np[yz]|mat|edge\w*|1d|nii|gii|stats))(?=/|$)"
)
#: The roles that are fields of a pattern. The others are "gap" for separators and endings,
#: "same" for a word that every path has, and "open" for one whose meaning is not known.
FIELDS = ("subject", "view", "hemisphere", "session", "group")
#: What the open words may turn out to be.
MEANINGS = {
    "group": "they are groups of different people",
    "view": "they are views of the same people",
    "session": "they are repeated scans",
}


class Piece(NamedTuple):
    """A word of a path, or what stands between two."""

    text: str
    role: str


Name = list[Piece]


def cut_up(paths: Iterable[Path]) -> dict[Path, Name]:
    """Each path, below the folder that all share, as pieces.

    Examples
    --------
    >>> from pathlib import Path
    >>> from cbtlib.data.readers.path_words import cut_up
    >>> first, _ = cut_up([Path("x/sub-01_on_fa.csv"), Path("x/sub-01_off_md.csv")]).values()
    >>> [piece.role for piece in first]
    ['subject', 'gap', 'open', 'gap', 'view', 'gap']
    """
    split = {path: _split(text) for path, text in relative(paths).items()}
    counts = Counter(word for name in split.values() for word in set(words(name, "open")))
    has_plain_sides = counts["L"] == counts["R"] > 0  # Alone, either may be part of an ID.
    roles = {word: _role(word, n == len(split), has_plain_sides) for word, n in counts.items()}
    return {
        path: [Piece(text, roles[text] if role == "open" else role) for text, role in name]
        for path, name in split.items()
    }


def relative(paths: Iterable[Path]) -> dict[Path, str]:
    """Each path below the folder that all share. A sheet's path keeps its workbook's name."""
    full = {path: absolute(path) for path in paths}
    files = [
        path.parent if path.parent.suffix.lower() == ".xlsx" else path for path in full.values()
    ]
    root = os.path.commonpath({file.parent for file in files}) if files else ""
    return {path: whole.relative_to(root).as_posix() for path, whole in full.items()}


def _split(text: str) -> Name:
    found = re.finditer(rf"{ENDING}|(?P<word>{WORD.pattern})|[-_ ]+|.", text)
    return [Piece(each[0], "open" if each["word"] else "gap") for each in found]


def _role(word: str, in_every_path: bool, has_plain_sides: bool) -> str:
    if word.startswith("sub-"):
        return "subject"
    if names.split_hemisphere(word)[0] or (has_plain_sides and word in ("L", "R")):
        return "hemisphere"
    if word.startswith(("ses-", "run-")):
        return "session"
    if names.MEASURE.fullmatch(re.sub("^(desc|stat|acq)-", "", word.lower())):
        return "view"
    return "same" if in_every_path else "open"


def words(name: Name, *roles: str) -> list[str]:
    """The words that have any of these roles, in order and once each."""
    return list(dict.fromkeys(text for text, role in name if role in roles))


def recast(name: Name, texts: Iterable[str], role: str) -> Name:
    """The name, with a new role for some of its words."""
    chosen = set(texts)
    return [Piece(text, role if text in chosen and old != "gap" else old) for text, old in name]


def hemisphere_of(name: Name) -> str:
    """The hemisphere that the path names, if any, as lh or rh."""
    found = words(name, "hemisphere")
    return names.SIDES[found[0].lower().removeprefix("hemi-")] if found else ""


def stem_of(name: Name) -> str:
    """The last part of the path, without its ending, hemisphere and session."""
    kept = "".join(text for text, role in name if role not in ("hemisphere", "session"))
    last = re.sub(ENDING, "", kept).split("/")[-1]
    return re.sub(r"([-_. ])[-_. ]+", r"\1", last).strip("-_. ")


def pattern_of(name: Name, open_as: str) -> str:
    """A pattern for paths like this one, in which the open words are the field `open_as`.

    `open_as` may also be "same", to keep those words as they are.
    """
    pieces = _with_neighbours_joined(
        [Piece(text, open_as if role == "open" else role) for text, role in name]
    )
    last_text = {role: text for text, role in pieces}
    written = []
    for text, role in pieces:
        if role not in FIELDS:
            written.append(text)
        elif text != last_text[role]:  # A field stands for one text, so this one matches anything.
            written.append("*")
        elif role == "hemisphere" and text.startswith("hemi-"):
            written.append("hemi-{hemisphere}")
        else:
            written.append(f"{{{role}}}")
    return "".join(written)


def _with_neighbours_joined(name: Name) -> Name:
    """Words of one field that follow each other, as in NYU_01, become one piece."""
    joined: Name = []
    for piece in name:
        follows_its_like = len(joined) > 1 and joined[-2].role == piece.role
        if piece.role in FIELDS and follows_its_like and joined[-1].text != "/":
            joined[-2:] = [Piece(joined[-2].text + joined[-1].text + piece.text, piece.role)]
        else:
            joined.append(piece)
    return joined
