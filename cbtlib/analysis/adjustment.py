"""Steps that take the effects of sites or covariates out of a study, before templates are fitted.

A step is fitted on some subjects and can then transform any, so it can run inside a fold. It
adjusts the regional values where a study has them, so that the weights stay differences, and
otherwise the edges. Transforming reads no subject's group, unless ComBat is told to keep them.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from cbtlib.analysis.covariates import (
    Covariates,
    Design,
    column,
    heading,
    is_collinear,
    is_grouping,
)
from cbtlib.analysis.measurements import has_values
from cbtlib.analysis.shuffles import Shuffler
from cbtlib.arrays import TIE, Array, from_upper, upper, views_first
from cbtlib.data import Study
from cbtlib.data.study import listed


class _Step(BaseEstimator):
    """Takes measurements of shape (subjects, views, regions or edges) out of a study, and back."""

    def _remember(self, study: Study, *covariates: Covariates) -> tuple[Array, Array]:
        """Learn the design from the training subjects, and give its matrix and their values."""
        self.design_ = Design.learn(study.participants, *covariates, most_freedom=1)
        for name in self.design_.terms:
            if name != "site" and is_grouping(study.participants, name, study.groups):
                raise ValueError(
                    f"The covariate {name!r} is the grouping itself, which an adjustment may not "
                    "read. Leave it out."
                )
        self.layout_ = (study.regions, study.views, has_values(study))
        values = self._values(study)
        self.non_negative_ = bool(values.min() >= 0)
        return self.design_.matrix(study.participants), values

    def _values(self, study: Study) -> Array:
        check_is_fitted(self)
        if (study.regions, study.views, has_values(study)) != self.layout_:
            raise ValueError(f"{type(self).__name__} was fitted on other regions or views.")
        if has_values(study):
            return np.swapaxes(np.asarray(study.regional_values), 1, 2)
        return upper(views_first(study.checked().networks * (study.view_scales or 1.0)))

    def _rebuilt(self, study: Study, before: Array, after: Array, choice: str) -> Study:
        treatments = study.treatments | {type(self).__name__: choice}
        reading = f"the model for {type(self).__name__} had the covariates {self.design_}"
        study = replace(study, choices=(*study.choices, reading, choice), treatments=treatments)
        if has_values(study):
            return study.with_values(after.swapaxes(1, 2))
        if self.non_negative_:  # an absent edge stays absent, and no strength turns negative
            after = np.where(before == 0, 0, after.clip(min=0))
        networks = np.moveaxis(from_upper(after), 1, -1)
        return replace(study, networks=np.divide(networks, study.view_scales or 1.0, order="C"))


class ComBat(_Step):
    """Remove each site's shift and stretch from every measurement (Fortin et al. 2018).

    The model is ``value = mean + covariates · β + spread · (shift + stretch · noise)``. A small
    site's shifts and stretches are noisy, so within each view they are drawn towards their
    average over the regions, by the empirical Bayes estimates of Johnson et al. (2007).

    To test a difference, give `group_difference` the study as it was measured: it allows for
    sites itself.

    Parameters
    ----------
    covariates : list of str, optional
        What is kept from passing for a site's effect. By default, age and sex if the study has
        them, unless they are constant or are its grouping. A number acts along a straight line.
    keep_groups : bool
        Keep the groups' difference too, as ``cbtlib fit --harmonise`` does for the groups'
        templates. Otherwise part of it is removed wherever the sites have different mixes of
        groups. The step then reads each subject's group, so it transforms only those whom it was
        fitted on, and cannot run inside folds.

    Examples
    --------
    >>> import cbtlib
    >>> study = cbtlib.simulate(n_subjects=10)
    >>> study.participants["site"] = ["north", "south"] * 10
    >>> cbtlib.ComBat(covariates=[]).fit(study[:16]).transform(study[16:]).choices[-1]
    '2 sites were harmonised by ComBat'
    """

    def __init__(self, covariates: Covariates | None = None, keep_groups: bool = False) -> None:
        self.covariates = covariates
        self.keep_groups = keep_groups

    def fit(self, study: Study) -> Self:
        """Estimate `shifts_` and `stretches_`, each (sites, views, regions or edges)."""
        people, kept = study.participants, self.covariates
        if kept is None:
            varied = [name for name in people.filter(["age", "sex"]) if people[name].nunique() > 1]
            kept = [name for name in varied if not is_grouping(people, name, study.groups)]
        self.sites_, site, sizes = np.unique(
            column(people, "site"), return_inverse=True, return_counts=True
        )
        if len(sizes) < 2:
            raise ValueError(f"There is nothing to harmonise: the only site is {self.sites_[0]}.")
        if sizes.min() < 2:
            raise ValueError(
                "ComBat needs two or more training subjects at each site, but found one at "
                f"{listed(self.sites_[sizes < 2])}. Leave those sites out."
            )
        if len(set(study.groups)) > 1:
            Shuffler(people, study.groups)  # refuses groups that coincide with the sites
        _, values = self._remember(study, "site", kept)
        self.subjects_, self.groups_ = set(study.subjects), np.unique(study.groups)
        if not self.keep_groups or is_grouping(people, "site", study.groups):
            self.groups_ = self.groups_[:1]
        matrix = self._matrix(study)
        if is_collinear(matrix):
            names = [*self.design_.terms, *["the groups"] * (len(self.groups_) > 1)]
            raise ValueError(f"ComBat cannot tell apart the effects of {listed(names)}.")
        self.coefficients_ = np.tensordot(np.linalg.pinv(matrix), values, 1)
        spread = (values - np.tensordot(matrix, self.coefficients_, 1)).std(axis=0)
        varies = spread > TIE * np.abs(values).max(axis=0)
        self.spread_ = np.where(varies, spread, 1)
        self.shares_ = sizes / sizes.sum()

        standard = (values - self._expected(study)) / self.spread_
        self.shifts_ = np.zeros((len(sizes), *values.shape[1:]))
        self.stretches_ = np.ones_like(self.shifts_)
        for s, v in np.ndindex(self.shifts_.shape[:2]):
            if varies[v].sum() < 2:
                raise ValueError(f"ComBat needs two values that vary in view {study.views[v]}.")
            here = s, v, varies[v]
            self.shifts_[here], self.stretches_[here] = _shrunk(
                standard[site == s, v][:, varies[v]]
            )
        return self

    def transform(self, study: Study) -> Study:
        """The study as if one average site had measured everyone. A new site is refused."""
        values = self._values(study)
        if len(self.groups_) > 1 and not self.subjects_.issuperset(study.subjects):
            raise ValueError(
                "With keep_groups, ComBat reads each subject's group, which would leak into the "
                "values of new or held-out subjects. For those, use ComBat() without it."
            )
        expected = self._expected(study)
        site = np.searchsorted(self.sites_, column(study.participants, "site"))
        noise = (values - expected - self.spread_ * self.shifts_[site]) / self.stretches_[site]
        choice = f"{len(self.sites_)} sites were harmonised by ComBat"
        kept = list(self.design_.terms)[1:]
        if len(self.groups_) > 1:
            kept.append("group")
        if kept:
            choice += f", keeping the effects of {listed(kept)}"
        return self._rebuilt(study, values, expected + noise, choice)

    def _matrix(self, study: Study) -> Array:
        """The design matrix: ones, the sites, the covariates, and any groups that are kept."""
        in_group = np.asarray(study.groups)[:, None] == self.groups_[1:]
        return np.c_[self.design_.matrix(study.participants), in_group]

    def _expected(self, study: Study) -> Array:
        """Each subject's values as their covariates predict them, at the average site."""
        matrix = self._matrix(study)
        matrix[:, 1 : len(self.sites_)] = self.shares_[1:]
        return np.tensordot(matrix, self.coefficients_, 1)


def _shrunk(standard: Array) -> tuple[Array, Array]:
    """One site's shifts and stretches, from its standardised (subjects, measurements)."""
    n, means, variances = len(standard), standard.mean(axis=0), standard.var(axis=0, ddof=1)
    # The priors are a normal and an inverse gamma distribution, matched to these estimates.
    # The prior on the variance weighs as much as `extra` subjects with the average variance.
    trust = n * means.var(ddof=1)
    extra = 2 + 2 * variances.mean() ** 2 / max(variances.var(ddof=1), TIE)
    variance = np.maximum(variances, TIE)
    for _ in range(50):  # The two estimates depend on each other, and soon settle.
        shift = (trust * means + variance * means.mean()) / (trust + variance)
        squares = (n - 1) * variances + n * (means - shift) ** 2
        variance = np.maximum((squares + extra * variances.mean()) / (n + extra), TIE)
    return shift, np.sqrt(variance)


class Adjust(_Step):
    """Move every subject to the same covariates: the average ones, or chosen ones.

    A number is taken to act along a straight line, the same in every group. The groups are in
    the model while it is fitted, so a group difference does not pass for a covariate's effect.

    Parameters
    ----------
    covariates : list of str
        Columns of ``study.participants`` to set to their average. Text, and whole numbers with
        few, repeated values, are categories, unless ``name:number`` says otherwise.
    at : dict, optional
        Covariates to set to a chosen value, which must lie within the training subjects' range.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib.analysis import Adjust
    >>> study = cbtlib.simulate(n_subjects=10)
    >>> study.participants["age"] = [8, 10, 14, 20] * 5
    >>> at_twelve = Adjust(at={"age": 12}).fit(study).transform(study)
    >>> template = cbtlib.methods.Mean().fit(at_twelve.networks).template_
    >>> at_twelve.choices[-1]
    'values were adjusted to age 12'
    """

    def __init__(self, covariates: Covariates = (), at: Mapping[str, Any] | None = None) -> None:
        self.covariates = covariates
        self.at = at

    def fit(self, study: Study) -> Self:
        """Estimate the covariates' effects, `coefficients_`."""
        people = study.participants
        self.at_ = at = {heading(people, name): value for name, value in (self.at or {}).items()}
        matrix, values = self._remember(study, self.covariates, at)
        names = list(self.design_.terms)
        if not names:
            raise ValueError("Name the covariates to adjust for, or give values with at=.")
        with_groups = np.c_[matrix, pd.get_dummies(study.groups, drop_first=True, dtype=float)]
        if is_collinear(with_groups):
            raise ValueError(
                f"The groups are collinear with {listed(names)}: adjusting would remove their "
                "difference. Leave out the covariate that gives the groups away."
                f"{''.join(map(self.design_.hint, names))}"
            )
        of_covariates = np.linalg.pinv(with_groups)[: matrix.shape[1]]
        self.coefficients_ = np.tensordot(of_covariates, values, 1)
        self.target_ = self.design_.matrix(people.assign(**at)).mean(axis=0)
        for name, numbers in self.design_.numbers(people).items():
            low, high = numbers.min(), numbers.max()
            if name in at and not low <= float(at[name]) <= high:
                raise ValueError(
                    f"The {name} {at[name]} is outside the subjects' range, {low:g} to {high:g}."
                )
        # The values at the target are a weighted sum of the subjects' own.
        if at and (self.target_ @ np.linalg.pinv(matrix)).max() > 1 / 2 - TIE:
            raise ValueError(
                f"So few subjects have that {listed(at)} that the result would give their networks "
                "away. Choose a more usual value."
            )
        return self

    def transform(self, study: Study) -> Study:
        """The study as if everyone had the same covariates."""
        values, at = self._values(study), self.at_
        gaps = self.design_.matrix(study.participants) - self.target_
        aims = [f"{n} {at[n]}" if n in at else f"the average {n}" for n in self.design_.terms]
        after = values - np.tensordot(gaps, self.coefficients_, 1)
        return self._rebuilt(study, values, after, f"values were adjusted to {listed(aims)}")
