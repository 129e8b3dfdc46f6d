"""A test's figures. Where nothing is significant, they show the largest effects and say so."""

from typing import Any

import numpy as np
import pandas as pd

from cbtlib import plots
from cbtlib.analysis import GroupDifference
from cbtlib.analysis.results import LEVEL
from cbtlib.data.study import counted
from cbtlib.plots.effects import MOST_REGIONS, edge_effects, forest
from cbtlib.report.effect_tables import (
    MOST_ROWS,
    as_found,
    deciding,
    effect_name,
    is_mean,
    region_names,
    rows_of,
    sided_names,
)
from cbtlib.report.exhibits import Exhibit, Exhibits, parts
from cbtlib.report.prose import text

#: So many edges are drawn on a brain, or shown where none is significant.
MOST_EDGES = 40


def simulated(found: GroupDifference) -> str:
    """Words for the end of a title, if they apply."""
    return ", in simulated data" if any(study.simulated for study in found.studies) else ""


def _level(found: GroupDifference) -> str:
    return f"at a family-wise {LEVEL:.0%}{simulated(found)}"


def _measured(found: GroupDifference) -> str:
    return "own value" if deciding(found) == "values" else "mean edge"


def region_effects(found: GroupDifference) -> Exhibits:
    """The clearest regions by name, each with its effect and interval."""
    kind = deciding(found)
    for slug, title, every in parts(rows_of(found, kind)):
        rows = every[:MOST_ROWS]
        has_views = len(found.studies[0].views) > 1
        points = {"name": region_names(rows, kind), "view": rows["view"] if has_views else ""}
        points |= {"effect": rows.d, "low": rows.d_low, "high": rows.d_high}
        label = f"{effect_name(found)} of the region's {_measured(found)}"
        figure = forest(pd.DataFrame(points | {"significant": rows.significant}), label)
        pooled = ""
        if kind == "regions":
            pooled = " The test is of all a region's edges, which may differ in both directions."
        yield Exhibit(
            f"effects-{slug}",
            figure,
            as_found(found, rows, kind),
            f"**The {len(rows)} clearest of {len(every)} effects: {title}.** Filled points are "
            f"significant {_level(found)}; {every.significant.sum()} in all. Each 95% interval is "
            f"for its own row, with no correction for having picked it.{pooled}",
            "A row for each named region, with its effect as a point and its interval as a line.",
        )


def region_maps(found: GroupDifference) -> Exhibits:
    """The regions that changed, on the cortex, if the atlas can be drawn."""
    if not plots.can_draw(found.regions.region):
        return
    kind = deciding(found)
    regions = rows_of(found, kind)
    for slug, title, every in parts(regions[~is_mean(regions, kind)]):
        if every.significant.any():
            # The rows are in order, so each region keeps the view in which it is clearest.
            rows = every[every.significant].drop_duplicates(["hemisphere", "region"])
            name, n_numbered = f"significant-regions-{slug}", 10
            what = "changed" if kind == "values" else "have edges that differ"
            heading = f"**The regions that {what}: {title},** {_level(found)}."
            heading += " Grey regions are not significant."
        else:
            in_view = every["view"] == every["view"].iloc[0]
            rows = every[in_view] if kind == "values" else every
            name, n_numbered = f"region-effects-{slug}", 5
            heading = f"**Each region's effect: {title}.** None is significant {_level(found)}."
        # A hemisphere that was not tested is not drawn, because grey means not significant.
        side = found.studies[0].hemisphere if len(found.studies) == 1 else "both"
        names = sided_names(rows) if side == "both" else rows.region
        marks = {region: rank for rank, region in enumerate(names[:n_numbered], start=1)}
        reach = rows.d.abs().max() or 1
        style: dict[str, Any] = {
            "label": effect_name(found),
            "cmap": "RdBu_r",
            "limits": (-reach, reach),
        }
        figure = plots.brain(rows.d.set_axis(names), side, marks=marks, **style)
        key = "; ".join(
            f"{rank}, {text(region)} ({text(view)})"
            for (region, rank), view in zip(marks.items(), rows["view"], strict=False)
        )
        yield Exhibit(
            name,
            figure,
            as_found(found, rows, kind),
            f"{heading} The colour is the effect on the region's {_measured(found)}, in the view "
            f"with the clearest evidence. The clearest are numbered: {key}.",
            "The cortex, with regions coloured by their effect, from blue to red.",
        )


def edge_maps(found: GroupDifference, kind: str = "edges") -> Exhibits:
    """The significant "edges" or "components" of each view that has any.

    If no edge is significant, "edges" gives the strongest ones of the view with the clearest.
    """
    edges = rows_of(found, "edges")
    if kind == "components":
        key = ["study", "component"]
        components = rows_of(found, "components").query("significant")
        shown = edges.set_index(key).index.isin(components.set_index(key).index)
        heading = "The significant connected sets of edges"
        caveat = " A set is significant as a whole, which vouches for no one edge in it."
    else:
        shown, heading, caveat = edges.significant.to_numpy(), "The significant edges", ""
    for slug, title, rows in parts(edges[shown], "hemisphere", "view"):
        caption = f"**{heading}: {title},** {_level(found)}; {counted(len(rows), 'edge')} in all."
        yield _edge_map(found, rows, f"significant-{kind}-{slug}", caption + caveat)

    if kind == "edges" and not shown.any() and edges.d.any():
        slug, title, rows = next(parts(edges, "hemisphere", "view"))
        caption = f"**The strongest edges: {title}.** None is significant {_level(found)}."
        yield _edge_map(found, rows[:MOST_EDGES], f"strongest-edges-{slug}", caption)


def _edge_map(found: GroupDifference, rows: pd.DataFrame, name: str, caption: str) -> Exhibit:
    study = next(study for study in found.studies if study.hemisphere == rows.hemisphere.iloc[0])
    regions = pd.Index(study.regions)
    first, second = regions.get_indexer(rows.region), regions.get_indexer(rows.to)
    effects = np.zeros((len(regions), len(regions)))
    effects[first, second] = effects[second, first] = rows.d

    places = plots.coordinates(study)
    figure = edge_effects(effects, study.regions, places, effect_name(found), MOST_EDGES)
    if places is not None and len(rows) > MOST_EDGES:
        caption += f" The brain has the {MOST_EDGES} largest effects."
    n_regions = len({*first, *second})
    if n_regions > MOST_REGIONS:
        caption += f" The matrix has the {MOST_REGIONS} of {n_regions} regions with the largest."
    alt = "A matrix of edges between named regions, coloured by their effect."
    return Exhibit(name, figure, as_found(found, rows, "edges"), caption, alt)
