# %% [markdown]
# # Functional networks
#
# So far an edge has been the difference between two regions' shapes. In a *functional* network it is
# the correlation between their activity over a few minutes of functional MRI. Such weights have a
# sign, lie between −1 and 1, and are large where regions are *alike*. Which template suits them?
#
# **After this chapter you can**
#
# - average correlations in three ways, and say when the three differ;
# - explain why DGN cannot represent a connectome;
# - give a template the weights of a typical subject, and say what that costs.
#
# The scans are ABIDE's {cite:p}`dimartino2014,craddock2013`.
# Allow 50 minutes. You need [the baselines](baselines.ipynb) and [DGN](dgn.ipynb).

# %% tags=["parameters"]
seed = 0  # of the small example; the folds of the real cohort are fixed

# %%
import numpy as np
import pandas as pd

import cbtlib
from cbtlib import evaluation, methods, metrics, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.report import beyond

everyone = cbtlib.load("abide-fmri")
signed = everyone[everyone.groups == "control"]
C = signed.networks[..., 0]  # C[s] is the network of subject s
N, R, _ = C.shape

# %% tags=["hide-input"]
page.say(
    f"The cohort is ABIDE's NYU site, with {R} regions. We "
    f"use its {N} controls, in whom {np.mean(upper(C) < 0):.0%} of the correlations are negative. "
    f"The {len(everyone.subjects) - N} people with autism served to design a method further down, "
    "so they take no part in testing it."
)
page.figure(
    plots.heatmaps({"One subject": C[0], "Mean": C.mean(axis=0)}, shared_scale=True),
    "functional-networks",
    numbers=pd.DataFrame({"region": signed.regions, "mean correlation": C.mean(axis=(0, 1))}),
    caption="**Functional networks of ABIDE's controls.** The mean keeps the blocks of a subject's "
    "network, and loses nearly all of its negative edges.",
    alt="Two correlation matrices: a mottled one with red and blue, and a smooth red one.",
)

# %% [markdown]
# ## Three means of correlations
#
# The plain **mean** treats a step from 0.1 to 0.2 like one from 0.8 to 0.9. But chance moves a strong
# correlation much less than a weak one. Fisher's transformation $z = \operatorname{atanh} r$ evens
# that out, and the **Fisher mean** averages on its scale:
#
# $$T_{ij} = \tanh\Big(\frac1N \sum_s \operatorname{atanh} C_{sij}\Big).$$

# %%
fisher = np.tanh(np.arctanh(C).mean(axis=0))
assert np.allclose(fisher, methods.FisherMean().fit(C).template_)

# %% [markdown]
# Both means take one edge at a time, yet the edges are not free. If region A follows B closely, and B
# follows C closely, then A must follow C. In algebra, a correlation matrix has no negative eigenvalue. The
# **Riemannian mean** {cite:p}`varoquaux2010` works with whole matrices. It is to them what the
# geometric mean is to positive numbers: the $G$ from which the subjects' log-ratios average to zero,
#
# $$L = \frac1N \sum_s \log\big(G^{-1/2} C_s G^{-1/2}\big) = 0 .$$
#
# A function of a symmetric matrix acts on its eigenvalues. To find $G$, start from the plain mean,
# and keep moving part of the way along $L$:
#
# $$G \leftarrow G^{1/2} \exp(t L)\, G^{1/2} .$$


# %%
def of_matrix(function, matrices):
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


few = C[:10] + np.eye(R)  # a study's networks have zero diagonals, so put the ones back
G = few.mean(axis=0)
for _ in range(15):
    root, inverse_root = of_matrix(np.sqrt, G), of_matrix(lambda x: x**-0.5, G)
    L = of_matrix(np.log, inverse_root @ few @ inverse_root).mean(axis=0)
    G = root @ of_matrix(np.exp, 0.75 * L) @ root

assert np.allclose(G, methods.RiemannianMean().fit(few).mean_, atol=1e-5)

# %% [markdown]
# The library takes Newton steps, which need fewer eigendecompositions, and rescales $G$ to a diagonal
# of ones. Its time grows as $N R^3$, against $N R^2$ for the other two.
#
# The logarithm needs eigenvalues above zero. Plain correlations of a short, filtered scan do not
# have them, so `load` shrinks each matrix a little towards the identity (Ledoit–Wolf shrinkage).
#
# Now compare all the methods that accept negative weights, on subjects they have not seen.

# %%
with_signs = cbtlib.compare(signed, beyond.FOR_SIGNED, "centeredness")

# %% tags=["hide-input"]
page.table(
    beyond.scoreboard(with_signs),
    "functional-signed",
    caption=f"**Templates of signed networks.** {beyond.KEY}",
)
mean_edge = {
    m: upper(with_signs.template(m)).mean() for m in ("Mean", "Fisher mean", "Riemannian mean")
}
page.say(
    f"{beyond.verdict(with_signs, 'typical')} The average edge is {mean_edge['Mean']:.2f} in the "
    f"mean, {mean_edge['Fisher mean']:.2f} in the Fisher mean and {mean_edge['Riemannian mean']:.2f} "
    "in the Riemannian mean. The last is the centre under another distance than the one scored here. "
    "Its usual job is to be the origin from which subjects' deviations are measured."
)

# %% [markdown]
# ## The survey's methods
#
# All eight need non-negative weights, and so do measures built on paths. The common remedy is to set
# negative correlations to zero. The two deep methods are slow at this size, so here every method gets
# one split: it is fitted to half of the controls, and scored on the other half.

# %%
everyone = cbtlib.load("abide-fmri", negative="zero")
positive = everyone[everyone.groups == "control"]
training, held_out = positive.networks[::2], positive.networks[1::2]

entrants = [method() for method in methods.ALL[:8]] + [methods.Mean()]
fits = evaluation.fit_templates([(entrant, training) for entrant in entrants])
templates = {entrant.label: fit for entrant, fit in zip(entrants, fits, strict=True)}

# %% tags=["hide-input"]
split = beyond.one_split(templates, training, held_out)
page.table(
    split.round(2),
    "functional-survey",
    caption="**The survey's methods on functional networks.** Distance to held-out controls, as the "
    "template comes and after rescaling it, and its correlation with the mean network.",
)
page.say(beyond.split_verdict(split))

# %% [markdown]
# ## Why DGN cannot represent a connectome
#
# DGN gives each region a point, and takes the distance between two points as their edge. Distances
# obey the triangle inequality:
#
# $$T_{ij} \le T_{ik} + T_{kj} .$$
#
# A morphological edge $|x_i - x_j|$ is itself a distance, so there the rule costs nothing. Now take
# two modules, with weights of 0.8 within and 0.1 between. Regions $i$ and $j$ of one module are both
# 0.1 from a region $k$ of the other, so they can be at most 0.2 apart. No amount of training can make
# that 0.8.

# %%
module = np.arange(8) // 4
within = upper(module[:, None] == module)
noise = np.random.default_rng(seed).uniform(-0.05, 0.05, size=(20, len(within)))
toy = from_upper(np.where(within, 0.8, 0.1) + noise)
learned = methods.DGN().fit(toy).template_

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"Mean": toy.mean(axis=0), "DGN": learned}, shared_scale=True),
    "functional-triangle",
    caption="**Two simulated modules.** DGN cannot have strong edges within the modules and weak "
    "ones between them.",
    alt="A matrix with two bright blocks, beside DGN's template, which has little contrast.",
)
page.say(
    f"DGN's edges average {upper(learned)[within].mean():.2f} within the modules and "
    f"{upper(learned)[~within].mean():.2f} between them."
)

# %% [markdown]
# The inequality would allow a ratio of two. DGN has a second handicap: it tells regions apart only by
# the weights on their edges, and here every region has nearly the same ones. Exercise 1 counts the
# broken triangles in real networks.
#
# ## A template with a subject's weights
#
# The mean has a fault of its own: it blurs. Each subject has absent edges and very strong ones, but
# in different places, so the mean has neither. Shortest paths run along strong edges, and so the mean
# is less efficient than the subjects whom it stands for.
#
# The **rank-matched** template is this book's remedy. It borrows quantile normalisation from
# genomics {cite:p}`bolstad2003`:
#
# 1. Sort each subject's weights. Let $q_k$ be the median over subjects of the $k$-th smallest.
# 2. Give the weight $q_k$ to the edge whose mean is $k$-th smallest.

# %%
edges = upper(training[..., 0])
q = np.median(np.sort(edges, axis=1), axis=0)
rank = edges.mean(axis=0).argsort().argsort()
matched = from_upper(q[rank])
assert np.allclose(matched, methods.RankMatched().fit(training).template_)

# %% [markdown]
# This has a side effect. A region whose edges are all weak on average now receives mostly zeros, so
# weak regions get weaker and strong ones stronger. With `balance=True`, the edges are ranked by
# $a_i a_j \bar C_{ij}$, where $\bar C$ is the mean. Each factor $a_i$ is raised or lowered, over 30
# rounds, until region $i$ has its usual share of the total strength. The weights are still the $q_k$.

# %%
balanced = methods.RankMatched(balance=True).fit(training).template_

# %% tags=["hide-input"]
usual = metrics.strength(held_out[..., 0]).mean(axis=0)
percentiles = np.linspace(0, 100, 51)
fig, (left, right) = plots.panels(1, 2, height=3.1)
sorted_weights = np.percentile(upper(held_out[..., 0]), percentiles, axis=1)
left.plot(percentiles, np.median(sorted_weights, axis=1), "k", lw=3, label="Held-out subjects")
right.axline((usual.mean(), usual.mean()), slope=1, color="k")
for name, template in {"Mean": templates["Mean"], "Rank-matched": matched}.items():
    weights = np.percentile(upper(template), percentiles)
    left.plot(percentiles, weights, color=plots.colour(name), label=name)
right.plot(
    usual,
    metrics.strength(matched),
    "o",
    ms=4,
    color=plots.colour("Rank-matched"),
    label="Rank-matched",
)
right.plot(usual, metrics.strength(balanced), "+", color="#CC6677", label="Balanced")
left.set(xlabel="percentile of the edges", ylabel="weight")
right.set(xlabel="region's strength in held-out subjects", ylabel="strength in the template")
left.legend()
right.legend()
page.figure(
    fig,
    "functional-matching",
    caption="**What rank matching changes.** Left: it restores the weak and strong edges that the "
    "mean loses. Right: it exaggerates the differences between regions, unless it is balanced.",
    alt="Sorted weights of subjects and templates, and regions' strengths against the held-out ones.",
)

# %% [markdown]
# We chose the balancing on other people. Here is its test: five folds of the controls, against every
# method but the two deep ones. To save time, the centralities are strength, eigenvector and
# betweenness only.

# %%
result = cbtlib.compare(positive, beyond.FOR_FUNCTIONAL, beyond.CRITERIA, settings=beyond.SETTINGS)

# %% tags=["hide-input"]
board = beyond.scoreboard(result)
page.table(
    board,
    "functional-scores",
    caption=f"**Templates of non-negative functional networks.** {beyond.KEY}",
)
score = beyond.scores(result)
mean, plain, mended = (
    score.loc[name] for name in ("Mean", "Rank-matched", "Rank-matched, balanced")
)
page.say(
    f"Rank matching takes the error in efficiency from the mean's {mean.efficiency:.1f} % to "
    f"{plain.efficiency:.1f} %, and that in density from {mean.density:.1f} points to "
    f"{plain.density:.1f}. Its regions' centralities diverge {plain.regions / mean.regions:.1f} times "
    f"as much as the mean's. With balancing that factor is {mended.regions / mean.regions:.1f}, and the "
    f"error in efficiency {mended.efficiency:.1f} %. The price is distance: "
    f"{plain.typical / mean.typical - 1:.0%} more than the mean's without balancing, and "
    f"{mended.typical / mean.typical - 1:.0%} more with it."
    + " Five folds are too few to be sure of the gain in efficiency: the table calls it a tie."
    * board.loc["Mean", beyond.HEADINGS["efficiency"]].endswith("★")
)

# %% [markdown]
# Some such price cannot be avoided. An average is near everyone *because* it hedges on each edge. A
# template that commits to a subject's extremes will put some of them in the wrong place.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# - **What is not a correlation is refused.** Both correlation means need weights strictly between −1
#   and 1. Matrices that are already Fisher's $z$ want the plain mean.
# - **Nothing is repaired silently.** The Riemannian mean names a matrix that is not positive
#   definite, as thresholded matrices often are not.
# - **Edges with equal means** share the average of their rank-matched weights, so the order of the
#   regions does not matter.
# - **The global signal was not removed** from these scans. Removing it makes many more correlations
#   negative, and the results might then differ.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (code).** Write `broken_share(network)`: the share of edges $(i, j)$ that are larger
# than $T_{ik} + T_{kj}$ for some $k$, by more than $10^{-9}$.


# %% tags=["solution"]
def broken_share(network):
    """The share of a non-negative network's edges that break a triangle inequality."""
    # BEGIN SOLUTION
    least_detour = (network[:, :, None] + network[None, :, :]).min(axis=1)
    return np.mean(upper(network > least_detour + 1e-9))
    # END SOLUTION


# %% tags=["check"]
assert broken_share(from_upper(np.array([1.0, 1, 2]))) == 0, "A tie does not break the rule."
assert np.isclose(broken_share(from_upper(np.array([1.0, 1, 3]))), 1 / 3), (
    "Count each edge once, and leave out the diagonal."
)
assert np.isclose(broken_share(toy[0]), within.mean()), (
    "One short detour is enough to break an edge."
)

# %% tags=["solution"]
shapes = cbtlib.simulate(n_subjects=5, random_state=seed).networks[0, :, :, 0]
page.say(
    f"The rule is broken by {broken_share(shapes):.0%} of the edges of a simulated morphological "
    f"network, by {broken_share(training[0, :, :, 0]):.0%} of one control's, and by "
    f"{broken_share(templates['Mean']):.0%} of their mean's."
)

# %% [markdown]
# **Exercise 2 (predict).** One subject has a correlation of 0.99 on some edge, and nine have 0.2. Is
# the Fisher mean above or below the plain mean? What does that imply for a scan with an artefact?

# %% tags=["solution"]
r = np.array([0.99] + [0.2] * 9)
page.say(
    f"Above: {np.tanh(np.arctanh(r).mean()):.2f} against {r.mean():.2f}. The transformation has no "
    "bound, so one scan with spuriously high correlations, as after head motion, counts for more."
)

# %% [markdown]
# ## Summary
#
# Correlations can be averaged edge by edge, on Fisher's scale, or as whole matrices. DGN's edges are
# distances, which a modular network's are not. Rank matching gives up some closeness for a subject's
# weights, and balancing keeps the regions' strengths. [The advice](advice.ipynb) says which to use.
