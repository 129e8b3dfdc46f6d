"""SNF: similarity network fusion."""

from dataclasses import dataclass

from cbtlib.arrays import Matrix, Networks
from cbtlib.methods.base import TemplateEstimator
from cbtlib.methods.diffusion import cross_diffuse


@dataclass(eq=False, repr=False)
class SNF(TemplateEstimator):
    """Cross-diffuse the subjects' networks (Wang et al. 2014). Takes one view.

    Parameters
    ----------
    n_neighbors : int
        K, the number of edges that each region keeps in cross-diffusion.
    n_iter : int
        Iterations of cross-diffusion.

    Attributes
    ----------
    template_ : (regions, regions) array
        Its entries are near 1 / regions, whatever the networks' units.

    Examples
    --------
    >>> from cbtlib import simulate
    >>> from cbtlib.methods import SNF
    >>> networks = simulate(n_subjects=10).networks[..., 0]
    >>> SNF().fit(networks).template_.shape
    (34, 34)
    """

    label = "SNF"
    origin = "survey"
    families = ("single-view",)

    n_neighbors: int = 20
    n_iter: int = 20

    def _estimate(self, networks: Networks) -> Matrix:
        return cross_diffuse(networks[..., 0], self.n_neighbors, self.n_iter)
