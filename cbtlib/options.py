"""The options of `cbtlib.load`, each described once, for Python and for the command line.

This module imports nothing heavy, so that ``cbtlib --help`` answers at once.
"""

# ruff: noqa: RUF009
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self


def _option(metavar: str, text: str, default: Any = None) -> Any:
    """A metavar with bars in it lists the only values that the option takes."""
    return field(default=default, metadata={"metavar": metavar, "help": text})


@dataclass(frozen=True)
class Contents:
    """Who and what the study holds."""

    participants: Any = _option("FILE", "A table with a row for each subject.")
    group_by: str | None = _option("COLUMN", "The column that holds the groups.")
    site_column: str | None = _option("COLUMN", "The column of sites or scanners; or none.")
    family_column: str | None = _option("COLUMN", "The column of families or pairs; or none.")
    hemisphere: str | None = _option("lh|rh|both", "One hemisphere, or both as one network.")
    measures: Any = _option("A,B", "The views to keep, such as thickness,area; or survey.")
    regions: Any = _option("FILE", "Region names, in a file or as A,B: to label, or to choose.")
    atlas: str | None = _option("NAME", "In FreeSurfer folders: desikan, dkt or destrieux.")
    sites: Any = _option("A,B", "ABIDE's sites, or all. By default NYU.")
    name: str | None = _option("TEXT", "What tables and figures call the study.")


@dataclass(frozen=True)
class Layout:
    """How the files are laid out. A user states it, or a known format does."""

    paths: str | None = _option(
        "PATTERN", "What files' paths say, as in '{group}/{subject}_{view}.csv'."
    )
    columns: str | None = _option(
        "PATTERN", "What a table's headings say, as in '{hemisphere}_{region}_{view}'."
    )
    id_column: str | None = _option("COLUMN", "The column that holds the subjects' IDs.")
    session: Any = _option(
        "A,B", "Which scan of each person to take, by preference; first; or none if IDs are people."
    )
    layout: str | None = _option(
        "table|matrix|time-series|edge-list|vectors", "What each file holds."
    )
    variable: str | None = _option("NAME", "The array to read from a mat or npz file.")
    axes: str | None = _option(
        "LETTERS", "An array's axes: s(ubject), r(egion), v(iew), t(ime) or e(dge), as in rrsv."
    )
    triangle: str | None = _option(
        "upper|lower", "The triangle that vectors list, row by row. By default upper."
    )
    decimal: str | None = _option("point|comma", "The decimal mark, where 1,584 could be either.")
    missing: Any = _option(
        "A,B", "Further codes for a missing value; none takes every other value as it stands."
    )

    def completed_by(self, known: "Layout") -> Self:
        """This layout, with whatever it leaves open taken from a known format's."""
        open_names = [each.name for each in fields(Layout) if not getattr(self, each.name)]
        found = {name: getattr(known, name) for name in open_names if getattr(known, name)}
        return replace(self, **found)

    @property
    def missing_codes(self) -> list[str]:
        """The user's own codes for a missing value, in lower case."""
        return [code.lower() for code in self.missing or [] if code != "none"]

    @property
    def trusts_values(self) -> bool:
        """Whether the user has said that values are to be taken as they stand."""
        return "none" in (self.missing or [])

    @property
    def wanted_sessions(self) -> list[str]:
        """The sessions that the user chose, in order of preference."""
        return [label for label in self.session or [] if label != "none"]

    @property
    def ids_are_people(self) -> bool:
        """Whether the user has said that different IDs are different people."""
        return "none" in (self.session or [])


@dataclass(frozen=True)
class Options(Layout, Contents):
    """What to read and how. In Python, ``A,B`` may be a list, and a table a DataFrame."""

    kind: str | None = _option(
        "morphological|functional|structural", "The kind of network, if the files do not show it."
    )
    connectivity: str | None = _option(
        "correlation|partial|similarity",
        "How time series become networks: by default correlation. For regional values of four "
        "measures or more, similarity replaces the differences.",
    )
    symmetrise: str | None = _option(
        "mean|max|min|sum|upper|lower", "How to join an edge's two directions, if they differ."
    )
    negative: str | None = _option("absolute|zero|keep", "What to do with negative weights.")
    log_weights: bool = _option("", "Replace each weight w by log(1 + w), as for counts.", False)
    scale_views: bool = _option("", "Divide each of several views by its mean weight.", True)
    view_scales: Any = _option("A,B", "Divide the views by these, such as another study's scales.")
    coordinates: Any = _option("FILE", "A table of each region's x, y and z, in millimetres.")

    @property
    def correlates_series(self) -> bool:
        """Whether the user has asked for networks to be made from time series."""
        return self.connectivity in ("correlation", "partial")
