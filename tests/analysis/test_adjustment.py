from dataclasses import replace

import numpy as np
import pytest
import statsmodels.formula.api as smf
from neuroCombat import neuroCombat

import cbtlib
from cbtlib.analysis import Adjust, ComBat
from cbtlib.arrays import upper
from cbtlib.data import morphological_networks
from cbtlib.evaluation import folds

STEPS = [ComBat(), Adjust(["site", "sex"], at={"age": 12})]


def by_neurocombat(study, values):
    options = {"categorical_cols": ["sex"], "continuous_cols": ["age"]}
    return neuroCombat(values.T, study.participants, "site", **options)["data"].T


def test_regional_values_match_neurocombat(cohort):
    study = cohort(50, 12)
    found = ComBat().fit(study).transform(study)
    for v in range(2):
        wanted = by_neurocombat(study, study.regional_values[..., v])
        np.testing.assert_allclose(found.regional_values[..., v], wanted, rtol=1e-5)
    assert np.abs(found.regional_values / study.regional_values - 1).max() > 0.02
    wanted = morphological_networks(found.regional_values) / study.view_scales
    np.testing.assert_allclose(found.networks, wanted)
    reading, choice = found.choices
    assert reading.endswith("site (3 categories), age (a straight line), sex (2 categories)")
    assert choice == "3 sites were harmonised by ComBat, keeping the effects of age, sex"


def test_told_to_keep_the_groups_it_matches_neurocombat_and_cannot_run_in_folds(cohort):
    study = cohort(50, 12, effect=2)
    step = ComBat(keep_groups=True)
    people = study.participants.assign(group=study.groups)
    options = {"categorical_cols": ["sex", "group"], "continuous_cols": ["age"]}
    wanted = neuroCombat(study.regional_values[..., 0].T, people, "site", **options)["data"].T
    np.testing.assert_allclose(
        step.fit(study).transform(study).regional_values[..., 0], wanted, 1e-5
    )
    with pytest.raises(ValueError, match="would leak"):
        cbtlib.compare(study, ["mean"], ["centeredness"], steps=[step])


def test_signed_edges_match_neurocombat(cohort):
    study = cohort(50)
    study = replace(study, networks=-study.networks, regional_values=None)
    found = ComBat().fit(study).transform(study)
    wanted = by_neurocombat(study, upper(study.networks[..., 1]))
    np.testing.assert_allclose(upper(found.networks[..., 1]), wanted, atol=1e-4)


@pytest.mark.parametrize("step", STEPS)
def test_strengths_stay_non_negative_and_absent_edges_absent(cohort, step):
    study = cohort()
    networks = np.where(study.networks < 0.1, 0, study.networks)
    networks[:, [0, 1], [1, 0]] = 0
    study = replace(study, networks=networks, regional_values=None)
    found = step.fit(study).transform(study).checked().networks
    assert found.min() == 0
    assert not found[networks == 0].any()


@pytest.mark.parametrize("step", STEPS)
def test_a_subject_is_transformed_alike_in_any_company_and_any_group(cohort, step):
    study = cohort()
    step.fit(study[:45])
    alone = replace(study[[50]], groups=np.array([""]))
    np.testing.assert_allclose(
        step.transform(alone).networks[0], step.transform(study).networks[50]
    )


def test_the_grouping_is_never_a_covariate(cohort):
    study = cohort()
    study = replace(study, groups=study.participants.sex.to_numpy(str))
    assert list(ComBat().fit(study).design_.terms) == ["site", "age"]
    for step in (ComBat(["sex"]), Adjust(["sex"])):
        with pytest.raises(ValueError, match="'sex' is the grouping itself"):
            step.fit(study)


def test_adjusted_means_match_statsmodels_predictions(cohort):
    study = cohort(effect=3)
    found = Adjust(["site"], at={"age": 12, "sex": "F"}).fit(study).transform(study)
    table = study.participants.assign(y=study.regional_values[:, 0, 0], group=study.groups)
    fit = smf.ols("y ~ group + site + age + sex", table).fit()
    for group in "AB":
        wanted = fit.predict(table.assign(age=12, sex="F", group=group)).mean()
        assert found.regional_values[study.groups == group, 0, 0].mean() == pytest.approx(wanted)
    assert found.choices[-1] == "values were adjusted to the average site, age 12, sex F"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: ComBat().fit(s[s.participants.site != "z"]).transform(s), "site z was not"),
        (lambda s: ComBat().fit(s[s.participants.site == "z"]), "the only site is z"),
        (lambda s: ComBat().fit(s[:5]), "found one at z"),
        (lambda s: ComBat().fit(replace(s, participants=s.participants[["age"]])), "'site'"),
        (lambda s: ComBat().fit(replace(s, groups=np.resize([*"ABB"], 60))), "coincide"),
        (lambda s: ComBat().fit(s).transform(replace(s, views=("a", "b"))), "other regions or"),
        (lambda s: ComBat().transform(s), "not fitted"),
        (lambda s: Adjust().fit(s), "Name the covariates"),
        (lambda s: Adjust(at={"age": 70}).fit(s), "age 70 is outside"),
        (lambda s: Adjust(at={"age": "old"}).fit(s), "'age' must be a number"),
        (lambda s: Adjust(["site"]).fit(replace(s, groups=np.resize([*"ABB"], 60))), "collinear"),
    ],
)
def test_bad_input_is_named(cohort, call, message):
    with pytest.raises(ValueError, match=message):
        call(cohort())


@pytest.mark.parametrize("step", STEPS)
def test_held_out_subjects_and_their_groups_change_nothing_fitted(cohort, step, monkeypatch):
    def first_fold(study):
        found = cbtlib.compare(study, ["mean"], ["centeredness"], n_folds=3, steps=[step])
        templates = found.templates[found.templates.fold == found.templates.fold.iloc[0]]
        return np.stack(templates.template), found.centeredness.distance.sum()

    study = cohort(90)
    assigned = folds.split(study.groups, study.participants, 3, 0)
    monkeypatch.setattr(folds, "split", lambda *_: assigned)  # other groups would give other folds
    held_out = assigned == 0
    groups = np.where((study.groups == "A") != held_out, "A", "B")
    values = study.regional_values.copy()
    values[held_out] *= np.random.default_rng(0).uniform(1, 2, values[held_out].shape)
    people = study.participants.assign(age=study.participants.age + 3 * held_out)
    changed = replace(study.with_values(values), participants=people, groups=groups)
    (before, distance), (after, other_distance) = first_fold(study), first_fold(changed)
    np.testing.assert_array_equal(before, after)
    assert distance != other_distance

    by_hand = step.fit(study[~held_out]).transform(study[~held_out])
    np.testing.assert_allclose(before[0], by_hand.networks[by_hand.groups == "A", ..., 0].mean(0))


@pytest.mark.parametrize("at", [{"site": "tiny"}, {"age": 900}])
def test_no_template_is_given_where_it_would_be_one_or_two_peoples(cohort, at):
    study = cohort()
    study.participants.loc[["s000", "s001"], "site"] = "tiny"
    study.participants.loc["s002", "age"] = 900
    with pytest.raises(ValueError, match="give their networks away"):
        Adjust(["sex"], at).fit(study)
