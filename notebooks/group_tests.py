# %% [markdown]
# # Testing a difference
#
# Two groups' templates always differ. A paper needs more: which edges differ by more than chance, in
# which direction, by how much, and whether age or a scanner could explain it. This chapter takes
# ABIDE {cite:p}`dimartino2014` from its files to such a result.
#
# **After this chapter you can**
#
# - fit a linear model to an edge, and read its difference, Cohen's $d$ and $t$;
# - shuffle a study that has covariates, and groups that vary unequally;
# - choose between testing edges, connected sets of edges and the regions' own values;
# - check whether a finding survives poor scans and the size of the brain;
# - test an association with a number, and a change between two scans.
#
# Allow 60 minutes. You need the design matrix and the shuffles of
# [Covariates and sites](covariates.ipynb).

# %% tags=["parameters"]
n_jobs = 1

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

import cbtlib
from cbtlib import page, plots
from cbtlib.analysis.covariates import Design
from cbtlib.analysis.shuffles import Shuffler
from cbtlib.arrays import upper
from cbtlib.report import effect_figures, effect_tables

study = cbtlib.load("abide", sites="all", hemisphere="both")
covariates = ["site", "age", "sex"]
options = {"n_permutations": 1999, "n_jobs": n_jobs}

# %% [markdown]
# ## One edge
#
# Let $y$ hold one edge's weight for every subject, let $x$ be 1 for autism and 0 for a control, and
# let $Z$ be the design matrix of the covariates. The model is
#
# $$y = Z\gamma + x\beta + e.$$
#
# So $\beta$ is the difference between two people of the same site, age and sex. With $s$ the standard
# deviation of the residuals $e$, there are two ways to scale it:
#
# $$d = \frac{\beta}{s}, \qquad t = \frac{\beta}{\text{standard error of } \beta}.$$
#
# Cohen's $d$ says how large the effect is beside the differences between people. The $t$ says how
# sure we are of it, and grows with the cohort.
#
# The usual standard error assumes that both groups vary alike. Patients often vary more, so we use
# Welch's {cite:p}`welch1947`, in which each group has its own variance. The estimate of $\beta$ is a
# weighted sum of the subjects' values, $\sum_i c_i y_i$. If subject $i$'s group has the residual variance
# $v_i$, the standard error is $\sqrt{\sum_i c_i^2 v_i}$. Here it is for the first edge of the thickness view.

# %%
Z = Design.learn(study.participants, covariates).matrix(study.participants)
autism = study.groups == "autism"
X = np.column_stack([Z, autism])
inverse = np.linalg.pinv(X)
c = inverse[-1]
freedom = len(X) - X.shape[1]


def fit(y):
    """The difference, d and t."""
    beta, e = c @ y, y - X @ (inverse @ y)
    squares = e**2 * len(y) / freedom  # fitting has made the residuals smaller
    v = np.where(autism, squares[autism].mean(), squares[~autism].mean())
    return beta, beta / np.sqrt(squares.mean()), beta / np.sqrt(c**2 @ v)


y = study.networks[:, 0, 1, 0] * study.view_scales[0]  # in millimetres
beta, d, t = fit(y)

# %% [markdown]
# ## Shuffling with covariates
#
# If we shuffled the labels, we would also cut their ties to age and sex, and the shuffled studies
# would be unlike the real one. {cite:t}`freedman1983` shuffle only what the covariates leave:
#
# 1. Fit the covariates alone, which is the model in which the groups do not differ.
# 2. Shuffle its residuals, within sites, and add them back to its predictions.
# 3. Fit the whole model to these made-up weights, and keep the $t$.
#
# `cbtlib.group_difference` does this for every edge of every view at once. A batch of shuffles is two
# matrix products, so thousands of them take seconds.

# %%
predicted = Z @ np.linalg.lstsq(Z, y)[0]
residuals = y - predicted
shuffled_t = []
for order in Shuffler(study.participants).shuffles(range(2000), seed=0):
    _, _, made_up = fit(predicted + residuals[order.argsort()])
    shuffled_t.append(made_up)
p = np.mean(np.abs(shuffled_t) >= abs(shuffled_t[0]))  # the first is real

found = cbtlib.group_difference(study, covariates, **options)
first_edge = found.edges.loc[0, ["difference", "d", "t", "p"]]
both = pd.DataFrame({"By hand": [beta, d, t, p], "cbtlib": first_edge})

# %% tags=["hide-input"]
both = both.astype(float)
page.table(
    both.T.round(3).rename_axis(""),
    "group-tests-one-edge",
    caption="**One edge, autism minus control,** by hand and by the library. The difference is in mm.",
)
assert np.allclose(both["By hand"][:3], both.cbtlib[:3], rtol=0.002)
assert abs(p - first_edge.p) < 0.01

# %% [markdown]
# ### When one group varies more
#
# Shuffling supposes that anyone's residual could have been anyone else's. That is false if one group
# varies more, and it matters when that group is also the smaller. Its real mean is then noisier than in
# any shuffle, which fills it mostly with steady controls.
#
# So the library adds two steps. It divides each residual by its group's spread, shuffles, and multiplies
# by the spread of the group in which the residual lands. And it lowers the $t$ of a small group that has
# missed a skewed edge's long tail, because such a group has too small a variance as well as a low mean.
#
# To check, we draw 20 and 80 of the controls, and stretch the 20 away from the controls' mean. The groups
# then have the same mean on every edge. We compare with the ordinary $t$ under plain shuffles.

# %%
controls = cbtlib.load("abide", sites="all", measures=["thickness"])
controls = controls[controls.groups == "control"]
centre = controls.networks.mean(axis=0)
small = np.arange(100) < 20


def false_findings(ratio, rng):
    sham = controls[rng.choice(len(controls.subjects), 100, replace=False)]
    networks = sham.networks.copy()
    networks[small] = centre + ratio * (networks[small] - centre)
    groups = np.where(small, "A", "B")
    sham = replace(sham, networks=networks, groups=groups)
    sham = replace(sham, participants=pd.DataFrame())
    ours = cbtlib.group_difference(sham, n_permutations=99).edges

    # The ordinary t rises with the correlation between edge and label.
    edges = stats.zscore(upper(networks[..., 0]))
    labels = np.array([small, *(rng.permutation(small) for _ in range(99))])
    largest = np.abs(labels @ edges).max(axis=1)
    ordinary = np.mean(largest >= largest[0])
    return ordinary <= 0.05, ours.p_adjusted.min() <= 0.05


rng = np.random.default_rng(0)
rates = pd.DataFrame(columns=["Ordinary t", "cbtlib"], dtype=float)
for ratio in [1, 1.5, 2]:
    outcomes = [false_findings(ratio, rng) for _ in range(200)]
    rates.loc[ratio] = 100 * np.mean(outcomes, axis=0)

# %% tags=["hide-input"]
page.table(
    rates.rename_axis("Ratio of the standard deviations"),
    "group-tests-spread",
    caption="**Per cent of 200 sham studies that report an edge,** at a family-wise 5%, when 20 people "
    "vary more than the other 80.",
)
assert rates["Ordinary t"][1.5] > 35 and rates["Ordinary t"][2] > 75 and rates.cbtlib.max() < 9

# %% [markdown]
# When the small group varies one and a half times as much, the ordinary test finds something in over
# a third of the studies, and at twice as much in over three quarters. Ours stays near 5%. That safety
# costs nothing when the groups are of like size, and some power when one is much the smaller.

# %% [markdown]
# ## Thousands of edges
#
# Among so many edges, hundreds reach $p \le 0.05$ by luck. There are two things that one can promise
# instead.
#
# - **The family-wise error.** The chance of *any* false finding is 5%. Each edge's statistic is compared with
#   the *largest* one of each shuffle, over all views and both hemispheres {cite:p}`winkler2014`. This is
#   the column `p_adjusted`.
# - **The false-discovery rate (FDR).** On average, 5% of the findings are false {cite:p}`benjamini1995`. This
#   is the column `q`. It finds more, and vouches less for each.

# %%
edges = found.edges
bins = np.linspace(-6.5, 6.5, 53)
needed = edges.t[edges.p_adjusted <= 0.05].abs().min()


def draw_thresholds(edges):
    fig, ax = plots.panels(height=2.8)
    sns.histplot(edges, x="t", bins=bins, color="#BBBBBB", linewidth=0, ax=ax)
    ax.vlines([-1.96, 1.96], 0.5, 700, "#D55E00", ":", label="5% for one edge")
    ax.vlines([-needed, needed], 0.5, 700, "k", "--", label="5% for all edges")
    ax.set(xlabel="$t$, autism minus control", ylabel="Edges", yscale="log")
    fig.legend(loc="outside upper center", ncols=2)
    return fig


# %% tags=["hide-input"]
fig = draw_thresholds(edges)
counts, _ = np.histogram(edges.t, bins)
page.figure(
    fig,
    "group-tests-thresholds",
    numbers=pd.DataFrame({"from": bins[:-1], "to": bins[1:], "edges": counts}),
    caption=f"**The $t$ of all {len(edges):,} edges.** Only those from the dashed lines outwards pass "
    "the family-wise test. The vertical scale is logarithmic.",
    alt="A bell-shaped histogram of t, with two pairs of thresholds.",
)
assert 1200 < (edges.p <= 0.05).sum() < 1300 and round(0.05 * len(edges), -1) == 340
assert 180 < (edges.q <= 0.05).sum() < 240 and 17 <= (edges.p_adjusted <= 0.05).sum() <= 24

# %% [markdown]
# Over 1,200 edges have p ≤ 0.05, where chance alone would give about 340. The false-discovery rate
# keeps about 200 of them, and the family-wise test about 20.
#
# ## Pooling edges
#
# A weak effect that is spread over many edges may leave each of them short of the line. Two more tests
# pool the evidence, and use the same shuffles.
#
# **A region's score** is the mean of $z^2$ over its edges in all views, where $z$ is $t$ put on the
# normal scale. The scores are standardised and corrected together, as [for templates](uncertainty.ipynb).
#
# **The network-based statistic (NBS)** {cite:p}`zalesky2010` keeps the edges of a view whose $|t|$ exceeds a
# threshold, 3.1 by default. They fall into connected *components*. A component's number of edges is
# compared with that of the largest one in each shuffle. Edges of both signs count together here,
# because a region that grows thicker moves away from some regions and towards others.
#
# ## Test what was measured
#
# Our edges were not measured. They were computed from the regions' values, as $|a - b|$, and that has two
# consequences. If every region thins by the same amount, no edge changes at all. And if one region thins,
# an edge of *every* region changes, so the test of a region's edges blames bystanders.
#
# So `group_difference` also gives the same test to each region's own value, and to each view's mean
# over the regions, in `found.values`. We try both kinds of change on sham groups of 50 and 50 controls.

# %%
half = np.arange(100) < 50
eight = list(controls.regions[:8])


def thinned(regions, millimetres, rng):
    """Test a sham study in which these regions are thinner in group A."""
    sham = controls[rng.choice(len(controls.subjects), 100, replace=False)]
    sham = replace(sham, groups=np.where(half, "A", "B"))
    loss = millimetres * np.outer(half, np.isin(sham.regions, regions))
    sham = sham.with_values(sham.regional_values - loss[..., None])
    return cbtlib.group_difference(sham, ["age"], n_permutations=99)


def named(table):
    return set(table.region[table.p_adjusted <= 0.05])


rng, rows = np.random.default_rng(0), []
for _ in range(100):
    everywhere = thinned(controls.regions, 0.1, rng)
    local = thinned(eight, 0.3, rng)
    for kind in ["regions", "values"]:
        noticed = bool(named(getattr(everywhere, kind)))
        blamed = bool(named(getattr(local, kind)) - {*eight, "all"})
        rows.append((kind, noticed, blamed))
trials = pd.DataFrame(rows, columns=["table", "noticed", "blamed"])
shares = 100 * trials.groupby("table").mean()

# %% tags=["hide-input"]
page.table(
    shares.set_axis(["By the regions' edges", "By their own values"])
    .set_axis(["All 0.1 mm thinner: noticed", "Eight 0.3 mm thinner: another is named"], axis=1)
    .rename_axis("Test"),
    "group-tests-values",
    caption="**Per cent of 100 sham studies,** each of 50 against 50 real controls with a planted change.",
)
assert shares.noticed["regions"] < 12 and 85 < shares.noticed["values"] < 96
assert shares.blamed["regions"] > 95 and shares.blamed["values"] <= 5

# %% [markdown]
# The edges notice a thinner cortex hardly more often than they would notice nothing, while the values
# find it in nine studies of ten. And with eight regions changed, the edges name an untouched one in
# nearly every study. So wherever a study has regional values, *they* decide which regions `cbtlib`
# calls changed.
#
# | Table | Is good at | A finding means |
# |---|---|---|
# | `values` | saying where the brain changed | this region, or the whole view, differs |
# | `edges` | a few strong effects | this edge differs |
# | `regions` | networks that have no regional values | some of this region's edges differ |
# | `components` | a weak, connected effect | something in this set differs |
#
# Each test has its own 5%. Say beforehand which one you will rely on.
#
# ## The result

# %% tags=["hide-input"]
page.table(
    effect_tables.top_regions(found).drop(columns="Anatomy"),
    "group-tests-regions",
    caption="**The regional values that differ most clearly, autism minus control,** adjusted for site, "
    "age and sex. Each interval is for its own row, with no correction.",
)
page.show(effect_figures.region_maps(found))
passing = found.values.query("p_adjusted <= 0.05").set_index("region")
wanted = {"rh_pericalcarine": "area", "lh_pericalcarine": "area", "rh_cuneus": "area"}
assert passing["view"].to_dict() == wanted | {"lh_entorhinal": "thickness"}
assert passing.d.between(-0.32, -0.2).all() and passing.d.idxmin() == "rh_pericalcarine"

# %% [markdown]
# Four values pass. Three are areas of the visual cortex, at the back of the brain, which are smaller
# in autism; the fourth is a thinner left entorhinal cortex. All are small effects, of 0.2 to 0.3
# standard deviations.
#
# Mind the signs of the edges. A heavier edge means two regions that are *less alike*, and not a thicker
# or larger cortex. When a region shrinks, its edges to smaller regions get lighter and those to larger
# ones heavier. So one region's row has both colours.

# %% tags=["hide-input"]
page.show(effect_figures.edge_maps(found), first=1)

# %% [markdown]
# ## Does it survive?
#
# A corrected p-value rules out luck, and nothing else. Two rival explanations come with every study of
# this kind. People with autism may move more in the scanner, so we leave out the scans that ABIDE's raters
# failed. And a larger brain has larger differences between its regions, so we adjust for size. ABIDE's
# tables do not give the volume of the head; the total area of the cortex stands in for it.

# %%
size = study.regional_values[..., study.views.index("area")].sum(axis=1)
sized = replace(study, participants=study.participants.assign(head_size=size))
sound = sized[sized.participants.failed_scan == "no"]
with_size = [*covariates, "head_size"]
checks = {
    "Everyone": found,
    "Sound scans": cbtlib.group_difference(sound, covariates, **options),
    "And size adjusted": cbtlib.group_difference(sound, with_size, **options),
}

# %% tags=["hide-input"]
p_values = pd.DataFrame(
    {name: each.values.set_index(["region", "view"]).p_adjusted for name, each in checks.items()}
)
p_values = p_values[(p_values <= 0.05).any(axis=1)].sort_values("Everyone", kind="stable")
page.table(
    p_values.map(effect_tables.p_cell).rename_axis(["Region", "View"]).reset_index(),
    "group-tests-checks",
    caption="**Family-wise p-values of the regional values that pass in any of the three analyses.**",
)
failed = (study.participants.failed_scan == "yes").groupby(study.groups).mean()
largest = found.values.d.abs().max()
assert failed.round(2).to_dict() == {"autism": 0.13, "control": 0.08}
assert p_values.index[(p_values <= 0.05).all(axis=1)].tolist() == [("rh_pericalcarine", "area")]
assert round(2 * stats.norm.cdf(-largest / 2), 2) == 0.88

# %% [markdown]
# The raters failed 13% of the scans in autism and 8% of the controls'. Of the four findings, only the
# area of the right pericalcarine cortex passes all three analyses. One that drops out is not thereby
# cleared, since the checks have fewer people.
#
# Even at that largest effect, the two groups' distributions overlap by 88%. It was also picked for
# being the largest, so it will probably be smaller in a new cohort.
#
# ## A number in place of groups
#
# Nothing in the model needs $x$ to be 0 or 1. If it is a person's age or symptom score, $\beta$ is a
# *slope*, and the standardised effect is the *partial correlation* $r$: that of $y$ and $x$ once the
# covariates are taken out of both. `cbtlib.association` gives the same four tables. We ask how the
# cortex of ABIDE's controls changes with age.

# %%
healthy = study[study.groups == "control"]
ageing = cbtlib.association(healthy, "age", covariates=["sex"], **options)
thickness = ageing.values.query("view == 'thickness'").set_index("region")
per_decade = 10 * thickness.slope.drop("all")

# %% tags=["hide-input"]
fig = plots.brain(per_decade, label="Change per decade (mm)", cmap="RdBu_r", limits=(-0.26, 0.26))
page.figure(
    fig,
    "group-tests-ageing",
    numbers=thickness.reset_index(),
    caption="**How thickness changes with age among ABIDE's controls,** adjusted for site and sex. "
    "Blue regions are thinner in older people.",
    alt="Both hemispheres, blue nearly everywhere.",
)
overall, by_region = thickness.loc["all"], thickness.drop("all")
assert np.allclose(
    10 * overall[["slope", "low", "high"]].astype(float), [-0.15, -0.18, -0.13], atol=0.005
)
assert round(overall.r, 2) == -0.55 and per_decade.min() > -0.26
assert ((by_region.p_adjusted <= 0.05) & (by_region.slope < 0)).sum() > 60
assert ageing.edges.query("view == 'thickness'").r.abs().max() < 0.35

# %% [markdown]
# **The cortex thins with age,** by 0.15 mm a decade on average (95% interval 0.13 to 0.18), and
# significantly so in over 60 of the 68 regions. Its mean thickness has a partial correlation with age
# of −0.55. No edge of that view reaches 0.35 in either direction, because most of the thinning is
# shared. The slope is an average: we saw in the [last chapter](covariates.ipynb) that the thinning is
# faster in children.
#
# ## Two scans of the same people
#
# Two visits are not two groups. A person resembles themselves far more than anyone else, and a test that
# ignores this throws most of its evidence away. `cbtlib.paired_difference` subtracts each person's first
# scan from their second, and asks whether the mean change is zero. A shuffle swaps the two scans of
# some people, which flips the sign of their change. Relatives are swapped together.
#
# QTIM {cite:p}`strike2019` scanned some of its twins a second time.

# %%
first = cbtlib.load("qtim", hemisphere="both", session=1)
second = cbtlib.load("qtim", hemisphere="both", session=2)
change = cbtlib.paired_difference(first, second, **options)

# %% tags=["hide-input"]
page.show(effect_figures.region_effects(change))
both = first.participants.index.intersection(second.participants.index)
earlier, later = first.participants.loc[both], second.participants.loc[both]
changed = change.values.query("p_adjusted <= 0.05")
assert len(both) == 100 and 20 <= len(changed) <= 28 and "all" not in set(changed.region)
assert (
    (changed.d > 0).sum() > 5 and (changed.d < 0).sum() > 5 and "area" not in set(changed["view"])
)
assert (later.age - earlier.age).max() == 4 and (
    later.orientation != earlier.orientation
).sum() == 28

# %% [markdown]
# **The second scans differ from the first.** In 100 people, about two dozen thicknesses and volumes
# change, some up and some down, while no view's mean does. The test cannot say why. The scans lie up
# to four years apart, and for 28 people the slices were also taken in another orientation. A paired
# design removes the differences between people, but not those between occasions.

# %% [markdown]
# ## From the command line
#
# One command writes these tables and figures, a summary, and a methods paragraph with its references:
#
# ```bash
# cbtlib test abide --sites all --hemisphere both \
#     --covariates age,sex --out findings
# cbtlib test abide --sites all --groups control \
#     --variable age --covariates sex --out ageing
# cbtlib test qtim --paired ses-1,ses-2 --out retest
# ```
#
# For [your own cohort](own_cohort.ipynb), name its files, and add `--participants` and `--group-by`.
#
# ## Exercises
#
# **Exercise 1 (code).** Write the family-wise correction, `family_wise(t)`. Row 0 of `t` holds the real statistics of
# all edges, and each further row those of a shuffle. The real labelling counts as one of the rows.


# %% tags=["solution"]
def family_wise(t):
    """Each edge's two-sided p-value, from t of shape (labellings, edges)."""
    # BEGIN SOLUTION
    largest = np.abs(t).max(axis=1)
    return np.mean(largest[:, None] >= np.abs(t[0]), axis=0)
    # END SOLUTION


# %% tags=["check"]
example = np.array([[4, -3, 1], [0, 1, -3.5], [2, 0, 1], [-1, 0.5, 0]])
answer = family_wise(example)
assert np.shape(answer) == (3,), "Return one p-value for each edge."
assert np.min(answer) > 0, "Which labelling always reaches the real one?"
assert np.allclose(answer, family_wise(-example)), "Signs must not matter."
assert np.allclose(answer, [0.25, 0.5, 1]), "Look beyond the edge's column."

# %% [markdown]
# **Exercise 2 (predict).** In simulated data, one region is made a little thicker and larger in one
# group. Which of the four tests notices most often?

# %% [markdown] tags=["solution"]
# The tests of edges and of regions' edges, by a wide margin. A person's regions tend to be large or
# small together, and a difference between two regions cancels that shared noise. So edges can be the
# better way to *notice* a local change, though the values are the way to *place* it. A component
# counts only the edges beyond the threshold, one view at a time.

# %% tags=["solution"]
hits = pd.Series(0, ["values", "edges", "regions", "components"])
for seed in range(40):
    design = {"effect": 0.5, "planted": ["insula"], "random_state": seed}
    simulated = cbtlib.simulate(40, **design)
    result = cbtlib.group_difference(simulated, n_permutations=99)
    for kind in hits.index:
        hits[kind] += (getattr(result, kind).p_adjusted <= 0.05).any()
others = hits[["values", "components"]]
assert hits[["edges", "regions"]].min() > 1.5 * others.max()

# %% [markdown]
# **Exercise 3 (explain).** No component is significant at a threshold of 3.1. You try 2.5, 2.8 and
# 3.5, and report the one that works. What is wrong with that?

# %% [markdown] tags=["solution"]
# Each threshold is another test with its own 5%, so the best of four errs more often than its p-value
# admits. Fix the threshold beforehand, or report all four and multiply their p-values by four.

# %% [markdown]
# ## Summary
#
# - `cbtlib.group_difference(study, covariates)` gives signed effects, intervals and corrected p-values,
#   over all views and both hemispheres. `association` and `paired_difference` do the same for a number
#   and for two scans.
# - Where networks are built from regional values, those values say which regions changed.
# - Report $d$ beside $p$. In a large cohort, a significant effect can be tiny.
# - A test allows for the covariates that it is given. Look for the ones that it was not.
