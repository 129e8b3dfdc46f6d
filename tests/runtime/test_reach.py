"""A key covers all the code that computes its result, and no other."""

import sys

import numpy as np
import pytest

import cbtlib
from cbtlib._runtime import calls, source
from cbtlib._runtime.reach import Library
from cbtlib.evaluation.fitting import try_fit
from cbtlib.methods import REGISTER

DGN_FIT = ["cbtlib.evaluation.fitting.try_fit", "cbtlib.methods.dgn.DGN"]


def changes(texts, start, file, old, new, package="cbtlib"):
    assert old in texts[file]
    edited = texts | {file: texts[file].replace(old, new)}
    return Library(package, edited).code(start) != Library(package, texts).code(start)


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("methods/dgn.py", "CHECK_EVERY = 5", "CHECK_EVERY = 6", True),
        ("methods/dgn_model.py", ".relu_()", ".tanh_()", True),
        ("methods/base.py", "swapaxes(0, 1)) / 2", "swapaxes(0, 1)) / 3", True),
        ("_fused/lanes.py", '"fadd"', '"fsub"', True),
        ("arrays.py", "k=1", "k=2", True),
        ("evaluation/fitting.py", "mirrored) / 2", "mirrored) / 3", True),
        ("methods/dgn.py", "Train a graph network", "Train a network", False),
        ("methods/dgn.py", "# Adam's first steps", "# The first steps", False),
        ("methods/cmginet.py", "max_epochs: int = 300", "max_epochs: int = 3", False),
        ("evaluation/fitting.py", "is listed twice", "is named twice", False),
    ],
)
def test_the_key_of_a_fit_follows_the_code_that_computes_it(file, old, new, matters):
    assert changes(source.TEXTS, DGN_FIT, file, old, new) == matters


def test_no_fit_depends_on_a_reader_a_test_statistic_or_a_page():
    for method in REGISTER:
        start = [DGN_FIT[0], f"{method.__module__}.{method.__name__}"]
        parts = {file.partition("/")[0] for file in calls.LIBRARY.code(start).files}
        assert parts <= {"arrays.py", "methods", "metrics", "_fused", "_runtime", "evaluation"}
        assert "evaluation/statistics.py" not in calls.LIBRARY.code(start).files


def test_the_verdicts_tables_depend_on_the_methods_but_not_on_the_store_or_the_version():
    files = calls.LIBRARY.code(["cbtlib.evaluation.reruns.contests_of"]).files
    assert {"methods/dgn_model.py", "evaluation/mkl_svm.py", "_runtime/parallel.py"} <= files
    assert not files & {"__init__.py", "_runtime/cache.py", "data/loading.py"}


TOY = {
    "__init__.py": "from toy.b import shown\n",
    "a.py": (
        "import toy\nfrom math import floor\nfrom toy import b, c\n"
        "def by_attribute(): return b.helper()\n"
        "def by_package(): return toy.shown()\n"
        "def by_getattr(name): return getattr(b, name)()\n"
        "def by_late_import():\n    from toy.b import helper as late\n    return late()\n"
        "def by_unknown_name(): return c.made_later\n"
        "def by_foreign_name(x): return floor(x)\n"
        "def by_table(): return open('norms.csv')\n"
        "class Child(b.Parent): pass\n"
    ),
    "b.py": (
        "TABLE = {}\nTABLE['k'] = 10\nTABLE['k'] = 20\n"
        "def helper(): return TABLE['k'] + 1\n"
        "def shown(): return 2\n"
        "def unused(): return 3\n"
        "class Parent:\n    def fit(self): return 4\n"
        "@overload(helper)\ndef _(): return 5\n"
    ),
    "c.py": "",
    "norms.csv": "6",
}


@pytest.mark.parametrize(
    ("start", "file", "old", "new", "matters"),
    [
        ("by_attribute", "b.py", "+ 1", "+ 9", True),
        ("by_attribute", "b.py", "+ 1", "+ 1.0", True),
        ("by_attribute", "b.py", "= 20", "= 90", True),
        ("by_attribute", "b.py", "10\nTABLE['k'] = 20", "20\nTABLE['k'] = 10", True),
        ("by_attribute", "b.py", "return 5", "return 9", True),
        ("by_attribute", "b.py", "return 3", "return 9", False),
        ("by_package", "b.py", "return 2", "return 9", True),
        ("by_package", "__init__.py", "import shown", "import unused as shown", True),
        ("by_getattr", "b.py", "return 3", "return 9", True),
        ("by_late_import", "b.py", "+ 1", "+ 9", True),
        ("by_unknown_name", "b.py", "return 3", "return 9", True),
        ("by_foreign_name", "a.py", "import floor", "import ceil as floor", True),
        ("by_table", "norms.csv", "6", "9", True),
        ("by_attribute", "norms.csv", "6", "9", False),
        ("Child", "b.py", "return 4", "return 9", True),
    ],
)
def test_each_way_of_reaching_code_is_followed(start, file, old, new, matters):
    assert changes(TOY, [f"toy.a.{start}"], file, old, new, "toy") == matters


@pytest.mark.parametrize("method", REGISTER, ids=lambda method: method.label)
def test_every_function_that_a_fit_really_runs_is_in_its_key(method):
    """The interpreter's own record of the calls is the oracle for the search."""
    estimator = method(max_epochs=10) if method.trained else method()
    study = cbtlib.simulate(n_subjects=6, n_regions=8)
    networks = np.tanh(study.networks) / 10  # Correlations lie below one.
    task = (estimator, networks, np.arange(6), study.views_for("multi-view" in method.families))
    assert try_fit(*task)[2] == ""  # Imports and compiling happen here, unwatched.

    ran = set()
    sys.setprofile(lambda frame, event, _: ran.add(frame.f_code) if event == "call" else None)
    try:
        try_fit(*task)
    finally:
        sys.setprofile(None)

    (call,) = calls.described(try_fit, [task])
    start = frozenset(path for argument in call.arguments for path in argument.code)
    ours = [code for code in ran if code.co_filename.startswith(str(source.LIBRARY))]
    assert len(ours) > 5
    for code in ours:
        file = code.co_filename.removeprefix(f"{source.LIBRARY}/").removesuffix(".py")
        path = ".".join(["cbtlib", *file.split("/"), code.co_qualname])
        assert calls.LIBRARY.code({*start, path}) == call.code, path
