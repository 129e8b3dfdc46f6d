"""DataFrames and arrays in, matplotlib figures out. Nothing here computes a result."""

from cbtlib.plots.anatomy import anatomical_name
from cbtlib.plots.brain import brain, can_draw
from cbtlib.plots.connectomes import connectome, coordinates
from cbtlib.plots.curves import overlaps, quality_and_cost, settings
from cbtlib.plots.graphs import circular, small_graphs
from cbtlib.plots.matrices import diagram, heatmaps, method_pairs, template_grid
from cbtlib.plots.points import profiles, scores
from cbtlib.plots.style import colour, palette, panels, plain, use_style, words
