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
# - build and train the whole network with torch-geometric;
# - say what DGN minimises, and how to stop its training without looking at test subjects;
# - predict which networks DGN cannot represent, however long it trains.
#
# Allow 75 minutes. You need [multigraphs](networks.ipynb) and the idea of gradient descent, but no
# deep learning.

# %% tags=["parameters"]
seed = 0  # the numbers in the text are for this seed

# %%
import numpy as np
import pandas as pd
import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import NNConv

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import distances_to, mean_weights, upper, views_first
from cbtlib.evaluation import fit_templates

study = cbtlib.simulate(n_subjects=(64, 0), random_state=seed)
networks, held_out = study.networks[:24], study.networks[24:]
N, R, _, V = networks.shape

# We borrow the library's trained weights, and redo each step by hand.
fitted = methods.DGN().fit(networks)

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
mu = mean_weights(networks)


def layer(x, edges, number):
    """From features (regions, inputs) to features (regions, outputs)."""
    names = ("nn.0.weight", "nn.0.bias", "lin.weight", "bias")  # torch's names
    W, B, U, b = (fitted.weights_[f"layers.{number}.{name}"] for name in names)
    filters = np.maximum(edges @ W.T + B, 0).reshape(R, R, x.shape[1], -1)
    messages = np.einsum("jc,ijco->io", x, filters) / R
    return np.maximum(messages + x @ U.T + b, 0)


features = [np.ones((R, 1))]
for number in range(3):
    features.append(layer(features[-1], networks[0] / mu, number))

# %% [markdown]
# These few lines give the first subject the same embedding as the library does. The three layers
# have 6,185 weights, whatever the number of regions.

# %% tags=["hide-input"]
assert np.allclose(fitted.gain_ * features[3], fitted.embeddings_[0]), "The layers differ."
assert sum(weights.size for weights in fitted.weights_.values()) == 6185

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
    return abs(z[:, :, None] - z[:, None]).sum(axis=-1)  # for NumPy or torch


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
# by about the learning rate or less, takes one step.
#
# ### The network in torch-geometric
#
# DGN's authors wrote it with [torch-geometric](https://pytorch-geometric.readthedocs.io), the usual
# library for graph networks, and so will we. There a graph is a `Data` object with three parts. `x` has
# a row of features for each node. `edge_index` lists the edges in two rows, with the nodes that they
# start from above the nodes that they reach. `edge_attr` has a row of weights for each edge. Our graphs
# have all $R^2$ edges, the loops included.


# %%
def as_graph(subject, mu):
    """One subject's (regions, regions, views) array as a graph."""
    source, target = np.indices((R, R)).reshape(2, -1)
    return Data(
        x=torch.ones(R, 1, dtype=torch.float64),
        edge_index=torch.tensor(np.stack([source, target])),
        edge_attr=torch.tensor(subject[source, target] / mu),
    )


as_graph(networks[0], mu)

# %% [markdown]
# The edge-conditioned layer is called `NNConv`. We give it the small network that turns an edge's
# weights into its filter, and it passes the messages. A `Batch` joins many graphs into one with no edges
# between them, so that one call handles all the subjects.


# %%
class GraphNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList()
        for inputs, outputs in [(1, 36), (36, 24), (24, 5)]:
            filters = nn.Sequential(nn.Linear(V, inputs * outputs), nn.ReLU())
            self.layers.append(NNConv(inputs, outputs, filters, aggr="mean"))

    def forward(self, batch):
        """The last features, as (subjects, regions, channels)."""
        x = batch.x
        for conv in self.layers:
            x = conv(x, batch.edge_index, batch.edge_attr).relu()
        return x.reshape(batch.num_graphs, R, -1)


def network_from(dgn):
    """A GraphNetwork with the weights of a fitted `methods.DGN`."""
    weights = {name: torch.tensor(w) for name, w in dgn.weights_.items()}
    network = GraphNetwork().double()
    network.load_state_dict(weights)
    return network


batch = Batch.from_data_list([as_graph(each, mu) for each in networks[:3]])
embeddings = fitted.gain_ * network_from(fitted)(batch).detach().numpy()
np.allclose(embeddings, fitted.embeddings_[:3])  # the same as the library's?

# %% [markdown]
# ### Training it
#
# Each epoch embeds all the subjects, builds their templates, scores each against its sample, and takes
# one step.


# %%
def train(network, gain, subjects, n_epochs):
    """Train `network`. Return the losses, and the last subject templates."""
    mu = mean_weights(subjects)
    batch = Batch.from_data_list([as_graph(each, mu) for each in subjects])
    views = torch.tensor(views_first(subjects))
    # The last bias cancels in T_s, so its gradient is only rounding error.
    # Adam would magnify that, but it damps gradients that are far below eps.
    optimiser = torch.optim.Adam(network.parameters(), lr=0.0005, eps=0.001)
    rng, n = np.random.default_rng(seed), len(subjects)
    losses = []
    for _ in range(n_epochs + 1):
        templates = subject_templates(gain * network(batch))

        samples = [rng.choice(n, 10, replace=False) for _ in range(n)]
        targets = views[np.array(samples)]  # (subjects, 10, views, R, R)
        distances = torch.linalg.matrix_norm(templates[:, None, None] - targets)
        loss = (distances / torch.tensor(mu)).sum() / n
        losses.append(loss.item())

        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return np.array(losses), templates.detach().numpy()


# %% [markdown]
# To compare this with the library, we take chance out of both. We train on just ten subjects, so that
# every sample holds them all. And we start from the library's initial weights, which a fit with a
# negligible learning rate hands back unchanged.

# %%
ten = networks[:10]
untrained = methods.DGN(max_epochs=1, learning_rate=1e-14).fit(ten)
losses, trained = train(network_from(untrained), untrained.gain_, ten, 20)

library = methods.DGN(max_epochs=20).fit(ten)

# %% tags=["hide-input"]
assert np.allclose(embeddings, fitted.embeddings_[:3]), "NNConv's layers differ from the library's."
assert np.isclose(losses[0], library.loss_history_[0]), "The two start from different losses."

colour = plots.colour("DGN")
both = pd.DataFrame(
    {"epoch": range(21), "torch-geometric": losses, "cbtlib": library.loss_history_}
)
fig, ax = plots.panels(width=4.5)
ax.plot(both.epoch, both.cbtlib, color=colour, label="cbtlib")
ax.plot(both.epoch, losses, "o", color="black", fillstyle="none", label="torch-geometric")
ax.set(xlabel="epoch $t$", ylabel="loss $L$", xticks=range(0, 21, 5))
ax.legend()
page.figure(
    fig,
    "dgn-torch-geometric",
    numbers=both,
    caption="**The same training, twice.** Ten simulated subjects, and the same initial weights.",
    alt="A falling loss curve, with a circle on it at every epoch.",
)
ours, theirs = np.median(trained, axis=0), library.template_history_[-1]
if seed == 0:
    assert np.allclose(losses, library.loss_history_, rtol=0.001)
    assert np.corrcoef(upper(ours), upper(theirs))[0, 1] > 0.999

# %% [markdown]
# The two losses agree to within 0.1% at every epoch, and the templates that they lead to correlate
# above 0.999. They are not quite equal because the library rounds its gradients, as the box of
# choices explains, where we raised Adam's `eps`. The rest of the book uses the library, which is many times faster; see “Cost”.
#
# ## Step 4: take the median
#
# The subject templates still differ a little. The template is their median, edge by edge:
#
# $$T(i,j) = \operatorname{median}_s \, T_s(i,j).$$

# %%
T = np.median(T_s, axis=0)

mean_network = networks.mean(axis=(0, 3))
own = networks.mean(axis=3)  # each subject's views, averaged

# %% tags=["hide-input"]
assert np.allclose(T, fitted.template_), "This is no longer the library's template."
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
if seed == 0:
    assert np.allclose([before, after], [5.9, 4.5], atol=0.15)

# %% [markdown]
# DGN draws the subjects together. They lie at an average distance of 5.9 from their mean, and their
# templates at 4.5 from theirs. That pull towards the centre is the *normalising* in DGN's name.
#
# ## The library call, and when it stops
#
# `methods.DGN().fit(networks)` ran all four steps. Every fifth epoch it built $T$ and measured its
# distance to the training subjects, with the views weighted as in $L$. It stopped when 25 epochs had
# not lowered that distance by 0.5%, and kept the best $T$. The held-out subjects below played no part.


# %%
def relative_distance(template, subjects=held_out, reference=mean_network):
    """Mean distance to the subjects, as a multiple of the mean network's."""
    distance = distances_to(template, subjects).mean()
    return distance / distances_to(reference, subjects).mean()


# %% tags=["hide-input"]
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
if seed == 0:
    floor = relative_distance(methods.GeometricMedian().fit(networks).template_)
    assert fitted.n_epochs_ == 60
    assert np.allclose([relative_distance(T), floor], [0.99, 0.98], atol=0.005)

# %% [markdown]
# Training stopped after 60 epochs. On held-out subjects the template is then slightly nearer than
# the mean network, at 0.99 times its distance. The [geometric median](baselines.ipynb) is nearer
# still, at 0.98.

# %% tags=["hide-input"]
page.stepper(
    fitted.template_history_,
    [f"epoch {t}" for t in fitted.checkpoints_],
    study.regions,
    "dgn-epochs",
    caption="**The simulated subjects' template during training.** Move the slider, and point at "
    "a cell to see its regions. Which regions stand out before any training, and why?",
)

first = fitted.template_history_[0]
start, end = np.corrcoef([upper(mean_network), upper(first), upper(T)])[0, 1:]
brightest, strongest = (set(M.sum(axis=1).argsort()[-5:]) for M in (first, mean_network))
if seed == 0:
    assert len(brightest & strongest) == 4
    assert np.allclose([start, end], [0.74, 0.91], atol=0.015)

# %% [markdown]
# The untrained template already correlates at 0.74 with the mean network, and training takes that
# to 0.91. Four of its five brightest rows are among the five regions with the largest edges. That
# is because even a random filter responds to the size of an edge, so a region with large edges gets
# unusual features and lies far from the rest. In a morphological network this is the right answer:
# a region's edges are large because it is unusual.
#
# ## What the parameters do
#
# `n_samples` is the size of each $\mathcal S_s$. A smaller sample makes the gradient noisier, but
# every subject draws its own, so much of the noise averages out. `learning_rate` is the length of
# Adam's steps. A channel whose input to relu is negative for every region is *closed*: it outputs zero,
# gets no gradient, and never recovers. Steps that are far too long close every channel, and `fit` raises an error.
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
        except ValueError as error:
            # With some seeds, the longest steps never improve on the start.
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
# an epoch takes up to $3000 \, V N R^2$ multiplications, so it is linear in the subjects. Our `layer`
# and `NNConv` both store all the filters, and that is where their time goes. On the CPU the library
# uses compiled code that never stores them: it computes an entry, uses it and drops it, and skips the
# channels that a ReLU has closed. With `device="cuda"` it runs plain torch on a GPU.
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
(mirrored,) = fit_templates([(methods.DGN(), np.stack([ladder] * 8))])

# %% tags=["hide-input"]
mirrored = mirrored.round(8)
assert not mirrored[::-1].diagonal().any(), "These regions are no longer mirror images."

page.figure(
    plots.heatmaps({"Every subject": ladder, "DGN's template": mirrored}, shared_scale=True),
    "dgn-mirror",
    caption="**Mirror images look the same to DGN.** A constructed population of identical subjects. The strongest edge, in the corner, "
    "becomes zero, as does every edge between mirror images.",
    alt="A matrix that brightens towards its corners, and a template that is zero along the diagonal joining those corners.",
)
(one_view,) = fit_templates([(methods.DGN(), networks[..., :1])])
alone = relative_distance(one_view, held_out[..., :1], networks[..., 0].mean(axis=0))
if seed == 0:
    assert np.isclose(alone, 1.29, atol=0.02)

# %% [markdown]
# Real regions are never exact mirror images, but with one view they are hard to tell apart. On the
# simulated thickness view alone, DGN's held-out distance is 1.29 times the mean network's, against
# 0.99 with all four views.
#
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
#   is set once, before training, so that the first template's edges are about half as large as the
#   data's: their mean is half the harmonic mean of the $\mu_v$. The authors weigh the views by
#   $1/\mu_v$ times a constant, which does not change Adam's steps.
# - **Small initial weights.** The random weights of layers 2 and 3 start at 0.03 times torch's usual
#   size. Adam moves a weight by about the same amount whatever its size, so small weights are
#   reshaped in fewer epochs.
# - **Initial biases.** Filters are never negative, so with $b = 0$ most channels would rise and fall
#   together, and some would be closed from the start. We therefore set $b$ from the training data. In
#   layers 1 and 2, it subtracts a typical subject's mean of that channel, so that relu lets the regions
#   above the mean through and stops those below. In layer 3, it lifts every value above zero, so that
#   all five numbers of the embedding are in use.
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

# %% [markdown] tags=["solution"]
# With every view scaled, the template is 1,000 times the old one. With one view scaled, the mean
# network grows about 250 times, and DGN's template hardly changes in size. A distance pulls with
# the same force however far away its target is, and the weight $1/\mu_v$ makes that view's pull
# 1,000 times weaker. The view is still an input, but hardly a target.

# %% tags=["solution"]
uneven = networks * [1, 1, 1, 1000]
jobs = [(methods.DGN(), 1000 * networks), (methods.DGN(), uneven)]
all_scaled, one_scaled = fit_templates(jobs)

assert np.allclose(all_scaled, 1000 * T)
if seed == 0:
    assert np.isclose(uneven.mean() / networks.mean(), 250, rtol=0.05)
    assert np.isclose(one_scaled.mean() / T.mean(), 1, atol=0.1)

# %% [markdown]
# **Exercise 2 (prove, then check).** Show that every $T_s$ obeys the triangle inequality,
# $T_s(i,k) \le T_s(i,j) + T_s(j,k)$, and write `obeys_triangles`, which tests that for every three
# regions of a network, to within $10^{-9}$. Why does that suit
# morphological networks? Could DGN fit a network of fibre counts in which regions 1 and 3 are strongly
# joined, and neither is joined to 2?


# %% tags=["solution"]
def obeys_triangles(M):
    """Whether every three regions of the network M obey the inequality."""
    # BEGIN SOLUTION
    return (M[:, None, :] <= M[:, :, None] + M[None, :, :] + 1e-9).all()
    # END SOLUTION


# %% tags=["check"]
fibres = np.array([[0, 0, 9], [0, 0, 0], [9, 0, 0]])
assert obeys_triangles(ladder), "A detour that is exactly as long as the edge is allowed."
assert obeys_triangles(0.1 * ladder), "Allow for rounding."
assert not any(obeys_triangles(np.roll(fibres, k, axis=(0, 1))) for k in range(3)), (
    "The fibre network should fail, however its regions are numbered."
)

# %% [markdown] tags=["solution"]
# Each of the five terms obeys $|a - c| \le |a - b| + |b - c|$, and so does their sum. A
# morphological network is one such term. The fibre network would need $9 \le 0 + 0$, so no $T_s$
# can equal it. [Structural networks](structural.ipynb) shows what that costs on real connectomes.

# %% tags=["solution"]
assert all(obeys_triangles(template) for template in T_s)

# %% [markdown]
# **Exercise 3 (change the method).** How much of DGN's result is due to the network, and how much to
# pooling the subjects? Write `apart_and_pooled`, which returns two numbers: the mean of the matrices'
# own scores, and then the score of their mean. Try it with `relative_distance` as the score, on the
# subject templates `T_s` and on the subjects' own mean views, `own`.


# %% tags=["solution"]
def apart_and_pooled(matrices, score):
    """Two scores of (subjects, regions, regions). `score` takes one matrix."""
    # BEGIN SOLUTION
    apart = np.mean([score(matrix) for matrix in matrices])
    return apart, score(matrices.mean(axis=0))
    # END SOLUTION


# %% tags=["check"]
example = np.array([[[0, 9], [0, 0]], [[0, 0], [3, 0]], [[0, 3], [0, 0]]])
found = apart_and_pooled(example, np.max)
assert np.shape(found) == (2,), "Return two numbers."
assert np.isclose(found[0], 5), "First score each matrix, and then average."
assert np.isclose(found[1], 4), "The second number is the score of the mean."

# %% [markdown] tags=["solution"]
# Both help, and neither by much. One subject's own mean view scores 1.04 on average, and the
# network takes that to 1.01. Pooling the subject templates takes it to 0.99, whether by their mean
# or by step 4's median. Pooling the subjects without the network gives the mean network, whose
# score is 1.

# %% tags=["solution"]
of_subjects = apart_and_pooled(own, relative_distance)
of_templates = apart_and_pooled(T_s, relative_distance)
if seed == 0:
    assert np.allclose(of_subjects, [1.04, 1], atol=0.006)
    assert np.allclose(of_templates, [1.01, 0.99], atol=0.006)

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
