"""The public files that the book uses: fetched once from pinned addresses, and hash-checked."""

import csv
import hashlib
import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

#: Seconds to wait for a server, so that a machine with no network gives up soon.
TIMEOUT = 5


class DataUnavailable(ValueError):
    """A public file is not in the cache and cannot be downloaded."""


@cache
def sources() -> dict[str, tuple[str, str]]:
    """Every file that may be downloaded: name → (SHA-256, address)."""
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {row["file"]: (row["sha256"], row["url"]) for row in rows}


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
    digest, address = sources()[name]
    path = folder() / name
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
        return path
    problem = f"{name} is {'damaged' if path.exists() else 'not'} in the data cache ({folder()})"
    advice = "Go online, or point CBTLIB_DATA at a filled cache; 'simulated' needs no files."
    if os.environ.get("CBTLIB_OFFLINE", "0") not in ("", "0"):
        raise DataUnavailable(f"{problem}, and CBTLIB_OFFLINE is set. {advice}")
    import pooch  # In a notebook without widgets, importing it prints a warning.

    pooch.get_logger().setLevel("WARNING")  # its log lines would end up in the book's pages
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    try:
        pooch.retrieve(address, f"sha256:{digest}", path.name, path.parent, downloader=downloader)
    except ValueError as error:
        raise DataUnavailable(
            f"{problem}, and what {address} sent does not have the pinned hash, so it was deleted."
        ) from error
    except OSError as error:  # the errors of requests are OSErrors too
        raise DataUnavailable(
            f"{problem}, and downloading it failed ({type(error).__name__}). {advice}"
        ) from error
    return path


def fetch_all() -> list[Path]:
    """Fetch the open cohorts and the survey's released files, stopping at the first failure."""
    return [fetch(name) for name in sources()]
