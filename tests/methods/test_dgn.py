"""DGN: the kernels against NNConv, and training against the mean network."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import cbtlib
from cbtlib.methods import DGN, Mean
from cbtlib.methods.base import edge_table
from cbtlib.methods.dgn import draw_samples, mean_weights
from cbtlib.methods.dgn_model import FusedBatch, Network

NETWORKS = cbtlib.simulate(n_subjects=(40, 0), n_regions=14).networks


@pytest.fixture(scope="module")
def fitted():
    return DGN().fit(NETWORKS[:24])


def one_at_a_time(network, subject):
    """A subject's embedding from plain NNConv, on the complete graph with self-loops."""
    nodes = torch.arange(len(subject))
    x = subject.new_ones(len(subject), 1)
    for layer in network.layers:
        x = layer.nnconv(x, torch.cartesian_prod(nodes, nodes).T, subject.flatten(0, 1)).relu()
    return x


@pytest.mark.parametrize(
    ("n_subjects", "n_regions", "n_views", "dtype", "tolerance"),
    [
        (11, 7, 4, torch.float64, 1e-10),
        (1, 3, 1, torch.float64, 1e-10),
        (8, 35, 3, torch.float64, 1e-10),
        (19, 7, 4, torch.float32, 1e-3),
    ],
)
def test_fused_outputs_and_gradients_equal_nnconvs(
    n_subjects, n_regions, n_views, dtype, tolerance
):
    X = cbtlib.simulate((n_subjects + 1, 0), n_regions, n_views).networks[1:]
    X.flags.writeable = False
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(1)
        network = Network(n_views).to(dtype)
    views, weights = torch.tensor(X, dtype=dtype), torch.linspace(0.5, 1, n_views, dtype=dtype)
    samples = draw_samples(n_subjects, 3, np.random.default_rng(0))

    plain = torch.stack([one_at_a_time(network, subject) for subject in views])
    gaps = torch.cdist(plain, plain, p=1)[:, None, ..., None] - views[samples]
    plain_loss = (torch.linalg.matrix_norm(gaps, dim=(2, 3)) * weights).sum()
    batch = FusedBatch(X, np.ones(n_views), weights)
    fused = network(batch)
    fused_loss = batch.loss(fused, torch.tensor(edge_table(X), dtype=dtype), samples, weights)

    # Some channels are closed and some open, so both the skipping and the sums are compared.
    assert 0 < network(batch, depth=1).any(dim=1).any(dim=0).sum() < 36
    torch.testing.assert_close(fused, plain, rtol=tolerance, atol=tolerance)
    torch.testing.assert_close(fused_loss, plain_loss, rtol=tolerance, atol=0)
    ours, theirs = (
        torch.autograd.grad(loss, list(network.parameters())) for loss in (fused_loss, plain_loss)
    )
    largest = max(gradient.abs().max() for gradient in theirs)
    assert largest > 0.1
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=float(tolerance * largest / 100))


def test_the_template_is_the_median_of_what_nnconv_gives_each_subject(fitted):
    network = Network(4).double()
    network.load_state_dict({name: torch.tensor(w) for name, w in fitted.weights_.items()})
    inputs = torch.tensor(NETWORKS[:24] / mean_weights(NETWORKS[:24]))
    z = [fitted.gain_ * one_at_a_time(network, subject).detach().numpy() for subject in inputs]
    np.testing.assert_allclose(fitted.embeddings_, z, atol=1e-9)
    templates = [cdist(regions, regions, "cityblock") for regions in z]
    np.testing.assert_allclose(fitted.template_, np.median(templates, axis=0), atol=1e-9)


def test_the_loss_falls_and_training_stops_on_a_plateau(fitted):
    assert fitted.loss_history_[-5:].mean() < 0.8 * fitted.loss_history_[0]
    assert len(fitted.loss_history_) == fitted.n_epochs_ + 1 < fitted.max_epochs
    late = fitted.checkpoints_ > fitted.n_epochs_ - fitted.patience
    distances = fitted.distance_history_
    assert distances[late].min() >= (1 - fitted.tol) * distances[~late].min()
    best = distances.argmin()
    assert fitted.checkpoints_[best] == fitted.best_epoch_
    assert np.array_equal(fitted.template_history_[best], fitted.template_)


def test_without_patience_every_epoch_is_taken(fitted):
    longer = DGN(patience=None, max_epochs=fitted.n_epochs_ + 7).fit(NETWORKS[:24])
    assert longer.checkpoints_[-1] == longer.n_epochs_ == fitted.n_epochs_ + 7
    assert np.array_equal(longer.loss_history_[:-7], fitted.loss_history_)


@pytest.mark.parametrize("seed", range(8))
def test_no_seed_gives_a_poor_template(seed):
    training, held_out = NETWORKS[:24], NETWORKS[24:]
    ratio = DGN(random_state=seed).fit(training).score(held_out)
    assert ratio / Mean().fit(training).score(held_out) < 1.05


@pytest.mark.parametrize("seed", range(4))
def test_outliers_do_not_close_the_channels_for_everyone_else(seed):
    X = cbtlib.simulate(n_subjects=(30, 0), outliers=0.2, random_state=seed).networks
    assert DGN(random_state=seed).fit(X).score(X) / Mean().fit(X).score(X) < 1.05


def test_one_subject_in_the_wrong_units_does_not_make_the_others_look_featureless():
    X = np.array(NETWORKS[:24])
    X[1] *= 30
    assert DGN(max_epochs=5).fit(X).template_.mean() > 0.2 * NETWORKS.mean()


@pytest.mark.parametrize(("cohort", "hemisphere"), [("aomic", "lh"), ("abide", "rh")])
def test_held_out_distance_is_near_the_mean_networks(real_data, cohort, hemisphere):
    study = cbtlib.load(cohort, hemisphere=hemisphere)
    for group in np.unique(study.groups):
        X = study.networks[study.groups == group]
        training, held_out = np.delete(X, np.s_[::5], axis=0), X[::5]
        assert DGN().fit(training).score(held_out) / Mean().fit(training).score(held_out) < 1.05


def test_a_view_in_large_units_does_not_take_over():
    X = NETWORKS[:24] * [1, 1, 1, 1000]
    assert DGN().fit(X).template_.mean() < 2 * X[..., :3].mean()


def test_samples_are_uniform_and_without_replacement():
    generator = np.random.default_rng(0)
    samples = np.concatenate([draw_samples(12, 10, generator) for _ in range(300)])
    assert all(len(set(sample)) == 10 for sample in samples)
    np.testing.assert_allclose(np.bincount(samples.ravel()), 3000, rtol=0.03)
    assert (np.sort(draw_samples(4, 10, generator)) == np.arange(4)).all()


def test_training_that_gets_nowhere_gives_a_warning():
    with pytest.warns(UserWarning, match="lower the learning_rate"):
        DGN(learning_rate=1.0).fit(NETWORKS[:8])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_regions_that_look_alike_give_a_warning(dtype):
    X = np.arange(1, 4).reshape(3, 1, 1, 1) * np.ones((3, 20, 20, 4))
    with pytest.warns(UserWarning, match="every region has the same"):
        assert not DGN(max_epochs=3, dtype=dtype).fit(X).template_.any()


@pytest.mark.parametrize("parameters", [{"patience": 0}, {"tol": -1}])
def test_a_bad_stopping_rule_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        DGN(**parameters).fit(NETWORKS)
