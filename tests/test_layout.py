"""The rules that keep the library readable, and on which the cache's key relies."""

import ast
import subprocess
import sys
from collections import Counter

from cbtlib._runtime.source import LIBRARY

#: A part may import only those before it.
COMPUTING = [
    "_runtime",
    "options",
    "arrays",
    "_fused",
    "data",
    "metrics",
    "methods",
    "analysis",
    "evaluation",
]
LAYERS = [*COMPUTING, "plots", "report", "page", "export", "publishing", "cli", "__main__"]
FILES = [path for path in LIBRARY.rglob("*.py") if path != LIBRARY / "__init__.py"]


def parts_used(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cbtlib"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "cbtlib":
            yield node.attr


def test_imports_point_one_way():
    backwards = [
        (path.name, used)
        for path in FILES
        for used in set(parts_used(path)).intersection(LAYERS)
        if LAYERS.index(used) > LAYERS.index(path.relative_to(LIBRARY).parts[0].removesuffix(".py"))
    ]
    assert not backwards


def test_imports_are_absolute_and_name_what_they_take():
    for path in FILES:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0 and node.names[0].name != "*", path


def test_no_file_name_occurs_twice():
    names = Counter(path.name for path in FILES if path.name != "__init__.py")
    assert [name for name, count in names.items() if count > 1] == []


def test_importing_the_library_changes_no_global_state():
    script = """
import os, warnings
import matplotlib.pyplot as plt, networkx, IPython, sklearn.svm, sklearn.model_selection
from joblib.externals.loky import process_executor

def state():
    leak = process_executor._MAX_MEMORY_LEAK_SIZE
    return dict(plt.rcParams), list(warnings.filters), dict(os.environ), leak

before = state()
import cbtlib.cli, cbtlib.export, cbtlib.page
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
