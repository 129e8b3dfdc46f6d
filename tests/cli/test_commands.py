import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import fields, replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from pybtex.database import parse_file
from scipy.io import loadmat
from typer.testing import CliRunner

import cbtlib
from cbtlib._runtime.source import ROOT
from cbtlib.cli import app, arguments
from cbtlib.evaluation.advice import PURPOSES, recommend
from cbtlib.options import Options
from cbtlib.report import provenance

REGIONS = ["=1+1", "<b>&", "$x^$", "é"]
TABLE = np.random.default_rng(0).uniform(1, 4, (12, 4))
NETWORKS = np.abs(TABLE[:, :, None] - TABLE[:, None])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = pd.Index([f"secret{s}" for s in range(12)], name="id")
    pd.DataFrame(TABLE, ids, REGIONS).to_csv("lh.thickness.csv")
    people = {
        "dx": ["a/b"] * 6 + ["ctl"] * 5 + [""],
        "rare": ["x"] * 10 + ["y"] * 2,
        "proband": ["secret0"] * 6 + ["secret6"] * 6,
    }
    pd.DataFrame(people, ids).to_csv("people.csv")


GROUPED = "lh.thickness.csv --participants people.csv --group-by dx"
RARE = GROUPED.replace("dx", "rare")


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def read_template(path):
    """The weights, and the region names if the format has them."""
    match Path(path).suffix:
        case ".csv" | ".tsv":
            table = pd.read_csv(path, sep=None, index_col=0, engine="python")
            assert list(table.index) == list(table) == ["'=1+1", *REGIONS[1:]]
            return table.to_numpy(), REGIONS
        case ".mat":
            found = loadmat(path, squeeze_me=True)
            return found["template"], list(found["regions"])
        case ".npz":
            with np.load(path) as found:
                return found["template"], list(found["regions"])
        case ".graphml":
            graph = nx.read_graphml(path)
            return nx.to_numpy_array(graph), list(graph)
    names = json.loads(Path(f"{path}.json").read_text())["regions"]
    return (np.load if path.endswith("npy") else np.loadtxt)(path), names


@pytest.mark.parametrize("suffix", ["csv", "tsv", "npy", "npz", "mat", "graphml", "edge"])
def test_fit_writes_every_format(suffix):
    assert run(f"fit {GROUPED} --group ctl --method mean --out out/t.{suffix}").exit_code == 0
    template, regions = read_template(f"out/t.{suffix}")
    np.testing.assert_allclose(template, NETWORKS[6:11].mean(axis=0))
    assert regions == REGIONS


def test_fit_without_a_group_writes_everyone_and_each_group():
    result = run(f"fit {GROUPED} --method median --out t.npy --picture")
    assert "11 (a/b: 6, ctl: 5)" in result.output
    assert "secret11: no value for dx" in result.output
    assert "publish no other result that includes those left out" in result.output
    for name, rows in [("t", slice(11)), ("t_a_b", slice(6)), ("t_ctl", slice(6, 11))]:
        np.testing.assert_allclose(np.load(f"{name}.npy"), np.median(NETWORKS[rows], axis=0))
    assert Path("t_ctl.png").read_bytes().startswith(b"\x89PNG")
    assert "secret" not in Path("t.npy.json").read_text()


def test_the_record_is_enough_to_repeat_the_fit():
    run(
        "fit simulated --method nagfs --set n_iter=3 --seed 5 --group B --hemisphere rh --out t.npy"
    )
    record = json.loads(Path("t.npy.json").read_text())
    assert (record["format"], record["seed"], record["simulated"]) == (1, 5, True)
    assert (record["views"], record["parameters"]["n_iter"]) == (["thickness"], 3)
    study = cbtlib.simulate(hemisphere=record["hemisphere"], scale_views=False)
    networks = study.networks[study.groups == record["templates"][0]["group"], ..., 0]
    again = cbtlib.methods.by_name(record["method"])(**record["parameters"])
    again.fit(networks / record["view_scales"][0])
    np.testing.assert_allclose(np.load("t.npy"), again.template_)


def test_fit_replaces_only_its_own_files():
    for out in ("a.csv", "b.csv", "a.csv"):
        assert run(f"fit lh.thickness.csv --method mean --out {out}").exit_code == 0
    assert Path("b.csv").exists()
    before = Path("people.csv").read_text()
    assert run("fit lh.thickness.csv --method mean --out people.csv").exit_code == 1
    assert Path("people.csv").read_text() == before


def listing(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*") if path.is_file()}


def test_a_second_fit_leaves_nothing_stale_and_takes_nothing_of_another_fit():
    run(f"fit {GROUPED} --method mean --out o/t.npy --picture")
    first = listing("o")
    for line in ("--out o/t_ctl.npy", "--out o/t.csv --picture"):
        assert "in the way" in run(f"fit lh.thickness.csv --method median {line}").stderr
    assert listing("o") == first
    run("fit lh.thickness.csv --method median --out o/t.npy")
    assert all(name.startswith("t.npy") for name in listing("o"))
    run("fit lh.thickness.csv --method median --out o/t_ctl.npy")
    assert "t_ctl.npy is in the way" in run(f"fit {GROUPED} --method mean --out o/t.npy").stderr


def test_fits_by_the_first_release_can_be_replaced_one_at_a_time():
    old = dict.fromkeys(["t.csv", "t_A.csv", "t_B.csv", "t.png", "t_A.png", "u.csv"], "old")
    for out, files in {"t.csv": list(old)[:3], "t_B.csv": ["t_B.csv"], "u.csv": ["u.csv"]}.items():
        old[f"{out}.json"] = json.dumps({"format": 1, "templates": [{"file": f} for f in files]})
    Path("o").mkdir()
    for name, text in old.items():
        Path("o", name).write_text(text)
    hashes = {name: [hashlib.sha256(text.encode()).hexdigest()] for name, text in old.items()}
    Path("o/.cbtlib-fit.json").write_text(json.dumps({"format": 1, "files": hashes}))
    assert "in the way" in run("fit lh.thickness.csv --method mean --out o/t_A.csv").stderr
    assert run("fit lh.thickness.csv --method mean --out o/t.csv").exit_code == 0
    others = {name for name in listing("o") if not name.startswith("t.csv")}
    assert others == {"t_B.csv", "t_B.csv.json", "u.csv", "u.csv.json"}
    assert run("fit lh.thickness.csv --method mean --out o/u.csv").exit_code == 0


def test_fit_says_how_the_template_relates_to_the_data():
    edges = np.array([[1.0, 0, 4], [2, 0, 2], [6, 3, 9]])  # The median is 2 0 4, the mean 3 1 5.
    np.save("nets.npy", cbtlib.arrays.from_upper(edges))
    shown = run("fit nets.npy --axes srr --method median --out t.npy").output
    (entry,) = json.loads(Path("t.npy.json").read_text())["templates"]
    assert {key: entry[key] for key in list(entry)[3:]} == pytest.approx(
        {
            "correlation_with_mean": 1,
            "distance": (2**0.5 + 8**0.5 + 10) / 3,
            "distance_of_mean": (12**0.5 + 22**0.5 + 58**0.5) / 3,
            "density": 2 / 3,
            "density_of_subjects": 7 / 9,
        }
    )
    assert "1.00; distance 4.748 (the mean's 5.257); density 67% (the subjects' 78%)" in shown


def test_an_empty_template_is_an_error_also_the_second_time():
    np.save("sparse.npy", cbtlib.arrays.from_upper(np.eye(6)))
    for _ in range(2):
        result = run("fit sparse.npy --axes srr --method median --out o/t.csv")
        assert (result.exit_code, "all zero" in result.stderr) == (1, True)
    assert not Path("o").exists()


@pytest.mark.parametrize(("purpose", "option"), [("typical", ""), ("regions", "--purpose regions")])
def test_fit_without_a_method_follows_the_advice(purpose, option):
    advice = recommend(cbtlib.load("simulated"), purpose)
    assert advice.reason in run(f"fit simulated --group A {option} --out t.npy").output
    assert json.loads(Path("t.npy.json").read_text())["method"] == advice.estimator.label


@pytest.mark.parametrize("suffix", ["csv", "npy", "npz", "mat", "graphml", "edge"])
def test_a_template_for_each_view_in_every_format(suffix):
    line = "simulated --measures thickness,area --group A --method mean-per-view"
    assert run(f"fit {line} --out t.{suffix}{' --picture' * (suffix == 'edge')}").exit_code == 0
    study = cbtlib.load("simulated", measures="thickness,area")
    match suffix:
        case "csv":
            area = pd.read_csv("t.csv", index_col=["view", "region"]).loc["area"]
        case "npy":
            area = np.load("t.npy")[..., 1]
        case "npz" | "mat":
            found = np.load("t.npz") if suffix == "npz" else loadmat("t.mat", squeeze_me=True)
            area = found["template"][..., list(found["views"]).index("area")]
        case "graphml":
            area = nx.to_numpy_array(nx.read_graphml("t.graphml"), weight="area")
        case "edge":
            area = np.loadtxt("t.area.edge")
            nodes = pd.read_csv("t.area.node", sep="\t", header=None)
            assert tuple(nodes[5]) == study.regions and (nodes[0] < 0).all()
            assert {"t.png", "t.brain.png", "t.thickness.edge"} <= listing().keys()
    np.testing.assert_allclose(area, study.networks[study.groups == "A", ..., 1].mean(axis=0))


def test_a_template_at_a_chosen_age_without_the_sites_effects():
    ages, far = np.tile(np.arange(10, 30), 2), np.repeat([0, 1], 20)
    noise = np.random.default_rng(0).normal(0, 0.01, (40, 6))
    values = 2 + np.arange(6) * (0.01 * ages + 0.1 * far)[:, None] + noise
    table = pd.DataFrame(values, [f"s{n}" for n in range(40)], list("abcdef")).rename_axis("id")
    table.to_csv("thickness.csv")
    pd.DataFrame({"age": ages, "site": np.where(far, "far", "near")}, table.index).to_csv("p.csv")
    line = "thickness.csv --columns {region} --participants p.csv --method mean"
    run(f"fit {line} --harmonise --at age=12 --out t.npy")
    assert np.load("t.npy")[0, 5] == pytest.approx(5 * (0.12 + 0.05), abs=0.03)
    choices = " ".join(json.loads(Path("t.npy.json").read_text())["choices"])
    assert "ComBat" in choices and "age 12" in choices
    assert "fortin2018" in cited_in("t.npy.")


def cited_in(prefix):
    """The keys that a methods paragraph cites, which must be just those of its bibliography."""
    paragraph = Path(f"{prefix}methods.md").read_text("utf-8")
    assert f"numpy {np.__version__}" in paragraph
    assert r"\bottomrule" in Path(f"{prefix}table.tex").read_text("utf-8")
    keys = set(parse_file(f"{prefix}references.bib").entries)
    assert keys == set(re.findall(r"@(\w+)", paragraph))
    return keys


def test_the_paragraph_says_once_what_holds_for_both_hemispheres():
    left, right = (cbtlib.simulate(6, hemisphere=side) for side in ("lh", "rh"))
    studies = [replace(s, name="<b>@wang2014;", choices=("a_b: 5%",)) for s in (left, right[:3])]
    provenance.write_methods(Path(), studies, "Done.", pd.DataFrame({"a": [1]}), "A table.")
    paragraph = Path("methods.md").read_text("utf-8")
    assert r"simulated data, \<b\>\@wang2014;, were networks of 34 regions in the left" in paragraph
    assert "on the left; 3 subjects in group A on the right." in paragraph
    assert "networks, a_b: 5%. Done." in paragraph
    assert not Path("references.bib").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs LaTeX")
def test_latex_compiles_a_wide_table_of_odd_names_and_every_reference():
    keys = parse_file(ROOT / "book" / "references.bib").entries
    odd = ["[1] *é_&%$#{}~^\\<>|", "-1"]
    table = pd.DataFrame({f"a long heading {n}": odd for n in range(9)} | {"p": [1e-9, None]})
    provenance.write_methods(Path(), [cbtlib.simulate(3)], provenance.cited(keys), table, odd[0])
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    first, *rest = (
        subprocess.run(line, capture_output=True) for line in (latex, ["bibtex", "paper"], latex)
    )
    assert [done.returncode for done in (first, *rest)] == [0, 0, 0]
    assert b"Overfull" not in first.stdout


def test_the_paragraph_and_the_table_keep_several_cohorts_apart():
    studies = [replace(cbtlib.simulate(5, 6, 1, random_state=n), name=f"C{n}") for n in (1, 2)]
    result = cbtlib.compare(studies, "mean", "centeredness")
    provenance.write_methods(Path(), studies, *provenance.of_comparison(result))
    assert re.findall(r"data, (\w+), were", Path("methods.md").read_text("utf-8")) == ["C1", "C2"]
    rows = re.findall(r"(\w+) & single-view & Mean", Path("table.tex").read_text("utf-8"))
    assert rows == ["C1", "C2"]


def test_the_bibtex_entries_are_the_books_own():
    books = parse_file(ROOT / "book" / "references.bib").entries
    provenance.write_methods(Path(), [], provenance.cited(books), pd.DataFrame({"a": [1]}), "")
    assert parse_file("references.bib").entries == books


def test_every_work_that_a_command_may_cite_is_in_the_bibliography():
    lists = [*provenance.CITATIONS.values(), *cbtlib.methods.REGISTER.values()]
    keys = {key for keys in lists for key in keys}
    assert keys <= set(parse_file(ROOT / "book" / "references.bib").entries)


def test_a_readers_method_with_settings_and_seeds(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTHONPATH", "")
    monkeypatch.setattr("cbtlib.report.write", lambda result, folder: None)
    Path("my_method.py").write_text(
        "class Scaled:\n"
        "    def __init__(self, by=3.0): self.by = by\n"
        "    def fit(self, X): self.template_ = self.by * X.mean(axis=(0, 3))\n"
    )
    line = "--methods my_method:Scaled,mean,snf --set by=1.0 --set snf.n_neighbors=2 --seeds 2"
    result = run(f"compare {GROUPED} {line} --seed 4 --criteria centeredness --jobs 1 --out o")
    assert result.exit_code == 0
    scores = pd.read_csv("o/scores.csv", index_col="method")
    assert scores.score["Scaled"] == pytest.approx(scores.score["Mean"])
    assert set(scores.n_seeds) == {2}
    assert cited_in("o/") == {"chaari2023", "wang2014"}
    assert "seeds 4 and 5" in Path("o/methods.md").read_text("utf-8")


def test_book_is_given_the_methods_and_the_steps(monkeypatch):
    calls = []
    monkeypatch.setattr("cbtlib.publishing.building.build", lambda *a, **k: calls.append(k))
    run("book simulated --methods snf,mean --set n_iter=3 --harmonise")
    assert repr(calls[0]["methods"]) == "{'SNF': SNF(n_iter=3), 'Mean': Mean()}"
    assert repr(calls[0]["steps"]) == "[ComBat()]"


def test_test_gives_what_python_gives():
    assert run(f"test {GROUPED} --permutations 99 --seed 3 --jobs 1 --out o").exit_code == 0
    study = cbtlib.load("lh.thickness.csv", participants="people.csv", group_by="dx")
    found = cbtlib.analysis.group_difference(study, n_permutations=99, random_state=3)
    written = pd.read_csv("o/tables/edges.csv")
    assert sorted(written.p_adjusted) == pytest.approx(sorted(found.edges.p_adjusted))
    assert cited_in("o/")
    assert not [p for p in Path("o").rglob("*") if p.is_file() and b"secret" in p.read_bytes()]


def test_one_person_is_scored_against_a_saved_reference():
    table = pd.read_csv("lh.thickness.csv")
    table[:1].assign(id="newcomer", é=9).to_csv("new.thickness.csv", index=False)
    assert run("reference lh.thickness.csv --out r.npz").exit_code == 0
    result = run("score new.thickness.csv --reference r.npz --out o")
    assert "about individuals" in result.output
    scores = pd.read_csv("o/scores.csv")
    assert scores[["subject", "percentile"]].to_numpy().tolist() == [["newcomer", 100]]
    assert cited_in("o/") == cited_in("r.npz.")


def test_a_lone_view_is_matched_unless_its_name_says_that_it_is_another_measure():
    for name, rows in {"controls": 12, "patients": 5, "single": 1, "fa": 12, "md": 5}.items():
        np.save(f"{name}.npy", NETWORKS[:rows])
    for name in ("controls", "fa"):
        run(f"reference {name}.npy --axes srr --out {name}.npz")
    for name in ("patients", "single"):
        run(f"score {name}.npy --axes srr --reference controls.npz --out {name}")
    batch, alone = (pd.read_csv(f"{out}/scores.csv") for out in ("patients", "single"))
    pd.testing.assert_frame_equal(alone.iloc[:, 1:], batch.iloc[:1, 1:], rtol=1e-12)
    refused = run("score md.npy --axes srr --reference fa.npz --out o")
    assert "Only in the reference: fa. Only in the study: md." in refused.stderr


def test_score_takes_the_references_views_and_a_batch_changes_nothing():
    table = pd.read_csv("lh.thickness.csv")
    table[:1].to_csv("one.lh.thickness.csv", index=False)
    table.to_csv("lh.area.csv", index=False)
    run("reference lh.thickness.csv --out r.npz")
    run("score one.lh.thickness.csv --reference r.npz --out alone")
    run("score lh.area.csv lh.thickness.csv --reference r.npz --out batch")
    alone, batch = (pd.read_csv(f"{out}/scores.csv") for out in ("alone", "batch"))
    pd.testing.assert_frame_equal(alone, batch[:1], rtol=1e-12)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --method mean --out t.csv", "no file or folder absent.csv"),
        ("fit simulated --method best --out t.csv", "netNorm"),
        ("fit simulated --method mean --out t.docx", ".graphml"),
        ("fit simulated --method mean --group C --out t.csv", "groups: A, B"),
        ("fit simulated --method snf --set k=3 --out t.csv", "n_neighbors=20"),
        ("fit simulated --method snf --set n_iter=0 --out t.csv", "n_iter"),
        ("fit simulated --method mean --hemisphere top --out t.csv", "hemisphere"),
        ("fit simulated --method mean --jobs 0 --out t.csv", "--jobs"),
        (f"compare {GROUPED} --methods mean --folds 6 --out out", "ctl"),
        ("compare simulated --criteria beauty --out out", "centeredness"),
        ("compare simulated --out people.csv", "a file"),
        ("book lh.thickness.csv --group-by dx", "Cannot group by 'dx'"),
        ("book --group-by dx", "SOURCE"),
        ("book --harmonise", "SOURCE"),
        (f"fit {RARE} --method mean --out t.csv", "'y' has 2"),
        (f"fit {RARE} --method mean --group x --out t.csv", "'y' has 2"),
        (f"compare {RARE} --folds 2 --out o", "'y' has 2"),
        (f"book {RARE}", "'y' has 2"),
        (f"test {RARE} --out o", "'y' has 2"),
        (f"reference {RARE} --group x --out r.npz", "'y' has 2"),
        (f"fit {GROUPED.replace('dx', 'proband')} --out t.csv", "ID"),
        (f"fit {GROUPED} --name secret3 --out t.csv", "'secret3' is also a subject's ID"),
        ("fit simulated --purpose art --out t.csv", "efficiency"),
        ("fit simulated --purpose density --method mean --out t.csv", "not both"),
        ("fit simulated --set n_iter=3 --out t.csv", "--method"),
        ("fit simulated --method snf --set n_iter=few --out t.csv", "a value like"),
        ("fit lh.thickness.csv --harmonise --out t.csv", "site"),
        ("fit simulated --at age --out t.csv", "NAME=VALUE"),
        ("compare simulated --methods absent:Class --out o", "Cannot import"),
        ("compare simulated --methods snf,mean --set mean.n_iter=3 --out o", "Mean takes nothing"),
        ("test simulated --covariates height --out o", "height"),
        ("reference simulated --out r.csv", ".npz"),
        ("score simulated --reference people.csv --out o", "as a reference"),
    ],
)
def test_a_mistake_gives_one_message_and_no_files(line, message):
    result = run(line)
    assert result.exit_code == 1
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["lh.thickness.csv", "people.csv"]


def test_control_characters_are_shown_not_obeyed():
    Path("people.csv").write_text(Path("people.csv").read_text().replace("ctl", "\x1b]0;x\x07"))
    assert r"\x1b]0;x\x07: 5" in run(f"fit {GROUPED} --method mean --out t.npy").output


def test_compare_writes_results_without_identifiers():
    result = run(
        f"compare {GROUPED} --methods mean,median --criteria centeredness --jobs 1 --out o"
    )
    assert result.exit_code == 0
    written = [path for path in Path("o").rglob("*") if path.is_file()]
    assert {".csv", ".png", ".svg", ".md"} <= {path.suffix for path in written}
    assert not [path for path in written if b"secret" in path.read_bytes()]


def test_compare_runs_what_applies_to_signed_networks(monkeypatch):
    results = []
    monkeypatch.setattr("cbtlib.report.write", lambda result, folder: results.append(result))
    np.save("signed.npy", NETWORKS - 1)
    assert run("compare signed.npy --negative keep --jobs 1 --out o").exit_code == 0
    assert set(results[0].centeredness.method) == {"Mean", "Median", "Geometric median"}


def test_fit_on_a_cluster(tmp_path, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path / "cache"))
    layout = {"n_workers": 1, "threads_per_worker": 2, "processes": False, "protocol": "tcp"}
    with LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **layout) as cluster:
        run(f"fit {GROUPED} --method mean --scheduler {cluster.scheduler_address} --out t.npy")
        assert cluster.workers[0].state.executed_count >= 3
    np.testing.assert_allclose(np.load("t.npy"), NETWORKS[:11].mean(axis=0))


def test_notebooks_have_solutions_only_on_request(monkeypatch):
    calls = []
    monkeypatch.setattr("cbtlib.publishing.classroom.notebooks", lambda *given: calls.append(given))
    run("notebooks --out lab")
    run("notebooks --out answers --solutions")
    assert calls == [(Path("lab"), False), (Path("answers"), True)]


def test_grade_writes_the_marks_as_text_and_over_nobodys_file(monkeypatch):
    def marks(submissions, seed, timeout):
        return pd.DataFrame({"student": [f"={submissions}"], "score": [seed]})

    monkeypatch.setattr("cbtlib.publishing.marking.grade", marks)
    run("grade in --seed 7 --out marks.csv")
    assert Path("marks.csv").read_text() == "student,score\n'=in,7\n"
    assert "in the way" in run("grade in --seed 7 --out people.csv").stderr


def test_help_has_examples_and_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "cbtlib", "fit", "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "cbtlib fit subjects/" in result.stdout
    assert "typer" in result.stderr
    assert "numpy" not in result.stderr


def test_help_lists_every_method_criterion_and_option():
    labels = [
        cbtlib.methods.by_name(name)().label for name in arguments.items(arguments.METHOD_NAMES)
    ]
    assert sorted(labels) == sorted(method.label for method in cbtlib.methods.REGISTER)
    assert sorted(arguments.items(arguments.CRITERION_NAMES)) == sorted(cbtlib.evaluation.CRITERIA)
    assert arguments.items(arguments.PURPOSE_NAMES) == list(PURPOSES)
    for command in ("fit", "compare", "book", "test", "reference", "score"):
        text = run(f"{command} --help").output
        assert all(f"--{field.name.replace('_', '-')}" in text for field in fields(Options))


@pytest.mark.skipif(os.name == "nt", reason="sends Ctrl-C to a POSIX process group")
def test_ctrl_c_stops_every_worker_and_a_rerun_resumes(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setenv("CBTLIB_CACHE", str(cache))
    line = "compare simulated --methods sca --criteria centeredness --hemisphere lh --out o"
    with subprocess.Popen(
        [sys.executable, "-m", "cbtlib", *line.split(), "--jobs", "2"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell that runs the tests in the background makes them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(cache.glob("?" * 64)):
            time.sleep(0.005)
        workers = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert "resume" in errors
    assert "Traceback" not in errors
    alive = psutil.wait_procs(workers, timeout=5)[1]
    assert len(workers) >= 2
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert not Path("o").exists()

    monkeypatch.setattr("cbtlib.report.write", lambda result, folder: None)
    finished = {path: path.stat().st_mtime_ns for path in cache.glob("?" * 64)}
    assert run(f"{line} --jobs 1").exit_code == 0
    assert len(list(cache.iterdir())) > len(finished)
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
