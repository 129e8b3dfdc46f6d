"""Two distances that plain torch computes through large temporary arrays, fused for the CPU."""

from typing import Any

import numpy as np
from torch import Tensor

from cbtlib._fused.autograd import Operation
from cbtlib._fused.compiling import compiled
from cbtlib.arrays import Array


def subject_templates(z: Tensor) -> Tensor:
    """`dgn_model.subject_templates`."""

    def operation(points: Array) -> tuple[Array, Any]:
        return _l1(points), lambda gradient: [_l1_gradient(points, gradient)]

    return Operation.apply(operation, z.mT)


def summed_distance(templates: Tensor, edges: Tensor, samples: Array, weights: Tensor) -> Tensor:
    """`deep.summed_distance`."""

    def operation(values: Array) -> tuple[Array, Any]:
        total, slopes = _frobenius(values, edges.numpy(), samples, weights.numpy())
        return np.array(total, values.dtype), lambda gradient: [gradient * slopes]

    return Operation.apply(operation, templates)


@compiled()
def _l1(points: Array) -> Array:
    n_subjects, n_channels, n = points.shape
    lengths = np.zeros((n_subjects, n * (n - 1) // 2), points.dtype)
    for s in range(n_subjects):
        for c in range(n_channels):
            e = 0
            for i in range(n):
                for j in range(i + 1, n):
                    lengths[s, np.uintp(e)] += abs(points[s, c, i] - points[s, c, np.uintp(j)])
                    e += 1
    return lengths


@compiled("reassoc")
def _l1_gradient(points: Array, d_lengths: Array) -> Array:
    n_subjects, n_channels, n = points.shape
    d_points = np.zeros_like(points)
    for s in range(n_subjects):
        for c in range(n_channels):
            e = 0
            for i in range(n):
                total = 0.0
                for j in range(i + 1, n):
                    gap = points[s, c, i] - points[s, c, np.uintp(j)]
                    push = d_lengths[s, np.uintp(e)] * ((gap > 0) * 1.0 - (gap < 0) * 1.0)
                    d_points[s, c, np.uintp(j)] -= push
                    total, e = total + push, e + 1
                d_points[s, c, i] += total
    return d_points


@compiled("reassoc", "contract")
def _frobenius(templates: Array, edges: Array, samples: Array, weights: Array) -> Any:
    """The summed distance and its gradient, in one visit to each sampled view."""
    total, slopes, number = 0.0, np.zeros_like(templates), templates.dtype.type
    for s in range(len(templates)):
        template, slope = templates[s], slopes[s]
        for other in samples[s]:
            for v in range(len(weights)):
                view, squares = edges[other, v], number(0)
                for e in range(len(view)):
                    squares += np.square(template[e] - view[e])
                distance = np.sqrt(2 * squares)  # Each edge is in the matrix twice.
                total += weights[v] * distance
                pull = number(2 * weights[v] / distance if distance > 0 else 0)
                for e in range(len(view)):
                    slope[e] += pull * (template[e] - view[e])
    return total, slopes
