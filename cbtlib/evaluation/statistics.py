"""Paired comparisons of methods."""

import numpy as np
from scipy import stats

from cbtlib.arrays import Array


def difference(first: Array, second: Array) -> Array:
    """``first - second``, but 0 where only rounding parts them, which a t-test would find real."""
    return np.where(np.isclose(first, second, rtol=1e-9, atol=1e-13), 0, first - second)


def paired(first: Array, second: Array, folds: bool = False) -> tuple[Array, Array]:
    """Mean of ``first - second`` along the last axis, and its standard error.

    Cross-validation folds share training subjects, so their differences agree more than
    independent ones would. ``folds=True`` widens the error as Nadeau and Bengio (2003) propose.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation.statistics import paired
    >>> mean, error = paired(np.array([3.0, 5.0]), np.array([2.0, 2.0]))
    >>> float(mean), float(error)
    (2.0, 1.0)
    """
    differences = difference(first, second)
    n = differences.shape[-1]
    weight = 1 / n + (1 / (n - 1) if folds else 0)
    return differences.mean(axis=-1), np.sqrt(differences.var(axis=-1, ddof=1) * weight)


def over_folds(first: Array, second: Array) -> tuple[Array, Array, int]:
    """`paired` on the held-out folds, which are all but the last, and the degrees of freedom."""
    return *paired(first[..., :-1], second[..., :-1], folds=True), first.shape[-1] - 2


def over_repeats(first: Array, second: Array) -> tuple[Array, Array, int]:
    """`paired` on independent repeats, and the degrees of freedom."""
    return *paired(first, second), first.shape[-1] - 1


def jackknife(first: Array, second: Array) -> tuple[Array, Array, int]:
    """The difference in the last column, with an error from the others, which each omit a part."""
    n = first.shape[-1] - 1
    whole = difference(first[..., -1], second[..., -1])
    return whole, (n - 1) * paired(first[..., :-1], second[..., :-1])[1], n - 1


def over_halves(first: Array, second: Array) -> tuple[Array, Array, int]:
    """The difference in the last column, with an error from the others, each of a random half.

    Halves drawn from a sample vary about as much as the whole sample's result would from study to
    study (the delete-half jackknife). Unlike `jackknife`, this magnifies nothing, so it also suits
    a score that moves in steps. With fewer than two halves the error is unknown, and so NaN.
    """
    differences = difference(first, second)
    whole, halves = differences[..., -1], differences[..., :-1]
    if halves.shape[-1] < 2:
        return whole, np.full_like(whole, np.nan), 1
    return whole, halves.std(axis=-1, ddof=1), halves.shape[-1] - 1


def t_ratio(mean: Array, error: Array) -> Array:
    """Mean over standard error: 0 for no difference, infinite for a constant one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(mean == 0, 0, mean / error)


def p_value(mean: Array, error: Array, dof: Array | float) -> Array:
    """Two-tailed p-value of a t-test."""
    return 2 * stats.t.sf(np.abs(t_ratio(mean, error)), dof)


def half_width(error: Array, dof: Array | float, level: Array | float = 0.95) -> Array:
    """Half the width of a t interval."""
    return stats.t.ppf((1 + level) / 2, dof) * error


def holm(p_values: Array) -> Array:
    """Holm's (1979) step-down correction for testing all of these at once.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation.statistics import holm
    >>> holm(np.array([0.01, 0.04, 0.03]))
    array([0.03, 0.06, 0.06])
    """
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]
