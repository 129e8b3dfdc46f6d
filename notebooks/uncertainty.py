# %% [markdown]
# # How sure is a template?
#
# A template is computed from one sample of people, and another sample would give another. So two
# groups' templates always differ somewhere, and a list of the ten most different regions always has
# ten names on it. This chapter asks how much of a template is luck, and which regions really differ.
#
# After about 45 minutes you will be able to:
#
# - put a confidence interval on every edge of a template, with the bootstrap;
# - test each region for a group difference, allowing for having tested them all;
# - check by simulation that an interval or a test keeps its promise;
# - say what a significant region does and does not mean.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
n_jobs = 1

# %%
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper
from cbtlib.data import morphological_networks
from cbtlib.evaluation import planted
from cbtlib.evaluation.uncertainty import expanded_tail

# %% [markdown]
# ## The bootstrap
#
# We cannot recruit the cohort again, but we can let it stand in for the population
# {cite:p}`efron1993`:
#
# 1. Draw $N$ subjects from the $N$ we have, with replacement. A subject brings all their edges and views.
# 2. Fit the template to this resample.
# 3. Repeat many times. For each edge, the middle 95% of the values is the interval.
#
# In a small cohort that interval is a little too narrow, for the same reason that a normal interval
# is narrower than Student's. So we cut less than 2.5% from each end {cite:p}`hesterberg2015`, namely
#
# $$\Phi\left(\sqrt{\tfrac{N}{N-1}}\; t_{0.025,\,N-1}\right),$$
#
# where $\Phi$ is the normal distribution function and $t_{0.025,\,N-1}$ the lower quantile of Student's $t$.
# Here it is for eight made-up subjects with a single edge, and the mean as the template.

# %%
weights = np.array([0.21, 0.35, 0.18, 0.52, 0.29, 0.41, 0.12, 0.32])
resamples = np.random.default_rng(0).choice(weights, size=(10_000, len(weights)))
means = resamples.mean(axis=1)
tail = expanded_tail(0.95, len(weights))
low, high = np.quantile(means, [tail, 1 - tail])

found = cbtlib.bootstrap(methods.Mean(), from_upper(weights[:, None]), n_resamples=10_000)
assert np.allclose([found.low[0, 1], found.high[0, 1]], [low, high], atol=0.01), (
    "The intervals disagree."
)
page.say(
    f"The edge is {weights.mean():.2f}. Cutting {tail:.1%} from each end gives {low:.2f} to "
    f"{high:.2f}. `cbtlib.bootstrap`, with resamples of its own, agrees to within 0.01."
)

# %% tags=["hide-input"]
bins = np.arange(12, 49) / 100 + 0.0006  # no resampled mean falls on the edge of a bin
counts, _ = np.histogram(means, bins)
fig, ax = plots.panels(1, 1, height=2.4)
ax.stairs(counts, bins, fill=True, color=plots.colour("Mean"))
ax.vlines([low, high], 0, counts.max(), color="black", linestyle="--", label="95% interval")
ax.set(xlabel="Mean weight of the edge in a resample", ylabel="Resamples")
ax.legend(loc="center right")
page.figure(
    fig,
    "uncertainty-bootstrap",
    numbers=pd.DataFrame({"from": bins[:-1], "to": bins[1:], "resamples": counts}),
    caption="**The bootstrap of one made-up edge.** The spread of the resampled means stands in for the "
    "spread between real cohorts.",
    alt="A bell-shaped histogram of resampled means, with the two ends of the interval marked.",
)

# %% [markdown]
# ### Does it cover?
#
# A 95% interval promises to contain the true value in 95% of studies: its *coverage*. To check, we
# need a population that we can see whole. We simulate one, draw cohorts from it, and count how often
# an edge's interval contains that edge of the whole population's template.

# %%
population = planted.sample(400, random_state=0)
fast = {"Mean": methods.Mean(), "Median": methods.Median()}
cases = {
    "Mean": (fast["Mean"], population),
    "Median, one view": (fast["Median"], population[..., :1]),
    "Median, four views": (fast["Median"], population),
}
n_cohorts = 60
covered = pd.concat(
    planted.coverage(*case, [15, 60], n_cohorts, n_jobs).assign(method=name)
    for name, case in cases.items()
)

# %% tags=["hide-input"]
coverage = 100 * covered.groupby(["method", "n_subjects"], sort=False).covered.agg(["mean", "sem"])
page.table(
    coverage.reset_index().set_axis(
        ["Template", "Subjects", "Coverage (%)", "Standard error"], axis=1
    ),
    "uncertainty-coverage",
    caption=f"**Coverage of 95% intervals** over all edges, in {n_cohorts} simulated cohorts per row.",
)
kept, short = coverage["mean"].drop("Median, four views"), coverage["mean"]["Median, four views"]
assert kept.between(93.5, 97.5).all() and short.min() < 93.5, "The text below no longer holds."
page.say(
    f"The mean and the one-view median keep the promise ({kept.min():.1f}% to {kept.max():.1f}%). It is "
    "made for one edge at a time: about one edge in twenty lies outside its interval.\n\n"
    f"The median over four views falls short, at {short.min():.1f}% in the worse case. On some edges two "
    "views lie wholly below the other two. The median then sits in the gap between them, where it "
    "depends on the most extreme subjects, and a resample can never be more extreme than its cohort."
)

# %% [markdown]
# <div class="admonition warning">
# <p class="title">What the interval is for</p>
#
# The bootstrap measures how much a method's answer varies, not whether it is a good answer. A method
# that returns nearly the same matrix whatever it is given gets very narrow intervals.
#
# `cbtlib.bootstrap` takes any estimator, but coverage depends on the estimator. A resample holds
# copies of some subjects, and copies are each other's nearest neighbours. For methods that cluster or
# select subjects, treat the intervals as a rough guide, or check them with `planted.coverage`.
#
# </div>
#
# ## The permutation test
#
# As in the [biomarker criterion](biomarkers.ipynb), region $i$ scores the summed gap between two
# groups' templates along its row:
#
# $$D_i = \sum_j \lvert T_A(i,j) - T_B(i,j)\rvert.$$
#
# This is never zero, so how large is large? If the groups came from one population, the labels A and
# B would be arbitrary, and any other way of handing them out would be as likely to give a high score.
# So we shuffle the labels, refit *both* templates and score again. The p-value is the share of
# labellings that score at least as high as the real one. The real one counts too, so a p-value is
# never zero {cite:p}`phipson2010`.
#
# Eight made-up subjects can be split into two fours in only 70 ways, so we can try them all. The last
# four have a thicker third region.

# %%
thickness = np.array(
    [
        [2.50, 2.45, 2.55, 2.60, 2.52, 2.58, 2.47, 2.53],
        [2.21, 2.10, 2.33, 2.26, 2.18, 2.31, 2.24, 2.15],
        [2.81, 2.94, 2.86, 2.99, 3.17, 3.06, 3.14, 3.02],
    ]
).T
tiny = morphological_networks(thickness).reshape(8, 3, 3)


def scores(in_a):
    return np.abs(tiny[in_a].mean(axis=0) - tiny[~in_a].mean(axis=0)).sum(axis=1)


every = np.array([scores(np.isin(range(8), chosen)) for chosen in combinations(range(8), 4)])
exact = np.mean(every >= every[0] - 1e-12, axis=0)  # the first labelling is the real one

toy = cbtlib.Study(
    tiny[..., None],
    subjects=np.arange(8).astype(str),
    regions=("first", "second", "third"),
    views=("thickness",),
    groups=np.repeat(["A", "B"], 4),
)
tested = cbtlib.permutation_test(methods.Mean(), toy, n_permutations=9999)
assert np.allclose(tested.score, every[0]), "The scores disagree."
assert np.allclose(tested.p, exact, atol=0.02), "The p-values disagree."

# %% tags=["hide-input"]
page.table(
    pd.DataFrame(
        {
            "Region": toy.regions,
            "Score": every[0],
            "Mean over labellings": every.mean(axis=0),
            "p, all 70": exact,
            "p, cbtlib": tested.p,
        }
    ),
    "uncertainty-tiny-test",
    caption="**The test by hand and by random shuffles.** The first two regions score above their "
    "average too, because each has an edge to the third.",
)
assert (every[0] > every.mean(axis=0)).all(), "The caption no longer holds."

# %% [markdown]
# ### Testing every region at once
#
# With dozens of regions, some will reach $p \le 0.05$ by luck. We want the chance of *any* false
# finding, the family-wise error rate, to be 5%. Two steps achieve that.
#
# **Standardise.** Some regions are much noisier than others and score high under any labelling. With
# $m_i$ and $d_i$ the mean and standard deviation of $D_i$ over the labellings, we use
#
# $$z_i = (D_i - m_i)\,/\,d_i.$$
#
# **Compare with the maximum.** The top region's $z_i$ is judged against the *largest* $z$ of each
# shuffle, the next against the largest among the remaining regions, and so on down
# {cite:p}`westfall1993`. Shuffling whole subjects keeps the correlation between regions, so this
# correction is no harsher than it needs to be.
#
# Nothing here depends on how the template is made. The test is valid for any estimator, at the price
# of two fits per shuffle.
#
# ### Does it keep its level?
#
# We draw both groups from the same simulated population, so that every finding is false.

# %%
null = {
    name: planted.repeated_tests(fast[name], population, population, 20, n_studies, n_jobs)
    for name, n_studies in [("Mean", 1000), ("Median", 200)]
}

# %% tags=["hide-input"]
rows = []
for name, both in null.items():
    for kind, p in zip(["none", "family-wise"], both, strict=True):
        alarms = (p <= 0.05).any(axis=1)
        ends = 100 * np.array(planted.rate_interval(alarms.sum(), len(alarms)))
        rows.append([name, kind, len(alarms), 100 * alarms.mean(), *ends])
level = pd.DataFrame(
    rows, columns=["Template", "Correction", "Studies", "Any false finding (%)", "From", "To"]
)
page.table(
    level,
    "uncertainty-level",
    caption="**False findings in simulated studies of 20 against 20:** how many report a region "
    "at the 5% level, with a 95% interval.",
)
assert (level.query("Correction == 'family-wise'").From <= 5).all(), "The test lost its level."
raw, corrected = level["Any false finding (%)"][:2]
page.say(
    f"With the mean as template, {raw:.0f}% of the studies report a region before correction, and "
    f"{corrected:.1f}% after. For both templates the corrected rate is consistent with the promised 5%."
)

# %% [markdown]
# ### Does it find what is there?
#
# A test that never rejects would keep its level too. So now we raise three regions in one group, by
# an *effect* measured in standard deviations, and count findings in those regions and in the others.

# %%
targets = ["entorhinal", "precuneus", "superiorfrontal"]
is_target = np.isin(cbtlib.simulate(2).regions, targets)
rows = []
for effect in [0, 0.5, 1, 2, 4]:
    changed = planted.sample(400, random_state=0, effect=effect, planted=targets)
    _, adjusted = planted.repeated_tests(methods.Mean(), population, changed, 40, 100, n_jobs)
    hits = 100 * (adjusted <= 0.05)
    rows.append([effect, hits[:, is_target].mean(), hits[:, ~is_target].mean()])
power = pd.DataFrame(rows, columns=["effect", "changed regions", "other regions"])

# %% tags=["hide-input"]
fig, ax = plots.panels(1, 1, height=2.8)
ax.plot(power.effect, power["changed regions"], "o-", color="black", label="The changed regions")
ax.plot(power.effect, power["other regions"], "s--", color="grey", label="The other regions")
ax.set(xlabel="Effect (standard deviations)", ylabel="Significant after correction (%)")
ax.legend()
page.figure(
    fig,
    "uncertainty-power",
    numbers=power,
    caption="**Findings in simulated studies of 40 against 40,** 100 per point. Moderate effects are found where "
    "they were planted; large ones spill into other regions.",
    alt="Two curves against effect size. That of the changed regions rises first; that of the other regions follows.",
)
moderate, large = power.set_index("effect").loc[[1, 4]].to_numpy()
assert moderate[0] > 50 > 10 > moderate[1] and large[1] > 20, "The caption no longer holds."
page.say(
    f"At an effect of 1, a changed region is found {moderate[0]:.0f}% of the time and another region "
    f"{moderate[1]:.1f}%. At an effect of 4, {large[1]:.0f}% of the untouched regions are significant too."
)

# %% [markdown]
# Those last findings are not errors of the test. Every region has an edge to each changed region, so
# every row of the template really has changed. A significant region is one *whose edges differ*. When
# many are significant, look at the order of their $z$, not at the length of the list.
#
# ## The cohorts
#
# We now apply both tools, with the mean as the template, since the simulations above vouch for it.
# Given a study, they respect its sites and families, as [Covariates and sites](covariates.ipynb)
# explains. First, how well is each group's template known?

# %%
studies = cbtlib.data.load_cohorts(cohorts)
intervals = {
    (study, group): cbtlib.bootstrap(methods.Mean(), study[study.groups == group])
    for study in studies
    for group in np.unique(study.groups)
}


# %% tags=["hide-input"]
def title(study):
    return plots.words([study.name, study.hemisphere])


rows = []
for (study, group), found in intervals.items():
    edge, margin = np.abs(upper(found.template)).mean(), upper(found.high - found.low).mean() / 2
    size = int(np.sum(study.groups == group))
    rows.append(
        [title(study), str(group), size, found.resampled, edge, margin, 100 * margin / edge]
    )
precision = pd.DataFrame(
    rows, columns=["Study", "Group", "Subjects", "Resampled", "Mean edge", "Margin", "Margin (%)"]
)
page.table(
    precision,
    "uncertainty-precision",
    caption="**How well each template is known.** The margin is half the width of an edge's 95% bootstrap interval, averaged over edges.",
)
page.say(
    f"An edge is typically known to within {precision['Margin (%)'].median():.1f}% of the mean edge. "
    "Gaps of that size between two templates are to be expected from sampling alone."
)

# %% [markdown]
# ### Which regions really differ?
#
# Each study is corrected on its own, over its regions and its pairs of groups. To count both
# hemispheres as one family, use [`group_difference`](group_tests.ipynb).

# %%
tests, refusals = {}, {}
for study in studies:
    try:
        tests[study] = cbtlib.permutation_test(methods.Mean(), study)
    except ValueError as error:  # there may be one group, or groups that coincide with sites
        refusals[study] = str(error)

# %% tags=["hide-input"]
if tests:
    fig, axes = plots.panels(len(tests), 1, height=1.9 * len(tests), sharex=True)
    for ax, (study, test) in zip(np.ravel(axes), tests.items(), strict=False):
        group, other = test.loc[test.z.round(9).idxmax(), ["group", "other"]]
        pair = test[(test.group == group) & (test.other == other)]
        top = pair.loc[pair.z.round(9).nlargest(6).index]
        faces = np.where(top.p_adjusted <= 0.05, "black", "white")
        ax.hlines(range(len(top)), 0, top.z, color="lightgrey")
        ax.scatter(top.z, range(len(top)), c=faces, edgecolors="black", zorder=3)
        ax.set_yticks(range(len(top)), [plots.plain(r) for r in top.region])
        ax.set_title(plots.plain(f"{title(study)}: {group} against {other}"))
        ax.set(xlabel="Standardised score $z$", ylim=(len(top) - 0.5, -0.5))
    page.figure(
        fig,
        "uncertainty-regions",
        numbers=pd.concat(test.assign(study=title(study)) for study, test in tests.items()),
        caption="**The highest-scoring regions,** for each study's most different pair of groups. Filled "
        "points are significant at 5% after correction. The download has every region and pair.",
        alt="For each study, the top regions by standardised score, with filled points for the significant ones.",
    )

sentences = []
for study in studies:
    name = page.text(title(study))
    if study not in tests:
        one = len(set(study.groups)) == 1
        reason = "It has one group." if one else page.text(refusals[study])
        sentences.append(f"- **{name}** is not tested. {reason}")
        continue
    for (group, other), pair in tests[study].groupby(["group", "other"], sort=False):
        count, best = int((pair.p_adjusted <= 0.05).sum()), pair.loc[pair.z.round(9).idxmax()]
        sentences.append(
            f"- **{name}**, {page.text(group)} against {page.text(other)}: {count or 'none'} of "
            f"{len(pair)} regions {'differs' if count < 2 else 'differ'}. The highest score is that of "
            f"{page.text(best.region)} (corrected p = {best.p_adjusted:.2g}; "
            f"shuffled {best.shuffled})."
        )
page.say("\n".join(sentences))

# %% [markdown]
# ### Is it the pattern, or just the size?
#
# A larger head has larger regions, and therefore larger *differences* between regions. If two groups
# differ in head size, nearly every edge of an area or volume network differs, for a reason that has
# nothing to do with any one region. Two checks help. We test each view alone. And we divide each
# subject's network by its own mean weight, which removes any factor that multiplies all regions alike.


# %%
def significant(study):
    """The standardised score of each region that is significant in some pair of groups."""
    test = cbtlib.permutation_test(methods.Mean(), study).query("p_adjusted <= 0.05")
    return test.groupby("region").z.max().sort_values(ascending=False)


def one_view(study, v):
    return replace(study, networks=study.networks[..., [v]], views=(study.views[v],))


def without_size(study):
    size = np.abs(study.networks).mean(axis=(1, 2), keepdims=True)
    return replace(study, networks=study.networks / np.where(size > 0, size, 1))


checks = {}
for study in tests:
    choices = [("(all views)", study)]
    if len(study.views) > 1:
        choices += [(view, one_view(study, v)) for v, view in enumerate(study.views)]
    for view, part in choices:
        checks[study, view] = significant(part), significant(without_size(part))

# %% tags=["hide-input"]
if tests:
    page.table(
        pd.DataFrame(
            [[title(study), view, *map(len, both)] for (study, view), both in checks.items()],
            columns=["Study", "View", "As measured", "Size removed"],
        ),
        "uncertainty-views",
        caption="**The number of significant regions.** Each entry is corrected on its own, so the "
        "table is for exploring, not for picking the best.",
    )
    lines = ["Significant regions with all views:\n"]
    for study in tests:
        before, after = checks[study, "(all views)"]
        names = f": {page.listing(after.index)}" * bool(len(after))
        lines.append(
            f"- **{page.text(title(study))}** has {len(before) or 'none'} as measured, and "
            f"{len(after) or 'none'} with size removed{names}."
        )
    page.say("\n".join(lines))
else:
    page.say("These checks need two groups that can be tested.")

survivors = {study: checks[study, "(all views)"][1] for study in tests}
drawn = {study: z for study, z in survivors.items() if len(z) and plots.can_draw(study.regions)}
if drawn:
    heights = [4.3 if study.hemisphere == "both" else 2.4 for study in drawn]
    fig, axes = plots.panels(len(drawn), 1, height=sum(heights), height_ratios=heights)
    limits = (0, max(z.max() for z in drawn.values()))
    for ax, (study, z) in zip(np.ravel(axes), drawn.items(), strict=True):
        plots.brain(z, study.hemisphere, ax, title=title(study), label="z", limits=limits)
    page.figure(
        fig,
        "uncertainty-without-size",
        numbers=pd.concat(z.reset_index().assign(study=title(study)) for study, z in drawn.items()),
        caption="**The regions that are significant with size removed,** at 5% after correction, "
        "coloured by their standardised score. Grey regions are not significant.",
        alt="The cortex of each study that has such regions, with those regions coloured.",
    )

# %% [markdown]
# Findings that vanish in the last column were about overall size. Those that remain may be about
# pattern, or about size in a subtler way, since regions do not all grow in proportion with the head.
#
# <div class="admonition warning">
# <p class="title">What the test cannot tell</p>
#
# - **Where.** A change in one region touches an edge of every other.
# - **Why.** Groups that differ in age, head size or movement will differ here too. This test allows
#   for sites and families only. [Testing a difference](group_tests.ipynb) adjusts for any covariate.
# - **That nothing differs.** A small effect is usually missed, as the simulation showed. And a change
#   that adds the same amount to every region leaves a network of differences untouched.
# - **Which way.** The score is an absolute gap. Shuffling asks whether the groups are interchangeable,
#   so with unequal group sizes it can also react to one group being more variable.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** You can afford four times as many subjects, or four times as many
# resamples. What does each do to the width of the intervals? Try it on `population`, starting from
# 25 subjects and 1,000 resamples.


# %% tags=["solution"]
def width(n_subjects, n_resamples):
    found = cbtlib.bootstrap(methods.Mean(), population[:n_subjects], n_resamples)
    return upper(found.high - found.low).mean()


more_subjects, more_resamples = np.array([width(100, 1000), width(25, 4000)]) / width(25, 1000)
assert 0.4 < more_subjects < 0.6 and 0.95 < more_resamples < 1.05, "The text below no longer holds."
page.say(
    f"More subjects multiply the width by {more_subjects:.2f}, as the square-root law predicts. More "
    f"resamples multiply it by {more_resamples:.2f}: they only locate the same interval more exactly."
)

# %% [markdown]
# **Exercise 2 (predict).** With three subjects in each group and an enormous effect, what is the
# smallest p-value if you try every labelling? Can random shuffles give a smaller one?

# %% tags=["solution"]
extreme = cbtlib.simulate(n_subjects=3, effect=50)
smallest = [
    cbtlib.permutation_test(methods.Mean(), extreme, n_permutations=19, random_state=seed).p.min()
    for seed in range(50)
]
many = cbtlib.permutation_test(methods.Mean(), extreme, n_permutations=4999).p.min()
page.say(
    "There are 20 labellings, and the real one ties with its mirror image, so the exact test cannot go "
    "below 2/20. Random shuffles only estimate that share, and may miss the two ties. With 19 shuffles, "
    f"{sum(p <= 0.05 for p in smallest)} of 50 seeds give p = 0.05. With 4,999 the estimate settles, at "
    f"{many:.2f}. More shuffles make a p-value more exact, but only more subjects can make it small."
)

# %% [markdown]
# **Exercise 3 (code).** Write an estimator whose template is the *largest* value of each edge, over
# subjects and views. Then test `cbtlib.simulate(outliers=0.1)`, in which some scans have failed. Is the
# test still valid? Do the planted regions stand out as clearly as with the mean?


# %% tags=["solution"]
class Largest:
    def fit(self, X):
        """Set `template_` from X, of shape (subjects, regions, regions, views)."""
        # BEGIN SOLUTION
        self.template_ = X.max(axis=(0, 3))
        # END SOLUTION
        return self


# %% tags=["check"]
example = np.zeros((3, 2, 2, 4))
example[:, 0, 1] = example[:, 1, 0] = [[1, 2, 3, 4], [5, 9, 6, 7], [8, 0, 1, 2]]
answer = getattr(Largest().fit(example), "template_", None)
assert np.shape(answer) == (2, 2), "The template must have one row and one column for each region."
assert answer[0, 1] == answer[1, 0] == 9, (
    "Look at every subject and every view, and average nothing."
)

# %% tags=["solution"]
simulated = cbtlib.simulate(outliers=0.1)
largest, mean = (
    cbtlib.permutation_test(estimator, simulated, n_permutations=199)
    .set_index("region")
    .loc[list(simulated.planted)]
    for estimator in [Largest(), methods.Mean()]
)
assert largest.z.mean() < mean.z.mean() / 2, "The maximum did better than the text says."
page.say(
    "It is valid, because the argument never looks inside the estimator. But a maximum rests on the "
    f"worst scan: the planted regions' $z$ averages {largest.z.mean():.1f}, against {mean.z.mean():.1f} with "
    "the mean network. The estimator decides the power, not the level."
)

# %% [markdown]
# ## Summary
#
# - `cbtlib.bootstrap(estimator, study)` gives an interval for each edge. It measures variability, not quality.
# - `cbtlib.permutation_test(estimator, study)` gives corrected p-values for each region, with any estimator.
# - In a network of differences, a significant region is one whose edges differ. Rule out overall size
#   and other confounds before reading anatomy into it.
#
# For a slow estimator, pass `n_jobs=-1`. With the built-in methods, an interrupted run resumes where it stopped.
