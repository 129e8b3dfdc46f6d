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
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.evaluation.advice import credited
from cbtlib.report import beyond

mice = cbtlib.load("mice")
study = mice[np.isin(mice.groups, ["B6", "BTBR"])]
strains = {name: study.networks[study.groups == name] for name in ("B6", "BTBR")}
edges = upper(strains["B6"][..., 0])  # a row for each mouse

# %% tags=["hide-input"]
page.say(
    f"The cohort has {len(edges)} mice from each of four strains, with "
    f"{len(mice.regions)} regions: the left half of the brain, then the right. We use the common "
    "laboratory strain B6, and BTBR, which is born without a corpus callosum, the main bridge between "
    "the halves. The other two strains served to design the rank-matched template."
)

# %% [markdown]
# ## The mean is too dense
#
# A network's *density* is the share of region pairs that have an edge. The mean has an edge wherever
# *any* subject has one, so its density can only grow as subjects are added.

# %%
density = pd.DataFrame(
    [
        {
            "mice": n,
            "Mean": np.mean(edges[:n].mean(axis=0) > 0),
            "Typical mouse": np.median(np.mean(edges[:n] > 0, axis=1)),
        }
        for n in range(1, len(edges) + 1)
    ]
)

# %% tags=["hide-input"]
fig, (left, right) = plots.panels(1, 2)
left.plot(density.mice, 100 * density["Mean"], "o-", color=plots.colour("Mean"), label="Mean")
left.plot(density.mice, 100 * density["Typical mouse"], "k:", label="Typical mouse")
left.set(xlabel="mice averaged", ylabel="density, %", ylim=(0, 100))
left.legend()
by_count = pd.Series(edges.mean(axis=0)).groupby((edges > 0).sum(axis=0)).median().drop(0)
right.semilogy(by_count.index, by_count, "o-", color=plots.colour("Mean"))
right.set(xlabel="mice that have the edge", ylabel="median weight in the mean")
page.figure(
    fig,
    "structural-density",
    caption="**Averaging adds edges.** Left: the mean of B6 mice grows denser than any mouse. Right: "
    "the edges that few mice have are faint.",
    alt="Density rising with the number of mice, and edge weight rising steeply with prevalence.",
)

# %% [markdown]
# The added edges are faint, so they hardly change the distance to a subject. They do change every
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
prevalence = np.mean(edges > 0, axis=0)
consensus = from_upper(edges.mean(axis=0) * (prevalence >= 0.6))
assert np.allclose(consensus, methods.Consensus(share=0.6).fit(strains["B6"]).template_)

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

by_prevalence = methods.Consensus().fit(simulated).template_
by_length = methods.Consensus("length", coordinates=coordinates).fit(simulated).template_

# %% tags=["hide-input"]
kept = {
    "Subjects": (lengths[present.nonzero()[1]], "k", "-"),
    "By prevalence": (lengths[upper(by_prevalence) > 0], plots.colour("Consensus"), "-"),
    "By length": (lengths[upper(by_length) > 0], plots.colour("Consensus"), ":"),
}
fig, ax = plots.panels(width=4.5)
steps = np.arange(0, 141, 5)
for name, (values, colour, line) in kept.items():
    shorter = 100 * np.mean(values[:, None] <= steps, axis=0)
    ax.plot(steps, shorter, line, color=colour, lw=1 if name == "Subjects" else 3, label=name)
ax.set(xlabel="length, mm", ylabel="edges up to that length, %")
ax.legend()
page.figure(
    fig,
    "structural-lengths",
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
result = cbtlib.compare(study, beyond.FOR_STRUCTURAL, beyond.CRITERIA, 4, settings=beyond.SETTINGS)

# %% tags=["hide-input"]
page.table(
    beyond.scoreboard(result),
    "structural-scores",
    caption=f"**Templates of tractography, averaged over two strains.** {beyond.KEY} With so few "
    "mice, ties are common.",
)
score = beyond.scores(result, by=("group",))
ours = score.xs("Rank-matched", level="method")
excess = ours.typical / score.typical.groupby("group").min() - 1
rows = evaluation.fold_means(result.global_topology).query(
    "measure == 'density' and scaling == 'as is'"
)
offset = (100 * (rows.value - rows.truth).abs()).groupby(rows.method).agg(list)
met = excess.max() <= 0.03 and max(offset["Rank-matched"]) <= 2
page.say(
    "Our goal for the rank-matched template was to come within 3 % of the best distance, and within 2 "
    f"points of the subjects' density. It is {'met' if met else 'not met'}. In the two strains, its "
    f"distance is {page.span(excess, '.1%')} above the best. Over all folds, its density is "
    f"{page.span(offset['Rank-matched'], '.1f')} points from that of the held-out mice, against "
    f"{page.span(offset['Mean'], '.1f')} for the mean. Fold by fold, as in the table, the error is "
    f"{page.span(ours.density, '.1f')} points, because two mice are a noisy standard."
)

# %% [markdown]
# ## The survey's methods
#
# Now every method gets one split. It is fitted to four mice of each strain, and scored on the others.

# %%
entrants = [method() for method in (*methods.ALL, methods.Consensus, methods.RankMatched)]
templates = {}
for name, networks in strains.items():
    fits = evaluation.fit_templates([(entrant, networks[::2]) for entrant in entrants])
    templates[name] = {entrant.label: fit for entrant, fit in zip(entrants, fits, strict=True)}

# %% tags=["hide-input"]
shown = [entrant.label for entrant in entrants[:9]]
splits = [
    beyond.one_split({m: templates[name][m] for m in shown}, networks[::2], networks[1::2])
    for name, networks in strains.items()
]
split = (splits[0] + splits[1]) / 2
page.table(
    (split / [1000, 1000, 1]).round(2),
    "structural-survey",
    caption="**The survey's methods on tractography, averaged over two strains.** Distance to held-out "
    "mice in thousands of streamlines, as the template comes and after rescaling it, and its "
    "correlation with the mean network.",
)
page.say(beyond.split_verdict(split))

# %% [markdown]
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


ranks = pd.DataFrame(
    {m: callosum_ranks(b6, templates["BTBR"][m]) for m, b6 in templates["B6"].items()}
)

# %% [markdown]
# Before trusting that score, try it where there is nothing to find: between two halves of B6.

# %%
halves = [strains["B6"][start::2, :, :, 0].mean(axis=0) for start in (0, 1)]
null_ranks = callosum_ranks(*halves)

# %% tags=["hide-input"]
page.say(
    f"The two regions rank {page.listing(sorted(null_ranks))} of {len(study.regions)}, with no "
    "difference between the groups at all."
)

# %% [markdown]
# Large counts vary by large amounts, so the score favours regions with many streamlines. A top rank
# can then mean no more than that a template kept its hubs. So we add a stricter question: *how much*
# of the callosum is gone? Divide its strength in the BTBR template by that in the B6 template, and
# compare with the same ratio in the held-out mice.

# %%
is_callosum = np.isin(study.regions, callosum)


def remaining(b6, btbr):
    return 100 * btbr[is_callosum].sum() / b6[is_callosum].sum()


left_over = pd.Series({m: remaining(b6, templates["BTBR"][m]) for m, b6 in templates["B6"].items()})
truth = remaining(*(networks[1::2].mean(axis=0) for networks in strains.values()))

# %% tags=["hide-input"]
worst = ranks.max()
fig, (left, right) = plots.panels(1, 2, height=3.8, sharey=True)
colours = [plots.colour(method) for method in worst.index]
left.scatter(worst, range(len(worst)), c=colours)
left.set_yticks(range(len(worst)), [credited(e.label, e.origin) for e in entrants])
left.set(xscale="log", xlabel="rank of the lower-placed side", ylim=(len(worst) - 0.5, -0.5))
left.set_xticks([2, 10, 30, 100, 300], [2, 10, 30, 100, 300])
right.scatter(left_over, range(len(worst)), c=colours)
right.axvline(truth, color="k")
right.axvline(100, color="k", linestyle=":")
right.set(xlabel="strength in BTBR, % of B6's", xlim=(0, None))
for ax in (left, right):
    ax.grid(axis="y")
page.figure(
    fig,
    "structural-callosum",
    numbers=ranks.T.assign(remaining=left_over, held_out=truth).rename_axis("method").reset_index(),
    caption="**Who finds the missing corpus callosum?** Left: the best possible rank is 2. Right: the "
    "solid line is the held-out mice, and the dotted one is no difference.",
    alt="For each method, the rank of the corpus callosum, and how much of it the BTBR template keeps.",
)
on_top, close = worst <= 2, (left_over - truth).abs() <= 10
page.say(
    f"In the held-out mice, BTBR's callosal regions keep {truth:.0f} % of B6's strength. The methods "
    "that rank them first and second, and also come within ten points of that figure, are "
    f"{page.listing(worst.index[on_top & close])}, at {page.span(left_over[on_top & close], '.0f')} %. "
    "The ranks are right but the amount is not for "
    f"{page.listing(worst.index[on_top & ~close])}, at {page.span(left_over[on_top & ~close], '.0f')} %. "
    f"Even the ranks are missed by {page.listing(worst.index[~on_top])}."
)

# %% [markdown]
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
    """Positions of the n most consistent columns of a (subjects, edges) table, in any order."""
    # BEGIN SOLUTION
    seen = np.flatnonzero(edges.any(axis=0))
    variation = edges[:, seen].std(axis=0) / edges[:, seen].mean(axis=0)
    return seen[np.argsort(variation)[:n]]
    # END SOLUTION


# %% tags=["check"]
example = np.array([[0, 1, 100, 0, 5], [0, 3, 110, 1, 6]])
assert 0 not in most_consistent(example, 2), "An edge that nobody has was chosen."
assert set(most_consistent(example, 2)) == {2, 4}, "Judge an edge's spread against its own size."
assert len(most_consistent(edges, 500)) == 500, "Return exactly n positions."

# %% tags=["solution"]
heaviest = np.argsort(edges.mean(axis=0))[-5000:]
page.say(
    f"Of B6's 5,000 most consistent edges, {np.isin(most_consistent(edges, 5000), heaviest).mean():.0%} "
    "are also among its 5,000 heaviest. Consistency and weight are related, but not the same."
)

# %% [markdown]
# **Exercise 2 (predict).** Every method that ends in cross-diffusion divides each row by its sum. What
# does that do to a region that has lost most of its streamlines?

# %% tags=["solution"]
b6, btbr = (templates[name]["Mean"] for name in strains)
shares = [template / template.sum(axis=1, keepdims=True) for template in (b6, btbr)]
page.say(
    f"It hides the loss. In the means, BTBR keeps {remaining(b6, btbr):.0f} % of the callosal strength; "
    f"with each row divided by its sum it keeps {remaining(*shares):.0f} %. Some of the loss returns when "
    "the matrix is made symmetric again, because other regions send the callosum a smaller share."
)

# %% [markdown]
# ## Summary
#
# A mean of sparse networks has too many edges. Consensus drops some, and rank matching keeps as many
# as a subject has. A missing tract is about the largest difference that two connectomes can show, so a
# method that loses it should not be trusted with subtler ones.
