"""Criterion 2: do two groups' templates point at the regions that a classifier relies on?"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cbtlib._runtime import parallel
from cbtlib.arrays import Array, Networks, require_whole
from cbtlib.evaluation import statistics
from cbtlib.evaluation.criterion import TWO_GROUPS, Criterion, Frames, Rows, Run
from cbtlib.evaluation.folds import EVERYONE, Selection
from cbtlib.evaluation.mkl_svm import N_SPLITS, mkl_svm_scores
from cbtlib.evaluation.panels import AS_IS, SCALINGS, Panel, fit_panels, paired_groups, tidy
from cbtlib.evaluation.subsamples import in_halves

LEARNER = "MKL-SVM"


def region_scores(first: Array, second: Array) -> Array:
    """Row sums of ``Σ |A - B|`` over all pairs from two stacks (..., templates, regions, regions).

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation.biomarkers import region_scores
    >>> first = np.array([[[0, 1, 2], [1, 0, 3], [2, 3, 0]]])
    >>> region_scores(first, 2 * first)
    array([3, 4, 5])
    """
    each = np.moveaxis(first, -3, 0)[..., None, :, :]
    return np.sum([np.abs(template - second).sum(axis=(-3, -1)) for template in each], axis=0)


def top_membership(scores: Array, k: int) -> Array:
    """1 for regions among the `k` highest and 0 for the rest; tied regions share their places."""
    largest = np.abs(scores).max(axis=-1, keepdims=True)
    rounded = np.round(scores / np.where(largest > 0, largest, 1), 10)
    cut = np.sort(rounded, axis=-1)[..., [-k]]
    above, tied = rounded > cut, rounded == cut
    places_left = k - above.sum(axis=-1, keepdims=True)
    return above + tied * places_left / tied.sum(axis=-1, keepdims=True)


def overlap(first: Array, second: Array, k: int) -> Array:
    """Per cent of the top `k` regions that two scorings share, averaged over ways to break ties.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation.biomarkers import overlap
    >>> float(overlap(np.array([4, 3, 2, 1]), np.array([9, 0, 8, 0]), k=2))
    50.0
    """
    return 100 * np.sum(top_membership(first, k) * top_membership(second, k), axis=-1) / k


def list_lengths(n_regions: int) -> list[int]:
    """The survey's k = 10, 15, 20, 25, as far as they leave some region off the list."""
    return [k for k in (10, 15, 20, 25) if k < n_regions] or [n_regions // 2]


def chance(k: Array, n_regions: int) -> tuple[Array, Array, Array]:
    """Overlap of two random lists, in per cent: the mean and the central 95 % range."""
    low, high = stats.hypergeom.interval(0.95, n_regions, k, k)
    return 100 * k / n_regions, 100 * low / k, 100 * high / k


def above_chance(first: Array, second: Array) -> Array:
    """The `overlap` of two scorings less that of random lists, averaged over `list_lengths`."""
    n_regions = first.shape[-1]
    excess = [overlap(first, second, k) - 100 * k / n_regions for k in list_lengths(n_regions)]
    return np.mean(excess, axis=0)


def _learn_one_split(
    source: Networks, first: Array, second: Array, view: int, seed: int, standardise: bool
) -> Array:
    a, b = (source[subjects, :, :, view] for subjects in (first, second))
    return mkl_svm_scores(a, b, random_state=seed, n_splits=1, standardise=standardise)


def _compute(panels: list[Panel], run: Run) -> Iterator[Frames]:
    n_splits, n_resamples = run.settings["n_splits"], run.settings["n_resamples"]
    require_whole("n_splits", n_splits)
    require_whole("n_resamples", n_resamples, 0)
    seed = run.settings["learner_seed"]
    sequence = np.random.SeedSequence(run.random_state if seed is None else seed)
    seeds = sequence.generate_state(n_splits).tolist()
    pairs = list(paired_groups(panels))
    learners = _learn([(a.everyone, b.everyone) for a, b in pairs], seeds, run)
    half_seeds = sequence.generate_state(n_resamples).tolist()
    # The halves share out as many splits as the whole groups get.
    few_seeds = seeds[: math.ceil(n_splits / max(n_resamples, 1))]
    for (a, b), learner in zip(pairs, learners, strict=True):
        yield _frames(a, b, learner, _resampled(a, b, half_seeds, few_seeds, run))


def _learn(pairs: list[tuple[Selection, Selection]], seeds: list[int], run: Run) -> list[Array]:
    """The learner's region scores for each pair of samples: summed over views, mean over seeds."""
    # Each view has a learner of its own, which the families share.
    tasks: dict[Any, tuple[Any, ...]] = {}
    wanted = []
    for a, b in pairs:
        people = id(a.source), a.subjects.tobytes(), b.subjects.tobytes()
        keys = []
        for view, seed in product(a.view_positions, seeds):
            keys.append((people, view, seed))
            samples = a.source, a.subjects, b.subjects
            tasks[keys[-1]] = (*samples, view, seed, run.settings["standardise"])
        wanted.append(keys)
    scores = parallel.run(
        _learn_one_split, tasks.values(), run.n_jobs, "Training the MKL-SVM", carried=True
    )
    learnt = dict(zip(tasks, scores, strict=True))
    return [np.sum([learnt[key] for key in keys], axis=0) / len(seeds) for keys in wanted]


def _resampled(
    first: Panel, second: Panel, half_seeds: list[int], split_seeds: list[int], run: Run
) -> Array:
    """The overlap above chance with everything refitted to random halves of both groups.

    The axes are (scalings, methods, halves). A method that cannot be fitted to a half gets NaN.
    """
    found = np.full((len(SCALINGS), len(first.methods), len(half_seeds)), np.nan)
    fewest = min(len(first.participants), len(second.participants))
    if not half_seeds or fewest < 4:  # The learner needs two people from each group.
        return found
    halved = [in_halves(first, half_seeds), in_halves(second, half_seeds)]
    (a, failed_in_a), (b, failed_in_b) = fit_panels(halved, run.n_jobs)
    a, b = a.without(failed_in_b), b.without(failed_in_a)
    if a.methods:
        samples = [(x.training, y.training) for x, y in zip(a.folds, b.folds, strict=True)]
        learners = np.array(_learn(samples, split_seeds, run))
        scores = np.abs(a.templates() - b.templates()).sum(axis=(-3, -1))  # over layers and rows
        fitted = [name in a.methods for name in first.methods]
        found[:, fitted] = above_chance(scores, learners)
    return found


def _frames(first: Panel, second: Panel, learner: Array, resampled: Array) -> Frames:
    """The frames of one pair of groups, given the learner's score for each region."""
    key = first.key | {"group": f"{first.key['group']} vs {second.key['group']}"}
    names, regions = list(first.methods), first.regions
    a, b = (panel.templates()[:, :, :-1].swapaxes(2, 3) for panel in (first, second))
    scores = region_scores(a, b).sum(axis=2)
    lengths = list_lengths(len(regions))
    expected, low, high = chance(np.array(lengths), len(regions))
    everyone = np.concatenate([scores, np.broadcast_to(learner, (2, 1, len(regions)))], axis=1)
    halves = [str(number + 1) for number in range(resampled.shape[-1])]
    return {
        "biomarkers": tidy(
            key,
            {"scaling": SCALINGS, "method": names, "k": lengths},
            overlap=np.stack([overlap(scores, learner, k) for k in lengths], axis=-1),
            chance=expected,
            chance_low=low,
            chance_high=high,
        ),
        "region_scores": tidy(
            key,
            {"scaling": SCALINGS, "method": [*names, LEARNER], "region": regions},
            score=everyone,
            rank=stats.rankdata(-everyone, method="min", axis=-1).astype(int),
        ),
        "overlap_resamples": tidy(
            key,
            {"scaling": SCALINGS, "method": names, "fold": [*halves, EVERYONE]},
            above_chance=np.dstack([resampled, above_chance(scores, learner)]),
        ),
    }


def _scores(rows: Rows) -> pd.DataFrame:
    return rows("overlap_resamples").rename(columns={"above_chance": "score"})


BIOMARKERS = Criterion(
    name="biomarkers",
    title="Biomarkers",
    unit="overlap above chance, points",
    best="highest in overlap with the MKL-SVM",
    higher_is_better=True,
    scaling=AS_IS,
    frames=("biomarkers", "region_scores", "overlap_resamples"),
    compute=_compute,
    scores=_scores,
    needs=(TWO_GROUPS,),
    settings={"n_splits": N_SPLITS, "standardise": True, "learner_seed": None, "n_resamples": 8},
    estimate=statistics.over_halves,
)
