# %% [markdown]
# # Global topology
#
# Does a network fall into communities? How easy is it to cross? This criterion gives a whole
# network one number for each such question, and compares the template's with its subjects'.
#
# **You will learn** to compute modularity, efficiency and participation by hand and with networkx, and to notice
# when a measure has nothing to measure. **Time:** 30 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
methods = None
steps = None
n_jobs = 1

# %%
import networkx as nx
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, metrics, page, plots
from cbtlib.report import exhibits, findings

# %% [markdown]
# ## Four measures, by hand

# %%
graph = nx.barbell_graph(3, 0)  # two triangles, joined by one edge
bridge = nx.to_numpy_array(graph)

# %% tags=["hide-input"]
page.figure(
    plots.small_graphs({"Two triangles and a bridge": bridge}),
    "global-graph",
    exhibits.edge_table(["weight"], bridge[None], list("123456")),
    caption="**A graph to check by hand.** Its communities are {1, 2, 3} and {4, 5, 6}.",
    alt="Six nodes in two triangles, joined by an edge between nodes 3 and 4.",
)

# %% [markdown]
# **Modularity** {cite:p}`newman2004` is the share of all weight that lies inside communities, less
# the share expected if the same strengths were wired at random:
#
# $$Q = \sum_c \big(e_c - \gamma\, a_c^2\big).$$
#
# Here $e_c$ is the share of the weight inside community $c$, and $a_c$ its share of the strength.
# The *resolution* $\gamma$ is 1 unless we say otherwise; a higher one favours smaller communities.
# Each triangle has 3 of the 7 edges and half the strength, so $Q = 2(\frac37 - \frac14) = \frac5{14}$.
# The Paris algorithm {cite:p}`bonald2018` proposes the communities, merging regions step by step,
# and we keep the step with the highest $Q$. Putting everything in one community gives $Q = 0$.
#
# **Participation** {cite:p}`guimera2005` says how evenly a region spreads its strength over the
# communities: one minus the sum of its squared shares. Region 3 has two edges at home and one
# abroad, so $1 - \frac49 - \frac19 = \frac49$. Region 1 has none abroad, and scores 0.
#
# **Global efficiency** {cite:p}`latora2001` is the mean of 1/distance over all pairs, where an
# edge's length is $1/w$. Of the 15 pairs, seven are 1 apart, four are 2 and four are 3:
# $(7 + \frac42 + \frac43)/15 = \frac{31}{45}$.
#
# **Local efficiency** is the global efficiency among a region's neighbours, once the region is
# removed. Of region 3's neighbours, only 1 and 2 can still reach each other: one pair in three.

# %% [markdown]
# ## With networkx
#
# networkx scores a given partition, and finds one with the Louvain algorithm. Its own
# `global_efficiency` ignores weights, so we build ours from its shortest paths.


# %%
def efficiency(graph):
    def length(i, j, edge):
        return 1 / edge.get("weight", 1)

    distances = nx.all_pairs_dijkstra_path_length(graph, weight=length)
    inverses = [1 / d for _, row in distances for d in row.values() if d > 0]
    return sum(inverses) / (len(graph) * (len(graph) - 1))


communities = nx.community.louvain_communities(graph, seed=0)
degree = graph.degree(2)  # networkx counts from 0, so this is region 3.
shares = [len(c & set(graph[2])) / degree for c in communities]
found = {
    "modularity": nx.community.modularity(graph, communities),
    "participation": 1 - sum(share**2 for share in shares),
    "global efficiency": efficiency(graph),
    "local efficiency": efficiency(graph.subgraph(graph[2])),
}
pd.Series(found).round(3).to_dict()

# %% [markdown]
# These are the four values worked above. `cbtlib.metrics` gives the same, for a whole stack of
# networks at once:

# %%
ours = [
    metrics.modularity(bridge),
    metrics.participation(bridge)[2],
    metrics.global_efficiency(bridge),
    metrics.local_efficiency(bridge)[2],
]
assert np.allclose(ours, list(found.values()))

# %% tags=["hide-input"]
assert np.allclose(ours, [5 / 14, 4 / 9, 31 / 45, 1 / 3])
assert metrics.participation(bridge)[0] == 0

# %% [markdown]
# ## The result
#
# The ground truth is each measure averaged over the held-out subjects and their views. We start
# with global efficiency, in per cent of the truth. It grows in proportion to the weights, so it comes
# as is and [scale-matched](centeredness.ipynb).

# %%
studies = cbtlib.data.load_cohorts(cohorts)
applies = any(study.networks.min() >= 0 for study in studies)
criteria = ["global_topology"] if applies else []
result = cbtlib.compare(studies, methods, criteria, n_jobs=n_jobs, steps=steps)


def efficiencies(measures):
    rows = evaluation.select(measures, measure="global_efficiency")
    rows = evaluation.fold_means(rows)
    return rows.assign(percent=100 * rows.value / rows.truth)


def draw_efficiencies(rows):
    grid = sns.catplot(
        rows,
        x="percent",
        y="method",
        row="family",
        col="scaling",
        hue="method",
        palette=plots.palette(rows.method),
        jitter=False,
        alpha=0.7,
        sharey="row",
        height=2.4,
        aspect=1.4,
    )
    grid.refline(x=100, color="black", linewidth=0.8)
    grid.set_titles("{row_name}, {col_name}")
    grid.set_axis_labels("global efficiency, % of the subjects'", "")
    return grid.figure


# %% tags=["hide-input"]
page.say(findings.scope(result))
if applies:
    rows = efficiencies(result.global_topology)
    page.figure(
        draw_efficiencies(rows),
        "efficiency-overview",
        rows,
        caption="**Global efficiency beside the subjects'.** Each point is one group in one "
        "hemisphere, and the dashed line is the truth.",
        alt="Each method's global efficiency in per cent of the subjects', as is and scale-matched.",
    )
page.show(exhibits.rankings(result))

# %% [markdown] tags=["finding"]
# **DGN is the closest of the survey's multi-view methods in efficiency,** in every panel and either
# scaling. No baseline clearly beats it. The diffusion methods have under 2% of the subjects'
# efficiency as they come, and under two thirds when their scale is matched.
#
# Every template falls short, DGN's by 9 to 20%. A subject's network has heavy edges of its own that
# serve as shortcuts, and any kind of averaging smooths them away.

# %% tags=["hide-input", "finding"]
for scaling in ("as is", "scale-matched"):
    places = evaluation.standings(result, "global_topology", scaling, "survey")
    assert set(evaluation.select(places, method="DGN").outcome) == {"best"}
places = evaluation.standings(result, "global_topology")
assert "behind" not in set(evaluation.select(places, method="DGN").outcome)
highest = evaluation.select(rows, method=findings.DIFFUSING).groupby("scaling").percent.max()
assert highest["as is"] < 2 and highest["scale-matched"] < 66
assert rows.percent.max() < 100
assert evaluation.select(rows, method="DGN").percent.between(79.5, 91.5).all()

# %% tags=["hide-input", "own-edition"]
if applies:
    page.say(findings.about(result, "global_topology"))
else:
    page.say("This criterion needs non-negative weights. Give `--negative zero` or `absolute`.")

# %% [markdown]
# ## As the survey draws it
#
# Its Figure 13 has all four measures. Beside them stands the **density**: the share of pairs of
# regions that have an edge at all.

# %%
figures = exhibits.global_measures(result)
page.show(figures, first=1)

# %% [markdown]
# The same scale-matched, and for any other cohort:

# %% tags=["hide-input", "hide-output"]
page.show(figures)

# %% [markdown]
# ## Modularity and its resolution
#
# The survey describes a resolution parameter without giving its value, and plots modularities near
# 0.5. So here is modularity at several resolutions. Below 1, even a single community scores
# $1 - \gamma$.

# %%
page.show(exhibits.modularities(result))

# %% [markdown] tags=["finding"]
# **The subjects' networks have no communities to preserve.** At resolution 1 their modularity is
# exactly zero, in every group, and so is their participation. Below 1 they score just what a single
# community does, and above 1 they score less than zero. Of the survey's methods, only NAG-FS and
# netNorm give templates with any communities at resolution 1, and that puts them *further* from the
# truth. So its claims about modularity cannot be reproduced as specified.

# %% tags=["hide-input", "finding"]
at_one = evaluation.select(result.global_topology, measure=["modularity", "participation"])
assert np.allclose(at_one.truth, 0)
low, high = (result.modularities.query(f"resolution {side} 1") for side in "<>")
assert np.allclose(low.truth, 1 - low.resolution) and high.truth.max() < 0
modular = evaluation.fold_means(at_one).query("value > 1e-9")
assert set(modular.method) & set(findings.of_the_survey(result)) == {"NAG-FS", "netNorm"}

# %% tags=["hide-input", "own-edition"]
if applies:
    truth = evaluation.select(result.global_topology, measure="modularity").truth
    page.say(f"At resolution 1 the subjects' modularity is {page.span(truth, 'z.3f')}.")

# %% [markdown]
# <div class="admonition note">
# <p class="title">A network of differences has no communities</p>
#
# Let the weights be $|x_i - x_j|$. Split the regions into two sets. It is a theorem (the *energy
# distance* is never negative) that the mean difference between the sets is at least the average of
# the mean differences within them. Modularity looks for the opposite: heavy edges inside, light
# ones between. At resolution 1, no split of such a network has $Q > 0$. The best partition is then a
# single community, and modularity and participation are both zero. The same goes for a weighted mean
# of such networks, as the mean and the geometric median are. A median taken edge by edge is no such
# mean, and can have weak communities. To find communities of *similar* regions, turn the differences into similarities first.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Make the bridge heavier, from 1 to 2 and then 4. What happens to the
# global efficiency, to the modularity, and to the best partition?

# %% tags=["solution"]
graphs = np.stack([bridge] * 3)
graphs[:, 2, 3] = graphs[:, 3, 2] = [1, 2, 4]
found = pd.DataFrame({"bridge": [1, 2, 4]})
found["modularity"] = metrics.modularity(graphs)
found["global_efficiency"] = metrics.global_efficiency(graphs)
partitions = []
for labels in metrics.communities(graphs):
    members = pd.Series(range(1, 7)).groupby(labels).agg(set)
    partitions.append(" ".join(map(str, members)))
found["best partition"] = partitions
assert partitions[0] == partitions[1] != partitions[2]
page.table(
    found.round(3),
    "heavier-bridge",
    caption="**A heavier bridge.** The network gets easier to cross, and the "
    "two triangles stand out less. At 4 they are no longer the best partition: "
    "the bridge becomes a community of its own, and the modularity is that of "
    "this new partition.",
)

# %% [markdown]
# **Exercise 2 (change the network).** Six regions have thicknesses 2.0, 2.1, 2.2, 3.0, 3.1 and 3.2:
# two plain clusters. Write `split_modularity`, which gives $Q$ for a split in two, and test the box above by trying *every* split.
# What would happen if each difference $d$ became the similarity $e^{-(d/0.5)^2}$?


# %% tags=["solution"]
def split_modularity(network, side):
    """Q at resolution 1. `side` is 1 for one community and 0 for the other."""
    # BEGIN SOLUTION
    shares = network / network.sum()
    total = 0
    for members in (side, 1 - side):
        inside = members @ shares @ members
        strength = (members @ shares).sum()
        total += inside - strength**2
    return total
    # END SOLUTION


# %% tags=["check"]
as_one = split_modularity(bridge, np.ones(6, int))
assert as_one is not None, "The function returns nothing yet."
assert np.isclose(as_one, 0), "One community scores 0. Did you take shares?"
as_two = split_modularity(bridge, np.array([1, 1, 1, 0, 0, 0]))
assert np.isclose(as_two, 5 / 14), "Are both communities in the sum?"

# %% [markdown] tags=["solution"]
# Every split of the differences has $Q < 0$, below the 0 of no split at all. As similarities, the
# same regions have $Q = 0.46$.

# %% tags=["solution"]
thickness = [2.0, 2.1, 2.2, 3.0, 3.1, 3.2]
differences = cbtlib.data.morphological_networks([thickness])[0]
sides = np.array(list(np.ndindex(2, 2, 2, 2, 2, 2)))[1:-1]
assert max(split_modularity(differences, side) for side in sides) < 0
similarities = np.exp(-((differences / 0.5) ** 2))
assert round(metrics.modularity(similarities), 2) == 0.46

# %% [markdown]
# ## Summary
#
# Efficiency follows a template's scale, so compare it scale-matched. Modularity and participation
# need networks in which a heavy edge means *alike*: look at the ground truth before ranking by them.
