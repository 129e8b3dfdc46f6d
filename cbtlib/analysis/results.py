"""What a test found: its four tables, and how they were got."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from cbtlib.data.study import Study

#: The family-wise level at which something is called significant.
LEVEL = 0.05


@dataclass(frozen=True, repr=False)
class GroupDifference:
    """What `group_difference`, `association` or `paired_difference` found.

    Printing it gives the counts, and how they were got. Every table has ``group``, ``other`` and
    ``hemisphere``, and a ``p_adjusted`` that is family-wise over the whole table. A positive
    effect means larger in ``group``.

    An effect is given as the adjusted ``difference`` in the files' units, with a 95% interval
    from ``low`` to ``high``; as Cohen's ``d``, from ``d_low`` to ``d_high``; and as ``t``.
    Each interval is for its own row, with no correction. An association has ``variable`` in place
    of ``group`` and ``other``, the ``slope`` in place of the difference, and the partial
    correlation ``r`` in place of d.

    Attributes
    ----------
    values : DataFrame
        A row per ``view`` and ``region``, for its own value, such as its thickness; and one per
        view with the region "all", for the mean over the regions. It has the effect, the row's
        own ``p`` and the false-discovery ``q``. This table says which regions changed. It is
        empty if the networks were not built from regional values.
    edges : DataFrame
        A row per ``view`` and pair of ``region`` and ``to``, with the effect, ``p``, ``q``, and
        the number of its ``component`` (0 for none).
    regions : DataFrame
        A row per ``region``, about its *edges*. Its ``score`` is their mean z² in all views, where
        z is t on the normal scale; ``expected``, ``z`` and ``p`` are as in `permutation_test`,
        and ``q`` as above. The effect is that on the mean of its edges, in the ``view`` where
        they differ most. ``value_d`` is Cohen's d of the region's own value in that view.
    components : DataFrame
        A row per ``component``, a connected set of edges beyond the threshold in one ``view``.
        It has ``n_edges``, of which ``n_positive`` have a positive effect, and ``n_regions``.
    notes : tuple of str
        Who was compared, how each covariate was read, and how the subjects were shuffled.
    settings : dict
        The number of permutations, the threshold and the seed.
    studies : list of Study
        What was tested; of a paired test, the earlier scans.
    design : str
        "groups", "association" or "paired".
    """

    edges: pd.DataFrame
    regions: pd.DataFrame
    components: pd.DataFrame
    values: pd.DataFrame
    notes: tuple[str, ...]
    settings: dict[str, Any]
    studies: list[Study]
    design: str

    def __repr__(self) -> str:
        names = ["edges", "regions", "components"]
        words = {"values": "regional values", "regions": "regions by their edges"}
        if len(self.values):
            names.insert(0, "values")
        counts = []
        for name in names:
            table = getattr(self, name)
            n_significant = (table.p_adjusted <= LEVEL).sum()
            counts.append(f"{n_significant} of {len(table)} {words.get(name, name)}")
        total = f"Significant at {LEVEL:.0%}, family-wise: {', '.join(counts)}."
        return "\n".join([*self.notes, total])
