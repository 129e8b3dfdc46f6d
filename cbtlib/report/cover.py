"""The picture on the front page. Its people are simulated, since it shows them one by one."""

import numpy as np

from cbtlib import plots
from cbtlib.data import simulate
from cbtlib.methods import GeometricMedian
from cbtlib.plots.points import NARROW
from cbtlib.report.exhibits import Exhibit, Exhibits, edge_table


def networks_to_template() -> Exhibits:
    """Four people's networks on a brain, an arrow, and the template of their group."""
    study = simulate(n_views=1)
    networks, places = study.networks[study.groups == "A", :, :, 0], plots.coordinates(study)
    assert places is not None  # the simulator uses the atlas's regions
    drawn = np.stack([*networks[:4], GeometricMedian().fit(networks).template_])

    figure, canvas = plots.panels(height=2.3, width=NARROW, layout=None)
    canvas.set(position=(0, 0, 1, 1))
    canvas.set_axis_off()
    boxes = [(x, y, 0.22, 0.43) for y in (0.44, 0) for x in (0, 0.22)] + [(0.54, 0, 0.46, 0.87)]
    for network, box in zip(drawn, boxes, strict=True):
        plots.connectome(network, places, figure.add_axes(box), n_edges=25, label=None, sides="l")
    canvas.annotate("", (0.53, 0.44), (0.45, 0.44), arrowprops={"arrowstyle": "simple", "fc": "k"})
    for x, words in [(0.22, "A network for each person"), (0.77, "One template for the group")]:
        canvas.text(x, 0.92, words, ha="center", size=12)
    yield Exhibit(
        "networks-to-template",
        figure,
        edge_table([*(f"person {k}" for k in range(1, 5)), "template"], drawn, study.regions),
        "**From networks to a template** (simulated people). Lines are the heaviest edges.",
        "Four small brains with different networks, and an arrow to one brain with their template.",
    )
