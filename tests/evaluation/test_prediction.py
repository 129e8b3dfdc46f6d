"""`NearestTemplate`, and the criterion that does the same with a comparison's fold templates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import validate_data

import cbtlib
from cbtlib import NearestTemplate, evaluation, methods
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation.folds import split
from cbtlib.evaluation.prediction import auc

STUDY = cbtlib.simulate(n_subjects=15, n_regions=10, n_views=2)
#: Group B's first region is far from all others, so the groups cannot be confused.
APART = STUDY.networks.copy()
APART[STUDY.groups == "B", 0, 1:] += 5
APART[STUDY.groups == "B", 1:, 0] += 5


class Largest:
    """A reader's method, which knows nothing of scikit-learn."""

    def fit(self, networks):
        self.template_ = networks.max(axis=(0, 3))


class OnTables(NearestTemplate):
    """scikit-learn's checks give tables. Each row becomes the edges of one region to the others."""

    def fit(self, X, y):
        X, y = validate_data(self, X, y)
        return super().fit(self._stars(X), y)

    def transform(self, X):
        if hasattr(self, "templates_"):
            X = self._stars(validate_data(self, X, reset=False))
        return super().transform(X)

    def _stars(self, table):
        networks = np.ones((len(table), table.shape[1] + 2, table.shape[1] + 2))
        networks[:, 0, 2:] = networks[:, 2:, 0] = table
        return networks

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@estimator_checks.parametrize_with_checks([OnTables()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_distances_by_hand():
    # One edge each. Both groups' best scale is that of their middle subject: 2 and 10.
    networks = from_upper(np.array([[1.0], [2], [6], [9], [10], [14]]))
    new = from_upper(np.array([[3.0], [6.5]]))
    matched = NearestTemplate().fit(networks, list("aaabbb"))
    as_is = NearestTemplate(scaling="as is").fit(networks, list("aaabbb"))
    assert np.allclose(matched.transform(new) / np.sqrt(2), [[1, 7], [4.5, 3.5]])
    assert np.allclose(as_is.transform(new) / np.sqrt(2), [[0, 8], [3.5, 4.5]])
    assert matched.predict(new).tolist() == ["a", "b"]
    assert as_is.predict(new).tolist() == ["a", "a"]


def test_with_the_mean_of_one_view_it_is_the_nearest_centroid():
    networks, groups = STUDY.networks[..., 0], np.arange(30) % 3
    ours = NearestTemplate(scaling="as is").fit(networks[:18], groups[:18])
    theirs = NearestCentroid().fit(upper(networks[:18]), groups[:18])
    assert np.array_equal(ours.predict(networks[18:]), theirs.predict(upper(networks[18:])))


@pytest.mark.parametrize("method", ["median", methods.PerView(), Largest()])
def test_any_method_works_in_cross_validation(method):
    model = NearestTemplate(method)
    assert cross_val_score(model, APART, STUDY.groups, scoring="roc_auc").min() == 1


def test_it_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(NearestTemplate(methods.Consensus()), LogisticRegression())
    grid = {"nearesttemplate__method__density": [0.2, 1]}
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, cv=3)
    assert search.fit(APART, STUDY.groups).best_score_ == 1
    features = search.best_estimator_[0].transform(APART)
    assert list(features) == ["distance_to_A", "distance_to_B"]
    assert np.array_equal(search.best_estimator_[0].predict(APART), STUDY.groups)


@pytest.mark.parametrize(
    ("model", "groups", "message"),
    [
        (NearestTemplate(), ["A"] * 29 + ["B"], "Group B has only one subject, which is too few"),
        (NearestTemplate(), ["A"] * 30, "Two groups or more"),
        (NearestTemplate(), ["A", "B"] * 3, "6 group labels for 30 subjects"),
        (NearestTemplate("snf"), STUDY.groups, "Group A, of 15 subjects: SNF is a single-view"),
        (NearestTemplate(scaling="none"), STUDY.groups, "scaling must be"),
    ],
)
def test_what_cannot_be_fitted_gets_its_reason(model, groups, message):
    with pytest.raises(ValueError, match=message):
        model.fit(STUDY.networks, groups)


def test_new_networks_need_the_same_views():
    with pytest.raises(ValueError, match="fitted to 2 views, but these networks have 1"):
        NearestTemplate().fit(STUDY.networks, STUDY.groups).predict(STUDY.networks[..., 0])


@pytest.mark.parametrize("seed", range(5))
def test_auc_is_scikit_learns_also_with_ties(seed):
    scores = np.random.default_rng(seed).integers(5, size=(3, 17))
    expected = [roc_auc_score(np.arange(17) >= 6, row) for row in scores]
    assert np.allclose(auc(scores[:, :6], scores[:, 6:]), expected)


@pytest.mark.parametrize("scaling", ["as is", "scale-matched"])
@pytest.mark.parametrize("method", [methods.SCA(), methods.PerView()], ids=["fused", "per view"])
def test_the_criterion_is_the_classifier_on_the_same_folds(method, scaling):
    result = cbtlib.compare(STUDY, [method], "prediction", n_folds=3)
    found = evaluation.select(result.prediction, scaling=scaling).set_index("fold")
    folds = split(STUDY.groups, STUDY.participants, 3, 0)
    for k in range(3):
        training, held_out = STUDY[folds != k], STUDY[folds == k]
        model = NearestTemplate(method, scaling).fit(training.networks, training.groups)
        area = roc_auc_score(held_out.groups, model.decision_function(held_out.networks))
        accuracy = balanced_accuracy_score(held_out.groups, model.predict(held_out.networks))
        assert np.allclose(found.loc[str(k + 1), ["auc", "accuracy"]].tolist(), [area, accuracy])


def test_a_twin_in_the_other_group_is_unseen_too():
    # Each person has a copy in the other group. A template that had seen the copy would pull the
    # person to the wrong side; if neither has, the two templates are equal.
    twins = replace(STUDY[np.tile(np.arange(15), 2)], groups=np.repeat(["A", "B"], 15))
    twins = replace(twins, subjects=STUDY.subjects)
    families = np.random.default_rng(0).permutation(15)
    twins = twins[np.r_[np.arange(15), 15 + families]]

    def score(participants):
        result = cbtlib.compare(replace(twins, participants=participants), "mean", "prediction")
        return evaluation.fold_means(result.prediction)[["auc", "accuracy"]].to_numpy()

    assert np.all(score(pd.DataFrame({"family": np.r_[np.arange(15), families]})) == 0.5)
    assert score(pd.DataFrame()).max() < 0.4


def test_it_fits_nothing_of_its_own():
    fits = []

    class Counted(BaseEstimator):
        families = ("multi-view",)

        def fit(self, networks):
            fits.append(len(networks))
            self.template_ = networks.mean(axis=(0, 3))

    cbtlib.compare(STUDY, [Counted()], "prediction")
    assert sorted(fits) == [12] * 10 + [15] * 2


def test_small_groups_are_left_out_with_the_reason():
    groups = np.repeat(["A", "B", "C"], [13, 13, 4])
    result = cbtlib.compare(replace(STUDY, groups=groups), "mean", "prediction", n_folds=2)
    assert set(result.prediction.group) == {"A vs B"}
    assert "A group of 4 people is too few to classify" in result.notes[-1]


def test_it_has_no_say_in_the_surveys_claims():
    entrants = ["snf", "nag-fs", "sm-netfusion"]
    without = cbtlib.compare(STUDY, entrants, "centeredness")
    with_it = cbtlib.compare(STUDY, entrants, ["centeredness", "prediction"])
    assert "prediction" not in evaluation.SURVEY_CRITERIA
    pd.testing.assert_frame_equal(evaluation.verdicts(with_it), evaluation.verdicts(without))
