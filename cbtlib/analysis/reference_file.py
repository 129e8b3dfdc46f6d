"""A reference as a NumPy archive, with no pickle. docs/group-studies.md describes its entries."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from cbtlib._runtime.limits import require_memory
from cbtlib.analysis.covariates import Design
from cbtlib.analysis.terms import Categories, Curve, Line, Term

#: The version of the layout that is written. Every earlier one is read too.
FORMAT = 2
#: The entries of the JSON header, besides the format and the covariates.
HEADER = (
    "regions",
    "views",
    "view_scales",
    "hemisphere",
    "kind",
    "treatments",
    "simulated",
    "ranges",
    "sites",
    "groups",
    "has_values",
)
ARRAYS = (
    "coefficients",
    "spread",
    "regional_coefficients",
    "regional_spread",
    "levels",
    "deviations",
    "members",
    "sizes",
)


def write(path: Path, design: Design, fields: dict[str, Any]) -> None:
    """Write the entries of `HEADER` and `ARRAYS`, whole or not at all."""
    covariates = {name: _stored(term) for name, term in design.terms.items()}
    header = {"format": FORMAT, "covariates": covariates} | {name: fields[name] for name in HEADER}
    arrays = {name: fields[name] for name in ARRAYS}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".cbtlib-unfinished-", dir=path.parent) as scratch:
        draft = Path(scratch, "draft.npz")
        np.savez(draft, reference=json.dumps(header), **arrays)
        draft.replace(path)


def read(path: Path) -> tuple[Design, dict[str, Any]]:
    """What `write` was given."""
    try:
        return _read(path)
    except Exception as error:  # a damaged archive can fail in many ways
        raise ValueError(f"Cannot read {path} as a reference: {error}.") from error


def _read(path: Path) -> tuple[Design, dict[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        require_memory(sum(part.file_size for part in archive.infolist()), "Reading it")
    with np.load(path, allow_pickle=False) as file:
        header = json.loads(str(file["reference"]))
        if header["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"its format is {header['format']}, and we read 1 to {FORMAT}")
        arrays = {name: file[name].astype(float) for name in ARRAYS if name in file}
    design = Design({name: _term(stored) for name, stored in header["covariates"].items()})
    shapes = _shapes(design, header, arrays)
    if header["format"] == 1:
        # It has only the edges' model. With zeros for the others, it scores as it always did.
        header |= {"sites": [], "groups": [], "has_values": False}
        added = ("regional_coefficients", "regional_spread", "levels", "members")
        arrays |= {name: np.zeros(shapes[name]) for name in added}
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"its array {name!r} is damaged")
    fields = {name: header[name] for name in HEADER}
    fields = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
    return design, fields | arrays


def _shapes(design: Design, header: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    every_column = 1 + sum(map(len, design.terms.values()))
    n_columns = every_column - sum(not isinstance(term, Line) for term in design.terms.values())
    n_views, n_regions = len(header["views"]), len(header["regions"])
    n_edges = n_regions * (n_regions - 1) // 2
    return {
        "coefficients": (n_columns, n_views, n_edges),
        "spread": (n_views, n_edges),
        "regional_coefficients": (n_columns, n_views, n_regions),
        "regional_spread": (n_views, n_regions),
        "levels": (every_column,),
        "deviations": (max(arrays["deviations"].size, 1),),
        "members": (len(arrays.get("members", [])), 2),
        "sizes": (n_views,),
    }


def _stored(term: Term) -> Any:
    if isinstance(term, Categories):
        return term.levels
    if isinstance(term, Curve):
        return {"knots": term.knots}
    return term.mean


def _term(stored: Any) -> Term:
    if isinstance(stored, list):
        return Categories(stored)
    if isinstance(stored, dict):
        return Curve(stored["knots"])
    return Line(float(stored))
