"""The patterns that say what a path or a heading holds, such as ``{subject}_{view}.csv``."""

import os
import re
from functools import lru_cache
from pathlib import Path

from cbtlib.data.names import SIDES

Fields = dict[str, str]  #: what a pattern found, such as {"subject": "01", "view": "fa"}

FIELD = re.compile(r"\{([A-Za-z]\w*)\}")
OTHER_NAMES = {"measure": "view", "hemi": "hemisphere"}
WILDCARDS = {"*": "[^/]*?", "[0-9]": "[0-9]"}
#: IDs and regions often hold the separator themselves, so they take more than other fields do.
FORMS = {
    "subject": r"sub-[^-_./ ]+(?=_[a-z]+-)|[^/]*\d|[^/]+",
    "region": ".+",
    "hemisphere": f"(?i:{'|'.join(SIDES)})",
}
#: Two fields with nothing between them part at the edge of a number, or at a capital.
BOUNDARY = r"(?:(?<=\d)(?=\D)|(?<=\D)(?=\d)|(?<=[a-z])(?=[A-Z]))"


@lru_cache(256)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A pattern for a heading or for the end of a path: fields in braces, ``*`` and ``[0-9]``.

    Examples
    --------
    >>> from cbtlib.data.readers.patterns import compile_pattern
    >>> compile_pattern("{subject}_{view}.csv").search("data/NYU_01_fa.csv").groupdict()
    {'subject': 'NYU_01', 'view': 'fa'}
    """
    pieces = re.split(r"(\{[A-Za-z]\w*\}|\*|\[0-9\])", pattern.removeprefix("./"))
    regex, previous = "", ""
    for piece in filter(None, pieces):
        if not (found := FIELD.fullmatch(piece)):
            regex += WILDCARDS.get(piece, re.escape(piece))
            previous = ""
            continue
        field = OTHER_NAMES.get(found[1], found[1])
        if previous and "hemisphere" not in (field, previous):
            regex += BOUNDARY
        if f"(?P<{field}>" in regex:  # A field that recurs must hold the same text again.
            regex += f"(?P={field})"
        else:
            regex += f"(?P<{field}>{FORMS.get(field, '[^/]+?')})"
        previous = field
    return re.compile(rf"(?<![^/]){regex}\Z")


def absolute(path: Path) -> Path:
    """The full path with its links kept, since a link's own name is what the user sees."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def fields_in(path: Path, pattern: str) -> Fields | None:
    """What a pattern finds at the end of a path, or None if it does not match."""
    found = compile_pattern(pattern).search(absolute(path).as_posix())
    return found.groupdict() if found else None
