"""Sites, families and numbers among the participants."""

import numpy as np
import pandas as pd
import pytest

from cbtlib import load
from cbtlib.data import simulate_tables

THICKNESS = simulate_tables(n_subjects=3).attributes["thickness"]


@pytest.fixture
def with_people(write):
    def with_people(columns, **options):
        people = write("p.tsv", pd.DataFrame(columns, THICKNESS.index), sep="\t")
        return load(write("thickness.csv", THICKNESS), participants=people, **options)

    return with_people


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        *((heading, "site") for heading in ("site_id_l", "Scanner", "ImagingCentre", "SITE_ID")),
        *((heading, "family") for heading in ("twin_pair", "famno", "rel_family_id", "pair")),
    ],
)
def test_a_plain_heading_is_used(with_people, heading, name):
    assert list(with_people({heading: [1, 1, 2, 2, 3, 3]}).participants[name]) == list("112233")
    none = {f"{name}_column": "none"}
    assert name not in with_people({heading: [1, 1, 2, 2, 3, 3]}, **none).participants


@pytest.mark.parametrize(
    ("heading", "name"), [("lesion_site", "site"), ("family_history", "family"), ("twin", "family")]
)
def test_a_doubtful_heading_is_asked_about(with_people, heading, name):
    column = {heading: list("aabbab")}
    with pytest.raises(ValueError, match=f"(?s)--{name}-column {heading}.*--{name}-column none"):
        with_people(column)
    stated = with_people(column, **{f"{name}_column": heading})
    assert list(stated.participants[name]) == list("aabbab")


def test_a_word_inside_another_is_no_hint(with_people):
    people = with_people({"composite": range(6), "impairment": range(6)}).participants
    assert list(people) == ["composite", "impairment"]


def test_scanners_matter_only_where_they_split_a_site(with_people):
    sites = {"site": list("aabbcc")}
    assert list(with_people(sites | {"scanner": list("xxxxyy")}).participants.site) == sites["site"]
    crossed = sites | {"scanner": list("xyxyxy")}
    with pytest.raises(ValueError, match="--site-column scanner"):
        with_people(crossed)
    assert list(with_people(crossed, site_column="scanner").participants.site) == list("xyxyxy")
    with pytest.raises(ValueError, match="no column place"):
        with_people(sites, site_column="place")


def test_zygosity_has_one_name_and_one_spelling(with_people):
    cells = ["mz", "Monozygotic", "DZ", "fraternal", "NotTwin", "NotTwin"]
    found = with_people({"ZygosityGT": cells}).participants.zygosity
    assert list(found) == ["MZ", "MZ", "DZ", "DZ", "NotTwin", "NotTwin"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,250 900 450 1,000 0 300", [1250, 900, 450, 1000, 0, 300]),
        ("1,25 2 0,5 1 0 3", [1.25, 2, 0.5, 1, 0, 3]),
        ("97 70 999 120 999 101", [97, 70, np.nan, 120, np.nan, 101]),
        ("97 70 99 120 85 101", [97, 70, 99, 120, 85, 101]),
        ("600 999 300 450 0 800", [600, 999, 300, 450, 0, 800]),
        ("3 -9 12 30 0 8", [3, np.nan, 12, 30, 0, 8]),
    ],
)
def test_commas_and_codes_in_a_covariate(with_people, cells, expected):
    study = with_people({"dose": cells.split()})
    np.testing.assert_array_equal(study.participants.dose, expected)
    assert ("dose counts as unknown" in study.summary()) == np.isnan(expected).any()
    assert with_people({"dose": cells.split()}, missing="none").participants.dose.notna().all()


def test_the_ages_are_the_participants_own(with_people):
    study = with_people({"age": range(20, 26)})
    study.participants["age"] += 1
    assert list(study[:2].ages) == [21, 22]
