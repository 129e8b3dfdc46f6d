# %% [markdown]
# # Should views be fused?
#
# Every multi-view method in the survey returns *one* network for all the views. That makes sense if
# thickness, area and the rest are noisy readings of one underlying network. If they are different
# things, one network must be a compromise that resembles none of them. This chapter finds out which.
#
# **After this chapter you can**
#
# - measure how much views have in common;
# - split a template's distance into what subjects cost and what fusing costs;
# - fit and score a template for each view;
# - say how the survey's methods fare when the measures are combined into similarities.
#
# Allow 40 minutes. You need [centeredness](centeredness.ipynb), and rank matching from
# [functional networks](functional.ipynb).

# %% tags=["parameters"]
seed = 0  # of the exercises; the folds of the real cohorts are fixed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, methods, page, plots
from cbtlib.arrays import upper, views_first
from cbtlib.evaluation import purposes
from cbtlib.report import scoreboard

sources = ["aomic", "abide", "qtim"]
studies = [cbtlib.load(source, hemisphere="lh") for source in sources]
aomic = studies[0]
A = views_first(aomic.networks)  # A[s, v] is subject s's network in view v
view_means = A.mean(axis=0)

# %% [markdown]
# ## How much do views share?
#
# Correlate the edges of each view's mean network with those of every other view's.

# %%
shared = pd.DataFrame(np.corrcoef(upper(view_means)), aomic.views, aomic.views)

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps(dict(zip(aomic.views, view_means, strict=True)), columns=2, shared_scale=True),
    "fusing-views",
    numbers=shared.rename_axis("view").reset_index(),
    caption="**The mean of each view in AOMIC's left hemisphere.** A fused template has to stand for "
    "all four at once.",
    alt="Four heat maps, of which only area and volume look alike.",
)
assert np.isclose(shared.area["volume"], 0.94, atol=0.005)
assert np.sum(np.abs(upper(shared.to_numpy())) < 0.1) == 5

# %% [markdown]
# The means of area and volume nearly repeat each other, with a correlation of 0.94. The other five
# pairs of views share almost nothing: each correlation lies between −0.1 and 0.1.
#
# ## What fusing costs
#
# Write $M_v$ for the mean of view $v$, and $M$ for the mean of those. For any fused template $T$, the
# mean *squared* distance over $N$ subjects and $V$ views falls into three parts:
#
# $$
# \begin{aligned}
# \frac1{NV}\sum_{s,v} \lVert A_{sv} - T \rVert^2
# &= \frac1{NV}\sum_{s,v} \lVert A_{sv} - M_v \rVert^2 \\
# &+ \frac1V \sum_v \lVert M_v - M \rVert^2 \\
# &+ \lVert M - T \rVert^2 .
# \end{aligned}
# $$
#
# The first is how subjects differ, which no template can remove. The second is how views differ, which
# no *fused* template can remove. Only the third depends on the method.


# %%
def squared(differences):
    return np.sum(differences**2, axis=(-2, -1)).mean()


(T,) = evaluation.fit_templates([(methods.DGN(), aomic.networks)])
M = view_means.mean(axis=0)
differences = [A - view_means, view_means - M, M - T]
parts = np.array([squared(difference) for difference in differences])
assert np.isclose(parts.sum(), squared(A - T))

# %% tags=["hide-input"]
assert np.allclose(parts / parts.sum(), [0.27, 0.61, 0.12], atol=0.025)

# %% [markdown]
# Fusing is the largest part. About 60 % of DGN's squared distance to AOMIC's subjects comes from the
# differences between the views, a quarter from those between subjects, and an eighth from the method.
#
# ## A template for each view
#
# The second part vanishes if we do not fuse. `PerView` fits any estimator to each view alone, and
# each view is then scored against its own template. The cost is that of $V$ single-view fits.

# %%
model = methods.PerView(methods.Mean()).fit(aomic.networks)
assert np.allclose(np.moveaxis(model.template_, -1, 0), view_means)

# %% [markdown]
# This is **another kind of template**. It has $V$ times as many numbers, and it answers "what does
# each view look like?", where the survey asks "what one network stands for them all?". So `compare`
# ranks the two kinds apart. It gives them the same folds, so their distances can still be set side by
# side. We use the left hemisphere of all three morphological cohorts.

# %%
entrants = purposes.ENTRANTS["morphological"]
places = pd.concat([purposes.contest(study, entrants) for study in studies])
score = scoreboard.scores(places, by=["study"])

fused = ["DGN", "Geometric median", "Mean"]
apart = ["Mean per view", "Rank-matched per view"]
shown = score.swaplevel().loc[fused + apart].reset_index()

fig, (left, right) = plots.panels(1, 2, height=2.8, sharey=True)
dots = {"y": "method", "style": "study", "color": "black"}
sns.scatterplot(shown, x="typical", **dots, ax=left, legend=False)
sns.scatterplot(shown, x="efficiency", **dots, ax=right)
left.set(xlabel="Distance", ylabel="")
right.set(xlabel="Error in efficiency, %")
for ax in (left, right):
    ax.axhline(2.5, color="0.7", linewidth=0.8)
    ax.set(xlim=(0, None), ylim=(4.5, -0.5))
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
sns.move_legend(right, "lower right", title=None)
page.figure(
    fig,
    "fusing-scores",
    numbers=scoreboard.scores(places, ["study", "group"]).drop(columns="density").reset_index(),
    caption="**Fused templates (above the line) and per-view ones (below).** Scores on held-out "
    "subjects, of the templates as they come, averaged over each cohort's groups. Lower is better. "
    "Rank matching is ours.",
    alt="Distance and error in efficiency of three fused and two per-view templates in three cohorts.",
)

# %% [markdown]
# ## Does our template meet its goal?
#
# Our goal for the rank-matched template, per view, was to be 1.5 times nearer to held-out subjects
# than DGN, with at most a quarter of its error in global efficiency. The method has no parameter to
# tune here. Its variants were compared on another site of ABIDE, and the plainest was kept.

# %% tags=["hide-input"]
dgn, ours, mean = (
    score.xs(name, level="method") for name in ("DGN", "Rank-matched per view", "Mean per view")
)
nearer, error = dgn.typical / ours.typical, ours.efficiency / dgn.efficiency
goal = pd.DataFrame(
    {
        "Times nearer than DGN": nearer.round(2),
        "At least 1.5?": np.where(nearer >= 1.5, "yes", "no"),
        "Share of DGN's error": error.round(2),
        "At most 0.25?": np.where(error <= 0.25, "yes", "no"),
    }
).rename_axis("Cohort")
page.table(
    goal,
    "fusing-goal",
    caption="**The rank-matched template per view, against DGN.** It is another kind of template, so "
    "this is no verdict on DGN as a way to fuse views.",
)
assert (nearer >= 1.5).all() and list(error.index[error > 0.25]) == ["ABIDE"]
assert (dgn.typical / mean.typical).between(1.65, 1.97).all()
assert (ours.typical / mean.typical).between(1.025, 1.045).all()
assert ours.efficiency.max() < 4 < mean.efficiency.min() and mean.efficiency.max() < 6.5

# %% [markdown]
# The goal is met in AOMIC and QTIM. In ABIDE the distance is good enough, and the efficiency is not.
# The gain in distance comes from not fusing, and owes nothing to rank matching: a plain mean per view
# is 1.7 to 1.9 times nearer than DGN. Rank matching lies 3 to 4 % further out than that mean. In return
# its error in efficiency stays under 4 %, where the mean's is 4 to 6 %.
#
# No template can bring the error in efficiency to zero. It is measured against the mean of one fold's
# subjects, which is itself noisy, and the more so the smaller the cohort. ABIDE's is the smallest.
#
# ## Combine the measures first
#
# There is a third way. A [morphometric similarity network](networks.ipynb) combines the measures within
# each person: an edge is the correlation of two regions across the measures. That leaves one view, with
# weights that are large where regions are *alike*.
#
# It also gives the survey's methods their fairest test. Six of them use cross-diffusion, which was made
# for similarities, and on differences their templates [run against the mean network](centeredness.ipynb).
# Do they recover it when they get similarities of the same brains? They need non-negative weights, and
# half of these are negative. So we try both common remedies: set them to zero, or drop their sign.

# %%
inputs = {"Differences": aomic}
for title, negative in [("zeroed", "zero"), ("unsigned", "absolute")]:
    inputs[f"Similarities, {title}"] = cbtlib.load(
        "aomic", hemisphere="lh", connectivity="similarity", negative=negative
    )

six = ["SNF", "NAG-FS", "SM-netFusion", "SCA", "netNorm", "MVCF-Net"]
frames = []
for title, study in inputs.items():
    result = cbtlib.compare(study, [*six, "Mean"], "centeredness")
    rows = evaluation.fold_means(result.centeredness)
    panel = ["group", "family", "scaling"]
    of_mean = evaluation.select(rows, method="Mean").set_index(panel).distance
    rows = rows.join(of_mean.rename("of_mean"), on=panel)
    frames.append(rows.assign(edges=title, ratio=rows.distance / rows.of_mean))
found = evaluation.select(pd.concat(frames, ignore_index=True), method=six)
matched = evaluation.select(found, scaling="scale-matched")

fig, (left, right) = plots.panels(1, 2, height=3.2, sharey=True)
dots = {"y": "method", "hue": "edges", "style": "edges"}
dots["palette"] = ["black", "#0072B2", "#E69F00"]
sns.scatterplot(matched, x="correlation", **dots, ax=left)
sns.scatterplot(matched, x="ratio", **dots, ax=right, legend=False)
left.axvline(0, color="0.7", linewidth=0.8)
right.axvline(1, color="0.7", linewidth=0.8)
left.set(xlabel="correlation with the mean network", ylabel="")
right.set(xlabel="distance, as a multiple of the mean's")
plt.close(fig)

# %% tags=["hide-input"]
fig.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=3)
left.get_legend().remove()
page.figure(
    fig,
    "fusing-similarities",
    numbers=found,
    caption="**The six diffusion methods on differences and on similarities** of the same brains, in "
    "AOMIC's left hemisphere. There is a point for women and one for men. Distances are to held-out "
    "subjects, after matching each template's scale.",
    alt="Each method's correlation with the mean is negative on differences and near one on similarities.",
)
on_differences = matched[matched.edges == "Differences"]
on_similarities = matched[matched.edges != "Differences"]
zeroed = matched[matched.edges == "Similarities, zeroed"].set_index("method").ratio
as_they_come = found[(found.scaling == "as is") & (found.edges != "Differences")]
signed = cbtlib.load("aomic", hemisphere="lh", connectivity="similarity").networks[..., 0]
assert np.allclose(on_differences.correlation.agg(["min", "max"]), [-0.77, -0.65], atol=0.011)
assert np.allclose(on_similarities.correlation.agg(["min", "max"]), [0.79, 0.99], atol=0.011)
assert zeroed[six[3:]].between(1, 1.05).all() and np.allclose(zeroed[six[:3]], 1.6, atol=0.06)
assert (on_similarities.ratio > 1).all() and as_they_come.ratio.min() > 1.75
assert np.isclose(np.mean(upper(signed) < 0), 0.5, atol=0.02)
assert np.isclose(np.mean(np.abs(upper(signed)) > 0.9), 0.25, atol=0.01)

# %% [markdown]
# They do. On differences, the six templates correlate with the mean network at −0.77 to −0.65. On
# similarities they correlate at 0.79 to 0.99, whichever way the negative weights are treated. So their
# failure in this book's comparison comes from what they were given.
#
# Yet none gets nearer to new subjects than the mean, and all still lose the scale of the weights. With
# the scale restored and negative weights zeroed, SCA, netNorm and MVCF-Net come within 5 % of the mean's
# distance. The three single-view methods stay about 60 % further out.
#
# Four measures can show little. Each edge is a correlation over just four numbers, two of which, area and
# volume, nearly repeat each other, so a quarter of the edges lie beyond ±0.9. Published networks of this
# kind use up to ten measures. Our other cohorts have only three, which is too few to repeat the test.
#
# ## When to fuse
#
# Fuse when the views measure one thing, as repeated scans do, or when the next step of an analysis
# can take only one matrix. Exercise 2 shows the first case. Otherwise keep the views apart.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# - **Each view is divided by its mean weight** when it is loaded, so that the views count alike in a
#   distance. Without that, the view with the largest unit would decide everything.
# - **A fused template's efficiency** is set against the mean over the held-out subjects' views, as in
#   the survey. A per-view template must match each view's own, and its errors are averaged.
# - **Folds keep QTIM's twins together,** so nobody is scored against a template that holds a sibling.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (code).** Write `fusing_share(networks)`: the share of the fused mean's squared distance
# that comes from differences between the views.


# %% tags=["solution"]
def fusing_share(networks):
    """The second part of the squared distance, over the first two."""
    # BEGIN SOLUTION
    stack = views_first(networks)
    means = stack.mean(axis=0)
    overall = stack.mean(axis=(0, 1))
    return squared(means - overall) / squared(stack - overall)
    # END SOLUTION


# %% tags=["check"]
twice = aomic.networks[..., [0, 0]]
alone = aomic.networks[:1]
# Two subjects with one edge: its two views are 0 and 4, and 2 and 6.
tiny = np.array([[0, 4], [2, 6]])[:, None, None] * (1 - np.eye(2))[..., None]
assert np.isclose(fusing_share(twice), 0), "Equal views cost nothing to fuse."
assert np.isclose(fusing_share(alone), 1), "One subject: only the views differ."
assert np.isclose(fusing_share(tiny), 0.8), "Use squared distances."

# %% [markdown] tags=["solution"]
# Fusing accounts for about two thirds of it, in all three cohorts.

# %% tags=["solution"]
shares = [fusing_share(study.networks) for study in studies]
assert np.allclose(shares, 2 / 3, atol=0.05)

# %% [markdown]
# **Exercise 2 (predict).** Suppose that four views are four independent noisy readings of one network,
# and that there are only three training subjects. Which is nearer to new subjects, the fused mean or
# the mean per view?

# %% [markdown] tags=["solution"]
# The fused mean. In this simulation the views do not differ, so fusing costs nothing, and it averages
# twelve networks where each view alone has three.

# %% tags=["solution"]
shape = (50, *aomic.networks.shape[1:])
noise = np.random.default_rng(seed).normal(scale=0.3, size=shape)
readings = view_means[0, :, :, None] + noise + noise.swapaxes(1, 2)
few, new = readings[:3], readings[3:]
of_fused = -methods.Mean().fit(few).score(new)
of_apart = -methods.PerView().fit(few).score(new)
assert of_fused < of_apart
print(f"Fused: {of_fused:.1f}. Per view: {of_apart:.1f}.")

# %% [markdown]
# ## Summary
#
# A fused template pays for the differences between views, whatever the method. Before fusing,
# correlate the views. If they differ, use `PerView`. Cross-diffusion finds the mean's pattern when it is
# given similarities, but it does not improve on the mean.
