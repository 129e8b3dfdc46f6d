"""The three ways in which a covariate enters a linear model: as categories, a line or a curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from cbtlib.arrays import Array
from cbtlib.data.study import listed


def parsed(values: Array) -> Array:
    """Texts as numbers, with NaN for those that are not."""
    return pd.to_numeric(values, errors="coerce").astype(float)


def as_numbers(name: str, values: Array) -> Array:
    """The texts of the covariate `name` as numbers, refused unless all are."""
    numbers = parsed(values)
    odd = np.unique(values[~np.isfinite(numbers)])
    if len(odd):
        raise ValueError(f"The covariate {name!r} must be a number, but found {listed(odd)}.")
    return numbers


def number_hint(name: str, levels: list[str]) -> str:
    """Advice for the end of a message, if these categories could also be read as numbers."""
    if name == "site" or not np.isfinite(parsed(np.array(levels))).all():
        return ""
    return f" It was read as categories: if it is an amount, write {name}:number."


@dataclass(frozen=True)
class Categories:
    """A column of zeros and ones for each level."""

    levels: list[str]

    def columns(self, name: str, values: Array) -> Array:
        """(people, levels). Each row sums to one."""
        unseen = sorted(set(values) - set(self.levels))
        if unseen:
            raise ValueError(
                f"The {name} {listed(unseen)} was not among those fitted ({listed(self.levels)}), "
                f"so its effect is unknown. Fit on subjects that include this {name}."
                f"{number_hint(name, self.levels)}"
            )
        return 1.0 * (values[:, None] == np.array(self.levels))

    def __len__(self) -> int:
        return len(self.levels)

    def __str__(self) -> str:
        return f"{len(self.levels)} categories"


@dataclass(frozen=True)
class Line:
    """One column: the number minus its mean."""

    mean: float

    def columns(self, name: str, values: Array) -> Array:
        """(people, 1)."""
        return as_numbers(name, values)[:, None] - self.mean

    def __len__(self) -> int:
        return 1

    def __str__(self) -> str:
        return "a straight line"


@dataclass(frozen=True)
class Curve:
    """A natural cubic spline: smooth between its knots, and straight beyond the outer ones.

    Each column is the spline that is 1 at one knot and 0 at the others. Every straight line is
    a weighted sum of these columns.
    """

    knots: list[float]

    @classmethod
    def through(cls, numbers: Array, freedom: int) -> Self:
        """Knots at evenly spaced percentiles, from the 5th to the 95th. Tied ones count once."""
        knots = np.percentile(numbers, np.linspace(5, 95, freedom + 1))
        return cls(np.unique(knots).tolist())

    def columns(self, name: str, values: Array) -> Array:
        """(people, knots). Each row sums to one."""
        numbers = as_numbers(name, values)
        splines = CubicSpline(self.knots, np.eye(len(self.knots)), bc_type="natural")
        inside = numbers.clip(self.knots[0], self.knots[-1])
        beyond = numbers - inside
        return splines(inside) + beyond[:, None] * splines(inside, nu=1)

    def __len__(self) -> int:
        return len(self.knots)

    def __str__(self) -> str:
        return f"a natural spline with {len(self.knots) - 1} degrees of freedom"


Term = Categories | Line | Curve
