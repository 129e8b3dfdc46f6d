"""Grid search that stays inside the training subjects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from cbtlib.data import Study
from cbtlib.evaluation import centeredness
from cbtlib.evaluation.fitting import families, label
from cbtlib.evaluation.panels import Panel, fit_panels, split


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

    The first of `compare`'s five folds is set aside and never looked at. The rest of `group`
    is split into `n_inner` folds. Returns a row per method, combination, scaling and inner
    fold, with the ``distance`` on that fold and a column per setting.

    Examples
    --------
    >>> from cbtlib import methods, simulate
    >>> found = grid_search(simulate(15), "A", [methods.SNF()], {"n_iter": [1, 20]})
    >>> found.n_iter.unique().tolist(), found.fold.unique().tolist()
    ([1, 20], ['1', '2', '3'])
    """
    study = study.checked()
    members = np.flatnonzero(study.groups == group)
    if len(members) < 5:
        raise ValueError(f"A grid search needs five subjects; group {group} has {len(members)}.")
    training = np.setdiff1d(members, split(members, 5, random_state)[0])
    inner = split(training, n_inner, random_state)
    panels, settings = [], []
    for estimator in estimators:
        mine = list(ParameterGrid({k: v for k, v in grid.items() if k in estimator.get_params()}))
        trials = {str(k): clone(estimator).set_params(**setting) for k, setting in enumerate(mine)}
        panels.append(Panel(study, group, families(estimator)[-1], inner, trials, refit=False))
        settings.append(pd.DataFrame(mine, index=list(trials)))
    fit_panels(panels, n_jobs)
    frames = [
        centeredness.by_fold(panel).join(setting, on="method").assign(method=label(estimator))
        for panel, setting, estimator in zip(panels, settings, estimators, strict=True)
    ]
    return pd.concat(frames, ignore_index=True)
