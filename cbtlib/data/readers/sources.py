"""From paths to parts: find the files, hand each to its reader, and add what its path says."""

import re
from dataclasses import replace
from pathlib import Path

from cbtlib.data import names
from cbtlib.data.parts import Part, Record
from cbtlib.data.readers import (
    cubes,
    edges,
    filenames,
    folders,
    freesurfer,
    images,
    series,
    squares,
    vectors,
)
from cbtlib.data.readers.array_files import read_variables
from cbtlib.data.readers.cells import Grid, all_text, to_numbers
from cbtlib.data.readers.filenames import Read
from cbtlib.data.readers.grids import read_grids, read_text
from cbtlib.data.readers.headings import NoRegions
from cbtlib.data.readers.identifiers import WhichColumn
from cbtlib.data.readers.person_files import named_for_a_person
from cbtlib.data.readers.tables import read_table
from cbtlib.data.study import listed, require_room
from cbtlib.options import Options

NOT_READ = {
    (".pkl", ".pickle", ".pt", ".joblib"): "a pickle can run code. Save it with numpy.savez",
    (".xls", ".ods", ".numbers"): "save it as xlsx or CSV",
    (".nii", ".nii.gz", ".mgz"): "it is an image. Extract regional values or series first",
    (".gz", ".zip"): "unpack it first",
}


def read_sources(
    sources: list[Path], skip: list[Path], options: Options, record: Record
) -> list[Part]:
    """Read everything that the sources hold. Files in `skip` were given for another purpose."""
    found = folders.find(sources, skip, options, record)
    try:
        read = _read_files(found, options, record)
    except WhichColumn as question:
        shared = _shared_heading(question.headings, found.inside + found.named, options)
        if not shared:
            raise
        read = _read_files(found, replace(options, id_column=shared), record)

    parts = freesurfer.read_subjects(found.subjects, options) if found.subjects else []
    parts += filenames.name_by_path(read, options, record)
    edges.over_all_nodes([part for part in parts if part.from_edges], options.regions or [])
    return filenames.kept_apart(parts, options.paths or "", record)


def _read_files(found: folders.Found, options: Options, record: Record) -> Read:
    """A file that the user named must hold regions. One found in a folder may be passed over."""
    files = list(dict.fromkeys(found.inside + found.named))
    personal = named_for_a_person(files, options)
    read: Read = {}
    passed_over: dict[str, NoRegions] = {}
    for path in files:
        try:
            contents = _read_file(path, options, path in personal)
        except NoRegions as error:
            if path in found.named:
                raise
            passed_over[path.name] = error
            continue
        first = next(iter(contents.values()))
        if not read and first[0].holds_networks:  # Refuse at once what will not fit in the end.
            require_room(len(files), first[0].values.shape[1], len(first))
        read |= contents
    if not read and not found.subjects:
        errors = sorted(passed_over.values(), key=lambda error: not error.answers)
        raise errors[0] if errors else ValueError("The sources hold no subject's data.")
    if passed_over:
        record.notes.append(f"files without known regions: {listed(passed_over)}")
    return read


def _shared_heading(headings: list[str], files: list[Path], options: Options) -> str | None:
    """Which of these headings all the tables have, and the participants too, if just one is."""
    tables = [path for path in files if path.name.lower().endswith(folders.TEXT)]
    headers = [grid[0] for path in tables for grid in read_grids(path).values()]
    if options.participants is not None:
        headers.append(list(options.participants))
    shared = set(headings).intersection(*headers)
    return shared.pop() if len(shared) == 1 and len(headers) > 1 else None


def _read_file(path: Path, options: Options, one_person: bool) -> Read:
    """The parts of a file, or of each of its sheets."""
    name = path.name.lower()
    if name.endswith(folders.ARRAY_FILES):
        return {path: cubes.read_array(read_variables(path), path, options, one_person)}
    if name.endswith(images.CIFTI):
        return {path: [images.read_cifti(path, options)]}
    if name.endswith(".gii"):
        return {path: [images.read_gifti(path)]}
    if name.endswith(".xlsx"):
        return _read_sheets(path, options, one_person)
    for endings, advice in NOT_READ.items():
        if name.endswith(endings):
            raise ValueError(f"{path} is not read: {advice}.")

    text = "" if name.endswith(".annot") else read_text(path)
    if name.endswith(".annot") or "# ColHeaders" in text:
        raise ValueError(f"{path} is one subject's file: give the folder that holds the subjects.")
    if "{'weight'" in text:  # as networkx writes an edge's weight by default
        text = re.sub(r"\{'weight': ([^,}]+)\}", r"\1", text)
    may_be_matrix = options.layout in (None, "matrix") and not name.endswith(edges.ENDINGS)
    if may_be_matrix and not options.decimal and (bare := squares.read_bare_matrix(text, path)):
        return {path: [bare]}
    return {path: read_grid(read_grids(path, text)[""], path, options, one_person)}


def _read_sheets(path: Path, options: Options, one_person: bool) -> Read:
    """Each sheet counts as a file inside the workbook, unless it is the only one and is Sheet1."""
    grids = read_grids(path)
    read, refusals = {}, []
    for sheet, grid in grids.items():
        is_unnamed = len(grids) == 1 and re.fullmatch(r"[A-Z][a-z]+ ?\d+", sheet)
        place = path if is_unnamed else path / sheet
        try:
            read[place] = read_grid(grid, place, options, one_person)
        except NoRegions as error:
            refusals.append(error)
    if not read:
        raise min(refusals, key=lambda error: not error.answers)
    return read


def read_grid(grid: Grid, path: Path, options: Options, one_person: bool) -> list[Part]:
    """The parts in a grid of text: by the stated layout, or else by the first that fits."""
    has_ids = names.id_column(grid[0], options.id_column) is not None
    if options.layout == "table":
        return read_table(grid, path, options, one_person)
    if options.layout == "vectors":
        has_ids = has_ids or not grid[0][0] or all_text([row[0] for row in grid])
        return read_table(grid, path, options) if has_ids else [_bare_vectors(grid, path, options)]

    is_square = abs(len(grid) - len(grid[0])) < 2
    if series.holds_series(path, options, is_square) and not has_ids:
        return [series.read_text_series(grid, path, options)]
    if options.layout in (None, "edge-list") and (parts := edges.read_edges(grid, path, options)):
        return parts
    is_stated_table = options.id_column in grid[0] and not options.layout
    if not is_stated_table and (part := squares.read_text_matrix(grid, path, options)):
        return [part]
    if options.layout == "matrix":
        raise NoRegions(f"{path} is not a square matrix, with or without region names.")
    return read_table(grid, path, options, one_person)


def _bare_vectors(grid: Grid, path: Path, options: Options) -> Part:
    rows = grid[1:] if all_text(grid[0]) else grid
    values, _ = to_numbers(rows, path, options)
    return vectors.read_vectors(values, path, options)
