from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cbtlib
from cbtlib import evaluation, methods
from cbtlib.evaluation import PANEL, fold_means, leads, select, standings, statistics, summaries
from cbtlib.evaluation.biomarkers import overlap
from cbtlib.evaluation.mkl_svm import mkl_svm_scores
from cbtlib.evaluation.panels import tidy
from cbtlib.evaluation.subsamples import half_of
from cbtlib.evaluation.topology import CENTRALITIES

PLACE = {"group": "A", "family": "multi-view"}


class MySCA(methods.SCA):
    pass


@pytest.fixture(scope="module")
def study():
    return cbtlib.simulate(n_subjects=(13, 11), n_regions=12, n_views=2)


@pytest.fixture(scope="module")
def result(study):
    entrants = ["sca", "netnorm", MySCA(), "mean", "median"]
    return cbtlib.compare(study, entrants, settings={"n_splits": 1})


@pytest.mark.parametrize("scaling", ["as is", "scale-matched"])
def test_the_first_has_the_least_distance_and_the_lead_of_the_paired_test(result, scaling):
    table = select(standings(result, "centeredness", scaling), **PLACE)
    means = fold_means(select(result.centeredness, scaling=scaling, **PLACE))
    np.testing.assert_allclose(table.score, sorted(means.distance))
    first, second = table.iloc[0], table.iloc[1]
    where = {"scaling": scaling, "method": second.method, "other": first.method}
    (test,) = select(result.paired_tests, **PLACE, **where).itertuples()
    assert (first.lead, first.low, first.high) == pytest.approx(
        (test.difference, test.low, test.high)
    )
    assert first.rival == second.method and second.lead == -first.lead


@pytest.mark.parametrize(
    ("field", "names"),
    [
        ("survey", {"SCA", "netNorm"}),
        ("with baselines", {"SCA", "netNorm", "Mean", "Median"}),
        (["MySCA", "Mean"], {"MySCA", "Mean"}),
    ],
)
def test_a_field_limits_both_ends_of_a_distance(result, field, names):
    table = select(standings(result, "distances", field=field), **PLACE)
    assert set(table.method) == names
    pairs = fold_means(
        select(result.distances, measure="jaccard", scaling="scale-matched", **PLACE)
    )
    for row in table.itertuples():
        others = select(pairs, method=row.method, other=list(names - {row.method}))
        assert row.score == pytest.approx(others.distance.mean())


@pytest.mark.parametrize("criterion", evaluation.CRITERIA)
def test_equal_templates_tie_and_a_method_alone_is_best(result, criterion):
    twins = select(standings(result, criterion, field=["SCA", "MySCA"]), family="multi-view")
    assert set(twins.outcome) == {"tied"} and set(twins["rank"]) == {1} and not twins.lead.any()
    assert set(standings(result, criterion, field=["SCA"]).outcome) <= {"best"}
    assert standings(result, criterion, field=[]).empty


def test_a_lead_within_its_interval_is_a_tie(result):
    folds = {"A": [5, 7, 5, 7, 6, 0], "B": [6, 5, 6, 5, 5.5, 0], "C": [1, 3, 1, 3, 2, 9]}
    names = {"method": ["SCA", "Mean", "Median"], "fold": [*"12345", "all"]}
    frame = tidy(dict.fromkeys(PANEL, ""), names, score=list(folds.values()))
    made_up = replace(evaluation.CRITERIA["distances"], scores=lambda rows: frame)
    table = standings(result, made_up)
    assert list(table.outcome) == ["tied", "tied", "behind"]
    margin = stats.t.ppf(0.975, 4) * np.sqrt(2.25 * (1 / 5 + 1 / 4))
    np.testing.assert_allclose(table.iloc[0][["lead", "high"]].astype(float), [0.5, 0.5 + margin])
    lower = standings(result, replace(made_up, higher_is_better=False))
    assert (lower.method[0], lower.outcome[0]) == ("Median", "best")


def test_a_method_is_behind_if_any_other_clearly_leads_it(result):
    folds = [[2, 10, 2, 10, 6, 0], [5, 5, 5, 5, 5, 0], [4, 4.1, 4, 4.1, 4, 0]]
    names = {"method": ["SCA", "Mean", "Median"], "fold": [*"12345", "all"]}
    frame = tidy(dict.fromkeys(PANEL, ""), names, score=folds)
    table = standings(result, replace(evaluation.CRITERIA["distances"], scores=lambda rows: frame))
    assert list(table.outcome) == ["tied", "tied", "behind"]
    assert list(table.rival) == ["Mean", "SCA", "Mean"] and table.high[2] < 0


def test_each_centrality_counts_the_same(result):
    def scores(measure):
        frame = result.node_topology
        changed = frame.divergence.mask(frame.measure == measure, 256 * frame.divergence)
        frames = result.frames | {"node_topology": frame.assign(divergence=changed)}
        return standings(replace(result, frames=frames), "node_topology").score

    for measure in CENTRALITIES:
        np.testing.assert_allclose(scores(measure), 2 * scores("none"))


def test_the_jackknife_of_a_mean_is_its_standard_error():
    values = np.array([1.0, 4, 2, 8, 5])
    replicates = np.append((values.sum() - values) / 4, values.mean())
    assert statistics.jackknife(replicates, np.zeros(6)) == pytest.approx((4, stats.sem(values), 4))


def test_the_spread_of_a_mean_over_random_halves_is_its_standard_error():
    generator = np.random.default_rng(0)
    values = generator.normal(size=60)
    halves = [generator.permutation(values)[:30].mean() for _ in range(4000)]
    mean, error, _ = statistics.over_halves(np.array([*halves, values.mean()]), np.zeros(4001))
    assert mean == values.mean() and error == pytest.approx(stats.sem(values), rel=0.05)


def test_an_overlaps_lead_has_its_interval_from_halves_of_the_people(study, result):
    where = {"family": "multi-view", "scaling": "as is"}
    seeds = np.random.SeedSequence(0).generate_state(8).tolist()
    gaps = []
    for seed in seeds:
        groups = [study[study.groups == name] for name in "AB"]
        a, b = (group.networks[half_of(group.participants, seed)] for group in groups)
        learner = mkl_svm_scores(a, b, random_state=seeds[0], n_splits=1)
        mean, median = (
            overlap(abs(m().fit(a).template_ - m().fit(b).template_).sum(axis=1), learner, 10)
            for m in (methods.Mean, methods.Median)
        )
        gaps.append(mean - median)
    (row,) = select(
        leads(result, "biomarkers"), method="Mean", rival="Median", **where
    ).itertuples()
    overlaps = select(result.biomarkers, **where).groupby("method").overlap.mean()
    assert row.lead == pytest.approx(overlaps["Mean"] - overlaps["Median"])
    assert row.error == pytest.approx(np.std(gaps, ddof=1)) and row.error > 0


def test_a_half_keeps_families_whole_and_ignores_the_order_of_people():
    people = pd.DataFrame({"family": np.repeat(range(10), 2)}, [f"s{k}" for k in range(20)])
    backwards = people[::-1]
    for seed in range(5):
        half = people.iloc[half_of(people, seed)]
        assert len(half) == 10 and set(half.family.value_counts()) == {2}
        assert set(half.index) == set(backwards.index[half_of(backwards, seed)])


def test_groups_too_small_to_halve_get_no_interval_and_so_no_winner():
    study = cbtlib.simulate(3, n_regions=12, n_views=1)
    found = cbtlib.compare(study, ["snf", "mean"], "biomarkers", 3, settings={"n_splits": 1})
    table = standings(found, "biomarkers")
    assert table.low.isna().all() and set(table.outcome) == {"tied"}


def test_the_scorecard_and_the_table_hold_the_standings_scores(result):
    card = summaries.scorecard(result).set_index(["family", "method"])
    table = evaluation.score_table(result).set_index(["criterion", "family", "method"])
    for name in result.criteria:
        wanted = standings(result, name).groupby(["family", "method"]).score.mean()
        np.testing.assert_allclose(card[name][wanted.index], wanted)
        np.testing.assert_allclose(table.score[name][wanted.index], wanted)
    assert (table.low <= table.score).all() and (table.score <= table.high).all()


def test_seeds_move_the_folds_and_the_methods_and_are_pooled(study):
    def run(seed, **more):
        sca = methods.SCA(random_state=3 + seed)
        return cbtlib.compare(study, [sca], "centeredness", random_state=seed, **more)

    both = run(0, n_seeds=2)
    pd.testing.assert_frame_equal(both.repeats[0].centeredness, run(1).centeredness)
    assert both.repeats[0].methods["SCA"].random_state == 4
    pooled, *single = (evaluation.score_table(r).iloc[0] for r in (both, run(0), run(1)))
    assert pooled.n_seeds == 2
    assert pooled.score == pytest.approx(np.mean([row.score for row in single]))
    # More seeds bring no more people, so they must not narrow the interval.
    assert pooled.high - pooled.low >= np.mean([row.high - row.low for row in single])


def test_a_new_criterion_needs_only_its_record(study, monkeypatch):
    def compute(panels, run):
        for panel in panels:
            peaks = panel.templates().max(axis=(-3, -2, -1))
            yield {"peak": tidy(panel.key, panel.axes, score=peaks * run.settings["factor"])}

    words = ("peak", "Peak", "weight", "highest")
    record = evaluation.Criterion(*words, True, "as is", ("peak",), compute, lambda r: r("peak"))
    monkeypatch.setitem(evaluation.CRITERIA, "peak", replace(record, settings={"factor": 1}))
    found = cbtlib.compare(study, ["snf", "mean"], "peak", settings={"factor": 2})
    assert found.peak.score.max() > found.template("Mean", **PLACE).max()
    assert set(select(standings(found, "peak"), outcome="best").method) == {"Mean"}
    assert set(evaluation.score_table(found).criterion) == {"peak"}


@pytest.mark.parametrize(
    "options", [{"scaling": "raw"}, {"field": "all"}, {"measure": "beauty"}], ids=str
)
def test_a_misspelt_choice_is_refused(result, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        standings(result, "global_topology", **options)
