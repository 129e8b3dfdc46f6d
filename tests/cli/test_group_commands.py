from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cbtlib
from cbtlib.cli import app

QUICK = "--permutations 99 --jobs 1 --out o"
HEADINGS = [f"lh_r{k}_thickness" for k in range(5)]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cbtlib.report.group_studies.write_exhibits", no_figures)


def no_figures(drawn, folder):
    Path(folder, "tables").mkdir()
    return []


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def thickness(n, seed=0):
    values = np.random.default_rng(seed).normal(np.linspace(2, 3, 5), 0.1, (n, 5))
    return pd.DataFrame(values, pd.Index([f"sub-{k:03}" for k in range(n)], name="id"), HEADINGS)


def test_scanners_coded_as_numbers_are_no_slope():
    scanner = np.resize([1, 2, 3], 90)
    dx = np.where((scanner == 2) != (np.arange(90) % 5 == 0), "pt", "hc")
    table = thickness(90) + np.outer(scanner == 2, [0.5, 0, 0, 0, 0])
    table.assign(scanner=scanner, dx=dx).to_csv("t.csv")
    for option in ("", "--site-column none"):
        result = run(f"test t.csv --group-by dx --covariates scanner {option} {QUICK}")
        assert "0 of 6 regional values, 0 of 10 edges" in result.output
        assert "(3 categories)" in Path("o/methods.md").read_text("utf-8")


def test_a_variable_is_tested_in_the_chosen_group():
    table, age = thickness(40), np.linspace(10, 50, 40)
    table[HEADINGS[1]] -= 0.02 * age
    table.assign(age=age, dx=np.resize(["pt", "hc"], 40)).to_csv("t.csv")
    result = run(f"test t.csv --group-by dx --groups pt --variable age {QUICK}")
    assert "per unit of age (20 subjects)" in result.output
    values = pd.read_csv("o/tables/values.csv").set_index("region")
    assert values.low["r1"] < -0.02 < values.high["r1"] < 0
    assert "no covariate 'aeg'" in run(f"test t.csv --group-by dx --variable aeg {QUICK}").stderr


def test_variable_still_names_an_array_of_an_npz_file():
    table = thickness(20)
    networks = cbtlib.data.morphological_networks(table.to_numpy()[..., None])[..., 0]
    np.savez("n.npz", fc=networks, sc=networks**2)
    table.assign(age=range(20, 40), dx=np.resize([*"ab"], 20))[["age", "dx"]].to_csv("p.csv")
    line = f"test n.npz --participants p.csv --group-by dx {QUICK} --variable"
    assert "a (10 subjects) minus b" in run(f"{line} fc").output
    assert "per unit of age" in run(f"{line} fc,age").output


def test_two_visits_are_paired_on_request_and_otherwise_said_to_be_other_people():
    Path("visits").mkdir()
    thickness(14).to_csv("visits/baseline.csv")
    noise = np.random.default_rng(1).normal([0.04, 0, 0, 0, 0], 0.01, (14, 5))
    (thickness(14) + noise).to_csv("visits/followup.csv")
    assert "0 of 10 edges" in run(f"test visits --paths {{group}}.csv {QUICK}").output
    assert "the same ID" in Path("o/summary.md").read_text("utf-8")
    assert "the same ID" in Path("o/methods.md").read_text("utf-8")
    for field in ("{group}", "{session}"):
        result = run(f"test visits --paths {field}.csv --paired baseline,followup {QUICK}")
        assert "followup minus baseline in 14 subjects" in result.output
        assert "4 of 10 edges" in result.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--paired a", "two different sessions"),
        ("--paired a,b --covariates age", "their own control"),
        ("--paired a,b --session a", "leave --session out"),
        ("--paired a,b --variable age", "not both"),
        ("--variable age,iq", "one number"),
    ],
)
def test_options_that_do_not_go_together_are_named(options, message):
    thickness(12).to_csv("t.csv")
    assert message in run(f"test t.csv {options} {QUICK}").stderr


def test_a_reference_pools_groups_only_on_request():
    thickness(40).assign(dx=np.resize(["control", "patient"], 40)).to_csv("t.csv")
    assert "--group control" in run("reference t.csv --group-by dx --out r.npz").stderr
    assert "--group-by dx" in run("reference t.csv --out r.npz").stderr
    assert not Path("r.npz").exists()
    for options in ("--group all", "--covariates dx"):
        assert "40 subjects" in run(f"reference t.csv --group-by dx {options} --out r.npz").output
    run("reference t.csv --group-by dx --group control --out r.npz")
    run("score t.csv --reference r.npz --out o")
    scores = pd.read_csv("o/scores.csv")
    assert scores.in_reference.tolist() == [True, False] * 20
    assert scores.percentile[::2].mean() == pytest.approx(50)
    assert len(pd.read_csv("o/values.csv")) == 40 * 5


def test_a_reference_of_similarity_networks_builds_new_people_alike():
    study = cbtlib.simulate((14, 0))
    headings = [f"lh_{region}_{view}" for region in study.regions for view in study.views]
    table = pd.DataFrame(study.regional_values.reshape(14, -1), study.subjects, headings)
    table.to_csv("t.csv", index_label="id")
    run("reference t.csv --connectivity similarity --out r.npz")
    run("score t.csv --reference r.npz --out o")
    assert pd.read_csv("o/scores.csv").in_reference.all()


def test_harmonising_for_templates_keeps_the_groups_difference():
    north = np.arange(400) < 200
    patient = north != (np.arange(400) % 5 == 0)  # four in five in the north, one in the south
    table = (
        thickness(400) + np.outer(north, [0.1, 0, 0.2, 0, 0.1]) + np.outer(patient, [0] * 4 + [1])
    )
    people = {"site": np.where(north, "north", "south"), "dx": np.where(patient, "pt", "hc")}
    table.assign(**people).to_csv("t.csv")
    run("fit t.csv --group-by dx --harmonise --method mean --out m.npy")
    patients, controls = (np.load(next(Path().glob(f"m*{name}.npy"))) for name in ("pt", "hc"))
    assert (patients - controls)[4, :4].mean() == pytest.approx(1, abs=0.03)
