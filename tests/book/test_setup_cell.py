"""The setup cell, with the real pip, on tiny packages in a folder that stands in for PyPI."""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pip
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from cbtlib.publishing import handouts
from cbtlib.publishing.setup_cell import SETUP

pytestmark = pytest.mark.skipif(os.name == "nt", reason="links pip into a new environment")


def wheel(folder, name, version, needs=()):
    path, about = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {need}" for need in needs]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}/__init__.py", "")
        archive.writestr(f"{name}/plots.py", "def use_style(): pass")
        archive.writestr(f"{about}/METADATA", "\n".join(metadata))
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")
    return path


def set_up(folder, needs):
    """Run the cell where tables 1 is installed. The newest version of brains needs tables 2."""
    venv.create(folder / "new", symlinks=True)
    (packages,) = (folder / "new").glob("lib/*/site-packages")
    (packages / "pip").symlink_to(Path(pip.__file__).parent)
    zipfile.ZipFile(wheel(folder, "tables", 1)).extractall(packages)
    wheel(folder, "tables", 2)
    wheel(folder, "brains", 1, ["tables>=1"])
    wheel(folder, "brains", 2, ["tables>=2"])
    code = SETUP.replace('SOURCE = ""', f'SOURCE = "{wheel(folder, "cbtlib", 1, needs)}"')
    python = folder / "new/bin" / Path(sys.executable).name
    environment = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}
    done = subprocess.run([python, "-c", code], cwd=folder, env=environment, capture_output=True)
    return done.stderr.decode(), {path.stem for path in packages.glob("*.dist-info")}


def test_what_is_missing_is_fitted_to_what_is_installed(tmp_path):
    needs = ["tables", "brains", "jupyter-book<2", "dask; extra == 'cluster'"]
    assert set_up(tmp_path, needs) == ("", {"cbtlib-1", "tables-1", "brains-1"})


def test_a_folder_called_cbtlib_does_not_pass_for_the_library(tmp_path):
    (tmp_path / "cbtlib").mkdir()
    assert set_up(tmp_path, ["tables"]) == ("", {"cbtlib-1", "tables-1"})


def test_an_older_package_is_left_as_it_is(tmp_path):
    assert set_up(tmp_path, ["Tables>=2"]) == ("", {"cbtlib-1", "tables-1"})


def test_if_what_is_missing_cannot_fit_the_conflict_is_named_and_nothing_changes(tmp_path):
    complaint, installed = set_up(tmp_path, ["brains>=2"])
    assert "tables>=2" in complaint
    assert installed == {"tables-1"}


def test_a_notebook_installs_the_commit_that_it_was_built_from():
    notebook = new_notebook(cells=[new_code_cell(SETUP, metadata={"tags": ["setup"]})])
    (cell,) = handouts.with_source(notebook, "https://example.org/book", "0a1b2c").cells
    assert 'SOURCE = "git+https://example.org/book@0a1b2c"' in cell.source
