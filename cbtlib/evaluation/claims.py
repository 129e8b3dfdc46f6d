"""The survey's ten claims, and the rules that give each a verdict on any study."""

from collections.abc import Collection, Iterable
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
from cbtlib.evaluation.ranking import leads, pooled_leads
from cbtlib.evaluation.separation import DISTANCES

#: It has no public code, and no implementation can match its released templates.
UNREPRODUCED = "cMGI-Net"
HOLDS, BARELY, FAILS = "holds", "holds by a negligible margin", "does not hold"
UNDECIDED, TURNS = "cannot be told", f"turns on {UNREPRODUCED}"
UNREPRODUCIBLE = "cannot be reproduced as specified"
#: A lead of less than this share of the score is negligible.
NEGLIGIBLE = 0.01

AS_IN_THE_SURVEY = "as in the survey"
#: Each reading's scaling, and the origins of the methods that compete in it.
READINGS = {
    AS_IN_THE_SURVEY: (AS_IS, ["survey"]),
    MATCHED: (MATCHED, ["survey"]),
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
    part: str = ""  #: a letter, where one sentence of the survey makes two claims
    stated_lead: float = 0  #: the least lead that the survey reports

    @property
    def label(self) -> str:
        """Its number and part, such as "7b"."""
        return f"{self.number}{self.part}"

    @property
    def is_pooled(self) -> bool:
        """Whether a study's panels are averaged. One panel's overlap is too noisy to judge."""
        return self.criterion is BIOMARKERS

    @property
    def is_about_modularity(self) -> bool:
        """Whether it presumes that the subjects' networks have communities."""
        return self.criterion is MODULARITY or "modularity" in self.measures


_DGN, _SM = ("DGN", MULTI_VIEW), ("SM-netFusion", SINGLE_VIEW)
_APART = ("hamming", "jaccard")
CLAIMS = [
    Claim(1, *_DGN, "is the most centred", CENTEREDNESS),
    Claim(2, *_SM, "is the most centred", CENTEREDNESS),
    Claim(3, *_DGN, "leads in biomarker overlap by 12 points", BIOMARKERS, stated_lead=12),
    Claim(4, *_SM, "has the highest biomarker overlap", BIOMARKERS),
    Claim(5, *_DGN, "is closest in node-wise topology", NODE_TOPOLOGY),
    Claim(6, *_SM, "is closest in node-wise topology", NODE_TOPOLOGY),
    Claim(7, *_DGN, "is closest in modularity", GLOBAL_TOPOLOGY, ("modularity",), "a"),
    Claim(7, *_DGN, "is closest in efficiency", GLOBAL_TOPOLOGY, ("global_efficiency",), "b"),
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
    result: Comparison, claim: Claim, reading: str = AS_IN_THE_SURVEY, resolution: float = 1
) -> pd.DataFrame:
    """The champion's `leads` over each rival, in each panel and on each ``measure``.

    Where cMGI-Net competes, the race is also run ``without`` it. In a pooled claim, the ``error``
    and ``dof`` are those of the study's pooled lead. A contest is not ``measurable`` if it is
    about modularity and the panel's subjects have none.
    """
    scaling, origins = READINGS[reading]
    everyone = field(result, claim.family, origins)
    races = {"": everyone}
    if UNREPRODUCED in everyone:
        races[UNREPRODUCED] = [name for name in everyone if name != UNREPRODUCED]

    frames = []
    for without, rivals in races.items():
        for measure in claim.measures:
            where: dict[str, object] = {"measure": measure} if measure else {}
            if claim.is_about_modularity:
                where["resolution"] = resolution
            found = leads(result, claim.criterion, scaling, rivals, **where)
            found = select(found, family=claim.family, method=claim.champion)
            frames.append(found.assign(measure=measure, without=without))
    rows = pd.concat(frames, ignore_index=True).drop(columns=["low", "high"])
    rows = rows.assign(label=claim.label, reading=reading, resolution=resolution, measurable=True)
    if claim.is_pooled and len(rows):
        pooled = pooled_leads(result, claim.criterion, scaling, everyone)
        rows = with_errors_of(pooled, rows)
    if claim.is_about_modularity and len(rows):
        rows["measurable"] = _has_communities(result, rows, resolution)
    return rows


def with_errors_of(source: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` with the ``error`` and ``dof`` that `source` gives each study's pair of methods."""
    pair = ["study", "family", "method", "rival"]
    errors = source[[*pair, "error", "dof"]].drop_duplicates(pair)
    return rows.drop(columns=["error", "dof"]).merge(errors, on=pair, how="left")


def _has_communities(result: Comparison, rows: pd.DataFrame, resolution: float) -> pd.Series:
    """For each contest, whether its subjects have communities at this resolution.

    If so their modularity is positive, and above the ``1 - resolution`` of no split at all.
    """
    panel = ["study", "hemisphere", "group", "family"]
    subjects = select(result.modularities, resolution=resolution).groupby(panel).truth.max()
    truth = rows.join(subjects, on=panel).truth
    return truth > max(1 - resolution, 0) + 1e-9


def judge(contests: pd.DataFrame, stated_lead: float = 0) -> dict[str, object]:
    """The verdict of one race, with the contest that decides it.

    A contest is *lost* if its interval lies below the `stated_lead`, even when widened for the
    number of contests (Bonferroni). Otherwise it is *won* if its 95 % interval lies above zero.
    It is *tied* if that interval includes zero. One lost contest means that the claim does not
    hold. If all are won it holds, by a negligible margin if the lead over the nearest rival is
    under 1 % of the score in every panel. Otherwise it cannot be told.

    The contest that decides is the one least favourable to the claim, in standard errors. Its
    interval is the widened one if its lead is below the stated one.
    """
    if contests.empty:
        return {"verdict": UNDECIDED, "contests": 0}
    lead, error, dof = (contests[name].to_numpy(float) for name in ("lead", "error", "dof"))
    widened = 1 - 0.05 / len(contests)
    usual_margin = statistics.half_width(error, dof)
    lost = lead + statistics.half_width(error, dof, widened) < stated_lead
    won = (lead - usual_margin > 0) & ~lost
    tied = np.abs(lead) <= usual_margin

    if lost.any():
        verdict = FAILS
    elif not won.all():
        verdict = UNDECIDED
    elif _is_negligible(contests):
        verdict = BARELY
    else:
        verdict = HOLDS

    # The last key counts most: lost contests come first, and then those that are not won.
    sureness = statistics.t_ratio(lead - stated_lead, error).round(6)
    weakest = np.lexsort((lead.round(10), sureness, won, ~lost))[0]
    level = np.where(lead < stated_lead, widened, 0.95)
    margin = statistics.half_width(error, dof, level)
    intervals = contests.assign(low=lead - margin, high=lead + margin, level=level)
    return {
        "verdict": verdict,
        "contests": len(contests),
        "won": int(won.sum()),
        "lost": int(lost.sum()),
        "tied": int(tied.sum()),
        **intervals.iloc[weakest][DECIDING],
        "p_survey": contests.p_survey.max(),
    }


def _is_negligible(contests: pd.DataFrame) -> bool:
    panels = contests.groupby(["hemisphere", "group", "measure"])
    return bool((panels.lead.min() < NEGLIGIBLE * panels.score.first().abs()).all())


def decide(claim: Claim, contests: pd.DataFrame) -> dict[str, object]:
    """`judge` one study's `contests`, with the two cases in which no race can settle the claim.

    It cannot be reproduced as specified if the subjects have no modularity to measure. It turns on
    cMGI-Net if the race without that method gives the opposite verdict.
    """
    outcome = judge_race(claim, contests)
    if outcome["contests"] and not contests.measurable.any():
        outcome["verdict"] = UNREPRODUCIBLE
    elif are_opposite(outcome["verdict"], judge_race(claim, contests, UNREPRODUCED)["verdict"]):
        outcome["verdict"] = TURNS
    return outcome


def judge_race(claim: Claim, contests: pd.DataFrame, without: str = "") -> dict[str, object]:
    """`judge` the race `without` one method, or that of all, pooled if the claim is."""
    race = select(contests, without=without)
    if claim.is_pooled and len(race):
        rivals = race.groupby("rival", sort=False, as_index=False)
        race = rivals[["score", "lead", "error", "dof", "p_survey"]].mean()
        race = race.assign(hemisphere="", group="", measure="")
    return judge(race, claim.stated_lead)


def are_opposite(first: object, second: object) -> bool:
    """Whether one verdict is that a claim holds, and the other that it does not."""
    return {first, second} in ({HOLDS, FAILS}, {BARELY, FAILS})


def all_contests(result: Comparison) -> pd.DataFrame:
    """The `contests` of every claim in every reading."""
    frames = [contests(result, claim, reading) for claim in CLAIMS for reading in READINGS]
    return stacked(frames)


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Frames of contests as one. Empty ones are passed over, since their columns have no types."""
    filled = [frame for frame in frames if len(frame)]
    return pd.concat(filled or frames[:1], ignore_index=True)


def verdicts(result: Comparison) -> pd.DataFrame:
    """A row per study, claim and reading, with its verdict and the contest that decides it.

    A contest is the claimed winner against one rival, in one group and hemisphere, on one
    measure; the biomarker claims pool a study's panels. Claim 7 has two rows, whose ``label`` is
    "7a" for modularity and "7b" for efficiency. The ``verdict`` is one of these:

    - "holds": the 95 % interval of the lead is above zero in every contest;
    - "holds by a negligible margin": so it is, but the lead is under 1 % of the score;
    - "does not hold": in some contest the interval, widened for their number, is below zero or
      below the lead that the survey states;
    - "turns on cMGI-Net": without that method, which cannot be reproduced, it is the opposite;
    - "cannot be reproduced as specified": the subjects' networks have no modularity to compare;
    - "cannot be told": anything else, as when its methods or criterion are missing from `result`.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.evaluation import verdicts
    >>> result = cbtlib.compare(cbtlib.simulate(10), ["snf", "sm-netfusion"], "centeredness")
    >>> table = verdicts(result)
    >>> table[table.contests > 0].claim.unique().tolist()
    [2]
    """
    return verdicts_from(all_contests(result), result.templates.study.unique())


def verdicts_from(contests: pd.DataFrame, studies: Iterable[str]) -> pd.DataFrame:
    """`verdicts`, given `all_contests` and the names of the studies."""
    rows = []
    for study in studies:
        for claim in CLAIMS:
            for reading in READINGS:
                mine = select(contests, study=study, label=claim.label, reading=reading)
                says = f"{claim.champion} {claim.says}"
                names = {"claim": claim.number, "label": claim.label, "says": says}
                rows.append({"study": study, "reading": reading} | names | decide(claim, mine))
    names_first = ["study", "claim", "label", "says", "reading"]
    counts = ["verdict", "contests", "won", "lost", "tied"]
    return pd.DataFrame(rows, columns=[*names_first, *counts, *DECIDING, "p_survey"])
