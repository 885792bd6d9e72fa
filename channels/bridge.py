"""Zero-copy, differentiable crossings between PyTorch and TensorFlow, over DLPack.

TensorFlow is imported on first use, so this module loads without it.
"""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.function import once_differentiable

_ALIGNMENT_BYTES = 64

# Triton, which PyTorch loads with its first optimizer, aborts the process if TensorFlow's LLVM was loaded before its
# own. So load it now or, if it is too late for that, have PyTorch find it missing.
if "triton" not in sys.modules and all(map(importlib.util.find_spec, ("tensorflow", "triton"))):
    if "tensorflow" in sys.modules:
        sys.modules["triton"] = None  # type: ignore[assignment]
    else:
        importlib.import_module("triton")


def to_tensorflow(tensor: torch.Tensor) -> Any:
    """A TensorFlow tensor on the same memory, or on a copy where TensorFlow could not read that memory rightly.

    TensorFlow ignores PyTorch's lazy conjugation and negation, refuses strides and aborts on unaligned data.
    """
    import tensorflow as tf

    plain = tensor.detach().resolve_conj().resolve_neg().contiguous()
    if plain.data_ptr() % _ALIGNMENT_BYTES:
        plain = plain.clone()
    # A contiguous tensor may still carry any stride on axes of length one.
    return tf.experimental.dlpack.from_dlpack(torch.utils.dlpack.to_dlpack(plain.flatten().view(plain.shape)))


def from_tensorflow(tensor: Any) -> torch.Tensor:
    """A PyTorch tensor on the same memory."""
    import tensorflow as tf

    return torch.from_dlpack(tf.experimental.dlpack.to_dlpack(tf.convert_to_tensor(tensor)))


class _Crossing(torch.autograd.Function):
    """Both frameworks use the same convention for complex gradients, so they cross unchanged."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        import tensorflow as tf

        ctx.sources = [to_tensorflow(tensor) for tensor in inputs]
        with tf.GradientTape(persistent=True, watch_accessed_variables=False) as ctx.tape:
            ctx.tape.watch(
                [source for source, wanted in zip(ctx.sources, ctx.needs_input_grad[1:], strict=True) if wanted]
            )
            ctx.targets = tf.nest.flatten(function(*ctx.sources))
        outputs = tuple(from_tensorflow(target) for target in ctx.targets)
        # The tape shares memory with these. Saving them makes PyTorch refuse a backward pass after in-place edits.
        ctx.save_for_backward(*inputs, *outputs)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *output_gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        _ = ctx.saved_tensors
        gradients = ctx.tape.gradient(ctx.targets, ctx.sources, [to_tensorflow(item) for item in output_gradients])
        return None, *(None if gradient is None else from_tensorflow(gradient) for gradient in gradients)


def call_tensorflow(function: Callable[..., Any], *inputs: torch.Tensor) -> Any:
    """Call a TensorFlow function or Keras layer on PyTorch tensors. Gradients flow back to `inputs`.

    Returns one tensor, or a tuple if the function returns several.
    """
    outputs = _Crossing.apply(function, *inputs)
    return outputs[0] if len(outputs) == 1 else outputs


class TensorFlowLayer(torch.nn.Module):
    """A TensorFlow function or Keras layer as a PyTorch module. Its own variables are held fixed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: torch.Tensor) -> Any:
        return call_tensorflow(self.function, *inputs)
