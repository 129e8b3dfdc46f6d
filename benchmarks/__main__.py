"""Time cbtlib and print the tables of docs/speed.md: ``python -m benchmarks [NAME ...]``.

A name is a suite of races, a whole job, or a part of a race's title. With none, every race is run.
"""

import os
import sys
from importlib import import_module

SUITES = ["classical", "deep", "beyond", "measures", "resamples", "group_tests", "commands"]
#: The jobs that have no peer, each with the file that holds it.
JOBS = dict.fromkeys(["chapters", "book", "fresh", "test"], "budget")
JOBS |= dict.fromkeys(["compare", "memory", "kernels"], "jobs")


def chosen_races(names):
    words = [name.lower() for name in names if name not in SUITES]
    for suite in SUITES:
        if suite in names or words:
            for race in import_module(f"benchmarks.{suite}").races():
                if suite in names or any(word in race.work.lower() for word in words):
                    yield race


def print_races(names):
    """Returns whether the two sides agreed, for each race."""
    from benchmarks.race import figure, header, row

    header("Work", "Peer", "cbtlib (ms)", "Peer (ms)", "Peer / cbtlib")
    agreed = []
    for race in chosen_races(names):
        ours, theirs, agree = race.run()
        ratio = figure(theirs / ours) if agree else "the results DIFFER"
        row(race.work, race.peer, figure(1e3 * ours), figure(1e3 * theirs), ratio)
        agreed.append(agree)
    return agreed


def main(names):
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = "1"
    os.environ["TQDM_DISABLE"] = "1"
    os.environ["CBTLIB_FRESH"] = "1"  # No race may take its results from the edition.
    if races := [name for name in names if name not in JOBS]:
        agreed = print_races(races)
        if not agreed:
            return f"No race has that in its title. Suites and jobs: {', '.join([*SUITES, *JOBS])}."
        if not all(agreed):
            return "Some results differ from the peer's."
    for job in filter(JOBS.__contains__, names):
        print()
        getattr(import_module(f"benchmarks.{JOBS[job]}"), job)()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or SUITES))
