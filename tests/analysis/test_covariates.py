import numpy as np
import pandas as pd
import pytest

from cbtlib.analysis.covariates import Design, rank

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "machine": np.resize([1, 2, 3], 90),
        "iq": RNG.integers(70, 140, 90),
        "age": np.resize([20, 21, 22], 90),
        "dose": np.resize([0, 0.5, 1, 2, 4], 90),
        "lesion": np.r_[np.zeros(88), 3.5, 9.1],
        "a:b": RNG.random(90),
    }
)


@pytest.mark.parametrize(
    ("covariate", "n", "reading"),
    [
        ("machine", 90, "3 categories"),
        ("machine:number", 90, "a natural spline with 2 degrees of freedom"),
        ("machine:line", 90, "a straight line"),
        ("iq", 90, "a natural spline with 4 degrees of freedom"),
        ("iq", 25, "a natural spline with 2 degrees of freedom"),
        ("iq", 19, "a straight line"),
        ("age", 90, "a natural spline with 2 degrees of freedom"),
        ("dose:category", 90, "5 categories"),
        ("lesion", 90, "a straight line"),
        ("a:b", 9, "a straight line"),
    ],
)
def test_how_a_covariate_is_read(covariate, n, reading):
    (term,) = Design.learn(PEOPLE[:n], [covariate]).terms.values()
    assert str(term) == reading


def test_a_curve_contains_the_line_even_beyond_its_knots():
    design = Design.learn(PEOPLE, "iq")
    iq = np.linspace(0, 300, 50)
    matrix = design.matrix(pd.DataFrame({"iq": iq}))
    assert rank(np.c_[matrix, iq]) == rank(matrix) == 5


def test_the_column_that_loading_took_for_the_site_counts_once():
    people = PEOPLE.assign(site=PEOPLE.machine.astype(str))
    assert str(Design.learn(people, "site", "machine")) == "site (3 categories)"


def test_machines_within_sites_are_allowed_for():
    people = PEOPLE.assign(site=np.where(PEOPLE.machine == 1, "x", "y"))
    assert rank(Design.learn(people, "site,machine").matrix(people)) == 3


def test_a_value_that_loading_could_not_read_is_named_as_the_cause():
    people = PEOPLE.assign(iq=PEOPLE.iq.where(PEOPLE.index > 0))
    people.attrs["unread"] = {"iq": "iq counts as unknown where it is given as 999"}
    with pytest.raises(ValueError, match="given as 999"):
        Design.learn(people, "iq")
