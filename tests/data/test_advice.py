"""On random layouts, every piece of advice works, gives what it says, and loses nothing."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from cbtlib import load
from cbtlib.data.names import DESIKAN
from cbtlib.data.questions import as_flags

IDS = ["P{:02d}", "sub-{:02d}", "{:03d}", "NYU_{:03d}"]
WORDS = [("on", "off"), ("pre", "post"), ("3T", "7T"), ("Leeds", "St John's"), ("a", "b", "c")]
PATHS = ["{id}_{word}", "{word}/{id}", "{id}/{word}/net", "{id}/{id}_{word}_fa"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def write_doubtful_study(rng, folder):
    """Networks or rows that differ by unknown words. Returns how many there are."""
    form, words = pick(rng, IDS), pick(rng, WORDS)
    ids = [form.format(number) for number in range(10, rng.integers(14, 17))]
    halves = rng.uniform(pick(rng, [0.1, -0.3]), 1, (len(words), len(ids), 5, 5))
    networks = (halves + halves.mT) * (1 - np.eye(5))
    values = pd.DataFrame(rng.uniform(2, 3, (len(words) * len(ids), 5)), columns=DESIKAN[:5])
    values.iloc[0, 0] = pick(rng, [2.5, 2.5, np.nan, 7777])
    path_form = pick(rng, PATHS)
    match pick(rng, ["files", "arrays", "tables", "endings", "column"]):
        case "files":
            for w, s in np.ndindex(networks.shape[:2]):
                path = folder / path_form.format(id=ids[s], word=words[w])
                path.parent.mkdir(parents=True, exist_ok=True)
                np.savetxt(f"{path}.csv", networks[w, s], delimiter=",")
        case "arrays":
            for word, cohort in zip(words, networks, strict=True):
                np.savez(folder / f"{word}.npz", networks=cohort, subjects=ids)
        case "tables":
            for w, word in enumerate(words):
                values[w :: len(words)].set_axis(ids).to_csv(folder / f"{word}_thickness.csv")
        case "endings":
            values.index = [f"{subject}_{word}" for subject in ids for word in words]
            values.to_csv(folder / "thickness.csv")
        case "column":
            values.index = pd.MultiIndex.from_product([ids, words], names=["subject", "visit"])
            values.to_csv(folder / "thickness.csv")
    return len(words) * len(ids)


@pytest.mark.parametrize("seed", range(40))
def test_every_piece_of_advice(tmp_path, answers, seed):
    n_written = write_doubtful_study(np.random.default_rng(seed), tmp_path)
    with pytest.raises(ValueError, match="Add the options") as refusal:
        load(tmp_path)
    promised = re.findall(r"\((\d+) people.*?, (\d+) regions, (\d+) view", str(refusal.value))
    assert len(promised) > 1
    for options, counts in zip(answers(tmp_path), promised, strict=True):
        study = load(tmp_path, **options)
        n_subjects, n_regions, _, n_views = study.networks.shape
        assert (n_subjects, n_regions, n_views) == tuple(map(int, counts))
        assert (n_subjects + len(study.left_out)) * n_views + len(study.set_aside) == n_written


def test_advice_that_would_fail_is_not_given(tmp_path, answers):
    for name in ("intact", "lesion"):
        np.save(tmp_path / f"{name}.npy", np.ones((6, 4, 4)))
    people = pd.DataFrame({"id": list("abcdef")})
    assert {"paths": "{subject}.npy"} in answers(tmp_path)
    assert {"paths": "{subject}.npy"} not in answers(tmp_path, participants=people)


def test_quoting_suits_each_shell():
    options = {"paths": "{group}/it's {subject}.csv", "missing": "-7,none", "session": "ses-1"}
    assert shlex.split(as_flags(options, windows=False))[1::2] == list(options.values())
    assert as_flags(options, windows=True) == (
        '--paths "{group}/it\'s {subject}.csv" --missing "-7,none" --session ses-1'
    )
