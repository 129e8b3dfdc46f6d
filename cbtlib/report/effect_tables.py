"""A test's results, chosen and worded for a reader: the same for all three designs."""

import pandas as pd

from cbtlib import plots
from cbtlib.analysis import GroupDifference
from cbtlib.analysis.difference import SLOPES
from cbtlib.analysis.engine import ALL_REGIONS
from cbtlib.analysis.results import LEVEL
from cbtlib.report.prose import text

#: A table for a paper has at most this many rows of each kind. The CSV files have them all.
MOST_ROWS = 20


def effect_name(found: GroupDifference) -> str:
    """What the standardised effect is called."""
    return "partial r" if found.design == "association" else "Cohen's d"


def rows_of(found: GroupDifference, kind: str) -> pd.DataFrame:
    """One of the tables, with the strongest evidence first and the same columns for any design.

    The standardised effect is called ``d``, and ``study`` names the contrast, as `parts` expects.
    """
    table = getattr(found, kind)
    if found.design == "association":
        table = table.rename(columns={slope: usual for usual, slope in SLOPES.items()})
        table["study"] = "slope on " + table.variable
    else:
        table = table.assign(study=table.group + " minus " + table.other)
    table["significant"] = table.p_adjusted <= LEVEL
    strength = {"regions": "z", "components": "n_edges"}.get(kind, "t")
    table["weakness"] = -table[strength].round(9)
    if strength == "t":
        table["weakness"] = -table.weakness.abs()
    return table.sort_values(["p_adjusted", "weakness"], kind="stable").drop(columns="weakness")


def as_found(found: GroupDifference, rows: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Some `rows_of` a table, as the table itself has them."""
    return getattr(found, kind).loc[rows.index]


def deciding(found: GroupDifference) -> str:
    """The table that says which regions changed: their own values', if there are any."""
    return "values" if len(found.values) else "regions"


def is_mean(rows: pd.DataFrame, kind: str) -> pd.Series:
    """Whether each row is a view's mean over its regions."""
    return (rows.region == ALL_REGIONS) & (kind == "values")


def sided_names(rows: pd.DataFrame, column: str = "region") -> pd.Series:
    """Regions' names that say their side, as those of a whole-brain study do."""
    names = rows[column].astype(str)
    lacks_side = rows.hemisphere.isin(["lh", "rh"]) & ~names.str.match("[lr]h_")
    return names.mask(lacks_side, rows.hemisphere.astype(str) + "_" + names)


def region_names(rows: pd.DataFrame, kind: str) -> pd.Series:
    """`sided_names`, with words for a view's mean."""
    side = rows.hemisphere.map({"lh": "left ", "rh": "right "}).fillna("").astype(str)
    return sided_names(rows).mask(is_mean(rows, kind), "mean of all " + side + "regions")


def p_cell(p: float) -> str:
    """A p-value to three decimals."""
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _effect_cells(found: GroupDifference, rows: pd.DataFrame) -> dict[str, list[str]]:
    intervals = [f"{r.d:z.2f} ({r.d_low:z.2f} to {r.d_high:z.2f})" for r in rows.itertuples()]
    return {f"{effect_name(found)} (95% CI)": intervals, "t": [f"{t:z.2f}" for t in rows.t]}


def _table(found: GroupDifference, rows: pd.DataFrame, cells: dict[str, object]) -> pd.DataFrame:
    table = pd.DataFrame({"Contrast": rows.study, **cells}, rows.index)
    table["p, family-wise"] = rows.p_adjusted.map(p_cell)
    if rows_of(found, "regions").study.nunique() == 1:
        table = table.drop(columns="Contrast")
    return table.reset_index(drop=True)


def leading(rows: pd.DataFrame, least: int) -> pd.DataFrame:
    """The significant rows, up to `MOST_ROWS`, and at least the first `least`."""
    return rows[: max(least, min(rows.significant.sum(), MOST_ROWS))]


def top_regions(found: GroupDifference, n: int = 10) -> pd.DataFrame:
    """The regions that changed, and at least the first `n`, with the clearest first."""
    kind = deciding(found)
    rows = leading(rows_of(found, kind), n)
    names = region_names(rows, kind)
    in_words = names.map(plots.anatomical_name)
    cells = {"Region": names, "Anatomy": in_words.where(in_words != names), "View": rows["view"]}
    table = _table(found, rows, cells | _effect_cells(found, rows))
    return table.dropna(axis="columns", how="all")


def top_edges(found: GroupDifference) -> pd.DataFrame:
    """The clearest of the significant edges."""
    rows = leading(rows_of(found, "edges"), 0)
    cells = {"Edge": sided_names(rows) + " to " + sided_names(rows, "to"), "View": rows["view"]}
    return _table(found, rows, cells | _effect_cells(found, rows))


def top_components(found: GroupDifference) -> pd.DataFrame:
    """The significant components."""
    rows = leading(rows_of(found, "components"), 0)
    names = []
    for row in rows.itertuples():
        side = f" ({row.hemisphere})" if row.hemisphere in ("lh", "rh") else ""
        size = f"{row.n_edges} edges, {row.n_positive} positive, among {row.n_regions} regions"
        names.append(f"No. {row.component}{side}: {size}")
    return _table(found, rows, {"Component": names, "View": rows["view"]})


def main_table(found: GroupDifference) -> pd.DataFrame:
    """The leading regions, then the significant edges and components, as one table."""
    regions = top_regions(found).drop(columns="Anatomy", errors="ignore")
    tables = {"Region": regions, "Edge": top_edges(found), "Component": top_components(found)}
    parts = []
    for test, table in tables.items():
        part = table.rename(columns={test: "Where"})
        part.insert(0, "Test", test)
        parts.append(part)
    return pd.concat(parts, ignore_index=True)


def as_markdown(table: pd.DataFrame) -> str:
    """One of the tables above, in which names from people's files stay text."""
    cells = table.fillna("")
    names = cells.columns.intersection(["Contrast", "Region", "Edge", "View"])
    cells[names] = cells[names].map(text)
    rows = [cells.columns, *cells.to_numpy()]
    heading, *lines = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([heading, "|---" * len(table.columns) + "|", *lines])
