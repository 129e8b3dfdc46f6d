"""Where two groups' networks differ: by edge, by region, and by connected set of edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cbtlib._runtime import parallel
from cbtlib._runtime.limits import require_memory
from cbtlib.analysis.covariates import Covariates, covariate_names
from cbtlib.analysis.linear_model import (
    SINGLE_TIE,
    GroupModel,
    components_of,
    lowered,
    shuffled_statistics,
)
from cbtlib.analysis.shuffles import Pair, pairs_of, pooled, region_tests
from cbtlib.arrays import Array, blocks, require_number, require_whole
from cbtlib.data.study import Study, all_checked

Columns = dict[str, Array]
EFFECTS = ("difference", "d", "t")


@dataclass(frozen=True, repr=False)
class GroupDifference:
    """What `group_difference` found. Printing it gives the counts, and how they were got.

    Every table has ``group``, ``other`` and ``hemisphere``, and a ``p_adjusted`` that is
    family-wise over the whole table. A positive effect means larger weights in ``group``.

    Attributes
    ----------
    edges : DataFrame
        A row per ``view`` and pair of ``region`` and ``to``. It has the adjusted ``difference``
        in the files' units, Cohen's ``d``, ``t``, the edge's own ``p``, the false-discovery
        ``q``, and the number of its ``component`` (0 for none).
    regions : DataFrame
        A row per ``region``. Its ``score`` is the share of variance that the groups explain,
        averaged over its edges and views; ``expected``, ``z`` and ``p`` are as in
        `permutation_test`, and ``q`` as above. ``difference``, ``d`` and ``t`` describe the mean
        of its edges in the ``view`` where they differ most. ``value_d`` is Cohen's d of the
        region's own value in that view, such as its thickness, if the study has such values.
    components : DataFrame
        A row per ``component``, a connected set of edges beyond the threshold in one ``view``.
        It has ``n_edges``, of which ``n_positive`` are larger in ``group``, and ``n_regions``.
    notes : tuple of str
        Who was compared, with which covariates, and how they were shuffled.
    settings : dict
        The number of permutations, the threshold and the seed.
    studies : list of Study
        What was tested.
    """

    edges: pd.DataFrame
    regions: pd.DataFrame
    components: pd.DataFrame
    notes: tuple[str, ...]
    settings: dict[str, Any]
    studies: list[Study]

    def __repr__(self) -> str:
        tables = {name: getattr(self, name) for name in ("edges", "regions", "components")}
        counts = [f"{(t.p_adjusted <= 0.05).sum()} of {len(t)} {n}" for n, t in tables.items()]
        return "\n".join([*self.notes, f"Significant at 5%, family-wise: {', '.join(counts)}."])


def group_difference(
    study: Study | Sequence[Study],
    covariates: Covariates = (),
    groups: Sequence[str] | None = None,
    n_permutations: int = 5000,
    threshold: float = 3.1,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> GroupDifference:
    """Test where groups' networks differ, allowing for covariates, sites and families.

    Each edge of each view gets a linear model of its weight on the group and the covariates.
    What the covariates leave is shuffled (Freedman and Lane 1983; Winkler et al. 2014), within
    sites and with families kept whole. All edges, views and hemispheres are corrected together.
    The test of components is the network-based statistic (Zalesky et al. 2010).

    Parameters
    ----------
    study : Study, or a list with one for each hemisphere
        Of a list, the subjects who are in every study are used.
    covariates : list of str
        Columns of ``study.participants``. If there are several sites, the site is always one.
    groups : list of str, optional
        The groups to compare, by default all. With more than two, every pair is tested, and
        ``p_adjusted`` is multiplied by the number of pairs.
    n_permutations : int
        The smallest possible p-value is 1 / (`n_permutations` + 1).
    threshold : float
        The size of t, of either sign, beyond which edges form components. Choose it beforehand.
    n_jobs : int
        Worker processes; -1 uses every core. The results do not depend on it.
    random_state : int
        Seed of the shuffles.

    Examples
    --------
    >>> import cbtlib
    >>> study = cbtlib.simulate(n_subjects=30, effect=2, planted=["insula"])
    >>> found = cbtlib.group_difference(study, n_permutations=199)
    >>> found.regions.loc[found.regions.z.idxmax(), ["region", "p_adjusted"]].to_dict()
    {'region': 'insula', 'p_adjusted': 0.005}
    """
    require_whole("n_permutations", n_permutations)
    require_whole("random_state", random_state, 0)
    require_number("threshold", threshold)
    studies, notes = _aligned(study)
    pairs, tables = pairs_of(studies[0], groups), []
    settings = {"n_permutations": n_permutations, "threshold": threshold, "seed": random_state}
    for pair in pairs:
        people = studies[0].participants.iloc[pair.subjects]
        names = covariate_names(people, ["site"] if pair.shuffler.n_sites > 1 else [], covariates)
        model = GroupModel(people, names, pair.in_first)
        tables.append(_test(studies, pair, model, n_permutations, threshold, n_jobs, random_state))
        notes.append(
            f"The difference is {pair.group} ({pair.in_first.sum()} subjects) minus {pair.other} "
            f"({(~pair.in_first).sum()}), adjusted for {', '.join(names) or 'nothing'}; subjects "
            f"were shuffled {pair.shuffler}."
        )
    if n_permutations + 1 < 20 * len(pairs):
        notes.append(f"With only {n_permutations} permutations, nothing can be significant at 5%.")

    edges, regions, components = (pooled(pairs, each) for each in zip(*tables, strict=True))
    edges["q"], regions["q"] = (stats.false_discovery_control(t.p) for t in (edges, regions))
    return GroupDifference(edges, regions, components, tuple(notes), settings, studies)


def _aligned(given: Study | Sequence[Study]) -> tuple[list[Study], list[str]]:
    """The hemispheres with the same subjects in the same order, and a note if any were dropped."""
    aligned, notes = all_checked(given, "group_difference"), []
    if len({study.hemisphere for study in aligned}) < len(aligned):
        raise ValueError("The studies must be different hemispheres of one cohort.")
    if not all(np.array_equal(study.subjects, aligned[0].subjects) for study in aligned):
        ids = [set(study.subjects) for study in aligned]
        if not (shared := sorted(set.intersection(*ids))):
            raise ValueError("The hemispheres have no subject in common.")
        aligned = [study[pd.Index(study.subjects).get_indexer(shared)] for study in aligned]
        if n_lone := len(set.union(*ids)) - len(shared):
            notes.append(f"Subjects with only one hemisphere ({n_lone}) were left out.")
    if not all(np.array_equal(study.groups, aligned[0].groups) for study in aligned):
        raise ValueError("The hemispheres must put each subject in the same group.")
    return aligned, notes


def _test(
    studies: list[Study],
    pair: Pair,
    model: GroupModel,
    n_permutations: int,
    threshold: float,
    n_jobs: int | None,
    seed: int,
) -> tuple[Columns, Columns, Columns]:
    """The tables of edges, regions and components for one pair of groups."""
    nodes, ends, effects, residuals = _fit(studies, pair.subjects, model)
    regions = pd.factorize(nodes["hemisphere"] + " " + nodes["region"])[0]
    n_rows, size = n_permutations + 1, int(np.clip(2**25 // len(ends), 20, 250))
    require_memory(n_rows * (40 * len(regions) + len(ends) / size), f"{n_rows - 1} permutations")
    r2, cut = (t**2 / (t**2 + model.freedom) for t in (effects[:, 2], threshold))
    shared = (seed, pair.shuffler, model.basis, residuals, r2, ends, regions, cut)
    tasks = [(range(n_rows)[start : start + size], *shared) for start in range(0, n_rows, size)]
    batches = parallel.run(shuffled_statistics, tasks, n_jobs, "Shuffling", cache=False)
    reached, largest, sums, most = map(np.concatenate, zip(*batches, strict=True))

    # Components are numbered from 1, the largest first. An edge that is in none has 0.
    *_, inverse, sizes = np.unique_all(components_of(ends[r2 > cut]))
    label = np.zeros(len(ends), int)
    label[r2 > cut] = np.argsort(-sizes, kind="stable").argsort()[inverse] + 1
    edges = {
        **{name: nodes[name][ends[:, 0]] for name in ("hemisphere", "view", "region")},
        "to": nodes["region"][ends[:, 1]],
        **dict(zip(EFFECTS, effects.T, strict=True)),
        "p": reached.sum(axis=0) / n_rows,
        "p_adjusted": _share_reaching(largest, lowered(r2)),
        "component": label,
    }

    inside = [np.flatnonzero(label == number + 1) for number in range(len(sizes))]
    firsts, sizes = [some[0] for some in inside], np.sort(sizes)[::-1]
    components = {
        **{name: edges[name][firsts] for name in ("component", "hemisphere", "view")},
        "n_edges": sizes,
        "n_positive": np.array([np.sum(edges["t"][some] > 0) for some in inside], int),
        "n_regions": np.array([len(np.unique(ends[some])) for some in inside], int),
        "p_adjusted": _share_reaching(most, sizes),
    }

    # A region is described by the one of its nodes whose edges differ most.
    ranked = np.argsort(-np.bincount(ends.ravel(), r2.repeat(2)).round(9), kind="stable")
    clearest = ranked[np.unique(regions[ranked], return_index=True)[1]]
    tested = region_tests(sums / np.bincount(regions[ends].ravel()), 10 * SINGLE_TIE)
    return edges, {name: values[clearest] for name, values in nodes.items()} | tested, components


def _fit(
    studies: list[Study], who: Array, model: GroupModel
) -> tuple[Columns, Array, Array, Array]:
    """Fit the model to every edge, and to every node: one region in one view of one hemisphere.

    Gives the nodes' names and effects; then each edge's two nodes, its effects and its residuals.
    """
    n_edges = sum(len(s.views) * len(s.regions) * (len(s.regions) - 1) // 2 for s in studies)
    require_memory(n_edges * (4 * len(who) + 250), f"Testing {n_edges} edges")
    residuals, done = np.empty((n_edges, len(who)), np.float32), 0
    names: list[tuple[str, str, str]] = []
    ends, edge_effects, node_effects = [], [], []
    for study in studies:
        rows, columns = np.triu_indices(len(study.regions), k=1)
        for v, view in enumerate(study.views):
            networks, scale = study.networks[..., v], study.view_scales[v : v + 1] or 1.0
            for some in blocks(len(rows), len(who)):
                weights = networks[who, rows[some, None], columns[some, None]] * scale
                effects, residuals[done : done + len(weights)] = model.fit(weights)
                edge_effects.append(effects)
                done += len(weights)
            mean_edges = networks.sum(axis=2)[who].T * scale / (len(study.regions) - 1)
            value_d = np.full(len(study.regions), np.nan)
            if study.regional_values is not None:
                value_d = model.fit(study.regional_values[who, :, v].T)[0][:, 1]
            node_effects.append(np.c_[model.fit(mean_edges)[0], value_d])
            ends.append(len(names) + np.c_[rows, columns])
            names += product([study.hemisphere], [view], study.regions)
    nodes = dict(zip(("hemisphere", "view", "region"), np.array(names, object).T, strict=True))
    nodes |= dict(zip((*EFFECTS, "value_d"), np.vstack(node_effects).T, strict=True))
    return nodes, np.vstack(ends), np.vstack(edge_effects), residuals


def _share_reaching(maxima: Array, real: Array) -> Array:
    """For each real statistic, the share of the labellings whose maximum is at least as large."""
    return (len(maxima) - np.searchsorted(np.sort(maxima), real)) / len(maxima)
