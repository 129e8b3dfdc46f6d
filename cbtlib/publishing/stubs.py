"""Exercises as a student meets them: a stub to fill in, and a check that shows only a hint."""

import ast
import re
import textwrap
from dataclasses import dataclass
from itertools import groupby

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from cbtlib.publishing.chapters import tags

ANSWER = re.compile(r"^( *)# BEGIN SOLUTION\n.*?# END SOLUTION$", re.DOTALL | re.MULTILINE)
#: The part of an assignment's check that only the marking runs.
HIDDEN = re.compile(r"\n*# BEGIN HIDDEN\n.*?# END HIDDEN", re.DOTALL)
MARKER = re.compile(r"^ *# (BEGIN|END) SOLUTION\n?|  # SOLUTION$", re.MULTILINE)


@dataclass
class Exercise:
    """The cells that follow a question, in the three roles that they play."""

    number: int
    solution: list[NotebookNode]  #: the answer, and whatever discusses it
    checks: list[NotebookNode]

    @property
    def code(self) -> str:
        """The solution's cell that students complete; "" if the answer is in words."""
        return next((cell.source for cell in self.solution if "SOLUTION" in cell.source), "")

    @property
    def stub(self) -> str:
        """That cell without its answers."""
        stub = _without_bodies(self.code)
        lines = stub.split("\n")
        for node in reversed(_marked_assignments(stub)):
            indent = " " * node.col_offset
            blank = f"{indent}{ast.unparse(node.targets[0])} = ..."
            lines[node.lineno - 1 : node.end_lineno] = [blank]
        return "\n".join(lines)

    def for_students(self) -> list[NotebookNode]:
        """A stub and its checks, or room for an answer in words."""
        if not self.code:
            return [_cell("# Your answer, and any code that tests it", "answer")]
        checks = [_cell(self._hints_only(check.source), "check") for check in self.checks]
        return [_cell(self.stub, "stub"), *checks]

    def _hints_only(self, check: str) -> str:
        """A check that first asks for what is blank, and shows a hint in place of a traceback."""
        marked = _marked_assignments(self.code)
        names = [ast.unparse(node.targets[0]) for node in marked if node.col_offset == 0]
        lines = [f'assert {name} is not ..., "Fill in {name} above."' for name in names]
        lines.append(HIDDEN.sub("", check))
        body = textwrap.indent("\n".join(lines), "    ")
        return f"from cbtlib.exercises import checking\n\nwith checking():\n{body}"


def parts(notebook: NotebookNode) -> list[NotebookNode | Exercise]:
    """The notebook's cells in order, with those of each exercise gathered into one."""
    found: list[NotebookNode | Exercise] = []
    number = 0
    for in_exercise, run in groupby(notebook.cells, _belongs_to_an_exercise):
        cells = list(run)
        if in_exercise:
            number += 1
            solution = [cell for cell in cells if "solution" in tags(cell)]
            checks = [cell for cell in cells if "check" in tags(cell)]
            found.append(Exercise(number, solution, checks))
        else:
            found += cells
    return found


def unmarked(code: str) -> str:
    """A solution's code without the comments that mark its answers."""
    return MARKER.sub("", code).rstrip()


def _belongs_to_an_exercise(cell: NotebookNode) -> bool:
    return bool({"solution", "check"} & set(tags(cell)))


def _cell(source: str, tag: str) -> NotebookNode:
    return new_code_cell(source, metadata={"tags": [tag]})


def _without_bodies(code: str) -> str:
    return ANSWER.sub(r'\1raise NotImplementedError("Replace this line with your code.")', code)


def _marked_assignments(code: str) -> list[ast.Assign]:
    """The assignments with ``# SOLUTION`` at the end of one of their lines, from the top down."""
    lines = code.split("\n")
    marked = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Assign):
            own_lines = lines[node.lineno - 1 : node.end_lineno]
            if any(line.endswith("# SOLUTION") for line in own_lines):
                marked.append(node)
    return sorted(marked, key=lambda node: node.lineno)
