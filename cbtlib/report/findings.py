"""What any comparison found, in a few plain lines, for a reader's own report or edition.

Every winner named comes from `standings`.
"""

from typing import Any

import pandas as pd

from cbtlib.evaluation import (
    AS_IS,
    PANEL,
    Comparison,
    Criterion,
    fold_means,
    score_table,
    select,
    standings,
)
from cbtlib.evaluation.claims import field
from cbtlib.evaluation.criteria import criterion_called
from cbtlib.evaluation.firmness import Examination
from cbtlib.evaluation.fitting import FAMILIES
from cbtlib.evaluation.ranking import BEST, TIED
from cbtlib.methods import origin_of
from cbtlib.report.prose import in_sentence, joined, listing, span, text

#: The methods whose last step is cross-diffusion, or an average of its results.
DIFFUSING = ["SNF", "NAG-FS", "SM-netFusion", "SCA", "netNorm", "MVCF-Net"]
_WHOSE = {
    "ours": "Our own, and not the survey's",
    "literature": "From other papers, and not in the survey",
    "reader": "Added by the reader",
}


def of_the_survey(result: Comparison) -> list[str]:
    """Those of the survey's eight methods that took part."""
    return [name for family in FAMILIES for name in field(result, family)]


def scope(result: Comparison | Examination) -> str:
    """How the folds were made, what was left out and why, and whose the further methods are."""
    sentences = [text(note).replace("--negative", "`--negative`") for note in result.notes]
    for origin, whose in _WHOSE.items():
        names = [name for name, method in result.methods.items() if origin_of(method) == origin]
        if names:
            sentences.append(f"{whose}: {listing(names)}.")
    return " ".join(sentences)


def tally(places: pd.DataFrame) -> str:
    """Who comes first in these rows of `standings`, and how often, as the end of a sentence."""
    names = {row.method: in_sentence(row.method, row.origin) for row in places.itertuples()}
    n_panels = len(places.drop_duplicates(PANEL))
    out_of = "of 1 panel" if n_panels == 1 else f"of {n_panels} panels"

    wins = select(places, outcome=BEST).method.value_counts()
    clauses = [f"{names[method]} comes first in {n} {out_of}" for method, n in wins.items()]
    tied = select(places, outcome=TIED)
    n_ties = len(tied.drop_duplicates(PANEL))
    if n_ties:
        sharing = joined(names[method] for method in tied.method.unique())
        clauses.append(f"first place is a tie in {n_ties} {out_of}, among {sharing}")
    return f"{'; '.join(clauses)}."


def leaders(
    result: Comparison, criterion: str | Criterion, scaling: str | None = None, **where: Any
) -> str:
    """Who is best in each family: among the survey's methods, and with every method competing."""
    criterion = criterion_called(criterion)
    scaling = scaling or criterion.scaling
    everyone = standings(result, criterion, scaling, **where)
    if everyone.empty:
        return ""
    survey = standings(result, criterion, scaling, of_the_survey(result), **where)
    lines = [f"Which method is **{criterion.best}**, with the templates {scaling}?\n"]
    for family, places in everyone.groupby("family", sort=False):
        theirs, entered = select(survey, family=family), places.method.nunique()
        if entered == 1:
            answer = f"Only {in_sentence(places.method.iloc[0], places.origin.iloc[0])} took part."
        elif 1 < theirs.method.nunique() < entered:
            answer = f"Among the survey's methods, {tally(theirs)} "
            answer += f"With every method competing, {tally(places)}"
        else:
            answer = f"Of the {entered} methods, {tally(places)}"
        lines.append(f"- **{text(family)}.** {answer}")
    return "\n".join(lines)


def against_chance(result: Comparison) -> str:
    """Whose biomarker overlap has a 95 % interval above chance, in each study."""
    sentences = []
    scores = select(score_table(result), criterion="biomarkers")
    for study, rows in scores.groupby("study", sort=False):
        above = [text(f"{row.method} ({row.family})") for row in rows[rows.low > 0].itertuples()]
        who = joined(above) if above else "no method"
        sentences.append(f"On {text(study)}, the overlap is clearly above chance for {who}.")
    return " ".join(sentences)


def diffusion(result: Comparison) -> str:
    """The cross-diffused templates against the mean network and the empty one."""
    ran = [name for name in of_the_survey(result) if name in DIFFUSING]
    rows = fold_means(select(result.centeredness, method=ran, scaling=AS_IS))
    if rows.empty:
        return ""
    empty = fold_means(select(result.references, method="All zeros", scaling=AS_IS))
    empty_distance = rows[PANEL].merge(empty, how="left").distance
    return (
        f"The templates that come from cross-diffusion ({listing(rows.method.unique())}) have a "
        f"correlation of {span(rows.correlation, '.2f')} with the mean network. Their distance to "
        f"the subjects is {span(100 * rows.distance / empty_distance, '.0f')}% of an empty "
        "network's."
    )


def about(result: Comparison, criterion: str) -> str:
    """What one criterion found, in its own scaling. Empty if it was not computed."""
    if criterion not in result.criteria:
        return ""
    if criterion == "biomarkers":
        return against_chance(result)
    if criterion == "centeredness":
        return f"{leaders(result, criterion)}\n\n{diffusion(result)}".strip()
    return leaders(result, criterion)
