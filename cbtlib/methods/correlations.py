"""Two means that treat a network as a matrix of correlations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from cbtlib.arrays import TIE, Array, Matrix, Networks, views_first
from cbtlib.methods.base import TemplateEstimator


class FisherMean(TemplateEstimator):
    """tanh(mean(atanh r)), for each edge over subjects and views.

    Correlations crowd together near ±1. Fisher's transformation, atanh, spreads them out again.

    Examples
    --------
    >>> from cbtlib.methods import FisherMean
    >>> networks = [[[0, r], [r, 0]] for r in (0.0, 0.8)]
    >>> float(FisherMean().fit(networks).template_[0, 1].round(6))
    0.5
    """

    label = "Fisher mean"
    origin = "literature"
    signed = True

    def _estimate(self, networks: Networks) -> Matrix:
        _require_correlations(networks, "FisherMean")
        total = sum(np.arctanh(subject) for subject in networks)
        return np.tanh(np.mean(total, axis=-1) / len(networks))


@dataclass(eq=False, repr=False)
class RiemannianMean(TemplateEstimator):
    """The centre of positive definite matrices in their own geometry (Varoquaux et al. 2010).

    It is the G at which the mean of log(G^-½ C G^-½) over all matrices C is zero, rescaled to a
    unit diagonal. Each C is a network with its diagonal of ones restored. Newton's method finds G
    from the arithmetic mean, usually in three steps.

    Parameters
    ----------
    n_iter : int
        The most iterations. It is an error if they do not suffice.

    Attributes
    ----------
    template_ : (regions, regions) array
    mean_ : (regions, regions) array
        G, before its diagonal is rescaled.
    n_iter_ : int
        The iterations used.

    Examples
    --------
    >>> from cbtlib.methods import RiemannianMean
    >>> networks = [[[0, r], [r, 0]] for r in (0.0, 0.8)]
    >>> RiemannianMean().fit(networks).mean_.round(3)
    array([[0.894, 0.447],
           [0.447, 0.894]])
    """

    label = "Riemannian mean"
    origin = "literature"
    signed = True

    n_iter: int = 50

    def _estimate(self, networks: Networks) -> Matrix:
        _require_correlations(networks, "RiemannianMean")
        matrices = views_first(networks) + np.eye(networks.shape[1])
        _require_positive_definite(matrices)
        self.mean_ = self._descend(matrices.reshape(-1, *networks.shape[1:3]))
        deviations = np.sqrt(self.mean_.diagonal())
        return self.mean_ / np.outer(deviations, deviations)

    def _descend(self, matrices: Array) -> Matrix:
        # We hold G as a matrix W with W G Wᵀ = I, which does the work of G^-½.
        start = whitener = _of_eigenvalues(lambda x: x**-0.5, matrices.mean(axis=0))
        step, size = np.zeros_like(start), np.inf
        for iteration in range(1, self.n_iter + 1):
            values, vectors = np.linalg.eigh(whitener @ matrices @ whitener.T)
            mean_log = np.mean((vectors * np.log(values)[:, None]) @ vectors.mT, axis=0)
            if np.linalg.norm(mean_log) >= size:  # the last step overshot, so go half as far
                step /= 2
            else:
                start, size = whitener, float(np.linalg.norm(mean_log))
                step = _newton_step(values, vectors, mean_log)
            whitener = _of_eigenvalues(np.exp, -step / 2) @ start
            if size < 1e-4:  # Newton's step squares a small error, which leaves about 1e-8
                self.n_iter_ = iteration
                return np.linalg.inv(whitener.T @ whitener)
        raise ValueError(f"RiemannianMean did not settle in {self.n_iter} steps. Raise n_iter.")


def _of_eigenvalues(function: Callable[[Array], Array], matrix: Matrix) -> Matrix:
    """A function of a symmetric matrix: it keeps the eigenvectors and acts on the eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values)) @ vectors.T


def _newton_step(values: Array, vectors: Array, mean_log: Matrix) -> Matrix:
    """The move that cancels the mean log to first order, found by conjugate gradients.

    In a matrix's eigenbasis, a move's entry (i, j) changes that matrix's log by d / tanh(d) times
    as much, with d = log(λᵢ / λⱼ) / 2. Single precision is enough, since later steps mend errors.
    """
    logs, v = np.log(values).astype(np.float32), vectors.astype(np.float32)
    d = np.abs(logs[:, :, None] - logs[:, None]) / 2 + TIE
    gain = d / np.tanh(d)

    def response(flat: Array) -> Array:
        move = flat.reshape(mean_log.shape).astype(np.float32)
        return np.mean(v @ (gain * (v.mT @ move @ v)) @ v.mT, axis=0).ravel()

    hessian = LinearOperator((mean_log.size, mean_log.size), response, dtype=np.float64)
    accuracy = np.clip(np.linalg.norm(mean_log) / 100, 1e-4, 1e-2)  # far off, a rough step will do
    return cg(hessian, mean_log.ravel(), rtol=accuracy, atol=TIE)[0].reshape(mean_log.shape)


def _require_correlations(networks: Networks, who: str) -> None:
    if max(networks.max(), -networks.min()) >= 1:
        where = tuple(np.argwhere(np.abs(networks) >= 1)[0].tolist())
        raise ValueError(
            f"{who} needs correlations, strictly between -1 and 1, but networks{list(where)} is "
            f"{networks[where]:g}. For other weights, Fisher's z among them, use Mean."
        )


def _require_positive_definite(matrices: Array) -> None:
    # Rounding can leave a singular matrix with eigenvalues just above zero, so we ask for a margin.
    margin = TIE * matrices.shape[-1] * np.eye(matrices.shape[-1])
    for subject, view in np.ndindex(matrices.shape[:2]):
        try:
            np.linalg.cholesky(matrices[subject, view] - margin)
        except np.linalg.LinAlgError:
            raise ValueError(
                f"RiemannianMean needs positive definite matrices, but networks[{subject}, :, :, "
                f"{view}] with a diagonal of ones is not. Thresholds and short scans cause this. "
                "Load the time series, whose correlations cbtlib estimates with shrinkage, and "
                "keep the negative weights; or use FisherMean."
            ) from None
