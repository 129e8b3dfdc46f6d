"""From the participants' table to the design matrix of a linear model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg

from cbtlib.analysis.terms import Categories, Curve, Line, Term, as_numbers, number_hint, parsed
from cbtlib.arrays import Array
from cbtlib.data.names import standard_name
from cbtlib.data.study import listed

Covariates = str | Iterable[str]
#: What may follow a covariate's name and a colon, to say how it is read.
READINGS = ("category", "number", "line")
#: These are names even when they are written as numbers: site 3 is not three times site 1.
CATEGORIES = ("site", "sex", "family", "zygosity")
#: These are amounts even when they take only a few whole values.
NUMBERS = ("age", "head_size")
#: Whole numbers with more values than this are taken for an amount, such as a test's score.
MOST_CODES = 25
#: A curve has at most this many degrees of freedom, and each needs this many subjects.
MOST_FREEDOM, SUBJECTS_PER_FREEDOM = 4, 10


def stated_readings(people: pd.DataFrame, *covariates: Covariates) -> dict[str, str]:
    """The columns that some lists or texts name, each with its stated reading, or else "".

    Examples
    --------
    >>> import pandas as pd
    >>> from cbtlib.analysis.covariates import stated_readings
    >>> stated_readings(pd.DataFrame(columns=["age", "dose"]), "Age, dose:category")
    {'age': '', 'dose': 'category'}
    """
    readings: dict[str, str] = {}
    for given in covariates:
        entries = given.split(",") if isinstance(given, str) else given
        for entry in filter(None, map(str.strip, entries)):
            name, reading = _split(people, entry)
            readings[name] = reading or readings.get(name, "")
    return readings


def _split(people: pd.DataFrame, entry: str) -> tuple[str, str]:
    name, colon, reading = entry.rpartition(":")
    if not colon or entry in people:
        return heading(people, entry), ""
    if reading.strip() not in READINGS:
        choices = ", ".join(f"{name}:{each}" for each in READINGS)
        raise ValueError(f"Cannot read the covariate {entry!r}. Write {name}, or one of {choices}.")
    return heading(people, name.strip()), reading.strip()


def heading(people: pd.DataFrame, name: str) -> str:
    """The column that `name` means. Loading renames some, such as "ICV" to "head_size"."""
    standard = standard_name(name)
    if name not in people and standard in people:
        return standard
    return name


def column(people: pd.DataFrame, name: str) -> Array:
    """One covariate as text, refused unless everyone has a value."""
    if name not in people:
        raise ValueError(
            f"There is no covariate {name!r} among the participants' columns: "
            f"{listed(people, 30) or 'they have none'}. Give it with participants= "
            "(--participants)."
        )
    given = people[name].to_numpy(object, na_value="")
    values = np.array([str(value).strip().removesuffix(".0") for value in given])
    missing = values == ""
    if missing.any():
        unread = people.attrs.get("unread", {}).get(name)
        cause = f" ({unread}; --missing none takes every number as it stands)" if unread else ""
        raise ValueError(
            f"The column {name!r} is missing for {listed(people.index[missing])}{cause}. Fill it "
            "in, or leave those subjects out."
        )
    return values


def _is_number(name: str, values: Array, reading: str) -> bool:
    """Whether a covariate is an amount. Categories contain the line, so they are the safe guess."""
    if reading:
        return reading != "category"
    if name in CATEGORIES + NUMBERS:
        return name in NUMBERS
    numbers = parsed(values)
    known = np.isfinite(numbers)
    if not known.all():
        return bool(known.mean() > 0.5)  # a few words among numbers are then refused by name
    are_whole = np.array_equal(numbers, numbers.round())
    are_few = len(set(values)) <= min(MOST_CODES, len(values) / 3)
    return not (are_whole and are_few)


def _is_the_site(people: pd.DataFrame, name: str, reading: str) -> bool:
    """Whether a covariate is the site under another name."""
    as_category = name != "site" and reading in ("", "category")
    return as_category and is_grouping(people, name, column(people, "site"))


def _number_term(numbers: Array, freedom: int) -> Term:
    freedom = min(freedom, len(set(numbers)) - 1)
    curve = Curve.through(numbers, freedom)
    return curve if len(curve.knots) > 2 else Line(float(numbers.mean()))


@dataclass(frozen=True)
class Design:
    """How covariates become columns, learnt from some people and then applied to anyone.

    Text is read as categories, and so are whole numbers with few, repeated values. Any other
    number gets a curve, as flexible as the sample allows, which in a small one is a straight line.
    ``name:category``, ``name:number`` or ``name:line`` states the reading.

    Examples
    --------
    >>> import pandas as pd
    >>> from cbtlib.analysis.covariates import Design
    >>> people = pd.DataFrame({"age": [10, 20, 30, 20], "sex": ["F", "M", "F", "F"]})
    >>> design = Design.learn(people, ["age", "sex"])
    >>> str(design)
    'age (a straight line), sex (2 categories)'
    >>> design.matrix(people[:2])
    array([[  1., -10.,   0.],
           [  1.,   0.,   1.]])
    """

    terms: dict[str, Term]

    @classmethod
    def learn(
        cls, people: pd.DataFrame, *covariates: Covariates, most_freedom: int = MOST_FREEDOM
    ) -> Self:
        """The design for `people`. A missing, constant or redundant covariate is refused."""
        readings = stated_readings(people, *covariates)
        if "site" in readings:  # Loading keeps the column that it took for the site, as well.
            copies = [name for name in readings if _is_the_site(people, name, readings[name])]
            readings = {name: readings[name] for name in readings if name not in copies}
        values = {name: column(people, name) for name in readings}
        numbers = [name for name in readings if _is_number(name, values[name], readings[name])]
        affordable = len(people) // (SUBJECTS_PER_FREEDOM * max(len(numbers), 1))
        freedom = int(np.clip(affordable, 1, most_freedom))

        terms: dict[str, Term] = {}
        for name, reading in readings.items():
            levels = np.unique(values[name]).tolist()
            if len(levels) == 1:
                raise ValueError(
                    f"The covariate {name!r} is constant: it is {levels[0]} for everyone. "
                    "Leave it out."
                )
            term: Term = Categories(levels)
            if name in numbers:
                amounts = as_numbers(name, values[name])
                term = _number_term(amounts, 1 if reading == "line" else freedom)
            cls(terms)._require_new(people, name, term)
            terms[name] = term
        return cls(terms)

    def _require_new(self, people: pd.DataFrame, name: str, term: Term) -> None:
        """Refuse a further term that leaves no room for noise, or that adds nothing."""
        longer = Design(self.terms | {name: term})
        matrix = longer.matrix(people)
        if matrix.shape[1] >= len(people):
            raise ValueError(
                f"With the covariate {name!r} the model has {matrix.shape[1]} terms, too many "
                f"for {len(people)} subjects. Leave it out.{longer.hint(name)}"
            )
        if rank(matrix) == rank(self.matrix(people)):
            raise ValueError(
                f"The covariate {name!r} is collinear with {listed(self.terms)}: their effects "
                "cannot be told apart. Leave it out."
            )

    def hint(self, name: str) -> str:
        """Advice for the end of a message, if the covariate's numbers were read as categories."""
        term = self.terms[name]
        return number_hint(name, term.levels) if isinstance(term, Categories) else ""

    def matrix(self, people: pd.DataFrame, every_column: bool = False) -> Array:
        """The design matrix, (people, columns): a column of ones, then each term's columns.

        The columns of categories or of a curve sum to the column of ones. So the first of them
        is left out, unless `every_column` is set.
        """
        blocks = [np.ones((len(people), 1))]
        for name, term in self.terms.items():
            columns = term.columns(name, column(people, name))
            whole = every_column or isinstance(term, Line)
            blocks.append(columns if whole else columns[:, 1:])
        return np.hstack(blocks)

    def numbers(self, people: pd.DataFrame) -> dict[str, Array]:
        """The values of each covariate that is read as a number."""
        names = [name for name, term in self.terms.items() if not isinstance(term, Categories)]
        return {name: as_numbers(name, column(people, name)) for name in names}

    def __str__(self) -> str:
        return ", ".join(f"{name} ({term})" for name, term in self.terms.items())


def basis_of(matrix: Array) -> Array:
    """Orthonormal columns that span the same space as a matrix's, whatever their units."""
    if not matrix.size:
        return matrix
    lengths = np.linalg.norm(matrix, axis=0)
    return linalg.orth(matrix / np.where(lengths > 0, lengths, 1), rcond=1e-7)


def rank(matrix: Array) -> int:
    """How many of the columns are not weighted sums of the others."""
    return basis_of(matrix).shape[1]


def is_collinear(matrix: Array) -> bool:
    """Whether some column is a weighted sum of the others."""
    return rank(matrix) < matrix.shape[1]


def is_grouping(people: pd.DataFrame, name: str, groups: Array) -> bool:
    """Whether a covariate splits the people into exactly these two or more groups."""
    values = column(people, name)
    n_combinations = len(set(zip(values, groups, strict=True)))
    return n_combinations == len(set(values)) == len(set(groups)) > 1
