"""Consensus, by hand and against netneurotools."""

import numpy as np
import pytest
from netneurotools.networks import struct_consensus
from scipy.spatial.distance import pdist, squareform
from scipy.stats import variation

from cbtlib.arrays import from_upper, upper
from cbtlib.methods import Consensus

# The subjects have 4, 3, 2 and 3 edges. The edges' means are 4, 1, 2, 3, 1 and 0.
EDGES = np.array([[1, 1, 4, 0, 4, 0], [1, 1, 4, 0, 0, 0], [1, 1, 0, 0, 0, 0], [13, 1, 0, 12, 0, 0]])


def kept(edges=EDGES, **parameters):
    return upper(Consensus(**parameters).fit(from_upper(edges)).template_)


def sparse(seed, n_regions=24, n_subjects=9):
    """Networks in which short edges are the likeliest, with their regions' coordinates."""
    generator = np.random.default_rng(seed)
    coordinates = generator.normal(size=(n_regions, 3))
    shape = (n_subjects, len(pdist(coordinates)))
    present = generator.random(shape) < 1.5 * np.exp(-pdist(coordinates))
    return present * generator.lognormal(size=shape), coordinates


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, [4, 1, 2, 0, 0, 0]),
        ({"density": 4 / 6}, [4, 1, 2, 3, 0, 0]),
        ({"density": 1}, [4, 1, 2, 3, 1, 0]),
        ({"share": 0.5}, [4, 1, 2, 0, 0, 0]),
        ({"share": 0.6}, [4, 1, 0, 0, 0, 0]),
        ({"rule": "consistency", "density": 2 / 6}, [0, 1, 2, 0, 0, 0]),
    ],
)
def test_by_hand(parameters, expected):
    assert kept(**parameters).tolist() == expected


def test_consistency_keeps_the_least_coefficients_of_variation():
    edges = np.random.default_rng(0).lognormal(size=(8, 45))
    found = np.flatnonzero(kept(edges, rule="consistency", density=0.2))
    assert set(found) == set(np.argsort(variation(edges))[:9])


@pytest.mark.parametrize("seed", range(10))
def test_the_length_rule_equals_netneurotools(seed):
    edges, coordinates = sparse(seed)
    sides = (coordinates[:, 0] > 0).astype(int)
    stack, lengths = from_upper(edges).T, squareform(pdist(coordinates))
    theirs = struct_consensus(stack, lengths, sides[:, None], weighted=True)
    ours = kept(edges, rule="length", coordinates=coordinates, hemispheres=sides)
    np.testing.assert_allclose(ours, upper(theirs))


def test_only_the_length_rule_keeps_the_subjects_long_edges():
    edges, coordinates = sparse(0, n_regions=60, n_subjects=30)
    lengths = pdist(coordinates)
    usual = np.broadcast_to(lengths, edges.shape)[edges > 0].mean()
    by_length = kept(edges, rule="length", coordinates=coordinates)
    assert lengths[by_length > 0].mean() == pytest.approx(usual, rel=0.02)
    assert lengths[kept(edges) > 0].mean() < 0.8 * usual
    thinned = kept(edges, rule="length", coordinates=coordinates, density=0.1)
    assert np.mean(thinned > 0) == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rule": "often"}, "prevalence.*consistency.*length"),
        ({"density": 30}, r"density must be a number in \(0, 1\]"),
        ({"share": "0.6"}, "share must be a number"),
        ({"share": 0.6, "density": 0.3}, "with no density"),
        ({"share": 0.6, "rule": "consistency"}, "goes with the prevalence rule"),
        ({"rule": "length"}, "4 × 3 finite coordinates"),
        ({"rule": "length", "coordinates": np.full((4, 3), np.nan)}, "finite coordinates"),
        ({"rule": "length", "coordinates": np.eye(4, 3), "hemispheres": [0, 1]}, "all 4 regions"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        kept(**parameters)
