"""What every template method shares: the scikit-learn interface and the checks at its door."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from cbtlib.arrays import (
    Matrix,
    Networks,
    as_networks,
    distances_to,
    require_non_negative,
    require_whole,
)

#: What the authors' program computes, and what their paper says.
VARIANTS = ("released", "described")


class TemplateEstimator(BaseEstimator):
    """Base class of the methods. A subclass stores its parameters and writes `_estimate`.

    Ours are dataclasses, so their constructors are written for them from their fields.
    """

    #: The name in tables and figures. Unless a class states one, it is the class's name.
    label: ClassVar[str]
    #: The comparisons it enters: "single-view" (on one view), "multi-view" (on all views), or both.
    families: ClassVar[tuple[str, ...]] = ("single-view", "multi-view")
    #: Where it comes from: "survey", "baseline", "literature" (beyond the survey) or "ours".
    #: Unless a class states it, it is "reader".
    origin: ClassVar[str] = "reader"
    #: Whether negative weights make sense to it.
    signed: ClassVar[bool] = False
    #: Whether `template_` holds a network for each view, as (regions, regions, views).
    per_view: ClassVar[bool] = False
    #: Whether it learns by gradient descent. That is slow, so the book carries such fits.
    trained: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        # These two are not inherited, so that a changed DGN cannot pass for the survey's DGN.
        super().__init_subclass__(**options)
        cls.label = vars(cls).get("label", cls.__name__)
        cls.origin = vars(cls).get("origin", "reader")

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Estimate `template_` from (subjects, regions, regions, views), or from one view."""
        networks = as_networks(X)
        self._check(networks)
        template = self._estimate(networks)
        self.template_: Matrix = (template + template.swapaxes(0, 1)) / 2
        self.template_[np.diag_indices(len(template))] = 0
        return self

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the mean Frobenius distance to the networks in `X`, so that higher is better.

        A per-view template is measured against its own view only.
        """
        check_is_fitted(self)
        return -float(distances_to(self.template_, as_networks(X)).mean())

    def _estimate(self, networks: Networks) -> Matrix:
        raise NotImplementedError

    def _check(self, networks: Networks) -> None:
        name = type(self).__name__
        if not self.signed:
            require_non_negative(networks, name)
        if "multi-view" not in self.families and networks.shape[3] > 1:
            raise ValueError(
                f"{name} is a single-view method, but found {networks.shape[3]} views. "
                "Choose one, as in networks[..., 0]."
            )
        for parameter, value in self.get_params(deep=False).items():
            if parameter.startswith("n_") or parameter == "max_epochs":
                require_whole(f"{name}: {parameter}", value)


def origin_of(estimator: object) -> str:
    """The `origin` of any estimator, even one that is not built on `TemplateEstimator`."""
    return getattr(estimator, "origin", "reader")
