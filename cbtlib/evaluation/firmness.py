"""How firm is a verdict? Judge each claim again, with one open choice made another way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cbtlib._runtime import parallel
from cbtlib._runtime.plain_results import Seconds
from cbtlib.data import Study
from cbtlib.evaluation import claims
from cbtlib.evaluation.claims import AS_IN_THE_SURVEY, CLAIMS, UNREPRODUCED, Claim
from cbtlib.evaluation.comparison import Comparison, compare
from cbtlib.evaluation.criteria import CRITERIA, SURVEY_CRITERIA
from cbtlib.evaluation.fitting import Methods, named
from cbtlib.evaluation.panels import fold_means, select
from cbtlib.evaluation.reruns import Rerun, contests_of, reruns_of
from cbtlib.evaluation.summaries import scorecard

CMGINET, RESOLUTION = f"whether {UNREPRODUCED} competes", "the resolution of modularity"
_LABELS = ["study", "claim", "label", "choice", "setting", "reading", "rerun_on"]
_OUTCOME = ["was", "moved", "reversed", "verdict", "contests", "won", "lost", "tied"]


def firmness(result: Comparison, n_jobs: int | None = 1) -> pd.DataFrame:
    """Each verdict under each other ``setting`` of each ``choice`` that the survey leaves open.

    A row per ``study``, ``claim`` and setting has the columns of `verdicts`. It also gives what
    the verdict ``was``, whether it ``moved``, and whether it was ``reversed`` between holding and
    not holding. The ``reading`` is "as in the survey", except where the methods are tuned for
    their scale-matched distance.

    To save time, seeds change in a cohort's first hemisphere only, and in a large cohort only for
    the single-view methods; a large cohort is also tuned in one hemisphere only. ``rerun_on`` names
    the hemispheres that were run again; the contests of any other are kept.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.evaluation.firmness import firmness
    >>> study = cbtlib.simulate(10, n_regions=8)
    >>> result = cbtlib.compare(study, ["snf", "sm-netfusion"], "centeredness")
    >>> firmness(result).setting.tolist()
    ['described', 'seed + 1', 'seed + 2', 'tuned, as is', 'tuned, scale-matched']
    """
    options = {
        "methods": result.methods,
        "n_folds": result.n_folds,
        "random_state": result.random_state,
        "steps": result.steps,
        "settings": result.settings,
    }
    return _judged_again(result.studies, options, _evidence(result), n_jobs)


@dataclass(frozen=True, eq=False)
class Examination:
    """What `examine` found: small tables, and none of the templates."""

    methods: dict[str, Any]
    notes: list[str]  #: as in `Comparison.notes`
    contests: pd.DataFrame  #: as from `claims.all_contests`
    verdicts: pd.DataFrame  #: as from `verdicts`
    reruns: pd.DataFrame  #: as from `firmness`
    centeredness: pd.DataFrame  #: the mean over folds per panel, for methods and references
    scorecard: pd.DataFrame  #: `summaries.scorecard` for each ``study``


def examine(
    studies: Sequence[Study],
    methods: Methods = None,
    steps: Sequence[Any] | None = None,
    n_jobs: int | None = 1,
) -> Examination:
    """Compare the methods by the survey's protocol, judge its claims, and make every rerun.

    Each step's table is stored, so a second call fits and measures nothing.
    """
    settings: dict[str, Any] = {}
    for name in SURVEY_CRITERIA:
        settings |= CRITERIA[name].settings
    options = {
        "methods": named(methods),
        "n_folds": 5,
        "random_state": 0,
        "steps": list(steps or ()),
        "settings": settings,
    }
    cohorts = _by_name(studies)
    tasks = [(cohort, options) for cohort in cohorts.values()]
    found = parallel.run(_first_run, tasks, n_jobs, "Comparing", carried=True)
    evidences, distances, cards, seconds, notes = zip(*found, strict=True)
    card = pd.concat(cards, ignore_index=True).assign(seconds=np.concatenate(seconds))
    evidence = claims.stacked(list(evidences))
    contests = select(evidence, resolution=1)
    return Examination(
        methods=named(methods),
        notes=list(dict.fromkeys(note for some in notes for note in some)),
        contests=contests,
        verdicts=claims.verdicts_from(contests, cohorts),
        reruns=_judged_again(studies, options, evidence, n_jobs),
        centeredness=pd.concat(distances, ignore_index=True),
        scorecard=card,
    )


def _by_name(studies: Sequence[Study]) -> dict[str, list[Study]]:
    cohorts: dict[str, list[Study]] = {}
    for study in studies:
        cohorts.setdefault(study.name, []).append(study)
    return cohorts


def _first_run(
    studies: list[Study], options: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, list[Seconds], list[str]]:
    result = compare(studies, criteria=SURVEY_CRITERIA, **options)
    distances = fold_means(pd.concat([result.centeredness, result.references]))
    card = scorecard(result).assign(study=studies[0].name)
    seconds = [Seconds(time) for time in card.pop("seconds")]  # No two runs agree on these.
    return _evidence(result), distances, card, seconds, result.notes


def _evidence(result: Comparison) -> pd.DataFrame:
    """`all_contests`, and those about modularity at each other resolution."""
    frames = [claims.all_contests(result)]
    resolutions = set(result.modularities.get("resolution", [])) - {1}
    for resolution in sorted(resolutions):
        for claim in CLAIMS:
            if claim.is_about_modularity:
                frames.append(claims.contests(result, claim, resolution=resolution))
    return claims.stacked(frames)


def _judged_again(
    studies: Sequence[Study], options: dict[str, Any], evidence: pd.DataFrame, n_jobs: int | None
) -> pd.DataFrame:
    tested = select(evidence, reading=AS_IN_THE_SURVEY, resolution=1)
    studies = [study for study in studies if study.name in set(tested.study)]
    cohorts = _by_name(studies)
    reruns = []
    for name, cohort in cohorts.items():
        others = [study for study in studies if study.name != name]
        reruns += reruns_of(cohort, others, select(tested, study=name), options, n_jobs)
    tasks = [(rerun.studies, rerun.labels, rerun.options, rerun.reading) for rerun in reruns]
    found = parallel.run(contests_of, tasks, n_jobs, "Rerunning", carried=True)

    rows = []
    for name, cohort in cohorts.items():
        for claim in CLAIMS:
            mine = select(evidence, study=name, label=claim.label)
            trials = [
                _from_rerun(claim, mine, rerun, contests)
                for rerun, contests in zip(reruns, found, strict=True)
                if rerun.studies[0].name == name and claim.label in rerun.labels
            ]
            trials += _rereadings(claim, mine, cohort)
            for trial in trials:
                trial |= {"study": name, "claim": claim.number, "label": claim.label}
                trial["moved"] = trial["verdict"] != trial["was"]
                trial["reversed"] = claims.are_opposite(trial["verdict"], trial["was"])
            rows += trials
    return pd.DataFrame(rows, columns=[*_LABELS, *_OUTCOME, *claims.DECIDING, "p_survey"])


def _from_rerun(
    claim: Claim, evidence: pd.DataFrame, rerun: Rerun, found: pd.DataFrame
) -> dict[str, object]:
    """The verdict with a rerun's contests in place of the first ones."""
    before = select(evidence, reading=rerun.reading, resolution=1)
    after = select(found, label=claim.label)
    if claim.is_pooled:
        after = claims.with_errors_of(before, after)
    sides = [study.hemisphere for study in rerun.studies]
    was_rerun = before.hemisphere.isin(sides) & (before.group != rerun.spared)
    return {
        "choice": rerun.choice,
        "setting": rerun.setting,
        "reading": rerun.reading,
        "rerun_on": " ".join(sides),
        "was": claims.decide(claim, before)["verdict"],
        **claims.decide(claim, claims.stacked([after, before[~was_rerun]])),
    }


def _rereadings(
    claim: Claim, evidence: pd.DataFrame, studies: list[Study]
) -> Iterator[dict[str, object]]:
    """The verdicts under the choices that need no new fit."""
    evidence = select(evidence, reading=AS_IN_THE_SURVEY)
    before = select(evidence, resolution=1)
    was = claims.decide(claim, before)["verdict"]
    sides = " ".join(study.hemisphere for study in studies)
    shared = {"reading": AS_IN_THE_SURVEY, "rerun_on": sides, "was": was}

    race = select(before, without=UNREPRODUCED).assign(without="")
    if len(race):
        yield shared | {"choice": CMGINET, "setting": "without it"} | claims.decide(claim, race)
    for resolution, rows in evidence[evidence.resolution != 1].groupby("resolution"):
        setting = {"choice": RESOLUTION, "setting": f"{resolution:g}"}
        yield shared | setting | claims.decide(claim, rows)
