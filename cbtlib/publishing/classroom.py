"""A folder of notebooks for students, and the marking of their assignments by nbgrader."""

import ast
import itertools
import os
import re
import shutil
import sysconfig
import tempfile
import textwrap
import warnings
from pathlib import Path
from unittest.mock import patch

import nbformat
import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from cbtlib._runtime.output import output_folder
from cbtlib._runtime.source import ROOT
from cbtlib.publishing import repository
from cbtlib.publishing.chapters import Chapter, chapters, parameters_cell, tags, tidied
from cbtlib.publishing.handouts import standalone

#: The prose pages that students need beside the chapters.
PROSE = ("designs", "glossary", "credits")
ANSWER = re.compile(r"^( *)# BEGIN SOLUTION\n.*?# END SOLUTION$", re.DOTALL | re.MULTILINE)


def notebooks(out: str | Path, solutions: bool = False, root: Path = ROOT) -> None:
    """Write the chapters and assignments as notebooks that have not been run."""
    chosen = {c.name: c.source() if solutions else for_students(c.source()) for c in chapters(root)}
    chosen |= {
        a.name: a.source() if solutions else _for_nbgrader(a.source()) for a in assignments(root)
    }
    chosen |= {name: _prose(root / "book" / f"{name}.md") for name in PROSE}
    address = repository.address(root)
    with output_folder(out, owner="notebooks") as staging:
        for name, notebook in chosen.items():
            nbformat.write(standalone(notebook, root, address, chosen), staging / f"{name}.ipynb")


def assignments(root: Path = ROOT) -> list[Chapter]:
    """The notebooks that are marked. They are no pages of the book, which shows solutions."""
    return [Chapter(path.stem, root) for path in sorted(root.glob("notebooks/assignment_*.py"))]


def for_students(notebook: NotebookNode) -> NotebookNode:
    """`notebook` with a stub for each answer in code, and room for each answer in words."""
    cells: list[NotebookNode] = []
    blanks: list[str] = []
    for cell in notebook.cells:
        if "check" in tags(cell):
            cell.source = _hints_only(cell.source, blanks)
        elif "solution" in tags(cell) and "SOLUTION" in cell.source:
            cell.source, blanks = _blanked(cell.source)
            cell.metadata.tags = ["stub"]
        elif "solution" in tags(cell):
            if {"check", "answer"} & set(tags(cells[-1])):  # this one only discusses the answer
                continue
            cell = new_code_cell("# Your answer, and any code that tests it")
            cell.metadata.tags = ["answer"]
        cells.append(cell)
    notebook.cells = cells
    return tidied(notebook)


def _hints_only(check: str, blanks: list[str]) -> str:
    """A check that first asks for the `blanks`, and shows a hint in place of a traceback."""
    filled = [f'assert {name} is not ..., "Fill in {name} above."' for name in blanks]
    body = textwrap.indent("\n".join([*filled, check]), "    ")
    return f"from cbtlib.exercises import checking\n\nwith checking():\n{body}"


def _for_nbgrader(notebook: NotebookNode) -> NotebookNode:
    """The students' notebook, with a point for each check, and with the seed's cell locked."""
    notebook, checks = for_students(notebook), itertools.count(1)
    for cell in notebook.cells:
        if {"check", "parameters"} & set(tags(cell)):
            graded = "check" in tags(cell)
            cell.metadata.nbgrader = {
                "grade_id": f"check-{next(checks)}" if graded else "seed",
                "schema_version": 3,
                "grade": graded,
                "locked": True,
                "solution": False,
            } | ({"points": 1} if graded else {})
    return notebook


def _blanked(solution: str) -> tuple[str, list[str]]:
    """The code without its marked answers, and the names that are left to fill in."""
    stub = ANSWER.sub(r'\1raise NotImplementedError("Replace this line with your code.")', solution)
    tree, lines, names = ast.parse(stub), stub.split("\n"), []
    marked = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign)
        and any(line.endswith("# SOLUTION") for line in lines[node.lineno - 1 : node.end_lineno])
    ]
    for node in sorted(marked, key=lambda node: -node.lineno):
        name = ast.unparse(node.targets[0])
        lines[node.lineno - 1 : node.end_lineno] = [f"{' ' * node.col_offset}{name} = ..."]
        names += [name] * (node in tree.body)
    return "\n".join(lines), names[::-1]


def _prose(path: Path) -> NotebookNode:
    """A prose page as a notebook, which JupyterLab shows rendered."""
    text, _, terms = path.read_text(encoding="utf-8").partition("```{glossary}\n:sorted:\n")
    terms = re.sub(r"^(\S.*)\n  ", r"**\1.** ", terms.removesuffix("```\n"), flags=re.MULTILINE)
    return tidied(new_notebook(cells=[new_markdown_cell(text + terms)]))


def grade(submissions: Path, seed: int, root: Path = ROOT) -> pd.DataFrame:
    """Mark each ``submissions/STUDENT/assignment_N.ipynb`` on data simulated from `seed`.

    This runs the students' code. nbgrader first puts back the checks and the seed's cell, so
    editing those gains nothing. Returns ``student``, ``assignment``, ``score``, ``out_of`` and
    a ``note`` on what failed.
    """
    try:
        from nbgrader.apps import NbGraderAPI
        from traitlets.config import Config
    except ImportError as error:
        raise ValueError('Marking needs nbgrader: pip install ".[teach]" in the clone.') from error

    known = {chapter.name: chapter for chapter in assignments(root)}
    handed_in = [path for path in sorted(Path(submissions).glob("*/*.ipynb")) if path.stem in known]
    if not handed_in:
        wanted = ", ".join(f"{name}.ipynb" for name in known)
        raise ValueError(f"{submissions} should hold a folder for each student, with {wanted}.")
    rows = []
    # nbgrader's database runs the program alembic, which is not on PATH unless this environment is
    # active. It also warns of its own bookkeeping.
    programs = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    with (
        tempfile.TemporaryDirectory() as course,
        patch.dict(os.environ, PATH=programs),
        warnings.catch_warnings(action="ignore"),
    ):
        grader = NbGraderAPI(config=Config(CourseDirectory={"root": course}), log_level="CRITICAL")
        for name in {path.stem for path in handed_in}:
            master = _for_nbgrader(known[name].source())
            parameters_cell(master).source = f"seed = {int(seed)}"
            Path(course, "source", name).mkdir(parents=True)
            nbformat.write(master, Path(course, "source", name, f"{name}.ipynb"))
            if failure := grader.generate_assignment(name).get("error"):
                raise ValueError(f"nbgrader could not prepare {name}:\n{failure}")
        for number, path in enumerate(handed_in):
            # A folder's name could hold anything, so nbgrader gets a number in its place.
            Path(course, "submitted", str(number), path.stem).mkdir(parents=True)
            shutil.copy(path, Path(course, "submitted", str(number), path.stem))
            row = {"student": path.parent.name, "assignment": path.stem}
            if not grader.autograde(path.stem, str(number))["success"]:
                rows.append(row | {"note": "the notebook could not be read or run"})
                continue
            with grader.gradebook as marks:
                (marked,) = marks.find_submission(path.stem, str(number)).notebooks
                failed = ", ".join(sorted(g.name for g in marked.grades if g.score < g.max_score))
                row |= {"score": marked.score, "out_of": marked.max_score}
                rows.append(row | {"note": failed and f"failed {failed}"})
    return pd.DataFrame(rows, columns=["student", "assignment", "score", "out_of", "note"])
