import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import LogNorm

import cbtlib
from cbtlib import methods, plots
from cbtlib.arrays import from_upper


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def norm(edges):
    return plots.heatmaps({"": from_upper(np.array(edges))}).axes[0].images[0].norm


def test_heat_maps_centre_signed_weights_and_take_logs_of_counts():
    assert norm([-0.1, 0.2, 0.8])(0) == 0.5
    assert isinstance(norm([0, 2, 10, 30, 500, 90000]), LogNorm)
    assert norm([2000, 3000, 4000])(3000) == 0.5


def test_regions_lie_where_anatomy_puts_them():
    study = cbtlib.load("simulated", hemisphere="both")
    places = pd.DataFrame(plots.coordinates(study), study.regions, list("xyz"))
    assert places.x[:34].max() < 0 < places.x[34:].min()
    assert places.y.idxmax().endswith("frontalpole")
    assert places.y.idxmin().endswith("lateraloccipital")
    right = cbtlib.load("simulated", hemisphere="rh")
    np.testing.assert_array_equal(plots.coordinates(right), places[34:])
    assert plots.coordinates(cbtlib.simulate(5, n_regions=40)) is None


def test_a_connectome_draws_the_strongest_edges_between_their_regions():
    places = np.array([[-30, 10, 0], [-40, -50, 20], [-20, 40, 30]])
    figure = plots.connectome(from_upper(np.array([0.1, -0.9, 0.2])), places, n_edges=1, sides="z")
    (line,) = [line for ax in figure.axes for line in ax.lines]
    assert sorted(line.get_xydata().tolist()) == [[-30, 10], [-20, 40]]


def test_circular_graphs_write_whole_names_inside_their_panel():
    regions = cbtlib.simulate(5).regions
    edges = pd.DataFrame({"region": regions[:17], "other": regions[17:], "weight": 1.0})
    figure = plots.circular(edges.assign(family="multi-view", method="Mean"), regions)
    (ax,) = figure.axes
    assert set(regions) <= {text.get_text() for text in ax.texts}
    for text in ax.texts:
        assert all(ax.bbox.contains(*corner) for corner in text.get_window_extent().corners())


def test_every_built_in_method_has_a_colour_of_its_own():
    assert len({plots.colour(method.label) for method in methods.REGISTER}) == len(methods.REGISTER)
