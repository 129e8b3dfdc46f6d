# %% [markdown]
# # The templates
#
# Before scoring anything, look at it. This chapter shows every method's template for every whole
# group, as heat maps and as circular graphs. With an empty list of criteria, `compare` only fits.
#
# **You will learn** to read both kinds of picture, and what each of them hides. **Time:** 15 minutes.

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
from cbtlib.arrays import upper
from cbtlib.report import exhibits, findings

studies = cbtlib.data.load_cohorts(cohorts)
result = cbtlib.compare(studies, methods, [], n_jobs=n_jobs, steps=steps)

# %% tags=["hide-input"]
page.say(findings.scope(result))

# %% [markdown]
# ## Reading a heat map
#
# Row $i$ and column $j$ hold the weight of the edge between regions $i$ and $j$. In a
# connectome a heavy edge joins two regions that are well connected. In a morphological network the
# weight is a *difference*, so it joins two that are unlike.
# Four regions of thickness 2, 2.5, 3 and 4 mm give the network on the left. The one on the
# right is the same network divided by 1,000, plus 0.03.

# %%
small = cbtlib.data.morphological_networks([[2, 2.5, 3, 4]])[0]
nearly_constant = small / 1000 + 0.03 * (1 - np.eye(4))

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"A network": small, "Nearly constant": nearly_constant}),
    "two-heat-maps",
    caption="**The same picture, from very different networks.** Only the colour bars tell them apart.",
    alt="Two identical heat maps whose colour bars have very different ranges.",
)

# %% [markdown]
# ## Heat maps

# %%
page.show(exhibits.template_maps(result))

# %% [markdown]
# ## What the colours hide
#
# Three numbers say what a heat map does not. A template's **mean edge** gives its scale. Its
# **contrast**, the edges' standard deviation over their mean, says how far it is from constant. Its
# **correlation** with the mean network says whether it has the subjects' pattern. For the two small
# networks above:

# %%
for network in (small, nearly_constant):
    edges = upper(network)
    contrast = edges.std() / edges.mean()
    correlation = np.corrcoef(edges, upper(small))[0, 1]
    print(np.round([edges.mean(), contrast, correlation], 3))

# %% [markdown]
# `template_facts` does the same for every template, with the mean edge as a share of the subjects'.

# %%
facts = exhibits.template_facts(result)


def draw_facts(facts):
    grid = sns.relplot(
        facts,
        x="weight",
        y="correlation",
        col="family",
        hue="method",
        palette=plots.palette(facts.method),
        linewidth=0,
        height=3,
        aspect=0.95,
    )
    grid.set(xscale="log", ylim=(-1.05, 1.05)).set_titles("{col_name}")
    grid.set_xlabels("scale (subjects = 1)")
    grid.set_ylabels("correlation with the mean network")
    return grid.figure


# %% tags=["hide-input"]
page.figure(
    draw_facts(facts),
    "template-scale-and-pattern",
    facts,
    caption="**Scale and pattern.** Each point is the template of one group and hemisphere. One "
    "that describes its subjects lies at the top, near a scale of 1. Points that agree hide one "
    "another.",
    alt="Each template's correlation with the mean network, against its scale.",
)
summary = facts.groupby(["family", "method"], sort=False)
summary = summary[["weight", "contrast", "correlation"]].mean()
summary[["weight", "contrast"]] *= 100
shown = summary.round({"weight": 1, "contrast": 1, "correlation": 2})
page.table(
    shown.rename(columns={"weight": "mean edge, %", "contrast": "contrast, %"}),
    "template-facts",
    caption="**Scale, contrast and pattern,** averaged over cohorts, groups and hemispheres. The "
    "mean edge is in per cent of the subjects'.",
)

# %% [markdown] tags=["finding"]
# The templates fall into two camps. cMGI-Net, DGN and the baselines have the subjects' scale and
# pattern. The other six, which all use cross-diffusion, have at most 3% of the subjects' weight, and
# they run *against* the mean network, with a correlation near −0.7: they are bright where it is
# dark. All of them but netNorm are also nearly constant. [The verdicts](verdicts.ipynb) work out
# how that comes about.

# %% tags=["hide-input", "finding"]
is_diffused = facts.method.isin(findings.DIFFUSING)
diffused, others = facts[is_diffused], facts[~is_diffused]
assert diffused.method.nunique() == 6
assert others.weight.between(0.85, 1.15).all() and others.correlation.min() > 0.75
assert diffused.weight.max() < 0.03 and diffused.correlation.between(-0.8, -0.6).all()
assert set(diffused.method[diffused.contrast > 0.1]) == {"netNorm"}

# %% tags=["hide-input", "own-edition"]
against = facts.method[facts.correlation < 0].unique()
page.say(f"Methods with a template that runs against the mean network: {page.listing(against)}.")

# %% [markdown]
# ## Which regions are those?
#
# Move the slider to change the method, and point at a cell to see its two regions.

# %% tags=["hide-input"]
whole = exhibits.whole_templates(result)
study, group = result.studies[0], whole.group.iloc[0]
shown = evaluation.select(whole, study=study.name, hemisphere=study.hemisphere, group=group)
where = page.text(study.name, group, study.hemisphere)
page.stepper(
    list(shown.template),
    [plots.words(names) for names in zip(shown.method, shown.family, shown.view, strict=True)],
    study.regions,
    "template-browser",
    caption=f"**{where}: every method's template.** Each is on its own colour scale.",
)

# %% [markdown]
# ## The strongest edges
#
# A circular graph puts the regions on a ring and draws only the ten heaviest edges. In the small
# network above, the heaviest joins the thinnest region to the thickest. Like a heat map, this
# picture is blind to scale: a nearly constant template has a top ten too.

# %%
circles = exhibits.circular_graphs(result)
page.show(circles, first=1)

# %% [markdown]
# The same for every other group and hemisphere:

# %% tags=["hide-input", "hide-output"]
page.show(circles)

# %% [markdown] tags=["finding"]
# The same two camps appear. On average cMGI-Net, DGN and the two medians share at least half of
# their ten strongest edges with the mean network. The six diffusion methods never share one.

# %% tags=["hide-input", "finding"]
shared = {}
for _, panel in whole.groupby(evaluation.PANEL):
    tops = {row.method: set(np.argsort(upper(row.template))[-10:]) for row in panel.itertuples()}
    for method, top in tops.items():
        shared.setdefault(method, []).append(len(top & tops["Mean"]))
for method, counts in shared.items():
    assert max(counts) == 0 if method in findings.DIFFUSING else np.mean(counts) >= 5, method

# %% [markdown]
# ## On a brain
#
# Where the regions' places are known, the same edges can be drawn where they lie.

# %%
page.show(exhibits.connectomes(result))

# %% [markdown]
# ## Summary
#
# Heat maps and circular graphs show a template's pattern and hide its scale, so read its mean edge
# and its correlation beside them. The next chapter turns both into one score.
