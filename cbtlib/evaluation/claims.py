"""The survey's ten claims, and one rule that gives each a verdict on any study."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cbtlib import methods
from cbtlib.evaluation import statistics
from cbtlib.evaluation.biomarkers import BIOMARKERS
from cbtlib.evaluation.centeredness import CENTEREDNESS
from cbtlib.evaluation.comparison import Comparison
from cbtlib.evaluation.criterion import Criterion
from cbtlib.evaluation.fitting import MULTI_VIEW, SINGLE_VIEW
from cbtlib.evaluation.global_topology import GLOBAL_TOPOLOGY, MODULARITY
from cbtlib.evaluation.node_topology import NODE_TOPOLOGY
from cbtlib.evaluation.panels import AS_IS, MATCHED, select
from cbtlib.evaluation.ranking import leads
from cbtlib.evaluation.separation import DISTANCES

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "cannot be told"
AS_IN_THE_SURVEY = "as in the survey"
#: Each reading's scaling, and the origins of the methods that compete in it.
READINGS = {
    AS_IN_THE_SURVEY: (AS_IS, ["survey"]),
    "scale-matched": (MATCHED, ["survey"]),
    "with baselines": (MATCHED, ["survey", "baseline"]),
}
#: What `judge` reports of the contest that decides.
DECIDING = ["group", "hemisphere", "measure", "rival", "score", "lead", "low", "high", "level"]


@dataclass(frozen=True)
class Claim:
    """`champion` leads every rival in `family`, by `criterion`, on each of the `measures`."""

    number: int
    champion: str
    family: str
    says: str
    criterion: Criterion
    measures: tuple[str, ...] = ("",)  #: an empty name stands for the criterion's own score


_DGN, _SM = ("DGN", MULTI_VIEW), ("SM-netFusion", SINGLE_VIEW)
_GLOBAL, _APART = ("modularity", "global_efficiency"), ("hamming", "jaccard")
CLAIMS = [
    Claim(1, *_DGN, "is the most centred", CENTEREDNESS),
    Claim(2, *_SM, "is the most centred", CENTEREDNESS),
    Claim(3, *_DGN, "has the highest biomarker overlap", BIOMARKERS),
    Claim(4, *_SM, "has the highest biomarker overlap", BIOMARKERS),
    Claim(5, *_DGN, "is closest in node-wise topology", NODE_TOPOLOGY),
    Claim(6, *_SM, "is closest in node-wise topology", NODE_TOPOLOGY),
    Claim(7, *_DGN, "is closest in modularity and efficiency", GLOBAL_TOPOLOGY, _GLOBAL),
    Claim(8, *_SM, "has the highest modularity", MODULARITY),
    Claim(9, *_DGN, "is furthest from the others", DISTANCES, _APART),
    Claim(10, *_SM, "is furthest from the others", DISTANCES, _APART),
]


def field(result: Comparison, family: str, origins: Collection[str] = ("survey",)) -> list[str]:
    """The built-in methods of one family and of these origins that took part, by their own names.

    A reader's method is never among them, not even one that goes by the name of a built-in one.
    """
    return [
        kind.label
        for kind in methods.ALL
        if kind.origin in origins
        and family in kind.families
        and methods.origin_of(result.methods.get(kind.label)) == kind.origin
    ]


def contests(
    result: Comparison,
    claim: Claim,
    reading: str = AS_IN_THE_SURVEY,
    without: str = "",
    resolution: float = 1,
) -> pd.DataFrame:
    """The champion's `leads` over each rival, in each panel and on each ``measure``."""
    scaling, origins = READINGS[reading]
    rivals = [name for name in field(result, claim.family, origins) if name != without]
    frames = []
    for measure in claim.measures:
        where: dict[str, object] = {"measure": measure} if measure else {}
        if claim.criterion.name == GLOBAL_TOPOLOGY.name:
            where["resolution"] = resolution
        found = leads(result, claim.criterion, scaling, rivals, **where)
        found = select(found, family=claim.family, method=claim.champion)
        frames.append(found.assign(claim=claim.number, measure=measure))
    return pd.concat(frames, ignore_index=True)


def judge(contests: pd.DataFrame) -> dict[str, object]:
    """The rule. A claim holds if the 95 % interval of the lead is above zero in every contest.

    It does not hold if in some contest the interval is below zero even when widened for the
    number of contests (Bonferroni). Otherwise it cannot be told, as when a measure gives every
    method the same score. The contest that decides is the one whose lead is the fewest standard
    errors above zero. Its interval is the widened one if the rival is ahead.
    """
    if contests.empty:
        return {"verdict": UNDECIDED, "contests": 0}
    lead, error, dof = (contests[name].to_numpy(float) for name in ("lead", "error", "dof"))
    level = np.where(lead < 0, 1 - 0.05 / len(contests), 0.95)
    margin = statistics.half_width(error, dof, level)
    won, lost = lead - margin > 0, lead + margin < 0
    weakest = np.lexsort((lead.round(10), statistics.t_ratio(lead, error).round(6), won, ~lost))[0]
    intervals = contests.assign(low=lead - margin, high=lead + margin, level=level)
    return {
        "verdict": HOLDS if won.all() else FAILS if lost.any() else UNDECIDED,
        "contests": len(contests),
        "won": int(won.sum()),
        "lost": int(lost.sum()),
        "tied": int(np.sum((lead == 0) & (error == 0))),
        **intervals.iloc[weakest][DECIDING],
        "p_survey": contests.p_survey.max(),
    }


def verdicts(result: Comparison) -> pd.DataFrame:
    """A row per study, claim and reading, with the verdict of `judge` and the deciding contest.

    A contest is the claimed winner against one rival, in one group and hemisphere, on one
    measure. A claim whose methods or criterion are missing from `result` has no contests, and
    cannot be told.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.evaluation import verdicts
    >>> result = cbtlib.compare(cbtlib.simulate(10), ["snf", "sm-netfusion"], "centeredness")
    >>> table = verdicts(result)
    >>> table[table.contests > 0].claim.unique().tolist()
    [2]
    """
    found = {(c.number, r): contests(result, c, r) for c in CLAIMS for r in READINGS}
    rows = [
        {"study": study, "claim": c.number, "says": f"{c.champion} {c.says}", "reading": reading}
        | judge(select(found[c.number, reading], study=study))
        for study in result.templates.study.unique()
        for c in CLAIMS
        for reading in READINGS
    ]
    counts = ["verdict", "contests", "won", "lost", "tied"]
    columns = ["study", "claim", "says", "reading", *counts, *DECIDING, "p_survey"]
    return pd.DataFrame(rows, columns=columns)
