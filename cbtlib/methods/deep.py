"""What the trained methods share: checks, the device, the optimiser, and distances to the data.

Inside these methods a network is the vector of its edges above the diagonal.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from cbtlib._fused import compiling, edge_distances
from cbtlib.arrays import Array, Networks, require_choice, require_number, upper, views_first

#: The memory that the work on one batch of subjects may take on the CPU.
BATCH_BYTES = 2**24


def summed_distance(templates: Tensor, edges: Tensor, samples: Array, weights: Tensor) -> Tensor:
    """The weighted Frobenius distances from each template to every view of its sample, summed.

    The shapes are (templates, edges), (subjects, views, edges), (templates, samples) and (views,).
    """
    gaps = templates[:, None, None] - edges[samples]
    return (2**0.5 * gaps.norm(dim=3) * weights).sum()  # Each edge is in the matrix twice.


class Targets:
    """The training networks in `unit`, on the device and in the precision of `like`."""

    def __init__(self, networks: Networks, weights: Array, like: Tensor, unit: float = 1) -> None:
        n_subjects, n, _, n_views = networks.shape
        self.edges = like.new_empty(n_subjects, n_views, n * (n - 1) // 2)
        for s, views in enumerate(views_first(networks)):
            self.edges[s] = torch.from_numpy(upper(views) / unit)
        self.weights, self.n_regions = torch.from_numpy(weights).to(like), n

    def distance(self, templates: Tensor, samples: Array) -> Tensor:
        """`summed_distance` to these networks, with their views weighted by `weights`."""
        fused = is_fused(templates.device)
        operation = edge_distances.summed_distance if fused else summed_distance
        return operation(templates, self.edges, samples, self.weights)

    def strengths_of(self, edges: Tensor) -> Tensor:
        """The summed weight at each region: (..., edges) to (..., regions)."""
        i, j = torch.triu_indices(self.n_regions, self.n_regions, 1, device=edges.device)
        zeros = edges.new_zeros(*edges.shape[:-1], self.n_regions)
        return zeros.index_add(-1, i, edges).index_add(-1, j, edges)

    @cached_property
    def strengths(self) -> Tensor:
        """Those of the training networks: (subjects, views, regions)."""
        return self.strengths_of(self.edges)


def adam(parameters: Iterable[Tensor], learning_rate: float) -> torch.optim.Adam:
    """Adam (Kingma and Ba 2015), stepping all the parameters in one call."""
    return torch.optim.Adam(parameters, learning_rate, fused=True)


def empty(device: str, dtype: str) -> Tensor:
    """A tensor with no entries, from which others take their device and precision."""
    return torch.empty(0, device=device, dtype=getattr(torch, dtype))


def to_array(tensor: Tensor) -> Array:
    """A float64 copy in NumPy."""
    return tensor.numpy(force=True).astype(np.float64)


def is_fused(device: torch.device) -> bool:
    """Whether the fused kernels serve this device. If not, the plain functions run."""
    return device.type == "cpu" and compiling.ENABLED


def subjects_per_batch(device: torch.device, doubles_per_subject: int) -> int:
    """How many subjects fit in half of a GPU's free memory, or in `BATCH_BYTES`."""
    room = torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else BATCH_BYTES
    return max(1, room // (8 * doubles_per_subject))


def require_settings(device: str, dtype: str, learning_rate: float) -> None:
    """Refuse a device that this computer lacks, an unknown precision or an impossible rate."""
    require_number("learning_rate", learning_rate)
    require_choice("dtype", dtype, ("float64", "float32"))
    if device == "cpu":
        return
    if not (isinstance(device, str) and device.partition(":")[0] == "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {device!r}.")
    index, found = device.partition(":")[2] or "0", torch.cuda.device_count()
    if not (index.isdecimal() and int(index) < found):
        raise ValueError(
            f"device={device!r} was asked for, but torch {torch.__version__} finds {found} CUDA "
            "devices. Use device='cpu', or install a CUDA build of torch."
        )
