"""Watch how much memory a job takes."""

import threading
from contextlib import contextmanager, suppress

import psutil


def resident():
    return psutil.Process().memory_info().rss


def with_children():
    """The bytes of this process and all below it, with shared pages counted once."""
    total, me = 0, psutil.Process()
    for process in (me, *me.children(recursive=True)):
        with suppress(psutil.Error):  # it has just ended
            usage = process.memory_full_info()
            total += getattr(usage, "pss", usage.rss)
    return total


@contextmanager
def growth(found, measure, interval):
    """Append the most that `measure` grew during the block, looking every `interval` seconds."""
    done = threading.Event()
    start = peak = measure()

    def watch():
        nonlocal peak
        while not done.wait(interval):
            peak = max(peak, measure())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    yield
    done.set()
    watcher.join()
    found.append(peak - start)
