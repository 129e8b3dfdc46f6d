"""The survey's claims in words: a paragraph on each, and the tables of their verdicts."""

import numpy as np
import pandas as pd

from cbtlib.evaluation import AS_IS, PANEL, Comparison, select, standings
from cbtlib.evaluation.claims import (
    AS_IN_THE_SURVEY,
    CLAIMS,
    FAILS,
    HOLDS,
    READINGS,
    UNDECIDED,
    Claim,
    contests,
    field,
    judge,
)
from cbtlib.evaluation.firmness import CHOICES, FOLD_SEED
from cbtlib.evaluation.fitting import MULTI_VIEW
from cbtlib.evaluation.ranking import BEHIND
from cbtlib.evaluation.replay import COMPARABLE, Replay
from cbtlib.plots import words
from cbtlib.report import reasons
from cbtlib.report.exhibits import Exhibit, Exhibits
from cbtlib.report.findings import tally
from cbtlib.report.prose import BASELINES, digits, joined, listing, p_text, share, text

MARKS = {HOLDS: "✓ holds", FAILS: "✗ does not hold", UNDECIDED: "? cannot be told"}
#: The scores that are not their criterion's own.
UNITS = {"modularity": "error in modularity", "hamming": "mean Hamming distance to the others"}
#: What the survey reports of a claim, beyond who wins.
REPORTED = {
    1: ", in every group and hemisphere, with p < 0.0001",
    2: ", by a small margin, with p < 0.0001",
    3: ", by 12 to 46 points",
    7: ", with p < 0.0001",
}


def counts(verdicts: pd.DataFrame) -> str:
    """A sentence per study: how many of the claims get which verdict, read as in the survey."""
    if not verdicts.contests.any():
        return "None of the survey's ten claims could be tested."
    sentences = []
    for study, rows in select(verdicts, reading=AS_IN_THE_SURVEY).groupby("study", sort=False):
        tested = rows.verdict[rows.contests > 0]
        held, failed, open_ = (int(sum(tested == verdict)) for verdict in MARKS)
        clauses = [
            f"{held or 'none'} hold{'s' * (held < 2)}",
            f"{failed or 'none'} fail{'s' * (failed < 2)}",
            *[f"{open_} cannot be told"] * (open_ > 0),
            *[f"{len(rows) - len(tested)} could not be tested"] * (len(tested) < len(rows)),
        ]
        sentences.append(f"on {text(study)} {joined(clauses)}")
    return f"Of the survey's ten claims, {'; '.join(sentences)}."


def paragraph(
    claim: Claim,
    result: Comparison,
    verdicts: pd.DataFrame,
    firmness: pd.DataFrame,
    released: Replay | None = None,
) -> str:
    """What the survey says, what its files show, what we find and how firmly, and why."""
    opening = [
        f"**Claim {claim.number}.** The survey says that among the {claim.family} methods "
        f"**{claim.champion} {claim.says}**{REPORTED.get(claim.number, '')}.",
        _released(claim, released) if released else "",
    ]
    rows = select(verdicts, claim=claim.number).query("contests > 0")
    if rows.empty:
        return " ".join(filter(None, [*opening, "It could not be tested here."]))
    mine, *others = (select(rows, reading=reading) for reading in READINGS)
    found = [f"Here the claim **{_by_study(mine)}**.", *_leads(claim, result)]
    if claim.number in (1, 2) and (mine.verdict == HOLDS).all():
        p = p_text(mine.p_survey.max())
        found.append(f"By the survey's own test, p {p if '<' in p else f'≤ {p}'} in every contest.")
    matched, widened = (_by_study(rows) for rows in others)
    same = matched == _by_study(mine)
    found.append(f"Scale-matched, {'the verdict is the same' if same else f'it {matched}'}.")
    if any(name in result.methods for name in BASELINES):
        found.append(f"With the baselines as rivals too, it {widened}.")
    found.append(_how_firm(select(firmness, claim=claim.number)))
    return f"{' '.join(filter(None, opening + found))}\n\n*Why?* {reasons.why(claim, result)}"


def _by_study(rows: pd.DataFrame) -> str:
    if rows.verdict.nunique() == 1:
        verdict = rows.verdict.iloc[0]
        return verdict + f" on {'every' if verdict == HOLDS else 'any'} cohort" * (len(rows) > 1)
    found = [verdict for verdict in MARKS if verdict in set(rows.verdict)]
    return ", and ".join(f"{v} on {listing(rows.study[rows.verdict == v])}" for v in found)


def _leads(claim: Claim, result: Comparison) -> list[str]:
    """Per measure: who comes first, and the champion's lead over the best of its rivals."""
    sentences, rivals = [], field(result, claim.family)
    for measure, rows in contests(result, claim).groupby("measure", sort=False):
        where = {"measure": measure} if measure else {}
        places = standings(result, claim.criterion, AS_IS, rivals, **where)
        first = tally(select(places, family=claim.family))
        sentences.append(
            f"By {_measure(measure)}, {first}" if measure else first[0].upper() + first[1:]
        )
        lead = rows.groupby(PANEL).lead.min().round(12)
        if not lead.any():
            continue
        if lead.min() > 0:
            gap = f"leads its best rival by {digits(lead, 2)}"
        elif lead.max() < 0:
            gap = f"trails its best rival by {digits(-lead, 2)}"
        else:
            gap = f"has a lead of {digits(lead, 2)} over its best rival"
        outcomes = select(places, family=claim.family, method=claim.champion).outcome
        if 0 < (behind := int(sum(outcomes == BEHIND))) < len(outcomes):
            gap += f"; it is clearly behind in {share(behind, len(outcomes), 'panel')}"
        quantity, _, unit = UNITS.get(measure, claim.criterion.unit).partition(", ")
        sentences.append(
            f"{claim.champion}'s {quantity} is {digits(rows.score.round(12), 3)}"
            f"{unit if unit in '%' else f' {unit}'}, and it {gap}."
        )
        if measure and judge(rows)["verdict"] == HOLDS:
            sentences.append("That half of the claim holds.")
    return sentences


def _measure(measure: str) -> str:
    return words([measure]) if measure in ("hamming", "jaccard") else words([measure]).lower()


def _moved(reruns: pd.DataFrame) -> pd.DataFrame:
    return select(reruns, moved=True)


def _how_firm(reruns: pd.DataFrame) -> str:
    moved = _moved(reruns)
    if moved.empty:
        return "No rerun changes the verdict." if len(reruns) else ""
    clauses = []
    for choice in [choice for choice in CHOICES if choice in set(moved.choice)]:
        studies = moved.study[moved.choice == choice].unique()
        where = f" (on {listing(studies)})" * (len(studies) < reruns.study.nunique())
        clauses.append(f"**{choice}**{where}")
    return f"The verdict depends on {joined(clauses)}."


def _released(claim: Claim, released: Replay) -> str:
    """The same question, put to the survey's released files."""

    def first(**where: object) -> str:
        places = released.standings(claim.criterion.name, **where)
        return tally(select(places, family=claim.family))

    match claim.criterion.name:
        case "biomarkers":
            return "Its released files cannot show this, since the learner needs the subjects."
        case "centeredness":
            found = first()
        case "node_topology":
            found = f"over the {len(COMPARABLE)} centralities that we can recompute, "
            found += first(measure=COMPARABLE)
        case "distances":
            found = f"by Hamming, {first(measure='hamming')} By Jaccard, {first(measure='jaccard')}"
        case _ if claim.measures[0]:
            # Every released template is far lighter than the subjects, so the highest is closest.
            found = f"by efficiency, {first(measure='global_efficiency')} "
            found += "The subjects' modularity is not among the files."
        case _:
            found = f"by our modularity at resolution 1, {first(measure='modularity')} "
            found += "The survey plots much larger modularities, so its quantity is another."
    return f"In [its released files](replay.ipynb), {found}"


def _labelled(verdicts: pd.DataFrame) -> pd.DataFrame:
    mark = verdicts.verdict.map(MARKS).where(verdicts.contests > 0, "not tested")
    mark = mark.mask((verdicts.contests > 0) & (verdicts.tied == verdicts.contests), "= a tie")
    names = {c.number: f"{c.number}. {c.champion} {c.says}" for c in CLAIMS}
    return verdicts.assign(mark=mark, statement=verdicts.claim.map(names))


def at_a_glance(verdicts: pd.DataFrame, firmness: pd.DataFrame, name: str) -> Exhibits:
    """Claims × studies, read as in the survey, with a star on each verdict that a rerun moves."""
    rows = _labelled(select(verdicts, reading=AS_IN_THE_SURVEY))
    choices = _moved(firmness).groupby(["study", "claim"]).choice.unique()
    rows["depends_on"] = [
        "; ".join(choices.get(key, [])) for key in zip(rows.study, rows.claim, strict=True)
    ]
    rows["mark"] += rows.depends_on.map(lambda choice: "\N{NO-BREAK SPACE}*" * bool(choice))
    table = rows.pivot_table("mark", "statement", "study", "first", sort=False)
    yield Exhibit(
        name,
        table.rename_axis(index=None, columns=None),
        rows[
            ["study", "claim", "says", "verdict", "contests", "won", "lost", "tied", "depends_on"]
        ],
        "**Do the survey's ten claims carry over to this data?** Each is read as in the survey, "
        "with the templates as is and only its own methods of one kind as rivals. A star marks a "
        "verdict that changes when some open choice is made another way.",
        survey="its conclusions",
    )


def tables(verdicts: pd.DataFrame, firmness: pd.DataFrame) -> Exhibits:
    """The interval that decides each verdict, and the reruns that change one."""
    rows = _labelled(select(verdicts, reading=AS_IN_THE_SURVEY)).query("contests > 0")
    if rows.empty:
        return
    rows = rows.sort_values("claim", kind="stable")
    moved = _moved(firmness)
    table = pd.DataFrame(
        {
            "verdict": rows.mark,
            "won": [f"{r.won:.0f} of {r.contests}" for r in rows.itertuples()],
            "deciding lead (interval)": rows.apply(_deciding, axis=1),
        }
    )
    yield Exhibit(
        "verdicts",
        table.set_index(pd.MultiIndex.from_frame(rows[["claim", "study"]])),
        verdicts,
        "**The contest that decides each verdict,** read as in the survey. It is the one least "
        "favourable to the claim. A positive lead has its 95% interval; a negative one, where the "
        "rival is ahead, has the widened interval. The download has all three readings.",
        survey="its conclusions",
    )
    if len(moved):
        changes = _labelled(moved).assign(change=lambda m: m.setting + ": " + m.mark)
        listed = changes.groupby(["claim", "study", "choice"], sort=False).change.agg("; ".join)
        yield Exhibit(
            "verdicts-reruns",
            listed.sort_index(level="claim", sort_remaining=False).to_frame("becomes"),
            firmness,
            f"**The {len(moved)} reruns that change a verdict,** out of {len(firmness)}. The "
            "download has them all, each with its deciding contest.",
        )


def _deciding(row: pd.Series) -> str:
    measure = f", {_measure(row.measure)}" if row.measure else ""
    if row.low == row.high == 0:
        return f"exact tie with {row.rival}{measure}"
    tie = "; a tie" if row.low <= 0 <= row.high else ""
    # Enough decimals to show the interval's width.
    decimals = int(np.clip(-np.floor(np.log10(max(row.high - row.lead, 1e-6))), 0, 6))
    lead, low, high = (f"{row[name]:+z.{decimals}f}" for name in ("lead", "low", "high"))
    return f"{lead} ({low} to {high}) over {row.rival}{measure}{tie}"


def what_was_rerun(result: Comparison, firmness: pd.DataFrame) -> str:
    """Where the costly reruns, those with new seeds, were made."""
    limited: dict[str, list[str]] = {}
    for study, seeds in select(firmness, choice=FOLD_SEED).groupby("study", sort=False):
        limits = []
        if sum(each.name == study for each in result.studies) > 1:
            limits.append(f"in the {text(seeds.rerun_on.iloc[0])} hemisphere")
        rerun = {CLAIMS[number - 1].family for number in seeds.claim}
        if MULTI_VIEW not in rerun and len(select(contests(result, CLAIMS[0]), study=study)):
            limits.append("for the single-view methods")
        if limits:
            limited.setdefault(joined(limits), []).append(study)
    if not limited:
        return ""
    sentences = [f"on {listing(studies)} only {how}" for how, studies in limited.items()]
    return (
        f"New seeds mean new fits, so they were tried {'; '.join(sentences)}. Contests that were "
        "not rerun keep their first result. Every other choice was changed everywhere."
    )
