"""One linear model for every measurement, with Welch's t, which allows for unequal spread.

The model is ``measurement = covariates · γ + tested · β + noise``, where the tested column is a
group or a number. The *contrast* is what the covariates leave of that column, at unit length.
β is proportional to the dot product of the contrast with the measurements.

If the tested column has two values, they split the subjects into two *classes*, each with a noise
variance of its own. Otherwise there is one class, and Welch's t is the ordinary one.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from cbtlib.analysis.covariates import basis_of
from cbtlib.arrays import TIE, Array

#: What `Model.fit` gives for each measurement. The ends are those of a 95% interval.
EFFECTS = ("difference", "low", "high", "d", "d_low", "d_high", "t")


class Fit(NamedTuple):
    """The model of some measurements."""

    effects: Array  #: (measurements, `EFFECTS`)
    r: Array  #: the partial correlation
    squares: Array  #: (classes, measurements): the sums of squares of what the whole model leaves
    residuals: Array  #: what the covariates leave of each measurement, at unit length
    noise: Array  #: for each subject, the summed size of what the whole model leaves


class Model:
    """The model for some subjects.

    Parameters
    ----------
    covariates : array, (subjects, columns)
    tested : array, (subjects,)
    families : array, (subjects,)
        Each subject's family, numbered from 0.
    is_number : bool
        Whether `tested` is an amount. Its effect is then standardised as a correlation, not as d.
    """

    def __init__(
        self, covariates: Array, tested: Array, families: Array, is_number: bool = False
    ) -> None:
        self.basis = basis_of(covariates)
        unexplained = tested - self.basis @ (self.basis.T @ tested)
        self.length = np.linalg.norm(unexplained)
        self.contrast = unexplained / self.length
        self.tested, self.n_values, self.is_number = tested, len(set(tested)), is_number

        whole = np.c_[self.basis, self.contrast]
        #: The share of each subject's noise that is left in their residual.
        self.kept = 1 - np.square(whole).sum(axis=1)
        labels = tested if self.n_values == 2 else np.zeros(len(tested))
        #: (classes, subjects), with a 1 for each member.
        self.classes = 1.0 * (labels == np.unique(labels)[:, None])
        self.freedoms = self.classes @ self.kept
        if self.freedoms.min() < 0.25:
            raise ValueError(
                f"{len(tested)} subjects are too few for {whole.shape[1]} terms, or a group is too "
                "small to show its spread. Use fewer covariates, or more subjects."
            )
        #: How much of the variance of β comes from each class, if their spreads are equal.
        self.shares = self.classes @ self.contrast**2
        self.weights = self._unbiased_weights(whole)
        subjects = np.arange(len(families))
        self.families = sparse.csr_array((np.ones(len(families)), (families, subjects)))

    def _unbiased_weights(self, whole: Array) -> Array:
        """The weights on the classes' residual sums of squares that give the contrast's variance.

        Fitting covariates moves some of one class's noise into the other's residuals. Entry (a, b)
        of `leaks` is what noise of variance 1 in class b adds to the sum of squares of class a.
        Without covariates it is diagonal, and the result is Welch's formula.
        """
        products = np.array([(whole.T * members) @ whole for members in self.classes])
        leaks = np.einsum("aij,bij->ab", products, products)
        leaks += np.diag(self.classes @ (2 * self.kept - 1))
        weights = np.linalg.pinv(leaks, rcond=1e-6) @ self.shares
        return weights.clip(min=0)

    def fit(self, values: Array) -> Fit:
        """Fit each row of (measurements, subjects). A row that does not vary gives zeros."""
        residuals = values - values @ self.basis @ self.basis.T
        size = np.linalg.norm(residuals, axis=1)
        varies = size > TIE * np.linalg.norm(values, axis=1)
        residuals /= np.where(varies, size, np.inf)[:, None]

        r = residuals @ self.contrast
        errors = residuals - np.outer(r, self.contrast)
        squares = self.classes @ np.square(errors).T
        variance, freedom = welch(self.weights[:, None] * squares.clip(min=TIE), self.freedoms)
        t = r / np.sqrt(variance)
        margin = varies * self._margin(errors, variance, freedom)
        in_units = _interval(r, margin) * (size / self.length)[:, None]
        standardised = self._standardised(r, margin, squares.sum(axis=0).clip(min=TIE))
        noise = np.abs(errors).sum(axis=0)
        return Fit(np.c_[in_units, standardised, t], r, squares, residuals, noise)

    def _standardised(self, r: Array, margin: Array, left: Array) -> Array:
        """The correlation or d, with its interval. `left` is the share of variance left over."""
        if self.is_number:  # Fisher's transformation keeps the interval between -1 and 1.
            fisher = np.arctanh(r.clip(TIE - 1, 1 - TIE))
            return np.tanh(_interval(fisher, margin / np.sqrt(left)))
        freedom = self.freedoms.sum()
        unit = self.length * np.sqrt(left / freedom)
        # The standard deviation by which d is divided is uncertain too.
        of_unit = special.ndtri(0.975) * r / np.sqrt(2 * freedom)
        return _interval(r, np.hypot(margin, of_unit)) / unit[:, None]

    def _margin(self, errors: Array, variance: Array, freedom: Array) -> Array:
        """Half the width of a 95% interval. Relatives whose errors agree make it wider."""
        n_families, n_subjects = self.families.shape
        if self.n_values > 2:  # With no classes, each subject's error stands for their own spread.
            variance = np.square(errors) @ (self.contrast**2 / self.kept.clip(min=1e-6))
            variance = variance.clip(min=TIE)
        if n_families < n_subjects:
            pulls = (errors * self.contrast).T
            together = np.square(self.families @ pulls).sum(axis=0)
            apart = np.square(pulls).sum(axis=0)
            variance = variance * together / apart.clip(min=TIE)
            freedom = freedom.clip(max=max(n_families - 1, 1))
        # Student's quantile is slow to compute, and all but linear in 1 / freedom on a fine grid.
        grid = np.linspace(1 / freedom.max(), 1 / freedom.min(), 64)
        quantile = np.interp(1 / freedom, grid, special.stdtrit(1 / grid, 0.975))
        return quantile * np.sqrt(variance)


def _interval(centre: Array, margin: Array) -> Array:
    return np.c_[centre, centre - margin, centre + margin]


def welch(parts: Array, freedoms: Array) -> tuple[Array, Array]:
    """The sum of some variances, (classes, ...), and Satterthwaite's degrees of freedom for it."""
    variance = parts.sum(axis=0)
    unsteadiness = np.tensordot(1 / freedoms, np.square(parts), 1)
    return variance, np.square(variance) / unsteadiness


def z_squared(t_squared: Array, freedom: Array) -> Array:
    """Put values of t² with different degrees of freedom on one scale, that of a normal z².

    Examples
    --------
    >>> from cbtlib.analysis.linear_model import z_squared
    >>> round(float(z_squared(2.228**2, 10) ** 0.5), 2)  # the two-sided 5% points
    1.96
    """
    correction = (8 * freedom + 1) / (8 * freedom + 3)
    return freedom * np.log1p(t_squared / freedom) * np.square(correction)
