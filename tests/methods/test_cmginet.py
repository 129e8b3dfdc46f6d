"""cMGI-Net: the kernel against torch's gradients, and each step against a planted truth."""

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import cbtlib
from cbtlib._fused.cmginet_paths import SubjectGraphs
from cbtlib.arrays import from_upper
from cbtlib.methods import CMGINet
from cbtlib.methods.cmginet_model import subject_graphs

STUDY = cbtlib.simulate(n_subjects=(30, 0), subtype_shares=(3, 1, 1))


@pytest.fixture(scope="module")
def fitted():
    return CMGINet(max_epochs=100).fit(STUDY.networks)


def test_a_meta_path_by_hand():
    # On the path 0-1-2 with weights 1 and 2, A² has rows (1, 0, 2), (0, 5, 0) and (2, 0, 4). With
    # them normalised, the third step gives 5/3 from either end to the middle, and 1 and 2 back.
    views = torch.tensor([[0.0, 1, 0], [1, 0, 2], [0, 2, 0]]).view(1, 3, 3, 1)
    expected = torch.tensor([4 / 3, 0, 11 / 6])
    torch.testing.assert_close(subject_graphs(views, torch.ones(2, 3, 1))[0], expected)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-10), ("float32", 1e-4)])
@pytest.mark.parametrize(
    ("n_regions", "n_views", "n_channels"), [(5, 1, 1), (16, 4, 2), (35, 4, 2), (50, 6, 3)]
)
def test_the_kernel_equals_torch(n_regions, n_views, n_channels, dtype, tolerance):
    X = np.array(cbtlib.simulate((5, 0), n_regions, n_views).networks)
    X[0, 2] = X[0, :, 2] = 0  # a region with no edges has no degree to divide by
    X.flags.writeable = False
    generator = np.random.default_rng(0)
    weights = generator.dirichlet(np.ones(n_views), (n_channels, 3))
    mixtures = torch.tensor(weights.astype(dtype), requires_grad=True)
    fused = SubjectGraphs(X, np.empty(0, dtype))(mixtures)
    plain = subject_graphs(torch.tensor(X.astype(dtype)), mixtures)
    torch.testing.assert_close(fused, plain, rtol=tolerance, atol=tolerance)
    direction = torch.tensor(generator.normal(size=plain.shape).astype(dtype))
    ours, theirs = (torch.autograd.grad(g, mixtures, direction)[0] for g in (fused, plain))
    assert theirs.abs().max() > 0.1
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=10 * tolerance)


def test_training_that_raises_the_loss_is_an_error():
    X = [scale * STUDY.networks[0, ..., 0] for scale in (1, 2, 3)]
    with pytest.raises(ValueError, match=r"untrained one\. Lower the learning_rate"):
        CMGINet(n_clusters=1, learning_rate=100, max_epochs=20).fit(X)


def test_nothing_to_learn_is_no_error():
    losses = CMGINet(n_clusters=1, max_epochs=5).fit([STUDY.networks[0, ..., 0]] * 3).loss_history_
    np.testing.assert_allclose(losses, losses[0, 0])


def test_losses_fall(fitted):
    assert fitted.loss_history_.shape == (3, 101)
    assert (fitted.loss_history_[:, -1] < 0.98 * fitted.loss_history_[:, 0]).all()


def test_clusters_recover_the_subtypes_and_count_equally(fitted):
    assert adjusted_rand_score(STUDY.subtypes, fitted.labels_) > 0.8
    np.testing.assert_allclose(fitted.template_, fitted.cluster_templates_.mean(axis=0))


def test_a_cluster_template_is_the_convex_combination_of_its_graphs(fitted):
    for c, mixtures in enumerate(fitted.path_weights_):
        members = fitted.labels_ == c
        graphs = subject_graphs(
            torch.tensor(STUDY.networks[members]), torch.tensor(mixtures)
        ).numpy()
        shares = fitted.subject_weights_[members]
        assert shares.min() > 0 and shares.sum() == pytest.approx(1)
        np.testing.assert_allclose(fitted.cluster_templates_[c], from_upper(shares @ graphs))


@pytest.mark.parametrize("local", range(4))
def test_meta_paths_learn_the_view_that_keeps_the_pattern(local):
    # One view joins only regions of the same module. Two steps along it stay in that module, and
    # so keep the pattern of the third step; steps along the other views would wash it out.
    modules = np.arange(12) // 4
    same = modules[:, None] == modules
    X = np.random.default_rng(0).uniform(0.9, 1.1, (6, 12, 12, 4))
    X *= np.where(np.arange(4) == local, same[..., None], np.where(same, 2, 1)[..., None])
    weights = CMGINet(n_clusters=1).fit(X + X.swapaxes(1, 2)).path_weights_[0]
    assert weights[:, :2, local].min() > 0.9
    assert weights[:, 2, local].max() < 0.1


def test_an_outlier_gets_almost_no_share():
    X = np.array(STUDY.networks[:8])
    X[3] = 4 * X[3, ::-1, ::-1]
    assert CMGINet(n_clusters=1).fit(X).subject_weights_[3] < 0.01


def test_the_penalty_adds_each_graphs_distance_to_its_own_views():
    X = STUDY.networks[:5, ..., :1]  # with one view, the graphs do not depend on the weights
    graphs = from_upper(subject_graphs(torch.tensor(X), torch.ones(1, 3, 1).double()).numpy())
    without, with_it = (
        CMGINet(n_clusters=1, max_epochs=1, penalty=penalty).fit(X).loss_history_[0, 0]
        for penalty in (0, 0.3)
    )
    assert without == pytest.approx(np.linalg.norm(graphs.mean(0) - X[..., 0], axis=(1, 2)).mean())
    own = np.linalg.norm(graphs - X[..., 0], axis=(1, 2)).mean()
    assert with_it - without == pytest.approx(0.3 * own)
    with pytest.raises(ValueError, match="penalty"):
        CMGINet(penalty=-1).fit(X)
