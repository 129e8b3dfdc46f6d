"""The decorator that compiles a kernel and keeps the machine code on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core.caching import FunctionCache

from cbtlib.arrays import TIE

#: False under NUMBA_DISABLE_JIT=1.
ENABLED = not config.DISABLE_JIT
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest(), TIE


class _Cache(FunctionCache):
    """numba notices edits to a kernel's own file only, but a kernel also holds what it imports."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), _VERSION


def compiled(*fastmath: str) -> Callable[..., Any]:
    """Compile a function on first use. "reassoc" and the other flags let LLVM vectorise sums."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(function, error_model="numpy", fastmath=set(fastmath))
        with suppress(RuntimeError):  # With no folder to write to, each process compiles anew.
            dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate
