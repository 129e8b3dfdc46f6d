"""What a comparison will take, roughly, worked out before it starts."""

import math
from collections import Counter
from typing import Any

import joblib

from cbtlib.data import Study
from cbtlib.evaluation.criteria import CRITERIA, SURVEY_CRITERIA
from cbtlib.evaluation.fitting import label
from cbtlib.evaluation.subsamples import MOST_PEOPLE

#: A fit takes about factor × subjects × regions^power CPU seconds. The factors here were measured
#: at 35 to 200 regions, on a processor without AVX-512.
FITS = {"DGN": (2e-5, 2), "MGN-Net": (2e-5, 2), "cMGI-Net": (3e-6, 2.5)}
OTHER_FIT = (4e-7, 2)


def workers(n_jobs: int | None) -> int:
    """How many fits run at once on this machine."""
    return min(joblib.effective_n_jobs(n_jobs), joblib.cpu_count())


def seconds(
    study: Study,
    methods: dict[str, Any],
    criteria: list[str],
    n_folds: int,
    settings: dict[str, Any],
) -> float:
    """The CPU time for one study, if nothing is cached."""
    n_subjects, n_regions, _, n_views = study.networks.shape
    n_groups, signed = len(set(study.groups)), study.networks.min() < 0
    fitted = [m for m in methods.values() if not signed or getattr(m, "signed", True)]
    rates = [FITS.get(label(method), OTHER_FIT) for method in fitted]
    # One round of fits sees every subject once: each fold is nearly one, and so is each halving.
    one_round = sum(factor * n_subjects * n_regions**power for factor, power in rates)
    n_graphs = 0 if signed else n_subjects * n_views + 2 * n_groups * len(fitted) * (n_folds + 1)
    n_learners = math.comb(n_groups, 2) * n_views * settings["n_splits"]
    learners = n_learners * (0.05 + 4e-6 * n_regions**2 + 5e-5 * n_subjects)
    # The overlaps' interval refits the methods to halves of each group, and doubles the learners.
    n_halves = settings["n_resamples"] if n_groups > 1 else 0
    half = min(0.5, n_groups * MOST_PEOPLE / n_subjects)
    extra = {
        "biomarkers": learners * (2 if n_halves else 1) + n_halves * half * one_round,
        "node_topology": 2e-8 * n_graphs * n_regions**3,
        "global_topology": 5e-9 * n_graphs * n_regions**3,
        "reliability": settings["n_halvings"] * one_round,
    }
    return n_folds * one_round + sum(extra.get(name, 0) for name in criteria)


def too_slow(
    studies: list[Study], methods: dict[str, Any], n_folds: int, settings: dict[str, Any]
) -> dict[str, str]:
    """The criteria beyond the survey's that would add over a minute, each with that reason."""

    def total(names: list[str]) -> float:
        return sum(seconds(study, methods, names, n_folds, settings) for study in studies)

    reason = "It would add more than a minute of computing, so it runs only if named in criteria."
    optional = [name for name in CRITERIA if name not in SURVEY_CRITERIA]
    return {name: reason for name in optional if total([name]) - total([]) > 60}


def forecast(seconds: float) -> str:
    """`seconds` as a sentence."""
    count, unit = (seconds, "seconds") if seconds < 100 else (seconds / 60, "minutes")
    return f"Expected time: roughly {math.ceil(count)} {unit}, less if results are cached."


def memory(
    studies: list[Study], methods: dict[str, Any], n_folds: int, n_jobs: int | None, steps: bool
) -> int:
    """Bytes for the studies and their shared copy, the templates, and the fits that run at once."""
    copies = 2 * (n_folds + 2 if steps else 1)
    total = 0
    for study in studies:
        n_templates = len(set(study.groups)) * len(methods) * (n_folds + 1)
        total += copies * study.networks.nbytes + 6 * n_templates * study.networks[0, ..., 0].nbytes
    largest = max(max(Counter(s.groups).values()) * s.networks[0].nbytes for s in studies)
    return total + workers(n_jobs) * 4 * largest
