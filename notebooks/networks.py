# %% [markdown]
# # Brain networks and multigraphs
#
# A brain scan is a picture, and every method in this book works on matrices. This chapter goes from
# one to the other: from a table of cortical thickness to a network, from a network to a multigraph,
# and from a population of multigraphs to the question that the book is about. **All the data in
# this chapter are simulated.**
#
# After about 30 minutes you will be able to:
#
# - build a morphological network from a row of measurements, by hand;
# - say what a view is, and why views must be put on one scale;
# - build a similarity network, and say how it differs from a network of differences;
# - index a cohort's array of networks, and read the book's notation;
# - say what a connectional brain template is, and what makes one hard to estimate.

# %% tags=["parameters"]
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.decomposition import PCA

import cbtlib
from cbtlib import methods, metrics, page, plots
from cbtlib.arrays import upper
from cbtlib.data import (
    morphological_networks,
    similarity_networks,
    simulate_tables,
)
from cbtlib.plots.brain import brain

# %% [markdown]
# ## From a scan to a table
#
# The *cortex* is the folded sheet of grey matter, a few millimetres thick, that covers each of the
# brain's two *hemispheres*. A program such as FreeSurfer {cite:p}`fischl2012` finds this sheet in a
# magnetic resonance image and divides it into named *regions*, following an *atlas*. We use the
# Desikan–Killiany atlas {cite:p}`desikan2006`, with $R = 34$ regions in each hemisphere, and we
# treat the two hemispheres separately.
#
# For each region the program reports a few *attributes*, such as its mean thickness. So one
# attribute of a cohort is a table, with a row for each person (a *subject*) and a column for each
# region.

# %%
tables = simulate_tables(random_state=seed).attributes
thickness = tables["thickness"]

# %% tags=["hide-input"]
page.table(
    thickness.iloc[:4, :5].round(2).rename_axis("subject"),
    "networks-table",
    caption="**A table of thickness.** Simulated. Cortical thickness in millimetres: the first four subjects and five regions.",
)

# %% tags=["hide-input"]
first = thickness.iloc[0]
page.figure(
    brain(first, label="thickness (mm)"),
    "networks-brain",
    first.rename("thickness").rename_axis("region").reset_index(),
    caption="**One subject's thickness.** Simulated. The table's first row on the left hemisphere, with the folds smoothed out, "
    "seen from outside (left) and from the midline (right). Each patch is one region. The thickest "
    f"is `{first.idxmax()}` and the thinnest `{first.idxmin()}`.",
    alt="Two views of a hemisphere, divided into regions that are coloured by thickness.",
)

# %% [markdown]
# ## From a row to a network
#
# A *network* has a node for each region and a weighted *edge* between every two. In a
# *morphological* network the weight says how much two regions differ in one attribute. If $x_s(i)$
# is the value of region $i$ in subject $s$, then
#
# $$A_s(i,j) = \lvert x_s(i) - x_s(j) \rvert.$$
#
# Take three regions that are 2.0, 2.5 and 4.0 mm thick.

# %%
x = np.array([2.0, 2.5, 4.0])
small = np.abs(x[:, None] - x[None, :])

# %% tags=["hide-input"]
page.figure(
    plots.small_graphs({"Thickness 2.0, 2.5 and 4.0 mm": small}),
    "networks-small",
    pd.DataFrame(small, columns=["region 1", "region 2", "region 3"]),
    caption="**A network of three regions.** Each edge is a difference in thickness. Region 3 is "
    "the odd one out, so its edges are the heaviest.",
    alt="Three nodes joined by edges of weight 0.5, 1.5 and 2.",
)

# %% [markdown]
# The matrix is symmetric and non-negative, with a zero diagonal. The same line of code builds the
# network of all 34 regions, and `morphological_networks` does it for every subject at once.

# %%
x = thickness.iloc[0].to_numpy()
by_hand = np.abs(x[:, None] - x[None, :])
networks = morphological_networks(thickness)  # (subjects, regions, regions)

# %% tags=["hide-input"]
assert np.allclose(by_hand, networks[0]), "Use the first subject's row."
page.figure(
    plots.heatmaps({"Thickness network of one subject (mm)": by_hand}, list(thickness)),
    "networks-one",
    pd.DataFrame(by_hand, columns=thickness.columns),
    caption="**One subject's network.** Simulated. A bright row and column belong to a region that is much thicker or thinner "
    f"than most: here above all `{thickness.columns[by_hand.sum(axis=1).argmax()]}`. The diagonal "
    "holds no edge and is left blank.",
    alt="A symmetric heat map of 34 named regions, crossed by a few bright rows and columns.",
)

# %% [markdown]
# <div class="admonition warning">
# <p class="title">A heavy edge is not a strong connection</p>
#
# Here a heavy edge means that two regions are *unlike*. No fibre need run between them. Other kinds
# of brain network point the other way: a *structural* network counts the fibre paths between
# regions, and a *functional* one holds the correlations of their activity, which can be negative.
# Networks of [both kinds](own_cohort.ipynb) can be loaded, but **the survey's eight methods refuse
# negative weights**: for them, those must first be set to zero or made positive. Keep the meaning
# of a weight in mind when you read about "strongest" edges and "central" regions.
#
# </div>
#
# ## From a network to a multigraph
#
# Every attribute gives its own network over the same regions, called a *view*. A subject's $V$
# views together are a *multigraph*: between any two regions there are $V$ edges, one in each view.
# Ours are thickness, curvature (how tightly the sheet is folded), surface area and volume.

# %%
raw = cbtlib.simulate(scale_views=False, random_state=seed)
multigraph = raw.networks[0]  # (regions, regions, views)

# %% tags=["hide-input"]
units = {"thickness": "mm", "curvature": "1/mm", "area": "mm²", "volume": "mm³"}
page.figure(
    plots.heatmaps(
        {f"{view} ({units[view]})": multigraph[..., v] for v, view in enumerate(raw.views)},
        columns=2,
    ),
    "networks-views",
    caption="**The four views of one subject.** Simulated. Area and volume look alike, as they do in "
    "real brains. Compare the colour bars: the units have nothing in common.",
    alt="Four heat maps, one for each view, whose colour scales differ by orders of magnitude.",
)

# %% [markdown]
# We measure how far apart two networks are by the *Frobenius* distance, the ordinary Euclidean
# distance between their entries:
#
# $$\lVert A - B \rVert_F = \sqrt{\sum_{i,j} \big(A(i,j) - B(i,j)\big)^2}.$$
#
# Added up over views, such distances would follow whichever view has the largest numbers. So
# `cbtlib` divides each view by its mean edge weight over the whole study. That is one number per
# view, and it takes no notice of the groups. A study with a single view keeps its units.

# %%
study = cbtlib.simulate(random_state=seed)
edges = upper(raw.networks.transpose(3, 0, 1, 2))  # (views, subjects, edges)
mean_edge = edges.mean(axis=(1, 2))
scaled = raw.networks / mean_edge


# %% tags=["hide-input"]
def shares(networks):
    """Each view's per cent of the subjects' total distance from that view's mean network."""
    distances = np.linalg.norm(networks - networks.mean(axis=0), axis=(1, 2)).sum(axis=0)
    return 100 * distances / distances.sum()


weights = pd.DataFrame(
    {
        "Mean edge": mean_edge,
        "Share, raw (%)": shares(raw.networks).round(1),
        "Share, scaled (%)": shares(study.networks).round(1),
    },
    index=pd.Index(study.views, name="view"),
)
page.table(
    weights,
    "networks-scales",
    caption="**Why views are scaled.** Simulated. Each view's share of the distance between the subjects and their average.",
)

# %% [markdown]
# In raw units, volume takes over 70% of the distance, and thickness and curvature count for nothing.
# Once scaled, no view has more than half.

# %% tags=["hide-input"]
assert np.allclose(study.networks, scaled), "Simulate both studies from one seed."
assert weights.loc["volume", "Share, raw (%)"] > 70
assert weights.loc[["thickness", "curvature"], "Share, raw (%)"].max() < 0.1
assert weights["Share, scaled (%)"].max() < 50

# %% [markdown]
# ## Similarity in place of difference
#
# The survey keeps a network for each attribute. Many studies now combine the attributes first, in a
# *morphometric similarity network* {cite:p}`seidlitz2018`. Within one subject, standardise each
# attribute across the regions, so that its mean is 0 and its standard deviation 1. Region $i$ then
# has a *profile* $z_s(i)$ of $V$ scores: thick, flat and small, say. An edge is the correlation of
# two profiles:
#
# $$M_s(i,j) = \operatorname{corr}\big(z_s(i),\, z_s(j)\big).$$

# %%
values = study.regional_values[0]  # (regions, attributes)
profiles = (values - values.mean(axis=0)) / values.std(axis=0)
similarity = np.corrcoef(profiles)
np.fill_diagonal(similarity, 0)

similarities = similarity_networks(study.regional_values)  # for everyone

# %% tags=["hide-input"]
assert np.allclose(similarity, similarities[0])
page.figure(
    plots.heatmaps({"Difference in thickness (mm)": by_hand, "Similarity": similarity}),
    "networks-similarity",
    pd.DataFrame(similarity, columns=study.regions),
    caption="**Two networks of one subject.** Simulated. On the left a heavy edge joins regions that "
    "are unlike in one attribute. On the right a positive edge joins regions that are alike over all "
    "four, and a negative one joins opposites.",
    alt="Two heat maps: one of non-negative differences, and one of correlations between -1 and 1.",
)

# %% [markdown]
# `cbtlib.load(..., connectivity="similarity")` builds these from any source with four attributes or
# more. The result is a single view, and it differs from ours in two ways that matter.
#
# **About half of its weights are negative,** because every attribute was centred. `load` keeps them,
# as we did above, and records that it did. The mean and the median accept them, but the survey's
# methods do not. For those, `negative="zero"` discards the opposites, and `negative="absolute"`
# counts them as alike. [Fusing views](fusing.ipynb) tries both on real brains.
#
# **Four attributes can show little.** The method was introduced with ten. With four, each edge is a
# correlation of four points. Compare our weights with those of attributes that are pure noise.

# %%
noise = np.random.default_rng(seed).standard_normal((120, 34, 10))
sources = {
    "our four attributes": study.regional_values,
    "four of noise": noise[..., :4],
    "ten of noise": noise,
}
found = {}
for source, attributes in sources.items():
    found[source] = upper(similarity_networks(attributes)).ravel()

figure, ax = plots.panels(height=3.2, width=5.5)
lines = {"element": "step", "fill": False, "stat": "density"}
colours = ["#0072B2", "0.6", "black"]
sns.histplot(found, bins=20, common_norm=False, palette=colours, **lines, ax=ax)
ax.set(xlabel="weight of an edge", ylabel="density", ylim=(0, 2))
plt.close(figure)

# %% tags=["hide-input"]
page.figure(
    figure,
    "networks-similarity-noise",
    caption="**A correlation of four points is often large by chance.** Simulated. The weights of "
    "all edges of 120 subjects. With four attributes of noise, every weight from −1 to 1 is about equally "
    "likely. With ten, the weights gather near zero.",
    alt="Three histograms: a flat one, a bell around zero, and one that rises towards both ends.",
)

# %% [markdown]
# With four attributes of noise, one edge in ten is beyond ±0.9; with ten, fewer than one in a
# thousand. So one person's heavy edge is weak evidence. Our four also hold less than it seems, since
# area and volume nearly repeat each other (their correlation across regions averages over 0.9). And with
# its diagonal of ones, each matrix has rank 3: a centred profile of four numbers has only three left.
# Three attributes would leave a single angle for each region, which is why `load` refuses them.
#
# The rest of the book uses differences, as the survey does, unless it says otherwise.

# %% tags=["hide-input"]
assert 0.4 < np.mean(found["our four attributes"] < 0) < 0.6
assert 0.09 < np.mean(np.abs(found["four of noise"]) > 0.9) < 0.11
assert np.mean(np.abs(found["ten of noise"]) > 0.9) < 0.001
area, volume = (study.views.index(view) for view in ("area", "volume"))
assert np.mean([np.corrcoef(person.T)[area, volume] for person in study.regional_values]) > 0.9
assert np.linalg.matrix_rank(similarity + np.eye(34), tol=1e-8) == 3

# %% [markdown]
# ## From a multigraph to a population
#
# A `Study` holds the multigraphs of $N$ subjects in one array, with the names of everything in it.
# The axes are always (subjects, regions, regions, views).

# %%
group_a = study.networks[study.groups == "A"]
i, j = study.regions.index("cuneus"), study.regions.index("insula")
edge = group_a[0, i, j, 0]  # the first subject, in the first view

study.networks.shape, group_a.shape, round(float(edge), 2)

# %% tags=["hide-input"]
page.stepper(
    study.networks[:8, ..., 0],
    [f"{s}, subtype {c + 1}" for s, c in zip(study.subjects[:8], study.subtypes, strict=False)],
    study.regions,
    "networks-subjects",
    caption="**Eight subjects.** Simulated. Step through their thickness networks, and point at a cell to see "
    "its regions. The broad pattern is shared, and the details are personal.",
)

# %% [markdown]
# ### The simulated population
#
# The method chapters use this simulated study because we know the truth about it. Each attribute
# has, in each region, the mean $\mu_v(i)$ and standard deviation $\sigma_v(i)$ that it has in a
# [real cohort](datasets.ipynb), and subject $s$ gets
#
# $$x_{sv}(i) = \mu_v(i) + \sigma_v(i)\, z_{sv}(i).$$
#
# The score $z$ has variance 1. A fifth of that is the person's overall level, a half is the pattern
# of their *subtype*, one of three, and the rest is noise. In group B, a few *planted* regions are
# then raised by one standard deviation. The subtypes are deliberately clear, so that we can see
# whether a method's clustering step works; do not expect real people to fall so neatly into kinds.

# %%
edges = upper(study.networks[..., 0])
points = PCA(n_components=2, svd_solver="full").fit_transform(edges)
people = pd.DataFrame(points, columns=["first component", "second component"])
people = people.assign(subtype=study.subtypes + 1, group=study.groups)

figure, ax = plots.panels(height=4.4, width=5.5)
marks = {"hue": "subtype", "style": "group", "palette": "colorblind"}
axes = {"x": "first component", "y": "second component"}
sns.scatterplot(people, **axes, **marks, ax=ax)
ax.scatter(0, 0, s=90, color="black", marker="+")  # the mean network
sns.move_legend(ax, "upper left", bbox_to_anchor=(1, 1))
plt.close(figure)

# %% tags=["hide-input"]
centres = people.groupby("subtype")[["first component", "second component"]].transform("mean")
assert (np.linalg.norm(points - centres, axis=1) < np.linalg.norm(points, axis=1)).mean() > 0.9
page.figure(
    figure,
    "networks-population",
    caption="**The population at a glance.** Simulated. Each point is one subject's thickness network, projected on the two "
    "directions in which the subjects vary most (the principal components). The subtypes lie apart, and the mean network (the black cross) falls "
    "between them.",
    alt="A scatter plot with three clouds of subjects and a cross, the mean, in between.",
)

# %% [markdown]
# ## One network for everyone
#
# A *connectional brain template* (CBT) is a single $R \times R$ network $T$ that stands for all $N$
# subjects and all $V$ views. With one, you can picture a population, compare two populations edge
# by edge, or ask how far a new person is from the usual.
#
# The simplest template is the mean. Every method in the book is used in the same way as this one.

# %%
template = methods.Mean().fit(group_a).template_

to_template = metrics.centeredness(template, group_a)
to_someone = metrics.centeredness(group_a[0, ..., 0], group_a)
round(float(to_template), 1), round(float(to_someone), 1)

# %% tags=["hide-input"]
assert np.allclose(template, group_a.mean(axis=(0, 3))), "Only Mean gives the plain average."
assert to_template < 0.85 * to_someone

# %% [markdown]
# These are the average distances of group A's networks from the template, and from one subject's
# thickness network. The template is clearly the nearer.
#
# Why look any further? The mean is pulled by outliers and by the most common subtype, and it blends
# views that disagree. The eight methods of the survey {cite:p}`chaari2023` each try to do better.
# Three take a single view, starting with [SNF](snf.ipynb), and five fuse several, starting with
# [SCA](sca.ipynb). The survey asks three things of a template:
#
# - it should be **centred**, close to the population's networks ([centeredness](centeredness.ipynb));
# - it should be **discriminative**, so that two groups' templates differ where the groups do
#   ([biomarkers](biomarkers.ipynb));
# - it should be **topologically sound**, with the hubs and modules of a real brain network
#   ([node-wise](node_topology.ipynb) and [global](global_topology.ipynb) topology).
#
# We keep the mean and two other [baselines](baselines.ipynb) in every comparison, to see whether the
# extra work pays.
#
# ## Notation
#
# | Symbol | Meaning | In code |
# |---|---|---|
# | $N$, $s$ | number of subjects; one of them | axis 0 |
# | $R$, $i$, $j$ | number of regions; two of them | axes 1 and 2 |
# | $V$, $v$ | number of views; one of them | axis 3 |
# | $A_{sv}$ | a subject's network in one view; $A_s$ if there is only one | `networks[s, :, :, v]` |
# | $A_{sv}(i,j)$ | the weight of one edge | `networks[s, i, j, v]` |
# | $T$ | the template | `template_` |
# | $K$ | number of nearest neighbours | `n_neighbors` |
# | $C$, $c$ | number of clusters; one of them | `n_clusters` |
# | $t$ | an iteration or epoch | up to `n_iter` or `max_epochs` |
# | $P_m$, $S_m$ | status and local matrices of [cross-diffusion](snf.ipynb) | |
# | $\lVert\cdot\rVert_F$ | Frobenius norm | `np.linalg.norm` |
#
# The [glossary](glossary.md) explains the book's terms.
#
# ## Exercises
#
# **Exercise 1 (predict).** A second scanner makes every region look 0.1 mm thicker, and a third
# makes every region look 5% thicker. What does each do to a subject's network?

# %% [markdown] tags=["solution"]
# The offset cancels in every difference, so the network does not change. The factor multiplies every
# edge by 1.05. It follows that these networks are also blind to a disease that thins the whole cortex
# by the same amount.

# %% tags=["solution"]
assert np.allclose(morphological_networks(thickness + 0.1), networks)
assert np.allclose(morphological_networks(thickness * 1.05), networks * 1.05)

# %% [markdown]
# **Exercise 2 (compute).** Is the mean of the subjects' networks the same as the network of their
# mean values? Decide which has the heavier edges. Then write `mean_of_networks` and
# `network_of_mean`, which each take an array of (subjects, regions) and return one network.


# %% tags=["solution"]
def mean_of_networks(table):
    # BEGIN SOLUTION
    return morphological_networks(table).mean(axis=0)
    # END SOLUTION


def network_of_mean(table):
    # BEGIN SOLUTION
    return morphological_networks([table.mean(axis=0)])[0]
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

example = np.array([[1.0, 2, 4], [3, 2, 2], [2, 5, 9]])
first, second = mean_of_networks(example), network_of_mean(example)
assert np.shape(first) == np.shape(second) == (3, 3), (
    "Each should be one network, with a row and a column for each region."
)
assert matches(first, "d49b31a7636b"), (
    "mean_of_networks is wrong. Does it come from every subject's own network?"
)
assert matches(second, "37276fb0a0eb"), "network_of_mean is wrong. Over which axis did you average?"

# %% [markdown] tags=["solution"]
# The mean of absolute values is never below the absolute value of the mean, so the mean network is
# heavier: for our thickness table, by more than 5%. Two regions that are equally thick on average
# still differ in each person. A template is therefore not the network of a typical brain.

# %% tags=["solution"]
heavier = mean_of_networks(thickness.to_numpy())
lighter = network_of_mean(thickness.to_numpy())
assert (heavier >= lighter - 1e-12).all()
assert heavier.mean() > 1.05 * lighter.mean()

# %% [markdown]
# **Exercise 3 (compute).** A network of 34 regions has 561 edges, but ours was made from only 34
# numbers. Write `recover`, which takes a network such as `by_hand` and returns 34 numbers that
# rebuild it. What is lost?


# %% tags=["solution"]
def recover(network):
    """A value for each region, whose absolute differences are the edges."""
    # BEGIN SOLUTION
    # The heaviest edge joins the thinnest region and the thickest.
    end = network.max(axis=1).argmax()
    return network[end]
    # END SOLUTION


# %% tags=["check"]
for network in networks[:3]:
    numbers = recover(network)
    assert np.shape(numbers) == (34,), "Return one number for each region."
    assert np.allclose(morphological_networks([numbers])[0], network), (
        "These numbers give another network. Seen from most regions, a thicker "
        "and a thinner region look alike. Is that so from every region?"
    )

# %% [markdown] tags=["solution"]
# The row of an extreme region gives every thickness, up to a shift and a change of sign, and that one
# row rebuilds the whole network. So the 561 edges hold only 33 free numbers. They are far from
# independent, which matters when we [test them for group differences](group_tests.ipynb).
