"""Experiments on simulated subjects, where the right answer is known."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cbtlib._runtime import parallel
from cbtlib.arrays import Array, Networks, layers, upper
from cbtlib.data import Study, simulate
from cbtlib.evaluation.biomarkers import LEARNER, region_scores, top_membership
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
) -> Iterator[tuple[dict[str, str], Array]]:
    """For each method and family, its labels and its (samples, layers, regions, regions)."""
    for family, entrants in by_family(named(methods), len(_reference().views)).items():
        inputs = [networks[..., _views(family)] for networks in samples]
        fits = iter(fit_templates(product(entrants.values(), inputs), n_jobs))
        for name in entrants:
            yield (
                {"family": family, "method": name},
                np.array([layers(next(fits)) for _ in samples]),
            )


def _views(family: str) -> slice:
    return _reference().views_for(multi_view=family != SINGLE_VIEW)


def _learnt(first: Networks, second: Networks) -> Array:
    return np.array(
        [mkl_svm_scores(first[..., v], second[..., v], n_splits=1) for v in range(first.shape[3])]
    )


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
    frames = []
    for draw in range(n_draws):
        # New regions every time: otherwise a method that favours noisy regions could be lucky.
        planted = np.random.default_rng(draw).choice(regions, N_PLANTED, replace=False)
        controls = {n: sample(n, 2 * draw) for n, _ in designs}
        cases = [sample(n, 2 * draw + 1, effect, planted=planted) for n, effect in designs]
        control_of = [list(controls).index(n) for n, _ in designs]
        scores = [
            (key, region_scores(fits[control_of, :, None], fits[len(controls) :, :, None]).sum(1))
            for key, fits in _templates(methods, [*controls.values(), *cases], n_jobs)
        ]
        if learner:
            pairs = [(controls[n], case) for (n, _), case in zip(designs, cases, strict=True)]
            by_view = np.array(parallel.run(_learnt, pairs, n_jobs, "Training the MKL-SVM"))
            scores += [
                ({"family": family, "method": LEARNER}, by_view[:, _views(family)].sum(axis=1))
                for family in FAMILIES
            ]
        sizes, effects = zip(*designs, strict=True)
        frame = tidy(
            {},
            {"entry": range(len(scores)), "n_subjects": sizes, "region": regions},
            effect=np.array(effects, float)[:, None],
            draw=draw,
            planted=np.isin(regions, planted),
            top=top_membership(np.array([score for _, score in scores]), N_PLANTED),
        )
        keys = pd.DataFrame([key for key, _ in scores]).loc[frame.pop("entry")]
        frames.append(keys.reset_index(drop=True).join(frame))
    return pd.concat(frames, ignore_index=True)


def outlier_shift(
    methods: Methods, share: float, n_draws: int, n_subjects: int = 60, n_jobs: int | None = 1
) -> pd.DataFrame:
    """How far a template moves when a `share` of its subjects' scans fail.

    The ``shift`` is the Frobenius distance moved, over the distance to the same method's template
    of a second, clean sample. At 1, the outliers matter as much as recruiting new subjects.
    """
    samples = [
        networks
        for draw in range(n_draws)
        for networks in (
            sample(n_subjects, 2 * draw),
            sample(n_subjects, 2 * draw, outliers=share),
            sample(n_subjects, 2 * draw + 1),
        )
    ]
    frames = []
    for key, fits in _templates(methods, samples, n_jobs):
        flat = fits.reshape(len(fits), -1)
        moved, usual = (np.linalg.norm(flat[k::3] - flat[::3], axis=1) for k in (1, 2))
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
    for key, fits in _templates(methods, samples, n_jobs):
        # Measured from the third subtype, the weights sum to 1.
        edges = upper(fits - fits[2]).reshape(len(fits), -1)
        weights = np.linalg.lstsq(edges[:2].T, edges[3:].T)[0]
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
    """Wilson's 95 % interval for a rate.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation.planted import rate_interval
    >>> np.round(rate_interval(np.array(5), 10), 3)
    array([0.237, 0.763])
    """
    z = stats.norm.ppf(0.975)
    centre = (successes + z**2 / 2) / (trials + z**2)
    margin = z * np.sqrt(successes * (1 - successes / trials) + z**2 / 4) / (trials + z**2)
    return np.maximum(centre - margin, 0), np.minimum(centre + margin, 1)
