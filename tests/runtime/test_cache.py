import os
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import cbtlib
from cbtlib._runtime import cache, calls, parallel, source
from cbtlib._runtime.reach import Library
from cbtlib.methods import NAGFS, Mean, Median, PerView


def keys(function, tasks):
    return [call and cache.key(call) for call in calls.described(function, tasks)]


def test_other_code_gives_another_key(monkeypatch):
    before = keys(repr, [(Mean(),), (NAGFS(),)])
    edited = source.TEXTS["methods/nagfs.py"].replace('"survey"', '"ours"')
    library = Library("cbtlib", source.TEXTS | {"methods/nagfs.py": edited})
    monkeypatch.setattr(calls, "LIBRARY", library)
    after = keys(repr, [(Mean(),), (NAGFS(),)])
    assert after[0] == before[0] and after[1] != before[1]


def test_any_other_argument_gives_another_key():
    study = cbtlib.simulate(n_subjects=3)
    table = pd.DataFrame({"a": [1.0, 2], "b": ["x", None]})
    values = [1, 1.0, True, "1", [1], (1,), [[1], []], [[], [1]], {"a": 1}, {"b": 1}, None]
    values += [np.eye(2), np.eye(2).ravel(), np.eye(2, dtype="f4"), np.eye(2) + 1e-15]
    values += [np.tri(2), np.tri(2).T, np.eye(2, dtype=int), np.eye(2, dtype=bool)]
    values += [table, table[::-1], table.assign(b="x"), table.rename(columns={"a": "c"})]
    values += [NAGFS(), NAGFS(random_state=1), PerView(Mean()), PerView(Median())]
    values += [study, replace(study, groups=study.groups[::-1]), partial(max, 1), partial(max, 2)]
    found = keys(repr, [(value,) for value in values])
    assert all(found) and len(set(found)) == len(values)


def test_the_order_in_memory_does_not_change_a_key():
    array = np.random.default_rng(0).random((300, 400))
    assert len(set(keys(repr, [(array,), (np.asfortranarray(array),)]))) == 1


def test_foreign_code_and_unseeded_fits_are_not_stored_however_deep_they_lie():
    class Mine(Mean): ...

    unsafe = [Mine(), Mine, Mine().fit, NAGFS(random_state=None), lambda: 0, object()]
    for wrap in (lambda v: v, lambda v: {"inner": [v]}, lambda v: partial(print, v)):
        assert not any(keys(repr, [(wrap(value),) for value in unsafe]))
        assert all(keys(repr, [(wrap(value),) for value in (Mean(), NAGFS(), np.mean)]))
    assert all(keys(repr, [(cbtlib.simulate(n_subjects=3),)]))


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
    kept = [(stored / key).exists() for key in keys(np.full, tasks)]
    assert kept[0] and kept[-1] and not kept[1]
    assert sum(path.stat().st_size for path in stored.iterdir()) <= 110_000
    assert (stored / "notes.txt").exists()


def test_nothing_is_stored_once_the_source_has_been_edited(stored, monkeypatch):
    monkeypatch.setattr(source, "edited", lambda names: "arrays.py" in names)
    assert parallel.run(cbtlib.arrays.upper, [(np.eye(2),)]) == [0]
    assert not stored.exists()


def test_a_saved_or_removed_file_counts_as_edited(monkeypatch, tmp_path):
    assert not source.edited(["arrays.py"])
    monkeypatch.setitem(source._PATHS, "arrays.py", tmp_path / "arrays.py")
    assert source.edited(["arrays.py"])
    (tmp_path / "arrays.py").touch()
    assert source.edited(["arrays.py"]) and not source.edited(["page.py"])
