"""What the two trained methods share: checks, the device, the size of a batch, and Adam."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

#: The memory that the work on one batch of subjects may take on the CPU.
BATCH_BYTES = 2**24


def require_number(who: str, name: str, value: object, zero: bool = False) -> None:
    """Refuse a parameter that is not a finite number above zero, or at it if `zero` allows."""
    if not (isinstance(value, int | float | np.number) and 0 <= value < np.inf and (zero or value)):
        bound = "≥" if zero else ">"
        raise ValueError(f"{who}: {name} must be finite and {bound} 0, not {value!r}.")


def require_device(name: str) -> None:
    """Refuse a device that this computer lacks."""
    if name == "cpu":
        return
    if not (isinstance(name, str) and name.partition(":")[0] == "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {name!r}.")
    index, found = name.partition(":")[2] or "0", torch.cuda.device_count()
    if not (index.isdecimal() and int(index) < found):
        raise ValueError(
            f"device={name!r} was asked for, but torch {torch.__version__} finds {found} CUDA "
            "devices. Use device='cpu', or install a CUDA build of torch."
        )


def require_dtype(name: str) -> None:
    """Refuse a precision that the kernels lack."""
    if name not in ("float64", "float32"):
        raise ValueError(f"dtype must be 'float64' or 'float32', not {name!r}.")


def has_kernels(device: torch.device) -> bool:
    """Whether the fused numba kernels serve this device; any other runs plain torch."""
    return device.type == "cpu"


def subjects_per_batch(device: torch.device, doubles_per_subject: int) -> int:
    """How many subjects fit in half of a GPU's free memory, or in `BATCH_BYTES`."""
    room = torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else BATCH_BYTES
    return max(1, room // (8 * doubles_per_subject))


class Adam:
    """Adam (Kingma and Ba 2015) with torch's defaults, on all parameters as one vector.

    `torch.optim.Adam` takes the same steps, but imports torch's compiler, which takes longer than
    a whole fit, and visits the parameters one by one.
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        parameters = list(parameters)
        self.values = torch.cat([parameter.detach().ravel() for parameter in parameters])
        self.gradient, self.mean, self.square = self.values.new_zeros(3, len(self.values))
        self.steps = 0
        sizes = [parameter.numel() for parameter in parameters]
        pieces = zip(parameters, self.values.split(sizes), self.gradient.split(sizes), strict=True)
        for parameter, value, gradient in pieces:
            parameter.data, parameter.grad = value.view_as(parameter), gradient.view_as(parameter)

    def step(self, learning_rate: float) -> None:
        """Move against the gradient gathered since the last step, and clear it."""
        self.steps += 1
        self.mean.lerp_(self.gradient, 1 - 0.9)
        self.square.lerp_(self.gradient.square(), 1 - 0.999)
        spread = (self.square / (1 - 0.999**self.steps)).sqrt_().add_(1e-8)
        self.values.addcdiv_(self.mean, spread, value=-learning_rate / (1 - 0.9**self.steps))
        self.gradient.zero_()
