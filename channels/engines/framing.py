"""An OFDM symbol in time: its samples, its prefix, the receiver's window, and the pilot that it may carry."""

import math
from functools import cached_property, lru_cache
from typing import Any

import torch
import torch.nn.functional as F

from channels.radio import Radio
from channels.seeds import torch_stream

FIRST_TAP = -6
"""Sionna's `l_min`. The window opens this many samples early, which uses up as much of the prefix."""

_FEWEST_SAMPLES = 256  # A narrower band gets guard carriers, so that prefix and window keep their lengths in time.
_PREFIX_SHARE = 1 / 14


class Framing:
    """The symbols of one radio. With up to 256 subcarriers, each has 256 samples after a prefix of 18."""

    def __init__(self, radio: Radio) -> None:
        self.radio = radio
        self.size = max(_FEWEST_SAMPLES, radio.subcarriers)
        self.prefix = round(self.size * _PREFIX_SHARE)
        self.period = self.size + self.prefix
        self.rate_hz = self.size * radio.spacing_hz
        self.last_covered_tap = self.prefix + FIRST_TAP
        below = self.size // 2 - radio.subcarriers // 2
        self.guards = (below, self.size - radio.subcarriers - below)

    @cached_property
    def pilot(self) -> torch.Tensor:
        """The public QPSK sequence [subcarriers] that every party sends as its pilot."""
        signs = 2.0 * torch.randint(2, (self.radio.subcarriers, 2), generator=torch_stream(0, "pilot")) - 1
        return torch.view_as_complex(signs * math.sqrt(0.5))

    def to_time(self, rows: torch.Tensor) -> torch.Tensor:
        """Symbols [..., subcarriers] as samples [..., size], without a prefix."""
        return torch.fft.ifft(torch.fft.ifftshift(F.pad(rows, self.guards), -1), norm="ortho")

    def to_frequency(self, samples: torch.Tensor) -> torch.Tensor:
        """The inverse of `to_time`."""
        return self.without_guards(torch.fft.fftshift(torch.fft.fft(samples, norm="ortho"), -1))

    def without_guards(self, rows: torch.Tensor) -> torch.Tensor:
        """[..., size] as [..., subcarriers]."""
        return rows.narrow(-1, self.guards[0], self.radio.subcarriers)

    def from_window(self, samples: torch.Tensor) -> torch.Tensor:
        """Samples [..., size] in the order in which the early window meets them, put in the order of `to_time`."""
        return samples.roll(FIRST_TAP, -1)

    def window_times(self, samples: torch.Tensor) -> torch.Tensor:
        """The times of samples, counted from a window's first, in symbol lengths from the window's middle."""
        return (samples - (self.size - 1) / 2) / self.size

    def is_late(self, delays_s: torch.Tensor | float) -> Any:
        """Whether the prefix is too short for each delay."""
        return delays_s * self.rate_hz > self.last_covered_tap

    def band_turn(self, delays_s: torch.Tensor) -> torch.Tensor:
        """The phase factor that each delay has at the middle of the device's band."""
        middle_hz = self.radio.band * self.radio.subcarriers * self.radio.spacing_hz
        return torch.exp(-2j * torch.pi * (delays_s.double() * middle_hz).frac()).to(torch.complex64)

    def last_taps(self, delays_s: torch.Tensor, rows: int) -> torch.Tensor:
        """Sionna's `l_max` [count, 1] for the longest of delays [count, paths], or the last tap that `rows` feel."""
        longest = (delays_s.amax(-1, keepdim=True) * self.rate_hz).ceil()
        return (longest - FIRST_TAP).clamp(max=max(2, rows) * self.period).long()

    def tap_response(self, taps: torch.Tensor) -> torch.Tensor:
        """The gain [taps, subcarriers] that each tap gives a symbol. Past the prefix, part of it misses the window."""
        caught = (1 - (taps - self.last_covered_tap) / self.size).clamp(0, 1)
        offsets = torch.arange(self.radio.subcarriers, device=taps.device) - self.radio.subcarriers // 2
        return caught[:, None] * torch.exp(-2j * torch.pi / self.size * (taps[:, None] * offsets % self.size))


framing_of = lru_cache(maxsize=64)(Framing)
"""The one `Framing` of a radio, so that the blocks built for it are shared."""
