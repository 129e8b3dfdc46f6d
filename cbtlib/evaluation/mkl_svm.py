"""The independent learner: which edges does an SVM with multiple kernel learning rely on?

Each edge k has its own linear kernel, with a weight d_k ≥ 0 (Varma and Babu 2009). With the SVM's
coefficients w and bias b, the problem is to minimise

    Σ_k w_k² / 2d_k  +  ½ Σ_s c_s max(0, 1 − y_s (w·x_s + b))²  +  σ Σ_k (d_k + RIDGE d_k² / 2)

where c_s balances the classes. Training alternates between the SVM for the current kernel and a
step on the kernel weights. The squared hinge makes the SVM's optimum a smooth function of d, so
that step can be Newton's, and a dozen rounds converge to ten digits.
"""

import warnings
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from cbtlib.arrays import (
    Array,
    Networks,
    as_networks,
    from_upper,
    require_number,
    require_whole,
    upper,
)

#: Makes the optimum unique: identical edges share a weight, which rounding would otherwise award.
RIDGE = 0.01
TOLERANCE = 1e-10
MAX_ROUNDS = 200
#: The ranking from a single split is mostly noise. On ABIDE, where the groups hardly differ, it
#: takes this many before two seeds agree on 85 % of the top 15 regions.
N_SPLITS = 40


@dataclass(frozen=True)
class KernelWeights:
    """What `learn_kernel_weights` found."""

    weights: Array  #: one per feature, non-negative and mostly zero
    objectives: Array  #: the objective at the start and after each round


def mkl_svm_scores(
    first: Networks,
    second: Networks,
    n_parts: int = 5,
    random_state: int = 0,
    n_splits: int = N_SPLITS,
    standardise: bool = True,
) -> Array:
    """Score each region by the kernel weights that its edges get in telling two groups apart.

    Each group is split at random into parts. One model is trained for each view and each pair of
    parts, one from each group. A region's score sums its edges' weights over all the models,
    and is averaged over several such splits.

    Parameters
    ----------
    first, second : arrays of shape (subjects, regions, regions, views), or three axes for one view
    n_parts : int
        Parts per group. A small group gets fewer, so that each part has at least two subjects.
    random_state : int
        Seeds the splits.
    n_splits : int
        How many splits to average over.
    standardise : bool
        As in `learn_kernel_weights`. The survey does not say whether it standardises edges.

    Returns
    -------
    array of shape (regions,)

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.arrays import from_upper
    >>> from cbtlib.evaluation.mkl_svm import mkl_svm_scores
    >>> first, second = from_upper(np.random.default_rng(0).random((2, 30, 15)))
    >>> second[:, 1, 4] = second[:, 4, 1] = 2
    >>> sorted(np.argsort(mkl_svm_scores(first, second, n_splits=2))[-2:].tolist())
    [1, 4]
    """
    groups = as_networks(first), as_networks(second)
    if groups[0].shape[1:] != groups[1].shape[1:]:
        raise ValueError(
            "The groups must have the same regions and views; found shapes "
            f"{groups[0].shape} and {groups[1].shape}."
        )
    require_whole("n_parts", n_parts, 1)
    require_whole("n_splits", n_splits, 1)
    if min(map(len, groups)) < 2:
        raise ValueError("The MKL-SVM needs at least two subjects in each group.")

    total = np.zeros_like(upper(groups[0][0, :, :, 0]))
    for view in range(groups[0].shape[3]):
        # Every view gets the same splits, so the scores of several views add up.
        rng = np.random.default_rng(random_state)
        edges = [upper(group[..., view]) for group in groups]
        for _ in range(n_splits):
            parts = [np.array_split(rng.permutation(e), min(n_parts, len(e) // 2)) for e in edges]
            for a, b in product(*parts):
                labels = np.arange(len(a) + len(b)) < len(a)
                total += learn_kernel_weights(np.concat([a, b]), labels, 1, standardise).weights
    return from_upper(total).sum(axis=1) / n_splits


def learn_kernel_weights(
    features: ArrayLike, labels: ArrayLike, penalty: float = 1, standardise: bool = True
) -> KernelWeights:
    """Learn one kernel weight per feature, alternating with the SVM.

    Parameters
    ----------
    features : array of shape (subjects, features)
    labels : array of shape (subjects,)
        Two distinct values.
    penalty : float
        The L1 penalty is σ = `penalty` × subjects / 2. At 1, a feature gets weight only if its
        correlation with what is still unexplained exceeds about one standard error.
    standardise : bool
        Whether each feature is divided by its own standard deviation. If not, all are divided by
        one number, so that the penalty keeps its meaning and features that vary more count more.

    Examples
    --------
    >>> from cbtlib.evaluation.mkl_svm import learn_kernel_weights
    >>> fit = learn_kernel_weights([[0, 5], [1, 3], [8, 3], [9, 5]], ["A", "A", "B", "B"])
    >>> fit.weights > 0
    array([ True, False])
    """
    x, y, costs = _prepare(features, labels, standardise)
    require_number("penalty", penalty)
    sigma = penalty * len(y) / 2

    def train(weights: Array, slack: Array) -> tuple[float, Array]:
        used = weights > 0
        loss, slack = _svm(x[:, used] * np.sqrt(weights[used]), y, costs, slack > 0)
        return loss + sigma * (weights.sum() + RIDGE * (weights @ weights) / 2), slack

    weights = np.zeros(x.shape[1])
    objective, slack = train(weights, np.ones(len(y)))
    objectives = [objective]
    for _ in range(MAX_ROUNDS):
        pull = (costs * slack * y) @ x  # the SVM's dual solution, seen along each feature
        gradient = sigma * (1 + RIDGE * weights) - pull**2 / 2
        if np.where(weights > 0, np.abs(gradient), -gradient).max() < TOLERANCE * sigma:
            break
        free = _working_set(weights, gradient)
        support = slack > 0
        hessian = _curvature(x[:, free][support], costs[support], weights[free], pull[free])
        step = np.zeros_like(weights)
        step[free] = _newton_step(hessian, gradient[free], weights[free], sigma * RIDGE)
        while (trial := train(weights + step, slack))[0] > objective * (1 + 1e-13):
            step /= 2
        weights, (objective, slack) = weights + step, trial
        objectives.append(objective)
    else:
        warnings.warn(f"The MKL-SVM did not converge in {MAX_ROUNDS} rounds.", stacklevel=2)
    return KernelWeights(weights, np.array(objectives))


def _prepare(
    features: ArrayLike, labels: ArrayLike, standardise: bool
) -> tuple[Array, Array, Array]:
    """Centred and scaled features, labels of ±1, and costs that give the classes equal totals."""
    x = np.array(features, dtype=np.float64)
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if x.ndim != 2 or x.size == 0 or classes.shape != x.shape[:1] or len(sizes) != 2:
        raise ValueError(
            f"Found features of shape {x.shape} and {classes.size} labels in {len(sizes)} classes; "
            "wanted (subjects, features), and one label per subject in two classes."
        )
    if not np.isfinite(x).all():
        raise ValueError("Features must be finite.")
    rounding = 1e-12 * np.abs(x).max(axis=0)
    x -= x.mean(axis=0)
    spread = x.std(axis=0)
    unit = spread if standardise else np.sqrt(np.mean(spread**2))
    x /= np.where(spread > rounding, unit, np.inf)
    return x, 2.0 * classes - 1, len(x) / (2 * sizes[classes])


def _svm(x: Array, y: Array, costs: Array, support: Array) -> tuple[float, Array]:
    """The linear SVM's optimal value and each subject's slack, from a guess at the support vectors.

    Given the support vectors, the SVM is a ridge regression. Refit until they stop changing.
    """
    signed = np.column_stack([x, np.ones(len(y))]) * y[:, None]
    ridge = np.append(np.ones(x.shape[1]), 1e-12)  # the bias is all but free

    def value(w: Array) -> tuple[float, Array]:
        slack = np.maximum(1 - signed @ w, 0)
        return (ridge @ w**2 + costs @ slack**2) / 2, slack

    w, loss = np.zeros_like(ridge), np.inf
    while True:
        weighted = signed.T * (costs * support)
        step = np.linalg.solve(weighted @ signed + np.diag(ridge), weighted.sum(axis=1)) - w
        best, slack = value(w + step)
        if np.array_equal(slack > 0, support):
            return best, slack
        while best > loss:
            step /= 2
            best, slack = value(w + step)
        if best == loss:
            return best, slack
        w, loss, support = w + step, best, slack > 0


def _working_set(weights: Array, gradient: Array) -> Array:
    """The features in use, and as many again of those that most want to enter."""
    used = np.flatnonzero(weights)
    waiting = np.flatnonzero((weights == 0) & (gradient < 0))
    keenest = np.argsort(gradient[waiting], kind="stable")[: len(used) + 20]
    return np.concat([used, waiting[keenest]])


def _curvature(x: Array, costs: Array, weights: Array, pull: Array) -> Array:
    """Second derivatives of the SVM's optimal value in the kernel weights, from support vectors."""
    centred = x - costs @ x / costs.sum()  # the bias absorbs the mean
    gram = (centred.T * costs) @ centred
    return np.linalg.solve(np.eye(len(gram)) + gram * weights, gram) * np.outer(pull, pull)


def _newton_step(hessian: Array, gradient: Array, weights: Array, ridge: float) -> Array:
    """The step to the minimum of the quadratic model over non-negative weights."""
    root = np.linalg.cholesky(hessian + ridge * np.eye(len(weights)))
    target = root.T @ weights - solve_triangular(root, gradient, lower=True, check_finite=False)
    return nnls(root.T, target, maxiter=30 * len(weights))[0] - weights
