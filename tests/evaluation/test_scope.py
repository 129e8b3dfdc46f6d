"""What `compare` does with per-view templates, one view, signed weights and failing methods."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

import cbtlib
from cbtlib import evaluation, methods, metrics
from cbtlib.evaluation import fitting, select

QUICK = {"settings": {"n_splits": 1}}


@pytest.fixture(scope="module")
def study():
    return cbtlib.simulate(n_subjects=(13, 11), n_regions=12, n_views=2)


def one_view(study, view):
    return replace(study, networks=study.networks[..., [view]], views=study.views[view : view + 1])


def test_a_per_view_score_is_the_mean_of_the_views_own_scores(study):
    result = cbtlib.compare(study, ["mean-per-view", "median-per-view", "sca"], **QUICK)
    alone = [cbtlib.compare(one_view(study, v), ["mean", "median"], **QUICK) for v in (0, 1)]
    for frame, column in [
        ("centeredness", "distance"),
        ("centeredness", "correlation"),
        ("references", "distance"),
        ("node_topology", "divergence"),
        ("profiles", "value"),
        ("global_topology", "gap"),
        ("distances", "distance"),
        ("reliability", "correlation"),
    ]:
        where = {} if frame == "reliability" else {"scaling": "as is"}
        wanted = np.mean([select(r.frames[frame], **where)[column] for r in alone], axis=0)
        found = select(result.frames[frame], family="per-view", **where)[column]
        np.testing.assert_allclose(found, wanted, atol=1e-12, err_msg=frame)
    summed = np.sum([select(r.region_scores, scaling="as is").score for r in alone], axis=0)
    found = select(result.region_scores, family="per-view", scaling="as is").score
    np.testing.assert_allclose(found, summed)


def test_a_per_view_template_has_one_best_scale(study):
    study = replace(study, networks=study.networks * [1, 5])
    rows = cbtlib.compare(study, "snf-per-view", "centeredness").templates
    (row,) = select(rows, group="A", fold="all").itertuples()
    group = study.networks[study.groups == "A"]
    best = optimize.minimize_scalar(
        lambda a: np.linalg.norm(group - a * row.template, axis=(1, 2)).mean()
    )
    assert row.scale == pytest.approx(best.x, rel=1e-6)


def test_with_one_view_every_method_is_fitted_and_reported_once(study):
    names = ["snf", "sca", "mean", "median-per-view"]
    rows = cbtlib.compare(one_view(study, 0), names, "centeredness").templates
    assert set(rows.family) == {"single-view"} and len(rows) == 4 * 2 * 6
    assert {template.shape for template in rows.template} == {(12, 12)}


def test_signed_networks_get_what_applies_and_a_record_of_the_rest(study, capsys):
    signed = replace(study, networks=study.networks - (1 - np.eye(12))[..., None])
    result = cbtlib.compare(signed, **QUICK)
    assert set(result.templates.method) == {"Mean", "Median", "Geometric median"}
    assert result.criteria == ["centeredness", "biomarkers", "reliability", "prediction"]
    (note,) = result.notes
    assert all(word in note for word in ("SNF", "DGN", "distances", "negative='zero'"))
    printed = capsys.readouterr()
    assert printed.err.startswith("Expected time") and note in printed.err and not printed.out
    for nothing_applies in ({"methods": "snf"}, {"methods": "mean", "criteria": "distances"}):
        with pytest.raises(ValueError, match=r"Nothing is left.*non-negative"):
            cbtlib.compare(signed, **nothing_applies)


def test_a_worker_gives_no_forecast_of_its_own_part():
    code = """
import cbtlib, dataclasses
from cbtlib._runtime import parallel
study = cbtlib.simulate(5, n_regions=6)
signed = dataclasses.replace(study, networks=-study.networks)
parallel.run(cbtlib.compare, [(signed, None, "centeredness")], n_jobs=2, cache=False)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Left out" in done.stderr and "Expected time" not in done.stderr


def test_slow_reliability_runs_only_if_named(study, monkeypatch):
    monkeypatch.setattr(evaluation.cost, "OTHER_FIT", (1.0, 2))
    result = cbtlib.compare(study, "mean", **QUICK)
    assert result.criteria == [*evaluation.SURVEY_CRITERIA, "prediction"]
    assert result.notes[0].startswith("Left out: reliability. It would add more than a minute")
    assert cbtlib.compare(study, "mean", "reliability").criteria == ["reliability"]


class Negative:
    def fit(self, X):
        self.template_ = X.mean(axis=(0, 3)) - X.mean()


class Fussy:
    def fit(self, X):
        self.template_ = X.mean(axis=(0, 3)) * (len(X) > 9)


class Broken:
    def fit(self, X):
        raise KeyError("oops")


def test_a_negative_template_is_left_out_only_of_what_needs_none(study):
    result = cbtlib.compare(study, [Negative(), "mean", "median"], **QUICK)
    having = [name for name in result.criteria if "Negative" in set(result.frames[name].method)]
    assert having == ["centeredness", "biomarkers", "reliability", "prediction"]
    assert result.criteria == list(evaluation.CRITERIA)
    (note,) = result.notes
    assert "Negative from node_topology, global_topology, distances" in note
    assert "The template has negative" in note


def test_a_failed_fit_costs_only_its_own_method_and_panel(study):
    result = cbtlib.compare(study, [Fussy(), Broken(), "mean"], **QUICK)
    # Fussy's template is empty on nine subjects or fewer: group B's folds, and any half.
    assert set(select(result.centeredness, method="Fussy").group) == {"A"}
    assert set(result.biomarkers.method) == set(result.reliability.method) == {"Mean"}
    notes = " ".join(result.notes)
    assert "Left out: Broken. Its fit raised KeyError('oops')" in notes
    assert "B single-view; Simulated lh B multi-view: Fussy. Fussy gave a template that is" in notes
    assert "Fussy from reliability. On half of the group" in notes
    assert set(evaluation.standings(result, "centeredness").method) == {"Fussy", "Mean"}


def test_an_all_zero_template_is_an_error_also_the_second_time():
    sparse = np.zeros((3, 3, 3, 1))
    for subject, (i, j) in enumerate([(0, 1), (0, 2), (1, 2)]):
        sparse[subject, i, j] = sparse[subject, j, i] = 1
    for _ in range(2):
        with pytest.raises(ValueError, match="all zero"):
            evaluation.fit_templates([(methods.Median(), sparse)])


def test_a_method_is_imported_by_name(study, tmp_path, monkeypatch):
    (tmp_path / "my_templates.py").write_text(
        "class Top:\n"
        "    def __init__(self, factor=1): self.factor = factor\n"
        "    def fit(self, X): self.template_ = self.factor * X.max(axis=(0, 3))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert evaluation.estimator_for("my_templates:Top", factor=2).factor == 2
    rows = cbtlib.compare(study, "my_templates:Top", "centeredness").templates
    assert set(rows.method) == {"Top"} and set(rows.origin) == {"reader"}


def test_other_seeds_and_settings_reuse_what_they_can(study, tmp_path, monkeypatch):
    monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path))
    criteria = ["biomarkers", "global_topology"]
    settings = {"n_splits": 2, "learner_seed": 0}
    first = cbtlib.compare(study, "mean", criteria, settings=settings)
    sizes, real = [], metrics.global_efficiency
    monkeypatch.setattr(metrics, "global_efficiency", lambda g: sizes.append(g.ndim) or real(g))
    monkeypatch.setattr(evaluation.biomarkers, "mkl_svm_scores", None)
    cbtlib.compare(study, "mean", criteria, random_state=1, settings=settings)
    assert set(sizes) == {5}  # stacks of templates, and no batch of subjects
    monkeypatch.undo()
    monkeypatch.setenv("CBTLIB_CACHE", str(tmp_path))
    monkeypatch.setattr(fitting, "fit_template", None)
    other = cbtlib.compare(study, "mean", criteria, settings=settings | {"standardise": False})
    learners = [select(r.region_scores, method="MKL-SVM").score for r in (first, other)]
    assert not np.allclose(*learners)
