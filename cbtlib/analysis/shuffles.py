"""Shuffles and resamples that respect sites and families, and the p-values that they give."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbtlib.analysis.covariates import column
from cbtlib.arrays import TIE, Array
from cbtlib.data.study import Study, listed


class Shuffler:
    """Knows who may trade places: people at one site, and whole families that are alike.

    Parameters
    ----------
    people : DataFrame
        A study's participants. Its columns ``site``, ``family`` and ``zygosity`` are used if it
        has them. Someone with no family is taken to have no relative in the study; with no site,
        refused.
    groups : array, optional
        The groups to be compared. They are refused if no site has subjects of two.

    Examples
    --------
    >>> import pandas as pd
    >>> from cbtlib.analysis.shuffles import Shuffler
    >>> shuffler = Shuffler(pd.DataFrame({"site": ["x", "x", "y", "y"]}))
    >>> shuffler.shuffles(range(3), seed=3)
    array([[0, 1, 2, 3],
           [0, 1, 3, 2],
           [1, 0, 2, 3]])
    >>> str(shuffler)
    'within each of 2 sites'
    """

    def __init__(self, people: pd.DataFrame, groups: Array | None = None) -> None:
        known = people.filter(["site", "family", "zygosity"]).dropna(axis="columns", how="all")
        self.sites = _site_numbers(known, groups)
        self.families = _family_numbers(known)
        self.n_sites, self.n_families = int(self.sites.max()) + 1, int(self.families.max()) + 1

        # A role is a site and a zygosity. People trade places only with others in their role.
        zygosities = _zygosity_numbers(known, self.families, groups)
        self.by_zygosity = bool(zygosities.any())
        self.roles = self.sites + self.n_sites * zygosities
        roles: list[list[int]] = [[] for _ in range(self.n_families)]
        for family, role in zip(self.families.tolist(), self.roles.tolist(), strict=True):
            roles[family].append(role)
        # A shuffle swaps families that have as many members in each role. A resample may change
        # the number of subjects, so it only keeps each family at the site of its first member.
        self.kinds = pd.factorize(np.array([str(sorted(own)) for own in roles]))[0]
        self.homes = np.array([own[0] % self.n_sites for own in roles])

        if groups is not None and _coincide(self.kinds[self.families], groups):
            raise ValueError(
                f"The groups {listed(np.unique(groups))} have no kind of family in common: they "
                "differ in their families' size, site or zygosity, so nobody can trade places. "
                "Keep one person from each family."
            )

    def __str__(self) -> str:
        rules = []
        if self.n_sites > 1:
            rules.append(f"within each of {self.n_sites} sites")
        if self.n_families < len(self.families):
            rules.append(f"with each of {self.n_families} families kept whole")
        return ", ".join(rules) or "freely"

    def of_shuffles(self) -> str:
        """How `shuffles` moves people, in words. Unlike a resample, it also minds zygosity."""
        alike = " and swapped only with families of like zygosity" if self.by_zygosity else ""
        return f"{self}{alike}"

    def shuffles(self, rows: range, seed: int) -> Array:
        """Rows of an endless table of orders of the subjects. Row 0 is the real order."""
        kinds, n = self.kinds[self.families], len(self.families)
        # Sorting by a kind plus a random fraction shuffles the families within each kind.
        places = kinds + _uniforms([seed], rows, self.n_families)[:, self.families]
        if self.n_families == n:
            drawn = places.argsort(axis=1)
        else:  # relatives share a place, and are shuffled among themselves too
            drawn = np.lexsort((self.roles + _uniforms([seed, 1], rows, n), places))
        unshuffled = np.lexsort((self.roles, self.families, kinds))
        orders = drawn[:, unshuffled.argsort()]
        if rows.start == 0:
            orders[0] = np.arange(n)
        return orders

    def signs(self, rows: range, seed: int) -> Array:
        """Rows of an endless table with a random 1 or -1 for each subject, shared by relatives."""
        heads = _uniforms([seed], rows, self.n_families) < 0.5
        return np.where(heads, 1, -1)[:, self.families]

    def resamples(self, rows: range, seed: int) -> Array:
        """Rows of an endless table of bootstrap resamples: how often each subject is taken."""
        by_site, sizes = self.homes.argsort(kind="stable"), np.bincount(self.homes)
        firsts = (sizes.cumsum() - sizes)[self.homes]
        steps = _uniforms([seed], rows, self.n_families) * sizes[self.homes]
        drawn = by_site[firsts + steps.astype(int)]
        counts = np.array([np.bincount(row, minlength=self.n_families) for row in drawn])
        return counts[:, self.families]


def _coincide(labels: Array, groups: Array) -> bool:
    """Whether everyone with the same label is in the same group."""
    return len(set(zip(labels, groups, strict=True))) == len(set(labels))


def _site_numbers(known: pd.DataFrame, groups: Array | None) -> Array:
    nowhere = np.zeros(len(known), int)
    if "site" not in known:
        return nowhere
    sites = column(known, "site")
    if groups is not None and np.array_equal(sites, groups):
        return nowhere  # the sites themselves are being compared
    if groups is not None and _coincide(sites, groups):
        raise ValueError(
            f"The groups {listed(np.unique(groups))} coincide with the sites: no site has "
            "subjects of two groups, so a difference between groups cannot be told from one "
            "between scanners. To compare the sites themselves, group by site."
        )
    return pd.factorize(sites)[0]


def _family_numbers(known: pd.DataFrame) -> Array:
    alone = np.arange(len(known))
    if "family" not in known:
        return alone
    numbers = pd.factorize(known["family"])[0]  # -1 where it is missing
    return pd.factorize(np.where(numbers < 0, -1 - alone, numbers))[0]


def _zygosity_numbers(known: pd.DataFrame, families: Array, groups: Array | None) -> Array:
    """0 where zygosity is unknown or cannot matter, as for a twin whose sibling is absent."""
    if "zygosity" not in known:
        return np.zeros(len(known), int)
    numbers = pd.factorize(known["zygosity"])[0] + 1
    if groups is not None and np.array_equal(known["zygosity"].astype(str), groups):
        return np.zeros(len(known), int)  # the kinds of twin themselves are being compared
    has_relatives = np.bincount(families)[families] > 1
    return numbers * has_relatives


def _uniforms(seed: list[int], rows: range, width: int) -> Array:
    """Rows of one endless random table, the same whoever asks and in whatever batches."""
    bits = np.random.PCG64(seed)
    bits.advance(rows.start * width)
    return np.random.Generator(bits).random((len(rows), width))


class Pair(NamedTuple):
    """Two groups of a study that are to be compared."""

    group: str
    other: str
    subjects: Array  #: the positions of both groups' subjects in the study
    in_first: Array  #: whether each of those is in `group`
    shuffler: Shuffler


def pairs_of(study: Study, groups: Sequence[str] | None) -> list[Pair]:
    """Every pair of the chosen `groups`; by default, of all the study's."""
    present = np.unique(study.groups).tolist()
    chosen = present if groups is None else [str(group) for group in np.ravel(groups)]
    are_distinct = len(set(chosen)) == len(chosen)
    if len(chosen) < 2 or not are_distinct or not set(chosen) <= set(present):
        raise ValueError(
            f"Cannot compare the groups {chosen}: two or more different ones are needed, and the "
            f"study has {present}. To define groups, load it with group_by (--group-by)."
        )
    pairs = []
    for group, other in combinations(chosen, 2):
        subjects = np.flatnonzero(np.isin(study.groups, [group, other]))
        labels = study.groups[subjects]
        shuffler = Shuffler(study.participants.iloc[subjects], labels)
        pairs.append(Pair(group, other, subjects, labels == group, shuffler))
    return pairs


def pooled(labels: list[dict[str, str]], tables: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Several labelled tests' tables as one, with ``p_adjusted`` multiplied by their number."""
    labelled = zip(labels, tables, strict=True)
    frames = [pd.DataFrame(label | table, copy=False) for label, table in labelled]
    table = pd.concat(frames, ignore_index=True)
    table["p_adjusted"] = np.minimum(len(frames) * table.p_adjusted, 1)
    return table


def region_tests(scores: Array, tie: float = TIE) -> dict[str, Array]:
    """Judge scores of shape (labellings, regions), where row 0 is the real labelling.

    Each region is standardised, so that noisy ones do not hide quiet ones. The real labelling
    counts like any other in this, and that symmetry keeps the p-values valid. Numbers within
    `tie` of each other differ only by rounding.
    """
    mean, spread = scores.mean(axis=0), scores.std(axis=0)
    z = (scores - mean) / np.where(spread > tie * mean, spread, np.inf)
    return {
        "score": scores[0],
        "expected": scores[1:].mean(axis=0),
        "z": z[0],
        "p": np.mean(z >= z[0] - tie, axis=0),
        "p_adjusted": step_down(z, tie),
    }


def step_down(statistics: Array, tie: float = TIE) -> Array:
    """Family-wise p-values from (labellings, regions), where row 0 is the real labelling.

    Each region is compared with the largest shuffled statistic among itself and the regions
    that rank below it (Westfall and Young 1993).

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.analysis.shuffles import step_down
    >>> step_down(np.array([[5, 2], [6, 1], [3, 0], [4, 1]]))
    array([0.5, 0.5])
    """
    order = np.argsort(statistics[0], kind="stable")
    largest = np.maximum.accumulate(statistics[:, order], axis=1)
    p = np.mean(largest >= largest[0] - tie, axis=0)
    # A region's p-value may not be smaller than that of one which ranks above it.
    in_step = np.maximum.accumulate(p[::-1])[::-1]
    return in_step[np.argsort(order)]
