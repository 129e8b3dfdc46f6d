"""What the readers return."""

from dataclasses import dataclass, field, replace

from cbtlib.arrays import Array


@dataclass
class Part:
    """One view of one hemisphere, for some of the subjects. What a file does not say is empty."""

    origin: str  #: the file or folder, for messages
    values: Array  #: attributes (subjects, regions) or networks (subjects, regions, regions)
    view: str = ""
    hemisphere: str = ""
    subjects: list[str] | None = None
    regions: list[str] | None = None
    covariates: dict[str, list[str]] = field(default_factory=dict)  #: heading → a cell per subject
    left_out: dict[str, str] = field(default_factory=dict)  #: subjects that could not be read
    set_aside: dict[str, str] = field(default_factory=dict)  #: rows that are not subjects
    notes: list[str] = field(default_factory=list)
    connectivity: str = ""  #: how the networks were made, if from time series
    id_heading: str = ""  #: in a table, the column that the IDs came from
    from_edges: bool = False  #: whether regions without an edge may be lacking
    counts_rows: bool = False  #: whether a table has, in place of IDs, its rows' numbers from 0
    has_groups: bool = False  #: whether an array file lists its subjects' groups

    @property
    def ids(self) -> list[str]:
        """The subjects' IDs, or else their numbers from 1."""
        return self.subjects or [str(row + 1) for row in range(len(self.values))]

    @property
    def holds_networks(self) -> bool:
        """Whether the values are ready-made networks, and not regional values."""
        return self.values.ndim == 3

    def take(self, ids: dict[int, str]) -> "Part":
        """The subjects in some rows, under new IDs."""
        subjects = list(ids.values()) if self.subjects else None
        if list(ids) == list(range(len(self.values))):
            return replace(self, subjects=subjects)
        covariates = {name: [cells[row] for row in ids] for name, cells in self.covariates.items()}
        values = self.values[list(ids)]
        return replace(self, subjects=subjects, values=values, covariates=covariates)


@dataclass
class Record:
    """What happened on the way from the files to a study."""

    left_out: dict[str, str] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    sessions: dict[str, str] = field(default_factory=dict)  #: person → the session that was kept
