"""What Welch's statistic would be if nothing were there: the model under shuffles.

What the covariates leave is shuffled (Freedman and Lane 1983). If one group varies more than the
other, their residuals cannot simply trade places. So each is divided by its group's spread first,
and multiplied by the spread of the group in which it lands.

Shuffling the design is the same as shuffling the residuals, and far less to move. A batch of
shuffles of all the measurements is then two matrix products.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special, stats
from scipy.sparse.csgraph import connected_components

from cbtlib.analysis.linear_model import Model, welch, z_squared
from cbtlib.analysis.shuffles import Shuffler
from cbtlib.arrays import TIE, Array, blocks

#: Shuffles run in single precision, at twice the speed. Statistics this close count as tied.
SINGLE_TIE = 1e-4
#: With fewer subjects than this, all are taken to have the same spread.
FEWEST_FOR_SPREADS = 12
#: A smaller sum of squares, of residuals at unit length, is lost in the rounding.
LEAST_SQUARES = 1e-4


class Layer(NamedTuple):
    """The edges, or the regional values, of one view in one hemisphere."""

    rows: range  #: its place among all the measurements
    spreads: Array  #: each subject's expected spread, relative to the others'


class Shuffled(NamedTuple):
    """A batch of shuffles of the design."""

    parts: Array  #: (classes, subjects, shuffles): each class's part of the contrast
    members: Array  #: the same shape: the variance that each class gives its members
    weights: Array  #: (classes,): what turns their sums of squares into the contrast's variance
    lean: float  #: see `Null.lean`


def lowered(statistic: Array | float) -> Array:
    """What a shuffled z² or t² must reach to equal this one, allowing for rounding."""
    root = np.sqrt(statistic) * (1 - SINGLE_TIE) - SINGLE_TIE
    return np.square(np.maximum(root, 0)).astype(np.float32)


def _statistics(
    fitted: Array, squares: Array, weights: Array, freedoms: Array, skewness: Array
) -> tuple[Array, Array]:
    """Welch's t², and the z² by which measurements are judged.

    `squares` is (classes, measurements, shuffles), and `skewness` that of the `fitted` contrast.
    """
    parts = np.maximum(squares, LEAST_SQUARES)
    parts *= weights.astype(parts.dtype)[:, None, None]
    variance, freedom = welch(parts, freedoms.astype(parts.dtype))
    t = fitted / np.sqrt(variance)
    t2 = np.square(t)
    # A small group that misses a measurement's long tail has both a low mean and a low variance,
    # and so a huge t. Its variance is short by a share of about -skewness · t, which we give back.
    shortfall = np.maximum(-skewness[:, None] * t, 0)
    return t2, z_squared(t2 / (1 + shortfall), freedom)


class Null:
    """Shuffles the subjects of a `model`; or if they are `paired`, swaps each one's two scans."""

    def __init__(self, model: Model, shuffler: Shuffler, paired: bool = False) -> None:
        self.model, self.shuffler, self.paired = model, shuffler, paired
        # The covariates are not fitted again to shuffled residuals, which are unrelated to them.
        # Only the sites' means, which no shuffle changes, still cost degrees of freedom.
        site_sizes = np.bincount(shuffler.sites)[shuffler.sites]
        spent = model.contrast**2 + (0 if paired else 1 / site_sizes)
        self.freedoms = model.classes @ (1 - spent)

    def spreads(self, noise: Array) -> Array:
        """Each subject's expected spread in a layer, from the size of their residuals there.

        It depends on the group, or smoothly on the number. One estimate serves the whole layer,
        because a single edge's would be too noisy. It is fitted to logarithms, which one failed
        scan hardly moves. Pairs need none, and a handful of subjects cannot give one.
        """
        model = self.model
        informative = (model.kept > 1e-6) & (noise > TIE)
        if self.paired or informative.sum() < FEWEST_FOR_SPREADS:
            return np.ones(len(noise))
        logs = np.log(noise[informative] / np.sqrt(model.kept[informative]))
        degree = min(model.n_values - 1, 2)
        powers = np.vander(stats.zscore(model.tested), degree + 1)
        fitted = powers @ np.linalg.lstsq(powers[informative], logs)[0]
        return np.exp(fitted - fitted.mean())

    def even_out(self, residuals: Array, spreads: Array) -> None:
        """Divide (measurements, subjects) by the subjects' spreads, in place, keeping unit length.

        The covariates are fitted anew, so that the result is again unrelated to them.
        """
        if spreads.min() == spreads.max():
            return
        basis = self.model.basis
        divided_basis = basis / spreads[:, None]
        refit = np.linalg.solve(basis.T @ divided_basis, divided_basis.T)
        for some in blocks(*residuals.shape):
            even = residuals[some] / spreads
            even -= even @ basis @ refit
            residuals[some] = even / np.linalg.norm(even, axis=1, keepdims=True).clip(min=TIE)

    def moves(self, rows: range, seed: int) -> Array:
        """(subjects, shuffles): the place in which each subject lands, or else their sign."""
        draw = self.shuffler.signs if self.paired else self.shuffler.shuffles
        return np.ascontiguousarray(draw(rows, seed).T)

    def shuffled(self, moves: Array, spreads: Array) -> Shuffled:
        """The design after these `moves`, with the `spreads` that each place gives back."""
        model = self.model
        stretched = spreads * model.contrast
        parts = (model.classes * stretched).astype(np.float32)
        members = (model.classes * spreads**2).astype(np.float32)
        weights = model.shares / self.freedoms
        if self.paired:
            signs = moves.astype(np.float32)
            return Shuffled(parts[..., None] * signs, members[..., None] * abs(signs), weights, 0)
        # Residuals sum to zero at each site, so the stretched contrast's mean there adds no noise.
        sites = self.shuffler.sites
        missed = np.sum(np.bincount(sites, stretched) ** 2 / np.bincount(sites))
        weights *= 1 - missed / np.sum(stretched**2)
        parts, members = parts.take(moves, axis=1), members.take(moves, axis=1)
        return Shuffled(parts, members, weights, self.lean(spreads))

    def lean(self, spreads: Array) -> float:
        """What turns the sum of a row's cubed residuals into the skewness of its contrast.

        It is zero for groups of equal size and spread. With one class, t needs no such allowance.
        """
        if len(self.model.classes) == 1:
            return 0
        stretched = spreads * self.model.contrast
        return float(np.sqrt(len(spreads)) * np.sum(stretched**3) / np.sum(stretched**2) ** 1.5)

    def statistics(self, even: Array, shuffled: Shuffled) -> tuple[Array, Array]:
        """t² and z² of some evened residuals, each (measurements, shuffles)."""
        sums = even @ shuffled.parts  # (classes, measurements, shuffles)
        squared = np.square(even)
        squares = squared @ shuffled.members

        # Take the fitted contrast out of each class's sum of squares.
        fitted = sums.sum(axis=0)
        shares = self.model.shares.astype(np.float32)[:, None, None]
        squares -= fitted * (2 * sums - shares * fitted)
        skewness = shuffled.lean * np.vecdot(squared, even)
        return _statistics(fitted, squares, shuffled.weights, self.freedoms, skewness)

    def real_z2(self, r: Array, squares: Array, even: Array, spreads: Array) -> Array:
        """The z² of the real labelling, from what `Model.fit` gives and the evened residuals."""
        model = self.model
        # Fitting mixes the subjects' errors, which leaves their residuals less skewed than they.
        cubes = np.einsum("ms,ms,ms->m", even, even, even) / model.kept.mean() ** 1.5
        skewness = self.lean(spreads) * cubes
        _, z2 = _statistics(r[:, None], squares[..., None], model.weights, model.freedoms, skewness)
        return z2[:, 0]

    def threshold(self, real: float, spreads: Array) -> float:
        """The shuffled t that is as rare as a `real` one, which has fewer degrees of freedom."""
        parts = self.model.classes @ np.square(spreads * self.model.contrast)
        _, fewer = welch(parts, self.model.freedoms)
        _, more = welch(parts, self.freedoms)
        tail = special.stdtr(fewer, -real)
        return float(-special.stdtrit(more, tail)) if tail > 0 else real


class Tally(NamedTuple):
    """What the tests need to know of some shuffles. Batches are joined along the first axis."""

    reached: Array  #: (1, measurements): how often each reached its real z²
    largest_edge: Array  #: (shuffles,): the largest z² of an edge
    largest_value: Array  #: (shuffles,): the largest z² of a regional value
    region_sums: Array  #: (shuffles, regions): the sum of z² over each region's edges
    largest_component: Array  #: (shuffles,): the most connected edges beyond the threshold


def tally(
    rows: range,
    seed: int,
    null: Null,
    layers: list[Layer],
    even: Array,
    real: Array,
    ends: Array,
    regions: Array,
    threshold: float,
) -> Tally:
    """Run up to 255 `rows` of the table of shuffles.

    `even` is (measurements, subjects) and `real` their z², with the edges before the values.
    `ends` has each edge's two nodes, where a node is one of the `regions` in one view.
    """
    moves, touches = null.moves(rows, seed), incidence(regions[ends])
    reached, bar = np.empty(len(real), np.uint8), lowered(real)[:, None]
    largest_edge, largest_value = np.zeros((2, len(rows)))
    region_sums = np.zeros((touches.shape[0], len(rows)))
    strong = []
    for layer in layers:
        shuffled = null.shuffled(moves, layer.spreads)
        cut = lowered(null.threshold(threshold, layer.spreads) ** 2)
        for block in blocks(len(layer.rows), len(rows)):
            some = slice(layer.rows[block].start, layer.rows[block].stop)
            t2, z2 = null.statistics(even[some], shuffled)
            reached[some] = (z2 >= bar[some]).view(np.uint8).sum(axis=1, dtype=np.uint8)
            if some.start >= len(ends):
                largest_value = np.maximum(largest_value, z2.max(axis=0))
                continue
            largest_edge = np.maximum(largest_edge, z2.max(axis=0))
            region_sums += touches[:, some] @ z2
            strong.append(some.start * len(rows) + np.flatnonzero(t2 > cut))

    # One graph holds every shuffle, each on nodes of its own.
    edge, shuffle = np.divmod(np.concatenate(strong), len(rows))
    labels = components_of(ends[edge] + len(regions) * shuffle[:, None])
    largest_component = np.zeros(len(rows), int)
    np.maximum.at(largest_component, shuffle, np.bincount(labels)[labels])
    return Tally(reached[None], largest_edge, largest_value, region_sums.T, largest_component)


def incidence(ends: Array) -> sparse.csc_array:
    """From (edges, 2) to (regions, edges), with a 1 where an edge ends in a region."""
    starts = np.arange(0, ends.size + 1, 2)
    return sparse.csc_array((np.ones(ends.size, np.float32), ends.ravel(), starts))


def components_of(ends: Array) -> Array:
    """A label for each edge in (edges, 2), shared by the edges that are connected."""
    nodes, numbered = np.unique(ends, return_inverse=True)
    graph = sparse.coo_array((np.ones(len(ends)), numbered.T), shape=(len(nodes), len(nodes)))
    _, labels = connected_components(graph, directed=False)
    return labels[numbered[:, 0]]
