"""Networks as heat maps."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from cbtlib.arrays import Array
from cbtlib.plots.style import PAGE_WIDTH, panels, plain, styled, title

#: More names than this cannot be read along one side of a page-wide figure.
MOST_NAMES = 80


def edges_only(matrix: Array) -> Array:
    """Blank a zero diagonal: it holds no edge, and would use up the colour scale."""
    shown = np.array(matrix, dtype=float)
    if shown.shape[0] == shown.shape[1] and not shown.diagonal().any():
        np.fill_diagonal(shown, np.nan)
    return shown


def colour_scale(values: Array) -> dict[str, Any]:
    """The ``norm`` and ``cmap`` that suit these weights.

    Signed weights are centred on zero. Counts that run into the thousands, with most of them far
    below the largest, get a log scale, on which a zero stays blank.
    """
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    if low < 0 < high:
        return {"norm": CenteredNorm(halfrange=max(-low, high)), "cmap": "RdBu_r"}
    if high > 1000 and high > 50 * np.median(positive := known[known > 0]):
        return {"norm": LogNorm(max(positive.min(), high / 1e6), high), "cmap": "viridis"}
    return {"norm": Normalize(low, high), "cmap": "viridis"}


def draw_matrix(ax: Axes, matrix: Array, **options: Any) -> AxesImage:
    """A bare heat map."""
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    shown = edges_only(matrix)
    return ax.imshow(shown, interpolation="nearest", **colour_scale(shown) | options)


@styled
def heatmaps(
    matrices: Mapping[str, Array],
    regions: Sequence[str] | None = None,
    shared_scale: bool = False,
    label: str = "region",
    columns: int | None = None,
) -> Figure:
    """Heat maps by title. Up to two in a row get the names of their `regions`.

    `label` says what the rows and columns are. Each map has its own colour bar, unless
    `shared_scale` is set. Signed weights are centred on zero, and counts get a log scale.
    """
    columns = columns or min(len(matrices), 3 if len(matrices) in (5, 6, 9) else 4)
    rows = math.ceil(len(matrices) / columns)
    named = regions is not None and columns <= 2 and len(regions) <= MOST_NAMES // columns
    width = PAGE_WIDTH if named or columns > 1 else 4.5
    height = rows * (width / columns * (0.72 if columns > 2 and not shared_scale else 0.82) + 0.35)
    figure, axes = panels(
        rows,
        columns,
        height + 0.6 * (named and columns == 2),
        width=width,
        squeeze=False,
        layout="compressed",
    )
    shown = [edges_only(matrix) for matrix in matrices.values()]
    scale = colour_scale(np.concatenate(shown, axis=None)) if shared_scale else {}
    for k, (ax, name, matrix) in enumerate(zip(axes.flat, matrices, shown, strict=False)):
        image = draw_matrix(ax, matrix, **scale)
        ax.set_title(name)
        if named and regions is not None:
            names, size = [plain(r) for r in regions], min(9, 420 / columns / len(regions))
            ax.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
            if k % columns == 0:
                ax.set_yticks(range(len(names)), names, fontsize=size)
        else:
            ax.set(xlabel=label, ylabel=label if k % columns == 0 else None)
        if not shared_scale:
            figure.colorbar(image, ax=ax, shrink=0.75).ax.tick_params(labelsize=8)
    if shared_scale:
        figure.colorbar(image, ax=axes, shrink=0.75)
    for ax in axes.flat[len(matrices) :]:
        ax.remove()
    return figure


@styled
def template_grid(templates: pd.DataFrame, by: Sequence[str] = ("group", "hemisphere")) -> Figure:
    """A row of heat maps per value of `by` and a column per ``method``, each on its own scale."""
    rows, methods = list(templates.groupby(list(by), sort=False)), list(templates.method.unique())
    side = min(PAGE_WIDTH / len(methods), 1.6)
    crowded = side < 1.1
    gap, height = "\n" if crowded else " ", len(rows) * (side + 0.2) + (0.8 if crowded else 0.35)
    figure, axes = panels(len(rows), len(methods), height, squeeze=False)
    for row, (key, frame) in zip(axes, rows, strict=True):
        for method, template in zip(frame.method, frame.template, strict=True):
            ax = row[methods.index(method)]
            low, high = draw_matrix(ax, template).get_clim()
            ax.set_xlabel(f"{low:.2g}{gap}to {high:.2g}", fontsize=8, labelpad=2)
        row[0].set_ylabel(title(key, 14))
    for ax, method in zip(axes[0], methods, strict=True):
        ax.set_title(title([method], 13), rotation=30 * crowded, fontsize=9)
    return figure


@styled
def on_two_scales(strips: Sequence[Sequence[tuple[str, Array, str]]]) -> Figure:
    """Strips of (title, matrix, note). Each is drawn on its strip's colour scale, then on its own.

    A strip's scale runs from zero to the heaviest edge of its first matrix.
    """
    columns = max(len(strip) for strip in strips)
    side = min(PAGE_WIDTH / columns, 1.5)
    height = len(strips) * (2 * side + 0.6)
    figure, axes = panels(2 * len(strips), columns, height, width=side * columns, squeeze=False)
    for strip, upper_row, lower_row in zip(strips, axes[::2], axes[1::2], strict=True):
        _, first, _ = strip[0]
        shared = colour_scale(first)
        for (name, matrix, note), above, below in zip(strip, upper_row, lower_row, strict=False):
            draw_matrix(above, matrix, **shared)
            draw_matrix(below, matrix)
            above.set_title(plain(name), fontweight="bold", fontsize=9)
            below.set_xlabel(note, fontsize=9)
        upper_row[0].set_ylabel("data's scale")
        lower_row[0].set_ylabel("own scale")
        for unused in [*upper_row[len(strip) :], *lower_row[len(strip) :]]:
            unused.set_axis_off()
    return figure


@styled
def method_pairs(
    frame: pd.DataFrame,
    value: str,
    by: Sequence[str] = ("group", "hemisphere"),
    log: bool = False,
) -> Figure:
    """``method`` × ``other`` heat maps of `value`: a row per ``measure``, a column per `by`."""
    methods, measures = list(frame.method.unique()), list(frame.measure.unique())
    keys = list(frame[list(by)].drop_duplicates().itertuples(index=False, name=None))
    cells = frame.groupby(["measure", *by, "method", "other"], sort=False)[value].mean().to_dict()
    side = min(4.9 / len(keys), 1.25 if len(measures) > 2 else 2.4)
    figure, axes = panels(len(measures), len(keys), len(measures) * side + 1.4, squeeze=False)
    names = [plain(method) for method in methods]
    for row, measure in zip(axes, measures, strict=True):
        tables = np.array(
            [[[cells[measure, *key, a, b] for b in methods] for a in methods] for key in keys]
        )
        top = tables.max() or 1
        least = np.clip(tables[tables > 0].min(initial=top), top * 1e-4, top / 2)
        norm = LogNorm(least, top, clip=True) if log else Normalize(0, top)
        for ax, table in zip(row, tables, strict=True):
            image = draw_matrix(ax, table, norm=norm, cmap="viridis", aspect="auto")
        row[0].set_yticks(range(len(names)), names, fontsize=8)
        bar = figure.colorbar(image, cax=row[-1].inset_axes((1.06, 0, 0.06, 1)))
        bar.set_label(title([measure]))
        if not log or top / least > 30:  # A short logarithmic bar may have no major tick.
            bar.minorticks_off()
    for top_ax, bottom_ax, key in zip(axes[0], axes[-1], keys, strict=True):
        top_ax.set_title(title(key, 18))
        bottom_ax.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
    return figure


@styled
def diagram(stages: Sequence[tuple[str, Array | None]], arrows: Sequence[str] = ()) -> Figure:
    """A method's steps from left to right: (title, thumbnail) joined by labelled arrows.

    A thumbnail is a matrix, a stack of matrices (the first three are drawn as a pile), a
    vector (drawn as bars), or None for a plain box.
    """
    widths = [1.0, 0.8] * len(stages)
    side = min(PAGE_WIDTH / sum(widths[:-1]), 1.5)
    figure, axes = panels(
        1, len(widths) - 1, side + 0.6, width_ratios=widths[:-1], squeeze=False, layout=None
    )
    figure.subplots_adjust(0.025, 0.04, 0.975, side / (side + 0.6), wspace=0.05)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, (name, thumbnail) in zip(axes[0, ::2], stages, strict=True):
        if thumbnail is None:
            box = {"boxstyle": "round,pad=0.6", "facecolor": "0.93", "edgecolor": "0.5"}
            ax.text(0.5, 0.5, name, ha="center", va="center", bbox=box, fontsize=8)
            continue
        ax.set_title(name, fontsize=9)
        if np.ndim(thumbnail) == 1:
            ax.bar(range(len(thumbnail)), thumbnail, color="0.4")
            continue
        pile = list(thumbnail[:3]) if np.ndim(thumbnail) == 3 else [thumbnail]
        size = 1 - 0.12 * (len(pile) - 1)
        for depth, matrix in enumerate(pile):
            corner = (0.12 * depth, 1 - size - 0.12 * depth)
            card = ax.inset_axes((*corner, size, size))
            draw_matrix(card, matrix, aspect="auto")
            card.spines[:].set(visible=True, color="white")
    for k, ax in enumerate(axes[0, 1::2]):
        ax.annotate("", (0.92, 0.4), (0.08, 0.4), arrowprops={"arrowstyle": "-|>", "color": "0.2"})
        ax.text(0.5, 0.47, arrows[k] if k < len(arrows) else "", ha="center", va="bottom", size=8)
    return figure
