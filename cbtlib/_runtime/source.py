"""Where the library and the book are, and a hash of the code that computes results."""

import hashlib
from pathlib import Path

LIBRARY = Path(__file__).parent.parent
#: Holds _config.yml, _toc.yml, notebooks/ and book/: inside a wheel, or else the checkout.
ROOT = LIBRARY / "edition" if (LIBRARY / "edition").is_dir() else LIBRARY.parent
#: No result depends on these, so an edit to a figure or a sentence keeps the cache.
PRESENTATION = {"cli", "edition", "export.py", "page.py", "plots", "publishing", "report"}

_FILES = [
    path
    for path in sorted(LIBRARY.rglob("[!.]*"))
    if path.suffix in (".py", ".csv") and path.relative_to(LIBRARY).parts[0] not in PRESENTATION
]
_TIMES = [path.stat().st_mtime_ns for path in _FILES]
#: It is taken at import, so it is of the code that is running even if a file is edited later.
DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _FILES)).hexdigest()


def edited() -> bool:
    """Whether any of that code has been saved or removed since this process imported it."""
    return [path.stat().st_mtime_ns for path in _FILES if path.exists()] != _TIMES
