"""What every estimator promises, whatever its method."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from cbtlib import methods, simulate
from cbtlib.plots.style import COLOURS

CLASSICAL = [m for m in methods.REGISTER if "max_epochs" not in m().get_params()]
FOR_CORRELATIONS = (methods.FisherMean, methods.RiemannianMean)
NETWORKS = simulate(n_subjects=7, n_regions=12, n_views=3).networks  # fewer regions than K = 20


def having(parameter):
    return [method for method in methods.REGISTER if parameter in method().get_params()]


def quick(method, **parameters):
    if method in having("max_epochs"):
        parameters = {"max_epochs": 3, **parameters}
    return method(**parameters)


def suited(method, networks=NETWORKS):
    if method in FOR_CORRELATIONS:  # rows that sum to less than 1 make a valid correlation matrix
        networks = networks / (1.1 * networks.sum(axis=1).max())
    return np.array(networks if "multi-view" in method.families else networks[..., :1])


def fitted(method, X, **parameters):
    template = quick(method, **parameters).fit(X).template_
    assert template.shape == np.atleast_3d(X[0]).shape[: 3 if method.per_view else 2]
    assert np.isfinite(template).all()
    assert np.array_equal(template, template.swapaxes(0, 1))
    assert not template.diagonal().any()
    return template


@pytest.fixture(params=methods.REGISTER, ids=lambda method: method.label)
def method(request):
    return request.param


def test_methods_are_found_by_any_spelling(method):
    for name in (method.label, method.label.upper().replace("-", "_").replace(" ", "-")):
        assert type(methods.by_name(name)()) is method
    assert method.per_view or methods.by_name(method.__name__) is method


def test_every_method_has_an_origin_and_a_colour_of_its_own(method):
    assert method().origin in ("survey", "baseline", "literature", "ours")
    assert list(COLOURS.values()).count(COLOURS[method.label]) == 1


def test_a_subclass_does_not_pass_for_its_parent(method):
    mine = type("Mine", (method,), {})()
    assert (mine.label, methods.origin_of(mine)) == ("Mine", "reader")


def test_an_unknown_name_gets_the_list():
    with pytest.raises(ValueError, match=r"'dgm'.*SNF, NAG-FS.*DGN"):
        methods.by_name("dgm")


def test_defaults_are_the_surveys():
    assert [m.origin for m in methods.ALL] == ["survey"] * 8 + ["baseline"] * 3
    for parameter, value in {"n_neighbors": 20, "n_clusters": 3, "random_state": 0}.items():
        assert {m().get_params()[parameter] for m in having(parameter)} == {value}
    assert {m().n_iter for m in having("n_neighbors")} == {20}


def test_clones_and_pickles_give_the_same_template_and_leave_the_input(method):
    X = suited(method)
    estimator = quick(method)
    parameters = estimator.get_params()
    assert estimator.fit(X) is estimator
    assert estimator.get_params() == parameters
    assert X.flags.writeable and np.array_equal(X, suited(method))
    assert np.array_equal(clone(estimator).fit(X).template_, estimator.template_)
    restored = pickle.loads(pickle.dumps(estimator))
    assert np.array_equal(restored.template_, estimator.template_)
    assert np.array_equal(restored.fit(X[:9]).template_, fitted(method, X[:9]))


def test_score_is_minus_the_mean_distance(method):
    X = suited(method)
    with pytest.raises(NotFittedError):
        method().score(X)
    estimator = quick(method).fit(X[:10])
    gaps = X[10:] - np.atleast_3d(estimator.template_)
    assert estimator.score(X[10:]) == pytest.approx(-np.linalg.norm(gaps, axis=(1, 2)).mean())
    with pytest.raises(ValueError, match="12 regions"):
        estimator.score(X[:, :5, :5])


def test_grid_search(method):
    varied = [p for p in ("n_iter", "max_epochs") if p in method().get_params()]
    if method is methods.RiemannianMean:  # it refuses to stop early, so n_iter changes nothing
        varied = []
    grid = {parameter: [1, 12] for parameter in varied}
    search = GridSearchCV(method(), grid, cv=2, error_score="raise").fit(suited(method))
    assert len(set(search.cv_results_["mean_test_score"])) == 2 ** len(varied)
    assert search.best_estimator_.template_.shape[:2] == (12, 12)


def test_three_axes_are_one_view(method):
    X = suited(method)
    assert np.array_equal(fitted(method, X[..., 0]), fitted(method, X[..., :1]))


def test_storage_does_not_matter(method, tmp_path):
    X = suited(method)
    np.save(tmp_path / "networks.npy", X)
    expected = fitted(method, X)
    for same in (np.asfortranarray(X), X.tolist(), np.load(tmp_path / "networks.npy", "r")):
        np.testing.assert_allclose(fitted(method, same), expected, rtol=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_weight_that_is_not_finite_is_named(method, bad):
    X = suited(method)
    X[4, 2, 7, 0] = X[4, 7, 2, 0] = bad
    with pytest.raises(ValueError, match=r"Subject 4, view 0.*regions 2 and 7"):
        method().fit(X)


def test_an_empty_view_is_named(method):
    X = suited(method)
    X[..., -1] = 0
    with pytest.raises(ValueError, match=f"View {X.shape[3] - 1} is all zero"):
        method().fit(X)


def awkward_networks():
    isolated, blank, binary = NETWORKS.copy(), NETWORKS.copy(), (NETWORKS > 1).astype(int)
    isolated[:, 3] = isolated[:, :, 3] = 0
    blank[2] = 0
    return {
        "a region with no edges": isolated,
        "a subject with no edges": blank,
        "tied and zero edges": binary,
        "all edges equal": np.ones_like(NETWORKS),
        "identical subjects": NETWORKS[[0] * 12],
        "two regions": NETWORKS[:, :2, :2],
        "as many subjects as clusters": NETWORKS[:3],
        "tiny units": NETWORKS * 1e-12,
        "huge units": NETWORKS * 1e12,
    }


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", awkward_networks())
def test_awkward_networks_give_a_finite_template_or_the_reason_why_not(method, case):
    X = suited(method, awkward_networks()[case])
    if issubclass(method, methods.DGN) and case in ("all edges equal", "two regions"):
        with pytest.raises(ValueError, match="every region has the same"):
            fitted(method, X)
    else:
        fitted(method, X)


def test_asymmetry_is_named_unless_it_is_rounding(method):
    X = suited(method)
    expected = fitted(method, X)
    X[1, 0, 1, 0] *= 1 + 1e-12
    np.testing.assert_allclose(fitted(method, X), expected, rtol=1e-5)
    X[1, 0, 1, 0], X[1, 1, 0, 0] = 1, 0.2
    with pytest.raises(ValueError, match=r"Subject 1.*regions 0 and 1 is 1 one way and 0\.2"):
        method().fit(X)


def test_negative_weights_are_accepted_or_the_way_out_is_named(method):
    X = suited(method)
    if method is methods.RiemannianMean:
        assert fitted(method, -X).min() < 0
    elif method.signed:
        np.testing.assert_allclose(fitted(method, -X), -fitted(method, X))
    else:
        with pytest.raises(ValueError, match=f"{method.__name__} needs non-negative.*absolute"):
            method().fit(X - 0.5)


def test_a_table_is_not_networks(method):
    with pytest.raises(ValueError, match=r"\(20, 34\).*regions, regions.*morphological_networks"):
        method().fit(np.ones((20, 34)))


def test_few_subjects_work_or_name_the_parameter(method):
    X = suited(method)
    if method in having("n_clusters"):
        with pytest.raises(ValueError, match="n_clusters"):
            quick(method).fit(X[:2])
        fitted(method, X[:1], n_clusters=1)
    else:
        fitted(method, X[:2])
        fitted(method, X[:1])


@pytest.mark.parametrize("value", [0, -1, 2.5, "3"])
def test_a_bad_count_is_named(method, value):
    for parameter in method().get_params():
        if parameter.startswith("n_") or parameter == "max_epochs":
            with pytest.raises(ValueError, match=parameter):
                method(**{parameter: value}).fit(suited(method))


@pytest.mark.parametrize("method", [methods.SNF, methods.NAGFS, methods.SMNetFusion])
def test_single_view_methods_refuse_several(method):
    with pytest.raises(ValueError, match=r"single-view.*3 views"):
        method().fit(NETWORKS)


@pytest.mark.parametrize("method", [m for m in methods.REGISTER if not m.per_view])
def test_no_fused_template_beats_the_geometric_median_on_its_training_set(method):
    X = suited(method)
    assert quick(method).fit(X).score(X) <= methods.GeometricMedian().fit(X).score(X)


def tied_networks():
    """Attributes in few distinct values, so that many edges and whole rows are tied."""
    table = np.random.default_rng(0).integers(0, 6, size=(24, 1, 30, 2)) / 10 + 2
    return np.abs(table - table.swapaxes(1, 2))


@pytest.mark.parametrize("method", CLASSICAL)
def test_the_order_of_regions_does_not_matter_even_with_ties(method):
    X, order = suited(method, tied_networks()), np.random.default_rng(1).permutation(30)
    # The released netNorm keeps one triangle of an asymmetric matrix, so there the order counts.
    settings = {"variant": "described"} if method is methods.NetNorm else {}
    expected = fitted(method, X, **settings)[order][:, order]
    reordered = fitted(method, X[:, order][:, :, order], **settings)
    np.testing.assert_allclose(reordered, expected, atol=1e-8)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", having("variant"))
def test_the_described_variants_keep_the_same_promises(method):
    for networks in awkward_networks().values():
        fitted(method, suited(method, networks), variant="described")
    X, order = suited(method, tied_networks()), np.random.default_rng(1).permutation(30)
    expected = fitted(method, X, variant="described")[order][:, order]
    changed = fitted(method, 1e7 * X[:, order][:, :, order], variant="described")
    np.testing.assert_allclose(changed, expected, atol=1e-8)


@pytest.mark.parametrize("method", CLASSICAL)
def test_the_order_of_subjects_does_not_matter(method):
    X = suited(method, simulate(n_subjects=20).networks)
    np.testing.assert_allclose(fitted(method, X[::-1]), fitted(method, X), atol=1e-8)


@pytest.mark.parametrize("method", [m for m in CLASSICAL if m not in FOR_CORRELATIONS])
@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_diffusion_drops_the_units_and_the_others_keep_them(method, unit):
    X = suited(method, tied_networks())
    rescaled = fitted(method, X * unit) / (1 if method in having("n_neighbors") else unit)
    np.testing.assert_allclose(rescaled, fitted(method, X), atol=1e-8)


@pytest.mark.parametrize("method", CLASSICAL)
def test_last_digits_do_not_matter_even_with_repeated_subjects(method):
    generator = np.random.default_rng(0)
    X = suited(method, simulate(n_subjects=30, n_subtypes=1).networks)
    X = X[generator.integers(60, size=60)]
    noise = 1e-13 * generator.normal(size=X.shape)
    nudged = X * (1 + noise + noise.swapaxes(1, 2))
    np.testing.assert_allclose(fitted(method, nudged), fitted(method, X), rtol=1e-7)
