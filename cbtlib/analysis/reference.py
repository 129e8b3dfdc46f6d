"""What networks to expect of a person, and how far a new person lies from that."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from cbtlib.analysis import reference_file
from cbtlib.analysis.anonymity import anonymous_design, rounded_range
from cbtlib.analysis.charts import Chart, fit_levels
from cbtlib.analysis.covariates import Covariates, column, is_grouping
from cbtlib.analysis.measurements import Layout, Measurements
from cbtlib.analysis.shuffles import Shuffler
from cbtlib.analysis.terms import Categories
from cbtlib.arrays import Array, from_upper
from cbtlib.data.privacy import SMALLEST_GROUP
from cbtlib.data.study import Study, counted, listed, one_checked

#: Weights that are this many times too large or too small are taken to be in other units.
OTHER_UNITS = 4
#: Someone whose raw deviation is this close to a member's, relatively, is that member.
SAME_PERSON = 1e-11
POOLING = "Patients in a reference make other patients look normal."


class Errors(NamedTuple):
    """How some people differ from what a reference expects of them."""

    edges: Array  #: z, (people, views, edges)
    regional: Array  #: z, (people, views, regions)
    deviation: Array
    is_member: Array


class Reference(BaseEstimator):
    """A template for each view, with its spread and the effects of covariates, to score people by.

    Each edge and each regional value gets a linear model on the covariates. A person's z is
    their measurement minus the expected one, in units of the reference subjects' spread about the
    model. Their deviation is the root mean square of z over the edges or over the values,
    whichever is larger, divided by what is usual for their site and other covariates. Its
    percentile is among the reference subjects' own deviations, each from models fitted without
    their family.

    It is a research tool, not a diagnosis: a high score most often means a poor scan.

    Parameters
    ----------
    covariates : list of str, optional
        Columns of ``study.participants``, read as in `group_difference`. By default age and sex,
        each if it is known for everyone and varies. If there are several sites, the site is always
        one. New people must have them too.

    Examples
    --------
    >>> import cbtlib
    >>> study = cbtlib.simulate(n_subjects=30)
    >>> reference = cbtlib.Reference().fit(study[:28])
    >>> reference.score(study[28:30]).columns.tolist()
    ['subject', 'deviation', 'percentile', 'regions', 'outside_range', 'in_reference']
    """

    def __init__(self, covariates: Covariates | None = None) -> None:
        self.covariates = covariates

    def fit(self, study: Study, *, pool: bool = False) -> Self:
        """Fit on all the subjects of `study`, such as its controls.

        Several groups are refused, unless they are a covariate or `pool` is true.
        """
        study = one_checked(study, "Reference")
        people = study.participants
        self.sites_ = tuple(np.unique(_sites(people)).tolist())
        families = Shuffler(people.filter(["family"])).families
        covariates = _age_and_sex(people) if self.covariates is None else self.covariates
        site = ["site"] if len(self.sites_) > 1 else []
        self.design_ = anonymous_design(people, families, site, covariates)
        if not pool:
            _require_one_group(study, list(self.design_.terms))
        self.ranges_ = {name: rounded_range(x) for name, x in self.design_.numbers(people).items()}
        self.regions_, self.views_, self.hemisphere_, self.kind_, self.treatments_ = Layout.of(
            study
        )
        self.view_scales_, self.simulated_ = study.view_scales, study.simulated
        self.groups_ = tuple(np.unique(study.groups).tolist())

        measurements, matrix = Measurements.of(study), self.design_.matrix(people)
        self.has_values_ = measurements.has_values
        weights = _weights(measurements)
        self.sizes_: Array = np.median(np.abs(weights).mean(axis=2), axis=0)
        # An edge that hardly anyone has would give their weights away, and has no usable spread.
        weights *= np.count_nonzero(weights, axis=0) >= SMALLEST_GROUP
        edges = Chart.fit(matrix, weights)
        if not edges.spread.any():
            raise ValueError("The reference subjects' networks are all the same.")
        self.coefficients_, self.spread_ = edges.coefficients, edges.spread
        values = self._regional(measurements, weights)
        values *= np.count_nonzero(values, axis=0) >= SMALLEST_GROUP
        regional = Chart.fit(matrix, values)
        self.regional_coefficients_, self.regional_spread_ = regional.coefficients, regional.spread

        held_out = self._combined(
            edges.held_out_deviations(matrix, weights, families),
            regional.held_out_deviations(matrix, values, families),
        )
        every_column = self.design_.matrix(people, every_column=True)
        self.levels_, deviations = fit_levels(every_column, held_out, families)
        order = deviations.argsort()
        self.deviations_: Array = deviations[order]
        # A member is recognised by the deviation that the fitted charts give them.
        seen = self._raw(edges.z(matrix, weights), regional.z(matrix, values))
        self.members_: Array = np.c_[seen, held_out][order]
        return self

    def expected(self, people: pd.DataFrame) -> Array:
        """Each person's template in the files' units: (people, regions, regions, views)."""
        check_is_fitted(self)
        edges = self._edge_chart.expected(self.design_.matrix(people))
        return np.moveaxis(from_upper(edges), 1, -1)

    def score(self, study: Study) -> pd.DataFrame:
        """A row for each person, which does not depend on who else is scored.

        It has their ``deviation``, which is about 1 for a typical person; its ``percentile``,
        from 0 to 100; their three most unusual ``regions``; ``outside_range``, which names any
        covariate for which the model had to reach beyond the reference subjects; and whether this
        very scan is ``in_reference``. If it is, it gets its score from a fit without it.
        """
        errors = self._errors(study)
        n_below = np.searchsorted(self.deviations_, errors.deviation)
        n_others = len(self.deviations_) - errors.is_member
        if self.has_values_:
            unusual = np.abs(errors.regional).max(axis=1)
        else:
            unusual = self._by_region(errors.edges)
        top = np.argsort(-unusual.round(9), axis=1, kind="stable")[:, :3]
        return pd.DataFrame(
            {
                "subject": study.subjects,
                "deviation": errors.deviation,
                "percentile": 100 * n_below / n_others,
                "regions": [", ".join(names) for names in np.array(self.regions_)[top]],
                "outside_range": self._outside_range(study.participants),
                "in_reference": errors.is_member,
            }
        )

    def score_regions(self, study: Study) -> pd.DataFrame:
        """The root mean square z of each region's edges: a row per person, a column per region."""
        subjects = pd.Index(study.subjects, name="subject")
        by_region = self._by_region(self._errors(study).edges)
        return pd.DataFrame(by_region, subjects, list(self.regions_))

    def score_values(self, study: Study) -> pd.DataFrame:
        """The signed ``z`` of each ``subject``, ``view`` and ``region``: negative if it is small.

        It is the z of the region's own value, such as its thickness. If the reference has no
        regional values, it is that of the region's mean edge.
        """
        z = self._errors(study).regional
        if not self.regional_spread_.any():
            raise ValueError("A reference of format 1 has no signed z. Fit it again to get them.")
        names = ["subject", "view", "region"]
        rows = pd.MultiIndex.from_product([study.subjects, self.views_, self.regions_], names=names)
        return pd.DataFrame({"z": z.ravel()}, rows).reset_index()

    @property
    def _edge_chart(self) -> Chart:
        return Chart(self.coefficients_, self.spread_)

    @property
    def _regional_chart(self) -> Chart:
        return Chart(self.regional_coefficients_, self.regional_spread_)

    def _regional(self, measurements: Measurements, weights: Array) -> Array:
        """Each region's value, or else its mean scored edge: (people, views, regions)."""
        if self.has_values_:
            return np.stack([measurements.values(v).T for v in range(len(self.views_))], axis=1)
        sums = [from_upper(own * (self.spread_ > 0)).sum(axis=2) for own in weights]
        return np.array(sums) / (len(self.regions_) - 1)

    def _combined(self, of_edges: Array, of_values: Array) -> Array:
        """The larger of the two. In an average, ordinary edges would hide a thin cortex."""
        return np.maximum(of_edges, of_values) if self.has_values_ else of_edges

    def _raw(self, edge_z: Array, regional_z: Array) -> Array:
        of_edges = self._edge_chart.deviations(edge_z)
        return self._combined(of_edges, self._regional_chart.deviations(regional_z))

    def _by_region(self, edge_z: Array) -> Array:
        squares = np.square(edge_z).sum(axis=1)
        counts = from_upper((self.spread_ > 0).sum(axis=0)).sum(axis=1)
        sums = np.array([from_upper(own).sum(axis=1) for own in squares])
        return np.sqrt(sums / np.maximum(counts, 1))

    def _errors(self, study: Study) -> Errors:
        check_is_fitted(self)
        study = one_checked(study, "Reference")
        measurements = self._matched(study)
        weights = _weights(measurements)
        self._require_same_units(weights, study.subjects)
        matrix = self.design_.matrix(study.participants)
        edge_z = self._edge_chart.z(matrix, weights)
        regional_z = self._regional_chart.z(matrix, self._regional(measurements, weights))
        raw = self._raw(edge_z, regional_z)
        every_column = self.design_.matrix(study.participants, every_column=True)
        deviation = raw / np.exp(every_column @ self.levels_)

        # A member has drawn the charts towards themselves, and would look far too typical.
        seen, held_out = self.members_.T
        is_member, growth = np.zeros(len(raw), bool), np.ones((len(raw), 1, 1))
        for person, own in enumerate(raw):
            for member in np.flatnonzero(np.abs(seen - own) <= SAME_PERSON * own):
                is_member[person], deviation[person] = True, self.deviations_[member]
                growth[person] = held_out[member] / seen[member]
        return Errors(growth * edge_z, growth * regional_z, deviation, is_member)

    def _matched(self, study: Study) -> Measurements:
        """The study's measurements in the reference's order, refused unless they are alike."""
        layout = Layout(self.regions_, self.views_, self.hemisphere_, self.kind_, self.treatments_)
        regions, views = layout.matched(study, "reference", "study")
        measurements = Measurements(study, np.arange(len(study.subjects)), regions, views)
        if self.has_values_ and not measurements.has_values:
            raise ValueError(
                "The reference scores regional values as well as edges, but the study has only "
                "networks. Load it from tables of regional values, as the reference was."
            )
        if self.sites_:
            Categories(list(self.sites_)).columns("site", _sites(study.participants))
        return measurements

    def _require_same_units(self, weights: Array, subjects: Array) -> None:
        # Each person is judged alone, so that the company in which they come decides nothing.
        ratios = np.abs(weights).mean(axis=2) / self.sizes_
        for view, ratio in zip(self.views_, ratios.T, strict=True):
            odd = (ratio < 1 / OTHER_UNITS) | (ratio > OTHER_UNITS)
            if odd.any():
                raise ValueError(
                    f"The view {view} seems to be in other units for {listed(subjects[odd])}: its "
                    f"weights are {np.median(ratio[odd]):.3g} times the reference's. Convert it, "
                    "or leave those people out."
                )

    def _outside_range(self, people: pd.DataFrame) -> list[str]:
        outside: list[list[str]] = [[] for _ in range(len(people))]
        for name, numbers in self.design_.numbers(people).items():
            low, high = self.ranges_[name]
            for person in np.flatnonzero((numbers < low) | (numbers > high)):
                outside[person].append(name)
        return [", ".join(names) for names in outside]

    def summary(self) -> str:
        """What the reference was fitted on, and how it reads each covariate."""
        check_is_fitted(self)
        subjects = "simulated subjects" if self.simulated_ else "subjects"
        pooled = f" pooled from the groups {listed(self.groups_)}" if self.groups_[1:] else ""
        allowance = f"allows for {self.design_}" if self.design_.terms else "has no covariates"
        return (
            f"The reference has {len(self.deviations_)} {subjects}{pooled}, {len(self.regions_)} "
            f"regions and {counted(len(self.views_), 'view')}, and {allowance}."
        )

    def save(self, path: str | Path) -> None:
        """Write a NumPy ``.npz`` file, whole or not at all. It replaces only another reference."""
        check_is_fitted(self)
        path = Path(path).expanduser()
        if path.exists():
            try:
                reference_file.read(path)
            except ValueError as error:
                raise ValueError(f"{error} It is left as it is: choose another name.") from error
        names = (*reference_file.HEADER, *reference_file.ARRAYS)
        fields = {name: getattr(self, f"{name}_") for name in names}
        reference_file.write(path, self.design_, fields)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote, in this release or an earlier one. Nothing in the file is run."""
        design, fields = reference_file.read(Path(path).expanduser())
        reference = cls(list(design.terms))
        reference.design_ = design
        for name, value in fields.items():
            setattr(reference, f"{name}_", value)
        return reference


def _age_and_sex(people: pd.DataFrame) -> list[str]:
    """Those of the two that can be modelled. Without them, children would look unusual."""
    columns = people.filter(["age", "sex"])
    return [
        name for name, values in columns.items() if values.notna().all() and values.nunique() > 1
    ]


def _require_one_group(study: Study, modelled: list[str]) -> None:
    groups = np.unique(study.groups)
    is_modelled = any(is_grouping(study.participants, name, study.groups) for name in modelled)
    if len(groups) > 1 and not is_modelled:
        raise ValueError(
            f"The study has the groups {listed(groups)}. {POOLING} Choose one, as in --group "
            f"{groups[0]}, or pool them with --group all. In Python, fit study[study.groups == "
            f"{str(groups[0])!r}], or pass pool=True."
        )


def _sites(people: pd.DataFrame) -> Array:
    """Each person's site; empty if the table gives none."""
    if "site" not in people or people["site"].isna().all():
        return np.array([], str)
    return column(people, "site")


def _weights(measurements: Measurements) -> Array:
    """The edges in the files' units: (people, views, edges)."""
    first, second = np.triu_indices(len(measurements.regions), k=1)
    views = range(len(measurements.views))
    return np.stack([measurements.edges(v, first, second).T for v in views], axis=1)
