"""SCA: SNF, clustering, averaging."""

from dataclasses import dataclass

from cbtlib.arrays import Matrix, Networks, upper, views_first
from cbtlib.methods.base import TemplateEstimator
from cbtlib.methods.clustering import cluster_means
from cbtlib.methods.diffusion import cross_diffuse
from cbtlib.methods.simlr import cluster_subjects


@dataclass(eq=False, repr=False)
class SCA(TemplateEstimator):
    """Fuse each subject's views, then average over clusters of subjects (Dhifallah et al. 2019).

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

    Attributes
    ----------
    template_ : (regions, regions) array
    labels_ : (subjects,) array
        Each subject's cluster.
    cluster_templates_ : (clusters, regions, regions) array
        The mean fused network of each cluster. Each counts equally, whatever its size.

    Examples
    --------
    >>> from cbtlib import simulate
    >>> from cbtlib.methods import SCA
    >>> networks = simulate(n_subjects=10).networks
    >>> SCA().fit(networks).cluster_templates_.shape
    (3, 34, 34)
    """

    label = "SCA"
    origin = "survey"
    families = ("multi-view",)

    n_neighbors: int = 20
    n_iter: int = 20
    n_clusters: int = 3
    random_state: int = 0

    def _estimate(self, networks: Networks) -> Matrix:
        fused = cross_diffuse(views_first(networks), self.n_neighbors, self.n_iter)
        self.labels_ = cluster_subjects(upper(fused), self.n_clusters, self.random_state)
        self.cluster_templates_ = cluster_means(fused, self.labels_)
        return self.cluster_templates_.mean(axis=0)
