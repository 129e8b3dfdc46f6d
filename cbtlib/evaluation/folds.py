"""Cross-validation. A fold is the one place that hands out training and held-out networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold

from cbtlib.analysis.shuffles import Shuffler
from cbtlib.arrays import Array, Networks
from cbtlib.data import Study

#: The fold of the template that is fitted, and scored, on everyone.
EVERYONE = "all"


class Selection(NamedTuple):
    """Some subjects and views. Workers share `source`, and each copies out only its own part."""

    source: Networks
    subjects: Array
    views: slice

    @property
    def networks(self) -> Networks:
        """A new (subjects, regions, regions, views) array."""
        return self.source[self.subjects, :, :, self.views]

    @property
    def view_positions(self) -> range:
        """Where the views are in `source`."""
        return range(self.source.shape[3])[self.views]


@dataclass(frozen=True, eq=False)
class Fold:
    """The networks that may be fitted, and those on which the fit is scored."""

    name: str
    training: Selection
    held_out: Selection

    def within(self, members: Array, views: slice) -> "Fold":
        """This fold for the subjects at the positions `members`, in some of the views."""
        training, held_out = (
            Selection(part.source, np.intersect1d(part.subjects, members), views)
            for part in (self.training, self.held_out)
        )
        return Fold(self.name, training, held_out)


def whole(networks: Networks) -> Fold:
    """The fold that trains and scores on everyone."""
    everyone = Selection(networks, np.arange(len(networks)), slice(None))
    return Fold(EVERYONE, everyone, everyone)


def precautions(participants: pd.DataFrame) -> list[str]:
    """What `split` does for these participants, in words; nothing if it can split them freely."""
    known = Shuffler(participants)
    needed = {
        "keep each family together": known.n_families < len(participants),
        "are balanced by site": known.n_sites > 1,
    }
    return [words for words, applies in needed.items() if applies]


def split(groups: Array, participants: pd.DataFrame, n_folds: int, random_state: int) -> Array:
    """The fold, from 0, that holds each subject out. Each group is spread evenly over the folds.

    Relatives stay together, even if they are in different groups, and each site is spread evenly.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from cbtlib.evaluation.folds import split
    >>> twins = pd.DataFrame({"family": ["a", "b", "a", "b"]})
    >>> split(np.full(4, "all"), twins, n_folds=2, random_state=0)
    array([0, 1, 0, 1])
    """
    folds = np.empty(len(groups), dtype=int)
    group = pd.factorize(groups)[0]
    if not precautions(participants):
        for members in (np.flatnonzero(group == g) for g in set(group)):
            parts = KFold(n_folds, shuffle=True, random_state=random_state).split(members)
            for k, (_, held_out) in enumerate(parts):
                folds[members[held_out]] = k
        return folds

    known = Shuffler(participants)
    family, site = known.families, known.sites
    families = list(pd.Series(family).groupby(family).indices.values())
    np.random.default_rng(random_state).shuffle(families)
    # Large families go first, so that single people can even out what they leave.
    families.sort(key=lambda members: (-len(members), site[members[0]]))
    counts = np.zeros((n_folds, group.max() + 1, site.max() + 1), dtype=int)
    for members in families:
        # A family joins the fold with the fewest people of its group and site, then of its group.
        alike = counts[:, group[members], site[members]].sum(axis=1)
        of_its_group = counts[:, group[members]].sum(axis=(1, 2))
        emptiest = np.lexsort((of_its_group, alike))[0]
        folds[members] = emptiest
        np.add.at(counts[emptiest], (group[members], site[members]), 1)
    return folds


def folds_of(
    study: Study, n_folds: int, random_state: int, steps: Sequence[Any] = ()
) -> list[Fold]:
    """The folds of a whole study, and last the fold that trains and scores on everyone."""
    sizes = pd.Series(study.groups).value_counts()
    if sizes.min() < n_folds:
        raise ValueError(
            f"Group {sizes.idxmin()} of {study.name} has {sizes.min()} subjects, fewer than "
            f"n_folds={n_folds}. Use fewer folds, or leave the group out."
        )
    assigned = split(study.groups, study.participants, n_folds, random_state)
    filled = pd.Series(assigned).groupby(study.groups).nunique()
    if filled.min() < n_folds:
        raise ValueError(
            f"Group {filled.idxmin()} of {study.name} has too few families for n_folds={n_folds}, "
            "since relatives stay in one fold. Use fewer folds, or leave the group out."
        )
    folds = []
    for k in range(n_folds + 1):
        training, held_out = np.flatnonzero(assigned != k), np.flatnonzero(assigned == k)
        source = _after_steps(study, steps, training, held_out) if steps else study.networks
        if k < n_folds:
            parts = [Selection(source, subjects, slice(None)) for subjects in (training, held_out)]
            folds.append(Fold(str(k + 1), *parts))
        else:  # Nobody is assigned to this fold, so everyone trains.
            folds.append(whole(source))
    return folds


def _after_steps(study: Study, steps: Sequence[Any], training: Array, held_out: Array) -> Networks:
    """Everyone's networks, as steps that were fitted on the training subjects leave them."""
    # No step may learn a held-out subject's group, so the column that it came from goes too.
    table = study.participants
    varying = [column for column in table if table[column].nunique() > 1]
    tells = [column for column in varying if all(table[column].astype(str) == study.groups)]
    study = replace(study, participants=table.drop(columns=tells))
    parts = [study[training]]
    if len(held_out):
        parts.append(replace(study[held_out], groups=np.full(len(held_out), "")))
    for step in steps:
        fitted = clone(step, safe=False)
        try:
            fitted.fit(parts[0])
        except ValueError as error:
            hidden = "".join(f" Steps do not see {c}, which defines the groups." for c in tells)
            raise ValueError(f"{error}{hidden}") from error
        # The parts are transformed apart, so held-out subjects cannot move the training networks.
        parts = [fitted.transform(part).checked() for part in parts]
    networks = np.empty_like(study.networks)
    for subjects, part in zip((training, held_out), parts, strict=False):
        networks[subjects] = part.networks
    return networks
