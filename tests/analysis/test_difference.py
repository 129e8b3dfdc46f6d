import tracemalloc
from dataclasses import replace

import bct
import joblib
import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from nilearn.mass_univariate import permuted_ols
from scipy import stats
from statsmodels.stats.multitest import multipletests

import cbtlib
from cbtlib import group_difference
from cbtlib.analysis.shuffles import Shuffler, step_down
from cbtlib.arrays import from_upper, upper, views_first

TABLES = ("edges", "regions", "components", "values")


def edges_of(study):
    return upper(views_first(study.networks * study.view_scales)).reshape(len(study.subjects), -1)


def by_statsmodels(study, values, tested="A"):
    table = study.participants.assign(y=values, A=1.0 * (study.groups == "A"))
    # The same spline, from patsy: five knots from the 5th to the 95th percentile.
    knots = np.percentile(table.age, [5, 27.5, 50, 72.5, 95])
    spline = patsy.cr(table.age, knots=knots[1:-1], lower_bound=knots[0], upper_bound=knots[-1])
    table[[f"age{k}" for k in range(4)]] = np.asarray(spline)[:, 1:]
    return smf.ols(f"y ~ {tested} + site + age0 + age1 + age2 + age3 + sex", table).fit()


def test_effects_match_statsmodels_in_the_files_units(cohort):
    study = cohort(effect=2)
    found = group_difference(study, ["age", "sex"], n_permutations=99)

    def wanted(values):
        fit = by_statsmodels(study, values)
        return [fit.params.A, fit.params.A / np.sqrt(fit.scale)]

    effects = ["difference", "d"]
    np.testing.assert_allclose(found.edges[effects], list(map(wanted, edges_of(study).T)))
    assert found.edges.loc[16, ["view", "region", "to"]].tolist() == ["area", "r0", "r2"]
    np.testing.assert_allclose(found.edges.q, multipletests(found.edges.p, method="fdr_bh")[1])

    areas = study.regional_values[..., 1]
    rows = found.values.query("view == 'area'")
    assert rows.region.tolist() == [*study.regions, "all"]
    np.testing.assert_allclose(rows[effects], list(map(wanted, [*areas.T, areas.mean(axis=1)])))

    first = found.regions.iloc[0]
    assert (first.region, first["view"]) == ("r0", "thickness")
    mean_edge = 7 * study.networks[:, 0, 1:, 0].mean(axis=1)
    assert first[effects].tolist() == pytest.approx(wanted(mean_edge))
    assert first.value_d == pytest.approx(wanted(study.regional_values[:, 0, 0])[1])
    assert (
        "adjusted for site (3 categories), age (a natural spline with 4 degrees of freedom), sex "
        "(2 categories); subjects were shuffled within each of 3 sites"
    ) in str(found)


def test_without_covariates_t_and_the_interval_are_welchs(cohort):
    study = replace(cohort(40), participants=pd.DataFrame(), groups=np.repeat([*"AB"], [9, 31]))
    found = group_difference(study, n_permutations=9)
    welch = stats.ttest_ind(edges_of(study)[:9], edges_of(study)[9:], equal_var=False)
    np.testing.assert_allclose(found.edges.t, welch.statistic)
    np.testing.assert_allclose(
        found.edges[["low", "high"]].T, welch.confidence_interval(), atol=1e-3
    )
    assert "with no covariates" in found.notes[0]


def noise_study(values, groups, **columns):
    """Regional values of (subjects, regions), with networks that nobody looks at."""
    ids, regions = (np.arange(size).astype(str) for size in values.shape)
    networks = cbtlib.data.morphological_networks(values[..., None])
    people = pd.DataFrame(columns, ids)
    options = {"participants": people, "regional_values": values[..., None]}
    return cbtlib.Study(networks, ids, tuple(regions), ("v",), np.asarray(groups), **options)


@pytest.mark.parametrize("related", [False, True])
def test_intervals_cover_with_unequal_spread_sites_and_relatives(related):
    rng, in_a = np.random.default_rng(0), np.arange(120) < 40
    family = np.arange(120) // (2 if related else 1)
    site = np.arange(120) // 2 % 10
    ends = []
    for _ in range(15):
        values = rng.normal(size=(120, 60))[family] * np.where(in_a, 2, 1)[:, None]
        study = noise_study(
            values + site[:, None], np.where(in_a, "A", "B"), site=site, family=family
        )
        ends.append(group_difference(study, n_permutations=1).values)
    ends = pd.concat(ends)
    assert ((ends.low < 0) & (ends.high > 0)).mean() == pytest.approx(0.95, abs=0.025)


def test_the_interval_of_a_large_d_covers():
    in_a = np.arange(40) < 20
    values = np.random.default_rng(0).normal(size=(40, 300)) + 3 * in_a[:, None]
    found = group_difference(noise_study(values, np.where(in_a, "A", "B")), n_permutations=1).values
    assert ((found.d_low < 3) & (found.d_high > 3)).mean() == pytest.approx(0.95, abs=0.03)


def test_p_values_equal_those_of_scipys_welch_test_on_each_shuffle(cohort):
    study = replace(cohort(10, effect=2), groups=np.repeat([*"AB"], 5), participants=pd.DataFrame())
    found = group_difference(study, n_permutations=299, threshold=1.5)

    y, t, z2 = edges_of(study), [], []
    for order in Shuffler(study.participants).shuffles(range(300), 0):
        welch = stats.ttest_ind(y[order < 5], y[order >= 5], equal_var=False)
        t.append(abs(welch.statistic))
        z2.append(stats.norm.isf(welch.pvalue / 2) ** 2)
    t, z2 = np.array(t), np.array(z2)
    reached = z2[0] * (1 - 1e-9)
    np.testing.assert_allclose(found.edges.p, (z2 >= reached).mean(axis=0), atol=0.011)
    wanted = (z2.max(axis=1)[:, None] >= reached).mean(axis=0)
    np.testing.assert_allclose(found.edges.p_adjusted, wanted, atol=0.011)

    scores = from_upper(z2.reshape(300, 2, 15)).sum(axis=(1, 3)) / 10
    np.testing.assert_allclose(found.regions.score, scores[0], rtol=0.01)
    standard = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    np.testing.assert_allclose(found.regions.p_adjusted, step_down(standard, 1e-6), atol=0.02)

    def most_edges(graph):
        labels = bct.get_components(graph)[0]
        return max(graph[labels == label].sum() / 2 for label in labels)

    graphs = from_upper(1 * (t > 1.5).reshape(300, 2, 15))
    most = np.array([max(map(most_edges, views)) for views in graphs])
    wanted = [(most >= size).mean() for size in found.components.n_edges]
    assert wanted and found.components.p_adjusted.tolist() == pytest.approx(wanted)


def test_for_equal_groups_the_family_wise_p_agrees_with_nilearn(cohort):
    study = replace(cohort(100), groups=np.resize([*"AB"], 100))
    study = replace(study, participants=study.participants[["age"]])
    ours = group_difference(study, ["age:line"], n_permutations=3000).edges
    tested, age = 1.0 * (study.groups == "A"), study.participants.to_numpy()
    theirs = permuted_ols(tested[:, None], edges_of(study), age, n_perm=3000, random_state=0)
    np.testing.assert_allclose(ours.t, theirs["t"][0], rtol=0.005)
    np.testing.assert_allclose(ours.p_adjusted, 10 ** -theirs["logp_max_t"][0], atol=0.05)


def test_an_association_matches_statsmodels_and_nilearn(cohort):
    study = cohort()
    study.participants["score"] = study.regional_values[:, 0, 0] + np.arange(60) % 7
    found = cbtlib.association(study, "score", ["age", "sex"], n_permutations=99)
    fits = [by_statsmodels(study, edge, "score") for edge in edges_of(study).T]
    np.testing.assert_allclose(found.edges.slope, [fit.params.score for fit in fits])
    np.testing.assert_allclose(found.edges.t, [fit.tvalues.score for fit in fits])
    np.testing.assert_allclose(found.edges.r, found.edges.t / np.hypot(found.edges.t, 51**0.5))
    robust = fits[0].get_robustcov_results("HC2", use_t=True).conf_int()
    at = list(fits[0].params.index).index("score")
    assert found.edges.loc[0, ["low", "high"]].tolist() == pytest.approx(robust[at])
    assert set(found.values.variable) == {"score"}
    assert "groups A, B were pooled" in found.notes[1]

    study = replace(study, participants=study.participants[["score"]])
    ours = cbtlib.association(study, "score", n_permutations=3000).edges
    theirs = permuted_ols(
        study.participants.to_numpy(), edges_of(study), n_perm=3000, random_state=0
    )
    np.testing.assert_allclose(ours.p_adjusted, 10 ** -theirs["logp_max_t"][0], atol=0.06)


def test_a_paired_test_matches_scipy_whatever_the_order_and_scales(cohort):
    before = cohort(10)
    noise = np.random.default_rng(1).normal(0.2, 0.5, size=before.regional_values.shape)
    after = replace(before, view_scales=(2.0, 90.0)).with_values(before.regional_values + noise)
    shuffled = replace(
        after,
        networks=after.networks[:, ::-1, ::-1, ::-1],
        regional_values=after.regional_values[:, ::-1, ::-1],
        regions=after.regions[::-1],
        views=after.views[::-1],
        view_scales=after.view_scales[::-1],
    )
    found = cbtlib.paired_difference(before, shuffled[:0:-1], n_permutations=5000)
    first, second = edges_of(before)[1:], edges_of(after)[1:]
    wanted = stats.ttest_rel(second, first)
    np.testing.assert_allclose(found.edges.t, wanted.statistic)
    np.testing.assert_allclose(found.edges.d, wanted.statistic / 3)
    np.testing.assert_allclose(found.edges[["low", "high"]].T, wanted.confidence_interval())
    exact = stats.permutation_test((second - first,), np.mean, permutation_type="samples")
    np.testing.assert_allclose(found.edges.p, exact.pvalue, atol=0.025)
    np.testing.assert_allclose(found.values.difference[:6], noise[1:, :, 0].mean(axis=0))
    assert found.notes[0] == "Subjects with only one of the two scans (1) were left out."


def test_a_scan_does_not_differ_from_itself_on_other_scales(cohort):
    before = cohort(20)
    after = replace(before, view_scales=(3.0, 11.0)).with_values(before.regional_values)
    assert (cbtlib.paired_difference(before, after, 99).edges.p_adjusted == 1).all()


def test_relatives_scans_are_swapped_together(cohort):
    before = cohort(4)[np.repeat(range(4), 5)]
    before.participants["family"] = before.subjects
    before = replace(before, subjects=np.arange(20).astype(str))
    found = cbtlib.paired_difference(before, before.with_values(before.regional_values + 1), 1999)
    assert found.values.p_adjusted.min() == pytest.approx(2 / 2**4, abs=0.02)


def test_the_values_see_what_edges_cannot_and_blame_no_bystander():
    in_a = np.arange(60) < 30
    values = np.random.default_rng(0).normal(np.arange(12), 0.1, size=(60, 12))
    groups = np.where(in_a, "A", "B")
    thinner = group_difference(
        noise_study(values - 0.3 * in_a[:, None], groups), n_permutations=199
    )
    assert thinner.edges.p_adjusted.min() > 0.05
    assert (thinner.values.p_adjusted <= 0.05).all()
    values[in_a, :3] -= 0.5
    local = group_difference(noise_study(values, groups), n_permutations=199)
    assert (local.regions.p_adjusted <= 0.05).all()
    assert local.values.query("p_adjusted <= 0.05").region.tolist() == ["0", "1", "2", "all"]


def test_components_agree_with_bctpy():
    edges = np.random.default_rng(1).normal(size=(24, 45))
    edges[:12, [0, 1, 9, 44]] += [1.5, -1.5, 1.5, 2]
    names = np.arange(24).astype(str)
    networks = from_upper(edges)
    study = cbtlib.Study(networks[..., None], names, (*names[:10],), ("v",), np.repeat([*"AB"], 12))
    found = group_difference(study, threshold=2.5)
    p, labels, _ = bct.nbs_bct(networks[:12].T, networks[12:].T, 2.5, k=200, seed=0)
    assert len(p) == len(found.components) > 1
    for row in found.components.itertuples():
        inside = (found.edges.component == row.component).to_numpy()
        label = int(upper(labels)[inside][0])
        np.testing.assert_array_equal(inside, upper(labels) == label)
        assert row.n_regions == (labels == label).any(axis=0).sum()
        assert row.n_positive == (found.edges.t[inside] > 0).sum()
        assert row.p_adjusted == pytest.approx(p[label - 1], abs=0.07)


def test_hemispheres_are_matched_by_id_and_are_one_family(cohort):
    left = cohort(effect=2)
    values = np.random.default_rng(5).normal(size=left.regional_values.shape)
    right = replace(left.with_values(values), hemisphere="rh")
    both = group_difference([left, right[::-1][:-1]], n_permutations=199)
    alone = [group_difference(side[1:], n_permutations=199).edges for side in (left, right)]
    alone = pd.concat(alone, ignore_index=True)
    pd.testing.assert_frame_equal(
        both.edges[["hemisphere", "t", "p"]], alone[["hemisphere", "t", "p"]]
    )
    assert (both.edges.p_adjusted >= alone.p_adjusted).all()
    assert (both.edges.p_adjusted > alone.p_adjusted).any()
    assert both.notes[0] == "Subjects with only one hemisphere (1) were left out."
    assert len(both.regions) == 12


def test_three_groups_are_tested_in_pairs_and_the_order_sets_the_sign(cohort):
    study = replace(cohort(), groups=np.repeat([*"abc"], 20))
    every = group_difference(study, n_permutations=99).edges.query("group == 'a' and other == 'c'")
    one = group_difference(study, groups=["c", "a"], n_permutations=99).edges
    np.testing.assert_allclose(every.d, -one.d)
    np.testing.assert_allclose(every.p_adjusted, np.minimum(3 * one.p_adjusted, 1))


def test_too_few_permutations_for_any_finding_are_pointed_out(cohort):
    study = replace(cohort(), groups=np.repeat([*"abc"], 20))
    few, enough = (str(group_difference(study, n_permutations=n)) for n in (58, 59))
    assert "nothing can be significant" in few
    assert "nothing can be significant" not in enough


def test_a_covariate_can_be_named_by_its_heading_in_the_file(cohort):
    study = cohort()
    typed = group_difference(study, "SITE_ID, Age,gender", n_permutations=19)
    assert typed.notes == group_difference(study, "site,age,sex", n_permutations=19).notes
    adjusted = cbtlib.analysis.Adjust(at={"Age": 12}).fit(study).transform(study)
    assert adjusted.choices[-1] == "values were adjusted to age 12"


def test_constant_edges_and_perfect_ones_stay_finite(cohort):
    study = cohort()
    networks = np.ones_like(study.networks)
    networks[:, [0, 1], [1, 0], 0] = (study.groups == "A")[:, None]
    found = group_difference(replace(study, networks=networks), ["age"], n_permutations=99)
    assert np.isfinite(found.edges.select_dtypes("number")).all(axis=None)
    assert found.edges.p_adjusted.tolist() == [0.01] + [1] * 29
    assert found.edges.difference.tolist() == pytest.approx([7] + [0] * 29)
    assert group_difference(study, threshold=50, n_permutations=9).components.empty


def test_shuffles_that_tie_with_the_real_groups_count_as_ties(cohort):
    study = cohort(6, 40)
    study = replace(study, groups=np.repeat([*"AB"], 3), participants=pd.DataFrame())
    found = group_difference(study, n_permutations=1999)
    orders = Shuffler(study.participants).shuffles(range(2000), 0)
    floor = np.isin((orders[:, :3] < 3).sum(axis=1), [0, 3]).mean()  # about 2 in 20
    assert found.edges.p.min() == pytest.approx(floor)
    assert found.regions.p.min() >= floor
    assert found.edges.p_adjusted.min() >= floor


def test_workers_and_a_dask_cluster_change_nothing(cohort):
    distributed = pytest.importorskip("distributed")
    study = cohort(effect=2)
    alone = group_difference(study, ["age"], n_permutations=600)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, processes=False, **options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        shared = group_difference(study, ["age"], n_permutations=600, n_jobs=-1)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(alone, name), getattr(shared, name), check_exact=True)
    reseeded = group_difference(study, ["age"], n_permutations=600, random_state=1)
    assert (reseeded.edges.p != alone.edges.p).any()


def test_memory_stays_within_three_times_the_input(cohort):
    study = cohort(30, 400)
    tracemalloc.start()
    group_difference(study, ["age"], n_permutations=60)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert study.networks.nbytes + peak < 3 * study.networks.nbytes


@pytest.mark.parametrize(
    ("columns", "covariates", "message"),
    [
        ({}, ["iq"], "no covariate 'iq' among the participants' columns: site, age, sex"),
        ({"iq": [np.nan, *range(59)]}, ["iq"], "'iq' is missing for s000"),
        ({"iq": ["high", *range(59)]}, ["iq"], "'iq' must be a number, but found high"),
        ({"iq": [np.inf, *range(59)]}, ["iq"], "'iq' must be a number, but found inf"),
        ({"iq": 100}, ["iq"], "'iq' is constant"),
        ({"days": lambda t: 365 * t.age}, ["age", "days"], "'days' is collinear with site, age"),
        ({"scanner": lambda t: t.site == "x"}, ["scanner"], "'scanner' is collinear with site"),
        ({}, ["age:curve"], "Write age, or one of age:category, age:number"),
        ({"site": np.arange(60) % 3}, ["site:number"], "site can only be a category"),
        ({"name": lambda t: t.index}, ["name"], "'name' the model has 62 terms"),
        ({}, ["age", "label"], "'label' is collinear with the groups"),
    ],
)
def test_a_bad_covariate_is_named(cohort, columns, covariates, message):
    study = cohort()
    people = study.participants.assign(**columns, label=study.groups)
    with pytest.raises(ValueError, match=message):
        group_difference(replace(study, participants=people), covariates)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: group_difference(s.networks), "needs a Study"),
        (lambda s: group_difference([s, s]), "different hemispheres"),
        (lambda s: group_difference([s[:30], replace(s[30:], hemisphere="rh")]), "in common"),
        (
            lambda s: group_difference([s, replace(s, hemisphere="rh", groups=s.groups[::-1])]),
            "same group",
        ),
        (lambda s: group_difference(s, threshold=0), "threshold"),
        (lambda s: group_difference(s, n_permutations=0), "n_permutations"),
        (lambda s: group_difference(s, n_permutations=10**13), "memory"),
        (lambda s: group_difference(s, groups=["A"]), "two or more"),
        (lambda s: group_difference(replace(s, groups=np.repeat([*"AB"], [1, 59]))), "too small"),
        (lambda s: cbtlib.association(s, "sex"), "must be a number, but found F, M"),
        (lambda s: cbtlib.association(s, "age", ["age"]), "collinear with the variable 'age'"),
        (lambda s: cbtlib.paired_difference(s[:30], s[30:]), "both scans, but found 0"),
        (lambda s: cbtlib.paired_difference(s, s[[0, 0, 1, 2]]), "s000 twice"),
        (lambda s: cbtlib.paired_difference(s, replace(s, hemisphere="rh")), "hemisphere is lh"),
    ],
)
def test_bad_input_is_named(cohort, call, message):
    with pytest.raises(ValueError, match=message):
        call(cohort())
