"""Every exercise in code: its solution passes, its stub fails, and a mistake gets its hint.

``mistakes/CHAPTER.toml`` lists typical mistakes, each as a change to the solution's text. Running
whole chapters would take minutes, so only the statements that an exercise depends on are run.
"""

import ast
import re
import symtable
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

from cbtlib._runtime.source import ROOT
from cbtlib.data import DataUnavailable
from cbtlib.exercises import NotYet
from cbtlib.publishing import classroom, stubs
from cbtlib.publishing.chapters import Chapter, chapters, tags

MISTAKES = Path(__file__).parent / "mistakes"


class Exercise(NamedTuple):
    chapter: str
    number: int
    before: list[str]  # the code that a student has run by then, with earlier exercises solved
    solution: str
    stub: str
    checks: str


def exercises_of(chapter):
    before = []
    for part in stubs.parts(chapter.source()):
        if not isinstance(part, stubs.Exercise):
            if part.cell_type == "code" and "setup" not in tags(part):
                before.append(part.source)
        elif part.code:
            stub, *checks = (cell.source for cell in part.for_students())
            yield Exercise(chapter.name, part.number, [*before], part.code, stub, "\n".join(checks))
            before.append(part.code)


def names_read(statement):
    """The chapter's variables that a statement uses, without its functions' own."""
    scopes, names = [symtable.symtable(ast.unparse(statement), "cell", "exec")], set()
    for scope in scopes:
        scopes += scope.get_children()
        names |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return names


def names_assigned(code):
    names = (node for node in ast.walk(code) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def names_changed(statement):
    """What a statement assigns to, or may change by a call such as ``rows.append(row)``."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    changed = set()
    for node in ast.walk(statement):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            changed.add(re.match(r"\w*", ast.unparse(node))[0])
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            call = ast.unparse(node.value).removeprefix("np.fill_diagonal(")
            changed.add(re.match(r"\w*", call)[0])
    return changed - {"page", "plots", "np"}


def prepared(exercise):
    """The variables that the exercise needs from earlier in its chapter."""
    solution, checks = ast.parse(exercise.solution), ast.parse(exercise.checks)
    needed = names_read(solution) | (names_read(checks) - names_assigned(checks))
    kept = []
    for statement in reversed(ast.parse("\n".join(exercise.before)).body):
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        if is_import or names_changed(statement) & needed:
            kept.insert(0, statement)
            needed |= names_read(statement)
    variables = {"__name__": "__main__"}
    exec(compile(ast.Module(kept, []), exercise.chapter, "exec"), variables)
    return variables


def mistakes_in(exercise):
    listed = tomllib.loads((MISTAKES / f"{exercise.chapter}.toml").read_text("utf-8"))["mistake"]
    return [mistake for mistake in listed if mistake["exercise"] == exercise.number]


EXERCISES = [e for c in [*chapters(), *classroom.assignments()] for e in exercises_of(c)]
every_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES, ids=lambda exercise: f"{exercise.chapter}-{exercise.number}"
)


@every_exercise
def test_only_the_solution_passes(exercise, missing):
    try:
        variables = prepared(exercise)
    except DataUnavailable as error:
        missing(str(error))

    def attempt(answer):
        exec(f"{answer}\n{exercise.checks}", variables.copy())

    attempt(exercise.solution)
    with pytest.raises(NotYet):
        attempt(exercise.stub)
    assert mistakes_in(exercise), "No typical mistake is listed."
    for mistake in mistakes_in(exercise):
        assert mistake["right"] in exercise.solution
        with pytest.raises(NotYet, match=re.escape(mistake["hint"])):
            attempt(exercise.solution.replace(mistake["right"], mistake["wrong"]))


@every_exercise
def test_the_students_notebook_holds_no_line_of_the_answer(exercise):
    given = ast.unparse(ast.parse(exercise.stub))
    cells = classroom.for_students(Chapter(exercise.chapter, ROOT).source()).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    handed_out = {ast.unparse(n) for n in ast.walk(ast.parse(code)) if isinstance(n, ast.expr)}
    for node in ast.walk(ast.parse(exercise.solution)):
        if isinstance(node, ast.Assign | ast.Return) and ast.unparse(node) not in given:
            answer = ast.unparse(node.value)
            assert len(answer) < 15 or answer not in handed_out
