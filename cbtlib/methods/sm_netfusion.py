"""SM-netFusion: supervised multi-topology network cross-diffusion."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import floyd_warshall

from cbtlib.arrays import Array, Matrix, Networks, require_choice, require_number, upper
from cbtlib.methods.affinity import affinity
from cbtlib.methods.base import VARIANTS, TemplateEstimator
from cbtlib.methods.diffusion import diffuse, status_matrices
from cbtlib.methods.easymkl import kernel_weights
from cbtlib.methods.simlr import cluster_subjects


@dataclass(eq=False, repr=False)
class SMNetFusion(TemplateEstimator):
    """Cross-diffuse with rows normalised by a mixture of centralities (Mhiri et al. 2020).

    Takes one view. Both variants use SIMLR's clusters, and neither sees the study's groups.

    Parameters
    ----------
    n_neighbors : int
        K, the size of a region's neighbourhood in the affinity and in cross-diffusion.
    n_iter : int
        Iterations of cross-diffusion.
    n_clusters : int
        Clusters of subjects.
    random_state : int
        Seeds the k-means step of the clustering.
    regularization : float
        EasyMKL's λ, between 0 and 1. Only the described variant uses it.
    variant : {"released", "described"}
        "released" is what the authors' Python program computes, and what the survey ran. Its
        mixture is fixed, and it fuses twice, within the clusters and then across them.
        "described" follows the paper's text. It learns the mixture from the clusters with EasyMKL,
        and fuses once.

    Attributes
    ----------
    template_ : (regions, regions) array
    labels_ : (subjects,) array
        Each subject's cluster.
    cluster_templates_ : (clusters, regions, regions) array
        Each cluster's fused affinities. Released variant only.
    centralities_ : (subjects, 3, regions) array
        Strength, closeness and eigenvector centrality of each affinity, scaled to a mean of one.
        Described variant only.
    weights_ : (3,) array
        Their learned shares in the mixture. Described variant only.

    Examples
    --------
    >>> from cbtlib import simulate
    >>> from cbtlib.methods import SMNetFusion
    >>> networks = simulate(n_subjects=10).networks[..., 0]
    >>> SMNetFusion().fit(networks).cluster_templates_.shape
    (3, 34, 34)
    >>> float(SMNetFusion(variant="described").fit(networks).weights_.sum().round(6))
    1.0
    """

    label = "SM-netFusion"
    origin = "survey"
    families = ("single-view",)

    n_neighbors: int = 20
    n_iter: int = 20
    n_clusters: int = 3
    random_state: int = 0
    regularization: float = 0.5
    variant: str = "released"

    def _check(self, networks: Networks) -> None:
        super()._check(networks)
        require_choice("SMNetFusion: variant", self.variant, VARIANTS)
        require_number("SMNetFusion: regularization", self.regularization, "(0, 1)")

    def _estimate(self, networks: Networks) -> Matrix:
        view = networks[..., 0]
        self.labels_ = cluster_subjects(upper(view), self.n_clusters, self.random_state)
        affinities = affinity(view, self.n_neighbors)
        fuse = self._released if self.variant == "released" else self._described
        return fuse(affinities)

    def _described(self, affinities: Array) -> Matrix:
        self.centralities_ = centralities(affinities)
        self.weights_ = kernel_weights(self.centralities_, self.labels_, self.regularization)
        # The mixture stands in for the row sums, so it is given their mean.
        mean_row_sums = affinities.sum(axis=2).mean(axis=1, keepdims=True)
        mixture = self.weights_ @ self.centralities_ * mean_row_sums
        return diffuse(status_matrices(affinities, mixture), self.n_neighbors, self.n_iter)

    def _released(self, affinities: Array) -> Matrix:
        clusters = (affinities[self.labels_ == cluster] for cluster in np.unique(self.labels_))
        self.cluster_templates_ = np.stack([self._fuse(members) for members in clusters])
        return self._fuse(self.cluster_templates_)

    def _fuse(self, matrices: Array) -> Matrix:
        matrices = matrices * (1 - np.eye(matrices.shape[-1]))
        status = status_matrices(matrices, fixed_mixture(matrices))
        return diffuse(status, self.n_neighbors, self.n_iter)


def fixed_mixture(matrices: Array) -> Array:
    """What the released program divides by: (M, regions, regions) to (M, regions).

    The program takes degree and eigenvector centrality without the weights, so on a full graph
    they are 1 and 1 / √regions everywhere. Its closeness uses the weights themselves as lengths.
    """
    n_regions = matrices.shape[-1]
    return 0.1 + 0.1 / np.sqrt(n_regions) + np.array([*map(closeness, matrices)]) / 210


def centralities(affinities: Array) -> Array:
    """Strength, closeness and eigenvector centrality, each scaled to a mean of one over regions.

    Takes positive (subjects, regions, regions) and gives (subjects, 3, regions). The diagonal is
    ignored, and an edge's length is the reciprocal of its weight.
    """
    n_subjects, n_regions, _ = affinities.shape
    profiles = np.empty((n_subjects, 3, n_regions))
    for subject, matrix in enumerate(affinities):
        graph = matrix * (1 - np.eye(n_regions))
        _, leading = eigh(graph, subset_by_index=[n_regions - 1] * 2)
        profiles[subject] = graph.sum(axis=1), closeness(1 / matrix), np.abs(leading[:, 0])
    return profiles / profiles.mean(axis=2, keepdims=True)


def closeness(lengths: Matrix) -> Array:
    """One over each region's mean distance to the others by shortest paths. Zero means no edge."""
    # Given a dense matrix, SciPy would also take very short edges for missing ones.
    distances = floyd_warshall(sparse.csr_array(lengths))
    return (len(lengths) - 1) / distances.sum(axis=1)
