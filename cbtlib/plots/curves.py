"""Figures that weigh methods up: overlap against chance, settings, and quality against cost."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from cbtlib.plots.points import NARROW, scores
from cbtlib.plots.style import colour, palette, panels, plain, styled, title


def quality_and_cost(scorecard: pd.DataFrame) -> Figure:
    """A row per ``family`` and ``method``, and a panel per score, titled by its column's name.

    The last panel has the ``seconds`` that one fit takes.
    """
    cost = "Cost: CPU seconds per fit"
    # Some systems' CPU clocks tick too slowly to time a mean, and a log axis has no zero.
    card = scorecard.drop(columns="seconds").assign(**{cost: scorecard.seconds.clip(1e-4)})
    rows = card.melt(["family", "method"], var_name="panel").dropna()
    return scores(rows, "value", "", by=["panel"], log=[cost])


@styled
def overlaps(biomarkers: pd.DataFrame) -> Figure:
    """``overlap`` against ``k`` beside chance: a row per family, a column per panel."""
    columns = list(biomarkers.groupby(["group", "hemisphere"], sort=False))
    families = list(biomarkers.family.unique())
    height = 2.1 * len(families) + 1.3
    figure, axes = panels(
        len(families), len(columns), height, width=NARROW, squeeze=False, sharey=True
    )
    legend = {}
    for column, (key, frame) in zip(axes.T, columns, strict=True):
        column[0].set_title(title(key, 56 // len(columns)))
        column[-1].set_xlabel("length of the lists, k")
        for ax, family in zip(column, families, strict=True):
            for method, rows in frame[frame.family == family].groupby("method", sort=False):
                (legend[plain(method)],) = ax.plot(
                    rows.k, rows.overlap, "o-", color=colour(method), ms=3.5, lw=1
                )
            (chance,) = ax.plot(rows.k, rows.chance, "k--", lw=1)
            ax.set(xticks=rows.k, ylim=(-3, 103))
    for ax, family in zip(axes[:, 0], families, strict=True):
        ax.set_ylabel(f"{title([family])} overlap, %")
    legend["Chance"] = chance
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=3)
    return figure


@styled
def intervals(frame: pd.DataFrame, label: str) -> Figure:
    """``score`` from ``low`` to ``high`` per ``method``, a panel per ``study`` and ``family``."""
    studies, families = list(frame.study.unique()), list(frame.family.unique())
    heights = [frame.method[frame.family == family].nunique() + 1 for family in families]
    figure, axes = panels(
        len(families),
        len(studies),
        0.2 * sum(heights) + 1,
        width=NARROW,
        height_ratios=heights,
        squeeze=False,
        sharex=True,
        sharey="row",
    )
    for (study, family), rows in frame.groupby(["study", "family"], sort=False):
        ax = axes[families.index(family), studies.index(study)]
        names = [plain(method) for method in rows.method]
        colours = [colour(method) for method in rows.method]
        ax.scatter(rows.score, names, c=colours)
        ax.hlines(names, rows.low, rows.high, colors=colours)
        ax.axvline(0, color="black", ls="--", lw=0.8)
    for ax, family, height in zip(axes[:, 0], families, heights, strict=True):
        ax.set(ylabel=title([family]), ylim=(height - 1.4, -0.6))
    for ax, study in zip(axes[0], studies, strict=True):
        ax.set_title(title([study]))
    figure.supxlabel(label, fontsize="medium")
    return figure


@styled
def resolutions(frame: pd.DataFrame) -> Figure:
    """``value`` against ``resolution`` for each ``method``, in a panel per ``family``."""
    families = list(frame.family.unique())
    figure, axes = panels(1, len(families), 3.6, width=NARROW, squeeze=False, sharey=True)
    legend = {}
    for (family, method), rows in frame.groupby(["family", "method"], sort=False):
        ax = axes[0, families.index(family)]
        (legend[plain(method)],) = ax.plot(rows.resolution, rows.value, ".-", color=colour(method))
        ax.set(title=title([family]), xlabel="resolution")
    axes[0, 0].set_ylabel("modularity")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4)
    return figure


@styled
def settings(frame: pd.DataFrame) -> Figure:
    """``change`` against ``value`` per ``method``, in a panel per ``setting`` and ``scaling``."""
    import seaborn

    names, scalings = list(frame.setting.unique()), list(frame.scaling.unique())
    height = 1.7 * len(names) + 0.8
    figure, axes = panels(len(names), len(scalings), height, width=NARROW, squeeze=False)
    colours = palette(frame.method)
    legend: dict[str, Artist] = {}
    for (scaling, name), rows in frame.groupby(["scaling", "setting"], sort=False):
        ax = axes[names.index(name), scalings.index(scaling)]
        seaborn.lineplot(
            rows, x="value", y="change", hue="method", palette=colours, marker="o", ax=ax,
            errorbar=("pi", 100), err_style="bars",
        )  # fmt: skip
        handles, labels = ax.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
        ax.get_legend().remove()
        ax.set(xlabel=name, ylabel="", xticks=rows.value.unique())
    for ax, scaling in zip(axes[0], scalings, strict=True):
        ax.set_title(scaling)
    figure.supylabel("change in distance, %", fontsize="medium")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4)
    return figure
