# %% [markdown]
# # Node-wise topology
#
# A template can be close to its subjects edge by edge and still have the wrong *hubs*. This
# criterion asks whether the regions that are central in the subjects are central in the template.
#
# **You will learn** eight meanings of "central", how to compare two profiles over regions, and why
# even the mean network does not match its population. **Time:** 40 minutes.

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
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation.topology import CENTRALITIES
from cbtlib.report import exhibits, findings

# %% [markdown]
# ## Eight centralities, by hand
#
# As in the survey, a weight $w$ is read as a strength, and crossing its edge costs $1/w$. That
# suits fibre counts. In a morphological network a weight is a *difference*, so a "hub" is a region
# that is unlike the others, and nothing actually travels along the paths.
#
# | Measure | A region is central if… | Definition |
# |---|---|---|
# | Strength | its edges are heavy | its row sum |
# | Betweenness | shortest paths pass through it | the share of other pairs' shortest paths that do |
# | Eigenvector | its neighbours are central | the leading eigenvector, of unit length |
# | PageRank | a random walker is often there | the share of time there, jumping anywhere one step in ten |
# | Katz | many short walks end there | walks of length $n$ count $(0.9/\lambda_1)^n$; unit length |
# | Random walk | current flows through it | betweenness, with weights as conductances |
# | Information | it is electrically near the rest | one over its summed resistance to all others |
# | Laplacian | removing it costs much | the relative drop in Laplacian energy {cite:p}`qi2012` |
#
# Here $\lambda_1$ is the largest eigenvalue. Take three regions:

# %%
triangle = from_upper(np.array([1, 0.25, 1]))
page.figure(
    plots.small_graphs({"Two strong edges and a weak one": triangle}),
    "centralities-graph",
    exhibits.edge_table(["weight"], triangle[None], ["1", "2", "3"]),
    caption="**A graph to check by hand.** Region 2 is the hub.",
    alt="A triangle with weight 1 from node 2 to each other node, and 0.25 between those two.",
)
values = pd.DataFrame({name: getattr(metrics, name)(triangle) for name in CENTRALITIES})
page.table(
    values.T.round(3).rename(columns=lambda position: f"region {position + 1}"),
    "centralities-by-hand",
    caption="**Its eight centralities.** They agree on the hub, but not on how far it stands out.",
)

# %% [markdown]
# The strengths are $1 + 0.25$, $1 + 1$ and $1 + 0.25$. From region 1 to region 3 the direct edge
# costs $1/0.25 = 4$ and the detour costs $1 + 1 = 2$. So region 2 lies on the only shortest path
# that it could lie on, and its betweenness is 1. An electric current, though, splits: with
# resistances of 2 and 4 side by side, two thirds of it take the detour.

# %%
assert np.allclose(values.strength, [1.25, 2, 1.25]), "The triangle's weights have changed."
assert np.allclose(values.betweenness, [0, 1, 0]), "Region 2 is no longer the only hub."
assert np.isclose(values.random_walk[1], 2 / 3), "The current splits in another ratio."

# %% [markdown]
# ## Comparing profiles
#
# A measure's values over the regions are its **profile**. The **ground truth** is the profile of
# each held-out subject and view, averaged. To compare two profiles, add $10^{-6}$ so that nothing
# is zero, scale each to sum to one, and average the Kullback–Leibler (KL) divergence both ways:
#
# $$\mathrm{KL}(p, q) = \tfrac12 \sum_i (p_i - q_i) \ln \frac{p_i}{q_i}.$$
#
# For the profiles $(1, 1)$ and $(1, 3)$ that is $\frac12(\frac14 \ln 2 + \frac14 \ln \frac32) = \frac18 \ln 3$.
# It is zero for equal profiles, and for any two that differ only by a factor.
#
# The eight divergences differ greatly in size, so their plain mean would speak for the largest
# alone. A method's score is therefore their *geometric* mean, in which halving any one of them
# counts the same.

# %%
assert np.isclose(metrics.kl_divergence([1, 1], [1, 3]), np.log(3) / 8), (
    "The profiles have changed."
)

# %% [markdown]
# ## The profiles

# %%
studies = cbtlib.data.load_cohorts(cohorts)
result = cbtlib.compare(
    studies, methods, ["centeredness", "node_topology"], n_jobs=n_jobs, steps=steps
)
page.say(findings.scope(result))
profiles = exhibits.profiles(result)
page.show(profiles, first=1)

# %% [markdown]
# The same for every other group and hemisphere:

# %% tags=["hide-input", "hide-output"]
page.show(profiles)

# %% [markdown]
# ## Their means
#
# Strength and information grow with the weights, so their means mostly show a template's scale.
# The figures therefore come as is and [scale-matched](centeredness.ipynb).

# %%
means = exhibits.mean_centralities(result)
page.show(means, first=1)

# %% tags=["hide-input", "hide-output"]
page.show(means)

# %% [markdown]
# ## Divergence from the ground truth

# %%
page.show(exhibits.divergence_to_truth(result))

# %% [markdown]
# ## Divergence between methods

# %%
between = exhibits.divergence_between(result)
page.show(between, first=1)

# %% tags=["hide-input", "hide-output"]
page.show(between)

# %% [markdown]
# ## What it means

# %%
page.say(findings.node_topology(result))
page.show(exhibits.rankings(result, ["node_topology"]))

# %% tags=["hide-input"]
if "node_topology" in result.criteria:
    scores = evaluation.select(result.node_topology, scaling=evaluation.AS_IS, measure=CENTRALITIES)
    totals = evaluation.fold_means(scores).groupby("measure").divergence.sum()
    page.say(
        f"In a plain mean of the divergences, {page.text(totals.idxmax()).lower()} alone would "
        f"supply {totals.max() / totals.sum():.0%}."
    )
    rivals = findings.of_the_survey(result) or "everyone"
    places = pd.concat(
        evaluation.standings(result, "node_topology", field=rivals, measure=name).assign(
            measure=name
        )
        for name in CENTRALITIES
    )
    firsts = places.assign(first=places.outcome == "best").pivot_table(
        "first", "measure", "method", "sum", sort=False
    )
    page.table(
        firsts.rename_axis(index=None, columns=None),
        "node-topology-leaders",
        numbers=places,
        caption="**Each centrality on its own,** as is and without the baselines: the number of "
        "panels in which a method is clearly the closest of its kind. Ties count for nobody.",
    )

# %% [markdown]
# ## Exercises
#
# **Exercise 1 (predict).** Multiply all the triangle's weights by 10. Which centralities change?

# %% tags=["solution"]
changed = [
    n for n in CENTRALITIES if not np.allclose(getattr(metrics, n)(10 * triangle), values[n])
]
assert changed == ["strength", "information"], "Another measure has changed with the scale."
page.say(
    "Only strength and information, each by a factor of 10. The KL divergence removes that factor "
    "too, so unlike centeredness it does not punish a template for its scale."
)

# %% [markdown]
# **Exercise 2 (build a counter-example).** The mean network's strength is exactly the subjects'
# mean strength. Is that so for betweenness? Make a `population` of three triangles, by moving the
# weak edge around.

# %% tags=["solution"]
population = from_upper(np.array([[0.25, 1, 1], [1, 0.25, 1], [1, 1, 0.25]]))  # SOLUTION

# %% tags=["check"]
assert np.shape(population) == (3, 3, 3), "Stack three networks of three regions each."
assert np.allclose(np.sort(upper(population)), np.sort(upper(triangle))), (
    "Each subject should have the triangle's three weights."
)
assert np.allclose(metrics.betweenness(population).sum(axis=0), 1), (
    "Two of your subjects have the same hub."
)

# %% tags=["solution"]
assert np.allclose(metrics.betweenness(population.mean(axis=0)), 0), "The mean still has a hub."
page.say(
    "Each region is the hub in one subject, so the ground truth is 1/3 everywhere. The mean network "
    "has three equal edges and no hub, so its betweenness is 0. Averaging removes the weak edges "
    "that force detours. A template need not resemble any *typical* subject."
)

# %% [markdown]
# ## Summary
#
# Each centrality gives a profile over regions, and the KL divergence compares its shape with the
# held-out subjects'. A zero in a profile weighs heavily, so look at the measures one by one.
