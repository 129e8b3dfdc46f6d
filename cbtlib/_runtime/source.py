"""Where the library and the book are, and the library's files as this process found them."""

from collections.abc import Iterable
from pathlib import Path

LIBRARY = Path(__file__).parent.parent
#: Holds _config.yml, _toc.yml, notebooks/ and book/: inside a wheel, or else the checkout.
ROOT = LIBRARY / "edition" if (LIBRARY / "edition").is_dir() else LIBRARY.parent

_PATHS = {
    path.relative_to(LIBRARY).as_posix(): path
    for path in sorted(LIBRARY.rglob("[!.]*"))
    if path.suffix in (".py", ".csv", ".tsv") and LIBRARY / "edition" not in path.parents
}
_TIMES = {name: path.stat().st_mtime_ns for name, path in _PATHS.items()}
#: The text of each file, by names such as "methods/dgn.py". It is read at import, so it is the
#: code that is running even if a file is edited later.
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in _PATHS.items()}


def edited(names: Iterable[str]) -> bool:
    """Whether any of these files has been saved or removed since this process read it."""
    for name in names:
        path = _PATHS[name]
        if not path.exists() or path.stat().st_mtime_ns != _TIMES[name]:
            return True
    return False
