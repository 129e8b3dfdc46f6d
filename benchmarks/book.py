"""Time the whole book from cold and warm caches: ``python -m benchmarks book``."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def build(out, environment):
    """Seconds, and the peak memory in GB of all its processes, counting shared pages once."""
    start, peak = time.perf_counter(), 0
    job = psutil.Popen([sys.executable, "-m", "cbtlib", "book", "--out", out], env=environment)
    while job.poll() is None:
        with suppress(psutil.Error):
            usage = [p.memory_full_info() for p in (job, *job.children(recursive=True))]
            peak = max(peak, sum(getattr(memory, "pss", memory.rss) for memory in usage))
        time.sleep(1)
    if job.returncode:
        sys.exit(job.returncode)
    return time.perf_counter() - start, peak / 1e9


def main():
    print("| Cache | Time | Peak memory, all processes |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        caches = {name: str(Path(scratch, name)) for name in ("CBTLIB_CACHE", "NUMBA_CACHE_DIR")}
        for state in ("Cold", "Warm"):
            seconds, memory = build(Path(scratch, "book"), os.environ | caches)
            print(f"| {state} | {seconds:.0f} s | {memory:.1f} GB |", flush=True)
