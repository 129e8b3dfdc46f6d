# %% [markdown]
# # Parameter settings
#
# Every method has settings, and a badly set method loses unfairly. The survey chose its settings
# by grid search. This book keeps them. Here we run a search of our own, to see how much
# other values would have changed the scores.
#
# **You will learn** how to search without touching the held-out subjects, and which settings
# matter. **Time:** 15 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
n_jobs = 1

# %%
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.evaluation import tuning

studies = cbtlib.data.load_cohorts(cohorts)
estimators = [method() for method in methods.ALL if method.origin == "survey"]

# %% [markdown]
# ## The survey's settings

# %% tags=["hide-input"]
NAMES = {
    "n_neighbors": "neighbours K",
    "n_iter": "iterations",
    "n_clusters": "clusters C",
    "n_samples": "DGN's sample size",
}
defaults = pd.DataFrame([e.get_params() for e in estimators], [e.label for e in estimators])
also = {
    "MVCF-Net": "{n_subject_neighbors} nearest subjects",
    "cMGI-Net": "{n_channels} channels; {max_epochs} epochs; λ = {penalty}",
    "DGN": "learning rate {learning_rate}",
} | dict.fromkeys(["NAG-FS", "SM-netFusion", "netNorm"], "the {variant} variant")
page.table(
    defaults[list(NAMES)]
    .rename(columns=NAMES)
    .assign(also=[also.get(e.label, "").format(**e.get_params()) for e in estimators])
    .rename_axis("method"),
    "settings",
    caption="**The survey's settings,** which are the defaults of `cbtlib`. Whatever it leaves open "
    "is in the *Choices* box of the method's chapter.",
    survey="the parameter settings, given there as text",
)

# %% [markdown]
# ## Searching without cheating
#
# Suppose that you try 36 settings and report the one that does best on the held-out subjects.
# Part of its lead is luck with those subjects, and they are held out no longer. With two settings
# that are equally good, each scoring 9 or 11 on the toss of a coin, the better of the two scores 9
# three times in four: you would report 9.5 on average, when the truth is 10.
#
# So the search gets a cross-validation of its own. Set the first fold aside, split the remaining
# *training* subjects into three inner folds, and score every combination of settings on those. We
# do so for the largest group of each cohort, in one hemisphere, over this grid:

# %%
tuning.GRID

# %%
searches = []
for study in {study.name: study for study in studies}.values():
    if study.networks.min() >= 0:  # These methods take no negative weights.
        searches.append(tuning.search_largest_group(study, estimators, n_jobs))

# %% tags=["hide-input", "own-edition"]
if not searches:
    page.say("These networks have negative weights, which none of these methods takes.")

# %% [markdown]
# ## How much is there to gain?
#
# A search has a row for each method, combination of settings and inner fold. We set each distance
# against that of the survey's settings in the same fold, so that below zero is better. All of it
# comes twice: with the templates as they are, and after giving each its best overall scale, as the
# chapter on [centeredness](centeredness.ipynb) explains.

# %%
names = list(tuning.GRID)
usual = pd.DataFrame({e.label: e.get_params() for e in estimators}).T


def with_changes(search):
    """Add how many settings were `moved`, and the per cent `change`."""
    search = search.reindex(columns=search.columns.union(names, sort=False))
    surveys = usual.loc[search.method, names].to_numpy(float)
    is_moved = search[names].notna() & (search[names] != surveys)
    search["moved"] = is_moved.sum(axis="columns")

    same = ["method", "scaling", "fold"]
    before = search[search.moved == 0].set_index(same).distance.rename("before")
    search = search.join(before, on=same, how="inner")
    return search.assign(change=100 * (search.distance / search.before - 1))


def draw_grid(search):
    """A point for each combination of settings."""
    keys = ["scaling", "method", *names]
    points = search.groupby(keys, sort=False, dropna=False).change.mean()
    grid = sns.catplot(
        points.reset_index(),
        x="change",
        y="method",
        col="scaling",
        hue="method",
        palette=plots.palette(search.method),
        jitter=False,
        alpha=0.6,
        sharex=False,
        height=3,
    )
    grid.refline(x=0, color="black", linewidth=0.8)
    grid.set_titles("{col_name}").set_axis_labels("change in distance, %", "")
    return grid.figure


searches = [with_changes(search) for search in searches]

# %% tags=["hide-input"]
for number, search in enumerate(searches, start=1):
    where = page.text(*search.iloc[0][["study", "group", "hemisphere"]])
    page.figure(
        draw_grid(search),
        f"grid-points-{number}",
        search.drop(columns=["study", "group", "hemisphere", "before"]),
        caption=f"**{where}: every point of the grid.** Points left of the line beat the survey's "
        "settings. The two panels have very different axes.",
        alt="For each method, the change in held-out distance at each combination of settings.",
        survey="the grid search, which it reports without a figure",
    )

if searches:
    best = pd.concat(tuning.best_settings(search) for search in searches)
    changes = pd.concat(searches).groupby(["study", "scaling", "method", *names], dropna=False)
    best = best.merge(changes.change.mean().reset_index())
    matched = evaluation.select(best, scaling=evaluation.MATCHED).drop(columns="scaling")
    shown = matched.round(2).rename(columns=NAMES | {"change": "change, %"})
    page.table(
        shown.set_index(["study", "method"]),
        "best-settings",
        numbers=best,
        caption="**The best point of the whole grid for each method,** scale-matched, and how far it "
        "improves on the survey's settings. Being the best of many, these scores flatter a little.",
    )

# %% [markdown] tags=["finding"]
# With the templates as they are, tuning changes next to nothing: no method gains even 1%. No
# setting cures a template that is far too light.
#
# Once scale is matched, it matters a great deal. netNorm gains over a quarter, and SNF, SCA and
# MVCF-Net gain 7 to 15%. All four do best with a *single* iteration of cross-diffusion, the least
# that we allowed. The two trained methods, cMGI-Net and DGN, gain less than 0.3% either way.

# %% tags=["hide-input", "finding"]
gains = -best.set_index(["scaling", "method"]).change.sort_index()
assert gains[evaluation.AS_IS].max() < 1
assert gains[evaluation.MATCHED, "netNorm"].min() > 25
assert gains[evaluation.MATCHED][["SNF", "SCA", "MVCF-Net"]].between(7, 15).all()
helped = evaluation.select(matched, method=["netNorm", "SNF", "SCA", "MVCF-Net"])
assert set(helped.n_iter) == {1} == {min(tuning.GRID["n_iter"])}
assert gains.loc[:, ["cMGI-Net", "DGN"]].max() < 0.3

# %% tags=["hide-input", "own-edition"]
if searches:
    row = matched.loc[matched.change.idxmin()]
    page.say(f"Scale-matched, tuning helps {row.method} most, by {abs(row.change):.1f}%.")

# %% [markdown]
# ## Which settings matter?
#
# Each curve moves one setting and leaves the others at the survey's values.

# %% tags=["hide-input"]
for number, search in enumerate(searches, start=1):
    curves = []
    for name in names:
        is_moved = search[name] != usual.loc[search.method, name].to_numpy(float)
        rows = search[search[name].notna() & (search.moved == is_moved.astype(int))]
        curves.append(rows.assign(setting=NAMES[name], value=rows[name]))
    curves = pd.concat(curves, ignore_index=True)
    where = page.text(*search.iloc[0][["study", "group", "hemisphere"]])
    page.figure(
        plots.settings(curves),
        f"grid-search-{number}",
        curves[["scaling", "setting", "value", "method", "fold", "change"]],
        caption=f"**{where}: one setting at a time.** Bars span the three inner folds. Read each "
        "vertical axis: a steep curve may cover a tiny range.",
        alt="Change in held-out distance against each of four settings, with a line per method.",
    )

# %% [markdown]
# ## Summary
#
# Tune on inner folds, and report on subjects that the tuning never saw. The rest of the book uses
# the survey's settings, since its claims were made for those. But the survey tuned on its own data,
# so [the verdicts](verdicts.ipynb) also judge each claim with the winners above. On your
# own data, any method also goes straight into scikit-learn:
#
# ```python
# from sklearn.model_selection import GridSearchCV
#
# search = GridSearchCV(methods.SCA(), {"n_neighbors": [5, 10, 20]})
# search.fit(training_networks)
# ```
