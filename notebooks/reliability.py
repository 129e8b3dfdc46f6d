# %% [markdown]
# # How many subjects do I need?
#
# Recruit other people, and you get another template. If the two hardly differ, your sample was
# large enough. This is *reliability*, a sixth criterion that the survey does not have. We measure
# it on QTIM {cite:p}`strike2019`, a study of about a thousand young twins and their siblings, some
# of whom were scanned twice.
#
# After about 30 minutes you will be able to:
#
# - measure a template's reliability on your own cohort, with no second study;
# - predict from a pilot study how many subjects you need;
# - explain why a reliable template can be useless, and why a reliable *difference* takes far more people.

# %% tags=["parameters"]
n_jobs = 1

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.arrays import upper
from cbtlib.evaluation import advice, select
from cbtlib.evaluation.folds import split

study = cbtlib.load("qtim", hemisphere="lh")
women = study[study.groups == "F"]

# %% [markdown]
# ## Two samples, two templates
#
# Split the group in two, draw $n$ people from each half, and fit a template to each sample. The
# reliability $r_n$ is the correlation between the two templates' edges. Twins resemble each other,
# so a pair that was split between the halves would flatter the result. `split` keeps each family on
# one side.


# %%
def two_means(group, n, seed=0):
    """The mean thickness network's edges, in two unrelated samples of `n`."""
    side = split(group.groups, group.participants, n_folds=2, random_state=seed)
    rng = np.random.default_rng(seed)
    means = []
    for half in (0, 1):
        sample = rng.choice(np.flatnonzero(side == half), n, replace=False)
        means.append(upper(group.networks[sample, :, :, 0].mean(axis=0)))
    return np.array(means)


fig, axes = plots.panels(1, 2, height=3.3, sharex=True, sharey=True)
for ax, n in zip(axes, (2, 50), strict=True):
    one, other = two_means(women, n)
    r = np.corrcoef(one, other)[0, 1]
    sns.scatterplot(x=one, y=other, s=8, color=plots.colour("Mean"), ax=ax)
    ax.set(title=f"{n} women per sample: r = {r:.2f}")
    ax.set(xlabel="Weight in the first sample", ylabel="Weight in the second")
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
page.figure(
    fig,
    "reliability-two-samples",
    caption="**The mean thickness network of two unrelated samples.** Each point is an edge. The "
    "more people a template rests on, the closer the points lie to a line.",
    alt="Two scatter plots of one template's edges against another's: a wide cloud for 2 people, a thin line for 50.",
)

# %% [markdown]
# ## Every method, at every size
#
# `split_halves` does this for any methods and sizes, and repeats it over several halvings.

# %%
deep = [methods.CMGINet, methods.DGN]  # slow, so they stop at 40 subjects
quick = [method for method in methods.ALL if method not in deep]
sizes = [5, 10, 20, 40, 80, 160]
found = pd.concat(
    [
        evaluation.split_halves(women, quick, sizes, 3, n_jobs),
        evaluation.split_halves(women, deep, sizes[:4], 2, n_jobs),
    ],
    ignore_index=True,
)
who = ["family", "method"]
curves = found.pivot_table("correlation", who, "n_subjects", sort=False)

fig, axes = plots.panels(2, 1, height=5.6, sharex=True)
for ax, family in zip(axes, ["single-view", "multi-view"], strict=True):
    sns.lineplot(
        select(found, family=family),
        x="n_subjects",
        y="correlation",
        hue="method",
        style="method",
        palette={method: plots.colour(method) for method in found.method},
        markers=True,
        dashes=False,
        errorbar=("pi", 100),
        err_style="bars",
        ax=ax,
    )
    ax.set(title=family.capitalize(), xscale="log", yscale="logit")
    ax.axhline(0.99, color="black", linestyle=":", linewidth=0.8)
plt.close(fig)

# %% tags=["hide-input"]
for ax in axes:
    low, high = ax.dataLim.intervaly
    ticks = [r for r in (0.5, 0.8, 0.95, 0.99, 0.997, 0.999) if low < r < high]
    ax.set_yticks(ticks, map(str, ticks))
    ax.set_xticks(sizes, sizes)
    ax.set(xlabel="Subjects per sample", ylabel="Reliability")
    ax.minorticks_off()
    sns.move_legend(ax, "center left", bbox_to_anchor=(1, 0.5), title=None)
page.figure(
    fig,
    "reliability-by-size",
    numbers=found,
    caption="**Reliability against the number of subjects,** for QTIM's women. Points are means and "
    "bars span the halvings. Each panel has its own vertical axis, stretched "
    "near 1. The dotted line is 0.99.",
    alt="Reliability of each method, rising with the number of subjects, for single-view and multi-view methods.",
)


# %%
def enough(curve):
    """The least size from which the reliability stays at or above 0.99."""
    curve = curve.dropna()
    for size in curve.index:
        if curve.loc[size:].min() >= 0.99:
            return str(size)
    return f"more than {curve.index[-1]}"


needs = curves.apply(enough, axis="columns")

# %% tags=["hide-input"]
page.table(
    needs.loc[["single-view", "multi-view"]].to_frame("Subjects"),
    "reliability-enough",
    caption="**Subjects needed for a reliability of 0.99,** among the sizes that were tried.",
)
assert (needs["single-view", "Mean"], needs["multi-view", "Mean"]) == ("80", "20")

# %% [markdown]
# For a reliability of 0.99, the mean network needs 80 subjects with thickness alone, and 20 with all
# views. Area and volume make it easy: a large region is large in everybody.
#
# ## The advised methods
#
# [The advice](advice.ipynb) keeps views apart, and for some purposes it chooses rank matching or a
# consensus. So we repeat the measurement for whatever it advises, on each kind of network: QTIM's women,
# the [functional](functional.ipynb) networks of ABIDE's controls, and one strain of [mice](structural.ipynb).
# The smaller cohorts allow only smaller samples.

# %%
fmri = cbtlib.load("abide-fmri", negative="zero")
mice = cbtlib.load("mice")
kinds = [
    (women, [4, 20, 40, 80]),
    (fmri[fmri.groups == "control"], [4, 20, 40]),
    (mice[mice.groups == "B6"], [4]),
]
frames = []
for group, possible in kinds:
    entrants = {}
    for purpose in advice.PURPOSES:
        estimator = advice.recommend(group, purpose).estimator
        settings = getattr(estimator, "inner", estimator).get_params()
        variant = ", balanced" if settings.get("balance") else ""
        entrants[estimator.label + variant] = estimator
    frames.append(evaluation.split_halves(group, entrants, possible, 3, n_jobs))
advised = pd.concat(frames).pivot_table(
    "correlation", ["study", "method"], "n_subjects", sort=False
)

# %% tags=["hide-input"]
page.table(
    advised.round(3).rename_axis(index=["Cohort", "Method"], columns="Subjects"),
    "reliability-advised",
    caption="**Reliability of the advised templates,** as a mean over three halvings. A template for "
    "each view gets the mean over its views. Rank matching is ours.",
)
in_qtim, in_fmri = advised.loc["QTIM"], advised.loc["ABIDE fMRI"]
assert (in_qtim[40] > 0.99).all()
assert 0 < in_qtim[40]["Mean per view"] - in_qtim[40]["Rank-matched per view"] < 0.01
assert 0 < in_fmri[40]["Mean"] - in_fmri[40]["Rank-matched, balanced"] < 0.05
assert np.allclose([in_fmri[40].min(), in_fmri[40]["Mean"]], [0.92, 0.96], atol=0.005)
assert in_fmri[40].max() < 0.965 and in_fmri[40].idxmin() == "Consensus"
assert np.isclose(advised[4]["Mice", "Consensus"], 0.99, atol=0.005)

# %% [markdown]
# The kind of network matters more than the method. With 40 people, every advised template of the cortex
# passes 0.99, while the functional ones reach only 0.92 (consensus) to 0.96 (mean). Inbred mice are so
# alike that four give 0.99. Rank matching costs a little reliability, since it restores the extremes.
#
# ## Predicting it from a pilot study
#
# Suppose that each person's network is a shared pattern plus noise of their own. If the pattern's
# variance over the edges is $p$ and the noise's is $e$, the mean of $n$ people has noise $e/n$, and
# two such means correlate at
#
# $$r_n = \frac{p}{p + e/n}, \quad\text{so}\quad \frac{r_n}{1 - r_n} = n\,\frac{p}{e}.$$
#
# The *odds* of the reliability grow in step with $n$. This is the Spearman–Brown formula, and it
# turns the reliability at one size into that at any other.


# %%
def predicted(r, n, new_n):
    """The reliability with `new_n` subjects, given that it is `r` with `n`."""
    odds = r / (1 - r) * new_n / n
    return odds / (1 + odds)


forecast = predicted(curves[10], 10, 160)
too_high = forecast - curves[160]

# %% tags=["hide-input"]
thickness, worst = ("single-view", "Mean"), ("single-view", "SM-netFusion")
assert np.allclose([forecast[thickness], curves[160][thickness]], [0.997, 0.995], atol=6e-4)
assert too_high.idxmax() == worst
assert np.allclose([forecast[worst], curves[160][worst]], [0.99, 0.95], atol=6e-3)

# %% [markdown]
# From samples of 10, the formula predicts 0.997 for the mean thickness network of 160 people, and we
# measure 0.995. For SM-netFusion it is too hopeful: it predicts 0.99, and we measure 0.95.
#
# The formula is about averages. A method that picks single subjects, finds clusters or trains a
# network has noise of another kind, which more people need not remove. For those, measure the curve.
#
# ## Reliable is not the same as right
#
# A "template" that ignored its subjects and always gave the same matrix would be perfectly reliable.
# So read reliability beside [centeredness](centeredness.ipynb). `compare` gives both. It halves each
# group once, so the 40 women below make two samples of 20.

# %%
criteria = ["reliability", "centeredness"]
result = cbtlib.compare(women[:40], criteria=criteria, n_jobs=n_jobs)
both = pd.DataFrame()
for name in criteria:
    both[name] = evaluation.standings(result, name).set_index(who).score
held_out = evaluation.fold_means(result.centeredness)
both["likeness"] = held_out.groupby(who).correlation.mean()

# %% tags=["hide-input"]
page.table(
    both.round(3).set_axis(["Reliability", "Distance", "Like the mean"], axis="columns"),
    "reliability-and-centeredness",
    caption="**Reliability beside centeredness,** for 40 of QTIM's women, in halves of 20. The "
    "distance is to held-out subjects, scale-matched; lower is better. The last column is the "
    "template's correlation with the mean network.",
)
assert np.isclose(both.reliability[thickness], 0.98, atol=0.005)
mvcf = both.loc["multi-view", "MVCF-Net"]
assert mvcf.reliability > 0.99 and np.isclose(mvcf.likeness, -0.75, atol=0.01)

# %% [markdown]
# MVCF-Net has a reliability above 0.99, and yet its template correlates at −0.75 with the mean network.
# It gives the same reversed picture each time.
#
# One halving is only a rough guide. The mean thickness network gets 0.98 here, where twenty halvings of
# the same size average 0.96, as we shall see.
#
# ## The same people, scanned again
#
# Two samples differ because their people differ, and because every scan has errors. Now keep the
# people: fit one template to 40 women's first scans, and another to their second scans, taken about
# three and a half months later. Will these agree better than the templates of strangers?

# %%
scales = study.view_scales
again = cbtlib.load("qtim", hemisphere="lh", session=2, view_scales=scales)
in_retest = women.participants.retest == "yes"
rescanned = women[in_retest & np.isin(women.subjects, again.subjects)][:40]
repeated = evaluation.retest(rescanned, again, methods.ALL, n_jobs=n_jobs)

versus = pd.DataFrame({"second scans": repeated.set_index(who).correlation})
versus["other women"] = curves[40]

# %% tags=["hide-input"]
pairs = versus.reset_index().melt(who, var_name="kind", value_name="correlation")
pairs["study"] = study.name
page.figure(
    plots.scores(pairs, "correlation", "Correlation between two templates", ["study"], ["kind"]),
    "reliability-second-scans",
    numbers=pairs,
    caption="**New scans against new people.** Every template rests on 40 women. The second template "
    "is of the same women's second scans, or of other women.",
    alt="For each method, the correlation between templates of the same people's two scans, and of two different samples.",
)
assert len(rescanned.subjects) == 40 and len(versus) == 14
assert 6 <= np.sum(versus["second scans"] > versus["other women"]) <= 9
assert np.allclose(versus.loc[thickness], [0.976, 0.987], atol=6e-4)

# %% [markdown]
# Only for about half of the templates. The mean thickness network correlates at 0.976 with that of the
# same women's second scans, and at 0.987 with that of other women.
#
# If every scan's error were its own, second scans would have to agree better than strangers. But an
# error that a whole *session* shares does not average out. To look for one, deal each woman's two
# scans to the two templates at random. That cancels whatever the sessions do, and keeps the rest.

# %%
second = again[pd.Index(again.subjects).get_indexer(rescanned.subjects)]
both_scans = upper(np.stack([rescanned.networks, second.networks])[..., 0])
rng = np.random.default_rng(0)
dealt = []
for swap in rng.random((1000, len(second.subjects), 1)) < 0.5:
    mixed = np.where(swap, both_scans[::-1], both_scans)
    dealt.append(np.corrcoef(mixed.mean(axis=1))[0, 1])

# %% tags=["hide-input"]
by_session = np.corrcoef(both_scans.mean(axis=1))[0, 1]
turned = second.participants.orientation.to_numpy() != rescanned.participants.orientation.to_numpy()
assert np.isclose(np.mean(dealt), 0.994, atol=6e-4) and min(dealt) > by_session
assert turned.sum() == 13

one_quantity = pd.DataFrame(
    [
        ("Other women", "people, and each scan's own error", versus["other women"][thickness]),
        ("Second scans", "each scan's own error, and the session", by_session),
        ("Both scans, dealt at random", "each scan's own error", np.mean(dealt)),
    ],
    columns=["The two samples", "They differ by", "Reliability"],
)
page.table(
    one_quantity.round(3),
    "reliability-three-values",
    caption="**Three reliabilities of one template,** the mean thickness network of 40 women.",
)

# %% [markdown]
# Dealt at random, the two templates correlate at 0.994, and none of 1,000 deals comes as low as the real
# sessions. So the sessions do differ as wholes. One known change is that 13 of the women were scanned in
# another orientation the second time.
#
# That is why one template has three reliabilities. The number depends on what may change between the two
# samples, so always say which you mean.
#
# Split halves cannot see a session's error, because both halves come from the same mix of sessions. They
# say how well a template would repeat *with the same scanner and protocol*, and no more.

# %% [markdown]
# ## A difference takes far more people
#
# Templates agree so soon because all brains share one anatomy: some regions are thick in everybody.
# Subtract one group's template from another's, and that shared pattern cancels while the noise of
# both remains. So ask how well the *difference* between women and men repeats in new samples.

# %%
men = study[study.groups == "M"]
rows = []
for n in (5, 10, 20, 50, 100, 180):
    for seed in range(20):
        of_women, of_men = two_means(women, n, seed), two_means(men, n, seed)
        rows.append((n, "Women's template", np.corrcoef(of_women)[0, 1]))
        difference = of_women - of_men
        rows.append((n, "Women minus men", np.corrcoef(difference)[0, 1]))
repeats = pd.DataFrame(rows, columns=["n", "what", "reliability"])
average = repeats.pivot_table("reliability", "n", "what", sort=False)

fig, ax = plots.panels(height=3)
lines = {"style": "what", "markers": True, "errorbar": ("pi", 100)}
sns.lineplot(repeats, x="n", y="reliability", color="black", **lines, ax=ax)
ax.set(xscale="log", xlabel="Subjects per group", ylabel="Reliability")
plt.close(fig)

# %% tags=["hide-input"]
ax.set_xticks(average.index, average.index)
ax.minorticks_off()
sns.move_legend(ax, "lower right", title=None)
page.figure(
    fig,
    "reliability-difference",
    numbers=repeats,
    caption="**A template against a difference between templates,** for the mean thickness network. "
    "Lines are means over 20 halvings, and bands their range.",
    alt="The template's reliability is near 1 from a few subjects on; that of the difference between groups rises slowly.",
)
assert np.allclose(average.loc[20], [0.96, 0.40], atol=0.006)
assert np.isclose(average["Women minus men"][180], 0.89, atol=0.006)

# %% [markdown]
# With 20 people per group, the template has a reliability of 0.96, and the difference one of 0.40. Even
# with 180 per group, the difference reaches only 0.89.
#
# <div class="admonition warning">
# <p class="title">These numbers belong to this cohort</p>
#
# They are for 34 large regions, one study's scans and healthy young people. Smaller regions, several
# sites or other kinds of network will give others, so run `split_halves` on your own data. A correlation
# over all edges also says nothing about one edge: for that, see [intervals and tests](uncertainty.ipynb).
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (code).** Turn the formula round. Write `subjects_needed(r, n, target)`: the least whole number of
# subjects with which the reliability reaches `target`, if it is `r` with `n` subjects.


# %% tags=["solution"]
def subjects_needed(r, n, target):
    """The least number of subjects that gives a reliability of `target`."""
    # BEGIN SOLUTION
    return int(np.ceil(n * target / (1 - target) * (1 - r) / r))
    # END SOLUTION


# %% tags=["check"]
for r, n, target in [(0.6, 10, 0.95), (0.23, 40, 0.8), (0.97, 25, 0.9)]:
    needed = subjects_needed(r, n, target)
    assert isinstance(needed, int | np.integer), "Return a whole number."
    assert predicted(r, n, needed) >= target, "So few fall short of the target."
    assert predicted(r, n, needed - 1) < target, "Fewer subjects would do."

# %% [markdown] tags=["solution"]
# By this formula, the difference between women and men would need about 2,200 people per group for a
# reliability of 0.99.

# %% tags=["solution"]
needed = subjects_needed(average["Women minus men"][180], 180, 0.99)
assert round(needed, -2) == 2200

# %% [markdown]
# **Exercise 2 (predict).** Take 40 women and enter each of them twice, as if she had a perfect twin.
# If the halving does not know the families, will samples of 40 agree better or worse than if it does?

# %% [markdown] tags=["solution"]
# Better, and wrongly so. About half of the women are then in both samples, so their own noise counts as
# agreement. Real twins do the same, more weakly.

# %% tags=["solution"]
doubled = women[np.arange(40).repeat(2)]
known = replace(doubled, participants=pd.DataFrame({"family": doubled.subjects}))
unknown = replace(doubled, participants=pd.DataFrame())


def agreement(cohort):
    halves = evaluation.split_halves(cohort, "mean", [40])
    return select(halves, family="single-view").correlation.mean()


honest, flattered = agreement(known), agreement(unknown)
assert flattered > honest, "With these women, splitting the pairs did not raise the reliability."
print(f"{flattered:.3f} against {honest:.3f}")

# %% [markdown]
# ## Summary
#
# - Reliability is the correlation between the templates of two unrelated samples. Measure it by
#   halving your cohort, with each family on one side.
# - For 0.99, QTIM's mean network needs 80 people with thickness alone, and 20 with all views fused.
#   For an average, the odds grow in step with the number of subjects, so a pilot study predicts it.
# - With 40 people, the advised templates pass 0.99 on the cortex, and reach 0.92 to 0.96 on fMRI.
# - The mean thickness network of 40 women has a reliability of 0.987 against other women, 0.976 against
#   their second scans, and 0.994 with the sessions mixed. Each counts other sources of error.
# - A reliable template need not resemble its subjects: MVCF-Net's is above 0.99, and runs against them.
# - A difference takes far more people. With 20 per group, the template has 0.96 and the difference 0.40.
