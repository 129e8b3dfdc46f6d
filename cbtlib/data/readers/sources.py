"""Find the files that the sources hold, and hand each to its reader."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.readers import cubes, edges, filenames, freesurfer, series, squares
from cbtlib.data.readers.cells import Grid, read_grids, read_text
from cbtlib.data.readers.headings import NoRegions
from cbtlib.data.readers.tables import read_table
from cbtlib.data.study import listed, require_room
from cbtlib.options import Options

ARRAY_FILES = (".npy", ".npz", ".mat")
CIFTI = (".pconn.nii", ".ptseries.nii")
TEXT = (".csv", ".tsv", ".txt", ".xlsx", ".dat", ".table", ".edge", ".1d", *edges.ENDINGS)
NOT_READ = {
    (".pkl", ".pickle", ".pt", ".joblib"): "a pickle can run code. Save it with numpy.savez",
    (".xls", ".ods", ".numbers"): "save it as xlsx or CSV",
    (".nii", ".nii.gz", ".mgz", ".gii"): "it is an image. Extract regional values or series first",
    (".gz", ".zip"): "unpack it first",
}


def read_sources(sources: list[Path], skip: list[Path], options: Options) -> list[Part]:
    """Read everything that the sources hold. Files in `skip` were given for another purpose."""
    folders = [path for path in sources if path.is_dir()]
    named = [path for path in sources if not path.is_dir()]
    if len(sources) > 1:  # A wildcard may well catch the participants, or our own results.
        own = {file for parent in {path.parent for path in named} for file in _written_here(parent)}
        named = [
            p for p in named if p.resolve() not in skip and p not in own and p.suffix != ".json"
        ]
    subjects, found = [], []
    if any(map(freesurfer.is_subject, folders)):  # as from subjects/*
        subjects, folders = [Path(os.path.abspath(folder)) for folder in folders], []  # noqa: PTH100
        named = [path for path in named if _is_data(path, None)]
    for folder in folders:
        if inside := _subjects_in(folder, (options.paths or "").count("/")):
            subjects += inside
        elif inside := [p for p in _files_in(folder, options.paths) if p.resolve() not in skip]:
            found += inside
        elif options.paths:
            raise ValueError(f"{folder} holds no file whose path ends like {options.paths}.")
        else:
            raise ValueError(
                f"{folder} holds neither FreeSurfer subjects (SUBJECT/stats/lh.aparc.stats) nor "
                f"files that end in {', '.join(TEXT + ARRAY_FILES + CIFTI)}. Name any others with "
                "paths=, as in --paths '{subject}/matrix'."
            )
    parts = freesurfer.read_subjects(subjects, options) if subjects else []
    try:
        parts += _read_files(named, found, options)
    except NoRegions:
        if not parts:
            raise
    return filenames.kept_apart(parts, options.paths or "")


def _subjects_in(folder: Path, depth: int) -> list[Path]:
    """FreeSurfer's subjects in `folder`, or else up to `depth` folders further down."""
    inside = [folder]
    for _ in range(depth + 1):
        inside = [path for outer in inside for path in _visible(outer) if path.is_dir()]
        if any(map(freesurfer.is_subject, inside)):
            return inside
    return []


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__")))


def _files_in(folder: Path, pattern: str | None) -> list[Path]:
    own, found = _written_here(folder), []
    for path in _visible(folder):
        found += _files_in(path, pattern) if path.is_dir() else [path]
    return [path for path in found if path not in own and _is_data(path, pattern)]


def _written_here(folder: Path) -> set[Path]:
    """Our own results, which are not subjects, as the folder's manifests and records list them."""
    written: list[str] = []
    for record in folder.glob("*.*.json"):
        with suppress(ValueError, OSError, TypeError, KeyError):
            written += [each["file"] for each in json.loads(record.read_bytes())["templates"]]
    for record in folder.glob(".cbtlib-*.json"):
        with suppress(ValueError, OSError, TypeError, KeyError):
            written += json.loads(record.read_bytes())["files"]
    return {folder / name for name in written}


def _is_data(file: Path, pattern: str | None) -> bool:
    if re.match(r"participants|readme|licen[cs]e|changes", file.name, re.IGNORECASE):
        return False
    if pattern:  # It may go on to name the sheets of a workbook.
        return filenames.stated(file, re.sub(r"(?<=\.xlsx)/.*", "", pattern)) is not None
    return file.name.lower().endswith((*TEXT, *ARRAY_FILES, *CIFTI, "fdt_network_matrix"))


def _read_files(named: list[Path], found: list[Path], options: Options) -> list[Part]:
    """A file that the user named must hold regions. One found in a folder may be passed over."""
    files = list(dict.fromkeys(found + named))
    read: dict[Path, list[Part]] = {}
    passed_over: dict[str, NoRegions] = {}
    personal = filenames.one_person_each(files, options)
    for path in files:
        try:
            read |= _read_file(path, options, path in personal)
        except NoRegions as error:
            if path in named:
                raise
            passed_over[path.name] = error
        if len(read) == 1 and (first := read.get(path)) and first[0].values.ndim == 3:
            require_room(len(files), first[0].values.shape[1], len(first))
    if not read:
        raise next(iter(passed_over.values()), NoRegions("The sources hold no subject's data."))
    parts = filenames.name_by_path(read, options)
    edges.over_all_nodes([part for part in parts if part.from_edges], options.regions or [])
    if options.connectivity in ("correlation", "partial") and not any(
        part.connectivity for part in parts
    ):
        raise ValueError("connectivity= (--connectivity) is for time series, and none were found.")
    for part in parts if passed_over else []:
        part.notes = [*part.notes, f"files without regions: {listed(passed_over)}"]
    return parts


def _read_file(path: Path, options: Options, one_person: bool) -> dict[Path, list[Part]]:
    """The parts of a file, or of each of its sheets."""
    name = path.name.lower()
    if name.endswith(ARRAY_FILES):
        return {path: cubes.read_array(path, options, one_person)}
    if name.endswith(CIFTI):
        return {path: [cubes.read_cifti(path, options)]}
    for endings, advice in NOT_READ.items():
        if name.endswith(endings):
            raise ValueError(f"{path} is not read: {advice}.")
    text = None if name.endswith((".xlsx", ".annot")) else read_text(path)
    if name.endswith(".annot") or "# ColHeaders" in (text or ""):
        raise ValueError(f"{path} is one subject's file: give the folder that holds the subjects.")
    usual = options.layout in (None, "matrix") and not name.endswith(edges.ENDINGS)
    if text and usual and not options.decimal and (bare := squares.read_bare_matrix(text, path)):
        return {path: [bare]}
    found, refusals, grids = {}, [], read_grids(path, text)
    for sheet, grid in grids.items():
        unnamed = len(grids) == 1 and re.fullmatch(r"([A-Z][a-z]+ ?\d+)?", sheet)  # as Sheet1 is
        at = path if unnamed else path / sheet
        try:
            found[at] = _read_grid(grid, at, options, one_person)
        except NoRegions as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def _read_grid(grid: Grid, path: Path, options: Options, one_person: bool) -> list[Part]:
    """Each layout in turn, unless the user has stated one."""
    square = abs(len(grid) - len(grid[0])) < 2
    if series.holds_series(path, options, square) and names.id_column(grid[0]) is None:
        return [series.read_text_series(grid, path, options)]
    if options.layout in (None, "edge-list") and (part := edges.read_edges(grid, path, options)):
        return [part]
    if options.layout != "table" and (part := squares.read_text_matrix(grid, path, options)):
        return [part]
    if options.layout == "matrix":
        raise NoRegions(f"{path} is not a square matrix, with or without region names.")
    return read_table(grid, path, options, one_person)
