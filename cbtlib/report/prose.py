"""Pieces of generated sentences."""

import re
from collections.abc import Iterable

from cbtlib import methods
from cbtlib.plots.style import words

BASELINES = [method.label for method in methods.REGISTER if method.origin == "baseline"]


def text(*names: object) -> str:
    r"""Names from someone's files, escaped so that Markdown shows them as they are.

    Examples
    --------
    >>> from cbtlib.page import text
    >>> print(text("<b>*F*", "lh"))
    \<b\>\*F\*, left
    """
    one_line = " ".join(words(names).split())
    escaped = re.sub(r"([\\`*_{}\[\]<>#!|$&~^:@%=])", r"\\\1", one_line)
    return re.sub(r"^(\d*)([-+.)])", r"\1\\\2", escaped)  # these would start a list


def listing(names: Iterable[object]) -> str:
    """Escaped names as a phrase.

    Examples
    --------
    >>> from cbtlib.page import listing
    >>> listing(["SNF", "SCA", "DGN"])
    'SNF, SCA and DGN'
    """
    return joined(map(text, names))


def joined(phrases: Iterable[str]) -> str:
    """Phrases that are Markdown already, with commas and "and" between them."""
    *first, last = list(phrases) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def in_sentence(method: str, origin: str = "") -> str:
    """A method's name inside a sentence. Our own methods are marked as ours."""
    if method in BASELINES:
        return f"the {method.lower()}"
    if origin == "ours":
        return f"{text(method)} (ours)"
    return text(method)


def p_text(p: float) -> str:
    """A p-value to the precision that anyone should read into it.

    Examples
    --------
    >>> from cbtlib.page import p_text
    >>> p_text(3e-9), p_text(0.0312)
    ('< 0.0001', '0.031')
    """
    return "< 0.0001" if p < 1e-4 else f"{p:.2g}"


def stars(p: float) -> str:
    """A p-value as it is marked in a figure.

    Examples
    --------
    >>> from cbtlib.report.prose import stars
    >>> stars(3e-9), stars(0.0312), stars(0.2)
    ('***', '*', 'ns')
    """
    for limit, mark in [(1e-4, "***"), (0.01, "**"), (0.05, "*")]:
        if p < limit:
            return mark
    return "ns"


def span(values: Iterable[float], form: str = ".3g") -> str:
    """The range of some numbers.

    Examples
    --------
    >>> from cbtlib.page import span
    >>> span([0.5, -1.0], ".1f"), span([2.01, 2.02], ".1f")
    ('-1.0 to 0.5', '2.0')
    """
    numbers = list(values)
    low, high = format(min(numbers), form), format(max(numbers), form)
    return low if low == high else f"{low} to {high}"
