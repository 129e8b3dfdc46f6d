"""Experiments on simulated subjects, where the right answer is known."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cbtlib._runtime import parallel
from cbtlib.arrays import Array, Networks, layers, upper
from cbtlib.data import Study, simulate
from cbtlib.evaluation.biomarkers import LEARNER, top_membership
from cbtlib.evaluation.fitting import (
    FAMILIES,
    SINGLE_VIEW,
    Methods,
    by_family,
    fit_template,
    fit_templates,
    named,
)
from cbtlib.evaluation.mkl_svm import mkl_svm_scores
from cbtlib.evaluation.panels import tidy
from cbtlib.evaluation.uncertainty import bootstrap, permutation_test

N_PLANTED = 5


@cache
def _reference() -> Study:
    return simulate(effect=0)


def sample(n_subjects: int, random_state: int, effect: float = 0, **design: Any) -> Networks:
    """One simulated group. Every sample has the same view scales, so templates can be compared.

    The same `random_state` gives the same people, whatever the `effect` or the `outliers`.

    Examples
    --------
    >>> from cbtlib.evaluation.planted import sample
    >>> sample(3, random_state=0, effect=1, planted=["insula"]).shape
    (3, 34, 34, 4)
    """
    design |= {"effect": effect, "random_state": random_state, "scale_views": False}
    return simulate((0, n_subjects), **design).networks / _reference().view_scales


def _templates(
    methods: Methods, samples: Sequence[Networks], n_jobs: int | None
) -> dict[tuple[str, str], Array]:
    """By family and method, the templates as (samples, layers, regions, regions)."""
    fitted = {}
    for family, entrants in by_family(named(methods), len(_reference().views)).items():
        inputs = [networks[..., _views(family)] for networks in samples]
        fits = iter(fit_templates(product(entrants.values(), inputs), n_jobs))
        for name in entrants:
            fitted[family, name] = np.array([layers(next(fits)) for _ in samples])
    return fitted


def _views(family: str) -> slice:
    return _reference().views_for(multi_view=family != SINGLE_VIEW)


def _learnt(first: Networks, second: Networks) -> Array:
    """The MKL-SVM's scores from one split: (views, regions)."""
    views = range(first.shape[3])
    return np.array([mkl_svm_scores(first[..., v], second[..., v], n_splits=1) for v in views])


def recovery(
    methods: Methods,
    designs: Iterable[tuple[int, float]],
    n_draws: int,
    learner: bool = False,
    n_jobs: int | None = 1,
) -> pd.DataFrame:
    """Plant an effect in five random regions, and see which five each method puts on top.

    Parameters
    ----------
    methods : list or dict
        As in `cbtlib.compare`. Each fits one template per group.
    designs : list of (subjects per group, effect)
    n_draws : int
        Independent studies per design. Designs share a draw's people and planted regions.
    learner : bool
        Also rank the regions with the MKL-SVM, which for speed gets one split of each study.

    Returns
    -------
    DataFrame
        Per ``family``, ``method``, ``n_subjects``, ``effect``, ``draw`` and ``region``: whether it
        is ``planted``, and whether it is on ``top`` (tied regions share a place).

    Examples
    --------
    >>> from cbtlib.evaluation.planted import recovery
    >>> found = recovery(["mean"], [(20, 5.0)], n_draws=1)
    >>> float(found.query("family == 'multi-view' and planted").top.mean())
    1.0
    """
    designs, regions = list(designs), _reference().regions
    rows = []
    for draw in range(n_draws):
        # New regions every time: otherwise a method that favours noisy regions could be lucky.
        planted = np.random.default_rng(draw).choice(regions, N_PLANTED, replace=False)
        controls = [sample(n, 2 * draw) for n, _ in designs]
        cases = [sample(n, 2 * draw + 1, effect, planted=planted) for n, effect in designs]
        scores = _scores(methods, controls, cases, learner, n_jobs)

        is_planted = np.isin(regions, planted)
        for key, by_design in scores.items():
            on_top = top_membership(by_design, N_PLANTED)
            for (n, effect), top in zip(designs, on_top, strict=True):
                for region, was_planted, place in zip(regions, is_planted, top, strict=True):
                    rows.append((*key, n, region, float(effect), draw, was_planted, place))
    columns = ["family", "method", "n_subjects", "region", "effect", "draw", "planted", "top"]
    return pd.DataFrame(rows, columns=columns)


def _scores(
    methods: Methods,
    controls: list[Networks],
    cases: list[Networks],
    learner: bool,
    n_jobs: int | None,
) -> dict[tuple[str, str], Array]:
    """By family and method, each region's score in each pair of groups: (pairs, regions)."""
    # Controls of one size are the same people, so they are fitted once.
    by_size = {len(group): group for group in controls}
    own_control = [list(by_size).index(len(group)) for group in controls]
    scores = {}
    for key, fits in _templates(methods, [*by_size.values(), *cases], n_jobs).items():
        gaps = np.abs(fits[own_control] - fits[len(by_size) :])
        scores[key] = gaps.sum(axis=(1, 3))
    if learner:
        pairs = zip(controls, cases, strict=True)
        found = parallel.run(_learnt, pairs, n_jobs, "Training the MKL-SVM", carried=True)
        for family in FAMILIES:
            scores[family, LEARNER] = np.array(found)[:, _views(family)].sum(axis=1)
    return scores


def outlier_shift(
    methods: Methods, share: float, n_draws: int, n_subjects: int = 60, n_jobs: int | None = 1
) -> pd.DataFrame:
    """How far a template moves when a `share` of its subjects' scans fail.

    The ``shift`` is the Frobenius distance moved, over the distance to the same method's template
    of a second, clean sample. At 1, the outliers matter as much as recruiting new subjects.
    """
    seeds = range(0, 2 * n_draws, 2)
    clean = [sample(n_subjects, seed) for seed in seeds]
    spoilt = [sample(n_subjects, seed, outliers=share) for seed in seeds]
    others = [sample(n_subjects, seed + 1) for seed in seeds]
    frames = []
    for (family, name), fits in _templates(methods, clean + spoilt + others, n_jobs).items():
        of_clean, of_spoilt, of_others = fits.reshape(3, n_draws, -1)
        moved = np.linalg.norm(of_spoilt - of_clean, axis=1)
        usual = np.linalg.norm(of_others - of_clean, axis=1)
        key = {"family": family, "method": name}
        frames.append(tidy(key, {"draw": range(n_draws)}, shift=moved / usual))
    return pd.concat(frames, ignore_index=True)


def majority_weight(
    methods: Methods, share: float, n_draws: int, n_subjects: int = 60, n_jobs: int | None = 1
) -> pd.DataFrame:
    """How much say the commonest of three subtypes has, when it is a `share` of the population.

    Each template is fitted, by least squares, as a mixture of the same method's templates of the
    three pure subtypes. ``weight`` is the commonest one's part in the mixture.
    """
    shares = [share, (1 - share) / 2, (1 - share) / 2]
    # The pure samples share a seed, so their templates differ by subtype and not by chance.
    samples = [sample(n_subjects, 0, subtype_shares=only) for only in np.eye(3)]
    samples += [sample(n_subjects, 1 + draw, subtype_shares=shares) for draw in range(n_draws)]
    frames = []
    for (family, name), fits in _templates(methods, samples, n_jobs).items():
        # Measured from the third subtype, the weights sum to 1.
        edges = upper(fits - fits[2]).reshape(len(fits), -1)
        weights = np.linalg.lstsq(edges[:2].T, edges[3:].T)[0]
        key = {"family": family, "method": name}
        frames.append(tidy(key, {"draw": range(n_draws)}, weight=weights[0]))
    return pd.concat(frames, ignore_index=True)


def coverage(
    estimator: Any,
    population: Networks,
    sizes: Sequence[int],
    n_draws: int,
    n_jobs: int | None = 1,
) -> pd.DataFrame:
    """Draw cohorts from a population, and check `bootstrap` against the population's template.

    Gives, per ``n_subjects`` and ``draw``, the share of edges ``covered`` by their 95 % interval.
    """
    truth = fit_template(estimator, population)
    tasks = [(estimator, population, truth, *cell) for cell in product(sizes, range(n_draws))]
    covered = np.reshape(parallel.run(_covered, tasks, n_jobs, "Bootstrapping"), (-1, n_draws))
    return tidy({}, {"n_subjects": sizes, "draw": range(n_draws)}, covered=covered)


def _covered(estimator: Any, population: Networks, truth: Array, n: int, draw: int) -> float:
    cohort = population[np.random.default_rng([draw, n]).integers(len(population), size=n)]
    found = bootstrap(estimator, cohort, n_resamples=1000, random_state=draw)
    return float(upper((found.low <= truth) & (truth <= found.high)).mean())


def repeated_tests(
    estimator: Any,
    first: Networks,
    second: Networks,
    n_subjects: int,
    n_draws: int,
    n_jobs: int | None = 1,
) -> tuple[Array, Array]:
    """Draw a group from each of two populations and run `permutation_test`, many times.

    Gives the p-values before and after correction, each of shape (draws, regions).
    """
    tasks = [(estimator, first, second, n_subjects, draw) for draw in range(n_draws)]
    p_values = np.array(parallel.run(_tested, tasks, n_jobs, "Testing"))
    return p_values[..., 0], p_values[..., 1]


def _tested(estimator: Any, first: Networks, second: Networks, n: int, draw: int) -> Array:
    rng = np.random.default_rng([draw, n])
    networks = np.concatenate([pool[rng.integers(len(pool), size=n)] for pool in (first, second)])
    subjects, regions, _, views = (np.arange(size).astype(str) for size in networks.shape)
    study = Study(networks, subjects, tuple(regions), tuple(views), np.repeat(["A", "B"], n))
    found = permutation_test(estimator, study, n_permutations=199, random_state=draw)
    return found[["p", "p_adjusted"]].to_numpy()


def rate_interval(successes: Array, trials: Array | int) -> tuple[Array, Array]:
    """Wilson's 95 % interval for each rate. Successes that ties have split are rounded.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation.planted import rate_interval
    >>> np.round(rate_interval(np.array(5), 10), 3)
    array([0.237, 0.763])
    """
    counts, totals = np.broadcast_arrays(successes, trials)
    low, high = np.empty(counts.shape), np.empty(counts.shape)
    for at in np.ndindex(counts.shape):
        test = stats.binomtest(round(float(counts[at])), int(totals[at]))
        low[at], high[at] = test.proportion_ci(method="wilson")
    return low, high
