"""Whole jobs, which have no peer: how long they take, and how much memory."""

import os
import sys
import tempfile
import tracemalloc
from contextlib import ExitStack
from unittest.mock import patch

import cbtlib
from benchmarks.kernels import PLAIN
from benchmarks.race import REGIONS, close, cpu_seconds, figure, header, row


def _compared(study):
    """A default `compare` from an empty cache, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, CBTLIB_CACHE=cache):
        start = cpu_seconds()
        return cbtlib.compare(study, n_jobs=1), cpu_seconds() - start


def kernels():
    """A default `compare` of 60 subjects with 35 regions, without each kernel in turn."""
    study = cbtlib.simulate(30, n_regions=REGIONS)
    _compared(study)  # This compiles the kernels.
    usual, seconds = _compared(study)
    header("Comparing 60 subjects × 35 regions, without", "CPU time (s)", "Longer by")
    row("nothing", f"{seconds:.0f}", "")
    for kernel, stand_ins in PLAIN.items():
        with ExitStack() as stack:
            for name, plain in stand_ins.items():
                stack.enter_context(patch(f"cbtlib._fused.{name}", plain))
            result, longer = _compared(study)
        for frame, column in [("centeredness", "distance"), ("node_topology", "value")]:
            if not close(usual.frames[frame][column], result.frames[frame][column]):
                sys.exit(f"Without {kernel}, the results differ.")
        row(kernel, f"{longer:.0f}", f"{longer / seconds - 1:.0%}")


def compare():
    """A default `compare` of two groups of 30 subjects with 200 regions."""
    result, total = _compared(cbtlib.simulate(30, n_regions=200))
    header("Comparing 60 subjects × 200 regions", "CPU time (s)")
    row("In all", f"{total:.0f}")
    for method, seconds in result.templates.groupby("method").seconds.mean().nlargest(3).items():
        row(f"One fit of {method}", figure(seconds))


def memory():
    """What NumPy and Python allocate at their peak in a group test, beside its input."""
    study = cbtlib.simulate(30, n_regions=400, effect=0.5)
    tracemalloc.start()
    cbtlib.group_difference(study, n_permutations=500)
    multiple = 1 + tracemalloc.get_traced_memory()[1] / study.networks.nbytes
    tracemalloc.stop()
    header("Work", "Input (MB)", "Peak memory with the input / input")
    work = "`group_difference`, 60 subjects × 400 regions"
    row(work, figure(study.networks.nbytes / 1e6), figure(multiple))
