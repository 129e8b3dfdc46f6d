"""Three designs on one engine: groups, a number, and two scans of the same people."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cbtlib.analysis.covariates import Covariates, Design, column, heading, is_grouping, rank
from cbtlib.analysis.engine import Settings, Tables, run_test
from cbtlib.analysis.linear_model import Model
from cbtlib.analysis.measurements import Changes, Layout, Measurements
from cbtlib.analysis.null import Null
from cbtlib.analysis.results import LEVEL, GroupDifference
from cbtlib.analysis.shuffles import Shuffler, pairs_of, pooled
from cbtlib.analysis.terms import parsed
from cbtlib.arrays import Array, require_number, require_whole
from cbtlib.data.study import Study, all_checked, listed, repeats

Studies = Study | Sequence[Study]
#: What an association's tables call the effects.
SLOPES = {
    "difference": "slope",
    "d": "r",
    "d_low": "r_low",
    "d_high": "r_high",
    "value_d": "value_r",
}


def group_difference(
    study: Studies,
    covariates: Covariates = (),
    groups: Sequence[str] | None = None,
    n_permutations: int = 5000,
    threshold: float = 3.1,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> GroupDifference:
    """Test where groups differ on average, allowing for covariates, sites and families.

    Each edge and each regional value of each view gets a linear model on the group and the
    covariates. The statistic is Welch's t, so that one group may vary more than the other. What
    the covariates leave is shuffled (Freedman and Lane 1983; Winkler et al. 2014), within sites
    and with families kept whole. All views and hemispheres are corrected together. The test of
    components is the network-based statistic (Zalesky et al. 2010).

    Parameters
    ----------
    study : Study, or a list with one for each hemisphere
        Of a list, the subjects who are in every study are used.
    covariates : list of str
        Columns of ``study.participants``. If there are several sites, the site is always one.
        A number gets a smooth curve; text, and whole numbers with few, repeated values, are
        categories. ``name:category``, ``name:number`` or ``name:line`` states the reading.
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
    >>> found.values.loc[found.values.t.abs().idxmax(), ["region", "p_adjusted"]].to_dict()
    {'region': 'insula', 'p_adjusted': 0.005}
    """
    settings = _settings(n_permutations, threshold, random_state)
    studies, notes = _aligned(study, "group_difference")
    results, labels = [], []
    for pair in pairs_of(studies[0], groups):
        people = studies[0].participants.iloc[pair.subjects]
        tested = 1.0 * pair.in_first
        design = _design(people, covariates, tested, "the groups", pair.shuffler)
        model = Model(design.matrix(people), tested, pair.shuffler.families)
        sides = [Measurements.of(side, pair.subjects) for side in studies]
        results.append(run_test(sides, Null(model, pair.shuffler), settings, n_jobs))
        labels.append({"group": pair.group, "other": pair.other})
        notes.append(
            f"The difference is {pair.group} ({pair.in_first.sum()} subjects) minus {pair.other} "
            f"({(~pair.in_first).sum()}), {_how(design, pair.shuffler)}"
        )
    return _found(_joined(labels, results), notes, settings, studies, "groups")


def association(
    study: Studies,
    variable: str,
    covariates: Covariates = (),
    n_permutations: int = 5000,
    threshold: float = 3.1,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> GroupDifference:
    """Test what rises or falls with a number, such as age or a symptom score.

    This is `group_difference` with the slope on `variable` in place of the groups' difference,
    and the other parameters are the same. The statistic is the ordinary t, and the shuffles let the
    spread change smoothly with the variable. The study's groups are not used: name their column
    among the covariates, or pass one group's subjects.

    Parameters
    ----------
    study : Study, or a list with one for each hemisphere
    variable : str
        A column of ``study.participants`` that holds a number for everyone.

    Examples
    --------
    >>> import cbtlib
    >>> study = cbtlib.simulate(n_subjects=20)
    >>> study.participants["score"] = study.regional_values[:, 3, 0].round(1)
    >>> values = cbtlib.association(study, "score", n_permutations=199).values
    >>> values.region[values.r.idxmax()] == study.regions[3]
    True
    """
    settings = _settings(n_permutations, threshold, random_state)
    studies, notes = _aligned(study, "association")
    people = studies[0].participants
    name = heading(people, variable)
    tested = _amounts(people, name)
    shuffler = Shuffler(people)
    design = _design(people, covariates, tested, f"the variable {name!r}", shuffler)
    model = Model(design.matrix(people), tested, shuffler.families, is_number=True)
    sides = [Measurements.of(side) for side in studies]
    result = run_test(sides, Null(model, shuffler), settings, n_jobs)

    how = _how(design, shuffler)
    notes.append(f"The slope is per unit of {name} ({len(people)} subjects), {how}")
    groups = studies[0].groups
    if len(set(groups)) > 1 and not any(is_grouping(people, n, groups) for n in design.terms):
        notes.append(f"The groups {listed(np.unique(groups))} were pooled, with no term for them.")
    tables = _joined([{"variable": name}], [result])
    tables = {kind: table.rename(columns=SLOPES) for kind, table in tables.items()}
    return _found(tables, notes, settings, studies, "association")


def paired_difference(
    before: Studies,
    after: Studies,
    n_permutations: int = 5000,
    threshold: float = 3.1,
    n_jobs: int | None = 1,
    random_state: int = 0,
    names: tuple[str, str] = ("before", "after"),
) -> GroupDifference:
    """Test what changed between two scans of the same people: `after` minus `before`.

    People are matched by their IDs, and regions and views by their names. Each person is their
    own control, so there are no covariates. The statistic is the paired t, and d is the mean
    change in units of the changes' standard deviation. A shuffle swaps the two scans of some
    people, and of all their relatives. The other parameters are as in `group_difference`.

    Parameters
    ----------
    before, after : Study, or a list with one for each hemisphere
    names : (str, str)
        What the tables and notes call the two scans.

    Examples
    --------
    >>> import cbtlib
    >>> before = cbtlib.simulate(n_subjects=10)
    >>> after = before.with_values(0.98 * before.regional_values)
    >>> values = cbtlib.paired_difference(before, after, n_permutations=199).values
    >>> bool((values.difference < 0).all() and (values.p_adjusted <= 0.05).all())
    True
    """
    settings = _settings(n_permutations, threshold, random_state)
    other, group = names
    earlier, earlier_notes = _aligned(before, "paired_difference")
    later, later_notes = _aligned(after, "paired_difference")
    if len(earlier) != len(later):
        raise ValueError("Both scans need the same hemispheres. Load both in the same way.")
    first, second = _in_both(earlier[0].subjects, later[0].subjects)
    n_lone = len(earlier[0].subjects) + len(later[0].subjects) - 2 * len(first)
    studies = [side[first] for side in earlier] if n_lone else earlier

    sides = []
    by_side = {side.hemisphere: side for side in later}
    for side in studies:
        again = by_side.get(side.hemisphere, later[0])
        regions, views = Layout.of(side).matched(again, "first scan", "second scan")
        sides.append(Changes(Measurements.of(side), Measurements(again, second, regions, views)))
    shuffler = Shuffler(studies[0].participants.filter(["family"]))
    no_covariates = np.empty((len(first), 0))
    model = Model(no_covariates, np.ones(len(first)), shuffler.families)
    result = run_test(sides, Null(model, shuffler, paired=True), settings, n_jobs)

    notes = [f"{other}: {note}" for note in earlier_notes]
    notes += [f"{group}: {note}" for note in later_notes]
    if n_lone:
        notes.append(f"Subjects with only one of the two scans ({n_lone}) were left out.")
    swapped = "each subject's two scans were swapped at random"
    if shuffler.n_families < len(first):
        swapped += f", together within each of {shuffler.n_families} families"
    notes.append(f"The difference is {group} minus {other} in {len(first)} subjects; {swapped}.")
    tables = _joined([{"group": group, "other": other}], [result])
    return _found(tables, notes, settings, studies, "paired")


def _settings(n_permutations: int, threshold: float, random_state: int) -> Settings:
    require_whole("n_permutations", n_permutations)
    require_whole("random_state", random_state, 0)
    require_number("threshold", threshold)
    return Settings(n_permutations, threshold, random_state)


def _aligned(given: Studies, who: str) -> tuple[list[Study], list[str]]:
    """The hemispheres with the same subjects in the same order, and a note if any were dropped."""
    aligned, notes = all_checked(given, who), []
    if len({study.hemisphere for study in aligned}) < len(aligned):
        raise ValueError("The studies must be different hemispheres of one cohort.")
    if not all(np.array_equal(study.subjects, aligned[0].subjects) for study in aligned):
        ids = [set(study.subjects) for study in aligned]
        shared = sorted(set.intersection(*ids))
        if not shared:
            raise ValueError("The hemispheres have no subject in common.")
        aligned = [study[pd.Index(study.subjects).get_indexer(shared)] for study in aligned]
        n_lone = len(set.union(*ids)) - len(shared)
        if n_lone:
            notes.append(f"Subjects with only one hemisphere ({n_lone}) were left out.")
    if not all(np.array_equal(study.groups, aligned[0].groups) for study in aligned):
        raise ValueError("The hemispheres must put each subject in the same group.")
    return aligned, notes


def _in_both(earlier: Array, later: Array) -> tuple[Array, Array]:
    """The positions in each list of the IDs that both have."""
    twice = repeats(earlier) or repeats(later)
    if twice:
        raise ValueError(f"Scans are paired by ID, but one study has {listed(twice)} twice.")
    found = pd.Index(later).get_indexer(pd.Index(earlier))
    first = np.flatnonzero(found >= 0)
    if len(first) < 3:
        raise ValueError(
            f"A paired test needs three people with both scans, but found {len(first)}. The first "
            f"scans have the IDs {listed(earlier, 3)}, and the second {listed(later, 3)}."
        )
    return first, found[first]


def _amounts(people: pd.DataFrame, name: str) -> Array:
    """The variable of an association, refused unless it is a number that varies."""
    values = column(people, name)
    numbers = parsed(values)
    words = np.unique(values[~np.isfinite(numbers)])
    if len(words):
        raise ValueError(
            f"The variable {name!r} must be a number, but found {listed(words)}. To compare "
            "categories, load the study with group_by (--group-by) and test the groups."
        )
    if numbers.min() == numbers.max():
        raise ValueError(f"The variable {name!r} is constant: it is {values[0]} for everyone.")
    return numbers - numbers.mean()


def _design(
    people: pd.DataFrame, covariates: Covariates, tested: Array, what: str, shuffler: Shuffler
) -> Design:
    """The design of the covariates, refused if it gives the `tested` column away."""
    site = ["site"] if shuffler.n_sites > 1 else []
    design = Design.learn(people, site, covariates)
    if site and design.numbers(people).keys() & {"site"}:
        raise ValueError("The site can only be a category: subjects are shuffled within it.")
    names = list(design.terms)
    for last, name in enumerate(names):
        so_far = Design({n: design.terms[n] for n in names[: last + 1]}).matrix(people)
        if rank(np.c_[so_far, tested]) == rank(so_far):
            given = f", given {listed(names[:last])}" if last else ""
            raise ValueError(
                f"The covariate {name!r} is collinear with {what}{given}: their effects cannot be "
                f"told apart. Leave it out.{design.hint(name)}"
            )
    return design


def _how(design: Design, shuffler: Shuffler) -> str:
    adjusted = f"adjusted for {design}" if design.terms else "with no covariates"
    return f"{adjusted}; subjects were shuffled {shuffler.of_shuffles()}."


def _joined(labels: list[dict[str, str]], results: list[Tables]) -> dict[str, pd.DataFrame]:
    """Each table for all the contrasts together, with the false-discovery rates over them."""
    tables = {}
    for kind in Tables._fields:
        table = pooled(labels, [getattr(result, kind) for result in results])
        if "p" in table:
            table["q"] = stats.false_discovery_control(table.p)
        tables[kind] = table
    return tables


def _found(
    tables: dict[str, Any], notes: list[str], settings: Settings, studies: list[Study], design: str
) -> GroupDifference:
    n_contrasts = len(tables["regions"]) // sum(len(study.regions) for study in studies)
    if n_contrasts / (settings.n_permutations + 1) > LEVEL:
        notes.append(
            f"With only {settings.n_permutations} permutations, nothing can be significant at 5%."
        )
    return GroupDifference(
        **tables, notes=tuple(notes), settings=settings._asdict(), studies=studies, design=design
    )
