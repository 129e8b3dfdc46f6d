"""Random halves of a group's people, which show how much a result owes to who was sampled."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from cbtlib.analysis.shuffles import Shuffler
from cbtlib.arrays import Array
from cbtlib.evaluation.folds import Fold
from cbtlib.evaluation.panels import Panel

#: A half has no more people than this, so that refitting a large group stays cheap. Smaller
#: samples vary more, so the interval of a group of over twice as many errs on the wide side.
MOST_PEOPLE = 64


def half_of(participants: pd.DataFrame, seed: int) -> Array:
    """The positions of a random half of these people, drawn family by family.

    The draw depends on the IDs and not on the order, so both hemispheres get the same people.

    Examples
    --------
    >>> import pandas as pd
    >>> from cbtlib.evaluation.subsamples import half_of
    >>> len(half_of(pd.DataFrame(index=list("abcdef")), seed=0))
    3
    """
    names = pd.Series(participants.index.astype(str))
    family_names = names.groupby(Shuffler(participants).families).transform("min")
    lots = [hashlib.sha256(f"{seed} {name}".encode()).hexdigest() for name in family_names]
    size = min(len(names) // 2, MOST_PEOPLE)
    return np.sort(np.argsort(lots, kind="stable")[:size])


def in_halves(panel: Panel, seeds: list[int]) -> Panel:
    """The panel with a random half of its people, for each seed, in place of its folds."""
    everyone = panel.everyone
    folds = []
    for number, seed in enumerate(seeds, start=1):
        half = everyone._replace(subjects=everyone.subjects[half_of(panel.participants, seed)])
        folds.append(Fold(str(number), half, half))
    return replace(panel, folds=folds)
