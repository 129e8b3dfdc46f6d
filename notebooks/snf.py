# %% [markdown]
# # SNF: fusing networks by cross-diffusion
#
# Sixty people give sixty different networks. How can we keep what they share and drop what is
# peculiar to each? *Similarity network fusion* {cite:p}`wang2014` works in rounds. In each round,
# every person's network is replaced by a smoothed average of everyone else's, and that person's own
# strongest edges decide which entries are averaged together. After many rounds the networks agree.
# This is called **cross-diffusion**. Six of the survey's eight methods rest on it, so it is worth
# learning well.
#
# **After this chapter you can**
#
# - write cross-diffusion in a dozen lines of NumPy;
# - say what one iteration does to one edge;
# - predict the size of an SNF template's entries without seeing the data;
# - explain why the template can look like the opposite of the mean network.
#
# Allow 45 minutes. You need [brain networks](networks.ipynb) and matrix multiplication.

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.methods.diffusion import local_matrices, status_matrices

# Unscaled views stay in millimetres.
study = cbtlib.simulate(scale_views=False, random_state=seed)
A = study.networks[study.groups == "A"][..., study.single_view]
N, R, _ = A.shape  # subjects, regions, regions
K, n_iter, alpha = 20, 20, 1.0  # the survey's settings

# %% [markdown]
# ## The method in outline
#
# SNF is a *single-view* method: it takes one network $A_s$ per subject. Ours are simulated cortical
# thickness networks, in which $A_s(i,j)$ is the difference in thickness between regions $i$ and
# $j$. Cross-diffusion can fuse any $M \ge 2$ non-negative matrices, indexed by $m$. Here they are
# the $N$ subjects' networks; in later chapters they are views or clusters.

# %% tags=["hide-input"]
fig = plots.diagram(
    [
        ("Networks $A_m$", A[:3]),
        ("Status $P_m$", status_matrices(A[:3])),
        ("Local $S_m$", local_matrices(status_matrices(A[:3]), K)),
        ("Template $T$", methods.SNF().fit(A).template_),
    ],
    arrows=["1. normalise", "2. keep $K$\nper row", "3. diffuse\n4. average"],
)
page.figure(
    fig,
    "snf-steps",
    numbers=pd.DataFrame({"subjects": [N], "regions": [R], "K": [K], "iterations": [n_iter]}),
    caption="**The four steps of SNF.** The subjects are simulated.",
    alt="A pile of networks becomes status matrices, then sparse local matrices, then one template.",
)

# %% [markdown]
# ## Step 1: put the networks on one footing
#
# Divide each row by its sum, so that no subject and no region counts for more just because its
# weights are large. That spoils the symmetry, so average the result with its transpose. With $D_m$
# the diagonal matrix of row sums, the **status matrix** is
#
# $$P_m = \tfrac12 \left(D_m^{-1} A_m + A_m D_m^{-1}\right).$$


# %%
def normalise(matrices):
    rows = matrices / matrices.sum(axis=-1, keepdims=True)
    return (rows + rows.mT) / 2  # .mT transposes each matrix of a stack


P = normalise(A)

# %% [markdown]
# ## Step 2: keep each region's strongest edges
#
# SNF trusts strong edges and treats weak ones as noise. Let $\mathcal N_m(i)$ be the $K$ regions
# with the largest entries in row $i$ of $P_m$: the *neighbours* of $i$. The **local matrix** is zero
# outside them, and for $j \in \mathcal N_m(i)$
#
# $$S_m(i,j) = \frac{P_m(i,j)}{\sum_{k \in \mathcal N_m(i)} P_m(i,k)}.$$
#
# Each row of $S_m$ is a recipe for a weighted average over one region's neighbours. $S_m$ is
# computed once and never changes.

# %%
kth_largest = np.sort(P, axis=-1)[..., [-K]]
S = np.where(kth_largest <= P, P, 0)
S /= S.sum(axis=-1, keepdims=True)


# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"Network $A_1$ (mm)": A[0], "Status $P_1$": P[0], "Local $S_1$": S[0]}),
    "snf-status-local",
    caption="**Status and local matrices.** One simulated subject. The status matrix keeps the pattern but loses the units. "
    f"The local matrix has {K} entries in each row, and is not symmetric.",
    alt="Three heat maps: a network, its normalised form, and the same with weak entries set to zero.",
)

# %% [markdown]
# ## Step 3: diffuse
#
# Let $Q_m$ be the mean of the *other* status matrices. Update every $P_m$ at once:
#
# $$Q_m = \frac{1}{M-1} \sum_{n \ne m} P_n,$$
#
# $$P_m \leftarrow S_m Q_m S_m^\top + \alpha I.$$
#
# Written out for one edge, the product is
#
# $$\sum_{k,\, l} S_m(i,k)\, Q_m(k,l)\, S_m(j,l),$$
#
# in which only the neighbours $k$ of $i$ and $l$ of $j$ contribute.
# So the new edge between $i$ and $j$ is an average of how strongly *everyone else* links the
# neighbours of $i$ to the neighbours of $j$. Subject $m$ says where to look, and the others say what
# is there. Repeated averaging would make all entries equal. Adding $\alpha I$, with $\alpha = 1$,
# prevents that by putting fresh weight on the diagonal each time.
#
# ## Step 4: average
#
# After the last iteration, take the mean of the $P_m$, normalise it as in step 1, and set its
# diagonal to zero. That is the template $T$.


# %%
def finish(P):
    template = normalise(P.mean(axis=0))
    np.fill_diagonal(template, 0)
    return template


def diffuse(P, S, n_iter, alpha):
    identity = np.eye(P.shape[-1])
    history = [P]
    for _ in range(n_iter):
        Q = (P.sum(axis=0) - P) / (len(P) - 1)
        P = S @ Q @ S.mT + alpha * identity
        history.append(P)
    return history


history = diffuse(P, S, n_iter, alpha)
T = finish(history[-1])

# %% [markdown]
# Move the slider to see the template that we would get by stopping after $t$ iterations, and point
# at a cell to name its two regions. Watch iteration 2, when the first $\alpha I$ is spread over
# the edges.

# %% tags=["hide-input"]
shown = [0, 1, 2, 3, 5, 10, 20]
page.stepper(
    [finish(history[t]) for t in shown],
    [f"iteration {t}" for t in shown],
    study.regions,
    "snf-iterations",
    caption="**Cross-diffusion, iteration by iteration.** The template of the simulated subjects as cross-diffusion proceeds.",
)

# %% [markdown]
# ## The library call
#
# Every method in `cbtlib` is used in the same way: make an estimator, call `fit`, read `template_`.

# %%
template = methods.SNF(n_neighbors=K, n_iter=n_iter).fit(A).template_
np.allclose(template, T, rtol=1e-9, atol=0)  # the same as ours, to nine digits?

# %% tags=["hide-input"]
assert np.allclose(template, T, rtol=1e-9, atol=0), (
    "The two differ. The estimator always uses α = 1."
)

# %% [markdown]
# ## What the parameters do
#
# We describe a template by two numbers. Its *contrast* is the standard deviation of its edges
# divided by their mean; a constant template has none. Its *correlation* with the mean network, over
# edges, says whether it is high where the subjects are.

# %%
mean = A.mean(axis=0)


def contrast(matrix):
    return upper(matrix).std() / upper(matrix).mean()


def correlation(matrix):
    return np.corrcoef(upper(matrix), upper(mean))[0, 1]


rows = []
for k in (3, 10, 20, 33):
    for t in (1, 2, 3, 5, 10, 20, 40):
        fitted = methods.SNF(n_neighbors=k, n_iter=t).fit(A).template_
        rows.append((k, t, contrast(fitted), correlation(fitted)))
columns = ["K", "iterations", "contrast", "correlation"]
sweep = pd.DataFrame(rows, columns=columns)

fig, (left, right) = plots.panels(1, 2)
lines = {"x": "iterations", "style": "K", "markers": True}
lines["color"] = plots.colour("SNF")
sns.lineplot(sweep, y="contrast", ax=left, **lines)
sns.lineplot(sweep, y="correlation", ax=right, legend=False, **lines)
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
left.axhline(contrast(mean), color="black", linestyle=":")
left.set(xscale="log", yscale="log", ylim=(0.001, 1))
sns.move_legend(left, "lower left", ncols=2)
right.set(xscale="log", ylabel="correlation with the mean", ylim=(-1, 1))
for ax in (left, right):
    ax.set_xticks([1, 2, 5, 10, 20, 40], [1, 2, 5, 10, 20, 40])
page.figure(
    fig,
    "snf-parameters",
    numbers=sweep,
    caption="**SNF's parameters.** More neighbours average more widely, and more iterations average more often. "
    "The black dotted line is the mean network's contrast. Simulated data.",
    alt="Contrast and correlation against the number of iterations, for four values of K.",
)
if seed == 0:
    assert np.allclose([contrast(T), contrast(mean)], [0.018, 0.70], rtol=0.05)

# %% [markdown]
# At the survey's settings the template is nearly constant: its contrast is 0.018, against 0.70 for
# the mean network. With $K = 20$ of 34 regions, each entry is an average over most of the
# hemisphere.
#
# ## Cost
#
# An iteration takes two matrix products per subject, so $t$ iterations take about $2tNR^3$
# multiplications. The sum of all $P_n$ is formed once per iteration and $P_m$ is subtracted from it,
# which keeps the time linear in $N$. Memory holds $P_m$ and $S_m$ for every subject.
#
# ## Where it fails

# %% tags=["hide-input"]
fig, axes = plots.panels(1, 2, height=3)
axes[0].plot([0, mean.max()], [0, mean.max()], ":", color="black", label="equal to the mean")
axes[0].legend()
for ax, title in zip(axes, ["On the data's scale", "Magnified"], strict=True):
    ax.plot(upper(mean), upper(T), ".", color=plots.colour("SNF"), markersize=4)
    ax.set(xlabel="edge of the mean network (mm)", ylabel="edge of the template", title=title)
page.figure(
    fig,
    "snf-against-mean",
    caption="**SNF's template against the mean network.** Each point is an edge. The template is small and flat (left), and what pattern it has "
    "runs against the mean network (right). Simulated data.",
    alt="Two scatter plots of template edges against mean edges: a flat band, and a falling cloud.",
)
if seed == 0:
    found = upper(T).mean(), upper(mean).mean(), correlation(T)
    assert np.allclose(found, [0.028, 0.46, -0.72], rtol=0.03)

# %% [markdown]
# The template does not look like its subjects. Its mean edge is 0.028, where theirs is 0.46 mm, and
# it correlates at −0.72 with the mean network. Each of these faults has a reason.
#
# **It is small** because step 4 makes each row sum to about 1, so that an edge is near $1/R$. No trace
# of millimetres is left.
#
# **It is flat** because averaging is repeated. If all subjects had the same $S$, the iterations would
# unroll to
#
# $$\alpha \left(I + S S^\top + S^2 (S^2)^\top + \dots\right)$$
#
# plus what is left of the first $P$ after $t$ rounds of averaging. A row of $S^t$ says where a random
# walk from that region ends after $t$ steps. Walks soon forget where they began, so these rows become
# alike. All but the first few terms are therefore constant matrices, and each iteration adds one more.
#
# **It runs backwards** because, off the diagonal, the leading term is $S S^\top$. Its $(i,j)$ entry is
# large when $i$ and $j$ have *the same neighbours*. SNF was designed for similarity networks, where
# regions with the same neighbours are also strongly linked. A morphological edge is a *difference*.
# Two thin regions have the same strongest edges, to the thick regions, yet the edge between them is
# nearly zero. So the template measures how alike two regions are, where the data measure how
# unlike. This is why the [centeredness](centeredness.ipynb) chapter reports scale and correlation
# beside each distance.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The four steps and $\alpha = 1$ follow the authors' released code, and $K = 20$ and 20 iterations
# follow the survey. The tests compare `cbtlib` with the `snfpy` package. These choices are ours:
#
# - **Ties.** Every entry tied with a row's $K$-th largest, to ten digits, is kept. Keeping exactly
#   $K$, as the MATLAB code does, makes the result depend on the order of the regions.
# - **Few regions.** If $K \ge R$, every edge is kept.
# - **A region with no edges** keeps a row of zeros, instead of being divided by zero.
# - **One matrix** has no others to exchange with, and passes through step 4 only.
# - **The diagonal** is set to zero, as in every network in this book. The authors' code keeps
#   it and adds $\tfrac12$. That matters only if the result is used again, as in [NAG-FS](nagfs.ipynb)
#   and [netNorm](netnorm.ipynb).
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** One subject's thickness was recorded in micrometres, so their network is
# 1,000 times too large. What happens to the SNF template? What happens to the mean network?

# %% [markdown] tags=["solution"]
# The template does not change, because step 1 divides the factor out of that subject's rows. The
# mean network grows about twentyfold. Losing the units has its uses.

# %% tags=["solution"]
mistaken = A.copy()
mistaken[0] *= 1000
assert np.allclose(methods.SNF().fit(mistaken).template_, template)
if seed == 0:
    assert 17 < mistaken.mean() / A.mean() < 23

# %% [markdown]
# **Exercise 2 (change the method).** Write `without_identity`, which uses `diffuse` and `finish` to
# build the template with $\alpha = 0$. Predict its contrast after 20 iterations, and then measure
# it.


# %% tags=["solution"]
def without_identity(P, S, n_iter):
    """The template after `n_iter` iterations that add no identity."""
    # BEGIN SOLUTION
    return finish(diffuse(P, S, n_iter, alpha=0)[-1])
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

example = normalise(from_upper(np.array([[1.0, 2, 4], [5, 3, 1]])))
found = without_identity(example, example, 2)
assert np.shape(found) == (3, 3), "Make one template from the last iteration."
assert not found.diagonal().any(), "The diagonal is not zero: do step 4."
assert matches(found, "96ca791b069a"), "Change only α, and use every iteration."

# %% [markdown] tags=["solution"]
# The contrast falls below 0.001. Each iteration replaces an entry by an average of other entries,
# so the largest can only fall and the smallest only rise, until they meet. The pattern in an SNF
# template therefore comes from $\alpha I$, spread by the local matrices.

# %% tags=["solution"]
assert contrast(without_identity(P, S, 20)) < 0.001

# %% [markdown]
# **Exercise 3 (repair it).** Give SNF the kind of network that it was designed for. Write
# `to_similarity`, which turns each difference into $\exp(-A_s(i,j)/\bar{a})$, where $\bar{a}$ is
# the mean of all the subjects' edges. Fit SNF to the result. Does the template now agree with the
# mean of its input?


# %% tags=["solution"]
def to_similarity(A):
    """Differences to similarities, both (subjects, regions, regions)."""
    # BEGIN SOLUTION
    return np.exp(-A / upper(A).mean())
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

example = from_upper(np.array([[1.0, 2, 4], [5, 3, 1]]))
found = to_similarity(example)
assert np.shape(found) == (2, 3, 3), "Keep one network for each subject."
assert found.min() > 0 and found.max() <= 1, "Similarities lie from 0 to 1."
assert matches(upper(found), "6a6aad911048"), (
    "Use one ā for all the subjects. The diagonal holds no edges."
)

# %% [markdown] tags=["solution"]
# Yes. The correlation is 0.71, where it was −0.72. The template is still small, with a mean edge of
# 0.028.

# %% tags=["solution"]
similar = to_similarity(A)
fused = upper(methods.SNF().fit(similar).template_)
agreement = np.corrcoef(fused, upper(similar.mean(axis=0)))[0, 1]
if seed == 0:
    assert np.allclose([agreement, fused.mean()], [0.71, 0.028], rtol=0.03)

# %% [markdown]
# ## Summary and references
#
# Cross-diffusion normalises, keeps $K$ neighbours, averages the other networks over those
# neighbours, and normalises again. It ignores units, and returns a nearly constant matrix whose
# pattern says which regions share neighbours. Next, [NAG-FS](nagfs.ipynb) clusters the subjects
# before it fuses them.
#
# SNF is due to {cite:t}`wang2014`, who used it to fuse networks of patients. Its use as a brain
# template follows {cite:t}`chaari2023`.
