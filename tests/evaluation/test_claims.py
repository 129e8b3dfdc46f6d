"""The verdict rule, on contests and on methods whose order is known."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator

import cbtlib
from cbtlib import evaluation, methods
from cbtlib.evaluation import claims, firmness, reruns, select
from cbtlib.evaluation.claims import judge
from cbtlib.evaluation.fitting import named


def made_up(leads, error, score=1):
    return pd.DataFrame({"lead": leads, "error": error, "score": score}).assign(
        dof=np.inf, group="A", hemisphere="", measure="m", rival="r", p_survey=0.5
    )


@pytest.mark.parametrize(
    ("leads", "error", "verdict", "reported", "margin"),
    [
        ([5, 2.1], 1, "holds", 2.1, 1.96),
        ([5, 1.9], 1, "cannot be told", 1.9, 1.96),
        ([5, -2.1], 1, "cannot be told", -2.1, 2.241),  # beyond 1.96, but not the widened margin
        ([5, -2.3], 1, "does not hold", -2.3, 2.241),
        ([-2.1], 1, "does not hold", -2.1, 1.96),
        ([1, 0], 0, "cannot be told", 0, 0),
        ([0.1, 30], [0.01, 10], "holds", 30, 19.6),  # the least certain lead, not the smallest
        ([0.009, 5], 0.001, "holds by a negligible margin", 0.009, 0.00196),
        ([0.011, 5], 0.001, "holds", 0.011, 0.00196),
    ],
)
def test_the_rule(leads, error, verdict, reported, margin):
    outcome = judge(made_up(leads, error))
    assert (outcome["verdict"], outcome["lead"]) == (verdict, reported)
    assert outcome["high"] - outcome["lead"] == pytest.approx(margin, abs=1e-3)


@pytest.mark.parametrize(
    ("lead", "error", "verdict"),
    [
        (5, 1, "does not hold"),  # a clear lead, but clearly short of 12
        (1, 5, "does not hold"),  # a tie, whose interval ends at 10.8
        (3, 5, "cannot be told"),
        (11, 2, "holds"),
        (20, np.nan, "cannot be told"),
    ],
)
def test_a_stated_lead_is_tested(lead, error, verdict):
    assert judge(made_up([lead], error), stated_lead=12)["verdict"] == verdict


def test_a_tie_is_an_interval_that_includes_zero():
    assert judge(made_up([0, 1.9, -1.9, 2, -2], 1))["tied"] == 3


class StandIn:
    """A power of the mean network, times a factor."""

    families, origin = ("multi-view",), "survey"

    def __init__(self, power=1.0, factor=1.0):
        self.power, self.factor = power, factor

    def fit(self, X):
        self.template_ = self.factor * X.mean(axis=(0, 3)) ** self.power


class Ours(StandIn):
    origin = "ours"


class Readers(StandIn):
    origin = "reader"


def compared(entrants, groups=None, **options):
    study = cbtlib.simulate(40, n_regions=14, n_views=2)
    alike = study.networks[..., [0, 0]]
    groups = study.groups if groups is None else groups
    study = dataclasses.replace(study, networks=alike, groups=groups)
    options = {"criteria": evaluation.SURVEY_CRITERIA, "settings": {"n_splits": 1}} | options
    return cbtlib.compare(study, entrants, **options)


def verdicts(entrants, groups=None, **options):
    found = evaluation.verdicts(compared(entrants, groups, **options))
    return found.set_index(["label", "reading"]).verdict


def test_verdicts_follow_the_data_not_the_names():
    good, bad = StandIn(), StandIn(power=0.01)
    right, wrong = verdicts({"DGN": good, "SCA": bad}), verdicts({"DGN": bad, "SCA": good})
    for claim in "15":
        assert (right[claim] == "holds").all() and (wrong[claim] == "does not hold").all()
    assert (wrong["7b"] == "does not hold").all()
    assert (wrong["7a"] == claims.UNREPRODUCIBLE).all()  # differences have no communities
    assert (right["2"] == "cannot be told").all()  # SM-netFusion did not take part


def test_a_lead_from_scale_alone_does_not_survive_matching():
    found = verdicts({"DGN": StandIn(0.3), "SCA": StandIn(factor=0.01)}, criteria="centeredness")[
        "1"
    ]
    assert list(found) == ["holds", "does not hold", "does not hold"]


def test_baselines_compete_only_in_their_own_reading():
    found = verdicts(
        {"DGN": StandIn(0.5), "SCA": StandIn(0.01), "Mean": methods.Mean()}, criteria="centeredness"
    )["1"]
    assert list(found) == ["holds", "holds", "does not hold"]


def test_the_odd_one_out_is_furthest_and_one_group_has_no_biomarkers():
    entrants = {"DGN": StandIn(3), "SCA": StandIn(), "netNorm": StandIn(0.9)}
    found = verdicts(entrants, np.full(80, "all"))
    assert (found["9"] == "holds").all() and (found["3"] == "cannot be told").all()


@pytest.mark.parametrize(
    "newcomer",
    [{"Mine": Readers()}, {"netNorm": Readers()}, {"Ours": Ours()}],
    ids=["own name", "a survey method's name", "ours"],
)
def test_only_the_surveys_methods_can_overturn_a_claim(newcomer):
    result = compared(
        {"DGN": StandIn(0.5), "SCA": StandIn(0.01)} | newcomer, criteria="centeredness"
    )
    best = evaluation.select(evaluation.standings(result, "centeredness"), rank=1)
    assert set(best.method) == set(newcomer)
    assert set(evaluation.verdicts(result).query("claim == 1").verdict) == {"holds"}


def test_modularity_is_judged_where_the_subjects_have_communities():
    study = cbtlib.simulate(20, n_regions=12, n_views=2)
    similarities = np.exp(-4 * study.networks[..., [0, 0]]) * (1 - np.eye(12))[..., None]
    study = dataclasses.replace(study, networks=similarities)
    result = cbtlib.compare(study, {"DGN": StandIn(0.01), "SCA": StandIn()}, "global_topology")
    assert set(select(evaluation.verdicts(result), label="7a").verdict) == {"does not hold"}


def test_the_biomarker_claims_average_a_studys_panels():
    studies = [cbtlib.simulate(12, n_regions=12, n_views=2, hemisphere=h) for h in ("lh", "rh")]
    entrants = {"DGN": StandIn(), "SCA": StandIn(3)}
    result = cbtlib.compare(studies, entrants, "biomarkers", settings={"n_splits": 1})
    rows = select(result.overlap_resamples, scaling="as is")
    means = rows.pivot_table("above_chance", "fold", "method")
    gaps = means.DGN - means.SCA
    (row,) = select(evaluation.verdicts(result), claim=3, reading="as in the survey").itertuples()
    assert row.contests == 1 and row.lead == pytest.approx(gaps["all"])
    assert row.high - row.lead == pytest.approx(stats.t.ppf(0.975, 7) * gaps.drop("all").std())


def moved(result):
    found = firmness.firmness(result)
    return {(r.claim, r.choice): r.verdict for r in found[found.moved].itertuples()}


def test_a_verdict_that_rests_on_cmginet_is_said_to():
    entrants = {"DGN": StandIn(factor=3), "SCA": StandIn(), "netNorm": StandIn(factor=1.1)}
    result = compared(entrants | {"cMGI-Net": StandIn(factor=50)}, criteria="distances")
    assert select(evaluation.verdicts(result), claim=9).verdict.iloc[0] == "turns on cMGI-Net"
    assert moved(result) == {(9, firmness.CMGINET): "holds"}


class Varying(StandIn, BaseEstimator):
    """Close to the mean network, unless it gets one particular setting."""

    def __init__(self, variant="released", random_state=0, spoilt_by=None):
        self.variant, self.random_state, self.spoilt_by = variant, random_state, spoilt_by

    def fit(self, X):
        spoilt = self.spoilt_by in (self.variant, self.random_state)
        self.template_ = X.mean(axis=(0, 3)) * (0.01 if spoilt else 1)


@pytest.mark.parametrize(
    ("spoilt_by", "expected"),
    [
        (None, {}),
        ("described", {(1, reruns.VARIANT): "does not hold"}),
        (2, {(1, reruns.SEEDS): "does not hold"}),
    ],
)
def test_a_verdict_that_moves_names_the_choice(spoilt_by, expected):
    entrants = {"DGN": Varying(spoilt_by=spoilt_by), "SCA": StandIn(factor=0.5)}
    assert moved(compared(entrants, criteria="centeredness")) == expected


class Tunable(StandIn, BaseEstimator):
    """The mean network at 5 neighbours, and too flat at any other number."""

    label = "SCA"

    def __init__(self, n_neighbors=20):
        self.n_neighbors = n_neighbors

    def fit(self, X):
        self.template_ = X.mean(axis=(0, 3)) ** (1 if self.n_neighbors == 5 else 0.01)


def test_tuning_can_reverse_a_verdict():
    result = compared({"DGN": StandIn(0.3), "SCA": Tunable()}, criteria="centeredness")
    found = firmness.firmness(result)
    assert list(found.setting[found.reversed]) == ["tuned, as is", "tuned, scale-matched"]


@pytest.mark.parametrize("n_cohorts", [1, 2])
def test_nobody_who_chose_the_settings_is_scored_with_them(n_cohorts, monkeypatch):
    studies = [
        dataclasses.replace(cbtlib.simulate((9, 7), n_regions=8, n_views=2), name=name)
        for name in "XY"[:n_cohorts]
    ]
    searched, scored = [], []
    search, run = reruns.tuning.search_largest_group, reruns.compare

    def spy_on_search(study, *more):
        searched.append((study.name, "A"))
        return search(study, *more)

    def spy_on_compare(studies, **options):
        if options["methods"]["SCA"].n_neighbors == 5:
            scored.append({(study.name, group) for study in studies for group in study.groups})
        return run(studies, **options)

    monkeypatch.setattr(reruns.tuning, "search_largest_group", spy_on_search)
    monkeypatch.setattr(reruns, "compare", spy_on_compare)
    firmness.firmness(cbtlib.compare(studies, {"DGN": StandIn(), "SCA": Tunable()}, "centeredness"))
    assert len(searched) == n_cohorts and len(scored) == 2 * n_cohorts
    for choosers, people in zip(searched, scored[::2], strict=True):
        assert choosers not in people


def test_each_rerun_changes_the_numbers_that_it_should():
    entrants = {"DGN": StandIn(), "SCA": StandIn(3)}
    result = compared(entrants, criteria=["centeredness", "biomarkers", "global_topology"])
    first = select(evaluation.verdicts(result), reading="as in the survey").set_index("label")
    found = firmness.firmness(result)
    same = np.isclose(found.lead, first.lead[found.label])
    changed = set(found[~same][["label", "choice"]].itertuples(index=False, name=None))
    assert {
        ("1", reruns.SEEDS),
        ("3", reruns.STANDARDISING),
        ("7a", firmness.RESOLUTION),
    } <= changed
    overlaps = select(found, label="3")  # They borrow the first run's standard error.
    assert np.allclose(overlaps.high - overlaps.low, first.high["3"] - first.low["3"])


def test_new_seeds_spare_the_second_hemisphere_and_a_large_cohorts_deep_methods(monkeypatch):
    monkeypatch.setattr(reruns, "_tuned", lambda *_: [])
    studies = [cbtlib.simulate(8, n_regions=8, n_views=2, hemisphere=side) for side in ("lh", "rh")]
    entrants = ["snf", "sm-netfusion", "sca"]
    result = cbtlib.compare(studies, {"DGN": StandIn()} | named(entrants), "centeredness")
    found = firmness.firmness(result).set_index("choice")
    assert set(found.rerun_on[reruns.SEEDS]) == {"lh"}
    assert set(found.rerun_on[reruns.VARIANT]) == {"lh rh"}
    assert set(found.contests) == {4}  # the second hemisphere's contests still count
    assert set(found.claim[reruns.SEEDS]) == {1, 2}
    monkeypatch.setattr(reruns, "MOST_WEIGHTS", 10)
    assert set(select(firmness.firmness(result), choice=reruns.SEEDS).claim) == {2}


def test_examining_gives_the_tables_of_a_comparison(monkeypatch):
    monkeypatch.setitem(evaluation.CRITERIA["biomarkers"].settings, "n_splits", 1)
    monkeypatch.setattr(reruns, "OFFSETS", (1,))
    study = cbtlib.simulate(10, n_regions=8, n_views=2)
    entrants = {"DGN": StandIn(), "SCA": StandIn(3)}
    found = firmness.examine([study], entrants)
    result = cbtlib.compare(study, entrants, evaluation.SURVEY_CRITERIA)
    pd.testing.assert_frame_equal(found.verdicts, evaluation.verdicts(result))
    pd.testing.assert_frame_equal(found.reruns, firmness.firmness(result))
