"""What antennas that follow a moving device learn of the isotropic field, Doppler shift by Doppler shift.

A wave's Doppler shift tells roughly where it comes from, so a follower sorts the waves better than one who stands
beside a still device. She is given the field at all times, and all of its steady part.
"""

from functools import lru_cache

import numpy as np
import torch

from channels.field.drops import phasors
from channels.listening.plane import from_both_ends, from_polar, starting_places
from channels.listening.search import SHORTFALL, descend, rung_below, unexplained
from channels.radio import Radio

_ANGLES = 512
_SHIFTS = 64
_MOST_ANTENNAS = 8  # More are taken to learn everything.
_FLOOR = 1e-3  # The search takes the noise to lie this far below the stirred field.


def _directions() -> torch.Tensor:
    return torch.from_numpy(from_polar(1.0, 2 * np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES))


def doppler_shifts_hz(radio: Radio) -> torch.Tensor:
    """The centres of even bins that span all the shifts of a stirred wave."""
    return ((torch.arange(_SHIFTS, dtype=torch.float64) + 0.5) / _SHIFTS * 2 - 1) * radio.total_doppler_hz


def stirred_powers(radio: Radio) -> torch.Tensor:
    """[shifts, angles]: how the stirred power is shared out. It sums to 1."""
    apart_hz = doppler_shifts_hz(radio)[:, None] - radio.doppler_hz * _directions()[:, 0]
    reached = (apart_hz.abs() < radio.scatterer_doppler_hz).double()
    return reached / reached.sum().clamp(min=1)


def hidden_by_shift(radio: Radio, places: torch.Tensor) -> torch.Tensor:
    """[..., shifts]: the stirred power that followers at `places` [..., antennas, 2] cannot predict."""
    return unexplained(stirred_powers(radio), phasors(_directions() @ places.mT))


@lru_cache(maxsize=16)
def best_followers(radio: Radio, guard_wavelengths: float, antennas: int) -> torch.Tensor:
    """[antennas, 2]: her best offsets from the device, for a finite guard."""
    rung = rung_below(guard_wavelengths)

    def left(places: torch.Tensor) -> torch.Tensor:
        return (hidden_by_shift(radio, places) + _FLOOR / _SHIFTS).log().sum(-1)

    if antennas == 1:
        radii, angles = np.meshgrid(rung + np.linspace(0, 1, 11), np.linspace(0, np.pi / 2, 31))
        starts = torch.from_numpy(from_polar(radii, angles)).view(-1, 1, 2)
    else:
        starts = torch.from_numpy(np.stack(starting_places(rung, antennas, 64)))
    return descend(left, starts[left(starts).argsort()[:6]], rung, steps=40, stride=0.05)


def hidden_from_followers(radio: Radio, guard_wavelengths: float, left_at_server: float) -> torch.Tensor:
    """[shifts]: the stirred power that her antennas leave at their best offsets outside a finite guard, together
    with those near the server, which alone would leave the share `left_at_server`.
    """
    total = stirred_powers(radio).sum(1)
    if radio.eve_antennas > _MOST_ANTENNAS or not rung_below(guard_wavelengths):
        return torch.zeros_like(total)
    hidden = hidden_by_shift(radio, best_followers(radio, guard_wavelengths, radio.eve_antennas))
    return total * from_both_ends(SHORTFALL**radio.eve_antennas * hidden / total.clamp(min=1e-30), left_at_server)
