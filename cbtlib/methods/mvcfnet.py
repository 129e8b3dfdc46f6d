"""MVCF-Net: multi-view clustering and fusion."""

from dataclasses import dataclass

import numpy as np

from cbtlib.arrays import Array, Matrix, Networks, from_upper, require_number, upper, views_first
from cbtlib.methods.base import TemplateEstimator
from cbtlib.methods.clustering import cluster_means, k_means, require_subjects
from cbtlib.methods.diffusion import cross_diffuse
from cbtlib.methods.stiefel import joint_embeddings, subject_graph


@dataclass(eq=False, repr=False)
class MVCFNet(TemplateEstimator):
    """Cluster subjects on all views jointly, then fuse each cluster's views (Chaari et al. 2020).

    Parameters
    ----------
    n_neighbors : int
        K, the number of edges that each region keeps in cross-diffusion.
    n_iter : int
        Iterations of cross-diffusion.
    n_clusters : int
        Clusters of subjects.
    random_state : int
        Seeds the k-means step of the clustering.
    n_subject_neighbors : int
        The number of nearest subjects that each is linked to in a view's graph.
    coupling : float
        β, the reward for agreement between the views' embeddings; at least 0.

    Attributes
    ----------
    template_ : (regions, regions) array
    labels_ : (subjects,) array
        Each subject's cluster.
    embeddings_ : (views, subjects, clusters) array
    objective_ : array
        The clustering objective at each step of the descent; empty with one cluster.
    cluster_templates_ : (clusters, regions, regions) array
        Each cluster's mean views, fused.

    Examples
    --------
    >>> from cbtlib import simulate
    >>> from cbtlib.methods import MVCFNet
    >>> networks = simulate(n_subjects=10).networks
    >>> MVCFNet().fit(networks).embeddings_.shape
    (4, 20, 3)
    """

    label = "MVCF-Net"
    origin = "survey"
    families = ("multi-view",)

    n_neighbors: int = 20
    n_iter: int = 20
    n_clusters: int = 3
    random_state: int = 0
    n_subject_neighbors: int = 5
    coupling: float = 0.5

    def _check(self, networks: Networks) -> None:
        super()._check(networks)
        require_subjects(len(networks), self.n_clusters)
        require_number("MVCFNet: coupling", self.coupling, "[0, inf)")

    def _estimate(self, networks: Networks) -> Matrix:
        edges = upper(views_first(networks))
        self.embeddings_, self.objective_ = self._embed(edges)
        self.labels_ = k_means(np.hstack([*self.embeddings_]), self.n_clusters, self.random_state)
        mean_views = from_upper(cluster_means(edges, self.labels_))
        self.cluster_templates_ = cross_diffuse(mean_views, self.n_neighbors, self.n_iter)
        return self.cluster_templates_.mean(axis=0)

    def _embed(self, edges: Array) -> tuple[Array, Array]:
        n_subjects, n_views, _ = edges.shape
        if self.n_clusters == 1:  # nothing to learn, and one subject alone has no graph
            return np.full((n_views, n_subjects, 1), n_subjects**-0.5), np.empty(0)
        graphs = [subject_graph(edges[:, v], self.n_subject_neighbors) for v in range(n_views)]
        return joint_embeddings(graphs, self.n_clusters, self.coupling)
