# %% [markdown]
# # netNorm: the most typical subject, edge by edge
#
# An average can produce weights that nobody has, and one bad scan can drag it far away. We could
# pick the most typical subject instead, but nobody is typical everywhere. netNorm
# {cite:p}`dhifallah2020` picks a different subject *for each edge*, and then fuses the views of the
# resulting mosaic. We first build it as the paper *describes* it, and then turn to the program that
# its authors *released* in Python, which is what the survey ran.
#
# **After this chapter you can**
#
# - find the medoid of a set of points, and use it to select an edge;
# - explain why the selection resists outliers but depends on the views' units;
# - tell what the selection contributes to the template from what the fusion does;
# - say why the released program's template is so small, and depends on the regions' order.
#
# Allow 40 minutes. You need cross-diffusion from [SNF](snf.ipynb).

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.spatial.distance import cdist
from sklearn.preprocessing import minmax_scale

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper, views_first
from cbtlib.methods.diffusion import cross_diffuse

study = cbtlib.simulate(n_subjects=(60, 0), random_state=seed)
networks = study.networks  # (subjects, regions, regions, views)
N, R, _, V = networks.shape

# %% [markdown]
# ## The method in outline

# %% tags=["hide-input"]
fitted = methods.NetNorm(variant="described").fit(networks)
fig = plots.diagram(
    [
        ("Views $A_{sv}$", views_first(networks)[0]),
        ("Chosen subjects $s^*$", from_upper(fitted.selected_ + 1)),
        ("Representatives $B_v$", fitted.representatives_),
        ("Template $T$", fitted.template_),
    ],
    arrows=["1. select\nper edge", "2. copy\ntheir weights", "3. diffuse"],
)
page.figure(
    fig,
    "netnorm-steps",
    numbers=pd.DataFrame(
        {"subject": range(1, N + 1), "edges": np.bincount(fitted.selected_, minlength=N)}
    ),
    caption="**The three steps of netNorm.** The method as described, on simulated subjects. In the second picture, a colour "
    "stands for a subject.",
    alt="Views lead to a speckled map of chosen subjects, representative networks and a template.",
)

# %% [markdown]
# ## Step 1: select a subject for each edge
#
# Fix one pair of regions $(i,j)$. Each subject has $V$ weights there, one per view, and so is a point
#
# $$a_s = \big(A_{s1}(i,j), \dots, A_{sV}(i,j)\big).$$
#
# netNorm takes the **medoid**: the point with the least summed distance to all the others,
#
# $$s^*(i,j) = \arg\min_s \sum_r \lVert a_s - a_r \rVert .$$
#
# With one view the medoid is a median. Like a median, it cares little how far away the remote points
# are.

# %%
i, j = study.regions.index("insula"), study.regions.index("precuneus")
points = networks[:, i, j]  # (subjects, views)
summed = cdist(points, points).sum(axis=1)
medoid = summed.argmin()

# %% tags=["hide-input"]
colour = plots.colour("netNorm")
fig, axes = plots.panels(1, 2, height=3.2)
for ax, (v, w) in zip(axes, [(0, 1), (2, 3)], strict=True):
    dots = ax.scatter(points[:, v], points[:, w], c=summed, s=18)
    ax.plot(
        *points[medoid, [v, w]], "o", color="black", markersize=12, fillstyle="none", label="medoid"
    )
    ax.plot(*points.mean(axis=0)[[v, w]], "k+", markersize=10, label="mean")
    ax.set(xlabel=f"weight in {study.views[v]}", ylabel=f"weight in {study.views[w]}")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
fig.colorbar(dots, ax=axes, label="summed distance")
page.figure(
    fig,
    "netnorm-one-edge",
    numbers=pd.DataFrame(points, columns=study.views).assign(summed=summed),
    caption="**The medoid of one edge.** The edge between the insula and the precuneus. Each dot is a simulated subject. The "
    "medoid is chosen in all four views at once, so it need not be central in any two.",
    alt="Two scatter plots of subjects' weights, coloured by summed distance, with the medoid ringed.",
)

# %% [markdown]
# ## Step 2: assemble a representative network per view
#
# Repeat that for every edge, and copy all $V$ weights of the chosen subject:
#
# $$B_v(i,j) = A_{s^*(i,j),\,v}(i,j).$$

# %%
B, chosen = np.zeros((V, R, R)), []
for i, j in zip(*np.triu_indices(R, k=1), strict=True):
    points = networks[:, i, j]
    chosen.append(cdist(points, points).sum(axis=1).argmin())
    B[:, i, j] = B[:, j, i] = points[chosen[-1]]

# %% tags=["hide-input"]
if seed == 0:
    counts = np.bincount(chosen, minlength=N)
    assert counts.min() > 0 and (counts.max(), counts.sum()) == (21, 561)

# %% [markdown]
# The result really is a mosaic. All 60 subjects supply at least one edge, and the most typical
# supplies only 21 of the 561.
#
# ## Step 3: fuse the representatives
#
# [Cross-diffusion](snf.ipynb) merges the $V$ networks, with $\alpha = 0.5$ in place of 1:
#
# $$T = \operatorname{fuse}\{B_1, \dots, B_V\}.$$

# %%
T = cross_diffuse(B, n_neighbors=20, n_iter=20, alpha=0.5)


# %% tags=["hide-input"]
page.figure(
    plots.heatmaps(dict(zip(study.views, B, strict=True)) | {"Template $T$": T}),
    "netnorm-representatives",
    caption="**Representative networks.** Those of the simulated subjects keep the data's scale. Their "
    "fusion does not.",
    alt="Heat maps of four representative networks and of the template fused from them.",
)

# %% [markdown]
# ## What the released program does differently
#
# The authors' MATLAB code is the method above. Their
# [Python program](https://github.com/basiralab/netNorm-PY) departs from it at each step.
#
# **It scales every network first.** Each column is stretched to run from 0 to 1, which is called
# *min–max scaling*. A column's least entry is the zero on the diagonal, so this just divides each
# column by its largest entry.
#
# An edge stands in the matrix twice, at $(i,j)$ in column $j$ and at $(j,i)$ in column $i$. The two
# copies are divided by different numbers, so they no longer agree. The program keeps the copy above
# the diagonal and discards the other. For $i < j$, the edge becomes
#
# $$\tilde A_{sv}(i,j) = \frac{A_{sv}(i,j)}{\max_k A_{sv}(k,j)}.$$
#
# **It sums squared distances.** The point with the least such sum is the one nearest to the mean, so
# the selection follows a mean and not a median.
#
# **It scales the result.** It diffuses with $\alpha = 1$, keeps the diagonal, and adds $\tfrac12$ to it.
# Then it min–max scales the columns again, and only after that clears the diagonal. The scaling
# subtracts each column's least entry. The edges are nearly equal by now, so that takes almost all of
# each edge away. The entry that is stretched to 1 is the heavy diagonal, so what is left of the edges
# stays small.

# %%
A = views_first(networks)
scaled = upper(A / A.max(axis=2, keepdims=True))  # (subjects, views, edges)
from_mean = ((scaled - scaled.mean(axis=0)) ** 2).sum(axis=1)
nearest = from_mean.argmin(axis=0)  # a subject for each edge
B_released = from_upper(scaled[nearest, :, np.arange(len(nearest))].T)

fused = cross_diffuse(B_released, 20, n_iter=20, alpha=1, keep_diagonal=True)
stretched = minmax_scale(fused, axis=0) * (1 - np.eye(R))
T_released = (stretched + stretched.T) / 2  # our step, for symmetry

# %% [markdown]
# As for [SNF](snf.ipynb), we describe a template by its mean edge and its *contrast*: the standard
# deviation of its edges over their mean.

# %% tags=["hide-input"]
page.figure(
    plots.heatmaps({"As described": T, "As released": T_released}),
    "netnorm-variants",
    caption="**netNorm as described and as released.** The two templates of the simulated subjects. "
    "Each has its own colour bar: compare where they start.",
    alt="Two heat maps of templates. The second has far smaller weights, which start near zero.",
)
first, second = upper(T), upper(T_released)
backwards = methods.NetNorm().fit(networks[:, ::-1, ::-1]).template_[::-1, ::-1]
described_backwards = methods.NetNorm(variant="described").fit(networks[:, ::-1, ::-1]).template_
assert np.allclose(described_backwards[::-1, ::-1], T)
if seed == 0:
    assert np.allclose([first.mean(), second.mean()], [0.028, 0.0016], rtol=0.05)
    assert np.allclose([e.std() / e.mean() for e in (first, second)], [0.02, 0.68], atol=0.01)
    assert np.allclose(np.corrcoef([second, first, upper(backwards)])[0, 1:], 0.96, atol=0.01)

# %% [markdown]
# The released template has much the same pattern as the described one, with a correlation of 0.96.
# But it is far smaller, with a mean edge of 0.0016 against 0.028, and its contrast rises from 0.02
# to 0.68.
#
# **The released template also depends on the order of the regions,** because of the copy that the
# first scaling discards. Take the edge between the insula and the precuneus. If the insula is
# listed later, the copy that is kept lies in the insula's column, and is divided by the insula's
# largest edge. If the precuneus is listed later, it is divided by the precuneus's largest edge. We
# listed the regions backwards, fitted again, and put them back in order. The two templates should
# be equal, and they correlate at 0.96. The described template does not change.
#
# ## The library call
#
# `variant="released"` is the default, because this book tests the survey's claims about the programs
# that it ran. The [verdicts](verdicts.ipynb) say which claims depend on the variant.

# %%
released = methods.NetNorm(n_neighbors=20, n_iter=20).fit(networks)
described = methods.NetNorm(variant="described").fit(networks)

# %% tags=["hide-input"]
assert np.array_equal(released.selected_, nearest), "The library chose other subjects."
assert np.allclose(released.template_, T_released), "The released template is not the library's."
assert np.array_equal(described.selected_, chosen), "The library chose other medoids."
assert np.array_equal(described.representatives_, B), "The representatives are not the library's."
assert np.allclose(described.template_, T), "The described template is not the library's."

# %% [markdown]
# In both variants, `selected_` and `template_` equal those built by hand.
#
# ## What the parameters do
#
# The selection has no parameters and no randomness. `n_neighbors` and `n_iter` belong to the fusion.
# We vary them for the described template, since no last scaling hides their effect there, and measure
# its contrast and its correlation with the mean network.

# %%
mean = upper(networks.mean(axis=(0, 3)))
rows = []
for k in (5, 10, 20):
    for t in (0, 1, 2, 3, 5, 10, 20):
        edges = upper(cross_diffuse(B, k, t, alpha=0.5))
        contrast = edges.std() / edges.mean()
        rows.append((k, t, contrast, np.corrcoef(edges, mean)[0, 1]))
columns = ["K", "iterations", "contrast", "correlation"]
sweep = pd.DataFrame(rows, columns=columns)

fig, (left, right) = plots.panels(1, 2)
lines = {"x": "iterations", "style": "K", "markers": True}
lines["color"] = plots.colour("netNorm")
sns.lineplot(sweep, y="contrast", ax=left, **lines)
sns.lineplot(sweep, y="correlation", ax=right, legend=False, **lines)
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
left.set(xticks=range(0, 21, 5))
right.set(ylabel="correlation with the mean", xticks=range(0, 21, 5), ylim=(-1, 1))
page.figure(
    fig,
    "netnorm-parameters",
    numbers=sweep,
    caption="**netNorm's parameters.** At iteration 0 the representatives are only normalised and averaged. Simulated data.",
    alt="Contrast and correlation with the mean network fall as the iterations increase.",
)
before, after = (np.corrcoef(upper(matrix), mean)[0, 1] for matrix in (B.mean(axis=0), T))
if seed == 0:
    assert np.allclose([before, after], [0.99, -0.76], atol=0.01)

# %% [markdown]
# The selection keeps the subjects' pattern, and the fusion reverses it. The mean of the
# representatives correlates at 0.99 with the mean network. After the fusion the correlation is
# −0.76.
#
# ## Cost
#
# The medoids take $N^2$ distances at each of $R(R-1)/2$ edges, so the described variant's time is
# quadratic in $N$. The released variant needs only each subject's distance to the mean, and is linear.
# The fusion handles only $V$ matrices, whatever $N$ is.
#
# ## Where it fails
#
# The released template is far smaller than the data, and depends on the regions' order.
#
# The described variant has another weakness. Its distance between subjects adds up the differences in
# all the views, so the view with the largest numbers decides. In raw units, volume is in thousands of
# cubic millimetres and curvature in hundredths. `cbtlib` normally prevents this by dividing each view
# by its mean weight, and the released variant's first scaling prevents it too. To see what happens
# otherwise, we rank all the subjects by their weight at an edge, in each view, and note the rank of
# the chosen one. A typical subject is near the middle.

# %% tags=["hide-input"]
raw = cbtlib.simulate(n_subjects=(60, 0), scale_views=False, random_state=seed).networks
fig, axes = plots.panels(2, 2, height=4.4, sharey=True)
central = {}
for name, X, shade in [("raw units", raw, "0.6"), ("scaled views", networks, colour)]:
    weights = upper(views_first(X))  # (subjects, views, edges)
    representatives = upper(methods.NetNorm(variant="described").fit(X).representatives_)
    ranks = 1 + (weights < representatives).sum(axis=0)  # (views, edges)
    central[name] = ((ranks > N / 4) & (ranks <= 3 * N / 4)).mean(axis=1)
    for ax, view, rank in zip(axes.flat, study.views, ranks, strict=True):
        ax.hist(rank, np.arange(0.5, N + 1, 4), color=shade, alpha=0.7, label=name)
        ax.set(title=view, xlabel="rank of the chosen subject", ylabel="edges")
axes[0, 0].legend()
central = pd.DataFrame(central, pd.Index(study.views, name="view"))
page.figure(
    fig,
    "netnorm-units",
    numbers=central.reset_index(),
    caption="**The largest unit decides.** A peak in the middle means that the selection is typical in that view, and a flat "
    "histogram that it is as good as random. Simulated data.",
    alt="Four pairs of histograms. In raw units those of thickness and curvature are flat; scaled, all peak.",
)
if seed == 0:
    assert central["raw units"].volume > 0.995
    assert np.isclose(central["raw units"].thickness, 0.49, atol=0.01)
    assert np.isclose(central["scaled views"].min(), 0.86, atol=0.01)

# %% [markdown]
# In raw units the chosen subject is typical in volume, and no better than a random one in
# thickness. They lie in the middle half of the ranks at every edge for volume, but at 49% of the
# edges for thickness, where chance gives 50%. With scaled views, every view reaches 86% or more.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The described variant's selection follows the survey, and its $\alpha = 0.5$ the authors' MATLAB code.
# The released variant follows their Python program at its last commit, af1e1cd. These choices are ours:
#
# - **The released template is averaged with its transpose.** The program returns it asymmetric, as are
#   the survey's own netNorm templates in the [replay](replay.ipynb).
# - **The first subject can be chosen.** Where that subject is the best, the program keeps its choice
#   from the edge before. We do not, so that the order of the subjects does not matter. The two
#   templates are therefore close but not equal.
# - **Ties** go to the subject with the smaller weight in the first view that differs, for the same
#   reason. Sums that agree to ten digits count as tied.
# - **Views are scaled when they are loaded,** once for the whole study. `fit` takes them as they come.
# - **With one view** there is nothing to diffuse, and the representative is only normalised.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Multiply the networks of six subjects by 100, as if their scans had
# failed. How far do the described representatives move, and the released ones? How far does the mean
# of each view move?

# %% [markdown] tags=["solution"]
# The means move by ten times their own size, and the described representatives by only a tenth of
# theirs. A remote subject adds almost the same amount to every candidate's sum, so it can nudge the
# choice to a neighbour but never pull it out of the crowd. The released representatives do not move
# at all, because the first scaling divides the factor out.

# %% tags=["solution"]
spoilt = networks.copy()
spoilt[:6] *= 100
medoids = methods.NetNorm(variant="described").fit(spoilt).representatives_
moved = np.linalg.norm(medoids - B) / np.linalg.norm(B)
means, spoilt_means = networks.mean(axis=0), spoilt.mean(axis=0)
means_moved = np.linalg.norm(spoilt_means - means) / np.linalg.norm(means)

assert np.allclose(methods.NetNorm().fit(spoilt).representatives_, B_released)
if seed == 0:
    assert np.allclose([moved, means_moved], [0.1, 10], rtol=0.1)

# %% [markdown]
# **Exercise 2 (reason, then count).** A morphological network obeys the triangle inequality,
# $A(i,k) \le A(i,j) + A(j,k)$. Must a representative network obey it? Write `broken_triangles`,
# which counts the triangles in which one side is longer than the other two together, by more than
# $10^{-9}$.


# %% tags=["solution"]
def broken_triangles(matrix):
    """How many triangles of regions break the inequality."""
    # BEGIN SOLUTION
    detours = matrix[:, :, None] + matrix[None]  # from i through j to k
    too_long = matrix[:, None, :] > detours + 1e-9
    return int(too_long.sum() // 2)  # found from both ends of the long side
    # END SOLUTION


# %% tags=["check"]
assert broken_triangles(networks[0, :, :, 0]) == 0, "A subject breaks none. Allow for rounding."
for sides in ([5, 1, 1], [1, 5, 1], [1, 1, 5]):
    assert broken_triangles(from_upper(np.array(sides))) == 1, (
        f"Sides of {sides} make one broken triangle. Try every side, and count each triangle once."
    )
assert broken_triangles(from_upper(np.array([5, 1, 1, 1, 1, 1]))) == 2, (
    "One long edge among four regions breaks two triangles. Count triangles, not edges."
)

# %% [markdown] tags=["solution"]
# No. A subject's thickness network breaks no triangle, and the representative breaks about 1,700.
# Every edge belongs to somebody, but no brain could have them all.

# %% tags=["solution"]
if seed == 0:
    assert 1650 < broken_triangles(B[0]) < 1750

# %% [markdown]
# **Exercise 3 (change the method).** Write `typical_subject`, which selects one subject for the whole
# network: the one with the least summed Euclidean distance to the others, over all edges and views. Is
# that subject closer to the others than the mosaic `B` is?


# %% tags=["solution"]
def typical_subject(networks):
    """A position in (subjects, regions, regions, views)."""
    # BEGIN SOLUTION
    flat = networks.reshape(len(networks), -1)
    return cdist(flat, flat).sum(axis=1).argmin()
    # END SOLUTION


# %% tags=["check"]
example = np.zeros((5, 2, 2, 2))  # five subjects, with one edge in two views
for weights, position in [([3, 40, 1, 2, 4], 0), ([9, 1, 90, 8, 2], 3)]:
    example[:, 0, 1, 1] = example[:, 1, 0, 1] = weights
    found = typical_subject(example)
    assert np.ndim(found) == 0, "Return the position of one subject."
    assert found == position, "Use every view, and do not square the distances."

# %% [markdown] tags=["solution"]
# No. The mean distance to the subjects is 32.0 for the best single subject, and 26.3 for the
# mosaic. A whole subject brings their peculiarities along at every edge.

# %% tags=["solution"]
flat = views_first(networks).reshape(N, -1)
candidates = [flat[typical_subject(networks)], B.ravel()]
distances = cdist(candidates, flat).mean(axis=1)
if seed == 0:
    assert np.allclose(distances, [32.0, 26.3], atol=0.1)

# %% [markdown]
# ## Summary and references
#
# netNorm builds a robust, typical network for each view by taking a medoid at every edge, and then
# cross-diffuses the views. For a summary in the data's units, read the described variant's
# `representatives_`. The released program scales the networks before and after, which gives a much
# smaller template with more contrast. Next, [MVCF-Net](mvcfnet.ipynb) returns to clustering.
#
# The method is due to {cite:t}`dhifallah2020`. The described variant follows {cite:t}`chaari2023`.
