"""Turn executed chapters, with the book's prose pages, into a website."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import yaml

from cbtlib._runtime.source import ROOT
from cbtlib.publishing import repository, template_files
from cbtlib.publishing.chapters import ChapterError, read

CARRIED = (
    "*This run took its slowest results, such as the trained methods' fits, from the published "
    "edition, whose data, settings and code match. [How to compute them too](running.md).*"
)


def render(executed: Path, html: Path, root: Path = ROOT, files: str = "") -> None:
    """Render a folder of executed chapters. `files` is the list of templates to download."""
    html.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=html.parent) as scratch:
        book = Path(scratch, "book")
        shutil.copytree(root / "book", book, copy_function=shutil.copyfile)
        for path in executed.glob("*.ipynb"):
            _copy_chapter(path, book / path.name)
        page = book / f"{template_files.PAGE}.md"
        if page.exists():
            text = page.read_text("utf-8")
            page.write_text(text.replace(template_files.LIST_HERE, files), "utf-8")
        shutil.copyfile(root / "_toc.yml", Path(scratch, "_toc.yml"))
        _write_settings(root, Path(scratch, "_config.yml"))
        _run_jupyter_book(scratch)
        shutil.move(Path(scratch, "_build", "html"), html)


def _copy_chapter(source: Path, target: Path) -> None:
    notebook = read(source)
    if "carried" in notebook.metadata:
        notebook.cells.append(nbformat.v4.new_markdown_cell(CARRIED, id="carried"))
    nbformat.write(notebook, target)


def _write_settings(root: Path, target: Path) -> None:
    """The book's settings, with the address and the commit that it is built from."""
    settings = yaml.safe_load((root / "_config.yml").read_text("utf-8"))
    settings["sphinx"]["config"]["cbt_repository"] = repository.address(root)
    settings["sphinx"]["config"]["cbt_commit"] = repository.commit(root)
    target.write_text(yaml.safe_dump(settings, sort_keys=False), "utf-8")


def _run_jupyter_book(folder: str) -> None:
    jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    done = subprocess.run(
        [*jupyter_book, "build", ".", "--warningiserror", "--keep-going", "--quiet"],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        complaints = done.stderr.partition("Traceback")[0].strip() or done.stderr
        complaints = re.sub(r"\x1b\[[\d;]*m", "", complaints)  # without their colours
        raise ChapterError(f"Jupyter Book could not render the pages:\n{complaints}")
