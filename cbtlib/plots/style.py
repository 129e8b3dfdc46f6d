"""One look for every figure: sizes, the colour of each method, the names of things."""

import textwrap
import zlib
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

PAGE_WIDTH = 7  # inches
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "figure.facecolor": "white",
    "grid.color": "0.92",
    "axes.axisbelow": True,
}
#: Decorates a plot function, so that the style does not leak into the reader's own figures.
styled: Any = plt.rc_context(STYLE)

TRUTHS = ("Ground truth", "MKL-SVM")
#: Each method's colour, from the colour-blind-safe palettes of Okabe and Ito and of Paul Tol.
COLOURS = {
    "SNF": "#56B4E9",
    "NAG-FS": "#009E73",
    "SM-netFusion": "#E69F00",
    "SCA": "#332288",
    "netNorm": "#999933",
    "MVCF-Net": "#0072B2",
    "cMGI-Net": "#CC79A7",
    "DGN": "#D55E00",
    "Mean": "#444444",
    "Median": "#808080",
    "Geometric median": "#BBBBBB",
    "MGN-Net": "#882255",
    "Consensus": "#DDCC77",
    "Fisher mean": "#88CCEE",
    "Riemannian mean": "#AA4499",
    "Rank-matched": "#117733",
    "Mean per view": "#44AA99",
}
#: A reader's own method takes one of these, from Paul Tol's colour-blind-safe palette.
SPARE_COLOURS = ["#882255", "#117733", "#44AA99", "#AA4499", "#CC6677"]
TITLES = {
    "lh": "left",
    "rh": "right",
    "both": "whole brain",
    "per-view": "Per view",
    "density": "Density",
    "single-view": "Single-view",
    "multi-view": "Multi-view",
    "strength": "Strength",
    "betweenness": "Betweenness",
    "eigenvector": "Eigenvector",
    "pagerank": "PageRank",
    "katz": "Katz",
    "random_walk": "Random walk",
    "information": "Information",
    "laplacian": "Laplacian",
    "local_efficiency": "Local efficiency",
    "participation": "Participation",
    "modularity": "Modularity",
    "global_efficiency": "Global efficiency",
    "hamming": "Hamming",
    "jaccard": "Jaccard",
}


def colour(method: str) -> str:
    """The method's colour throughout the book. Baselines are grey and the truth is black."""
    if method in TRUTHS:
        return "#000000"
    spare = SPARE_COLOURS[zlib.crc32(method.encode()) % len(SPARE_COLOURS)]
    return COLOURS.get(method) or COLOURS.get(method.removesuffix(" per view"), spare)


def palette(methods: Iterable[str]) -> dict[str, str]:
    """Each method's `colour`, as seaborn's ``palette`` takes them.

    Examples
    --------
    >>> from cbtlib.plots import palette
    >>> palette(["Mean", "Ground truth"])
    {'Mean': '#444444', 'Ground truth': '#000000'}
    """
    return {method: colour(method) for method in methods}


def use_style() -> None:
    """Give the book's look to every figure that this process draws from now on."""
    plt.rcParams.update(STYLE)


def plain(name: object) -> str:
    """A name from someone's file, made safe for matplotlib, which reads ``$x$`` as mathematics."""
    return str(name).replace("$", r"\$")


def words(parts: Iterable[object]) -> str:
    """Labels from a results frame as a reader would say them.

    Examples
    --------
    >>> from cbtlib.plots import words
    >>> words(["F", "lh"])
    'F, left'
    """
    return ", ".join(TITLES.get(str(part), str(part)) for part in parts if part != "")


def title(parts: Iterable[object], width: int = 24) -> str:
    """`words`, wrapped and made safe for a figure."""
    return plain(textwrap.fill(words(parts), width))


@styled
def panels(
    rows: int = 1, columns: int = 1, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """A page-wide figure and its axes, as from `matplotlib.pyplot.subplots`."""
    size = (options.pop("width", PAGE_WIDTH), height or 2.8 * rows)
    return plt.subplots(rows, columns, figsize=size, **{"layout": "constrained", **options})


def freeze_layout(figure: Figure, dpi: float) -> None:
    """Lay a finished figure out once. Otherwise every save draws it twice."""
    figure.set_dpi(dpi)  # text is measured at the resolution at which it will be drawn
    if engine := figure.get_layout_engine():
        # Axes of fixed shape shrink once placed, so their labels need a second pass.
        for _ in range(1 + any(ax.get_aspect() != "auto" and ax.axison for ax in figure.axes)):
            engine.execute(figure)
        figure.set_layout_engine(None)
