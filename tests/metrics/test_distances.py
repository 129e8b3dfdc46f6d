import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy

from cbtlib import metrics
from cbtlib.arrays import from_upper

STACK = from_upper(np.random.default_rng(0).random((5, 21)))
FORMULAS = {
    "frobenius": lambda a, b: np.linalg.norm(a - b),
    "hamming": lambda a, b: np.abs(a - b).sum() / (7 * 6),
    "jaccard": lambda a, b: 1 - np.minimum(a, b).sum() / np.maximum(a, b).sum(),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_all_pairs_follow_the_formula_and_ignore_the_diagonal(name):
    measure = getattr(metrics, name)
    expected = [[FORMULAS[name](a, b) for b in STACK] for a in STACK[:3]]
    assert_allclose(measure(STACK[:3, None] + np.eye(7), STACK), expected, atol=1e-15)
    assert_allclose(measure(STACK, STACK[:3, None]), expected, atol=1e-15)
    assert not measure(STACK, STACK).any()
    assert measure(STACK[0], STACK[0]) == 0
    assert measure(np.zeros((3, 3)), np.zeros((3, 3))) == 0


def test_networks_that_share_no_edge_are_at_jaccard_distance_one():
    assert metrics.jaccard(from_upper(np.array([1, 0, 0])), from_upper(np.array([0, 2, 3]))) == 1


def test_divergence_agrees_with_scipy_and_allows_zeros():
    profiles = STACK[0]
    smooth = profiles + 1e-6
    expected = [[(entropy(p, q) + entropy(q, p)) / 2 for q in smooth] for p in smooth]
    assert_allclose(metrics.kl_divergence(profiles[:, None], profiles), expected, atol=1e-14)
    assert_allclose(metrics.kl_divergence([0, 0, 0], [2, 2, 2]), 0, atol=1e-15)


def test_centeredness_is_the_mean_distance_to_every_view():
    networks = np.stack([STACK, -2 * STACK], axis=-1)
    distances = [np.linalg.norm(STACK[0] - view) for view in [*STACK, *(-2 * STACK)]]
    assert_allclose(metrics.centeredness(STACK[0] + np.eye(7), networks), np.mean(distances))
    assert_allclose(metrics.centeredness(STACK[0], STACK), np.mean(distances[:5]))


@pytest.mark.parametrize(
    ("name", "first", "second", "message"),
    [
        ("hamming", STACK, STACK[:, :4, :4], "same regions"),
        ("hamming", STACK, STACK[:2], "broadcast"),
        ("frobenius", STACK, np.triu(STACK), "symmetric"),
        ("frobenius", STACK * np.nan, STACK, "finite"),
        ("jaccard", STACK, -STACK, "non-negative"),
        ("kl_divergence", [1, -1], [1, 1], r"entry \[1\] is -1"),
        ("kl_divergence", [1, 1], [np.nan, 1], r"entry \[0\] is nan"),
        ("kl_divergence", [1, 1], [1], "shapes"),
        ("kl_divergence", 1, 1, "wanted"),
        ("centeredness", STACK[0, :4, :4], STACK, "4 regions, but these networks have 7"),
        ("centeredness", STACK[0] * np.nan, STACK, "finite"),
    ],
)
def test_bad_pairs_are_refused(name, first, second, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(first, second)


@pytest.mark.parametrize(
    "shapes", [((), (9,)), ((6, 1), (7,)), ((2, 1, 3), (5, 3)), ((3, 1), (1,)), ((0,), ())]
)
def test_any_shapes_that_broadcast(shapes):
    generator = np.random.default_rng(0)
    a, b = (from_upper(generator.random((*shape, 21))) for shape in shapes)
    expected = np.linalg.norm(a - b, axis=(-2, -1))
    assert_allclose(metrics.frobenius(a, b), expected, strict=True)
    assert_allclose(metrics.frobenius(b, a), expected, strict=True)


@pytest.mark.parametrize("name", ["frobenius", "hamming", "jaccard"])
def test_all_pairs_are_the_same_as_one_pair_at_a_time(name):
    distance, generator = getattr(metrics, name), np.random.default_rng(0)
    first, second = (from_upper(generator.random((count, 10))) for count in (3, 4))
    expected = [[distance(a, b) for b in second] for a in first]
    np.testing.assert_allclose(distance(first[:, None], second[None]), expected)
    np.testing.assert_allclose(distance(first[:, None], second), expected)
    np.testing.assert_allclose(distance(second[None], first[:, None]), expected)
    assert distance(first[:, None, None], second[None]).shape == (3, 1, 4)
