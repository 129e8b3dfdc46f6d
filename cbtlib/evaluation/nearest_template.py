"""A classifier that gives each person to the group whose template is nearest."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from cbtlib.arrays import Array, Matrix, Networks, as_networks, distances_to, require_choice
from cbtlib.evaluation.fitting import estimator_for, fit_template
from cbtlib.evaluation.panels import MATCHED, SCALINGS, best_scale


class NearestTemplate(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Fit a template to each group, and give new people to the group whose template is nearest.

    The distance is that of centeredness: the Frobenius distance, averaged over a person's views.

    Parameters
    ----------
    method : estimator or str, optional
        Anything with ``fit`` and ``template_``, or a built-in method's name. By default the mean.
        A single-view method needs networks of one view, as in ``networks[..., 0]``.
    scaling : "scale-matched" or "as is"
        Whether to multiply each template by the factor that brings it nearest to its own group's
        training subjects. Some methods lose the scale of the weights.

    Attributes
    ----------
    classes_ : (groups,) array
    templates_ : (groups, regions, regions) array
        After scaling. A per-view method adds a last axis for the views.

    Examples
    --------
    >>> import cbtlib
    >>> from cbtlib import methods
    >>> study = cbtlib.simulate(n_subjects=20)
    >>> model = cbtlib.NearestTemplate(methods.Mean()).fit(study.networks[::2], study.groups[::2])
    >>> model.transform(study.networks[1::2]).shape
    (20, 2)
    >>> set(model.predict(study.networks[1::2]).tolist()) == {"A", "B"}
    True
    """

    def __init__(self, method: Any = None, scaling: str = MATCHED) -> None:
        self.method = method
        self.scaling = scaling

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to (subjects, regions, regions, views) or one view, and each subject's group."""
        require_choice("scaling", self.scaling, SCALINGS)
        networks = as_networks(X)
        groups = _checked_groups(y, len(networks))
        classes = np.unique(groups)
        templates = [self._template(networks[groups == group], group) for group in classes]
        self.classes_, self.templates_ = classes, np.stack(templates)
        self.n_views_ = networks.shape[3]
        return self

    def _template(self, networks: Networks, group: object) -> Matrix:
        method = estimator_for("mean" if self.method is None else self.method)
        try:
            template = fit_template(method, networks)
        except ValueError as error:
            raise ValueError(f"Group {group}, of {len(networks)} subjects: {error}") from error
        if self.scaling == MATCHED:
            return template * best_scale(template, networks)
        return template

    def transform(self, X: ArrayLike) -> Array:
        """Each subject's distance to each group's template: (subjects, groups)."""
        check_is_fitted(self)
        networks = as_networks(X)
        if networks.shape[3] != self.n_views_:
            raise ValueError(
                f"The templates were fitted to {self.n_views_} views, but these networks have "
                f"{networks.shape[3]}."
            )
        distances = [distances_to(template, networks).mean(axis=1) for template in self.templates_]
        return np.column_stack(distances)

    def decision_function(self, X: ArrayLike) -> Array:
        """With two groups, how much nearer the second's template is. Else minus the distances."""
        distances = self._distances(X)
        if len(self.classes_) == 2:
            return distances[:, 0] - distances[:, 1]
        return -distances

    def predict(self, X: ArrayLike) -> Array:
        """The group whose template is nearest to each subject."""
        nearest = self._distances(X).argmin(axis=1)
        return self.classes_[nearest]

    def _distances(self, X: ArrayLike) -> Array:
        # After `set_output`, `transform` gives a DataFrame.
        return np.asarray(self.transform(X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of the columns of `transform`."""
        check_is_fitted(self)
        return np.array([f"distance_to_{group}" for group in self.classes_], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def _checked_groups(y: ArrayLike, n_subjects: int) -> Array:
    groups = column_or_1d(y, warn=True)
    check_classification_targets(groups)
    if len(groups) != n_subjects:
        raise ValueError(f"Found {len(groups)} group labels for {n_subjects} subjects.")
    names, sizes = np.unique(groups, return_counts=True)
    if len(names) < 2:
        raise ValueError(f"Two groups or more are needed, but all are in one class, {names[0]}.")
    if sizes.min() < 2:
        raise ValueError(
            f"Group {names[sizes.argmin()]} has only one subject, which is too few: a template "
            "needs at least 2."
        )
    return groups
