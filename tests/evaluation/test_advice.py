"""The advice table, and `recommend`, which follows it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cbtlib
from cbtlib import methods
from cbtlib.cli import arguments
from cbtlib.evaluation import advice, purposes
from cbtlib.report import scoreboard

STUDY = cbtlib.simulate(n_subjects=10, n_regions=12, n_views=2)
ONE_VIEW = replace(
    STUDY, networks=STUDY.networks[..., :1], views=STUDY.views[:1], regional_values=None
)
KINDS = ["morphological", "functional", "structural", "unknown"]


@pytest.mark.parametrize("purpose", advice.PURPOSES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("study", [STUDY, ONE_VIEW], ids=["two views", "one view"])
def test_every_study_gets_a_method_that_fits_it(study, kind, purpose):
    hollow = 1 - np.eye(12)[..., None]
    disjoint = (
        study.networks * (np.arange(20)[:, None, None] % 12 == np.arange(12)[:, None])[..., None]
    )
    disjoint = disjoint + disjoint.swapaxes(1, 2)  # most subjects lack every edge
    for networks in (study.networks, (study.networks - 1) * hollow, disjoint):
        estimator, reason = advice.recommend(replace(study, networks=networks, kind=kind), purpose)
        assert not hasattr(estimator, "template_")
        template = estimator.fit(networks).template_
        assert template.any() and template.ndim == 1 + len(study.views)
        assert ("Each view gets its own template" in reason) == (len(study.views) > 1)


def test_the_first_method_of_the_table_that_can_fit_is_advised(tmp_path, monkeypatch):
    rows = [
        ("functional", "Riemannian mean", "{}"),
        ("functional", "Consensus", '{"density": 0.5}'),
        ("unknown", "Median", "{}"),
    ]
    table = pd.DataFrame(rows, columns=["data", "label", "settings"])
    table = table.assign(method=table.label, origin="", purpose="typical", level=3, comparisons=4)
    table = table.assign(all_purposes=False)
    monkeypatch.setattr(advice, "FILE", tmp_path / "advice.csv")
    table.to_csv(advice.FILE)
    functional = replace(ONE_VIEW, kind="functional")

    def advised(networks):
        return advice.recommend(replace(functional, networks=networks))

    assert repr(advised(functional.networks / 100).estimator) == "RiemannianMean()"
    estimator, reason = advised(functional.networks)
    assert repr(estimator) == "Consensus(density=0.5)"
    assert "in 3 of the book's 4 comparisons on functional networks" in reason
    estimator, reason = advised(-functional.networks)
    assert repr(estimator) == "Mean()" and "cannot fit" in reason
    assert advice.recommend(replace(ONE_VIEW, kind="structural")).estimator.label == "Median"


def test_an_unknown_purpose_gets_the_list():
    with pytest.raises(ValueError, match=r"typical.*efficiency"):
        advice.recommend(STUDY, "fast")


@pytest.mark.parametrize("purpose", advice.PURPOSES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("study", [STUDY, ONE_VIEW], ids=["two views", "one view"])
def test_the_printed_options_give_the_advised_estimator(study, kind, purpose):
    estimator, reason = advice.recommend(replace(study, kind=kind), purpose)
    _, name, *settings = reason.partition("To repeat this choice: ")[2].split()
    assert set(settings[::2]) <= {"--set"}
    (repeated,) = arguments.estimators_for([name], 0, settings[1::2]).values()
    assert repr(repeated) == repr(estimator)


def test_the_advice_names_the_limits_of_what_it_advises():
    def reason(kind, purpose):
        return advice.recommend(replace(ONE_VIEW, kind=kind), purpose).reason

    assert "favours short edges" in reason("structural", "density")
    assert "subjects' own efficiencies" in reason("morphological", "efficiency")
    assert "negative eigenvalues" in reason("functional", "regions")
    assert "negative eigenvalues" not in reason("morphological", "regions")


def test_a_large_study_is_tried_on_a_sample_that_holds_its_extremes(monkeypatch):
    large = replace(ONE_VIEW[np.arange(1000) % 20], kind="structural")
    large.networks[7, 0, 1] = large.networks[7, 1, 0] = -1
    tried = []
    fit = advice.fit_template
    monkeypatch.setattr(advice, "fit_template", lambda e, x: tried.append(len(x)) or fit(e, x))
    assert advice.recommend(large).estimator.signed
    assert max(tried) <= advice.N_TRIED + 2


def test_the_table_keeps_ties_and_keeps_fused_templates_apart():
    # The two means are the same method, so they must tie. SCA has lost the weights' scale.
    entrants = {"Twin": methods.Mean(), "Mean": methods.Mean(), "SCA": methods.SCA()}
    entrants["Matched per view"] = methods.PerView(methods.RankMatched(balance=True))
    entrants["SNF per view"] = methods.PerView(methods.SNF())
    places = purposes.contest(replace(STUDY, kind="morphological"), entrants)
    table = advice.tabulate(places, entrants).query("purpose == 'typical'")
    assert table.groupby("data").method.agg(list).to_dict() == {
        advice.FUSED: ["Mean", "Twin"],
        "morphological": ["Matched"],
        "unknown": ["Matched"],
    }
    row = table.iloc[-1]
    assert (row.label, row.settings, row.origin) == ("Rank-matched", '{"balance": true}', "ours")
    assert (row.level, row.comparisons) == (2, 2)


@pytest.mark.parametrize(
    ("behind_in_density", "advised"),
    [
        ([], ["Mean", "Mean"]),
        (["Mean"], ["Consensus", "Consensus"]),
        (["Mean", "Consensus"], ["Mean", "Rank-matched"]),
    ],
)
def test_ties_go_to_one_method_for_all_purposes_and_then_the_simplest(behind_in_density, advised):
    behind = {"typical": ["Rank-matched"], "density": behind_in_density}
    rows = [
        (purpose, method, "behind" if method in behind[purpose] else "tied")
        for purpose in behind
        for method in ("Rank-matched", "Consensus", "Mean")
    ]
    places = pd.DataFrame(rows, columns=["purpose", "method", "outcome"])
    places = places.assign(kind="structural", family="single-view")
    table = advice.tabulate(places, purposes.ENTRANTS["structural"]).query("data == 'structural'")
    assert table.drop_duplicates("purpose").method.tolist() == advised


def test_the_scoreboard_calls_a_tie_a_tie():
    entrants = {"SNF": methods.SNF(), "Mean": methods.Mean(), "Twin": methods.Mean()}
    shown = scoreboard.table(purposes.contest(ONE_VIEW, entrants)).Distance
    assert shown.str.endswith("★").to_dict() == {"Mean": True, "Twin": True, "SNF": False}
    assert shown.index[-1] == "SNF"
