"""Grid search that stays inside the training subjects."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import pandas as pd
from sklearn.model_selection import ParameterGrid

from cbtlib._runtime import parallel
from cbtlib.data import Study
from cbtlib.evaluation.centeredness import distances
from cbtlib.evaluation.fitting import estimator_for, label
from cbtlib.evaluation.folds import folds_of
from cbtlib.evaluation.panels import fit_panels, panels_of, tidy

#: The values that the book tries for each of the survey's main settings.
GRID = {
    "n_neighbors": [5, 10, 20, 30],
    "n_iter": [1, 5, 20],
    "n_clusters": [2, 3, 5],
    "n_samples": [1, 10, 30],
}


def grid_search(
    study: Study,
    group: str,
    estimators: Sequence[Any],
    grid: Mapping[str, Sequence[Any]],
    n_inner: int = 3,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> pd.DataFrame:
    """Score every combination of the settings in `grid` that each estimator has.

    The first of five folds of `group` is set aside and never looked at. The rest of it
    is split into `n_inner` folds. Returns a row per method, combination, scaling and inner
    fold, with the ``distance`` on that fold and a column per setting. A combination whose fit
    fails has no rows, and a warning says why.

    Examples
    --------
    >>> from cbtlib import methods, simulate
    >>> from cbtlib.evaluation import grid_search
    >>> found = grid_search(simulate(15), "A", [methods.SNF()], {"n_iter": [1, 20]})
    >>> found.n_iter.unique().tolist(), found.fold.unique().tolist()
    ([1, 20], ['1', '2', '3'])
    """
    found, omissions = _search(study, group, estimators, grid, n_inner, n_jobs, random_state)
    return _gathered([found], omissions)


def _search(
    study: Study,
    group: str,
    estimators: Sequence[Any],
    grid: Mapping[str, Sequence[Any]],
    n_inner: int = 3,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of `grid_search`, and a sentence for each reason that left a setting out."""
    members = study.groups == group
    if members.sum() < 5:
        raise ValueError(f"A grid search needs five subjects; group {group} has {members.sum()}.")
    study = study[members].checked()
    study = study[folds_of(study, 5, random_state)[0].training.subjects]
    inner = folds_of(study, n_inner, random_state)[:-1]
    panels, settings = [], []
    for estimator in estimators:
        own_grid = {name: values for name, values in grid.items() if name in estimator.get_params()}
        mine = list(ParameterGrid(own_grid))
        trials = {str(k): estimator_for(estimator, **setting) for k, setting in enumerate(mine)}
        *_, with_most_views = panels_of(study, inner, trials)
        panels.append(with_most_views)
        settings.append(pd.DataFrame(mine, index=list(trials)))
    frames, omissions = [], []
    fitted = fit_panels(panels, n_jobs)
    for (panel, failures), setting, estimator in zip(fitted, settings, estimators, strict=True):
        for reason in dict.fromkeys(failures.values()):
            omissions.append(f"A setting of {label(estimator)} is left out. {reason}")
        if panel.methods:
            per_fold, _ = distances(panel, panel.templates())
            frame = tidy(panel.key, panel.axes, distance=per_fold)
            frames.append(frame.join(setting, on="method").assign(method=label(estimator)))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(), omissions


def _gathered(frames: Sequence[pd.DataFrame], omissions: Iterable[str]) -> pd.DataFrame:
    """The frames as one, after warning the search's caller of each omission."""
    for omission in omissions:
        warnings.warn(omission, stacklevel=3)
    if all(frame.empty for frame in frames):
        raise ValueError("No setting of any method could be fitted: see the warnings.")
    return pd.concat(frames, ignore_index=True)


def largest_group(study: Study) -> str:
    """The group with the most subjects."""
    return str(pd.Series(study.groups).mode()[0])


def search_largest_group(
    study: Study, estimators: Sequence[Any], n_jobs: int | None = 1
) -> pd.DataFrame:
    """`grid_search` over `GRID` in the study's `largest_group`. Each method's table is stored."""
    tasks = [(study, largest_group(study), [estimator], GRID) for estimator in estimators]
    found = parallel.run(_search, tasks, n_jobs, "Searching", carried=True)
    frames, omissions = zip(*found, strict=True)
    return _gathered(frames, chain(*omissions))


def best_settings(search: pd.DataFrame) -> pd.DataFrame:
    """The combination of a `grid_search` with the least ``distance``, per method and scaling."""
    who = ["study", "scaling", "method"]
    settings = [name for name in GRID if name in search]
    combinations = search.groupby([*who, *settings], sort=False, dropna=False)
    # Rounding keeps the processor from choosing between settings that give the same template.
    means = combinations.distance.mean().round(9).reset_index()
    return means.loc[means.groupby(who, sort=False).distance.idxmin()]
