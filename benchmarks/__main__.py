"""Time cbtlib and print the tables of docs/speed.md: ``python -m benchmarks [suite ...]``.

With no suite, every race is run, and then the book is built. `scale` runs only when it is named.
"""

import os
import sys
from importlib import import_module
from itertools import zip_longest

RACES = ["classical", "deep", "measures", "uncertainty", "commands"]
OTHERS = ["book", "scale"]


def print_races(suites: list[str]) -> bool:
    """Returns whether all results agree."""
    from benchmarks.race import LARGE, USUAL

    columns = ["Work", "Peer", "cbtlib (ms)", "Peer (ms)", "Ratio", "Target"]
    print("|", " | ".join([*columns, f"At {LARGE.regions} regions", "Results"]), "|")
    print("|---" * (len(columns) + 2) + "|")
    all_agree = True
    for suite in suites:
        races = import_module(f"benchmarks.{suite}").races
        for race, larger in zip_longest(races(USUAL), races(LARGE)):
            ours, theirs, agree = race.run()
            cells = [race.work, race.peer]
            cells += [f"{float(f'{1e3 * seconds:.3g}'):g}" for seconds in (ours, theirs)]
            cells += [f"{theirs / ours:.1f}×"]
            cells += [f"{race.target:g}×" + ("" if theirs / ours >= race.target else ", missed")]
            if larger:
                ours, theirs, also = larger.run()
                agree &= also
            cells += [f"{theirs / ours:.1f}×" if larger else "", "agree" if agree else "DIFFER"]
            print("|", " | ".join(cells), "|", flush=True)
            all_agree &= agree
    return all_agree


def main(suites: list[str]) -> int | str:
    if unknown := sorted(set(suites) - {*RACES, *OTHERS}):
        return f"No suite is called {unknown[0]!r}: choose from {', '.join(RACES + OTHERS)}."
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = "1"
    races = [suite for suite in suites if suite in RACES]
    all_agree = print_races(races) if races else True
    for suite in suites:
        if suite in OTHERS:
            print()
            import_module(f"benchmarks.{suite}").main()
    return 0 if all_agree else "Some results differ from the peer's."


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or [*RACES, "book"]))
