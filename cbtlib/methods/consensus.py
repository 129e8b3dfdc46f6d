"""The mean of sparse networks, on only the edges that the subjects agree on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from cbtlib.arrays import (
    Array,
    Matrix,
    Networks,
    from_upper,
    require_choice,
    require_number,
    upper,
    views_first,
)
from cbtlib.methods.base import TemplateEstimator
from cbtlib.methods.ranks import tied_ranks


@dataclass(eq=False, repr=False)
class Consensus(TemplateEstimator):
    """Keep some edges at their mean weight, and drop the rest. Meant for tractography.

    Parameters
    ----------
    rule : {"prevalence", "consistency", "length"}
        Keep the edges that most subjects have (de Reus and van den Heuvel 2013); those whose
        SD/mean is least (Roberts et al. 2017); or the most prevalent edge at each length, so that
        long edges are as common as in a subject (Betzel et al. 2019). Ties go to the heavier edge.
    density : float or None
        The share of all region pairs to keep. None takes the subjects' median density, or under
        the length rule their mean density, as its authors do.
    share : float or None
        In place of a density, keep every edge that at least this share of the subjects have.
    coordinates : (regions, 3) array or None
        The regions' centres, which the length rule needs.
    hemispheres : (regions,) array or None
        With these labels, the length rule treats edges within and between hemispheres apart.

    Attributes
    ----------
    template_ : (regions, regions) array

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.arrays import from_upper, upper
    >>> from cbtlib.methods import Consensus
    >>> networks = from_upper(np.array([[3, 3, 0], [3, 0, 9], [3, 3, 0]]))
    >>> upper(Consensus().fit(networks).template_)
    array([3., 2., 0.])
    """

    label = "Consensus"
    origin = "literature"

    rule: str = "prevalence"
    density: float | None = None
    share: float | None = None
    coordinates: ArrayLike | None = None
    hemispheres: ArrayLike | None = None

    def _estimate(self, networks: Networks) -> Matrix:
        edges = upper(views_first(networks)).reshape(len(networks) * networks.shape[3], -1)
        mean, present = edges.mean(axis=0), edges > 0
        if self.share is not None:
            return from_upper(mean * (present.mean(axis=0) >= self.share))
        if self.rule == "consistency":
            agreement = 1 / (1 + edges.std(axis=0) / np.where(mean > 0, mean, 1))
        else:
            agreement = present.mean(axis=0)
        # One number orders the edges: by agreement first, and then by weight.
        merit = tied_ranks(agreement * (mean > 0)) * len(mean) + tied_ranks(mean)
        if self.rule == "length":
            return from_upper(mean * self._best_by_length(merit, present))
        density = np.median(present.mean(axis=1)) if self.density is None else self.density
        n_kept = max(1, round(density * len(mean)))
        return from_upper(mean * (merit >= np.sort(merit)[-n_kept]))

    def _best_by_length(self, merit: Array, present: Array) -> Array:
        """Bin the subjects' edges by length, with a bin per edge to keep. Keep each bin's best."""
        lengths, counts = pdist(np.asarray(self.coordinates)), present.sum(axis=0)
        sides = np.asarray(self.hemispheres)
        crosses = upper(sides[:, None] != sides) if sides.ndim else np.zeros(len(merit), bool)
        thinning = 1 if self.density is None else self.density / present.mean()
        kept = np.zeros(len(merit), dtype=bool)
        for side in np.unique(crosses[counts > 0]):
            members = np.flatnonzero((crosses == side) & (counts > 0))
            n_bins = thinning * counts[members].sum() / len(present)
            place = tied_ranks(lengths[members])
            at_most_as_long = np.bincount(place, counts[members]).cumsum() / counts[members].sum()
            bins = np.round(at_most_as_long * n_bins).astype(int)[place]
            best = np.zeros(bins.max() + 1, dtype=int)
            np.maximum.at(best, bins, merit[members])
            kept[members] = (merit[members] == best[bins]) & (bins < int(n_bins))
            # As in the authors' code, the first bin always holds the shortest edges.
            if bins.min() > 0 and n_bins >= 1:
                shortest = members[place == 0]
                kept[shortest[merit[shortest] == merit[shortest].max()]] = True
        return kept

    def _check(self, networks: Networks) -> None:
        super()._check(networks)
        require_choice("Consensus: rule", self.rule, ("prevalence", "consistency", "length"))
        for name, value in (("density", self.density), ("share", self.share)):
            if value is not None:
                require_number(f"Consensus: {name}", value, "(0, 1]")
        if self.share is not None and (self.density is not None or self.rule != "prevalence"):
            raise ValueError("Consensus: share goes with the prevalence rule, and with no density.")
        n_regions = networks.shape[1]
        centres = np.asarray(self.coordinates, dtype=float)
        placed = centres.shape == (n_regions, 3) and np.isfinite(centres).all()
        if self.rule == "length" and not placed:
            raise ValueError(
                f"Consensus: the length rule needs {n_regions} × 3 finite coordinates."
            )
        if self.hemispheres is not None and np.shape(self.hemispheres) != (n_regions,):
            raise ValueError(f"Consensus: hemispheres needs a label for all {n_regions} regions.")
