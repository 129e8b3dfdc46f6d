"""Compiled kernels are reused only while their sources stand, and need no folder to write to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cbtlib

PROBE = """
from cbtlib._fused.compiling import compiled
from cbtlib._fused.lanes import add_lanes, splat

@compiled()
def probe():
    return add_lanes(splat(1.0) + splat(1.0)) / add_lanes(splat(1.0))
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the kernels' folder, in a package that imports nothing else."""
    library = Path(cbtlib.__file__).parent
    fused = tmp_path / "cbtlib" / "_fused"
    shutil.copytree(library / "_fused", fused, ignore=lambda *_: ["__pycache__"])
    shutil.copy(library / "arrays.py", tmp_path / "cbtlib")
    (tmp_path / "cbtlib" / "__init__.py").touch()
    (fused / "probe.py").write_text(PROBE)
    return fused


def run_probe(fused, **settings):
    """The probe's result, and how many times it was read from the disk."""
    code = "from cbtlib._fused.probe import probe as p; print(p(), len(p.stats.cache_hits))"
    kept = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    line = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(line, cwd=fused.parents[1], env=kept | settings, text=True)


def test_a_kernel_compiled_before_an_edit_to_lanes_is_not_reused(install):
    assert [run_probe(install), run_probe(install)] == ["2.0 0\n", "2.0 1\n"]
    lanes = install / "lanes.py"
    lanes.write_text(lanes.read_text().replace('operator.add, "fadd"', 'operator.add, "fsub"'))
    assert run_probe(install) == "0.0 0\n"


def test_kernels_run_where_nothing_can_be_written(install):
    # Files stand where the folders would go, which stops even a user whom permissions do not.
    (nowhere := install / "__pycache__").touch()
    assert run_probe(install, HOME=str(nowhere), XDG_CACHE_HOME=str(nowhere)) == "2.0 0\n"
