"""A simulated cohort, in which the subtypes, the outliers and the group effect are known."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbtlib.arrays import Array, require_choice, require_number, require_whole
from cbtlib.data.morphology import morphological_networks, rescale_views
from cbtlib.data.study import Study, listed, require_room

VIEWS = ("thickness", "curvature", "area", "volume")
#: Shares of an attribute's variance: the person's overall level, their subtype, and noise.
OVERALL, SUBTYPE, NOISE = 0.2, 0.5, 0.3
#: An outlier has extra noise of this many standard deviations in every region.
OUTLIER_NOISE = 4.0


class SimulatedTables(NamedTuple):
    """What a simulated cohort's files would hold."""

    attributes: dict[str, pd.DataFrame]  #: view → subjects × regions
    participants: pd.DataFrame  #: group, age, subtype and outlier, by subject
    planted: tuple[str, ...]  #: the regions that carry the group effect


def simulate_tables(
    n_subjects: int | tuple[int, int] = 60,
    n_regions: int = 34,
    n_views: int = 4,
    *,
    effect: float = 1.0,
    planted: Sequence[str] | None = None,
    n_subtypes: int = 3,
    subtype_shares: Sequence[float] | None = None,
    outliers: float = 0.0,
    hemisphere: str = "lh",
    random_state: int = 0,
) -> SimulatedTables:
    """Draw the regional attributes of two groups, "A" and "B", from one fixed population.

    Each region has the mean and standard deviation that it has in the AOMIC cohort. Subtypes and
    outliers fall in the two groups at random, so only `effect` tells the groups apart.

    Parameters
    ----------
    n_subjects : int or pair of int
        Subjects in each group.
    n_regions, n_views : int
        The first 34 regions are the Desikan–Killiany ones, and the first four views are
        thickness, curvature, area and volume. Further ones are numbered.
    effect : float
        What is added to group B in the planted regions, in every view, in standard deviations
        of the region.
    planted : sequence of str, optional
        Names of the regions that carry the effect. By default five, spread over the list.
    n_subtypes : int
        Number of subtypes, each with its own pattern of high and low regions.
    subtype_shares : sequence of float, optional
        How common each subtype is in the population. By default they are equally common.
    outliers : float
        Share of the subjects whose measurements are very noisy, as after a failed scan.
    hemisphere : {"lh", "rh"}
        With one `random_state`, the two hemispheres belong to the same people.
    random_state : int
        Chooses the sample. The population, subtypes included, is the same for every seed.

    Examples
    --------
    >>> from cbtlib.data import simulate_tables
    >>> simulate_tables(n_subjects=5).attributes["thickness"].shape
    (10, 34)
    """
    sizes = _group_sizes(n_subjects)
    require_whole("n_regions", n_regions, 2)
    require_whole("n_views", n_views, 1)
    require_whole("n_subtypes", n_subtypes, 1)
    shares = np.ones(n_subtypes) if subtype_shares is None else np.array(subtype_shares, float)
    if shares.shape != (n_subtypes,) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise ValueError(f"subtype_shares needs {n_subtypes} shares ≥ 0, one for each subtype.")
    require_number("outliers", outliers, "[0, 1]")
    require_number("effect", effect, "(-inf, inf)")
    require_choice("hemisphere", hemisphere, ("lh", "rh"))
    regions, views, mean, spread = _norms(hemisphere, n_regions, n_views)
    planted = _planted_regions(planted, regions)

    n, side = sum(sizes), int(hemisphere == "rh")
    people = np.random.default_rng([random_state, 2])
    participants = pd.DataFrame(
        {
            "group": np.repeat(["A", "B"], sizes),
            "age": people.uniform(18, 35, n).round(1),
            "subtype": people.choice(n_subtypes, n, p=shares / shares.sum()),
            "outlier": people.permutation(n) < round(outliers * n),
        },
        index=pd.Index([f"sim-{s + 1:03d}" for s in range(n)], name="participant_id"),
    )
    scans = np.random.default_rng([random_state, side])
    patterns = _subtype_patterns(n_subtypes, n_regions, n_views, side)
    z = np.sqrt(OVERALL) * people.standard_normal((n, 1, n_views))
    z = z + np.sqrt(SUBTYPE) * patterns[participants["subtype"]]
    z += np.sqrt(NOISE) * scans.standard_normal(z.shape)
    failed = participants["outlier"].to_numpy()
    z[failed] += OUTLIER_NOISE * scans.standard_normal(z[failed].shape)
    z[sizes[0] :, np.isin(regions, planted)] += effect
    values = np.maximum(mean + spread * z, mean / 10)  # a thickness or an area stays positive
    attributes = {
        view: pd.DataFrame(values[..., v], participants.index, regions)
        for v, view in enumerate(views)
    }
    return SimulatedTables(attributes, participants, planted)


def simulate(
    n_subjects: int | tuple[int, int] = 60,
    n_regions: int = 34,
    n_views: int = 4,
    *,
    scale_views: bool = True,
    **design: Any,
) -> Study:
    """Simulate a study of two groups, "A" and "B", with networks built as for a real cohort.

    Parameters
    ----------
    n_subjects, n_regions, n_views, **design
        As in `cbtlib.data.simulate_tables`: `effect`, `planted`, `n_subtypes`, `subtype_shares`,
        `outliers`, `hemisphere` and `random_state`.
    scale_views : bool
        Divide each of several views by its mean edge weight, as `cbtlib.load` does.

    Examples
    --------
    >>> from cbtlib import simulate
    >>> study = simulate(n_subjects=(20, 10), effect=2, planted=["insula"])
    >>> study.networks.shape, study.planted
    ((30, 34, 34, 4), ('insula',))
    """
    require_room(sum(_group_sizes(n_subjects)), n_regions, n_views)
    attributes, people, planted = simulate_tables(n_subjects, n_regions, n_views, **design)
    values = np.stack(list(attributes.values()), axis=-1)
    networks = morphological_networks(values)
    scales = rescale_views(networks, scale_views)
    return Study(
        networks,
        subjects=people.index.to_numpy(str),
        regions=tuple(attributes["thickness"]),
        views=tuple(attributes),
        groups=people["group"].to_numpy(str),
        name="Simulated",
        hemisphere=design.get("hemisphere", "lh"),
        view_scales=scales,
        simulated=True,
        planted=planted,
        subtypes=people["subtype"].to_numpy(),
        outliers=people["outlier"].to_numpy(),
        participants=people,
        regional_values=values,
        kind="morphological",
    )


def _group_sizes(n_subjects: Any) -> tuple[int, int]:
    if np.shape(n_subjects) not in ((), (2,)):
        raise ValueError("n_subjects is one number, or a pair for the two groups.")
    first, second = np.broadcast_to(n_subjects, 2).tolist()
    require_whole("n_subjects", min(first, second), 0)
    require_whole("n_subjects, over both groups,", first + second, 1)
    return first, second


def _norms(side: str, n_regions: int, n_views: int) -> tuple[list[str], list[str], Array, Array]:
    """Names, means and spreads. Extra regions and views reuse those of the real ones."""
    norms = pd.read_csv(Path(__file__).with_name("norms.csv"), comment="#", index_col=(0, 1))
    norms = norms.loc[side]
    regions = [norms.index[i] if i < len(norms) else f"region{i + 1}" for i in range(n_regions)]
    views = [VIEWS[v] if v < len(VIEWS) else f"view{v + 1}" for v in range(n_views)]
    both = norms.to_numpy().reshape(len(norms), len(VIEWS), 2)
    both = both[np.ix_(np.arange(n_regions) % len(norms), np.arange(n_views) % len(VIEWS))]
    return regions, views, both[..., 0], both[..., 1]


def _planted_regions(planted: Sequence[str] | None, regions: list[str]) -> tuple[str, ...]:
    if planted is None:
        count = min(5, max(1, len(regions) // 4))
        return tuple(regions[(3 * k + 2) * len(regions) // (3 * count)] for k in range(count))
    names = (planted,) if isinstance(planted, str) else tuple(planted)
    if unknown := [name for name in names if name not in regions]:
        raise ValueError(f"Cannot plant in {listed(unknown)}: the regions are {listed(regions)}.")
    return names


def _subtype_patterns(n_subtypes: int, n_regions: int, n_views: int, side: int) -> Array:
    """(subtypes, regions, views), with mean 0 and variance 1 over the subtypes in every region."""
    shape = (n_views, n_regions, n_subtypes)
    patterns = np.random.default_rng([side, 0, 1]).standard_normal(shape).T
    patterns -= patterns.mean(axis=0)
    return patterns / patterns.std(axis=0) if n_subtypes > 1 else patterns
