# %% [markdown]
# # MGN-Net, and the methods that came later
#
# A template can lie near every subject and still be wired unlike any of them. [DGN](dgn.ipynb) is
# trained on distance alone, so nothing asks it to get the hubs right. Its successor, the *multi-view
# graph normaliser network* {cite:p}`gurbuz2021`, adds one term to the loss that does ask. The survey
# does not compare it, so it is no rival in the survey's claims.
#
# **After this chapter you can**
#
# - measure how differently two networks spread their strength over the regions;
# - say what MGN-Net's extra term buys, what it costs, and where it must stop;
# - place a later method by the question that it answers.
#
# Allow 30 minutes. You need [DGN](dgn.ipynb).

# %% tags=["parameters"]
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import distances_to, views_first
from cbtlib.evaluation import fit_templates

study = cbtlib.simulate(n_subjects=(64, 0), random_state=seed)
networks, held_out = study.networks[:24], study.networks[24:]
N, R, _, V = networks.shape

fitted = methods.MGNNet().fit(networks)
T = fitted.template_
(dgn,) = fit_templates([(methods.DGN(), networks)])
mean_network = networks.mean(axis=(0, 3))

# %% [markdown]
# ## The method in outline
#
# The layers, the subject templates $T_s$ and the final median are DGN's. Only the training differs.

# %% tags=["hide-input"]
z = fitted.embeddings_[0]
one_template = np.abs(z[:, None] - z).sum(axis=-1)
page.figure(
    plots.diagram(
        [
            ("Views $A_{sv}$", np.moveaxis(networks[0], -1, 0)),
            ("Subject\ntemplate $T_s$", one_template),
            ("Profile $p_s$", one_template.sum(axis=1)),
            ("Template $T$", T),
        ],
        arrows=["as in\nDGN", "1. row\nsums", "2. compare,\n3. train"],
    ),
    "mgnnet-steps",
    numbers=pd.DataFrame({"region": study.regions, "strength": one_template.sum(axis=1)}),
    caption="**The steps of MGN-Net.** The subjects are simulated. The profile enters the loss only: "
    "the template is still the median of the subject templates.",
    alt="A subject's views become a matrix, whose row sums are drawn as bars, and then the template.",
)

# %% [markdown]
# ## Step 1: turn a network into a profile
#
# A region's *strength* is the sum of its edges. Divide the strengths by their total, and they become a
# distribution over the regions, which we call the network's *profile*:
#
# $$p_s(i) = \frac{\sum_j T_s(i,j)}{\sum_{k,j} T_s(k,j)}.$$
#
# A profile ignores the size of the weights, and says only which regions carry them. Each view has its
# own profile $q_v$, which is that of its mean over the sampled subjects.


# %%
def profile(network):
    """(regions, regions) to (regions,)."""
    return network.sum(axis=1) / network.sum()


def view_profiles(subjects):
    """(subjects, regions, regions, views) to (views, regions)."""
    view_means = views_first(subjects).mean(axis=0)
    return np.array([profile(mean) for mean in view_means])


q = view_profiles(networks)

# %% tags=["hide-input"]
order = q.mean(axis=0).argsort()
fig, ax = plots.panels(height=6)
regions = np.take(study.regions, order)
ax.hlines(regions, q.min(axis=0)[order], q.max(axis=0)[order], color="0.85", linewidth=5)
ax.plot(q.mean(axis=0)[order], regions, "k|", label="mean of the views' profiles")
for name, template, marker in [("DGN", dgn, "x"), ("MGN-Net", T, "o")]:
    ax.plot(profile(template)[order], regions, marker, color=plots.colour(name), label=name, ms=4)
ax.set(xlabel="share of the total strength", ylim=(-1, R))
ax.legend(loc="lower right")
page.figure(
    fig,
    "mgnnet-profiles",
    caption="**Two templates' profiles.** Each grey bar spans the profiles of the simulated subjects' "
    "views. The views disagree, so no template can match them all.",
    alt="For each region, a grey range over the views with marks for their mean, DGN and MGN-Net.",
)

# %% [markdown]
# ## Step 2: compare the profiles
#
# The Kullback–Leibler divergence, $\mathrm{KL}(p \Vert q) = \sum_i p(i) \log_2 \frac{p(i)}{q(i)}$, is zero
# for equal distributions and positive otherwise. It is not symmetric, so MGN-Net adds both directions.
# Summed over the views, that is
#
# $$K_s = \sum_v \sum_i \big(p_s(i) - q_v(i)\big) \log_2 \frac{p_s(i)}{q_v(i)}.$$


# %%
def divergence(p, q):
    """A profile's divergence from those of the views, in bits."""
    return ((p - q) * np.log2(p / q)).sum()


before, after = divergence(profile(dgn), q), divergence(profile(T), q)
print(f"DGN: {before:.3f} bits. MGN-Net: {after:.3f} bits.")

# %% tags=["hide-input"]
assert after < before, "With this seed, MGN-Net's profile is no better than DGN's."

# %% [markdown]
# MGN-Net's template has the smaller divergence on the training subjects, as it was trained to.
#
# ## Step 3: train on both
#
# Let $D_s$ be DGN's weighted distance $\lVert T_s - A_{s'v} \rVert_F / \mu_v$, averaged over the views
# and the sampled subjects $s'$. MGN-Net minimises
#
# $$L = \frac1N \sum_s \big(D_s + \beta K_s\big), \qquad \beta = 25.$$
#
# When the sample is everyone, nothing in $L$ is random and we can check it. The library sums the
# distances, as it does for DGN, so its loss is $NV$ times this one. Adam's steps ignore such a factor.

# %%
everyone = methods.MGNNet(n_samples=N, max_epochs=5).fit(networks)
mu = networks.sum(axis=(0, 1, 2)) / (N * R * (R - 1))
Z = everyone.embeddings_  # a point for each subject and region
T_s = np.abs(Z[:, :, None] - Z[:, None]).sum(axis=-1)
D = np.mean([distances_to(M, networks) / mu for M in T_s])
K = np.mean([divergence(profile(M), q) for M in T_s])

library = everyone.loss_history_[everyone.best_epoch_] / (N * V)
assert np.isclose(D + 25 * K, library), "The losses differ."
print(f"By hand: {D + 25 * K:.2f}. In the library: {library:.2f}.")

# %% [markdown]
# ## What $\beta$ does
#
# `methods.MGNNet(beta=25)` takes all of DGN's parameters too. We vary $\beta$, with two seeds each, and
# score every template on the held-out subjects.

# %%
settings = [(beta, state) for beta in (0, 5, 25, 100, 400) for state in (0, 1)]
models = [methods.MGNNet(beta=b, random_state=s) for b, s in settings]
templates = fit_templates([(model, networks) for model in models])


def scores(template):
    return {
        "distance": distances_to(template, held_out).mean(),
        "divergence": divergence(profile(template), view_profiles(held_out)),
    }


sweep = pd.DataFrame(settings, columns=["beta", "seed"])
sweep = sweep.join(pd.DataFrame([scores(t) for t in templates]))

fig, axes = plots.panels(1, 2)
colour = plots.colour("MGN-Net")
for ax, name in zip(axes, ["distance", "divergence"], strict=True):
    sns.stripplot(sweep, x="beta", y=name, color=colour, jitter=False, ax=ax)
    ax.axhline(scores(mean_network)[name], color="grey", linestyle=":")
    ax.set(xlabel=r"$\beta$", ylabel=f"held-out {name}")
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
page.figure(
    fig,
    "mgnnet-beta",
    numbers=sweep,
    caption="**The price of a better profile.** Each point is one training on simulated subjects, and "
    "the dotted lines mark the mean network. Divergence is in bits, and lower is better in both panels.",
    alt="As beta grows, the held-out distance rises slowly and the divergence falls and levels off.",
)
by_beta = sweep.groupby("beta").mean()
change = by_beta / by_beta.loc[0] - 1
another_seed = "This seed gives another trade-off than the text describes."
assert -0.2 < change.divergence[25] < -0.05 and change.distance[25] < 0.025, another_seed
assert change.divergence[25] - change.divergence[400] < 0.05, another_seed
assert change.distance[400] > change.distance[25], another_seed

# %% [markdown]
# The default is a good bargain. Against $\beta = 0$, it lowers the divergence by about a tenth, for
# about 1 % more distance. Beyond it the divergence hardly falls, while the distance goes on rising.
#
# ## Cost
#
# Row sums are cheap beside the filters, so an epoch costs about what DGN's does.
#
# ## Where it fails
#
# The new term aims at something that a plain average already has. Row sums are linear, so when the
# views have a common scale, the mean network's profile is the mean of the $q_v$.

# %%
rivals = {"Mean": mean_network, "MGN-Net": T, "DGN": dgn}
unseen = {name: scores(rival)["divergence"] for name, rival in rivals.items()}
print(pd.Series(unseen).round(3).to_string())

# %% tags=["hide-input"]
assert unseen["Mean"] < 1.01 * unseen["MGN-Net"] < unseen["DGN"], another_seed

# %% [markdown]
# On held-out subjects the mean network, with no training, has as good a profile as MGN-Net.
#
# Strength is also only one side of topology: the term says nothing about paths or communities. And
# every $T_s$ is still a table of distances between points, so MGN-Net shares DGN's limits. It cannot
# tell [mirror images](dgn.ipynb) apart, and it cannot represent a [connectome](structural.ipynb).
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The loss, $\beta = 25$, the sample of 10 and the learning rate of 0.0006 follow the authors' code. We
# depart from it as we do for [DGN](dgn.ipynb), and in these ways:
#
# - **Units.** The authors measure distance in the units of the view with the least mean weight, so their
#   $\beta$ is tied to the scale of their data. We divide by $\mu_v$, so $\beta$ means the same in any units.
#   The two agree when the least $\mu_v$ is 1.
# - **Stopping.** The released code picks its epoch by the distance to the test fold. We stop on a plateau
#   of the whole loss, new term included, between the template and the training subjects.
# - **Isolated regions.** Every strength gets $10^{-6}$ times the least $\mu_v$ added, so that no logarithm
#   is infinite.
#
# </div>
#
# ## A map of later methods
#
# These come from the same laboratory, and each changes one part of the question. We describe them from
# their authors' abstracts. `cbtlib` does not implement them. This book tests only the idea of one-shot
# learning, with a linear classifier, in [What is a template for?](uses.ipynb).
#
# | If you need | Method | Its idea |
# |---|---|---|
# | modules as well as regions | Dual-HINet {cite:p}`duran2022` | One graph network integrates regions, while a second learns clusters of regions and integrates those. |
# | a template over time | ReMI-Net {cite:p}`demirbilek2021` | A recurrent graph network takes first scans, and forecasts the template at later visits. |
# | data that stay at their hospitals | Fed-CBT {cite:p}`bayram2021` | Each site trains on its own subjects, and a server combines only the model weights. |
# | a classifier from few scans | One-shot learning {cite:p}`guvercin2021` | A graph network is trained on one template for each group, in place of its people. |
# | more training data | MultigraphGNet {cite:p}`pala2022` | A second network learns the way back, from a template to multi-view subjects. |
# | a template from time series | mCOCO {cite:p}`soussia2025` | A reservoir, which is a fixed recurrent network, turns each person's fMRI signals into a network before they are pooled. |
#
# To judge any of them, wrap it as in [Adding a method](adding_a_method.ipynb), and set it beside the
# [baselines](baselines.ipynb) on held-out subjects.
#
# ## Exercises
#
# **Exercise 1 (predict).** Multiply a template by 10. What happens to each of the two terms of the
# loss? Could you train on the new term alone?

# %% [markdown] tags=["solution"]
# The distance grows more than tenfold, and the divergence does not change. A profile fixes only $R - 1$
# numbers, so alone it would leave the template's size, and nearly all of its edges, undecided.

# %% tags=["solution"]
assert scores(10 * T)["distance"] > 10 * scores(T)["distance"]
assert np.isclose(scores(10 * T)["divergence"], scores(T)["divergence"])

# %% [markdown]
# **Exercise 2 (build it).** Show how little a profile pins down. Write `rewire(network)`: a copy with
# the same strengths, in which the edge between regions 1 and 2 is zero. You need to change only the
# edges among regions 1 to 4. (Their rows in Python are 0 to 3.)


# %% tags=["solution"]
def rewire(network):
    """The same strengths, with no edge between the first two regions."""
    # BEGIN SOLUTION
    changed = network.copy()
    for i, j, sign in [(0, 1, -1), (1, 2, 1), (2, 3, -1), (3, 0, 1)]:
        changed[i, j] = changed[j, i] = network[i, j] + sign * network[0, 1]
    return changed
    # END SOLUTION


# %% tags=["check"]
rewired = rewire(mean_network)
assert np.isclose(rewired[0, 1], 0), "Regions 1 and 2 are still joined."
assert np.allclose(rewired, rewired.T), "A network must be symmetric."
assert not rewired.diagonal().any(), "The diagonal holds no edges."
assert np.allclose(rewired.sum(axis=1), mean_network.sum(axis=1)), (
    "A strength has changed. What one edge loses, another must gain."
)

# %% [markdown] tags=["solution"]
# Go round the four regions, and in turn take weight from one edge and give it to the next. Every strength
# is kept, and so is the divergence. Only the distance term can notice such a change.

# %% tags=["solution"]
rewired = rewire(mean_network)
assert np.isclose(scores(rewired)["divergence"], unseen["Mean"])

# %% [markdown]
# **Exercise 3 (find the floor).** The views' profiles differ, so no template reaches a divergence of
# zero. Find the profile `best` with the least `divergence` from `q`. You can use `scipy.optimize.minimize` on
# free scores, with a softmax to make them a distribution. How much of the possible gain over DGN does
# MGN-Net take?

# %% tags=["solution"]
from scipy.optimize import minimize
from scipy.special import softmax

found = minimize(lambda x: divergence(softmax(x), q), np.zeros(R))  # SOLUTION
best = softmax(found.x)  # SOLUTION

# %% tags=["check"]
assert np.shape(best) == (R,), "`best` should hold one share for each region."
assert best.min() > 0, "The shares must be positive."
assert np.isclose(best.sum(), 1), "The shares must sum to one."
assert np.ptp((np.log(best / q) - q / best).sum(axis=0)) < 0.01, (
    "Moving a little strength between two regions would still help."
)

# %% [markdown] tags=["solution"]
# MGN-Net takes most of the possible gain. The floor comes from the views' disagreement alone; to go below
# it, [keep the views apart](fusing.ipynb).

# %% tags=["solution"]
floor = divergence(best, q)
taken = (before - after) / (before - floor)
print(f"The floor is {floor:.3f} bits. MGN-Net takes {taken:.0%} of the gain.")
assert taken > 0.5, "With this seed, MGN-Net takes less than half."

# %% [markdown]
# ## Summary and references
#
# MGN-Net is DGN with a second target: the share of the total strength that each region carries. It
# trades a little distance for a better profile, which the mean network has for free. Later methods
# change the question more than the answer: to modules, to time, or to data that cannot be pooled.
#
# The method is due to {cite:t}`gurbuz2021`, and builds on {cite:t}`gurbuz2020`.
