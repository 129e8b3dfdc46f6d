"""Write results safely: whole files only, never over a user's own, and text that stays text."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from cbtlib._runtime.scratch import unfinished

#: The version of the manifest's layout.
FORMAT = 1
#: File name, relative to the folder → the hashes under which it counts as ours and unchanged.
Manifest = dict[str, list[str]]
# A row that began with a bare [ or * would be read as part of the line break before it.
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
# The box shrinks a table that is wider than the page, and leaves any other as it is.
_TABLE = r"""\begin{table}
\centering
\caption{%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{%s}
\toprule
%s
\midrule
%s
\bottomrule
\end{tabular}}
\end{table}
"""


def csv_text(frame: pd.DataFrame, **options: Any) -> str:
    """`frame` as CSV, without its index. Text that a spreadsheet would run gets a leading quote.

    Examples
    --------
    >>> import pandas as pd
    >>> from cbtlib._runtime.output import csv_text
    >>> print(csv_text(pd.DataFrame({"region": ["=1+1"], "weight": [-2]})), end="")
    region,weight
    '=1+1,-2
    """
    safe = frame.rename(columns=_inert, index=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufc":
            safe.isetitem(position, safe.iloc[:, position].map(_inert))
    return safe.to_csv(**{"index": False, "lineterminator": "\n", **options})


def write_csv(frame: pd.DataFrame, path: str | Path, **options: Any) -> None:
    """Write `csv_text(frame)` to `path` as UTF-8."""
    Path(path).write_text(csv_text(frame, **options), encoding="utf-8", newline="")


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or re.fullmatch(r"[-+]?[\d.]*(e[-+]?\d+)?%?", cell):
        return cell
    return f"'{cell}" if re.match(r"\s*[-=+@]|[\t\r]", cell) else cell


def latex_text(frame: pd.DataFrame, caption: str) -> str:
    """`frame` as a LaTeX table for booktabs and graphicx, without its index. Text stays text."""

    def shown(cell: Any) -> str:
        if pd.isna(cell):
            return "--"
        if isinstance(cell, Real) and not isinstance(cell, bool):
            number = f"{cell}" if isinstance(cell, Integral) else f"{cell:.4g}"
            return "$" + re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", number) + "$"
        return _escaped(cell)

    cells = [frame.columns, *frame.itertuples(index=False)]
    heading, *rows = (" & ".join(map(shown, row)) + r" \\" for row in cells)
    layout = "".join("r" if dtype.kind in "iuf" else "l" for dtype in frame.dtypes)
    return _TABLE % (_escaped(caption), layout, heading, "\n".join(rows))


def _escaped(text: object) -> str:
    """`text` on one line, in which LaTeX finds no command."""
    return "".join(_LATEX.get(c, c if c.isprintable() else " ") for c in str(text))


@contextmanager
def output_folder(
    path: str | Path,
    names: Iterable[str] = (),
    *,
    owner: str = "output",
) -> Iterator[Path]:
    """Yield an empty staging folder, whose files replace the owner's earlier ones in `path`.

    A manifest in `path` lists what was written. A later run replaces or removes only those files,
    and only if nobody has changed them; otherwise it raises ValueError and writes nothing.

    Parameters
    ----------
    path : str or Path
    names : iterable of str
        Files known to be coming, so that a clash is refused before the work and not after it.
    owner : str
        Each owner has a manifest of its own, so that commands can share a folder.
    """
    folder = Path(path).expanduser().resolve()
    existing = next(parent for parent in [folder, *folder.parents] if parent.exists())
    if not existing.is_dir():
        raise ValueError(f"Cannot write into {path}: {existing} is a file, not a folder.")
    record = folder / f".cbtlib-{owner}.json"
    earlier = read_manifest(record)
    _require_ours(folder, [*names, *earlier], earlier)
    # It is on the destination's own file system, where a move is a rename.
    with unfinished(existing) as staging:
        yield staging
        files = sorted(file for file in staging.rglob("*") if file.is_file())
        new = {file.relative_to(staging).as_posix(): [_digest(file)] for file in files}
        lock = folder / ".cbtlib.lock"
        if not lock.exists():  # A refusal leaves nothing behind, not even the lock's file.
            _require_ours(folder, new, earlier)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, mode=0o666):  # Another command may be finishing here too.
            _move_in(staging, record, read_manifest(record), new)


def _move_in(staging: Path, record: Path, earlier: Manifest, new: Manifest) -> None:
    folder = record.parent
    _require_ours(folder, new, earlier)

    def write_manifest(manifest: Manifest, target: Path) -> None:
        draft = staging.with_name("manifest")
        draft.write_text(_manifest_text(manifest), "utf-8")
        draft.replace(target)

    # Both versions count as ours while files move, so a run cut short here can be repeated.
    both = earlier | {name: [*earlier.get(name, []), *new[name]] for name in new}
    write_manifest(both, record)
    for other in set(folder.glob(".cbtlib-*.json")) - {record}:
        with suppress(ValueError):  # A damaged manifest stops only its own owner.
            if (theirs := read_manifest(other)).keys() & new.keys():
                write_manifest({name: theirs[name] for name in theirs if name not in new}, other)
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    for name in earlier.keys() - new.keys():
        if _is_ours(folder, name, earlier):
            (folder / name).unlink()
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # It still holds something.
                    (folder / parent).rmdir()
    write_manifest(new, record)


def hand_over(folder: Path, owner: str, files: Manifest) -> None:
    """Give an owner that has no manifest yet these entries of another's."""
    record = folder / f".cbtlib-{owner}.json"
    if files and not record.exists():
        record.write_text(_manifest_text(files), "utf-8")


def _manifest_text(manifest: Manifest) -> str:
    return json.dumps({"format": FORMAT, "files": manifest}, indent=1)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(record: Path) -> Manifest:
    """The entries of a manifest; none if there is no such file."""
    if not record.exists():
        return {}
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        manifest = json.loads(record.read_text("utf-8"))
        if manifest["format"] == FORMAT:
            return {name: list(hashes) for name, hashes in manifest["files"].items()}
    raise ValueError(f"{record} is damaged, or from a newer cbtlib. Choose another folder.")


def _is_ours(folder: Path, name: str, manifest: Manifest) -> bool:
    file = folder / name
    inside = file.resolve() == file and file.is_relative_to(folder)  # no link, no ".."
    return inside and file.is_file() and _digest(file) in manifest.get(name, [])


def _require_ours(folder: Path, names: Iterable[str], manifest: Manifest) -> None:
    for name in names:
        file = folder / name
        parents = [folder / parent for parent in Path(name).parents[:-1]]
        blocked = [p for p in parents if p.is_symlink() or p.is_file()]
        if blocked or file.is_symlink() or (file.exists() and not _is_ours(folder, name, manifest)):
            why = "has been changed since cbtlib wrote it" if name in manifest else "is in the way"
            raise ValueError(
                f"{(blocked or [file])[0]} {why}, and only cbtlib's own unchanged files, from the "
                "same command and --out, are ever replaced. "
                "Move or delete it, or write somewhere else."
            )
