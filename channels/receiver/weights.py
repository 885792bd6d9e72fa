"""LMMSE combining of a receiver's antennas."""

import torch


def combined(values: torch.Tensor, axis: int) -> torch.Tensor:
    """The sum along `axis`. Unlike `sum`, it costs nothing where that has one entry."""
    return values.squeeze(axis) if values.shape[axis] == 1 else values.sum(axis)


def array_power(gains: torch.Tensor) -> torch.Tensor:
    """The power [..., 1, n] that gains [..., antennas, n] have over all antennas."""
    real = gains.real
    imaginary = gains.imag
    powers = torch.addcmul(real.square(), imaginary, imaginary)
    return powers if powers.shape[-2] == 1 else powers.sum(-2, keepdim=True)


def lmmse_weights(estimate: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    """For channel estimates [..., antennas, n] and a `Belief`'s scale: the weight of each antenna's sample."""
    return torch.complex(estimate.real * scale, estimate.imag * -scale)
