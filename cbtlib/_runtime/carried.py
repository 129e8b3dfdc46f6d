"""The slow results that the published edition carries, so that a reader need not wait for them.

A result is used only for the same code and settings, and for the same numbers to ten digits:
their last bits differ between processors. With ``CBTLIB_FRESH=1`` none is used.
"""

import os
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cbtlib._runtime import plain_results
from cbtlib._runtime.calls import Call
from cbtlib._runtime.plain_results import Entry
from cbtlib._runtime.source import ROOT

NAME = "stored-results.npz"
FILE = ROOT / "book" / NAME
#: Two arrays are the same data if their fingerprints are this close, relative to their length.
SAME_DATA = 1e-10
NOTICE = (
    "Some slow results were taken from the published edition, whose data, settings and code "
    "match. Set CBTLIB_FRESH=1 to compute them."
)


class Results:
    """Entries that can be looked up by a call, or by another entry."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self._by_outline: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if not self.find(entry):
                self.entries.append(entry)
                self._by_outline[entry.outline].append(entry)

    def find(self, wanted: Call | Entry) -> Entry | None:
        for entry in self._by_outline.get(wanted.outline, []):
            ours = np.reshape(entry.fingerprint, (-1, 3))
            theirs = np.reshape(wanted.fingerprint, (-1, 3))
            lengths = ours[:, :1]
            if (np.abs(ours - theirs) <= SAME_DATA * lengths).all():
                return entry
        return None


def is_fresh() -> bool:
    """Whether everything is to be computed."""
    return os.environ.get("CBTLIB_FRESH", "") not in ("", "0")


def in_file(path: Path) -> Results:
    """The results in a file; none if there is no such file."""
    return Results(plain_results.load(path) if path.exists() else [])


_edition = cache(in_file)


def read(call: Call) -> Any:
    """The edition's result for this call. Raises KeyError if it has none."""
    entry = None if is_fresh() else _edition(FILE).find(call)
    if entry is None:
        raise KeyError(call.name)
    _say_once()
    return entry.result()


@cache
def _say_once() -> None:
    print(NOTICE, file=sys.stderr)


def record(results: list[tuple[Call, Any]]) -> None:
    """Hand results to the build that is running, if there is one, for its edition to carry."""
    if results and (folder := os.environ.get("CBTLIB_LEDGER")):
        entries = [
            Entry.of(call.name, call.outline, call.fingerprint, result) for call, result in results
        ]
        plain_results.save(entries, Path(folder, f"{uuid.uuid4().hex}.npz"))


def recorded(folder: Path) -> Results:
    """All that `record` wrote into a folder, each result once and in a fixed order."""
    entries = [entry for path in folder.glob("*.npz") for entry in plain_results.load(path)]
    return Results(sorted(entries, key=lambda e: (e.name, e.outline, e.fingerprint)))
