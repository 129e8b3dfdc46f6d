"""The two models inside a reference: of each measurement, and of a person's whole deviation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cbtlib.analysis.covariates import rank
from cbtlib.arrays import TIE, Array

#: A site's usual deviation is drawn towards everyone's, as if by this many more average people.
PRIOR_SUBJECTS = 3


def members_of(families: Array) -> list[Array]:
    """The positions of each family's members."""
    return [np.flatnonzero(families == family) for family in range(families.max() + 1)]


def _held_out(matrix: Array, inverse: Array, residuals: Array, own: Array) -> Array:
    """The errors of the subjects `own`, had a linear fit been made without them.

    No fit is repeated: least squares has a formula for the errors of those who are left out.
    """
    influence = matrix[own] @ inverse[:, own]
    return np.linalg.solve(np.eye(len(own)) - influence, residuals[own])


@dataclass(frozen=True)
class Chart:
    """What the covariates lead one to expect of some measurements, and the spread about that."""

    coefficients: Array  #: (design's columns, views, measurements)
    spread: Array  #: (views, measurements); 0 for one that does not vary, and is not scored

    @classmethod
    def fit(cls, matrix: Array, measured: Array) -> Self:
        """From a design matrix and (subjects, views, measurements)."""
        coefficients = np.tensordot(np.linalg.pinv(matrix), measured, 1)
        lengths = np.linalg.norm(measured - np.tensordot(matrix, coefficients, 1), axis=0)
        varies = lengths > TIE * np.linalg.norm(measured, axis=0)
        return cls(coefficients, varies * lengths / np.sqrt(len(matrix) - rank(matrix)))

    def expected(self, matrix: Array) -> Array:
        """(people, views, measurements)."""
        return np.tensordot(matrix, self.coefficients, 1)

    def z(self, matrix: Array, measured: Array) -> Array:
        """Each measurement's error, in units of its spread."""
        return (measured - self.expected(matrix)) / np.where(self.spread > 0, self.spread, np.inf)

    def deviations(self, z: Array) -> Array:
        """Each person's root mean square of z."""
        return np.sqrt(np.square(z).sum(axis=(1, 2)) / max(np.count_nonzero(self.spread), 1))

    def held_out_deviations(self, matrix: Array, measured: Array, families: Array) -> Array:
        """The fitted subjects' deviations, each from a chart made without their family."""
        residuals = (measured - self.expected(matrix))[:, self.spread > 0]
        inverse, squares = np.linalg.pinv(matrix), np.square(residuals).sum(axis=0)
        freedom = len(matrix) - rank(matrix)
        deviations = np.empty(len(matrix))
        for own in members_of(families):
            errors = _held_out(matrix, inverse, residuals, own)
            others_squares = squares - (residuals[own] * errors).sum(axis=0)
            variances = np.maximum(others_squares, TIE * squares) / (freedom - len(own))
            deviations[own] = np.sqrt(np.mean(errors**2 / variances, axis=1))
        return deviations


def fit_levels(matrix: Array, deviations: Array, families: Array) -> tuple[Array, Array]:
    """How the covariates raise or lower a person's deviation, as a noisy scanner or youth does.

    This is a ridge regression of the log deviation, on a design matrix with every column. Gives
    its coefficients, and each subject's deviation divided by the level that the others predict.
    """
    logs = np.log(deviations)
    centred = logs - logs.mean()
    penalties = PRIOR_SUBJECTS * np.square(matrix).max(axis=0)
    penalties[0] = 0  # the column of ones
    inverse = np.linalg.solve(matrix.T @ matrix + np.diag(penalties), matrix.T)
    coefficients = inverse @ centred
    residuals = centred - matrix @ coefficients
    errors = np.empty(len(matrix))
    for own in members_of(families):
        errors[own] = _held_out(matrix, inverse, residuals, own)
    return coefficients, np.exp(logs.mean() + errors)
