# %% [markdown]
# # The published results, replayed
#
# The survey {cite:p}`chaari2023` studied 699 young adults from the Brain Genomics Superstruct Project
# (GSP) {cite:p}`holmes2015`. Their networks need a data agreement, but the authors released what they
# computed from them. This chapter asks how many of the survey's figures follow from those files, and
# whether our implementations behave like theirs. Few papers can be checked this closely, and that is
# to the authors' credit.
#
# After it you will be able to
#
# - say which published results can be recomputed, and which of those come out as reported;
# - separate the effect of a template's scale from that of its pattern;
# - trace a difference between two implementations to its cause.
#
# *Time: about 30 minutes. It builds on [centeredness](centeredness.ipynb) and
# [node-wise topology](node_topology.ipynb).*

# %% tags=["parameters"]
seed = 0

# %%
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import methods, metrics, page, plots
from cbtlib.arrays import upper
from cbtlib.data import survey
from cbtlib.evaluation import PANEL, TRUTH, fit_templates, replay, select
from cbtlib.evaluation.summaries import strongest_edges
from cbtlib.report.prose import stars

released = survey.load_released()
gsp = replay.replay(released)
names = list(gsp.templates.method.unique())

# %% [markdown]
# ## What was released
#
# For each method, sex and hemisphere there are the templates of five folds, their mean distances to
# the held-out subjects, and centralities of one template. The subjects' own centralities, the *ground
# truth*, are there as averages. We call one sex, hemisphere and family of methods a *panel*, and label
# it as the file names do. The files do not name the regions, so we number them.
#
# The files are Python pickles, which can run code when opened. `cbtlib` checks each file's hash first,
# and then lets it rebuild NumPy arrays and nothing else.

# %% tags=["hide-input"]
shapes = replay.scale_and_contrast(gsp.templates)
theirs = shapes.groupby("method", sort=False)[["weight", "contrast"]].mean()
asymmetry = gsp.templates.groupby("method").asymmetry.mean()
assert list(asymmetry.index[asymmetry > 1e-9]) == ["netNorm"]
flat = theirs[theirs.contrast < 0.2]

page.figure(
    plots.template_grid(select(gsp.templates, fold="5")),
    "replay-templates",
    shapes,
    caption="**The released templates.** The last fold's templates. Each has its own colour scale, whose ends are written below it: several that look patterned span a very narrow range.",
    alt="Heat maps of the released templates, for eight methods, both sexes and both hemispheres.",
    survey="the templates",
)
assert len(gsp.templates) == 160 and set(theirs.index) - set(flat.index) == {"DGN", "netNorm"}
assert flat.weight.between(0.0265, 0.0285).all() and flat.contrast.max() < 0.105
assert np.allclose(theirs.weight[["DGN", "netNorm"]], [0.080, 0.0012], rtol=0.04)
assert round(asymmetry["netNorm"], 2) == 0.12

# %% [markdown]
# There are 160 templates. Those of six methods, all but DGN and netNorm, are nearly constant: their
# mean edge is 0.027 to 0.028, and their edges vary by a tenth of that at most. DGN's mean edge is
# 0.080 and netNorm's 0.0012. netNorm's templates are not symmetric, so we average each with its
# transpose, which moves it by 12% in Frobenius norm.
#
# Any two folds share three quarters of their training subjects, so a method's five templates should be
# much alike. Are they?

# %% tags=["hide-input"]
steadiness = replay.between_folds(gsp.templates)
ranges = steadiness.groupby("method", sort=False).correlation.agg(lowest="min", highest="max")
page.table(
    ranges,
    "replay-between-folds",
    caption="**Fold against fold.** The mean correlation between the edges of two folds' templates, lowest and highest over the four combinations of sex and hemisphere.",
    numbers=steadiness,
)
unsteady, steady = ranges.loc["cMGI-Net"], ranges.drop("cMGI-Net").lowest.min()
assert unsteady.highest < 0.135 and steady > 0.845

# %% [markdown]
# For seven methods they are, with correlations of 0.85 or more. cMGI-Net's correlate at 0.13 at most.
# So their pattern owes little to the subjects, and no implementation could be expected to match it.

# %% tags=["hide-input", "hide-output"]
numbered = tuple(gsp.profiles.region.unique())
strongest = strongest_edges(
    select(gsp.templates, fold="5", group="female", hemisphere="lh"), numbered
)
page.figure(
    plots.circular(strongest, numbered),
    "replay-strongest-edges",
    strongest,
    caption="**Their strongest edges.** Women, left hemisphere: the ten strongest edges of the last fold's templates. Compare which regions the methods pick.",
    alt="One circle of numbered regions per method, with chords for its ten strongest edges.",
    survey="the templates as circular graphs",
)

# %% [markdown]
# ## Centeredness
#
# Without the subjects we cannot recompute a distance, but we can draw the stored ones and repeat the
# paired t-test. The survey's test also includes a template of all subjects, which is not among the
# files, so ours has the five folds alone.


# %% tags=["hide-input"]
def leaders(criterion, measures=()):
    """The methods that rank first in each panel, for each of `measures` if there are several."""
    choices = [{"measure": name} for name in measures] or [{}]
    tables = [gsp.standings(criterion, **choice).assign(**choice) for choice in choices]
    return select(pd.concat(tables, ignore_index=True), rank=1)


def as_published(frame):
    """For each row, whether it names the method that the survey ranks first."""
    return frame.method == frame.family.map(replay.FAVOURITES)


others = gsp.centeredness[~as_published(gsp.centeredness)]
centred = as_published(leaders("centeredness"))
marks = gsp.centeredness.p.map(stars).mask(as_published(gsp.centeredness), "ref")
page.figure(
    plots.scores(gsp.centeredness.assign(mark=marks), "distance", "Stored mean Frobenius distance"),
    "replay-centeredness",
    gsp.centeredness,
    caption="**The stored distances.** Points are folds and diamonds their mean; further left is more centred. Three stars mark p < 0.0001 against *ref*. Note how narrow the axes are.",
    alt="Stored distances of each method in five folds, in eight panels.",
    survey="Figure 5",
)
leads = leaders("centeredness").groupby("family")[["lead", "score"]].mean()
assert centred.all() and others.p.max() < 1e-4
assert np.allclose(leads.loc[["single-view", "multi-view"]], [[0.01, 42], [0.58, 13]], rtol=0.04)

# %% [markdown]
# The ranking is as published. SM-netFusion and DGN are the most centred of their families in every
# panel, with p < 0.0001 against every rival. DGN leads by 0.58 on distances of 13, and SM-netFusion
# by 0.01 on distances of 42.
#
# Why this order? A region's strength is the sum of its $R-1$ edges, so the stored ground truth tells us
# the subjects' mean edge. Compare it with each template's.

# %%
strengths = select(gsp.profiles, measure="strength")
n_regions = strengths.region.nunique()
true_strengths = select(strengths, method=TRUTH).groupby("family").value.mean()
subjects = true_strengths / (n_regions - 1)

both = gsp.centeredness.merge(replay.scale_and_contrast(gsp.templates))
both = both.groupby([*PANEL, "method"], sort=False)[["weight", "distance"]]
both = both.mean().reset_index()


def draw_scale(rows):
    grid = sns.relplot(
        rows,
        x="weight",
        y="distance",
        col="family",
        hue="method",
        style="method",
        palette=plots.palette(names),
        s=70,
        facet_kws={"sharex": False, "sharey": False},
        height=2.8,
    )
    for ax in grid.axes.flat:
        ax.locator_params(nbins=3)
    grid.set_titles("{col_name}")
    grid.set_axis_labels("template's mean edge", "stored distance")
    return grid.tight_layout().figure


# %% tags=["hide-input"]
page.figure(
    draw_scale(select(both, group="male", hemisphere="lh")),
    "replay-scale",
    both,
    caption="**Scale decides the stored distances.** Men, left hemisphere. The heavier a template's edges, the smaller its distance.",
    alt="Stored distance falls as the template's mean edge rises, in both families.",
)
links = both.groupby(PANEL).apply(lambda panel: panel.weight.corr(panel.distance))
assert np.allclose(subjects[["single-view", "multi-view"]], [0.86, 0.29], atol=0.005)
assert theirs.weight.max() < subjects.min() / 3 and links.max() < -0.965

# %% [markdown]
# The subjects' mean edge is 0.86 in the single view and 0.29 over all views, so every template is far
# too light. In every panel, the correlation between a method's mean edge and its distance is −0.97 or
# stronger. The published ranking therefore largely reflects scale. What it would be with the scales
# matched cannot be told without the subjects.

# %% [markdown]
# ## Node-wise topology
#
# First, do our measures mean what theirs do? We recompute each centrality on the last fold's template
# and compare it with the stored row.

# %% tags=["hide-input"]
agrees = gsp.agreement.assign(agrees=gsp.agreement.gap < 1e-4)
counts = agrees.pivot_table("agrees", "measure", "method", "sum", sort=False)
counts.insert(0, "row in file", pd.Series(survey.ROWS) + 1)
page.table(
    counts.rename_axis(index=None, columns=None),
    "replay-agreement",
    caption="**Our centralities against the stored ones.** In how many of the four combinations of sex and hemisphere our value matches the stored one to four digits.",
)
assert set(agrees.measure[agrees.agrees]) == set(replay.COMPARABLE)
unmatched = select(agrees[~agrees.agrees], measure=replay.COMPARABLE)
assert set(unmatched.method) == {"SCA", "netNorm"}
assert set(select(unmatched, method="SCA").group) == {"female"}

rows = [survey.ROWS[name] for name in replay.COMPARABLE]
for files in [files for files in released if files.family == "multi-view"]:
    sca, netnorm, mvcf = map(files.methods.index, ["SCA", "netNorm", "MVCF-Net"])
    assert np.allclose(files.measures[sca, rows], files.measures[mvcf, rows], rtol=1e-9)
    assert np.array_equal(files.templates[sca], files.templates[mvcf]) == (files.group == "male")
    assert (files.distances[sca] != files.distances[mvcf]).all()
    last = files.templates[netnorm, -1]
    lower = np.tril(np.where(last > 0, last, last.T))
    for name, row in zip(replay.COMPARABLE, rows, strict=True):
        assert np.allclose(
            getattr(metrics, name)(lower + lower.T), files.measures[netnorm, row], rtol=1e-4
        )

# %% [markdown]
# Five measures follow the standard definitions. The stored betweenness, Katz and Laplacian
# centralities follow others, so we do not set ours beside their ground truth. Among the five there
# are two exceptions.
#
# - **netNorm** matches exactly if, instead of averaging, we keep the weight below the diagonal (or the
#   one above, where that is zero).
# - **SCA**'s stored values equal MVCF-Net's in all four combinations. For men, in both hemispheres, the
#   two methods' template files hold the same array too, although their stored distances differ. For
#   women the templates differ, and the stored values describe MVCF-Net's. So the files do not give
#   independent evidence about these two methods.

# %% tags=["hide-input"]
profiles = select(gsp.profiles, group="female", hemisphere="lh")
totals = profiles.groupby(["family", "measure", "method"]).value.transform("sum")
page.figure(
    plots.profiles(profiles.assign(value=profiles.value / totals.where(totals > 0, 1))),
    "replay-profiles",
    gsp.profiles.pivot_table(
        "value", [*PANEL[1:], "measure", "method"], "region", sort=False
    ).reset_index(),
    caption="**Centrality profiles of the released templates.** Women, left hemisphere, averaged over folds. Each profile is divided by its sum, so that shapes can be compared; the download has the raw values of all panels. Look for the lines that rise where the black one does.",
    alt="Eight centralities over 35 regions for each method, with the stored ground truth for five of them.",
    survey="centrality profiles",
)
truths = np.array([files.truth[survey.ROWS["strength"]] for files in released])
peaks = np.isclose(truths, truths.max(axis=1, keepdims=True))
assert (np.argwhere(peaks)[:, 1].reshape(len(peaks), -1) + 1 == [1, 4, 32, 33]).all()

# %% [markdown]
# In every panel the true strength has four peaks of the same height, at regions 1, 4, 32 and 33. That
# is what four regions with one shared value, far from all the others, would give. Regions recorded as
# zero are an example. Our cohorts have no such regions.

# %% tags=["hide-input"]
means = gsp.profiles.pivot_table("value", ["family", "method"], "measure", sort=False)
page.table(
    means.loc[["single-view", "multi-view"], [TRUTH, *names], :]
    .loc[["single-view", "multi-view"]]
    .rename_axis(index=[None, None], columns=None),
    "replay-mean-centralities",
    caption="**Mean centralities of the released templates.** Centralities averaged over regions, folds, sexes and hemispheres. Strength and information grow with the weights, and show the gap in scale again.",
    survey="mean centralities",
)
divergence = gsp.node_topology.groupby(
    [*PANEL, "measure", "method"], sort=False, as_index=False
).divergence.mean()
page.figure(
    plots.scores(
        select(divergence, measure=replay.COMPARABLE[:4]),
        "divergence",
        "Divergence from the stored ground truth",
        by=["measure"],
        shapes=["group", "hemisphere"],
    ),
    "replay-divergence",
    divergence,
    caption="**Divergence from the stored ground truth.** Further left is closer to the subjects. Profiles are normalised first, so scale plays almost no part. The download adds information centrality.",
    alt="Divergence of each method's centrality profile from the ground truth, for four measures.",
    survey="KL to the ground truth",
)
closest = as_published(leaders("node_topology", replay.COMPARABLE))
wide = strengths.pivot(index=[*PANEL, "region"], columns="method", values="value")
follows = wide.groupby(PANEL).apply(lambda p: p.corr()[TRUTH]).mean()[names]
assert closest.all() and follows.idxmax() == "DGN"
assert np.allclose(follows[["DGN", "SM-netFusion"]], [0.87, -0.90], atol=0.005)
assert set(follows.index[follows < 0]) == set(names) - {"cMGI-Net", "DGN"}

# %% [markdown]
# This ranking is as published too: SM-netFusion and DGN are the closest of their families on every
# measure, in every panel. DGN's lead is one of pattern, for its strengths follow the subjects' with a
# correlation of 0.87. Those of all six diffusion methods run *against* the subjects', SM-netFusion's
# at −0.90. Exercise 1 asks how it can then come first.

# %% [markdown]
# ## Global topology
#
# The ground truth of these four measures is not among the files, so the templates stand alone.

# %% tags=["hide-input"]
whole = gsp.global_topology.groupby(
    [*PANEL, "measure", "method"], sort=False, as_index=False
).value.mean()
page.figure(
    plots.scores(whole, "value", "Mean over folds", by=["measure"], shapes=["group", "hemisphere"]),
    "replay-global",
    gsp.global_topology,
    caption="**Global topology of the released templates.** Efficiency follows the mean edge. A modularity of zero means that no cut of the dendrogram beats leaving all regions together, and then participation is zero too.",
    alt="Modularity, global and local efficiency and participation of the released templates.",
    survey="Figure 13",
)
modularity = (
    select(gsp.global_topology, measure="modularity").groupby("method", sort=False).value.max()
)
efficiency = select(whole, measure="global_efficiency", family="multi-view")
efficient = as_published(
    select(leaders("global_topology", ["global_efficiency"]), family="multi-view")
)
assert efficiency.value.max() < subjects["multi-view"] and efficient.all()
assert set(modularity.index[modularity > 0]) == {"NAG-FS", "netNorm"} and modularity.max() < 0.165
assert round(select(efficiency, method="DGN").value.mean(), 2) == 0.09

# %% [markdown]
# Only NAG-FS and netNorm have any modularity, and none exceeds 0.16. A network's global efficiency is
# at least its mean edge, so the subjects' is at least 0.29. DGN's is 0.09: the nearest of the
# multi-view methods, as published, but still far below.

# %% [markdown]
# The survey's plot of modularity shows values near 0.5, read by eye. It describes a resolution
# parameter, and [modularity depends on that](global_topology.ipynb).
#
# <div class="admonition note">
# <p class="title">The authors' plotting notebooks</p>
#
# At [commit 5e4fedb](https://github.com/basiralab/survey-multigraph-integration-methods/tree/5e4fedb9f4d38cee82d3041d1d57da868d69d968),
# the released notebooks compute efficiency from mean edge weights, without shortest paths, and add
# constants to some bars before plotting. For example, the one for multi-view global efficiency subtracts
# 0.18 from the ground truth and adds 0.01 to netNorm. Those two change no ranking. We infer no intent,
# and we do not know which version drew the printed figures.
#
# </div>

# %% tags=["hide-input"]
mean_edges = theirs.weight[list(survey.METHODS["multi-view"])]
gaps, shifted = (
    subjects["multi-view"] - mean_edges,
    mean_edges + 0.01 * (mean_edges.index == "netNorm"),
)
assert (gaps.rank() == (subjects["multi-view"] - 0.18 - shifted).abs().rank()).all(), (
    "The two constants do change a ranking, so the box above is wrong."
)

# %% [markdown]
# ## Distances between methods

# %% tags=["hide-input"]
page.figure(
    plots.method_pairs(select(gsp.distances, family="multi-view"), "distance"),
    "replay-distances-multi",
    select(gsp.distances, family="multi-view"),
    caption="**Distances between the released multi-view templates.** Means over folds. Hamming measures differences in weight and Jaccard ratios, so the heaviest template stands out in one and the lightest in the other.",
    alt="Hamming and Jaccard distances between the five multi-view methods.",
    survey="Figure 14",
)
page.figure(
    plots.method_pairs(select(gsp.distances, family="single-view"), "distance"),
    "replay-distances-single",
    select(gsp.distances, family="single-view"),
    caption="**Distances between the released single-view templates.** These distances are much smaller: compare the colour bars.",
    alt="Hamming and Jaccard distances between the three single-view methods.",
    survey="Figure 14",
)
furthest = leaders("distances", ["hamming", "jaccard"])
outliers = furthest.groupby(["family", "measure"]).method.agg(set)
assert list(outliers["multi-view"]) == [{"DGN"}, {"netNorm"}]
assert list(outliers["single-view"]) == [{"NAG-FS"}, {"NAG-FS"}]

# %% [markdown]
# The survey names DGN and SM-netFusion as the furthest from the others. In its files DGN is the
# furthest by Hamming, but netNorm is by Jaccard. Among the single-view methods it is NAG-FS by both.

# %% tags=["hide-input"]
page.figure(
    plots.method_pairs(
        select(gsp.divergences, family="multi-view", measure=replay.COMPARABLE)
        .rename(columns={"measure": "centrality"})
        .assign(measure="Divergence"),
        "divergence",
        by=["centrality"],
    ),
    "replay-divergences",
    select(gsp.divergences, family="multi-view", measure=replay.COMPARABLE),
    caption="**Divergence between the released profiles.** The multi-view methods, averaged over folds, sexes and hemispheres. The three nearly constant templates can hardly be told apart.",
    alt="Method by method divergences for five centralities.",
    survey="KL between methods",
)
apart = gsp.divergences[gsp.divergences.method != gsp.divergences.other]
page.table(
    apart.pivot_table("divergence", "method", "measure", sort=False).rename_axis(
        index=None, columns=None
    ),
    "replay-between",
    caption="**Each method against the others.** Mean divergence of each method's profiles from those of the others in its family. The download has every pair in every panel.",
    survey="KL between methods",
    numbers=gsp.divergences,
)

# %% [markdown]
# ## Item by item
#
# *Reproduced* means that the files give the stored numbers, or the ranking that the survey reports, in
# every panel. It does not mean that we compared the heights of bars.


# %% tags=["hide-input"]
def ranking(item, agreed, what):
    status = "reproduced" if agreed.all() else "differs"
    return item, status, f"{what} in {agreed.sum()} of {len(agreed)} cases"


def furthest_item(family, measure):
    rows = select(furthest, family=family, measure=measure)
    item, status, _ = ranking(
        f"Figure 14, {plots.words([family, measure])}", as_published(rows), ""
    )
    mean = (
        select(gsp.standings("distances", measure=measure), family=family)
        .groupby("method")
        .score.mean()
    )
    named = dict.fromkeys([mean.idxmax(), replay.FAVOURITES[family]])
    return (
        item,
        status,
        "Mean distance to the others: " + ", ".join(f"{m} {mean[m]:.2g}" for m in named),
    )


standard = select(agrees, measure=replay.COMPARABLE)
items = [
    ("Table 1; parameter search", "cannot be recomputed", "Needs the subjects"),
    ("Figure 5, distances", "cannot be recomputed", "Needs the subjects; drawn from the stored values"),
    ranking("Figure 5, ranking", centred & (others.p.max() < 1e-4), "The published method is first, with p < 0.0001,"),
    ("Table 2", "cannot be recomputed", "The independent learner needs the subjects"),
    ("Everything on ADNI", "cannot be recomputed", "No files for AD or LMCI"),
    ranking("Five centralities, but for SCA and netNorm", standard.agrees[~standard.method.isin(["SCA", "netNorm"])], "The stored profiles and means match"),
    ("Five centralities, SCA for women", "differs", f"By up to {select(unmatched, method='SCA').gap.max():.1%}: the stored values are MVCF-Net's"),
    ("Five centralities, netNorm", "differs", f"By up to {select(unmatched, method='netNorm').gap.max():.0%}, through its asymmetry alone"),
    ("Betweenness, Katz, Laplacian", "differs", f"By {agrees.gap[~agrees.measure.isin(replay.COMPARABLE)].min():.0%} or more: other definitions"),
    ranking("KL to the ground truth, five centralities", closest, "The published method is closest"),
    ("KL between methods", "cannot be compared", "Recomputed above, with no stored values to check against"),
    ("Figure 13, modularity", "reproduced" if modularity.max() > 0.4 else "differs", f"At most {modularity.max():.2f}, and {modularity['SM-netFusion']:.2g} for SM-netFusion, against about 0.5 at an unstated resolution"),
    ranking("Figure 13, global efficiency ranking", efficient, "DGN is closest to the subjects"),
    ("Figure 13, ground truth", "cannot be recomputed", "Needs the subjects"),
    *(furthest_item(family, measure) for family in ("multi-view", "single-view") for measure in ("hamming", "jaccard")),
]  # fmt: skip
page.table(
    pd.DataFrame(items, columns=["Item", "Outcome", "Evidence"]),
    "replay-items",
    caption="**The survey, item by item.** What the released files can and cannot confirm.",
)

# %% [markdown]
# ## Do our implementations behave like theirs?
#
# We cannot fit GSP, so we fit the left hemispheres of AOMIC. The people, the views and the units all
# differ, so only broad behaviour can agree: a template's mean edge, its *contrast* (the edges' standard
# deviation over their mean), and which methods resemble which. NAG-FS, SM-netFusion and netNorm run in
# their default variants, which follow the authors' released programs.

# %%
study = cbtlib.load("aomic", hemisphere="lh")
result = cbtlib.compare(study, names, criteria=[], random_state=seed)
aomic = result.templates[result.templates.fold != "all"]
ours = replay.scale_and_contrast(aomic)
ours = ours.groupby("method", sort=False)[["weight", "contrast"]].mean()

alike = {
    "Released, GSP": replay.correlations(gsp.templates),
    "Ours, AOMIC": replay.correlations(aomic),
}


def draw_correlations(tables):
    figure, axes = plots.panels(1, 2, height=3.9, sharey=True)
    style = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "cbar": False}
    numbers = {"annot": True, "fmt": "z.1f", "annot_kws": {"size": 8}}
    for ax, (title, table) in zip(axes, tables.items(), strict=True):
        sns.heatmap(table, ax=ax, **style, **numbers)
        ax.set(title=title, ylabel="")
    return figure


# %% tags=["hide-input"]
sides = pd.concat({"theirs": theirs, "ours": ours}, axis=1).swaplevel(axis=1)[
    ["weight", "contrast"]
]
page.table(
    sides.rename(columns={"weight": "mean edge"}).rename_axis(index=None),
    "replay-ours",
    caption="**Our templates beside the released ones.** Scale and contrast of the released GSP templates and of ours on AOMIC, whose views are scaled to a mean edge of 1.",
)
page.figure(
    draw_correlations(alike),
    "replay-correlations",
    pd.concat(alike, names=["source"]).reset_index(),
    caption="**Which methods resemble which.** Correlation between the edges of two methods' templates. Compare the two red blocks, and the rows of cMGI-Net and DGN.",
    alt="Two eight by eight tables of correlations between methods, for the released templates and for ours.",
)
blocks = [["SNF", "NAG-FS", "SM-netFusion"], ["SCA", "netNorm", "MVCF-Net"]]
within = [min(table.loc[b, b].min(axis=None) for b in blocks) for table in alike.values()]
against = [table.loc["DGN", blocks[1]].mean() for table in alike.values()]
ratios = (ours / theirs).map(lambda ratio: max(ratio, 1 / ratio))
close = ratios.index[(ratios.weight < 1.1) & (ratios.contrast < 2)]
assert set(close) == set(names) - {"netNorm", "cMGI-Net", "DGN"}
assert min(within) > 0.75 and max(against) < -0.5

# %% [markdown]
# SNF, NAG-FS, SM-netFusion, SCA and MVCF-Net agree with the released templates within 10% in scale and
# a factor of two in contrast. Both sets have the same two blocks of similar methods, with correlations
# above 0.75 inside each. In both, DGN runs against SCA, netNorm and MVCF-Net.

# %% [markdown]
# ### Which variant made the files?
#
# For three methods the authors' Python program differs from their paper's text, and `cbtlib` has both.
# Contrast depends on the data too. So for the two single-view methods we imitate the four peaks in GSP's
# ground truth, by giving four AOMIC regions one shared thickness, 2.5 mm away from every other region.

# %%
women = study.networks[study.groups == "F"]
four = ["bankssts", "frontalpole", "temporalpole", "insula"]
odd = np.isin(study.regions, four)
view = study.single_view
altered = women[..., [view]] * study.view_scales[view]  # in millimetres
altered[:, odd[:, None] | odd] = 2.5
altered[:, odd[:, None] & odd] = 0

inputs = {"NAG-FS": altered, "SM-netFusion": altered, "netNorm": women}
tried = [(name, v) for name in inputs for v in ("released", "described")]
jobs = [(methods.by_name(name)(variant=v), inputs[name]) for name, v in tried]
fits = fit_templates(jobs)

# %% tags=["hide-input"]
edges = upper(np.array(fits))
variants = pd.DataFrame(
    {"weight": edges.mean(axis=1), "contrast": edges.std(axis=1) / edges.mean(axis=1)},
    pd.MultiIndex.from_tuples(tried),
)
for name in inputs:
    variants.loc[(name, "the survey's files"), :] = theirs.loc[name]
page.table(
    variants.loc[list(inputs)]
    .rename(columns={"weight": "mean edge"})
    .rename_axis(index=[None, None]),
    "replay-contrasts",
    caption="**The two variants beside the survey's files.** The single-view rows are an experiment on altered networks, not a result about AOMIC.",
)
contrasts = variants.contrast.unstack()
misses = np.exp(np.abs(np.log(contrasts.div(contrasts["the survey's files"], axis=0))))
assert misses.released.max() < 1.2 and misses.described.min() > 2.4

# %% [markdown]
# The released variants come within 20% of the files' contrast, and the described ones miss it by a
# factor of more than two. This is why the book's verdicts use the released variants.
#
# netNorm's files hold another clue: each column has a zero off the diagonal. Rescaling every column to
# run from 0 to 1 would do that, and would break the symmetry. The authors'
# [Python netNorm](https://github.com/basiralab/netNorm-PY) ends with just that step at its last commit,
# af1e1cd; only an earlier commit has the line commented out. The step leaves a
# [very small template](netnorm.ipynb), which accounts for netNorm's last place in the stored distances.

# %%
multi = [files for files in released if files.family == "multi-view"]
for files in multi:
    stored = files.templates[files.methods.index("netNorm")]
    zeros_per_column = (stored == 0).sum(axis=1)
    assert zeros_per_column.min() >= 2  # One of them is the diagonal's.

# %% [markdown]
# ### cMGI-Net and DGN
#
# **cMGI-Net** differs most. The released templates are the flattest of all, and their rows all sum to
# about 0.93, as if normalised to one with the diagonal then removed. Ours keeps the data's scale. It
# correlates with DGN at over 0.9, where theirs does not at all, and unlike theirs it hardly changes from
# fold to fold. The papers leave its loss open, and we [chose one](cmginet.ipynb) that pulls the
# template towards the subjects' views. No code was released, so read our cMGI-Net as one
# interpretation of the method.
#
# **DGN** has a similar contrast in both. Ours has nearly all of the subjects' mean edge, and theirs
# only 27%. Its loss weights each view by one over the view's mean, so light views dominate. Our views
# all have the same mean. In GSP the single view has 0.86, which leaves 0.10 on average for the other
# three, close to the released DGN's 0.08.

# %% tags=["hide-input"]
row_sums = select(strengths, method="cMGI-Net").value
assert theirs.contrast.idxmin() == "cMGI-Net" and row_sums.between(0.925, 0.935).all()
resemblance = [table.loc["cMGI-Net", "DGN"] for table in alike.values()]
assert np.allclose(resemblance, [0, 0.95], atol=0.04)
assert select(replay.between_folds(aomic), method="cMGI-Net").correlation.min() > 0.98
assert ours.weight[["cMGI-Net", "DGN"]].between(0.9, 1.1).all()
assert 1 / 1.5 < ours.contrast["DGN"] / theirs.contrast["DGN"] < 1.5
assert round(theirs.weight["DGN"] / subjects["multi-view"], 2) == 0.27
light_views = (4 * subjects["multi-view"] - subjects["single-view"]) / 3
assert round(light_views, 2) == 0.10

# %% [markdown]
# ## Exercises
#
# **Exercise 1 (predict).** A constant network knows nothing about the subjects. Where would its
# strength profile rank among the single-view methods, by divergence from the ground truth? And among
# the multi-view ones?

# %% [markdown] tags=["solution"]
# It beats all six diffusion methods, and so comes first among the single-view ones. When profiles run
# against the subjects', the flattest one wins, and among the single-view methods that is
# SM-netFusion. DGN does beat the constant.

# %% tags=["solution"]
beaten = set()
for family in ("single-view", "multi-view"):
    row = survey.ROWS["strength"]
    truth = [files.truth[row] for files in released if files.family == family]
    constant = metrics.kl_divergence(np.ones_like(truth), truth).mean()
    rows = select(gsp.node_topology, family=family, measure="strength")
    scores = rows.groupby("method").divergence.mean()
    beaten |= set(scores.index[scores > constant])
assert beaten == set(names) - {"cMGI-Net", "DGN"}
assert theirs.contrast[blocks[0]].idxmin() == "SM-netFusion"

# %% [markdown]
# **Exercise 2 (change it).** Write `rescaled(templates)`, which divides each template of a stack by its
# own mean edge. Apply it to the multi-view templates, and recompute the Hamming distances. Is DGN
# still the furthest from the others?


# %% tags=["solution"]
def rescaled(templates):
    """Templates of shape (..., regions, regions), each over its mean edge."""
    # BEGIN SOLUTION
    return templates / upper(templates).mean(axis=-1)[..., None, None]
    # END SOLUTION


# %% tags=["check"]
example = cbtlib.data.morphological_networks([[1, 2, 4], [1, 7, 10]])
found = rescaled(example)
assert np.shape(found) == (2, 3, 3), "Keep every template in its place."
assert np.allclose(found[0], example[0] / 2), (
    "Use each template's own edges. The diagonal holds no edges."
)
assert np.allclose(found[1], example[1] / 6), "Treat every template alike."

# %% [markdown] tags=["solution"]
# No: netNorm is now the furthest, and DGN second. With scale removed, the templates with the most
# contrast stand out, since the others are all nearly the same constant.

# %% tags=["solution"]
# The axes are methods, panels, folds, regions and regions.
stack = np.stack([files.templates for files in multi], axis=1)
stack = rescaled((stack + stack.mT) / 2)
totals = metrics.hamming(stack[:, None], stack).sum(axis=1).mean(axis=(1, 2))
furthest_two = pd.Series(totals, multi[0].methods).nlargest(2).index
assert list(furthest_two) == ["netNorm", "DGN"]
assert list(furthest_two) == list(theirs.contrast.nlargest(2).index)

# %% [markdown]
# ## Summary
#
# - The released files support the published rankings in centeredness and node-wise topology.
# - The ranking in centeredness mostly follows the templates' scale. DGN also has the subjects' pattern
#   of strengths, which scale cannot explain. No single-view template does.
# - The modularities, and most of the claims about which template is furthest from the others, do not
#   follow from the files.
# - The files of NAG-FS, SM-netFusion and netNorm behave like the authors' Python programs, and unlike
#   the papers' text.
# - cMGI-Net's files hardly agree from fold to fold, and our cMGI-Net does not resemble them. Keep that
#   in mind when reading the [verdicts](verdicts.ipynb).

# %% tags=["hide-input"]
# The summary above holds only if these do.
assert centred.all() and closest.all() and modularity.max() < 0.25
assert as_published(furthest).mean() < 0.5 and (follows[blocks[0]] < 0).all()
