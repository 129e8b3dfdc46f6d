"""What the front page and the verdicts both show: the templates side by side, and the verdicts."""

import numpy as np
import pandas as pd

from cbtlib.arrays import Matrix
from cbtlib.evaluation import AS_IS, PANEL, Comparison, claims, fold_means, select
from cbtlib.evaluation.fitting import FAMILIES, SINGLE_VIEW
from cbtlib.plots.matrices import on_two_scales
from cbtlib.report.exhibits import Exhibit, Exhibits
from cbtlib.report.prose import BASELINES, joined, text

MARKS = {
    claims.HOLDS: "✓ holds",
    claims.BARELY: "(✓) negligible lead",
    claims.FAILS: "✗ does not hold",
    claims.TURNS: "? turns on cMGI-Net",
    claims.UNDECIDED: "? cannot be told",
    claims.UNREPRODUCIBLE: "– not reproducible as specified",
}
#: How many templates fit beside their mean network on a page.
IN_A_ROW = 5


def against_the_empty_network(distances: pd.DataFrame) -> pd.DataFrame:
    """The templates as is, from mean distances that include the references.

    ``of_empty`` is a template's distance in per cent of the all-zero network's.
    """
    rows = select(distances, scaling=AS_IS)
    empty = select(rows, method="All zeros").set_index(PANEL).distance.rename("empty")
    rows = rows[~rows.method.isin(["All zeros", "Constant"])].join(empty, on=PANEL)
    return rows.assign(of_empty=100 * rows.distance / rows["empty"])


def beside_the_mean(result: Comparison, name: str) -> Exhibits:
    """The first group's mean network and templates, each with its correlation and its distance."""
    distances = fold_means(pd.concat([result.centeredness, result.references]))
    scores = select(against_the_empty_network(distances), family=list(FAMILIES))
    if scores.empty:
        return
    study = result.studies[0]
    where = {"study": study.name, "hemisphere": study.hemisphere, "group": scores.group.iloc[0]}
    scores = select(scores, **where)
    hidden = ["Mean"] if scores.method.isin(BASELINES).all() else BASELINES

    strips = []
    for family, rows in scores.groupby("family", sort=False):
        views = study.views_for(multi_view=family != SINGLE_VIEW)
        mean = study.networks[study.groups == where["group"]][..., views].mean(axis=(0, 3))
        order = _in_order(mean)
        notes = {
            row.method: f"r = {row.correlation:.2f}\n{row.of_empty:.0f}% of empty"
            for row in rows.itertuples()
        }
        maps = []
        for method in rows.method[~rows.method.isin(hidden)]:
            template = result.template(method, family=family, **where)
            maps.append((method, template[order], notes[method]))
        first = (f"Mean network,\n{family}", mean[order], notes.get("Mean", ""))
        for start in range(0, max(len(maps), 1), IN_A_ROW):
            strips.append([first, *maps[start : start + IN_A_ROW]])
    yield Exhibit(
        name,
        on_two_scales(strips),
        scores,
        f"**The mean network beside each method's template** ({text(*where.values())}). Rows and "
        "columns are regions, sorted so that the mean network's light edges lie along the "
        "diagonal. Each map is drawn twice: on the data's colour scale, and stretched to its own "
        "range. Below it are its correlation *r* with the mean network, and its distance to "
        "held-out subjects in per cent of an empty network's.",
        "Heat maps of the mean network and of each template, on a shared scale and on their own.",
    )


def _in_order(network: Matrix) -> tuple[np.ndarray, ...]:
    """An index that sorts the regions by their edge to the one with the greatest strength."""
    strongest = network.sum(axis=1).argmax()
    order = np.argsort(network[strongest], kind="stable")
    return np.ix_(order, order)


def marks(verdicts: pd.DataFrame) -> pd.Series:
    """Each row's verdict as it is written in a table."""
    return verdicts.verdict.map(MARKS).where(verdicts.contests > 0, "not tested")


def at_a_glance(verdicts: pd.DataFrame, reruns: pd.DataFrame, name: str) -> Exhibits:
    """Claims × studies, read as in the survey, with a star where a rerun reverses the verdict."""
    rows = select(verdicts, reading=claims.AS_IN_THE_SURVEY)
    choices = select(reruns, reversed=True).groupby(["study", "label"]).choice.unique()
    keys = zip(rows.study, rows.label, strict=True)
    rows = rows.assign(reversed_by=["; ".join(choices.get(key, [])) for key in keys])
    stars = np.where(rows.reversed_by == "", "", "\N{NO-BREAK SPACE}*")
    cells = rows.assign(statement=rows.label + ". " + rows.says, mark=marks(rows) + stars)
    table = cells.pivot_table("mark", "statement", "study", "first", sort=False)
    counts = ["contests", "won", "lost", "tied"]
    yield Exhibit(
        name,
        table.rename_axis(index=None, columns=None),
        rows[["study", "label", "says", "verdict", *counts, "reversed_by"]],
        "**Do the survey's claims carry over to this data?** Each is read as in the survey, with "
        "the templates as is and only its own methods of one kind as rivals. A star marks a "
        "verdict that is reversed when some choice that the survey leaves open is made another "
        "way.",
        survey="its conclusions",
    )


def by_verdict(verdicts: pd.DataFrame) -> str:
    """A sentence per study on which claims get which verdict, read as in the survey."""
    tested = select(verdicts[verdicts.contests > 0], reading=claims.AS_IN_THE_SURVEY)
    if tested.empty:
        return "None of the survey's claims could be tested."
    sentences = []
    for study, rows in tested.groupby("study", sort=False):
        labels = rows.groupby("verdict", sort=False).label.agg(joined)
        clauses = [f"*{verdict}* for {which}" for verdict, which in labels.items()]
        sentences.append(f"On {text(study)}, the verdict on the claims is {'; '.join(clauses)}.")
    return " ".join(sentences)
