"""Independent unit-power Rayleigh processes, steady or with the Jakes spectrum."""

import math
from functools import lru_cache
from typing import Any

import torch
from scipy.special import j0

from channels.backend import CPU, build, complex_gaussian, constant, impulse_responses, phy
from channels.radio import Radio

_SINUSOIDS = 64
# Within a frame, one sum of sinusoids serves every message. Over a longer run its lines would show, and hold less
# entropy than the process it mimics, so that process is then drawn exactly.
_LONGEST_FRAME_S = 0.05


def sionna_tdl(model: str, radio: Radio, antennas: int = 1, device: torch.device = CPU) -> Any:
    """Sionna's tapped delay line at this radio's settings."""
    speed_mps = radio.speed_mps or 0.0
    options: dict[str, Any] = {
        "min_speed": speed_mps,
        "max_speed": speed_mps,
        "num_rx_ant": antennas,
        "num_sinusoids": _SINUSOIDS,
    }
    return build(
        phy.channel.tr38901.TDL, model, radio.delay_spread_ns * 1e-9, radio.carrier_hz, device=device, **options
    )


def time_correlation(radio: Radio, lags_s: torch.Tensor) -> torch.Tensor:
    """The Jakes correlation at these lags."""
    return torch.from_numpy(j0(2 * math.pi * radio.doppler_hz * lags_s.double().numpy()))


@lru_cache(maxsize=2)
def _colouring(radio: Radio, times_s: tuple[float, ...]) -> torch.Tensor:
    times = torch.tensor(times_s, dtype=torch.float64)
    powers, shapes = torch.linalg.eigh(time_correlation(radio, times[:, None] - times))
    return (shapes * powers.clamp(min=0).sqrt())[:, powers > 1e-10].to(torch.complex64)


class RayleighTaps:
    """A source of `taps` processes."""

    def __init__(self, radio: Radio, taps: int, device: torch.device) -> None:
        self._radio, self._taps, self._device = radio, taps, device
        if radio.speed_mps:
            # The taps of Sionna's TDL-A are independent Jakes processes; each further antenna gives as many again.
            self._amplitudes = constant(sionna_tdl("A", radio).mean_powers).sqrt()[:, None].to(device)
            self._model = sionna_tdl("A", radio, math.ceil(taps / len(self._amplitudes)), device)

    def __call__(self, count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        """[count, times, taps], or [count, 1, taps] if nothing moves."""
        if not self._radio.speed_mps:
            return complex_gaussian((count, 1, self._taps), seed, self._device)  # Sionna's RayleighBlockFading.
        if times_s.max() > _LONGEST_FRAME_S:
            colouring = _colouring(self._radio, tuple(times_s.tolist())).to(self._device)
            return (complex_gaussian((count, self._taps, colouring.shape[1]), seed, self._device) @ colouring.T).mT
        gains, _ = impulse_responses(self._model, times_s, seed, count, device=self._device)
        return (gains / self._amplitudes).reshape(count, -1, len(times_s))[:, : self._taps].mT
