# %% [markdown]
# # NAG-FS: cluster first, then fuse
#
# [SNF](snf.ipynb) treats a population as one crowd. If it is really a mixture of subtypes, the
# largest will drown the others. *Network atlas-guided feature selection* {cite:p}`mhiri2020nagfs`
# first finds clusters of similar subjects, builds an *atlas* (its word for a template) for each, and
# then fuses the atlases. The paper goes on to select features for diagnosis; the survey, and this
# book, use only the atlas.
#
# **After this chapter you can**
#
# - cluster subjects with SIMLR, which three later methods also use;
# - turn a network of differences into an affinity matrix;
# - assemble NAG-FS from those two steps and cross-diffusion;
# - say how the authors' program departs from their paper, and what that changes;
# - say what clustering does to a population that has no clusters.
#
# Allow an hour. You need the [SNF](snf.ipynb) chapter and eigenvectors.

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.methods.affinity import affinity
from cbtlib.methods.diffusion import cross_diffuse
from cbtlib.methods.simlr import learn_similarity, project_to_simplex

study = cbtlib.simulate(n_subjects=(60, 0), random_state=seed)
order = np.argsort(study.subtypes, kind="stable")  # so pictures show blocks
A = study.networks[order, :, :, study.single_view]
subtypes = study.subtypes[order]
N, R, _ = A.shape
K, C = 20, 3

# %% [markdown]
# ## The method in outline
#
# Our simulated subjects come from three subtypes, each with its own pattern of thick and thin
# regions. The method is not told who belongs to which. We first build it as the paper *describes* it,
# and then turn to the program that its authors *released*, which is what the survey ran.

# %%
# The library's results, to check each step against.
fitted = methods.NAGFS(n_neighbors=K, n_clusters=C, variant="described").fit(A)
learned = learn_similarity(upper(A), C)

# %% tags=["hide-input"]
fig = plots.diagram(
    [
        ("Networks $A_s$", A[:3]),
        ("Clusters of subjects", learned.matrix.toarray()),
        ("Affinities $W_s$", affinity(A[:3])),
        ("Cluster atlases", fitted.cluster_templates_),
        ("Template $T$", fitted.template_),
    ],
    arrows=["1. SIMLR", "2. affinity", "3. diffuse\nwithin", "4. diffuse\nacross"],
)
page.figure(
    fig,
    "nagfs-steps",
    numbers=pd.DataFrame({"cluster": range(1, C + 1), "subjects": np.bincount(fitted.labels_)}),
    caption="**The four steps of NAG-FS.** The subjects are simulated.",
    alt="Networks are clustered, turned into affinities, fused into three atlases, then into one.",
)

# %% [markdown]
# ## Step 1: cluster the subjects with SIMLR
#
# Lay each subject's edges out as one long vector, and let $d_{sr}$ be the Euclidean distance between
# subjects $s$ and $r$. To cluster them we must say how close is close. SIMLR {cite:p}`wang2017`
# tries many answers and learns how to mix them.
#
# ### Many kernels
#
# A *kernel* turns a distance into a similarity. Let $\mu_s$ be the mean distance from $s$ to its $k$
# nearest subjects. Kernel $l$ judges a distance against that local yardstick, with a width $\sigma$:
#
# $$G_l(s,r) = \frac1\sigma \exp\left(-\frac{2\, d_{sr}^2}{\sigma^2 (\mu_s + \mu_r)^2}\right).$$
#
# Eleven values of $k$ and five of $\sigma$ give 55 kernels.

# %%
d = cdist(upper(A), upper(A))
nearest = np.sort(d, axis=1)[:, 1:]  # column 0 is the subject itself
kernels = []
for k in range(10, 31, 2):
    mu = nearest[:, :k].mean(axis=1)
    yardstick = mu[:, None] + mu
    for sigma in (1, 1.25, 1.5, 1.75, 2):
        kernels.append(np.exp(-2 * (d / (sigma * yardstick)) ** 2) / sigma)
G = np.stack(kernels, axis=-1)  # (subjects, subjects, kernels)

# %% [markdown]
# ### One objective, three unknowns
#
# SIMLR looks for three things at once.
#
# - **The similarity $Z$** has a row and a column for each subject. $Z_{sr}$ is the share of subject
#   $s$'s links that goes to subject $r$. So each row is non-negative and sums to one, and such a
#   vector is said to lie on the *simplex*.
# - **The embedding $Y$** gives each subject a point $y_s$ in $C$ dimensions, one for each cluster.
#   These points are its rows. Its columns are orthonormal, so the points cannot all coincide.
# - **The weights $w$** mix the kernels into one, $G = \sum_l w_l G_l$. They too lie on the simplex.
#
# It chooses them to make the sum of four terms as small as it can. The positive constants $\beta$,
# $\gamma$ and $\rho$ say how much the last three count.
#
# **Link similar subjects.** The first term is lowest when the links go to the pairs that the mixed
# kernel calls similar:
#
# $$-\sum_{s,r} Z_{sr}\, G(s,r).$$
#
# **Spread the links.** By the first term alone, each subject would link only to its nearest. The second
# is a sum of squares, which is lowest when the shares are equal:
#
# $$\beta \sum_{s,r} Z_{sr}^2.$$
#
# **Form $C$ clusters.** The third term charges each link for its length in the embedding. It is zero
# only if linked subjects share a point. The embedding has at least $C$ different points, so $Z$ must
# then fall apart into at least $C$ groups with no links between them:
#
# $$\frac{\gamma}{2} \sum_{s,r} Z_{sr} \lVert y_s - y_r \rVert^2.$$
#
# **Use several kernels.** The last term is lowest when the weights are equal, so it stops one kernel
# from taking all the weight:
#
# $$N \rho \sum_l w_l \log w_l .$$
#
# With two unknowns fixed, the best value of the third is known exactly, so we take turns:
#
# 1. **Similarity.** Row $s$ of $Z$ is the point of the simplex nearest to the vector with entries
#    $\big(G(s,r) - \tfrac{\gamma}{2} \lVert y_s - y_r \rVert^2\big) / 2\beta$. To find it, subtract
#    one number from every entry and clip at zero, choosing the number that leaves a sum of one.
# 2. **Embedding.** The *Laplacian* of the symmetrised $Z$ is the diagonal matrix of its row sums
#    minus the matrix itself. $Y$ holds its $C$ eigenvectors with the least eigenvalues.
# 3. **Weights.** $w_l \propto \exp\big(\sum_{s,r} Z_{sr} G_l(s,r) / N\rho\big)$.
#
# A subject may link only to its 30 nearest. Finally, k-means groups the rows of $Y$.

# %%
allowed = (d > 0) & (d <= nearest[:, [29]])
w = np.full(55, 1 / 55)
apart = np.zeros((N, N))  # squared distances in the embedding

# This beta leaves about ten links in a row.
best = -np.sort(-(G @ w) * allowed, axis=1)
beta = (best[:, :10] - best[:, [10]]).sum(axis=1).mean() / 2
gamma, rho = beta * N / C, 0.1

for _ in learned.objective:  # as many rounds as the library needed to settle
    wanted = (G @ w - gamma / 2 * apart) / (2 * beta)
    Z = project_to_simplex(np.where(allowed, wanted, -np.inf))

    links = (Z + Z.T) / 2
    laplacian = np.diag(links.sum(axis=1)) - links
    Y = np.linalg.eigh(laplacian).eigenvectors[:, :C]
    apart = cdist(Y, Y, "sqeuclidean")

    w = softmax(np.einsum("sr,srl->l", Z, G) / (N * rho))

labels = KMeans(C, n_init=10, random_state=0).fit_predict(Y)

# %% tags=["hide-input"]
assert np.allclose(Z, learned.matrix.toarray(), atol=1e-6), "Were SIMLR's constants changed?"
assert adjusted_rand_score(labels, fitted.labels_) == 1, "The clusters are not the library's."
if seed == 0:
    assert adjusted_rand_score(subtypes, labels) == 1

stages = {
    "Distances $d$": d,
    "Mixed kernel $G$": G @ w * (1 - np.eye(N)),
    "Similarity $Z$": Z,
    "Distances in $Y$": cdist(Y, Y).round(9),
}
page.figure(
    plots.heatmaps(stages, label="subject", columns=2),
    "nagfs-simlr",
    numbers=pd.DataFrame({"subtype": subtypes + 1, "cluster": fitted.labels_ + 1}),
    caption="**The stages of SIMLR.** Simulated subjects, sorted by subtype. The blocks in the distances "
    "grow sharper, until the members of a cluster share one point of the embedding.",
    alt="Four subject-by-subject heat maps in which three diagonal blocks grow steadily clearer.",
)

# %% [markdown]
# Our similarity and our clusters equal `cbtlib`'s, and the clusters are exactly the planted subtypes.
# We measure such agreement by the *adjusted Rand index*, which is 1 here, and 0 for clusters drawn by
# chance.
#
# ## Step 2: turn each network into an affinity
#
# Cross-diffusion expects large entries to mean *alike*. An **affinity** provides that by comparing
# the rows of a network: two regions are alike if they have similar edges to all the others.
#
# First z-score each column of $A_s$ (subtract its mean, divide by its standard deviation). Let
# $d_{ij}$ now be the distance between rows $i$ and $j$, and $\bar d_i$ the mean distance from row $i$
# to its $K$ nearest. The affinity falls with the distance as a bell curve does. The curve's width
# $\varepsilon_{ij}$ adapts to each pair, and is larger for regions that are far from all the others:
#
# $$\varepsilon_{ij} = \frac12 \cdot \frac{\bar d_i + \bar d_j + d_{ij}}{3},$$
#
# $$W_s(i,j) = \frac{1}{\varepsilon_{ij} \sqrt{2\pi}} \exp\left(-\frac{d_{ij}^2}{2 \varepsilon_{ij}^2}\right).$$

# %%
scores = (A[0] - A[0].mean(axis=0)) / A[0].std(axis=0, ddof=1)
between_rows = cdist(scores, scores)
reach = np.sort(between_rows, axis=1)[:, 1 : K + 1].mean(axis=1)
width = (reach[:, None] + reach + between_rows) / 6
W = np.exp(-(between_rows**2) / (2 * width**2)) / (width * np.sqrt(2 * np.pi))

affinities = affinity(A, K)  # the same for every subject

# %% tags=["hide-input"]
assert np.allclose(W, affinities[0]), "The affinity is not the library's."
page.figure(
    plots.heatmaps({"Network $A_1$": A[0], "Row distances": between_rows, "Affinity $W_1$": W}),
    "nagfs-affinity",
    caption="**From a network to its affinity.** One simulated subject. The affinity, which equals `cbtlib`'s, is bright where the "
    "network is dark: a small difference in thickness has become a large similarity.",
    alt="Three heat maps: a network, the distances between its rows, and its affinity.",
)

# %% [markdown]
# ## Steps 3 and 4: fuse within clusters, then across them
#
# Write $\operatorname{fuse}$ for [cross-diffusion](snf.ipynb). The atlas of cluster $c$, and the
# template, are
#
# $$T_c = \operatorname{fuse}\{W_s : s \in c\},$$
#
# $$T = \operatorname{fuse}\{T_1, \dots, T_C\}.$$
#
# Each atlas enters the second fusion once, however many subjects stand behind it.

# %%
clusters = [affinities[fitted.labels_ == c] for c in range(C)]
atlases = np.stack([cross_diffuse(members, K) for members in clusters])
T = cross_diffuse(atlases, K)


# %% tags=["hide-input"]
page.figure(
    plots.heatmaps(
        {f"Atlas $T_{c + 1}$": atlases[c] for c in range(C)} | {"Template $T$": T},
        shared_scale=True,
        columns=2,
    ),
    "nagfs-atlases",
    caption="**Cluster atlases.** The atlases of the three simulated clusters, and their fusion. On one colour scale, "
    "see how the second fusion narrows the range.",
    alt="Heat maps of three cluster atlases with different patterns, and of the final template.",
)

# %% [markdown]
# ## What the released program does differently
#
# The authors' [Python program](https://github.com/basiralab/NAGFS-PY) takes the same four steps. But
# its cross-diffusion does not zero the diagonal at the end. It adds $\tfrac12$ to it, and each atlas
# carries that diagonal into the second fusion. Write $\operatorname{fuse}_+$ for this form:
#
# $$T_c = \operatorname{fuse}_+\{W_s : s \in c\}.$$
#
# In the second fusion each region is then its own strongest neighbour. An iteration leaves much of an
# entry where it was and averages less, so more of the atlases' pattern survives. We measure that by the
# template's *contrast*: the standard deviation of its edges divided by their mean.


# %%
def contrast(matrix):
    return upper(matrix).std() / upper(matrix).mean()


with_diagonal = [cross_diffuse(W_c, K, keep_diagonal=True) for W_c in clusters]
T_released = cross_diffuse(np.stack(with_diagonal), K)

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"As described": T, "As released": T_released}, shared_scale=True),
    "nagfs-variants",
    caption="**NAG-FS as described and as released.** The two templates of the simulated subjects, "
    "on one colour scale. Look for the same pattern at two strengths.",
    alt="A faint heat map beside one with the same pattern in stronger colours.",
)
if seed == 0:
    assert np.allclose([contrast(T), contrast(T_released)], [0.014, 0.045], atol=0.001)
    assert np.isclose(np.corrcoef(upper(T), upper(T_released))[0, 1], 0.96, atol=0.01)
    assert np.isclose(upper(T).mean(), upper(T_released).mean(), rtol=0.03)

# %% [markdown]
# The diagonal triples the contrast, from 0.014 to 0.045. Little else changes: the two templates
# correlate at 0.96, and their edges have nearly the same mean.
#
# ## The library call
#
# `variant="released"` is the default, because this book tests the survey's claims about the programs
# that it ran. The [verdicts](verdicts.ipynb) say which claims depend on the variant.

# %%
released = methods.NAGFS(n_neighbors=K, n_iter=20, n_clusters=C).fit(A)
described = methods.NAGFS(K, n_clusters=C, variant="described").fit(A)

# %% tags=["hide-input"]
assert np.allclose(released.template_, T_released), "The released template is not the library's."
assert np.allclose(described.template_, T), "The described template is not the library's."

# %% [markdown]
# In both variants `template_` equals the one built above. `labels_` holds each subject's cluster,
# and `cluster_templates_` the atlases.
#
# ## What the parameters do
#
# `n_iter` acts as in SNF. `n_neighbors` sets the reach of both the affinity and the diffusion.
# `n_clusters` is new. From here on we use the released variant.

# %%
rows = []
for k in (5, 10, 20):
    for c in range(1, 7):
        other = methods.NAGFS(n_neighbors=k, n_clusters=c).fit(A)
        agreement = adjusted_rand_score(subtypes, other.labels_)
        rows.append((k, c, agreement, contrast(other.template_)))
sweep = pd.DataFrame(rows, columns=["K", "clusters", "agreement", "contrast"])

fig, (left, right) = plots.panels(1, 2)
lines = {"x": "clusters", "color": plots.colour("NAG-FS")}
sns.lineplot(sweep[sweep.K == K], y="agreement", marker="o", ax=left, **lines)
sns.lineplot(sweep, y="contrast", style="K", markers=True, ax=right, **lines)
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
left.set(xlabel="clusters $C$", ylabel="agreement with subtypes")
right.set(xlabel="clusters $C$", ylabel="contrast of the template", ylim=(0, 1.4))
sns.move_legend(right, "upper right", ncols=3, columnspacing=0.8)
page.figure(
    fig,
    "nagfs-parameters",
    numbers=sweep,
    caption="**NAG-FS's parameters.** Three subtypes were planted, and three clusters find them. With one "
    "cluster there is no second fusion. Simulated data.",
    alt="Agreement with the subtypes, and contrast of the template, against the number of clusters.",
)

from cbtlib.methods.diffusion import local_matrices, status_matrices

if seed == 0:
    contrasts = sweep.set_index(["K", "clusters"]).contrast
    assert np.isclose(contrasts[20, 2] / contrasts[20, 1], 0.5, atol=0.05)
    assert np.isclose(contrasts[5, 2] / contrasts[5, 1], 3, atol=0.2)
    for k, own_share in [(20, 0.5), (5, 0.75)]:
        two = methods.NAGFS(n_neighbors=k, n_clusters=2).fit(A).cluster_templates_
        local = local_matrices(status_matrices(two), k)
        assert np.isclose(local.diagonal(axis1=1, axis2=2).mean(), own_share, atol=0.03)
    no_diagonal = methods.NAGFS(n_neighbors=5, n_clusters=2, variant="described").fit(A)
    assert contrast(no_diagonal.template_) < 1.2 * contrasts[5, 1]

# %% [markdown]
# The step from one cluster to two is where the second fusion begins. At the survey's $K = 20$ it
# smooths the template, and halves the contrast. At $K = 5$ it triples the contrast instead.
#
# The cause is the diagonal that the released program keeps. With only five neighbours, a region's
# own entry takes three quarters of its row in the local matrix, against a half at $K = 20$. So the
# fusion hardly averages. The $\alpha I$ that each iteration adds leaks slowly to a few near
# neighbours, and those few edges grow far above the rest. The described variant has no such
# diagonal, and no such jump.
#
# ## Cost
#
# Finding each subject's nearest others compares every pair, in time proportional to $N^2 R^2$. That
# is the only quadratic step. `cbtlib` stores $Z$ and the kernels for 30 neighbours per subject, so
# memory stays linear in $N$. The affinities take time $N R^3$, and the diffusion costs the same as
# SNF's.
#
# ## Where it fails
#
# NAG-FS inherits SNF's small, flat template. It adds a risk of its own: SIMLR returns $C$ clusters
# whether or not there are any. Here is a population with a single subtype.

# %% tags=["hide-input"]
uniform = cbtlib.simulate(n_subjects=(60, 0), n_subtypes=1, random_state=seed).networks[..., 0]
invented = methods.NAGFS().fit(uniform).labels_
by_cluster = np.argsort(invented, kind="stable")
edges = upper(uniform[by_cluster])
similarity = learn_similarity(upper(uniform), C).matrix.toarray()[by_cluster][:, by_cluster]
page.figure(
    plots.heatmaps(
        {"Distances $d$": cdist(edges, edges), "Similarity $Z$": similarity}, label="subject"
    ),
    "nagfs-no-subtypes",
    numbers=pd.DataFrame({"cluster": invented[by_cluster] + 1}),
    caption="**Clusters where there are none.** Simulated subjects with no subtypes, sorted by the cluster that they were given. "
    "The learned similarity has blocks all the same.",
    alt="A distance matrix without clear blocks beside a learned similarity with diagonal blocks.",
)
if seed == 0:
    assert sorted(np.bincount(invented)) == [6, 13, 41]

# %% [markdown]
# The clusters hold 6, 13 and 41 subjects, yet their atlases enter the last fusion as equals. Blocks
# in $Z$ are what the objective asks for, so they are no evidence that subtypes exist.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The survey gives the two levels of fusion, SIMLR and $C = 3$. That affinities are fused, and not
# the networks themselves, comes from the authors' code. Given the same clusters, the released variant
# returns the edges that their Python program does. These choices are ours:
#
# - **Distances in the affinity** are Euclidean, as in the authors' Python code. MATLAB code from the
#   same group squares them.
# - **The final template has a zero diagonal** in both variants, like every network in this book.
# - **A cluster of one subject** has that subject's normalised affinity as its atlas. The authors'
#   Python code uses the raw network.
# - **SIMLR** minimises the objective above by exact turns, so it can never rise. We stop when it
#   falls by less than $10^{-4} N \beta$, or after 30 rounds. The released SIMLR also smooths $Z$ by
#   diffusion, damps each update, raises $\gamma$ as it goes, and runs k-means on a t-SNE map.
# - **Its constants** are $\rho = 0.1$, $\gamma = \beta N / C$, and a $\beta$ that leaves about ten
#   links in a row (fewer in small samples). Kernels use relative distances, so units do not matter.
# - **If $Z$ falls into more than $C$ pieces,** the embedding marks the $C$ largest. Otherwise
#   rounding error would choose. k-means keeps the best of 20 seeded starts.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Will the NAG-FS template correlate positively or negatively with the mean
# network? And with the mean affinity?

# %% [markdown] tags=["solution"]
# Negatively with the mean network, at −0.65, and positively with the mean affinity, at 0.75. Step 2
# turns differences into similarities, and nothing turns them back.

# %% tags=["solution"]
compared = np.stack([T_released, A.mean(axis=0), affinities.mean(axis=0)])
correlations = np.corrcoef(upper(compared))[0, 1:]
if seed == 0:
    assert np.allclose(correlations, [-0.65, 0.75], atol=0.01)

# %% [markdown]
# **Exercise 2 (test the purpose).** Clusters should make the template depend less on who was
# recruited. The cell below simulates 150 subjects, `everyone`, and a `skewed` sample of them: all
# of the first subtype, and only 12 of each of the others.
#
# Write `movement(before, after)`, which says how far a template has moved. Take the change in each
# edge, and divide the standard deviation of those changes by the standard deviation of the edges of
# `before`. From `everyone` to `skewed`, does NAG-FS's template move less with three clusters than
# with one?

# %%
large = cbtlib.simulate(n_subjects=(150, 0), random_state=seed)
everyone = large.networks[..., 0]
first, second, third = (everyone[large.subtypes == k] for k in range(3))
skewed = np.concatenate([first, second[:12], third[:12]])


# %% tags=["solution"]
def movement(before, after):
    """How far a template has moved, as a multiple of its own spread."""
    # BEGIN SOLUTION
    return upper(after - before).std() / upper(before).std()
    # END SOLUTION


# %% tags=["check"]
M = A[0]
assert movement(M, M) == 0, "A template that stays the same has not moved."
assert np.isclose(movement(M, 4 * M), 3), "Divide by the spread of `before`."
shifted = M + 1 - np.eye(R)
assert np.isclose(movement(M, shifted), 0), "The diagonal holds no edges."
assert np.isclose(movement(M, -M), 2), "Take the change first, then its spread."

# %% [markdown] tags=["solution"]
# Yes. It moves by 0.15 with three clusters, and by 0.46 with one. When subtypes are real,
# clustering makes the template depend less on how many of each were recruited.

# %% tags=["solution"]
moved = []
for c in (3, 1):
    before = methods.NAGFS(n_clusters=c).fit(everyone).template_
    after = methods.NAGFS(n_clusters=c).fit(skewed).template_
    moved.append(movement(before, after))
if seed == 0:
    assert np.allclose(moved, [0.15, 0.46], atol=0.01)

# %% [markdown]
# **Exercise 3 (change the method).** Is there anything special about one half? Write `second_fusion`,
# which adds `weight` to the diagonal of each atlas and then cross-diffuses them with $K = 20$. Try it
# on the described `atlases`. What happens to the contrast as the weight grows?


# %% tags=["solution"]
def second_fusion(atlases, weight):
    """The template from (clusters, regions, regions) atlases."""
    # BEGIN SOLUTION
    identity = np.eye(atlases.shape[-1])
    return cross_diffuse(atlases + weight * identity, 20)
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

example = from_upper(2 + np.sin(np.arange(3 * 561).reshape(3, 561) ** 2))
plain, heavy = second_fusion(example, 0), second_fusion(example, 50)
assert np.shape(plain) == (34, 34), "Return one template."
assert matches(plain, "b8538ad9c958"), "With no weight, this is step 4."
assert not np.allclose(upper(plain), upper(heavy)), "Add it before the fusion."
assert matches(heavy, "6b1859cf3641"), "Is the weight on the diagonal alone?"

# %% [markdown] tags=["solution"]
# The contrast grows steadily: it is 0.014 with no weight, 0.041 at one half, 0.11 at 2 and 0.58 at
# 100. The heavier the diagonal, the nearer each local matrix is to the identity, and the less the
# second fusion smooths. One half is just a point on that curve.

# %% tags=["solution"]
curve = [contrast(second_fusion(atlases, w)) for w in (0, 0.5, 2, 100)]
if seed == 0:
    assert np.allclose(curve, [0.014, 0.041, 0.11, 0.58], rtol=0.04)

# %% [markdown]
# ## Summary and references
#
# NAG-FS clusters subjects with SIMLR, converts networks to affinities, and cross-diffuses twice.
# Rare subtypes get an equal voice, and so do clusters that are mere noise. The released program keeps
# a diagonal between the two fusions, which raises the template's contrast. Next,
# [SM-netFusion](sm_netfusion.ipynb) uses the same clusters as labels to learn from.
#
# The method is due to {cite:t}`mhiri2020nagfs`, SIMLR to {cite:t}`wang2017,wang2018`, and the
# affinity to {cite:t}`wang2014`.
