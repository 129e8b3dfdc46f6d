"""A test, or new people's scores, as sentences and files."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd

from cbtlib._runtime.output import output_folder, write_csv
from cbtlib.analysis import GroupDifference, Reference
from cbtlib.analysis.results import LEVEL
from cbtlib.data import Study
from cbtlib.report import effect_tables, provenance
from cbtlib.report.effect_figures import edge_maps, region_effects, region_maps, simulated
from cbtlib.report.effect_tables import as_markdown, effect_name, is_mean, rows_of, sided_names
from cbtlib.report.exhibits import parts
from cbtlib.report.files import write_exhibits
from cbtlib.report.prose import listing, text

#: The files that every folder of results has.
FILES = ["summary.md", *provenance.FILES]
TITLES = {
    "groups": "Test of group differences",
    "association": "Test of an association",
    "paired": "Test of paired scans",
}


def findings(found: GroupDifference) -> str:
    """What is significant, as Markdown."""
    tables = {kind: rows_of(found, kind) for kind in ("values", "edges", "regions", "components")}
    lines = []
    for _, title, first in parts(tables["regions"].sort_index()):
        contrast = first.study.iloc[0]
        values, edges, regions, sets = (rows[rows.study == contrast] for rows in tables.values())
        lines.append(f"For **{title}**, at a family-wise {LEVEL:.0%} for each kind of test:\n")
        if len(values):
            means = is_mean(values, "values")
            lines.append(f"- Regions whose own value changed: {_regions(values[~means])}.")
            lines.append(f"- Means over all regions: {_means(found, values[means])}.")
        else:
            lines.append(f"- Regions whose edges differ: {_regions(regions)}.")
        lines.append(f"- Edges: {_edges(found, edges)}.")
        sizes = sets.n_edges[sets.significant]
        largest = f"{len(sizes)}, the largest with {sizes.max()} edges" if len(sizes) else "none"
        lines.append(f"- Connected sets of edges: {largest}.\n")
    return "\n".join(lines)


def _regions(rows: pd.DataFrame) -> str:
    names = sided_names(rows[rows.significant]).unique()
    if not len(names):
        return "none"
    return f"{len(names)}, {'led by' if len(names) > 3 else 'namely'} {listing(names[:3])}"


def _means(found: GroupDifference, rows: pd.DataFrame) -> str:
    phrases = []
    for row in rows[rows.significant].itertuples():
        side = row.hemisphere if row.hemisphere in ("lh", "rh") else ""
        phrases.append(f"{text(row.view, side)} ({effect_name(found)} {row.d:.2f})")
    return "; ".join(phrases) or "none"


def _edges(found: GroupDifference, rows: pd.DataFrame) -> str:
    passing, n_discovered = rows[rows.significant], (rows.q <= LEVEL).sum()
    count = f"{len(passing) or 'none'} of {len(rows)}"
    if len(passing):
        count += f", of which {(passing.d > 0).sum()} with a positive effect"
    limited = " (more permutations would find more)" if n_discovered < len(passing) else ""
    return (
        f"{count}. At a false-discovery rate of {LEVEL:.0%}, {n_discovered or 'none'}{limited}. "
        f"The largest effect is a {effect_name(found)} of {max(rows.d, key=abs):.2f}"
    )


def describe(result: GroupDifference | Reference) -> str:
    """Sentences for a methods paragraph, as Markdown with pandoc's citations."""
    if isinstance(result, Reference):
        return _describe_reference(result)
    return " ".join([_model(result), *map(text, result.notes), _corrections(result)])


def _model(found: GroupDifference) -> str:
    measured = "Each edge"
    if len(found.values):
        measured = (
            "Each measurement (an edge, a regional value, or the mean value over the regions)"
        )
    if found.design == "paired":
        return f"{measured} was compared between the two scans by a paired t."
    if found.design == "association":
        return f"{measured} was given a linear model on the variable and any covariates."
    return (
        f"{measured} was given a linear model on the group and any covariates, and tested by "
        "Welch's t [@welch1947]. Where skewness lowers a small group's variance together with its "
        "mean, the statistic was reduced to make up for that."
    )


def _corrections(found: GroupDifference) -> str:
    settings = found.settings
    if found.design == "paired":
        shuffles = "such swaps [@winkler2014]"
    else:
        shuffles = (
            "Freedman–Lane permutations [@freedman1983; @winkler2014] of residuals that were "
            "rescaled for unequal spread,"
        )
    largest = "edges and for regional values" if len(found.values) else "edges"
    sentences = [
        f"Two-sided p-values came from {settings['n_permutations']} {shuffles} with the seed "
        f"{settings['seed']}.",
        f"Over all views and hemispheres together, the family-wise error was controlled for "
        f"{largest} by the largest statistic on the normal scale, for each region's edges by a "
        "step-down test of their mean square [@westfall1993], and for connected edges with a t "
        f"beyond ±{settings['threshold']:g} by the network-based statistic [@zalesky2010].",
        "The false-discovery rate was controlled by the Benjamini–Hochberg procedure "
        "[@benjamini1995].",
    ]
    n_pairs = rows_of(found, "regions").study.nunique()
    if n_pairs > 1:
        sentences.append(
            f"Family-wise p-values were multiplied by {n_pairs}, the number of pairs of groups."
        )
    if len(found.values):
        sentences.append("A region was called changed if its own value was significant.")
    sentences.append("Confidence intervals are not corrected for multiplicity.")
    return " ".join(sentences)


def _describe_reference(reference: Reference) -> str:
    measured, mean = "edge", "their edges' standardised errors"
    if reference.has_values_:
        measured = "edge and regional value"
        mean = "their standardised errors over the edges or over the values, whichever is larger"
    if reference.levels_.any():
        mean += ", divided by the level that a ridge regression on the covariates predicts"
    return (
        f"{text(reference.summary())} As a normative model [@marquand2016], each {measured} was "
        "given a linear model with a constant spread. A person's deviation is the root mean "
        f"square of {mean}. Its percentile is among the reference subjects' own deviations, each "
        "from a model fitted without that subject and their relatives."
    )


def write_difference(
    found: GroupDifference, folder: str | Path, sources: Iterable[str] = ()
) -> pd.DataFrame:
    """Write what ``cbtlib test`` writes, and return the table of the leading regions.

    That is ``summary.md``, ``tables/``, ``figures/`` and a methods paragraph, which cites any open
    cohort among the `sources`. Nothing in them identifies a subject or holds one subject's data.
    Only the unchanged files of an earlier test are replaced: any other in the way is an error.
    """
    with output_folder(folder, FILES, owner="test") as staging:
        stage_difference(found, staging, sources)
    return effect_tables.top_regions(found)


def stage_difference(found: GroupDifference, staging: Path, sources: Iterable[str]) -> None:
    """Put the files of `write_difference` into an empty folder."""
    regions = chain(region_effects(found), region_maps(found))
    edges = chain(edge_maps(found), edge_maps(found, "components"))
    figures = write_exhibits(chain(regions, edges), staging)
    kinds = ["edges", "regions", "components"]
    if len(found.values):
        kinds.insert(0, "values")
    for kind in kinds:
        write_csv(getattr(found, kind), staging / "tables" / f"{kind}.csv")

    study = found.studies[0]
    lines = [f"# {TITLES[found.design]}: {text(study.name)}{simulated(found)}"]
    lines += map(text, found.notes)
    if notes := provenance.reading_notes(found.studies):
        lines += ["## How the files were read", "\n".join(f"- {text(note)}" for note in notes)]
    if balance := _balance(found):
        lines += ["## How the groups differ otherwise", balance]
    lines += ["## Findings", findings(found), *_tables(found)]
    lines.append(
        f"Every result is in `tables/`: {', '.join(f'`{kind}.csv`' for kind in kinds)}. "
        "`regions.csv` tests each region's edges, and every edge has two ends, so it also names "
        "regions that did not change themselves. Finding nothing does not show that nothing is "
        "there."
    )
    _write_summary(staging, [*lines, "## Figures", *figures])

    measured = "own value" if len(found.values) else "mean edge"
    caption = (
        f"The leading regions, with the effect on their {measured}, and the significant edges "
        f"and components (up to {effect_tables.MOST_ROWS} of each). {' '.join(found.notes)}"
    )
    table = effect_tables.main_table(found)
    provenance.write_methods(staging, found.studies, describe(found), table, caption, sources)


def _balance(found: GroupDifference) -> str:
    if found.design != "groups":
        return ""
    study = found.studies[0]
    tested = study[pd.Index(study.groups).isin({*found.regions.group, *found.regions.other})]
    told = tested.balance()
    return "\n".join(f"- {name.capitalize()}: {text(told[name])}" for name in told)


def _tables(found: GroupDifference) -> list[str]:
    tables = {
        "The leading regions": effect_tables.top_regions(found),
        "The leading significant edges": effect_tables.top_edges(found),
        "The significant components": effect_tables.top_components(found),
    }
    return [f"### {name}\n\n{as_markdown(table)}" for name, table in tables.items() if len(table)]


def _write_summary(staging: Path, paragraphs: list[str]) -> None:
    (staging / "summary.md").write_text("\n\n".join(filter(None, paragraphs)) + "\n", "utf-8")


def write_scores(
    reference: Reference, study: Study, folder: str | Path, sources: Iterable[str] = ()
) -> pd.DataFrame:
    """Write what ``cbtlib score`` writes, which names individuals, and return their scores."""
    with output_folder(folder, FILES, owner="score") as staging:
        scores = reference.score(study)
        write_csv(scores, staging / "scores.csv")
        write_csv(reference.score_regions(study).reset_index(), staging / "regions.csv")
        if reference.regional_spread_.any():
            write_csv(reference.score_values(study), staging / "values.csv")
        _write_summary(staging, _about_scores(reference, study, scores))

        largest = scores.nlargest(25, "deviation")
        table = pd.DataFrame({"Subject": largest.subject})
        table["Deviation"] = largest.deviation.map("{:.2f}".format)
        table["Percentile"] = largest.percentile.map("{:.0f}".format)
        caption = f"The largest deviations among {len(scores)}. They are not diagnoses."
        provenance.write_methods(staging, [study], describe(reference), table, caption, sources)
    return scores[["subject", "deviation", "percentile"]]


def _about_scores(reference: Reference, study: Study, scores: pd.DataFrame) -> list[str]:
    high = scores[scores.percentile > 95].sort_values("deviation", ascending=False)
    lines = [
        f"# Scores of new people{', in simulated data' if study.simulated else ''}",
        "**These files are about individuals, and name them.** The scores are a research tool, not "
        "a diagnosis. A high one is a reason to look at the scan.",
        text(reference.summary()),
        f"Above the 95th percentile: {len(high)} of {len(scores)}. Among people like the "
        "reference's, about one in twenty would be.",
        "\n".join(
            f"- {text(row.subject)}: deviation {row.deviation:.2f}, led by {text(row.regions)}"
            for row in high.itertuples()
        ),
        "`scores.csv` has a row for each person, and `regions.csv` the deviation of their edges in "
        "each region.",
    ]
    if reference.regional_spread_.any():
        measured = "own value" if reference.has_values_ else "mean edge"
        lines.append(f"`values.csv` has the signed z of each region's {measured}, in each view.")
    if n_members := scores.in_reference.sum():
        lines.append(f"In the reference, and so scored by a fit without them: {n_members}.")
    if n_outside := (scores.outside_range != "").sum():
        lines.append(f"Beyond the reference's range in a covariate, so less certain: {n_outside}.")
    if study.left_out:
        lines += ["Not scored:", "\n".join(f"- {text(*each)}" for each in study.left_out.items())]
    return lines
