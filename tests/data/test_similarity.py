import numpy as np
import pytest
from scipy.stats import zscore

from cbtlib import load
from cbtlib.data import similarity_networks


def test_an_edge_is_a_correlation_of_standardised_measures():
    values = load("simulated").regional_values
    expected = np.array([np.corrcoef(zscore(person)) - np.eye(34) for person in values])
    study = load("simulated", connectivity="similarity")
    np.testing.assert_allclose(study.networks[..., 0], expected, atol=1e-12)
    assert (study.views, study.kind) == (("similarity",), "morphological")
    assert study.treatments == {
        "connectivity": "similarity",
        "measures": "area,curvature,thickness,volume",
        "negative": "keep",
    }
    zeroed = load("simulated", connectivity="similarity", negative="zero")
    np.testing.assert_array_equal(zeroed.networks, study.networks.clip(0))


def test_three_measures_are_too_few():
    with pytest.raises(ValueError, match=r"at least 4 measures.*Found 3: thickness, area, volume"):
        load("simulated", connectivity="similarity", measures="thickness,area,volume")


def test_measures_that_repeat_each_other_are_refused():
    values = np.random.default_rng(0).random((2, 6, 1)) * [1, 2, 3, 4]
    with pytest.raises(ValueError, match="repeats the other measures"):
        similarity_networks(values)
