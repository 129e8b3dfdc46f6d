"""The command line. Each command imports what it needs itself, so that --help is instant."""

import atexit
import gc
import os
import signal
import sys

# --help lists the commands in the order of these imports.
from cbtlib.cli import fit_command, commands, group_commands, class_commands  # isort: skip
from cbtlib.cli.program import app


def main() -> None:
    """Run the command in ``sys.argv``."""
    # Being stopped by a job queue, or losing the terminal, is treated like Ctrl-C. A signal that
    # is already ignored, as under nohup, stays ignored.
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    os.environ.setdefault("MPLBACKEND", "Agg")
    # Imports make many objects that live to the end. Searching them for garbage is slow.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="cbtlib")
