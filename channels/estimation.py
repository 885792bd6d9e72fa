"""Channel estimation from unit-modulus pilots, and LMMSE equalization."""

from dataclasses import dataclass
from functools import cached_property

import torch

from channels.fading import Fading


@dataclass(frozen=True)
class Reception:
    """Equalized symbols [count, n], and the mean squared error that the receiver expects of each.

    The symbols are LMMSE estimates: they shrink towards zero as their error variance rises towards one.
    """

    symbols: torch.Tensor
    error_variance: torch.Tensor


class Estimator:
    """Turns a received pilot symbol into a channel estimate, by the method `ls`, `lmmse` or `perfect`."""

    def __init__(self, method: str, fading: Fading) -> None:
        self.method, self._fading = method, fading

    @cached_property
    def _modes(self) -> tuple[torch.Tensor, torch.Tensor]:
        powers, shapes = torch.linalg.eigh(self._fading.covariance())
        return powers.clamp(min=0).float(), shapes.to(torch.complex64)

    def __call__(self, gains: torch.Tensor, noise: torch.Tensor, variance: float) -> tuple[torch.Tensor, torch.Tensor]:
        """The estimate of `gains` [..., subcarriers] under unit `noise` scaled to `variance`, and its error variance.

        Dividing by a unit-modulus pilot leaves the noise as it was, so the LS estimate is gains plus noise.
        """
        if self.method == "perfect":
            return gains, torch.zeros(())
        least_squares = torch.add(gains, noise, alpha=variance**0.5)
        if self.method == "ls":
            return least_squares, torch.tensor(variance)
        powers, shapes = (part.to(gains.device) for part in self._modes)
        kept = powers / (powers + variance)
        return (least_squares @ shapes.conj() * kept) @ shapes.mT, shapes.abs().square() @ (kept * variance)


def lmmse_weights(estimate: torch.Tensor, disturbance: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For channel estimates [..., antennas, n]: the weight of each antenna's sample, and their sum's error variance.

    `disturbance` is the variance of the noise plus that of the estimation error.
    """
    scale = ((estimate.real.square() + estimate.imag.square()).sum(-2, keepdim=True) + disturbance).reciprocal()
    return torch.complex(estimate.real * scale, estimate.imag * -scale), disturbance * scale[..., 0, :]
