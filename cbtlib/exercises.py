"""Checks of exercises that say what is wrong, and do not give the answer away.

A check is a cell of plain assertions, each with a hint for its message. Where no property pins
the answer down, the check compares it with a fingerprint, from which nobody can read it.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

#: The relative difference that `matches` forgives, since processors round differently.
TOLERANCE = 1e-5
#: Numbers far below this count as zero.
TINY = 1e-8


class NotYet(AssertionError):
    """An answer failed its check. The message is a hint."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [f"Not yet. {self}"]


@contextmanager
def checking() -> Iterator[None]:
    """Run a check for a student, who sees either "That passes." or the first hint."""
    try:
        yield
    except (AssertionError, NotImplementedError) as failure:
        raise NotYet(str(failure)) from None
    print("That passes.")


def fingerprint(answer: ArrayLike) -> str:
    """A short text that stands for a number or an array of numbers.

    >>> from cbtlib.exercises import fingerprint, matches
    >>> code = fingerprint([1.0, 2.0])
    >>> matches([1.0, 2.0000001], code), matches([2.0, 1.0], code)
    (True, False)
    """
    values = np.asarray(answer, dtype=float)
    return _digest(values.shape, _level(values))


def matches(answer: ArrayLike, expected: str) -> bool:
    """Whether `answer` has the fingerprint `expected`, allowing for rounding."""
    values = np.asarray(answer, dtype=float)
    if not np.isfinite(values).all():
        return False
    level = _level(values)
    # Rounding can tip a right answer into the next level, on either side.
    return any(_digest(values.shape, level + step) == expected for step in (-1, 0, 1))


def _level(values: np.ndarray) -> int:
    """A weighted sum of the values, on a logarithmic scale with steps of `TOLERANCE`."""
    positions = np.arange(1.0, values.size + 1)
    weights = np.sin(positions**2)  # These have no pattern, so the order of the values matters.
    total = weights @ values.ravel()
    return round(np.arcsinh(total / TINY) / TOLERANCE)


def _digest(shape: tuple[int, ...], level: int) -> str:
    return hashlib.sha256(f"{shape} {level}".encode()).hexdigest()[:12]
