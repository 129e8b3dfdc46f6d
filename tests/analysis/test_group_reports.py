import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import cbtlib
from cbtlib.report import group_studies


def written(folder):
    return "".join(p.read_text() for p in folder.rglob("*") if p.suffix in (".md", ".csv", ".svg"))


def test_what_is_significant_is_named_and_drawn_and_nobody_is(tmp_path):
    right = cbtlib.simulate(30, n_views=1, effect=3, planted=["insula"], hemisphere="rh")
    left = cbtlib.simulate(30, n_views=1, effect=0, random_state=1)
    found = cbtlib.group_difference([left, right], n_permutations=99)
    table = group_studies.write_difference(found, tmp_path)
    assert (table.Region[0], table.Anatomy[0]) == ("rh_insula", "right insula")
    summary = (tmp_path / "summary.md").read_text()
    assert "1, rh\\_insula (thickness)" in summary
    assert "simulated" in summary.splitlines()[0]
    assert "own value changed: 1, namely rh\\_insula" in summary
    assert sorted(p.stem for p in tmp_path.glob("figures/*.png")) == [
        "effects-a-minus-b",
        "significant-components-a-minus-b-rh-thickness",
        "significant-edges-a-minus-b-rh-thickness",
        "significant-regions-a-minus-b",
    ]
    drawn = pd.read_csv(tmp_path / "figures/significant-edges-a-minus-b-rh-thickness.csv")
    assert len(drawn) == (found.edges.p_adjusted <= 0.05).sum()
    assert f"Edges: {len(drawn)} of 1122" in summary
    np.testing.assert_allclose(pd.read_csv(tmp_path / "tables/edges.csv").d, found.edges.d)
    latex = (tmp_path / "table.tex").read_text()
    assert re.search(r"rh\\_insula & thickness & -\d\.\d\d \(-\d\.\d\d to -\d\.\d\d\)", latex)
    assert "Component & No. 1 (rh)" in latex
    assert not any(subject in written(tmp_path) for subject in left.subjects)


def test_the_effects_are_drawn_without_a_finding(cohort, tmp_path):
    found = cbtlib.group_difference(cohort(), n_permutations=9)
    group_studies.write_difference(found, tmp_path)
    summary = (tmp_path / "summary.md").read_text()
    drawn = sorted(path.stem.split("-a-minus")[0] for path in tmp_path.glob("figures/*.png"))
    assert drawn == ["effects", "strongest-edges"]
    assert "None is significant" in summary
    assert all(f"{kind}: none" in summary for kind in ("Edges", "changed", "sets of edges"))
    assert all(part in summary for part in ("within each of 3 sites", "- Site: ", "- Age: "))


def test_an_unknown_atlas_gets_a_matrix_and_names_stay_text(cohort, tmp_path):
    study = cohort(effect=9)
    groups = np.where(study.groups == "A", "<b>$x^$", "../@B")
    study = replace(study, groups=groups, regions=("=1+1", *study.regions[1:]))
    group_studies.write_difference(cbtlib.group_difference(study, n_permutations=99), tmp_path)
    assert list(tmp_path.glob("figures/significant-edges-*.png"))
    assert "<b>" not in (tmp_path / "summary.md").read_text()
    assert ",=1+1" not in written(tmp_path)


def test_the_methods_sentences_hold_the_settings(cohort):
    found = cbtlib.group_difference(cohort(), "age", None, 19, threshold=2.5, random_state=7)
    sentences = group_studies.describe(found)
    for part in ("19 Freedman", "seed 7", "±2.5", "age (a natural", "within each of 3 sites"):
        assert part in sentences


def test_scores_say_that_they_are_about_individuals(cohort, tmp_path):
    new = cohort(4, seed=1)
    new.regional_values[2, 4] *= 1.5
    new = replace(new.with_values(new.regional_values), left_out={"s009": "no area for r1"})
    reference = cbtlib.Reference(["site", "age"]).fit(cohort(), pool=True)
    group_studies.write_scores(reference, new, tmp_path)
    summary = (tmp_path / "summary.md").read_text()
    assert "about individuals" in summary
    assert "not a diagnosis" in summary
    assert "- s002: deviation" in summary
    assert "Not scored:\n\n- s009, no area for r1" in summary
    scores = pd.read_csv(tmp_path / "scores.csv")
    np.testing.assert_allclose(scores.deviation, reference.score(new).deviation)


def test_a_large_atlas_without_coordinates_is_drawn_with_few_enough_names():
    study = cbtlib.simulate(10, n_regions=300, n_views=1, effect=6)
    study = replace(study, regions=tuple(f"parcel{k}" for k in range(300)))
    found = cbtlib.group_difference(study, n_permutations=19)
    for exhibit in [*group_studies.region_effects(found), *group_studies.edge_maps(found)]:
        names = [label.get_text() for label in exhibit.content.axes[0].get_yticklabels()]
        assert 10 < len(names) <= 30
        assert sum("parcel" in name for name in names) >= len(names) - 1
        plt.close(exhibit.content)


def test_a_users_file_is_never_replaced(cohort, tmp_path):
    found = cbtlib.group_difference(cohort(), n_permutations=9)
    (tmp_path / "summary.md").write_text("mine")
    for write in (
        lambda: group_studies.write_difference(found, tmp_path),
        lambda: group_studies.write_scores(
            cbtlib.Reference().fit(cohort(), pool=True), cohort(), tmp_path
        ),
    ):
        with pytest.raises(ValueError, match="is in the way"):
            write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
