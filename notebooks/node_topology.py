# %% [markdown]
# # Node-wise topology
#
# A template can be close to its subjects edge by edge and still have the wrong *hubs*. This
# criterion asks whether the regions that are central in the subjects are central in the template.
#
# **You will learn** eight meanings of "central", how to compute them with networkx, how to compare two profiles over regions, and why
# even the mean network does not match its population. **Time:** 40 minutes.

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
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation.topology import CENTRALITIES
from cbtlib.report import exhibits, findings

# %% [markdown]
# ## Eight centralities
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
# Here $\lambda_1$ is the largest eigenvalue. [networkx](https://networkx.org) has all eight. Its
# functions for shortest paths want a *length* on each edge, and the others want the weight. Mixing
# the two up is the commonest mistake with weighted networks. Take three regions:


# %%
def centralities(weights):
    """A column per measure and a row per region, from networkx."""
    graph = nx.from_numpy_array(weights)
    for _, _, edge in graph.edges(data=True):
        edge["length"] = 1 / edge["weight"]
    alpha = 0.9 / np.linalg.eigvalsh(weights).max()
    w = {"weight": "weight"}
    measures = {
        "strength": dict(graph.degree(**w)),
        "betweenness": nx.betweenness_centrality(graph, weight="length"),
        "eigenvector": nx.eigenvector_centrality(graph, 1000, 1e-12, **w),
        "pagerank": nx.pagerank(graph, 0.9, max_iter=1000, tol=1e-12, **w),
        "katz": nx.katz_centrality_numpy(graph, alpha, **w),
        "random_walk": nx.current_flow_betweenness_centrality(graph, **w),
        "information": nx.information_centrality(graph, **w),
        "laplacian": nx.laplacian_centrality(graph, **w),
    }
    return pd.DataFrame(measures).sort_index()


triangle = from_upper(np.array([1, 0.25, 1]))
values = centralities(triangle)

# %% tags=["hide-input"]
page.figure(
    plots.small_graphs({"Two strong edges and a weak one": triangle}),
    "centralities-graph",
    exhibits.edge_table(["weight"], triangle[None], ["1", "2", "3"]),
    caption="**A graph to check by hand.** Region 2 is the hub.",
    alt="A triangle with weight 1 from node 2 to each other node, and 0.25 between those two.",
)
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

# %% tags=["hide-input"]
assert np.allclose(values.strength, [1.25, 2, 1.25]), "The triangle's weights have changed."
assert np.allclose(values.betweenness, [0, 1, 0]), "Region 2 is no longer the only hub."
assert np.isclose(values.random_walk[1], 2 / 3), "The current splits in another ratio."

# %% [markdown]
# The comparison needs these measures for thousands of networks, so `cbtlib.metrics` computes them
# for a whole stack at once. It gives networkx's values, here on a simulated subject:

# %%
subject = cbtlib.simulate(n_subjects=2).networks[0, :, :, 0]
from_networkx = centralities(subject)
for name in CENTRALITIES:
    ours = getattr(metrics, name)(subject)
    assert np.allclose(ours, from_networkx[name])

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

# %% tags=["hide-input"]
assert np.isclose(metrics.kl_divergence([1, 1], [1, 3]), np.log(3) / 8)

# %% [markdown]
# ## The result
#
# `compare` gives a divergence for each panel, method, measure and fold. A geometric mean is the
# exponential of the mean logarithm.

# %%
studies = cbtlib.data.load_cohorts(cohorts)
applies = any(study.networks.min() >= 0 for study in studies)
result = cbtlib.compare(
    studies,
    methods,
    ["node_topology"] if applies else [],
    n_jobs=n_jobs,
    steps=steps,
    settings={"measures": CENTRALITIES},
)


def geometric_means(divergences):
    rows = evaluation.select(divergences, scaling="as is")
    # The floor keeps one perfect match from swamping the other measures.
    rows = rows.assign(log=np.log(rows.divergence.clip(lower=1e-8)))
    keys = [*evaluation.PANEL, "method", "fold"]
    per_fold = np.exp(rows.groupby(keys, sort=False).log.mean())
    return evaluation.fold_means(per_fold.reset_index(name="score"))


def draw_scores(scores):
    grid = sns.catplot(
        scores,
        x="score",
        y="method",
        col="family",
        hue="method",
        palette=plots.palette(scores.method),
        log_scale=True,
        jitter=False,
        alpha=0.7,
        sharey=False,
        height=2.8,
        aspect=1.2,
    )
    grid.set_titles("{col_name}")
    grid.set_axis_labels("divergence", "")
    return grid.figure


# %% tags=["hide-input"]
page.say(findings.scope(result))
if applies:
    scores = geometric_means(result.node_topology)
    page.figure(
        draw_scores(scores),
        "node-topology-overview",
        scores,
        caption="**The geometric mean of the eight divergences,** on a logarithmic axis. Each point "
        "is one group in one hemisphere, and further left is better.",
        alt="Each method's divergence over the eight centralities, in a panel per family.",
    )
page.show(exhibits.rankings(result))

# %% [markdown] tags=["finding"]
# **DGN is the truest of the survey's multi-view methods,** in every panel. The divergence ignores
# scale, so this lead is one of pattern: DGN's hubs are the subjects' hubs, and those of the
# diffusion methods are not. Yet the plain mean is several times closer than DGN, again in every
# panel. The ground truth is itself a mean over subjects, which gives it a head start.
#
# Among the single-view methods, SM-netFusion and SNF differ by less than 1%, and both are over
# fifteen times as far from the truth as the mean is.

# %% tags=["hide-input", "finding"]
places = evaluation.standings(result, "node_topology", field="survey")
assert set(evaluation.select(places, method="DGN").outcome) == {"best"}
assert np.allclose(
    scores.merge(places, on=[*evaluation.PANEL, "method"]).eval("score_x - score_y"), 0
)
table = scores.pivot_table("score", ["family", *evaluation.PANEL[:3]], "method")
single, merged = table.loc["single-view"], table.loc["multi-view"]
assert (4 * merged.Mean < merged.DGN).all()
assert (single.SNF / single["SM-netFusion"]).between(0.99, 1.01).all()
assert (single[["SNF", "SM-netFusion"]].min(axis="columns") > 15 * single.Mean).all()

# %% tags=["hide-input", "own-edition"]
if applies:
    page.say(findings.about(result, "node_topology"))
else:
    page.say("This criterion needs non-negative weights. Give `--negative zero` or `absolute`.")

# %% [markdown]
# ## The profiles

# %%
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

# %% tags=["hide-input"]
if applies:
    rivals = findings.of_the_survey(result) or "everyone"
    tables = []
    for name in CENTRALITIES:
        places = evaluation.standings(result, "node_topology", field=rivals, measure=name)
        tables.append(places.assign(measure=name, first=places.outcome == "best"))
    places = pd.concat(tables)
    firsts = places.pivot_table("first", "measure", "method", "sum", sort=False)
    page.table(
        firsts.rename_axis(index=None, columns=None),
        "node-topology-leaders",
        numbers=places,
        caption="**Each centrality on its own,** as is and without the baselines: the number of "
        "panels in which a method is clearly the closest of its kind. Ties count for nobody.",
    )

# %% [markdown] tags=["finding"]
# Betweenness stands apart. In a plain mean of the divergences it alone would supply 96%. Most regions
# of a smooth template lie on no shortest path at all, and a zero in a profile weighs heavily.

# %% tags=["hide-input", "finding"]
totals = evaluation.fold_means(result.node_topology).groupby("measure").divergence.sum()
assert 0.955 < totals["betweenness"] / totals.sum() < 0.965
betweenness = evaluation.select(result.profiles, measure="betweenness")
assert (betweenness.value[betweenness.method != evaluation.TRUTH] == 0).mean() > 0.5

# %% [markdown]
# ## Divergence between methods

# %%
between = exhibits.divergence_between(result)
page.show(between, first=1)

# %% tags=["hide-input", "hide-output"]
page.show(between)

# %% [markdown]
# ## Exercises
#
# **Exercise 1 (predict).** Multiply all the triangle's weights by 10. Which centralities change?

# %% [markdown] tags=["solution"]
# Only strength and information, each by a factor of 10. The KL divergence removes that factor too,
# so unlike centeredness it does not punish a template for its scale.

# %% tags=["solution"]
changed = ~np.isclose(centralities(10 * triangle), values).all(axis=0)
assert list(values.columns[changed]) == ["strength", "information"]

# %% [markdown]
# **Exercise 2 (build a counter-example).** The mean network's strength is exactly the subjects'
# mean strength. Is that so for betweenness? Make a `population` of three triangles, by moving the
# weak edge around, and stack them in one array.

# %% tags=["solution"]
population = from_upper(1 - 0.75 * np.eye(3))  # SOLUTION

# %% tags=["check"]
assert np.shape(population) == (3, 3, 3), "Stack three networks of 3 regions."
weights = np.sort(upper(population))
assert np.allclose(weights, [0.25, 1, 1]), "Keep the triangle's three weights."
hubs = metrics.betweenness(population).sum(axis=0)
assert np.allclose(hubs, 1), "Two of your subjects have the same hub."

# %% [markdown] tags=["solution"]
# Each region is the hub in one subject, so the ground truth is 1/3 everywhere. The mean network has
# three equal edges and no hub, so its betweenness is 0. Averaging removes the weak edges that force
# detours. A template need not resemble any *typical* subject.

# %% tags=["solution"]
assert np.allclose(metrics.betweenness(population.mean(axis=0)), 0)

# %% [markdown]
# ## Summary
#
# Each centrality gives a profile over regions, and the KL divergence compares its shape with the
# held-out subjects'. A zero in a profile weighs heavily, so look at the measures one by one.
