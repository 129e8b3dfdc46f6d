"""DGN: the layers against torch-geometric's NNConv, and training against the mean network."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from torch_geometric.nn import NNConv

import cbtlib
from cbtlib.arrays import mean_weights
from cbtlib.methods import DGN, Mean, deep
from cbtlib.methods.dgn import History, draw_samples
from cbtlib.methods.dgn_model import Batches, Network

NETWORKS = cbtlib.simulate(n_subjects=(40, 0), n_regions=14).networks


@pytest.fixture(scope="module")
def fitted():
    return DGN().fit(NETWORKS[:24])


def one_at_a_time(network, subject):
    """A subject's embedding from plain NNConv, on the complete graph with self-loops."""
    nodes = torch.arange(len(subject))
    x = subject.new_ones(len(subject), 1)
    for layer in network.layers:
        conv = NNConv(*layer.shape, torch.nn.Identity(), aggr="mean")
        conv.nn, conv.lin, conv.bias = layer.nn[:1].append(torch.nn.ReLU()), layer.lin, layer.bias
        x = conv(x, torch.cartesian_prod(nodes, nodes).T, subject.flatten(0, 1)).relu()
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
@pytest.mark.parametrize("fused", [True, False])
def test_outputs_and_gradients_equal_nnconvs(
    n_subjects, n_regions, n_views, dtype, tolerance, fused, monkeypatch
):
    monkeypatch.setattr(deep, "is_fused", lambda device: fused)
    monkeypatch.setattr(deep, "BATCH_BYTES", 10**10)
    X = cbtlib.simulate((n_subjects + 1, 0), n_regions, n_views).networks[1:]
    X.flags.writeable = False
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(1)
        network = Network(n_views).to(dtype)
    views = torch.tensor(X, dtype=dtype)
    expected = torch.stack([one_at_a_time(network, subject) for subject in views])
    (batch,) = Batches(X, np.ones(n_views), views.new_empty(0))
    found = network(*batch)

    # Some channels are closed and some open, so both the skipping and the sums are compared.
    assert 0 < network(*batch, depth=1).any(dim=1).any(dim=0).sum() < 36
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)
    direction = torch.tensor(np.random.default_rng(0).normal(size=found.shape), dtype=dtype)
    ours, theirs = (
        torch.autograd.grad(z, list(network.parameters()), direction) for z in (found, expected)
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


def test_the_loss_and_the_distance_follow_their_formulas():
    X = NETWORKS[:6] * [3, 1, 0.5, 2]
    dgn, mu = DGN(max_epochs=10).fit(X), mean_weights(X)

    def weighted(template):
        return (np.linalg.norm(template[..., None] - X, axis=(1, 2)) / mu).sum()

    losses = [weighted(cdist(z, z, "cityblock")) for z in dgn.embeddings_]
    assert dgn.loss_history_[dgn.best_epoch_] == pytest.approx(np.mean(losses))
    assert dgn.distance_history_.min() == pytest.approx(weighted(dgn.template_) / sum(6 / mu))


def test_the_plateau_is_counted_from_the_last_real_progress_after_the_start():
    history, stops = History(), []
    for distance in (1, 9, 8, 7, 6.99, 6, 5.99, 5.98):
        history.losses.append(0)
        history.add(np.eye(2), distance, None, {})
        stops.append(history.is_on_a_plateau(patience=2, tol=0.01))
    assert stops == [False] * 7 + [True]


def test_a_run_cut_short_never_returns_the_untrained_template():
    fits = [DGN(max_epochs=1, random_state=seed).fit(NETWORKS[:8]) for seed in range(6)]
    assert any(dgn.distance_history_.argmin() == 0 for dgn in fits)
    assert all(dgn.best_epoch_ == 1 for dgn in fits)


@pytest.mark.parametrize("max_epochs", [3, 500])
def test_training_that_gets_nowhere_is_an_error(max_epochs):
    with pytest.raises(ValueError, match=r"untrained template.*lower the learning_rate"):
        DGN(learning_rate=1.0, max_epochs=max_epochs).fit(NETWORKS[:8])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("steps", [range(1, 20), (1, 19)], ids=["complete", "ring"])
def test_regions_that_look_alike_are_an_error(steps, dtype):
    network = sum(np.roll(np.eye(20), step, axis=0) for step in steps)
    with pytest.raises(ValueError, match="every region has the same"):
        DGN(dtype=dtype).fit([network, 2 * network, 3 * network])


@pytest.mark.parametrize("parameters", [{"patience": 0}, {"tol": -1}])
def test_a_bad_stopping_rule_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        DGN(**parameters).fit(NETWORKS)
