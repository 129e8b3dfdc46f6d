"""RankMatched, and PerView, which usually wraps it."""

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from cbtlib import methods, metrics, simulate
from cbtlib.arrays import from_upper, upper
from cbtlib.report.provenance import parameters

NETWORKS = simulate(n_subjects=6, n_regions=12, n_views=3).networks


def matched(edges, **parameters):
    return upper(methods.RankMatched(**parameters).fit(from_upper(np.array(edges))).template_)


def test_by_hand():
    # The means are 4, 1 and 7. Sorted, the subjects are (0, 3, 9), (1, 2, 6) and (2, 6, 7).
    assert matched([[3, 0, 9], [2, 1, 6], [7, 2, 6]]).tolist() == [3, 1, 7]


def test_tied_edges_share_their_weights_even_when_rounding_parts_them():
    assert 0.1 + 0.2 + 0.3 != 0.3 + 0.2 + 0.1
    found = matched([[0.1, 0.3, 5], [0.2, 0.2, 5], [0.3, 0.1, 5]])
    np.testing.assert_allclose(found, [0.2, 0.2, 5])


@pytest.mark.parametrize("seed", range(5))
def test_it_has_the_means_order_and_a_typical_subjects_weights(seed):
    edges = np.random.default_rng(seed).normal(size=(9, 45))
    found = matched(edges)
    assert np.array_equal(rankdata(found), rankdata(edges.mean(axis=0)))
    typical = np.median(np.quantile(edges, np.linspace(0, 1, 45), axis=1), axis=1)
    np.testing.assert_allclose(np.sort(found), typical, atol=1e-12)


@pytest.mark.parametrize("balance", [False, True])
def test_it_keeps_the_median_density_and_invents_no_edge(balance):
    generator = np.random.default_rng(0)
    edges = generator.lognormal(size=(7, 190)) * (generator.random((7, 190)) < 0.2)
    found = matched(edges, balance=balance)
    assert np.count_nonzero(found) == np.median(np.count_nonzero(edges, axis=1))
    assert not found[~edges.any(axis=0)].any()


def test_balancing_restores_the_strengths_and_keeps_the_weights():
    generator = np.random.default_rng(0)
    activity = generator.uniform(0.3, 0.7, 30)
    usual = upper(np.outer(activity, activity)) * generator.uniform(0.8, 1.2, 435)
    edges = np.maximum(usual + 0.2 * generator.normal(size=(40, 435)), 0)
    plain, balanced = matched(edges), matched(edges, balance=True)
    truth = metrics.strength(from_upper(edges)).mean(axis=0)
    before, after = metrics.kl_divergence(
        metrics.strength(from_upper(np.array([plain, balanced]))), truth
    )
    assert after < before / 50
    np.testing.assert_allclose(np.sort(balanced), np.sort(plain))
    np.testing.assert_allclose(matched(edges[::-1], balance=True), balanced)


def test_balance_is_not_a_word():
    with pytest.raises(ValueError, match="balance must be True or False"):
        methods.RankMatched(balance="false").fit(NETWORKS)


@pytest.mark.parametrize(
    "inner", [methods.Median(), methods.SNF(), methods.RankMatched()], ids=repr
)
def test_each_view_is_fitted_and_scored_alone(inner):
    model = methods.PerView(inner).fit(NETWORKS[:8])
    alone = [clone(inner).fit(NETWORKS[:8, ..., v]) for v in range(3)]
    assert np.array_equal(model.template_, np.dstack([one.template_ for one in alone]))
    scores = [one.score(NETWORKS[8:, ..., v]) for v, one in enumerate(alone)]
    assert model.score(NETWORKS[8:]) == pytest.approx(np.mean(scores))
    assert not hasattr(inner, "template_")


def test_per_view_templates_refuse_other_views_and_a_second_wrapping():
    with pytest.raises(ValueError, match="has 3 views, but these networks have 1"):
        methods.PerView().fit(NETWORKS).score(NETWORKS[..., 0])
    with pytest.raises(ValueError, match="already gives a template for each view"):
        methods.PerView(methods.PerView()).fit(NETWORKS)


def test_the_wrapper_describes_what_it_wraps():
    class Mine(methods.Mean):
        pass

    model = methods.PerView()
    assert (model.label, model.origin, model.signed) == ("Mean per view", "ours", True)
    model.set_params(estimator=methods.SNF())
    assert (model.label, model.origin, model.signed) == ("SNF per view", "ours", False)
    model.set_params(estimator=Mine())
    assert (model.label, model.origin) == ("Mine per view", "reader")


def test_a_per_view_method_is_made_again_from_its_label_and_settings():
    model = methods.PerView(methods.RankMatched(balance=True))
    assert repr(methods.by_name(model.label)(**parameters(model))) == repr(model)


def test_the_wrapped_method_can_be_tuned():
    search = GridSearchCV(methods.PerView(methods.SNF()), {"estimator__n_iter": [1, 9]}, cv=2)
    assert len(set(search.fit(NETWORKS).cv_results_["mean_test_score"])) == 2
