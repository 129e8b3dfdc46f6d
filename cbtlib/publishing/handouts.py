"""Notebooks that work away from the website, which alone knows its roles and its other pages."""

import copy
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from pybtex.database import Entry, parse_file

from cbtlib.publishing import repository, stubs
from cbtlib.publishing.chapters import tags

ABOUT_PUBLISHED = """\
# This cell checks the published findings. With your own parameters it may
# fail, and the text that it guards may not hold. Just go on to the next cell."""


def standalone(
    notebook: NotebookNode, root: Path, address: str, commit: str = "", beside: Collection[str] = ()
) -> NotebookNode:
    """A copy that installs `commit` from `address`, with citations spelt out and no dead link.

    Links to the pages in `beside` lead to notebooks in the same folder. Others lead to the
    repository, or become plain words if it has no address.
    """

    def linked(link: re.Match[str]) -> str:
        words, page, suffix = link.groups()
        if page in beside:
            return f"[{words}]({page}.ipynb)"
        target = repository.file_address(address, f"book/{page}{suffix}")
        return f"[{words}]({target})" if target else words

    def readable(markdown: str) -> str:
        markdown = _with_citations(markdown, root / "book" / "references.bib")
        markdown = re.sub(r"\{term\}`([^`<]*?)(?: <[^`]*>)?`", r"\1", markdown)
        return re.sub(r"(?<!\\)\[([^][]*)\]\((\w+)(\.ipynb|\.md)(?:#[\w-]*)?\)", linked, markdown)

    notebook = with_source(copy.deepcopy(notebook), address, commit)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = readable(cell.source)
        elif "finding" in tags(cell):
            cell.source = f"{ABOUT_PUBLISHED}\n{cell.source}"
            cell.metadata.tags.append("raises-exception")  # Run All goes on past it.
        for output in cell.get("outputs", []):
            if "text/markdown" in output.get("data", {}):
                output.data["text/markdown"] = readable(output.data["text/markdown"])
    return notebook


def with_source(notebook: NotebookNode, address: str, commit: str) -> NotebookNode:
    """Tell the first cell where to install cbtlib from, in place."""
    source = f"git+{address}@{commit}" if commit else f"git+{address}"
    for cell in notebook.cells:
        if address and "setup" in tags(cell):
            cell.source = cell.source.replace('SOURCE = ""', f'SOURCE = "{source}"')
    return notebook


def to_try(executed: NotebookNode) -> NotebookNode:
    """A copy in which each exercise is left to the reader, above its solution in a closed fold."""
    notebook = copy.deepcopy(executed)
    cells = []
    for part in stubs.parts(notebook):
        if isinstance(part, stubs.Exercise):
            for cell in part.for_students():
                cell.metadata.tags.append("raises-exception")  # Run All goes on past it.
                cells.append(cell)
            cells.append(_folded_solution(part))
        else:
            cells.append(part)
    for number, cell in enumerate(cells, start=1):
        cell.id = f"cell-{number}"
    notebook.cells = cells
    return notebook


def _folded_solution(exercise: stubs.Exercise) -> NotebookNode:
    """The solution's words and then its code, as text, which no run can reveal."""
    words, code = [], []
    for cell in exercise.solution:
        if cell.cell_type == "markdown":
            words.append(cell.source)
            continue
        code.append(stubs.unmarked(cell.source))
        for output in cell.outputs:
            is_caption = "cbtlib" in output.get("metadata", {})
            if "text/markdown" in output.get("data", {}) and not is_caption:
                words.append(output.data["text/markdown"])
    opening = f"<details>\n<summary>Solution to exercise {exercise.number}</summary>"
    listing = "```python\n" + "\n\n".join(code) + "\n```"
    return new_markdown_cell("\n\n".join([opening, *words, listing, "</details>"]))


def authors(entry: Entry) -> str:
    """The authors as a citation names them: one, two, or the first and "et al."."""
    names = [
        " ".join(map(str, person.rich_prelast_names + person.rich_last_names))
        for person in entry.persons["author"]
    ]
    return " and ".join(names) if len(names) < 3 and "others" not in names else f"{names[0]} et al."


def _with_citations(markdown: str, bibliography: Path) -> str:
    def spelt(role: re.Match[str]) -> str:
        entries = [_entries(bibliography)[key.strip()] for key in role[2].split(",")]
        form = "{} ({})" if role[1] == "t" else "{}, {}"
        cited = "; ".join(form.format(authors(entry), entry.fields["year"]) for entry in entries)
        return cited if role[1] == "t" else f"({cited})"

    return re.sub(r"\{cite:([tp])\}`(.*?)`", spelt, markdown, flags=re.DOTALL)


@cache
def _entries(bibliography: Path) -> dict[str, Entry]:
    return parse_file(bibliography, encoding="utf-8").entries
