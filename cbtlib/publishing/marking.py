"""Mark assignments, so that a mark depends on the student's answers and on nothing else.

The notebook that is run is made here. It holds the student's code, and then each of the master's
checks behind the master's data cell, with the instructor's seed. So nothing is gained or lost by
editing, moving or deleting a check, the seed or the notebook's metadata.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook

from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import Chapter, tags
from cbtlib.publishing.classroom import assignments, for_students

COLUMNS = ["student", "assignment", "score", "out_of", "note"]


def grade(submissions: Path, seed: int, timeout: int = 300, root: Path = ROOT) -> pd.DataFrame:
    """Mark the notebooks in each ``submissions/STUDENT/`` on data simulated from `seed`.

    This runs the students' code, for at most `timeout` seconds a cell. Every student gets a row
    for each assignment that anyone handed in: ``student``, ``assignment``, ``score``, ``out_of``
    and a ``note`` with the cause of each lost point. What could not be marked has no score.
    """
    submissions = Path(submissions)
    entries = _visible(submissions.glob("*"), submissions)
    students = [entry for entry in entries if entry.is_dir()]
    due = [a for a in assignments(root) if any(_handed_in(s, a) for s in students)]
    if not due:
        wanted = " or ".join(f"{assignment.name}.ipynb" for assignment in assignments(root))
        raise ValueError(f"{submissions} should hold a folder for each student, with {wanted}.")
    rows = []
    for student in students:
        for assignment in due:
            row = {"student": student.name, "assignment": assignment.name}
            rows.append(row | _mark(student, assignment, seed, timeout))
    for entry in entries:
        if entry.suffix in (".ipynb", ".zip") and entry.is_file():
            rows.append({"student": entry.name, "note": "not marked: it is in no student's folder"})
    return pd.DataFrame(rows, columns=COLUMNS).astype({"score": "Int64", "out_of": "Int64"})


def _visible(paths: Iterable[Path], folder: Path) -> list[Path]:
    """The paths in `folder`, without Jupyter's checkpoints and what archives and editors add."""
    kept = []
    for path in sorted(paths):
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts):
            kept.append(path)
    return kept


def _handed_in(student: Path, assignment: Chapter) -> list[Path]:
    """The student's notebooks for this assignment, known by their title or else by their name."""
    number = assignment.name.removeprefix("assignment_")
    found = []
    for path in _visible(student.rglob("*.ipynb"), student):
        if not path.is_file():
            continue
        title = re.search(r"# Assignment (\d+):", path.read_text("utf-8", errors="replace"))
        name = re.search(r"assignment[ _-]?(\d+)", path.stem, re.IGNORECASE)
        known_by = title or name
        if known_by and known_by[1] == number:
            found.append(path)
    return found


def _code(path: Path) -> list[str]:
    cells = nbformat.reads(path.read_text("utf-8-sig"), as_version=4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def _mark(student: Path, assignment: Chapter, seed: int, timeout: int) -> dict[str, Any]:
    """One row's ``score``, ``out_of`` and ``note``."""
    data, checks = _master(assignment, seed)
    row: dict[str, Any] = {"out_of": len(checks)}
    paths = _handed_in(student, assignment)
    names = ", ".join(path.relative_to(student).as_posix() for path in paths)
    if not paths:
        return row | {"note": "not marked: the folder holds no notebook for this assignment"}
    try:
        code, *others = [_code(path) for path in paths]
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError):
        return row | {"note": f"not marked: could not be read as a notebook ({names})"}
    if any(other != code for other in others):
        return row | {"note": f"not marked: keep just one of {names}"}

    handed_out = for_students(assignment.source()).cells
    practice = {cell.source for cell in handed_out if "check" in tags(cell)}
    own = [source for source in code if source not in practice]
    cells = [data, *own, *(f"{data}\n{check}" for check in checks)]
    failures = _run(cells, paths[0].parent, timeout)

    of_own, of_checks = failures[1 : -len(checks)], failures[-len(checks) :]
    causes = [f"check {n}: {failure}" for n, failure in enumerate(of_checks, start=1) if failure]
    score = len(checks) - len(causes)
    if causes and any(of_own):
        causes.append(f"first failure in the student's own cells: {next(filter(None, of_own))}")
    return row | {"score": score, "note": "; ".join(causes)}


def _master(assignment: Chapter, seed: int) -> tuple[str, list[str]]:
    """The code that makes the data from `seed`, and the checks."""
    cells = [cell for cell in assignment.source().cells if cell.cell_type == "code"]
    given = [cell.source for cell in cells if not tags(cell)]
    checks = [cell.source for cell in cells if "check" in tags(cell)]
    return "\n".join([f"seed = {int(seed)}", *given]), checks


def _run(cells: list[str], folder: Path, timeout: int) -> list[str]:
    """Run `cells` in a copy of `folder`. For each, return why it failed, or "" if it ran."""
    failures = ["Python stopped, perhaps for want of memory"] * len(cells)

    def record(cell: Any, cell_index: int, execute_reply: dict[str, Any]) -> None:
        failures[cell_index] = _cause(execute_reply["content"])

    notebook = new_notebook(cells=[new_code_cell(source) for source in cells])
    # With no folders to search, the only kernel is this interpreter, which has cbtlib.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    too_slow = f"stopped at the limit of {timeout} s a cell, which --timeout sets"
    client = NotebookClient(
        notebook,
        kernel,
        allow_errors=True,
        timeout=timeout,
        startup_timeout=180,
        interrupt_on_timeout=True,
        error_on_timeout={"ename": "TimeoutError", "evalue": too_slow, "traceback": []},
        on_cell_executed=record,
        shutdown_kernel="immediate",
    )
    client.log.disabled = True  # What it would log is in the notes.
    with tempfile.TemporaryDirectory() as scratch, suppress(DeadKernelError):
        copy = shutil.copytree(folder, Path(scratch, "work"), symlinks=True)
        # No student may be handed a result that another one stored.
        environment = os.environ | {"CBTLIB_CACHE": str(Path(scratch, "cache"))}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        client.execute(cwd=str(copy), env=environment, cleanup_kc=True, **quiet)
    return failures


def _cause(reply: dict[str, Any]) -> str:
    """Why a cell failed, in one line; "" if it did not."""
    if reply["status"] == "ok":
        return ""
    kind, message = reply.get("ename", "Aborted"), " ".join(reply.get("evalue", "").split())
    if kind == "NotImplementedError":
        return "an answer is not filled in"
    if kind in ("AssertionError", "TimeoutError") and message:
        return message
    return f"{kind}: {message[:200]}"
