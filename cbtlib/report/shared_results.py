"""The results that the chapters share."""

from collections.abc import Sequence
from typing import Any

from cbtlib.data import Study
from cbtlib.evaluation import SURVEY_CRITERIA, Comparison, compare
from cbtlib.evaluation.firmness import examine
from cbtlib.evaluation.fitting import Methods


def precompute(
    studies: Sequence[Study],
    methods: Methods = None,
    steps: Sequence[Any] | None = None,
    n_jobs: int | None = 1,
) -> Comparison:
    """Run the comparison and the verdicts' reruns once, so that each chapter finds them cached."""
    result = compare(studies, methods, SURVEY_CRITERIA, n_jobs=n_jobs, steps=steps)
    examine(studies, methods, steps, n_jobs)
    return result
