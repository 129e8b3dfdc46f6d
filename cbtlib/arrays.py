"""What an array of networks must look like, checked once where it enters the library."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Networks = Array  # (subjects, regions, regions, views)
Matrix = Array  # (regions, regions)
Names = Sequence[Any] | Array | None

#: Two weights this close, relative to their network's largest, differ by rounding alone.
ROUNDING = 1e-5
#: Computed numbers this close, relative to their size, are tied: only rounding tells them apart.
TIE = 1e-10


def as_networks(
    X: ArrayLike, subjects: Names = None, regions: Names = None, views: Names = None
) -> Networks:
    """Return `X` as read-only symmetric (subjects, regions, regions, views) with zero diagonals.

    Three axes mean one view. `X` is never changed, and is copied only if it needs mending.
    The optional names make the error messages speak of subjects and regions, not positions.
    """
    given = _with_four_axes(X)

    def name_entry(index: tuple[int, ...]) -> str:
        s, v, i, j = index
        return (
            f"Subject {_name(subjects, s)}, view {_name(views, v)}: the weight between regions "
            f"{_name(regions, i)} and {_name(regions, j)}"
        )

    networks = np.moveaxis(as_symmetric(views_first(given), name_entry), 1, -1)
    networks.flags.writeable = False
    for v in range(networks.shape[3]):
        if not any(network.any() for network in networks[..., v]):
            raise ValueError(
                f"View {_name(views, v)} is all zero: it has no edge in any subject. Leave it out."
            )
    return networks


def as_symmetric(matrices: Array, name_entry: Callable[[tuple[int, ...]], str]) -> Array:
    """Refuse (..., regions, regions) with weights that are masked, not finite or not symmetric.

    Diagonals and asymmetry from rounding are cleared, in a copy. `name_entry` turns the index of
    a faulty weight into the words that begin the error message.
    """
    off_diagonal = ~np.eye(matrices.shape[-1], dtype=bool)

    def first(faulty: Array) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(faulty.argmax(), faulty.shape)))

    if np.ma.is_masked(matrices) and (masked := np.ma.getmask(matrices) & off_diagonal).any():
        raise ValueError(
            f"{name_entry(first(masked))} is masked, and every weight is needed. If a masked "
            "weight means that there is no edge, pass the array's .filled(0)."
        )
    matrices = np.ma.filled(matrices, 0)
    if not np.isfinite(matrices).all():
        at = first(~np.isfinite(matrices))
        raise ValueError(f"{name_entry(at)} is {matrices[at]:g}. Weights must be finite.")
    if np.array_equal(matrices, matrices.mT) and not np.linalg.diagonal(matrices).any():
        return matrices

    mended = matrices * off_diagonal
    allowed = ROUNDING * np.abs(mended).max(axis=(-2, -1), keepdims=True)
    if (uneven := mended - mended.mT > allowed).any():
        at = first(uneven | uneven.mT)
        raise ValueError(
            f"{name_entry(at)} is {mended[at]:g} one way and {mended.mT[at]:g} the other. "
            "Networks must be symmetric."
        )
    mended += mended.mT
    mended /= 2
    return mended


def _name(names: Names, index: int) -> str:
    return str(index if names is None else names[index])


def _with_four_axes(X: ArrayLike) -> Networks:
    if np.iscomplexobj(X):
        raise ValueError("Networks must hold real numbers; found complex ones.")
    given = np.ma.masked_array(X, dtype=np.float64, subok=False)  # np.asarray would drop a mask
    if given.ndim not in (3, 4) or given.shape[1] != given.shape[2]:
        raise ValueError(
            f"Found an array of shape {given.shape}; wanted (subjects, regions, regions, views), "
            "or (subjects, regions, regions) for one view. To build networks from a subjects × "
            "regions table, use cbtlib.data.morphological_networks."
        )
    if given.size == 0 or given.shape[1] < 2:
        raise ValueError(
            f"Found shape {given.shape}; at least one subject, two regions and one view are needed."
        )
    return given[..., None] if given.ndim == 3 else given


def require_non_negative(weights: Array, who: str) -> None:
    """Refuse negative weights on behalf of the method or measure called `who`."""
    if (least := weights.min(initial=0)) < 0:
        raise ValueError(
            f"{who} needs non-negative weights, but found {least:g}. Load the networks "
            "with negative='absolute' or negative='zero' (--negative on the command line), or use "
            "a baseline (Mean, Median, GeometricMedian), which accepts signed networks."
        )


def require_whole(name: str, value: object, least: int = 1) -> None:
    """Refuse a count, such as a number of folds, that is too small or not a whole number."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number ≥ {least}, not {value!r}.")


def require_number(name: str, value: Any, within: str = "(0, inf)") -> None:
    """Refuse a setting outside an interval, such as "[0, 1)". Square brackets include their end."""
    low, high = map(float, within[1:-1].split(","))
    ends = [end for end, bracket in [(low, within[0]), (high, within[-1])] if bracket in "[]"]
    if not (isinstance(value, Real) and (low < float(value) < high or value in ends)):
        raise ValueError(f"{name} must be a number in {within}, not {value!r}.")


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    """Refuse a setting that is not one of its `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def blocks(n_items: int, item_size: int) -> Iterator[slice]:
    """Slices that cover `n_items`, few enough at a time for temporaries to stay in the cache."""
    step = max(1, 2**16 // item_size)
    return (slice(first, first + step) for first in range(0, n_items, step))


def upper(matrices: Array) -> Array:
    """The edges above the diagonal: (..., regions, regions) to (..., edges)."""
    rows, columns = np.triu_indices(matrices.shape[-1], k=1)
    return matrices[..., rows, columns]


def from_upper(edges: Array) -> Array:
    """The symmetric matrices with these edges and a zero diagonal; undoes `upper`."""
    n_regions = round((1 + np.sqrt(1 + 8 * edges.shape[-1])) / 2)
    rows, columns = np.triu_indices(n_regions, k=1)
    matrices = np.zeros((*edges.shape[:-1], n_regions, n_regions), dtype=edges.dtype)
    matrices[..., rows, columns] = matrices[..., columns, rows] = edges
    return matrices


def views_first(networks: Networks) -> Array:
    """The same memory seen as (subjects, views, regions, regions)."""
    return np.moveaxis(networks, -1, 1)


def mean_weights(networks: Networks) -> Array:
    """Each view's mean weight off the diagonal."""
    n_regions = networks.shape[1]
    return networks.mean(axis=0).sum(axis=(0, 1)) / (n_regions * (n_regions - 1))


def layers(template: Matrix) -> Array:
    """A template as (layers, regions, regions): one layer, or one for each view."""
    return np.moveaxis(np.atleast_3d(template), -1, 0)


def distances_to(template: Matrix, networks: Networks) -> Array:
    """Frobenius distance from `template` to each view of each subject: (subjects, views).

    Each view of a (regions, regions, views) template is measured against the same view only.
    """
    sizes = zip(["regions", "views"], np.shape(template)[1:], networks.shape[2:], strict=False)
    for what, ours, theirs in sizes:
        if ours != theirs:
            raise ValueError(f"The template has {ours} {what}, but these networks have {theirs}.")
    squared = np.empty((len(networks), networks.shape[3]))
    for some in blocks(len(networks), prod(networks.shape[1:])):
        gaps = np.subtract(views_first(networks[some]), layers(template), order="C")
        gaps = gaps.reshape(*gaps.shape[:2], -1)
        squared[some] = np.vecdot(gaps, gaps)
    return np.sqrt(squared)
