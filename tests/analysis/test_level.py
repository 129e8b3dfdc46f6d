"""Sham studies, in which every finding is false. benchmarks/sham_studies.py has the real ones."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cbtlib
from cbtlib.arrays import from_upper

N_STUDIES = 100
#: A test that keeps its 5% exceeds this count once in a thousand tries.
MOST_FINDINGS = stats.binom.isf(0.001, N_STUDIES, 0.05)


def study_of(measured, in_a, **columns):
    """A study with 10 regions, whose 45 edges and 10 values are the columns of `measured`."""
    ids = np.arange(len(measured)).astype(str)
    return cbtlib.Study(
        from_upper(measured[:, :45])[..., None],
        ids,
        tuple("abcdefghij"),
        ("v",),
        np.where(in_a, "A", "B"),
        participants=pd.DataFrame(columns, ids),
        regional_values=measured[:, 45:, None],
    )


def skewed(rng, n):
    return np.abs(rng.normal(size=(n, 55))) - np.sqrt(2 / np.pi)


def unequal_spread(rng):
    in_a = np.arange(100) < 20
    return study_of(skewed(rng, 100) * np.where(in_a, 2, 1)[:, None], in_a), []


def sparse_counts(rng):
    counts = rng.poisson(5, (100, 55)) * (rng.random((100, 55)) < np.linspace(0.03, 0.6, 55))
    return study_of(1.0 * counts, np.arange(100) < 20), []


def curved_age(rng):
    age = rng.uniform(5, 60, 100)
    measured = skewed(rng, 100) + 3 * np.exp(-age / 15)[:, None]
    return study_of(measured, rng.random(100) < np.where(age < 15, 0.9, 0.2), age=age), ["age"]


def coded_machines(rng):
    machine = rng.integers(1, 4, 90)
    in_a = rng.random(90) < np.where(machine == 2, 0.8, 0.2)
    return study_of(skewed(rng, 90) + (machine == 2)[:, None], in_a, machine=machine), ["machine"]


def leaning_sites(rng):
    site = rng.integers(6, size=90)
    in_a = rng.random(90) < np.where(site % 2, 0.8, 0.2)
    return study_of(skewed(rng, 90) + rng.normal(size=(6, 55))[site], in_a, site=site), []


def identical_twins_in_one_group(rng):
    family = np.arange(160) // 2
    identical = family < 40
    in_a = (family < 16) | (family >= 76)
    measured = np.where(identical[:, None], skewed(rng, 80)[family], skewed(rng, 160))
    return study_of(measured, in_a, family=family, zygosity=np.where(identical, "MZ", "DZ")), []


def count_findings(test):
    counts = pd.Series(0, ["edges", "regions", "components", "values"])
    for seed in range(N_STUDIES):
        found = test(np.random.default_rng(seed), n_permutations=39, threshold=2, random_state=seed)
        counts += [(getattr(found, name).p_adjusted <= 0.05).any() for name in counts.index]
    return counts


@pytest.mark.parametrize(
    "sham",
    [
        unequal_spread,
        sparse_counts,
        curved_age,
        coded_machines,
        leaning_sites,
        identical_twins_in_one_group,
    ],
)
def test_every_table_keeps_its_level(sham):
    counts = count_findings(lambda rng, **options: cbtlib.group_difference(*sham(rng), **options))
    assert 0 < counts.max() <= MOST_FINDINGS


def test_an_association_keeps_its_level_when_the_spread_grows_with_a_skewed_number():
    def test(rng, **options):
        score = rng.exponential(size=80)
        measured = skewed(rng, 80) * (1 + score / score.max())[:, None]
        return cbtlib.association(study_of(measured, score < 0, score=score), "score", **options)

    assert 0 < count_findings(test).max() <= MOST_FINDINGS


@pytest.mark.parametrize("sham", [curved_age, coded_machines])
def test_these_shams_fool_a_straight_line(sham):
    study, (name,) = sham(np.random.default_rng(0))
    found = cbtlib.group_difference(study, [f"{name}:line"], n_permutations=99)
    assert found.values.p_adjusted.min() <= 0.05


def test_the_test_of_templates_says_that_it_detects_spread():
    in_a = np.arange(100) < 20
    measured = skewed(np.random.default_rng(0), 100) * np.where(in_a, 5, 1)[:, None]
    found = cbtlib.permutation_test("mean", study_of(measured, in_a), n_permutations=99)
    assert found.p_adjusted.min() <= 0.05
    assert "spread" in found.detects[0]
