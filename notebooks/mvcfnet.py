# %% [markdown]
# # MVCF-Net: clustering on all views at once
#
# [SCA](sca.ipynb) fuses each subject's views before it clusters, and fusion blurs. If one view shows
# one subtype and a second view shows another, we would rather keep the views apart and ask for
# clusters that suit them all. That is the idea of *multi-view clustering and fusion*
# {cite:p}`chaari2020`. Despite its name, MVCF-Net is not a neural network.
#
# **After this chapter you can**
#
# - build a graph of subjects and its normalised Laplacian;
# - run gradient descent on matrices whose columns must stay orthonormal;
# - explain how coupling lets the views help, or mislead, one another.
#
# Allow 45 minutes. You need cross-diffusion from [SNF](snf.ipynb), eigenvectors and gradients.

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.linalg import polar
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from cbtlib import methods, page, plots
from cbtlib.arrays import upper, views_first
from cbtlib.data import morphological_networks, simulate_tables
from cbtlib.methods.diffusion import cross_diffuse
from cbtlib.methods.stiefel import subject_graph

# %% [markdown]
# In the book's usual simulation every view shows the subtypes plainly. To give the method some work
# we keep only ten regions, and add measurement noise to their values.


# %%
def noisy_cohort(noise, seed):
    """Networks, with each view scaled to a mean of one, and the subtypes."""
    tables = simulate_tables((60, 0), n_regions=10, random_state=seed)
    subtypes = tables.participants.subtype.to_numpy()
    order = np.argsort(subtypes, kind="stable")  # so pictures show blocks
    values = np.stack(list(tables.attributes.values()), axis=-1)[order]
    errors = np.random.default_rng(seed).normal(size=values.shape)
    values += noise * values.std(axis=0) * errors
    networks = morphological_networks(values)
    return networks / networks.mean(axis=(0, 1, 2)), subtypes[order]


networks, subtypes = noisy_cohort(0.5, seed)
views = list(simulate_tables().attributes)
A = views_first(networks)  # A[s, v] is the network of subject s in view v
N, V = A.shape[:2]
K, C, beta = 6, 3, 0.5  # K in proportion to the survey's 20 of 35 regions

# %% [markdown]
# ## The method in outline

# %%
fitted = methods.MVCFNet(n_neighbors=K).fit(networks)  # to check ours against

# %% tags=["hide-input"]
fig = plots.diagram(
    [
        ("Views $A_{sv}$", A[0]),
        (
            "Subject graphs $G_v$",
            np.stack([subject_graph(upper(A[:, v]), 5).toarray() for v in range(V)]),
        ),
        ("Embeddings", fitted.embeddings_ @ fitted.embeddings_.mT),
        ("Fused clusters $T_c$", fitted.cluster_templates_),
        ("Template $T$", fitted.template_),
    ],
    arrows=["1. link\nnearest", "2. embed\njointly", "3. cluster\n4. diffuse", "average"],
)
page.figure(
    fig,
    "mvcfnet-steps",
    numbers=pd.DataFrame({"cluster": range(1, C + 1), "subjects": np.bincount(fitted.labels_)}),
    caption="**The four steps of MVCF-Net.** The subjects are simulated.",
    alt="Views become graphs of subjects, then embeddings, fused clusters and one template.",
)

# %% [markdown]
# ## Step 1: a graph of subjects for each view
#
# In view $v$, link each subject to the five whose networks are nearest. Set $G_v(s,r) = 1$ if either
# of $s$ and $r$ chose the other. The nodes of this graph are *people*, not regions. With $D_v$ the
# diagonal matrix of its row sums, its **normalised Laplacian** is
#
# $$L_v = I - D_v^{-1/2} G_v D_v^{-1/2}.$$
#
# For a vector $u$ with one number per subject, $u^\top L_v u$ is small when linked subjects have
# similar numbers (after each is divided by the square root of its row sum).

# %%
G = np.zeros((V, N, N))
for v in range(V):
    distances = cdist(upper(A[:, v]), upper(A[:, v]))
    np.put_along_axis(G[v], distances.argsort(axis=1)[:, 1:6], 1, axis=1)
G = np.maximum(G, G.mT)

degrees = G.sum(axis=2)
L = np.eye(N) - G / np.sqrt(degrees[:, :, None] * degrees[:, None, :])


# %% tags=["hide-input"]
fig = plots.heatmaps(
    dict(zip(views, G, strict=True)), shared_scale=True, label="subject", columns=2
)
page.figure(
    fig,
    "mvcfnet-graphs",
    numbers=pd.DataFrame(degrees.T, columns=views),
    caption="**A graph of subjects for each view.** The simulated subjects are sorted by subtype. Links outside the "
    "three diagonal blocks are mistakes, and each view makes different ones. The download holds "
    "each subject's number of links.",
    alt="Four sparse subject-by-subject matrices, each with rough blocks along the diagonal.",
)

# %% [markdown]
# ## Step 2: embed the views jointly
#
# An *embedding* $U_v$ is an $N \times C$ matrix: its row $s$ places subject $s$ in $C$ dimensions. We
# want each embedding to keep linked subjects together, and the embeddings to agree. So we minimise
#
# $$
# \begin{aligned}
# f = {} & \sum_v \operatorname{tr}(U_v^\top L_v U_v) \\
# & - \beta \sum_{v \ne w} \operatorname{tr}(U_v^\top U_w)
# \end{aligned}
# $$
#
# The first line is small when linked subjects lie close together in each view. The second rewards
# embeddings that resemble each other, and the *coupling* $\beta$ says how much. We require
# $U_v^\top U_v = I$, which stops the embeddings from collapsing or growing. The matrices
# that obey this constraint form a curved surface, the **Stiefel manifold**. With $\beta = 0$ the
# answer is the $C$ eigenvectors of each $L_v$ with the least eigenvalues, as in spectral clustering.
# With $\beta > 0$ there is no formula, so we descend, in three moves:
#
# 1. Take the gradient, $E_v = 2 L_v U_v - 2\beta \sum_{w \ne v} U_w$.
# 2. Remove the part that points off the surface: subtract $U_v (U_v^\top E_v + E_v^\top U_v)/2$.
# 3. Step downhill, then return to the nearest matrix with orthonormal columns. For a matrix with the
#    singular value decomposition $X \Sigma Y^\top$ that is $X Y^\top$, its *polar factor*.
#
# All views start from the spectral embedding of the summed graph, so that their columns match.

# %%
pooled = G.sum(axis=0)
start = np.linalg.eigh(np.diag(pooled.sum(axis=1)) - pooled).eigenvectors[:, :C]


def descend(beta, n_steps):
    U = np.stack([start] * V)
    step = 1 / (4 + 2 * beta * V)
    objective = []
    for _ in range(n_steps):
        E = 2 * L @ U - 2 * beta * (U.sum(axis=0) - U)
        objective.append((U * E).sum() / 2)
        along = E - U @ (U.mT @ E + E.mT @ U) / 2
        U = np.stack([polar(matrix)[0] for matrix in U - step * along])
    return U, objective


n_steps = len(fitted.objective_) - 1  # as many as the library took
U, objective = descend(beta, n_steps)

# %% [markdown]
# ## Step 3: cluster
#
# Put the embeddings side by side, which gives each subject $VC$ coordinates, and run k-means.

# %%
joint = np.hstack(list(U))
labels = KMeans(C, n_init=20, random_state=0).fit_predict(joint)

# %% tags=["hide-input"]
colour = plots.colour("MVCF-Net")
centred = joint - joint.mean(axis=0)
plane = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
plane *= np.sign(plane[0])  # the sign of a singular vector is arbitrary

fig, (left, right) = plots.panels(1, 2, height=3)
left.plot(objective, color=colour)
left.set(xlabel="step", ylabel="objective $f$")
for subtype, marker, shade in zip(range(3), "os^", [colour, "0.2", "0.65"], strict=True):
    right.plot(
        *plane[subtypes == subtype].T,
        marker,
        color=shade,
        markersize=4,
        label=f"subtype {subtype + 1}",
    )
right.set(xlabel="first principal component", ylabel="second principal component")
right.legend()
page.figure(
    fig,
    "mvcfnet-embedding",
    caption="**The joint embedding.** The descent (left), and the joint embedding of the simulated subjects, seen in its two "
    "main directions (right). The method never sees the subtypes.",
    alt="A falling curve, and a scatter plot in which the three subtypes form three groups.",
)

# %% [markdown]
# ## Step 4: average, fuse, average
#
# Average each view over the $N_c$ subjects of cluster $c$, [cross-diffuse](snf.ipynb) those $V$ means,
# and give every cluster the same weight:
#
# $$\bar A_{cv} = \frac{1}{N_c} \sum_{s \in c} A_{sv},$$
#
# $$T_c = \operatorname{fuse}\{\bar A_{c1}, \dots, \bar A_{cV}\},$$
#
# $$T = \frac1C \sum_c T_c .$$

# %%
clusters = pd.unique(labels)  # in order of their first member
mean_views = np.stack([A[labels == c].mean(axis=0) for c in clusters])
fused = np.stack([cross_diffuse(means, K) for means in mean_views])
T = fused.mean(axis=0)


# %% tags=["hide-input"]
page.figure(
    plots.heatmaps(
        dict(zip(views, mean_views[0], strict=True)) | {"Fused, $T_1$": fused[0], "Template $T$": T}
    ),
    "mvcfnet-fusion",
    caption="**From mean views to the template.** The four mean views of the first simulated cluster fuse into $T_1$. The template is "
    "the mean of that and the other two fused clusters.",
    alt="Six heat maps: four mean views, their fusion and the template.",
)

# %% [markdown]
# ## The library call

# %%
fitted = methods.MVCFNet(
    n_neighbors=K,
    n_clusters=C,
    n_subject_neighbors=5,
    coupling=beta,
).fit(networks)

# %% tags=["hide-input"]
# Rotating all the embeddings together changes nothing, so compare U Uᵀ and not U.
assert np.allclose(fitted.embeddings_ @ fitted.embeddings_.mT, U @ U.mT), "Is β the same in both?"
assert np.allclose(fitted.objective_[:-1], objective), "The objective is not the library's."
assert np.allclose(fitted.template_, T), (
    "The two runs of k-means may have found different clusters."
)
if seed == 0:
    assert adjusted_rand_score(subtypes, labels) == 1

# %% [markdown]
# Its embeddings, objective and template equal those built by hand. Despite the noise, the clusters
# are exactly the planted subtypes.
#
# ## What the parameters do
#
# `n_neighbors` and `n_iter` act as in [SNF](snf.ipynb), and `n_clusters` as in [SCA](sca.ipynb). Two
# are new: `coupling`, which is $\beta$, and `n_subject_neighbors`, the number of links that each
# subject chooses. We try them on five noisier cohorts, and measure agreement with the subtypes by the
# adjusted Rand index, which is 1 for perfect agreement and 0 for chance.

# %%
cohorts = [noisy_cohort(1.0, seed + draw) for draw in range(5)]


def recovery(cohorts, **parameters):
    """The adjusted Rand index in each cohort."""
    model = methods.MVCFNet(**parameters)
    return [adjusted_rand_score(y, model.fit(X).labels_) for X, y in cohorts]


def draw(ax, results, xlabel):
    scores = pd.DataFrame(results).melt(var_name=xlabel, value_name="agreement")
    shared = {"x": xlabel, "y": "agreement", "ax": ax}
    sns.stripplot(scores, color="0.6", jitter=False, size=4, **shared)
    colour = plots.colour("MVCF-Net")
    sns.pointplot(scores, color=colour, errorbar=None, linewidth=1.5, **shared)
    ax.set(ylabel="agreement with subtypes", ylim=(-0.05, 1.05))
    return scores


by_beta = {b: recovery(cohorts, coupling=b) for b in (0, 0.05, 0.5, 5)}
by_links = {k: recovery(cohorts, n_subject_neighbors=k) for k in (1, 5, 20, 50)}

fig, (left, right) = plots.panels(1, 2, sharey=True)
drawn = [draw(left, by_beta, "coupling"), draw(right, by_links, "links chosen")]
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
page.figure(
    fig,
    "mvcfnet-parameters",
    numbers=pd.concat(drawn)[["coupling", "links chosen", "agreement"]],
    caption="**MVCF-Net's parameters.** Grey dots are simulated cohorts, and the line is their mean. Links must be many enough "
    "to hold a subtype together, and few enough to stay inside it.",
    alt="Agreement with the subtypes against the coupling and against the number of links.",
)

# %% [markdown]
# ## Cost
#
# Finding the nearest subjects takes time $V N^2 R^2$, the only quadratic step. The graphs are sparse,
# so a step of the descent takes time proportional to $V N C^2$, and memory is linear in $N$. Only $C$
# cross-diffusions are needed, where SCA needs $N$.
#
# ## Where it fails
#
# The template is small and flat, like [SNF's](snf.ipynb), and clusters are returned even if none
# exist, as in [SCA](sca.ipynb). Its own weakness is that every view has an equal vote: nothing learns
# that a view is useless. Below, we add views whose subjects have been shuffled.


# %% tags=["hide-input"]
def with_shuffled_views(X, count):
    generator = np.random.default_rng(seed)
    extra = [X[generator.permutation(N), :, :, k % V, None] for k in range(count)]
    return np.concatenate([X, *extra], axis=-1)


results = {n: recovery([(with_shuffled_views(X, n), y) for X, y in cohorts]) for n in (0, 4, 8, 16)}
fig, ax = plots.panels(width=4.5)
scores = draw(ax, results, "shuffled views added to the four true ones")
page.figure(
    fig,
    "mvcfnet-useless-views",
    numbers=scores,
    caption="**Useless views.** The information about the simulated subtypes is the same throughout, but the useless "
    "views outvote it.",
    alt="Agreement with the subtypes falls as shuffled views are added.",
)
if seed == 0:
    assert np.allclose([np.mean(results[0]), np.mean(results[16])], [0.87, 0.19], atol=0.03)

# %% [markdown]
# Sixteen useless views hide the subtypes almost entirely: mean agreement falls from 0.87 to 0.19.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The graphs of five neighbours, clustering by manifold optimisation, and step 4 follow the survey.
# These choices are ours:
#
# - **The objective** in the form above, after {cite:t}`yu2019`, and $\beta = 0.5$.
# - **The graphs** have weights of 0 or 1, with a link if either subject chose the other. A tie in
#   distance goes to the earlier subject. With five subjects or fewer, all are linked.
# - **The descent** starts from the pooled graph and uses the fixed step $1/(4 + 2\beta V)$. The gradient
#   changes at most $4 + 2\beta V$ times as fast as $U$ does, so this is a cautious step. It stops when $f$ falls by less than $10^{-6}$, or after
#   300 steps. The problem is not convex, so a better minimum may exist.
# - **k-means** keeps the best of 20 seeded starts.
# - **With one view** the clustering is spectral clustering, and cluster means are only normalised.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** As $\beta$ grows, what do the embeddings tend to? Check with `descend`.

# %% [markdown] tags=["solution"]
# They become equal, since that makes the second line of $f$ as low as it can be. What remains of
# $f$ is $\operatorname{tr}(U^\top \sum_v L_v U)$, so they tend to the spectral embedding of the
# *mean Laplacian*. At $\beta = 10$ every $U_v U_v^\top$ is within 0.03 of that limit, whose norm is
# $\sqrt 3$.

# %% tags=["solution"]
tight, _ = descend(beta=10, n_steps=1500)
common = np.linalg.eigh(L.mean(axis=0)).eigenvectors[:, :C]
gaps = np.linalg.norm(tight @ tight.mT - common @ common.T, axis=(1, 2))
if seed == 0:
    assert gaps.max() < 0.03

# %% [markdown]
# **Exercise 2 (change the method).** `cohorts` is a list of pairs, each with a cohort's networks
# and its subtypes. Write `only_view`, which returns the same list with just one view of the
# networks. Then use `recovery` to cluster on each view alone. Does the joint clustering beat the
# best single view?


# %% tags=["solution"]
def only_view(cohorts, v):
    """The pairs, with view `v` alone: (subjects, regions, regions)."""
    # BEGIN SOLUTION
    return [(X[..., v], truth) for X, truth in cohorts]
    # END SOLUTION


# %% tags=["check"]
example = np.arange(3 * 2 * 2 * 3).reshape(3, 2, 2, 3)
found = only_view([(example, [0, 1, 1]), (-example, [2, 0, 1])], 1)
assert [len(pair) for pair in found] == [2, 2], "Return a pair for each cohort."
kept, truth = found[1]
assert list(truth) == [2, 0, 1], "Keep each cohort's subtypes."
assert np.shape(kept) == (3, 2, 2), "The views are on the last axis."
assert kept[2, 0, 1] == -28, "That is another view. They are counted from 0."

# %% [markdown] tags=["solution"]
# Yes. Single views reach a mean agreement of 0.22 to 0.38, and the four together reach 0.87. Their
# mistakes differ, while the subtypes are common to all.

# %% tags=["solution"]
alone = [np.mean(recovery(only_view(cohorts, v))) for v in range(V)]
together = np.mean(recovery(cohorts))
if seed == 0:
    found = min(alone), max(alone), together
    assert np.allclose(found, [0.22, 0.38, 0.87], atol=0.03)

# %% [markdown]
# ## Summary and references
#
# MVCF-Net finds one clustering for all views by coupling their spectral embeddings, averages within
# clusters, and only then fuses. The next two methods, [cMGI-Net](cmginet.ipynb) and [DGN](dgn.ipynb),
# replace cross-diffusion by a fusion that is learned.
#
# The method is due to {cite:t}`chaari2020`, and joint clustering on the Stiefel manifold to
# {cite:t}`yu2019`.
