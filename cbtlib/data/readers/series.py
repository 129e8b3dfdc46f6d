"""Regional time series, which become networks as they are read."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array
from cbtlib.data import names
from cbtlib.data.parts import Part
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers.cells import Grid, all_text, ascend, is_value, to_numbers, transposed
from cbtlib.data.study import listed, require_room
from cbtlib.data.timeseries import functional_network
from cbtlib.options import Options

#: What the usual programs put in the name of a file of time series.
SERIES = re.compile(r"(?i)time[-_]?(series|course)|(?<![a-z])(ts|roisignals)(?![a-z])|\.1d$")
TIME_HEADING = "|t|tr|time.*|index|frame|volume"
#: fMRIPrep's names for the signals that are regressed out.
CONFOUNDS = (
    r"(globalsignal|csf|whitematter|(trans|rot)[xyz]|(std)?dvars|framewisedisplacement|rmsd)"
    r"(derivative1)?(power2)?|([atcw]compcor|cosine|motionoutlier)\d+"
)


def holds_series(path: Path, options: Options, square: bool) -> bool:
    """Whether the user says that a file holds time series, or its name and shape show it."""
    if options.layout or options.axes:
        return options.layout == "time-series" or "t" in (options.axes or "")
    return not square and (options.correlates_series or bool(SERIES.search(path.name)))


def read_text_series(grid: Grid, path: Path, options: Options) -> Part:
    """A row for each time and a column for each region, or the transpose."""
    if min(len(grid), len(grid[0])) < 3:
        raise ValueError(f"{path} has too few rows or columns to be regional time series.")
    axes = options.axes
    if all_text([row[0] for row in grid[1:]]):  # The regions are named down the side.
        has_header = not grid[0][0] or not is_value(grid[0][-1])
        grid, axes = transposed(grid[1:] if has_header else grid), "tr"
    elif axes == "rt":
        grid, axes = transposed(grid), "tr"
    if re.fullmatch(TIME_HEADING, names.simple(grid[0][0])):
        grid = [row[1:] for row in grid]

    regions, notes = None, []
    if ascend(grid[0]):
        grid, axes = grid[1:], "tr"
    elif all_text(grid[0]):
        others = [heading for heading in grid[0] if _is_no_region(heading, options)]
        notes = [f"not regions: {listed(others)}"] if others else []
        columns = [column for column, heading in enumerate(grid[0]) if heading not in others]
        header, *grid = ([row[column] for column in columns] for row in grid)
        regions, axes = [heading.lstrip("#") for heading in header], "tr"
    signals, _ = to_numbers(grid, path, options)
    return replace(from_series(signals, axes, regions, path, options), notes=notes)


def _is_no_region(heading: str, options: Options) -> bool:
    is_known = re.fullmatch(f"{TIME_HEADING}|{CONFOUNDS}", names.simple(heading))
    return bool(is_known and names.simple(heading)) and heading not in (options.regions or [])


def from_series(
    array: Array, axes: str | None, regions: list[str] | None, path: Path, options: Options
) -> Part:
    """Networks from (times, regions) or (subjects, times, regions), unless `axes` differ."""
    usual = "str"[-array.ndim :]
    order = axes or usual
    if sorted(order) != sorted(usual) or len(order) != array.ndim or array.ndim < 2:
        raise ValueError(f"axes={order!r} does not describe series of shape {array.shape}: {path}.")
    series = array.transpose([order.index(axis) for axis in usual])
    series = series.reshape(-1, *series.shape[-2:])
    if not axes and not _time_goes_down(series[0]):
        raise Question(
            f"{path} has the shape {array.shape} and no region names, so either axis may be time.",
            [
                Answer("each row is a time", {"axes": usual}),
                Answer("each row is a region", {"axes": usual.replace("tr", "rt")}),
            ],
        )

    n_subjects, _, n_regions = series.shape
    require_room(n_subjects, n_regions, 1)
    connectivity = "partial" if options.connectivity == "partial" else "correlation"
    networks = np.full((n_subjects, n_regions, n_regions), np.nan)
    for network, signals in zip(networks, series, strict=True):
        signals = signals[~np.isnan(signals).all(axis=1)]  # Censored times have no value at all.
        alive = np.isfinite(signals).all(axis=0) & (signals != signals[:1]).any(axis=0)
        if alive.sum() > 1:
            network[np.ix_(alive, alive)] = functional_network(signals[:, alive], connectivity)
    return Part(str(path), networks, regions=regions, connectivity=connectivity)


def _time_goes_down(signals: Array) -> bool:
    """There are more times than regions, and a signal changes little from one time to the next."""
    change_down = np.nanmean(np.abs(np.diff(signals, axis=0)))
    change_across = np.nanmean(np.abs(np.diff(signals, axis=1)))
    return bool(len(signals) > signals.shape[1] and change_across >= 0.7 * change_down)
