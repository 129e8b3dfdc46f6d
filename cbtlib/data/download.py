"""The public files that the book uses: fetched once from pinned addresses, and hash-checked."""

import csv
import hashlib
import os
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_cache_path

#: Servers that have failed in this process. Their addresses are tried last.
_failed: set[str] = set()


class DataUnavailable(ValueError):
    """A public file is not in the cache and cannot be downloaded."""


@cache
def sources() -> dict[str, tuple[str, list[str]]]:
    """Every file that may be downloaded: name → (SHA-256, addresses)."""
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {row["file"]: (row["sha256"], row["addresses"].split()) for row in rows}


def folder() -> Path:
    """The cache: ``CBTLIB_DATA``, or else the user's cache folder. A full one may be read-only."""
    return Path(os.environ.get("CBTLIB_DATA") or user_cache_path("cbtlib") / "data").expanduser()


def fetch(name: str) -> Path:
    """The path of a public file whose hash has just been checked, downloading it if need be.

    With ``CBTLIB_OFFLINE=1`` the network is never tried.

    Parameters
    ----------
    name : str
        A key of `sources`, such as "aomic-piop2/participants.tsv".

    Raises
    ------
    DataUnavailable
        If no file with the pinned hash can be had. Nothing is then left in the cache.
    """
    if name not in sources():
        raise ValueError(f"{name!r} is not one of the files that cbtlib downloads.")
    digest, addresses = sources()[name]
    path = folder() / name
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
        return path

    state = "is damaged" if path.exists() else "is not"
    problem = f"{name} {state} in the data cache ({folder()})"
    advice = "point CBTLIB_DATA at a filled cache; 'simulated' needs no files."
    if os.environ.get("CBTLIB_OFFLINE", "0") not in ("", "0"):
        raise DataUnavailable(f"{problem}, and CBTLIB_OFFLINE is set. Unset it, or {advice}")

    causes = []
    for address in sorted(addresses, key=lambda each: _server(each) in _failed):
        try:
            _download(address, digest, path)
        except OSError as error:
            _failed.add(_server(address))
            causes.append(f"{_server(address)}: {error}")
        else:
            return path
    raise DataUnavailable(
        f"{problem}, and downloading it failed ({'; '.join(causes)}). Try again later, or {advice}"
    )


def fetch_all() -> list[Path]:
    """Fetch the open cohorts and the survey's released files.

    A cohort is given up at its first failure, and the others are still fetched. `DataUnavailable`
    is raised at the end, with a line for each cohort that is missing.
    """
    paths, failures = [], {}
    for name in sources():
        cohort = name.partition("/")[0]
        if cohort not in failures:
            try:
                paths.append(fetch(name))
            except DataUnavailable as error:
                failures[cohort] = str(error)
    if failures:
        raise DataUnavailable("\n".join(failures.values()))
    return paths


def _server(address: str) -> str:
    return urlsplit(address).netloc


def _download(address: str, digest: str, path: Path) -> None:
    import pooch  # In a notebook without widgets, importing it prints a warning.

    from cbtlib.data.retrying import get

    def downloader(url: str, partial: str, _: object) -> None:
        Path(partial).write_bytes(get(url))

    pooch.get_logger().setLevel("WARNING")  # Its log lines would end up in the book's pages.
    try:
        pooch.retrieve(address, f"sha256:{digest}", path.name, path.parent, downloader=downloader)
    except ValueError as error:
        raise OSError("what it sent does not have the pinned hash, and was deleted") from error
