"""What a template should share with new subjects, and the contests that the advice rests on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cbtlib import methods, metrics
from cbtlib._runtime import parallel
from cbtlib.arrays import Matrix, Networks
from cbtlib.data import Study
from cbtlib.evaluation.centeredness import correlation
from cbtlib.evaluation.comparison import Comparison, compare
from cbtlib.evaluation.fitting import SINGLE_VIEW
from cbtlib.evaluation.panels import AS_IS, best_scale
from cbtlib.evaluation.ranking import standings


class Purpose(NamedTuple):
    best: str  #: what the best template is, as in "the mean was ..."
    criterion: str
    where: dict[str, Any]


PURPOSES = {
    "typical": Purpose("nearest to new subjects", "centeredness", {}),
    "efficiency": Purpose("most like new subjects in global efficiency", "global_topology", {}),
    "regions": Purpose("most like new subjects in its regions' centralities", "node_topology", {}),
    "density": Purpose(
        "most like new subjects in density", "global_topology", {"measure": "density"}
    ),
}
#: Strength and global efficiency are always measured. The rest would be slow on large networks.
SETTINGS = {"measures": ["eigenvector", "betweenness", "density"], "resolutions": []}


def _named(*names: str) -> dict[str, methods.TemplateEstimator]:
    return {name: methods.by_name(name)() for name in names}


_AVERAGES = _named("Mean", "Median", "Geometric median", "Rank-matched")
_AVERAGES["Rank-matched, balanced"] = methods.RankMatched(balance=True)
_PER_VIEW = {f"{name} per view": methods.PerView(method) for name, method in _AVERAGES.items()}
_DIFFUSING = _named("SNF", "NAG-FS", "SM-netFusion", "SCA", "netNorm", "MVCF-Net")
_FUSING = _named("SCA", "netNorm", "MVCF-Net", "cMGI-Net", "DGN")
_CONSENSUS = _named("Consensus") | {"Consensus, by consistency": methods.Consensus("consistency")}

#: The methods that enter the contest on each kind of network, by their names in tables.
ENTRANTS = {
    "signed": _AVERAGES | _named("Fisher mean", "Riemannian mean"),
    "functional": _DIFFUSING | _AVERAGES | _named("Fisher mean", "Consensus"),
    "structural": _DIFFUSING | _AVERAGES | _CONSENSUS,
    "morphological": _FUSING | _AVERAGES | _PER_VIEW,
}


def contest(study: Study, entrants: Mapping[str, Any], n_folds: int = 5) -> pd.DataFrame:
    """Cross-validate the entrants, and return their `places` for every purpose.

    Paths need non-negative weights, so signed networks are judged by distance alone.
    """
    task = (study, dict(entrants), n_folds)
    (found,) = parallel.run(_contest, [task], description="Comparing", carried=True)
    return found


def _contest(study: Study, entrants: dict[str, Any], n_folds: int) -> pd.DataFrame:
    purposes = ["typical"] if study.networks.min() < 0 else list(PURPOSES)
    criteria = [PURPOSES[purpose].criterion for purpose in purposes]
    result = compare(study, entrants, criteria, n_folds, settings=SETTINGS)
    return places(result, purposes).assign(kind=study.kind)


def places(result: Comparison, purposes: Sequence[str]) -> pd.DataFrame:
    """`standings` for each ``purpose``, of the templates as they come, on all of the views."""
    frames = []
    for purpose in purposes:
        _, criterion, where = PURPOSES[purpose]
        frames.append(standings(result, criterion, AS_IS, **where).assign(purpose=purpose))
    found = pd.concat(frames, ignore_index=True)
    if len(result.studies[0].views) == 1:
        return found
    return found[found.family != SINGLE_VIEW].reset_index(drop=True)


def one_split(
    templates: Mapping[str, Matrix], training: Networks, held_out: Networks
) -> pd.DataFrame:
    """Held-out distances, and the correlation with the mean, of templates fitted to `training`."""
    mean = training.mean(axis=(0, 3))
    rows = {}
    for name, template in templates.items():
        rescaled = template * best_scale(template, training)
        rows[name] = {
            "Distance": metrics.centeredness(template, held_out),
            "Rescaled": metrics.centeredness(rescaled, held_out),
            "Correlation": float(correlation(template, mean)),
        }
    return pd.DataFrame(rows).T.rename_axis("Method")
