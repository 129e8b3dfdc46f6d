import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import Ridge

import cbtlib
from cbtlib import Reference
from cbtlib.analysis.charts import Chart, fit_levels
from cbtlib.arrays import from_upper

COVARIATES = ["site", "age", "sex"]


@pytest.fixture(scope="module")
def cohort(cohort):
    """The shared cohort as one group, which is what a reference is made of."""

    def make(*arguments, **options):
        study = cohort(*arguments, **options)
        return replace(study, groups=np.full(len(study.subjects), "all"))

    return make


def test_groups_are_pooled_only_if_asked_or_if_they_are_a_covariate(cohort):
    patients = replace(cohort(), groups=np.resize(["control", "patient"], 60))
    with pytest.raises(ValueError, match=r"groups control, patient.*pool=True"):
        Reference().fit(patients)
    assert "pooled from" in Reference().fit(patients, pool=True).summary()
    by_sex = replace(patients, groups=patients.participants.sex.to_numpy(str))
    assert Reference().fit(by_sex).groups_ == ("F", "M")


def test_age_and_sex_are_modelled_by_default_where_everyones_is_known(cohort):
    study = cohort()
    assert list(Reference().fit(study).design_.terms) == ["site", "age", "sex"]
    assert list(Reference([]).fit(study).design_.terms) == ["site"]
    study.participants.iloc[0, 1] = np.nan
    assert list(Reference().fit(study).design_.terms) == ["site", "sex"]


@pytest.fixture(scope="module")
def reference(cohort):
    return Reference(COVARIATES).fit(cohort())


def test_z_matches_statsmodels(cohort):
    study, new = cohort(), cohort(5, seed=1)
    reference = Reference(["age:line", "sex"]).fit(study)

    def expected_and_z(known, measured):
        fit = smf.ols("y ~ site + age + sex", study.participants.assign(y=known)).fit()
        expected = fit.predict(new.participants).to_numpy()
        return expected, (measured - expected) / np.sqrt(fit.scale)

    z, expected = np.zeros((2, 5, 6, 6, 2))
    for i, j, v in [index for index in np.ndindex(6, 6, 2) if index[0] != index[1]]:
        at = (slice(None), i, j, v)
        expected[at], z[at] = expected_and_z(study.networks[at], new.networks[at])
    np.testing.assert_allclose(reference.expected(new.participants), expected * study.view_scales)
    np.testing.assert_allclose(reference.score_regions(new) ** 2, (z**2).sum(axis=(2, 3)) / 10)
    _, wanted = expected_and_z(study.regional_values[:, 4, 1], new.regional_values[:, 4, 1])
    signed = reference.score_values(new).query("view == 'area' and region == 'r4'")
    np.testing.assert_allclose(signed.z, wanted)


def test_held_out_deviations_are_those_of_refits_without_each_family():
    rng, family = np.random.default_rng(0), np.arange(45) % 24
    matrix, measured = np.c_[np.ones(45), rng.normal(size=(45, 3))], rng.normal(size=(45, 2, 7))
    held_out = Chart.fit(matrix, measured).held_out_deviations(matrix, measured, family)
    _, levelled = fit_levels(matrix, held_out, family)
    scaled = matrix[:, 1:] / np.abs(matrix[:, 1:]).max(axis=0)
    for own in (family == f for f in range(24)):
        chart = Chart.fit(matrix[~own], measured[~own])
        np.testing.assert_allclose(
            held_out[own], chart.deviations(chart.z(matrix[own], measured[own]))
        )
        logs = np.log(held_out) - np.log(held_out).mean()
        level = Ridge(alpha=3).fit(scaled[~own], logs[~own]).predict(scaled[own])
        np.testing.assert_allclose(levelled[own], held_out[own] / np.exp(level))


def test_its_own_members_get_their_held_out_score_under_any_name(cohort, tmp_path):
    study = replace(cohort(20, 20), participants=pd.DataFrame())
    Reference().fit(study).save(tmp_path / "own.npz")
    renamed = replace(study, subjects=np.arange(20).astype(str), view_scales=(3.0, 50.0))
    scores = Reference.load(tmp_path / "own.npz").score(renamed.with_values(study.regional_values))
    assert scores.in_reference.all()
    np.testing.assert_allclose(np.sort(scores.percentile), np.linspace(0, 100, 20))
    stranger = Reference().fit(study[1:]).score(study[:1])
    assert not stranger.in_reference[0]
    assert scores.deviation[0] == pytest.approx(stranger.deviation[0], rel=0.02)


def test_a_shift_that_no_edge_sees_is_flagged_with_its_sign(cohort, reference):
    new = cohort(20, seed=1)
    thin = new.with_values(new.regional_values - [4, 0])
    assert (reference.score(thin).percentile > 95).all()
    assert reference.score_values(thin).query("view == 'thickness'").z.mean() < -3


def test_without_regional_values_the_signed_z_is_the_mean_edges(cohort):
    study, new = (replace(s, regional_values=None) for s in (cohort(), cohort(1, seed=1)))
    new.networks[:, 2] += 0.5
    new.networks[:, :, 2] += 0.5
    signed = Reference().fit(study).score_values(new)
    assert signed.region[signed.z.idxmax()] == "r2"


def test_a_noisy_site_and_a_variable_age_are_flagged_no_more_often(cohort):
    def noisy(study, seed):
        young = study.participants.age.to_numpy()[:, None, None] < 14
        noise = np.random.default_rng(seed).normal(size=study.regional_values.shape) * [1, 100]
        return study.with_values(study.regional_values + young * noise)

    new = noisy(cohort(1500, 12, seed=1), 3)
    flagged = Reference(["age"]).fit(noisy(cohort(600, 12), 2)).score(new).percentile > 95
    for bands in (new.participants.site, new.participants.age // 8):
        assert flagged.groupby(bands.to_numpy()).mean().between(0.01, 0.11).all()


def test_a_new_site_is_refused_though_site_was_not_named(cohort):
    study = cohort()
    at_z = (study.participants.site == "z").to_numpy()
    for known in (~at_z, (study.participants.site == "x").to_numpy()):
        with pytest.raises(ValueError, match="site z was not among those fitted"):
            Reference().fit(study[known]).score(study[at_z])


def test_the_file_holds_nobodys_exact_age(cohort, tmp_path):
    study = cohort(41)  # each percentile at a knot is then one person's age
    Reference("age").fit(study).save(tmp_path / "r.npz")
    with np.load(tmp_path / "r.npz") as file:
        header = json.loads(str(file["reference"]))
    age, (low, high) = study.participants.age, header["ranges"]["age"]
    assert low < age.min() < low + 3 and high - 3 < age.max() < high
    assert not np.isclose(age.to_numpy()[:, None], header["covariates"]["age"]["knots"]).any()


def test_a_file_from_release_0_2_gives_the_scores_that_it_gave(tmp_path):
    fixtures = Path(__file__).with_name("fixtures")
    old = Reference.load(fixtures / "simulated-reference-format-1.npz")
    old.save(tmp_path / "again.npz")
    new = cbtlib.load(fixtures / "simulated-people.csv")
    wanted = pd.read_csv(fixtures / "simulated-scores-format-1.csv", keep_default_na=False)
    for reference in (old, Reference.load(tmp_path / "again.npz")):
        scores = reference.score(new).join(reference.score_regions(new).reset_index(drop=True))
        pd.testing.assert_frame_equal(scores[wanted.columns], wanted, check_dtype=False, rtol=1e-12)
    with pytest.raises(ValueError, match="format 1 has no signed z"):
        old.score_values(new)


def test_one_in_twenty_sound_people_lies_above_the_95th_percentile(cohort):
    new = cohort(300, seed=99)
    references = (Reference(COVARIATES).fit(cohort(seed=seed)) for seed in range(30))
    percentiles = pd.concat(reference.score(new).percentile for reference in references)
    assert 0.035 < (percentiles > 95).mean() < 0.07
    assert (percentiles.min(), percentiles.max()) == (0, 100)


def test_an_odd_region_and_an_odd_age_are_named(cohort, reference):
    new = cohort(3, seed=1)
    new.regional_values[0, 4, 0] += 15
    new.participants.loc["s001", "age"] = 45
    scores = reference.score(new.with_values(new.regional_values))
    assert scores.percentile[0] == 100
    assert scores.regions[0].startswith("r4, ")
    assert scores.outside_range.tolist() == ["", "age", ""]


def test_company_view_scales_and_order_change_no_score(cohort, reference):
    new = cohort(6, seed=1)
    alone, scales = new[[3]], (0.3, 11.0)
    networks = alone.networks * alone.view_scales / scales
    alone = replace(
        alone,
        networks=networks[:, ::-1, ::-1, ::-1],
        regional_values=alone.regional_values[:, ::-1, ::-1],
        regions=alone.regions[::-1],
        views=alone.views[::-1],
        view_scales=scales[::-1],
    )
    wanted = reference.score(new).iloc[[3]].reset_index(drop=True)
    pd.testing.assert_frame_equal(reference.score(alone), wanted, rtol=1e-12)


def test_the_file_gives_the_same_scores_and_names_nobody(cohort, reference, tmp_path):
    for _ in range(2):
        reference.save(path := tmp_path / "new" / "controls.ref")
    new = cohort(6, seed=1)
    pd.testing.assert_frame_equal(Reference.load(path).score(new), reference.score(new))
    assert Reference.load(path).summary() == reference.summary()
    assert list(path.parent.iterdir()) == [path]
    assert b"s00" not in path.read_bytes().replace(b"\0", b"")
    with np.load(path, allow_pickle=False) as file:
        assert json.loads(str(file["reference"]))["format"] == 2
        assert {name for name in file if 60 in file[name].shape} == {"deviations", "members"}


def test_a_file_of_format_1_written_by_hand(cohort, tmp_path):
    header = {"format": 1, "regions": ["r0", "r1"], "views": ["thickness", "area"]}
    header |= {"view_scales": [1, 1], "hemisphere": "lh", "kind": "unknown", "treatments": {}}
    header |= {"simulated": False, "covariates": {"age": 20.0}, "ranges": {"age": [5, 40]}}
    np.savez(
        tmp_path / "old.npz",
        reference=json.dumps(header),
        coefficients=[[[2], [100]], [[0.1], [0]]],
        spread=[[1], [10]],
        deviations=[1, 2, 3, 6],
        sizes=[2, 100],
    )
    new = cohort(1, 2).with_values(np.array([[[0, 0], [4, 170]]]))
    new.participants["age"] = 30
    scores = Reference.load(tmp_path / "old.npz").score(new)  # z is 1 and 7
    assert [scores.deviation[0], scores.percentile[0]] == pytest.approx([5, 75])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference": '{"format": 3}'}, "its format is 3"),
        ({"reference": "[]"}, "Cannot read"),
        ({"spread": np.ones(3)}, "'spread' is damaged"),
        ({"sizes": [1, np.nan]}, "'sizes' is damaged"),
        ({"spread": np.array([{}])}, "allow_pickle"),
    ],
)
def test_a_damaged_newer_or_pickled_file_is_refused(reference, tmp_path, change, message):
    reference.save(path := tmp_path / "controls.npz")
    with np.load(path) as file:
        parts = dict(file)
    np.savez(path, **parts | change)
    with pytest.raises(ValueError, match=message):
        Reference.load(path)


def test_another_file_is_never_replaced(reference, tmp_path):
    (path := tmp_path / "thesis.npz").write_text("mine")
    with pytest.raises(ValueError, match="left as it is"):
        reference.save(path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"site": ["tiny"] * 2 + ["large"] * 58}, "the site tiny"),
        ({"site": ["one"] * 6 + ["large"] * 54, "family": [0] * 6 + [None] * 54}, "the site one"),
        ({"site": "x", "dose": [1] * 2 + [0] * 58}, "the dose 1"),
        ({"site": "x", "dose": [1000, *range(59)]}, "dose of s000 are so unlike"),
        # Neither category is small, but they differ by one person.
        ({"site": [*"x" * 30, *"y" * 30], "dose": [*"a" * 31, *"b" * 29]}, "of s030 are so"),
    ],
)
def test_no_network_can_be_recovered_through_a_covariate(cohort, column, message):
    study = cohort()
    people = study.participants.assign(**column)
    names = [name for name in ("site", "dose") if name in people and people[name].nunique() > 1]
    with pytest.raises(ValueError, match=message):
        Reference(names).fit(replace(study, participants=people))


def test_an_edge_that_one_person_has_is_not_kept(cohort):
    study = cohort()
    study.networks[1:, [0, 1], [1, 0]] = 0
    reference = Reference().fit(study)
    assert not reference.expected(study.participants)[:, 0, 1].any()
    assert reference.score(cohort(9, seed=1)).deviation.max() < 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"regions": (*"abcde", "r5")}, "Only in the reference: r0, r1, r2, r3, r4. Only in the"),
        ({"views": ("thickness", "volume")}, "reference: area. Only in the study: volume"),
        ({"view_scales": (7, 6)}, "view area seems to be in other units"),
        ({"view_scales": (7000, 600)}, "view thickness seems to be in other units"),
        ({"regional_values": None}, "the study has only networks"),
        ({"hemisphere": "rh"}, "hemisphere is lh, but the study's is rh"),
        ({"participants": pd.DataFrame({"site": ["w"], "age": 9, "sex": "F"})}, "site w was not"),
        ({"participants": pd.DataFrame({"site": ["x"], "sex": "F"})}, "no covariate 'age'"),
    ],
)
def test_people_who_do_not_fit_are_refused_by_name(cohort, reference, change, message):
    with pytest.raises(ValueError, match=message):
        reference.score(replace(cohort(1, seed=1), **change))


def test_only_the_loading_choices_that_change_a_weights_meaning_must_agree(tmp_path):
    networks = from_upper(np.random.default_rng(0).normal(1, 1, size=(14, 2, 15)))
    np.save(tmp_path / "known.npy", networks[:12].transpose(0, 2, 3, 1))
    np.save(tmp_path / "new.npy", networks[12:].transpose(0, 2, 3, 1))

    def load(name, **options):
        return cbtlib.load(tmp_path / name, **{"axes": "srrv", "negative": "zero", **options})

    reference = Reference().fit(load("known.npy"))
    scaled, unscaled = (reference.score(load("new.npy", scale_views=s)) for s in (True, False))
    pd.testing.assert_frame_equal(scaled, unscaled)
    for options, message in [({"negative": "keep"}, "keep"), ({"log_weights": True}, "log")]:
        with pytest.raises(ValueError, match=f"in the study, .*{message}"):
            reference.score(load("new.npy", **options))


@pytest.mark.parametrize("step", [cbtlib.ComBat(), cbtlib.analysis.Adjust(["age"])])
def test_people_who_were_adjusted_unlike_the_reference_are_refused(cohort, reference, step):
    with pytest.raises(ValueError, match="treated differently"):
        reference.score(step.fit(cohort()).transform(cohort(seed=1)))


def test_a_regions_or_sessions_name_is_not_taken_for_a_treatment(cohort, reference):
    new = cohort(2, seed=1)
    worded = replace(new, choices=("session harmonised was taken",))
    pd.testing.assert_frame_equal(reference.score(worded), reference.score(new))


def test_one_person_in_other_units_is_refused_in_any_company(cohort, reference):
    new = cohort(9, seed=1)
    new.regional_values[4, :, 0] *= 1000
    new = new.with_values(new.regional_values)
    for company in (new, new[[4]]):
        with pytest.raises(ValueError, match="thickness seems to be in other units for s004:"):
            reference.score(company)


def test_a_reference_needs_ten_subjects(cohort):
    with pytest.raises(ValueError, match="10 unrelated subjects; found 9"):
        Reference().fit(cohort(9))
