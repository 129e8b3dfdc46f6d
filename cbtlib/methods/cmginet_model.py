"""cMGI-Net's model of one cluster, in torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from cbtlib._fused import cmginet_paths
from cbtlib.arrays import Array, Matrix, Networks, from_upper
from cbtlib.methods import deep


def subject_graphs(views: Tensor, mixtures: Tensor) -> Tensor:
    """The edges of one graph per subject, from `views`, (subjects, regions, regions, views).

    `mixtures` is (channels, 3, views): the weights of the views at each step of a meta-path.
    """
    first, second, third = torch.einsum("ckv,sijv->kscij", mixtures, views)
    paths = first @ second
    degrees = paths.sum(dim=-1, keepdim=True)
    graphs = ((paths / degrees.where(degrees > 0, 1)) @ third).mean(dim=1)
    i, j = np.triu_indices(graphs.shape[1], k=1)
    return (graphs[:, i, j] + graphs[:, j, i]) / 2


@torch.enable_grad()
def train(settings: Any, networks: Networks, start: Array) -> tuple[Matrix, Array, Array, Array]:
    """Train on one cluster with a `CMGINet`'s `settings`, from the views' scores `start`.

    Returns the template, each epoch's loss, the mixtures and the subjects' shares.
    """
    like = deep.empty(settings.device, settings.dtype)
    n_subjects, _, _, n_views = networks.shape
    graphs_of = _subject_graphs_of(networks, len(start), like)
    targets = deep.Targets(networks, np.full(n_views, 1 / (n_subjects * n_views)), like)
    everyone, oneself = np.arange(n_subjects)[None], np.arange(n_subjects)[:, None]

    path_scores = torch.tensor(start, device="cpu").to(like).requires_grad_()
    subject_scores = like.new_zeros(n_subjects, requires_grad=True)
    optimiser, losses = deep.adam([path_scores, subject_scores], settings.learning_rate), []
    # One view leaves nothing to mix, so the graphs never change and are computed once.
    fixed = graphs_of(torch.ones_like(path_scores)) if n_views == 1 else None
    for _ in range(settings.max_epochs + 1):
        mixtures, shares = path_scores.softmax(dim=-1), subject_scores.softmax(dim=0)
        graphs = graphs_of(mixtures) if fixed is None else fixed
        template = shares[None] @ graphs
        own = targets.distance(graphs, oneself)
        loss = targets.distance(template, everyone) + settings.penalty * own
        losses.append(loss.item())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    edges, *weights = map(deep.to_array, (template[0], mixtures, shares))
    return from_upper(edges), np.array(losses), weights[0], weights[1]


def _subject_graphs_of(networks: Networks, n_channels: int, like: Tensor) -> Callable[..., Tensor]:
    """`subject_graphs` of these networks, as a function of the mixtures."""
    if deep.is_fused(like.device):
        return cmginet_paths.SubjectGraphs(networks, like.numpy())
    size = deep.subjects_per_batch(like.device, networks.shape[1] ** 2 * 16 * n_channels)
    batches = torch.from_numpy(networks).to(like).split(size)
    # A checkpoint repeats a batch's products in the backward pass, to save the memory for them.
    return lambda mixtures: torch.cat(
        [checkpoint(subject_graphs, views, mixtures, use_reentrant=False) for views in batches]
    )
