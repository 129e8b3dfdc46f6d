# %% [markdown]
# # Biomarker reproducibility
#
# Templates are often made in order to compare two groups. The regions where two templates differ
# most are then offered as *biomarkers*. Would a quite different technique pick the same regions?
#
# **You will learn** to score regions from templates, how the independent learner scores them, and
# how much two lists overlap by chance. **Time:** 30 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
methods = None
steps = None
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from scipy import stats

import cbtlib
from cbtlib import evaluation, page, plots
from cbtlib.evaluation import biomarkers
from cbtlib.evaluation.mkl_svm import learn_kernel_weights
from cbtlib.report import exhibits, findings

# %% [markdown]
# ## Scoring regions, by hand
#
# Each group has five templates, one per fold. Add up the absolute differences over all 25 pairs,
# and give each region the sum of its row:
#
# $$D = \sum_{a,b} \big|T^{(1)}_a - T^{(2)}_b\big|, \qquad \text{score}(i) = \sum_j D(i,j).$$
#
# Take one template per group, on four regions. They differ only in that region 4 is thicker by 1.

# %%
first, second = cbtlib.data.morphological_networks([[1, 2, 3, 4], [1, 2, 3, 5]])
D = abs(first - second)
D.sum(axis=1).tolist()

# %% tags=["hide-input"]
assert D.sum(axis=1).tolist() == [1, 1, 1, 3]
assert np.array_equal(D.sum(axis=1), biomarkers.region_scores(first[None], second[None]))
page.figure(
    plots.heatmaps({"Group 1": first, "Group 2": second, "D": D}),
    "biomarkers-by-hand",
    caption="**One region changes three edges.** The rows of D sum to 1, 1, 1 and 3: region 4 "
    "comes first, but every other region gets a score too.",
    alt="Two small heat maps and their difference, which is bright in the last row and column.",
)

# %% [markdown]
# ## The independent learner
#
# The second opinion comes from a support vector machine that learns to tell the groups' *subjects*
# apart. It uses multiple kernel learning {cite:p}`varma2009`. Each edge $e$ has a kernel of its
# own, the product of two subjects' standardised weights $x_e$, and the machine uses their mixture
#
# $$k(s, s') = \sum_e d_e\, x_e(s)\, x_e(s'), \qquad d_e \ge 0.$$
#
# Training alternates between the SVM and the weights $d_e$. A penalty on $\sum_e d_e$ drives most
# of them to zero, and those that remain mark the edges that the classifier needs. Here are four
# subjects and two edges, of which only the first separates the groups:

# %%
edges = [[0, 5], [1, 3], [8, 3], [9, 5]]
learn_kernel_weights(edges, ["A", "A", "B", "B"]).weights.round(2).tolist()

# %% [markdown]
# For a study, each group is split into five parts, and one machine is trained for each view and
# each of the 25 pairs of parts. Their weights are added up, put back into a matrix and summed by
# row, just as $D$ was. The ranking from one such split is mostly noise, so we average the scores of
# 40 splits. We call this the **MKL-SVM**.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The machine's settings are ours. It uses the squared hinge loss with balanced
# classes, a penalty of half the number of subjects, and a small ridge that makes the optimum unique.
# A small group is split into fewer parts, so that each has two subjects. Where regions tie at the
# end of a list, they share the remaining places. The survey does not say whether it standardises
# the edges. We do, and [the verdicts](verdicts.ipynb) are also worked out without.
#
# </div>
#
# ## Overlap, and chance
#
# The criterion is the per cent of regions that the two top-$k$ lists share. Two *random* lists of
# $k$ out of $R$ regions share $k/R$ on average. With 25 of 34 regions that is 74%, and they
# cannot share fewer than 16, which is 64%. An overlap means little until it stands beside chance.
#
# A method's **score** is therefore its overlap *above* chance, averaged over the lengths $k$ and
# over the hemispheres. How much of it is luck with the people who were scanned? To find out, we
# draw a random half of each group, refit the templates and the MKL-SVM, and score again. The
# standard deviation over eight such halves estimates the score's standard error, and gives its 95%
# interval. This is the chapter's one test, and [the verdicts](verdicts.ipynb) use the same halves.
# (A half has at most 64 people of a group, so a larger cohort's interval errs on the wide side.)
#
# ## The result

# %%
studies = cbtlib.data.load_cohorts(cohorts)
has_groups = any(len(set(study.groups)) > 1 for study in studies)
criteria = ["biomarkers"] if has_groups else []
result = cbtlib.compare(studies, methods, criteria, n_jobs=n_jobs, steps=steps)


def with_intervals(resamples):
    """Each method's score, and its 95% interval from the halves."""
    rows = evaluation.select(resamples, scaling="as is")
    who = ["study", "family", "method"]
    scores = rows.pivot_table("above_chance", who, "fold", sort=False)
    score = scores.pop("all")  # The other columns are the halves.
    t = stats.t.ppf(0.975, df=len(scores.columns) - 1)
    margin = t * scores.std(axis="columns")
    table = score.to_frame("score")
    return table.assign(low=score - margin, high=score + margin).reset_index()


def draw_intervals(scores):
    grid = sns.FacetGrid(
        scores.assign(study=scores.study.map(plots.plain)),
        row="family",
        col="study",
        hue="method",
        palette=plots.palette(scores.method),
        sharey="row",
        height=2.3,
        aspect=1.45,
    )
    grid.map(plt.hlines, "method", "low", "high")
    grid.map(sns.scatterplot, "score", "method")
    grid.refline(x=0, color="black", linewidth=0.8)
    grid.set_titles("{col_name}, {row_name}")
    grid.set_axis_labels("overlap above chance, points", "")
    return grid.figure


# %% tags=["hide-input"]
page.say(findings.scope(result))
if has_groups:
    scores = with_intervals(result.overlap_resamples)
    in_the_library = scores[["study", "family", "method"]].merge(evaluation.score_table(result))
    assert np.allclose(scores.low, in_the_library.low, equal_nan=True)
    page.figure(
        draw_intervals(scores),
        "overlap-above-chance",
        scores,
        caption="**Overlap above chance,** with 95% intervals. A bar that crosses the dashed line is "
        "a tie with chance.",
        alt="Each method's overlap above chance with its interval, in a panel per cohort and family.",
    )

# %% [markdown] tags=["finding"]
# **We found no sign of DGN's lead.** The regions that it picks agree with the classifier's no better
# than chance does, on either cohort. The same goes for cMGI-Net and for all three baselines.
#
# The diffusion methods score higher, at 7 to 17 points above chance, and about half of their
# intervals clear zero. These are the templates that *least* resemble the subjects, so doing well
# here does not take a faithful template. The intervals are wide, typically 10 points either way,
# and of 28 intervals one or two may miss the truth by luck.

# %% tags=["hide-input", "finding"]
is_diffused = scores.method.isin(findings.DIFFUSING)
diffused, others = scores[is_diffused], scores[~is_diffused]
assert ((others.low < 0) & (others.high > 0)).all()
assert diffused.score.between(6, 18).all() and 5 <= (diffused.low > 0).sum() <= 8
assert len(scores) == 28 and 9 < (scores.high - scores.score).median() < 12

# %% tags=["hide-input", "own-edition"]
if has_groups:
    page.say(findings.about(result, "biomarkers"))
else:
    names = page.listing(dict.fromkeys(study.name for study in studies))
    page.say(f"This criterion compares groups, and {names} has only one. Give `--group-by`.")

# %% [markdown]
# Remember that the MKL-SVM is not the truth. It standardises each edge, and so favours *reliable*
# differences, while $D$ favours *large* ones. Both can be right and disagree.
# [A planted truth](planted.ipynb) shows who finds regions that are known to differ, and
# [a test](group_tests.ipynb) says whether any region differs at all.
#
# ## As the survey gives it
#
# Its Table 2 has the overlaps themselves, for each hemisphere and length of list.

# %%
page.show(exhibits.overlaps(result))

# %% [markdown]
# ## The top regions

# %%
page.show(exhibits.top_regions(result))
page.show(exhibits.brains(result))

# %% [markdown]
# ## Exercises
#
# **Exercise 1 (predict).** A method reports an overlap of 80% at $k = 25$ with 34 regions. How
# often would a random list do at least as well? Guess, then simulate.

# %% [markdown] tags=["solution"]
# In about one try out of six: too often for 80% to be evidence.

# %% tags=["solution"]
random_scores = np.random.default_rng(0).random((20_000, 34))
overlaps = biomarkers.overlap(random_scores, np.arange(34.0), k=25)
assert abs(np.mean(overlaps >= 80) - 1 / 6) < 0.02

# %% [markdown]
# **Exercise 2 (change the measure).** Write `divided_scores(group_a, group_b, spread)`. It scores
# the regions from the two groups' mean networks as $D$ does, but first divides each edge's
# difference by that edge's `spread`. Then take two simulated groups that do not differ, with the
# standard deviation over all subjects as the spread. Which follows how variable a region is: the
# plain score, or the divided one?


# %% tags=["solution"]
def divided_scores(group_a, group_b, spread):
    """A score per region, from two stacks of networks and a matrix."""
    # BEGIN SOLUTION
    gap = abs(group_a.mean(axis=0) - group_b.mean(axis=0))
    return (gap / spread).sum(axis=1)
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

some = cbtlib.data.morphological_networks([[1, 2, 4], [1, 5, 3]])
more = cbtlib.data.morphological_networks([[2, 3, 9], [1, 1, 2]])
found = divided_scores(some, more, np.ones((3, 3)))
assert np.shape(found) == (3,), "Give each region one score."
assert matches(found, "3652819bc3c8"), "Average first; let nothing cancel."
found = divided_scores(some, more, np.array([[1, 2, 4], [2, 1, 8], [4, 8, 1]]))
assert matches(found, "3c75cb736f7f"), "Divide edge by edge, before summing."

# %% [markdown] tags=["solution"]
# The plain score has a correlation of about 0.65 with a region's variability, and the divided one
# has none. With nothing to find, $D$ leans towards the noisiest regions. It would do so again in
# the next study, and so look reproducible.

# %% tags=["solution"]
networks = cbtlib.simulate(n_subjects=200, n_views=1, effect=0).networks[..., 0]
spread = networks.std(axis=0) + np.eye(34)  # The diagonal never varies.
plain = divided_scores(networks[:200], networks[200:], np.ones((34, 34)))
divided = divided_scores(networks[:200], networks[200:], spread)
likeness = np.corrcoef([spread.sum(axis=1), plain, divided])[0]
assert np.allclose(likeness[1:], [0.65, 0], atol=0.05)

# %% [markdown]
# ## Summary
#
# The criterion is the agreement between two rankings of regions, neither of which is the truth.
# Read it against chance, which is high for long lists, and with an interval from resampling people.
