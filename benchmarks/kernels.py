"""What each compiled kernel is worth: a default `compare` with plain code in its place."""

from functools import partial

import networkx as nx
import numpy as np
import torch
from scipy.sparse.csgraph import floyd_warshall

from cbtlib.arrays import upper
from cbtlib.methods import cmginet_model, deep, dgn_model


def meta_paths(networks, like):
    return partial(cmginet_model.subject_graphs, torch.from_numpy(networks))


def shortest(lengths):
    return np.array([floyd_warshall(graph) for graph in lengths]).reshape(lengths.shape)


def around(lengths):
    def efficiency(graph, row):
        near = np.flatnonzero((row > 0) & (row < np.inf))
        inside = graph[np.ix_(near, near)]
        return np.mean(1 / upper(floyd_warshall(inside))) if len(near) > 1 else 0

    return np.array([[efficiency(graph, row) for row in graph] for graph in lengths])


def between(lengths, *_):
    graphs = map(nx.from_numpy_array, np.nan_to_num(lengths, posinf=0))
    return np.array([[*nx.betweenness_centrality(g, weight="weight").values()] for g in graphs])


#: For each kernel, its names in `cbtlib._fused` and the plain code that can stand there.
#: DGN's layer is not here, since its plain form would take half an hour: see its race instead.
PLAIN = {
    "cMGI-Net's meta-paths": {"cmginet_paths.SubjectGraphs": meta_paths},
    "the trained methods' distances": {
        "edge_distances.summed_distance": deep.summed_distance,
        "edge_distances.subject_templates": dgn_model.subject_templates,
    },
    "shortest paths": {
        "shortest_paths.floyd_warshall": shortest,
        "shortest_paths.efficiency_around": around,
        "shortest_paths.brandes": between,
    },
}
