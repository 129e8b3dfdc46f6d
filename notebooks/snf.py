# %% [markdown]
# # SNF: fusing networks by cross-diffusion
#
# Sixty people give sixty different networks. How can we keep what they share and drop what is
# peculiar to each? *Similarity network fusion* {cite:p}`wang2014` lets every network pass the
# others through its own strongest edges, again and again, until they agree. This step is called
# **cross-diffusion**. Six of the survey's eight methods rest on it, so it is worth learning well.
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
seed = 0

# %%
import numpy as np
import pandas as pd

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import upper
from cbtlib.methods.diffusion import cross_diffuse, local_matrices, status_matrices

study = cbtlib.simulate(scale_views=False, random_state=seed)  # keep millimetres
A = study.networks[study.groups == "A"][..., study.single_view]  # (subjects, regions, regions)
N, R, _ = A.shape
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
    return normalise(P.mean(axis=0)) * (1 - np.eye(R))


def diffuse(P, S, n_iter, alpha):
    history = [P]
    for _ in range(n_iter):
        Q = (P.sum(axis=0) - P) / (len(P) - 1)
        P = S @ Q @ S.mT + alpha * np.eye(R)
        history.append(P)
    return history


history = diffuse(P, S, n_iter, alpha)
T = finish(history[-1])

# %% [markdown]
# Move the slider to see the template that we would get by stopping after $t$ iterations, and point
# at a cell to name its two regions. Watch iteration 2, when the first $\alpha I$ is spread over
# the edges.

# %%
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
assert np.allclose(template, T, rtol=1e-9, atol=0), (
    "The two differ. The estimator always uses α = 1."
)
page.say("The template built by hand equals `cbtlib`'s to nine digits.")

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


# %% tags=["hide-input"]
rows = []
for k in (3, 10, 20, 33):
    for t in (1, 2, 3, 5, 10, 20, 40):
        fitted = methods.SNF(n_neighbors=k, n_iter=t).fit(A).template_
        rows.append((k, t, contrast(fitted), correlation(fitted)))
sweep = pd.DataFrame(rows, columns=["K", "iterations", "contrast", "correlation"])

fig, (left, right) = plots.panels(1, 2)
for (k, part), marker in zip(sweep.groupby("K"), "v^os", strict=True):
    style = {"marker": marker, "color": plots.colour("SNF") if k == K else "0.55"}
    left.loglog(part.iterations, part.contrast, label=f"K = {k}", **style)
    right.semilogx(part.iterations, part.correlation, **style)
left.axhline(contrast(mean), color="black", linestyle=":", label="mean network")
left.set(xlabel="iterations", ylabel="contrast")
right.set(xlabel="iterations", ylabel="correlation with the mean", ylim=(-1, 1))
for ax in (left, right):
    ax.set_xticks([1, 2, 5, 10, 20, 40], [1, 2, 5, 10, 20, 40])
fig.legend(loc="outside upper center", ncols=5)
page.figure(
    fig,
    "snf-parameters",
    numbers=sweep,
    caption="**SNF's parameters.** More neighbours average more widely, and more iterations average more often. "
    "The survey's K is in blue. Simulated data.",
    alt="Contrast and correlation against the number of iterations, for four values of K.",
)
page.say(
    f"At the survey's settings the contrast is {contrast(T):.3f}, against {contrast(mean):.2f} for "
    f"the mean network. With $K = {K}$ of {R} regions, a neighbourhood is most of the hemisphere."
)

# %% [markdown]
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
assert correlation(T) < 0, "With these settings the template does not run against the mean."
page.say(
    f"The template's mean edge is {upper(T).mean():.3f}, close to $1/R = {1 / R:.3f}$, while the "
    f"subjects' is {upper(mean).mean():.2f} mm. Its correlation with the mean network is "
    f"{correlation(T):.2f}."
)

# %% [markdown]
# **It is small** because step 4 makes each row sum to about 1. No trace of millimetres is left.
#
# **It is flat** because averaging is repeated. If all subjects had the same $S$, the iterations would
# unroll to
#
# $$\alpha \left(I + S S^\top + S^2 (S^2)^\top + \dots\right)$$
#
# plus a much-averaged remnant of the first $P$. The rows of $S^t$ soon become alike, so all but the
# first few terms are constant matrices, and they pile up.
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

# %% tags=["solution"]
mistaken = A.copy()
mistaken[0] *= 1000
assert np.allclose(methods.SNF().fit(mistaken).template_, T), (
    "The template moved. Are K, n_iter and α still the survey's?"
)
page.say(
    "The template does not change, because step 1 divides the factor out of that subject's rows. "
    f"The mean network grows {mistaken.mean() / A.mean():.0f}-fold. Losing the units has its uses."
)

# %% [markdown]
# **Exercise 2 (change the method).** Use `diffuse` and `finish` to build the template with
# $\alpha = 0$. Predict its contrast first.

# %% tags=["solution"]
without_identity = finish(diffuse(P, S, n_iter, alpha=0)[-1])  # SOLUTION

# %% tags=["check"]
assert np.shape(without_identity) == (R, R), "Make one template from the last iteration's matrices."
assert not without_identity.diagonal().any(), "The diagonal is not zero: step 4 is missing."
assert np.allclose(without_identity, cross_diffuse(A, K, n_iter, alpha=0), rtol=1e-6), (
    "Change only α, and keep the chapter's other settings."
)

# %% tags=["solution"]
assert contrast(without_identity) < 1e-3, "The matrices have not met yet: raise n_iter or K."
page.say(
    "The contrast falls below 0.001. Each iteration replaces an entry by an average of other "
    "entries, so the largest can only fall and the smallest only rise, until they meet. The pattern "
    "in an SNF template therefore comes from $\\alpha I$, spread by the local matrices."
)

# %% [markdown]
# **Exercise 3 (repair it).** Give SNF the kind of network it was designed for. Turn each difference
# into a similarity, $\exp(-A_s(i,j) / \bar a)$ with $\bar a$ the mean of all subjects' edges, and fit
# again. Does the
# template now agree with the mean of its input?

# %% tags=["solution"]
similar = np.exp(-A / upper(A).mean())  # SOLUTION

# %% tags=["check"]
assert np.shape(similar) == A.shape, "Keep one network for each subject."
assert similar.min() > 0 and similar.max() <= 1, "A similarity should lie between 0 and 1."
assert np.allclose(np.log(similar) / np.log(upper(similar)).mean(), A / upper(A).mean()), (
    "Every weight should go through the same exponential."
)
assert np.isclose(np.log(upper(similar)).mean(), -1), "Check ā. The diagonal holds no edges."

# %% tags=["solution"]
fused = methods.SNF().fit(similar).template_
agreement = np.corrcoef(upper(fused), upper(similar.mean(axis=0)))[0, 1]
assert agreement > 0.5, "With these settings the template does not follow its input."
page.say(
    f"Yes: the correlation is {agreement:.2f}, where it was {correlation(T):.2f}. The template is "
    f"still small, with a mean edge of {upper(fused).mean():.3f}."
)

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
