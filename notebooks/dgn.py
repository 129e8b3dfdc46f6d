# %% [markdown]
# # DGN: a template from a graph network
#
# Most methods so far follow a recipe and hope that the result is central. [cMGI-Net](cmginet.ipynb) is
# trained to be central, but it can only smooth the networks that it is given. The *deep graph
# normaliser* {cite:p}`gurbuz2020` builds new ones. It trains a small neural network to turn any one
# subject into a network that lies close to the *other* subjects, and takes the median of the results.
#
# **After this chapter you can**
#
# - write an edge-conditioned layer in NumPy;
# - say what DGN minimises, and how to stop its training without looking at test subjects;
# - predict which networks DGN cannot represent, however long it trains.
#
# Allow 60 minutes. You need [multigraphs](networks.ipynb) and the idea of gradient descent, but no
# deep learning.

# %% tags=["parameters"]
seed = 0

# %%
import numpy as np
import pandas as pd

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import distances_to, upper

study = cbtlib.simulate(n_subjects=(64, 0), random_state=seed)
networks, held_out = study.networks[:24], study.networks[24:]
N, R, _, V = networks.shape

fitted = methods.DGN().fit(networks)  # we borrow its trained weights, and redo the rest by hand

# %% [markdown]
# ## The method in outline

# %% tags=["hide-input"]
z = fitted.embeddings_[:3]
fig = plots.diagram(
    [
        ("Views $A_{sv}$", np.moveaxis(networks[0], -1, 0)),
        ("Embeddings $z_s$", z - z.mean(axis=1, keepdims=True)),
        ("Subject templates $T_s$", np.abs(z[:, :, None] - z[:, None]).sum(axis=-1)),
        ("Template $T$", fitted.template_),
    ],
    arrows=["1. three\nlayers", "2. distances,\n3. train", "4. median"],
)
page.figure(
    fig,
    "dgn-steps",
    numbers=pd.DataFrame(fitted.template_, study.regions, study.regions),
    caption="**The steps of DGN.** The subjects are simulated. One set of weights serves every subject.",
    alt="A subject's views become five numbers per region, then a matrix; the matrices' median is the template.",
)

# %% [markdown]
# ## Step 1: give every region five numbers
#
# Each edge of subject $s$ carries a vector of $V$ weights. We divide view $v$ by its mean weight
# $\mu_v$, so that units do not matter:
#
# $$e_s(i,j) = \left(\frac{A_{s1}(i,j)}{\mu_1}, \dots, \frac{A_{sV}(i,j)}{\mu_V}\right).$$
#
# Each region $i$ holds a row vector of *features* $x(i)$, whose entries are called *channels*. At the
# start it is the single number 1. An *edge-conditioned layer* {cite:p}`simonovsky2017` updates it in
# two moves. First every edge gets its own matrix, the *filter*, with a row per input channel and a
# column per output channel:
#
# $$\Theta(i,j) = \operatorname{relu}\Big(B + \sum_v e_s(i,j)_v \, W_v\Big),$$
#
# where $\operatorname{relu}(a) = \max(a, 0)$, entry by entry. Then every region $j$ sends its
# features through that filter as a *message*, and region $i$ averages what it receives:
#
# $$m(i) = \frac1R \sum_{j=1}^R x(j) \, \Theta(i,j),$$
#
# $$x'(i) = \operatorname{relu}\big(m(i) + x(i) \, U + b\big).$$
#
# The sum includes $j = i$, an edge of weight zero. The matrices $W_v$, $B$ and $U$ and the vector $b$
# are learned, and are the same for all edges and subjects. Three such layers take the number of
# channels from 1 to 36, 24 and 5. The last features, times a fixed *gain* that puts them in the data's
# units, are the region's *embedding* $z_s(i)$.

# %%
mu = networks.sum(axis=(0, 1, 2)) / (N * R * (R - 1))


def layer(x, edges, number):
    """Features (regions, inputs) and edges (regions, regions, views) to (regions, outputs)."""
    names = ("nn.0.weight", "nn.0.bias", "lin.weight", "bias")  # torch's names for W, B, U and b
    W, B, U, b = (fitted.weights_[f"layers.{number}.{name}"] for name in names)
    filters = np.maximum(edges @ W.T + B, 0).reshape(R, R, x.shape[1], -1)
    messages = np.einsum("jc,ijco->io", x, filters) / R
    return np.maximum(messages + x @ U.T + b, 0)


features = [np.ones((R, 1))]
for number in range(3):
    features.append(layer(features[-1], networks[0] / mu, number))

assert np.allclose(fitted.gain_ * features[3], fitted.embeddings_[0]), "The layers differ."
page.say(
    "These few lines give the same embedding of the first subject as the library. The three layers "
    f"have {sum(w.size for w in fitted.weights_.values()):,} weights, whatever the number of regions."
)

# %% tags=["hide-input"]
fig, axes = plots.panels(1, 3, height=5.8, width_ratios=[3, 2.2, 1], sharey=True)
for number, (ax, x) in enumerate(zip(axes, features[1:], strict=True), start=1):
    spread = np.ptp(x, axis=0)
    image = ax.imshow((x - x.min(axis=0)) / np.where(spread > 0, spread, 1), aspect="auto")
    ax.set(title=f"Layer {number}", xlabel="channel")
    ax.set_xticks([0, x.shape[1] - 1], [1, x.shape[1]])
axes[0].set_yticks(range(R), study.regions, fontsize=9)
fig.colorbar(
    image, ax=axes, shrink=0.6, aspect=30, label="from a channel's least (0) to its greatest (1)"
)
page.figure(
    fig,
    "dgn-features",
    caption="**The features of one simulated subject.** All regions start equal, so every difference "
    "between rows comes from their edges. A column that is dark throughout is a channel closed by relu.",
    alt="Three heat maps of regions against 36, 24 and 5 channels. A few regions stand out in many channels.",
)

# %% [markdown]
# ## Step 2: turn the embeddings into a network
#
# A morphological edge is the absolute difference between two regions' attributes. DGN builds its
# edges the same way, from five learned attributes:
#
# $$T_s(i,j) = \sum_{k=1}^{5} \big\lvert z_s(i)_k - z_s(j)_k \big\rvert .$$
#
# This *subject template* is symmetric and non-negative, with a zero diagonal, whatever the weights.


# %%
def subject_templates(z):
    """(subjects, regions, channels) to (subjects, regions, regions)."""
    return np.abs(z[:, :, None] - z[:, None]).sum(axis=-1)


T_s = subject_templates(fitted.embeddings_)

# %% [markdown]
# ## Step 3: train against other subjects
#
# If $T_s$ were scored against subject $s$, the network would learn to copy its input. So in each
# *epoch* every subject gets a fresh random sample $\mathcal S_s$ of 10 training subjects, and is
# scored against all their views:
#
# $$L = \frac1N \sum_s \sum_{s' \in \mathcal S_s} \sum_v \frac{\lVert T_s - A_{s'v} \rVert_F}{\mu_v}.$$
#
# Dividing by $\mu_v$ keeps a view with large weights from taking over. The gradient of this *loss*
# comes from automatic differentiation. Then *Adam*, a form of gradient descent that moves each weight
# by about the learning rate or less, takes one step. When the sample is everyone, nothing in $L$ is
# random and we can check it:

# %%
everyone = methods.DGN(n_samples=N, max_epochs=5).fit(networks)
L = np.mean(
    [(distances_to(T, networks) / mu).sum() for T in subject_templates(everyone.embeddings_)]
)

assert np.isclose(L, everyone.loss_history_[everyone.best_epoch_]), "The losses differ."
page.say(f"The loss by hand is {L:,.0f}, and so is the library's.")

# %% [markdown]
# ## Step 4: take the median
#
# The subject templates still differ a little. The template is their median, edge by edge:
#
# $$T(i,j) = \operatorname{median}_s \, T_s(i,j).$$

# %%
T = np.median(T_s, axis=0)
assert np.allclose(T, fitted.template_), "This is no longer the library's template."

mean_network = networks.mean(axis=(0, 3))
own = networks.mean(axis=3)  # each subject's views, averaged
page.figure(
    plots.heatmaps(
        {"Subject 1": own[0], "Subject 2": own[1]}
        | {"Mean network": mean_network, "$T_1$": T_s[0], "$T_2$": T_s[1], "Template $T$": T},
        shared_scale=True,
    ),
    "dgn-templates",
    caption="**Subjects before and after DGN.** Above: two simulated subjects, each as the mean of its views, and the mean of all. Below: what DGN makes of each, and "
    "the median over all.",
    alt="Six heat maps. The two subject templates resemble each other and the final template.",
)
before, after = (np.linalg.norm(M - M.mean(axis=0), axis=(1, 2)).mean() for M in (own, T_s))
assert after < before, "With these settings DGN does not draw the subjects together."
page.say(
    f"The subjects lie at an average distance of {before:.1f} from their mean, and their templates "
    f"at {after:.1f} from theirs. That pull towards the centre is the *normalising* in DGN's name."
)

# %% [markdown]
# ## The library call, and when it stops
#
# `methods.DGN().fit(networks)` ran all four steps. Every fifth epoch it built $T$ and measured its
# distance to the training subjects, with the views weighted as in $L$. It stopped when 25 epochs had
# not lowered that distance by 0.5%, and kept the best $T$. The held-out subjects below played no part.


# %%
def relative_distance(template, subjects=held_out, reference=mean_network):
    """Mean distance to the subjects' views, as a multiple of the mean network's."""
    return distances_to(template, subjects).mean() / distances_to(reference, subjects).mean()


# %% tags=["hide-input"]
colour = plots.colour("DGN")
course = pd.DataFrame(
    {
        "epoch": fitted.checkpoints_,
        "loss": fitted.loss_history_[fitted.checkpoints_],
        "training": [relative_distance(T_t, networks) for T_t in fitted.template_history_],
        "held out": [relative_distance(T_t) for T_t in fitted.template_history_],
    }
)
fig, (left, right) = plots.panels(1, 2)
left.plot(course.epoch, course.loss, "o-", color=colour, markersize=3)
left.set(xlabel="epoch $t$", ylabel="loss $L$")
right.plot(course.epoch, course.training, color=colour, label="training subjects")
right.plot(course.epoch, course["held out"], "--", color=colour, label="held-out subjects")
right.axhline(1, color=plots.colour("Mean"), linestyle=":", label="mean network")
right.set(xlabel="epoch $t$", ylabel="distance of $T$ / that of the mean")
right.legend()
page.figure(
    fig,
    "dgn-training",
    numbers=course,
    caption="**Training on simulated subjects.** The two curves on the right level off together, which "
    "is why the training subjects are enough to decide when to stop.",
    alt="The loss and the template's distance fall steeply in the first epochs, then level off.",
)
page.say(
    f"Training stopped after {fitted.n_epochs_} epochs. On held-out subjects the template's distance "
    f"is {relative_distance(T):.2f} times the mean network's, and the "
    "[geometric median's](baselines.ipynb) is "
    f"{relative_distance(methods.GeometricMedian().fit(networks).template_):.2f} times."
)

# %%
page.stepper(
    fitted.template_history_,
    [f"epoch {t}" for t in fitted.checkpoints_],
    study.regions,
    "dgn-epochs",
    caption="**The simulated subjects' template during training.** Move the slider, and point at "
    "a cell to see its regions. Which regions stand out before any training, and why?",
)

# %% tags=["hide-input"]
first = fitted.template_history_[0]
start, end = np.corrcoef([upper(mean_network), upper(first), upper(T)])[0, 1:]
brightest, strongest = (set(M.sum(axis=1).argsort()[-5:]) for M in (first, mean_network))
page.say(
    f"Of the five brightest rows at epoch 0, {len(brightest & strongest)} are among the five regions "
    "with the largest summed weight in the mean network. Even a random filter responds to the size of "
    "an edge, so a region with large edges gets unusual features and lies far from the rest. In a "
    "morphological network that is the right answer: its edges are large because it is unusual. So the "
    f"untrained template already correlates at {start:.2f} with the mean network, and training takes "
    f"that to {end:.2f}."
)

# %% [markdown]
# ## What the parameters do
#
# `n_samples` is the size of each $\mathcal S_s$. A smaller sample makes the gradient noisier, but
# every subject draws its own, so much of the noise averages out. `learning_rate` is the length of
# Adam's steps. Steps that are far too long close every channel for good, and `fit` raises an error.
# `patience` and `tol` are the 25 epochs and the 0.5% above, and `max_epochs` is a cap.
# `random_state` sets the initial weights and the samples.

# %% tags=["hide-input"]
sweeps = {"n_samples": (1, 10, N), "learning_rate": (5e-5, 5e-4, 2e-3), "random_state": (0, 1, 2)}
defaults, rows = fitted.get_params(), []
fig, axes = plots.panels(3, 1, height=6, sharex=True, sharey=True)
for ax, (name, values) in zip(axes, sweeps.items(), strict=True):
    for value, style in zip(values, (":", "-", "--"), strict=True):
        try:
            run = fitted if value == defaults[name] else methods.DGN(**{name: value}).fit(networks)
        except (
            ValueError
        ) as error:  # With some seeds, the longest steps never improve on the start.
            print(f"{name}={value}: {error}")
            continue
        curve = [relative_distance(T_t) for T_t in run.template_history_]
        ax.plot(run.checkpoints_, curve, style, color=colour, label=f"{value:g}")
        rows += [(name, value, *point) for point in zip(run.checkpoints_, curve, strict=True)]
    ax.axhline(1, color=plots.colour("Mean"), linewidth=0.8)
    ax.legend(title=name, ncols=3)
axes[1].set(ylabel="held-out distance / that of the mean", ylim=(0.95, 1.7))
axes[2].set(xlabel="epoch $t$")
page.figure(
    fig,
    "dgn-parameters",
    numbers=pd.DataFrame(rows, columns=["parameter", "value", "epoch", "distance"]),
    caption="**One parameter varied at a time.** The subjects are simulated. Each curve ends where training "
    "stopped, and the grey line is the mean network.",
    alt="Held-out distance against epoch for three sample sizes, three learning rates and three seeds.",
)

# %% [markdown]
# ## Cost
#
# The filters are the cost: $36 + 36 \cdot 24 + 24 \cdot 5 = 1020$ entries per edge. With the gradient,
# an epoch takes up to $3000 \, V N R^2$ multiplications, so it is linear in the subjects. Our
# `layer` above stores all the filters, as does its twin in torch, `dgn_model.Layer`,
# which `device="cuda"` runs on a GPU. On the CPU a compiled kernel takes its place, and never stores
# them: it computes an entry, uses it and drops it, and skips the channels that a ReLU has closed.
# `dtype="float32"` trades digits for speed.
#
# ## Where it fails
#
# DGN never learns *which* region is which. It knows a region only by its edges, so two regions whose
# edges look alike get the same embedding, and the edge between them is zero. Take twelve regions of
# thickness $0, 1, \dots, 11$ in every subject. The thinnest and the thickest are mirror images: each
# has edges of weight $1, 2, \dots, 11$.

# %%
thickness = np.arange(12.0)
ladder = np.abs(thickness[:, None] - thickness)
mirrored = methods.DGN().fit(np.stack([ladder] * 8)).template_.round(8)
assert not mirrored[::-1].diagonal().any(), "These regions are no longer mirror images."

page.figure(
    plots.heatmaps({"Every subject": ladder, "DGN's template": mirrored}, shared_scale=True),
    "dgn-mirror",
    caption="**Mirror images look the same to DGN.** A constructed population of identical subjects. The strongest edge, in the corner, "
    "becomes zero, as does every edge between mirror images.",
    alt="A matrix that brightens towards its corners, and a template that is zero along the diagonal joining those corners.",
)
one_view = methods.DGN().fit(networks[..., :1]).template_
alone = relative_distance(one_view, held_out[..., :1], networks[..., 0].mean(axis=0))
assert alone > relative_distance(T), "With these settings one view is no harder than several."
page.say(
    "Real regions are never exact mirror images, but with one view they are hard to tell apart. On "
    f"the simulated thickness view alone, DGN's held-out distance is {alone:.2f} times the mean "
    f"network's, against {relative_distance(T):.2f} with all {V} views."
)

# %% [markdown]
# <div class="admonition note">
# <p class="title">Choices</p>
#
# The layer sizes, the sample of 10, the learning rate and the median follow the survey. The filter,
# the mean over all $R$ regions, $U$ and $b$, the view weights and the single step per epoch follow
# the authors' code. We depart from that code in these ways:
#
# - **Stopping.** The released code trains for 100 epochs by default, and picks its epoch by the
#   distance to the test fold. We stop on a plateau within the training subjects. The count starts
#   after the first 25 epochs, when Adam may still overshoot.
# - **Units.** Each view is divided by $\mu_v$ on the way in, and the gain scales the output. The gain
#   is set once, so that the first template has half the harmonic mean of the $\mu_v$ as its mean weight.
#   The authors' view weights are $1/\mu_v$ times a constant, which does not change Adam's steps.
# - **Initial weights.** Those of layers 2 and 3 are 0.03 times torch's default, so that the same
#   learning rate reshapes them in fewer epochs. The biases $b$ are set from the training data: a
#   channel of layers 1 and 2 opens above its mean in the median subject, and those of layer 3 start
#   open everywhere.
# - **Precision.** We compute in double precision, and round each gradient to eight significant bits.
#   Without that, training magnifies the last-digit differences between processors until they show in
#   the template.
# - **Small or featureless input.** With fewer than 10 subjects the sample is everyone. If no region
#   can be told from another, or if 25 epochs or more do not improve on the untrained template, `fit`
#   raises an error.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (predict).** Multiply every view by 1,000. What happens to the template? Now multiply
# only the last view by 1,000. Will DGN's template grow as the mean network does?

# %% tags=["solution"]
assert np.allclose(methods.DGN().fit(1000 * networks).template_, 1000 * T), "Units matter here."

uneven = networks * [1, 1, 1, 1000]
growth = methods.DGN().fit(uneven).template_.mean() / T.mean()
assert growth < 2, "With these settings the large view takes over."
page.say(
    "With every view scaled, the template is 1,000 times the old one. With one view scaled, the mean "
    f"network grows {uneven.mean() / networks.mean():.0f} times and DGN's template {growth:.2f} times. "
    "A distance pulls with the same force however far away its target is, and the weight $1/\\mu_v$ "
    "makes that view's pull 1,000 times weaker. It is still an input, but hardly a target."
)

# %% [markdown]
# **Exercise 2 (prove, then check).** Show that every $T_s$ obeys the triangle inequality,
# $T_s(i,k) \le T_s(i,j) + T_s(j,k)$, and write a function that tests it. Why does that suit
# morphological networks? Could DGN fit a network of fibre counts in which regions 1 and 3 are strongly
# joined, and neither is joined to 2?


# %% tags=["solution"]
def obeys_triangles(M):
    """Whether every three regions of the network M obey the inequality, to within 1e-9."""
    # BEGIN SOLUTION
    return (M[:, None, :] <= M[:, :, None] + M[None, :, :] + 1e-9).all()
    # END SOLUTION


# %% tags=["check"]
fibres = np.array([[0, 0, 9], [0, 0, 0], [9, 0, 0]])
assert obeys_triangles(ladder), "A detour that is exactly as long as the edge is allowed."
assert all(map(obeys_triangles, T_s)), "Every subject template should pass. Allow for rounding."
assert not any(obeys_triangles(np.roll(fibres, k, axis=(0, 1))) for k in range(3)), (
    "The fibre network should fail, however its regions are numbered."
)

# %% tags=["solution"]
page.say(
    "Each term obeys $|a - c| \\le |a - b| + |b - c|$, and so does their sum. A morphological network is "
    "one such term. The fibre network would need $9 \\le 0 + 0$, so no $T_s$ can equal it. "
    "[Structural networks](structural.ipynb) shows what that costs on real connectomes."
)

# %% [markdown]
# **Exercise 3 (change the method).** Replace the median of step 4 by the mean. Then skip step 4: find
# the `relative_distance` of each single $T_s$, and average those. How much of DGN's result is due to
# the network, and how much to pooling the subjects?

# %% tags=["solution"]
by_mean = T_s.mean(axis=0)  # SOLUTION
single = np.mean([relative_distance(M) for M in T_s])  # SOLUTION

# %% tags=["check"]
assert np.shape(by_mean) == (R, R), "`by_mean` should be one template."
assert np.allclose((T_s - by_mean).sum(axis=0), 0), "`by_mean` is not the subject templates' mean."
assert np.ndim(single) == 0, "`single` should be one number."
assert np.isclose(N * single, sum(map(relative_distance, T_s))), (
    "Score each subject's template on its own first, and average afterwards."
)

# %% tags=["solution"]
untrained = np.mean([relative_distance(M) for M in own])
assert relative_distance(T) < single < untrained, (
    "With these settings the distance does not fall twice."
)
page.say(
    "As multiples of the mean network's held-out distance: one subject's mean of views scores "
    f"{untrained:.2f} on average, and its $T_s$ {single:.2f}. The mean of all the $T_s$ scores "
    f"{relative_distance(by_mean):.2f} and their median {relative_distance(T):.2f}. The first "
    "fall is the network's doing, and the second comes from pooling subjects."
)

# %% [markdown]
# ## Summary and references
#
# DGN embeds regions by passing messages along the edges, rebuilds a network from the embeddings, and
# trains it to lie near other subjects. Its loss is nearly the [centeredness](centeredness.ipynb) that
# the survey scores, so it should do well there. The next chapter's [baselines](baselines.ipynb) show how
# well anything can do, and [MGN-Net](later_methods.ipynb) adds a term to the loss.
#
# The method is due to {cite:t}`gurbuz2020`, and its layer to {cite:t}`simonovsky2017`. The settings
# are those of {cite:t}`chaari2023`.
