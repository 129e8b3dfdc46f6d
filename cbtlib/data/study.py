"""A cohort's networks, with the names of everything in them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cbtlib._runtime.limits import require_memory
from cbtlib.arrays import Array, Networks, as_networks
from cbtlib.data.morphology import morphological_networks

#: The fields, besides the networks and their IDs, that have an entry for each subject.
PER_SUBJECT = ("groups", "subtypes", "outliers", "participants", "regional_values")
SIDE_PHRASES = {"lh": ", left hemisphere", "rh": ", right hemisphere", "both": ", whole brain"}
#: How many reasons for leaving subjects out a summary shows.
MOST_REASONS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """One cohort's hemisphere or whole brain. `cbtlib.load` and `cbtlib.simulate` make these.

    Examples
    --------
    >>> import cbtlib
    >>> cbtlib.simulate()
    <Study 'Simulated' lh: 120 subjects, 34 regions, 4 views>
    """

    networks: Networks  #: (subjects, regions, regions, views)
    subjects: Array  #: identifiers, as text
    regions: tuple[str, ...]
    views: tuple[str, ...]
    groups: Array  #: one label per subject, as text; "all" if there are no groups
    name: str = "study"
    hemisphere: str = ""  #: "lh", "rh", "both", or "" if the files do not say
    view_scales: tuple[float, ...] = ()  #: what each view was divided by
    left_out: dict[str, str] = field(default_factory=dict)  #: subject → reason
    simulated: bool = False
    planted: tuple[str, ...] = ()  #: simulated studies: the regions that carry the group effect
    subtypes: Array | None = None  #: simulated studies: each subject's subtype
    outliers: Array | None = None  #: simulated studies: whether each subject is an outlier
    notes: tuple[str, ...] = ()  #: what the readers decided, such as columns they passed over
    #: A row per subject, in order. Where known: site, age, sex, family, zygosity and head_size.
    participants: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: (subjects, regions, views) in the files' units, if the networks were built from them.
    regional_values: Array | None = None
    kind: str = "unknown"  #: "morphological", "functional", "structural" or "unknown"
    choices: tuple[str, ...] = ()  #: what was done to the weights, in words that name nobody
    coordinates: Array | None = None  #: (regions, 3), in millimetres
    #: The choices that change what a weight means, for programs: {"negative": "zero", ...}.
    treatments: dict[str, Any] = field(default_factory=dict)
    #: Rows and files that are no further subject, such as a row of means or a second scan → why.
    set_aside: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self.participants):
            object.__setattr__(self, "participants", pd.DataFrame(index=self.subjects))
        shape = (len(self.subjects), len(self.regions), len(self.regions), len(self.views))
        if self.networks.shape != shape:
            raise ValueError(
                f"The networks have shape {self.networks.shape}, but the names of the subjects, "
                f"regions and views call for {shape}."
            )
        for name in PER_SUBJECT:
            values = getattr(self, name)
            if values is not None and len(values) != shape[0]:
                raise ValueError(f"Found {len(values)} {name} for {shape[0]} subjects.")
        for name in ("regions", "views"):
            if twice := repeats(getattr(self, name)):
                raise ValueError(f"These {name} are named twice: {listed(twice)}.")

    def __repr__(self) -> str:
        n_subjects, n_regions, _, n_views = self.networks.shape
        title = f"{self.name!r} {self.hemisphere}".strip()
        return f"<Study {title}: {n_subjects} subjects, {n_regions} regions, {n_views} views>"

    def __getitem__(self, chosen: Any) -> "Study":
        """Some subjects, by a mask, positions or a slice, with the same view scales."""
        rows = np.arange(len(self.subjects))[chosen]
        if rows.ndim != 1 or not len(rows):
            raise ValueError("Choose at least one subject, by a mask, a list or a slice.")
        fields = {name: getattr(self, name) for name in ("networks", "subjects", *PER_SUBJECT)}
        return replace(self, **{n: v.take(rows, 0) for n, v in fields.items() if v is not None})

    def with_values(self, regional_values: Array) -> "Study":
        """The study that these adjusted regional values make, with the same view scales."""
        networks = morphological_networks(regional_values / np.asarray(self.view_scales or 1.0))
        return replace(self, networks=networks, regional_values=regional_values)

    @property
    def ages(self) -> Array | None:
        """The participants' column of ages, if they have one."""
        return self.participants["age"].to_numpy() if "age" in self.participants else None

    @property
    def single_view(self) -> int:
        """Position of the view that single-view methods get: thickness, or else the first."""
        return self.views.index("thickness") if "thickness" in self.views else 0

    def views_for(self, multi_view: bool) -> slice:
        """The views that a method gets, as a slice of the networks' last axis."""
        return slice(None) if multi_view else slice(self.single_view, self.single_view + 1)

    def checked(self) -> "Study":
        """This study with its networks checked and mended: one can be made, or edited, by hand."""
        networks = as_networks(self.networks, self.subjects, self.regions, self.views)
        unchanged = np.may_share_memory(networks, self.networks)
        groups = np.asarray(self.groups).astype(str)
        return replace(self, networks=self.networks if unchanged else networks, groups=groups)

    def summary(self) -> str:
        """What was understood: the groups and their balance, who was left out, each choice."""
        sizes = [f"{group}: {size}" for group, size in sorted(Counter(self.groups).items())]
        lines = [
            f"{self.name}{SIDE_PHRASES.get(self.hemisphere, '')}",
            f"  subjects  {len(self.subjects)} ({listed(sizes, 30)})",
            f"  regions   {len(self.regions)} ({self.regions[0]} ... {self.regions[-1]})",
            f"  views     {len(self.views)} ({', '.join(self.views)})",
            f"  kind      {self.kind}",
        ]
        lines += [f"  {name:<9} {text}" for name, text in self.balance().items()]
        lines += self._left_out_lines()
        lines += [f"  choice    {choice}" for choice in self.choices]
        lines += [f"  note      {note}" for note in self.notes]
        return "\n".join(lines)

    def _left_out_lines(self) -> list[str]:
        """Everything that was found and not kept, with a line for each of the commonest reasons."""
        unused = [*self.left_out.items(), *self.set_aside.items()]
        if not unused:
            return ["  left out  nobody"]
        by_reason = defaultdict(list)
        for name, reason in unused:
            by_reason[reason].append(name)
        reasons = sorted(by_reason, key=lambda reason: -len(by_reason[reason]))
        lines = [f"  left out  {len(unused)} of the {len(self.subjects) + len(unused)} found"]
        lines += [f"    {listed(by_reason[reason])}: {reason}" for reason in reasons[:MOST_REASONS]]
        if others := sum(len(by_reason[reason]) for reason in reasons[MOST_REASONS:]):
            lines.append(f"    {others} more, for the reasons in the study's left_out")
        return lines

    def balance(self) -> dict[str, str]:
        """How the groups differ in site, age, sex and head size, in words that name nobody.

        It is empty unless there are two to eight groups, each of at least three subjects.
        """
        sizes = Counter(self.groups)
        if not 1 < len(sizes) <= 8 or min(sizes.values()) < 3:
            return {}
        describers = {"site": _shares, "age": _means, "sex": _shares, "head_size": _means}
        found = {}
        for name, describe in describers.items():
            if name in self.participants and self.participants[name].nunique() > 1:
                cells = describe(self.participants[name], np.asarray(self.groups))
                found[name.replace("_", " ")] = "; ".join(cells)
        return found


def _means(column: pd.Series, groups: Array) -> list[str]:
    """Each group's mean and spread, if it is known for three people or more."""
    style = ",.0f" if column.median() > 1000 else ".3g"
    return [
        f"{group}: {values.mean():{style}} (SD {values.std():{style}})"
        for group, values in column.groupby(groups)
        if values.count() > 2
    ]


def _shares(column: pd.Series, groups: Array) -> list[str]:
    """Each group's share of the category in which the groups differ most."""
    shares = column.groupby(groups).value_counts(normalize=True).unstack(fill_value=0)
    gaps = shares.max() - shares.min()
    widest = gaps.round(9).idxmax()
    cells = [f"{group}: {share:.0%} {widest}" for group, share in shares[widest].items()]
    if len(gaps) > 2:
        cells.append(f"the widest gap among {len(gaps)}")
    return cells


def one_checked(study: Any, who: str) -> Study:
    """`Study.checked`, for what a user has passed to the function called `who`."""
    if not isinstance(study, Study):
        raise ValueError(
            f"{who} needs a Study where it found a {type(study).__name__}: see cbtlib.load. For "
            "the whole brain as one Study, load with hemisphere='both'."
        )
    return study.checked()


def all_checked(given: Any, who: str) -> list[Study]:
    """The same for one study or a list of them."""
    several = isinstance(given, list | tuple) and given
    return [one_checked(study, who) for study in several or [given]]


def require_room(n_subjects: int, n_regions: int, n_views: int) -> None:
    """Refuse a study that will not fit: the methods need about three times its networks."""
    require_memory(
        3 * 8 * n_subjects * n_regions**2 * n_views,
        f"A study of {n_subjects} subjects, {n_regions} regions and {n_views} views",
    )


def repeats(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short if there are many."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in "1 view" or "2 views"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"
