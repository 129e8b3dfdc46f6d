"""The survey's tables and figures, drawn from a `Comparison`.

Each function yields its exhibits one by one, cohort by cohort, and nothing if the comparison
lacks the criterion. Chapters show them, and ``cbtlib compare`` writes them to files.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cbtlib import plots
from cbtlib.arrays import layers, upper
from cbtlib.data import Study
from cbtlib.evaluation import (
    AS_IS,
    CRITERIA,
    PANEL,
    TRUTH,
    Comparison,
    correlation,
    fold_means,
    fold_scores,
    leads,
    score_table,
    select,
    standings,
)
from cbtlib.evaluation.biomarkers import LEARNER
from cbtlib.evaluation.folds import EVERYONE
from cbtlib.evaluation.panels import SCALINGS
from cbtlib.evaluation.ranking import BEST, TIED
from cbtlib.evaluation.summaries import scorecard, strongest_edges
from cbtlib.evaluation.topology import CENTRALITIES
from cbtlib.plots.curves import intervals, resolutions
from cbtlib.report.findings import of_the_survey
from cbtlib.report.prose import BASELINES, in_sentence, listing, stars, text

SIDE = ["group", "hemisphere"]


@dataclass
class Exhibit:
    """A figure or a table, with what a reader needs beside it."""

    name: str
    content: Figure | pd.DataFrame
    numbers: pd.DataFrame
    caption: str  #: Markdown
    alt: str = ""
    survey: str | None = None
    timed: bool = False


Exhibits = Iterator[Exhibit]


def parts(frame: pd.DataFrame, *by: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Split by study and `by`. Yields a piece of a file name, a Markdown title, and the rows."""
    groups = [] if frame.empty else list(frame.groupby(["study", *by], sort=False))
    slugs = [_slug(key) for key, _ in groups]
    for position, (key, rows) in enumerate(groups):
        slug = slugs[position]
        if not slug or slugs.count(slug) > 1:
            slug = f"{slug}-{position + 1}"
        yield slug, text(*key), rows


def _slug(names: Sequence[str]) -> str:
    plain_words = re.findall("[a-z0-9]+", " ".join(names).lower())
    return "-".join(plain_words)[:60]


def wide(
    frame: pd.DataFrame, index: Sequence[str], columns: Sequence[str], value: str
) -> pd.DataFrame:
    """A table of mean `value`, with its rows in the order in which they first appear."""
    order = pd.MultiIndex.from_frame(frame[list(index)].drop_duplicates())
    how = "mean" if frame[value].dtype.kind == "f" else "first"
    return frame.pivot_table(value, list(index), list(columns), how, sort=False).reindex(order)


def _study(result: Comparison, rows: pd.DataFrame) -> Study:
    key = rows.study.iloc[0], rows.hemisphere.iloc[0]
    return next(study for study in result.studies if (study.name, study.hemisphere) == key)


def whole_templates(result: Comparison) -> pd.DataFrame:
    """The whole groups' templates. One that is per view gets a row for each ``view``."""
    rows = []
    for _, panel in select(result.templates, fold=EVERYONE).groupby(PANEL, sort=False):
        for row in panel.to_dict("records"):
            views = _study(result, panel).views if row["template"].ndim == 3 else [""]
            by_view = zip(views, layers(row["template"]), strict=True)
            rows += [row | {"view": view, "template": layer} for view, layer in by_view]
    return pd.DataFrame(rows)


def template_facts(result: Comparison) -> pd.DataFrame:
    """Each whole group's template beside the mean network of the views that it stands for.

    ``weight`` is the ratio of their mean absolute edges, and ``correlation`` that of their edges.
    ``contrast`` is the standard deviation of the template's edges over their mean.
    """
    rows = []
    for key, panel in whole_templates(result).groupby([*PANEL, "view"], sort=False):
        *_, group, family, view = key
        study = _study(result, panel)
        views = [study.views.index(view)] if view else study.views_for(family != "single-view")
        is_member = (study.groups == group)[:, None, None, None]
        mean = study.networks.mean(axis=0, where=is_member)[..., views].mean(axis=-1)
        templates = np.stack(panel.template)
        edges = upper(templates)
        size = np.abs(edges).mean(axis=1)
        facts = {
            "weight": size / np.abs(upper(mean)).mean(),
            "contrast": edges.std(axis=1) / size,
            "correlation": correlation(templates, mean),
        }
        rows.append(panel[[*PANEL, "view", "method"]].assign(**facts))
    return pd.concat(rows, ignore_index=True)


def edge_table(labels: Sequence[str], matrices: np.ndarray, regions: Sequence[str]) -> pd.DataFrame:
    """A row per pair of regions, and a column of weights per labelled matrix."""
    first, second = np.triu_indices(len(regions), k=1)
    names = pd.DataFrame({"region": np.take(regions, first), "other": np.take(regions, second)})
    return pd.concat([names, pd.DataFrame(upper(matrices).T, columns=labels)], axis="columns")


def template_maps(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(whole_templates(result), "family"):
        sides = [
            edge_table(
                [plots.words([row.method, row.group, row.view]) for row in side.itertuples()],
                np.stack(side.template),
                _study(result, side).regions,
            ).assign(hemisphere=hemisphere)
            for hemisphere, side in rows.groupby("hemisphere", sort=False)
        ]
        yield Exhibit(
            f"templates-{slug}",
            plots.template_grid(rows, [*SIDE, "view"]),
            pd.concat(sides),
            f"**{title}: the template of each whole group.** Rows and columns of a map are "
            "regions. Each map has its own scale, whose ends are written beneath it: read "
            "the range before the pattern.",
            "A grid of heat maps, with a column per method and a row per group and hemisphere.",
            "the templates as heat maps",
        )


def circular_graphs(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(whole_templates(result), *SIDE):
        regions = _study(result, rows).regions
        edges = strongest_edges(
            rows.assign(family=rows.family.where(rows.view == "", rows.view)), regions
        )
        yield Exhibit(
            f"strongest-edges-{slug}",
            plots.circular(edges, regions),
            edges,
            f"**{title}: the ten strongest edges of each template.** Regions keep their place on "
            "every circle, and wider chords are stronger. See which methods name the same regions.",
            "One circle of regions per method, with chords for its ten strongest edges.",
            "the templates as circular graphs",
        )


def connectomes(result: Comparison, n_edges: int = 20) -> Exhibits:
    """The first group's templates on a brain, if the regions' places are known."""
    rows = whole_templates(result)
    rows = rows.merge(rows[["study", *SIDE]].head(1))
    rows = rows.drop_duplicates("method", keep="last")
    study = _study(result, rows)
    if (places := plots.coordinates(study)) is None:
        return
    n_rows = math.ceil(len(rows) / 3)
    figure, axes = plots.panels(n_rows, 3, 1.9 * n_rows, squeeze=False)
    labels = [plots.words([row.method, row.view]) for row in rows.itertuples()]
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, label, template in zip(axes.flat, labels, rows.template, strict=False):
        plots.connectome(template, places, ax, n_edges=n_edges, title=label, label=None, sides="x")
    yield Exhibit(
        "templates-on-a-brain",
        figure,
        edge_table(labels, np.stack(rows.template), study.regions),
        f"**{text(*rows[['study', *SIDE]].iloc[0])}: the {n_edges} strongest edges of each "
        "template,** seen from the side. A method that can merge the views is shown doing so.",
        "A brain outline per method, with lines for its template's strongest edges.",
    )


def _with_means(rows: pd.DataFrame) -> pd.DataFrame:
    """The folds' rows and, as the fold "mean", the diamonds that are drawn among them."""
    return pd.concat([rows, fold_means(rows).assign(fold="mean")])


def centeredness(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(result.centeredness, "scaling"):
        where = {"study": rows.study.iloc[0], "scaling": rows.scaling.iloc[0]}
        rows = rows.drop(columns="correlation")
        marks = _marks(result, where["scaling"])
        references = select(result.references, **where)
        yield Exhibit(
            f"centeredness-{slug}",
            plots.scores(
                rows[rows.fold != EVERYONE].merge(marks, how="left").fillna({"mark": ""}),
                "distance",
                "mean Frobenius distance to held-out subjects (lower is better)",
                references=references[references.fold != EVERYONE],
            ),
            _with_means(pd.concat([rows, references])).merge(marks, how="left"),
            f"**{title}: centeredness.** Small points are folds and diamonds their mean. Marks "
            "give the survey's paired t-test, over the folds and the whole group, against *ref*, "
            r"the closest of its methods: \* p < 0.05, \*\* p < 0.01, \*\*\* p < 0.0001, ns "
            "otherwise. A template on the dashed line is no better than an empty network.",
            "Each method's distance to held-out subjects, in a panel per group and hemisphere.",
            "Figure 5" if where["scaling"] == AS_IS else "Figure 5, but scale-matched",
        )


def _marks(result: Comparison, scaling: str) -> pd.DataFrame:
    """Each method's ``p_survey`` against the first of the survey's methods, and its ``mark``."""
    places = standings(result, "centeredness", scaling, of_the_survey(result))
    first = places.drop_duplicates(PANEL)[[*PANEL, "method"]]
    as_rival = first.rename(columns={"method": "rival"})
    against = leads(result, "centeredness", scaling).merge(as_rival)
    tested = against[[*PANEL, "method", "p_survey"]].assign(mark=against.p_survey.map(stars))
    return pd.concat([tested, first.assign(mark="ref")])


def close_contest(result: Comparison) -> Exhibits:
    """Figure 5's single-view methods differ by far less than its folds do, so pair the folds."""
    rivals = [name for name in result.methods if name not in BASELINES]
    scores = select(fold_scores(result, "centeredness", AS_IS, rivals), family="single-view")
    for slug, title, rows in parts(scores[scores.fold != EVERYONE]):
        if rows.method.nunique() > 1:
            best = rows.groupby([*PANEL, "fold"]).score.transform("min")
            rows = rows.assign(behind=rows.score - best).rename(columns={"score": "distance"})
            yield Exhibit(
                f"single-view-contest-{slug}",
                plots.scores(rows, "behind", "distance beyond the closest method's in that fold"),
                _with_means(rows),
                f"**{title}: the single-view contest close up,** as is and without the baselines. "
                "A method that wins every fold sits at zero. Compare this axis with the whole "
                "distances.",
                "How far each single-view method is behind the closest, per fold.",
                "Figure 5, magnified",
            )


def all_standings(result: Comparison, criterion: str) -> pd.DataFrame:
    """`standings` in both scalings, for each ``field``: all methods, and the survey's alone."""
    fields = {"survey": of_the_survey(result), "all": list(result.methods)}
    return pd.concat(
        standings(result, criterion, scaling, rivals).assign(criterion=criterion, field=field)
        for scaling in SCALINGS
        for field, rivals in fields.items()
        if rivals
    )


def rankings(result: Comparison, criteria: Sequence[str] | None = None) -> Exhibits:
    """A table of `standings` for each criterion: the numbers behind every winner in the text."""
    for name in [c for c in result.criteria if criteria is None or c in criteria]:
        criterion, places = CRITERIA[name], all_standings(result, name)
        own = select(places, scaling=criterion.scaling, field="all")
        table = (
            own.assign(first=own.outcome == BEST, tied=own.outcome == TIED)
            .groupby(["family", "method", "origin"], sort=False)
            .agg({"score": "mean", "first": "sum", "tied": "sum"})
        )
        if not table.empty:
            table = table.sort_values("score", ascending=not criterion.higher_is_better)
            table = table.loc[list(own.family.unique())]
            yield Exhibit(
                f"standings-{name.replace('_', '-')}",
                table.reset_index("origin"),
                places,
                f"**{criterion.title}: the standings,** {criterion.scaling}. The score "
                f"({criterion.unit}) is a mean over panels, best first. *First* counts the panels "
                "in which a method's lead over every other has a 95% interval above zero, and "
                "*tied* those in which it shares first place. The download has every panel in both "
                "scalings, for all methods and for the survey's alone.",
            )


def overlaps(result: Comparison) -> Exhibits:
    if result.biomarkers.empty:
        return
    for slug, title, rows in parts(select(result.biomarkers, scaling=AS_IS), "group"):
        chance = rows.assign(family="random lists", method="Chance", overlap=rows.chance)
        table = wide(
            pd.concat([rows, chance]), ["family", "method"], ["hemisphere", "k"], "overlap"
        )
        yield Exhibit(
            f"overlap-table-{slug}",
            table.round(),
            rows,
            f"**{title}: biomarker overlap,** as is. Per cent of the top k regions that a method's "
            "templates share with the MKL-SVM. The last row is what random lists share on average.",
            survey="Table 2",
        )
        yield Exhibit(
            f"overlap-{slug}",
            plots.overlaps(rows),
            rows,
            f"**{title}: the same overlaps beside chance,** which rises with the length of the "
            "lists. A single point is no test: it moves a long way with the sample of people.",
            "Overlap against list length for each method, with a dashed line for chance.",
            "Table 2, as a figure",
        )


def above_chance(result: Comparison) -> Exhibits:
    """The one test of an overlap: its interval over resamples of the people."""
    if "biomarkers" not in result.criteria:
        return
    scores = select(score_table(result), criterion="biomarkers")
    yield Exhibit(
        "overlap-above-chance",
        intervals(scores, "overlap above chance, points"),
        scores,
        "**Overlap above chance,** averaged over list lengths and hemispheres. Bars are 95% "
        "intervals, from refitting the templates and the MKL-SVM to random halves of the people. "
        "A bar that crosses zero is a tie with chance.",
        "Each method's overlap above chance with its interval, in a panel per cohort.",
    )


def top_regions(result: Comparison, n: int = 5) -> Exhibits:
    if result.region_scores.empty:
        return
    scores = select(result.region_scores, scaling=AS_IS)
    for slug, title, rows in parts(scores, "group"):
        top = rows[(rows["rank"] <= n) & (rows.score > 0)].sort_values("rank", kind="stable")
        names = top.groupby(["family", "method", "hemisphere"]).region.agg("; ".join)
        order = pd.MultiIndex.from_frame(rows[["family", "method"]].drop_duplicates())
        yield Exhibit(
            f"top-regions-{slug}",
            names.unstack().reindex(order),
            wide(rows, ["hemisphere", "region"], ["family", "method"], "score").reset_index(),
            f"**{title}: each method's top {n} regions,** highest first. No test says that they "
            "differ. The download has every region's score.",
            survey="the top regions that go with Table 2",
        )


def brains(result: Comparison, n: int = 5) -> Exhibits:
    scores = result.region_scores
    if scores.empty or not plots.can_draw(scores.region):
        return
    scores = select(scores, scaling=AS_IS, family=scores.family.iloc[-1])
    places = standings(result, "biomarkers", AS_IS)
    for slug, title, rows in parts(scores, "group"):
        mine = places.merge(rows[PANEL].drop_duplicates())
        best = mine.groupby("method", sort=False).score.mean().round(9).idxmax()
        rows = select(rows, method=[LEARNER, best, "Mean"])
        methods, sides = list(rows.method.unique()), list(rows.hemisphere.unique())
        row_height = 5 if sides == ["both"] else 2.8 / len(sides)
        height = row_height * len(methods)
        figure, axes = plots.panels(len(methods), len(sides), height, squeeze=False)
        for (method, side), mine in rows.groupby(["method", "hemisphere"], sort=False):
            ranks = mine.set_index("region")["rank"]
            plots.brain(
                ranks,
                side,
                axes[methods.index(method), sides.index(side)],
                title=plots.plain(plots.words([method, side])),
                label="rank" if side == sides[-1] else None,
                marks=ranks[ranks <= n].to_dict(),
                cmap="viridis_r",
                limits=(1, len(ranks)),
            )
        yield Exhibit(
            f"brains-{slug}",
            figure,
            rows,
            f"**{title}: how the regions are ranked** by the MKL-SVM and by templates, among them "
            f"those with the highest mean overlap ({in_sentence(best)}). Light regions rank high, "
            f"and the top {n} are numbered. A ranking is no test: some region is first even if the "
            "groups do not differ.",
            "Drawings of the cortex with each region coloured by its rank.",
            "the top regions on a brain",
        )


def profiles(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(result.profiles, *SIDE):
        rows = select(rows, scaling=AS_IS, measure=CENTRALITIES)
        yield Exhibit(
            f"profiles-{slug}",
            plots.profiles(rows),
            wide(rows, ["measure", "region"], ["family", "method"], "value").reset_index(),
            f"**{title}: eight centralities over the regions,** averaged over folds. A template "
            "that keeps its population's hubs follows the black line. Lines that agree hide one "
            "another.",
            "Line plots of each centrality over the regions, for each method and the ground truth.",
            "the centrality profiles",
        )


def _beside_truth(rows: pd.DataFrame, label: str) -> Figure:
    truth = rows.drop_duplicates([*PANEL, "measure"])
    truth = truth.assign(method=TRUTH, value=truth.truth)
    return plots.scores(pd.concat([truth, rows]).round(14), "value", label, ["measure"], SIDE)


def mean_centralities(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(result.node_topology, "scaling"):
        rows = fold_means(select(rows, measure=CENTRALITIES)).drop(columns="divergence")
        yield Exhibit(
            f"mean-centralities-{slug}",
            _beside_truth(
                rows, "mean over regions and folds (closer to the ground truth is better)"
            ),
            rows,
            f"**{title}: the mean of each centrality.** Compare each row with the black one. "
            "PageRank sums to one, so its mean is the same for every network.",
            "Mean centralities of each method and of the ground truth, in a panel per centrality.",
            "the mean centralities",
        )


def divergence_to_truth(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(result.node_topology):
        rows = fold_means(select(rows, scaling=AS_IS, measure=CENTRALITIES))
        label = "KL divergence from the ground truth (lower is better)"
        yield Exhibit(
            f"divergence-{slug}",
            plots.scores(rows, "divergence", label, ["measure"], SIDE),
            rows.drop(columns=["value", "truth"]),
            f"**{title}: how far each profile is from the ground truth,** as is, over folds. "
            "The divergence sees a profile's shape and not its height. Each panel has its own "
            "axis.",
            "KL divergence of each method from the ground truth, in a panel per centrality.",
            "the KL divergence to the ground truth",
        )


def _comparable(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs of methods that took part in every panel of their family, if there are two such."""
    kept = [pairs.iloc[:0]]
    for *_, rows in parts(pairs, "family"):
        sides = rows.drop_duplicates([*SIDE, "method"]).method.value_counts()
        everywhere = list(sides.index[sides == len(rows.drop_duplicates(SIDE))])
        if len(everywhere) > 1:
            kept.append(select(rows, method=everywhere, other=everywhere))
    return pd.concat(kept)


def divergence_between(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(_comparable(result.divergences), "family"):
        rows = select(rows, scaling=AS_IS, measure=CENTRALITIES)
        yield Exhibit(
            f"divergence-between-{slug}",
            plots.method_pairs(rows, "divergence", log=True),
            wide(rows, [*SIDE, "measure", "method"], ["other"], "divergence").reset_index(),
            f"**{title}: KL divergence between the methods' profiles,** on a logarithmic scale. "
            "Dark blocks are sets of methods that tell the same story.",
            "Method by method heat maps of KL divergence, per centrality, group and hemisphere.",
            "the KL divergence between methods",
        )


def global_measures(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(result.global_topology, "scaling"):
        rows = fold_means(rows)
        yield Exhibit(
            f"global-{slug}",
            _beside_truth(rows, "mean over folds (closer to the ground truth is better)"),
            rows,
            f"**{title}: measures of the whole network.** Compare each row with the black "
            "one. Local efficiency and participation are means over the regions.",
            "Global measures of each method and of the ground truth, in a panel per measure.",
            "Figure 13" if rows.scaling.iloc[0] == AS_IS else "Figure 13, but scale-matched",
        )


def modularities(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(result.modularities):
        rows = fold_means(select(rows, scaling=AS_IS))
        rows = pd.concat([rows, rows.assign(method=TRUTH, value=rows.truth)])
        rows = rows.groupby(["family", "method", "resolution"], sort=False).value.mean().round(12)
        yield Exhibit(
            f"modularity-{slug}",
            resolutions(rows.reset_index()),
            rows.reset_index(),
            f"**{title}: modularity against its resolution,** averaged over folds, groups and "
            "hemispheres. Where lines part or cross, the ranking depends on the resolution.",
            "Modularity of each method and of the ground truth, falling as the resolution rises.",
        )


def remoteness(result: Comparison) -> Exhibits:
    if result.distances.empty:
        return
    places = pd.concat(
        standings(result, "distances", AS_IS, of_the_survey(result), measure=m).assign(measure=m)
        for m in result.distances.measure.unique()
    )
    for slug, title, rows in parts(places):
        yield Exhibit(
            f"furthest-{slug}",
            plots.scores(rows, "score", "mean distance to the other methods", ["measure"], SIDE),
            rows,
            f"**{title}: who is furthest from the others,** as is and among the survey's methods. "
            "It is the method furthest to the right.",
            "Each method's mean Hamming and Jaccard distance to the others.",
            "Figure 14, averaged over each row",
        )


def method_distances(result: Comparison) -> Exhibits:
    for slug, title, rows in parts(_comparable(result.distances), "scaling", "family"):
        rows = fold_means(rows)
        yield Exhibit(
            f"distances-{slug}",
            plots.method_pairs(rows, "distance", log=True),
            wide(rows, [*SIDE, "measure", "method"], ["other"], "distance").reset_index(),
            f"**{title}: distances between the methods' templates,** averaged over folds, on a "
            "logarithmic scale. Dark is alike; a light row is a method unlike all the rest.",
            "Method by method heat maps of Hamming and Jaccard distance, per group and hemisphere.",
            "Figure 14" if rows.scaling.iloc[0] == AS_IS else "Figure 14, but scale-matched",
        )


def which_method(result: Comparison, name: str = "which-method") -> Exhibits:
    return quality_and_cost(scorecard(result), result.templates.study.unique(), name)


def quality_and_cost(card: pd.DataFrame, studies: Iterable[str], name: str) -> Exhibits:
    """A `scorecard` of these studies, as a figure."""
    criteria = [CRITERIA[column] for column in card if column in CRITERIA]
    titles = {c.name: f"{c.title}, {c.scaling}: {c.unit}" for c in criteria}
    higher = [c.title.lower() for c in criteria if c.higher_is_better]
    exceptions = f", except in {listing(higher)}" if higher else ""
    yield Exhibit(
        name,
        plots.quality_and_cost(card.rename(columns=titles)),
        card,
        f"**{text(*studies)}: quality and cost.** Scores are averaged over cohorts, groups and "
        "hemispheres, and cost is the typical time of a fit on the machine that made it. Further "
        f"left is better{exceptions}.",
        "Each method's score on each criterion, and the time of one fit.",
        timed=True,
    )


#: What ``cbtlib compare`` writes, in order.
ALL = [
    which_method,
    rankings,
    template_maps,
    circular_graphs,
    connectomes,
    centeredness,
    close_contest,
    overlaps,
    above_chance,
    top_regions,
    brains,
    profiles,
    mean_centralities,
    divergence_to_truth,
    divergence_between,
    global_measures,
    modularities,
    remoteness,
    method_distances,
]
