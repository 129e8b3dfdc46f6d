"""How sure is a template, and do two groups' templates really differ?"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from cbtlib._runtime.limits import require_memory
from cbtlib.analysis.shuffles import Shuffler, pairs_of, pooled, region_tests
from cbtlib.arrays import TIE, Array, Matrix, as_networks, from_upper, require_number, require_whole
from cbtlib.data.study import Study, one_checked
from cbtlib.evaluation.fitting import estimator_for, fit_template, views_for
from cbtlib.evaluation.resampling import Refit, Refitter


class _Matrices(NamedTuple):
    template: Matrix
    low: Matrix
    high: Matrix
    standard_error: Matrix


class Intervals(_Matrices):
    """What `bootstrap` found: ``template``, ``low``, ``high`` and ``standard_error``, in order."""

    resampled = "freely"  #: how the subjects were drawn, in words


def bootstrap(
    estimator: Any,
    networks: Study | ArrayLike,
    n_resamples: int = 2000,
    level: float = 0.95,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> Intervals:
    """Confidence intervals for each edge of a template, by resampling whole subjects.

    These are expanded percentile intervals (Hesterberg 2015): plain percentiles are too narrow
    in a small cohort. Each holds for one edge, not for all at once, and is for the template that
    this estimator would give in the population. Coverage is close to `level` for the mean. It is
    a few points lower for a median over several views, and unknown for methods that cluster or
    select subjects, which are sensitive to the repeated subjects in a resample.

    Parameters
    ----------
    estimator : estimator or str
        Anything with ``fit`` and ``template_``, or the name of a built-in method.
    networks : Study, or array of shape (subjects, regions, regions, views)
        Of a study, such as ``study[study.groups == "A"]``, whole families are drawn, within each
        site. An array's subjects are taken to be unrelated. Three axes mean one view.
    n_resamples : int
        The estimator is fitted this many times.
    level : float
        The intended coverage, between 0 and 1.
    n_jobs : int
        Worker processes; -1 uses every core. The results do not depend on it.
    random_state : int
        Seed of the resamples.

    Returns
    -------
    Intervals
        The matrices ``template``, ``low``, ``high`` and ``standard_error``, and ``resampled``.

    Examples
    --------
    >>> import cbtlib
    >>> found = cbtlib.bootstrap("mean", cbtlib.simulate(n_subjects=10))
    >>> bool(found.low[0, 1] < found.template[0, 1] < found.high[0, 1])
    True
    """
    require_whole("n_resamples", n_resamples, 2)
    require_whole("random_state", random_state, 0)
    require_number("level", level, "(0, 1)")
    estimator = estimator_for(estimator)
    if isinstance(networks, Study):
        views = views_for(estimator, networks)
        people, networks = networks.participants, networks.checked().networks[..., views]
    else:
        networks = as_networks(networks)
        people = pd.DataFrame(index=range(len(networks)))
    shuffler = Shuffler(people)
    if shuffler.n_families <= shuffler.n_sites:
        raise ValueError("The bootstrap needs at least two subjects, unrelated and at one site.")

    template = fit_template(estimator, networks)
    require_memory(n_resamples * template.nbytes, f"Keeping {n_resamples} templates")
    refitter = Refitter(estimator, networks, np.arange(len(networks)), slice(None))
    edges = refitter.run(_bootstrapped, n_resamples, n_jobs, random_state, shuffler)
    error = edges.std(axis=0, ddof=1)
    tail = expanded_tail(level, shuffler.n_families, shuffler.n_sites)
    edges.sort(axis=0)  # quantiles of sorted values are several times quicker to find
    low, high = np.quantile(edges, [tail, 1 - tail], axis=0, overwrite_input=True)
    found = Intervals(template, *(from_upper(each).T for each in (low, high, error)))
    found.resampled = str(shuffler)
    return found


def expanded_tail(level: float, n_subjects: int, n_sites: int = 1) -> float:
    """The share to cut from each end of the resamples, to match a t interval on normal data.

    Examples
    --------
    >>> from cbtlib.evaluation.uncertainty import expanded_tail
    >>> round(expanded_tail(0.95, 5), 4), round(expanded_tail(0.95, 80), 4)
    (0.001, 0.0226)
    """
    freedom = n_subjects - n_sites
    t = special.stdtrit(freedom, (1 - level) / 2)
    return float(special.ndtr(t * np.sqrt(n_subjects / freedom)))


def _bootstrapped(rows: range, seed: int, shuffler: Shuffler, refit: Refit, *data: Any) -> Array:
    return refit(shuffler.resamples(rows, seed), *data)


def permutation_test(
    estimator: Any,
    study: Study,
    groups: Sequence[str] | None = None,
    n_permutations: int = 1999,
    n_jobs: int | None = 1,
    random_state: int = 0,
) -> pd.DataFrame:
    """Test, region by region, whether two groups' templates differ by more than chance.

    A region's score is its row sum of the absolute difference between the templates. The group
    labels are shuffled, within sites and with families kept whole, and both templates refitted.
    Scores are standardised per region and corrected with the step-down maximum statistic
    (Westfall and Young 1993). If the labels are exchangeable, the chance of any
    ``p_adjusted`` ≤ α is at most α, for any estimator and any number of permutations.

    A finding says that some of a region's *edges* differ. An edge has two ends, so a strong
    change in one region can make others significant too. The test asks whether the groups are
    interchangeable, so a difference in spread counts as a difference: a small group that only
    varies more will often give a finding. It adjusts for no covariate, such as age.
    `group_difference` tests the means alone, and takes covariates.

    Parameters
    ----------
    estimator : estimator or str
        Anything with ``fit`` and ``template_``, or the name of a built-in method. A single-view
        method gets the study's single view.
    study : Study
    groups : sequence of str, optional
        The groups to compare; by default all. With more than two, every pair is tested, and
        ``p_adjusted`` is multiplied by the number of pairs.
    n_permutations : int
        Each costs two fits. The smallest possible p-value is 1 / (`n_permutations` + 1).
    n_jobs : int
        Worker processes; -1 uses every core. The results do not depend on it.
    random_state : int
        Seed of the shuffles.

    Returns
    -------
    DataFrame
        A row per pair of groups (``group``, ``other``) and ``region``: its ``score``; the mean
        score under shuffling, ``expected``; the standardised score ``z``; the region's own
        ``p``; the family-wise ``p_adjusted``; how the labels were ``shuffled``; and a reminder of
        what the test ``detects``.

    Examples
    --------
    >>> import cbtlib
    >>> study = cbtlib.simulate(n_subjects=30, effect=2, planted=["insula"])
    >>> found = cbtlib.permutation_test("mean", study, n_permutations=199)
    >>> found.loc[found.z.idxmax(), ["region", "p_adjusted"]].to_dict()
    {'region': 'insula', 'p_adjusted': 0.005}
    """
    study = one_checked(study, "permutation_test")
    require_whole("n_permutations", n_permutations)
    require_whole("random_state", random_state, 0)
    estimator = estimator_for(estimator)
    views = views_for(estimator, study)
    pairs, tables = pairs_of(study, groups), []
    for pair in pairs:
        scores = Refitter(estimator, study.networks, pair.subjects, views).run(
            _shuffled_scores, n_permutations + 1, n_jobs, random_state, pair.shuffler, pair.in_first
        )
        shuffled = pair.shuffler.of_shuffles()
        words = {"shuffled": shuffled, "detects": "a difference in mean or in spread"}
        tables.append({"region": study.regions, **region_tests(scores), **words})
    labels = [{"group": pair.group, "other": pair.other} for pair in pairs]
    return pooled(labels, tables)


def _shuffled_scores(
    rows: range, seed: int, shuffler: Shuffler, in_first: Array, refit: Refit, *data: Any
) -> Array:
    """Region scores, (labellings, regions). Labelling 0 is the real one."""
    labels = in_first[shuffler.shuffles(rows, seed)].astype(int)
    first, second = refit(labels, *data), refit(1 - labels, *data)
    gaps = np.abs(first - second)
    gaps[gaps <= TIE * np.abs(first)] = 0  # standardising would make rounding look like data
    # A template for each view has one more axis, over which the gaps add up.
    return from_upper(gaps.reshape(len(rows), -1, gaps.shape[-1]).sum(axis=1)).sum(axis=-1)
