"""Graph measures, as plain functions on one matrix or on any stack ``(..., regions, regions)``.

A weight is a strength, so an edge's length is 1/weight. Zero means no edge, and the diagonal is
ignored. Matrices must be finite and symmetric. Only `strength`, `density`, `frobenius`, `hamming`
and `centeredness` accept negative weights.

**Disconnected graphs.** A pair of regions with no path between them contributes zero, and still
counts in the normalisation. So an isolated region scores 0, except in `pagerank` and `katz`, which
give every region a base score. No measure returns NaN.

**Rounding.** Path lengths, merges and eigenvalues that agree to ten digits are tied, and a weight
below 1e-12 of its graph's largest is no edge. Results therefore survive a change of units.
"""

from cbtlib.metrics.centrality import density, eigenvector, katz, laplacian, pagerank, strength
from cbtlib.metrics.community import (
    communities,
    modularity,
    modularity_and_participation,
    participation,
)
from cbtlib.metrics.currents import information, random_walk
from cbtlib.metrics.distances import centeredness, frobenius, hamming, jaccard, kl_divergence
from cbtlib.metrics.paths import betweenness, global_efficiency, local_efficiency
