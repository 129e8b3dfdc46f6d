"""The choices that the survey leaves open, each as a comparison in which it is made another way."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cbtlib.analysis.shuffles import Shuffler
from cbtlib.data import Study
from cbtlib.evaluation import tuning
from cbtlib.evaluation.claims import AS_IN_THE_SURVEY, CLAIMS, Claim, contests, stacked
from cbtlib.evaluation.comparison import compare
from cbtlib.evaluation.fitting import SINGLE_VIEW, estimator_for, reseeded
from cbtlib.evaluation.panels import AS_IS, MATCHED, select

VARIANT, SEEDS, TUNING = "the variant of the methods", "the seeds", "tuning"
STANDARDISING = "standardising the MKL-SVM's edges"

#: What is added to every seed. With the comparison itself, that makes three runs.
OFFSETS = (1, 2)
#: A cohort is large beyond this many subjects × regions², and then gets fewer reruns.
MOST_WEIGHTS = 400_000
_OTHER_VARIANT = {"released": "described", "described": "released"}


class Rerun(NamedTuple):
    """A comparison of one cohort in which one choice is changed."""

    choice: str
    setting: str
    studies: Sequence[Study]
    labels: list[str]  #: those of the claims that it bears on
    options: dict[str, Any]  #: for `compare`
    reading: str = AS_IN_THE_SURVEY
    spared: str | None = None  #: a group that is not rerun


def contests_of(
    studies: Sequence[Study], labels: list[str], options: dict[str, Any], reading: str
) -> pd.DataFrame:
    """Run one `Rerun`, and return the contests of its claims."""
    claims = [claim for claim in CLAIMS if claim.label in labels]
    result = compare(studies, criteria=[claim.criterion.name for claim in claims], **options)
    return stacked([contests(result, claim, reading) for claim in claims])


def reruns_of(
    studies: Sequence[Study],
    others: Sequence[Study],
    tested: pd.DataFrame,
    options: dict[str, Any],
    n_jobs: int | None,
) -> list[Rerun]:
    """The reruns of one cohort's `studies`, which `options` gave the contests `tested`.

    The methods are tuned on the first cohort among the `others`, if there is one.
    """
    settings = dict(options["settings"])
    if settings["learner_seed"] is None:  # The learner keeps its seed while the others change.
        settings["learner_seed"] = options["random_state"]
    settings["n_resamples"] = 0  # A rerun's overlaps borrow the first run's standard errors.
    racing = {*tested.method, *tested.rival}
    methods = {name: method for name, method in options["methods"].items() if name in racing}
    options = options | {"methods": methods, "settings": settings}
    claims = [claim for claim in CLAIMS if claim.label in set(tested.label)]
    reruns = [
        *_other_variant(studies, claims, options),
        *_other_standardising(studies, claims, options),
        *_other_seeds(studies, claims, options, tested),
        *_tuned(studies, claims, options, others, n_jobs),
    ]
    return [rerun for rerun in reruns if rerun.labels]


def _labels(claims: Sequence[Claim]) -> list[str]:
    return [claim.label for claim in claims]


def _is_large(study: Study) -> bool:
    return study.networks[..., 0].size > MOST_WEIGHTS


def _other_variant(
    studies: Sequence[Study], claims: list[Claim], options: dict[str, Any]
) -> Iterator[Rerun]:
    swapped = {}
    for name, method in options["methods"].items():
        if hasattr(method, "variant"):
            swapped[name] = estimator_for(method, variant=_OTHER_VARIANT[method.variant])
    if swapped:
        setting = " and ".join(sorted({method.variant for method in swapped.values()}))
        changed = options | {"methods": options["methods"] | swapped}
        yield Rerun(VARIANT, setting, studies, _labels(claims), changed)


def _other_standardising(
    studies: Sequence[Study], claims: list[Claim], options: dict[str, Any]
) -> Iterator[Rerun]:
    settings = dict(options["settings"])
    settings["standardise"] = not settings["standardise"]
    if not settings["standardise"]:
        # On raw edges the learner is steadier, and half as many splits give as firm a ranking.
        settings["n_splits"] = math.ceil(settings["n_splits"] / 2)
    setting = "standardised" if settings["standardise"] else "not standardised"
    labels = _labels([claim for claim in claims if claim.criterion.name == "biomarkers"])
    yield Rerun(STANDARDISING, setting, studies, labels, options | {"settings": settings})


def _other_seeds(
    studies: Sequence[Study], claims: list[Claim], options: dict[str, Any], tested: pd.DataFrame
) -> Iterator[Rerun]:
    """New folds and new starts for the methods, in the first hemisphere."""
    methods = options["methods"]
    if _is_large(studies[0]):  # Refitting the trained methods would take too long.
        claims = [claim for claim in claims if claim.family == SINGLE_VIEW]
        single = select(tested, family=SINGLE_VIEW)
        methods = {
            name: methods[name] for name in methods if name in {*single.method, *single.rival}
        }
    for offset in OFFSETS:
        changed = options | {
            "methods": {name: reseeded(method, offset) for name, method in methods.items()},
            "random_state": options["random_state"] + offset,
        }
        yield Rerun(SEEDS, f"seed + {offset}", studies[:1], _labels(claims), changed)


def _tuned(
    studies: Sequence[Study],
    claims: list[Claim],
    options: dict[str, Any],
    others: Sequence[Study],
    n_jobs: int | None,
) -> Iterator[Rerun]:
    """The diffusion methods at the best point of the grid, for each of the two scalings.

    No subject who chose the settings is scored with them. So they come from another cohort or,
    if there is none, from the largest group, which is then not rerun.
    """
    tunable = [method for method in options["methods"].values() if hasattr(method, "n_neighbors")]
    spared = None
    if others:
        source = [study for study in others if study.name == others[0].name][-1]
    else:
        source = studies[-1]
        spared = tuning.largest_group(source)
        studies = [study[study.groups != spared] for study in studies if len(set(study.groups)) > 1]
        claims = [claim for claim in claims if not claim.is_pooled]
    searched = source[source.groups == tuning.largest_group(source)]
    if not tunable or not studies or Shuffler(searched.participants).n_families < 5:
        return
    if _is_large(studies[0]):
        studies = studies[:1]

    with warnings.catch_warnings():  # A setting that cannot be fitted is simply not chosen.
        warnings.filterwarnings("ignore", "A setting of")
        best = tuning.best_settings(tuning.search_largest_group(source, tunable, n_jobs))
    for scaling, reading in {AS_IS: AS_IN_THE_SURVEY, MATCHED: MATCHED}.items():
        methods = dict(options["methods"])
        for _, row in select(best, scaling=scaling).iterrows():
            chosen = row.filter(list(tuning.GRID)).dropna()
            settings = {name: int(value) for name, value in chosen.items()}
            methods[row.method] = estimator_for(methods[row.method], **settings)
        changed = options | {"methods": methods}
        yield Rerun(TUNING, f"tuned, {scaling}", studies, _labels(claims), changed, reading, spared)
