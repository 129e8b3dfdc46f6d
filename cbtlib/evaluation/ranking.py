"""Who is best. Every sentence, table and verdict that names a winner takes it from here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cbtlib.arrays import require_choice
from cbtlib.evaluation import statistics
from cbtlib.evaluation.comparison import Comparison
from cbtlib.evaluation.criteria import criterion_called
from cbtlib.evaluation.criterion import Criterion
from cbtlib.evaluation.panels import PANEL, SCALINGS, select, tidy
from cbtlib.methods import origin_of

BEST, TIED, BEHIND = "best", "tied", "behind"
#: The fields of rivals that have names, besides "everyone", and the origins that they admit.
FIELDS = {"survey": ["survey"], "with baselines": ["survey", "baseline"]}
_FOLD_LABELS = [*PANEL, "scaling", "method", "fold"]
_LEADS = [*PANEL, "scaling", "method", "rival", "score", "lead", "error", "dof", "p_survey"]


def standings(
    result: Comparison,
    criterion: str | Criterion,
    scaling: str | None = None,
    field: str | Sequence[str] = "everyone",
    **where: Any,
) -> pd.DataFrame:
    """The methods of each panel in order, best first, with how far ahead or behind they are.

    Parameters
    ----------
    result : Comparison
    criterion : str or Criterion
    scaling : "as is" or "scale-matched", optional
        By default the criterion's own.
    field : "everyone", "survey", "with baselines" or list of names
        Who competes: every method, the survey's eight, or those and the baselines.
    **where
        A ``measure``, for the criteria that have several, or a ``resolution`` of modularity.

    Returns
    -------
    DataFrame
        Per panel and ``method``: its ``origin``, ``score`` and ``rank``, and its ``lead`` over a
        ``rival`` with a 95 % interval from ``low`` to ``high``. A positive lead is better. The
        ``outcome`` is "best" for a method that clearly leads all others, "behind" for one that
        some other clearly leads, and otherwise "tied". A lead is clear if its interval excludes
        zero, and a tie is a lead that is not. The rival is the best of those that clearly
        lead the method, or else the first method or, for the first, its closest challenger.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.evaluation import standings
    >>> result = cbtlib.compare(cbtlib.simulate(20), ["snf", "mean"], "centeredness")
    >>> standings(result, "centeredness")[["method", "outcome"]].head(2).to_numpy().tolist()
    [['Mean', 'best'], ['SNF', 'behind']]
    """
    criterion = criterion_called(criterion)
    pairs = _pairs(result, criterion, fold_scores(result, criterion, scaling, field, **where))
    places = [_places(panel, _sign(criterion)) for _, panel in pairs.groupby(PANEL, sort=False)]
    table = pd.concat(places, ignore_index=True) if places else pairs
    table = table.assign(origin=[origin_of(result.methods[name]) for name in table.method])
    own = [*PANEL, "scaling", "method", "origin", "score", "rank", "outcome"]
    return table.reindex(columns=[*own, "rival", "lead", "low", "high"])


def _sign(criterion: Criterion) -> int:
    """The factor that turns a difference in scores into a lead."""
    return 1 if criterion.higher_is_better else -1


def _places(pairs: pd.DataFrame, sign: int) -> pd.DataFrame:
    """One panel's rows of `standings`, from the leads between all of its methods."""
    merit = sign * pairs.groupby("method", sort=False).score.first()
    is_outscored = statistics.difference(merit.to_numpy(), merit.to_numpy()[:, None]) > 0
    rank = pd.Series(1 + is_outscored.sum(axis=1), merit.index).sort_values(kind="stable")
    first, *rest = rank.index
    pairs = pairs.set_index(["method", "rival"])

    places = {}  # each method's rival and outcome
    for name in rest:
        clearly_ahead = [other for other in rank.index if pairs.high[name, other] < 0]
        places[name] = (clearly_ahead[0], BEHIND) if clearly_ahead else (first, TIED)
    challengers = [name for name in rest if not pairs.high[name, first] < 0]
    if challengers:
        places[first] = challengers[0], TIED
    elif rest:
        places[first] = rest[0], BEST
    else:
        places[first] = first, BEST  # A method with no rival is set against itself.

    rivals, outcomes = zip(*(places[name] for name in rank.index), strict=True)
    rows = pairs.loc[list(zip(rank.index, rivals, strict=True))].reset_index()
    return rows.assign(rank=rank.to_numpy(), outcome=outcomes)


def leads(
    result: Comparison,
    criterion: str | Criterion,
    scaling: str | None = None,
    field: str | Sequence[str] = "everyone",
    **where: Any,
) -> pd.DataFrame:
    """The ``lead`` of every ``method`` over every ``rival``, from which `standings` is made.

    It takes the same arguments. Beside the interval are the standard ``error``, its degrees of
    freedom ``dof``, and ``p_survey``, the survey's t-test over the folds and the whole group.
    """
    criterion = criterion_called(criterion)
    pairs = _pairs(result, criterion, fold_scores(result, criterion, scaling, field, **where))
    return pairs[pairs.method != pairs.rival].reset_index(drop=True)


def pooled_leads(
    result: Comparison,
    criterion: str | Criterion,
    scaling: str | None = None,
    field: str | Sequence[str] = "everyone",
) -> pd.DataFrame:
    """`leads` with each study's panels averaged, so that ``hemisphere`` and ``group`` are empty.

    Hemispheres share their people. Averaging each resample first allows for that.
    """
    criterion = replace(criterion_called(criterion), tests="")
    scores = fold_scores(result, criterion, scaling, field).assign(hemisphere="", group="")
    pooled = scores.groupby(_FOLD_LABELS, sort=False, as_index=False).score.mean()
    pairs = _pairs(result, criterion, pooled)
    return pairs[pairs.method != pairs.rival].reset_index(drop=True)


def fold_scores(
    result: Comparison,
    criterion: str | Criterion,
    scaling: str | None = None,
    field: str | Sequence[str] = "everyone",
    **where: Any,
) -> pd.DataFrame:
    """The criterion's ``score`` per panel, ``method`` and ``fold``, with the arguments above."""
    criterion = criterion_called(criterion)
    scaling = scaling or criterion.scaling
    require_choice("scaling", scaling, SCALINGS)
    rivals = _rivals(result, field)

    def rows(name: str, **more: Any) -> pd.DataFrame:
        frame = result.frames.get(name, pd.DataFrame(columns=list(more)))
        for column, value in more.items():
            if select(frame, **{column: value}).empty:
                known = ", ".join(map(str, frame[column].unique())) or "none"
                raise ValueError(f"The {column} {value!r} was not computed. Choose from: {known}.")
        admitted = {"scaling": scaling, "method": rivals, "other": rivals}
        present = {column: value for column, value in admitted.items() if column in frame}
        return select(frame, **present, **more)

    if criterion.name not in result.criteria:
        return pd.DataFrame(columns=[*_FOLD_LABELS, "score"])
    scores = criterion.scores(rows, **where).assign(scaling=scaling)
    return scores.groupby(_FOLD_LABELS, sort=False, as_index=False).score.mean()


def _rivals(result: Comparison, field: str | Sequence[str]) -> list[str]:
    if not isinstance(field, str):
        return list(field)
    require_choice("field", field, ["everyone", *FIELDS])
    if field == "everyone":
        return list(result.methods)
    return [name for name, method in result.methods.items() if origin_of(method) in FIELDS[field]]


def _pairs(result: Comparison, criterion: Criterion, scores: pd.DataFrame) -> pd.DataFrame:
    """`leads` from these `fold_scores`, with each method also set against itself."""
    frames = []
    for values, panel in scores.groupby([*PANEL, "scaling"], sort=False):
        key = dict(zip([*PANEL, "scaling"], values, strict=True))
        frames.append(_pairs_in_panel(key, panel, criterion))
    if not frames:
        return pd.DataFrame(columns=[*_LEADS, "low", "high"])
    pairs = pd.concat(frames, ignore_index=True)
    if criterion.tests:  # Differences per subject are sharper than those per fold.
        tests = result.frames[criterion.tests].rename(columns={"other": "rival"})
        sharper = pairs[[*PANEL, "scaling", "method", "rival"]].merge(tests, how="left")
        sharper["lead"] = _sign(criterion) * sharper.difference
        pairs.update(sharper[["lead", "error", "dof"]])
    margin = statistics.half_width(pairs.error, pairs.dof)
    return pairs.assign(low=pairs.lead - margin, high=pairs.lead + margin)


def _pairs_in_panel(key: dict[str, str], panel: pd.DataFrame, criterion: Criterion) -> pd.DataFrame:
    names, folds = panel.method.unique(), panel.fold.unique()
    wide = panel.pivot(index="method", columns="fold", values="score")
    table = wide.loc[names, folds].to_numpy()
    score, _, _ = criterion.estimate(table, np.zeros_like(table))
    difference, error, dof = criterion.estimate(table[:, None], table)
    p_survey = np.array(np.nan)
    if criterion.estimate is statistics.over_folds:
        p_survey = statistics.p_value(*statistics.over_repeats(table[:, None], table))
    return tidy(
        key,
        {"method": names, "rival": names},
        score=score[:, None],
        lead=_sign(criterion) * difference,
        error=error,
        dof=dof,
        p_survey=p_survey,
    )
