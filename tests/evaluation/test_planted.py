import numpy as np
import pytest

from cbtlib.evaluation import planted


def test_samples_share_their_people_and_units():
    plain = planted.sample(10, 3)
    shifted = planted.sample(10, 3, effect=2, planted=["bankssts"])
    np.testing.assert_array_equal(plain[:, 1:, 1:], shifted[:, 1:, 1:])
    assert not np.isclose(plain[:, 0, 1:], shifted[:, 0, 1:]).all(axis=(0, 1)).any()
    spoilt = planted.sample(10, 3, outliers=0.2)
    assert (plain != spoilt).any(axis=(1, 2, 3)).sum() == 2


def test_recovery_runs_from_chance_to_certainty():
    found = planted.recovery(["mean"], [(10, 0), (30, 4)], n_draws=40)
    assert (found.groupby(["family", "effect", "draw"])[["top", "planted"]].sum() == 5).all(
        axis=None
    )
    rate = (
        found.query("planted and family == 'multi-view'")
        .groupby(["n_subjects", "effect"])
        .top.mean()
    )
    assert rate[10, 0] == pytest.approx(5 / 34, abs=0.06)
    assert rate[30, 4] > 0.8


def test_the_learner_joins_both_families_and_a_method_only_its_own():
    found = planted.recovery(["snf"], [(10, 4)], n_draws=1, learner=True)
    rate = found.query("planted").groupby(["family", "method"]).top.mean()
    assert set(rate.index) == {
        ("single-view", "SNF"),
        ("single-view", "MKL-SVM"),
        ("multi-view", "MKL-SVM"),
    }
    assert rate["multi-view", "MKL-SVM"] >= 0.8


def test_outliers_move_the_mean_more_than_the_median():
    shift = planted.outlier_shift(["mean", "median"], 0.2, 3).groupby("method")["shift"].mean()
    assert shift["Mean"] > 1.5 * shift["Median"] > 0
    assert (planted.outlier_shift(["mean"], 0, 1)["shift"] == 0).all()


@pytest.mark.parametrize("share", [1 / 3, 0.8])
def test_the_mean_gives_a_subtype_its_share(share):
    found = planted.majority_weight(["mean", "mean-per-view"], share, 4, n_subjects=150)
    np.testing.assert_allclose(found.groupby("method").weight.mean(), [share, share], atol=0.05)


def test_rate_intervals_of_newcombes_examples():
    low, high = planted.rate_interval(np.array([81, 0]), np.array([263, 20]))
    np.testing.assert_allclose([low, high], [[0.2553, 0], [0.3662, 0.1611]], atol=1e-4)
