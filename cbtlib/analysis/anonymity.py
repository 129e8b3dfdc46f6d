"""What keeps a reference from giving its subjects away: crowds, and rounded covariates."""

import numpy as np
import pandas as pd

from cbtlib.analysis.charts import members_of
from cbtlib.analysis.covariates import MOST_FREEDOM, Covariates, Design, basis_of, column
from cbtlib.analysis.terms import Categories, Curve
from cbtlib.arrays import Array
from cbtlib.data.privacy import SMALLEST_GROUP
from cbtlib.data.study import listed

FEWEST_FAMILIES = 10
#: The largest share that a family's own measurements may have in what is expected of it.
MOST_INFLUENCE = 2 / 3


def anonymous_design(people: pd.DataFrame, families: Array, *covariates: Covariates) -> Design:
    """The most flexible design from which no person's or family's networks can be worked out."""
    n_families = families.max() + 1
    if n_families < FEWEST_FAMILIES:
        raise ValueError(
            f"A reference needs {FEWEST_FAMILIES} unrelated subjects; found {n_families}."
        )
    for freedom in range(MOST_FREEDOM, 0, -1):
        design = _rounded(Design.learn(people, *covariates, most_freedom=freedom))
        _require_crowds(people, design, families)
        basis = basis_of(design.matrix(people))
        own = max(members_of(families), key=lambda rows: np.linalg.norm(basis[rows], 2))
        if np.linalg.norm(basis[own], 2) ** 2 <= MOST_INFLUENCE:
            return design
    raise ValueError(
        f"The {listed(design.terms)} of {listed(people.index[own])} are so unlike the others' "
        "that the reference would give their networks away. Leave them out, or use fewer "
        "covariates."
    )


def _require_crowds(people: pd.DataFrame, design: Design, families: Array) -> None:
    for name, term in design.terms.items():
        counts = pd.Series(families).groupby(column(people, name)).nunique()
        rare = counts.index[counts < SMALLEST_GROUP]
        if len(rare) and (isinstance(term, Categories) or len(counts) == 2):
            otherwise = "" if name == "site" else f", or the covariate {name!r}"
            raise ValueError(
                f"Fewer than {SMALLEST_GROUP} unrelated subjects have the {name} {listed(rare)}, "
                f"so the reference would give their networks away. Leave out those subjects"
                f"{otherwise}.{design.hint(name)}"
            )


def _rounded(design: Design) -> Design:
    """The design with round knots, because a percentile may be one person's exact value."""
    terms = dict(design.terms)
    for name, term in terms.items():
        if isinstance(term, Curve):
            step = _round_step(np.diff(term.knots).min() / 2)
            knots = step * np.round(np.divide(term.knots, step))
            terms[name] = Curve([_tidy(knot) for knot in knots])
    return Design(terms)


def rounded_range(numbers: Array) -> list[float]:
    """Round numbers just beyond the least and the greatest, which are two people's own.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.analysis.anonymity import rounded_range
    >>> rounded_range(np.array([20.3, 41, 68]))
    [20.0, 70.0]
    """
    step = _round_step(np.ptp(numbers) / 10)
    low = np.ceil(np.round(numbers.min() / step, 9)) - 1
    high = np.floor(np.round(numbers.max() / step, 9)) + 1
    return [_tidy(low * step), _tidy(high * step)]


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that does not exceed `most`."""
    power = 10 ** np.floor(np.log10(most))
    return float(max(size * power for size in (0.5, 1, 2, 5) if size * power <= most))


def _tidy(number: float) -> float:
    """0.3 for 0.30000000000000004."""
    return float(f"{number:.12g}")
