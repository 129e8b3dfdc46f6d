from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cbtlib
from cbtlib.analysis.shuffles import Shuffler

TESTS = [
    lambda study: cbtlib.permutation_test("mean", study, n_permutations=19),
    lambda study: cbtlib.group_difference(study, n_permutations=19),
]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from([*"abcdef", None])), min_size=1))
def test_nobody_changes_site_or_leaves_their_family(rows):
    people = pd.DataFrame(rows, columns=["site", "family"])
    shuffler = Shuffler(people)
    family = people.family.to_numpy(object, na_value=None)
    related = (family[:, None] == family) & pd.notna(family) | np.eye(len(rows), dtype=bool)
    orders = shuffler.shuffles(range(8), 0)
    for order, counts in zip(orders, shuffler.resamples(range(8), 0), strict=True):
        assert sorted(order) == list(range(len(rows)))
        assert (people.site.to_numpy()[order] == people.site).all()
        assert (related[np.ix_(order, order)] == related).all()
        assert (counts[:, None] == counts)[related].all()
    np.testing.assert_array_equal(shuffler.shuffles(range(3, 8), 0), orders[3:])


def test_every_allowed_order_is_equally_likely():
    # Two pairs can swap, and each can turn round; so can the two who are alone: 2 * 4 * 2 orders.
    people = pd.DataFrame({"family": ["a", "b", None, "a", "c", "b"]})
    seen = Counter(map(tuple, Shuffler(people).shuffles(range(1, 4001), 0)))
    assert len(seen) == 16
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


def test_only_like_families_and_like_members_are_swapped():
    zygosity = np.array(["MZ", "MZ", "MZ", "MZ", "DZ", "DZ", "MZ", None, "MZ", "MZ", "DZ"])
    people = pd.DataFrame({"family": [*"aabbccdddef"], "zygosity": zygosity})
    orders = Shuffler(people).shuffles(range(200), 0)
    assert (zygosity[orders[:, :9]] == zygosity[:9]).all()
    assert set(orders[:, 0]) == {0, 1, 2, 3}
    assert set(orders[:, 9]) == {9, 10}  # without their twins, they are alike
    assert "like zygosity" in Shuffler(people).of_shuffles()


def test_groups_that_no_shuffle_can_mix_are_refused_unless_they_are_the_zygosities():
    people = pd.DataFrame({"family": [*"aabbccdd"], "zygosity": np.repeat(["MZ", "DZ"], 4)})
    with pytest.raises(ValueError, match="no kind of family in common"):
        Shuffler(people, np.repeat([*"AB"], 4))
    assert not Shuffler(people, people.zygosity.to_numpy(str)).by_zygosity


def test_a_resample_keeps_each_sites_size():
    counts = Shuffler(pd.DataFrame({"site": list("xyyxy")})).resamples(range(2000), 0)
    assert (counts[:, [0, 3]].sum(axis=1) == 2).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.06)


@pytest.mark.parametrize("test", TESTS)
def test_groups_that_coincide_with_sites_are_refused_unless_they_are_the_sites(cohort, test):
    study = cohort()
    site = study.participants.site.to_numpy(str)
    with pytest.raises(ValueError, match="A, B coincide with the sites"):
        test(replace(study, groups=np.where(site == "x", "A", "B")))
    found = test(replace(study, groups=site))
    assert "freely" in (found.shuffled[0] if isinstance(found, pd.DataFrame) else found.notes[0])


def test_a_missing_site_is_named(cohort):
    study = cohort()
    study.participants.loc["s004", "site"] = None
    with pytest.raises(ValueError, match="'site' is missing for s004"):
        cbtlib.bootstrap("mean", study)
    with pytest.raises(ValueError, match="'site' is missing for s004"):
        cbtlib.compare(study, "mean", "centeredness")


def test_permutation_test_is_not_fooled_by_sites(cohort):
    study = cohort(600)
    aware = cbtlib.permutation_test("mean", study, n_permutations=199)
    naive = replace(study, participants=pd.DataFrame())
    assert cbtlib.permutation_test("mean", naive, n_permutations=199).p_adjusted.min() <= 0.01
    assert aware.p_adjusted.min() > 0.05
    assert set(aware.shuffled) == {"within each of 3 sites"}


@pytest.mark.parametrize("estimator", ["mean", "median"])
def test_identical_twins_add_no_certainty(cohort, estimator):
    single = replace(cohort(30), participants=pd.DataFrame())
    twins = single[np.repeat(range(30), 2)]
    twins.participants["family"] = twins.subjects
    once, twice = (cbtlib.bootstrap(estimator, study, 200) for study in (single, twins))
    np.testing.assert_allclose(once, twice, atol=1e-12)
    assert (once.resampled, twice.resampled) == ("freely", "with each of 30 families kept whole")


def test_the_median_of_a_resample_that_outgrows_the_study(cohort):
    class Own:
        def fit(self, X):
            self.template_ = np.median(X, axis=(0, 3))

    study = cohort(126)  # 252 values for each edge: a larger resample no longer fits in a byte
    study.participants["family"] = np.minimum(np.arange(126), 80)
    fast, slow = (cbtlib.bootstrap(estimator, study, 30) for estimator in ("median", Own()))
    np.testing.assert_allclose(fast, slow)


def test_a_template_for_each_view(cohort):
    study, per_view = cohort(20), cbtlib.methods.PerView(cbtlib.methods.Mean())
    area = replace(study, networks=study.networks[..., 1:], views=("area",))
    both, alone = cbtlib.bootstrap(per_view, study, 20), cbtlib.bootstrap("mean", area, 20)
    np.testing.assert_allclose(np.array(both)[..., 1], alone)
    a, b = (study.networks[study.groups == group].mean(axis=0) for group in "AB")
    scores = cbtlib.permutation_test(per_view, study, n_permutations=3).score
    np.testing.assert_allclose(scores, np.abs(a - b).sum(axis=(1, 2)))
