"""A Sphinx extension for what pages refer to: glossary terms, citations and the API."""

import re
from pathlib import Path
from typing import Any

from docutils import nodes
from pybtex.plugin import register_plugin
from pybtex.style.formatting.plain import Style
from pybtex.style.labels import BaseLabelStyle
from sphinx.addnodes import pending_xref
from sphinx.ext.napoleon import Config, NumpyDocstring

from cbtlib.publishing.handouts import authors

#: Glossary terms that have another sense too, as in "a Gaussian density", so
#: that a link would often mislead.
EVERYDAY = {
    "Atlas",
    "Contest",
    "Contrast",
    "Coverage",
    "Curvature",
    "Density",
    "Deviation",
    "Edition",
    "Lead",
    "Panel",
    "Paris",
    "Power",
    "Reference",
    "Reliability",
    "Strength",
    "Study",
    "Tie",
}


def setup(app: Any) -> dict[str, bool]:
    register_plugin("pybtex.style.formatting", "labelled-as-cited", LabelledAsCited, force=True)
    app.connect("doctree-read", _link_terms)
    app.connect("autodoc-process-docstring", _format_docstring)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


class AuthorsAndYear(BaseLabelStyle):
    def format_labels(self, sorted_entries: Any) -> list[str]:
        return [f"{authors(entry)}, {entry.fields['year']}" for entry in sorted_entries]


class LabelledAsCited(Style):
    """The list of references, each labelled as the text cites it."""

    default_label_style = AuthorsAndYear


def _link_terms(app: Any, tree: nodes.document) -> None:
    """Link the first use of each glossary term in a page's paragraphs."""
    glossary = Path(app.srcdir, "book", "glossary.md")
    if not glossary.exists() or app.env.docname in ("book/glossary", "book/api"):
        return
    terms = set(re.findall(r"^(\w.*)\n  \S", glossary.read_text("utf-8"), re.MULTILINE)) - EVERYDAY
    left = {term.lower(): term for term in sorted(terms, key=len, reverse=True)}
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, left))})s?(?![\w-])", re.IGNORECASE)
    for text in list(tree.findall(nodes.Text)):
        if not isinstance(text.parent, nodes.paragraph) or _is_inside_a_link(text):
            continue
        pieces, done = [], 0
        for use in pattern.finditer(text):
            if term := left.pop(use[1].lower(), None):
                link = pending_xref(refdomain="std", reftype="term", reftarget=term, refwarn=True)
                link += nodes.inline(text=use[0], classes=["cbt-term"])
                pieces += [nodes.Text(text[done : use.start()]), link]
                done = use.end()
        text.parent.replace(text, [*pieces, nodes.Text(text[done:])])


def _is_inside_a_link(text: nodes.Text) -> bool:
    """Whether the text stands between ``<a>`` and ``</a>``, which are siblings when written so."""
    is_open = False
    for sibling in text.parent.children:
        if sibling is text:
            break
        if isinstance(sibling, nodes.raw) and re.match(r"</?a\b", sibling.astext()):
            is_open = not sibling.astext().startswith("</")
    return is_open


def _format_docstring(app: Any, what: str, name: str, obj: Any, _: Any, lines: list[str]) -> None:
    """As napoleon does, but for attributes, where it takes words before a colon for a type."""
    if what not in ("attribute", "data", "property"):
        lines[:] = NumpyDocstring(lines, Config(), app, what, name, obj).lines()
