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

import numpy as np
import pandas as pd

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.arrays import upper
from cbtlib.evaluation import select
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
    """The edges of the mean thickness network, in two unrelated samples of `n` people."""
    side = split(group.groups, group.participants, n_folds=2, random_state=seed)
    rng = np.random.default_rng(seed)
    samples = [rng.choice(np.flatnonzero(side == half), n, replace=False) for half in (0, 1)]
    return np.array([upper(group.networks[s, :, :, 0].mean(axis=0)) for s in samples])


pairs = {n: two_means(women, n) for n in (2, 50)}

# %% tags=["hide-input"]
fig, axes = plots.panels(1, 2, height=3.3, sharex=True, sharey=True)
for ax, (n, (one, other)) in zip(axes, pairs.items(), strict=True):
    ax.plot(one, other, ".", markersize=3, color=plots.colour("Mean"))
    r = np.corrcoef(one, other)[0, 1]
    ax.set(title=f"{n} women per sample: r = {r:.2f}", xlabel="Weight in the first sample")
axes[0].set_ylabel("Weight in the second sample")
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
        evaluation.split_halves(women, quick, sizes, n_halvings=3, n_jobs=n_jobs),
        evaluation.split_halves(women, deep, sizes[:4], n_halvings=2, n_jobs=n_jobs),
    ]
).sort_values("family", ascending=False, kind="stable")
curves = found.groupby(["family", "method", "n_subjects"], sort=False).correlation.mean()

# %% tags=["hide-input"]
fig, axes = plots.panels(2, 1, height=5.6, sharex=True)
for ax, (family, rows) in zip(axes, found.groupby("family", sort=False), strict=True):
    for (method, mine), marker in zip(rows.groupby("method", sort=False), "osD^v<>P", strict=False):
        by_size = mine.groupby("n_subjects").correlation
        colour = plots.colour(method)
        ax.plot(by_size.mean(), marker=marker, markersize=4, color=colour, label=method)
        ax.vlines(list(by_size.groups), by_size.min(), by_size.max(), color=colour, linewidth=0.8)
    ax.set(title=family.capitalize(), xscale="log", yscale="logit", ylabel="Reliability")
    ticks = [r for r in (0.5, 0.8, 0.95, 0.99, 0.997, 0.999) if r > ax.get_ylim()[0]]
    ax.set_yticks(ticks, map(str, ticks))
    ax.set_xticks(sizes, sizes)
    ax.minorticks_off()
    ax.axhline(0.99, color="black", linestyle=":", linewidth=0.8)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
axes[1].set_xlabel("Subjects per sample")
page.figure(
    fig,
    "reliability-by-size",
    numbers=found,
    caption="**Reliability against the number of subjects,** for QTIM's women. Points are means and "
    "bars span the halvings. Each panel has its own vertical axis, stretched "
    "near 1. The dotted line is 0.99.",
    alt="Reliability of each method, rising with the number of subjects, for single-view and multi-view methods.",
)


def enough(curve):
    """The least size from which the reliability stays at or above 0.99."""
    sizes = curve.index.get_level_values("n_subjects")
    beyond = sizes[sizes > sizes[curve < 0.99].to_numpy().max(initial=0)]
    return str(beyond[0]) if len(beyond) else f"more than {sizes[-1]}"


needs = curves.groupby(["family", "method"], sort=False).apply(enough)
page.table(
    needs.to_frame("Subjects"),
    "reliability-enough",
    caption="**Subjects needed for a reliability of 0.99,** among the sizes that were tried.",
)
page.say(
    f"For a reliability of 0.99, the mean network needs {needs['single-view', 'Mean']} subjects with "
    f"thickness alone and {needs['multi-view', 'Mean']} with all views. Area and volume make it easy: "
    "a large region is large in everybody."
)

# %% [markdown]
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


measured = curves.xs(160, level="n_subjects")
forecast = predicted(curves.xs(10, level="n_subjects"), 10, 160)[measured.index]

# %% tags=["hide-input"]
worst = (forecast - measured).idxmax()
page.say(
    f"From samples of 10, the formula predicts {forecast['single-view', 'Mean']:.3f} for the mean "
    f"thickness network of 160 people, and we measure {measured['single-view', 'Mean']:.3f}. It is most "
    f"optimistic for {worst[1]} ({forecast[worst]:.3f} against {measured[worst]:.3f})."
)

# %% [markdown]
# The formula is about averages. A method that picks single subjects, finds clusters or trains a
# network has noise of another kind, which more people need not remove. For those, measure the curve.
#
# ## Reliable is not the same as right
#
# A "template" that ignored its subjects and always gave the same matrix would have a reliability of
# 1. So read reliability beside [centeredness](centeredness.ipynb). `compare` gives both. It halves
# each group once, and uses the whole of each half.

# %%
sample = women[:40]
result = cbtlib.compare(sample, criteria=["centeredness", "reliability"], n_jobs=n_jobs)
who = ["family", "method"]
both = pd.DataFrame(
    {name: evaluation.standings(result, name).set_index(who).score for name in result.criteria}
)

# %% tags=["hide-input"]
likeness = evaluation.fold_means(result.centeredness).groupby(who).correlation.mean()
both = both.assign(likeness=likeness).loc[curves.index.droplevel("n_subjects").unique()]
page.table(
    both[["reliability", "centeredness", "likeness"]]
    .round(3)
    .set_axis(["Reliability", "Distance", "Like the mean"], axis="columns"),
    "reliability-and-centeredness",
    caption=f"**Reliability beside centeredness,** for {len(sample.subjects)} of QTIM's women. The "
    "distance is to held-out subjects, scale-matched; lower is better. The last column is the "
    "template's correlation with the mean network.",
)
contrary = both[both.likeness < 0]
steadiest = contrary.reliability.idxmax()
page.say(
    f"{steadiest[1]} has a reliability of {contrary.reliability[steadiest]:.3f}, and yet its "
    f"template correlates at {contrary.likeness[steadiest]:.2f} with the mean network: it gives the "
    "same reversed picture each time."
)

# %% [markdown]
# ## The same people, scanned again
#
# Two samples differ because their people differ, and because every scan has errors. Now keep the
# people: fit one template to 40 women's first scans, and another to their second scans, taken about
# three and a half months later. Will these agree better than the templates of strangers?

# %%
again = cbtlib.load("qtim", hemisphere="lh", session=2, view_scales=study.view_scales)
rescanned = women[(women.participants.retest == "yes") & np.isin(women.subjects, again.subjects)][
    :40
]
assert len(rescanned.subjects) == 40, "Fewer than 40 of these subjects were scanned twice."
repeated = evaluation.retest(rescanned, again, methods.ALL, n_jobs=n_jobs)

# %% tags=["hide-input"]
strangers = select(found, n_subjects=40)
kinds = pd.concat([repeated.assign(kind="second scans"), strangers.assign(kind="other women")])
kinds = kinds.groupby([*who, "study", "kind"], sort=False, as_index=False).correlation.mean()
page.figure(
    plots.scores(kinds, "correlation", "Correlation between two templates", ["study"], ["kind"]),
    "reliability-second-scans",
    numbers=kinds,
    caption="**New scans against new people.** Every template rests on 40 women. The second template "
    "is of the same women's second scans, or of other women.",
    alt="For each method, the correlation between templates of the same people's two scans, and of two different samples.",
)
versus = kinds.pivot_table("correlation", who, "kind")
scans, people = versus["second scans"], versus["other women"]
page.say(
    f"Second scans agree better than strangers for {(scans > people).sum()} of these {len(versus)} "
    f"templates. The mean thickness network correlates at {scans['single-view', 'Mean']:.3f} with that "
    f"of the second scans, and at {people['single-view', 'Mean']:.3f} with that of other women."
)

# %% [markdown]
# If every scan's error were its own, second scans would have to agree better than strangers. But an
# error that a whole *session* shares does not average out. To look for one, deal each woman's two
# scans to the two templates at random. That cancels whatever the sessions do, and keeps the rest.

# %%
second = again[pd.Index(again.subjects).get_indexer(rescanned.subjects)]
both_scans = upper(np.stack([rescanned.networks[..., 0], second.networks[..., 0]]))
rng = np.random.default_rng(0)
dealt = []
for swap in rng.random((1000, len(second.subjects), 1)) < 0.5:
    mixed = np.where(swap, both_scans[::-1], both_scans)
    dealt.append(np.corrcoef(mixed.mean(axis=1))[0, 1])

# %% tags=["hide-input"]
by_session = np.corrcoef(both_scans.mean(axis=1))[0, 1]
turned = second.participants.orientation.to_numpy() != rescanned.participants.orientation.to_numpy()
page.say(
    f"Dealt at random, the two mean thickness networks correlate at {np.mean(dealt):.3f} on average. "
    f"Of {len(dealt)} deals, {np.sum(np.array(dealt) <= by_session)} came as low as the real sessions' "
    f"{by_session:.3f}. One known change between the sessions is that {turned.sum()} of the women were "
    "scanned in another orientation the second time."
)

# %% [markdown]
# Split halves cannot see such errors, because both halves come from the same mix of sessions. They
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
        rows.append((n, np.corrcoef(of_women)[0, 1], np.corrcoef(of_women - of_men)[0, 1]))
repeats = pd.DataFrame(rows, columns=["n", "template", "difference"]).groupby("n")

# %% tags=["hide-input"]
fig, ax = plots.panels(1, 1, height=3)
for column, name, style in [
    ("template", "Women's template", "o-"),
    ("difference", "Women minus men", "s--"),
]:
    values = repeats[column]
    ax.plot(values.mean(), style, color="black", markersize=4, label=name)
    ax.fill_between(values.mean().index, values.min(), values.max(), color="0.88")
ax.set(xscale="log", xlabel="Subjects per group", ylabel="Reliability")
ax.set_xticks(values.mean().index, values.mean().index)
ax.minorticks_off()
ax.legend(loc="lower right")
page.figure(
    fig,
    "reliability-difference",
    numbers=repeats.agg(["mean", "min", "max"]).reset_index(),
    caption="**A template against a difference between templates,** for the mean thickness network. "
    "Lines are means over 20 halvings, and bands their range.",
    alt="The template's reliability is near 1 from a few subjects on; that of the difference between groups rises slowly.",
)
average = repeats.mean()
page.say(
    f"With 20 people per group, the template has a reliability of {average.template[20]:.2f} and the "
    f"difference one of {average.difference[20]:.2f}. With {average.index[-1]} per group, the "
    f"difference reaches {average.difference.iloc[-1]:.2f}."
)

# %% [markdown]
# <div class="admonition warning">
# <p class="title">These numbers belong to this cohort</p>
#
# They are for 34 large regions, one study's scans and healthy young people. Smaller regions, several
# sites or functional networks will give others, so run `split_halves` on your own data. A correlation
# over all edges also says nothing about one edge: for that, see [intervals and tests](uncertainty.ipynb).
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (code).** Turn the formula round. Write a function that gives the least whole number of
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
    assert isinstance(needed, int | np.integer), "Return a whole number of subjects."
    assert predicted(r, n, needed) >= target, f"{needed} subjects fall short of the target."
    assert predicted(r, n, needed - 1) < target, f"Fewer than {needed} subjects would do."

# %% tags=["solution"]
largest = repeats.difference.mean()
page.say(
    "By this formula, the difference between women and men would reach a reliability of 0.99 with "
    f"about {round(subjects_needed(largest.iloc[-1], largest.index[-1], 0.99), -2):,} people per group."
)

# %% [markdown]
# **Exercise 2 (predict).** Take 40 women and enter each of them twice, as if she had a perfect twin.
# If the halving does not know the families, will samples of 40 agree better or worse than if it does?

# %% tags=["solution"]
doubled = women[np.arange(40).repeat(2)]
known = replace(doubled, participants=pd.DataFrame({"family": doubled.subjects}))
unknown = replace(doubled, participants=pd.DataFrame())
honest, flattered = (
    select(evaluation.split_halves(s, "mean", [40]), family="single-view").correlation.mean()
    for s in (known, unknown)
)
assert flattered > honest, "With these women, splitting the pairs did not raise the reliability."
page.say(
    f"Better, and wrongly so: {flattered:.3f} against {honest:.3f}. About half of the women are then "
    "in both samples, so their own noise counts as agreement. Real twins do the same, more weakly."
)

# %% [markdown]
# ## Summary
#
# - Reliability is the correlation between the templates of two unrelated samples. Measure it by
#   halving your cohort, with each family on one side.
# - For an average, its odds grow in step with the number of subjects, so a pilot study predicts it.
# - A reliable template need not resemble its subjects. Check centeredness too.
# - A sample that is ample for a template can be far too small for a difference between two.
