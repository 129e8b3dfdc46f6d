# %% [markdown]
# # Recovering a planted truth
#
# On a real cohort, nobody knows which regions truly differ, so a method's list can only be compared
# with another method's. On simulated subjects we can plant the answer and see who finds it. **All
# the data in this chapter are simulated.**
#
# After about 40 minutes you will be able to:
#
# - read the five criteria on a study whose truth is known;
# - say how large an effect, and how many subjects, a template needs to find the right regions;
# - explain why a ranking of regions, even one that replicates, can come from no effect at all;
# - predict what failed scans and unequal subtypes do to each method.

# %% tags=["parameters"]
n_jobs = 1

# %%
import numpy as np
import pandas as pd

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.evaluation import AS_IS, planted, select

# %% [markdown]
# ## What is planted
#
# The [simulator](networks.ipynb) draws each region's thickness, curvature, area and volume with
# realistic means and spreads, then builds networks as for real data. Each subject belongs to one of
# three subtypes. Groups A and B come from the same population, except that in B a few regions are
# raised, in every view, by an *effect* measured in that region's standard deviations.

# %%
study = cbtlib.load("simulated")
a, b = (methods.Mean().fit(study.networks[study.groups == g]).template_ for g in "AB")

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"Gap between the groups' mean networks": np.abs(a - b)}, study.regions),
    "planted-gap",
    caption=f"**A planted difference between simulated groups.** The planted regions are {page.listing(study.planted)}. A changed region "
    "shows as a bright row and column, and so touches every other region's row once.",
    alt="A heat map of edge differences between two groups, crossed by a few bright rows and columns.",
)

# %% [markdown]
# ## The whole comparison
#
# First we run the survey's protocol just as on the real cohorts: eleven methods, five folds, five criteria.

# %%
result = cbtlib.compare(study, criteria=evaluation.SURVEY_CRITERIA, n_jobs=n_jobs)

# %% tags=["hide-input"]
scores = evaluation.score_table(result)
summary = scores.pivot_table("score", ["family", "method"], "criterion", sort=False)
ranked = select(result.region_scores, scaling=AS_IS, region=list(study.planted))
on_top = ranked.assign(top=ranked["rank"] <= len(study.planted)).groupby(["family", "method"]).top
order = pd.MultiIndex.from_frame(scores[["family", "method"]].drop_duplicates())
summary = summary.assign(planted=on_top.sum()).loc[order]
page.table(
    summary.set_axis(
        ["Distance", "Overlap", "KL", "Efficiency", "Jaccard", "Found"], axis="columns"
    ),
    "planted-summary",
    caption="**The five criteria on a simulated study.** From the left: the scale-matched distance to "
    "held-out subjects; overlap with the MKL-SVM, in points above chance; divergence of the centralities; "
    "error in global efficiency, in per cent; and mean distance to the other methods. The last column "
    f"counts the planted regions among the method's top {len(study.planted)}.",
)
multi = summary.loc["multi-view"]
nearest, furthest = multi.centeredness.idxmin(), multi.centeredness.idxmax()
page.say(
    f"Among the multi-view templates, the scale-matched distance runs from {multi.centeredness.min():.1f} "
    f"({nearest}) to {multi.centeredness.max():.1f} ({furthest}). The first finds "
    f"{multi.planted[nearest]} of the {len(study.planted)} planted regions, and the second "
    f"{multi.planted[furthest]}."
)

# %% [markdown]
# Lying near the subjects and telling two groups apart are different jobs: a distortion that both
# groups' templates share can cancel in their difference. But one study is one throw of the dice, so
# we now repeat it.
#
# ## How often are the planted regions found?
#
# Each *draw* is a new study, with five planted regions picked at random. A method fits one template
# per group, without folds, and scores region $i$ by $\sum_j \lvert T_A(i,j) - T_B(i,j)\rvert$. We
# count the planted regions among its top five. A blind guess finds $5/34$ of them. The
# [MKL-SVM](biomarkers.ipynb), the survey's independent judge, takes the same test.
#
# To save time, a draw uses the same people at every effect size, so group A is fitted once. The two
# deep methods get only the first few draws, so their intervals are wider, and the MKL-SVM gets one
# split of each draw instead of its usual average over many.
# The survey's sum over
# folds would average away some of the noise in a trained method, which a single fit does not.

# %%
by_effect = [(60, 0), (60, 0.25), (60, 0.5), (60, 1)]  # subjects per group, effect
by_size = [(15, 0.5), (30, 0.5), (60, 0.5)]
designs = list(dict.fromkeys(by_effect + by_size))

deep = [methods.CMGINet, methods.DGN]
quick = [method for method in methods.ALL if method not in deep]
n_draws, n_deep_draws = 20, 10

found = pd.concat(
    [
        planted.recovery(quick, designs, n_draws, learner=True, n_jobs=n_jobs),
        planted.recovery(deep, designs, n_deep_draws, n_jobs=n_jobs),
    ]
)

# %% tags=["hide-input"]
ORDER = [method.label for method in methods.ALL] + ["MKL-SVM"]
rates = found[found.planted].groupby(["family", "method", "n_subjects", "effect"]).top
rates = rates.agg(["sum", "size"]).reset_index()
rates["value"] = 100 * rates["sum"] / rates["size"]
rates["low"], rates["high"] = 100 * np.array(planted.rate_interval(rates["sum"], rates["size"]))
rates = rates.rename(columns={"sum": "found", "size": "planted"})
chance = 100 * planted.N_PLANTED / len(study.regions)


def intervals(frames, label, lines, **limits):
    """A panel per frame: a point and an interval for each method, single-view above multi-view."""
    fig, axes = plots.panels(
        2, len(frames), 4.4, sharex=True, sharey="row", height_ratios=[7, 9], squeeze=False
    )
    for column, (title, frame) in zip(axes.T, frames.items(), strict=True):
        column[0].set_title(title)
        for ax, family in zip(column, ["single-view", "multi-view"], strict=True):
            rows = frame[frame.family == family].set_index("method")
            rows = rows.loc[[name for name in ORDER if name in rows.index]]
            colours = [plots.colour(name) for name in rows.index]
            ax.hlines(range(len(rows)), rows.low, rows.high, colors=colours)
            ax.scatter(rows.value, range(len(rows)), c=colours, s=18, zorder=3, clip_on=False)
            for x, style in zip(lines, [":", "--"], strict=False):
                ax.axvline(x, color="black", linestyle=style, linewidth=0.8)
            ax.set_yticks(range(len(rows)), rows.index)
            ax.set(ylim=(len(rows) - 0.4, -0.6), **limits)
    for ax, family in zip(axes[:, 0], ["Single-view", "Multi-view"], strict=True):
        ax.set_ylabel(family)
    fig.supxlabel(label, fontsize=9)
    return fig


def recovery_figure(frames, name, caption, alt):
    fig = intervals(frames, "Planted regions found (%)", [chance], xlim=(0, 100))
    page.figure(fig, name, numbers=pd.concat(frames.values()), caption=caption, alt=alt)


def rate(method, n_subjects, effect):
    where = {"family": "multi-view", "method": method, "n_subjects": n_subjects, "effect": effect}
    return select(rates, **where).value.item()


recovery_figure(
    {f"Effect {e}": select(rates, n_subjects=n, effect=e) for n, e in by_effect},
    "planted-effect",
    f"**Recovery against the size of the effect.** Simulated, 60 subjects per group; {n_draws} draws, or {n_deep_draws} for cMGI-Net and DGN. The "
    "dotted line is chance. Bars are Wilson 95% intervals, which treat a draw's five regions as independent.",
    "Recovery of the planted regions per method at four effect sizes, rising from chance as the effect grows.",
)

# %% tags=["hide-input"]
# Each method is set against the mean on the draws that both have.
hits = select(found, planted=True, family="multi-view", n_subjects=60, effect=[0.5, 1])
hits = 100 * hits.pivot_table("top", "draw", "method")
lead = hits.sub(hits.Mean, axis=0).mean().round(6).drop("Mean").sort_values(kind="stable")


def against_mean(points):
    side = "above" if points > 0 else "below"
    return (
        f"{abs(points):.0f} points {side} the mean" if abs(points) >= 2 else "level with the mean"
    )


page.say(
    f"With all views, the mean network finds {rate('Mean', 60, 0.5):.0f}% of the planted regions at an "
    f"effect of 0.5 and {rate('Mean', 60, 1):.0f}% at an effect of 1; the MKL-SVM finds "
    f"{rate('MKL-SVM', 60, 0.5):.0f}% and {rate('MKL-SVM', 60, 1):.0f}%. Over those two effects, and on "
    f"the same draws, the best of the others is {lead.index[-1]}, {against_mean(lead.iloc[-1])}, and "
    f"the worst is {lead.index[0]}, {against_mean(lead.iloc[0])}."
)

# %% [markdown]
# Now hold the effect at half a standard deviation and recruit fewer people. For scale, the survey's
# two groups of patients had 35 and 32.

# %% tags=["hide-input"]
recovery_figure(
    {f"{n} per group": select(rates, n_subjects=n, effect=e) for n, e in by_size},
    "planted-size",
    "**Recovery against the number of subjects.** Simulated, at an effect of 0.5. Compare the change between panels with the differences within one.",
    "Recovery of the planted regions per method at three sample sizes, rising with the number of subjects.",
)
page.say(
    f"The multi-view mean finds {rate('Mean', 15, 0.5):.0f}% with 15 subjects per group, "
    f"{rate('Mean', 30, 0.5):.0f}% with 30 and {rate('Mean', 60, 0.5):.0f}% with 60."
)

# %% [markdown]
# ## When nothing is planted
#
# At an effect of zero the groups come from one population, yet every method still names five
# regions. If those were random, each region would be named in $5/34$ of the draws.

# %% tags=["hide-input"]
null = select(found, effect=0)
named = 100 * null.pivot_table("top", ["family", "method"], "region")
named = named.loc[
    [(f, m) for f in ["single-view", "multi-view"] for m in ORDER if (f, m) in named.index],
    list(study.regions),
]
fig, ax = plots.panels(1, 1, height=7.5)
image = ax.imshow(named.T, vmin=0, vmax=100, aspect="auto")
ax.set_yticks(range(named.shape[1]), named.columns)
ax.set_xticks(range(len(named)), [plots.words(key) for key in named.index], rotation=90)
ax.axvline(len(named.loc["single-view"]) - 0.5, color="white")
fig.colorbar(image, label="Draws in which it is in the top five (%)")
page.figure(
    fig,
    "planted-null",
    numbers=named.reset_index(),
    caption="**Who is named when nothing is planted.** Simulated, with no group difference. Bright rows are regions that are named again "
    "and again. The columns of cMGI-Net and DGN rest on few draws.",
    alt="A heat map of how often each method names each region when nothing is planted; a few regions stand out.",
)

favourites = named.loc["single-view", "Mean"]
noise = study.networks[study.groups == "A"][..., study.single_view].std(axis=0).sum(axis=1)
link = np.corrcoef(noise, favourites)[0, 1]
lists = select(null, family="multi-view").pivot_table("top", ["draw", "region"], "method")
shared = 100 * lists.mul(lists["Mean"], axis=0).sum() / lists.sum()
assert link > 0.5, "In these draws the favourites are not the most variable regions."
assert shared["Geometric median"] > 2 * chance > shared["MKL-SVM"], (
    "These draws are too few to show it."
)
page.say(
    f"They are not random. The single-view mean names {favourites.idxmax()} in {favourites.max():.0f}% "
    f"of the draws, against {chance:.0f}% by chance. Its favourites are the regions whose edges vary most "
    f"between people (correlation {link:.2f}), so they would come back in a new cohort too.\n\n"
    "Nor does agreement between two templates prove anything: with nothing planted, the multi-view mean "
    f"shares {shared['Geometric median']:.0f}% of its list with the geometric median. It shares "
    f"{shared['MKL-SVM']:.0f}% with the MKL-SVM, which standardises every edge. That is a reason to use "
    "a judge of a different kind, as the survey does."
)

# %% [markdown]
# A ranking cannot say that nothing is there. For that you need [a test](uncertainty.ipynb).
#
# ## Failed scans
#
# Now one subject in ten gets very noisy measurements, as after a failed scan, and everyone else stays
# as they were. Templates have different scales, so we measure how far each one moves in a unit of
# its own: the distance to the same method's template of a second, clean sample.


# %%
def over_draws(experiment, share):
    return pd.concat(
        [
            experiment(quick, share, n_draws // 2, n_jobs=n_jobs),
            experiment(deep, share, n_deep_draws, n_jobs=n_jobs),
        ]
    )


shifts = over_draws(planted.outlier_shift, 0.1)


# %% tags=["hide-input"]
def spread(frame, column):
    ends = frame.groupby(["family", "method"])[column].agg(value="median", low="min", high="max")
    return ends.reset_index()


moved = spread(shifts, "shift")
fig = intervals(
    {"One subject in ten is an outlier": moved},
    "Shift of the template (logarithmic axis)",
    [1],
    xscale="log",
)
fig.axes[-1].set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
fig.axes[-1].minorticks_off()
page.figure(
    fig,
    "planted-outliers",
    numbers=moved,
    caption="**The pull of failed scans.** Simulated, 60 subjects; the median and range over draws. At the dotted line, six failed "
    "scans change the template as much as replacing the whole sample does.",
    alt="How far each method's template moves when a tenth of the subjects are outliers.",
)
moved = select(moved, family="multi-view").set_index("method").value
page.say(
    f"With all views, {moved.idxmin()} moves least ({moved.min():.2f}) and {moved.idxmax()} most "
    f"({moved.max():.2f}). The mean moves by {moved['Mean']:.2f} and the median by {moved['Median']:.2f}."
)

# %% [markdown]
# The unit is relative: a method whose template varies a lot between clean samples can have a small
# shift without being precise. And noise does not average out of these networks. An edge is an
# *absolute* difference, so noise makes it heavier on average, however many subjects there are.
#
# ## Unequal subtypes
#
# Suppose one subtype makes up 70% of the population and the other two 15% each. Should the template
# resemble the typical person, or the three kinds of person equally? The mean takes the first view.
# Methods that average *clusters* take the second, if their clusters are the subtypes.
#
# To measure it, we fit each method to three samples of one pure subtype each, giving $T_1$, $T_2$ and
# $T_3$. Then we describe its template of the mixed population, by least squares, as
#
# $$T \approx w_1 T_1 + w_2 T_2 + w_3 T_3, \quad \textstyle\sum_c w_c = 1.$$

# %%
mixtures = over_draws(planted.majority_weight, 0.7)

# %% tags=["hide-input"]
weights = spread(mixtures, "weight")
page.figure(
    intervals(
        {"Subtypes of 70%, 15% and 15%": weights},
        "Weight $w_1$ of the common subtype",
        [1 / 3, 0.7],
    ),
    "planted-subtypes",
    numbers=weights,
    caption="**The say of the common subtype.** Simulated, 60 subjects; the median and range over draws. The dashed line gives every "
    "subject an equal say, the dotted line every subtype. For a nonlinear method the mixture is only an approximation.",
    alt="The weight that each method gives to the commonest subtype, between equal say per subtype and per subject.",
)
equal_say = weights[(weights.value - 1 / 3).abs() < (weights.value - 0.7).abs()].method
heaviest = weights.loc[weights.value.idxmax()]
page.say(
    f"Nearer to an equal say per subtype: {page.listing(m for m in ORDER if m in set(equal_say))}. "
    f"The common subtype counts most in {heaviest.method} ({heaviest.value:.2f})."
)

# %% [markdown]
# Neither answer is wrong. They are different questions, and centeredness, which averages over
# subjects, rewards only the first.
#
# <div class="admonition warning">
# <p class="title">What a simulation cannot show</p>
#
# This effect is the simplest kind: a shift of a few regions, the same in every view and subtype. A
# difference in means is just what a mean is good at. A real effect may be spread over many regions,
# confined to one subtype, or lie in the relation between views, and the order of the methods could
# then change. Every method runs with its default settings.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Plant an effect of 1 in `entorhinal`, and then, separately, in
# `postcentral`. Both are one standard deviation. Which changes the mean thickness network more?

# %% tags=["solution"]
control = planted.sample(60, random_state=0)[..., 0].mean(axis=0)
change = {}
for region in ["entorhinal", "postcentral"]:
    cases = planted.sample(60, random_state=0, effect=1, planted=[region])
    change[region] = np.abs(cases[..., 0].mean(axis=0) - control).sum()
ratio = change["entorhinal"] / change["postcentral"]
assert ratio > 1.5, "In this sample the two regions change the network about equally."
page.say(
    f"Entorhinal, by a factor of {ratio:.1f}. Its thickness varies more between people, so one standard "
    "deviation is more millimetres. An unstandardised score favours such regions, with or without an effect."
)

# %% [markdown]
# **Exercise 2 (code).** Repair that bias. Write an estimator whose "template" is the mean, over
# subjects and views, of the natural *logarithm* of each edge (add 0.1 first, since edges can be zero).
# Then give it to `planted.recovery` at an effect of 1. Is a relative scale better than the plain mean?


# %% tags=["solution"]
class LogMean:
    families = ("multi-view",)

    def fit(self, X):
        self.template_ = np.log(X + 0.1).mean(axis=(0, 3))  # SOLUTION
        return self


# %% tags=["check"]
two_people = np.zeros((2, 3, 3, 2))
two_people[:, 0, 1] = two_people[:, 1, 0] = [[0.9, 0.9], [0.9, 15.9]]
logged = LogMean().fit(two_people).template_
assert np.shape(logged) == (3, 3), "The template needs a row and a column for each region."
assert np.isfinite(logged).all(), "An edge of zero must give a finite value."
assert np.isclose(np.exp(logged[0, 1]), 2), (
    "Wrong value. Do you average before or after the logarithm?"
)

# %% tags=["solution"]
trial = planted.recovery([LogMean(), methods.Mean()], [(60, 1)], n_draws=10)
share = 100 * select(trial, planted=True, family="multi-view").groupby("method").top.mean()
page.say(
    f"Over ten draws the logarithm finds {share['LogMean']:.0f}% and the plain mean {share['Mean']:.0f}%. "
    "That rests on only 50 planted regions, so raise `n_draws` before believing it. The logarithm also "
    "trades one bias for another, since it magnifies small edges. The permutation test "
    "standardises each region directly."
)

# %% [markdown]
# ## Summary
#
# - Whether the right regions are found depends on the effect and the sample size as well as the
#   method. Always put the mean network beside a method that claims to find them.
# - A top-five list appears whether or not anything differs. It favours noisy regions, and it can
#   replicate for that reason alone.
# - Check scans before fitting, and decide whether subjects or subtypes should count equally before
#   choosing a method.
