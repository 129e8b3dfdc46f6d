# %% [markdown]
# # Global topology
#
# Does a network fall into communities? How easy is it to cross? This criterion gives a whole
# network one number for each such question, and compares the template's with its subjects'.
#
# **You will learn** to compute modularity, efficiency and participation by hand, and to notice
# when a measure has nothing to measure. **Time:** 30 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
methods = None
steps = None
n_jobs = 1

# %%
import numpy as np
import pandas as pd

import cbtlib
from cbtlib import evaluation, metrics, page, plots
from cbtlib.report import exhibits, findings

# %% [markdown]
# ## Four measures, by hand

# %%
bridge = np.zeros((6, 6))
for i, j in [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]:
    bridge[i, j] = bridge[j, i] = 1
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

# %%
changed = "This is no longer the graph that was worked by hand."
assert np.isclose(metrics.modularity(bridge), 5 / 14), changed
assert np.allclose(metrics.participation(bridge), [0, 0, 4 / 9, 4 / 9, 0, 0]), changed
assert np.isclose(metrics.global_efficiency(bridge), 31 / 45), changed
assert np.allclose(metrics.local_efficiency(bridge), [1, 1, 1 / 3, 1 / 3, 1, 1]), changed

# %% [markdown]
# ## The result
#
# The ground truth is each measure averaged over the held-out subjects and their views. Both
# efficiencies grow in proportion to the weights, so each figure comes as is and
# [scale-matched](centeredness.ipynb). Beside the four stands the **density**: the share of pairs
# of regions that have an edge at all.

# %%
studies = cbtlib.data.load_cohorts(cohorts)
result = cbtlib.compare(
    studies, methods, ["centeredness", "global_topology"], n_jobs=n_jobs, steps=steps
)
page.say(findings.scope(result))
page.show(exhibits.global_measures(result))

# %% [markdown]
# ## Modularity and its resolution
#
# The survey describes a resolution parameter, and plots modularities near 0.5 for networks that
# have no communities at $\gamma = 1$. So here is modularity at several resolutions. Below 1, even a
# single community scores $1 - \gamma$.

# %%
page.show(exhibits.modularities(result))

# %% [markdown]
# ## What it means

# %%
page.say(findings.global_topology(result))
page.show(exhibits.rankings(result, ["global_topology"]))

# %% tags=["hide-input"]
if "global_topology" in result.criteria:
    scores = evaluation.select(result.global_topology, scaling=evaluation.MATCHED)
    scores = evaluation.fold_means(scores).round(9)
    efficiency = evaluation.select(scores, measure="global_efficiency")
    page.say(
        f"Scale-matched, the templates have {page.span(100 * efficiency.value / efficiency.truth, '.0f')}% "
        "of their subjects' global efficiency."
    )
    modularity = evaluation.select(scores, measure="modularity")
    modular = modularity[modularity.value > 0]
    if modularity.truth.any():
        page.say(
            f"The subjects' modularity is {page.span(modularity.truth, '.3f')}, and the templates' "
            f"{page.span(modularity.value.abs(), '.3f')}."
        )
    else:
        page.say(
            "**At resolution 1 the subjects' modularity is exactly zero,** in every group, and so is "
            "their participation. "
            + (
                f"Only the templates of {page.listing(modular.method.unique())} have communities at "
                f"all, with a modularity of {modular.value.max():.2g} at most. Since the subjects "
                "have none, a higher modularity here is further from the truth."
                if len(modular)
                else "No template has any communities either."
            )
        )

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
found = pd.DataFrame({"bridge": [1, 2, 4], "modularity": metrics.modularity(graphs)})
found["global_efficiency"] = metrics.global_efficiency(graphs)
found["best partition"] = [
    " ".join(str(set((np.flatnonzero(labels == c) + 1).tolist())) for c in np.unique(labels))
    for labels in metrics.communities(graphs)
]
assert found["best partition"][0] == found["best partition"][1] != found["best partition"][2], (
    "With these weights the partition does not change at the last step."
)
page.table(
    found.round(3),
    "heavier-bridge",
    caption="**A heavier bridge.** The network gets easier to cross, and the two triangles stand out "
    "less. At 4 they are no longer the best partition: the bridge becomes a community of its own, "
    "and the modularity is that of this new partition.",
)

# %% [markdown]
# **Exercise 2 (change the network).** Six regions have thicknesses 2.0, 2.1, 2.2, 3.0, 3.1 and 3.2:
# two plain clusters. Write $Q$ for a split in two, and test the box above by trying *every* split.
# What would happen if each difference $d$ became the similarity $e^{-(d/0.5)^2}$?

# %% tags=["solution"]
differences = cbtlib.data.morphological_networks([[2.0, 2.1, 2.2, 3.0, 3.1, 3.2]])[0]
splits = [np.array([number >> bit & 1 for bit in range(6)]) for number in range(1, 63)]


def split_modularity(network, side):
    """Q at resolution 1, where `side` is 1 for the regions of one community and 0 for the rest."""
    # BEGIN SOLUTION
    shares = network / network.sum()
    return sum(c @ shares @ c - (c @ shares).sum() ** 2 for c in (side, 1 - side))
    # END SOLUTION


# %% tags=["check"]
triangles = np.array([1, 1, 1, 0, 0, 0])
assert split_modularity(bridge, triangles) is not None, "The function returns nothing yet."
assert np.isclose(split_modularity(bridge, np.ones(6, int)), 0), (
    "One community should score 0. Are the weights turned into shares?"
)
assert np.isclose(split_modularity(bridge, triangles), metrics.modularity(bridge)), (
    "The two triangles get another Q than they did by hand. Are both communities in the sum?"
)

# %% tags=["solution"]
best = max(split_modularity(differences, side) for side in splits)
similarities = np.exp(-((differences / 0.5) ** 2))
assert best < 0 < metrics.modularity(similarities), "These thicknesses have no two clusters."
page.say(
    f"The best split of the differences has Q = {best:.3f}, below the 0 of no split at all. "
    f"As similarities, the same regions have Q = {metrics.modularity(similarities):.2f}."
)

# %% [markdown]
# ## Summary
#
# Efficiency follows a template's scale, so compare it scale-matched. Modularity and participation
# need networks in which a heavy edge means *alike*: look at the ground truth before ranking by them.
