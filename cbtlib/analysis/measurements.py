"""A study's edges and regional values in the files' units, and whether two studies' are alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from cbtlib.arrays import TIE, Array
from cbtlib.data.names import MEASURE
from cbtlib.data.study import Study, listed

#: Files may have been given these treatments before they were loaded, so a study that does not
#: list one of them is not known to differ.
MAYBE_DONE_EARLIER = ("connectivity", "symmetrise", "negative")


def has_values(study: Study) -> bool:
    """Whether each view was built from a value for each region, which the study still holds."""
    wanted = (len(study.subjects), len(study.regions), len(study.views))
    return study.regional_values is not None and study.regional_values.shape == wanted


class Layout(NamedTuple):
    """What a study's measurements are, without the measurements."""

    regions: tuple[str, ...]
    views: tuple[str, ...]
    hemisphere: str
    kind: str
    treatments: dict[str, Any]

    @classmethod
    def of(cls, study: Study) -> "Layout":
        """The layout of a study."""
        return cls(study.regions, study.views, study.hemisphere, study.kind, study.treatments)

    def matched(self, study: Study, ours: str, theirs: str) -> tuple[Array, Array]:
        """The positions of our regions and views in `study`, which is refused if it is unlike us.

        `ours` and `theirs` are what the messages call the two, as in "reference" and "study".
        """
        other = Layout.of(study)
        # A lone view may only bear its file's name.
        if len(self.views) == len(other.views) == 1 and not _are_measures(self.views + other.views):
            other = other._replace(views=self.views)
        for what in ("hemisphere", "kind"):
            one, another = getattr(self, what), getattr(other, what)
            if len({one, another} - {"", "unknown"}) > 1:
                raise ValueError(f"The {ours}'s {what} is {one}, but the {theirs}'s is {another}.")
        for what in ("regions", "views"):
            one, another = set(getattr(self, what)), set(getattr(other, what))
            if one != another:
                raise ValueError(
                    f"The {theirs}'s {what} are not the {ours}'s. Only in the {ours}: "
                    f"{listed(sorted(one - another)) or 'none'}. Only in the {theirs}: "
                    f"{listed(sorted(another - one)) or 'none'}. Load both in the same way."
                )
        for name in sorted({*self.treatments, *other.treatments}):
            one, another = self.treatments.get(name), other.treatments.get(name)
            maybe_alike = name in MAYBE_DONE_EARLIER and None in (one, another)
            if one != another and not maybe_alike:
                raise ValueError(
                    f"The weights were treated differently. In the {ours}, {name} is {one!r}; "
                    f"in the {theirs}, {name} is {another!r}. Prepare both in the same way."
                )
        regions = [other.regions.index(region) for region in self.regions]
        views = [other.views.index(view) for view in self.views]
        return np.array(regions), np.array(views)


def _are_measures(views: tuple[str, ...]) -> bool:
    return all(MEASURE.fullmatch(view) and view != "view1" for view in views)


@dataclass(frozen=True)
class Measurements:
    """Some subjects, regions and views of a study, each given by their positions in it.

    Every method takes the number of a view, and gives (measurements, subjects).
    """

    study: Study
    subjects: Array
    regions: Array
    views: Array

    @classmethod
    def of(cls, study: Study, subjects: Array | None = None) -> Self:
        """All of a study, or of some of its subjects, in its own order."""
        subjects = np.arange(len(study.subjects)) if subjects is None else subjects
        return cls(study, subjects, np.arange(len(study.regions)), np.arange(len(study.views)))

    @property
    def has_values(self) -> bool:
        """Whether there are regional values."""
        return has_values(self.study)

    def edges(self, view: int, first: Array, second: Array) -> Array:
        """The weights between the regions `first` and `second`."""
        networks = self.study.networks[..., self.views[view]]
        weights = networks[self.subjects, self.regions[first, None], self.regions[second, None]]
        return weights * self._scale(view)

    def mean_edges(self, view: int) -> Array:
        """The mean weight of each region's edges."""
        strengths = self.study.networks[..., self.views[view]].sum(axis=2)
        chosen = strengths[self.subjects, self.regions[:, None]]
        return chosen * self._scale(view) / (len(self.regions) - 1)

    def values(self, view: int) -> Array:
        """Each region's own value."""
        values = np.asarray(self.study.regional_values)[..., self.views[view]]
        return values[self.subjects, self.regions[:, None]].astype(float)

    def _scale(self, view: int) -> float:
        return self.study.view_scales[self.views[view]] if self.study.view_scales else 1.0


@dataclass(frozen=True)
class Changes:
    """Like `Measurements`, but each is a later scan's minus the same subject's earlier scan's."""

    before: Measurements
    after: Measurements

    @property
    def study(self) -> Study:
        """The earlier study, whose names and order the changes have."""
        return self.before.study

    @property
    def has_values(self) -> bool:
        """Whether both scans have regional values."""
        return self.before.has_values and self.after.has_values

    def edges(self, view: int, first: Array, second: Array) -> Array:
        """The changes of the weights between the regions `first` and `second`."""
        return _change(
            self.before.edges(view, first, second), self.after.edges(view, first, second)
        )

    def mean_edges(self, view: int) -> Array:
        """The change of each region's mean edge."""
        return _change(self.before.mean_edges(view), self.after.mean_edges(view))

    def values(self, view: int) -> Array:
        """The change of each region's own value."""
        return _change(self.before.values(view), self.after.values(view))


def _change(before: Array, after: Array) -> Array:
    """The difference, without the rounding that is left by undoing two different view scales."""
    change = after - before
    change[np.abs(change) <= TIE * np.abs(before).max(axis=0)] = 0
    return change
