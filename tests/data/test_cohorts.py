from collections import Counter

import numpy as np
import pandas as pd
import pytest

from cbtlib import load
from cbtlib.data import download, functional_network, load_hemispheres


@pytest.mark.usefixtures("real_data")
def test_aomic(edges):
    left, right = load_hemispheres("aomic")
    assert (left.name, left.views) == ("AOMIC", ("thickness", "curvature", "area", "volume"))
    assert Counter(right.groups) == {"F": 129, "M": 96}
    assert list(left.left_out.values()) == ["no value for sex"]
    assert 21 < np.nanmean(left.ages) < 23
    path = download.fetch("aomic-piop2/data-cortical_type-aparc_measure-area_hemi-rh.tsv")
    table = pd.read_csv(path, sep="\t", index_col=0).loc[right.subjects].iloc[:5, :34]
    np.testing.assert_allclose(right.networks[:5, ..., 2] * right.view_scales[2], edges(table))


@pytest.mark.usefixtures("real_data")
def test_abide():
    study = load("abide")
    assert (Counter(study.groups), study.left_out) == ({"autism": 75, "control": 100}, {})
    assert study.networks.shape == (175, 34, 34, 3)
    left, right = load_hemispheres("abide", sites="all")
    assert len(left.subjects) + len(left.left_out) == 1035
    assert len(left.left_out | right.left_out) == 8
    with pytest.raises(ValueError, match="no site MARS"):
        load("abide", sites=["mars"])


@pytest.mark.usefixtures("real_data")
def test_qtim():
    first, second = load("qtim"), load("qtim", session=2)
    assert first.views == ("thickness", "area", "volume")
    assert len(first.subjects) > 1000
    assert first.participants.family.duplicated().any()
    assert first.participants.head_size.between(5e5, 3e6).all()
    assert len(set(first.subjects) & set(second.subjects)) >= 58


@pytest.mark.usefixtures("real_data")
def test_connectome_cohorts():
    functional, mice = load("abide-fmri"), load("mice")
    assert (functional.networks.shape, functional.kind) == ((164, 111, 111, 1), "functional")
    assert len(functional.left_out) == 8
    assert (mice.networks.shape, mice.kind) == ((32, 332, 332, 1), "structural")
    assert mice.networks.max() == 161176
    assert set(Counter(mice.groups).values()) == {8}


def test_a_whole_brain_holds_each_hemisphere_and_the_edges_between():
    left, right = load_hemispheres("simulated", scale_views=False)
    whole = load("simulated", hemisphere="both", scale_views=False)
    assert whole.regions[::34] == ("lh_bankssts", "rh_bankssts")
    np.testing.assert_array_equal(whole.networks[:, :34, :34], left.networks)
    np.testing.assert_array_equal(whole.networks[:, 34:, 34:], right.networks)
    between = np.abs(left.regional_values[:, 0] - right.regional_values[:, 1])
    np.testing.assert_array_equal(whole.networks[:, 0, 35], between)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("correlation",) * 2, ("partial", "partial correlation")]
)
def test_functional_networks_equal_nilearns(ours, theirs):
    from nilearn.connectome import ConnectivityMeasure

    series = np.random.default_rng(0).normal(size=(30, 8)).cumsum(axis=1)
    standard = (series - series.mean(axis=0)) / series.std(axis=0)
    (expected,) = ConnectivityMeasure(kind=theirs).fit_transform([standard])
    np.testing.assert_allclose(functional_network(series, ours), expected - np.eye(8), atol=1e-9)
