"""What antennas hear of an isotropic field over a whole run, as they follow a moving device."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch

from channels.field.pairs import LINK, Pair
from channels.field.taps import tap_correlation
from channels.radio import Radio

LONGEST_LAG_ROUNDS = 2048
_MOST_HEARD = 3072  # Of her antennas times the rounds that they hear.


def lag_rounds(radio: Radio, pairs: Sequence[Pair]) -> int:
    """How many rounds after the device the last of these antennas passes a place. It is 0 if none is in its track."""
    step = radio.doppler_hz * radio.probe_interval_ms * 1e-3
    behind = max((-pair.device_side[0] for pair in pairs if pair.follows and not pair.far), default=0)
    return max(0, math.ceil(behind / step - 1e-9)) if step else 0


def trailing(radio: Radio, pairs: Sequence[Pair], rounds: int) -> tuple[tuple[Pair, ...], int]:
    """The nearest of `pairs`, as many as can be treated together, and the further rounds for which they listen."""
    lag = min(lag_rounds(radio, pairs[:1]), LONGEST_LAG_ROUNDS)
    return tuple(pairs[: max(1, _MOST_HEARD // (rounds + lag))]), lag


@lru_cache(maxsize=8)
def heard_spectrum(radio: Radio, pairs: tuple[Pair, ...], rounds: int, heard_rounds: int) -> tuple[torch.Tensor, ...]:
    """The eigenvalues and eigenvectors of what she hears of one tap, and the link's covariance with each of them."""
    times_s = torch.arange(heard_rounds, dtype=torch.float64) * radio.probe_interval_ms * 1e-3
    powers, shapes = torch.linalg.eigh(tap_correlation(radio, pairs, pairs, times_s, times_s))
    return powers.clamp(min=0), shapes, tap_correlation(radio, [LINK], pairs, times_s[:rounds], times_s) @ shapes
