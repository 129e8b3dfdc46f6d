"""EasyMKL (Aiolli and Donini 2015): weigh kernels by how far apart each puts two classes."""

import numpy as np
from scipy.linalg.lapack import dposv

from cbtlib.arrays import Array


def kernel_weights(features: Array, labels: Array, regularization: float = 0.5) -> Array:
    r"""EasyMKL's weights for linear kernels, one class against the rest, averaged over classes.

    With :math:`y = \pm 1` and :math:`u = y \circ \gamma`, EasyMKL minimises

    .. math:: (1 - \lambda)\, u^\top \Big(\sum_l G_l\Big) u + \lambda \lVert u \rVert^2

    over :math:`\gamma \ge 0` summing to one in each class. Kernel :math:`l` then gets a weight
    proportional to :math:`u^\top G_l u`.

    Parameters
    ----------
    features : (subjects, kernels, features) array
        Kernel :math:`G_l` holds the inner products of ``features[:, l]``, centred over subjects
        and scaled to a trace equal to their number. It is never formed, so memory stays linear.
    labels : (subjects,) array
    regularization : float
        :math:`\lambda`, between 0 and 1.

    Returns
    -------
    (kernels,) array
        Non-negative and summing to one; equal if there is nothing to tell apart.

    Examples
    --------
    >>> telling, useless = [0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0]
    >>> kernel_weights(np.array([telling, useless]).T[..., None], np.array([0, 0, 1, 1])).round(3)
    array([1., 0.])
    """
    n_subjects, n_kernels, _ = features.shape
    inside = labels == np.unique(labels)[:, None]
    if len(inside) == 1:
        return np.full(n_kernels, 1 / n_kernels)

    centred = features - features.mean(axis=0)
    spread = np.sqrt((centred**2).sum(axis=2).mean(axis=0))
    varies = spread > 1e-9 * np.abs(features).max(axis=(0, 2))  # else it is rounding error
    centred /= np.where(varies, spread, np.inf)[:, None]
    points = centred.reshape(n_subjects, -1)

    mixtures = np.stack([nearest_mixtures(points, side, regularization) for side in inside])
    gaps = (mixtures @ points).reshape(len(inside), n_kernels, -1)
    margins = (gaps**2).sum(axis=2) + 1e-15
    return (margins / margins.sum(axis=1, keepdims=True)).mean(axis=0)


def nearest_mixtures(points: Array, inside: Array, regularization: float) -> Array:
    """EasyMKL's u, for the kernel ``points @ points.T`` and the class marked by `inside`.

    Its problem is the dual of a linear classifier with a squared hinge loss, and γ is proportional
    to that classifier's shortfalls from the margin. Newton's method finds them in a few steps.
    """
    signs = np.where(inside, 1.0, -1.0)
    rows = signs[:, None] * np.column_stack([points, np.ones(len(points))])  # the last is the bias
    ridge = regularization / (1 - regularization)

    def loss(weights: Array, shortfalls: Array) -> float:
        return float(ridge * weights[:-1] @ weights[:-1] + shortfalls @ np.maximum(shortfalls, 0))

    # Start with the class means on their margins, so that about half the points are clear at once.
    first, second = (side @ points / side.sum() for side in (inside, ~inside))
    across = 2 * (first - second) / (np.sum((first - second) ** 2) + ridge / len(points))
    weights = np.append(across, -across @ (first + second) / 2)
    shortfalls = 1 - rows @ weights
    for _ in range(100):
        target = _ridge_fit(rows[shortfalls > 0], ridge)
        gamma = 1 - rows @ target
        if np.array_equal(gamma > 0, shortfalls > 0):
            break
        step, change, current = target - weights, gamma - shortfalls, loss(weights, shortfalls)
        while loss(weights + step, shortfalls + change) > current:
            step, change = step / 2, change / 2
        weights, shortfalls = weights + step, shortfalls + change
    gamma = np.maximum(gamma, 0)
    return signs * gamma / (gamma.sum() / 2)


def _ridge_fit(rows: Array, ridge: float) -> Array:
    """Fit rows · weights ≈ 1, penalising all but the bias, by the smaller of two systems."""
    if not 0 < len(rows) < rows.shape[1]:
        system = rows.T @ rows
        np.einsum("ii->i", system)[:-1] += ridge
        system[-1, -1] += 1e-12
        return dposv(system.T, rows.sum(axis=0), lower=True, overwrite_a=True)[1]
    features, signs = rows[:, :-1], rows[:, -1]
    system, sides = features @ features.T, np.array([np.ones(len(rows)), signs])
    np.einsum("ii->i", system)[:] += ridge
    for_ones, for_signs = dposv(system.T, sides.T, lower=True, overwrite_a=True)[1].T
    bias = (signs @ for_ones) / (signs @ for_signs)
    return np.append((for_ones - bias * for_signs) @ features, bias)
