"""Time the whole book from cold and warm caches."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.memory import growth, with_children

TARGETS = {"Cold": 600, "Warm": 120}  # seconds


def main():
    print("| Cache | Time | Target | Peak memory, all processes |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        caches = {name: str(Path(scratch, name)) for name in ("CBTLIB_CACHE", "NUMBA_CACHE_DIR")}
        line = [sys.executable, "-m", "cbtlib", "book", "--out", Path(scratch, "book")]
        for state, target in TARGETS.items():
            start, grown = time.perf_counter(), []
            with growth(grown, with_children, 1):
                subprocess.run(line, env=os.environ | caches, stdout=sys.stderr, check=True)
            seconds = time.perf_counter() - start
            missed = ", missed" if seconds > target else ""
            print(f"| {state} | {seconds:.0f} s | {target} s{missed} | {grown[0] / 1e9:.1f} GB |")
