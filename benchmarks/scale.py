"""CPU time and peak memory of every method and criterion on large simulated studies.

Each cell is measured in a new process: ``python -m benchmarks.scale NAME SUBJECTSxREGIONS [JOBS]``.
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

import cbtlib
from benchmarks.memory import growth, resident, with_children
from cbtlib import evaluation, methods

SIZES = ["700x35", "7000x35", "200x200", "200x400"]
#: Methods that need no working memory to speak of, and the one that needs the most for longest.
ON_WORKERS = ["netnorm,mean", "dgn"]
JOBS = [1, 2, 4]


def job(name, subjects, regions):
    """The work as a function of no arguments, and the array that it is given."""
    study = cbtlib.simulate(subjects // 2, n_regions=regions)
    if name in evaluation.CRITERIA:
        return lambda: cbtlib.compare(study, ["mean", "median"], name), study.networks
    estimator = methods.by_name(name)()
    views = slice(None) if "multi-view" in estimator.families else slice(1)
    networks = np.ascontiguousarray(study.networks[..., views])
    return lambda: estimator.fit(networks), networks


def alone(name, subjects, regions):
    job(name, 20, 12)[0]()  # imports and compilation
    work, networks = job(name, subjects, regions)
    grown = []
    with growth(grown, resident, 0.002):
        start = time.thread_time()
        result = work()
        seconds = time.thread_time() - start
    epochs = f" ({result.n_epochs_} epochs)" if hasattr(result, "n_epochs_") else ""
    return f"{float(f'{seconds:.2g}'):g} s{epochs}, {1 + grown[0] / networks.nbytes:.1f}×"


def on_workers(names, subjects, regions, n_jobs):
    estimators = [methods.by_name(name)() for name in names.split(",")]
    for estimator in estimators:
        if "max_epochs" in estimator.get_params():
            estimator.set_params(max_epochs=10)  # later epochs take no more memory
    # The workers start, and import what they need, before the count begins.
    cbtlib.compare(cbtlib.simulate(), estimators, "centeredness", n_jobs=n_jobs)
    study, grown = cbtlib.simulate(subjects // 2, n_regions=regions), []
    with growth(grown, with_children, 0.05):
        cbtlib.compare(study, estimators, "centeredness", n_jobs=n_jobs)
    return f"{1 + grown[0] / study.networks.nbytes:.1f}×"


def cell(*arguments):
    with tempfile.TemporaryDirectory() as cache:
        line = [sys.executable, "-m", "benchmarks.scale", *map(str, arguments)]
        settings = {"CBTLIB_CACHE": cache, "TQDM_DISABLE": "1"}
        return subprocess.check_output(line, env=os.environ | settings, text=True).strip()


def print_table(header, rows):
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def main():
    print_table(
        ["Compared", *(f"n_jobs={n}" for n in JOBS)],
        ([names, *(cell(names, "7000x35", n) for n in JOBS)] for names in ON_WORKERS),
    )
    print()
    names = [*(kind.label for kind in methods.ALL), *evaluation.CRITERIA]
    print_table(
        ["Work", *(size.replace("x", " × ") for size in SIZES)],
        ([name, *(cell(name, size) for size in SIZES)] for name in names),
    )


if __name__ == "__main__":
    name, size, *n_jobs = sys.argv[1:]
    print((on_workers if n_jobs else alone)(name, *map(int, [*size.split("x"), *n_jobs])))
