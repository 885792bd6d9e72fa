"""LMMSE combining of a receiver's antennas."""

from functools import reduce

import torch


def combined(values: torch.Tensor, axis: int) -> torch.Tensor:
    """The sum along `axis`. Unlike `sum`, it costs nothing where that has one entry."""
    return reduce(torch.add, values.unbind(axis))


def array_power(gains: torch.Tensor) -> torch.Tensor:
    """The power [..., 1, n] that gains [..., antennas, n] have over all antennas."""
    return combined(gains.real.square() + gains.imag.square(), -2).unsqueeze(-2)


def lmmse_weights(estimate: torch.Tensor, disturbance: torch.Tensor) -> torch.Tensor:
    """For channel estimates [..., antennas, n]: the weight of each antenna's sample.

    `disturbance` is the variance of everything in a sample but the estimate times the symbol.
    """
    scale = (array_power(estimate) + disturbance).reciprocal()
    return torch.complex(estimate.real * scale, estimate.imag * -scale)
