"""Finding the files and the FreeSurfer subjects that the sources hold."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cbtlib.data.parts import Record
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers import edges, formats, freesurfer
from cbtlib.data.readers.images import CIFTI
from cbtlib.data.readers.patterns import absolute, fields_in
from cbtlib.data.study import counted, listed
from cbtlib.options import Options

ARRAY_FILES = (".npy", ".npz", ".mat")
TEXT = (".csv", ".tsv", ".txt", ".xlsx", ".dat", ".table", ".edge", ".1d", *edges.ENDINGS)
DATA_ENDINGS = (*TEXT, *ARRAY_FILES, *CIFTI, ".shape.gii", "fdt_network_matrix")


@dataclass
class Found:
    """What there is to read."""

    subjects: list[Path] = field(default_factory=list)  #: FreeSurfer's folders
    named: list[Path] = field(default_factory=list)  #: files that the user named
    inside: list[Path] = field(default_factory=list)  #: files in the folders that the user named


def find(sources: list[Path], skip: list[Path], options: Options, record: Record) -> Found:
    """Everything that the sources hold. Files in `skip` were given for another purpose."""
    folders = [path for path in sources if path.is_dir()]
    found = Found(named=[path for path in sources if not path.is_dir()])
    if len(sources) > 1:
        found.named = _caught_by_wildcard(found.named, skip, options, record)
    if any(map(freesurfer.is_subject, folders)):  # as from subjects/*
        found.subjects = [absolute(folder) for folder in folders]
        found.named = [path for path in found.named if _may_hold_data(path)]
        return found

    for folder in folders:
        if subjects := _subjects_in(folder, depth=(options.paths or "").count("/")):
            found.subjects += subjects
            continue
        files = [path for path in _files_in(folder) if not _is_among(path, skip)]
        found.inside += _chosen(files, folder, options, record)
    return found


def _is_among(path: Path, skip: list[Path]) -> bool:
    return bool(skip) and path.resolve() in skip


def _caught_by_wildcard(
    files: list[Path], skip: list[Path], options: Options, record: Record
) -> list[Path]:
    """A wildcard may well catch the participants, our own results, or a program's side files."""
    by_folder = defaultdict(list)
    for path in files:
        if not _is_among(path, skip) and path.suffix != ".json":
            by_folder[path.parent].append(path)
    kept = set()
    for folder, paths in by_folder.items():
        paths = list(set(paths) - _written_here(folder))
        kept.update(paths if options.paths else _of_known_format(paths, options, record))
    files = [path for path in files if path in kept]
    if files and options.paths and "{" not in options.paths:
        return _chosen(files, Path(), options, record)
    return files


def _chosen(files: list[Path], folder: Path, options: Options, record: Record) -> list[Path]:
    """A folder's files that match the user's pattern, or a known format's, or else may be data."""
    usual = [path for path in files if _may_hold_data(path)]
    if not options.paths:
        if not usual and _subjects_in(folder, depth=1):
            raise Question(
                f"{folder} has FreeSurfer's output one folder further down than usual.",
                [
                    Answer("the inner folders are sessions", {"paths": "{subject}/{session}"}),
                    Answer("the outer folders are groups", {"paths": "{group}/{subject}"}),
                ],
            )
        if not usual:
            raise Question(
                f"{folder} holds neither FreeSurfer subjects (SUBJECT/stats/lh.aparc.stats) nor "
                f"files that end in {', '.join(DATA_ENDINGS)}. paths= (--paths) names any others.",
                [Answer(f"each {p.name} is data", {"paths": p.name}) for p in files[:1]],
            )
        return _of_known_format(usual, options, record)

    pattern = re.sub(r"(?<=\.xlsx)/.*", "", options.paths)  # It may go on to name the sheets.
    chosen = [path for path in files if not _is_about_data(path) and _matches(path, pattern)]
    if not chosen:
        raise ValueError(f"{folder} holds no file whose path ends like {options.paths}.")
    others = sorted(set(usual) - set(chosen))
    skipped = [path.as_posix().removeprefix(f"{folder.as_posix()}/") for path in others]
    if "{" in pattern:
        record.set_aside |= dict.fromkeys(skipped, "does not match the pattern")
    elif skipped:  # A pattern without fields is there to choose among the files.
        record.notes.append(f"files that do not match the pattern: {listed(skipped, 5)}")
    return chosen


def _matches(path: Path, pattern: str) -> bool:
    return fields_in(path, pattern) is not None


def _of_known_format(files: list[Path], options: Options, record: Record) -> list[Path]:
    """Only the networks, if these files are a known program's output. Otherwise all of them."""
    wanted = options.layout or ("time-series" if options.correlates_series else "matrix")
    fitting = {}
    for known in formats.FOLDERS:
        if (known.layout.layout or "matrix") != wanted:
            continue
        pattern = str(known.layout.paths)
        if matching := [path for path in files if _matches(Path(path.name), pattern)]:
            fitting[known.name, pattern] = matching
    if len(fitting) > 1:
        raise Question(
            f"The folder holds the output of {listed(name for name, _ in fitting)}.",
            [Answer(f"you want that of {name}", {"paths": pattern}) for name, pattern in fitting],
        )
    for (name, pattern), matching in fitting.items():
        if n_others := len(files) - len(matching):
            passed_over = counted(n_others, "other file")
            record.notes.append(f"read as the output of {name}: {pattern}, and not {passed_over}")
        return matching
    return files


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


def _files_in(folder: Path) -> list[Path]:
    """Every file below a folder, but for our own results."""
    files = []
    for path in _visible(folder):
        files += _files_in(path) if path.is_dir() else [path]
    own = _written_here(folder)
    return [path for path in files if path not in own]


def _written_here(folder: Path) -> set[Path]:
    """Our own results, which are not subjects, as the folder's manifests and records list them."""
    written: list[str] = []
    for fit_record in folder.glob("*.*.json"):
        with suppress(ValueError, OSError, TypeError, KeyError):
            written += [each["file"] for each in json.loads(fit_record.read_bytes())["templates"]]
    for manifest in folder.glob(".cbtlib-*.json"):
        with suppress(ValueError, OSError, TypeError, KeyError):
            written += json.loads(manifest.read_bytes())["files"]
    return {folder / name for name in written}


def _is_about_data(file: Path) -> bool:
    return bool(re.match(r"participants|readme|licen[cs]e|changes", file.name, re.IGNORECASE))


def _may_hold_data(file: Path) -> bool:
    return file.name.lower().endswith(DATA_ENDINGS) and not _is_about_data(file)
