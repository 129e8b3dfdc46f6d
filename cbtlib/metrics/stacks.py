"""Check a stack of graphs and feed it to a measure, a small block at a time."""

from collections.abc import Callable
from math import prod
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from cbtlib.arrays import ROUNDING, Array, blocks, require_non_negative

#: A weight this small, relative to its graph's largest, is what rounding left of a zero.
NO_EDGE = 1e-12


def per_graph(
    measure: Callable[[Array], Array], graphs: ArrayLike, who: str, signed: bool = False
) -> Array:
    """Apply `measure`, which takes clean (graphs, regions, regions), to (..., regions, regions)."""
    stack = as_real(graphs, who)
    if stack.ndim < 2 or stack.shape[-1] != stack.shape[-2] or stack.shape[-1] < 2:
        raise ValueError(
            f"{who} found an array of shape {stack.shape}; wanted (..., regions, regions) with at "
            "least two regions. If the last axis holds views, use np.moveaxis(networks, -1, 1)."
        )
    shape, n_regions = stack.shape[:-2], stack.shape[-1]
    n_graphs = prod(shape)
    for some in blocks(max(n_graphs, 1), n_regions**2):
        # Indexing copies one block, where reshaping would copy all of a non-contiguous stack.
        positions = np.unravel_index(np.arange(*some.indices(n_graphs)), (1, *shape))
        block = np.ascontiguousarray(stack[None][positions], dtype=np.float64)
        values = measure(_clean(block, positions[1:], who, signed))
        if some.start == 0:
            result = np.empty((n_graphs, *values.shape[1:]), dtype=values.dtype)
        result[some] = values
    return result.reshape(shape + result.shape[1:])[()]


def _clean(block: Array, positions: tuple[Array, ...], who: str, signed: bool) -> Array:
    def entry(g: int, i: int, j: int) -> str:
        graph = f" of graph {[int(axis[g]) for axis in positions]}" if positions else ""
        return f"{who}: the weight between regions {i} and {j}{graph} is {block[g, i, j]:g}"

    np.einsum("gii->gi", block)[:] = 0
    largest, least, symmetric = compiled().survey(block)
    largest, least = largest[:, None, None], least[:, None, None]
    if not np.isfinite(largest).all():
        raise ValueError(f"{entry(*np.argwhere(~np.isfinite(block))[0])}. Weights must be finite.")
    if not symmetric:
        uneven = np.abs(block - block.mT) > ROUNDING * largest
        if uneven.any():
            g, i, j = np.argwhere(uneven)[0]
            raise ValueError(
                f"{entry(g, i, j)} one way and {block[g, j, i]:g} the other. "
                "Networks must be symmetric."
            )
        block = (block + block.mT) / 2
    if not symmetric or (least < NO_EDGE * largest).any():
        block[np.abs(block) < NO_EDGE * largest] = 0
    if not signed:
        require_non_negative(block, who)
    return block


def as_real(values: ArrayLike, who: str) -> Array:
    """`values` as an array of real numbers, without a copy if it is one already."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{who} needs an array of real numbers; found {array.dtype}.")
    return array


def ratio(above: Array | float, below: Array) -> Array:
    """`above` / `below`, and zero where `below` is zero."""
    return above / np.where(below == 0, np.inf, below)


def compiled() -> ModuleType:
    """The compiled loops, imported on first use because numba is slow to load."""
    from cbtlib.metrics import kernels

    return kernels
