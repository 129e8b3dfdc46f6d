"""Regions coloured on the cortex. The atlas's source and licence are in atlas/LICENSE.txt."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy import ndimage

from cbtlib.arrays import Array, require_choice
from cbtlib.plots.anatomy import ANATOMICAL_NAMES, split_side
from cbtlib.plots.style import panels

PIXELS = 380  # from the front of the brain to the back
BLANK = -1


def can_draw(regions: Iterable[str]) -> bool:
    """Whether all of these are Desikan–Killiany names, as DKT's are too.

    Examples
    --------
    >>> from cbtlib.plots import can_draw
    >>> can_draw(["insula", "cuneus"]), can_draw(["insula", "G_front_sup"])
    (True, False)
    """
    return {split_side(region)[1] for region in regions} <= {*ANATOMICAL_NAMES, "unknown"}


def brain(
    values: Mapping[str, float] | Any,
    hemisphere: str = "lh",
    ax: Axes | None = None,
    *,
    title: str = "",
    label: str | None = "",
    marks: Mapping[str, object] | None = None,
    cmap: str | Colormap = "viridis",
    limits: tuple[float, float] | None = None,
) -> Figure:
    """Colour regions on the cortex: its outer side on the left, its inner side on the right.

    Parameters
    ----------
    values : dict or Series
        A number for each region name. Regions that are missing or NaN stay grey.
    hemisphere : "lh", "rh" or "both"
        "", as in a study whose files do not say, draws the left. Names such as ``rh_insula``
        say their own side, and are drawn on both hemispheres, the left above the right.
    ax : Axes, optional
        Where to draw. A hemisphere is about three times as wide as it is high.
    title : str
    label : str or None
        The colour bar's label. None leaves the bar out.
    marks : dict, optional
        A short text to write on each of some regions, such as its rank.
    cmap : str or Colormap
    limits : (low, high), optional
        The ends of the colour scale, for brains that share one.

    Examples
    --------
    >>> from cbtlib import plots
    >>> figure = plots.brain({"insula": 2, "precuneus": 1}, marks={"insula": "A"})
    """
    values, marks = dict(values), {} if marks is None else dict(marks)
    if strangers := [name for name in [*values, *marks] if not can_draw([name])]:
        raise ValueError(f"{strangers[0]!r} is not a Desikan–Killiany region, so cannot be drawn.")
    require_choice("hemisphere", hemisphere, ("lh", "rh", "both", ""))
    sided = [bool(split_side(name)[0]) for name in [*values, *marks]]
    whole = hemisphere == "both" or any(sided)
    if whole and not all(sided):
        raise ValueError("On both hemispheres, each name must say its side, as lh_insula does.")
    names, picture = _both_pictures() if whole else _picture(hemisphere or "lh")
    numbers = np.ma.masked_invalid([np.nan, *(values.get(name, np.nan) for name in names[1:])])
    scale = ScalarMappable(Normalize(*(limits or ())), cmap)
    colours = scale.to_rgba(numbers)
    colours[np.ma.getmaskarray(numbers)] = 0.86, 0.86, 0.86, 1
    colours[0] = 1  # the medial wall, which is not cortex

    image = np.where(picture[..., None] == BLANK, 0, colours[picture])
    border = ndimage.maximum_filter(picture, 2) != ndimage.minimum_filter(picture, 2)
    image[border] = 0.25, 0.25, 0.25, 1
    if ax is None:
        _, ax = panels(height=4.3 if whole else 2.4)
    figure = ax.figure.figure  # the whole figure, if `ax` is in a subfigure
    ax.imshow(image)
    ax.set_axis_off()
    ax.set_title(title, parse_math=False)
    for name in [name for name in marks if name in names[1:]]:
        depth = ndimage.distance_transform_edt(picture == names.index(name))
        row, column = divmod(int(depth.argmax()), depth.shape[1])
        mark = ax.text(column, row, str(marks[name]), ha="center", va="center", parse_math=False)
        mark.set(size=9, color="black", path_effects=[withStroke(linewidth=2.5, foreground="w")])
    if label is not None:
        bar = figure.colorbar(scale, ax=ax, shrink=0.8, aspect=14, pad=0.02)
        bar.set_label(label, parse_math=False)
    return figure


def cortex(hemisphere: str, surface: str) -> tuple[list[str], Array, Any]:
    """The regions' names, the position among them of each vertex's region, and the mesh."""
    import nibabel
    from nilearn.datasets import load_fsaverage

    path = Path(__file__).with_name("atlas") / f"atlas-desikankilliany-{hemisphere}.label.gii.gz"
    atlas = nibabel.GiftiImage.from_filename(path)
    names = atlas.labeltable.get_labels_as_dict()
    regions = np.searchsorted(sorted(names), atlas.agg_data())
    # nilearn carries fsaverage5 inside its package.
    mesh = load_fsaverage("fsaverage5")[surface].parts["left" if hemisphere == "lh" else "right"]
    return [names[key] for key in sorted(names)], regions, mesh


@cache
def _picture(hemisphere: str) -> tuple[list[str], Array]:
    """The regions' names, and the position among them of what each pixel shows."""
    names, regions, mesh = cortex(hemisphere, "inflated")
    outer = -1 if hemisphere == "lh" else 1
    sides = [_project(mesh.coordinates, mesh.faces, regions, side) for side in (outer, -outer)]
    return names, np.hstack(sides)


def _both_pictures() -> tuple[list[str], Array]:
    """As `_picture`, with the left hemisphere above the right."""
    (left, above), (right, below) = _picture("lh"), _picture("rh")
    names = [f"lh_{name}" for name in left] + [f"rh_{name}" for name in right]
    width = min(above.shape[1], below.shape[1])
    below = np.where(below > 0, below + len(left), below)
    return names, np.vstack([above[:, :width], below[:, :width]])


def _project(vertices: Array, faces: Array, regions: Array, side: int) -> Array:
    """The regions as seen from the left (-1) or the right (1), with a blank margin."""
    x, y, z = (vertices.astype(np.float64) * PIXELS / np.ptp(vertices[:, 1])).T
    # Scatter points over each triangle, closer than pixels. Each takes its nearest corner's region.
    shares = np.array([(a, b, 13 - a - b) for a in range(14) for b in range(14 - a)]) / 13
    faces = faces[np.argsort(side * x[faces].sum(axis=1), kind="stable")]
    rows, columns = (
        ((along - along.min() + 6)[faces] @ shares.T).astype(int) for along in (-z, side * y)
    )
    nearest = np.full((rows.max() + 7, columns.max() + 7), BLANK)
    np.maximum.at(nearest, (rows.ravel(), columns.ravel()), np.arange(rows.size))
    seen = regions[faces[:, shares.argmax(axis=1)]].ravel()[nearest]
    return np.where(nearest == BLANK, BLANK, seen)
