"""The options of `cbtlib.load`, each described once, for Python and for the command line.

This module imports nothing heavy, so that ``cbtlib --help`` answers at once.
"""

# ruff: noqa: RUF009
from dataclasses import dataclass, field
from typing import Any


def _option(metavar: str, text: str, default: Any = None) -> Any:
    """A metavar with bars in it lists the only values that the option takes."""
    return field(default=default, metadata={"metavar": metavar, "help": text})


@dataclass(frozen=True)
class Options:
    """What to read and how. In Python, ``A,B`` may be a list, and a table a DataFrame."""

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

    paths: str | None = _option(
        "PATTERN", "What files' paths say, as in '{group}/{subject}_{view}.csv'."
    )
    columns: str | None = _option(
        "PATTERN", "What a table's headings say, as in '{hemisphere}_{region}_{view}'."
    )
    id_column: str | None = _option("COLUMN", "The column that holds the subjects' IDs.")
    session: Any = _option("A,B", "Which scan of each person to take, by preference; or first.")
    layout: str | None = _option("table|matrix|time-series|edge-list", "What each file holds.")
    variable: str | None = _option("NAME", "The array to read from a mat or npz file.")
    axes: str | None = _option(
        "LETTERS", "An array's axes, from s(ubject), r(egion), v(iew) and t(ime), as in rrsv."
    )
    decimal: str | None = _option("point|comma", "The decimal mark, where 1,584 could be either.")
    missing: Any = _option(
        "A,B", "Further codes for a missing value; or none, to take every number as it stands."
    )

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
