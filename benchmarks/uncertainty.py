"""The bootstrap and the permutation test, against SciPy's with a vectorised statistic.

The two draw different resamples, so they agree to within Monte Carlo error.
"""

import numpy as np
from scipy import stats

import cbtlib
from benchmarks.race import Race
from cbtlib.arrays import from_upper, upper, views_first
from cbtlib.evaluation import bootstrap, permutation_test
from cbtlib.evaluation.uncertainty import expanded_tail

BATCH = 20  # keeps SciPy's resampled copies of the data small


def table(name, networks):
    """(views, edges, subjects). A mean can average over the views once, beforehand."""
    edges = np.moveaxis(upper(views_first(networks)), 0, -1)
    return edges.mean(axis=0, keepdims=True) if name == "mean" else edges.copy()


def bootstrap_race(name, networks, n):
    def theirs():
        return stats.bootstrap(
            (table(name, networks),),
            lambda edges, axis: getattr(np, name)(edges, axis=(0, -1)),
            n_resamples=n,
            batch=BATCH,
            axis=-1,
            confidence_level=1 - 2 * expanded_tail(0.95, len(networks)),
            method="percentile",
            random_state=0,
        )

    def agree(ours, theirs):
        gaps = upper(np.array([ours.low, ours.high])) - theirs.confidence_interval
        return np.mean(np.abs(gaps) / theirs.standard_error) < 4 / np.sqrt(n)

    work = f"bootstrap of the {name}, {n} resamples"
    return Race(work, "scipy.stats.bootstrap", lambda: bootstrap(name, networks, n), theirs, agree)


def permutation_race(name, study, n):
    def scores(first, second, axis):
        a, b = (getattr(np, name)(edges, axis=(-3, -1)) for edges in (first, second))
        return from_upper(np.abs(a - b)).sum(axis=-1)

    def theirs():
        groups = [table(name, study.networks[study.groups == group]) for group in "AB"]
        return stats.permutation_test(
            groups,
            scores,
            n_resamples=n,
            batch=BATCH,
            alternative="greater",
            axis=-1,
            random_state=0,
        )

    def ours():
        return permutation_test(name, study, n_permutations=n)

    def agree(ours, theirs):
        close = np.abs(ours.p - theirs.pvalue).max() < 3 / np.sqrt(n)
        return close and np.allclose(ours.score, theirs.statistic)

    work = f"permutation test of the {name}, {n} permutations"
    return Race(work, "scipy.stats.permutation_test", ours, theirs, agree)


def races(size):
    study = cbtlib.simulate(size.of(80), size.regions, effect=0.5)
    for name, n in [("mean", 2000), ("median", 500)]:
        yield bootstrap_race(name, study.networks[study.groups == "A"], n)
        yield permutation_race(name, study, n)
