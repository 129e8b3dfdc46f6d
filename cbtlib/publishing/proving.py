"""Hold the results that the edition carries to those that a build has computed."""

from collections import Counter
from collections.abc import Iterable, Iterator

from cbtlib._runtime.carried import Results
from cbtlib._runtime.plain_results import Entry, agree


def faults(stored: Results, computed: Results, complete: bool = True) -> Iterator[str]:
    """What is wrong with the stored results, in words.

    Only a `complete` build, which ran every chapter, can tell that one of them is never used.
    """
    pairs = [(entry, computed.find(entry)) for entry in stored.entries]
    wrong = [old for old, new in pairs if new and not agree(old.result(), new.result())]
    if wrong:
        yield f"stored results differ from what was computed ({_counted(wrong)})"
    unused = [old for old, new in pairs if not new]
    if unused and complete:
        yield f"stored results are for other data, settings or code ({_counted(unused)})"


def gaps(stored: Results, computed: Results) -> Iterator[str]:
    """The slow results that a reader would have to wait for, in words."""
    missing = [entry for entry in computed.entries if not stored.find(entry)]
    if missing:
        yield f"slow results are not stored ({_counted(missing)})"


def _counted(entries: Iterable[Entry]) -> str:
    counts = Counter(entry.name for entry in entries)
    return ", ".join(f"{count} of {name}" for name, count in counts.items())
