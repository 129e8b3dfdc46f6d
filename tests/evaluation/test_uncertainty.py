from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cbtlib
from cbtlib import methods
from cbtlib.analysis.shuffles import step_down
from cbtlib.arrays import from_upper, upper
from cbtlib.data import Study
from cbtlib.evaluation import bootstrap, permutation_test


class Own:
    """A reader's estimator: no scikit-learn, no shortcut."""

    def __init__(self, average):
        self.average = average

    def fit(self, X):
        self.template_ = self.average(X, axis=(0, 3))


def study_of(edges, groups):
    networks = from_upper(np.asarray(edges, float))[..., None]
    regions = tuple(f"r{i}" for i in range(networks.shape[1]))
    return Study(networks, np.arange(len(edges)).astype(str), regions, ("v",), np.array(groups))


@pytest.fixture(scope="module")
def study():
    return cbtlib.simulate((12, 9), n_regions=8, n_views=3)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(sizes=st.tuples(st.integers(1, 70), st.integers(1, 70)), n_views=st.integers(1, 4))
@pytest.mark.parametrize(("name", "average"), [("mean", np.mean), ("median", np.median)])
def test_shortcuts_equal_refitting(name, average, sizes, n_views):
    study = cbtlib.simulate(sizes, 5, n_views, scale_views=False)
    study = replace(study, networks=study.networks.round(1))  # ties
    fast, slow = (bootstrap(m, study.networks, 25) for m in (name, Own(average)))
    np.testing.assert_allclose(fast, slow, atol=1e-9)
    fast, slow = (permutation_test(m, study, n_permutations=24) for m in (name, Own(average)))
    pd.testing.assert_frame_equal(fast, slow, atol=1e-9)


def test_a_subclass_gets_no_shortcut(study):
    class Doubled(methods.Mean):
        def _estimate(self, networks):
            return 2 * super()._estimate(networks)

    doubled, plain = (bootstrap(m, study.networks, 20) for m in (Doubled(), methods.Mean()))
    np.testing.assert_allclose(doubled.high, 2 * plain.high)


def test_intervals_match_t_intervals_on_normal_data():
    edges = np.random.default_rng(0).normal(size=(15, 45))
    found = bootstrap("mean", from_upper(edges), 20_000, level=0.9)
    low, high = stats.ttest_1samp(edges, 0).confidence_interval(0.9)
    assert np.mean(upper(found.high - found.low) / (high - low)) == pytest.approx(1, abs=0.015)
    np.testing.assert_allclose(upper(found.standard_error), stats.sem(edges, ddof=0), rtol=0.03)


@pytest.mark.parametrize(("estimator", "n_views"), [(methods.Mean(), 4), (methods.Median(), 1)])
def test_intervals_keep_their_coverage(estimator, n_views):
    population = cbtlib.simulate(500, 10, n_views, effect=0).networks
    truth, covered = estimator.fit(population).template_, []
    for seed in range(120):
        cohort = population[np.random.default_rng([seed, 30]).integers(500, size=30)]
        found = bootstrap(estimator, cohort, 1000, random_state=seed)
        covered.append(upper((found.low <= truth) & (truth <= found.high)))
    assert 0.93 < np.mean(covered) < 0.97


def test_p_values_match_scipys_exact_enumeration():
    edges = np.random.default_rng(1).random((9, 10))
    edges[4:, :4] += 0.3
    study = study_of(edges, ["A"] * 4 + ["B"] * 5)
    found = permutation_test("mean", study, n_permutations=20_000)

    def score(a, b):
        return np.abs(study.networks[a].mean(0) - study.networks[b].mean(0)).sum(axis=(1, 2))

    for i in range(5):
        exact = stats.permutation_test(
            (np.arange(4), np.arange(4, 9)),
            lambda a, b, i=i: score(a, b)[i],
            alternative="greater",
            vectorized=False,
        )
        assert found.score[i] == pytest.approx(exact.statistic)
        assert found.p[i] == pytest.approx(exact.pvalue, abs=0.01)


def test_step_down_by_hand():
    # Region 0 meets the maxima 5, 6, 3, 2, 1; region 2 those of columns 1 and 2: 4, 0, 3, 2, 1.
    # Alone, region 2 would get 1/5; it cannot overtake region 0.
    statistics = np.array([[5, 1, 4], [6, 0, 0], [0, 3, 0], [0, 2, 1], [1, 0, 0]])
    np.testing.assert_allclose(step_down(statistics), [2 / 5, 3 / 5, 2 / 5])


def test_the_level_holds_and_needs_the_correction():
    population, tables = cbtlib.simulate(200, 12, 2, effect=0), []
    for seed in range(600):
        drawn = population[np.random.default_rng([seed, 10]).integers(400, size=20)]
        sham = replace(drawn, groups=np.repeat(["A", "B"], 10))
        tables.append(permutation_test("mean", sham, n_permutations=199, random_state=seed))
    p, adjusted = (np.array([table[name] for table in tables]) for name in ("p", "p_adjusted"))
    low, high = stats.binom.interval(0.99, 600, 0.05)
    assert low <= (adjusted <= 0.05).any(axis=1).sum() <= high
    assert (p <= 0.05).mean() == pytest.approx(0.05, abs=0.012)
    assert (p <= 0.05).any(axis=1).mean() > 0.2
    assert (adjusted >= p).all()
    assert p.min() == 1 / 200


def test_planted_regions_are_found():
    study = cbtlib.simulate(effect=1.5)
    found = permutation_test("mean", study, n_permutations=499).set_index("region")
    assert set(found.z.nlargest(5).index) == set(study.planted)
    assert (found.p_adjusted[list(study.planted)] < 0.05).all()


def test_a_noisy_region_does_not_hide_a_quiet_one():
    edges = np.random.default_rng(0).normal(size=(40, 15))
    edges[:, -1] *= 1000  # between the last two regions
    edges[20:, :5] += 1.5  # all of the first region's
    found = permutation_test("mean", study_of(edges, ["A"] * 20 + ["B"] * 20))
    assert found.score[0] < found.expected[5]
    assert found.p_adjusted[0] < 0.01


def test_identical_subjects_give_no_finding():
    edges = np.tile(np.random.default_rng(0).random(10), (10, 1))
    found = permutation_test("mean", study_of(edges, ["A"] * 3 + ["B"] * 7))
    assert (found[["p", "p_adjusted"]] == 1).all(axis=None)
    assert (found.z == 0).all()


def test_a_single_view_method_gets_thickness(study):
    snf = methods.SNF(n_neighbors=3, n_iter=2)
    moved = replace(study, networks=study.networks[..., ::-1], views=study.views[::-1])
    a, b = (snf.fit(study.networks[study.groups == g][..., 0]).template_ for g in "AB")
    found = permutation_test(snf, moved, n_permutations=3)
    np.testing.assert_allclose(found.score, np.abs(a - b).sum(axis=1))


def test_three_groups_are_tested_in_pairs_and_corrected_together(study):
    study = replace(study, groups=np.repeat(["x", "y", "z"], 7))
    every, one = permutation_test("mean", study), permutation_test("mean", study, ["x", "z"])
    assert (every.group + every.other).unique().tolist() == ["xy", "xz", "yz"]
    same = every.query("group == 'x' and other == 'z'")
    np.testing.assert_allclose(same.p, one.p)
    np.testing.assert_allclose(same.p_adjusted, np.minimum(3 * one.p_adjusted, 1))


def both(study, **options):
    class Largest:  # local, so that it travels to the workers as a notebook's class would
        def fit(self, X):
            self.template_ = X.max(axis=(0, 3))

    return [
        (
            np.array(bootstrap(m, study.networks, n, **options)),
            permutation_test(m, study, n_permutations=n, **options),
        )
        for m, n in [("mean", 1200), (Largest(), 30)]
    ]


def assert_same(first, second):
    for (intervals, test), (intervals_again, test_again) in zip(first, second, strict=True):
        np.testing.assert_array_equal(intervals, intervals_again)
        pd.testing.assert_frame_equal(test, test_again, check_exact=True)


def test_workers_change_nothing_and_the_seed_does(study):
    alone = both(study)
    assert_same(alone, both(study, n_jobs=2))
    with pytest.raises(AssertionError):
        assert_same(alone, both(study, random_state=1))


def test_a_dask_cluster_gives_the_same_numbers(study):
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    alone = both(study)
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert_same(alone, both(study, n_jobs=-1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: bootstrap("mean", s.networks, level=95), "level"),
        (lambda s: bootstrap("mean", s.networks, n_resamples=1), "n_resamples"),
        (lambda s: bootstrap("mean", s.networks, n_resamples=10**12), "memory"),
        (lambda s: bootstrap("mean", s.networks[:1]), "two subjects"),
        (lambda s: bootstrap("snf", s.networks), "single-view"),
        (lambda s: permutation_test("mean", s.networks), "Study"),
        (lambda s: permutation_test("mean", s, ["A", "C"]), r"study has \['A', 'B'\]"),
        (lambda s: permutation_test("mean", s, ["A", "A"]), "different"),
        (lambda s: permutation_test("mean", s, n_permutations=0), "n_permutations"),
        (lambda s: permutation_test("mean", s, random_state=None), "random_state"),
        (lambda s: permutation_test("mean", replace(s, groups=np.full(21, "all"))), "group_by"),
    ],
)
def test_bad_input_is_named(study, call, message):
    with pytest.raises(ValueError, match=message):
        call(study)
