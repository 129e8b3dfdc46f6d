"""What must hold of a study before a command writes anything about it."""

from collections import Counter

from cbtlib.data.study import Study, listed

#: Of two people, each could work out the other's network from their template.
SMALLEST_GROUP = 3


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
