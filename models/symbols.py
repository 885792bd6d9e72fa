"""Between real features and complex channel symbols."""

import torch


def unit_power_symbols(features: torch.Tensor) -> torch.Tensor:
    """Features [count, 2n] as complex symbols [count, n], each message at mean power 1 (constraints 16c, 16e).

    A message of all zeros stays all zeros.

    >>> unit_power_symbols(torch.tensor([[3.0, 4.0, 0.0, 5.0]])).abs().square().mean().round(decimals=4)
    tensor(1.)
    """
    pairs = features.float().reshape(len(features), -1, 2)
    power = 2 * pairs.square().mean((1, 2), keepdim=True)
    return torch.view_as_complex((pairs * power.clamp(min=1e-24).rsqrt()).contiguous())


def received_features(symbols: torch.Tensor, error_variance: torch.Tensor, per_group: int) -> torch.Tensor:
    """Decoder input [count, groups, 3 * per_group]: each symbol's two parts, and how far it can be trusted."""
    parts = torch.view_as_real(symbols) * 2**0.5
    error_level = 2 * error_variance.sqrt()[..., None] - 0.6
    return torch.cat([parts, error_level], -1).reshape(len(symbols), -1, 3 * per_group)
