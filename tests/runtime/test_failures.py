"""A killed run, a killed worker and a full disk."""

import errno
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from cbtlib._runtime import parallel
from cbtlib._runtime.output import output_folder

WRITER = """
import sys
from cbtlib._runtime.output import output_folder

with output_folder(sys.argv[1]) as staging:
    (staging / "scores.csv").write_text("secret")
    print("writing", flush=True)
    input()
"""


def test_the_next_run_removes_what_a_killed_one_left_but_not_what_a_live_one_has(tmp_path):
    out = tmp_path / "results"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, out], **pipes) as writer:
        writer.stdout.readline()
        with output_folder(out):
            pass
        assert len(list(tmp_path.rglob("scores.csv"))) == 1
        writer.kill()
    with output_folder(out):
        pass
    assert not list(tmp_path.rglob("scores.csv")) + list(tmp_path.rglob(".cbtlib-unfinished-*"))


def test_a_folder_without_a_lock_is_removed_only_when_it_is_old(tmp_path):
    for name in ("new", "old"):
        (tmp_path / f".cbtlib-unfinished-{name}/files").mkdir(parents=True)
    os.utime(tmp_path / ".cbtlib-unfinished-old/files", (0, 0))
    with output_folder(tmp_path):
        pass
    assert [path.name for path in tmp_path.glob("*unfinished*")] == [".cbtlib-unfinished-new"]


def test_a_full_disk_is_named_and_nothing_is_left(tmp_path):
    refusal = pytest.raises(ValueError, match="disk is full")
    with refusal as raised, output_folder(tmp_path / "out") as staging:
        (staging / "a.csv").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device", str(staging / "a.csv"))
    assert "unfinished" not in str(raised.value) and not list(tmp_path.iterdir())


def test_a_killed_worker_is_named_in_one_line():
    with pytest.raises(MemoryError, match=r"worker process was killed.*--jobs 1") as raised:
        parallel.run(signal.raise_signal, [(int(signal.SIGKILL),)] * 2, n_jobs=2, cache=False)
    assert "\n" not in str(raised.value)


def test_no_room_for_the_workers_shared_data_is_named(monkeypatch):
    def full(*given):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("joblib._memmapping_reducer.dump", full)
    with pytest.raises(OSError, match="JOBLIB_TEMP_FOLDER"):
        parallel.run(np.sum, [(np.ones(10**6),)] * 2, n_jobs=2, cache=False)
