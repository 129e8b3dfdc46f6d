"""Whether two runs of a chapter agree, and publishing those that do not.

Run ``python -m cbtlib.publishing.editions _build`` to update book/ from a build.
"""

import base64
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
import numpy as np
from nbformat import NotebookNode

from cbtlib._runtime import carried, plain_results
from cbtlib._runtime.source import ROOT
from cbtlib.publishing import proving
from cbtlib.publishing.chapters import chapters, read, tags
from cbtlib.publishing.website import exhibits

#: Numbers agree if they are this close, relatively or absolutely. Words must be equal.
RELATIVE, ABSOLUTE = 2e-3, 1e-9
#: Plotted arrays agree if their fingerprints are this close, relative to the array's length.
PLOTTED = 1e-4
NUMBER = re.compile(r"([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
#: The README shows this figure of the front page.
README_FIGURE = "networks-to-template"


def differences(published: NotebookNode, fresh: NotebookNode) -> Iterator[str]:
    """What has changed beyond the tolerances, in words."""
    if [(c.source, tags(c)) for c in published.cells] != [(c.source, tags(c)) for c in fresh.cells]:
        yield "the text, code or tags differ"
        return
    for number, (old, new) in enumerate(zip(published.cells, fresh.cells, strict=True), start=1):
        before, after = _texts(old), _texts(new)
        if len(before) != len(after) or old.get("execution_count") != new.get("execution_count"):
            yield f"cell {number} has other outputs"
            return
        for was, now in zip(before, after, strict=True):
            if change := _first_change(was, now):
                yield f"cell {number}: {change}"
    for (_, old), (_, new) in zip(exhibits(published), exhibits(fresh), strict=True):
        a, b = (np.array(c.metadata.cbtlib.get("plotted", [])) for c in (old, new))
        if not a.size + b.size or new.metadata.cbtlib.timed:
            continue
        if a.shape != b.shape or (abs(a - b) > PLOTTED * a[:, :1] + ABSOLUTE).any():
            yield f"figure {new.metadata.cbtlib.name} plots other numbers"


def _texts(cell: NotebookNode) -> list[str]:
    """Everything in a cell's outputs that can be read: words, tables, the CSV behind exhibits."""
    outputs = cell.get("outputs", [])
    texts = ["".join(output.get("text", "") for output in outputs)]
    for output in outputs:
        texts += [value for kind, value in output.get("data", {}).items() if kind != "image/png"]
        metadata = output.get("metadata", {})
        texts.append(metadata.get("image/png", {}).get("alt", ""))
        if exhibit := metadata.get("cbtlib"):
            texts += [exhibit.name, "" if exhibit.get("timed") else exhibit.csv]
    return texts


def _first_change(old: str, new: str) -> str | None:
    # Splitting leaves words at even positions and numbers at odd ones.
    before, after = NUMBER.split(old), NUMBER.split(new)
    for position, (was, now) in enumerate(zip(before, after, strict=False)):
        if was != now and (
            position % 2 == 0
            or abs(float(was) - float(now)) > RELATIVE * abs(float(now)) + ABSOLUTE
        ):
            context = "".join(before[max(0, position - 6) : position])[-60:]
            return f"after {context!r}, {was[:80]!r} became {now[:80]!r}"
    return None if len(before) == len(after) else "an output has another length"


def publish(build: Path, root: Path = ROOT) -> list[str]:
    """Copy the chapters that changed from a build into book/, and return their names."""
    changed, is_complete = {}, True
    for chapter in chapters(root):
        fresh = read(build / "notebooks" / f"{chapter.name}.ipynb")
        if "cbtlib" in fresh.metadata:  # kept from the published edition, not rerun
            is_complete = False
            continue
        if [c.source for c in fresh.cells] != [c.source for c in chapter.source().cells]:
            raise ValueError(f"{build} was not built from chapter {chapter.name} as it is now.")
        if not chapter.published.exists() or any(differences(read(chapter.published), fresh)):
            changed[chapter] = fresh
    for chapter, fresh in changed.items():
        fresh.metadata.pop("carried", None)  # That is a fact about one run, not about the chapter.
        partial = chapter.published.with_suffix(".partial")
        nbformat.write(fresh, partial)
        partial.replace(chapter.published)
        for body, caption in exhibits(fresh):
            if caption.metadata.cbtlib.name == README_FIGURE:
                png = base64.b64decode(body.data["image/png"])
                (root / "docs" / f"{README_FIGURE}.png").write_bytes(png)
    names = [chapter.name for chapter in changed]
    if _publish_results(build / carried.NAME, root / "book" / carried.NAME, is_complete):
        names.append(carried.NAME)
    return names


def _publish_results(built: Path, published: Path, is_complete: bool) -> bool:
    """Bring the stored results up to a build's, and return whether they changed."""
    old, new = carried.in_file(published), carried.in_file(built)
    if not [*proving.faults(old, new, is_complete), *proving.gaps(old, new)]:
        return False
    # A build that could not run every chapter keeps the results of those that it left out.
    entries = new.entries if is_complete else carried.Results(new.entries + old.entries).entries
    partial = published.with_suffix(".partial.npz")
    plain_results.save(entries, partial)
    partial.replace(published)
    return True


if __name__ == "__main__":
    print("Published:", ", ".join(publish(Path(sys.argv[1]))) or "nothing has changed")
