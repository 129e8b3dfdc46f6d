"""Let torch differentiate through a kernel that brings its own gradient."""

from typing import Any

import torch
from torch import Tensor


class Operation(torch.autograd.Function):
    """``Operation.apply(function, *tensors)`` calls `function` on the tensors as NumPy arrays.

    It must return its result, and a function from the result's gradient to those of the tensors.
    """

    @staticmethod
    def forward(context: Any, function: Any, *tensors: Tensor) -> Tensor:
        result, context.carry_back = function(*(t.detach().contiguous().numpy() for t in tensors))
        return torch.from_numpy(result)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        gradients = context.carry_back(gradient.contiguous().numpy())
        del context.carry_back  # It holds arrays that the next forward pass needs the room of.
        return None, *map(torch.from_numpy, gradients)
