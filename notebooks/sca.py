# %% [markdown]
# # SCA: fuse, cluster, average
#
# So far each subject has had one network. In a *multigraph* each has several, called views: one
# from cortical thickness, one from curvature, and so on. A template must now merge along two axes,
# views and subjects. SCA {cite:p}`dhifallah2019` takes them in turn, and its name lists the steps:
# **S**NF, **c**lustering, **a**veraging.
#
# **After this chapter you can**
#
# - fuse one subject's views into a single network;
# - work out how much each subject counts in an average of cluster averages;
# - say when that weighting helps and what it costs.
#
# Allow 30 minutes. You need cross-diffusion from [SNF](snf.ipynb) and SIMLR from
# [NAG-FS](nagfs.ipynb).

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.metrics import adjusted_rand_score

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper, views_first
from cbtlib.methods.diffusion import cross_diffuse
from cbtlib.methods.simlr import cluster_subjects, learn_similarity

# One common subtype and two rarer ones, so that the weighting matters.
shares = (6, 2, 2)
study = cbtlib.simulate((60, 0), subtype_shares=shares, random_state=seed)
order = np.argsort(study.subtypes, kind="stable")  # so pictures show blocks
networks, subtypes = study.networks[order], study.subtypes[order]
A = views_first(networks)  # A[s, v] is the network of subject s in view v
N, _, R, _ = A.shape
K, C = 20, 3

# %% [markdown]
# ## The method in outline

# %% tags=["hide-input"]
fitted = methods.SCA().fit(networks)
fig = plots.diagram(
    [
        ("Views $A_{sv}$", A[0]),
        ("Fused subjects $F_s$", cross_diffuse(A[:3])),
        ("Cluster means $T_c$", fitted.cluster_templates_),
        ("Template $T$", fitted.template_),
    ],
    arrows=["1. diffuse\nthe views", "2. cluster,\naverage", "3. average"],
)
page.figure(
    fig,
    "sca-steps",
    numbers=pd.DataFrame({"cluster": range(1, C + 1), "subjects": np.bincount(fitted.labels_)}),
    caption="**The three steps of SCA.** The subjects are simulated.",
    alt="Views are fused per subject, averaged within three clusters, and averaged again.",
)

# %% [markdown]
# ## Step 1: fuse each subject's views
#
# Write $\operatorname{fuse}$ for [cross-diffusion](snf.ipynb). In SNF its $M$ matrices were
# subjects. Here they are the $V$ views of *one* subject:
#
# $$F_s = \operatorname{fuse}\{A_{s1}, \dots, A_{sV}\}.$$
#
# Cross-diffusion normalises every matrix first, so the views need not share a unit.

# %%
F = np.stack([cross_diffuse(views, n_neighbors=K, n_iter=20) for views in A])


# %% tags=["hide-input"]
page.figure(
    plots.heatmaps(dict(zip(study.views, A[0], strict=True)) | {"fused, $F_1$": F[0]}),
    "sca-fusion",
    caption="**Fusing one subject's views.** The four views of one simulated subject, and their fusion. Note the narrow range of "
    "the last colour bar.",
    alt="Heat maps of four views with different patterns, and of the one network fused from them.",
)

# %% [markdown]
# ## Step 2: cluster the fused networks, and average each cluster
#
# [SIMLR](nagfs.ipynb) sorts the subjects into $C$ clusters by the edges of $F_s$. It uses only
# relative distances, so the narrow range does no harm. With $N_c$ subjects in cluster $c$,
#
# $$T_c = \frac{1}{N_c} \sum_{s \in c} F_s .$$

# %%
labels = cluster_subjects(upper(F), C)
cluster_means = np.stack([F[labels == c].mean(axis=0) for c in range(C)])
round(adjusted_rand_score(subtypes, labels), 2)

# %% tags=["hide-input"]
if seed == 0:
    assert adjusted_rand_score(subtypes, labels) == 1

# %% [markdown]
# The clusters are exactly the subtypes that we planted: their adjusted Rand index is 1, where
# chance would give 0.
#
# ## Step 3: average the clusters
#
# Every cluster counts the same. That makes the template a *weighted* mean of the subjects, in which
# the members of a small cluster count for more:
#
# $$T = \frac1C \sum_c T_c = \sum_s \frac{1}{C N_{c(s)}} F_s ,$$
#
# where $c(s)$ is the cluster of subject $s$.

# %%
T = cluster_means.mean(axis=0)

sizes = np.bincount(labels)
weights = 1 / (C * sizes[labels])
np.allclose(T, np.tensordot(weights, F, axes=1))  # the same both ways?

# %% tags=["hide-input"]
assert np.allclose(T, np.tensordot(weights, F, axes=1))

colour = plots.colour("SCA")
similarity = learn_similarity(upper(F), C).matrix.toarray()
fig, (left, right) = plots.panels(1, 2, width_ratios=[1, 1.4])
fig.colorbar(left.imshow(similarity, extent=(0.5, N + 0.5, N + 0.5, 0.5)), ax=left, shrink=0.8)
left.set(xlabel="subject", ylabel="subject", title="SIMLR's similarity")
right.bar(range(1, N + 1), weights, color=colour)
right.axhline(1 / N, color="0.5", linestyle=":", label="plain mean, $1/N$")
right.set(xlabel="subject", ylabel="weight in the template", title="Who counts")
right.legend()
page.figure(
    fig,
    "sca-weights",
    numbers=pd.DataFrame({"subtype": subtypes + 1, "cluster": labels + 1, "weight": weights}),
    caption="**How much each subject counts.** Simulated subjects, sorted by subtype. The bars of each cluster add up to one third.",
    alt="A similarity matrix with one large and two small blocks, and taller bars for the small ones.",
)
titled = {f"$T_{c + 1}$ ({sizes[c]} subjects)": cluster_means[c] for c in range(C)}
fig = plots.heatmaps(titled | {"Template $T$": T}, shared_scale=True, columns=2)
page.figure(
    fig,
    "sca-clusters",
    caption="**Cluster means.** The means of the simulated clusters, and their average.",
    alt="Heat maps of three cluster means and the template, on one colour scale.",
)

# %% [markdown]
# ## The library call

# %%
fitted = methods.SCA(n_neighbors=K, n_iter=20, n_clusters=C).fit(networks)

# %% tags=["hide-input"]
assert np.array_equal(fitted.labels_, labels), "The clusters differ. Are the settings the same?"
assert np.allclose(fitted.cluster_templates_, cluster_means)
assert np.allclose(fitted.template_, T)

# %% [markdown]
# Its `labels_`, `cluster_templates_` and `template_` all equal those that we built by hand.
#
# ## What the parameters do
#
# `n_neighbors` and `n_iter` set how flat each $F_s$ is, as in [SNF](snf.ipynb). `n_clusters` sets the
# weights. In a simulation we know what it aims for: the *balanced* template, which averages the true
# subtypes equally. Unequal weights have a price, measured by the *effective number of subjects*,
# $1 / \sum_s w_s^2$ for weights $w_s$. A plain mean of that many subjects would be just as noisy.

# %%
balanced = np.mean([F[subtypes == k].mean(axis=0) for k in range(3)], axis=0)


def cluster_weights(fused, n_clusters):
    found = cluster_subjects(upper(fused), n_clusters)
    return 1 / (n_clusters * np.bincount(found)[found])


rows = []
for c in range(1, 9):
    w = cluster_weights(F, c)
    gap = np.linalg.norm(np.tensordot(w, F, axes=1) - balanced)
    rows.append((c, round(gap, 12), 1 / (w**2).sum()))
sweep = pd.DataFrame(rows, columns=["clusters", "distance", "effective"])

fig, (left, right) = plots.panels(1, 2)
line = {"x": "clusters", "marker": "o", "color": plots.colour("SCA")}
sns.lineplot(sweep, y="distance", ax=left, **line)
sns.lineplot(sweep, y="effective", ax=right, **line)
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
left.set(xlabel="clusters $C$", ylabel="distance to the\nbalanced template")
right.set(xlabel="clusters $C$", ylabel="effective number of subjects", ylim=(0, 1.05 * N))
page.figure(
    fig,
    "sca-parameters",
    numbers=sweep,
    caption="**SCA's number of clusters.** Three subtypes were simulated. Too few clusters leave them unbalanced, and too many "
    "split one of them, which then counts twice.",
    alt="Distance to the balanced template and effective sample size against the number of clusters.",
)

# %% [markdown]
# ## Cost
#
# Step 1 is $N$ separate diffusions, about $2tNVR^3$ multiplications for $t$ iterations. Subjects are
# fused one at a time, so only the $F_s$ are kept. SIMLR's search for neighbours takes time
# $N^2 R^2$.
#
# ## Where it fails
#
# Each $F_s$ is small, flat and reversed, as [SNF's template](snf.ipynb) is, and averaging cannot undo
# that. The weighting fails when there are no subtypes: it then gives a third of the template to
# whichever few subjects SIMLR sets apart. Below, we draw samples from a population with one subtype,
# and measure how far each template lies from the mean fused network of all the *other* samples.

# %% tags=["hide-input"]
uniform = cbtlib.simulate(n_subjects=(400, 0), n_subtypes=1, random_state=seed).networks
samples = cross_diffuse(views_first(uniform)).reshape(10, 40, R, R)
rows = []
for k, sample in enumerate(samples):
    population = np.delete(samples, k, axis=0).mean(axis=(0, 1))
    estimates = [np.tensordot(cluster_weights(sample, c), sample, axes=1) for c in (1, 3)]
    rows.append([np.linalg.norm(estimate - population) for estimate in estimates])
errors = pd.DataFrame(rows, columns=["no clusters", "three clusters"])

fig, ax = plots.panels(width=4.5)
ax.plot(errors.columns, errors.T, "o-", color=colour, alpha=0.6)
ax.set(xlabel="weighting", ylabel="distance to the population", xlim=(-0.4, 1.4), ylim=(0, None))
page.figure(
    fig,
    "sca-no-subtypes",
    numbers=errors,
    caption="**The cost of needless clusters.** Each line is one simulated sample of 40 subjects with no subtypes.",
    alt="Ten lines joining the error without clusters to the mostly larger error with three.",
)
ratio = errors["three clusters"] / errors["no clusters"]
if seed == 0:
    assert (ratio > 1).sum() == 9 and np.isclose(ratio.mean(), 1.3, atol=0.07)

# %% [markdown]
# Needless clusters do harm. They give the larger error in 9 of the 10 samples, and on average they
# multiply it by 1.3.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The three steps, the equal weights and $C = 3$ follow the survey. These choices are ours:
#
# - **SIMLR does the clustering,** with the [same settings](nagfs.ipynb) as in the other methods, so
#   that differences between methods do not come from different clustering algorithms.
# - **With one view** there is nothing to fuse, and each network is only normalised.
# - **Fewer subjects than clusters** is an error that names `n_clusters`.
#
# The [choices in cross-diffusion](snf.ipynb) apply here too.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Which two values of `n_clusters` turn SCA into the plain mean of the
# $F_s$?

# %% [markdown] tags=["solution"]
# One cluster, and one cluster for each subject. Either way every weight $1/(C N_c)$ is $1/N$.

# %% tags=["solution"]
few = networks[::5]
for c in (1, len(few)):
    template = methods.SCA(n_clusters=c).fit(few).template_
    assert np.allclose(template, F[::5].mean(axis=0))

# %% [markdown]
# **Exercise 2 (change the method).** Write `without_fusion`. It replaces the cross-diffusion of
# step 1 by a plain mean of each subject's views, and then does steps 2 and 3 with the clusters that
# it is given. Try it on `A` and `labels`. How do its template and SCA's correlate with the mean
# network?


# %% tags=["solution"]
def without_fusion(A, labels):
    """One template from (subjects, views, regions, regions)."""
    # BEGIN SOLUTION
    averaged = A.mean(axis=1)
    means = [averaged[labels == c].mean(axis=0) for c in np.unique(labels)]
    return np.mean(means, axis=0)
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

example = from_upper(np.arange(30.0).reshape(5, 2, 3) ** 2)
found = without_fusion(example, np.array([0, 1, 0, 0, 2]))
assert np.shape(found) == (3, 3), "Return one template."
assert matches(found, "c92e6320729d"), (
    "Each view, and then each cluster, should count the same, whatever its size."
)

# %% [markdown] tags=["solution"]
# SCA's template correlates at −0.76 with the mean network, and the new one at 0.99. So the reversal
# comes from the fusion, and subtypes can be balanced without it. A plain mean does need views on a
# common scale, which `cbtlib.load` and `cbtlib.simulate` provide.

# %% tags=["solution"]
compared = np.stack([A.mean(axis=(0, 1)), T, without_fusion(A, labels)])
with_mean = np.corrcoef(upper(compared))[0, 1:]
if seed == 0:
    assert np.allclose(with_mean, [-0.76, 0.99], atol=0.01)

# %% [markdown]
# ## Summary and references
#
# SCA fuses views within subjects, then takes a mean in which every cluster has the same weight. That
# corrects for uneven recruitment when subtypes are real, and adds noise when they are not. Next,
# [netNorm](netnorm.ipynb) reverses the order: subjects first, then views.
#
# The method is due to {cite:t}`dhifallah2019`. We follow the description by {cite:t}`chaari2023`.
