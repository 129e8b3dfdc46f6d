"""The test that all designs share: fit every measurement, shuffle, and make the four tables."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cbtlib._runtime import parallel
from cbtlib._runtime.limits import require_memory
from cbtlib.analysis.linear_model import EFFECTS
from cbtlib.analysis.measurements import Changes, Measurements
from cbtlib.analysis.null import (
    SINGLE_TIE,
    Layer,
    Null,
    Tally,
    components_of,
    incidence,
    lowered,
    tally,
)
from cbtlib.analysis.shuffles import region_tests
from cbtlib.arrays import Array, blocks

Columns = dict[str, Array]
Sides = Sequence[Measurements | Changes]
#: In the table of values, the name of the row for a view's mean over its regions.
ALL_REGIONS = "all"
PLACE = ("hemisphere", "view", "region")
D, T = EFFECTS.index("d"), EFFECTS.index("t")


class Settings(NamedTuple):
    """The choices that decide a test's result."""

    n_permutations: int
    threshold: float
    seed: int


class Tables(NamedTuple):
    """The columns of each table."""

    edges: Columns
    regions: Columns
    components: Columns
    values: Columns


class Fitted:
    """The model of every edge, and then of every regional value, of some hemispheres.

    A *node* is one region in one view of one hemisphere.
    """

    def __init__(self, sides: Sides, null: Null) -> None:
        self.null = null
        views = [(side, v) for side in sides for v in range(len(side.study.views))]
        sizes = [len(side.study.regions) for side, _ in views]
        self.n_edges = sum(size * (size - 1) // 2 for size in sizes)
        n_values = sum(len(side.study.regions) + 1 for side, _ in views if side.has_values)
        n_rows, n_subjects = self.n_edges + n_values, len(null.model.contrast)
        require_memory(n_rows * (4 * n_subjects + 300), f"Testing {self.n_edges} edges")

        self.even = np.empty((n_rows, n_subjects), np.float32)
        self.effects = np.empty((n_rows, len(EFFECTS)))
        self.z2 = np.empty(n_rows)
        self.layers: list[Layer] = []
        self._fit_edges(views)
        self._fit_values(views)

    def _fit_edges(self, views: list[tuple[Measurements | Changes, int]]) -> None:
        places: list[tuple[str, str, str]] = []
        ends, node_effects = [], []
        for side, v in views:
            study = side.study
            first, second = np.triu_indices(len(study.regions), k=1)
            batches = blocks(len(first), self.even.shape[1])
            self._add_layer(side.edges(v, first[some], second[some]) for some in batches)
            node_effects.append(self.null.model.fit(side.mean_edges(v)).effects)
            ends.append(len(places) + np.c_[first, second])
            places += [(study.hemisphere, study.views[v], region) for region in study.regions]
        self.nodes = _named(places)
        self.ends, self.node_effects = np.vstack(ends), np.vstack(node_effects)
        #: The number of each node's region, which its nodes in all views share.
        self.regions = pd.factorize(self.nodes["hemisphere"] + " " + self.nodes["region"])[0]

    def _fit_values(self, views: list[tuple[Measurements | Changes, int]]) -> None:
        places: list[tuple[str, str, str]] = []
        node_d = []
        for side, v in views:
            study = side.study
            if not side.has_values:
                node_d.append(np.full(len(study.regions), np.nan))
                continue
            values = side.values(v)
            rows = self._add_layer([np.vstack([values, values.mean(axis=0)])])
            node_d.append(self.effects[rows, D][:-1])
            names = (*study.regions, ALL_REGIONS)
            places += [(study.hemisphere, study.views[v], name) for name in names]
        self.value_places, self.node_value_d = _named(places), np.concatenate(node_d)

    def _add_layer(self, batches: Iterable[Array]) -> slice:
        """Fit the next layer, which comes in batches of (measurements, subjects)."""
        start = stop = self.layers[-1].rows.stop if self.layers else 0
        noise = np.zeros(self.even.shape[1])
        r, squares = [], []
        for batch in batches:
            fit = self.null.model.fit(batch)
            rows = slice(stop, stop + len(batch))
            self.effects[rows], self.even[rows] = fit.effects, fit.residuals
            r.append(fit.r)
            squares.append(fit.squares)
            noise += fit.noise
            stop = rows.stop
        spreads = self.null.spreads(noise)
        even = self.even[start:stop]
        self.null.even_out(even, spreads)
        self.z2[start:stop] = self.null.real_z2(np.hstack(r), np.hstack(squares), even, spreads)
        self.layers.append(Layer(range(start, stop), spreads))
        return slice(start, stop)


def _named(places: list[tuple[str, str, str]]) -> Columns:
    names = np.array(places, object).reshape(-1, len(PLACE))
    return dict(zip(PLACE, names.T, strict=True))


def run_test(sides: Sides, null: Null, settings: Settings, n_jobs: int | None) -> Tables:
    """Test one contrast on the measurements of some hemispheres."""
    fitted = Fitted(sides, null)
    shuffled = _shuffle(fitted, settings, n_jobs)
    del fitted.even  # It is the largest array, and the tables need the room.
    # The real labelling counts as one of the shuffles, so that no p-value is zero.
    p = (1 + shuffled.reached.sum(axis=0)) / (1 + settings.n_permutations)

    def tested(rows: slice, largest: Array) -> Columns:
        effects = dict(zip(EFFECTS, fitted.effects[rows].T, strict=True))
        p_adjusted = _share_reaching(largest, lowered(fitted.z2[rows]))
        return {**effects, "p": p[rows], "p_adjusted": p_adjusted}

    first, second = fitted.ends.T
    edges = {name: fitted.nodes[name][first] for name in PLACE}
    edges["to"] = fitted.nodes["region"][second]
    edges |= tested(slice(fitted.n_edges), shuffled.largest_edge)
    edges["component"] = _component_numbers(fitted.ends, np.abs(edges["t"]) > settings.threshold)
    values = fitted.value_places | tested(slice(fitted.n_edges, None), shuffled.largest_value)
    components = _components(edges, fitted.ends, shuffled.largest_component)
    return Tables(edges, _regions(fitted, shuffled.region_sums), components, values)


def _shuffle(fitted: Fitted, settings: Settings, n_jobs: int | None) -> Tally:
    n_permutations, threshold, seed = settings
    size = int(np.clip(2**25 // fitted.n_edges, 20, 250))
    bytes_each = 40 * len(fitted.regions) + len(fitted.z2) / size
    require_memory(n_permutations * bytes_each, f"{n_permutations} permutations")
    rows = range(1, n_permutations + 1)  # row 0 of the table of shuffles is the real order
    measured = (fitted.layers, fitted.even, fitted.z2, fitted.ends, fitted.regions)
    tasks = [
        (rows[start : start + size], seed, fitted.null, *measured, threshold)
        for start in range(0, n_permutations, size)
    ]
    batches = parallel.run(tally, tasks, n_jobs, "Shuffling", cache=False)
    return Tally(*map(np.concatenate, zip(*batches, strict=True)))


def _share_reaching(maxima: Array, real: Array) -> Array:
    """For each real statistic, the share of the labellings whose maximum is at least as large."""
    n_below = np.searchsorted(np.sort(maxima), real)
    return (1 + len(maxima) - n_below) / (1 + len(maxima))


def _component_numbers(ends: Array, strong: Array) -> Array:
    """Each edge's component, numbered from 1 with the largest first; 0 if it is not `strong`."""
    labels = components_of(ends[strong])
    largest_first = np.argsort(-np.bincount(labels), kind="stable")
    numbers = np.zeros(len(ends), int)
    numbers[strong] = largest_first.argsort()[labels] + 1
    return numbers


def _components(edges: Columns, ends: Array, largest: Array) -> Columns:
    numbers = range(1, edges["component"].max() + 1)
    members = [np.flatnonzero(edges["component"] == number) for number in numbers]
    firsts = [some[0] for some in members]
    sizes = np.array([len(some) for some in members], int)
    return {
        **{name: edges[name][firsts] for name in ("component", "hemisphere", "view")},
        "n_edges": sizes,
        "n_positive": np.array([np.sum(edges["t"][some] > 0) for some in members], int),
        "n_regions": np.array([len(np.unique(ends[some])) for some in members], int),
        "p_adjusted": _share_reaching(largest, sizes),
    }


def _regions(fitted: Fitted, shuffled_sums: Array) -> Columns:
    z2, touches = fitted.z2[: fitted.n_edges], incidence(fitted.regions[fitted.ends])
    sums = np.vstack([touches @ z2, shuffled_sums])
    tested = region_tests(sums / touches.sum(axis=1), SINGLE_TIE)

    # A region is described by the one of its nodes whose edges differ most.
    node_scores = (incidence(fitted.ends) @ z2).round(9)
    clearest = pd.Series(node_scores).groupby(fitted.regions).idxmax().to_numpy()
    effects = dict(zip(EFFECTS, fitted.node_effects.T, strict=True))
    nodes = fitted.nodes | effects | {"value_d": fitted.node_value_d}
    return {name: values[clearest] for name, values in nodes.items()} | tested
