# %% [markdown]
# # Adding a method
#
# You have an idea for a template. How does it compare with the others? This chapter writes a new
# method in about twenty lines and takes it through all seven criteria, on the simulated study.
#
# After about 40 minutes you will be able to:
#
# - write an estimator that works wherever a built-in one does;
# - test it on cases with known answers before trusting any score;
# - compare it fairly with the baselines, and tune it without touching the held-out subjects.

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.evaluation import MATCHED, select, standings

# %% [markdown]
# ## The idea
#
# A failed scan spoils all of one subject's edges together. So rather than take a median edge by edge,
# drop the least typical *subjects* and average the rest. With $M_v$ the median network of view $v$,
# subject $s$ has the oddness
#
# $$d_s = \sum_v \lVert A_{sv} - M_v\rVert_F,$$
#
# and the template is the mean network of the subjects with the smallest $d_s$.
#
# ## The estimator


# %%
class TrimmedMean(methods.TemplateEstimator):
    """The mean network, without the least typical share `trim` of subjects."""

    label = "Trimmed mean"  # its name in tables and figures
    families = ("multi-view",)  # add "single-view" to enter that comparison too
    signed = True  # negative weights are fine

    def __init__(self, trim=0.2):
        self.trim = trim

    def _estimate(self, networks):
        if not 0 <= self.trim < 1:
            raise ValueError(f"trim must be in [0, 1), not {self.trim}.")
        typical = np.median(networks, axis=0)
        distances = np.linalg.norm(networks - typical, axis=(1, 2))
        self.oddness_ = distances.sum(axis=1)
        n_kept = len(networks) - int(self.trim * len(networks))
        self.kept_ = self.oddness_ <= np.sort(self.oddness_)[n_kept - 1]
        return networks[self.kept_].mean(axis=0).mean(axis=-1)


# %% [markdown]
# The base class supplies `fit`, which checks the input, hands `_estimate` a read-only array of shape
# (subjects, regions, regions, views), and stores the result in `template_`, symmetric and with a zero
# diagonal. It also supplies `score`. The rest is scikit-learn's convention: `__init__` only stores its
# parameters, under the same names, and whatever is learned ends in an underscore. A method that draws
# random numbers should take a `random_state`.
#
# The base class is optional. Any object with a `fit(X)` that sets `template_` can be compared.
#
# ## Test it first
#
# Scores cannot tell a bad idea from a bug. So check what must be true, on a study where we know which
# scans failed.

# %%
known = cbtlib.simulate(n_subjects=40, outliers=0.1, random_state=seed)
networks = known.networks
model = TrimmedMean().fit(networks)

# With no trimming, it is the mean.
untrimmed = TrimmedMean(trim=0).fit(networks).template_
assert np.allclose(untrimmed, methods.Mean().fit(networks).template_)

# It ignores the order of the subjects, and follows their units.
backwards = TrimmedMean().fit(networks[::-1]).template_
assert np.allclose(backwards, model.template_)
tenfold = TrimmedMean().fit(10 * networks).template_
assert np.allclose(tenfold, 10 * model.template_)

# It drops every failed scan.
assert not model.kept_[known.outliers].any()

# %% tags=["hide-input"]
fig, ax = plots.panels(1, 1, height=2.6)
for who, name, marker in [
    (~known.outliers, "Good scan", "."),
    (known.outliers, "Failed scan", "x"),
]:
    ax.plot(np.flatnonzero(who), model.oddness_[who], marker, color="black", label=name)
ax.axhline(model.oddness_[model.kept_].max(), color=plots.colour(model.label), label="Cut")
ax.set(xlabel="Subject", ylabel="Oddness $d_s$")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
page.figure(
    fig,
    "adding-oddness",
    caption="**Who is trimmed, in a simulated study.** Subjects above the line are dropped: the failed scans, and some good ones too.",
    alt="Each subject's oddness. The failed scans lie well above the rest and above the cut.",
)

# %% [markdown]
# ## Seven criteria in one call
#
# `compare` gives every method the same folds. We include the baselines that ours has to beat, and one
# published method. Leave out `methods` for the survey's eight and the three baselines.

# %%
study = known  # or another, such as cbtlib.load("aomic", hemisphere="lh")
entrants = [
    TrimmedMean(),
    methods.SCA(),
    methods.Mean(),
    methods.Median(),
    methods.GeometricMedian(),
]
result = cbtlib.compare(study, methods=entrants)
family = "multi-view" if len(study.views) > 1 else "single-view"

# %% [markdown]
# ### 1. Centeredness
#
# Each criterion is a tidy DataFrame. `select` picks rows, and `plots.scores` draws them.

# %%
matched = select(result.centeredness, family=family, scaling=MATCHED)
held_out = matched.query("fold != 'all'")
label = "Distance to held-out subjects"
fig = plots.scores(held_out, "distance", label, by=["group"])
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
page.figure(
    fig,
    "adding-centeredness",
    numbers=held_out,
    caption=f"**Centeredness, scale-matched ({page.text(study.name)}).** Small points are folds, and diamonds their mean. Lower is better.",
    alt="Held-out distance of the trimmed mean and four other methods, in each group.",
)

# %% [markdown]
# Folds can differ far more than methods do, as when some hold more failed scans. A *paired*
# comparison removes that: it takes the difference between two methods on each held-out subject.

# %%
paired = select(result.paired_tests, method="Trimmed mean", scaling=MATCHED)

# %% tags=["hide-input"]
page.table(
    paired.set_index(["group", "other"])[["difference", "low", "high", "p_holm"]],
    "adding-paired",
    caption="**The trimmed mean's distance minus the other method's,** with a 95% interval and a "
    "corrected p-value. Negative means that ours is closer.",
)
if seed == 0 and study is known:
    clear = paired[paired.p_holm <= 0.05]
    won, lost = (clear.other[sign * clear.difference > 0].value_counts() for sign in (-1, 1))
    assert won.to_dict() == {"SCA": 2, "Median": 2, "Mean": 1}
    assert lost.to_dict() == {"Geometric median": 2}

# %% [markdown]
# On the simulated study, our method beats SCA and the median in both groups, and the plain mean in
# one. It loses to the geometric median in both.
#
# ### 2 to 7. The other criteria
#
# The other six read the same way; the chapters on [biomarkers](biomarkers.ipynb),
# [node-wise topology](node_topology.ipynb), [global topology](global_topology.ipynb),
# [distances](distances.ipynb), [reliability](reliability.ipynb) and [prediction](prediction.ipynb)
# explain them. `score_table` gives one number for each method and criterion, with its interval.

# %%
scores = select(evaluation.score_table(result), family=family)

# %% tags=["hide-input"]
page.table(
    scores.pivot_table("score", "criterion", "method", sort=False),
    "adding-criteria",
    numbers=scores,
    caption=f"**Every criterion ({page.text(study.name)}).** Higher is better for biomarkers "
    "(overlap above chance), reliability and prediction, and lower for centeredness and topology. Distances say "
    "how different a template is, not how good. The download has the intervals.",
)

# %% [markdown]
# Which of those gaps are more than chance? `standings` ranks the methods in each group, and calls each
# one *best*, *tied* for first place, or *behind*.

# %%
outcomes = {}
for name in result.criteria:
    if name != "distances":  # which has no better or worse
        ours = select(standings(result, name), method="Trimmed mean")
        outcomes[name] = dict(zip(ours.group, ours.outcome, strict=True))
outcomes

# %% tags=["hide-input"]
if seed == 0 and study is known:
    assert all("best" not in places.values() for places in outcomes.values())

# %% [markdown]
# On the simulated study it is never the clear best, which is a common fate for a good idea. Bear in
# mind that the held-out subjects include failed scans, and the topology criteria reward a template
# for resembling those too.
#
# ## Tuning without cheating
#
# It is tempting to try several values of `trim` in `compare` and report the best. That uses the
# held-out subjects to choose, so they are no longer held out. Put the search *inside* `fit` instead,
# where it only ever sees training subjects.


# %%
class TunedTrimmedMean(methods.TemplateEstimator):
    families = ("multi-view",)

    def _estimate(self, networks):
        search = GridSearchCV(TrimmedMean(), {"trim": [0, 0.2, 0.5]}, cv=3)
        search.fit(networks)
        self.trim_ = search.best_params_["trim"]
        return search.best_estimator_.template_


both = [TunedTrimmedMean(), TrimmedMean()]
tuned = cbtlib.compare(study, both, criteria="centeredness")
distance = standings(tuned, "centeredness").groupby("method").score.mean()
distance.round(2)

# %% tags=["hide-input"]
if seed == 0 and study is known:
    assert np.ptp(distance) < 0.005 * distance.min()

# %% [markdown]
# On the simulated study tuning gains next to nothing over `trim` fixed in advance. But its score is
# an honest one.
#
# <div class="admonition note">
# <p class="title">Going further</p>
#
# - In the cell that calls `compare`, set `study` to an open cohort or [your own](own_cohort.ipynb).
#   The tests and exercises stay on `known`, where we know which scans failed.
# - For a paper, add `n_seeds=5` to `compare`: `score_table` then pools five runs with other folds and seeds.
# - Save the class in `trimmed.py`, and `cbtlib compare` and `cbtlib book` take it as
#   `--methods trimmed:TrimmedMean,mean`.
# - [`cbtlib.bootstrap` and `cbtlib.permutation_test`](uncertainty.ipynb) take your estimator as it is.
# - Only the built-in methods' fits are stored on disk. Yours are redone each time, so an edit always takes effect.
# - To make it a built-in method, put the class in a file of its own under `cbtlib/methods/` and add it
#   to the register in that folder's `__init__.py`.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Is there a value of `trim` for which the trimmed mean is closer to its own
# *training* subjects than the geometric median is?

# %% [markdown] tags=["solution"]
# No. The geometric median minimises that very distance, so a method that beats it on the training
# subjects has revealed a bug.

# %% tags=["solution"]
floor = -methods.GeometricMedian().fit(networks).score(networks)
for trim in np.arange(10) / 10:
    assert -TrimmedMean(trim).fit(networks).score(networks) >= floor

# %% [markdown]
# **Exercise 2 (predict).** Take a simulated study with no failed scans, but with a rare subtype.
# Who gets trimmed?

# %%
shares = [0.45, 0.45, 0.1]
uneven = cbtlib.simulate(subtype_shares=shares, effect=0, random_state=seed)

# %% [markdown] tags=["solution"]
# All of the rare subtype, and only 12% of the others. To this method, a minority looks like a
# failed scan.

# %% tags=["solution"]
dropped = ~TrimmedMean().fit(uneven.networks).kept_
rare = uneven.subtypes == 2
if seed == 0:
    assert dropped[rare].all()
    assert np.isclose(dropped[~rare].mean(), 0.12, atol=0.01)

# %% [markdown]
# **Exercise 3 (code).** A fixed share drops good subjects when few scans fail. Write
# `ScreenedMean`, which drops only those whose oddness is more than twice the median oddness. Store in `kept_`
# whether each subject stays.


# %% tags=["solution"]
class ScreenedMean(methods.TemplateEstimator):
    def _estimate(self, networks):
        # BEGIN SOLUTION
        oddness = TrimmedMean().fit(networks).oddness_
        self.kept_ = oddness <= 2 * np.median(oddness)
        # END SOLUTION
        return networks[self.kept_].mean(axis=0).mean(axis=-1)


# %% tags=["check"]
example = np.zeros((7, 2, 2, 1))  # seven subjects, with one edge
example[:, 0, 1, 0] = example[:, 1, 0, 0] = [10, 90, 13, 14, 21, 17, 11]
screened = ScreenedMean().fit(example)
kept = getattr(screened, "kept_", None)
assert np.shape(kept) == (7,), "kept_ needs one entry for each subject."
assert not kept[1], "The oddest subject was kept."
assert not kept[4], "Too many are kept. Compare with the median oddness."
assert sum(kept) == 5, "An ordinary subject was dropped."
assert np.isclose(screened.template_[0, 1], 13), "Average those who are kept."

# %% [markdown] tags=["solution"]
# It drops exactly the failed scans from `known`, and nobody from `uneven`. Real failures are
# subtler than simulated ones, so look at the oddness plot before relying on a cut.

# %% tags=["solution"]
if seed == 0:
    assert (ScreenedMean().fit(networks).kept_ == ~known.outliers).all()
    assert ScreenedMean().fit(uneven.networks).kept_.all()

# %% [markdown]
# ## Summary
#
# - A method is a class whose `fit` sets `template_`.
# - Test it on known answers, compare it in pairs with the baselines, and look for the data on which it fails.
# - Anything that is tuned belongs inside `fit`.
