"""What must hold of a study before a command writes anything about it."""

from collections import Counter

import numpy as np

from cbtlib.arrays import Array, Networks
from cbtlib.data.study import Study, listed

#: Of two people, each could work out the other's network from their template.
SMALLEST_GROUP = 3


def require_nobodys(template: Array, networks: Networks, what: str) -> None:
    """Raise ValueError if most of a template's weights are one person's own.

    The median of three people can be that. A weight that several people share gives nobody away.
    """
    template = np.atleast_3d(template)
    for view in range(networks.shape[-1]):
        weights = template[..., min(view, template.shape[-1] - 1)]
        n_holders = np.zeros(weights.shape, dtype=int)
        holder = np.zeros(weights.shape, dtype=int)
        for subject, network in enumerate(networks[..., view]):
            is_same = network == weights
            n_holders += is_same
            holder[is_same] = subject
        own_weights = np.bincount(holder[(n_holders == 1) & (weights != 0)], minlength=1)
        share = own_weights.max() / max(np.count_nonzero(weights), 1)
        # Among a handful of edges, one person may have most by chance.
        if share == 1 or (share > 0.5 and own_weights.max() > 20):
            raise ValueError(
                f"{what} would give a person's network away: {share:.0%} of its weights are one "
                "subject's own. Use more subjects, or a method that averages: --method mean."
            )


def require_anonymous(study: Study) -> None:
    """Raise ValueError if results about the study's groups could give a person away.

    A small group is refused even if it is not asked for, because the others' templates can be
    subtracted from everyone's. People in no group are not in the study, nor in its "everyone".
    """
    sizes = Counter(map(str, study.groups))
    if small := [f"{group!r} has {n}" for group, n in sizes.items() if n < SMALLEST_GROUP]:
        advice = "Merge such groups, leave their subjects out, or group by another column."
        raise ValueError(
            f"Each group needs {SMALLEST_GROUP} subjects, or the results would give a person's "
            f"network away, but {listed(small, 5)}. {advice if len(sizes) > 1 else ''}".strip()
        )
    # A single letter or a short number may well be both an ID and, by chance, a group or region.
    ids = map(str, [*study.subjects, *study.left_out])
    telling = {name for name in ids if len(name) > (4 if name.isdigit() else 1)}
    names = {"study": [study.name], "group": sizes, "view": study.views, "region": study.regions}
    for what, given in names.items():
        if shared := sorted(telling.intersection(given)):
            raise ValueError(
                f"The {what} name {shared[0]!r} is also a subject's ID, and no output may hold "
                f"one. Check that the files were understood, or rename the {what}."
            )
