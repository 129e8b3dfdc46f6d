import numpy as np
import pytest

from cbtlib import load, methods
from cbtlib.export import fit_to_files


def test_a_median_that_is_one_person_is_not_written(thickness, tmp_path):
    three = thickness[:3] * 0 + np.outer([0.9, 1, 1.2], thickness.iloc[0])
    with pytest.raises(ValueError, match="100% of its weights are one subject's own"):
        fit_to_files(load(three), methods.Median(), tmp_path / "t.csv")
    assert not list(tmp_path.iterdir())
    assert fit_to_files(load(three), methods.Mean(), tmp_path / "t.csv")


def test_weights_that_people_share_give_nobody_away(tmp_path):
    study = load(np.ones((3, 4, 4)))
    assert fit_to_files(study, methods.Median(), tmp_path / "t.csv")
