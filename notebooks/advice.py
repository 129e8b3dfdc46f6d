# %% [markdown]
# # Which template should I use?
#
# That depends on the kind of network, and on what the template is for. This chapter gathers the
# comparisons of the [functional](functional.ipynb), [structural](structural.ipynb) and
# [morphological](fusing.ipynb) cohorts into one table, which `cbtlib fit` follows.
#
# **After this chapter you can**
#
# - choose a template for your data and purpose;
# - say how much evidence stands behind that choice.
#
# Allow 15 minutes.

# %% tags=["parameters"]
seed = 0  # of the simulated example; the folds of the real cohorts are fixed

# %%
import textwrap

import numpy as np
import pandas as pd

import cbtlib
from cbtlib import metrics, page
from cbtlib.arrays import views_first
from cbtlib.evaluation import advice, purposes
from cbtlib.evaluation.folds import folds_of
from cbtlib.report import scoreboard

# %% [markdown]
# ## Four purposes
#
# | Purpose | You want | It is scored by |
# |---|---|---|
# | `typical` | a reference, or a picture of the group's usual weights | distance to new subjects |
# | `efficiency` | a network to compute paths on | error in global efficiency |
# | `regions` | to know which regions are central | divergence in strength, eigenvector centrality and betweenness |
# | `density` | to count edges or neighbours | error in density |
#
# These purposes ask what a template is *like*. [Put to use](uses.ipynb), no template told the sexes apart
# better than total cortical area alone, and where templates did help, a plain mean that keeps the views
# apart did better than any of the survey's methods.
#
# To learn whether two groups *differ*, do not subtract their templates. A template has no spread, so it
# cannot tell a difference from noise. Use a [group test](group_tests.ipynb).
#
# ## The table
#
# These are the contests of the earlier chapters, so their results are stored already.

# %%
sources = ["aomic", "abide", "qtim"]
cortex = [cbtlib.load(source, hemisphere="lh") for source in sources]
signed = cbtlib.load("abide-fmri")
signed = signed[signed.groups == "control"]
positive = cbtlib.load("abide-fmri", negative="zero")
positive = positive[positive.groups == "control"]
mice = cbtlib.load("mice")
mice = mice[np.isin(mice.groups, ["B6", "BTBR"])]

contests = [(study, "morphological", 5) for study in cortex]
contests += [(signed, "signed", 5), (positive, "functional", 5)]
contests += [(mice, "structural", 4)]
results, everyone = [], {}
for study, kind, n_folds in contests:
    results.append(purposes.contest(study, purposes.ENTRANTS[kind], n_folds))
    everyone |= purposes.ENTRANTS[kind]
places = pd.concat(results, ignore_index=True)
leaders = advice.tabulate(places, everyone)

# %% tags=["hide-input"]
followed = leaders[leaders.data != advice.FUSED].reset_index(drop=True)
assert followed.equals(pd.read_csv(advice.FILE)), (
    "These results differ from the advice that the library gives. If they are right, run this "
    "chapter as far as this line, and then: followed.to_csv(advice.FILE, index=False)"
)

rows = []
for (data, purpose), tied in leaders.groupby(["data", "purpose"], sort=False):
    first, *others = map(advice.credited, tied.method, tied.origin)
    evidence = f"{tied.level.iloc[0]} of {tied.comparisons.iloc[0]}"
    rows.append((data.capitalize(), purpose.capitalize(), first, evidence, "; ".join(others)))
table = pd.DataFrame(rows, columns=["Data", "Purpose", "Use", "Best or tied in", "Tied with it"])
page.table(
    table.sort_values("Data", kind="stable").set_index(["Data", "Purpose"]),
    "advice",
    numbers=leaders,
    caption="**Which template to use.** With several views, fit it to each view, unless the row says "
    "that they are fused. The counts are of comparisons on held-out subjects, one for each group.",
)
advised = leaders.drop_duplicates(["data", "purpose"]).set_index(["data", "purpose"]).method
assert "survey" not in set(leaders.origin)
assert set(advised.xs("typical", level="purpose").drop([advice.FUSED, "structural"])) == {"Mean"}
assert set(advised["structural"]) == {"Consensus"}
assert set(advised.xs("regions", level="purpose").drop("structural")) == {"Rank-matched, balanced"}
assert advised["functional", "efficiency"] == "Fisher mean"
in_fmri = scoreboard.scores(places[places.kind == "functional"]).efficiency
assert np.allclose(in_fmri[["Fisher mean", "Rank-matched"]], [11, 5], atol=0.5)

# %% [markdown]
# For a picture of the group, take the plain mean of each view. For tractography, take the consensus,
# which ties with the best for every purpose. Elsewhere, when the regions' centralities matter, take
# balanced rank matching. None of the survey's methods leads, or ties for the lead, in any row.
#
# **How a row is decided.** In each comparison, a method is *tied* with the best unless it trails by
# more than a 95 % interval allows. The row lists the methods that are best or tied most often. If some of
# them are listed for every purpose, we advise one of those, so that one template serves a whole study.
# Among the methods left we advise the simplest, because it is the easiest to explain and to check:
#
# 1. a formula for one edge at a time (mean, median, Fisher mean);
# 2. a choice of edges (consensus);
# 3. a rule that needs all edges at once (geometric median, rank matching, balanced rank matching).
#
# The rows for unknown data give each kind an equal say. Templates are judged as they come, with no
# rescaling, since that is how you would get them.
#
# **How far to trust it.**
#
# - The functional rows rest on one scanner, and the structural rows on sixteen mice. A tie there often
#   means too little evidence, and not equal merit. The Fisher mean is advised for `efficiency` with an
#   error of 11 %, because five folds cannot tell that from rank matching's 5 %.
# - For functional networks, only `typical` was also tested with negative weights kept.
# - DGN and cMGI-Net entered only the fused rows. On the connectomes they had one split each, in their
#   chapters. The morphological rows that keep views apart compare only averages and rank matching.
# - Rank matching is ours, and we also chose the purposes. It was designed to do well on all of them
#   but `typical`, though on other subjects than these.
# - The winner of a row was picked on the scores that it reports. With a cohort of your own, run
#   [the comparison](own_cohort.ipynb) on it.
#
# ## Three cautions
#
# **Consensus favours short edges,** because tractography finds them most reliably. None of our four
# scores looks at length. If long connections matter to you, give the regions' coordinates to
# [the length rule](structural.ipynb).
#
# **For a number, you need no template.** To know a group's global efficiency, compute each subject's and
# average them. We score that on the same folds, beside the template with the least error.


# %%
def error_of_averaging(study, n_folds):
    """Per cent error of the training subjects' mean efficiency."""
    efficiency = metrics.global_efficiency(views_first(study.networks))
    errors = []
    for fold in folds_of(study, n_folds, random_state=0)[:-1]:
        for group in np.unique(study.groups):
            members = np.flatnonzero(study.groups == group)
            part = fold.within(members, slice(None))
            guess = efficiency[part.training.subjects].mean(axis=0)
            truth = efficiency[part.held_out.subjects].mean(axis=0)
            errors.append(np.abs(guess - truth).mean() / truth.mean())
    return 100 * np.mean(errors)


unfused = places[places.family != "multi-view"]
of_templates = scoreboard.scores(unfused, by=["study"]).efficiency
errors = of_templates.groupby("study", sort=False).min().to_frame("Template")
for study, kind, n_folds in contests:
    if kind != "signed":
        errors.loc[study.name, "Average"] = error_of_averaging(study, n_folds)

# %% tags=["hide-input"]
page.table(
    errors.round(1)
    .set_axis(["Best template", "Average of subjects"], axis=1)
    .rename_axis("Cohort"),
    "advice-efficiency",
    caption="**Error in global efficiency on held-out subjects, %.** The best template was picked on "
    "these very scores, which favours it.",
)
assert (errors.Average - errors.Template).abs().max() < 0.5

# %% [markdown]
# On every cohort the plain average is within half a point of the best template. So `efficiency` is a
# purpose only if you need the *network*, for instance to find which paths it takes.
#
# **Do not simulate signals from a functional template without checking it.** Signals can have a given
# matrix of correlations only if it has no negative eigenvalue. Put back the diagonal of ones, and look.

# %%
least = pd.DataFrame()
for name, study in {"Signs kept": signed, "Negatives zeroed": positive}.items():
    for purpose in advice.PURPOSES:
        estimator = advice.recommend(study, purpose).estimator
        template = estimator.fit(study.networks).template_
        eigenvalues = np.linalg.eigvalsh(template + np.eye(len(template)))
        least.loc[purpose, name] = eigenvalues.min()

# %% tags=["hide-input"]
page.table(
    least.round(2).rename(index=str.capitalize).rename_axis("Purpose"),
    "advice-eigenvalues",
    caption="**The least eigenvalue of each advised template,** for ABIDE's functional networks.",
)
assert (least.loc[["typical", "efficiency"]] > 0).all(axis=None)
assert (least.loc[["regions", "density"]] < -0.3).all(axis=None)

# %% [markdown]
# The two means pass here. Rank matching and consensus do not, so no signals could have their
# correlations. Of these, only the plain mean of correlations with their signs kept is sure to pass on any cohort,
# because an average of valid matrices is valid.
#
# ## Following the advice
#
# `recommend` looks up a study's kind, and returns the estimator with its reason. `cbtlib fit` does the
# same when it is given no `--method`. The reason ends with the options that repeat the choice, which will
# still hold if a later edition advises otherwise.

# %%
study = cbtlib.simulate(n_subjects=20, random_state=seed)
estimator, reason = advice.recommend(study, purpose="efficiency")
template = estimator.fit(study.networks).template_
print(textwrap.fill(reason, 80, break_on_hyphens=False))

# %% [markdown]
# ## Exercise
#
# **Exercise 1 (explain).** A colleague wants to count each region's neighbours in a group template of
# tractography, and plans to use the mean, since it is about as near to the subjects as any. What do
# you tell them?

# %% [markdown] tags=["solution"]
# Distance hardly notices faint edges, but a count of neighbours gives them full weight. In the mice, the
# mean's density is off by 17 points. The advice for that purpose is the consensus, which is off by 2.

# %% tags=["solution"]
score = scoreboard.scores(places[places.kind == "structural"])
better = advice.recommend(mice, purpose="density").estimator.label
assert np.allclose(score.density[["Mean", better]], [17, 2], atol=0.5)
assert better == "Consensus"

# %% [markdown]
# ## Summary
#
# No template is best at everything. Decide first what yours must get right, and keep views apart
# unless they measure the same thing.
