"""Connectional brain templates: load a cohort, fit templates, compare the methods.

Everything is imported on first use, so that the command line answers at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported first, so that the cache knows the source that this process really runs.
from cbtlib._runtime import source

__version__ = "0.3.0"

_HOMES = {
    "Study": "data",
    "load": "data",
    "simulate": "data",
    "Comparison": "evaluation",
    "compare": "evaluation",
    "NearestTemplate": "evaluation",
    "bootstrap": "evaluation",
    "permutation_test": "evaluation",
    "ComBat": "analysis",
    "Reference": "analysis",
    "group_difference": "analysis",
    "association": "analysis",
    "paired_difference": "analysis",
}
_MODULES = ["analysis", "data", "evaluation", "methods", "metrics", "page", "plots", "report"]

if TYPE_CHECKING:  # Editors and type checkers see the real names.
    from cbtlib import analysis, data, evaluation, methods, metrics, page, plots, report
    from cbtlib.analysis import ComBat, Reference, association, group_difference, paired_difference
    from cbtlib.data import Study, load, simulate
    from cbtlib.evaluation import Comparison, NearestTemplate, bootstrap, compare, permutation_test
else:
    __all__ = [*_HOMES, *_MODULES]

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(f"cbtlib.{_HOMES[name]}"), name)
        if name in _MODULES:
            return import_module(f"cbtlib.{name}")
        raise AttributeError(f"module 'cbtlib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
