"""netNorm: a template assembled edge by edge from the most typical subjects."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import minmax_scale

from cbtlib.arrays import (
    TIE,
    Array,
    Matrix,
    Networks,
    blocks,
    from_upper,
    require_choice,
    upper,
    views_first,
)
from cbtlib.methods.base import VARIANTS, TemplateEstimator
from cbtlib.methods.diffusion import cross_diffuse


@dataclass(eq=False, repr=False)
class NetNorm(TemplateEstimator):
    """Take each edge from its most central subject, then fuse the views (Dhifallah et al. 2020).

    Parameters
    ----------
    n_neighbors : int
        K, the number of edges that each region keeps in cross-diffusion.
    n_iter : int
        Iterations of cross-diffusion.
    variant : {"released", "described"}
        "released" is what the authors' Python program computes, and what the survey ran. It scales
        the columns of every network and of the result to [0, 1], and selects by squared distance.
        It keeps one triangle of the scaled networks, so its template depends on the regions' order.
        "described" follows the paper's text, and takes time quadratic in the number of subjects.

    Attributes
    ----------
    template_ : (regions, regions) array
    representatives_ : (views, regions, regions) array
        The representative network of each view: scaled if released, else in the data's units.
    selected_ : (edges,) array
        The position of the subject chosen for each edge of the upper triangle.

    Examples
    --------
    >>> from cbtlib import simulate
    >>> from cbtlib.methods import NetNorm
    >>> networks = simulate(n_subjects=10).networks
    >>> NetNorm().fit(networks).representatives_.shape
    (4, 34, 34)
    """

    label = "netNorm"
    origin = "survey"
    families = ("multi-view",)

    n_neighbors: int = 20
    n_iter: int = 20
    variant: str = "released"

    def _estimate(self, networks: Networks) -> Matrix:
        require_choice("NetNorm: variant", self.variant, VARIANTS)
        return self._released(networks) if self.variant == "released" else self._described(networks)

    def _described(self, networks: Networks) -> Matrix:
        edges = upper(views_first(networks))
        self._select(edges, summed_distances(edges))
        return cross_diffuse(self.representatives_, self.n_neighbors, self.n_iter, alpha=0.5)

    def _released(self, networks: Networks) -> Matrix:
        edges = scaled_edges(networks)
        self._select(edges, summed_squared_distances(edges))
        fused = cross_diffuse(
            self.representatives_, self.n_neighbors, self.n_iter, keep_diagonal=True
        )
        # Scaling the columns makes the result asymmetric, so `fit` averages it with its transpose.
        return minmax_scale(fused, axis=0)

    def _select(self, edges: Array, sums: Array) -> None:
        self.selected_ = most_central(edges, sums)
        self.representatives_ = from_upper(edges[self.selected_, :, np.arange(edges.shape[2])].T)
        kept = np.count_nonzero(upper(self.representatives_)) / np.count_nonzero(edges) * len(edges)
        if kept < 0.5:
            raise ValueError(
                f"NetNorm keeps {kept:.0%} as many edges as a subject has, because the most "
                "typical subject lacks an edge that most subjects lack. For networks this sparse, "
                "use Consensus or the mean."
            )


def scaled_edges(networks: Networks) -> Array:
    """The upper triangles, once each column is scaled to [0, 1]: (subjects, views, edges)."""
    # A column's least entry is the zero on the diagonal, so only its largest is needed.
    largest = views_first(networks).max(axis=2)
    _, columns = np.triu_indices(networks.shape[1], k=1)
    edges = upper(views_first(networks))
    edges /= np.where(largest > 0, largest, 1)[..., columns]
    return edges


def summed_distances(edges: Array) -> Array:
    """At each edge, each subject's summed Euclidean distance to all the others.

    A subject is the point made of its weights in the views. Takes (subjects, views, edges) and
    gives (subjects, edges).
    """
    n_subjects, _, n_edges = edges.shape
    sums = np.empty((n_subjects, n_edges))
    for edge in range(n_edges):
        points = edges[..., edge]
        for some in blocks(n_subjects, n_subjects):
            sums[some, edge] = cdist(points[some], points).sum(axis=1)
    return sums


def summed_squared_distances(edges: Array) -> Array:
    """The same for squared distances, which follow from the distances to the mean alone."""
    gaps = edges - edges.mean(axis=0)
    to_mean = np.einsum("sve,sve->se", gaps, gaps)
    return len(edges) * to_mean + to_mean.sum(axis=0)


def most_central(edges: Array, sums: Array) -> Array:
    """For each edge, the position of the subject with the least of `sums`: (edges,).

    A tie goes to the smaller weight in the first view that differs, so the subjects' order does
    not matter.
    """
    running = np.ones(sums.shape, dtype=bool)
    for values in (sums, *edges.swapaxes(0, 1)):
        least = values.min(axis=0, where=running, initial=np.inf)
        running &= values <= least * (1 + TIE)
    return running.argmax(axis=0)
