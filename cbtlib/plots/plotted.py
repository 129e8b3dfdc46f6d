"""Read back the numbers that a figure draws."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cbtlib.arrays import Array


def arrays(figure: Figure) -> Iterator[tuple[str, str, Array]]:
    """(panel, series, two-dimensional array) for every line, set of points, bars and image."""
    for number, ax in enumerate(figure.findobj(Axes), start=1):
        if not hasattr(ax, "_colorbar"):
            for count, (series, values) in enumerate(_series(ax), start=1):
                filled: Array = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
                if filled.size:
                    name = f"series {count}" if series.startswith("_") or not series else series
                    yield ax.get_title() or f"panel {number}", name, filled.reshape(len(filled), -1)


def _series(ax: Axes) -> Iterator[tuple[str, object]]:
    for line in ax.lines:
        yield str(line.get_label()), line.get_xydata()
    for image in ax.images:
        yield "image", image.get_array()
    for collection in ax.collections:
        name = str(collection.get_label())
        if isinstance(collection, LineCollection | PolyCollection):
            yield (
                name,
                [point for path in collection.get_paths() for point in np.asarray(path.vertices)],
            )
        else:
            yield name, collection.get_offsets()
        if collection.get_array() is not None:
            yield "colours", collection.get_array()
    yield "bars", [bar.get_bbox().extents for bar in ax.patches if isinstance(bar, Rectangle)]


def as_table(figure: Figure) -> pd.DataFrame:
    """A row per point (x, y), bar (left, bottom, right, top) or row of an image."""
    rows = [[panel, series, *row] for panel, series, values in arrays(figure) for row in values]
    table = pd.DataFrame(rows or [["", ""]])
    return table.set_axis(["panel", "series", *range(1, table.shape[1] - 1)], axis="columns")


def fingerprint(figure: Figure) -> list[list[float]]:
    """Per plotted array, its length and two fixed projections: any change shows in these."""
    prints = []
    for _, _, values in arrays(figure):
        flat = np.nan_to_num(values.ravel(), posinf=0, neginf=0)
        angles = np.arange(1, len(flat) + 1)
        sums = np.linalg.norm(flat), flat @ np.cos(angles), flat @ np.sin(angles)
        prints.append([float(f"{number:.7g}") for number in sums])
    return prints
