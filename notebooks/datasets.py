# %% [markdown]
# # The datasets
#
# A comparison of methods is only ever a comparison *on something*. This chapter says what the
# survey compared them on, what this edition uses, and how the subjects are split so that no
# template is judged on the people who made it.
#
# **You will learn** to read the table of cohorts, to say why several views must be rescaled, and to state
# the protocol of the next seven chapters. **Time:** 10 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": [name]} for name in ("aomic", "abide", "qtim")]
methods = None
steps = None

# %%
import numpy as np
import pandas as pd

import cbtlib
from cbtlib import evaluation, page, plots, report
from cbtlib.arrays import upper, views_first

studies = cbtlib.data.load_cohorts(cohorts)

# %% [markdown]
# ## The survey's cohorts
#
# {cite:t}`chaari2023` used two. The Brain Genomics Superstruct Project (GSP,
# {cite:t}`holmes2015`) gave 308 men and 391 women, aged about 21.6. ADNI GO gave 35 people with
# Alzheimer's disease and 32 with late mild cognitive impairment. Each hemisphere had 35 regions
# and four views: maximum principal curvature, cortical thickness, sulcal depth and average
# curvature. Both cohorts need a data agreement, so they cannot come with a book. If you hold
# them, [one command](own_cohort.ipynb) runs the original analysis.
#
# ## This edition's

# %% [markdown] tags=["finding"]
# We use three open data sets of MRI scans.
#
# - **AOMIC** is the PIOP2 sample of the Amsterdam Open MRI Collection {cite:p}`snoek2021`: healthy
#   young adults, grouped by sex. It takes the place of GSP.
# - **ABIDE** is the Autism Brain Imaging Data Exchange {cite:p}`dimartino2014`, grouped by
#   diagnosis. We use only its NYU site, so that a difference between scanners cannot pass for one
#   between groups. It takes the place of ADNI.
# - **QTIM** is the Queensland Twin IMaging study {cite:p}`strike2019`: healthy twins and their
#   siblings, grouped by sex. It is larger than GSP and gives the claims a third test. The chapters
#   on single criteria leave it out.
#
# All three have 34 regions in each hemisphere, where the survey has 35, and none has a view of
# sulcal depth.

# %% tags=["hide-input", "finding"]
assert {len(study.regions) for study in studies} == {34}
assert not any("sulc" in view for study in studies for view in study.views)
assert all(len(study.subjects) > 308 + 391 for study in studies if study.name == "QTIM")

# %% tags=["hide-input"]
page.table(
    report.cohorts.table_one(studies),
    "cohorts",
    caption="**The cohorts.** Regions are those of one network. Ages, where known, are in years.",
    survey="Table 1",
)
page.say(report.cohorts.choices(studies))

# %% tags=["hide-input", "own-edition"]
for study in {study.name: study for study in studies}.values():
    name = page.text(study.name)
    if study.simulated:
        page.say(f"**{name} is simulated data.** Its results say nothing about brains.")
    elif study.kind == "morphological":
        page.say(f"{name} has morphological networks, as the survey's cohorts do.")
    elif study.kind == "unknown":
        page.say(f"The files of {name} do not say what the weights of its networks measure.")
    else:
        page.say(
            f"{name} has {study.kind} networks. The survey's are morphological, so its claims are "
            "tested here on a kind of network that they were not made for."
        )

# %% [markdown]
# ## The views
#
# A view is one network of a subject, and the views of one subject may be in different units:
# thickness is in millimetres, say, and volume in cubic millimetres. A distance that adds them up as
# they come would measure volume alone. So, where there are several views, `cbtlib.load` divides
# each by its mean edge weight over the whole study. That is one number per view, and it takes no
# notice of groups.

# %%
first_sides = {}  # one hemisphere of each cohort
for study in studies:
    first_sides.setdefault(study.name, study)

means, likeness = {}, {}
for name, study in first_sides.items():
    mean = views_first(study.networks).mean(axis=0)  # (views, regions, regions)
    means[name] = mean
    likeness[name] = evaluation.correlation(mean[:, None], mean)

# %% tags=["hide-input"]
rows = []
for number, (name, study) in enumerate(first_sides.items(), start=1):
    scales = study.view_scales or np.ones(len(study.views))
    with_others = np.where(np.eye(len(study.views)), -np.inf, likeness[name])
    for v, view in enumerate(study.views):
        row = {"study": name, "view": view, "divided by": scales[v]}
        row["mean edge now"] = upper(means[name][v]).mean()
        if len(study.views) > 1:
            row["most like"] = study.views[with_others[v].argmax()]
            row["correlation"] = round(with_others[v].max(), 2)
        rows.append(row)

    caption = f"**{page.text(name, study.hemisphere)}: the mean network of each view.** "
    if study.kind == "morphological":
        caption += "A bright cross is a region unlike all the others. "
    if len(study.views) > 1:
        caption += (
            f"Single-view methods get {page.text(study.views[study.single_view])}, and a multi-view "
            "template has to stand for all of these at once."
        )
    else:
        caption += "With one view, all methods get the same networks and are ranked together."
    page.figure(
        plots.heatmaps(dict(zip(map(plots.plain, study.views), means[name], strict=True))),
        f"mean-views-{number}",
        report.exhibits.edge_table(study.views, means[name], study.regions),
        caption=caption,
        alt="One heat map per view, of the network averaged over subjects.",
    )
views = pd.DataFrame(rows)
page.table(
    views.set_index(["study", "view"]),
    "views",
    caption="**The views.** Where there are several, the correlation is between their mean networks: "
    "two that correlate strongly count almost as one view with two votes.",
)

# %% [markdown] tags=["finding"]
# Area and volume are such a pair in every cohort, with a correlation of about 0.95, and thickness
# is unrelated to either. So a multi-view template here leans towards the regions' *sizes*.

# %% tags=["hide-input", "finding"]
area = evaluation.select(views, view="area")
assert set(area["most like"]) == {"volume"} and area.correlation.between(0.93, 0.97).all()
assert evaluation.select(views, view="thickness").correlation.abs().max() < 0.1

# %% [markdown]
# ## The protocol
#
# Each group and hemisphere is a **panel**, treated on its own.
#
# 1. Shuffle the panel's subjects, with a fixed seed, into five **folds**. Every method gets the same.
#    Relatives stay in one fold, and sites are spread evenly, where the study names them.
# 2. Fit a template to four folds, and score it on the fifth, the **held-out** subjects. Do so five times.
# 3. Fit once more to the whole group. This is the template that one would publish.
# 4. Compare single-view and multi-view methods apart, each beside the [baselines](baselines.ipynb) on the same views.
# 5. Give every lead of one method over another a 95% interval. If that includes zero, the two are
#    **tied**. The word means nothing else in this book.
#
# The survey has five criteria: [centeredness](centeredness.ipynb), [biomarkers](biomarkers.ipynb),
# [node-wise topology](node_topology.ipynb), [global topology](global_topology.ipynb) and
# [distances between methods](distances.ipynb). One call does all of it, and keeps its fits on disk
# so that the chapters share them:
#
# ```python
# result = cbtlib.compare(studies, methods, steps=steps)
# ```
#
# With `methods` left at `None`, it runs the survey's eight methods and the three baselines. `steps`
# can hold [adjustments](covariates.ipynb) to be fitted inside each fold.
#
# ## Summary
#
# The protocol is the survey's. Wherever the people, the views or the regions differ from the
# survey's, the results test whether its findings *carry over*, and not whether they were right on
# its own data. [The replay](replay.ipynb) looks at that.
