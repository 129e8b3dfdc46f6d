"""What a page folds away until the reader asks for it, and what each fold is called."""

import re
from collections import Counter

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from cbtlib.publishing import stubs
from cbtlib.publishing.chapters import tags


def fold(notebook: NotebookNode) -> None:
    """Name every fold, and lay each exercise out so that it can be tried, in place."""
    cells: list[NotebookNode] = []
    section = ""
    used: Counter[str] = Counter()
    for part in stubs.parts(notebook):
        if isinstance(part, stubs.Exercise):
            cells += _exercise(part)
            continue
        if part.cell_type == "markdown":
            headings = re.findall(r"^#+ (.*)$", part.source, re.MULTILINE)
            section = headings[-1] if headings else section
        elif contents := _contents(part, section):
            used[contents] += 1
            _name(part, contents if used[contents] == 1 else f"{contents} ({used[contents]})")
        cells.append(part)
    for number, cell in enumerate(cells, start=1):
        cell.id = f"cell-{number}"
    notebook.cells = cells


def _contents(cell: NotebookNode, section: str) -> str:
    """What the cell's fold holds, in words that tell it from the others; "" if it is open."""
    section = re.sub(r"[`$*\\]", "", section.partition(":")[0])
    if "setup" in tags(cell):
        return "the setup"
    if "hide-output" in tags(cell):
        return f"more {{type}} for “{section}”"  # {type} becomes "source" or "output".
    if "hide-input" in tags(cell):
        only_asserts = not cell.outputs and "assert " in cell.source
        return f"the {'assertions' if only_asserts else 'code'} for “{section}”"
    return ""


def _name(cell: NotebookNode, contents: str) -> None:
    cell.metadata.tags = sorted({*tags(cell), "hide-input"})
    cell.metadata.mystnb = {
        "code_prompt_show": f"Show {contents}",
        "code_prompt_hide": f"Hide {contents}",
    }


def _exercise(exercise: stubs.Exercise) -> list[NotebookNode]:
    """The stub in view, then one fold for its check and one for the whole solution."""
    cells = []
    if exercise.code:
        cells.append(new_markdown_cell(f"```python\n{exercise.stub}\n```"))
    cells += _details(f"Check your answer to exercise {exercise.number}", exercise.checks)
    cells += _details(f"Solution to exercise {exercise.number}", exercise.solution)
    return cells


def _details(summary: str, cells: list[NotebookNode]) -> list[NotebookNode]:
    if not cells:
        return []
    for cell in cells:
        cell.metadata.tags = [tag for tag in tags(cell) if not tag.startswith("hide-")]
    opening = f'<details class="cbt-fold">\n<summary>{summary}</summary>'
    return [new_markdown_cell(opening), *cells, new_markdown_cell("</details>")]
