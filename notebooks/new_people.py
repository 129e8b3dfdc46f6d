# %% [markdown]
# # Scoring new people
#
# A template describes a population, so it is natural to hold a new person up against it. But a
# distance means nothing until we know how far ordinary people lie. A growth chart has the same problem,
# and the same answer: an expected value for the child's age, and the spread about it. Such a chart for
# the brain is called a *normative model* {cite:p}`marquand2016`. Here we call it a *reference*.
#
# **After this chapter you can**
#
# - turn a person's networks into a deviation and a percentile;
# - check on held-out people that the percentiles mean what they say, at every site and age;
# - find failed scans, and say why the same score cannot find a diagnosis;
# - share a reference without sharing its subjects.
#
# Allow 30 minutes. You need the design matrix of [Covariates and sites](covariates.ipynb).

# %% tags=["parameters"]
seed = 0

# %%
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import distances_to, upper, views_first
from cbtlib.evaluation import folds

study = cbtlib.load("abide", sites="all")
people = study.participants
covariates = ["site", "age", "sex"]
sound = (people.failed_scan == "no").to_numpy()
fold = folds.split(sound, people, n_folds=5, random_state=seed)

# %% [markdown]
# ## A deviation, by hand
#
# We use the left hemispheres of ABIDE {cite:p}`dimartino2014`. Two raters looked at its anatomical
# scans, and we call a scan *sound* if neither failed it. The reference is made from sound scans, with and
# without autism (hence `pool=True`), in four folds of five. The people of the fifth are new to it.
#
# Each edge of each view gets a linear model on the covariates. It predicts a weight $\hat y_e$ for a new
# person, and its residuals have a standard deviation $s_e$. The person's error is measured in that unit,
# so that a steady edge counts as much as a noisy one. Their *deviation* $D$ sums up all $E$ edges:
#
# $$z_e = \frac{y_e - \hat y_e}{s_e}, \qquad D = \sqrt{\frac1E \sum_e z_e^2}.$$
#
# A typical person has a $D$ of about 1. But an edge $|a - b|$ cannot see a change that all regions
# share. So the regional values get the same model and a $D$ of their own, and the larger of the two counts.

# %%
known, new = study[sound & (fold != 0)], study[fold == 0]
reference = cbtlib.Reference(covariates).fit(known, pool=True)
Z = reference.design_.matrix(known.participants)
new_Z = reference.design_.matrix(new.participants)


def z_scores(of_known, of_new):
    """The new people's errors, as (people, measurements)."""
    y, new_y = of_known.reshape(len(Z), -1), of_new.reshape(len(new_Z), -1)
    gamma = np.linalg.lstsq(Z, y)[0]
    spread = (y - Z @ gamma).std(axis=0, ddof=Z.shape[1])
    return (new_y - new_Z @ gamma) / spread


def edges_of(study):
    return upper(views_first(study.networks))


edge_z = z_scores(edges_of(known), edges_of(new))
value_z = z_scores(known.regional_values, new.regional_values)
of_edges = np.sqrt(np.mean(edge_z**2, axis=1))
of_values = np.sqrt(np.mean(value_z**2, axis=1))
raw = np.maximum(of_edges, of_values)

# %% [markdown]
# One step remains. Some scanners are noisier than others, and children vary more than adults, so a
# large $D$ is more usual for some people. `Reference` fits $\log D$ to the covariates too, and divides
# each person's $D$ by the level that this predicts. A small site's level is drawn towards the average.

# %%
every_column = reference.design_.matrix(new.participants, every_column=True)
deviation = raw / np.exp(every_column @ reference.levels_)
assert np.allclose(reference.score(new).deviation, deviation)

# %% [markdown]
# ## From a deviation to a percentile
#
# The edges are far from independent, so no formula says how large $D$ may be. We rank it among the
# reference subjects' own deviations instead. There is a trap: each of them has pulled the model towards
# themselves, so they lie closer to it than a stranger would. `Reference` therefore scores each one against
# the model fitted *without* them and their relatives. It also recognises a member who comes to be
# scored, and gives them that held-out score.
#
# If that works, one sound stranger in twenty lies above the 95th percentile. We score everyone, each
# by the reference of the other four folds.


# %%
def held_out_scores(covariates, scored=study):
    scores = []
    for k in range(5):
        others = study[sound & (fold != k)]
        fitted = cbtlib.Reference(covariates).fit(others, pool=True)
        scores.append(fitted.score(scored[fold == k]))
    return pd.concat(scores).set_index("subject").loc[study.subjects]


scores = held_out_scores(covariates)
scores["scan"] = np.where(sound, "Sound", "Failed")
above = (scores.percentile > 95).to_numpy()
bins = np.arange(0, 101, 10)


def draw_percentiles(scores):
    colours = {"Sound": "#808080", "Failed": "#D55E00"}
    style = {"stat": "percent", "common_norm": False, "element": "step"}
    style |= {"bins": bins, "palette": colours}
    fig, ax = plots.panels(height=2.8)
    sns.histplot(scores, x="percentile", hue="scan", ax=ax, **style)
    ax.axhline(10, color="black", linestyle="--", linewidth=1)
    ax.set(xlabel="Percentile", ylabel="Share of the scans (%)", xlim=(0, 100))
    return fig


# %% tags=["hide-input"]
fig = draw_percentiles(scores)
sns.move_legend(fig.axes[0], "upper left", title="Scan")
shares = pd.DataFrame(
    {
        name: 100 * np.histogram(rows.percentile, bins)[0] / len(rows)
        for name, rows in scores.groupby("scan")
    }
)
page.figure(
    fig,
    "new-people-percentiles",
    numbers=shares.assign(up_to=bins[1:]),
    caption="**Percentiles of held-out people.** Those of sound scans should be spread evenly, along "
    "the dashed line.",
    alt="A flat histogram of percentiles for sound scans, and one that rises to the right for failed scans.",
)
interval = stats.binomtest(above[sound].sum(), sound.sum()).proportion_ci(method="wilson")
assert sound.sum() == 919 and interval.low < 0.05 < interval.high
assert 0.3 < above[~sound].mean() < 0.4

# %% [markdown]
# The promise is kept: about 5% of the 919 sound scans lie above the 95th percentile. So do about a
# third of the failed ones.
#
# ### Is it fair to each person?
#
# Five per cent overall could hide a site at which a third of the people are flagged. So we count within
# each band of age, and within each site.

# %%
bands = pd.cut(people.age, [0, 10, 13, 16, 20, 30, 65])
flags = pd.DataFrame({"above": above, "band": bands, "site": people.site})
by_age = flags[sound].groupby("band", observed=True).above.agg(["size", "sum"])
by_site = flags[sound].groupby("site").above.agg(["size", "sum"])

# %% tags=["hide-input"]
page.table(
    pd.DataFrame(
        {
            "Age": [f"{band.left} to {band.right}" for band in by_age.index],
            "Sound scans": by_age["size"].array,
            "Above the 95th percentile (%)": (100 * by_age["sum"] / by_age["size"]).round(1).array,
        }
    ),
    "new-people-ages",
    caption="**Held-out sound scans that are flagged, by age.**",
)
evenness = stats.chi2_contingency([by_site["sum"], by_site["size"] - by_site["sum"]])
assert (by_age["sum"] / by_age["size"]).between(0.02, 0.08).all()
assert evenness.pvalue > 0.05 and (by_site["sum"] / by_site["size"]).max() < 0.13

# %% [markdown]
# Every band of age is within three points of 5%. The sites' rates run from none to about one in ten,
# which is no more uneven than chance makes such small counts.

# %% [markdown]
# ## What does it find?
#
# The reference was never shown a failed scan, or told what one looks like. To measure how well it picks
# them out, we use the *area under the ROC curve* (AUC): the chance that a failed scan scores higher than
# a sound one. Guessing gives 0.5. We compare it with a reference that knows only the site, and with the
# plain distance to one fused template, as in the criterion of [centeredness](centeredness.ipynb).

# %%
distance = np.empty(len(fold))
for k in range(5):
    template = methods.Mean().fit(study.networks[sound & (fold != k)]).template_
    to_each_view = distances_to(template, study.networks[fold == k])
    distance[fold == k] = to_each_view.mean(axis=1)

rivals = {
    "Distance to the fused mean": distance,
    "Reference with site": held_out_scores([]).deviation,
    "With age and sex too": scores.deviation,
}
areas = {name: roc_auc_score(~sound, score) for name, score in rivals.items()}

curves = pd.DataFrame(index=pd.Index(range(0, 101, 5), name="sound flagged"))
for name, score in rivals.items():
    of_sound, of_failed, _ = roc_curve(~sound, score)
    flagged = np.interp(curves.index, 100 * of_sound, 100 * of_failed)
    curves[f"{name} ({areas[name]:.2f})"] = flagged


def draw_curves(curves):
    fig, ax = plots.panels(height=4, width=5)
    colours = ["#808080", "#56B4E9", "#0072B2"]
    sns.lineplot(curves, palette=colours, markers=True, dashes=False, ax=ax)
    ax.plot([0, 100], [0, 100], color="black", linestyle="--", linewidth=1)
    ax.set(xlabel="Sound scans flagged (%)", ylabel="Failed scans flagged (%)")
    return fig


# %% tags=["hide-input"]
fig = draw_curves(curves)
sns.move_legend(fig.axes[0], "lower right", frameon=True, edgecolor="white")
page.figure(
    fig,
    "new-people-failed-scans",
    numbers=curves.reset_index(),
    caption="**Finding ABIDE's failed scans among held-out people,** as the bar is lowered. The legend "
    "gives each AUC, and the dashed line is guessing.",
    alt="Three ROC curves. Those of the two references lie above that of the fused template.",
)
fused, plain, adjusted = areas.values()
autism = roc_auc_score(study.groups[sound] == "autism", scores.deviation[sound])
assert fused < 0.55 and 0.69 < plain < 0.76 and 0.69 < adjusted < 0.76 and 0.55 < autism < 0.62

# %% [markdown]
# The distance to a fused template does no better than guessing. It mostly measures how unlike one
# another a person's views are. A reference, which keeps the views apart, has an AUC of a little over
# 0.7. That can decide which scans to look at first, but cannot replace looking. Among the sound
# scans, the same deviation tells autism from control with an AUC of only about 0.6.
#
# A disease that shrinks the whole cortex is another matter. We lower everyone's thickness and volume by
# a fifth, and score them again.

# %%
shrinks = np.isin(study.views, ["thickness", "volume"])
shrunk = study.with_values(study.regional_values * np.where(shrinks, 0.8, 1))
caught = held_out_scores(covariates, shrunk).percentile[sound] > 95

shrunk_z = z_scores(edges_of(known), edges_of(shrunk[fold == 0]))
by_edges = np.sqrt(np.mean(shrunk_z**2, axis=1))

# %% tags=["hide-input"]
assert caught.mean() > 0.95 and np.median(by_edges) < 1.1

# %% [markdown]
# Over 95% of them are now flagged, and it is the regional values that do it. By their edges alone,
# they would still have a typical deviation of about 1.
#
# <div class="admonition warning">
# <p class="title">A research tool, not a diagnosis</p>
#
# A high percentile says that these networks are unlike the reference's. It does not say why, and one
# healthy person in twenty is above the 95th by definition. Scores are about individuals, so keep them as
# you keep the scans.
#
# </div>
#
# ## One person
#
# This page shows nobody's own data, so our example is simulated. We take one person who is not in the
# reference, and thin their precuneus by a millimetre, as a faulty segmentation might.

# %%
simulated = cbtlib.simulate(n_subjects=(101, 0), random_state=seed)
chart, person = cbtlib.Reference().fit(simulated[:100]), simulated[100:]
values = person.regional_values.copy()
precuneus = person.regions.index("precuneus")
values[0, precuneus, person.views.index("thickness")] -= 1
damaged = person.with_values(values)

before, after = chart.score(person).iloc[0], chart.score(damaged).iloc[0]
signed = chart.score_values(damaged).query("view == 'thickness'")
z = signed.set_index("region").z

# %% tags=["hide-input"]
reach = z.abs().max()
page.figure(
    plots.brain(z, label="z of thickness", cmap="RdBu_r", limits=(-reach, reach)),
    "new-people-regions",
    numbers=z.reset_index(),
    caption="**A simulated person's signed z in each region,** after one region was thinned. Blue is "
    "thinner than expected.",
    alt="The left hemisphere, pale but for one dark blue region.",
)
assert before.percentile < 95 and after.percentile == 100
assert z.idxmin() == "precuneus" and z.min() < -7 and z.drop("precuneus").abs().max() < 3

# %% [markdown]
# This ordinary person now lies beyond everyone in the reference. The signed z says where and which
# way: the precuneus is more than seven standard deviations too thin, and no other region is off by
# three.

# %% [markdown]
# ## Sharing a reference
#
# A saved reference holds the coefficients, the spreads and the sorted deviations, and nobody's network
# or name. The ages that bound its range are rounded outwards. It refuses to be fitted to a site or category of fewer than three unrelated people, whose mean
# would give them away. A person gets the same score from the file, alone or in any batch.

# %%
with tempfile.TemporaryDirectory() as folder:
    reference.save(Path(folder, "reference.npz"))
    shared = cbtlib.Reference.load(Path(folder, "reference.npz"))
assert np.isclose(shared.score(new[:1]).deviation[0], deviation[0])

# %% [markdown]
# The commands are:
#
# ```bash
# cbtlib reference abide --sites all --group control \
#     --covariates age,sex --out controls.npz
# cbtlib score new/ --participants new.tsv \
#     --reference controls.npz --out scores
# ```
#
# New people must come from one of the reference's sites, with the same regions, views and units.
# Otherwise they are refused, and the message names what differs. If the study has several groups, the
# command asks which to use, because patients in a reference make other patients look normal.
#
# ## Exercises
#
# **Exercise 1 (code).** Write `percentile(deviations, usual)`: for each new deviation, the per cent of the
# reference's `usual` ones that lie strictly below it.


# %% tags=["solution"]
def percentile(deviations, usual):
    """A number from 0 to 100 for each deviation. `usual` is in any order."""
    # BEGIN SOLUTION
    return 100 * np.mean(usual < deviations[:, None], axis=1)
    # END SOLUTION


# %% tags=["check"]
answer = percentile(np.array([0.1, 1.0, 9.0]), np.array([1.2, 0.8, 1.0, 0.9]))
assert np.shape(answer) == (3,), "Return one number for each new deviation."
assert answer[0] < answer[2], "A larger deviation gets a higher percentile."
assert np.allclose([answer[0], answer[2]], [0, 100]), "Run from 0 to 100."
assert np.isclose(answer[1], 50), "Look again at ties, and at the order."

# %% [markdown]
# **Exercise 2 (predict).** You have no controls from your own scanner. So you borrow a reference from the
# largest site, with age as its only covariate. `Reference` refuses people from other sites, so you hide
# their column `site`. What share of the sound people lies above its 95th percentile?

# %% [markdown] tags=["solution"]
# About one in five, where one in twenty was promised. The score now measures the scanner, which is
# why an unseen site is refused.

# %% tags=["solution"]
home = (people.site == people.site.mode()[0]).to_numpy()
borrowed = cbtlib.Reference(["age"]).fit(study[sound & home], pool=True)
abroad = study[sound & ~home]
abroad = replace(abroad, participants=abroad.participants[["age"]])
assert 0.17 < (borrowed.score(abroad).percentile > 95).mean() < 0.25

# %% [markdown]
# **Exercise 3 (explain).** Some sites have many more failed scans than others. Could the AUC merely
# reflect which site a scan came from? How would you check?

# %% [markdown] tags=["solution"]
# It could, if those sites' scans also scored higher. So count only the pairs of a failed and a sound scan
# from one site. The failed one scores higher in at least as large a share of those pairs as of all
# pairs, so the sites are not the explanation.

# %% tags=["solution"]
site, score = people.site.to_numpy(), scores.deviation.to_numpy()
same_site = site[~sound, None] == site[sound]
failed_is_higher = score[~sound, None] > score[sound]
assert failed_is_higher[same_site].mean() > failed_is_higher.mean() - 0.01

# %% [markdown]
# ## Summary
#
# - `cbtlib.Reference(covariates).fit(controls).score(new_people)` gives each person a deviation, a
#   percentile and their most unusual regions; `score_values` gives a signed z for each region.
# - Percentiles hold for people like the reference's, from the same scanners.
# - An unusual network is a reason to look at the scan. It is not a diagnosis.
