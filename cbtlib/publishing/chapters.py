"""Where the book's sources are, and what a chapter is."""

import re
from dataclasses import dataclass
from pathlib import Path

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode

from cbtlib._runtime.source import ROOT
from cbtlib.publishing.setup_cell import SETUP

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
#: A result chapter has this line among its parameters.
COHORTS_LINE = re.compile(r"^cohorts = .*$", re.MULTILINE)


class ChapterError(ValueError):
    """A chapter could not be run or rendered."""


@dataclass(frozen=True)
class Chapter:
    """A jupytext source in notebooks/, and its executed twin in book/."""

    name: str
    root: Path

    @property
    def published(self) -> Path:
        return self.root / "book" / f"{self.name}.ipynb"

    @property
    def shows_a_study(self) -> bool:
        """Whether its results are those of the edition's cohorts."""
        return bool(COHORTS_LINE.search(parameters_cell(self.source()).source))

    def source(self, own_edition: bool = False) -> NotebookNode:
        """The chapter as a notebook that has not been run.

        Cells tagged ``finding`` speak of the published results, so a reader's own edition drops
        them. Only it keeps those tagged ``own-edition``.
        """
        notebook = jupytext.read(self.root / "notebooks" / f"{self.name}.py", fmt="py:percent")
        dropped = "finding" if own_edition else "own-edition"
        notebook.cells = [cell for cell in notebook.cells if dropped not in tags(cell)]
        if sum("parameters" in tags(cell) for cell in notebook.cells) != 1:
            raise ChapterError(f"Chapter {self.name} must have one cell tagged 'parameters'.")
        notebook.cells.insert(1, nbformat.v4.new_code_cell(SETUP, metadata={"tags": ["setup"]}))
        return tidied(notebook)


def pages(root: Path) -> list[str]:
    """The names of the book's pages, in reading order."""
    contents = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))
    files = [contents["root"]]
    for part in contents.get("parts", [contents]):
        files += [chapter["file"] for chapter in part.get("chapters", [])]
    return [file.removeprefix("book/") for file in files]


def chapters(root: Path = ROOT) -> list[Chapter]:
    """The pages that are notebooks, in reading order."""
    return [Chapter(n, root) for n in pages(root) if (root / "notebooks" / f"{n}.py").exists()]


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def parameters_cell(notebook: NotebookNode) -> NotebookNode:
    return next(cell for cell in notebook.cells if "parameters" in tags(cell))


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def tidied(notebook: NotebookNode) -> NotebookNode:
    """Remove what differs from run to run: times, paths, progress bars, random cell names."""
    notebook.metadata = nbformat.from_dict(
        {"kernelspec": KERNEL, "language_info": {"name": "python", "pygments_lexer": "ipython3"}}
    )
    injected = {"injected-parameters", "injected-study"}
    notebook.cells = [cell for cell in notebook.cells if not injected & set(tags(cell))]
    for number, cell in enumerate(notebook.cells, start=1):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": tags(cell)} if tags(cell) else {})
    executed = [cell for cell in notebook.cells if cell.get("execution_count")]
    for count, cell in enumerate(executed, start=1):
        cell.execution_count = count
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    return notebook
