"""What rerunning the book takes, as in a fresh clone that has the data."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.race import figure, header, row
from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import chapters as all_chapters

ONE_CHAPTER = """
import sys
from cbtlib._runtime.source import ROOT
from cbtlib.publishing import chapters, execution

((_, notebook),) = execution.execute([chapters.Chapter(sys.argv[1], ROOT)], None, 1)
sys.exit(notebook is None)
"""
COLUMNS = "Wall time (s)", "Peak memory, all processes (GB)"


def chapters():
    """Each chapter by itself, on one core. `CHAPTERS=snf,dgn` chooses some."""
    names = [chapter.name for chapter in all_chapters()]
    header("Chapter", *COLUMNS)
    for name in os.environ.get("CHAPTERS", ",".join(names)).split(","):
        row(name, *_measured([sys.executable, "-c", ONE_CHAPTER, name], one_core=True))


def book():
    """`make book`, which takes the slow results from the edition."""
    _make("book")


def fresh():
    """`make book FRESH=1`, which computes everything."""
    _make("book", "FRESH=1")


def test():
    """`make test`."""
    _make("test")


def _make(*words):
    header("Command", *COLUMNS)
    row(f"`make {' '.join(words)}`", *_measured(["make", *words, "VENV="]))


def _measured(line, one_core=False):
    """A command's seconds and gigabytes, with empty caches of results and of compiled kernels."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = dict(os.environ, CBTLIB_FRESH="0")
        environment["PATH"] = os.pathsep.join(
            [str(Path(sys.executable).parent), os.environ["PATH"]]
        )
        for name in ("CBTLIB_CACHE", "NUMBA_CACHE_DIR"):
            environment[name] = str(Path(scratch, name))
        start, peak = time.perf_counter(), 0
        with psutil.Popen(line, cwd=ROOT, env=environment, stdout=sys.stderr) as process:
            if one_core and hasattr(process, "cpu_affinity"):
                process.cpu_affinity(process.cpu_affinity()[:1])
            while process.poll() is None:
                peak = max(peak, _bytes_in_use(process))
                time.sleep(0.5)
        if process.returncode:
            sys.exit(f"{line[-1]} failed.")
        return f"{time.perf_counter() - start:.0f}", figure(peak / 1e9)


def _bytes_in_use(parent):
    """The memory of a process and all below it, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):  # A process can end while we count.
        for process in (parent, *parent.children(recursive=True)):
            usage = process.memory_full_info()
            total += getattr(usage, "pss", usage.rss)
    return total
