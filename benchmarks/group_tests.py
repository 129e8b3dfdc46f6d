"""The group test, against nilearn's test of edges and bctpy's test of components.

Each peer does one of the four tests that `group_difference` does at once. They pool the groups'
variances and draw other shuffles, so on groups of like size they agree with us only closely.
"""

import io
from contextlib import redirect_stdout
from dataclasses import replace

import bct
import numpy as np
import pandas as pd
from nilearn.mass_univariate import permuted_ols

import cbtlib
from benchmarks.race import REGIONS, Race
from cbtlib.analysis.covariates import Design
from cbtlib.arrays import upper, views_first

COVARIATES = ["site", "age", "sex"]


def edges_race(study, n, who):
    edges = upper(views_first(study.networks)).reshape(len(study.subjects), -1)
    tested = 1.0 * (study.groups == min(study.groups))[:, None]
    covariates = Design.learn(study.participants, COVARIATES).matrix(study.participants)[:, 1:]

    def ours():
        return cbtlib.group_difference(study, COVARIATES, n_permutations=n).edges

    def theirs():
        return permuted_ols(tested, edges, covariates, n_perm=n, random_state=0)

    def agree(ours, theirs):
        close = np.abs(ours.p_adjusted - 10 ** -theirs["logp_max_t"][0]).mean() < 0.01
        return close and np.allclose(ours.t, theirs["t"][0], rtol=0.03)

    work = f"`group_difference`, {who}, three covariates, {n:,} permutations"
    return Race(work, "nilearn's `permuted_ols`", ours, theirs, agree)


def components_race(study, n):
    study = replace(study, networks=study.networks[..., :1], views=study.views[:1])
    first, second = (study.networks[study.groups == group, ..., 0].T for group in "AB")

    def ours():
        return cbtlib.group_difference(study, n_permutations=n)

    def theirs():
        with redirect_stdout(io.StringIO()):
            return bct.nbs_bct(first, second, 3.1, k=n, seed=0)

    def agree(ours, theirs):
        close = abs(ours.components.p_adjusted.min() - theirs[0].min()) < 3 / np.sqrt(n)
        return close and np.array_equal(ours.edges.component > 0, upper(theirs[1]) > 0)

    work = f"Network-based statistic, {n} permutations"
    return Race(work, "bctpy's `nbs_bct`", ours, theirs, agree)


def races():
    study = cbtlib.simulate(200, REGIONS, effect=0.5)
    rng, n = np.random.default_rng(0), len(study.subjects)
    people = study.participants[[]].assign(
        site=rng.choice([*"abcde"], n), age=rng.uniform(8, 40, n), sex=rng.choice([*"FM"], n)
    )
    yield edges_race(replace(study, participants=people), 5000, f"{n} subjects")
    yield edges_race(cbtlib.load("abide", sites="all"), 2000, "all of ABIDE")
    study = cbtlib.simulate(80, REGIONS, effect=1)
    yield components_race(replace(study, participants=pd.DataFrame()), 200)
