# %% [markdown]
# # SM-netFusion: learning how to normalise
#
# The first step of [cross-diffusion](snf.ipynb) divides each row by its sum. A row sum is one
# measure of how central a region is, but there are others. *Supervised multi-topology network
# cross-diffusion* {cite:p}`mhiri2020netfusion` divides by a mixture of three, and learns the
# mixture from the data. That is the method as *described*, and we build it first. The program that
# its authors *released* in Python, and that the survey ran, is a different method in which nothing is
# learned. We build that too.
#
# **After this chapter you can**
#
# - compute strength, closeness and eigenvector centrality;
# - weigh several kernels with EasyMKL, and say what a weight means;
# - assemble SM-netFusion, and measure how much its learning changes the template;
# - explain why the released program's template is the flattest of its family.
#
# Allow 50 minutes. You need [SNF](snf.ipynb), and the affinity and SIMLR from [NAG-FS](nagfs.ipynb).

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.optimize import LinearConstraint, minimize
from scipy.sparse import csr_array
from scipy.sparse.csgraph import floyd_warshall

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.methods.affinity import affinity
from cbtlib.methods.diffusion import cross_diffuse, diffuse, status_matrices
from cbtlib.methods.simlr import cluster_subjects

study = cbtlib.simulate(n_subjects=(60, 0), random_state=seed)
order = np.argsort(study.subtypes, kind="stable")  # so pictures show blocks
A = study.networks[order, :, :, study.single_view]
N, R, _ = A.shape
K, C = 20, 3
NAMES = ["Strength", "Closeness", "Eigenvector"]

# %% [markdown]
# ## The method in outline

# %% tags=["hide-input"]
fitted = methods.SMNetFusion(variant="described").fit(A)
fig = plots.diagram(
    [
        ("Networks $A_s$", A[:3]),
        ("Affinities $W_s$", affinity(A[:3])),
        ("Three centralities", fitted.centralities_[0]),
        ("Weights $w$", fitted.weights_),
        ("Template $T$", fitted.template_),
    ],
    arrows=["1. affinity", "2. score", "3. learn", "4. divide,\ndiffuse"],
)
page.figure(
    fig,
    "sm-netfusion-steps",
    numbers=pd.DataFrame({"centrality": NAMES, "weight": fitted.weights_}),
    caption="**The four steps of SM-netFusion.** The method as described, on simulated subjects.",
    alt="Networks become affinities, then three centrality profiles, three weights and a template.",
)

# %% [markdown]
# ## Step 1: affinities and labels
#
# Both come from the [last chapter](nagfs.ipynb). Supervised learning needs labels, but a template is
# fitted to one group at a time, so the group cannot be the label. SIMLR's clusters stand in.

# %%
W = affinity(A, K)
labels = cluster_subjects(upper(A), C)

# %% [markdown]
# ## Step 2: three ways to be central
#
# Take one affinity $W$ and ignore its diagonal.
#
# - **Strength** looks one step ahead: $x_1(i) = \sum_j W(i,j)$.
# - **Closeness** looks along paths. Give each edge the length $1/W(i,j)$, and let $\ell_{ij}$ be the
#   length of the shortest path. Then $x_2(i) = 1 / \sum_j \ell_{ij}$.
# - **Eigenvector centrality** counts a region as central if its neighbours are: $x_3$ is the
#   eigenvector of $W$ with the largest eigenvalue, taken positive.
#
# The three have different units, so we divide each by its mean over the regions.

# %%
graphs = W * (1 - np.eye(R))
strength = graphs.sum(axis=2)
path_lengths = np.array([floyd_warshall(1 / matrix) for matrix in W])
closeness = 1 / path_lengths.sum(axis=2)
eigenvector = np.abs(np.linalg.eigh(graphs).eigenvectors[..., -1])

# (subjects, 3, regions)
x = np.stack([strength, closeness, eigenvector], axis=1)
x /= x.mean(axis=2, keepdims=True)

# %% tags=["hide-input"]
profiles = pd.DataFrame(x[0].T, index=study.regions, columns=NAMES).sort_values("Strength")
fig, ax = plots.panels(height=5.6, width=5.5)
colour = plots.colour("SM-netFusion")
for name, marker, shade in zip(NAMES, "os^", [colour, "0.2", "0.6"], strict=True):
    ax.plot(profiles[name], profiles.index, marker, color=shade, label=name, markersize=4)
ax.set(xlabel="centrality (mean 1)", ylabel="region, in order of strength", ylim=(-1, R))
ax.legend(loc="lower right")
page.figure(
    fig,
    "sm-netfusion-centralities",
    numbers=profiles.reset_index(names="region"),
    caption="**Three centralities.** One simulated subject. Regions of unusual thickness resemble "
    "few others, and are peripheral by all three.",
    alt="Three series of points over the named regions, rising together from the bottom to the top.",
)

# %% [markdown]
# ## Step 3: weigh them with EasyMKL
#
# Which centrality best tells the clusters apart? For centrality $l$, subtract the mean over subjects
# from each subject's *profile*, its $R$ values of that centrality. Then take the inner product of every
# two subjects' profiles, which is large if they depart from the mean in the same way. These products
# make an $N \times N$ *kernel* $G_l$. Scale it to have trace $N$, so that none wins by having larger numbers.

# %%
centred = (x - x.mean(axis=0)).swapaxes(0, 1)
G = centred @ centred.mT  # (3, subjects, subjects)
G *= N / np.trace(G, axis1=1, axis2=2)[:, None, None]


# %% tags=["hide-input"]
page.figure(
    plots.heatmaps(dict(zip(NAMES, G, strict=True)), shared_scale=True, label="subject"),
    "sm-netfusion-kernels",
    numbers=pd.DataFrame(dict(zip(NAMES, G[:, 0], strict=True))),
    caption="**One kernel per centrality.** The simulated subjects are sorted by subtype. Clear blocks "
    "mean that the centrality separates the subtypes. The download holds each kernel's first row.",
    alt="Three subject-by-subject heat maps, each with three red blocks on the diagonal.",
)

# %% [markdown]
# EasyMKL {cite:p}`aiolli2015` separates two classes, so take one cluster ($y_s = 1$) against the rest
# ($y_s = -1$). Give each subject a share $\gamma_s \ge 0$, with the shares summing to one in each
# class, and write $u_s = y_s \gamma_s$. Then $u^\top G_l u$ is the squared distance between a
# weighted average of one class and a weighted average of the other, as kernel $l$ sees them. EasyMKL
# finds the pair of averages that is hardest to tell apart:
#
# $$\min_\gamma \; (1 - \lambda)\, u^\top \Big(\sum_l G_l\Big) u + \lambda \lVert \gamma \rVert^2 .$$
#
# The second term, with $\lambda = 0.5$, favours even shares, so that a few subjects do not decide
# everything. A kernel's weight is its part of the distance that remains:
#
# $$w_l = \frac{u^\top G_l\, u}{\sum_k u^\top G_k\, u}.$$
#
# The problem is convex, so a general solver will do. We solve it for each cluster and average.


# %%
def easymkl(G, inside, lam=0.5):
    y = np.where(inside, 1.0, -1.0)
    quadratic = (1 - lam) * np.outer(y, y) * G.sum(axis=0) + lam * np.eye(N)
    sides = np.array([inside, ~inside], dtype=float)
    even_shares = sides.T @ (1 / sides.sum(axis=1))
    gamma = minimize(
        lambda g: g @ quadratic @ g,
        x0=even_shares,
        jac=lambda g: 2 * quadratic @ g,
        method="SLSQP",
        bounds=[(0, 1)] * N,
        constraints=LinearConstraint(sides, 1, 1),  # each side sums to one
        options={"ftol": 1e-14, "maxiter": 500},
    ).x
    distances = G @ (y * gamma) @ (y * gamma)
    return distances / distances.sum()


per_cluster = np.array([easymkl(G, labels == c) for c in range(C)])
w = per_cluster.mean(axis=0)

# %% tags=["hide-input"]
problems = pd.Index(
    [f"cluster {c + 1} against the rest" for c in range(C)] + ["mean"], name="problem"
)
page.table(
    pd.DataFrame([*per_cluster, w], problems, NAMES),
    "sm-netfusion-weights",
    caption="**EasyMKL's weights.** The subjects are simulated. The last row is the mixture that is used.",
)

# %% [markdown]
# ## Step 4: divide by the mixture, and diffuse
#
# Subject $s$ gets a diagonal matrix $D_s$ that takes the place of the row sums. With $\bar r_s$ the
# mean row sum of $W_s$,
#
# $$D_s(i,i) = \bar r_s \sum_l w_l\, x_{sl}(i),$$
#
# $$P_s = \tfrac12 \left(D_s^{-1} W_s + W_s D_s^{-1}\right).$$
#
# Steps 2 to 4 of [cross-diffusion](snf.ipynb) then run unchanged.


# %%
def status(W, x, w):
    mean_row_sum = W.sum(axis=2).mean(axis=1, keepdims=True)
    divisors = mean_row_sum * (w @ x)
    rows = W / divisors[..., None]
    return (rows + rows.mT) / 2


T = diffuse(status(W, x, w), K, n_iter=20)

# %% tags=["hide-input"]
stages = {"$P_1$ by row sums": status_matrices(W[0]), "$P_1$ by the mixture": status(W, x, w)[0]}
page.figure(
    plots.heatmaps(stages | {"Template $T$": T}),
    "sm-netfusion-status",
    caption="**Row sums against the mixture.** The two normalisations of one simulated subject, and the template of all of them.",
    alt="Heat maps of two similar status matrices and of the fused template.",
)

# %% [markdown]
# ## What the released program does differently
#
# The authors' [Python program](https://github.com/basiralab/SM-netFusion-PY) keeps step 1, and changes
# the rest in three ways.
#
# **The mixture is fixed.** There is no EasyMKL. The program adds up three centralities, each with a
# constant factor that is written into its code:
#
# | Centrality | Its value for region $i$ | Factor |
# |---|---|---|
# | degree, as the share of the other regions that are linked to $i$ | $1$ | $1/10$ |
# | eigenvector centrality, as a vector of length one | $1/\sqrt R$ | $1/10$ |
# | closeness | $c(i)$ | $1/210$ |
#
# The first two are the same for every region, because the program looks only at whether an edge exists
# and not at how strong it is, and in an affinity every edge exists. So only closeness tells the regions
# apart. Row $i$ is divided by the sum of the three products:
#
# $$D(i,i) = \frac{1}{10} + \frac{1}{10 \sqrt R} + \frac{c(i)}{210}.$$
#
# **A strong edge is a long edge.** Closeness is here $c(i) = (R - 1) / \sum_j \ell_{ij}$, one over the
# mean length of the shortest paths from $i$. In step 2 an edge had the length $1/W(i,j)$, so that
# similar regions were near each other. The program uses $W(i,j)$ itself as the length, so its shortest
# paths follow the weakest edges.
#
# **It fuses twice,** as [NAG-FS](nagfs.ipynb) does: within each cluster, and then across the clusters'
# atlases. The clusters are groups to fuse, not labels to learn from. Diagonals are zeroed each time.


# %%
def fixed_status(matrices):
    matrices = matrices * (1 - np.eye(R))
    lengths = np.array([floyd_warshall(csr_array(m)) for m in matrices])
    c = (R - 1) / lengths.sum(axis=2)
    divisors = 1 / 10 + 1 / (10 * np.sqrt(R)) + c / 210
    rows = matrices / divisors[..., None]
    return (rows + rows.mT) / 2


def fuse(matrices):
    return diffuse(fixed_status(matrices), K, n_iter=20)


atlases = np.stack([fuse(W[labels == c]) for c in range(C)])
T_released = fuse(atlases)

# %% [markdown]
# What does that change? The template becomes flatter, for two reasons. First, the second fusion
# averages atlases that are already smooth. In the released NAG-FS a heavy diagonal slows that
# averaging, and here there is none. Second, these divisors are not the row sums, so a row of a status
# matrix can sum to more than 1. The pattern of a template comes from the $\alpha I$ that each iteration
# adds ([SNF](snf.ipynb), exercise 2), and beside heavier matrices that counts for less.
#
# We measure flatness by the *contrast*: the standard deviation of the edges divided by their mean.


# %%
def contrast(matrix):
    return upper(matrix).std() / upper(matrix).mean()


row_sum = fixed_status(atlases).sum(axis=2).mean()

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"As described": T, "As released": T_released}),
    "sm-netfusion-variants",
    caption="**SM-netFusion as described and as released.** The two templates of the simulated "
    "subjects. Each has its own colour bar: compare their ranges.",
    alt="Two heat maps of templates. The second spans a far narrower range of weights.",
)
family = {
    "SM-netFusion, as described": T,
    "SM-netFusion, as released": T_released,
    "NAG-FS, as released": methods.NAGFS().fit(A).template_,
    "SNF": methods.SNF().fit(A).template_,
}
shapes = pd.DataFrame(
    [
        (upper(t).mean(), contrast(t), np.linalg.norm(A - t, axis=(1, 2)).mean())
        for t in family.values()
    ],
    pd.Index(family, name="template"),
    ["mean edge", "contrast", "distance"],
)
page.table(
    shapes,
    "sm-netfusion-family",
    caption="**The single-view templates compared.** The distance is the mean Frobenius distance to "
    "the simulated subjects.",
)
if seed == 0:
    assert np.allclose([contrast(T), contrast(T_released)], [0.10, 0.012], rtol=0.05)
    assert np.isclose(np.mean([contrast(atlas) for atlas in atlases]), 0.11, atol=0.01)
    assert np.isclose(row_sum, 3.2, atol=0.1) and np.isclose(upper(A).mean(), 1)
    assert shapes.contrast.idxmin() == "SM-netFusion, as released"
    assert np.ptp(shapes.distance) < 0.002 * shapes.distance.min()

# %% [markdown]
# The released template is the flattest of the four. Its atlases still have a contrast of 0.11, like
# the described template. The second fusion, in which a row sums to 3.2 on average, leaves 0.012.
#
# Distance hardly tells the four apart. All are far lighter than the subjects, whose mean edge is 1,
# so their distances agree to within 0.2%.
#
# ## The library call
#
# `variant="released"` is the default, because this book tests the survey's claims about the programs
# that it ran. The [verdicts](verdicts.ipynb) say which claims depend on the variant.

# %%
released = methods.SMNetFusion(n_neighbors=K, n_clusters=C).fit(A)
described = methods.SMNetFusion(K, n_clusters=C, variant="described").fit(A)

# %% tags=["hide-input"]
assert np.allclose(released.cluster_templates_, atlases), "The atlases are not the library's."
assert np.allclose(released.template_, T_released), "The released template is not the library's."
assert np.allclose(described.centralities_, x), "The centralities are not the library's."
assert np.allclose(described.weights_, w, atol=1e-5), "The weights differ. Is λ the same in both?"
assert np.allclose(described.template_, T, rtol=1e-3), (
    "The described template is not the library's."
)

# %% [markdown]
# In both variants `template_` equals the one built by hand. So do the released variant's
# `cluster_templates_`, and the described variant's `centralities_` and `weights_`.
#
# ## What the parameters do
#
# `n_neighbors` and `n_iter` act as in [SNF](snf.ipynb). In the released variant `n_clusters` acts as in
# [NAG-FS](nagfs.ipynb), and `regularization` does nothing.
#
# In the described variant, `n_clusters` and `regularization` reach the template only through the three weights.
# `regularization` is $\lambda$: near 1 the shares are equal and EasyMKL compares the class means,
# while near 0 only the subjects on the border count. `n_clusters` sets the labels.

# %%
settings = {
    "regularization": [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99],
    "n_clusters": [1, 2, 3, 4, 5, 6],
}
rows = []
for parameter, values in settings.items():
    for value in values:
        other = methods.SMNetFusion(variant="described", **{parameter: value})
        for name, weight in zip(NAMES, other.fit(A).weights_, strict=True):
            rows.append((parameter, value, name, weight))
columns = ["parameter", "value", "centrality", "weight"]
sweep = pd.DataFrame(rows, columns=columns)

fig, axes = plots.panels(1, 2, sharey=True)
lines = {"x": "value", "y": "weight", "style": "centrality", "markers": True}
for ax, parameter in zip(axes, settings, strict=True):
    part = sweep[sweep.parameter == parameter]
    sns.lineplot(part, color=plots.colour("SM-netFusion"), ax=ax, **lines)
    ax.set(xlabel=parameter, ylim=(0, 1))
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
for ax in axes:
    ax.get_legend().remove()
page.figure(
    fig,
    "sm-netfusion-parameters",
    numbers=sweep,
    caption="**SM-netFusion's parameters.** The described variant's weights, on simulated subjects. With one cluster there is nothing to "
    "separate, and they are equal.",
    alt="The weights of three centralities against the regularisation and the number of clusters.",
)

# %% [markdown]
# ## Cost
#
# Shortest paths take time $R^3$ for each subject, on top of the costs of [NAG-FS](nagfs.ipynb). For
# the described variant `cbtlib` never forms the $N \times N$ kernels: it trains an equivalent linear
# classifier on the $3R$ centrality values. Only SIMLR's search for neighbours is quadratic in $N$.
#
# ## Where it fails
#
# Like NAG-FS, either variant returns a small template of similarities. The released one is nearly
# constant. The described one has little to learn: the three centralities resemble one another, and the diffusion rescales the rows again when it
# builds the local matrices. What if we skip the learning?

# %% tags=["hide-input"]
alternatives = {
    "equal weights": diffuse(status(W, x, np.full(3, 1 / 3)), K, 20),
    "row sums (SNF of the affinities)": cross_diffuse(W, K),
}
fig, axes = plots.panels(1, 2, sharey=True)
agreement = {}
for ax, (name, other) in zip(axes, alternatives.items(), strict=True):
    agreement[name] = np.corrcoef(upper(other), upper(T))[0, 1]
    ax.plot(upper(other), upper(T), ".", color=colour, markersize=3)
    ax.set_xlabel(f"edge from\n{name}")
axes[0].set_ylabel("edge of the described template")
page.figure(
    fig,
    "sm-netfusion-ablation",
    caption="**SM-netFusion without its learning.** Each point is an edge. Points on a line mean that the alternative gives the same "
    "pattern. Simulated data.",
    alt="Two scatter plots in which the points lie close to a rising line.",
)
if seed == 0:
    assert min(agreement.values()) > 0.999

# %% [markdown]
# Almost nothing changes. The described template correlates above 0.999 with the one from equal
# weights, and with the one from plain row sums. Here the affinity and the diffusion decide the
# template, and the learned weights only adjust it.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# **Released.** Given the same clusters, this variant returns the edges that the authors' Python program
# does. That program always makes two clusters; our default is the survey's three. The clusters come
# from [our SIMLR](nagfs.ipynb), and a cluster of one subject is divided and normalised but not diffused.
#
# **The authors' MATLAB code** is a third variant, which we do not offer. It averages the three
# centralities equally, runs EasyMKL on Gaussian kernels of many widths, and scales subject $s$ by the
# weight of kernel $s$. It stops if there are more subjects than regions, so it cannot have made the
# survey's templates.
#
# **Described.** We follow the survey's text, in which the mixture of centralities is learned. From the
# MATLAB code we take $\lambda = 0.5$, the trace normalisation, and the use of affinities, both for the
# centralities and as the matrices that are divided and diffused. These choices are ours:
#
# - **One linear kernel per centrality,** centred over subjects.
# - **One cluster against the rest,** with the weights averaged over clusters; equal weights if there
#   is only one cluster.
# - **Scales.** Each centrality has mean one, and the mixture has the mean of the row sums that it
#   replaces. Otherwise a centrality's units would set its influence.
# - **Path lengths** are reciprocal weights, and distances in the affinity are Euclidean (the MATLAB
#   code squares them).
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Replace the eigenvector kernel by a kernel of pure noise with the same
# trace. Will EasyMKL give it a weight of zero?

# %% [markdown] tags=["solution"]
# No. It gets 0.10, which is less than an equal share but more than zero. Two finite samples differ
# a little even in noise. So a small positive weight does not show that a kernel is useful.

# %% tags=["solution"]
noise = np.random.default_rng(seed).normal(size=(N, R))
noise -= noise.mean(axis=0)
with_noise = np.stack([G[0], G[1], noise @ noise.T * N / (noise**2).sum()])
noise_weight = np.mean([easymkl(with_noise, labels == c)[2] for c in range(C)])
if seed == 0:
    assert np.isclose(noise_weight, 0.10, atol=0.01)

# %% [markdown]
# **Exercise 2 (change the method).** Write `from_one_centrality`, which uses `status` and `diffuse`,
# with $K = 20$ and 20 iterations, to fit the template from one centrality alone. Which of the three is
# least like the learned template? Use the picture of the centralities to explain why.


# %% tags=["solution"]
def from_one_centrality(W, x, which):
    """The template from centrality number `which`: 0, 1 or 2, as in NAMES."""
    # BEGIN SOLUTION
    weights = np.eye(3)[which]
    return diffuse(status(W, x, weights), 20, n_iter=20)
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

affinities = from_upper(np.arange(1.0, 13).reshape(2, 6))
centralities = 2 + np.sin(np.arange(24).reshape(2, 3, 4))
found = [from_one_centrality(affinities, centralities, k) for k in range(3)]
assert np.shape(found) == (3, 4, 4), "Return one (regions, regions) template."
assert matches(found, "002d8cd2bb72"), (
    "The weights should sum to one, with none on the other two centralities."
)

# %% [markdown] tags=["solution"]
# Eigenvector centrality. Its template correlates at 0.91 with the learned one, and the other two
# above 0.99. It comes near zero for peripheral regions, and dividing by it inflates their rows.
# Mixing guards against that.

# %% tags=["solution"]
single = [from_one_centrality(W, x, which) for which in range(3)]
alone = np.corrcoef(upper(np.stack([T, *single])))[0, 1:]
if seed == 0:
    assert min(alone[:2]) > 0.99 and np.isclose(alone[2], 0.91, atol=0.01)

# %% [markdown]
# **Exercise 3 (predict).** Fuse the released `atlases` by ordinary cross-diffusion, dividing by row
# sums. Which $\alpha$ gives about the same contrast as the released template?

# %% [markdown] tags=["solution"]
# About $1/3.2$, one over the mean row sum of the released status matrices. The update is linear, so
# multiplying every status matrix by a number has the same effect as dividing $\alpha$ by it. That
# $\alpha$ gives a contrast of 0.0125, against 0.0120 for the released template and 0.0138 with
# $\alpha = 1$.

# %% tags=["solution"]
weakened = cross_diffuse(atlases, K, alpha=1 / row_sum)
ordinary = cross_diffuse(atlases, K, alpha=1)
contrasts = [contrast(M) for M in (weakened, T_released, ordinary)]
if seed == 0:
    assert np.allclose(contrasts, [0.0125, 0.0120, 0.0138], atol=0.0001)

# %% [markdown]
# ## Summary and references
#
# SM-netFusion is cross-diffusion of affinities with a different first step: rows are divided by a
# mixture of centralities. As described, the mixture is weighted by how well each centrality separates
# clusters of subjects. As released, it is fixed, the fusion runs twice, and the template is nearly
# constant. This is the last of the single-view methods. [SCA](sca.ipynb) begins the multi-view ones.
#
# The method is due to {cite:t}`mhiri2020netfusion`, and EasyMKL to {cite:t}`aiolli2015`. The described
# variant follows {cite:t}`chaari2023`.
