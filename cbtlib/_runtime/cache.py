"""Results on disk, under a key that covers the data, the parameters and the code."""

import hashlib
import io
import os
import pickle
import platform
import re
import sys
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import MethodType
from typing import Any

import joblib
import numpy as np
from platformdirs import user_cache_path

from cbtlib import __version__
from cbtlib._runtime import source

#: The packages that compute results, and their names on PyPI.
DEPENDENCIES = {name: name for name in ("numpy", "scipy", "pandas", "numba", "torch")}
DEPENDENCIES["sklearn"] = "scikit-learn"
#: Past this many bytes, the results that have been unused for longest are deleted.
LIMIT = 2e9
#: Bytes that this process may still write into each folder before it checks the folder's size.
_allowance: Counter[Path] = Counter()


def folder() -> Path:
    """`CBTLIB_CACHE`, or else a folder in the user's cache."""
    return Path(os.environ.get("CBTLIB_CACHE") or user_cache_path("cbtlib") / "results")


class _Inspector(pickle.Pickler):
    """Visits everything inside an argument, and raises PicklingError if it may not be stored.

    A reader's own code can change in ways that we cannot see, and without a seed every fit is
    meant to be a new draw.
    """

    def persistent_id(self, value: Any) -> str | None:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return "numbers"
        if hasattr(type(value), "get_params"):
            if not isinstance(getattr(value, "random_state", 0), int | np.integer):
                raise pickle.PicklingError
        elif callable(value) and hasattr(value, "__qualname__") and type(value) is not MethodType:
            package = (getattr(value, "__module__", None) or "builtins").partition(".")[0]
            if package not in {"cbtlib", *DEPENDENCIES} and package not in sys.stdlib_module_names:
                raise pickle.PicklingError
            return "code"
        return None


def keys(function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[str | None]:
    """One key per call of `function`, or None where a stored result could go stale."""
    hashes: dict[int, str] = {}  # Tasks share their large arguments.
    for task in tasks:
        try:
            for value in (function, *task):
                if id(value) not in hashes:
                    _Inspector(io.BytesIO()).dump(value)
                    hashes[id(value)] = joblib.hash(value, coerce_mmap=True)
        except (pickle.PicklingError, TypeError):
            yield None
            continue
        text = repr([source.DIGEST, versions(), *(hashes[id(v)] for v in (function, *task))])
        yield hashlib.sha256(text.encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    """The versions of everything that computes a result."""
    ours = {"cbtlib": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in DEPENDENCIES.values()}


def read(key: str) -> Any:
    """The stored result. Raises KeyError if there is none, or if it is damaged."""
    path = folder() / key
    try:
        stored = path.read_bytes()
    except OSError as error:
        raise KeyError(key) from error
    if stored[:32] != _checksum(key, stored[32:]):
        raise KeyError(key)
    with suppress(OSError):  # Many disks do not note when a file was last read.
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
    return pickle.loads(stored[32:])


def write(key: str, result: Any) -> None:
    """Store a result, so that no reader ever sees a part of it. A failure is only a warning."""
    if source.edited():
        return  # A worker, or a late import, may have run the new code.
    payload, partial = pickle.dumps(result), folder() / f"{key}.{uuid.uuid4().hex}"
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.write_bytes(_checksum(key, payload) + payload)
        partial.replace(folder() / key)
        _allowance[folder()] -= len(payload)
        if _allowance[folder()] < 0:
            _allowance[folder()] = int(LIMIT / 20)
            _trim(LIMIT - _allowance[folder()])
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        warnings.warn(
            f"Results cannot be kept for next time in {folder()}: {error.strerror}. "
            "Set CBTLIB_CACHE to another folder.",
            stacklevel=1,
        )


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def _trim(room: float) -> None:
    """Keep the most recently used results that fit in `room` bytes, and all files of others."""
    entries = []
    for entry in os.scandir(folder()):
        if re.fullmatch(r"[0-9a-f]{64}(\.[0-9a-f]{32})?", entry.name):
            with suppress(FileNotFoundError):  # Another process is trimming too.
                entries.append((entry.stat().st_atime_ns, entry.stat().st_size, entry.path))
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            Path(path).unlink(missing_ok=True)
