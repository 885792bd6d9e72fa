"""The engine that runs Sionna's own chain."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from channels.backend import build, call, native, phy
from channels.engines.framing import FIRST_TAP, Framing, framing_of
from channels.engines.nodes import Nodes
from channels.engines.passage import Passage
from channels.engines.pieces import pieces, recomputed
from channels.engines.time_channel import mapped, through_time, time_taps
from channels.radio import Radio
from channels.receiver.smoothing import Smoother

_TOLERANCE = 1e-8  # The path gains follow the fastest ray to within -80 dB at every sample.
_LEAST_GAIN = 1e-6


@lru_cache(maxsize=8)
def _estimator(framing: Framing, smoother: Smoother | None, device: torch.device) -> Any:
    """Sionna's estimator for one pilot symbol."""
    pilot = framing.pilot.numpy()
    make = partial(build, device=device)
    pattern = make(phy.ofdm.PilotPattern, np.ones((1, 1, 1, len(pilot)), np.int32), pilot[None, None])
    grid = make(phy.ofdm.ResourceGrid, 1, len(pilot), framing.radio.spacing_hz, pilot_pattern=pattern)
    if smoother is None:
        return make(phy.ofdm.LSChannelEstimator, grid, interpolation_type="nn")
    covariances = (native(matrix.to(torch.complex64), device) for matrix in (torch.ones(1, 1), smoother.covariance))
    if hasattr(phy.ofdm, "LMMSEChannelEstimator"):
        return make(phy.ofdm.LMMSEChannelEstimator, grid, *covariances, order="t-f")
    interpolator = phy.ofdm.LMMSEInterpolator(pattern, *covariances, order="t-f")
    return make(phy.ofdm.LSChannelEstimator, grid, interpolator=interpolator)


def _estimated(estimator: Any, heard: torch.Tensor, variance: torch.Tensor) -> torch.Tensor:
    """[count, 2, subcarriers]: the estimate from each pilot symbol, and its error variance."""
    device = heard.device
    results = call(estimator, heard[:, None, None, None], variance[:, None], device=device)
    estimate, error = (part.to(device).flatten(1) for part in results)
    return torch.stack([estimate, error.detach().expand(estimate.shape).to(estimate.dtype)], 1)


def _equalized(received: torch.Tensor, estimate: torch.Tensor, disturbance: torch.Tensor) -> torch.Tensor:
    """Symbols [n] from samples and estimates [n, antennas]. Sionna's are unbiased, so they are shrunk as ours are."""
    device = received.device
    covariance = torch.diag_embed(disturbance.expand(received.shape)).to(received.dtype)
    equalizer = partial(phy.mimo.lmmse_equalizer, precision="single")
    audible = estimate.abs().amax(1, keepdim=True) > _LEAST_GAIN  # Sionna divides by the gain.
    unbiased, variance = call(equalizer, received, estimate.where(audible, 1)[..., None], covariance, device=device)
    return ((unbiased / (1 + variance)).to(device) * audible)[:, 0]


class SionnaEngine:
    """Resource grid, modulator, time channel, demodulator, estimator and equalizer are all Sionna's.

    A channel that is defined for each subcarrier has no time channel, and multiplies the grid.
    """

    def __init__(self, radio: Radio, doppler_hz: float) -> None:
        self.framing = framing_of(radio)
        self.nodes = Nodes(doppler_hz / radio.spacing_hz, _TOLERANCE)

    def _taps(self, passage: Passage, rows: int, samples: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Piece by piece over all drops and antennas: each one's drop, and its taps [rows or 1, nodes, taps]."""
        assert passage.delays_s is not None
        count, times, nodes, antennas, paths = passage.gains.shape
        gains = passage.gains.movedim(3, 1).reshape(count * antennas, times * nodes, paths)
        drops = torch.arange(count, device=gains.device).repeat_interleave(antennas)
        delays_s = passage.delays_s.expand(count, -1)
        length = int(self.framing.last_taps(delays_s, rows).max()) - FIRST_TAP + 1
        for part in pieces(len(gains), length * max(times * nodes * paths, samples + length)):
            taps = time_taps(self.framing, gains[part], delays_s[drops[part]], rows)
            yield drops[part], taps.unflatten(1, (times, nodes))

    def gains(self, passage: Passage) -> torch.Tensor:
        """As `Engine.gains`."""
        if passage.delays_s is None:
            return self.nodes.mean(passage.gains, 2)
        parts = []
        for _, taps in self._taps(passage, rows=1, samples=0):
            numbers = torch.arange(taps.shape[-1], device=taps.device) + FIRST_TAP
            parts.append(self.nodes.mean(taps, 2) @ self.framing.tap_response(numbers))
        return torch.cat(parts).unflatten(0, (len(passage.gains), -1)).transpose(1, 2)

    def only_scales(self, delays_s: torch.Tensor | None) -> bool:
        """As `Engine.only_scales`."""
        return False

    def propagate(self, passage: Passage, data: torch.Tensor) -> torch.Tensor:
        """As `Engine.propagate`."""
        framing = self.framing
        grid = mapped(framing, data)
        if passage.delays_s is None:
            return self.gains(passage) * framing.without_guards(grid)[:, :, None]
        count, rows, _ = grid.shape
        parts = self._taps(passage, rows, samples=rows * framing.period)
        heard = torch.cat([through_time(framing, self.nodes, grid[drops], taps) for drops, taps in parts])
        return framing.without_guards(heard).unflatten(0, (count, -1)).transpose(1, 2)

    def estimate(
        self, pilots: torch.Tensor, variance: torch.Tensor, smoother: Smoother | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """As `Engine.estimate`."""
        device = pilots.device
        width = pilots.shape[-1]
        heard = (pilots * self.framing.pilot.to(device)).reshape(-1, width)
        variances = variance.to(device).expand(*pilots.shape[:-1], 1).reshape(-1, 1)
        estimated = partial(_estimated, _estimator(self.framing, smoother, device))
        parts = pieces(len(heard), width if smoother is None else 4 * width**2)
        estimate, error = torch.cat([recomputed(estimated, heard[part], variances[part]) for part in parts]).unbind(1)
        return estimate.view(pilots.shape), error.real.view(pilots.shape)

    def equalize(self, received: torch.Tensor, estimate: torch.Tensor, disturbance: torch.Tensor) -> torch.Tensor:
        """As `Engine.equalize`."""
        count, antennas, length = received.shape
        columns = [tensor.mT.flatten(0, 1) for tensor in (received, estimate, disturbance)]
        parts = pieces(count * length, 8 * antennas**2)
        symbols = [recomputed(_equalized, *(column[part] for column in columns)) for part in parts]
        return torch.cat(symbols).view(count, length)
