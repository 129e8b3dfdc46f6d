"""Results on disk, under a key that covers the data, the parameters and the code."""

import hashlib
import os
import pickle
import platform
import re
import time
import uuid
import warnings
from collections import Counter
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from cbtlib import __version__
from cbtlib._runtime import source
from cbtlib._runtime.calls import DEPENDENCIES, Call

#: Past this many bytes, the results that have been unused for longest are deleted.
LIMIT = 2e9
#: Bytes that this process may still write into each folder before it checks the folder's size.
_allowance: Counter[Path] = Counter()


def folder() -> Path:
    """`CBTLIB_CACHE`, or else a folder in the user's cache."""
    return Path(os.environ.get("CBTLIB_CACHE") or user_cache_path("cbtlib") / "results")


def key(call: Call) -> str:
    """The name of a call's result in the cache."""
    return hashlib.sha256(repr([versions(), call.exact]).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    """The versions of everything that computes a result."""
    ours = {"cbtlib": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in DEPENDENCIES.values()}


def read(call: Call) -> Any:
    """The stored result. Raises KeyError if there is none, or if it is damaged."""
    path = folder() / key(call)
    try:
        stored = path.read_bytes()
    except OSError as error:
        raise KeyError(path.name) from error
    if stored[:32] != _checksum(path.name, stored[32:]):
        raise KeyError(path.name)
    with suppress(OSError):  # Many disks do not note when a file was last read.
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
    return pickle.loads(stored[32:])


def write(call: Call, result: Any) -> None:
    """Store a result, so that no reader ever sees a part of it. A failure is only a warning."""
    if source.edited(call.code.files):
        return  # A worker, or a late import, may have run the new code.
    name, payload = key(call), pickle.dumps(result)
    partial = folder() / f"{name}.{uuid.uuid4().hex}"
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.write_bytes(_checksum(name, payload) + payload)
        partial.replace(folder() / name)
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


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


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
