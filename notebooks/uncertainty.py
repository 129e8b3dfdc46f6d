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
import seaborn as sns
from scipy import stats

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
rng = np.random.default_rng(0)
means = rng.choice(weights, size=(10_000, len(weights))).mean(axis=1)
tail = expanded_tail(0.95, len(weights))
low, high = np.quantile(means, [tail, 1 - tail])

one_edge = from_upper(weights[:, None])
found = cbtlib.bootstrap(methods.Mean(), one_edge, n_resamples=10_000)

bins = np.arange(12, 49) / 100 + 0.0006  # no mean falls on a bin's border


def draw_means(means):
    fig, ax = plots.panels(height=2.4)
    sns.histplot(x=means, bins=bins, color="#BBBBBB", linewidth=0, ax=ax)
    ax.vlines([low, high], 0, 950, "black", "--", label="95% interval")
    ax.set(xlabel="Mean weight of the edge in a resample", ylabel="Resamples")
    ax.legend(loc="center right")
    return fig


# %% tags=["hide-input"]
fig = draw_means(means)
counts, _ = np.histogram(means, bins)
page.figure(
    fig,
    "uncertainty-bootstrap",
    numbers=pd.DataFrame({"from": bins[:-1], "to": bins[1:], "resamples": counts}),
    caption="**The bootstrap of one made-up edge.** The spread of the resampled means stands in for the "
    "spread between real cohorts.",
    alt="A bell-shaped histogram of resampled means, with the two ends of the interval marked.",
)
assert np.allclose([found.low[0, 1], found.high[0, 1]], [low, high], atol=0.01)
assert np.allclose([tail, low, high], [0.006, 0.2, 0.41], atol=[0.0005, 0.005, 0.005])

# %% [markdown]
# The edge is 0.30. Cutting 0.6% from each end gives 0.20 to 0.41, and `cbtlib.bootstrap`, with
# resamples of its own, agrees to within 0.01.
#
# ### Does it cover?
#
# A 95% interval promises to contain the true value in 95% of studies: its *coverage*. To check, we
# need a population that we can see whole. We simulate one, draw cohorts from it, and count how often
# an edge's interval contains that edge of the whole population's template.

# %%
population = planted.sample(400, random_state=0)
cases = {
    "Mean": (methods.Mean(), population),
    "Median, one view": (methods.Median(), population[..., :1]),
    "Median, four views": (methods.Median(), population),
}
n_cohorts, tables = 60, []
for name, (method, everyone) in cases.items():
    table = planted.coverage(method, everyone, [15, 60], n_cohorts, n_jobs)
    tables.append(table.assign(method=name))
covered = pd.concat(tables)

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
assert kept.between(93.5, 97.5).all() and 88 < short.min() < 93.5

# %% [markdown]
# The mean and the one-view median keep the promise, to within two points or so. It is made for one edge
# at a time: about one edge in twenty lies outside its interval.
#
# The median over four views falls a few points short. On some edges two views lie wholly below the other
# two. The median then sits in the gap between them, where it depends on the most extreme subjects, and a
# resample can never be more extreme than its cohort.
#
# <div class="admonition warning">
# <p class="title">What the interval is for</p>
#
# The bootstrap measures how much a method's answer varies, not whether it is a good answer. A method
# that returns nearly the same matrix whatever it is given gets very narrow intervals.
#
# `cbtlib.bootstrap` takes any estimator, but coverage depends on the estimator. A resample holds
# copies of some subjects, and copies are each other's nearest neighbours. For methods that cluster or
# select subjects, treat the intervals as a rough guide, or check their coverage as above.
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
    gap = tiny[in_a].mean(axis=0) - tiny[~in_a].mean(axis=0)
    return np.abs(gap).sum(axis=1)


labellings = [np.isin(range(8), four) for four in combinations(range(8), 4)]
every = np.array([scores(in_a) for in_a in labellings])
exact = np.mean(every >= every[0] - 1e-12, axis=0)  # the first is the real one

toy = cbtlib.Study(
    tiny[..., None],
    subjects=np.arange(8).astype(str),
    regions=("first", "second", "third"),
    views=("thickness",),
    groups=np.repeat(["A", "B"], 4),
)
tested = cbtlib.permutation_test(methods.Mean(), toy, n_permutations=9999)

# %% tags=["hide-input"]
assert np.allclose(tested.score, every[0]) and np.allclose(tested.p, exact, atol=0.02)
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
both = population, population
null = {  # for each, the p-values before and after correction
    "Mean": planted.repeated_tests(methods.Mean(), *both, 20, 1000, n_jobs),
    "Median": planted.repeated_tests(methods.Median(), *both, 20, 200, n_jobs),
}

# %% tags=["hide-input"]
rows = []
for name, p_values in null.items():
    for kind, p in zip(["none", "family-wise"], p_values, strict=True):
        alarms = (p <= 0.05).any(axis=1)
        ends = stats.binomtest(alarms.sum(), len(alarms)).proportion_ci(method="wilson")
        rows.append([name, kind, len(alarms), 100 * alarms.mean(), 100 * ends.low, 100 * ends.high])
level = pd.DataFrame(
    rows, columns=["Template", "Correction", "Studies", "Any false finding (%)", "From", "To"]
)
page.table(
    level.round(1),
    "uncertainty-level",
    caption="**False findings in simulated studies of 20 against 20:** how many report a region "
    "at the 5% level, with a 95% interval.",
)
corrected, raw = level[level.Correction != "none"], level[level.Correction == "none"]
assert (corrected.From <= 5).all() and (corrected.To >= 5).all()
assert raw["Any false finding (%)"].between(30, 45).all()

# %% [markdown]
# Without the correction, over a third of the studies report a region. With it, both templates keep
# the promised 5%.
#
# ### Does it find what is there?
#
# A test that never rejects would keep its level too. So now we raise three regions in one group, by
# an *effect* measured in standard deviations, and count findings in those regions and in the others.

# %%
targets = ["entorhinal", "precuneus", "superiorfrontal"]
is_target = np.isin(cbtlib.simulate(2).regions, targets)
rows = []
for effect in [0, 0.5, 1, 2, 4]:
    changed = planted.sample(400, 0, effect=effect, planted=targets)
    both = population, changed
    _, adjusted = planted.repeated_tests(methods.Mean(), *both, 40, 100, n_jobs)
    hits = 100 * (adjusted <= 0.05)
    rows.append([effect, hits[:, is_target].mean(), hits[:, ~is_target].mean()])
columns = ["effect", "The changed regions", "The other regions"]
power = pd.DataFrame(rows, columns=columns).set_index("effect")


def draw_power(power):
    fig, ax = plots.panels(height=2.8)
    sns.lineplot(power, palette=["black", "grey"], markers=True, ax=ax)
    ax.set_xlabel("Effect (standard deviations)")
    ax.set_ylabel("Significant after correction (%)")
    return fig


# %% tags=["hide-input"]
fig = draw_power(power)
page.figure(
    fig,
    "uncertainty-power",
    numbers=power.reset_index(),
    caption="**Findings in simulated studies of 40 against 40,** 100 per point. Moderate effects are found where "
    "they were planted; large ones spill into other regions.",
    alt="Two curves against effect size. That of the changed regions rises first; that of the other regions follows.",
)
moderate, large = power.loc[[1, 4]].to_numpy()
assert moderate[0] > 95 and moderate[1] < 6 and 85 < large[1] < 95

# %% [markdown]
# At an effect of 1, a changed region is nearly always found, and another region seldom. At an effect
# of 4, nine in ten of the untouched regions are significant too.
#
# Those last findings are not errors of the test. Every region has an edge to each changed region, so
# every row of the template really has changed. A significant region is one *whose edges differ*. When
# many are significant, look at the order of their $z$, or [test the regions' own values](group_tests.ipynb).
#
# ## The cohorts
#
# We now apply both tools, with the mean as the template, since the simulations above vouch for it.
# Given a study, they respect its sites and families, as [Covariates and sites](covariates.ipynb)
# explains. First, how well is each group's template known?

# %%
studies = cbtlib.data.load_cohorts(cohorts)
intervals = {}
for study in studies:
    for group in np.unique(study.groups):
        members = study[study.groups == group]
        intervals[study, group] = cbtlib.bootstrap(methods.Mean(), members)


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

# %% [markdown] tags=["finding"]
# An edge is known to within 3 to 5% of the mean edge. Gaps of that size between two templates are to
# be expected from sampling alone.

# %% tags=["hide-input", "finding"]
assert precision["Margin (%)"].round().between(3, 5).all()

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
    except ValueError as error:  # one group, or groups that are sites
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

# %% [markdown] tags=["finding"]
# **AOMIC's women and men differ nearly everywhere, and ABIDE's groups at one site nowhere.** The
# second result is a warning about any list of "most different regions" from these 175 people:
# shuffled labels would give a list that looks as good.

# %% tags=["hide-input", "finding"]
counts = [(test.p_adjusted <= 0.05).sum() for test in tests.values()]
assert min(counts[:2]) > 25 and counts[2:] == [0, 0]

# %% [markdown]
# ### Is it the pattern, or just the size?
#
# A larger head has larger regions, and therefore larger *differences* between regions. If two groups
# differ in head size, nearly every edge of an area or volume network differs, for a reason that has
# nothing to do with any one region. Two checks help. We test each view alone. And we divide each
# subject's network by its own mean weight, which removes any factor that multiplies all regions alike.


# %%
def significant(study):
    """The score z of each region that is significant in some pair of groups."""
    test = cbtlib.permutation_test(methods.Mean(), study)
    passing = test[test.p_adjusted <= 0.05]
    return passing.groupby("region").z.max().sort_values(ascending=False)


def one_view(study, view):
    networks = study.networks[..., [study.views.index(view)]]
    return replace(study, networks=networks, views=(view,))


def without_size(study):
    size = np.abs(study.networks).mean(axis=(1, 2), keepdims=True)
    return replace(study, networks=study.networks / np.where(size > 0, size, 1))


checks = {}
for study in tests:
    choices = [("(all views)", study)]
    if len(study.views) > 1:
        choices += [(view, one_view(study, view)) for view in study.views]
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

# %% [markdown] tags=["finding"]
# **Most of the difference between the sexes is size.** Every region differs in the views of area and
# volume, and hardly any in thickness. With size removed and all views together, only a handful of
# regions remain.

# %% tags=["hide-input", "finding"]
for study in list(tests)[:2]:
    assert len(checks[study, "area"][0]) == len(checks[study, "volume"][0]) == 34
    assert len(checks[study, "thickness"][0]) <= 2 and 1 <= len(survivors[study]) <= 5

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
# - **Mean or spread.** Shuffling asks whether the groups are interchangeable, so a difference in spread
#   counts as a difference. A small group that only varies more will often give a finding.
# - **Which way.** The score is an absolute gap.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** You can afford four times as many subjects, or four times as many
# resamples. What does each do to the width of the intervals? Try it on `population`, starting from
# 25 subjects and 1,000 resamples.

# %% [markdown] tags=["solution"]
# Four times the subjects halve the width, as the square-root law predicts. More resamples leave it as it
# is: they only locate the same interval more exactly.


# %% tags=["solution"]
def width(n_subjects, n_resamples):
    found = cbtlib.bootstrap("mean", population[:n_subjects], n_resamples)
    return upper(found.high - found.low).mean()


assert 0.4 < width(100, 1000) / width(25, 1000) < 0.6
assert 0.95 < width(25, 4000) / width(25, 1000) < 1.05

# %% [markdown]
# **Exercise 2 (predict).** With three subjects in each group and an enormous effect, what is the
# smallest p-value if you try every labelling? Can random shuffles give a smaller one?

# %% [markdown] tags=["solution"]
# There are 20 labellings, and the real one ties with its mirror image, so the exact test cannot go below
# 2/20. Random shuffles only estimate that share, and may miss the two ties: with 19 shuffles, some seeds
# give p = 0.05. More shuffles make a p-value more exact, but only more subjects can make it small.

# %% tags=["solution"]
extreme = cbtlib.simulate(n_subjects=3, effect=50)


def smallest_p(n_permutations, seed):
    options = {"n_permutations": n_permutations, "random_state": seed}
    return cbtlib.permutation_test("mean", extreme, **options).p.min()


assert min(smallest_p(19, seed) for seed in range(50)) == 0.05
assert abs(smallest_p(4999, seed=0) - 2 / 20) < 0.015

# %% [markdown]
# **Exercise 3 (code).** Write an estimator, `Largest`, whose template is the largest value of each edge,
# over subjects and views. Then test `cbtlib.simulate(outliers=0.1)`, in which some scans have failed. Is
# the test still valid? Do the planted regions stand out as clearly as with the mean?


# %% tags=["solution"]
class Largest:
    def fit(self, X):
        """Set `template_` from X: (subjects, regions, regions, views)."""
        # BEGIN SOLUTION
        self.template_ = X.max(axis=(0, 3))
        # END SOLUTION
        return self


# %% tags=["check"]
example = np.zeros((3, 2, 2, 4))
example[:, 0, 1] = example[:, 1, 0] = [[1, 2, 3, 4], [5, 9, 6, 7], [8, 0, 1, 2]]
answer = getattr(Largest().fit(example), "template_", None)
assert np.shape(answer) == (2, 2), "Give one row and one column per region."
assert answer[0, 1] == 9, "Look at every subject and view, and average nothing."

# %% [markdown] tags=["solution"]
# It is valid, because the argument never looks inside the estimator. But a maximum rests on the worst
# scan, so the planted regions' $z$ is less than half of what it is with the mean network. The estimator
# decides the power, not the level.

# %% tags=["solution"]
simulated = cbtlib.simulate(outliers=0.1)


def planted_z(estimator):
    test = cbtlib.permutation_test(estimator, simulated, n_permutations=199)
    return test.z[test.region.isin(simulated.planted)].mean()


assert planted_z(Largest()) < planted_z(methods.Mean()) / 2

# %% [markdown]
# ## Summary
#
# - `cbtlib.bootstrap(estimator, study)` gives an interval for each edge. It measures variability, not quality.
# - `cbtlib.permutation_test(estimator, study)` gives corrected p-values for each region, with any estimator.
# - In a network of differences, a significant region is one whose edges differ. Rule out overall size
#   and other confounds before reading anatomy into it.
#
# For a slow estimator, pass `n_jobs=-1`. With the built-in methods, an interrupted run resumes where it stopped.
