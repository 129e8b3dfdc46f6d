"""DGN and cMGI-Net against the same models run one subject at a time in float32 torch."""

import copy
import random
from itertools import count

import numpy as np
import torch

import cbtlib
from benchmarks.race import USUAL, Race
from cbtlib import methods
from cbtlib.arrays import distances_to
from cbtlib.methods import cmginet_model, dgn, dgn_model

DTYPES = ("float64", "float32")  # the default, and the peers' own precision
LOOP = "NNConv, one subject at a time"


def cohort(n_subjects, size):
    return cbtlib.simulate(n_subjects=(size.of(n_subjects), 0), n_regions=size.regions).networks


class SubjectLoop:
    """DGN as its authors train it: a pass per subject, and a step of torch's Adam per epoch."""

    def __init__(self, networks, network, units=1.0, gain=1.0, learning_rate=0.0005):
        self.network, self.gain = network.float(), gain
        self.views = list(torch.tensor(networks, dtype=torch.float32))
        self.edges = list(torch.tensor(networks / units, dtype=torch.float32).flatten(1, 2))
        self.ones = torch.ones(networks.shape[1], 1)
        self.pairs = torch.cartesian_prod(*[torch.arange(len(self.ones))] * 2).T.contiguous()
        self.view_weights = torch.tensor(1 / dgn.mean_weights(networks), dtype=torch.float32)
        self.optimiser = torch.optim.Adam(network.parameters(), learning_rate)

    def subject_template(self, edges):
        x = self.ones
        for layer in self.network.layers:
            x = layer.nnconv(x, self.pairs, edges).relu()
        return self.gain * (x[:, None] - x).abs().sum(dim=2)

    def epoch(self, samples):
        losses = []
        for edges, sample in zip(self.edges, samples, strict=True):
            targets = torch.stack([self.views[other] for other in sample])
            gaps = self.subject_template(edges)[..., None] - targets
            losses.append((gaps.square().sum(dim=(1, 2)).sqrt() * self.view_weights).sum())
        self.optimiser.zero_grad()
        loss = torch.stack(losses).mean()
        loss.backward()
        self.optimiser.step()
        return loss.item()

    @torch.no_grad()
    def template(self):
        return np.median([self.subject_template(edges).numpy() for edges in self.edges], axis=0)


def same_loss(ours, theirs):
    return np.isclose(ours, theirs, rtol=1e-3)


def dgn_epoch(dtype, size):
    """Both sides take steps of length zero from the same weights, those of half-way through a fit.

    The weights matter, since the kernel skips closed channels.
    """
    networks, generator = cohort(96, size), np.random.default_rng(0)
    units, halfway = dgn.mean_weights(networks), methods.DGN(max_epochs=40).fit(networks)
    trainer = dgn_model.Trainer(networks, units, generator, dtype=dtype)
    trainer.network.load_state_dict({k: torch.tensor(w) for k, w in halfway.weights_.items()})
    loop = SubjectLoop(networks, copy.deepcopy(trainer.network), units, halfway.gain_, 0.0)
    samples = dgn.draw_samples(len(networks), 10, generator)
    return Race(
        f"DGN, one epoch (96 subjects, {dtype})",
        LOOP,
        lambda: trainer.epoch(halfway.gain_, samples, 0.0)[0],
        lambda: loop.epoch(samples),
        same_loss,
        target=30,
    )


def dgn_to_distance():
    """Each stops at its first checkpoint within 5 % of the mean network's held-out distance."""
    training, held_out = np.split(cohort(72, USUAL), [32])

    def distance(template):
        return distances_to(template, held_out).mean()

    goal = 1.05 * distance(training.mean(axis=(0, 3)))
    whole = methods.DGN().fit(training)
    reached = [distance(template) <= goal for template in whole.template_history_]
    epochs = int(whole.checkpoints_[np.argmax(reached)])

    def theirs():
        torch.manual_seed(0)
        loop, draw = SubjectLoop(training, dgn_model.Network(4)), random.Random(0)
        for epoch in count(1):
            loop.epoch([draw.sample(range(len(training)), 10) for _ in training])
            if epoch % 10 == 0 and (distance(template := loop.template()) <= goal or epoch >= 1000):
                return template

    return Race(
        "DGN, to a given held-out distance (32 subjects, float64)",
        f"{LOOP}, default initial weights",
        lambda: methods.DGN(max_epochs=epochs).fit(training).template_,
        theirs,
        lambda *templates: max(map(distance, templates)) <= goal,
        target=60,
    )


def cmginet_epoch(dtype, size):
    networks, penalty = cohort(96, size), 0.3
    clusters = np.split(np.arange(len(networks)), 3)
    generator = np.random.default_rng(0)
    trainers = [cmginet_model.Trainer(networks, c, 2, generator, dtype=dtype) for c in clusters]
    models = [copy.deepcopy(trainer.network).float() for trainer in trainers]
    optimisers = [torch.optim.Adam(model.parameters(), 0.0) for model in models]
    subjects = [torch.tensor(networks[c], dtype=torch.float32).split(1) for c in clusters]

    def epoch(model, optimiser, members):
        mixtures, shares = model()
        graphs = [cmginet_model.subject_graphs(views, mixtures) for views in members]
        template = torch.tensordot(shares, torch.cat(graphs), dims=1)
        loss = sum(
            cmginet_model.summed_distance(template, views)
            + penalty * cmginet_model.summed_distance(graph, views)
            for graph, views in zip(graphs, members, strict=True)
        ) / (len(members) * networks.shape[3])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    # As in a fit, a cluster's epochs follow one another, and so find its data in the cache.
    peers = list(zip(models, optimisers, subjects, strict=True))
    return Race(
        f"cMGI-Net, ten epochs (96 subjects, {dtype})",
        "torch, one subject at a time",
        lambda: sum(trainer.epoch(penalty, 0.0)[0] for trainer in trainers for _ in range(10)),
        lambda: sum(epoch(*peer) for peer in peers for _ in range(10)),
        same_loss,
        target=20,
    )


def races(size):
    torch.set_num_threads(1)
    yield from (dgn_epoch(dtype, size) for dtype in DTYPES)
    yield dgn_to_distance() if size == USUAL else None  # the peer would need many minutes
    yield from (cmginet_epoch(dtype, size) for dtype in DTYPES)
