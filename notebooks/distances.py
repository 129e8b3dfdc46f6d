# %% [markdown]
# # Distances between methods
#
# The other criteria compare a template with its subjects. This one compares templates with each
# other: does the choice of method matter at all?
#
# **You will learn** two distances between weighted networks, and what being far from the others
# does and does not show. **Time:** 20 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
methods = None
steps = None
n_jobs = 1

# %%
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, metrics, page, plots
from cbtlib.arrays import from_upper
from cbtlib.report import exhibits, findings

# %% [markdown]
# ## Two distances, by hand
#
# The **Hamming** distance is the mean absolute difference per edge. It has the units of the weights.
#
# $$H(A, B) = \frac{\sum_{i \ne j} |A(i,j) - B(i,j)|}{R(R-1)}$$
#
# The **Jaccard** distance is the share of the weight that two networks do not have in common. It
# lies between 0 and 1.
#
# $$J(A, B) = 1 - \frac{\sum_{i \ne j} \min(A, B)}{\sum_{i \ne j} \max(A, B)}$$
#
# Both are 0 for equal networks. (The survey's text gives the ends of Hamming's scale the other way round.)

# %%
edges = pd.DataFrame({"A": [1.0, 2, 3], "B": [2.0, 2, 1]})
a, b = from_upper(edges.to_numpy().T)

# %% tags=["hide-input"]
page.figure(
    plots.small_graphs({"A": a, "B": b}),
    "distances-by-hand",
    edges,
    caption="**Two networks to compare by hand.**",
    alt="Two triangles, with weights 1, 2, 3 and 2, 2, 1.",
)

# %% [markdown]
# The three edges differ by 1, 0 and 2, so $H = 1$. Their minima sum to $1 + 2 + 1 = 4$ and their
# maxima to $2 + 2 + 3 = 7$, so $J = \frac37$.

# %%
hamming = (edges.A - edges.B).abs().mean()
jaccard = 1 - edges.min(axis=1).sum() / edges.max(axis=1).sum()
assert np.isclose(hamming, metrics.hamming(a, b))
assert np.isclose(jaccard, metrics.jaccard(a, b))

# %% tags=["hide-input"]
assert np.allclose([hamming, jaccard], [1, 3 / 7])

# %% [markdown]
# ## The result
#
# Templates are compared fold by fold, so both of a pair have seen the same subjects. We average the
# Jaccard distances over the folds and the panels, with the templates as they are.

# %%
studies = cbtlib.data.load_cohorts(cohorts)
applies = any(study.networks.min() >= 0 for study in studies)
criteria = ["distances"] if applies else []
result = cbtlib.compare(studies, methods, criteria, n_jobs=n_jobs, steps=steps)


def mean_jaccard(distances):
    rows = evaluation.select(distances, measure="jaccard", scaling="as is")
    rows = evaluation.fold_means(rows)
    pairs = rows.groupby(["family", "method", "other"], sort=False)
    return pairs.distance.mean().reset_index()


def draw_pairs(pairs):
    families = pairs.groupby("family", sort=False)
    figure, axes = plots.panels(len(families), 1, 3.4 * len(families), width=6)
    for ax, (family, rows) in zip(np.ravel(axes), families, strict=True):
        table = rows.pivot_table("distance", "method", "other", sort=False)
        sns.heatmap(table, vmin=0, vmax=1, annot=True, fmt=".3f", ax=ax)
        ax.set(title=family, xlabel="", ylabel="")
        ax.set_xticklabels(ax.get_xticklabels(), rotation=30, ha="right")
    return figure


# %% tags=["hide-input"]
page.say(findings.scope(result))
if applies:
    pairs = mean_jaccard(result.distances)
    page.figure(
        draw_pairs(pairs),
        "jaccard-overview",
        pairs,
        caption="**Jaccard distances between the methods,** as is. Dark blocks are sets of methods "
        "that give much the same template.",
        alt="For each family, a method by method table of Jaccard distances.",
    )

# %% [markdown] tags=["finding"]
# The choice of method matters mainly as a choice of camp. cMGI-Net, DGN and the baselines lie within
# about 0.25 of one another, and about 0.97 or more from every diffusion method. Inside the diffusion
# camp, SCA and MVCF-Net are near copies (0.002), and so are SNF and SM-netFusion (0.008). netNorm,
# whose template is lighter than any other, stands alone. DGN's nearest neighbour is the geometric
# median.

# %% tags=["hide-input", "finding"]
n_diffused = pairs[["method", "other"]].isin(findings.DIFFUSING).sum(axis="columns")
assert (
    pairs.distance[n_diffused == 0].max() < 0.26 and pairs.distance[n_diffused == 1].min() > 0.965
)
apart = pairs.query("method != other").set_index(["method", "other"]).distance.sort_index()
assert np.allclose(apart["SCA", "MVCF-Net"], 0.002, atol=5e-4)
assert np.allclose(apart["SNF", "SM-netFusion"], 0.008, atol=5e-4)
assert apart["netNorm"].min() > 0.9 and apart["DGN"].idxmin() == "Geometric median"

# %% [markdown]
# ## Who is furthest from the others?
#
# The survey counts it in a method's favour to stand apart. A method's score is its mean distance to
# the others *in the race*. Where only the survey's methods compete, the baselines do not count.

# %%
page.show(exhibits.remoteness(result))

# %% [markdown] tags=["finding"]
# The survey names SM-netFusion and DGN. Here the odd one out among the single-view methods is NAG-FS,
# by both distances. Among the multi-view methods it is cMGI-Net by Hamming, which singles out the
# heaviest template, and netNorm by Jaccard, which singles out a scale that no other shares.

# %% tags=["hide-input", "finding"]
for measure, merging in {"hamming": "cMGI-Net", "jaccard": "netNorm"}.items():
    places = evaluation.standings(result, "distances", "as is", "survey", measure=measure)
    firsts = evaluation.select(places, rank=1)
    assert set(firsts.method) == {"NAG-FS", merging} and set(firsts.outcome) == {"best"}

# %% tags=["hide-input", "own-edition"]
if applies:
    page.say(findings.leaders(result, "distances", "as is"))
else:
    page.say("This criterion needs non-negative weights. Give `--negative zero` or `absolute`.")

# %% [markdown]
# ## As the survey draws it
#
# Its Figure 14 has both distances for each group and hemisphere.

# %%
figures = exhibits.method_distances(result)
page.show(figures, first=2)

# %% [markdown]
# The same [scale-matched](centeredness.ipynb), and for any other cohort, with the standings:

# %% tags=["hide-input", "hide-output"]
page.show(figures)
page.show(exhibits.rankings(result))
if applies:
    matched = evaluation.select(result.distances, scaling=evaluation.MATCHED, measure="jaccard")
    matched = evaluation.fold_means(matched).query("method != other")
    matched = (
        matched.groupby(["family", "method", "other"], sort=False).distance.mean().reset_index()
    )
    nearest = matched.loc[matched.groupby(["family", "method"], sort=False).distance.idxmin()]
    nearest = nearest.rename(columns={"other": "is most like", "distance": "Jaccard distance"})
    page.table(
        nearest.set_index(["family", "method"]).round(4),
        "nearest-method",
        caption="**Each method's nearest neighbour,** scale-matched and averaged over all panels. "
        "Where the distance is tiny, choosing between the two changes almost nothing.",
    )

# %% [markdown]
# Distance is no measure of quality. The method furthest from the rest may be the only one that is
# right, or the only one that is wrong. It also depends on who else is in the race.
#
# ## Exercises
#
# **Exercise 1 (predict).** What is the Jaccard distance between a network and the same network
# divided by 30? Does it depend on the network?

# %% [markdown] tags=["solution"]
# Every minimum is a thirtieth of its maximum, so it is 29/30 for any network. Templates of identical
# pattern look almost as different as can be, if their scales differ.

# %% tags=["solution"]
assert np.allclose([metrics.jaccard(x, x / 30) for x in (a, b)], 29 / 30)

# %% [markdown]
# **Exercise 2 (change the race).** Write `furthest`, which finds the template furthest from the others
# by Jaccard. Three methods return $A$, $A$ and $B$: which is furthest? Add two more methods that
# return $B$, and ask again.


# %% tags=["solution"]
def furthest(race):
    """The position of the template that is furthest from the rest of a list."""
    # BEGIN SOLUTION
    everyone = np.stack(race)
    means = [metrics.jaccard(template, everyone).mean() for template in race]
    return np.argmax(means)
    # END SOLUTION


# %% tags=["check"]
assert isinstance(furthest([a, b, a]), int | np.integer), "Return a position."
assert furthest([a, 10 * a, 1.1 * a]) == 1, "Did you take the nearest?"
race = [8 * a, 10 * a, a, 25 * a, 12 * a]
assert furthest(race) == 2, "Use Jaccard, which sees ratios."

# %% [markdown] tags=["solution"]
# First B, then A, and no template has changed. The furthest method is the one in the minority.

# %% tags=["solution"]
assert furthest([a, a, b]) == 2 and furthest([a, a, b, b, b]) == 0

# %% [markdown]
# ## Summary
#
# Hamming and Jaccard show which methods are near copies of each other. Both respond to scale, and
# neither says which method is better.
