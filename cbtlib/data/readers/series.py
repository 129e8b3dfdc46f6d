"""Regional time series, which become networks as they are read."""

import re
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array
from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.readers.cells import Grid, ascend, is_value, to_numbers, transposed
from cbtlib.data.study import require_room
from cbtlib.data.timeseries import functional_network
from cbtlib.options import Options

SERIES = re.compile(r"(?i)time[-_]?(series|course)|(?<![a-z])(ts|roisignals)(?![a-z])|\.1d$")


def holds_series(path: Path, options: Options, square: bool) -> bool:
    """Whether the user says that a file holds time series, or its name and shape show it."""
    if options.layout or options.axes:
        return options.layout == "time-series" or "t" in (options.axes or "")
    return not square and bool(
        options.connectivity in ("correlation", "partial") or SERIES.search(path.name)
    )


def read_text_series(grid: Grid, path: Path, options: Options) -> Part:
    """A row for each time and a column for each region, or the transpose."""
    if min(len(grid), len(grid[0])) < 3:
        raise ValueError(f"{path} has too few rows or columns to be regional time series.")
    axes = options.axes
    if not any(is_value(row[0]) for row in grid[1:]):  # The regions are named down the side.
        grid, axes = transposed(grid[not grid[0][0] or not is_value(grid[0][-1]) :]), "tr"
    elif axes == "rt":
        grid, axes = transposed(grid), "tr"
    if re.fullmatch("|t|tr|time.*|index|frame|volume", names.simple(grid[0][0])):
        grid = [row[1:] for row in grid]
    regions = None
    if not any(map(is_value, grid[0])) or ascend(grid[0]):
        regions, axes = None if ascend(grid[0]) else [h.lstrip("#") for h in grid[0]], "tr"
        grid = grid[1:]
    return from_series(to_numbers(grid, path, options)[0], axes, regions, path, options)


def from_series(
    array: Array, axes: str | None, regions: list[str] | None, path: Path, options: Options
) -> Part:
    """Networks from (times, regions) or (subjects, times, regions), unless `axes` differ."""
    order = axes or "str"[-array.ndim :]
    if sorted(order) != sorted("str"[-array.ndim :]) or len(order) != array.ndim:
        raise ValueError(f"axes={order!r} does not describe series of shape {array.shape}: {path}.")
    series = array.transpose([order.index(axis) for axis in "str" if axis in order])
    series = series.reshape(-1, *series.shape[-2:])
    n_subjects, n_times, n_regions = series.shape
    if not axes:
        # A signal changes little from one time to the next, which shows which axis is time.
        down, across = (np.nanmean(np.abs(np.diff(series[0], axis=axis))) for axis in (0, 1))
        if n_times <= n_regions or across < 0.7 * down:
            raise ValueError(
                f"{path} has the shape {array.shape} and no region names. Say which axis is time: "
                f"axes= (--axes {order}), or --axes {order[:-2]}rt if each row is a region."
            )
    require_room(n_subjects, n_regions, 1)
    connectivity = options.connectivity or "correlation"
    networks = np.full((n_subjects, n_regions, n_regions), np.nan)
    for network, signals in zip(networks, series, strict=True):
        signals = signals[~np.isnan(signals).all(axis=1)]  # Censored times have no value at all.
        alive = np.isfinite(signals).all(axis=0) & (signals != signals[:1]).any(axis=0)
        if alive.sum() > 1:
            network[np.ix_(alive, alive)] = functional_network(signals[:, alive], connectivity)
    return Part(str(path), "", "", None, regions, networks, connectivity=connectivity)
