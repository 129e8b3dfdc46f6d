"""A network's strongest edges, drawn between its regions' places in the brain."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from cbtlib.arrays import Array, Matrix, from_upper, upper
from cbtlib.data import Study
from cbtlib.plots.anatomy import split_side
from cbtlib.plots.brain import can_draw, cortex
from cbtlib.plots.style import panels, styled


def coordinates(study: Study) -> Array | None:
    """Where the regions lie, in millimetres: (regions, 3), or None if that is not known.

    These are the study's own coordinates, or else the centres of the Desikan–Killiany regions.

    Examples
    --------
    >>> import cbtlib
    >>> cbtlib.plots.coordinates(cbtlib.simulate(5)).shape
    (34, 3)
    """
    if study.coordinates is not None or not can_draw(study.regions):
        return study.coordinates
    sides = {side: cortex(side, "pial") for side in ("lh", "rh")}
    places = []
    for side, name in map(split_side, study.regions):
        names, regions, mesh = sides[side or ("rh" if study.hemisphere == "rh" else "lh")]
        # What the atlas leaves unnamed, such as the corpus callosum, is its medial wall.
        vertices = regions == (names.index(name) if name in names else 0)
        places.append(mesh.coordinates[vertices].mean(axis=0))
    return np.array(places, dtype=np.float64)


@styled
def connectome(
    network: Matrix,
    coordinates: Array,
    ax: Axes | None = None,
    *,
    n_edges: int = 40,
    title: str = "",
    label: str | None = "weight",
    sides: str | None = None,
    signed: bool = False,
) -> Figure:
    """Draw the `n_edges` edges of largest absolute weight on the outline of a human brain.

    Parameters
    ----------
    network : array, (regions, regions)
        Zeros are never drawn. Signed weights are red above zero and blue below.
    coordinates : array, (regions, 3)
        In MNI space, as from `cbtlib.plots.coordinates`.
    ax : Axes, optional
    n_edges : int
    title : str
    label : str or None
        The colour bar's label. None leaves the bar out.
    sides : str, optional
        The outlines, as in nilearn's ``display_mode``: "x" is from the side and "z" from above.
        By default "xz" for one hemisphere, and "lzr", which adds each side alone, for two.
    signed : bool
        Use the colours of signed weights even if none is negative.

    Examples
    --------
    >>> import cbtlib
    >>> study = cbtlib.simulate(5)
    >>> places = cbtlib.plots.coordinates(study)
    >>> figure = cbtlib.plots.connectome(study.networks[0, ..., 0], places)
    """
    from nilearn.plotting import plot_connectome

    places, edges = np.asarray(coordinates), upper(np.asarray(network))
    if places.shape != (len(network), 3):
        raise ValueError(f"Wanted 3 coordinates for {len(network)} regions; found {places.shape}.")
    weakest_drawn = np.sort(np.abs(edges))[-n_edges:][0]
    edges = np.where(np.abs(edges) >= weakest_drawn, edges, 0)
    top = np.abs(edges).max() or 1
    signed = signed or edges.min() < 0
    two_hemispheres = places[:, 0].min() < 0 < places[:, 0].max()
    if ax is None:
        _, ax = panels(height=2.9)
    figure = ax.figure.figure
    scale = ScalarMappable(Normalize(-top * signed, top), "RdBu_r" if signed else "YlOrRd")
    if label is not None and edges.any():
        figure.colorbar(scale, ax=ax, shrink=0.7, aspect=14).set_label(label, parse_math=False)
    ax.set_title(title, parse_math=False)
    ax.set_axis_off()
    drawing = plot_connectome(
        from_upper(edges),
        places,
        node_color="0.25",
        node_size=10,
        edge_cmap=scale.get_cmap(),
        edge_vmin=scale.norm.vmin,
        edge_vmax=top,
        edge_kwargs={"linewidth": 1.4},
        display_mode=sides or ("lzr" if two_hemispheres else "xz"),
        colorbar=False,
        axes=ax,
    )
    # nilearn draws on axes of its own, which must follow `ax` when the figure is laid out.
    outlines = [outline.ax for outline in drawing.axes.values()]
    locate = outlines[0].get_axes_locator()

    def follow(outline: Axes, renderer: Any) -> Any:
        drawing.rect = tuple(ax.get_position().extents)
        return locate(outline, renderer)

    for outline in outlines:
        outline.set(in_layout=False, axes_locator=follow)
    return figure
