"""The effects that a test found: points with intervals, and a named matrix of edges."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from cbtlib.arrays import Array, Matrix
from cbtlib.plots.connectomes import connectome
from cbtlib.plots.style import panels, plain, styled

#: More regions than this cannot be named legibly along a matrix.
MOST_REGIONS = 30
LONGEST_NAME = 40


def _short(name: str) -> str:
    """A name that leaves room for the plot. Its end is kept, since that often tells it apart."""
    half = LONGEST_NAME // 2
    return plain(name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[-half + 1 :]}")


@styled
def forest(rows: pd.DataFrame, label: str) -> Figure:
    """A point and an interval for each row, from the top down. Significant ones are filled.

    `rows` has the columns ``name``, ``view``, ``effect``, ``low``, ``high`` and ``significant``.
    """
    figure, ax = panels(height=1.1 + 0.21 * len(rows))
    places = np.arange(len(rows))
    ax.axvline(0, color="0.6", linewidth=1)
    ax.hlines(places, rows.low, rows.high, color="black", linewidth=1)
    kinds = [(True, "black", "Significant"), (False, "white", "Not significant")]
    for significant, face, words in kinds:
        chosen = (rows.significant == significant).to_numpy()
        if chosen.any():
            style = {"facecolors": face, "edgecolors": "black", "zorder": 3, "label": words}
            ax.scatter(rows.effect[chosen], places[chosen], **style)
    names = [_short(name) for name in rows["name"]]
    if rows["view"].any():
        names = [f"{name}, {_short(view)}" for name, view in zip(names, rows["view"], strict=True)]
    ax.set_yticks(places, names)
    ax.set(xlabel=plain(label), ylim=(len(rows) - 0.4, -0.6))
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def strongest_regions(effects: Matrix) -> Array:
    """The regions of the largest effects, as many as can be named, in their own order."""
    largest = np.abs(effects).max(axis=1)
    ranked = np.argsort(-largest.round(9), kind="stable")[:MOST_REGIONS]
    return np.sort(ranked[largest[ranked] > 0])


@styled
def edge_effects(
    effects: Matrix, regions: Sequence[str], places: Array | None, label: str, n_edges: int = 40
) -> Figure:
    """The non-zero `effects` among the `strongest_regions`, as a matrix with their names.

    If the regions' `places` are known, the `n_edges` largest are drawn on a brain above it.
    """
    chosen = strongest_regions(effects)
    names = [_short(regions[region]) for region in chosen]
    height = 0.9 + 0.13 * len(names) + 0.06 * max(map(len, names))
    if places is None:
        figure, ax = panels(height=max(height, 2.8))
    else:
        heights = [2.2, max(height - 1, 1.2)]
        figure, (above, ax) = panels(2, 1, sum(heights) + 1.4, height_ratios=heights)
        connectome(effects, places, above, n_edges=n_edges, label=None, signed=True)
    _named_matrix(ax, effects[np.ix_(chosen, chosen)], names, label)
    return figure


def _named_matrix(ax: Axes, effects: Matrix, names: list[str], label: str) -> None:
    norm = CenteredNorm(halfrange=np.abs(effects).max())
    shown = np.ma.masked_equal(effects, 0)
    cells = ax.pcolormesh(shown, cmap="RdBu_r", norm=norm, edgecolors="0.9", linewidth=0.4)
    middles = np.arange(len(names)) + 0.5
    ax.set_xticks(middles, names, rotation=90, fontsize=8)
    ax.set_yticks(middles, names, fontsize=8)
    ax.set(aspect="equal", ylim=(len(names), 0))
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(cells, ax=ax, shrink=0.8).set_label(plain(label))
