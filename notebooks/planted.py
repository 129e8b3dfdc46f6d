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
from itertools import product

import numpy as np
import pandas as pd
import seaborn as sns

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
mean_a = methods.Mean().fit(study[study.groups == "A"].networks).template_
mean_b = methods.Mean().fit(study[study.groups == "B"].networks).template_
gap = np.abs(mean_a - mean_b)

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"Gap between the groups' mean networks": gap}, study.regions),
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
criteria = evaluation.SURVEY_CRITERIA
result = cbtlib.compare(study, criteria=criteria, n_jobs=n_jobs)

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
assert multi.centeredness.idxmin() == "Geometric median"
assert multi.centeredness.idxmax() == "netNorm"
assert multi.planted[["Geometric median", "netNorm"]].tolist() == [3, 4]

# %% [markdown]
# Of the multi-view templates, the geometric median lies nearest to the subjects and netNorm
# furthest. Yet netNorm finds four of the five planted regions, and the geometric median three.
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
# Here is one draw by hand, with the mean network. `planted.sample` draws a group, always in the same
# units, so that the templates of different groups can be compared.

# %%
regions = np.array(study.regions)
chosen = np.random.default_rng(0).choice(regions, 5, replace=False)
controls = planted.sample(60, random_state=0)
patients = planted.sample(60, random_state=1, effect=0.5, planted=chosen)

first = methods.Mean().fit(controls).template_
second = methods.Mean().fit(patients).template_
score = np.abs(first - second).sum(axis=1)
top_five = regions[np.argsort(score)[-5:]]
print("Planted regions found:", np.isin(top_five, chosen).sum())

# %% tags=["hide-input"]
by_library = planted.recovery(["mean"], [(60, 0.5)], n_draws=1)
assert set(select(by_library, family="multi-view", top=1).region) == set(top_five)

# %% [markdown]
# `planted.recovery` repeats that for any methods and *designs*: a number of subjects per group, and
# an effect. Within a draw, all designs share their people and their planted regions. Between draws the
# regions change, since otherwise a method that favours noisy regions could be lucky.
#
# To save time, the two trained methods get only the first half of the draws, so their intervals are
# wider, and the MKL-SVM gets one split of each draw instead of its usual average over many. The
# survey's sum over folds would average away some of the noise in a trained method, which a single
# fit does not.

# %%
by_effect = [(60, 0), (60, 0.25), (60, 0.5), (60, 1)]
by_size = [(15, 0.5), (30, 0.5), (60, 0.5)]
designs = list(dict.fromkeys(by_effect + by_size))

trained = [method for method in methods.ALL if method.trained]
quick = [method for method in methods.ALL if not method.trained]
n_draws = 20

found = pd.concat(
    [
        planted.recovery(quick, designs, n_draws, learner=True, n_jobs=n_jobs),
        planted.recovery(trained, designs, n_draws // 2, n_jobs=n_jobs),
    ]
)

cases = ["family", "method", "n_subjects", "effect"]
hits = found[found.planted].groupby(cases)
rates = hits.top.agg(found="sum", planted="size").reset_index()
rates["value"] = 100 * rates.found / rates.planted

# %% tags=["hide-input"]
ORDER = [method.label for method in methods.ALL] + ["MKL-SVM"]
chance = 100 * 5 / len(regions)
rates["low"], rates["high"] = 100 * np.array(planted.rate_interval(rates.found, rates.planted))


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
    f"**Recovery against the size of the effect.** Simulated, 60 subjects per group; {n_draws} draws, or {n_draws // 2} for cMGI-Net and DGN. The "
    "dotted line is chance. Bars are Wilson 95% intervals, which treat a draw's five regions as independent.",
    "Recovery of the planted regions per method at four effect sizes, rising from chance as the effect grows.",
)

# %% [markdown]
# With all views, the plain mean finds two thirds of the planted regions at an effect of 0.5, and about
# nine in ten at an effect of 1. Of the templates, only SCA does noticeably better, by about five points
# over those two effects. DGN, the survey's winner, finds over 25 points fewer, and so do netNorm and
# cMGI-Net. The MKL-SVM, which is trained to tell the groups apart, does best: at 0.5 it finds 84%.

# %% tags=["hide-input"]
# Each method is set against the mean on the draws that both have.
shares = select(found, planted=True, family="multi-view", n_subjects=60, effect=[0.5, 1])
shares = 100 * shares.pivot_table("top", "draw", "method")
lead = shares.sub(shares.Mean, axis=0).mean()
assert set(lead[lead > 2].index) == {"SCA", "MKL-SVM"} and lead.idxmax() == "MKL-SVM"
assert 4 < lead["SCA"] < 7 and (lead[["DGN", "netNorm", "cMGI-Net"]] < -25).all()
assert 63 < rate("Mean", 60, 0.5) < 70 and 87 < rate("Mean", 60, 1) < 93
assert round(rate("MKL-SVM", 60, 0.5)) == 84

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
assert [round(rate("Mean", n, 0.5)) for n in (15, 60)] == [41, 66]

# %% [markdown]
# With 15 subjects per group the multi-view mean finds 41% of the planted regions, against 66% with
# 60. In a small study, most of a top-five list is wrong.
#
# ## When nothing is planted
#
# At an effect of zero the groups come from one population, yet every method still names five
# regions. If those were random, each region would be named in $5/34$ of the draws.

# %%
null = select(found, effect=0)
named_in = 100 * null.pivot_table("top", "region", ["family", "method"])

# %% tags=["hide-input"]
keys = [key for key in product(["single-view", "multi-view"], ORDER) if key in named_in]
named_in = named_in.loc[list(regions), keys]
fig, ax = plots.panels(1, 1, height=7.5)
sns.heatmap(
    named_in,
    vmin=0,
    vmax=100,
    cmap="viridis",
    xticklabels=[plots.words(key) for key in keys],
    yticklabels=True,
    cbar_kws={"label": "Draws in which it is in the top five (%)"},
    ax=ax,
)
ax.set(xlabel="Method", ylabel="Region")
ax.axvline(named_in["single-view"].shape[1], color="white")
page.figure(
    fig,
    "planted-null",
    numbers=named_in.T.reset_index(),
    caption="**Who is named when nothing is planted.** Simulated, with no group difference. Bright rows are regions that are named again "
    "and again. The columns of cMGI-Net and DGN rest on few draws.",
    alt="A heat map of how often each method names each region when nothing is planted; a few regions stand out.",
)

favourites = named_in["single-view", "Mean"]
noise = study.networks[study.groups == "A"][..., study.single_view].std(axis=0).sum(axis=1)
link = np.corrcoef(noise, favourites)[0, 1]
lists = select(null, family="multi-view").pivot_table("top", ["draw", "region"], "method")
shared = 100 * lists.mul(lists["Mean"], axis=0).sum() / lists.sum()
assert (favourites.idxmax(), favourites.max()) == ("entorhinal", 70)
assert round(chance) == 15 and round(link, 1) == 0.9
assert 45 < shared["Geometric median"] < 55 and abs(shared["MKL-SVM"] - chance) < 5

# %% [markdown]
# They are not random. The single-view mean names the entorhinal cortex in 70% of the draws, against
# 15% by chance. Its favourites are the regions whose edges vary most between people (a correlation
# of 0.9), so they would come back in a new cohort too.
#
# Nor does agreement between two templates prove anything. With nothing planted, the multi-view mean
# shares half of its list with the geometric median. With the MKL-SVM, which standardises every edge,
# it shares no more than chance would give. That is a reason to use a judge of a different kind, as
# the survey does.
#
# A ranking cannot say that nothing is there. For that you need [a test](uncertainty.ipynb).
#
# ## Failed scans
#
# Now one subject in ten gets very noisy measurements, as after a failed scan, and everyone else stays
# as they were. Templates have different scales, so we measure how far each one moves in a unit of
# its own: the distance to the same method's template of a second, clean sample.


# %%
shifts = planted.outlier_shift(methods.ALL, 0.1, n_draws // 2, n_jobs=n_jobs)
moved = shifts.groupby(["family", "method"])["shift"]
moved = moved.agg(value="median", low="min", high="max").reset_index()

# %% tags=["hide-input"]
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
assert (moved.idxmax(), moved.idxmin()) == ("Mean", "netNorm")
assert 2 < moved["Mean"] < 2.5 and 0.45 < moved["Median"] / moved["Mean"] < 0.6

# %% [markdown]
# The mean is pulled furthest: with all views, six failed scans move it over twice as far as a whole
# new sample does. The median moves about half as much, and netNorm least.
#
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
says = planted.majority_weight(methods.ALL, 0.7, n_draws // 2, n_jobs=n_jobs)
weights = says.groupby(["family", "method"]).weight
weights = weights.agg(value="median", low="min", high="max").reset_index()

# %% tags=["hide-input"]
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
assert set(equal_say) == {"NAG-FS", "SM-netFusion", "SCA", "MVCF-Net", "cMGI-Net"}
assert (select(weights, method="Mean").value - 0.7).abs().max() < 0.05

# %% [markdown]
# The five methods that cluster their subjects (NAG-FS, SM-netFusion, SCA, MVCF-Net and cMGI-Net)
# give the common subtype a third of the say, or a little less. The others give it about its share,
# or more.
#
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

# %% [markdown] tags=["solution"]
# The entorhinal cortex, by a factor of about three. Its thickness varies more between people, so one
# standard deviation is more millimetres. An unstandardised score favours such regions, with or
# without an effect.

# %% tags=["solution"]
control = planted.sample(60, random_state=0)[..., 0].mean(axis=0)
change = {}
for region in ["entorhinal", "postcentral"]:
    patients = planted.sample(60, random_state=0, effect=1, planted=[region])
    change[region] = np.abs(patients[..., 0].mean(axis=0) - control).sum()
assert round(change["entorhinal"] / change["postcentral"]) == 3

# %% [markdown]
# **Exercise 2 (code).** Repair that bias. Complete the estimator `LogMean`, whose `template_` is the mean, over
# subjects and views, of the natural *logarithm* of each edge (add 0.1 first, since edges can be zero).
# Then give it to `planted.recovery`, with 60 subjects and an effect of 1. Is a relative scale better than the plain mean?


# %% tags=["solution"]
class LogMean:
    families = ("multi-view",)

    def fit(self, X):
        # BEGIN SOLUTION
        self.template_ = np.log(X + 0.1).mean(axis=(0, 3))
        # END SOLUTION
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

# %% [markdown] tags=["solution"]
# It seems so: over ten draws the logarithm finds 98% of the planted regions, and the plain mean 88%.
# That rests on only 50 regions, so make more draws before believing it. The logarithm also trades
# one bias for another, since it magnifies small edges. The permutation test standardises each
# region directly.

# %% tags=["solution"]
rivals = [LogMean(), methods.Mean()]
trial = planted.recovery(rivals, [(60, 1)], n_draws=10)
trial = select(trial, planted=True, family="multi-view")
share = 100 * trial.groupby("method").top.mean()
assert share.round().to_dict() == {"LogMean": 98, "Mean": 88}

# %% [markdown]
# ## Summary
#
# - Whether the right regions are found depends on the effect and the sample size as well as the
#   method. Always put the mean network beside a method that claims to find them.
# - A top-five list appears whether or not anything differs. It favours noisy regions, and it can
#   replicate for that reason alone.
# - Check scans before fitting, and decide whether subjects or subtypes should count equally before
#   choosing a method.
