"""A panel is one group of one study, seen through one family's views. Results are tidy frames."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from cbtlib._runtime import parallel
from cbtlib.arrays import Array, Matrix, Networks, layers
from cbtlib.data import Study
from cbtlib.evaluation.fitting import PER_VIEW, SINGLE_VIEW, by_family, try_fit
from cbtlib.evaluation.folds import EVERYONE, Fold, Selection

#: The columns that say which panel a row of results belongs to.
PANEL = ["study", "hemisphere", "group", "family"]
AS_IS, MATCHED = SCALINGS = ("as is", "scale-matched")
TRUTH = "Ground truth"


@dataclass(frozen=True, eq=False)
class Panel:
    """The folds of one group, and every method's template for each of them.

    A template has *layers*: one if it fuses the views, or else one for each view.
    """

    key: dict[str, str]
    regions: tuple[str, ...]
    participants: pd.DataFrame  #: in the order of the last fold's subjects
    folds: list[Fold]  #: the last trains and scores on the whole group
    methods: dict[str, Any]
    #: Per method, as (folds, layers, regions, regions); empty until `fit_panels`.
    fits: dict[str, Array] = field(default_factory=dict)
    #: Per method and fold: the CPU time of the fit, and `best_scale` on the training subjects.
    seconds: dict[str, Array] = field(default_factory=dict)
    scales: dict[str, Array] = field(default_factory=dict)

    @property
    def everyone(self) -> Selection:
        """The whole group."""
        return self.folds[-1].training

    @property
    def axes(self) -> dict[str, list[str]]:
        """The labels of the first three axes of `templates`."""
        names = [fold.name for fold in self.folds]
        return {"scaling": list(SCALINGS), "method": list(self.methods), "fold": names}

    def templates(self) -> Array:
        """A new array of (scalings, methods, folds, layers, regions, regions)."""
        fits = np.stack([self.fits[name] for name in self.methods])
        scales = np.stack([self.scales[name] for name in self.methods])
        return np.stack([fits, fits * scales[..., None, None, None]])

    def per_layer(self, per_view: Array) -> Array:
        """Values with the views on their first axis, averaged if templates fuse the views."""
        return per_view if self.key["family"] == PER_VIEW else per_view.mean(axis=0, keepdims=True)

    def is_beside(self, other: "Panel") -> bool:
        """Whether the two panels differ at most in their group."""
        return self.key | {"group": ""} == other.key | {"group": ""}

    def without(self, names: Iterable[str]) -> "Panel":
        """This panel, with some methods left out."""
        return replace(self, methods={n: m for n, m in self.methods.items() if n not in names})

    def left_out(self, reasons: Mapping[str, str], criterion: str = "") -> pd.DataFrame:
        """Rows for `Comparison.left_out`, from the reason for each method."""
        rows = tidy(self.key, {"method": reasons}, criterion=criterion)
        return rows.assign(reason=list(reasons.values()))


def panels_of(study: Study, folds: list[Fold], methods: dict[str, Any]) -> Iterator[Panel]:
    """A panel for each group, and each family that some method belongs to."""
    for group in np.unique(study.groups).tolist():
        members = np.flatnonzero(study.groups == group)
        for family, entrants in by_family(methods, len(study.views)).items():
            key = dict(zip(PANEL, (study.name, study.hemisphere, group, family), strict=True))
            views = study.views_for(multi_view=family != SINGLE_VIEW)
            mine = [fold.within(members, views) for fold in folds]
            yield Panel(key, study.regions, study.participants.iloc[members], mine, entrants)


def paired_groups(panels: list[Panel]) -> Iterator[tuple[Panel, Panel]]:
    """Each two panels that differ only in their group, with the methods that they both have."""
    for first, second in combinations(panels, 2):
        unshared = first.methods.keys() ^ second.methods.keys()
        if first.is_beside(second) and first.methods.keys() - unshared:
            yield first.without(unshared), second.without(unshared)


def fit_panels(panels: list[Panel], n_jobs: int | None) -> list[tuple[Panel, dict[str, str]]]:
    """Each panel with its templates, and the reason for each method that had to leave it."""
    tasks = [
        (estimator, *fold.training)
        for panel in panels
        for estimator in panel.methods.values()
        for fold in panel.folds
    ]
    results = iter(parallel.run(try_fit, tasks, n_jobs, "Fitting templates"))
    fitted = []
    for panel in panels:
        fits, seconds, failures = {}, {}, {}
        for name in panel.methods:
            templates, times, errors = zip(*[next(results) for _ in panel.folds], strict=True)
            if any(errors):
                failures[name] = next(filter(None, errors))
            else:
                fits[name], seconds[name] = np.stack(templates), np.array(times)
        by_fold = [
            best_scales([fit[k] for fit in fits.values()], fold.training.networks)
            for k, fold in enumerate(panel.folds)
        ]
        scales = dict(zip(fits, np.transpose(by_fold), strict=True))
        panel = replace(panel.without(failures), fits=fits, seconds=seconds, scales=scales)
        fitted.append((panel, failures))
    return fitted


def best_scale(
    template: Matrix, networks: Networks, subjects: Array | slice = slice(None)
) -> float:
    """The factor that brings `template` closest, in mean Frobenius distance, to the networks.

    Examples
    --------
    >>> import numpy as np
    >>> from cbtlib.evaluation import best_scale
    >>> edge = np.array([[0.0, 1.0], [1.0, 0.0]])
    >>> round(best_scale(edge, np.stack([2 * edge, 3 * edge, 9 * edge])[..., None]), 6)
    3.0
    """
    return best_scales([layers(template)], networks[subjects])[0]


def best_scales(templates: Iterable[Array], networks: Networks) -> list[float]:
    """`best_scale` for each of several templates of shape (layers, regions, regions)."""
    flat = np.moveaxis(networks, -1, 0).reshape(networks.shape[3], len(networks), -1)
    squares = np.vecdot(flat, flat)
    columns = [template.reshape(len(template), -1, 1) for template in templates]
    return [_best_scale(np.sum(t**2, axis=1), (flat @ t)[..., 0], squares) for t in columns]


def _best_scale(sizes: Array, products: Array, squares: Array) -> float:
    if not sizes.all():
        return 1.0
    # ‖aT − A‖² = ‖T‖² ((a − along)² + across): each network alone would choose a = along.
    along = products / sizes
    across = np.maximum(squares / sizes - along**2, 0)

    def slope(a: float) -> float:
        distances = np.maximum(np.sqrt((a - along) ** 2 + across), 1e-300)
        return float(np.sum(np.sqrt(sizes) * ((a - along) / distances)))

    if slope(0) >= 0:  # signed networks can point away from the template
        return 0.0
    return brentq(slope, 0, along.max(), xtol=1e-14 * along.max())


def tidy(key: dict[str, str], axes: Mapping[str, Any], **columns: ArrayLike) -> pd.DataFrame:
    """One row per cell of arrays whose axes carry these labels, after the constant `key`."""
    shape = tuple(map(len, axes.values()))
    positions = np.indices(shape).reshape(len(shape), -1)
    labels = {
        name: np.asarray(list(values))[where]
        for (name, values), where in zip(axes.items(), positions, strict=True)
    }
    values = {name: np.broadcast_to(column, shape).ravel() for name, column in columns.items()}
    return pd.DataFrame({**key, **labels, **values})


def select(frame: pd.DataFrame, **where: object) -> pd.DataFrame:
    """The rows whose columns equal these values, or are among them if given lists."""
    keep = np.ones(len(frame), dtype=bool)
    for column, value in where.items():
        keep &= frame[column].isin(value if isinstance(value, list) else [value]).to_numpy()
    return frame[keep]


def fold_means(frame: pd.DataFrame) -> pd.DataFrame:
    """Average a frame's scores over the held-out folds."""
    held_out = frame[frame.fold != EVERYONE].drop(columns="fold")
    scores = held_out.select_dtypes("number").columns.drop("resolution", errors="ignore")
    return held_out.groupby(list(held_out.columns.drop(scores)), sort=False, as_index=False).mean()
