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
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, methods, metrics, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation import purposes
from cbtlib.report import scoreboard

everyone = cbtlib.load("abide-fmri")
signed = everyone[everyone.groups == "control"]
C = signed.networks[..., 0]  # C[s] is the network of subject s
N, R, _ = C.shape

# %% [markdown]
# The cohort is ABIDE's NYU site, with 111 regions. We use its 92 controls, in whom 13 % of the
# correlations are negative. The 72 people with autism served to design a method further down, so
# they take no part in testing it.

# %% tags=["hide-input"]
assert (R, N, len(everyone.subjects) - N) == (111, 92, 72)
assert np.isclose(np.mean(upper(C) < 0), 0.13, atol=0.005)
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


few = C[:10] + np.eye(R)  # a study's diagonals are zero, so put the ones back
G = few.mean(axis=0)
for _ in range(15):
    root = of_matrix(np.sqrt, G)
    inverse_root = np.linalg.inv(root)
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
# `contest` runs `compare` with five folds, and returns each method's score and place.

# %%
with_signs = purposes.contest(signed, purposes.ENTRANTS["signed"])

# %% tags=["hide-input"]
page.table(
    scoreboard.table(with_signs),
    "functional-signed",
    numbers=with_signs,
    caption=f"**Templates of signed networks.** {scoreboard.KEY}",
)
starred = scoreboard.stars(with_signs).typical
distance = scoreboard.scores(with_signs).typical
assert set(starred.index[starred]) == {"Mean", "Fisher mean", "Geometric median"}
assert np.isclose(distance["Riemannian mean"] / distance["Mean"], 1.02, atol=0.005)

# %% [markdown]
# The plain mean is as near to new subjects as any: it ties with the Fisher mean and the geometric
# median. The Riemannian mean lies 2 % further out, because it is the centre under another distance
# than the one scored here. Its usual job is to be the origin from which subjects' deviations are
# measured.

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

entrants = [method() for method in methods.ALL if method.origin == "survey"]
entrants.append(methods.Mean())
fits = evaluation.fit_templates([(entrant, training) for entrant in entrants])
templates = {e.label: fit for e, fit in zip(entrants, fits, strict=True)}
split = purposes.one_split(templates, training, held_out)

# %% tags=["hide-input"]
page.table(
    split.round(2),
    "functional-survey",
    caption="**The survey's methods on functional networks.** Distance to held-out controls, as the "
    "template comes and after rescaling it, and its correlation with the mean network.",
)
times_as_far = split.Rescaled.drop("Mean") / split.Rescaled["Mean"]
assert (times_as_far > 1).all() and times_as_far.idxmin() == "MVCF-Net"
assert np.isclose(times_as_far["MVCF-Net"], 1.03, atol=0.005)
assert times_as_far.idxmax() == "DGN" and np.isclose(times_as_far["DGN"], 1.4, atol=0.05)
assert split.Correlation["DGN"] < 0 and split.Correlation.drop("DGN").min() > 0.5

# %% [markdown]
# Here the survey's order turns over. Correlations are similarities, which is what cross-diffusion was
# made for, and the six methods that use it all find the pattern of the mean. Rescaled, the best of
# them, MVCF-Net, lies only 3 % further from new subjects than the mean does. DGN, the survey's winner,
# comes last: it lies 1.4 times as far, and its edges run *against* the mean's.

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
rng = np.random.default_rng(seed)
noise = rng.uniform(-0.05, 0.05, size=(20, len(within)))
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
contrast = upper(learned)[within].mean() / upper(learned)[~within].mean()
assert contrast < 1.8, "With this seed, DGN comes close to the ratio that the inequality allows."

# %% [markdown]
# In the data, edges within a module are eight times as strong as the others. The inequality would allow
# a ratio of two, and DGN falls short even of that. It has a second handicap: it tells regions apart only by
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

percentiles = pd.Index(range(0, 101, 2), name="percentile of the edges")
of_subjects = np.percentile(upper(held_out[..., 0]), percentiles, axis=1)
weights = pd.DataFrame(index=percentiles)
weights["Held-out subjects"] = np.median(of_subjects, axis=1)
weights["Mean"] = np.percentile(upper(templates["Mean"]), percentiles)
weights["Rank-matched"] = np.percentile(upper(matched), percentiles)

usual = metrics.strength(held_out[..., 0]).mean(axis=0)
strengths = pd.DataFrame(index=usual)
strengths["Rank-matched"] = metrics.strength(matched)
strengths["Balanced"] = metrics.strength(balanced)

fig, (left, right) = plots.panels(1, 2, height=3.1)
green = plots.colour("Rank-matched")
sns.lineplot(weights, palette=["black", "0.55", green], ax=left)
sns.scatterplot(strengths, palette=[green, "#CC6677"], s=18, ax=right)
right.axline((usual.mean(), usual.mean()), slope=1, color="black")
left.set(ylabel="weight")
right.set(xlabel="strength in held-out subjects", ylabel="in the template")
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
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
places = purposes.contest(positive, purposes.ENTRANTS["functional"])

# %% tags=["hide-input"]
page.table(
    scoreboard.table(places),
    "functional-scores",
    numbers=places,
    caption=f"**Templates of non-negative functional networks.** {scoreboard.KEY}",
)
score = scoreboard.scores(places).loc[["Mean", "Rank-matched", "Rank-matched, balanced"]]
against_mean = (score / score.loc["Mean"]).drop("Mean")
assert np.allclose(score.efficiency, [14, 5, 5], atol=0.5)
assert np.allclose(score.density, [13, 3, 3], atol=0.5)
assert np.allclose(against_mean.regions, [4, 0.7], atol=0.1)
assert np.allclose(against_mean.typical, [1.11, 1.15], atol=0.005)

# %% [markdown]
# Rank matching does what it was made for. It cuts the mean's error in efficiency from 14 % to 5 %, and
# its error in density from 13 points to 3. Without balancing, the regions' centralities are four times
# as far off as the mean's; with balancing they are nearer than the mean's. The price is distance, which
# grows by 11 % without balancing and by 15 % with it.
#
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
    """The share of the edges that break a triangle inequality."""
    # BEGIN SOLUTION
    least_detour = (network[:, :, None] + network[None, :, :]).min(axis=1)
    return np.mean(upper(network > least_detour + 1e-9))
    # END SOLUTION


# %% tags=["check"]
tied = from_upper(np.array([1.0, 1, 2]))
broken = from_upper(np.array([1.0, 1, 3]))
assert broken_share(tied) == 0, "A tie does not break the rule."
assert broken_share(toy[0]) > 0, "One short detour is enough to break an edge."
assert np.isclose(broken_share(broken), 1 / 3), "Count each edge once."

# %% [markdown] tags=["solution"]
# No edge of a morphological network breaks the rule. In one control's functional network 90 % do, and
# in the controls' mean 62 %.

# %% tags=["solution"]
shapes = cbtlib.simulate(n_subjects=5, random_state=seed).networks[0, :, :, 0]
assert broken_share(shapes) == 0
assert np.isclose(broken_share(training[0, :, :, 0]), 0.90, atol=0.006)
assert np.isclose(broken_share(templates["Mean"]), 0.62, atol=0.006)

# %% [markdown]
# **Exercise 2 (predict).** One subject has a correlation of 0.99 on some edge, and nine have 0.2. Is
# the Fisher mean above or below the plain mean? What does that imply for a scan with an artefact?

# %% [markdown] tags=["solution"]
# Above: 0.42 against 0.28. The transformation has no bound, so one scan with spuriously high
# correlations, as after head motion, counts for more.

# %% tags=["solution"]
r = np.array([0.99] + [0.2] * 9)
assert np.isclose(np.tanh(np.arctanh(r).mean()), 0.42, atol=0.005)
assert np.isclose(r.mean(), 0.28, atol=0.005)

# %% [markdown]
# ## Summary
#
# Correlations can be averaged edge by edge, on Fisher's scale, or as whole matrices. DGN's edges are
# distances, which a modular network's are not. Rank matching gives up some closeness for a subject's
# weights, and balancing keeps the regions' strengths. [The advice](advice.ipynb) says which to use.
