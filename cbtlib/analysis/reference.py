"""What networks to expect of a person, and how far a new person lies from that."""

import json
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from cbtlib._runtime.limits import require_memory
from cbtlib.analysis.covariates import Covariates, Design, column
from cbtlib.analysis.shuffles import Shuffler
from cbtlib.arrays import TIE, Array, from_upper, views_first
from cbtlib.data.names import MEASURE
from cbtlib.data.privacy import SMALLEST_GROUP
from cbtlib.data.study import Study, listed, one_checked

#: The version of the file's layout.
FORMAT = 1
#: What the file holds: these as arrays, and the rest in a JSON header.
ARRAYS = ("coefficients", "spread", "deviations", "sizes")
HEADER = ("regions", "views", "view_scales", "hemisphere", "kind", "treatments", "simulated")
#: Weights that are this many times too large or too small are taken to be in other units.
OTHER_UNITS = 4
#: Files may have been given these treatments before they were loaded, so a study that does not
#: list one of them is not known to differ.
MAYBE_DONE_EARLIER = ("connectivity", "symmetrise", "negative")


class Reference(BaseEstimator):
    """A template for each view, with its spread and the effects of covariates, to score people by.

    Each edge gets a linear model on the covariates. A person's z for that edge is their weight
    minus the expected one, in units of the reference subjects' spread about the model. Their
    deviation is the root mean square of z. Its percentile is among the reference subjects' own
    deviations, each from a model fitted without that subject's family.

    It is a research tool, not a diagnosis: a high score most often means a poor scan.

    Parameters
    ----------
    covariates : list of str
        Columns of ``study.participants``. New people must have them too.

    Examples
    --------
    >>> import cbtlib
    >>> study = cbtlib.simulate(n_subjects=30)
    >>> reference = cbtlib.Reference().fit(study[:28])
    >>> reference.score(study[28:30]).columns.tolist()
    ['subject', 'deviation', 'percentile', 'regions', 'outside_range']
    """

    def __init__(self, covariates: Covariates = ()) -> None:
        self.covariates = covariates

    def fit(self, study: Study) -> Self:
        """Fit on all the subjects of `study`, such as a cohort's controls."""
        study = one_checked(study, "Reference")
        people = study.participants
        design = Design.learn(people, self.covariates)
        matrix, families = design.matrix(people), Shuffler(people.filter(["family"])).families
        _require_crowds(people, design, families)

        weights = _weights(study, study.regions, study.views)
        self.sizes_: Array = np.median(np.abs(weights).mean(axis=2), axis=0)
        # An edge that hardly anyone has would give their weights away, and has no usable spread.
        weights *= np.count_nonzero(weights, axis=0) >= SMALLEST_GROUP
        self.coefficients_: Array = np.tensordot(np.linalg.pinv(matrix), weights, 1)
        residuals = weights - np.tensordot(matrix, self.coefficients_, 1)
        lengths = np.linalg.norm(residuals, axis=0)
        varies = lengths > TIE * np.linalg.norm(weights, axis=0)
        if not varies.any():
            raise ValueError("The reference subjects' networks are all the same.")
        self.spread_: Array = varies * lengths / np.sqrt(len(matrix) - matrix.shape[1])
        self.deviations_: Array = np.sort(_left_out(matrix, residuals[:, varies], families))

        self.design_, self.ranges_ = design, design.ranges(people)
        self.regions_, self.views_, self.view_scales_ = (
            study.regions,
            study.views,
            study.view_scales,
        )
        self.hemisphere_, self.kind_ = study.hemisphere, study.kind
        self.treatments_, self.simulated_ = study.treatments, study.simulated
        return self

    def expected(self, people: pd.DataFrame) -> Array:
        """Each person's template in the files' units: (people, regions, regions, views)."""
        check_is_fitted(self)
        edges = np.tensordot(self.design_.matrix(people), self.coefficients_, 1)
        return np.moveaxis(from_upper(edges), 1, -1)

    def score(self, study: Study) -> pd.DataFrame:
        """A row for each person, which does not depend on who else is scored.

        It has their ``deviation``, which is about 1 for a typical person; its ``percentile``,
        from 0 to 100; their three most unusual ``regions``; and ``outside_range``, which names
        any covariate for which the model had to reach beyond the reference subjects.
        """
        deviation, by_region = self._deviations(study)
        top = np.argsort(-by_region.round(9), axis=1, kind="stable")[:, :3]
        inside = pd.DataFrame(index=study.participants.index)
        for name, (low, high) in self.ranges_.items():
            values = column(study.participants, name).astype(float)
            inside[name] = (low <= values) & (values <= high)
        below = np.searchsorted(self.deviations_, deviation)
        return pd.DataFrame(
            {
                "subject": study.subjects,
                "deviation": deviation,
                "percentile": 100 * below / len(self.deviations_),
                "regions": [", ".join(names) for names in np.array(self.regions_)[top]],
                "outside_range": [", ".join(inside.columns[~row]) for row in inside.to_numpy(bool)],
            }
        )

    def score_regions(self, study: Study) -> pd.DataFrame:
        """The root mean square z of each region's edges: a row per person, a column per region."""
        subjects = pd.Index(study.subjects, name="subject")
        return pd.DataFrame(self._deviations(study)[1], subjects, list(self.regions_))

    def _deviations(self, study: Study) -> tuple[Array, Array]:
        check_is_fitted(self)
        study = one_checked(study, "Reference")
        if len(study.views) == len(self.views_) == 1 and not _are_measures(
            *study.views, *self.views_
        ):
            study = replace(study, views=self.views_)
        self._require_alike(study)
        weights = _weights(study, self.regions_, self.views_)
        # Each person is judged alone, so that the company in which they come decides nothing.
        ratios = np.abs(weights).mean(axis=2) / self.sizes_
        for view, ratio in zip(self.views_, ratios.T, strict=True):
            if (odd := (ratio < 1 / OTHER_UNITS) | (ratio > OTHER_UNITS)).any():
                raise ValueError(
                    f"The view {view} seems to be in other units for "
                    f"{listed(study.subjects[odd])}: its weights are {np.median(ratio[odd]):.3g} "
                    "times the reference's. Convert it, or leave those people out."
                )
        matrix, varies = self.design_.matrix(study.participants), self.spread_ > 0
        weights -= np.tensordot(matrix, self.coefficients_, 1)
        squares = np.square(weights / np.where(varies, self.spread_, np.inf)).sum(axis=1)
        counts = np.maximum(from_upper(varies.sum(axis=0)).sum(axis=1), 1)
        by_region = np.array([from_upper(edges).sum(axis=1) for edges in squares]) / counts
        return np.sqrt(squares.sum(axis=1) / varies.sum()), np.sqrt(by_region)

    def _require_alike(self, study: Study) -> None:
        for what in ("hemisphere", "kind"):
            ours, theirs = getattr(self, f"{what}_"), getattr(study, what)
            if len({ours, theirs} - {"", "unknown"}) > 1:
                raise ValueError(f"The reference's {what} is {ours}, but the study's is {theirs}.")
        for what in ("regions", "views"):
            ours, theirs = set(getattr(self, f"{what}_")), set(getattr(study, what))
            if ours != theirs:
                raise ValueError(
                    f"The study's {what} are not the reference's. Only in the reference: "
                    f"{listed(sorted(ours - theirs)) or 'none'}. Only in the study: "
                    f"{listed(sorted(theirs - ours)) or 'none'}. Load both in the same way."
                )
        for name in sorted({*self.treatments_, *study.treatments}):
            ours, theirs = self.treatments_.get(name), study.treatments.get(name)
            if ours != theirs and not (name in MAYBE_DONE_EARLIER and None in (ours, theirs)):
                raise ValueError(
                    f"The weights were treated differently. In the reference, {name} is {ours!r}; "
                    f"in the study, {name} is {theirs!r}. Prepare both in the same way."
                )

    def summary(self) -> str:
        """What the reference was fitted on, in a sentence."""
        check_is_fitted(self)
        return (
            f"The reference has {len(self.deviations_)}{' simulated' * self.simulated_} subjects, "
            f"{len(self.regions_)} regions and the views {listed(self.views_)}, and allows "
            f"for {listed(self.design_.terms) or 'no covariate'}."
        )

    def save(self, path: str | Path) -> None:
        """Write a NumPy ``.npz`` file, whole or not at all. It replaces only another reference."""
        check_is_fitted(self)
        path = Path(path).expanduser()
        if path.exists():
            try:
                self.load(path)
            except ValueError as error:
                raise ValueError(f"{error} It is left as it is: choose another name.") from error
        header = {"format": FORMAT, "covariates": self.design_.terms, "ranges": self.ranges_}
        header |= {name: getattr(self, f"{name}_") for name in HEADER}
        arrays = {name: getattr(self, f"{name}_") for name in ARRAYS}
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".cbtlib-unfinished-", dir=path.parent) as scratch:
            np.savez(draft := Path(scratch, "draft.npz"), reference=json.dumps(header), **arrays)
            draft.replace(path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote. Nothing in the file is run."""
        try:
            with zipfile.ZipFile(path := Path(path).expanduser()) as archive:
                require_memory(sum(part.file_size for part in archive.infolist()), "Reading it")
            with np.load(path, allow_pickle=False) as file:
                header = json.loads(str(file["reference"]))
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']}, and we read {FORMAT}")
                fields = {name: header[name] for name in (*HEADER, "ranges")}
                fields |= {name: file[name].astype(float) for name in ARRAYS}
            terms = dict(header["covariates"])
            n_columns = 1 + sum(len(t) - 1 if isinstance(t, list) else 1 for t in terms.values())
            n_views, n_regions = len(header["views"]), len(header["regions"])
            edges = (n_views, n_regions * (n_regions - 1) // 2)
            shapes = [(n_columns, *edges), edges, (max(fields["deviations"].size, 1),), (n_views,)]
            for name, shape in zip(ARRAYS, shapes, strict=True):
                if fields[name].shape != shape or not np.isfinite(fields[name]).all():
                    raise ValueError(f"its array {name!r} is damaged")
        except Exception as error:  # a damaged archive can fail in many ways
            raise ValueError(f"Cannot read {path} as a reference: {error}.") from error
        reference = cls(list(terms))
        reference.design_ = Design(terms)
        for name, value in fields.items():
            setattr(reference, f"{name}_", tuple(value) if isinstance(value, list) else value)
        return reference


def _are_measures(*views: str) -> bool:
    """Whether these names say what was measured. A lone view may only bear its file's name."""
    return all(MEASURE.fullmatch(view) and view != "view1" for view in views)


def _weights(study: Study, regions: tuple[str, ...], views: tuple[str, ...]) -> Array:
    """The edges in the files' units and in this order of names: (subjects, views, edges)."""
    order = pd.Index(study.regions).get_indexer(pd.Index(regions))
    rows, columns = order[np.array(np.triu_indices(len(order), k=1))]
    edges = views_first(study.networks)[..., rows, columns]
    edges *= np.reshape(study.view_scales or 1.0, (-1, 1))
    return edges[:, [study.views.index(view) for view in views]]


def _left_out(matrix: Array, residuals: Array, families: Array) -> Array:
    """Each subject's deviation from a fit without their family. `residuals` is (subjects, edges).

    No fit is repeated: least squares has a formula for the errors of those who are left out.
    """
    inverse, squares = np.linalg.pinv(matrix), np.square(residuals).sum(axis=0)
    deviations = np.empty(len(matrix))
    for own in _members(families):
        influence = matrix[own] @ inverse[:, own]
        errors = np.linalg.solve(np.eye(len(own)) - influence, residuals[own])
        rest = np.maximum(squares - (residuals[own] * errors).sum(axis=0), TIE * squares)
        variances = rest / (len(matrix) - len(own) - matrix.shape[1])
        deviations[own] = np.sqrt(np.mean(errors**2 / variances, axis=1))
    return deviations


def _members(families: Array) -> list[Array]:
    return [np.flatnonzero(families == family) for family in range(families.max() + 1)]


def _require_crowds(people: pd.DataFrame, design: Design, families: Array) -> None:
    """Refuse a reference from which one person's or one family's networks could be worked out."""
    if (n_families := families.max() + 1) < 10:
        raise ValueError(f"A reference needs 10 unrelated subjects; found {n_families}.")
    for name, term in design.terms.items():
        counts = pd.Series(families).groupby(column(people, name)).nunique()
        if (isinstance(term, list) or len(counts) == 2) and counts.min() < SMALLEST_GROUP:
            raise ValueError(
                f"Fewer than {SMALLEST_GROUP} unrelated subjects have the {name} "
                f"{listed(counts.index[counts < SMALLEST_GROUP])}, so the reference would give "
                f"their networks away. Leave out those subjects, or the covariate {name!r}."
            )
    basis = np.linalg.qr(design.matrix(people))[0]
    for own in _members(families):
        # This is the largest share that a family's own weights have in what is expected of it.
        if np.linalg.norm(basis[own], 2) ** 2 > 2 / 3:
            raise ValueError(
                f"The {listed(design.terms)} of {listed(people.index[own])} are so unlike the "
                "others' that the reference would give their networks away. Leave them out, or "
                "use fewer covariates."
            )
