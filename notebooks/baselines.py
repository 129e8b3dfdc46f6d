# %% [markdown]
# # Baselines: the mean and two medians
#
# The survey compares its eight methods with one another. A reader also wants to know whether any of
# them beats simply averaging. This chapter adds three templates from elementary statistics. One of
# them is, provably, the most centred template there is for the subjects it was fitted to.
#
# **After this chapter you can**
#
# - name the loss that each baseline minimises;
# - compute a geometric median with Weiszfeld's iteration;
# - explain why it is a floor for every other method, and where that guarantee ends.
#
# Allow 30 minutes. You need only [brain networks](networks.ipynb).

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import numpy as np
import pandas as pd

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper, views_first

study = cbtlib.simulate(n_subjects=60, effect=0, random_state=seed)
networks, held_out = study.networks[:60], study.networks[60:]
N, _, _, V = networks.shape
BASELINES = [methods.Mean, methods.Median, methods.GeometricMedian]

# %% [markdown]
# ## The methods in outline
#
# Lay the edges of each network $A_{sv}$ out as a vector. The population is then a cloud of $NV$
# points, one per subject and view, and a template is a centre of that cloud.

# %%
points = upper(views_first(networks)).reshape(N * V, -1)  # (networks, edges)

# %% tags=["hide-input"]
fig = plots.diagram(
    [
        ("Networks $A_{sv}$", views_first(networks)[0]),
        ("One row per network", points[:40, :60]),
        ("One value per edge", points.mean(axis=0)[:60]),
        ("Template $T$", from_upper(points.mean(axis=0))),
    ],
    arrows=["unroll", "find a\ncentre", "roll up"],
)
page.figure(
    fig,
    "baselines-steps",
    numbers=pd.DataFrame({"networks": [len(points)], "edges": [points.shape[1]]}),
    caption="**What the three baselines share.** They differ only in the centre. The subjects are simulated.",
    alt="Networks are unrolled into the rows of a table, reduced to one row, and rolled up again.",
)

# %% [markdown]
# ## Three centres, three losses
#
# | Baseline | Minimises the sum over $s, v$ of | Found by |
# |---|---|---|
# | Mean | $\lVert A_{sv} - T \rVert_F^2$ | averaging each edge |
# | Median | $\sum_{i,j} \lvert A_{sv}(i,j) - T(i,j) \rvert$ | sorting each edge |
# | Geometric median | $\lVert A_{sv} - T \rVert_F$ | iteration |
#
# The first two losses split into one problem per edge.

# %%
mean, median = points.mean(axis=0), np.median(points, axis=0)

# %% [markdown]
# The third does not, because the square root in the norm ties the edges together. Set its gradient to
# zero, with $d_{sv} = \lVert A_{sv} - T \rVert_F$:
#
# $$\sum_{s,v} \frac{A_{sv} - T}{d_{sv}} = 0 .$$
#
# Each term is a vector of length one that points from $T$ to a network. So every network pulls equally
# hard, however far away it is, and at the minimum the pulls cancel. Solving for $T$ gives a weighted
# mean, in which distant networks have the smaller weights:
#
# $$T = \frac{\sum_{s,v} A_{sv} / d_{sv}}{\sum_{s,v} 1 / d_{sv}} .$$
#
# The distances depend on $T$, so we start at the mean and apply the formula repeatedly. This is
# **Weiszfeld's iteration** {cite:p}`weiszfeld1937`. The loss is convex, and no step raises it.


# %%
def weiszfeld(points, n_iter):
    path = [points.mean(axis=0)]
    for _ in range(n_iter):
        weights = 1 / np.linalg.norm(points - path[-1], axis=1)
        path.append(weights @ points / weights.sum())
    return np.array(path)


path = weiszfeld(points, 60)
geometric_median = path[-1]

# %% tags=["hide-input"]
toy = np.array([[0.3, 1.2], [2.4, 0.3], [0.6, 3], [2.6, 3.2], [1, 0.2], [9, 4], [10, 1.5]])
toy_path = weiszfeld(toy, 40)
losses = np.array([np.sqrt(2) * np.linalg.norm(points - T, axis=1).mean() for T in path[:9]])

fig, (left, right) = plots.panels(1, 2, width_ratios=[1.5, 1])
left.plot(*toy.T, "o", color="black", label="networks")
left.plot(*toy_path.T, ".-", color="0.6", label="Weiszfeld's steps")
for name, centre, marker in [("mean", toy_path[0], "s"), ("geometric median", toy_path[-1], "*")]:
    left.plot(*centre, marker, color="0.3", markersize=10, label=name)
left.set(xlabel="first edge", ylabel="second edge", ylim=(0, 6), aspect="equal")
left.legend(ncols=2, loc="upper left")
right.plot(losses, "o-", color="0.4")
right.set(xlabel="iteration", ylabel="mean Frobenius distance")
page.figure(
    fig,
    "baselines-weiszfeld",
    caption="**Weiszfeld's iteration.** Left: seven made-up networks of two edges each. Two remote ones drag the mean out of "
    "the crowd, and the iteration walks back. Right: the loss on the simulated subjects.",
    alt="A path from the mean to the geometric median among seven points, and a falling loss curve.",
)

# %% [markdown]
# ## The library call

# %%
templates = {}
for method in BASELINES:
    templates[method.label] = method().fit(networks).template_

# %% tags=["hide-input"]
for template, by_hand in zip(templates.values(), [mean, median, geometric_median], strict=True):
    assert np.allclose(template, from_upper(by_hand)), (
        "A template is not the library's. Has the iteration settled?"
    )

page.figure(
    plots.heatmaps(templates, shared_scale=True),
    "baselines-templates",
    caption="**The three baselines.** Each template of the simulated subjects equals the one built by hand. "
    "They keep the scale of the data.",
    alt="Three heat maps on one colour scale, with broadly the same pattern.",
)

# %% [markdown]
# ## A floor for centeredness
#
# The survey's first criterion, [centeredness](centeredness.ipynb), is the mean Frobenius distance from
# the template to the subjects' views. That is the very loss that the geometric median minimises. So
# on the training subjects *no* method can do better, however elaborate. On held-out subjects there is
# no guarantee, but little room either.

# %%
rows = []
for method in [*BASELINES, methods.SCA, methods.NetNorm, methods.MVCFNet]:
    fitted = method().fit(networks)
    # A score is higher when better, so it is the distance with a minus sign.
    training, unseen = -fitted.score(networks), -fitted.score(held_out)
    rows.append((method.label, training, unseen))
distances = pd.DataFrame(rows, columns=["method", "training", "held out"])
distances = distances.set_index("method")

# %% tags=["hide-input"]
page.table(
    distances,
    "baselines-floor",
    caption="**The floor for centeredness.** Mean Frobenius distance on simulated subjects; lower is more centred.",
)
best_possible = -methods.GeometricMedian().fit(held_out).score(held_out)
assert distances.training.idxmin() == "Geometric median", "Something beat the floor."
if seed == 0:
    assert distances["held out"].idxmin() == "Geometric median"
    assert np.isclose(best_possible / distances["held out"].min(), 0.998, atol=0.0006)
    assert (distances["held out"].iloc[3:] > 1.9 * best_possible).all()

# %% [markdown]
# The geometric median is the nearest on the held-out subjects too. Even a template fitted to those
# subjects themselves would be only 0.2% nearer. The methods built on cross-diffusion are about
# twice as far away, because their templates are [near zero](snf.ipynb).
#
# ## What the parameters do, and cost
#
# The mean and the median have no parameters. The geometric median's `n_iter` is only a cap: the
# iteration stops once it no longer moves, and `n_iter_` says when that was. The mean reads the data
# once. The median sorts $NV$ numbers per edge. A Weiszfeld step takes time proportional to $NVR^2$.
# All three accept negative weights, so they also suit functional connectivity.
#
# ## Where they fail
#
# **Outliers** move the mean in proportion to their number and size. The medians move far less until
# the outliers reach half of the sample. **Mixtures** defeat all three: a centre between distinct groups
# resembles none of them, and the views themselves are such groups.

# %% tags=["hide-input"]
rows = []
for count in range(0, 37, 6):
    spoilt = networks.copy()
    spoilt[:count] *= 10
    for method in BASELINES:
        clean = templates[method.label]
        shift = np.linalg.norm(method().fit(spoilt).template_ - clean) / np.linalg.norm(clean)
        rows.append((method.label, 100 * count / N, shift))
shifts = pd.DataFrame(rows, columns=["method", "spoilt", "shift"])

centred = points - mean
directions = np.linalg.eigh(centred @ centred.T).eigenvectors[:, [-1, -2]].T @ centred
directions /= np.linalg.norm(directions, axis=1, keepdims=True)
directions *= np.sign(directions @ centred[0])[:, None]  # an eigenvector's sign is arbitrary
plane = (centred @ directions.T).reshape(N, V, 2)

fig, (left, right) = plots.panels(1, 2, height=3.3)
for (name, part), marker in zip(shifts.groupby("method", sort=False), "so*", strict=True):
    left.plot(part.spoilt, part["shift"], marker=marker, color=plots.colour(name), label=name)
    centre = directions @ (upper(templates[name]) - mean)
    right.plot(*centre, marker, color=plots.colour(name), markeredgecolor="black", markersize=9)
for v, shade in enumerate(["#882255", "#117733", "#44AA99", "#CC6677"]):
    right.plot(*plane[:, v].T, "x+12"[v], color=shade, markersize=4, label=study.views[v])
left.set(xlabel="subjects multiplied by ten (%)", ylabel="relative change in the template")
right.set(xlabel="first principal component", ylabel="second principal component")
left.legend()
right.legend()
page.figure(
    fig,
    "baselines-failures",
    caption="**Outliers and mixtures.** Left: how far each template moves as simulated subjects are spoilt. Right: the cloud "
    "of networks in its two main directions, with the three templates marked as on the left.",
    alt="The mean moves steadily while the medians stay put for longer; the templates lie between clumps of views.",
)
at_fifth = shifts[shifts.spoilt == 20].set_index("method")["shift"]
if seed == 0:
    assert np.allclose(
        at_fifth[["Mean", "Median", "Geometric median"]], [1.8, 0.24, 0.1], atol=0.01
    )

# %% [markdown]
# With a fifth of the subjects spoilt, the mean moves by 180% of its own size. The median moves by
# 24%, and the geometric median by only 10%.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The baselines are not in the survey, so every choice is ours.
#
# - **Subjects and views are pooled,** as in the survey's measure of centeredness. That needs views on
#   a common scale, which `cbtlib.load` provides. Beside single-view methods, the baselines get the
#   same single view.
# - **The median of an even number** of weights is the midpoint of the middle two.
# - **If the iteration lands on a network,** the formula above divides by zero. `cbtlib` leaves that
#   network out of the mean, and moves on only if that would shorten the distances to the others by
#   more than it lengthens the distance to this one.
# - **The iteration stops** when a step is under $10^{-9}$ of the mean distance.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Move one subject's networks 1,000 times further from the geometric median,
# each along its own direction. Where is the new geometric median?

# %% [markdown] tags=["solution"]
# Exactly where it was. The condition for a minimum involves only the *directions* from the template
# to the networks, and those have not changed.

# %% tags=["solution"]
centre = templates["Geometric median"][..., None]
stretched = networks.copy()
stretched[0] = centre + 1000 * (networks[0] - centre)
refitted = methods.GeometricMedian().fit(stretched).template_
assert np.allclose(refitted, centre[..., 0], atol=1e-4)

# %% [markdown]
# **Exercise 2 (change the method).** Write `trimmed_mean`: at each edge, drop the lowest and the
# highest 20% of the weights and average the rest. Can it beat the geometric median on the training
# subjects? How far does it move when a tenth of them are multiplied by ten?


# %% tags=["solution"]
def trimmed_mean(points):
    """From (networks, edges) to one number for each edge."""
    # BEGIN SOLUTION
    cut = len(points) // 5
    return np.sort(points, axis=0)[cut:-cut].mean(axis=0)
    # END SOLUTION


# %% tags=["check"]
example = np.array([[90.0, 2], [1, 0], [2, 70], [6, 9], [0, 1]])
answer = trimmed_mean(example)
assert np.shape(answer) == (2,), "Return one number for each edge, that is, for each column."
assert example[0, 0] == 90, "Leave the input as it is: sort a copy."
assert np.allclose(answer, [3, 4]), "Sort each edge on its own, and drop a fifth from each end."
assert np.allclose(trimmed_mean(np.repeat(example, 4, axis=0)), [3, 4]), (
    "The number that is dropped should grow with the number of networks."
)

# %% [markdown] tags=["solution"]
# It cannot, since nothing can: its distance is 21.95, against 21.56. But it is robust. It moves by
# 10% of its size, where the mean moves by 91%.

# %% tags=["solution"]
trimmed = trimmed_mean(points)
# Each edge appears twice in a matrix.
distance = np.sqrt(2) * np.linalg.norm(points - trimmed, axis=1).mean()
spoilt = np.concatenate([10 * points[: 6 * V], points[6 * V :]])
shift = np.linalg.norm(trimmed_mean(spoilt) - trimmed) / np.linalg.norm(trimmed)
of_mean = np.linalg.norm(spoilt.mean(axis=0) - mean) / np.linalg.norm(mean)
if seed == 0:
    found = distance, distances.training.min(), shift, of_mean
    assert np.allclose(found, [21.95, 21.56, 0.10, 0.91], atol=0.01)

# %% [markdown]
# ## Summary and references
#
# The mean, the median and the geometric median are quick and keep the data's units. The last is the
# best possible template by the survey's first criterion, on its training subjects. A more elaborate
# method must therefore earn its place on the other criteria. [The comparison](datasets.ipynb) puts
# these three and the survey's eight to the test on real cohorts.
#
# The iteration is due to {cite:t}`weiszfeld1937`, and the criterion follows {cite:t}`chaari2023`.
