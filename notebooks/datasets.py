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
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}, {"sources": ["qtim"]}]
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

# %% tags=["hide-input"]
page.say(report.cohorts.about(cohorts))
page.table(
    report.cohorts.table_one(studies),
    "cohorts",
    caption="**The cohorts.** Regions are those of one network. Ages, where known, are in years.",
    survey="Table 1",
)
first_sides = list({study.name: study for study in reversed(studies)}.values())[::-1]
for study in first_sides:
    name, size = page.text(study.name), len(study.regions)
    if study.kind == "morphological":
        depth = "has" if any("sulc" in view.lower() for view in study.views) else "lacks"
        page.say(
            f"{name} has {size} regions where the survey has 35, and {depth} a view of sulcal depth."
        )
    elif study.kind == "unknown":
        page.say(f"The files of {name} do not say what the weights of its networks measure.")
    else:
        page.say(
            f"{name} has {study.kind} networks of {size} regions. The survey's are morphological, "
            "so its claims are tested here on a kind of network that they were not made for."
        )
page.say(report.cohorts.choices(studies))

# %% [markdown]
# ## The views
#
# A view is one network of a subject, and the views of one subject may be in different units:
# thickness is in millimetres, say, and volume in cubic millimetres. A distance that adds them up as
# they come would measure volume alone. So, where there are several views, `cbtlib.load` divides
# each by its mean edge weight over the whole study. That is one number per view, and it takes no
# notice of groups.

# %% tags=["hide-input"]
rows = []
for study in first_sides:
    means = views_first(study.networks).mean(axis=0)
    likeness = evaluation.correlation(means[:, None], means)
    np.fill_diagonal(likeness, -np.inf)
    scales = study.view_scales or np.ones(len(study.views))
    for v, view in enumerate(study.views):
        rows.append({"study": study.name, "view": view, "divided by": scales[v]})
        rows[-1]["mean edge now"] = upper(means[v]).mean()
        if len(study.views) > 1:
            rows[-1]["most like"] = study.views[likeness[v].argmax()]
            rows[-1]["correlation"] = round(likeness[v].max(), 2)
    page.figure(
        plots.heatmaps(dict(zip(map(plots.plain, study.views), means, strict=True))),
        f"mean-views-{first_sides.index(study) + 1}",
        report.exhibits.edge_table(study.views, means, study.regions),
        caption=f"**{page.text(study.name, study.hemisphere)}: the mean network of each view.** "
        + "A bright cross is a region unlike all the others. " * (study.kind == "morphological")
        + (
            f"Single-view methods get {page.text(study.views[study.single_view])}, and a multi-view "
            "template has to stand for all of these at once."
            if len(study.views) > 1
            else "With one view, all methods get the same networks and are ranked together."
        ),
        alt="One heat map per view, of the network averaged over subjects.",
    )
page.table(
    pd.DataFrame(rows).set_index(["study", "view"]),
    "views",
    caption="**The views.** Where there are several, the correlation is between their mean networks: "
    "two that correlate strongly count almost as one view with two votes.",
)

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
