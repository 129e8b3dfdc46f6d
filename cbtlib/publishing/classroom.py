"""A folder of notebooks for students."""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from cbtlib._runtime.output import output_folder
from cbtlib._runtime.source import ROOT
from cbtlib.publishing import repository, stubs
from cbtlib.publishing.chapters import Chapter, chapters, tidied
from cbtlib.publishing.handouts import standalone

#: The prose pages that students need beside the chapters.
PROSE = ("designs", "glossary", "credits")


def notebooks(out: str | Path, solutions: bool = False, root: Path = ROOT) -> None:
    """Write the chapters and assignments as notebooks that have not been run."""
    chosen = {}
    for chapter in [*chapters(root), *assignments(root)]:
        chosen[chapter.name] = chapter.source() if solutions else for_students(chapter.source())
    chosen |= {name: _prose(root / "book" / f"{name}.md") for name in PROSE}
    address, commit = repository.address(root), repository.commit(root)
    with output_folder(out, owner="notebooks") as staging:
        for name, notebook in chosen.items():
            handout = standalone(notebook, root, address, commit, beside=chosen)
            nbformat.write(handout, staging / f"{name}.ipynb")


def assignments(root: Path = ROOT) -> list[Chapter]:
    """The notebooks that are marked. They are no pages of the book, which shows solutions."""
    return [Chapter(path.stem, root) for path in sorted(root.glob("notebooks/assignment_*.py"))]


def for_students(notebook: NotebookNode) -> NotebookNode:
    """`notebook` with a stub for each answer in code, and room for each answer in words."""
    cells = []
    for part in stubs.parts(notebook):
        cells += part.for_students() if isinstance(part, stubs.Exercise) else [part]
    notebook.cells = cells
    return tidied(notebook)


def _prose(path: Path) -> NotebookNode:
    """A prose page as a notebook, which JupyterLab shows rendered."""
    text, _, terms = path.read_text(encoding="utf-8").partition("```{glossary}\n:sorted:\n")
    terms = re.sub(r"^(\S.*)\n  ", r"**\1.** ", terms.removesuffix("```\n"), flags=re.MULTILINE)
    return tidied(new_notebook(cells=[new_markdown_cell(text + terms)]))
