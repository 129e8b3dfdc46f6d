"""The protocol from end to end: folds, templates, criteria."""

import multiprocessing
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cbtlib._runtime.limits import require_memory
from cbtlib.arrays import Matrix, require_whole
from cbtlib.data.study import Study, all_checked
from cbtlib.evaluation import cost
from cbtlib.evaluation.criteria import CRITERIA, criterion_called
from cbtlib.evaluation.criterion import NON_NEGATIVE, TWO_GROUPS, Criterion, Frames, Run
from cbtlib.evaluation.fitting import PER_VIEW, Methods, label, named, reseeded
from cbtlib.evaluation.folds import EVERYONE, folds_of, precautions
from cbtlib.evaluation.panels import PANEL, Panel, fit_panels, panels_of, select, tidy
from cbtlib.methods import origin_of

_SIGNED = (
    "These networks have negative weights, where non-negative ones are needed. Load them with "
    "negative='zero' or 'absolute' (--negative on the command line) to compare everything."
)
_ONE_GROUP = "It compares groups, but there is only one: load with group_by."
_NEGATIVE_TEMPLATE = "The template has negative weights, where non-negative ones are needed."


@dataclass(eq=False, repr=False)
class Comparison:
    """What `compare` found. Each frame below is an attribute, and is empty if not computed.

    Every frame has the columns ``study``, ``hemisphere``, ``group``, ``family`` ("single-view",
    "multi-view" or "per-view") and ``method``. ``scaling`` is "as is", as in the survey, or
    "scale-matched". ``fold`` is "1", "2", ... for held-out scores and "all" for the template of the
    whole group, which is scored on its own training subjects: `fold_means` averages the former.
    A per-view template's scores are means over its views.

    ``templates``
        ``template``, its ``origin``, ``scale`` factor and the CPU ``seconds`` of its fit, per fold.
    ``left_out``
        The ``reason`` why a ``method`` or a ``criterion`` is missing. An empty name means all.
    ``centeredness``, ``references``
        Mean Frobenius ``distance``, and ``correlation`` with the mean network, per fold; and the
        ``distance`` of the all-zero and of the constant network.
    ``paired_tests``
        ``method`` minus ``other`` per held-out subject: ``difference``, its 95 % interval ``low``
        to ``high``, ``p_holm``; and ``p_survey``, the survey's t-test over the folds.
    ``biomarkers``, ``region_scores``, ``overlap_resamples``
        Per cent ``overlap`` with the MKL-SVM's top ``k`` regions, beside ``chance``; the ``score``
        and ``rank`` of each ``region``; and the overlap ``above_chance`` with everything refitted
        to each random half of the people.
    ``node_topology``, ``profiles``, ``divergences``
        Per ``measure``: its mean ``value``, the ``truth`` and the ``divergence`` of their profiles;
        its ``value`` in each ``region``; and the ``divergence`` of ``method`` from ``other``.
    ``global_topology``, ``modularities``
        The ``value``, the ``truth`` and the absolute ``gap``, per ``measure`` or ``resolution``.
    ``distances``
        Hamming and Jaccard ``distance`` between ``method`` and ``other``, per fold.
    ``reliability``, ``reliability_resamples``
        The ``correlation`` between the templates of two halves of the group, per ``halving``; and
        ``without`` each fifth of the regions, which gives its interval.
    ``prediction``
        Per pair of groups and fold, when held-out people go to the group whose template is nearer:
        the ``auc``, and the ``accuracy`` as a mean over the two groups. Chance is 0.5 for both.
    """

    studies: list[Study]
    methods: dict[str, Any]  #: the estimators, by their names in the frames
    frames: Frames  #: the frames that were computed, by name
    n_folds: int
    random_state: int
    steps: Sequence[Any]
    settings: Mapping[str, Any]  #: those of the criteria, with their defaults filled in
    repeats: list["Comparison"] = field(default_factory=list)  #: one for each further seed

    def __getattr__(self, name: str) -> pd.DataFrame:
        known = {frame for criterion in CRITERIA.values() for frame in criterion.frames}
        if name not in {"templates", "left_out", *known}:
            raise AttributeError(f"A Comparison has no {name!r}.")
        return self.frames.get(name, pd.DataFrame())

    @property
    def criteria(self) -> list[str]:
        """The names of the criteria that were computed."""
        return [name for name in CRITERIA if name in self.frames]

    @property
    def notes(self) -> list[str]:
        """Sentences on how the folds were made, and on what was left out and why."""
        notes = []
        for study in self.studies:
            if taken := precautions(study.participants):
                notes.append(f"The folds of {study.name} {' and '.join(taken)}.")
        for step in self.steps:
            fitted = "was fitted anew in each fold, on the training subjects of all groups."
            notes.append(f"{label(step)} {fitted}")
        return [*dict.fromkeys(notes), *_omissions(self.left_out, self.templates)]

    def template(self, method: str, fold: str | int = EVERYONE, **where: str) -> Matrix:
        """One template, as in ``result.template("Mean", group="F", family="multi-view")``."""
        rows = select(self.templates, method=method, fold=str(fold), **where)
        if len(rows) != 1:
            raise ValueError(
                f"{len(rows)} templates match. Choose one by method, study, hemisphere, group, "
                "family and fold; the frame `templates` lists them."
            )
        return rows.template.iloc[0]

    def __repr__(self) -> str:
        names = ", ".join(self.templates.method.unique())
        return f"<Comparison of {names}: {', '.join(self.criteria)}>"


def compare(
    study: Study | Sequence[Study],
    methods: Methods = None,
    criteria: Iterable[str] | str | None = None,
    n_folds: int = 5,
    n_jobs: int | None = 1,
    random_state: int = 0,
    *,
    steps: Sequence[Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    n_seeds: int = 1,
) -> Comparison:
    """Fit templates to every group under cross-validation, and score them.

    What cannot apply is left out: a method whose fit fails, or a method or criterion that needs
    non-negative weights and lacks them. The result's `notes` say what and why.

    Parameters
    ----------
    study : Study or list of Study
        For example one per hemisphere.
    methods : list or dict, optional
        Estimators with ``fit`` and ``template_``, names of built-in ones, or names such as
        "package.module:Class". A dict gives them names. By default the survey's eight and three
        baselines. Single-view, multi-view and per-view methods are ranked apart, on the same
        folds; if the study has one view, all are ranked together.
    criteria : list of str, optional
        Names from `CRITERIA`. By default all, but reliability only if it adds under a minute.
    n_folds : int
        Each method gets the same folds, and is fitted once more on the whole group. The folds keep
        families together and are balanced by site, where the participants' table names them.
    n_jobs : int
        Worker processes; -1 uses every core. The results do not depend on it.
    random_state : int
        Seed of the folds, the halves and the MKL-SVM. Each method has its own.
    steps : list, optional
        Objects with ``fit(study)`` and ``transform(study)``, such as `cbtlib.analysis.ComBat`.
        Each fold fits them on its training subjects of all groups.
    settings : dict, optional
        For biomarkers, the MKL-SVM's ``n_splits``, ``standardise`` and ``learner_seed``, and
        ``n_resamples``, the number of random halves behind the interval (0 skips it). For
        topology, the ``measures`` to take besides strength and global efficiency (by default all,
        which is slow for hundreds of regions), and the ``resolutions`` of modularity. For
        reliability, ``n_halvings``.
    n_seeds : int
        Run it all this many times, adding 1 to every seed each time. `score_table` pools the runs.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.evaluation import fold_means
    >>> study = cbtlib.simulate(n_subjects=10)
    >>> result = cbtlib.compare(study, ["mean", "median"], criteria="centeredness")
    >>> result
    <Comparison of Mean, Median: centeredness>
    >>> fold_means(result.centeredness).shape
    (16, 8)
    """
    require_whole("n_folds", n_folds, 2)
    require_whole("n_seeds", n_seeds)
    studies, entrants = _checked(study), named(methods)
    wanted = _criteria(criteria)
    steps, chosen = list(steps or ()), _with_defaults(settings or {})
    for criterion in wanted:  # With no panels, a criterion only checks its settings.
        list(criterion.compute([], Run(1, random_state, chosen)))
    needed = cost.memory(studies, entrants, n_folds, n_jobs, bool(steps))
    require_memory(needed, f"Comparing with n_jobs={n_jobs}")
    skipped = cost.too_slow(studies, entrants, n_folds, chosen) if criteria is None else {}
    to_do = [criterion.name for criterion in wanted if criterion.name not in skipped]
    seconds = n_seeds * sum(cost.seconds(s, entrants, to_do, n_folds, chosen) for s in studies)
    seconds /= cost.workers(n_jobs)
    is_a_worker = multiprocessing.parent_process() is not None  # It has only a part of the job.
    if (methods is None or seconds > 30) and not is_a_worker:
        print(cost.forecast(seconds), file=sys.stderr)

    runs = []
    for offset in range(n_seeds):
        seed = random_state + offset
        seeded = {name: reseeded(method, offset) for name, method in entrants.items()}
        panels: list[Panel] = []
        for each in studies:
            panels += panels_of(each, folds_of(each, n_folds, seed, steps), seeded)
        frames = _evaluate(panels, wanted, skipped, Run(n_jobs, seed, chosen))
        runs.append(Comparison(studies, seeded, frames, n_folds, seed, steps, chosen))
    omissions = [line for run in runs for line in _omissions(run.left_out, run.templates)]
    for sentence in dict.fromkeys(omissions):
        print(sentence, file=sys.stderr)
    return replace(runs[0], repeats=runs[1:])


def _checked(study: Study | Sequence[Study]) -> list[Study]:
    studies = all_checked(study, "compare")
    if len({(each.name, each.hemisphere) for each in studies}) < len(studies):
        raise ValueError(
            "Two studies have the same name and hemisphere, so their results would be mixed up. "
            "Rename one with dataclasses.replace(study, name=...)."
        )
    return studies


def _criteria(names: Iterable[str] | str | None) -> list[Criterion]:
    if names is None:
        return list(CRITERIA.values())
    if isinstance(names, str):
        return [criterion_called(names)]
    return [criterion_called(name) for name in dict.fromkeys(names)]


def _with_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {name: value for c in CRITERIA.values() for name, value in c.settings.items()}
    if unknown := sorted(settings.keys() - defaults):
        raise ValueError(f"No setting is called {unknown[0]!r}: use {', '.join(defaults)}.")
    return defaults | dict(settings)


def _evaluate(
    panels: list[Panel], criteria: list[Criterion], skipped: dict[str, str], run: Run
) -> Frames:
    """Fit and score all that applies. Raise only if that is nothing."""
    found = defaultdict(list)
    for part in _parts(panels, criteria, skipped, run):
        for name, frame in part.items():
            found[name].append(frame)
    reasons = [row for frame in found.pop("left_out") for row in frame.itertuples(index=False)]
    left_out = pd.DataFrame(reasons, columns=[*PANEL, "method", "criterion", "reason"])
    frames = {name: pd.concat(parts, ignore_index=True) for name, parts in found.items()}
    nothing_scored = frames.keys() == {"templates"}
    if not frames or (criteria and nothing_scored):
        raise ValueError(" ".join(["Nothing is left to compare.", *_omissions(left_out, left_out)]))
    return frames | {"left_out": left_out}


def _parts(
    panels: list[Panel], criteria: list[Criterion], skipped: dict[str, str], run: Run
) -> Iterator[Frames]:
    ready, usable = [], []
    for panel in panels:
        unmet = _unmet_needs(panel, panels)
        barred = _barred(criteria, unmet) | skipped
        for name, reason in barred.items():
            yield {"left_out": panel.left_out({"": reason}, name)}
        refused = _need_non_negative(panel) if NON_NEGATIVE in unmet else {}
        yield {"left_out": panel.left_out(refused)}
        if not barred or len(barred) < len(criteria):
            ready.append(panel.without(refused))
            usable.append({c.name for c in criteria} - barred.keys())

    fitted = []
    for panel, failures in fit_panels(ready, run.n_jobs):
        fitted.append(panel)
        yield {"left_out": panel.left_out(failures)}
        if panel.methods:
            yield {"templates": _templates(panel)}

    for criterion in criteria:
        fit_for_it = []
        for panel, names in zip(fitted, usable, strict=True):
            if criterion.name not in names:
                continue
            if NON_NEGATIVE in criterion.needs:
                negative = {n: _NEGATIVE_TEMPLATE for n, t in panel.fits.items() if t.min() < 0}
                yield {"left_out": panel.left_out(negative, criterion.name)}
                panel = panel.without(negative)
            fit_for_it.append(panel)
        yield from criterion.compute([panel for panel in fit_for_it if panel.methods], run)


def _barred(criteria: list[Criterion], unmet: dict[str, str]) -> dict[str, str]:
    """The criteria that have an unmet need, with the reason."""
    return {c.name: unmet[need] for c in criteria for need in c.needs if need in unmet}


def _need_non_negative(panel: Panel) -> dict[str, str]:
    """The methods that refuse negative weights, with the reason."""
    unsigned = [name for name, m in panel.methods.items() if not getattr(m, "signed", True)]
    return dict.fromkeys(unsigned, _SIGNED)


def _unmet_needs(panel: Panel, panels: list[Panel]) -> dict[str, str]:
    """What a criterion or a method may need and this panel's data lack, with the reason."""
    unmet = {}
    if sum(map(panel.is_beside, panels)) < 2:
        unmet[TWO_GROUPS] = _ONE_GROUP
    sources = {id(fold.training.source): fold.training.source for fold in panel.folds}
    if any(source[..., panel.everyone.views].min() < 0 for source in sources.values()):
        unmet[NON_NEGATIVE] = _SIGNED
    return unmet


def _templates(panel: Panel) -> pd.DataFrame:
    frame = tidy(
        panel.key,
        {"method": panel.methods, "fold": panel.axes["fold"]},
        origin=[[origin_of(method)] for method in panel.methods.values()],
        scale=list(panel.scales.values()),
        seconds=list(panel.seconds.values()),
    )
    fitted = [template for fits in panel.fits.values() for template in fits]
    per_view = panel.key["family"] == PER_VIEW
    return frame.assign(template=[np.moveaxis(t, 0, -1) if per_view else t[0] for t in fitted])


def _omissions(left_out: pd.DataFrame, templates: pd.DataFrame) -> list[str]:
    """A sentence for each reason in `left_out`, naming the panels unless it holds in all."""
    sentences = []
    for reason, rows in left_out.groupby("reason", sort=False):
        who = ", ".join(filter(None, rows.method.unique()))
        what = ", ".join(filter(None, rows.criterion.unique()))
        # "SNF from biomarkers" is one omission, and "SNF; biomarkers" is two.
        each_names_both = ((rows.method != "") & (rows.criterion != "")).all()
        joiner = " from " if each_names_both else "; "
        subject = joiner.join(filter(None, [who, what]))
        present = select(templates, method=list(rows.method)) if who else templates
        sentences.append(f"Left out{_place(rows, present)}: {subject}. {reason}")
    return sentences


def _place(omitted: pd.DataFrame, present: pd.DataFrame) -> str:
    """Words such as " in AOMIC lh F", or none if nothing is present outside the omitted panels."""
    panels = dict.fromkeys(omitted[PANEL].itertuples(index=False))
    if panels.keys() >= set(present[PANEL].itertuples(index=False)):
        return ""
    names = [" ".join(filter(None, panel)) for panel in panels]
    return f" in {'; '.join(names)}"
