import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.model_selection import KFold
from statsmodels.stats.multitest import multipletests

import cbtlib
from cbtlib import evaluation, methods, metrics
from cbtlib.evaluation import biomarkers, fitting, fold_means, select, statistics

FRAMES = [frame for criterion in evaluation.CRITERIA.values() for frame in criterion.frames]
QUICK = {"settings": {"n_splits": 1}}


def quick_methods():
    return [
        kind(max_epochs=3) if "max_epochs" in kind().get_params() else kind()
        for kind in methods.ALL
    ]


@pytest.fixture(scope="module")
def study():
    return cbtlib.simulate(n_subjects=(13, 11), n_regions=12, n_views=2)


@pytest.fixture(scope="module")
def result(study):
    return cbtlib.compare(study, ["snf", "sca", "mean", "median"], **QUICK)


def plain_folds(n_folds, subjects):
    folds = KFold(n_folds, shuffle=True, random_state=0).split(subjects)
    return [subjects[part] for _, part in folds]


def held_out(study, group):
    return plain_folds(5, np.flatnonzero(study.groups == group))


class Largest:
    """A reader's estimator, with no base class."""

    def fit(self, X):
        self.template_ = X.max(axis=(0, 3))
        X[:] = 0  # careless, and must harm nothing


@pytest.mark.parametrize("fold", [0, 4])
def test_changing_held_out_subjects_changes_no_template_or_scale(study, fold):
    changed = study.networks.copy()
    for group in "AB":
        changed[held_out(study, group)[fold]] **= 2
    before, after = (
        cbtlib.compare(s, quick_methods(), "centeredness").templates
        for s in (study, dataclasses.replace(study, networks=changed))
    )
    same = np.array(
        [np.array_equal(a, b) for a, b in zip(before.template, after.template, strict=True)]
    )
    unseen = (before.fold == str(fold + 1)).to_numpy()
    assert same[unseen].all() and (before.scale == after.scale)[unseen].all()
    assert same[~unseen].mean() < 0.1  # the folds that train on them do move


def test_centeredness_and_its_tests_equal_a_plain_computation(study, result):
    per_subject = {"Mean": [], "SCA": []}
    for k, fold in enumerate(held_out(study, "A"), start=1):
        training = study.networks[np.setdiff1d(np.flatnonzero(study.groups == "A"), fold)]
        for name, distances in per_subject.items():
            template = methods.by_name(name)().fit(training).template_
            distances += [metrics.centeredness(template, study.networks[[s]]) for s in fold]
            scale = optimize.minimize_scalar(
                lambda a, t=template, x=training: metrics.centeredness(a * t, x)
            ).x
            rows = select(
                result.centeredness, group="A", family="multi-view", method=name, fold=str(k)
            )
            wanted = [metrics.centeredness(a * template, study.networks[fold]) for a in (1, scale)]
            np.testing.assert_allclose(rows.distance, wanted, rtol=1e-6)

    where = {"group": "A", "family": "multi-view", "scaling": "as is"}
    (test,) = select(result.paired_tests, method="SCA", other="Mean", **where).itertuples()
    theirs = stats.ttest_rel(per_subject["SCA"], per_subject["Mean"])
    np.testing.assert_allclose([test.low, test.high], theirs.confidence_interval())
    six = [select(result.centeredness, method=m, **where).distance for m in ("SCA", "Mean")]
    assert test.p_survey == pytest.approx(stats.ttest_rel(*six).pvalue)


def test_the_paired_tests_of_a_panel_are_corrected_as_holm_does(result):
    for _, tests in result.paired_tests.groupby([*evaluation.PANEL, "scaling"]):
        pairs = tests[tests.method < tests.other]
        plain = 2 * stats.t.sf(abs(pairs.difference / pairs.error), pairs.dof)
        np.testing.assert_allclose(pairs.p_holm, multipletests(plain, method="holm")[1])
        assert pairs.p_holm.min() == pytest.approx(3 * plain.min(), abs=0)


def test_single_view_methods_get_thickness_wherever_it_is(study):
    swapped = dataclasses.replace(study, views=("area", "thickness"))
    template = cbtlib.compare(swapped, "mean", "distances").template(
        "Mean", group="B", family="single-view"
    )
    np.testing.assert_allclose(template, study.networks[study.groups == "B"][..., 1].mean(axis=0))


def test_references_are_the_empty_and_the_best_constant_network(study, result):
    group = study.networks[study.groups == "B"]
    rows = select(
        result.references, group="B", family="multi-view", fold="all", scaling="scale-matched"
    )
    constant = optimize.minimize_scalar(lambda a: metrics.centeredness(a * (1 - np.eye(12)), group))
    empty = np.linalg.norm(group, axis=(1, 2)).mean()
    np.testing.assert_allclose(rows.distance, [empty, constant.fun])


def test_ground_truth_averages_held_out_subjects_and_views(study, result):
    graphs = np.moveaxis(study.networks[held_out(study, "B")[1]], -1, 1)
    where = {"group": "B", "family": "multi-view", "fold": "2"}
    template = result.template("Median", **where)
    where |= {"method": "Median", "scaling": "as is"}
    truth = metrics.pagerank(graphs).mean(axis=(0, 1))
    divergence = select(result.node_topology, measure="pagerank", **where).divergence.item()
    assert divergence == pytest.approx(stats.entropy(truth, metrics.pagerank(template)), rel=0.1)
    assert divergence == pytest.approx(metrics.kl_divergence(metrics.pagerank(template), truth))
    (row,) = select(result.global_topology, measure="global_efficiency", **where).itertuples()
    assert row.truth == pytest.approx(metrics.global_efficiency(graphs).mean())
    assert row.value == pytest.approx(metrics.global_efficiency(template))


def test_density_and_modularity_at_other_resolutions_stand_beside_their_truth(study, result):
    graphs = np.moveaxis(study.networks[held_out(study, "B")[1]], -1, 1)
    where = {"group": "B", "family": "multi-view", "fold": "2", "method": "Median"}
    (row,) = select(result.modularities, resolution=1.5, scaling="as is", **where).itertuples()
    assert row.truth == pytest.approx(metrics.modularity(graphs, 1.5).mean())
    assert row.value == pytest.approx(metrics.modularity(result.template(**where), 1.5))
    assert fold_means(result.modularities).resolution.nunique() == 6
    (row,) = select(
        result.global_topology, measure="density", scaling="as is", **where
    ).itertuples()
    assert (row.value, row.truth) == pytest.approx((1, (graphs > 0).mean() * 12 / 11))


def test_fewer_graph_measures_can_be_asked_for(study, result):
    settings = {"measures": ["katz", "density"], "resolutions": []}
    few = cbtlib.compare(study, "sca", ["node_topology", "global_topology"], settings=settings)
    assert few.modularities.empty
    for name, taken in [
        ("node_topology", ["strength", "katz"]),
        ("global_topology", ["global_efficiency", "density"]),
    ]:
        wanted = select(result.frames[name], method="SCA", measure=taken)
        np.testing.assert_allclose(few.frames[name].value, wanted.value)
    assert len(evaluation.score_table(few)) == 2


def test_distances_pair_templates_of_the_same_fold(result):
    where = {"group": "A", "family": "multi-view", "fold": "3"}
    a, b = (result.template(name, **where) for name in ("Mean", "Median"))
    rows = select(result.distances, method="Mean", other="Median", scaling="as is", **where)
    wanted = [np.abs(a - b).sum() / 132, 1 - np.minimum(a, b).sum() / np.maximum(a, b).sum()]
    np.testing.assert_allclose(rows.distance, wanted)


def test_region_scores_sum_all_pairs_of_fold_templates(result):
    a, b = (
        [result.template("Mean", k, group=g, family="multi-view") for k in range(1, 6)]
        for g in "AB"
    )
    rows = select(result.region_scores, method="Mean", family="multi-view", scaling="as is")
    np.testing.assert_allclose(rows.score, sum(abs(x - y) for x in a for y in b).sum(axis=1))


def test_both_rankings_find_a_strong_planted_effect():
    study = cbtlib.simulate(n_subjects=30, n_views=1, effect=4)
    scores = cbtlib.compare(study, "mean", "biomarkers", **QUICK).region_scores
    for method in ("Mean", "MKL-SVM"):
        top = select(scores, method=method, scaling="as is").nsmallest(10, "rank").region
        assert set(study.planted) <= set(top)


def test_overlap_with_ties_ignores_the_order_of_regions():
    tied, ranking = np.array([5.0, 0, 0, 0]), np.array([4.0, 3, 2, 1])
    assert biomarkers.overlap(tied, ranking, 2) == pytest.approx(100 * (1 + 1 / 3) / 2)
    assert biomarkers.overlap(tied[::-1], ranking[::-1], 2) == pytest.approx(100 * (1 + 1 / 3) / 2)


def test_chance_matches_random_rankings():
    lengths, rankings = np.array([10, 15, 20, 25]), np.random.default_rng(0).random((20_000, 34))
    found = np.array([biomarkers.overlap(rankings, np.arange(34.0), k) for k in lengths])
    expected, low, high = biomarkers.chance(lengths, 34)
    np.testing.assert_allclose(found.mean(axis=1), expected, atol=0.3)
    assert (((low <= found.T) & (high >= found.T)).mean(axis=0) >= 0.95).all()


def test_fold_errors_are_widened_and_rounding_is_no_difference():
    first, second = np.array([1.0, 2, 3, 4, 5]), np.zeros(5)
    assert statistics.paired(first, second, folds=True)[1] == pytest.approx(np.sqrt(2.5 * 0.45))
    assert statistics.p_value(*statistics.paired(first, first * (1 + 1e-15)), 4) == 1


def test_every_frame_is_filled_and_finite(result):
    for name in FRAMES:
        frame = getattr(result, name)
        assert len(frame) and np.isfinite(frame.select_dtypes("number")).all(axis=None), name


def test_a_readers_estimator_goes_through_all_criteria(study):
    before = study.networks.copy()
    result = cbtlib.compare(study, [Largest(), methods.Mean()], **QUICK)
    assert all("Largest" in set(getattr(result, name).method) for name in evaluation.CRITERIA)
    wanted = before[study.groups == "A"].max(axis=(0, 3))
    np.testing.assert_array_equal(
        result.template("Largest", group="A", family="multi-view"), wanted
    )
    np.testing.assert_array_equal(study.networks, before)


@pytest.mark.parametrize("criterion", evaluation.CRITERIA)
def test_only_the_criteria_asked_for(study, criterion):
    result = cbtlib.compare(study, ["mean", "median"], [criterion], **QUICK)
    assert [name for name in evaluation.CRITERIA if len(getattr(result, name))] == [criterion]


def test_one_group_and_three(study):
    one = cbtlib.compare(dataclasses.replace(study, groups=np.full(24, "all")), ["mean", "median"])
    missing = [name for name in evaluation.CRITERIA if getattr(one, name).empty]
    assert missing == ["biomarkers", "prediction"]
    assert one.notes == [
        "Left out: biomarkers, prediction. It compares groups, but there is only one: "
        "load with group_by."
    ]
    three = dataclasses.replace(study, groups=np.repeat(["x", "y", "z"], 8))
    pairs = cbtlib.compare(three, "mean", "biomarkers", **QUICK).biomarkers.group.unique()
    assert list(pairs) == ["x vs y", "x vs z", "y vs z"]


def test_settings_and_subclasses_get_names_of_their_own():
    class Mine(methods.Mean):
        pass

    names = fitting.named([methods.SNF(), methods.SNF(n_iter=2), Mine(), methods.Mean])
    assert list(names) == ["SNF()", "SNF(n_iter=2)", "Mine", "Mean"]


class Returns:
    def __init__(self, template):
        self.template = template

    def fit(self, X):
        self.template_ = self.template


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_folds": 12}, "Group B .* 11 subjects.*n_folds=12"),
        ({"n_folds": 1}, "n_folds"),
        ({"criteria": ["beauty"]}, "beauty"),
        ({"methods": []}, "No methods"),
        ({"methods": ["mean", "mean"]}, "twice"),
        ({"methods": [type("Typo", (Largest,), {"families": ("one",)})]}, "Typo.families"),
        ({"methods": [3]}, "no fit method"),
        ({"methods": [Returns(np.ones((3, 3)))]}, r"Returns .*\(3, 3\)"),
        ({"methods": [Returns(np.full((12, 12), np.nan))]}, "Returns .*NaN"),
        ({"methods": [Returns(np.tri(12))]}, "Returns .*not symmetric"),
        ({"methods": [Returns(np.eye(12))]}, "Returns .*all zero"),
        ({"methods": [Returns(-np.ones((12, 12)))], "criteria": "distances"}, "Returns.*negative"),
        ({"methods": "no_such_package.module:Class"}, "Cannot import.*no_such_package"),
        ({"methods": "cbtlib.methods:Nothing"}, "Cannot import.*Nothing"),
        ({"settings": {"splits": 3}}, "splits.*n_splits"),
        ({"settings": {"measures": ["cats"]}, "criteria": "node_topology"}, "katz.*cats"),
        ({"n_seeds": 0}, "n_seeds"),
    ],
)
def test_mistakes_are_named(study, options, message):
    with pytest.raises(ValueError, match=message):
        cbtlib.compare(study, **{"methods": "mean", **options})


def test_a_bad_study_is_refused_by_name_before_any_fit(study):
    networks = study.networks.copy()
    networks[20, 1, 2, 1] = np.nan
    message = (
        f"{study.subjects[20]}, view {study.views[1]}.*{study.regions[1]} and {study.regions[2]}"
    )
    bad = dataclasses.replace(study, networks=networks)
    for job in (
        lambda: cbtlib.compare(bad, [Largest()]),
        lambda: cbtlib.permutation_test("mean", bad),
        lambda: evaluation.grid_search(bad, "B", [methods.SCA()], {"n_iter": [1]}),
    ):
        with pytest.raises(ValueError, match=message):
            job()
    with pytest.raises(ValueError, match="same name"):
        cbtlib.compare([study, study], "mean")


def test_a_job_too_big_is_refused(study, monkeypatch):
    monkeypatch.setenv("CBTLIB_MAX_MEMORY", "0.0001")
    with pytest.raises(ValueError, match=r"needs about .* GB"):
        cbtlib.compare(study, "mean")


def test_any_number_of_jobs_gives_the_same_numbers(study, tmp_path, monkeypatch):
    results = []
    for n_jobs in (1, 2):
        monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path / str(n_jobs)))
        results.append(cbtlib.compare(study, quick_methods(), n_jobs=n_jobs, **QUICK))
    for name in FRAMES:
        pd.testing.assert_frame_equal(*(getattr(r, name) for r in results), check_exact=True)


def test_an_interrupted_comparison_resumes(study, tmp_path, monkeypatch):
    monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path))
    fits, real = [], fitting.fit_template

    def counted(estimator, networks):
        fits.append(1)
        if len(fits) == 10:
            raise KeyboardInterrupt
        return real(estimator, networks)

    monkeypatch.setattr(fitting, "fit_template", counted)
    with pytest.raises(KeyboardInterrupt):
        cbtlib.compare(study, "mean", "centeredness")
    resumed = cbtlib.compare(study, "mean", "centeredness")
    assert len(fits) == 24 + 1
    next(tmp_path.iterdir()).write_bytes(b"")  # as a power cut may leave it
    again = cbtlib.compare(study, "mean", "centeredness")
    assert len(fits) == 24 + 2
    pd.testing.assert_frame_equal(resumed.centeredness, again.centeredness)


def test_other_settings_and_a_readers_edits_are_never_stale(study, monkeypatch):
    def score(estimator):
        return fold_means(cbtlib.compare(study, [estimator], "centeredness").centeredness).distance[
            0
        ]

    assert score(methods.SNF(n_iter=1)) != score(methods.SNF(n_iter=2))
    before = score(Largest())
    monkeypatch.setattr(Largest, "fit", lambda self, X: setattr(self, "template_", X.min((0, 3))))
    assert score(Largest()) != before


def test_editing_a_method_recomputes_it_despite_a_warm_cache(tmp_path):
    shutil.copytree(Path(cbtlib.__file__).parent, tmp_path / "cbtlib")
    script = (
        "import cbtlib; study = cbtlib.simulate(5, n_regions=6, n_views=1);"
        "print(cbtlib.compare(study, 'mean', 'centeredness').templates.template[0].sum())"
    )

    def total():
        environment = os.environ | {"CBTLIB_CACHE": str(tmp_path / "cache")}
        return float(
            subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
        )

    before = total()
    assert any((tmp_path / "cache").iterdir())
    with (tmp_path / "cbtlib/methods/baselines.py").open("a") as source:
        source.write("\nMean._estimate = lambda self, x: 2 * x.mean(axis=(0, 3))\n")
    assert total() == pytest.approx(2 * before)


def test_grid_search_never_sees_the_fold_that_is_set_aside(study):
    changed = study.networks.copy()
    changed[held_out(study, "A")[0]] *= 7
    grid = {"n_neighbors": [3, 6], "n_clusters": [1, 2]}
    before, after = (
        evaluation.grid_search(s, "A", [methods.SNF(), methods.SCA()], grid)
        for s in (study, dataclasses.replace(study, networks=changed))
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)
    as_is = select(before, scaling="as is")
    assert as_is.method.value_counts().to_dict() == {"SNF": 2 * 3, "SCA": 4 * 3}
    fold = plain_folds(3, np.setdiff1d(np.arange(13), held_out(study, "A")[0]))
    fitted = methods.SCA(6, n_clusters=2).fit(study.networks[np.sort(np.concatenate(fold[1:]))])
    found = select(as_is, method="SCA", n_neighbors=6, n_clusters=2, fold="1").distance.item()
    assert found == pytest.approx(-fitted.score(study.networks[fold[0]]))


def test_grid_search_leaves_out_a_setting_that_cannot_be_fitted(study):
    with pytest.warns(UserWarning, match="SCA is left out.*n_clusters"):
        found = evaluation.grid_search(study, "A", [methods.SCA()], {"n_clusters": [2, 50]})
    assert set(found.n_clusters) == {2}
