"""The edition's results serve the same data, settings and code, and nothing else."""

import numpy as np
import pandas as pd
import pytest

import cbtlib
from cbtlib._runtime import calls, carried, parallel, plain_results, source
from cbtlib._runtime.plain_results import Entry, Seconds, agree
from cbtlib._runtime.reach import Library
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation import fit_templates
from cbtlib.methods import DGN, Mean

DATA = np.random.default_rng(0).random((200, 30, 30))


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CBTLIB_LEDGER", str(tmp_path))
    return tmp_path


@pytest.fixture
def edition(tmp_path, monkeypatch):
    """An edition whose one result is wrong, so that we can tell when it is used."""
    (call,) = calls.described(upper, [(DATA,)])
    entry = Entry.of(call.name, call.outline, call.fingerprint, "from the edition")
    plain_results.save([entry], tmp_path / "edition.npz")
    monkeypatch.setattr(carried, "FILE", tmp_path / "edition.npz")
    monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CBTLIB_FRESH")
    carried._say_once.cache_clear()


def is_taken(data):
    return isinstance(parallel.run(upper, [(data,)], carried=True)[0], str)


def test_it_is_used_on_another_processor_and_library_version_and_says_so(
    edition, monkeypatch, capsys
):
    monkeypatch.setattr("cbtlib._runtime.cache.version", lambda name: "0")
    assert is_taken(DATA) and is_taken(np.nextafter(DATA, 2))
    assert capsys.readouterr().err.count("taken from the published edition") == 1


def test_it_is_not_used_for_other_data(edition):
    one_edge = DATA.copy()
    one_edge[7, 1, 2] += 1e-5
    for other in (one_edge, DATA[::-1], DATA.mT, DATA[:-1], DATA * 1.000001):
        assert not is_taken(other)


def test_it_is_not_used_for_other_code(edition, monkeypatch):
    edited = {"arrays.py": source.TEXTS["arrays.py"].replace("k=1", "k=2")}
    monkeypatch.setattr(calls, "LIBRARY", Library("cbtlib", source.TEXTS | edited))
    assert not is_taken(DATA)


def test_a_fresh_run_ignores_it_even_after_a_run_that_used_it(edition, monkeypatch):
    assert is_taken(DATA)
    monkeypatch.setenv("CBTLIB_FRESH", "1")
    assert not is_taken(DATA)


def test_a_build_is_handed_the_trained_fits_only_whether_or_not_they_were_cached(ledger):
    networks = cbtlib.simulate(n_subjects=4, n_regions=8).networks
    for _ in range(2):
        template, _ = fit_templates([(DGN(max_epochs=5), networks), (Mean(), networks)])
        (entry,) = carried.recorded(ledger).entries
        np.testing.assert_array_equal(entry.result(), template)
        next(ledger.glob("*.npz")).unlink()


def test_results_behind_a_carried_one_are_not_carried_too(ledger):
    networks = cbtlib.simulate(n_subjects=4, n_regions=8).networks
    parallel.run(fit_templates, [([(DGN(max_epochs=5), networks)],)])
    assert [entry.name for entry in carried.recorded(ledger).entries] == ["fit_templates"]


TABLE = pd.DataFrame({"p": [0.5, np.nan], "who": ["é", None], "n": [1, 2]}, index=[3, 3])
NETWORKS = from_upper(np.arange(1.0, 13).reshape(2, 6))


def test_a_result_comes_back_whole_from_a_file_without_pickles(tmp_path):
    result = (NETWORKS, Seconds(2), "", None, {"table": TABLE, 1: [np.tri(2), np.array(["a"])]})
    plain_results.save([Entry.of("f", "o", [], result)], tmp_path / "r.npz")
    with np.load(tmp_path / "r.npz", allow_pickle=False) as arrays:
        assert arrays["0"].shape == (2, 6) and all(arrays[name].size for name in arrays)
    back = plain_results.load(tmp_path / "r.npz")[0].result()
    np.testing.assert_array_equal(back[0], NETWORKS)
    pd.testing.assert_frame_equal(back[4]["table"], TABLE)
    assert back[1:4] == (2, "", None) and agree(back, result)


def test_results_agree_but_for_rounding_and_running_times():
    assert agree((NETWORKS, Seconds(1), TABLE), (NETWORKS + 1e-9, Seconds(9), TABLE.copy()))
    assert not agree(NETWORKS, NETWORKS * 1.001)
    assert not agree((1.0, "a"), (1.0, "b"))
    for column, value in [("p", 0.5), ("who", "e"), ("n", 1)]:
        assert not agree(TABLE, TABLE.assign(**{column: value}))


def test_an_object_is_refused_and_not_pickled():
    with pytest.raises(TypeError, match="not a Mean"):
        Entry.of("f", "o", [], [Mean()])
