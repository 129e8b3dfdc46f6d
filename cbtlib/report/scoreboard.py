"""The places of a contest between templates, as a table with a column for each purpose."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cbtlib.evaluation.advice import credited
from cbtlib.evaluation.ranking import BEHIND

HEADINGS = {
    "typical": "Distance",
    "efficiency": "Error in efficiency, %",
    "regions": "Centralities, 1000 × KL",
    "density": "Error in density, points",
}
#: What a score is multiplied by, to have the unit of its heading.
FACTORS = {"typical": 1, "efficiency": 1, "regions": 1000, "density": 100}
KEY = (
    "Scores on held-out subjects, of the templates as they come; lower is better. A star marks the "
    "best and those tied with it."
)


def scores(places: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row per method and a column per purpose: means over groups, in the units of `HEADINGS`."""
    in_units = places.assign(score=places.score * places.purpose.map(FACTORS))
    return in_units.pivot_table("score", [*by, "method"], "purpose", sort=False)


def stars(places: pd.DataFrame) -> pd.DataFrame:
    """In the same layout, whether a method is best or tied in every group."""
    level = places.assign(level=places.outcome != BEHIND)
    return level.pivot_table("level", "method", "purpose", "all", sort=False)


def table(places: pd.DataFrame) -> pd.DataFrame:
    """`scores` and `stars` as text, the nearest template first. `places` holds the numbers."""
    numbers = scores(places).sort_values("typical", kind="stable")
    marks = np.where(stars(places).reindex_like(numbers), " ★", "")
    shown = numbers.map(_three_digits) + marks
    origins = dict(zip(places.method, places.origin, strict=True))
    shown.index = pd.Index([credited(name, origins[name]) for name in shown.index], name="Method")
    return shown.rename(columns=HEADINGS).rename_axis(columns=None)


def _three_digits(number: float) -> str:
    rounded = float(f"{number:.3g}")
    return f"{rounded:,g}"
