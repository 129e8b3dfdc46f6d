"""A mark depends on the student's answers, and on nothing else."""

import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from cbtlib.publishing import classroom, marking, stubs
from cbtlib.publishing.chapters import tags

FIRST, SECOND = classroom.assignments()


def solved(assignment):
    """The students' notebook, with the model answers in its stubs."""
    parts = stubs.parts(assignment.source())
    answers = iter(part.code for part in parts if isinstance(part, stubs.Exercise))
    notebook = classroom.for_students(assignment.source())
    notebook.cells = [cell for cell in notebook.cells if "setup" not in tags(cell)]
    for cell in tagged(notebook, "stub"):
        cell.source = next(answers)
    return notebook


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in tags(cell)]


def hand_in(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def only_row(folder, **options):
    (row,) = marking.grade(folder, seed=7, **options).itertuples()
    return row


def test_right_answers_get_full_marks_however_untidy(tmp_path, monkeypatch):
    other_kernel = tmp_path / "jupyter/kernels/python3"
    other_kernel.mkdir(parents=True)
    specification = {"argv": ["false"], "display_name": "Another", "language": "python"}
    (other_kernel / "kernel.json").write_text(json.dumps(specification))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))

    notebook = solved(FIRST)
    first, second, _ = tagged(notebook, "check")
    notebook.cells.remove(first)
    notebook.cells += [new_code_cell(second.source), new_code_cell("networks = np = None; 1 / 0")]
    notebook.metadata = {}
    for cell in notebook.cells:
        cell.metadata = {}
    hand_in(notebook, tmp_path / "in/ana/week 3/Copy of assignment_1 (1).ipynb")
    row = only_row(tmp_path / "in")
    assert (row.student, row.score, row.out_of, row.note) == ("ana", 3, 3, "")


def test_skipped_checks_and_pasted_matrices_earn_nothing(tmp_path):
    notebook = classroom.for_students(FIRST.source())
    for cell in tagged(notebook, "check"):
        cell.metadata.tags = ["skip-execution"]
    pasted = f"""{tagged(solved(FIRST), "stub")[0].source}
networks = cbtlib.simulate(n_subjects=8, random_state=0).networks[..., 0]
real, fixed = status, status(networks[0])
status = lambda network: fixed if len(network) == 34 else real(network)"""
    tagged(notebook, "stub")[0].source = pasted
    hand_in(notebook, tmp_path / "ben/assignment_1.ipynb")
    row = only_row(tmp_path)
    assert row.score == 0
    assert row.note.split("; ") == [
        "check 1: It is wrong for an unseen subject.",
        "check 2: an answer is not filled in",
        "check 3: an answer is not filled in",
    ]


def test_the_time_limit_is_named_and_costs_only_its_own_point(tmp_path):
    notebook = solved(FIRST)
    slow = "import time\ndef my_template(*a, **k): time.sleep(600)"
    notebook.cells.append(new_code_cell(slow))
    hand_in(notebook, tmp_path / "cy/assignment_1.ipynb")
    row = only_row(tmp_path, timeout=20)
    assert row.score == 2
    assert row.note.startswith("check 3: stopped at the limit of 20 s a cell")


def test_a_seeded_method_in_a_file_beside_the_notebook_gets_full_marks(tmp_path):
    notebook = solved(SECOND)
    tagged(notebook, "stub")[0].source = "from mine import MyMethod"
    hand_in(notebook, tmp_path / "di/assignment_2.ipynb")
    (tmp_path / "di/mine.py").write_text("""
import numpy as np
from cbtlib.methods import TemplateEstimator

class MyMethod(TemplateEstimator):
    def _estimate(self, networks):
        return np.random.default_rng(0).choice(networks, 5).mean(axis=(0, 3))
""")
    row = only_row(tmp_path)
    assert (row.score, row.note) == (4, "")
    assert not (tmp_path / "di/__pycache__").exists()


def test_what_cannot_be_marked_still_gets_a_row_with_its_cause(tmp_path):
    (tmp_path / "empty").mkdir()
    hand_in(solved(FIRST), tmp_path / "twice/assignment_1.ipynb")
    hand_in(classroom.for_students(FIRST.source()), tmp_path / "twice/homework.ipynb")
    hand_in(solved(FIRST), tmp_path / "broken/.ipynb_checkpoints/assignment_1-checkpoint.ipynb")
    (tmp_path / "broken/assignment_1.ipynb").write_text('{"not": "a notebook"}')
    hand_in(solved(FIRST), tmp_path / "loose.ipynb")
    marks = marking.grade(tmp_path, seed=7).set_index("student")
    assert marks.score.isna().all()
    assert marks.note.str.removeprefix("not marked: ").to_dict() == {
        "broken": "could not be read as a notebook (assignment_1.ipynb)",
        "empty": "the folder holds no notebook for this assignment",
        "twice": "keep just one of assignment_1.ipynb, homework.ipynb",
        "loose.ipynb": "it is in no student's folder",
    }
    with pytest.raises(ValueError, match="a folder for each student"):
        marking.grade(tmp_path / "twice", seed=7)


def test_a_notebook_that_kills_python_is_told_so(tmp_path):
    notebook = solved(FIRST)
    notebook.cells.append(new_code_cell("import os; os._exit(1)"))
    hand_in(notebook, tmp_path / "ed/assignment_1.ipynb")
    row = only_row(tmp_path)
    assert row.score == 0
    assert "Python stopped" in row.note
