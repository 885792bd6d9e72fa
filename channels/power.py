"""The check that a user's channel has unit mean power, without which every SNR would be mislabelled."""

import math
from collections.abc import Callable

import torch

_BATCH = 64
_MOST_BATCHES = 256
_TOLERANCE = 0.01  # Of the mean power, beyond four standard errors of its estimate.


def require_unit_power(name: str, draw: Callable[[int, int], torch.Tensor]) -> None:
    """Refuse the channel `name` unless `draw(count, seed)`, its gains [count, ...], have a mean power of 1."""
    powers = torch.zeros(0, dtype=torch.float64)
    for seed in range(_MOST_BATCHES):
        powers = torch.cat([powers, draw(_BATCH, seed).abs().double().square().flatten(1).mean(1).cpu()])
        mean = float(powers.mean())
        error = float(powers.std()) / math.sqrt(len(powers))
        if not error > mean * _TOLERANCE / 2:
            break
    if not abs(mean - 1) <= _TOLERANCE + 4 * error:
        raise ValueError(
            f"the channel {name} has a mean power of {mean:.3g}, not 1: take out its path loss, by dividing all its "
            "gains by one constant"
        )
