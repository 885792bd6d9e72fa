"""The optimizer that every network here is trained with."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

_MUON_RANKS = range(16, 385)  # Thinner matrices gain nothing from Muon, and wider ones cost too much.


def _as_matrix(weight: torch.Tensor) -> torch.Tensor:
    """A linear weight itself, or a channels-last convolution weight viewed as [outputs, rest]."""
    return weight if weight.ndim == 2 else weight.permute(0, 2, 3, 1).flatten(1)


class Optimizer:
    """Muon for weight matrices and AdamW for the rest, with clipped gradients.

    Muon takes only matrices, so it is given views of the convolution weights. Where several processes train
    together, `average` gives the mean of a tensor over them.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        learning_rate: float,
        average: Callable[[torch.Tensor], torch.Tensor] | None = None,
    ) -> None:
        self._parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self._learning_rate = learning_rate
        self._average = average
        self._matrices = []
        others = []
        for parameter in self._parameters:
            if parameter.ndim == 4:
                parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
            if parameter.ndim in (2, 4) and min(_as_matrix(parameter).shape) in _MUON_RANKS:
                self._matrices.append((parameter, _as_matrix(parameter.detach())))
            else:
                others.append(parameter)
        views = [view for _, view in self._matrices]
        self._optimizers = [
            torch.optim.Muon([{"params": views}], weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW([{"params": others}], betas=(0.9, 0.99), weight_decay=0.0),
        ]

    def step(self, loss: torch.Tensor, rate_scale: float) -> None:
        """One update against `loss`, at this share of the full learning rate."""
        loss.backward()
        if self._average is not None:
            gradients = [torch.zeros_like(item) if item.grad is None else item.grad for item in self._parameters]
            flat = torch.cat([gradient.flatten() for gradient in gradients])
            means = self._average(flat).split([gradient.numel() for gradient in gradients])
            for parameter, gradient, mean in zip(self._parameters, gradients, means, strict=True):
                parameter.grad = gradient.copy_(mean.view(gradient.shape))
        nn.utils.clip_grad_norm_(self._parameters, 1.0, error_if_nonfinite=True)
        for parameter, view in self._matrices:
            view.grad = None if parameter.grad is None else _as_matrix(parameter.grad)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = self._learning_rate * rate_scale
            optimizer.step()
        for parameter in self._parameters:
            parameter.grad = None

    def state_dict(self) -> list[dict[str, Any]]:
        """The states of Muon and of AdamW, for a checkpoint."""
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        """Resume from the result of `state_dict`."""
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)
