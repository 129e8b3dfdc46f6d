# %% [markdown]
# # Parameter settings
#
# Every method has settings, and a badly set method loses unfairly. The survey chose its settings
# by grid search. This book keeps them throughout. Here we run a search of our own, to see how much
# other values would have changed the scores.
#
# **You will learn** how to search without touching the held-out subjects, and which settings
# matter. **Time:** 15 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
n_jobs = 1

# %%
import pandas as pd

import cbtlib
from cbtlib import evaluation, methods, page, plots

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
# do so for the largest group of each cohort, in one hemisphere.

# %%
grid = {
    "n_neighbors": [5, 10, 20, 30],
    "n_iter": [1, 5, 20],
    "n_clusters": [2, 3, 5],
    "n_samples": [1, 10, 30],
}
searches = []
for study in {study.name: study for study in studies}.values():
    if study.networks.min() < 0:
        page.say(
            f"{page.text(study.name)} has negative weights, which none of these methods takes."
        )
        continue
    largest = pd.Series(study.groups).mode()[0]
    searches.append(evaluation.grid_search(study, largest, estimators, grid, n_jobs=n_jobs))

# %% [markdown]
# ## Which settings matter?
#
# Each curve moves one setting and leaves the others at the survey's values. It shows how much the
# distance to the inner held-out subjects changes; below zero is better. The right column first gives
# each template its best overall scale, as the chapter on [centeredness](centeredness.ipynb) explains.


# %% tags=["hide-input"]
def against_defaults(search):
    """Add the per cent change from the survey's settings, and which settings were moved."""
    moved = (search[list(grid)] - defaults.loc[search.method, list(grid)].to_numpy()).fillna(0) != 0
    same = ["method", "scaling", "fold"]
    usual = search[~moved.any(axis=1)].set_index(same).distance.rename("usual")
    search = search.assign(change=100 * (search.distance / search.join(usual, on=same).usual - 1))
    fitted = search.change.notna()  # a method may have failed with the survey's settings
    return search[fitted], moved[fitted]


best = []
for number, search in enumerate(searches, start=1):
    search, moved = against_defaults(search.reindex(columns=search.columns.union(grid, False)))
    curves = pd.concat(
        search[~moved.drop(columns=name).any(axis=1) & search[name].notna()].assign(
            setting=NAMES[name], value=search[name]
        )
        for name in grid
    ).reset_index(drop=True)
    where = page.text(*search.iloc[0][["study", "group", "hemisphere"]])
    page.figure(
        plots.settings(curves),
        f"grid-search-{number}",
        search.drop(columns=["study", "group", "hemisphere"]),
        caption=f"**{where}: one setting at a time.** Bars span the three inner folds. Read each "
        "vertical axis: a steep curve may cover a tiny range. The download has the whole grid.",
        alt="Change in held-out distance against each of four settings, with a line per method.",
        survey="the grid search, which it reports without a figure",
    )
    changes = curves.groupby(["scaling", "setting", "method", "value"]).change.mean()
    matched = changes[evaluation.MATCHED]
    setting, method, value = matched.abs().idxmax()
    largest = matched[setting, method, value]
    page.say(
        f"Once scale is matched, the setting that matters most in {page.text(search.study.iloc[0])} is "
        f"*{setting}*: at {value:g}, {method}'s template is {abs(largest):.1f}% "
        f"{'further from' if largest > 0 else 'closer to'} the held-out subjects. No single change "
        f"brings any template more than {max(0, -matched.min()):.1f}% closer."
    )
    means = search.groupby(["study", "scaling", "method", *grid], sort=False, dropna=False)
    means = means[["distance", "change"]].mean().round(9).reset_index()
    best.append(means.loc[means.groupby(["scaling", "method"], sort=False).distance.idxmin()])

# %% [markdown]
# ## The best combinations

# %% tags=["hide-input"]
if best:
    best = pd.concat(best)
    matched = evaluation.select(best, scaling=evaluation.MATCHED).drop(columns="scaling")
    page.table(
        matched.round(2)
        .rename(columns=NAMES | {"change": "change, %"})
        .set_index(["study", "method"]),
        "best-settings",
        numbers=best,
        caption="**The best point of the whole grid for each method,** scale-matched, and how far it "
        "improves on the survey's settings. Being the best of many, these scores flatter a little.",
    )
    for name, rows in matched.groupby("study", sort=False):
        gains = -rows.set_index("method").change
        page.say(
            f"In {page.text(name)}, tuning helps {gains.idxmax()} most, by {gains.max():.1f}%. For "
            f"{(gains < 1).sum()} of the {len(gains)} methods it gains less than 1%."
        )

# %% [markdown]
# ## Summary
#
# Tune on inner folds, and report on subjects that the tuning never saw. The rest of the book uses
# the survey's settings and not the winners above, since its claims were made for those. On your
# own data, any method also goes straight into scikit-learn:
#
# ```python
# from sklearn.model_selection import GridSearchCV
#
# search = GridSearchCV(methods.SCA(), {"n_neighbors": [5, 10, 20]}).fit(training_networks)
# ```
