"""Criterion 7, which the survey lacks: do two groups' templates tell new people apart?

Each held-out person goes to the group whose template is nearer. A fold holds out people of all
groups at once, with their relatives, so neither group's template has seen them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from cbtlib.arrays import Array, Networks, distances_to
from cbtlib.evaluation import statistics
from cbtlib.evaluation.criterion import TWO_GROUPS, Criterion, Frames, Rows, Run
from cbtlib.evaluation.panels import MATCHED, Panel, paired_groups, tidy

#: With fewer people in a group, they all fall on the right side by luck more than 5 % of the time.
FEWEST = 5


def auc(first: Array, second: Array) -> Array:
    """The chance that a score from `second` is above one from `first`; ties count half.

    This is the area under the ROC curve. The people are on the last axis.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation.prediction import auc
    >>> float(auc(np.array([1, 3]), np.array([3, 4])))
    0.875
    """
    n_first, n_second = first.shape[-1], second.shape[-1]
    ranks = stats.rankdata(np.concatenate([first, second], axis=-1), axis=-1)
    # Ranks count everyone below, so take away what `second` counts of its own.
    pairs_won = ranks[..., n_first:].sum(axis=-1) - n_second * (n_second + 1) / 2
    return pairs_won / (n_first * n_second)


def _distances(templates: Array, networks: Networks) -> Array:
    """From (scalings, methods, layers, regions, regions) to (scalings, methods, subjects)."""
    distances = np.empty((*templates.shape[:2], len(networks)))
    for position in np.ndindex(templates.shape[:2]):
        layered = templates[position]
        template = layered[0] if len(layered) == 1 else np.moveaxis(layered, 0, -1)
        distances[position] = distances_to(template, networks).mean(axis=1)
    return distances


def _frame(first: Panel, second: Panel) -> pd.DataFrame:
    of_first, of_second = first.templates(), second.templates()

    def leaning(panel: Panel, k: int) -> Array:
        """How much nearer a group's held-out people are to the second template than the first."""
        networks = panel.folds[k].held_out.networks
        to_first = _distances(of_first[:, :, k], networks)
        to_second = _distances(of_second[:, :, k], networks)
        return statistics.difference(to_first, to_second)

    areas, accuracies = [], []
    for k in range(len(first.folds)):
        in_first, in_second = leaning(first, k), leaning(second, k)
        areas.append(auc(in_first, in_second))
        # Someone who is as near to both templates counts as half right.
        first_right = np.heaviside(-in_first, 0.5).mean(axis=-1)
        second_right = np.heaviside(in_second, 0.5).mean(axis=-1)
        accuracies.append((first_right + second_right) / 2)
    key = first.key | {"group": f"{first.key['group']} vs {second.key['group']}"}
    return tidy(key, first.axes, auc=np.stack(areas, -1), accuracy=np.stack(accuracies, -1))


def _compute(panels: list[Panel], run: Run) -> Iterator[Frames]:
    large = []
    for panel in panels:
        size = len(panel.participants)
        if size >= FEWEST:
            large.append(panel)
        else:
            reason = f"A group of {size} people is too few to classify: it takes {FEWEST}."
            yield {"left_out": panel.left_out({"": reason}, "prediction")}
    for first, second in paired_groups(large):
        yield {"prediction": _frame(first, second)}


def _scores(rows: Rows) -> pd.DataFrame:
    return rows("prediction").rename(columns={"auc": "score"})


PREDICTION = Criterion(
    name="prediction",
    title="Prediction",
    unit="AUC on held-out subjects",
    best="best at telling the groups apart",
    higher_is_better=True,
    scaling=MATCHED,
    frames=("prediction",),
    compute=_compute,
    scores=_scores,
    needs=(TWO_GROUPS,),
)
