"""Work done a piece at a time, so that memory stays bounded in the backward pass too."""

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.function import once_differentiable

MOST_VALUES = 2**20
"""How many complex values the largest tensor of one piece may hold."""


def pieces(count: int, values_each: int) -> list[slice]:
    """Slices that cover `count` items, each of which needs a tensor of this many values."""
    step = max(1, MOST_VALUES // values_each)
    return [slice(start, min(count, start + step)) for start in range(0, count, step)]


class _Recomputed(torch.autograd.Function):
    """PyTorch's own checkpoints would keep TensorFlow's tape alive, or else refuse `torch.autograd.grad`."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> torch.Tensor:
        ctx.function = function
        ctx.save_for_backward(*inputs)
        return function(*(tensor.detach() for tensor in inputs))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        wanted = ctx.needs_input_grad[1:]
        inputs = [tensor.detach().requires_grad_(flag) for tensor, flag in zip(ctx.saved_tensors, wanted, strict=True)]
        with torch.enable_grad():
            ctx.function(*inputs).backward(gradient)
        return None, *(tensor.grad for tensor in inputs)


def recomputed(function: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> torch.Tensor:
    """`function(*inputs)`. Only the inputs are kept for the backward pass, which runs the function again."""
    return _Recomputed.apply(function, *inputs)
