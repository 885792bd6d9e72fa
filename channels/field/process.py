"""Band-limited Gaussian processes, drawn exactly from their correlation.

A process is fixed by its values at some anchor times. Within a frame these lie on one grid, twice as dense as its
bandwidth needs, so every message meets the same process. A longer run takes its own times as anchors.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import torch

from channels.backend import complex_gaussian
from channels.radio import Radio

Correlation = Callable[[Radio, torch.Tensor], torch.Tensor]
"""A real correlation as a function of the radio and of lags in seconds."""

LONGEST_FRAME_S = 0.05
_MOST_FRAME_STEPS = 2048  # Beyond 10 kHz of Doppler, this shortens the frame.
_FEWEST_FRAME_STEPS = 8
_EDGE_STEPS = 4
_ROUNDING = 1e-10


def anchor_times(radio: Radio, times_s: torch.Tensor) -> tuple[float, ...]:
    """The anchors of the processes that are sampled at these times."""
    step_s = min(1 / (4 * radio.total_doppler_hz), LONGEST_FRAME_S / _FEWEST_FRAME_STEPS)
    steps = min(math.ceil(LONGEST_FRAME_S / step_s), _MOST_FRAME_STEPS)
    if times_s.max() > (steps + 0.5) * step_s:
        return tuple(times_s.tolist())
    return tuple(index * step_s for index in range(-_EDGE_STEPS, steps + _EDGE_STEPS + 1))


def whitener(covariance: torch.Tensor) -> torch.Tensor:
    """[anchors, terms]: turns covariances with the anchors into weights on independent unit terms."""
    powers, shapes = torch.linalg.eigh(covariance)
    real = powers > _ROUNDING * max(float(powers[-1]), 1.0)
    return shapes[:, real] / powers[real].sqrt()


@lru_cache(maxsize=8)
def anchor_whitener(correlation: Correlation, radio: Radio, anchors_s: tuple[float, ...]) -> torch.Tensor:
    """`whitener` of a stationary process."""
    anchors = torch.tensor(anchors_s, dtype=torch.float64)
    return whitener(correlation(radio, anchors[:, None] - anchors))


@lru_cache(maxsize=8)
def _weights(correlation: Correlation, radio: Radio, times_s: tuple[float, ...]) -> torch.Tensor:
    times = torch.tensor(times_s, dtype=torch.float64)
    anchors_s = anchor_times(radio, times)
    lags_s = times[:, None] - torch.tensor(anchors_s, dtype=torch.float64)
    return (correlation(radio, lags_s) @ anchor_whitener(correlation, radio, anchors_s)).float()


def combine(weights: torch.Tensor, shape: tuple[int, int], seed: int, device: torch.device) -> torch.Tensor:
    """[count, points, processes] for `shape` (count, processes): real `weights` [points, terms] on fresh terms."""
    terms = complex_gaussian((shape[0], weights.shape[1], shape[1]), seed, device)
    parts = weights.float().to(device) @ torch.view_as_real(terms).flatten(2)
    return torch.view_as_complex(parts.unflatten(2, (-1, 2)))


def draw_processes(
    correlation: Correlation,
    radio: Radio,
    shape: tuple[int, int],
    times_s: torch.Tensor,
    seed: int,
    device: torch.device,
) -> torch.Tensor:
    """Independent unit-power processes [count, times, processes], or [count, 1, processes] if nothing moves."""
    if not radio.varies_in_time:
        return complex_gaussian((shape[0], 1, shape[1]), seed, device)  # Sionna's RayleighBlockFading.
    return combine(_weights(correlation, radio, tuple(times_s.tolist())), shape, seed, device)


def stirred_correlation(radio: Radio, lags_s: torch.Tensor) -> torch.Tensor:
    """Of a wave off moving scatterers, whose Doppler is uniform within `scatterer_doppler_hz`."""
    return torch.sinc(2 * radio.scatterer_doppler_hz * lags_s.double())
