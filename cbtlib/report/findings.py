"""What a comparison found, in Markdown sentences. Every winner named comes from `standings`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cbtlib.evaluation import (
    AS_IS,
    CRITERIA,
    MATCHED,
    PANEL,
    Comparison,
    Criterion,
    fold_means,
    leads,
    score_table,
    select,
    standings,
)
from cbtlib.evaluation.claims import CLAIMS, field
from cbtlib.evaluation.criteria import criterion_called
from cbtlib.evaluation.fitting import FAMILIES, MULTI_VIEW
from cbtlib.evaluation.ranking import BEST, TIED
from cbtlib.evaluation.statistics import half_width
from cbtlib.methods import origin_of
from cbtlib.report.prose import BASELINES, in_sentence, joined, listing, share, span, text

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


def scope(result: Comparison) -> str:
    """How the folds were made, what was left out and why, and whose the further methods are."""
    sentences = [text(note).replace("--negative", "`--negative`") for note in result.notes]
    for origin, whose in _WHOSE.items():
        if names := [n for n, method in result.methods.items() if origin_of(method) == origin]:
            sentences.append(f"{whose}: {listing(names)}.")
    return " ".join(sentences)


def tally(places: pd.DataFrame, unit: str = "panel") -> str:
    """Who comes first in these rows of `standings`, and how often, as the end of a sentence."""
    origins = dict(zip(places.method, places.origin, strict=True))
    n_panels = len(places.drop_duplicates(PANEL))
    wins = select(places, outcome=BEST).method.value_counts(sort=False)
    clauses = [
        f"{in_sentence(who, origins[who])} in {count}"
        if rank
        else f"{in_sentence(who, origins[who])} comes first in {share(count, n_panels, unit)}"
        for rank, (who, count) in enumerate(
            wins.sort_values(ascending=False, kind="stable").items()
        )
    ]
    ties = select(places, outcome=TIED).groupby(PANEL, sort=False).method.agg(frozenset)
    if ties.empty:
        return f"{joined(clauses)}."
    always = [in_sentence(m, origins[m]) for m in origins if all(m in tie for tie in ties)]
    if len(always) == len(origins) > 2:
        who = " between them all"
    elif ties.nunique() == 1 and len(always) > 1:
        who = f" between {joined(always)}"
    else:
        who = f", with {joined(always)} always among those tied" * (0 < len(always) < 3)
    if not clauses:
        every = "it is a tie" if len(ties) == 1 else f"{share(len(ties), len(ties), unit)} are ties"
        return f"none is clearly first: {every}{who}."
    rest = "The other is a tie" if len(ties) == 1 else f"The other {len(ties)} are ties"
    return f"{joined(clauses)}. {rest}{who}."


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
            answer = f"Only {in_sentence(*places[['method', 'origin']].iloc[0])} took part."
        elif 1 < theirs.method.nunique() < entered:
            answer = f"Among the survey's methods, {tally(theirs)} "
            answer += f"With every method competing, {tally(places)}"
        else:
            answer = f"Of the {entered} methods, {tally(places)}"
        lines.append(f"- **{text(family)}.** {answer}")
    return "\n".join(lines)


def centeredness(result: Comparison, scaling: str = MATCHED) -> str:
    return leaders(result, "centeredness", scaling)


def node_topology(result: Comparison) -> str:
    return leaders(result, "node_topology")


def global_topology(result: Comparison, measure: str = "global_efficiency") -> str:
    criterion = replace(CRITERIA["global_topology"], best=f"closest in {text(measure).lower()}")
    return leaders(result, criterion, measure=measure)


def distances(result: Comparison, scaling: str = MATCHED) -> str:
    return leaders(result, "distances", scaling)


def biomarkers(result: Comparison) -> str:
    """The `leaders` in overlap, and who beats chance, allowing for the number of methods tried."""
    if "biomarkers" not in result.criteria:
        return ""
    sentences = []
    scores = select(score_table(result), criterion="biomarkers")
    for study, rows in scores.groupby("study", sort=False):
        dof = result.n_folds - 1
        errors = (rows.score - rows.low).to_numpy() / half_width(np.ones(1), dof)
        clear = rows[rows.score > half_width(errors, dof, 1 - 0.05 / len(rows))]
        above = [
            f"{joined(in_sentence(m, origin_of(result.methods[m])) for m in some.method)}"
            f" ({text(family).lower()})"
            for family, some in clear.groupby("family", sort=False)
        ]
        sentences.append(
            f"On {text(study)}, overlap clearly beats chance only for {', and for '.join(above)}."
            if above
            else f"On {text(study)}, no method's overlap clearly beats chance, so this criterion "
            "recommends none there."
        )
    return f"{leaders(result, 'biomarkers')}\n\n{' '.join(sentences)}"


def about(result: Comparison, criterion: str) -> str:
    """What any criterion found, in its own scaling."""
    return biomarkers(result) if criterion == "biomarkers" else leaders(result, criterion)


def headline(result: Comparison) -> str:
    """The main finding in plain words: the survey's most centred method, and what beats it."""
    everyone = standings(result, "centeredness", AS_IS)
    family = MULTI_VIEW if MULTI_VIEW in set(everyone.family) else everyone.family.iloc[0]
    everyone = select(everyone, family=family)
    survey = select(standings(result, "centeredness", AS_IS, of_the_survey(result)), family=family)
    opening = (
        "A good template lies close to subjects that it has never seen. We measured that on "
        f"{listing(everyone.study.unique())}, taking each template as its method returns it."
    )
    if survey.method.nunique() < 2:
        return f"{opening} Of the methods that could run, {tally(everyone, 'comparison')}"
    which = "that merge several views of a brain" if family == MULTI_VIEW else "here"
    found = f"{opening} Among the survey's methods {which}, {tally(survey, 'comparison')}"

    champion, top = (rows.groupby("method")["rank"].mean().idxmin() for rows in (survey, everyone))
    if (champion, family) in {(claim.champion, claim.family) for claim in CLAIMS}:
        found += " That is the survey's winner too."
    if top == champion:
        return f"{found} No other method does better overall."
    pairs = select(leads(result, "centeredness", AS_IS), family=family, method=top, rival=champion)
    ahead = pairs[pairs.low > 0]
    name = in_sentence(top, origin_of(result.methods[top]))
    name = f"a simple baseline, {name}," if top in BASELINES else name
    if ahead.empty:
        return f"{found} It is in a tie with {name.rstrip(',')}."
    return (
        f"{found} **But {name} comes closer than {champion}** in "
        f"{share(len(ahead), len(pairs), 'comparison')}, by "
        f"{span(100 * ahead.lead / (ahead.score + ahead.lead), '.1f')}%."
    )


def diffusion(result: Comparison) -> str:
    """The cross-diffused templates against the mean, the empty and the constant network."""
    ran = [name for name in of_the_survey(result) if name in DIFFUSING]
    if result.centeredness.empty or not result.centeredness.method.isin(ran).any():
        return ""
    rows = fold_means(select(result.centeredness, method=ran))
    references = fold_means(result.references)

    def against(scaling: str, reference: str) -> pd.Series:
        theirs = select(references, scaling=scaling, method=reference).set_index(PANEL).distance
        ours = select(rows, scaling=scaling).join(theirs.rename("reference"), on=PANEL)
        return 100 * ours.distance / ours.reference

    return (
        f"The templates that come from cross-diffusion ({listing(rows.method.unique())}) have a "
        f"correlation of {span(rows.correlation, '.2f')} with the mean network. As they are, their "
        f"distance to the subjects is {span(against(AS_IS, 'All zeros'), '.0f')}% of an empty "
        f"network's; scale-matched, it is {span(against(MATCHED, 'Constant'), '.0f')}% of a "
        "constant network's."
    )


def advice(result: Comparison) -> str:
    """`about` every criterion that measures quality. Being unlike the other methods is none."""
    return "\n\n".join(about(result, c) for c in result.criteria if c != "distances")
