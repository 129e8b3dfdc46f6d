# %% [markdown]
# # Do templates tell the groups apart?
#
# If two groups' templates capture how the groups differ, a new person should lie nearer to the template
# of their own group. This is *prediction*, a criterion that the survey does not have. It has no say in
# the survey's claims.
#
# **After this chapter you can**
#
# - classify held-out people by the nearer template;
# - read an AUC, and tell whether it is more than chance.
#
# Allow 15 minutes. You need [centeredness](centeredness.ipynb).

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
methods = None
steps = None
n_jobs = 1

# %%
import numpy as np
import seaborn as sns

import cbtlib
from cbtlib import evaluation, page, plots
from cbtlib.report import findings

# %% [markdown]
# ## The measure
#
# Each fold holds out people of both groups, together with their relatives, so neither group's template
# has seen them. Scale each template to its own training people. Then a held-out person's *leaning* is
#
# $$\ell = d(T_\text{first}) - d(T_\text{second}),$$
#
# where $d$ is their distance to a template, averaged over the views. A positive leaning puts them in the
# second group. The **AUC** is the chance that someone of the second group has a larger leaning than someone
# of the first. Guessing gives 0.5, and perfect separation 1.
#
# The folds' templates are those of the other criteria, so this one costs no further fit. We ask for
# centeredness too, which every study has, whatever its groups.

# %%
studies = cbtlib.data.load_cohorts(cohorts)
criteria = ["centeredness", "prediction"]
result = cbtlib.compare(studies, methods, criteria, n_jobs=n_jobs, steps=steps)
scores = evaluation.score_table(result)
table = evaluation.select(scores, criterion="prediction")

# %% [markdown]
# `score_table` averages each method's AUC over the folds and hemispheres, and gives a 95 % interval.


# %%
def draw(rows):
    """One study's methods, with their intervals."""
    rows = rows.assign(entrant=rows.method + ", " + rows.family)
    fig, ax = plots.panels(height=1 + 0.22 * len(rows), width=6)
    palette = {method: plots.colour(method) for method in rows.method}
    dots = {"hue": "method", "palette": palette, "legend": False}
    rows["entrant"] = rows.entrant.map(plots.plain)
    sns.scatterplot(rows, x="score", y="entrant", **dots, ax=ax)
    ax.hlines(rows.entrant, rows.low, rows.high, rows.method.map(palette))
    ax.axvline(0.5, color="black", linestyle=":", linewidth=0.8)
    ax.set(xlabel="AUC on held-out people", ylabel="", xlim=(0, 1.02))
    return fig


# %% tags=["hide-input"]
for number, (name, rows) in enumerate(table.groupby("study", sort=False), start=1):
    page.figure(
        draw(rows),
        f"prediction-{number}",
        numbers=evaluation.select(result.prediction, study=name),
        caption=f"**Telling the groups of {page.text(name)} apart by the nearer template.** Bars are "
        "95 % intervals over the folds, and the dotted line is guessing.",
        alt="Each method's AUC with its interval, against a line at one half.",
    )

# %% tags=["hide-input", "own-edition"]
for name, rows in table.groupby("study", sort=False):
    above = [f"{row.method} ({row.family})" for row in rows[rows.low > 0.5].itertuples()]
    who = page.listing(above) if above else "no method"
    page.say(f"On {page.text(name)}, the AUC is clearly above chance for {who}.")
if scope := findings.scope(result):
    page.say(scope)

# %% tags=["hide-input", "finding"]
found = table.set_index(["study", "family", "method"]).sort_index(
    level=[0, 1], sort_remaining=False
)
fused, alone = found.loc["AOMIC", "multi-view"], found.loc["AOMIC", "single-view"]
baselines = ["Mean", "Median", "Geometric median"]
assert np.allclose(fused.score[["DGN", *baselines]], 0.8, atol=0.025)
assert np.allclose(fused.score[["SCA", "MVCF-Net"]], 0.72, atol=0.01) and fused.low["netNorm"] < 0.5
assert (alone.high.drop(baselines) < 0.5).all() and np.allclose(
    alone.score[baselines], 0.65, atol=0.01
)
in_abide = found.loc["ABIDE"]
assert list(in_abide.index[in_abide.low > 0.5]) == [("single-view", name) for name in baselines]
assert np.allclose(in_abide.score["single-view"][baselines], 0.62, atol=0.01)

# %% [markdown] tags=["finding"]
# In AOMIC, DGN tells men from women with an AUC of about 0.8, and so do the three fused baselines. SCA and
# MVCF-Net reach 0.72, and netNorm cannot be told from guessing. On thickness alone the baselines score
# 0.65. The survey's three single-view methods, whose templates run against the data, do *worse*
# than guessing.
#
# In ABIDE none of the survey's methods detects autism. Only the baselines on thickness beat chance, with
# 0.62.

# %% [markdown]
# A high AUC says that the groups differ, and not why. Head size, age or the scanner can each produce one,
# and all of these people come from one cohort. [The next chapter](uses.ipynb) tests templates on other
# cohorts, beside rivals that use no network.
#
# ## Exercises
#
# **Exercise 1 (code).** Write `area_under_curve(first, second)`, for the leanings of the two groups. Go
# through every pair of one person from each group. A tie counts half.


# %% tags=["solution"]
def area_under_curve(first, second):
    """The share of pairs in which the second group's person leans more."""
    # BEGIN SOLUTION
    gaps = np.subtract.outer(second, first)
    return np.sign(gaps).mean() / 2 + 0.5
    # END SOLUTION


# %% tags=["check"]
assert area_under_curve([1, 2], [3, 4, 5]) == 1, "The second group leans more."
assert area_under_curve([2, 2], [2]) == 0.5, "A tie counts half."
assert np.isclose(area_under_curve([1, 3], [2, 4]), 0.75), "Count every pair."

# %% [markdown]
# **Exercise 2 (predict).** Suppose that the two groups come from one population, and that each person is
# scored against templates fitted to everyone, that person included. Is the AUC still 0.5?

# %% [markdown] tags=["solution"]
# No, it is far higher. Each person pulls their own group's template a little towards themselves, on every
# one of hundreds of edges. That is why the criterion uses only held-out people.

# %% tags=["solution"]
networks = cbtlib.simulate(n_subjects=(40, 0)).networks
labels = np.arange(40) % 2
model = cbtlib.NearestTemplate("mean per view").fit(networks, labels)
leaning = model.decision_function(networks)
seen = area_under_curve(leaning[labels == 0], leaning[labels == 1])
print(f"AUC {seen:.2f}, for two halves of one simulated group")
assert seen > 0.7

# %% [markdown]
# ## Summary
#
# Prediction asks whether held-out people lie nearer to their own group's template. Read its AUC against
# 0.5, and then ask what else differs between the groups.
