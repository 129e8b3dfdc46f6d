"""Criterion 1: how far a template lies from subjects that it has never seen."""

import numpy as np
import pandas as pd

from cbtlib.arrays import Array, distances_to, from_upper, subject_blocks, subject_mean, upper
from cbtlib.evaluation import statistics
from cbtlib.evaluation.panels import SCALINGS, Panel, tidy
from cbtlib.subsets import subset


def correlation(first: Array, second: Array) -> Array:
    """Pearson correlation between the edges of networks; 0 if either is constant.

    Examples
    --------
    >>> network = np.array([[0, 1, 2], [1, 0, 4], [2, 4, 0]])
    >>> float(correlation(network, 10 - 2 * network).round(6))
    -1.0
    """

    def unit(networks: Array) -> Array:
        edges = upper(networks)
        centred = edges - edges.mean(axis=-1, keepdims=True)
        spread = np.linalg.norm(centred, axis=-1, keepdims=True)
        varies = spread > 1e-12 * np.linalg.norm(edges, axis=-1, keepdims=True)
        return centred / np.where(varies, spread, np.inf)

    return np.sum(unit(first) * unit(second), axis=-1)


def score(panel: Panel) -> dict[str, pd.DataFrame]:
    """The frames `centeredness`, `references` and `paired_tests` of one panel."""
    means = np.stack([_mean_network(panel, subjects) for subjects in panel.training])
    per_fold, per_subject = _distances(panel, panel.both_scalings())
    axes = {"scaling": SCALINGS, "method": list(panel.methods), "fold": panel.folds}

    flat = from_upper(np.ones_like(upper(means)))
    constants = [flat * upper(means).mean(axis=-1)[:, None, None]]
    constants.append(flat * panel.scales_of(flat)[:, None, None])
    references, _ = _distances(panel, np.array([[0 * flat, constant] for constant in constants]))
    return {
        "centeredness": tidy(
            panel.key, axes, distance=per_fold, correlation=correlation(panel.templates, means)
        ),
        "references": tidy(
            panel.key, axes | {"method": ["All zeros", "Constant"]}, distance=references
        ),
        "paired_tests": _paired_tests(panel, per_fold, per_subject),
    }


def by_fold(panel: Panel) -> pd.DataFrame:
    """The ``distance`` alone, per scaling, method and fold."""
    axes = {"scaling": SCALINGS, "method": list(panel.methods), "fold": panel.folds}
    return tidy(panel.key, axes, distance=_distances(panel, panel.both_scalings())[0])


def _mean_network(panel: Panel, subjects: Array) -> Array:
    return subject_mean(subset(panel.networks, subjects)).mean(axis=-1)


def _distances(panel: Panel, templates: Array) -> tuple[Array, Array]:
    """Mean distance per fold, and per subject to the template that was fitted without them."""
    folds = []
    for k, subjects in enumerate(panel.scored):
        flat = templates[:, :, k].reshape(-1, *templates.shape[-2:])
        # Blocks of subjects stay in the processor's cache while every template visits them.
        parts = subject_blocks(subset(panel.networks, subjects))
        distances = np.hstack([[distances_to(t, b).mean(axis=1) for t in flat] for _, b in parts])
        folds.append(distances.reshape(*templates.shape[:2], -1))
    return np.stack([d.mean(axis=-1) for d in folds], -1), np.concatenate(folds[:-1], -1)


def _paired_tests(panel: Panel, per_fold: Array, per_subject: Array) -> pd.DataFrame:
    names, dof = list(panel.methods), per_subject.shape[-1] - 1
    difference, error = statistics.paired(per_subject[:, :, None], per_subject[:, None])
    p_subjects = statistics.p_value(difference, error, dof)
    p_folds = statistics.p_value(
        *statistics.paired(per_fold[:, :, None], per_fold[:, None]), len(panel.folds) - 1
    )
    margin = statistics.half_width(error, dof)
    tests = tidy(
        panel.key,
        {"scaling": SCALINGS, "method": names, "other": names},
        difference=difference,
        low=difference - margin,
        high=difference + margin,
        error=error,
        dof=dof,
        p_holm=from_upper(np.array([statistics.holm(p) for p in upper(p_subjects)])),
        p_survey=p_folds,
    )
    return tests[tests.method != tests.other]
