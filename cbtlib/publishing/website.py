"""A Sphinx extension that turns the exhibits inside executed chapters into parts of web pages.

It works on the text that Sphinx has read. It folds code, but never changes or drops any.
"""

import base64
import html
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from PIL import Image

from cbtlib.publishing import chapters, folding, handouts, repository

FOLDER = "_exhibits"
#: Where a prose page wants the list of all figures and tables.
LIST_HERE = "<!-- every figure and table -->"
#: Chapters write boxes as HTML, which JupyterLab can show too.
BOX = re.compile(
    r'<div class="admonition (\w+)">\s*<p class="title">(.*?)</p>(.*?)</div>', re.DOTALL
)
TABLE_TOP = "| Exhibit | Kind | In the survey | Numbers |\n|---|---|---|---|"
#: Where a prose page wants the command that installs the library.
INSTALL_HERE = "<!-- how to install -->"


class Unsearched(nodes.comment):
    """Shows its children, but keeps them out of the search index, which passes over comments."""


def setup(app: Any) -> dict[str, bool]:
    app.add_config_value("cbt_repository", "", "env")
    app.add_config_value("cbt_commit", "", "env")
    app.add_node(Unsearched, html=(_write_nothing, _write_nothing))
    app.connect("source-read", _adapt)
    app.connect("doctree-resolved", _hide_from_search)
    app.connect("html-page-context", _with_named_folds)
    app.connect("html-page-context", _without_thebe)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def exhibits(notebook: NotebookNode) -> Iterator[tuple[NotebookNode, NotebookNode]]:
    """The pair of outputs that makes each exhibit: its body, and its caption with its numbers."""
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        for position, output in enumerate(outputs):
            if exhibit := output.get("metadata", {}).get("cbtlib"):
                yield outputs[position + (1 if exhibit.kind == "table" else -1)], output


def _write_nothing(writer: Any, node: nodes.Node) -> None:
    """`Unsearched` adds no markup of its own."""


def _hide_from_search(app: Any, tree: nodes.document, page: str) -> None:
    """Every page has the same buttons and setup cell, so their words would match every page."""
    for node in list(tree.findall(nodes.Element)):
        is_buttons = isinstance(node, nodes.raw) and 'class="cbt-run"' in node.astext()
        if is_buttons or "tag_setup" in node["classes"]:
            wrapper = Unsearched()
            node.parent.replace(node, wrapper)
            wrapper += node


def _with_named_folds(
    app: Any, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """MyST-NB gives every fold the same label, which a screen reader says in place of its name."""
    if "body" in context:
        context["body"] = context["body"].replace(' aria-label="Toggle hidden content"', "")


def _without_thebe(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Jupyter Book declares Thebe's settings twice, a script error, though we never use it."""
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename}{s.attributes.get('body')}"]


def _adapt(app: Any, page: str, source: list[str]) -> None:
    path, address = Path(app.env.doc2path(page)), app.config.cbt_repository
    if path.suffix != ".ipynb":
        text = source[0].replace(INSTALL_HERE, _how_to_install(address))
        if LIST_HERE in text:
            text = text.replace(LIST_HERE, _list_of_exhibits(Path(app.srcdir)))
        source[0] = _under_title(text, _buttons(path, address))
        return
    notebook = nbformat.reads(source[0], as_version=4)
    handouts.with_source(notebook, address, app.config.cbt_commit)
    handout = handouts.standalone(handouts.to_try(notebook), Path(app.srcdir), address)
    download = nbformat.writes(handout)
    (downloads := Path(app.outdir, "_notebooks")).mkdir(parents=True, exist_ok=True)
    (downloads / path.name).write_text(download, "utf-8")
    script = f"saveNotebook({json.dumps(path.name)}, {json.dumps(download)})"
    (downloads / f"{path.name}.js").write_text(script, "utf-8")
    folder = Path(app.outdir, FOLDER)
    folder.mkdir(parents=True, exist_ok=True)
    for body, caption in exhibits(notebook):
        name = caption.metadata.cbtlib.name
        (folder / f"{name}.csv").write_text(caption.metadata.cbtlib.csv, "utf-8", newline="")
        if "image/png" in body.data:
            png = base64.b64decode(body.data.pop("image/png"))
            (folder / f"{name}.png").write_bytes(png)
            alt = re.sub(r"\\(.)", r"\1", body.metadata["image/png"].alt)  # undo Markdown escapes
            pixels = Image.open(io.BytesIO(png)).width
            body.data["text/html"] = (
                f'<a class="cbt-frame" href="../{FOLDER}/{name}.png"><img class="cbt-figure" '
                f'style="--pixels: {pixels}" src="../{FOLDER}/{name}.png" '
                f'alt="{html.escape(alt)}"></a>'
            )
        body.data["text/html"] = f'<div id="exhibit-{name}">{body.data["text/html"]}</div>'
        words = f"{caption.data['text/markdown']} {_download(name)}"
        caption.data["text/markdown"] = f"::::{{container}} cbt-caption\n\n{words}\n::::"
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = BOX.sub(r":::{admonition} \2\n:class: \1\n\3:::", cell.source)
    folding.fold(notebook)
    note = notebook.metadata.get("cbtlib", {}).get("kept")
    top = _buttons(path, address) + (f'\n\n<p class="cbt-kept">{note}</p>' if note else "")
    notebook.cells[0].source = _under_title(notebook.cells[0].source, top)
    source[0] = nbformat.writes(notebook)


def _under_title(markdown: str, addition: str) -> str:
    title, _, rest = markdown.partition("\n")
    return f"{title}\n\n{addition}\n\n{rest}"


def _buttons(page: Path, address: str) -> str:
    """The ways from a page to running it. Those that need an address are left out without one."""
    is_chapter = page.suffix == ".ipynb"
    source = f"notebooks/{page.stem}.py" if is_chapter else f"book/{page.name}"
    links = repository.launchers(address, page.stem) if is_chapter else {}
    links |= {"Install": "running.html", "Source": repository.file_address(address, source)}
    download = f'<a class="cbt-download" href="../_notebooks/{page.name}" download>Download</a>'
    others = "".join(f'<a href="{link}">{name}</a>' for name, link in links.items() if link)
    return f'<nav class="cbt-run" aria-label="Run this page">{download * is_chapter}{others}</nav>'


def _how_to_install(address: str) -> str:
    if not address:
        return (
            "This copy was built without a public address. In the folder that holds the book's "
            'source, with its `pyproject.toml`, run:\n\n```console\npip install ".[lab]"\n```'
        )
    return (
        f'```console\npip install "cbtlib[lab] @ git+{address}"\n```\n\n'
        f"The source is at <{address}>. A downloaded notebook installs the library from there by "
        "itself, in its first cell."
    )


def _download(name: str) -> str:
    return f'<a href="../{FOLDER}/{name}.csv" download>CSV</a>'


def _list_of_exhibits(root: Path) -> str:
    """The survey's numbered items first, and then every chapter's exhibits, by their titles."""
    numbered: list[tuple[bool, int, int, str]] = []
    lines = []
    for page in chapters.pages(root):
        if not (path := root / "book" / f"{page}.ipynb").exists():
            continue
        notebook, rows = chapters.read(path), []
        for _, caption in exhibits(notebook):
            exhibit, title = caption.metadata.cbtlib, _title(caption.data["text/markdown"])
            link = f'<a href="{page}.html#exhibit-{exhibit.name}">{title}</a>'
            survey = exhibit.survey or ""
            rows.append(f"| {link} | {exhibit.kind} | {survey} | {_download(exhibit.name)} |")
            if item := re.fullmatch(r"(Table|Figure) (\d+)", survey):
                numbered.append((item[1] == "Figure", int(item[2]), len(numbered), rows[-1]))
        if rows:
            lines += [
                "",
                "#" + notebook.cells[0].source.partition("\n")[0],
                "",
                TABLE_TOP,
                *rows,
            ]
    first = [
        "## The survey's numbered items",
        "",
        TABLE_TOP,
        *(row[-1] for row in sorted(numbered)),
    ]
    return "\n".join(first + lines)


def _title(caption: str) -> str:
    """A caption's bold opening, or else its first sentence."""
    found = re.match(r"\*\*(.+?)(?<!\\)\*\*|(.+?)(?:\.\s|$)", " ".join(caption.split()))
    return re.sub(r"(?<!\\)\|", r"\\|", found[1] or found[2]).rstrip(".,:") if found else "Untitled"
