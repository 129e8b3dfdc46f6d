import importlib.util
import os
import shutil
from functools import partial

import numpy as np
import pytest

import cbtlib
from cbtlib._runtime import cache, parallel, source
from cbtlib.methods import NAGFS, Mean


@pytest.fixture
def library(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "atlas")
    return shutil.copytree(source.LIBRARY, tmp_path / "cbtlib", ignore=ignored)


def imported(library):
    """What a new process would make of this copy of the library."""
    spec = importlib.util.spec_from_file_location("fresh", library / "_runtime" / "source.py")
    spec.loader.exec_module(fresh := importlib.util.module_from_spec(spec))
    return fresh


@pytest.mark.parametrize(
    ("file", "matters"),
    [
        ("arrays.py", True),
        ("methods/_fused/lanes.py", True),
        ("analysis/shuffles.py", True),
        ("data/norms.csv", True),
        ("plots/points.py", False),
        ("report/prose.py", False),
    ],
)
def test_the_key_follows_the_code_that_computes(library, file, matters):
    os.utime(library / file, (0, 0))
    before = imported(library)
    assert not before.edited()
    (library / file).write_bytes((library / file).read_bytes() + b"# edited")
    assert before.edited() == (imported(library).DIGEST != before.DIGEST) == matters


def test_other_code_gives_another_key(monkeypatch):
    (key,) = cache.keys(np.full, [(3, 1.0)])
    monkeypatch.setattr(source, "DIGEST", "another")
    assert list(cache.keys(np.full, [(3, 1.0)])) != [key]


def test_foreign_code_and_unseeded_fits_are_not_stored_however_deep_they_lie():
    class Mine(Mean): ...

    unsafe = [Mine(), Mine, Mine().fit, NAGFS(random_state=None), lambda: 0]
    for wrap in (lambda v: v, lambda v: {"inner": [v]}, lambda v: partial(print, v)):
        assert not any(cache.keys(repr, [(wrap(value),) for value in unsafe]))
        assert all(cache.keys(repr, [(wrap(value),) for value in (Mean(), NAGFS(), np.mean)]))
    assert all(cache.keys(repr, [(cbtlib.simulate(n_subjects=3),)]))


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_damaged_or_misplaced_entry_is_computed_again(stored):
    parallel.run(np.full, [(50, 1.0), (50, 2.0)])
    first, second = stored.iterdir()
    whole = first.read_bytes()
    flipped = whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:]
    for damaged in (flipped, whole[:-9], b"", second.read_bytes()):
        first.write_bytes(damaged)
        ones, twos = parallel.run(np.full, [(50, 1.0), (50, 2.0)])
        assert (set(ones), set(twos), first.read_bytes()) == ({1}, {2}, whole)


def test_an_unusable_cache_loses_no_result(stored):
    stored.write_text("a file")
    with pytest.warns(UserWarning, match="CBTLIB_CACHE"):
        assert parallel.run(divmod, [(7, 2)]) == [(3, 1)]


def test_the_cache_keeps_what_was_used_last_within_its_limit(stored, monkeypatch):
    monkeypatch.setattr(cache, "LIMIT", 50_000)
    stored.mkdir()
    (stored / "notes.txt").write_bytes(bytes(60_000))
    os.utime(stored / "notes.txt", (0, 0))
    tasks = [(1000, float(value)) for value in range(20)]
    for task in tasks:
        parallel.run(np.full, [tasks[0], task])
    kept = [(stored / key).exists() for key in cache.keys(np.full, tasks)]
    assert kept[0] and kept[-1] and not kept[1]
    assert sum(path.stat().st_size for path in stored.iterdir()) <= 110_000
    assert (stored / "notes.txt").exists()


def test_nothing_is_stored_once_the_source_has_been_edited(stored, monkeypatch):
    monkeypatch.setattr(source, "edited", lambda: True)
    assert parallel.run(cbtlib.arrays.upper, [(np.eye(2),)]) == [0]
    assert not stored.exists()
