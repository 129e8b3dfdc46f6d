import tracemalloc
from dataclasses import replace

import bct
import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from nilearn.mass_univariate import permuted_ols
from statsmodels.stats.multitest import multipletests

import cbtlib
from cbtlib import group_difference
from cbtlib.analysis.shuffles import Shuffler, step_down
from cbtlib.arrays import from_upper, upper, views_first

TABLES = ("edges", "regions", "components")


def edges_of(study):
    return upper(views_first(study.networks * study.view_scales)).reshape(len(study.subjects), -1)


def by_statsmodels(study, values):
    table = study.participants.assign(y=values, A=1.0 * (study.groups == "A"))
    fit = smf.ols("y ~ A + site + age + sex", table).fit()
    return [fit.params.A, fit.params.A / np.sqrt(fit.scale), fit.tvalues.A]


def test_effects_match_statsmodels_in_the_files_units(cohort):
    study = cohort(effect=2)
    found = group_difference(study, ["age", "sex"], n_permutations=99)
    wanted = [by_statsmodels(study, edge) for edge in edges_of(study).T]
    np.testing.assert_allclose(found.edges[["difference", "d", "t"]], wanted)
    assert found.edges.loc[16, ["view", "region", "to"]].tolist() == ["area", "r0", "r2"]
    np.testing.assert_allclose(found.edges.q, multipletests(found.edges.p, method="fdr_bh")[1])

    first = found.regions.iloc[0]
    assert (first.region, first["view"]) == ("r0", "thickness")
    mean_edge = 7 * study.networks[:, 0, 1:, 0].mean(axis=1)
    assert first[["difference", "d", "t"]].tolist() == pytest.approx(
        by_statsmodels(study, mean_edge)
    )
    assert first.value_d == pytest.approx(by_statsmodels(study, study.regional_values[:, 0, 0])[1])
    assert "adjusted for site, age, sex; subjects were shuffled within each of 3 sites" in str(
        found
    )


def test_p_values_equal_freedman_and_lanes_recipe_followed_literally(cohort):
    study = cohort(48, effect=1)
    study.participants["family"] = [f"{i % 3}-{i // 6}" if i < 36 else None for i in range(48)]
    found = group_difference(study, "age,sex", n_permutations=299, threshold=1.5)

    y = edges_of(study)
    z = np.c_[np.ones(48), pd.get_dummies(study.participants.iloc[:, :3], drop_first=True)]
    z = z.astype(float)
    x, fitted = np.c_[z, study.groups == "A"], z @ np.linalg.lstsq(z, y)[0]
    t = []
    for order in Shuffler(study.participants).shuffles(range(300), 0):
        beta, squares, *_ = np.linalg.lstsq(x, fitted + (y - fitted)[order.argsort()])
        t.append(abs(beta[-1]) / np.sqrt(squares / 42 * np.linalg.inv(x.T @ x)[-1, -1]))
    t = np.array(t)
    np.testing.assert_allclose(found.edges.p, (t >= t[0]).mean(axis=0))
    np.testing.assert_allclose(found.edges.p_adjusted, (t.max(1)[:, None] >= t[0]).mean(axis=0))

    scores = from_upper((t**2 / (t**2 + 42)).reshape(300, 2, 15)).sum(axis=(1, 3)) / 10
    np.testing.assert_allclose(found.regions.score, scores[0], rtol=1e-5)
    standard = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    np.testing.assert_allclose(found.regions.p_adjusted, step_down(standard))

    def most_edges(graph):
        labels = bct.get_components(graph)[0]
        return max(graph[labels == label].sum() / 2 for label in labels)

    graphs = from_upper(1 * (t > 1.5).reshape(300, 2, 15))
    most = np.array([max(map(most_edges, views)) for views in graphs])
    wanted = [(most >= size).mean() for size in found.components.n_edges]
    assert wanted and found.components.p_adjusted.tolist() == pytest.approx(wanted)


def test_the_family_wise_p_agrees_with_nilearn(cohort):
    study = cohort(effect=1.5)
    study = replace(study, participants=study.participants[["age"]])
    ours = group_difference(study, ["age"], n_permutations=3000).edges
    tested, age = 1.0 * (study.groups == "A"), study.participants.to_numpy()
    theirs = permuted_ols(
        tested[:, None], edges_of(study), age, n_perm=3000, random_state=0, output_type="dict"
    )
    np.testing.assert_allclose(ours.t, theirs["t"][0])
    np.testing.assert_allclose(ours.p_adjusted, 10 ** -theirs["logp_max_t"][0], atol=0.04)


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
    assert "adjusted for site, age, sex;" in typed.notes[0]
    adjusted = cbtlib.analysis.Adjust(at={"Age": 12}).fit(study).transform(study)
    assert adjusted.choices == ("values were adjusted to age 12",)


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
    ],
)
def test_bad_input_is_named(cohort, call, message):
    with pytest.raises(ValueError, match=message):
        call(cohort())
