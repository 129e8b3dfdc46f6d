"""NAG-FS: the atlas of network atlas-guided feature selection."""

from dataclasses import dataclass

import numpy as np

from cbtlib.arrays import Array, Matrix, Networks, require_choice, upper
from cbtlib.methods.affinity import affinity
from cbtlib.methods.base import VARIANTS, TemplateEstimator
from cbtlib.methods.diffusion import cross_diffuse
from cbtlib.methods.simlr import cluster_subjects


@dataclass(eq=False, repr=False)
class NAGFS(TemplateEstimator):
    """Fuse within clusters of subjects, then across them (Mhiri and Rekik 2020). Takes one view.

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
    variant : {"released", "described"}
        "released" is what the authors' Python program computes, and what the survey ran. Each
        cluster's atlas enters the second fusion with a large diagonal, which gives the template
        more contrast. "described" follows the paper's text, and zeroes that diagonal.

    Attributes
    ----------
    template_ : (regions, regions) array
    labels_ : (subjects,) array
        Each subject's cluster.
    cluster_templates_ : (clusters, regions, regions) array
        The cluster atlases: the cross-diffused affinities of each cluster's subjects.

    Examples
    --------
    >>> from cbtlib import simulate
    >>> from cbtlib.methods import NAGFS
    >>> networks = simulate(n_subjects=10).networks[..., 0]
    >>> NAGFS().fit(networks).cluster_templates_.shape
    (3, 34, 34)
    """

    label = "NAG-FS"
    origin = "survey"
    families = ("single-view",)

    n_neighbors: int = 20
    n_iter: int = 20
    n_clusters: int = 3
    random_state: int = 0
    variant: str = "released"

    def _estimate(self, networks: Networks) -> Matrix:
        require_choice("NAGFS: variant", self.variant, VARIANTS)
        view = networks[..., 0]
        self.labels_ = cluster_subjects(upper(view), self.n_clusters, self.random_state)
        self.cluster_templates_ = np.stack(
            [self._atlas(view[self.labels_ == cluster]) for cluster in np.unique(self.labels_)]
        )
        return cross_diffuse(self.cluster_templates_, self.n_neighbors, self.n_iter)

    def _atlas(self, members: Array) -> Matrix:
        affinities = affinity(members, self.n_neighbors)
        released = self.variant == "released"
        return cross_diffuse(affinities, self.n_neighbors, self.n_iter, keep_diagonal=released)
