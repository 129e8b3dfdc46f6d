"""Execute chapters with papermill, several at a time, each in a kernel of its own."""

import logging
import os
import subprocess
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import papermill
import psutil
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from cbtlib._runtime import carried
from cbtlib.publishing.chapters import Chapter, ChapterError, parameters_cell, tidied

#: Started first, so that no core idles while one of them finishes.
SLOWEST = ("planted", "structural", "functional", "covariates", "reliability", "uses", "verdicts")
MOST_KERNELS = 4


class Handover(NamedTuple):
    """What a reader's edition gives its result chapters in place of their parameters."""

    pickled: Path  #: the values by name, since a cohort's files can be slow to read
    shown: dict[str, str]  #: by name, the code that stands for each in the saved chapter


def execute(
    chapters: list[Chapter], handover: Handover | None, n_jobs: int
) -> Generator[tuple[Chapter, NotebookNode | None], None, None]:
    """Yield each chapter as it finishes, with its notebook, or None if its data is out of reach.

    Result chapters get the `handover`, if there is one. However this ends, no kernel lives on.
    """
    n_kernels = min(n_jobs, MOST_KERNELS)
    settings = {"TQDM_DISABLE": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    started: list[Any] = []
    stopping = False

    class ThisPython(AsyncKernelManager):
        """Runs the interpreter that has cbtlib, whatever other kernels are installed."""

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            options |= {"env": os.environ | settings, "stderr": subprocess.DEVNULL}
            await super().start_kernel(**options)
            started.append(getattr(self.provisioner, "process", None))
            if stopping:
                _kill(started[-1])

    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures arrive as exceptions
    pool = ThreadPoolExecutor(n_kernels)
    try:
        ordered = sorted(chapters, key=lambda c: (*SLOWEST, c.name).index(c.name))
        share = -(-n_jobs // n_kernels)
        jobs = {pool.submit(_run, c, handover, share, ThisPython): c for c in ordered}
        for job in as_completed(jobs):
            yield jobs[job], job.result()
    finally:
        stopping = True
        pool.shutdown(wait=False, cancel_futures=True)
        for process in started:
            _kill(process)
        pool.shutdown()


def _run(
    chapter: Chapter, handover: Handover | None, n_jobs: int, manager: type
) -> NotebookNode | None:
    is_own = handover is not None and chapter.shows_a_study
    notebook = chapter.source(is_own)
    parameters = parameters_cell(notebook)
    values: dict[str, Any] = {"n_jobs": n_jobs} if "n_jobs = " in parameters.source else {}
    if handover and is_own:
        load = f"import joblib\nglobals().update(joblib.load({str(handover.pickled)!r}))"
        injected = new_code_cell(load, metadata={"tags": ["injected-study"]})
        notebook.cells.insert(notebook.cells.index(parameters) + 1, injected)
    try:
        executed = papermill.execute_notebook(
            notebook,
            None,
            values,
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_manager_class=manager,
            start_timeout=180,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == "DataUnavailable" and handover is None:
            return None
        raise ChapterError(
            f"Chapter {chapter.name} failed in code cell {error.exec_count}: "
            f"{error.ename}: {error.evalue}"
        ) from error
    except DeadKernelError as error:
        raise ChapterError(f"Chapter {chapter.name} lost its kernel: out of memory?") from error
    if handover and is_own:
        saved = parameters_cell(executed)
        saved.source = _with_values(saved.source, handover.shown)
    printed = [out.get("text", "") for cell in executed.cells for out in cell.get("outputs", [])]
    finished = tidied(executed)
    if carried.NOTICE in "".join(printed):
        finished.metadata["carried"] = True
    return finished


def _with_values(parameters: str, shown: dict[str, str]) -> str:
    """A parameters cell in which the lines that set these names are replaced."""
    lines = []
    for line in parameters.split("\n"):
        name = line.partition(" = ")[0]
        lines.append(shown.get(name, line))
    return "\n".join(lines)


def _kill(process: subprocess.Popen[bytes] | None) -> None:
    if process and process.poll() is None:
        with suppress(psutil.Error):
            for worker in psutil.Process(process.pid).children(recursive=True):
                worker.kill()
        process.kill()
