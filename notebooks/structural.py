# %% [markdown]
# # Structural networks
#
# Diffusion MRI shows the direction of nerve fibres. *Tractography* traces curves, called streamlines,
# along those directions, and an edge of a *structural* network counts the streamlines between two
# regions. Many pairs have none, and a few have a hundred thousand. This chapter asks what a template
# of such networks should keep, and then sets the methods a question with a known answer.
#
# **After this chapter you can**
#
# - say why a mean of sparse networks is too dense;
# - choose a template's edges by prevalence, consistency or length;
# - check a method against a fact of anatomy.
#
# The data are the mouse connectomes of {cite:t}`wang2020`.
# Allow 40 minutes. You need rank matching from [functional networks](functional.ipynb).

# %% tags=["parameters"]
seed = 0  # of the simulated example; the folds of the real cohort are fixed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.spatial.distance import pdist

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation import purposes
from cbtlib.report import scoreboard

mice = cbtlib.load("mice")
study = mice[np.isin(mice.groups, ["B6", "BTBR"])]
strains = {s: study.networks[study.groups == s] for s in ("B6", "BTBR")}
edges = upper(strains["B6"][..., 0])  # a row for each mouse

# %% tags=["hide-input"]
assert pd.Series(mice.groups).value_counts().tolist() == [8] * 4 and len(mice.regions) == 332

# %% [markdown]
# The cohort has 8 mice from each of four strains, with 332 regions: the left half of the brain, then
# the right. We use the common laboratory strain B6, and BTBR, which is born without a corpus callosum,
# the main bridge between the halves. The other two strains served to design the rank-matched template.
#
# ## The mean is too dense
#
# A network's *density* is the share of region pairs that have an edge. The mean has an edge wherever
# *any* subject has one, so its density can only grow as subjects are added.

# %%
has_edge = edges > 0
density = pd.DataFrame(index=pd.Index(range(1, 9), name="mice averaged"))
for n in density.index:
    density.loc[n, "Mean"] = 100 * has_edge[:n].any(axis=0).mean()
    density.loc[n, "Typical mouse"] = 100 * np.median(has_edge[:n].mean(axis=1))

weight = pd.Series(edges.mean(axis=0))
weight_by_count = weight.groupby(has_edge.sum(axis=0)).median().drop(0)

fig, (left, right) = plots.panels(1, 2)
grey = plots.colour("Mean")
sns.lineplot(density, palette=[grey, "black"], markers=True, ax=left)
sns.lineplot(weight_by_count, color=grey, marker="o", ax=right)
left.set(ylabel="density, %", ylim=(0, 100))
right.set(xlabel="mice that have the edge", ylabel="median weight in the mean")
right.set(yscale="log")
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
assert np.allclose(density.loc[8], [87, 70], atol=0.5)
page.figure(
    fig,
    "structural-density",
    caption="**Averaging adds edges.** Left: the mean of B6 mice grows denser than any mouse. Right: "
    "the edges that few mice have are faint.",
    alt="Density rising with the number of mice, and edge weight rising steeply with prevalence.",
)

# %% [markdown]
# A mouse has 70 % of all possible edges, and the mean of eight has 87 %. The added edges are faint, so
# they hardly change the distance to a subject. They do change every
# measure that counts edges, such as a region's number of neighbours.
#
# ## Consensus
#
# A **consensus** template keeps some edges at their mean weight and drops the rest. Two rules are
# common:
#
# - **Prevalence** {cite:p}`dereus2013` keeps the edges that most subjects have.
# - **Consistency** {cite:p}`roberts2017` keeps those whose weight varies least for its size, that is,
#   whose standard deviation over their mean is least.
#
# The first needs a threshold, and its authors suggest about 60 % of the subjects.

# %%
prevalence = has_edge.mean(axis=0)
consensus = from_upper(edges.mean(axis=0) * (prevalence >= 0.6))
library = methods.Consensus(share=0.6).fit(strains["B6"])
assert np.allclose(consensus, library.template_)

# %% [markdown]
# With no threshold, `Consensus()` keeps as many edges as the median subject has.
#
# Both rules have a bias. Tractography finds short tracts more reliably than long ones, so the kept
# edges are too short. The **length** rule {cite:p}`betzel2019` sorts all subjects' edges by length
# into as many bins as a subject has edges, and keeps the most prevalent edge of each bin. It needs the
# regions' coordinates, which this cohort lacks, so we simulate networks that favour short edges.

# %%
generator = np.random.default_rng(seed)
coordinates = generator.uniform(0, 100, size=(60, 3))
lengths = pdist(coordinates)
present = generator.random((30, len(lengths))) < np.exp(-lengths / 40)
simulated = from_upper(present * generator.lognormal(size=present.shape))

rules = {
    "By prevalence": methods.Consensus(),
    "By length": methods.Consensus("length", coordinates=coordinates),
}
kept = {"Subjects": lengths[present.nonzero()[1]]}
for name, rule in rules.items():
    kept[name] = lengths[upper(rule.fit(simulated).template_) > 0]

fig, ax = plots.panels(width=4.5)
palette = ["black", plots.colour("Consensus"), "#CC6677"]
sns.ecdfplot(kept, stat="percent", palette=palette, ax=ax)
ax.set(xlabel="length, mm", ylabel="edges up to that length, %")
plt.close(fig)

# %% tags=["hide-input"]
ax.lines[0].set_linewidth(5)  # the length rule, which the subjects' line would hide
mean_length = {name: found.mean() for name, found in kept.items()}
assert mean_length["By prevalence"] < 0.85 * mean_length["Subjects"]
assert np.isclose(mean_length["By length"], mean_length["Subjects"], rtol=0.05)
deciles = {name: np.percentile(found, range(0, 101, 10)) for name, found in kept.items()}
page.figure(
    fig,
    "structural-lengths",
    numbers=pd.DataFrame({"per cent": range(0, 101, 10), **deciles}),
    caption="**Edge lengths in simulated networks.** Prevalence drops the long edges, and the length "
    "rule keeps them.",
    alt="Cumulative edge lengths: the length rule follows the subjects, and prevalence rises sooner.",
)

# %% [markdown]
# ## Which template is like a new mouse?
#
# Four folds within each strain, so that six mice are fitted and two held out. The deep methods are too
# slow for that at this size; their turn comes below.

# %%
places = purposes.contest(study, purposes.ENTRANTS["structural"], n_folds=4)

# %% tags=["hide-input"]
page.table(
    scoreboard.table(places),
    "structural-scores",
    numbers=places,
    caption=f"**Templates of tractography, averaged over two strains.** {scoreboard.KEY}",
)
starred, score = scoreboard.stars(places), scoreboard.scores(places)
everywhere = set(starred.index[starred.all(axis="columns")])
assert everywhere == {"Consensus", "Consensus, by consistency", "Rank-matched"}
assert np.allclose(score.density[list(everywhere)], 2, atol=0.3)
assert starred.loc["Mean"].drop("density").all() and np.isclose(score.density["Mean"], 17, atol=0.5)

# %% [markdown]
# Both consensus rules and rank matching tie with the best on every score. The mean fails on density
# alone, where it is off by 17 points against their 2. With so few mice, ties are common.
#
# Our goal for the rank-matched template was to come within 3 % of the best distance, and within 2
# points of the subjects' density. Two held-out mice are a noisy standard of density, so for this we
# average the template's and the mice's over the folds before we subtract.

# %%
options = {"n_folds": 4, "settings": purposes.SETTINGS}
result = cbtlib.compare(study, "rank-matched", "global_topology", **options)
rows = evaluation.fold_means(result.global_topology)
rows = evaluation.select(rows, measure="density", scaling="as is")
points_off = 100 * (rows.value - rows.truth).abs()

# %% tags=["hide-input"]
distance = scoreboard.scores(places, by=["group"]).typical.unstack("group")
assert np.allclose(distance.loc["Rank-matched"] / distance.min(), 1.01, atol=0.004)
assert np.allclose(sorted(points_off), [1.0, 1.5], atol=0.06)

# %% [markdown]
# The goal is met. In both strains its distance is 1 % above the best, and its density is off by 1.0
# points in one and by 1.5 in the other.

# %% [markdown]
# ## The survey's methods
#
# Now every method gets one split. It is fitted to four mice of each strain, and scored on the others.

# %%
entrants = [method() for method in methods.ALL]
entrants += [methods.Consensus(), methods.RankMatched()]
names = [entrant.label for entrant in entrants]

templates, splits = {}, []
for strain, networks in strains.items():
    training, held_out = networks[::2], networks[1::2]
    fits = evaluation.fit_templates([(e, training) for e in entrants])
    templates[strain] = dict(zip(names, fits, strict=True))
    splits.append(purposes.one_split(templates[strain], training, held_out))
split = (splits[0] + splits[1]) / 2

# %% tags=["hide-input"]
survey = [entrant.label for entrant in entrants if entrant.origin == "survey"]
page.table(
    (split.loc[[*survey, "Mean"]] / [1000, 1000, 1]).round(2),
    "structural-survey",
    caption="**The survey's methods on tractography, averaged over two strains.** Distance to held-out "
    "mice in thousands of streamlines, as the template comes and after rescaling it, and its "
    "correlation with the mean network.",
)
assert (split.Rescaled[survey] > 3 * split.Rescaled["Mean"]).all()
assert np.isclose(split.Rescaled["DGN"] / split.Rescaled["Mean"], 4, atol=0.3)
assert np.isclose(split.Correlation["DGN"], 0.3, atol=0.1)

# %% [markdown]
# None of the eight suits tractography. Even rescaled, each lies more than three times as far from new
# mice as the mean does. DGN lies about four times as far, and correlates with the mean at about 0.3.
#
# The [triangle inequality](functional.ipynb) is even harder on DGN here. If two regions both lack an
# edge to some third, then as distances all three coincide, and the first two can have no edge either.
#
# ## A known answer
#
# Elsewhere in this book, real data have no answer key. Here there is one. The atlas has a region for
# the corpus callosum on each side, and BTBR mice lack it. A method that preserves differences between
# groups should put those two regions at the top. As in [the survey](biomarkers.ipynb), a region's
# score is its row sum in the absolute difference between two templates.

# %%
callosum = ["lh_Corpus_Callosum", "rh_Corpus_Callosum"]


def callosum_ranks(first, second):
    scores = pd.Series(np.abs(first - second).sum(axis=1), study.regions)
    return scores.rank(ascending=False, method="max")[callosum].astype(int)


pairs = {m: (templates["B6"][m], templates["BTBR"][m]) for m in names}
ranks = pd.DataFrame({m: callosum_ranks(*pair) for m, pair in pairs.items()})

# %% [markdown]
# Before trusting that score, try it where there is nothing to find: between two halves of B6.

# %%
halves = [strains["B6"][start::2, :, :, 0].mean(axis=0) for start in (0, 1)]
null_ranks = callosum_ranks(*halves)

# %% tags=["hide-input"]
assert sorted(null_ranks) == [1, 2]

# %% [markdown]
# The two regions rank first and second of 332, with no difference between the groups at all.
# Large counts vary by large amounts, so the score favours regions with many streamlines. A top rank
# can then mean no more than that a template kept its hubs. So we add a stricter question: *how much*
# of the callosum is gone? Divide its strength in the BTBR template by that in the B6 template, and
# compare with the same ratio in the held-out mice.

# %%
is_callosum = np.isin(study.regions, callosum)


def remaining(b6, btbr):
    return 100 * btbr[is_callosum].sum() / b6[is_callosum].sum()


found = pd.DataFrame({"method": names})
found["rank"] = ranks.max().to_numpy()
found["remaining"] = [remaining(*pairs[method]) for method in names]
truth = remaining(*[n[1::2].mean(axis=0) for n in strains.values()])

fig, (left, right) = plots.panels(1, 2, height=3.8, sharey=True)
palette = {method: plots.colour(method) for method in names}
dots = {"y": "method", "hue": "method", "palette": palette, "legend": False}
sns.scatterplot(found, x="rank", **dots, ax=left)
sns.scatterplot(found, x="remaining", **dots, ax=right)
left.set(xscale="log", xlabel="rank of the lower-placed side", ylabel="")
right.set(xlabel="strength in BTBR, % of B6's", xlim=(0, None))
right.axvline(truth, color="black")
right.axvline(100, color="black", linestyle=":")
plt.close(fig)

# %% tags=["hide-input"]
left.set_xticks([2, 10, 30, 100, 300], [2, 10, 30, 100, 300])
for ax in (left, right):
    ax.grid(axis="y")
page.figure(
    fig,
    "structural-callosum",
    numbers=found.join(ranks.T, on="method").assign(held_out=truth),
    caption="**Who finds the missing corpus callosum?** Left: the best possible rank is 2. Right: the "
    "solid line is the held-out mice, and the dotted one is no difference. Rank matching is ours.",
    alt="For each method, the rank of the corpus callosum, and how much of it the BTBR template keeps.",
)
by_method = found.set_index("method")
missed = ["SNF", "NAG-FS", "SM-netFusion", "netNorm"]
assert np.isclose(truth, 51, atol=0.6)
assert list(by_method.index[by_method["rank"] > 2]) == missed
assert np.allclose(by_method.remaining[["SCA", "MVCF-Net"]], 80, atol=2)
assert by_method.remaining.drop([*missed, "SCA", "MVCF-Net"]).between(45, 65).all()

# %% [markdown]
# In the held-out mice, BTBR's callosal regions keep 51 % of B6's strength. The simple templates, DGN
# and cMGI-Net rank the two regions first and second, and get the amount about right. None of the six
# methods that use cross-diffusion does both. SCA and MVCF-Net have the ranks, but keep 80 % of the
# strength, and the other four miss even the ranks. Exercise 2 shows why.
#
# An atlas region marks a place and not a tract, so its strength need not fall to zero when the tract
# is missing. Remember too that this is one split of sixteen mice.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# - **Weights are raw counts,** so the few largest edges dominate every distance. Load with
#   `log_weights=True` to let the faint ones count.
# - **A kept edge has its mean over all subjects,** those without it included.
# - **Ties in prevalence or consistency** go to the heavier edge.
# - **The length rule** keeps the subjects' mean density and not their median, as its authors do. Pass
#   `hemispheres` to bin the edges within and between the hemispheres apart, as they also do.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (code).** Write `most_consistent(edges, n)`: the positions of the `n` edges with the
# least standard deviation over mean. An edge that nobody has must never be among them.


# %% tags=["solution"]
def most_consistent(edges, n):
    """Positions of the n most consistent columns of (subjects, edges)."""
    # BEGIN SOLUTION
    seen = np.flatnonzero(edges.any(axis=0))
    variation = edges[:, seen].std(axis=0) / edges[:, seen].mean(axis=0)
    return seen[np.argsort(variation)[:n]]
    # END SOLUTION


# %% tags=["check"]
example = np.array([[0, 1, 100, 0, 5], [0, 3, 110, 1, 6]])
chosen = set(most_consistent(example, 2))
assert 0 not in chosen, "An edge that nobody has was chosen."
assert chosen == {2, 4}, "Judge an edge's spread against its own size."
assert len(most_consistent(edges, 500)) == 500, "Return exactly n positions."

# %% [markdown] tags=["solution"]
# Of B6's 5,000 most consistent edges, two thirds are also among its 5,000 heaviest. Consistency and
# weight are related, but not the same.

# %% tags=["solution"]
heaviest = np.argsort(edges.mean(axis=0))[-5000:]
overlap = np.isin(most_consistent(edges, 5000), heaviest).mean()
assert np.isclose(overlap, 2 / 3, atol=0.02)

# %% [markdown]
# **Exercise 2 (predict).** Every method that ends in cross-diffusion divides each row by its sum. What
# does that do to a region that has lost most of its streamlines?

# %% [markdown] tags=["solution"]
# It hides the loss. In the means, BTBR keeps 56 % of the callosal strength; with each row divided by its
# sum it keeps 100 %. Some of the loss returns when the matrix is made symmetric again, because other
# regions send the callosum a smaller share.

# %% tags=["solution"]
b6, btbr = (templates[name]["Mean"] for name in strains)
shares = [mean / mean.sum(axis=1, keepdims=True) for mean in (b6, btbr)]
assert np.isclose(remaining(b6, btbr), 56, atol=0.5)
assert np.isclose(remaining(*shares), 100)

# %% [markdown]
# ## Summary
#
# A mean of sparse networks has too many edges. Consensus drops some, and rank matching keeps as many
# as a subject has. A missing tract is about the largest difference that two connectomes can show, so a
# method that loses it should not be trusted with subtler ones.
