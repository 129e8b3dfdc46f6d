"""Which template to use, by kind of data and purpose, as the book's comparisons found."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbtlib import methods
from cbtlib.arrays import Networks, require_choice
from cbtlib.data import Study
from cbtlib.evaluation.fitting import MULTI_VIEW, fit_template
from cbtlib.evaluation.purposes import PURPOSES
from cbtlib.evaluation.ranking import BEHIND

#: The rows of `tabulate` that `recommend` follows. The advice chapter checks that they are current.
FILE = Path(__file__).with_name("advice.csv")
FUSED = "morphological, views fused"
#: Formulas for one edge at a time come first, then a choice of edges, then what needs all edges
#: at once. Methods that are not listed come after these.
SIMPLEST_FIRST = [
    "Mean",
    "Median",
    "Fisher mean",
    "Consensus",
    "Consensus, by consistency",
    "Geometric median",
    "Rank-matched",
    "Rank-matched, balanced",
    "Riemannian mean",
]
#: A method is tried on about this many subjects before it is advised.
N_TRIED = 50


class Advice(NamedTuple):
    estimator: methods.TemplateEstimator  #: not yet fitted
    reason: str  #: it ends with the options of ``cbtlib fit`` that give the same estimator


def recommend(study: Study, purpose: str = "typical") -> Advice:
    """The method that did best on the book's cohorts of this study's kind, and why.

    Among tied methods it is one that suits every purpose, or else the simplest. Several views get
    a template each. A method that refuses such networks is passed over.

    Parameters
    ----------
    study : Study
    purpose : {"typical", "efficiency", "regions", "density"}
        What the template should share with new subjects: their weights, their global efficiency,
        their regions' centralities, or their density.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.evaluation.advice import recommend
    >>> study = cbtlib.simulate(10)
    >>> estimator, reason = recommend(study)
    >>> estimator.fit(study.networks).template_.shape
    (34, 34, 4)
    """
    require_choice("purpose", purpose, list(PURPOSES))
    rows = pd.read_csv(FILE).query("purpose == @purpose")
    data = study.kind if study.kind in set(rows.data) else "unknown"
    rows = rows[rows.data == data]
    sample = _sample(study.networks)
    for row in rows.itertuples():
        others = list(rows.method.drop(row.Index))
        sentences = [*_evidence(row, others), *_cautions(row.label, study.kind, purpose)]
        advice = _advice(study, row.label, json.loads(row.settings), sentences)
        if _can_fit(advice.estimator, sample):
            return advice
    fallback = "The advised methods cannot fit these networks, so this falls back on the mean."
    return _advice(study, "Mean", {}, [fallback])


def _advice(study: Study, label: str, settings: dict[str, Any], sentences: list[str]) -> Advice:
    if len(study.views) > 1:
        label += " per view"
        apart = "Each view gets its own template, since one network cannot fit views that differ."
        sentences = [*sentences, apart]
    options = ["--method", label.lower().replace(" ", "-")]
    for name, value in settings.items():
        options += ["--set", f"{name}={value}"]
    reason = f"{' '.join(sentences)} To repeat this choice: {' '.join(options)}"
    return Advice(methods.by_name(label)(**settings), reason)


def _evidence(row: Any, others: list[str]) -> list[str]:
    """What the book found for a row of the table, and why it is preferred to the `others`."""
    kind = "networks of every kind" if row.data == "unknown" else f"{row.data} networks"
    sentences = [
        f"{credited(row.method, row.origin)} was {PURPOSES[row.purpose].best}, or tied for "
        f"that, in {row.level} of the book's {row.comparisons} comparisons on {kind}."
    ]
    if others:
        preferred = "suits every purpose" if row.all_purposes else "fits these networks"
        sentences.append(f"Tied with it: {'; '.join(others)}.")
        sentences.append(f"It is the simplest of them that {preferred}.")
    return sentences


def _cautions(label: str, kind: str, purpose: str) -> list[str]:
    cautions = []
    if label == "Consensus":
        cautions.append("Consensus favours short edges, and so keeps too few long ones.")
    if purpose == "efficiency":
        cautions.append("If you need only that number, average the subjects' own efficiencies.")
    if kind == "functional" and label != "Mean":
        cautions.append("It can have negative eigenvalues, so do not simulate signals from it.")
    return cautions


def _sample(networks: Networks) -> Networks:
    """A few subjects from all over the study, and those with its least and its largest weight.

    Methods refuse weights that are out of their range, and the extremes decide that.
    """
    spread = np.linspace(0, len(networks) - 1, N_TRIED).round().astype(int)
    least = networks.min(axis=(1, 2, 3)).argmin()
    largest = networks.max(axis=(1, 2, 3)).argmax()
    return networks[np.union1d(spread, [least, largest])]


def _can_fit(estimator: methods.TemplateEstimator, networks: Networks) -> bool:
    try:
        fit_template(estimator, networks)
    except ValueError:
        return False
    return True


def credited(name: str, origin: str) -> str:
    """A method's name, which says so if the method is this book's own."""
    return f"{name} (ours)" if origin == "ours" else name


def tabulate(places: pd.DataFrame, entrants: Mapping[str, Any]) -> pd.DataFrame:
    """The leading methods for each kind of ``data`` and ``purpose``, the advised one first.

    `places` holds the rows of some contests between the `entrants`. A method leads if no other is
    ``level`` with the best (that is, best or tied) in more of the ``comparisons``, of which each
    group is one. For data of "unknown" kind, every kind counts equally. Methods that lead for
    ``all_purposes`` come first, and after that the simpler goes before the less simple.
    """
    found = _described(places, entrants)
    # Only by a fluke of rounding does a morphological network lack an edge.
    found = found[(found.kind != "morphological") | (found.purpose != "density")]
    unfused = found[found.data != FUSED]
    n_comparisons = unfused.groupby(["data", "purpose", "method"]).method.transform("size")
    pooled = unfused.assign(data="unknown", weight=1 / n_comparisons)
    everything = pd.concat([found.assign(weight=1.0), pooled])

    tables = []
    for _, of_one_kind in everything.groupby("data", sort=False):
        leaders = [_leaders(rows) for _, rows in of_one_kind.groupby("purpose", sort=False)]
        all_rounders = set.intersection(*(set(rows.method) for rows in leaders))
        for rows in leaders:
            marked = rows.assign(all_purposes=rows.method.isin(all_rounders))
            tables.append(marked.sort_values("all_purposes", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def _described(places: pd.DataFrame, entrants: Mapping[str, Any]) -> pd.DataFrame:
    """The places, with the kind of data and what is needed to make each method again."""
    estimators = [entrants[name] for name in places.method]
    inner = [getattr(estimator, "inner", estimator) for estimator in estimators]
    return places.assign(
        data=places.kind.where(places.family != MULTI_VIEW, FUSED),
        method=places.method.str.removesuffix(" per view"),
        label=[estimator.label for estimator in inner],
        origin=[estimator.origin for estimator in inner],
        settings=[json.dumps(_changed_settings(estimator)) for estimator in inner],
    )


def _changed_settings(estimator: methods.TemplateEstimator) -> dict[str, Any]:
    defaults = type(estimator)().get_params()
    return {name: v for name, v in estimator.get_params().items() if v != defaults[name]}


def _leaders(rows: pd.DataFrame) -> pd.DataFrame:
    """The leaders for one kind of data and one purpose, the simplest first."""
    level = rows.outcome != BEHIND
    names = ["data", "purpose", "method", "origin", "label", "settings"]
    counts = rows[names].assign(level=level, comparisons=1, merit=level * rows.weight)
    totals = counts.groupby(names, sort=False, as_index=False).sum().round(9)
    entered_all = totals[totals.comparisons == totals.comparisons.max()]
    leaders = entered_all[entered_all.merit == entered_all.merit.max()].drop(columns="merit")
    position = {name: n for n, name in enumerate(SIMPLEST_FIRST)}
    return leaders.sort_values("method", key=lambda names: names.map(position), kind="stable")
