"""Everything that a call's result can depend on: its settings, its numbers and its code."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import MethodType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cbtlib._runtime import source
from cbtlib._runtime.reach import Code, Library

#: The packages that compute results, and their names on PyPI.
DEPENDENCIES = {name: name for name in ("numpy", "scipy", "pandas", "numba", "torch")}
DEPENDENCIES["sklearn"] = "scikit-learn"
#: These only store results and fetch them. Without this, a new version number would change keys.
STORING = {f"cbtlib._runtime.{name}" for name in ("cache", "calls", "carried")}
LIBRARY = Library("cbtlib", source.TEXTS, STORING)
#: Fingerprints are taken this many numbers at a time, to need no copy of a large array.
CHUNK = 2**16


class Unstorable(Exception):
    """A stored result of this call could go stale.

    A reader's own code can change in ways that we cannot see, and without a seed every fit is
    meant to be a new draw.
    """


@dataclass
class Argument:
    """One argument of a call, taken apart."""

    words: list[str] = field(default_factory=list)  #: all that is the same on every processor
    numbers: list[NDArray[Any]] = field(default_factory=list)  #: floating-point arrays
    code: set[str] = field(default_factory=set)  #: dotted paths of functions and classes
    trained: bool = False  #: whether it holds a method that is trained, and so slow to fit

    def add(self, value: Any) -> None:
        if isinstance(value, float | np.floating):
            self.add(np.array(value))
        elif isinstance(value, np.generic):
            self.add(value.item())
        elif value is None or value is pd.NA or type(value) in (bool, int, str, slice, range):
            self.words.append(ascii(value))
        elif type(value) in (np.ndarray, np.memmap):
            self._add_array(value)
        elif type(value) in (list, tuple):
            self._add_all(type(value).__name__, value)
        elif type(value) is dict:
            self._add_all("dict", list(value.items()))
        elif type(value) is pd.DataFrame:
            self._add_all("table", [value.index, *value.items()])
        elif isinstance(value, pd.Series | pd.Index):
            self._add_column(value)
        elif type(value) is partial:
            self._add_all("partial", [value.func, value.args, value.keywords])
        elif type(value) is MethodType:
            self._add_all("method", [value.__self__, value.__name__])
        elif callable(value) and hasattr(value, "__qualname__"):
            self._add_code(value)
        else:
            self._add_object(value)

    def _add_all(self, kind: str, values: Any) -> None:
        self.words.append(f"{kind} of {len(values)}")
        for value in values:
            self.add(value)

    def _add_array(self, array: NDArray[Any]) -> None:
        self.words.append(f"array {array.shape}")
        if array.dtype.kind == "f":
            self.words.append(array.dtype.name)
            self.numbers.append(array)
        elif array.dtype.kind in "biuU":  # As text, since their width depends on the platform.
            self.words.append(_hash([ascii(array.tolist())]))
        else:
            self._add_all("objects", array.ravel().tolist())

    def _add_column(self, column: pd.Series | pd.Index) -> None:
        self._add_all("column", [column.name, column.to_numpy()])
        if isinstance(column, pd.Series):
            self.add(column.index)
        if isinstance(column.dtype, pd.CategoricalDtype):
            self.add(column.dtype.categories)

    def _add_code(self, code: Any) -> None:
        module = getattr(code, "__module__", None) or "builtins"
        package = module.partition(".")[0]
        is_known = package in {"cbtlib", *DEPENDENCIES} or package in sys.stdlib_module_names
        # A lambda or an inner function can hold values that its name does not show.
        if not is_known or "<" in code.__qualname__:
            raise Unstorable
        path = f"{module}.{code.__qualname__}"
        self.words.append(path)
        self.code.add(path)

    def _add_object(self, value: Any) -> None:
        kind = type(value)
        if kind.__module__.partition(".")[0] not in ("cbtlib", "sklearn"):
            raise Unstorable
        if not isinstance(getattr(value, "random_state", 0), int | np.integer):
            raise Unstorable
        self.trained |= getattr(kind, "trained", False)
        if isinstance(value, tuple):  # a named tuple
            self._add_all("object", [kind, tuple(value)])
        elif hasattr(value, "__dict__") and not isinstance(value, dict | list | set):
            self._add_all("object", [kind, dict(sorted(vars(value).items()))])
        else:
            raise Unstorable

    @cached_property
    def outline(self) -> str:
        """A hash of all but the floating-point numbers."""
        return _hash(self.words)

    @cached_property
    def exact(self) -> str:
        """A hash of the floating-point numbers, to the last bit."""
        digest = hashlib.sha256()
        for array in self.numbers:
            for chunk in _chunks(array):
                digest.update(chunk.data)
        return digest.hexdigest()

    @cached_property
    def fingerprint(self) -> list[list[float]]:
        """Each array's length and two projections, which rounding moves only in the last digits."""
        return [_fingerprint(array) for array in self.numbers]


@dataclass
class Call:
    """A function and its arguments, as far as they decide the result."""

    name: str
    arguments: list[Argument]  #: the function comes first

    @cached_property
    def code(self) -> Code:
        return LIBRARY.code(path for argument in self.arguments for path in argument.code)

    @cached_property
    def outline(self) -> str:
        """A hash of the code and the settings. It is the same on every machine."""
        return _hash([self.code.digest, *(argument.outline for argument in self.arguments)])

    @property
    def exact(self) -> str:
        """A hash of the code, the settings and every bit of the numbers."""
        return _hash([self.outline, *(argument.exact for argument in self.arguments)])

    @property
    def fingerprint(self) -> list[list[float]]:
        return [row for argument in self.arguments for row in argument.fingerprint]

    @property
    def trained(self) -> bool:
        return any(argument.trained for argument in self.arguments)


def described(function: Any, tasks: Iterable[tuple[Any, ...]]) -> list[Call | None]:
    """A `Call` for each task, or None where a stored result could go stale."""
    tasks = list(tasks)  # It keeps the arguments alive, so that no two of them share an id.
    known: dict[int, Argument] = {}  # Tasks share their large arguments.
    calls: list[Call | None] = []
    for task in tasks:
        try:
            for value in (function, *task):
                if id(value) not in known:
                    argument = Argument()
                    argument.add(value)
                    known[id(value)] = argument
        except Unstorable:
            calls.append(None)
        else:
            name = getattr(function, "__name__", "call")
            calls.append(Call(name, [known[id(value)] for value in (function, *task)]))
    return calls


def _hash(words: list[str]) -> str:
    return hashlib.sha256("\n".join(words).encode()).hexdigest()


def _chunks(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """The numbers in row order, however they lie in memory, a few rows at a time."""
    rows = np.atleast_1d(array)
    step = max(1, CHUNK * len(rows) // max(1, rows.size))
    for first in range(0, len(rows), step):
        yield np.ascontiguousarray(rows[first : first + step]).ravel()


def _fingerprint(array: NDArray[Any]) -> list[float]:
    # NumPy promises that this older generator gives the same numbers in every version.
    generator = np.random.RandomState(0)
    squares, projections = 0.0, np.zeros(2)
    for chunk in _chunks(array):
        # A missing or infinite value counts as a number that no measurement has.
        values = np.nan_to_num(chunk.astype(float), nan=-np.pi, posinf=np.e, neginf=-np.e)
        squares += values @ values
        projections += generator.uniform(-1, 1, (2, len(values))) @ values
    return [float(np.sqrt(squares)), *projections.tolist()]
