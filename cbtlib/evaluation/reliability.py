"""Criterion 6, which the survey lacks: would other people, or other scans, give this template?

A template that ignores its subjects is perfectly reliable, so read this beside centeredness.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cbtlib.arrays import Array, require_whole
from cbtlib.data import Study
from cbtlib.evaluation import statistics
from cbtlib.evaluation.centeredness import correlation
from cbtlib.evaluation.criterion import Criterion, Frames, Rows, Run
from cbtlib.evaluation.fitting import Methods, named
from cbtlib.evaluation.folds import EVERYONE, Fold, split, whole
from cbtlib.evaluation.panels import AS_IS, Panel, fit_panels, panels_of, tidy


def _halved(panel: Panel, n_halvings: int, seed: int, size: int | None = None) -> Panel:
    """The panel with a fold for each half of each halving, cut down to `size` subjects."""
    rng, everyone = np.random.default_rng(seed), panel.everyone
    folds = []
    for _ in range(n_halvings):
        one_group = np.zeros(len(everyone.subjects))
        side = split(one_group, panel.participants, 2, int(rng.integers(2**31)))
        halves = [rng.permutation(everyone.subjects[side == k])[:size] for k in (0, 1)]
        if size and size > min(map(len, halves)):
            raise ValueError(
                f"Group {panel.key['group']} has {len(side)} subjects, too few for two samples of "
                f"{size} with no family in both."
            )
        first, second = (everyone._replace(subjects=np.sort(half)) for half in halves)
        folds += [Fold("first", first, second), Fold("second", second, first)]
    return replace(panel, folds=folds)


def _fit_all(panels: list[Panel], n_jobs: int | None) -> list[Panel]:
    """`fit_panels`, for when a method that fails is an error."""
    fitted = fit_panels(panels, n_jobs)
    if reasons := [reason for _, failures in fitted for reason in failures.values()]:
        raise ValueError(reasons[0])
    return [panel for panel, _ in fitted]


def _agreement(panel: Panel, regions: Array | slice = slice(None)) -> Array:
    """The correlation between the templates of successive folds: (methods, pairs)."""
    templates = panel.templates()[0][..., regions, :][..., regions]
    return correlation(templates[:, ::2], templates[:, 1::2]).mean(axis=-1)


def _frame(halved: Panel) -> pd.DataFrame:
    of_halves = [len(fold.training.subjects) for fold in halved.folds]
    sizes = np.minimum(of_halves[::2], of_halves[1::2])
    axes = {"method": halved.methods, "halving": np.arange(1, len(sizes) + 1).astype(str)}
    return tidy(halved.key, axes, n_subjects=sizes, correlation=_agreement(halved))


def split_halves(
    study: Study,
    methods: Methods,
    sizes: Sequence[int],
    n_halvings: int = 5,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> pd.DataFrame:
    """How well the templates of two samples of one group agree, for each size of sample.

    Each group is halved `n_halvings` times, with relatives on one side and sites balanced, and a
    sample is drawn from each half. Returns the ``correlation`` of the two templates per panel,
    ``method``, ``halving`` and ``n_subjects``, the size of one sample.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.evaluation import split_halves
    >>> found = split_halves(cbtlib.simulate(40), ["mean"], sizes=[2, 20])
    >>> found.groupby("n_subjects").correlation.mean().is_monotonic_increasing
    True
    """
    require_whole("n_halvings", n_halvings)
    for size in sizes:
        require_whole("Each size", size)
    study = study.checked()
    panels = panels_of(study, [whole(study.networks)], named(methods))
    halved = [_halved(panel, n_halvings, random_state, size) for panel in panels for size in sizes]
    return pd.concat(map(_frame, _fit_all(halved, n_jobs)), ignore_index=True)


def retest(first: Study, second: Study, methods: Methods, n_jobs: int | None = 1) -> pd.DataFrame:
    """How well the templates of the same people's first and second scans agree.

    People are matched by ID, and keep the groups that they have in `first`. Load `second` with
    the view scales of `first`. Returns the ``correlation`` per panel and ``method``.
    """
    if (first.regions, first.views) != (second.regions, second.views):
        raise ValueError("The two studies must have the same regions and views, in one order.")
    _, ours, theirs = np.intersect1d(first.subjects, second.subjects, return_indices=True)
    if not len(ours):
        raise ValueError("No subject ID is in both studies, so nobody has two scans.")
    first, second = first[ours].checked(), second[theirs].checked()
    panels = panels_of(first, [whole(first.networks), whole(second.networks)], named(methods))
    frames = []
    for panel in _fit_all(list(panels), n_jobs):
        frame = tidy(panel.key, {"method": panel.methods}, n_subjects=len(panel.participants))
        frames.append(frame.assign(correlation=_agreement(panel)[:, 0]))
    return pd.concat(frames, ignore_index=True)


def _resamples(halved: Panel) -> pd.DataFrame:
    """The correlation without each fifth of the regions, and with all of them.

    An interval from these needs no further fits, where one from many halvings would need dozens.
    It errs on the wide side, since every edge is left out with both of its regions.
    """
    fifth = np.arange(len(halved.regions)) % 5
    if len(fifth) <= 3:  # Leaving out one of three regions would leave a single edge.
        fifth[:] = -1
    kept = [fifth != k for k in range(6)]  # No region is in a sixth part, so the last keeps all.
    found = np.transpose([_agreement(halved, regions).mean(axis=1) for regions in kept])
    axes = {"method": halved.methods, "without": [*"12345", "none"]}
    return tidy(halved.key, axes, correlation=found)


def _compute(panels: list[Panel], run: Run) -> Iterator[Frames]:
    require_whole("n_halvings", run.settings["n_halvings"])
    halved = [_halved(panel, run.settings["n_halvings"], run.random_state) for panel in panels]
    for panel, failures in fit_panels(halved, run.n_jobs):
        reasons = {name: f"On half of the group: {why}" for name, why in failures.items()}
        yield {"left_out": panel.left_out(reasons, "reliability")}
        if panel.methods:
            yield {"reliability": _frame(panel), "reliability_resamples": _resamples(panel)}


def _scores(rows: Rows) -> pd.DataFrame:
    found = rows("reliability_resamples")
    return found.assign(score=found.correlation, fold=found.without.replace("none", EVERYONE))


RELIABILITY = Criterion(
    name="reliability",
    title="Reliability",
    unit="correlation between halves",
    best="the most alike in two halves of a group",
    higher_is_better=True,
    scaling=AS_IS,
    frames=("reliability", "reliability_resamples"),
    compute=_compute,
    scores=_scores,
    settings={"n_halvings": 1},
    estimate=statistics.jackknife,
)
