"""What a fading law must offer, and the frequency response of a set of paths."""

from collections.abc import Sequence
from typing import Protocol

import torch

from channels.geometry import Layout
from channels.radio import Radio
from channels.scattering import Scattering


class Fading(Protocol):
    """A random channel with unit mean power. Draws are never normalized.

    They may lie on any device. Times and statistics lie on the CPU.
    """

    layout: Layout

    def draw(self, count: int, times_s: torch.Tensor, seed: int, offsets: Sequence[float] = ()) -> torch.Tensor:
        """Gains [1 + len(offsets), count, times, server antennas, subcarriers] between the server and some places.

        The first place is the device. The others lie `offsets` wavelengths from it, and do not change its gains.
        One `count` and `seed` give one set of processes, whichever times within a frame are asked for.
        """

    def draw_overheard(self, count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        """Gains [count, times, Eve's antennas, subcarriers] from the device to Eve."""

    def covariance(self) -> torch.Tensor:
        """E[h h^H] across the subcarriers of one antenna."""

    def scattering(self) -> Scattering:
        """The part of the channel that keys may be drawn from."""


def steering(delays_s: torch.Tensor, radio: Radio) -> torch.Tensor:
    """The response [..., paths, subcarriers] of unit paths with delays [..., paths]."""
    cycles = delays_s.double()[..., None] * torch.tensor(
        radio.frequencies_hz, dtype=torch.float64, device=delays_s.device
    )
    phase = (-2 * torch.pi * cycles.frac()).float()
    return torch.complex(phase.cos(), phase.sin())
