"""Pieces of generated sentences."""

import re
from collections.abc import Iterable

import numpy as np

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
    return text(method) + " (ours)" * (origin == "ours")


def share(count: int, total: int, unit: str) -> str:
    """So many of a total.

    Examples
    --------
    >>> from cbtlib.report.prose import share
    >>> share(3, 4, "panel"), share(4, 4, "panel"), share(2, 2, "panel")
    ('3 of 4 panels', 'all 4 panels', 'both panels')
    """
    if count < total:
        return f"{count} of {total} {unit}{'s' * (total > 1)}"
    return {1: f"the one {unit}", 2: f"both {unit}s"}.get(total, f"all {total} {unit}s")


def p_text(p: float) -> str:
    """A p-value to the precision that anyone should read into it.

    Examples
    --------
    >>> from cbtlib.page import p_text
    >>> p_text(3e-9), p_text(0.0312)
    ('< 0.0001', '0.031')
    """
    return "< 0.0001" if p < 1e-4 else f"{p:.2g}"


def span(values: Iterable[float], form: str = ".3g") -> str:
    """The range of some numbers.

    Examples
    --------
    >>> from cbtlib.page import span
    >>> span([0.5, -1.0], ".1f"), span([2.01, 2.02], ".1f")
    ('-1.0 to 0.5', '2.0')
    """
    numbers = list(values)
    return " to ".join(dict.fromkeys(format(end(numbers), form) for end in (min, max)))


def digits(values: Iterable[float], count: int) -> str:
    """The range of some numbers, to so many significant digits and never with an exponent.

    Examples
    --------
    >>> from cbtlib.report.prose import digits
    >>> digits([1.234e-5, 1234], 2)
    '0.000012 to 1200'
    """
    ends = span(values, f"z.{count}g").split(" to ")
    return " to ".join(np.format_float_positional(float(end), trim="-") for end in ends)
