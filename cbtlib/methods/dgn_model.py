"""DGN's network and its training step, in torch."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cbtlib._fused import dgn_layer, edge_distances
from cbtlib.arrays import Array, Matrix, Networks, mean_weights, upper
from cbtlib.methods import deep

#: Features per region: at the start, and after each layer.
CHANNELS = (1, 36, 24, 5)
#: Each layer's initial weights, relative to torch's default. Adam's steps have a fixed size, so
#: they reshape small weights in fewer epochs.
INITIAL_SCALES = (1, 0.03, 0.03)


def summed_messages(x: Tensor, edges: Tensor, W: Tensor, B: Tensor) -> Tensor:
    """What each region i receives: every region j's features, through the filter of their edge.

    `x` is (subjects, regions, inputs) and `edges` (subjects, regions, regions, views). `W` is
    (inputs, outputs, views) and `B` (inputs, outputs).
    """
    filters = (torch.einsum("sijv,cov->sijco", edges, W) + B).relu()
    return torch.einsum("sjc,sijco->sio", x, filters)


def subject_templates(z: Tensor) -> Tensor:
    """The L1 distances between embeddings: (subjects, regions, channels) to (subjects, edges)."""
    i, j = np.triu_indices(z.shape[1], k=1)
    return (z[:, i] - z[:, j]).abs().sum(dim=2)


class Layer(nn.Module):
    """An edge-conditioned layer. Its weights have the names of torch-geometric's `NNConv`."""

    def __init__(self, n_inputs: int, n_outputs: int, n_views: int) -> None:
        super().__init__()
        self.shape = n_inputs, n_outputs
        self.nn: Any = nn.Sequential(nn.Linear(n_views, n_inputs * n_outputs))
        self.lin = nn.Linear(n_inputs, n_outputs, bias=False)
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        """The mean message plus a linear map of a region's own features, before the ReLU."""
        W, B = self.nn[0].weight.view(*self.shape, -1), self.nn[0].bias.view(self.shape)
        summed = dgn_layer.summed_messages if deep.is_fused(x.device) else summed_messages
        n_regions = x.shape[1]  # Dividing the filters by it turns the sum of messages into a mean.
        mean = summed(x, edges, W / n_regions, B / n_regions)
        return mean.add_(nn.functional.linear(x, self.lin.weight, self.bias))


class Batches:
    """The subjects in order, a few at a time: their first features, all ones, and their edges."""

    def __init__(self, networks: Networks, units: Array, like: Tensor) -> None:
        n_regions = networks.shape[1]
        if deep.is_fused(like.device):
            per_region = 8 * sum(CHANNELS)
        else:
            per_region = 5 * n_regions * sum(a * b for a, b in pairwise(CHANNELS))
        size = deep.subjects_per_batch(like.device, n_regions * per_region)

        # Two batches are kept. With more, each is read anew, to spare a copy of all the edges.
        @lru_cache(2)
        def read(first: int) -> tuple[Tensor, Tensor]:
            edges = torch.from_numpy(np.divide(networks[first : first + size], units, order="C"))
            return like.new_ones(len(edges), n_regions, 1), edges.to(like)

        self.read, self.firsts = read, range(0, len(networks), size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        return map(self.read, self.firsts)


class Network(nn.Module):
    """Edge-conditioned layers that turn a subject's views into one embedding per region."""

    def __init__(self, n_views: int) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            self.layers: Any = nn.ModuleList(Layer(a, b, n_views) for a, b in pairwise(CHANNELS))

    def forward(self, x: Tensor, edges: Tensor, depth: int | None = None) -> Tensor:
        """The features after `depth` layers, by default all: (subjects, regions, channels)."""
        for layer in list(self.layers)[:depth]:
            x = layer(x, edges).relu_()
        return x

    @torch.no_grad()
    def initialise(self, batches: Batches, generator: np.random.Generator) -> None:
        """Draw small weights, then set each layer's bias from what the layer outputs.

        Filters are never negative, so with zero biases the channels would be nearly proportional
        to each other, and some would be closed for good. Instead a hidden channel opens above its
        mean in a typical subject, and the last channels start open everywhere.
        """
        for depth, layer in enumerate(self.layers):
            W, B, U = layer.nn[0].weight, layer.nn[0].bias, layer.lin.weight
            for values, fan in (W, W.shape[1]), (B, W.shape[1]), (U, U.shape[1]):
                drawn = generator.uniform(-1, 1, values.shape) * INITIAL_SCALES[depth] / fan**0.5
                values.copy_(torch.from_numpy(drawn))
            outputs = (layer(self(ones, edges, depth), edges) for ones, edges in batches)
            summaries = [(y.mean(dim=1), y.amin(dim=1), y.abs().amax(dim=1)) for y in outputs]
            means, lows, sizes = map(torch.cat, zip(*summaries, strict=True))
            if depth < len(self.layers) - 1:
                # With the mean over subjects, a few wild ones could close a channel for the rest.
                # The small margin closes a constant channel, whose fate rounding would decide.
                layer.bias.copy_(-means.quantile(0.5, dim=0) - 1e-6 * sizes.median(0).values.max())
            else:
                layer.bias.copy_(-lows.amin(dim=0) + 0.1 * sizes.max())


class Trainer:
    """A `Network` with its data, its `loss` and its optimiser. `gain` multiplies its output."""

    def __init__(
        self,
        networks: Networks,
        loss: Callable[[Tensor, Array, deep.Targets], Tensor],
        learning_rate: float,
        generator: np.random.Generator,
        device: str = "cpu",
        dtype: str = "float64",
    ) -> None:
        self.like, self.loss, self.gain = deep.empty(device, dtype), loss, 1.0
        self.units = mean_weights(networks)
        self.unit = self.units.min()  # The loss is in this unit, so the data's units do not matter.
        self.targets = deep.Targets(networks, self.unit / self.units, self.like, self.unit)
        self.batches = Batches(networks, self.units, self.like)
        self.network = Network(len(self.units)).to(self.like)
        self.network.initialise(self.batches, generator)
        self.optimiser = deep.adam(self.network.parameters(), learning_rate)

    @torch.no_grad()
    def embeddings(self) -> Array:
        """The network's output, without the gain: (subjects, regions, channels)."""
        return deep.to_array(torch.cat([self.network(*batch) for batch in self.batches]))

    @torch.enable_grad()
    def find_gradient(self, samples: Array) -> tuple[float, Array]:
        """Differentiate the mean loss over all subjects. Returns that loss, and the embeddings."""
        fused = deep.is_fused(self.like.device)
        templates_of = edge_distances.subject_templates if fused else subject_templates
        self.optimiser.zero_grad()
        total, embeddings = 0.0, []
        for first, batch in zip(self.batches.firsts, self.batches, strict=True):
            z = self.gain / self.unit * self.network(*batch)
            loss = self.loss(templates_of(z), samples[first : first + len(z)], self.targets)
            (loss / len(samples)).backward()
            total += loss.item()
            embeddings.append(z.detach())
        return total / len(samples), deep.to_array(torch.cat(embeddings)) * self.unit

    def step(self) -> None:
        """Round the gradient to eight significant bits, and take one step of Adam.

        Training is chaotic: a difference in the last digit grows until it flips a ReLU, and two
        templates then part by a per cent. The rounded gradient is the same on every processor, so
        no such difference enters the weights. The random samples disturb it far more than this.
        """
        gradients: list[Any] = [weights.grad for weights in self.network.parameters()]
        exact = torch.cat([gradient.ravel() for gradient in gradients])
        is_noise = exact.abs() < 1e-8 * exact.abs().max()
        rounded = exact.bfloat16().masked_fill(is_noise, 0).split([g.numel() for g in gradients])
        for gradient, values in zip(gradients, rounded, strict=True):
            gradient.copy_(values.view_as(gradient))
        self.optimiser.step()

    def distance(self, template: Matrix) -> float:
        """A template's loss against all the training subjects, as a weighted mean distance."""
        edges = torch.from_numpy(upper(template)[None] / self.unit).to(self.like)
        everyone = np.arange(len(self.targets.edges))[None]
        loss = self.loss(edges, everyone, self.targets).item()
        return loss / (everyone.size * (1 / self.units).sum())

    def weights(self) -> dict[str, Array]:
        """A copy of the network's parameters, under torch's names for them."""
        return {name: deep.to_array(p) for name, p in self.network.named_parameters()}
