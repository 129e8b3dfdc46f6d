"""Results as plain arrays and JSON in one .npz file, which any version of any library can read."""

import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

#: Results agree if they are this close, relative to the largest number in their array or column.
AGREEMENT = 1e-4


class Seconds(float):
    """A running time. No two runs share one, so it is not compared."""


class Entry(NamedTuple):
    """The result of one call."""

    name: str  #: of the function
    outline: str  #: a hash of its code and settings
    fingerprint: list[list[float]]  #: of its data
    plan: Any  #: the result as JSON, in which a name stands for each array
    arrays: Mapping[str, Any]  #: those arrays, by name

    @classmethod
    def of(cls, name: str, outline: str, fingerprint: list[list[float]], result: Any) -> "Entry":
        arrays: dict[str, Any] = {}
        return cls(name, outline, fingerprint, _taken_apart(result, arrays), arrays)

    def result(self) -> Any:
        return _put_together(self.plan, self.arrays)


def save(entries: Iterable[Entry], path: Path) -> None:
    arrays: dict[str, Any] = {}
    index = []
    for entry in entries:
        plan = _taken_apart(entry.result(), arrays)
        index.append([entry.name, entry.outline, entry.fingerprint, plan])
    np.savez_compressed(path, index=np.bytes_(json.dumps(index)), **arrays)


def load(path: Path) -> list[Entry]:
    """The entries of a file. Their arrays are unpacked only when they are asked for."""
    arrays = np.load(io.BytesIO(path.read_bytes()), allow_pickle=False)
    index = json.loads(arrays["index"].item())
    return [Entry(name, outline, data, plan, arrays) for name, outline, data, plan in index]


def agree(first: Any, second: Any) -> bool:
    """Whether two results are the same, but for rounding and running times."""
    if type(first) is not type(second):
        return False
    if isinstance(first, Seconds):
        return True
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(agree, first, second))
    if isinstance(first, dict):
        return agree(list(first.items()), list(second.items()))
    if isinstance(first, pd.DataFrame):
        return agree(_columns(first), _columns(second))
    if isinstance(first, float):
        return agree(np.array(first), np.array(second))
    if isinstance(first, np.ndarray):
        return _arrays_agree(first, second)
    return bool(first == second)


def _arrays_agree(first: Any, second: Any) -> bool:
    if first.shape != second.shape or first.dtype.kind != second.dtype.kind:
        return False
    if first.dtype.kind != "f":
        return agree(first.tolist(), second.tolist())
    largest = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=0, atol=AGREEMENT * largest + 1e-12, equal_nan=True)


def _columns(table: pd.DataFrame) -> list[Any]:
    """A table's row labels, and then each column with its heading."""
    columns = [(heading, column.to_numpy()) for heading, column in table.items()]
    return [(table.index.name, table.index.to_numpy()), *columns]


def _taken_apart(value: Any, arrays: dict[str, Any]) -> Any:
    """`value` as JSON. Its arrays of numbers are added to `arrays`."""
    if isinstance(value, Seconds):
        return {"seconds": value}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in (list, tuple):
        return {type(value).__name__: [_taken_apart(part, arrays) for part in value]}
    if type(value) is dict:
        return {"dict": _taken_apart(list(value.items()), arrays)}
    if type(value) is pd.DataFrame and value.index.nlevels == value.columns.nlevels == 1:
        return {"table": _taken_apart(_columns(value), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind == "O" and value.ndim == 1:
        return {"objects": _taken_apart(value.tolist(), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        name = str(len(arrays))
        if _holds_networks(value):
            rows, columns = np.triu_indices(value.shape[-1], k=1)
            arrays[name] = value[..., rows, columns]
            return {"networks": [name, value.shape]}
        arrays[name] = value
        return {"array": name}
    raise TypeError(f"An edition carries plain arrays and tables, not a {type(value).__name__}.")


def _holds_networks(array: Any) -> bool:
    """Whether its upper triangles, which take half the room, say everything."""
    if array.ndim < 2 or not np.array_equal(array, array.mT):
        return False
    return not np.linalg.diagonal(array).any()


def _put_together(plan: Any, arrays: Mapping[str, Any]) -> Any:
    if not isinstance(plan, dict):
        return plan
    ((kind, contents),) = plan.items()
    if kind == "seconds":
        return Seconds(contents)
    if kind == "array":
        return arrays[contents]
    if kind == "networks":
        name, shape = contents
        edges = arrays[name]
        networks = np.zeros(shape, edges.dtype)
        rows, columns = np.triu_indices(shape[-1], k=1)
        networks[..., rows, columns] = networks[..., columns, rows] = edges
        return networks
    if kind in ("list", "tuple"):
        parts = [_put_together(part, arrays) for part in contents]
        return parts if kind == "list" else tuple(parts)
    parts = _put_together(contents, arrays)
    if kind == "dict":
        return dict(parts)
    if kind == "objects":
        return np.fromiter(parts, object, len(parts))
    (name, labels), *columns = parts
    return pd.DataFrame(dict(columns), pd.Index(labels, name=name))
