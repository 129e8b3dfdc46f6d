"""MGN-Net against its loss and its first step, written out in plain torch."""

import numpy as np
import pytest
import torch

import cbtlib
from cbtlib import metrics
from cbtlib.methods import DGN, MGNNet
from cbtlib.methods.dgn import draw_samples
from cbtlib.methods.dgn_model import Trainer

NETWORKS = cbtlib.simulate(n_subjects=(12, 0), n_regions=10).networks


def papers_loss(weights, gain, X, samples, beta):
    """One subject at a time, on whole matrices, in units of the lightest view's mean weight."""
    n_regions, n_views = X.shape[2:]
    mu = X.sum(dim=(0, 1, 2)) / (len(X) * n_regions * (n_regions - 1))
    total = 0
    for subject, sample in zip(X, samples, strict=True):
        x = X.new_ones(n_regions, 1)
        for k in range(3):
            W, B, U, b = (
                weights[f"layers.{k}.{name}"]
                for name in ("nn.0.weight", "nn.0.bias", "lin.weight", "bias")
            )
            filters = (subject / mu @ W.T + B).relu().view(n_regions, n_regions, x.shape[1], -1)
            x = ((x[None, :, :, None] * filters).sum(dim=2).mean(dim=1) + x @ U.T + b).relu()
        T = gain * torch.cdist(x, x, p=1)
        total += torch.stack(
            [torch.dist(T, X[s, ..., v]) / mu[v] for s in sample for v in range(n_views)]
        ).mean()
        p = T.sum(dim=1) / T.sum()
        for view in X[sample].mean(dim=0).unbind(dim=2):
            q = view.sum(dim=1) / view.sum()
            total += beta * (p @ (p / q).log2() + q @ (q / p).log2())
    return total / len(X)


def test_the_loss_and_its_gradient_are_the_papers():
    X, generator = NETWORKS * [3, 1, 0.5, 2], np.random.default_rng(0)
    fitted, samples = MGNNet(max_epochs=15).fit(X), draw_samples(12, 5, generator)
    weights = {name: torch.tensor(w, requires_grad=True) for name, w in fitted.weights_.items()}
    expected, without = (
        5 * 4 * papers_loss(weights, fitted.gain_, torch.tensor(X), samples, beta)
        for beta in (25, 0)
    )
    assert expected > 1.5 * without
    expected.backward()

    trainer = Trainer(X, fitted._loss, 0.1, generator)
    trainer.network.load_state_dict(weights)
    trainer.gain = fitted.gain_
    assert trainer.find_gradient(samples)[0] == pytest.approx(expected.item(), rel=1e-6)
    for name, parameter in trainer.network.named_parameters():
        torch.testing.assert_close(parameter.grad, weights[name].grad, rtol=1e-4, atol=1e-4)


def test_without_the_new_term_it_is_dgn():
    ours = MGNNet(beta=0, learning_rate=0.0005, max_epochs=20).fit(NETWORKS)
    assert np.array_equal(ours.template_, DGN(max_epochs=20).fit(NETWORKS).template_)


def test_the_new_term_brings_the_strengths_nearer_to_the_subjects():
    truth = NETWORKS.mean(axis=0).sum(axis=1).T
    plain, pulled = (
        metrics.kl_divergence(MGNNet(beta=beta).fit(NETWORKS).template_.sum(axis=1), truth).sum()
        for beta in (0, 250)
    )
    assert pulled < plain


def test_units_do_not_matter_and_an_isolated_region_is_allowed():
    X = np.array(NETWORKS)
    X[:, 3] = X[:, :, 3] = 0
    small, large = (MGNNet(max_epochs=20).fit(unit * X).template_ for unit in (1, 1e6))
    assert small.any()
    np.testing.assert_allclose(large / 1e6, small, rtol=1e-8)


def test_a_negative_beta_is_named():
    with pytest.raises(ValueError, match="beta"):
        MGNNet(beta=-1).fit(NETWORKS)
