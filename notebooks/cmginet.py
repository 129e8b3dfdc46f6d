# %% [markdown]
# # cMGI-Net: learning paths through the views
#
# [SCA](sca.ipynb) fuses a subject's views by a fixed rule, in which every view counts the same. The
# *clustering-based multigraph integrator network* {cite:p}`demir2020` learns the rule. For each cluster
# of subjects it learns which views to chain together, and how much each subject should count.
#
# **After this chapter you can**
#
# - compute a meta-path as a product of matrices;
# - explain how softmax turns a choice between views into something gradient descent can make;
# - say what a path of three steps keeps of a network, and what it loses.
#
# Allow 45 minutes. You need SIMLR from [NAG-FS](nagfs.ipynb) and the idea of gradient descent.

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import distances_to, upper, views_first
from cbtlib.evaluation import fit_templates
from cbtlib.methods.simlr import cluster_subjects

study = cbtlib.simulate(n_subjects=(76, 0), random_state=seed)
networks, held_out = study.networks[:36], study.networks[36:]
A = views_first(networks)  # A[s, v] is the network of subject s in view v
N, V, R, _ = A.shape
C = 3

# The library's result, to check each step against.
fitted = methods.CMGINet(n_clusters=C, n_channels=2, penalty=0.3).fit(networks)

# %% [markdown]
# ## The method in outline

# %% tags=["hide-input"]
fig = plots.diagram(
    [
        ("Views $A_{sv}$", A[0]),
        ("Clusters", np.bincount(fitted.labels_)),
        ("Subject\ngraphs $G_s$", None),
        ("Cluster templates $T_c$", fitted.cluster_templates_),
        ("Template $T$", fitted.template_),
    ],
    arrows=["1. SIMLR", "2. meta-\npaths", "3. weigh,\n4. train", "5. average"],
)
page.figure(
    fig,
    "cmginet-steps",
    numbers=pd.DataFrame({"cluster": range(1, C + 1), "subjects": np.bincount(fitted.labels_)}),
    caption="**The steps of cMGI-Net.** The subjects are simulated. Steps 2 to 4 are done once per cluster.",
    alt="Subjects are clustered, each becomes one graph, and the graphs are averaged within and then across clusters.",
)

# %% [markdown]
# ## Step 1: cluster the subjects
#
# [SIMLR](nagfs.ipynb), with five kernels, sorts the subjects into $C$ clusters by the edges of all
# their views. Each cluster then gets a model of its own. We follow the first.

# %%
labels = cluster_subjects(upper(A).reshape(N, -1), C, n_kernels=5)
members = torch.tensor(A[labels == 0])  # (subjects, views, regions, regions)

# %% tags=["hide-input"]
assert np.array_equal(labels, fitted.labels_), "These are no longer the library's clusters."
page.table(
    pd.crosstab(labels + 1, study.subtypes[:N] + 1, rownames=["cluster"])
    .add_prefix("subtype ")
    .rename_axis(columns=None)
    .reset_index(),
    "cmginet-clusters",
    caption="**Clusters against subtypes.** How many simulated subjects of each planted subtype fall in each cluster.",
)

# %% [markdown]
# ## Step 2: chain the views into meta-paths
#
# Go from region $i$ to some region $k$ along a thickness edge, then on to $j$ along a curvature edge.
# A sequence of edge *types*, here thickness then curvature, is a *meta-path*. Multiply the weights
# along each such route, add over $k$, and you have a matrix product:
#
# $$(A_{s1} A_{s2})(i,j) = \sum_k A_{s1}(i,k) \, A_{s2}(k,j).$$
#
# Which views should we chain? Gradient descent cannot pick one of several options, because it needs
# something that it can change a little at a time. So Graph Transformer Networks {cite:p}`yun2019` use
# a mixture of all the views, and learn its proportions.
# Step $p$ of the path has a learned score $\theta_{pv}$ for each view,
# and *softmax* turns the scores into positive weights that sum to one:
#
# $$w_{pv} = \frac{e^{\theta_{pv}}}{\sum_u e^{\theta_{pu}}},$$
#
# $$Q_p = \sum_v w_{pv} A_{sv}.$$
#
# Our paths have three steps. After two, we divide each row by its sum, the *degree*. With the degrees
# on the diagonal of $D$,
#
# $$H = D^{-1} Q_1 Q_2 \, Q_3 .$$
#
# Row $i$ of $D^{-1} Q_1 Q_2$ holds the chances of reaching each region from $i$ in two steps. So row
# $i$ of $H$ is a weighted average of the rows of $Q_3$, and is in the data's units.
#
# Two *channels* do this side by side, each with its own scores. With $\bar H$ their mean, the subject's
# graph is $G_s = (\bar H + \bar H^\top) / 2$, with its diagonal set to zero. We write it in torch, which
# reads like NumPy and will give us gradients.


# %%
def meta_paths(views, w):
    """Every stage of the product, for weights of shape (channels, 3, V)."""
    Q1, Q2, Q3 = torch.einsum("hpv,svij->pshij", w, views)
    two_steps = Q1 @ Q2
    chances = two_steps / two_steps.sum(dim=-1, keepdim=True)
    return Q1, Q2, Q3, chances, chances @ Q3


def symmetrised(H):
    """(subjects, channels, R, R) to one graph per subject."""
    return (H + H.mT).mean(dim=1) / 2 * (1 - torch.eye(R))


stages = meta_paths(members, torch.tensor(fitted.path_weights_[0]))
G = symmetrised(stages[-1])


# %% tags=["hide-input"]
titles = ["$Q_1$", "$Q_2$", "$Q_3$", "$D^{-1} Q_1 Q_2$", "$H$"]
pictures = {title: stage[0, 0].numpy() for title, stage in zip(titles, stages, strict=True)}
page.figure(
    plots.heatmaps(pictures | {"$G_s$ (both channels)": G[0].numpy()}),
    "cmginet-paths",
    caption="**A meta-path, stage by stage.** One channel of one simulated subject, with the trained weights. Compare $H$ with $Q_3$: "
    "averaging has made the rows alike.",
    alt="Heat maps of three mixtures of views, their normalised product, and the smoother graph that results.",
)

# %% [markdown]
# ## Step 3: weigh the subjects
#
# A second softmax, of one score per subject, gives the shares $\pi_s$ of the cluster's template:
#
# $$T_c = \sum_{s \in c} \pi_s G_s .$$

# %%
shares = torch.tensor(fitted.subject_weights_[labels == 0])
T_c = torch.tensordot(shares, G, dims=1)
np.allclose(T_c.numpy(), fitted.cluster_templates_[0])  # as the library's?

# %% [markdown]
# ## Step 4: learn all the scores together
#
# The template should be near every view in its cluster, and each graph near its own subject's views.
# With $N_c$ subjects in the cluster and $\lambda = 0.3$, the *loss* is $L_c + \lambda L_c'$, where
#
# $$L_c = \frac{1}{N_c V} \sum_{s \in c} \sum_v \lVert T_c - A_{sv} \rVert_F ,$$
#
# $$L_c' = \frac{1}{N_c V} \sum_{s \in c} \sum_v \lVert G_s - A_{sv} \rVert_F .$$
#
# In each of 300 *epochs*, torch finds the gradient in all the scores, and *Adam*, a form of gradient
# descent, takes one step. Here is the whole of training. We start from the library's random scores.


# %%
def train(views, offered, n_epochs=300):
    """Chain the `offered` matrices into graphs that lie near the `views`."""
    rng = np.random.default_rng(0)
    start = rng.normal(scale=0.1, size=(2, 3, offered.shape[1]))
    theta = torch.tensor(start, requires_grad=True)
    scores = torch.tensor(np.zeros(len(views)), requires_grad=True)
    optimiser = torch.optim.Adam([theta, scores], lr=0.05)
    losses = []
    for _ in range(n_epochs + 1):
        w = theta.softmax(dim=-1)
        G = symmetrised(meta_paths(offered, w)[-1])
        T_c = torch.tensordot(scores.softmax(dim=0), G, dims=1)

        shared = torch.linalg.matrix_norm(T_c - views).mean()
        own = torch.linalg.matrix_norm(G[:, None] - views).mean()
        loss = shared + 0.3 * own
        losses.append(loss.item())

        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return T_c.detach().numpy(), losses, w.detach().numpy()


by_hand, losses, _ = train(members, offered=members)

# %% tags=["hide-input"]
assert np.allclose(T_c.numpy(), fitted.cluster_templates_[0]), "Step 3 is not the library's."
assert np.allclose(losses, fitted.loss_history_[0], rtol=1e-4), "The losses are not the library's."
assert np.allclose(by_hand, fitted.cluster_templates_[0], rtol=1e-3), "The templates differ."

colour = plots.colour("cMGI-Net")
fig, axes = plt.subplot_mosaic(
    [["loss", "views"], ["shares", "views"]], figsize=(7, 4.8), layout="constrained"
)
left, middle, right = axes["loss"], axes["views"], axes["shares"]
for c, style in enumerate(("-", "--", ":")):
    left.plot(fitted.loss_history_[c], style, color=colour, label=f"cluster {c + 1}")
left.set(xlabel="epoch $t$", ylabel="loss", title="Training")
left.legend()
fig.colorbar(middle.imshow(fitted.path_weights_[0].reshape(6, V), vmin=0, vmax=1), shrink=0.7)
middle.set_xticks(range(V), study.views, rotation=90)
middle.set_yticks(range(6), [f"channel {h}, step {p}" for h in (1, 2) for p in (1, 2, 3)])
middle.set(title="Cluster 1: views, $w_{pv}$")
shares = fitted.subject_weights_[labels == 0]
right.bar(range(1, len(shares) + 1), shares, color=colour)
right.axhline(1 / len(shares), color="0.5", linestyle=":")
right.set(xlabel="subject", ylabel="share", title=r"Cluster 1: subjects, $\pi_s$")
right.xaxis.get_major_locator().set_params(integer=True)
page.figure(
    fig,
    "cmginet-training",
    caption="**What is learned from the simulated subjects.** All weights start nearly equal; the dotted "
    "line among the bars marks equal shares.",
    alt="Three falling loss curves, a grid of view weights, and bars of unequal subject shares.",
)
if seed == 0:
    assert np.allclose([losses[0], losses[-1]], [31.7, 29.9], atol=0.1)
    assert (len(shares), (shares > 0.01).sum()) == (8, 5)
    assert np.isclose(fitted.path_weights_.max(axis=-1).mean(), 0.88, atol=0.01)

# %% [markdown]
# Our loss agrees with the library's at every epoch. In the first cluster it falls only a little,
# from 31.7 to 29.9.
#
# Training does make firm choices. At each step of a path, the favourite view has 88% of the weight
# on average, so the mixtures have become nearly plain meta-paths. And only 5 of the cluster's 8
# subjects keep a share above 1%.
#
# ## Step 5: average the clusters
#
# As in SCA, every cluster counts the same: $T = \frac1C \sum_c T_c$. The library call at the top of
# this chapter did all five steps.

# %%
T = fitted.cluster_templates_.mean(axis=0)

# %% tags=["hide-input"]
assert np.allclose(T, fitted.template_), "The clusters should count the same."

titled = {f"$T_{c + 1}$": fitted.cluster_templates_[c] for c in range(C)}
fig = plots.heatmaps(titled | {"Template $T$": T}, shared_scale=True, columns=2)
page.figure(
    fig,
    "cmginet-templates",
    caption="**The clusters' templates and their average.** The subjects are simulated.",
    alt="Four heat maps on one colour scale, all much alike.",
)

# %% [markdown]
# ## What the parameters do
#
# `max_epochs` and `learning_rate` set how far the scores move from equal weights. `penalty` is
# $\lambda$, `n_channels` the number of meta-paths, and `n_clusters` is $C$. We score each template by
# its mean distance to the views of held-out subjects, as a multiple of the mean network's.

# %%
mean_network = networks.mean(axis=(0, 3))
of_mean = distances_to(mean_network, held_out).mean()

settings = {
    "max_epochs": (1, 30, 300),
    "penalty": (0, 0.3, 3),
    "n_channels": (1, 2, 4),
    "n_clusters": (1, 3, 6),
}
rows = []
for name, values in settings.items():
    jobs = [(methods.CMGINet(**{name: value}), networks) for value in values]
    for value, template in zip(values, fit_templates(jobs), strict=True):
        distance = distances_to(template, held_out).mean()
        rows.append((name, str(value), distance / of_mean))
sweep = pd.DataFrame(rows, columns=["parameter", "value", "distance"])

fig, axes = plots.panels(2, 2, height=4.2, sharey=True)
line = {"x": "value", "y": "distance", "color": plots.colour("cMGI-Net")}
for ax, name in zip(axes.flat, settings, strict=True):
    sns.pointplot(sweep[sweep.parameter == name], linewidth=1.5, ax=ax, **line)
    ax.axhline(1, color=plots.colour("Mean"), linestyle=":")
    ax.set(xlabel=name, ylabel=None)
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
fig.supylabel("held-out distance / the mean's", fontsize="medium")
page.figure(
    fig,
    "cmginet-parameters",
    numbers=sweep,
    caption="**One parameter varied at a time.** The subjects are simulated. The dotted line is the mean network.",
    alt="Four panels of held-out distance against a parameter, all above the line of the mean network.",
)
if seed == 0:
    assert np.allclose([sweep.distance.min(), sweep.distance.max()], [1.06, 1.13], atol=0.01)
    assert np.ptp(sweep.distance[sweep.parameter != "max_epochs"]) < 0.005

# %% [markdown]
# No setting reaches the plain mean. Training takes the distance from 1.13 times the mean network's
# to 1.06 times, and the other three parameters make almost no difference. “Where it fails” shows
# why.
#
# ## Cost
#
# Each channel takes two products of $R \times R$ matrices per subject, and four more for the gradient,
# so an epoch is about $12 N R^3$ multiplications. That is linear in the subjects, but steep in the
# regions: ten times as many cost a thousand times as much. With one view the graphs never change, and
# the library computes them once. SIMLR's search for neighbours adds $N^2 V R^2$, also once.
# `device="cuda"` trains on a GPU, and `dtype="float32"` trades digits for speed.
#
# ## Where it fails
#
# In the graphs that meta-paths were made for, such as authors linked to papers, a node has few
# neighbours, and two steps lead somewhere particular. In a morphological network everything is joined
# to everything, so two steps lead nearly everywhere. Every row of $H$ is then an average of many rows of
# $Q_3$, and the template loses contrast: weak edges come out too strong, and strong ones too weak.
#
# Training saves what contrast it can. Mixing unlike views would blur the path further, so the weights
# tend to settle on a few views that resemble each other, and the rest hardly reach the template.

# %% tags=["hide-input"]
views = pd.DataFrame({"view": study.views})
for name, M in {"Mean": mean_network, "cMGI-Net": T}.items():
    views[name] = np.corrcoef(upper(M), upper(A.mean(axis=0)))[0, 1:]

fig, (left, right) = plots.panels(1, 2, height=3.2)
left.plot(upper(mean_network), upper(T), ".", color=colour, markersize=3)
left.axline((1, 1), slope=1, color="0.5", linestyle=":")
left.set(xlabel="edge of the mean network", ylabel="edge of cMGI-Net's template")
bars = views.melt("view", var_name="template", value_name="correlation")
palette = {name: plots.colour(name) for name in ("Mean", "cMGI-Net")}
sns.barplot(bars, x="view", y="correlation", hue="template", palette=palette, ax=right)
right.axhline(0, color="0.5", linewidth=0.8)
right.set(ylabel="correlation with\nthe view's mean", ylim=(-0.15, 1))
sns.move_legend(right, "lower center", bbox_to_anchor=(0.5, 1), ncols=2, title=None)
right.tick_params(axis="x", rotation=30)
page.figure(
    fig,
    "cmginet-contrast",
    numbers=views,
    caption="**What the paths lose.** Simulated subjects. Left: one point per edge; a template equal to the mean would lie on "
    "the dotted line. Right: how closely each template follows each view.",
    alt="A cloud of edges flatter than the diagonal, and correlations that differ widely between views.",
)
if seed == 0:
    kept = views.set_index("view")
    assert np.isclose(upper(T).std() / upper(mean_network).std(), 0.69, atol=0.01)
    assert np.allclose(kept["cMGI-Net"][["area", "volume"]], 0.96, atol=0.01)
    dropped = kept.loc[["thickness", "curvature"]]
    assert dropped["cMGI-Net"].abs().max() < 0.06 and dropped["Mean"].min() > 0.3

# %% [markdown]
# Both losses show here. The template's edges spread only 0.69 times as widely as the mean
# network's. And it follows area and volume closely, with correlations of 0.96, but has dropped
# thickness and curvature. Its correlations with those two are near zero, where the mean network's
# are above 0.3.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The five kernels, three clusters, two channels, 300 epochs, $\lambda = 0.3$ and the final average
# follow the survey. It does not give the model's equations, so this is our reading, and it may differ
# from the authors' model:
#
# - **Paths have three steps,** which is two layers of a Graph Transformer Network, with rows divided by
#   their degrees between the layers. A region with no edges keeps a row of zeros.
# - **Only views are mixed.** Graph Transformer Networks can also offer the identity matrix, which
#   allows shorter paths. Exercise 2 tries it.
# - **The last product is not normalised,** so the template is in the data's units and the loss compares
#   like with like. The survey's [released templates](replay.ipynb) for this method have entries near
#   $1/R$ instead.
# - **A subject's graph** is the symmetrised mean of the channels, as in the same group's MICNet. Its
#   diagonal is zeroed.
# - **The shares** are a softmax of one free score per subject, and start equal.
# - **The loss** is the form above: distances, not their squares, and equal weight for all views. So
#   views need a common scale, which `cbtlib.load` provides.
# - **Adam's learning rate is 0.05.** The scores of the views start with a standard deviation of 0.1,
#   since channels that start equal stay equal. The last epoch gives the template, and `fit` raises an
#   error if training has raised the loss by more than 1%.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** With one view, what is left to learn? And if that view is multiplied by 10,
# is the template multiplied by 1, 10 or 1,000?

# %% [markdown] tags=["solution"]
# The softmax of a single score is 1, so only the subjects' shares are learned. The factor is 10:
# $Q_1 Q_2$ grows 100 times, $D^{-1}$ takes that away, and $Q_3$ brings the 10.

# %% tags=["solution"]
model, thickness = methods.CMGINet(max_epochs=50), networks[..., 0]
one, tenfold = fit_templates([(model, thickness), (model, 10 * thickness)])
assert np.allclose(tenfold, 10 * one)

# %% [markdown]
# **Exercise 2 (change the method).** Offer the identity matrix as one more view, so that a step may
# stay where it is. Write `with_identity`, which puts it after each subject's views, multiplied by the
# number of regions less one, to give it about the same row sums as the others. Train the first cluster
# again, with the result as `offered`. What does its template become?


# %% tags=["solution"]
def with_identity(views):
    """The tensor (subjects, views, regions, regions), with one more view."""
    # BEGIN SOLUTION
    n_subjects, _, n_regions, _ = views.shape
    identity = (n_regions - 1) * torch.eye(n_regions)
    return torch.cat([views, identity.expand(n_subjects, 1, -1, -1)], dim=1)
    # END SOLUTION


# %% tags=["check"]
example = torch.arange(2.0 * 3 * 4 * 4).reshape(2, 3, 4, 4)
found = np.asarray(with_identity(example))
assert found.shape == (2, 4, 4, 4), "Give every subject one more view."
assert (found[:, :3] == example.numpy()).all(), "Keep the real views first."
assert not upper(found[:, 3]).any(), "The new view should join no two regions."
assert np.allclose(found[:, 3].sum(-1), 3), "Check the scale of the new view."

# %% [markdown] tags=["solution"]
# Each channel stays where it is for two of its three steps, so the template becomes a weighted
# mixture of the views, with no smoothing. The loss ends at 26.8 instead of 29.9, and the
# correlation with the cluster's plain mean rises from 0.77 to 0.93. Given the choice, the model
# prefers no meta-path at all.

# %% tags=["solution"]
shorter, new_losses, w = train(members, offered=with_identity(members))
stays = w[..., V] > 0.9  # (channels, steps)
plain = members.mean(dim=(0, 1)).numpy()
with_plain = np.corrcoef(upper(np.stack([plain, by_hand, shorter])))[0, 1:]
if seed == 0:
    assert (stays.sum(axis=1) == 2).all()
    assert np.isclose(new_losses[-1], 26.8, atol=0.1)
    assert np.allclose(with_plain, [0.77, 0.93], atol=0.01)

# %% [markdown]
# ## Summary and references
#
# cMGI-Net learns, per cluster, which views to chain and which subjects to count. It is the first method
# here to be trained on the distance to the data, but its paths smooth away much of a dense network.
# [DGN](dgn.ipynb) keeps the training and changes the model.
#
# The method is due to {cite:t}`demir2020`, and learned meta-paths to {cite:t}`yun2019`. We follow the
# description by {cite:t}`chaari2023`.
