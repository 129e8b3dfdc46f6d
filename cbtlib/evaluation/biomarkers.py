"""Criterion 2: do two groups' templates point at the regions that a classifier relies on?"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cbtlib._runtime import parallel
from cbtlib.arrays import Array, Networks, require_whole
from cbtlib.evaluation import statistics
from cbtlib.evaluation.criterion import TWO_GROUPS, Criterion, Frames, Rows, Run
from cbtlib.evaluation.mkl_svm import N_SPLITS, mkl_svm_scores
from cbtlib.evaluation.panels import AS_IS, SCALINGS, Panel, tidy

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


def _learn_one_split(
    source: Networks, first: Array, second: Array, view: int, seed: int, standardise: bool
) -> Array:
    a, b = (source[subjects, :, :, view] for subjects in (first, second))
    return mkl_svm_scores(a, b, random_state=seed, n_splits=1, standardise=standardise)


def _compute(panels: list[Panel], run: Run) -> Iterator[Frames]:
    require_whole("n_splits", run.settings["n_splits"])
    seed = run.settings["learner_seed"]
    sequence = np.random.SeedSequence(run.random_state if seed is None else seed)
    seeds = sequence.generate_state(run.settings["n_splits"]).tolist()
    pairs = [
        (a.without(a.methods.keys() - b.methods), b.without(b.methods.keys() - a.methods))
        for a, b in combinations(panels, 2)
        if a.is_beside(b) and a.methods.keys() & b.methods
    ]
    # Each view has a learner of its own, which the families share.
    tasks: dict[Any, tuple[Any, ...]] = {}
    wanted = []
    for a, b in pairs:
        groups = a.everyone.source, a.everyone.subjects, b.everyone.subjects
        names = a.key["study"], a.key["hemisphere"], a.key["group"], b.key["group"]
        mine = {
            (*names, view, seed): (*groups, view, seed, run.settings["standardise"])
            for view in a.everyone.view_positions
            for seed in seeds
        }
        tasks |= mine
        wanted.append(mine)
    scores = parallel.run(_learn_one_split, tasks.values(), run.n_jobs, "Training the MKL-SVM")
    learnt = dict(zip(tasks, scores, strict=True))
    for (a, b), mine in zip(pairs, wanted, strict=True):
        by_view = np.reshape([learnt[task] for task in mine], (-1, len(seeds), len(a.regions)))
        yield _frames(a, b, by_view.sum(axis=0))


def _frames(first: Panel, second: Panel, splits: Array) -> Frames:
    """The frames of one pair of groups, given the learner's scores as (splits, regions)."""
    key = first.key | {"group": f"{first.key['group']} vs {second.key['group']}"}
    names, regions, learner = list(first.methods), first.regions, splits.mean(axis=0)
    a, b = (panel.templates()[:, :, :-1].swapaxes(2, 3) for panel in (first, second))
    scores = region_scores(a, b).sum(axis=2)
    lengths = list_lengths(len(regions))
    expected, low, high = chance(np.array(lengths), len(regions))

    # Each resample leaves out one fold of the subjects, and as large a share of the splits.
    n_folds = a.shape[3]
    by_fold = region_scores(a[..., None, :, :], b[..., None, :, :]).sum(axis=2)
    learners = [
        splits.sum(axis=0) - splits[k::n_folds].sum(axis=0) if len(splits) > 1 else learner
        for k in range(n_folds)
    ]
    resamples = (
        np.concatenate([by_fold, scores[:, :, None]], axis=2),
        np.array([*learners, learner]),
    )
    above_chance = np.mean([overlap(*resamples, k) for k in lengths], axis=0) - expected.mean()

    everyone = np.concatenate([scores, np.broadcast_to(learner, (2, 1, len(regions)))], axis=1)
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
        "overlap_resamples": tidy(key, first.axes, above_chance=above_chance),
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
    settings={"n_splits": N_SPLITS, "standardise": True, "learner_seed": None},
    estimate=statistics.jackknife,
)
