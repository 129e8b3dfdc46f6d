"""Fit any estimator, ours or a reader's, and check what comes back."""

import pkgutil
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from cbtlib import methods as builtin
from cbtlib._runtime import parallel
from cbtlib._runtime.plain_results import Seconds
from cbtlib.arrays import ROUNDING, Array, Matrix, Networks, layers
from cbtlib.data import Study
from cbtlib.methods.base import origin_of

Methods = Iterable[Any] | Mapping[str, Any] | None
SINGLE_VIEW, MULTI_VIEW = FAMILIES = ("single-view", "multi-view")
#: The family of the methods that give each view a template of its own.
PER_VIEW = "per-view"


def label(estimator: Any) -> str:
    """An estimator's name in tables. A subclass does not pass for its parent."""
    kind = type(estimator)
    return getattr(estimator, "__dict__", {}).get("label") or vars(kind).get("label", kind.__name__)


def families(estimator: Any) -> tuple[str, ...]:
    """The comparisons that an estimator enters; both, unless it says otherwise."""
    given = getattr(estimator, "families", FAMILIES)
    if not given or not set(given) <= set(FAMILIES):
        raise ValueError(
            f"{label(estimator)}.families must be a tuple from {FAMILIES}, not {given!r}."
        )
    return tuple(given)


def views_for(estimator: Any, study: Study) -> slice:
    """The views of `study` that an estimator gets: all, unless it is a single-view method."""
    return study.views_for(MULTI_VIEW in families(estimator))


def by_family(methods: dict[str, Any], n_views: int) -> dict[str, dict[str, Any]]:
    """The methods of each family. With one view all of them see the same networks, and are one."""
    if n_views == 1:
        return {SINGLE_VIEW: methods}
    found: dict[str, dict[str, Any]] = {family: {} for family in (*FAMILIES, PER_VIEW)}
    for name, estimator in methods.items():
        for family in [PER_VIEW] if getattr(estimator, "per_view", False) else families(estimator):
            found[family][name] = estimator
    return {family: entrants for family, entrants in found.items() if entrants}


def named(methods: Methods) -> dict[str, Any]:
    """Estimators by distinct names, from instances, classes, names or a mapping."""
    if isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    given = builtin.ALL if methods is None else methods
    estimators = [
        estimator_for(m) for m in (given.values() if isinstance(given, Mapping) else given)
    ]
    if not estimators:
        raise ValueError("No methods were given. Leave `methods` out to compare all eleven.")
    if isinstance(given, Mapping):
        return dict(zip(map(str, given), estimators, strict=True))
    counts = Counter(map(label, estimators))
    names = [label(e) if counts[label(e)] == 1 else " ".join(repr(e).split()) for e in estimators]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]} is listed twice among the methods.")
    return dict(zip(names, estimators, strict=True))


def estimator_for(method: Any, **parameters: Any) -> Any:
    """An estimator, given one, its class, a built-in method's name or "package.module:Class".

    Examples
    --------
    >>> from cbtlib.evaluation import estimator_for
    >>> estimator_for("snf", n_iter=5), estimator_for("cbtlib.methods:Median")
    (SNF(n_iter=5), Median())
    """
    if isinstance(method, str) and ":" not in method:
        return builtin.by_name(method)(**parameters)
    try:
        found = pkgutil.resolve_name(method) if isinstance(method, str) else method
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(
            f"Cannot import the method {method!r}: {error}. Write package.module:Class, for a "
            "module that is installed or on PYTHONPATH."
        ) from error
    if not hasattr(found, "fit"):
        raise ValueError(f"{method!r} is not an estimator: it has no fit method.")
    if isinstance(found, type):
        return found(**parameters)
    return clone(found).set_params(**parameters) if parameters else found


def reseeded(estimator: Any, offset: int) -> Any:
    """The estimator with `offset` added to its seed, if it has one."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    seeds = {
        name: value + offset
        for name, value in parameters.items()
        if name.endswith("random_state") and isinstance(value, int | np.integer)
    }
    return estimator_for(estimator, **seeds) if offset else estimator


def fit_template(estimator: Any, networks: Networks) -> Matrix:
    """The template from a fresh copy of `estimator`, refused unless it is a network.

    That of a per-view estimator has the views on a last axis.
    """
    model = clone(estimator, safe=False)
    model.fit(networks)
    name, wanted = label(estimator), networks.shape[1:3]
    if getattr(estimator, "per_view", False):
        wanted += networks.shape[3:] or (1,)
    if not hasattr(model, "template_"):
        raise ValueError(f"{name}.fit must set template_, a matrix of shape {wanted}.")
    template = np.array(model.template_, dtype=np.float64)
    if template.shape != wanted:
        raise ValueError(f"{name} gave a template of shape {template.shape}; wanted {wanted}.")
    if not np.isfinite(template).all():
        raise ValueError(f"{name} gave a template with a NaN or an infinity.")
    template[np.diag_indices(len(template))] = 0
    if not template.any(axis=(0, 1)).all():
        raise ValueError(f"{name} gave a template that is all zero. Try another method.")
    mirrored = template.swapaxes(0, 1)
    if np.abs(template - mirrored).max() > ROUNDING * np.abs(template).max():
        raise ValueError(f"{name} gave a template that is not symmetric.")
    return (template + mirrored) / 2


def fit_subjects(
    estimator: Any, networks: Networks, subjects: Array, views: slice
) -> tuple[Matrix, float]:
    """The template of some subjects of `networks`, and its CPU seconds. It sees no others."""
    training = networks[subjects, :, :, views]
    start = time.process_time()
    template = fit_template(estimator, training)
    return template, Seconds(time.process_time() - start)


def try_fit(
    estimator: Any, networks: Networks, subjects: Array, views: slice
) -> tuple[Array | None, float, str]:
    """`fit_subjects`, as `layers`, with the reason if there is no template."""
    # This result may be cached, so a passing fault in our methods, such as a full memory, is not
    # caught. A reader's method is never cached, and may fail in any way.
    failure = Exception if origin_of(estimator) == "reader" else ValueError
    try:
        template, seconds = fit_subjects(estimator, networks, subjects, views)
    except failure as error:
        return None, 0, str(error) if type(error) is ValueError else f"Its fit raised {error!r}."
    return layers(template), seconds, ""


def fit_templates(jobs: Iterable[tuple[Any, Networks]], n_jobs: int | None = 1) -> list[Matrix]:
    """The template for each (estimator, networks) pair, through the disk cache.

    Examples
    --------
    >>> from cbtlib import methods, simulate
    >>> from cbtlib.evaluation import fit_templates
    >>> networks = simulate(n_subjects=5).networks
    >>> mean, median = fit_templates([(methods.Mean(), networks), (methods.Median(), networks)])
    >>> mean.shape
    (34, 34)
    """
    return parallel.run(fit_template, jobs, n_jobs, "Fitting")
