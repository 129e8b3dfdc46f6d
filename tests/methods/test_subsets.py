"""Methods are fitted straight from a study that workers share, without a copy of their subjects."""

import tracemalloc

import numpy as np
import pytest

from cbtlib import methods, simulate
from cbtlib.arrays import views_first
from cbtlib.evaluation.fitting import fit_subjects
from cbtlib.subsets import subset

NETWORKS = simulate(n_subjects=12, n_regions=10, n_views=3).networks
CHOSEN = np.array([20, 3, 3, 7, 0, 15, 16, 9, 22, 11, 3])  # out of order and repeated, as resampled
ROWS, COLUMNS = np.triu_indices(10, k=1)


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x[2],
        lambda x: x[-1, :, :, 1],
        lambda x: x[1:4],
        lambda x: x[..., 0],
        lambda x: x[:, ROWS, COLUMNS],
        lambda x: x[ROWS, ROWS, COLUMNS],
        lambda x: x[CHOSEN > 8, :, :, 2],
        lambda x: views_first(x)[1:4],
        lambda x: x.transpose(3, 0, 1, 2),
        lambda x: x.mean(axis=(0, 3)),  # for whoever edits a built-in method
        lambda x: np.median(2 * x - 1, axis=0),
    ],
)
def test_a_subset_reads_like_the_copy(use):
    np.testing.assert_array_equal(use(subset(NETWORKS, CHOSEN)), use(NETWORKS[CHOSEN]), strict=True)


@pytest.mark.parametrize("method", methods.ALL, ids=lambda method: method.label)
def test_the_template_is_that_of_the_copy(method):
    estimator = method(max_epochs=3) if "max_epochs" in method().get_params() else method()
    views = slice(None) if "multi-view" in method.families else slice(1, 2)
    found, _ = fit_subjects(estimator, NETWORKS, CHOSEN, views)
    np.testing.assert_allclose(found, estimator.fit(NETWORKS[CHOSEN, ..., views]).template_, 1e-12)


def test_a_view_that_only_others_have_is_refused():
    networks = NETWORKS.copy()
    networks[CHOSEN, ..., 1] = 0
    with pytest.raises(ValueError, match="View 1 is all zero"):
        fit_subjects(methods.Mean(), networks, CHOSEN, slice(None))


@pytest.mark.parametrize(
    ("estimator", "most"),
    [
        (methods.Mean(), 0.2),
        (methods.Median(), 0.2),
        (methods.NetNorm(), 0.2),
        (methods.GeometricMedian(), 0.7),  # these keep the upper triangles
        (methods.MVCFNet(), 0.95),
        (methods.SCA(), 0.95),
        (methods.DGN(max_epochs=1), 0.95),
    ],
    ids=str,
)
def test_a_fit_takes_less_memory_than_a_copy_of_its_subjects(estimator, most):
    networks = simulate(n_subjects=500, n_regions=40).networks
    fit_subjects(estimator, networks, np.arange(10), slice(None))  # imports
    tracemalloc.start()
    fit_subjects(estimator, networks, np.arange(len(networks)), slice(None))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < most * networks.nbytes
