"""What a class gets."""

import re
import subprocess
import sys

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook, new_output

from cbtlib._runtime.source import ROOT
from cbtlib.publishing import classroom, handouts, stubs
from cbtlib.publishing.chapters import chapters, read, tags

WITHOUT_EXERCISES = {"index", "datasets", "parameters", "templates", "replay", "verdicts", "advice"}
every_notebook = pytest.mark.parametrize(
    "chapter", [*chapters(), *classroom.assignments()], ids=lambda chapter: chapter.name
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    classroom.notebooks(out := tmp_path_factory.mktemp("class") / "lab")
    return out


def undefined_names(cells):
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "-"]
    return re.findall(
        "Undefined name `(.*)`",
        subprocess.run(lint, input=code, capture_output=True, text=True).stdout,
    )


def test_marked_answers_become_stubs_and_discussions_are_left_out():
    cells = [
        ("solution", "a = max(\n    1, 2\n)  # SOLUTION\nb = 5"),
        ("check", "assert a > 1"),
        ("solution", "print('It is 2.')"),
        ("question", "# The next question"),
        ("solution", "def f():\n    # BEGIN SOLUTION\n    return 3\n    # END SOLUTION"),
    ]
    notebook = new_notebook(cells=[new_code_cell(s, metadata={"tags": [t]}) for t, s in cells])
    stub, check, _, function = (cell.source for cell in classroom.for_students(notebook).cells)
    assert stub == "a = ...\nb = 5"
    with pytest.raises(AssertionError, match="Fill in a"):
        exec(f"{stub}\n{check}", {})
    with pytest.raises(NotImplementedError):
        exec(f"{function}\nf()", {})


def test_the_folder_holds_only_finished_notebooks_with_live_links(folder):
    files = [file for file in folder.iterdir() if not file.name.startswith(".")]
    assert {file.suffix for file in files} == {".ipynb"}
    assert not {"teaching", "api", "exhibits", "references"} & {file.stem for file in files}
    for file in files:
        text = "\n".join(cell.source for cell in read(file).cells)
        assert len(text) > 1000
        assert not re.search(r"\{(cite|term|glossary|py:)|SOLUTION|HIDDEN", text), file.name
        prose = "\n".join(c.source for c in read(file).cells if c.cell_type == "markdown")
        for link in re.findall(r"\]\((?!http)([^)]*)\)", prose):
            assert (folder / link).is_file(), (file.name, link)


@every_notebook
def test_each_exercise_has_room_for_an_answer_and_each_stub_a_check(chapter, folder):
    cells = read(folder / f"{chapter.name}.ipynb").cells
    asked = re.findall(r"\*\*Exercise \d", "\n".join(cell.source for cell in cells))
    kinds = " ".join(next(iter(tags(cell)), "-") for cell in cells)
    assert len(asked) == kinds.count("stub") + kinds.count("answer")
    assert len(asked) >= 2 * (chapter.name not in WITHOUT_EXERCISES)
    assert kinds.count("stub") == kinds.count("stub check")
    assert not undefined_names(cells)


@every_notebook
def test_the_open_cells_of_a_page_need_no_folded_one(chapter):
    folded = {"setup", "solution", "check", "hide-input"}
    assert not undefined_names(c for c in chapter.source().cells if not folded & set(tags(c)))


@every_notebook
def test_exercises_are_numbered_in_order(chapter):
    asked = 0
    for part in stubs.parts(chapter.source()):
        if isinstance(part, stubs.Exercise):
            assert part.number == asked
        elif numbers := re.findall(r"\*\*Exercise (\d+)", part.source):
            asked = int(numbers[-1])


def test_a_download_leaves_exercises_to_the_reader_and_folds_their_solutions():
    solution = new_code_cell("a = 6 * 7  # SOLUTION", metadata={"tags": ["solution"]})
    solution.outputs = [new_output("display_data", {"text/markdown": "It is 42."})]
    check = new_code_cell("assert a > 1", metadata={"tags": ["check"]})
    stub, check, fold = handouts.to_try(new_notebook(cells=[solution, check])).cells
    assert (stub.source, stub.outputs) == ("a = ...", [])
    assert "raises-exception" in tags(check)
    assert fold.cell_type == "markdown"
    assert re.fullmatch(r"<details>.*It is 42.*a = 6 \* 7\n.*</details>", fold.source, re.DOTALL)


def test_a_published_finding_does_not_stop_a_reader_with_other_results():
    finding = new_code_cell("assert False", metadata={"tags": ["finding"]})
    notebook = new_notebook(cells=[finding, new_code_cell("print('went on')")])
    finding, after = NotebookClient(handouts.standalone(notebook, ROOT, "")).execute().cells
    assert finding.source.startswith("# This cell checks the published findings.")
    assert finding.outputs[0].ename == "AssertionError"
    assert after.outputs[0].text == "went on\n"


@every_notebook
def test_the_code_in_view_fits_the_page(chapter):
    in_view = []
    for part in stubs.parts(chapter.source()):
        if isinstance(part, stubs.Exercise):
            in_view += part.stub.splitlines()
        elif part.cell_type == "code" and not {"setup", "hide-input"} & set(tags(part)):
            in_view += part.source.splitlines()
    assert [line for line in in_view if len(line) > 80] == []
