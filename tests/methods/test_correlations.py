"""FisherMean and RiemannianMean, by hand and against pyriemann and nilearn."""

import numpy as np
import pytest
from nilearn.connectome import ConnectivityMeasure, cov_to_corr
from pyriemann.geometry.mean import mean_riemann
from scipy.linalg import inv, logm, sqrtm
from sklearn.covariance import EmpiricalCovariance

from cbtlib.methods import FisherMean, RiemannianMean
from cbtlib.methods import correlations as module


def series(seed, n_times=40, n_regions=8):
    generator = np.random.default_rng(seed)
    mixing = np.eye(n_regions) + 0.4 * generator.normal(size=(n_regions, n_regions))
    signals = generator.normal(size=(12, n_times, n_regions)) @ mixing
    return (signals - signals.mean(axis=1, keepdims=True)) / signals.std(axis=1, keepdims=True)


def correlations(seed, **sizes):
    return np.array([np.corrcoef(subject.T) for subject in series(seed, **sizes)])


def test_fisher_mean_from_its_closed_form():
    r = correlations(0)[:, 0, 1]
    odds = np.prod((1 + r) / (1 - r)) ** (1 / len(r))
    found = FisherMean().fit(correlations(0)).template_[0, 1]
    assert found == pytest.approx((odds - 1) / (odds + 1))


@pytest.mark.parametrize("method", [FisherMean, RiemannianMean])
def test_by_hand_for_two_regions_where_the_two_means_agree(method):
    # The eigenvalues 1 ± r have the geometric means √1.8 and √0.2, which stand as 3 to 1.
    networks = np.array([[[1, r], [r, 1]] for r in (0.0, 0.8)])
    assert method().fit(networks).template_[0, 1] == pytest.approx(0.5)


@pytest.mark.parametrize("method", [FisherMean, RiemannianMean])
def test_views_count_like_subjects(method):
    as_views = np.moveaxis(correlations(0).reshape(4, 3, 8, 8), 1, -1)
    expected = method().fit(correlations(0)).template_
    np.testing.assert_allclose(method().fit(as_views).template_, expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_riemannian_mean_equals_pyriemann(seed):
    model, theirs = RiemannianMean().fit(correlations(seed)), mean_riemann(correlations(seed))
    np.testing.assert_allclose(model.mean_, theirs, atol=1e-8)
    np.testing.assert_allclose(model.template_ + np.eye(8), cov_to_corr(theirs), atol=1e-8)


def test_riemannian_mean_equals_nilearns_tangent_mean():
    measure = ConnectivityMeasure(EmpiricalCovariance(), kind="tangent", standardize=False)
    theirs = measure.fit(list(series(0))).mean_
    np.testing.assert_allclose(RiemannianMean().fit(correlations(0)).mean_, theirs, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_it_settles_even_on_matrices_that_are_nearly_singular(seed):
    matrices = correlations(seed, n_times=10)
    root = inv(sqrtm(RiemannianMean().fit(matrices).mean_))
    assert np.linalg.norm(np.mean([logm(root @ c @ root) for c in matrices], axis=0)) < 1e-7


def test_too_few_iterations_are_an_error():
    with pytest.raises(ValueError, match="did not settle in 2 steps"):
        RiemannianMean(n_iter=2).fit(correlations(0))


@pytest.mark.parametrize("method", [FisherMean, RiemannianMean])
@pytest.mark.parametrize("weight", [1, -1, 1.5])
def test_what_is_no_correlation_is_named(method, weight):
    networks = correlations(0)
    networks[3, 2, 5] = networks[3, 5, 2] = weight
    with pytest.raises(ValueError, match=rf"needs correlations.*\[3, 2, 5, 0\] is {weight}\."):
        method().fit(networks)


def test_a_singular_matrix_is_named():
    networks = correlations(0)
    networks[7] = correlations(0, n_times=8)[0]
    with pytest.raises(ValueError, match=r"positive definite.*networks\[7, .*FisherMean"):
        RiemannianMean().fit(networks)


def test_a_step_that_overshoots_is_halved(monkeypatch):
    expected = RiemannianMean().fit(correlations(0))
    newton_step = module._newton_step

    def too_far(values, vectors, mean_log):
        return newton_step(values, vectors, mean_log) * (4 if np.linalg.norm(mean_log) > 0.1 else 1)

    monkeypatch.setattr(module, "_newton_step", too_far)
    found = RiemannianMean().fit(correlations(0))
    assert found.n_iter_ > expected.n_iter_
    np.testing.assert_allclose(found.mean_, expected.mean_, atol=1e-8)
