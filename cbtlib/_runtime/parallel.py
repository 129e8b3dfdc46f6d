"""Run many calls of one function: in parallel, with a progress bar, and only once."""

import errno
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import joblib
import psutil
from joblib.externals.loky import process_executor
from joblib.externals.loky.backend import resource_tracker
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from cbtlib._runtime import cache as disk
from cbtlib._runtime import carried as edition
from cbtlib._runtime.calls import described
from cbtlib._runtime.dask_cluster import with_remote_arrays

_inside_a_call = ContextVar("inside_a_call", default=False)


def run(
    function: Callable[..., Any],
    tasks: Iterable[tuple[Any, ...]],
    n_jobs: int | None = 1,
    description: str = "Computing",
    cache: bool = True,
    *,
    carried: bool = False,
) -> list[Any]:
    """Return ``[function(*task) for task in tasks]``.

    Each result is stored as it arrives, so an interrupted job resumes. Calls that involve
    code from outside cbtlib are not stored. Pass a large array as the same object in every
    task: it is then hashed once, and workers share one copy of it.

    The published edition carries the book's slow results: those of calls that are given a trained
    method, and of those marked `carried`. They must be made of plain arrays and tables.

    Examples
    --------
    >>> from cbtlib._runtime.parallel import run
    >>> run(divmod, [(7, 2), (9, 3)], cache=False)
    [(3, 1), (3, 0)]
    """
    tasks = list(tasks)
    calls = described(function, tasks) if cache else []
    storable = {index: call for index, call in enumerate(calls) if call}
    slow = {index for index, call in storable.items() if carried or call.trained}

    results: dict[int, Any] = {}
    for index, call in storable.items():
        with suppress(KeyError):
            results[index] = disk.read(call)
        if index in slow and index not in results:
            with suppress(KeyError):
                results[index] = edition.read(call)

    to_do = {index: task for index, task in enumerate(tasks) if index not in results}
    finished = _computed(function, to_do, n_jobs)
    bar = {"initial": len(results), "delay": 1, "leave": False, "smoothing": 0}
    for index, result in tqdm(finished, description, len(tasks), **bar):
        results[index] = result
        if index in storable:
            disk.write(storable[index], result)

    if not _inside_a_call.get():  # An edition needs the outer result, and not those behind it.
        edition.record([(storable[index], results[index]) for index in sorted(slow)])
    return [results[index] for index in range(len(tasks))]


def _computed(
    function: Callable[..., Any], tasks: dict[int, tuple[Any, ...]], n_jobs: int | None
) -> Iterator[tuple[int, Any]]:
    """Each task's number and result, in the order in which they finish."""
    if not tasks:
        return
    arguments = with_remote_arrays(list(tasks.values()), n_jobs)
    jobs = (
        joblib.delayed(_call)(index, function, task)
        for index, task in zip(tasks, arguments, strict=True)
    )
    try:
        yield from _workers(n_jobs)(jobs)
    except process_executor.TerminatedWorkerError as error:
        raise MemoryError(
            "A worker process was killed, most likely because memory ran out. Finished results "
            "are kept: run it again with fewer workers, as with --jobs 1 or n_jobs=1."
        ) from error
    except pickle.PicklingError as error:
        # The workers share large arrays through files, and joblib hides a failure to write them.
        if os.strerror(errno.ENOSPC) not in str(error.__cause__):
            raise
        raise OSError(
            "The disk for the data that workers share is full. Set JOBLIB_TEMP_FOLDER to a folder "
            "with room, or use one process, as with --jobs 1 or n_jobs=1."
        ) from error


def _workers(n_jobs: int | None) -> joblib.Parallel:
    if os.name == "posix" and joblib.effective_n_jobs(n_jobs) > 1:
        # joblib's tracker is a process that deletes the shared study once all others have ended.
        # It is started with hang-ups blocked, so that it survives a closed terminal to do that.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    start = {"initializer": _start_worker, "initargs": (os.getpid(),)}
    return joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, **start)


def _start_worker(parent: int) -> None:
    # joblib's workers would take importing torch, or reading the shared study, for a memory
    # leak, and restart over and over.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """End this worker when its parent ends, because a killed parent cannot tell it to."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _call(index: int, function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[int, Any]:
    outside = _inside_a_call.set(True)
    try:
        # Sums split over threads round differently; one thread gives one answer for any n_jobs.
        with _thread_pools(len(sys.modules)).limit(limits=1):
            return index, function(*arguments)
    finally:
        _inside_a_call.reset(outside)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the thread pools is slow, so it is repeated only after an import."""
    return ThreadpoolController()
