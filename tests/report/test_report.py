import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import cbtlib
from cbtlib import evaluation, plots, report
from cbtlib.arrays import upper
from cbtlib.evaluation import summaries
from cbtlib.evaluation.panels import tidy
from cbtlib.plots import plotted
from cbtlib.report import exhibits, prose


@pytest.mark.parametrize(
    "name", ["<b>x</b>", "*a* _b_ `c`", "[a](b)", "1. x", "- x", "# x", "a\\", "&lt;"]
)
def test_names_stay_text_in_markdown(name):
    tokens = MarkdownIt().parse(prose.text(name))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(child.type, child.content) for child in tokens[1].children] == [("text", name)]


def scores(**by_method):
    rows = [
        (g, m, v) for m, values in by_method.items() for g, v in zip("xyz", values, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["group", "method", "value"])
    return frame.assign(study="s", hemisphere="", family="multi-view")


def test_strongest_edges():
    template = np.array([[0, 1, 5], [1, 0, 3], [5, 3, 0]])
    frame = pd.DataFrame({"family": ["f"], "method": ["m"], "template": [template]})
    edges = summaries.strongest_edges(frame, ("a", "b", "c"), n=2)
    assert edges[["region", "other", "weight"]].values.tolist() == [["a", "c", 5], ["b", "c", 3]]


def test_a_score_plot_draws_each_value_on_its_methods_row():
    figure = plots.scores(scores(SCA=[1, 2, 6], DGN=[4, 4, 4]), "value", "v", by=["study"])
    *_, (_, _, folds), (_, _, means) = plotted.arrays(figure)
    assert folds.tolist() == [[1, 0], [2, 0], [6, 0], [4, 1], [4, 1], [4, 1]]
    assert means.tolist() == [[3, 0], [4, 1]]
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["SCA", "DGN"]


def test_groups_that_look_alike_get_files_of_their_own():
    frame = pd.DataFrame({"study": "../s", "group": ["a b", "A-b", "女", "男"]})
    slugs = [slug for slug, _, _ in exhibits.parts(frame, "group")]
    assert len(set(slugs)) == 4 and not any("/" in slug or "." in slug for slug in slugs)


@pytest.mark.parametrize("groups", [["all"], ["x", "y", "z"]])
def test_the_report_copes_with_any_number_of_groups(groups, tmp_path):
    study = cbtlib.simulate(9, n_regions=8, n_views=1)
    study = dataclasses.replace(study, groups=np.resize(groups, 18), hemisphere="")
    report.write(
        cbtlib.compare(study, ["snf"], ["centeredness", "biomarkers"], settings={"n_splits": 1}),
        tmp_path,
    )
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "simulated data" in summary and ("## Biomarkers" in summary) == (len(groups) > 1)
    assert len(list(tmp_path.glob("tables/overlap-table-*"))) == 3 * (len(groups) > 1)
    for picture in tmp_path.glob("figures/*.png"):
        assert f"figures/{picture.name}" in summary and picture.with_suffix(".svg").exists()
        assert Image.open(picture).width <= 1600


@pytest.mark.parametrize("criterion", ["distances", "reliability"])
def test_any_criterion_can_be_reported_alone(criterion, tmp_path):
    study = cbtlib.simulate(8, n_regions=8, n_views=1)
    report.write(cbtlib.compare(study, ["mean", "median"], criterion, n_folds=2), tmp_path)
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert re.findall("^## (.*)", summary, re.MULTILINE) == [
        criterion.capitalize(),
        "Figures and tables",
    ]
    assert set(pd.read_csv(tmp_path / "tables/standings.csv").criterion) == {criterion}


def test_a_newly_registered_criterion_needs_no_edit_here(tmp_path, monkeypatch):
    def compute(panels, run):
        for panel in panels:
            heaviest = panel.templates().max(axis=(-3, -2, -1))
            yield {"peak": tidy(panel.key, panel.axes, score=heaviest)}

    peak = evaluation.Criterion(
        "peak",
        "Peak",
        "heaviest edge",
        "the heaviest",
        True,
        "as is",
        ("peak",),
        compute,
        lambda rows: rows("peak"),
    )
    monkeypatch.setitem(evaluation.CRITERIA, "peak", peak)
    study = cbtlib.simulate(10, n_regions=8, n_views=1)
    report.write(cbtlib.compare(study, ["snf", "mean"], "peak"), tmp_path)
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "## Peak" in summary and "the mean comes first in 2 of 2 panels" in summary
    assert "peak" in pd.read_csv(tmp_path / "figures/which-method.csv")


def test_signed_networks_and_per_view_templates_are_reported_with_what_was_left_out(tmp_path):
    study = cbtlib.simulate(6, n_regions=8, n_views=2)
    signed = study.networks - 0.5 * (study.networks > 0)
    study = dataclasses.replace(study, networks=signed, choices=("weights were <shifted>",))
    entrants = ["sca", "mean", "mean-per-view"]
    result = cbtlib.compare(study, entrants, ["centeredness", "distances"], n_folds=2)
    report.write(result, tmp_path)
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert re.search("Left out.*SCA.*non-negative", summary) and "## Distances" not in summary
    assert r"weights were \<shifted\>" in summary and "Mean per view (ours)" in summary
    edges = pd.read_csv(tmp_path / "figures/templates-simulated-per-view.csv")
    for v, view in enumerate(study.views):
        mean = signed[study.groups == "A", ..., v].mean(axis=0)
        assert np.allclose(edges[f"Mean per view, A, {view}"], upper(mean))


def test_a_method_with_no_rival_or_missing_from_a_panel_is_left_out_of_the_pairs():
    study = cbtlib.simulate(6, n_regions=8, n_views=2)
    result = cbtlib.compare(study, ["snf", "sca", "netnorm", "mvcfnet"], "distances", n_folds=2)
    rows = result.distances
    result.frames["distances"] = rows[
        (rows.group == "A") | ((rows.method != "SCA") & (rows.other != "SCA"))
    ]
    drawn = list(exhibits.method_distances(result))
    assert [set(e.numbers.method) for e in drawn] == [{"netNorm", "MVCF-Net"}] * 2


def test_table_one_names_a_hemisphere_only_for_the_rows_that_it_describes():
    left, right = (cbtlib.simulate(5, n_regions=6, hemisphere=side) for side in ("lh", "rh"))
    right = dataclasses.replace(right, participants=left.participants)
    assert "hemisphere" not in report.cohorts.table_one([left, right])
    table = report.cohorts.table_one([left, right[1:]])
    assert table[["subjects", "hemisphere"]].to_numpy().tolist() == [
        [5, "left"],
        [4, "right"],
        [5, "left, right"],
    ]
