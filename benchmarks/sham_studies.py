"""How often the tests find something in sham studies, and how often they find what was planted.

A sham study puts real people into made-up groups, so every finding is false. Run it with
``python -m benchmarks.sham_studies [N_STUDIES]``; it prints the tables of docs/group-studies.md.
"""

import sys
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from nilearn.mass_univariate import permuted_ols

import cbtlib
from benchmarks.race import header, row
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation import folds

TABLES = ("edges", "regions", "components", "values")
#: With the real labelling there are 100, so a p-value can be exactly 5%.
N_SHUFFLES = 99


@cache
def cortex():
    """The left hemisphere's thickness in ABIDE: 34 regions and 561 edges."""
    return cbtlib.load("abide", sites="all", measures=["thickness"])


@cache
def controls():
    return cortex()[cortex().groups == "control"]


@cache
def functional():
    """The 561 correlations among the first 34 regions of ABIDE's resting-state scans."""
    study = cbtlib.load("abide-fmri", negative="keep")
    networks = study.networks[:, :34, :34]
    return replace(study, networks=networks, regions=study.regions[:34], coordinates=None)


@cache
def twins(session=1):
    return cbtlib.load("qtim", measures=["thickness"], session=session)


def draw(study, rng, n, columns=()):
    """`n` people at random, who keep only these columns of the participants."""
    some = study[rng.choice(len(study.subjects), n, replace=False)]
    return replace(some, participants=some.participants[list(columns)].copy())


def grouped(study, in_a):
    return replace(study, groups=np.where(in_a, "A", "B"))


def stretched(sham, population, ratios):
    """Each person's distance from the population's mean, times their ratio.

    Edges and values are stretched apart, because wider values would truly raise the mean edge.
    """
    changed = {}
    for name in ("networks", "regional_values"):
        if getattr(sham, name) is not None:
            mean = getattr(population, name).mean(axis=0)
            gaps = getattr(sham, name) - mean
            changed[name] = mean + (ratios * gaps.T).T
    return replace(sham, **changed)


def tested(study, rng, covariates=()):
    seed = int(rng.integers(2**32))
    return cbtlib.group_difference(study, covariates, n_permutations=N_SHUFFLES, random_state=seed)


def unequal_spread(source, n_a, n_b, ratio, rng, covariates=()):
    in_a = np.arange(n_a + n_b) < n_a
    sham = grouped(draw(source(), rng, n_a + n_b, covariates), in_a)
    return tested(stretched(sham, source(), np.where(in_a, ratio, 1)), rng, covariates)


def spread_in_some_edges(rng):
    """A fifth of the edges vary twice as much in the small group, and the others alike."""
    in_a = np.arange(100) < 20
    sham = replace(grouped(draw(controls(), rng, 100), in_a), regional_values=None)
    wider = stretched(sham, controls(), np.where(in_a, 2, 1))
    chosen = from_upper(rng.random(561) < 0.2)[..., None]
    return tested(replace(sham, networks=np.where(chosen, wider.networks, sham.networks)), rng)


def unequal_ages(rng):
    """The older half of the people mostly go to A."""
    sham = draw(controls(), rng, 300, ["site", "age"])
    age = sham.participants.age
    in_a = rng.random(300) < np.where(age > age.median(), 0.9, 0.1)
    return tested(grouped(sham, in_a), rng, ["age"])


def coded_scanners(rng):
    """Three sites, known only by the codes 1, 2 and 3, of which the second sends most to A."""
    site = cortex().participants.site
    codes = site.map({"NYU": 1, "UM_1": 2, "USM": 3})
    known = replace(cortex(), participants=pd.DataFrame({"machine": codes}))
    sham = draw(known[codes.notna().to_numpy()], rng, 90, ["machine"])
    in_a = rng.random(90) < np.where(sham.participants.machine == 2, 0.8, 0.2)
    return tested(grouped(sham, in_a), rng, ["machine"])


def unequal_sites(rng):
    """Half of the sites send four people in five to A, and the others one in five."""
    sham = draw(controls(), rng, 150, ["site", "age", "sex"])
    site = pd.factorize(sham.participants.site)[0]
    chances = rng.permutation(np.resize([0.8, 0.2], site.max() + 1))
    return tested(grouped(sham, rng.random(150) < chances[site]), rng, ["age", "sex"])


def whole_families(rng):
    family = pd.factorize(twins().participants.family)[0]
    places = rng.permutation(family.max() + 1)[family]
    return tested(grouped(twins(), places < 30)[places < 90], rng, ["age", "sex"])


def skewed_number(rng):
    """A made-up score with a long tail. The spread doubles from its lowest to its highest."""
    sham, score = draw(controls(), rng, 100), rng.exponential(size=100)
    sham.participants["score"] = score
    sham = stretched(sham, controls(), 1 + score / score.max())
    seed = int(rng.integers(2**32))
    return cbtlib.association(sham, "score", n_permutations=N_SHUFFLES, random_state=seed)


@cache
def both_scans():
    first, second = twins(1), twins(2)
    second = second[np.isin(second.subjects, first.subjects)]
    return first[pd.Index(first.subjects).get_indexer(second.subjects)], second


def swapped_scans(rng):
    """Forty people's two scans, in an order that is drawn by lot for each family."""
    chosen = rng.choice(len(both_scans()[0].subjects), 40, replace=False)
    first, second = (scans[chosen] for scans in both_scans())
    family = pd.factorize(first.participants.family)[0]
    swap = (rng.random(40) < 0.5)[family, None, None]
    before = first.with_values(np.where(swap, second.regional_values, first.regional_values))
    after = first.with_values(np.where(swap, first.regional_values, second.regional_values))
    seed = int(rng.integers(2**32))
    return cbtlib.paired_difference(before, after, N_SHUFFLES, random_state=seed)


def kinds_of_sham():
    kinds = {}
    for name, source in [("thickness", controls), ("fMRI", functional)]:
        for ratio in (1, 1.5, 2):
            title = f"20 against 80, SD ratio {ratio}, {name}"
            kinds[title] = partial(unequal_spread, source, 20, 80, ratio)
    return kinds | {
        "20 against 80, SD ratio 0.5": partial(unequal_spread, controls, 20, 80, 0.5),
        "20 against 80, SD ratio 2 in a fifth of the edges": spread_in_some_edges,
        "30 against 120, SD ratio 2, with site, age and sex": partial(
            unequal_spread, controls, 30, 120, 2, covariates=["site", "age", "sex"]
        ),
        "10 against 30, SD ratio 2": partial(unequal_spread, controls, 10, 30, 2),
        "50 against 50, SD ratio 2": partial(unequal_spread, controls, 50, 50, 2),
        "10 against 10, with age": partial(unequal_spread, controls, 10, 10, 1, covariates=["age"]),
        "300 in groups that differ in age": unequal_ages,
        "90 on scanners coded 1, 2, 3": coded_scanners,
        "150 from sites that lean 80/20": unequal_sites,
        "90 families of QTIM": whole_families,
        "Association in 100, with a spread that doubles": skewed_number,
        "40 pairs of QTIM's scans, in random order": swapped_scans,
    }


def per_cent(outcomes):
    return f"{100 * np.mean(outcomes):.1f}"


def level(n_studies):
    header("Sham studies with a finding (%)", *map(str.capitalize, TABLES))
    for title, run in kinds_of_sham().items():
        outcomes = {name: [] for name in TABLES}
        for seed in range(n_studies):
            found = run(np.random.default_rng(seed))
            for name in TABLES:
                outcomes[name].append((getattr(found, name).p_adjusted <= 0.05).any())
        cells = [per_cent(outcomes[name]) for name in TABLES]
        row(title, *cells[:-1], cells[-1] if len(found.values) else "")


def planted_edges(source, n_a, n_b, rng):
    """Ten edges move by 0.7 SD in A, up or down. Do we find one, and does a pooled t?"""
    in_a = np.arange(n_a + n_b) < n_a
    sham = replace(grouped(draw(source(), rng, n_a + n_b), in_a), regional_values=None)
    moved = rng.permutation(561) < 10
    shift = 0.7 * rng.choice([-1, 1]) * moved * upper(source().networks[..., 0]).std(axis=0)
    edges = upper(sham.networks[..., 0]) + np.outer(in_a, shift)
    ours = tested(replace(sham, networks=from_upper(edges)[..., None]), rng).edges.p_adjusted
    pooled = permuted_ols(
        1.0 * in_a[:, None], edges, n_perm=N_SHUFFLES, random_state=rng.integers(2**32)
    )
    theirs = 10 ** -pooled["logp_max_t"][0]
    return ours[moved].min() <= 0.05, theirs[moved].min() <= 0.05 + 1e-9


def power(n_studies):
    header("Studies that find a planted edge (%)", "cbtlib", "Pooled t (nilearn)")
    for n_a, n_b in [(50, 50), (35, 65), (20, 80)]:
        for name, source in [("thickness", controls), ("fMRI", functional)]:
            rngs = map(np.random.default_rng, range(n_studies))
            ours, theirs = np.transpose([planted_edges(source, n_a, n_b, rng) for rng in rngs])
            row(f"{n_a} against {n_b}, {name}", per_cent(ours), per_cent(theirs))


def reference():
    """ABIDE's sound scans, each scored by a reference of the other four folds."""
    study = cbtlib.load("abide", sites="all")
    study = study[(study.participants.failed_scan == "no").to_numpy()]
    fold = folds.split(study.groups, study.participants, 5, random_state=0)
    factors = np.where(np.isin(study.views, ["thickness", "volume"]), 0.8, 1)
    versions = [study, study.with_values(study.regional_values * factors)]
    header("Above the 95th percentile (%)", "As measured", "Thickness and volume a fifth lower")
    for covariates in (["age", "sex"], []):
        flagged = np.zeros((2, len(fold)), bool)
        for k in range(5):
            fitted = cbtlib.Reference(covariates).fit(study[fold != k], pool=True)
            flagged[:, fold == k] = [fitted.score(v[fold == k]).percentile > 95 for v in versions]
        row("By default" if covariates else "With site alone", *map(per_cent, flagged))


if __name__ == "__main__":
    n_studies = int(sys.argv[1]) if sys.argv[1:] else 400
    for table in (partial(level, n_studies), partial(power, n_studies), reference):
        table()
        print()
