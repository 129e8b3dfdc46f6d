"""From a page to a running notebook."""

import os
import re
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from cbtlib.publishing import building, handouts, repository
from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import Chapter, read

ADDRESS = "https://github.com/some-lab/cbt-book"


def checkout(folder, remote):
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", remote], check=True)
    return folder


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        (f"{ADDRESS}.git", ADDRESS),
        ("git@github.com:some-lab/cbt-book.git", ADDRESS),
        ("ssh://git@github.com:22/some-lab/cbt-book", ADDRESS),
        ("https://user:secret@github.com/some-lab/cbt-book/", ADDRESS),
        ("/srv/cbt.book/main", ""),
        ("../cbt-book", ""),
        ("https://example.org/a'\"<b>", ""),
    ],
)
def test_the_address_comes_from_the_remote_and_holds_no_login(tmp_path, remote, address):
    assert repository.address(checkout(tmp_path, remote)) == address
    assert repository.address(tmp_path / "an-installed-copy") == ""


@pytest.mark.parametrize("address", ["", ADDRESS])
def test_buttons_appear_only_with_an_address(tmp_path, address):
    root = checkout(tmp_path / "root", address or "../elsewhere")
    shutil.copytree(ROOT / "book/_static", root / "book/_static")
    for name in ("_config.yml", "book/references.bib"):
        shutil.copy(ROOT / name, root / name)
    (root / "book/running.md").write_text("# Running\n\n<!-- how to install -->\n")
    (root / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\nchapters:\n  - file: book/running\n"
    )
    (root / "notebooks").mkdir()
    (root / "notebooks/index.py").write_text(
        "# %% [markdown]\n# # Front\n# See [how](running.md).\n\n"
        '# %% tags=["parameters"]\nseed = 0\n'
    )
    html = building.build(tmp_path / "out", root=root).parent
    (bar,) = re.findall(
        "<nav class=.cbt-run.*?</nav>", (html / "book/index.html").read_text("utf-8")
    )
    links = {name: link for link, name in re.findall(r'href="(.*?)".*?>(\w+)<', bar)}
    text, setup = (cell.source for cell in read(html / "_notebooks/index.ipynb").cells[:2])
    if address:
        assert links["Source"] == f"{ADDRESS}/blob/HEAD/notebooks/index.py"
        assert links["Colab"].endswith("/github/some-lab/cbt-book/blob/notebooks/index.ipynb")
        assert links["Binder"].endswith(
            "gh/some-lab/cbt-book/HEAD?urlpath=lab/tree/lab/index.ipynb"
        )
        assert f'SOURCE = "git+{ADDRESS}"' in setup
        assert f"[how]({ADDRESS}/blob/HEAD/book/running.md)" in text
    else:
        assert list(links) == ["Download", "Install"]
        assert "See how." in text
    assert ("git+" in (html / "book/running.html").read_text("utf-8")) == bool(address)


@pytest.mark.skipif(os.name == "nt", reason="links the installed packages into a new environment")
def test_a_downloaded_notebook_installs_the_library_and_runs(tmp_path):
    """The new environment borrows the dependencies, so that nothing is fetched, but not cbtlib."""
    venv.create(tmp_path / "new", symlinks=True)
    (packages,) = (tmp_path / "new").glob("lib/*/site-packages")
    for entry in Path(site.getsitepackages()[0]).iterdir():
        if "cbtlib" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    python = tmp_path / "new/bin" / Path(sys.executable).name
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # pip reads the second of these backwards: it turns build isolation off.
    environment |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "MPLBACKEND": "Agg"}

    def run(source):
        notebook = handouts.standalone(Chapter("sca", ROOT).source(), ROOT, "")
        code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
        code = code.replace('SOURCE = ""', f"SOURCE = {source!r}") + "\nprint(cbtlib.__file__)"
        return subprocess.run(
            [python, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "Set SOURCE above" in run("").stderr
    done = run(str(ROOT))
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith(str(packages))
