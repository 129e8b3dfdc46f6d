"""Sentences, verdicts and downloads name the same winners, and a reader can recompute them."""

import io
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import cbtlib
from cbtlib import evaluation, methods, page
from cbtlib.evaluation import claims, select
from cbtlib.evaluation.claims import CLAIMS
from cbtlib.plots import plotted
from cbtlib.report import exhibits, findings, overview

SURVEY = ["SNF", "NAG-FS", "SM-netFusion", "SCA", "netNorm", "DGN"]


class QuickDGN(methods.Mean):
    """Stands in for DGN, which is slow: on the data's scale, and a little off centre."""

    label, origin, families = "DGN", "survey", ("multi-view",)

    def _estimate(self, networks):
        return 1.2 * networks.mean(axis=(0, 3))


@pytest.fixture(scope="module")
def result():
    entrants = ["snf", "nagfs", "sm-netfusion", "sca", "netnorm", QuickDGN()]
    return cbtlib.compare(
        cbtlib.simulate(15, n_regions=12, n_views=2),
        [*entrants, "mean", "geometric-median"],
        evaluation.SURVEY_CRITERIA,
        settings={"n_splits": 2, "resolutions": (0.75, 1)},
    )


@pytest.fixture(scope="module")
def published(result):
    """Each exhibit's download, exactly as a page offers it, and the numbers that it draws."""
    downloads, drawn = {}, {}
    # These draw their numbers as chords and colours on outlines, which cannot be read back.
    pictures = {exhibits.circular_graphs, exhibits.connectomes, exhibits.brains}

    def keep(data, metadata, text):
        downloads[metadata["cbtlib"]["name"]] = pd.read_csv(io.StringIO(metadata["cbtlib"]["csv"]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "_show", keep)
        for draw in set(exhibits.ALL) - pictures:
            for exhibit in draw(result):
                page._caption("figure", exhibit.name, "", None, exhibit.numbers)
                if isinstance(exhibit.content, Figure):
                    drawn[exhibit.name] = [a for *_, a in plotted.arrays(exhibit.content)]
                    plt.close(exhibit.content)
    return downloads, drawn


def places(*panels, origin="survey"):
    """Rows of `standings` for the methods A, B and C, given who is in front in each panel."""
    rows = [
        (str(k), m, "behind" if m not in front else "best" if len(front) == 1 else "tied")
        for k, front in enumerate(panels)
        for m in "ABC"
    ]
    frame = pd.DataFrame(rows, columns=["group", "method", "outcome"])
    return frame.assign(study="s", hemisphere="", family="multi-view", origin=origin)


@pytest.mark.parametrize(
    ("panels", "sentence"),
    [
        (["A", "B", "B"], "B comes first in 2 of 3 panels; A comes first in 1 of 3 panels."),
        (["AB"], "first place is a tie in 1 of 1 panel, among A and B."),
        (
            ["A", "BC"],
            "A comes first in 1 of 2 panels; first place is a tie in 1 of 2 panels, among B and C.",
        ),
    ],
)
def test_a_tie_is_called_a_tie(panels, sentence):
    assert findings.tally(places(*panels)) == sentence


def test_our_methods_are_labelled():
    assert findings.tally(places("A", origin="ours")).startswith("A (ours) comes first")


def first_by_hand(scores, highest):
    """Per panel, the method with the best mean ``score``, from nothing but pandas."""
    means = scores.groupby(["group", "family", "method"]).score.mean().unstack()
    return (means.idxmax(axis=1) if highest else means.idxmin(axis=1)).to_dict()


def by_hand(downloads, criterion, rivals):
    """The winners as is, from the downloads of the figures that show the raw scores."""
    if criterion == "centeredness":
        rows = downloads["centeredness-simulated-as-is"].query("fold not in ['all', 'mean']")
        return first_by_hand(
            select(rows, method=rivals).rename(columns={"distance": "score"}), False
        )
    if criterion == "node_topology":
        rows = select(downloads["divergence-simulated"], method=rivals)
        return first_by_hand(rows.assign(score=np.log(rows.divergence.clip(1e-8))), False)
    frames = []
    for family in ("single-view", "multi-view"):
        table = select(downloads[f"distances-simulated-as-is-{family}"], measure="jaccard")
        pairs = table.melt(["group", "hemisphere", "measure", "method"], None, "other", "score")
        frames.append(select(pairs, method=rivals, other=rivals).assign(family=family))
    return first_by_hand(pd.concat(frames), True)


@pytest.mark.parametrize("criterion", ["centeredness", "node_topology", "distances"])
@pytest.mark.parametrize("field", ["survey", "all"])
def test_winners_follow_from_the_downloads(result, published, criterion, field):
    downloads, _ = published
    rivals = SURVEY if field == "survey" else list(result.methods)
    table = downloads[f"standings-{criterion.replace('_', '-')}"]
    table = select(table, scaling="as is", field=field)
    first = select(table, rank=1).set_index(["group", "family"]).method.to_dict()
    assert first == by_hand(downloads, criterion, rivals)
    sentence = findings.leaders(result, criterion, "as is")
    assert "as is" in sentence
    for _, rows in table.groupby("family"):
        assert findings.tally(rows) in sentence


def test_figure_5s_marks_follow_from_its_download(published):
    table = published[0]["centeredness-simulated-as-is"].query("fold != 'mean'")
    checked = 0
    for _, panel in table.dropna(subset="mark").groupby(["group", "family"]):
        ref = panel[panel.mark == "ref"]
        for _, rows in panel[panel.mark != "ref"].groupby("method"):
            p = stats.ttest_rel(rows.distance, ref.distance).pvalue
            expected = "***" if p < 1e-4 else "**" if p < 0.01 else "*" if p < 0.05 else "ns"
            assert set(rows.mark) == {expected} and rows.p_survey.iloc[0] == pytest.approx(p, 0.01)
            checked += 1
    assert checked == 16


def test_downloads_hold_what_is_drawn(published):
    downloads, drawn = published
    for name, arrays in drawn.items():
        numbers = downloads[name].select_dtypes("number").to_numpy().ravel()
        if name == "which-method":
            numbers = np.append(numbers, 1e-4)  # the floor of the log axis
        for array in arrays:
            # A pair of coordinates has its value in one column, and a mere position in the other.
            for values in [array.ravel()] if array.shape[1] > 2 else []:
                assert holds(numbers, values), name
            if array.shape[1] == 2 and not np.isin(array[:, 0], [0, 1]).all():
                assert holds(numbers, array[:, 0]) or holds(numbers, array[:, 1]), name


def holds(numbers, values):
    values = values[np.isfinite(values)]
    return np.isclose(values[:, None], numbers, rtol=1e-4, atol=1e-11).any(axis=1).all()


def test_the_standings_are_in_order(result):
    for exhibit in exhibits.rankings(result):
        criterion = evaluation.CRITERIA[exhibit.numbers.criterion.iloc[0]]
        assert list(exhibit.content.index.unique("family")) == ["single-view", "multi-view"]
        for _, scores in exhibit.content.groupby("family").score:
            assert list(scores) == sorted(scores, reverse=criterion.higher_is_better)


def test_a_claim_holds_only_where_its_champion_stands_first(result):
    verdicts = select(evaluation.verdicts(result), reading="as in the survey").set_index("label")
    assert {"holds", "does not hold"} <= set(verdicts.verdict)
    for claim in CLAIMS:
        verdict = verdicts.verdict[claim.label]
        if claim.is_pooled or verdict == claims.UNREPRODUCIBLE:
            continue
        outcomes = set()
        for measure in claim.measures:
            where = {"measure": measure} if measure else {}
            table = evaluation.standings(result, claim.criterion, "as is", "survey", **where)
            outcomes |= set(select(table, family=claim.family, method=claim.champion).outcome)
        assert verdict.startswith("holds") == (outcomes == {"best"}), claim.label
        assert verdict != "does not hold" or "behind" in outcomes, claim.label


@pytest.mark.parametrize(("level", "who"), [(0, "no method"), (40, "DGN (multi-view)")])
def test_the_sentence_and_the_figure_test_chance_alike(result, level, who):
    resamples = result.overlap_resamples
    noise = np.resize([3.0, -3, 2, -2, 0, 1, 4, -4, 1], len(resamples))
    shifted = resamples.assign(above_chance=noise + level * (resamples.method == "DGN"))
    changed = replace(result, frames=result.frames | {"overlap_resamples": shifted})
    assert findings.about(changed, "biomarkers").endswith(f"clearly above chance for {who}.")
    (exhibit,) = exhibits.above_chance(changed)
    plt.close(exhibit.content)
    assert list(exhibit.numbers.query("low > 0").method) == (["DGN"] if level else [])


def test_a_templates_distance_is_set_against_the_empty_networks(result):
    (exhibit,) = overview.beside_the_mean(result, "name")
    notes = {ax.get_xlabel() for ax in exhibit.content.axes}
    plt.close(exhibit.content)
    study = result.studies[0]
    empty = np.linalg.norm(study.networks[study.groups == "A"], axis=(1, 2)).mean()
    (row,) = select(exhibit.numbers, method="SCA").itertuples()
    assert row.of_empty == pytest.approx(100 * row.distance / empty)
    assert f"r = {row.correlation:.2f}\n{row.of_empty:.0f}% of empty" in notes


def test_only_a_reversed_verdict_gets_a_star(result):
    reruns = pd.DataFrame({"label": ["1", "2"], "moved": True, "reversed": [False, True]})
    reruns = reruns.assign(study="Simulated", choice="tuning")
    (exhibit,) = overview.at_a_glance(evaluation.verdicts(result), reruns, "name")
    starred = exhibit.content.index[exhibit.content.Simulated.str.endswith("*")]
    assert list(starred) == ["2. SM-netFusion is the most centred"]
    assert list(exhibit.numbers.reversed_by[:2]) == ["", "tuning"]
