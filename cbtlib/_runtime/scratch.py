"""A folder for unfinished work, which does not outlive its run for long, even a killed one."""

import errno
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = ".cbtlib-unfinished-"
#: With fewer bytes free than this, a failure to write is put down to a full disk.
FULL = 2**20
WEEK = 7 * 24 * 3600  # seconds


@contextmanager
def unfinished(parent: Path) -> Iterator[Path]:
    """Yield an empty folder inside `parent`. Other work may be kept beside it, in its parent.

    A run holds a lock for as long as it lives, and the system lets go of it when the run is
    killed. So a folder whose lock is free has been abandoned, and is removed.
    """
    # An earlier run may have had to start higher up, before `parent` was made.
    for folder in (parent, *parent.parents):
        _remove_abandoned(folder)
    try:
        scratch = tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent)
    except OSError as error:
        raise ValueError(f"Cannot write into {parent}: {error.strerror}.") from error
    with scratch, FileLock(Path(scratch.name, "lock")):
        staging = Path(scratch.name, "files")
        try:
            staging.mkdir()
            yield staging
        except OSError as error:
            # Some libraries report a full disk only as a short write, with no error number.
            is_short = error.errno is None and shutil.disk_usage(parent).free < FULL
            if is_short or error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise ValueError(_no_room(error, parent)) from error
            raise


def _no_room(error: OSError, parent: Path) -> str:
    place = Path(error.filename).parent if isinstance(error.filename, str) else parent
    place = parent if place.is_relative_to(parent) else place
    return f"The disk is full, or your quota is used up, at {place}. Make room, and run it again."


def _remove_abandoned(folder: Path) -> None:
    # A run makes "files" only once it has the lock, so one that is just starting is left alone.
    for files in folder.glob(f"{PREFIX}*/files"):
        lock = files.with_name("lock")
        with suppress(OSError):  # It is in use, or is another user's.
            # Before version 0.3 a run took no lock, so only its age can show that it has ended.
            may_be_running = not lock.exists() and time.time() - files.stat().st_mtime < WEEK
            if may_be_running or files.parent.is_symlink():
                continue
            with FileLock(lock, timeout=0):
                shutil.rmtree(files)
            shutil.rmtree(files.parent)
