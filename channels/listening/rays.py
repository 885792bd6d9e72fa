"""Eve's best places among the rays of each drop, in three dimensions, while the device stands still.

Having no noise, she tells the paths apart by their delays, and predicts each from the same path at her antennas.
"""

import math

import torch
import torch.nn.functional as F

from channels.field.drops import Drops, phasors
from channels.geometry import ANTENNA_SPACING_WAVELENGTHS
from channels.listening.search import SHORTFALL, descend, rung_below, unexplained
from channels.radio import Radio

MOST_ANTENNAS = 4  # At each end. A path has 20 rays, and more antennas are taken to learn them all.
_SHELLS = ((1.0, 128), (1.15, 48), (1.4, 48), (2.0, 32))  # Multiples of the guard, and directions on each.
_COARSE_RUNG = 2.0
_FINEST = 6.0
_STARTS = 4
_STEPS = 12
_DROPS_AT_ONCE = 8


def _hemisphere(count: int) -> torch.Tensor:
    """[count, 3], evenly spread. One antenna learns as much at a place as opposite it."""
    heights = (torch.arange(count) + 0.5) / count
    turns = phasors(torch.arange(count) * (math.sqrt(5) - 1) / 2) * (1 - heights.square()).sqrt()
    return torch.stack([turns.imag, heights, turns.real], -1)


def _log_left(hidden: torch.Tensor, loadings: torch.Tensor) -> torch.Tensor:
    """[drops, cases]: the log-determinant of noise plus the `hidden` power [drops, cases, paths] of each path."""
    modes = loadings.shape[-1]
    outer = torch.view_as_real(loadings[..., :, None] * loadings[..., None, :].conj()).flatten(2)
    covariance = torch.view_as_complex((hidden.double() @ outer).unflatten(-1, (modes, modes, 2)))
    return torch.linalg.cholesky(covariance + torch.eye(modes)).diagonal(0, -1, -2).real.log().sum(-1)


class _Scan:
    """Places for one antenna at one end: on shells from the guard outwards, and in line with each path."""

    def __init__(self, drops: Drops, directions: torch.Tensor, loadings: torch.Tensor, rung: float) -> None:
        along = F.normalize((drops.scattered[..., None] * directions).sum(2) + 1e-12, dim=-1)
        fineness = min(max(rung / _COARSE_RUNG, 1), _FINEST)  # Further out, good places are smaller.
        shells = torch.cat([scale * _hemisphere(round(count * fineness)) for scale, count in _SHELLS])
        self._places = rung * torch.cat([along, shells.expand(len(along), -1, -1)], 1)
        self._directions = directions
        self._loadings = loadings
        self._total = drops.scattered.sum(-1, keepdim=True)
        self._shares = drops.scattered / (self._total + 1e-20)
        self._turns = phasors(directions @ self._places[:, None].mT)
        self._shared = self._mean(torch.ones((), dtype=torch.complex64))

    def _mean(self, factors: torch.Tensor) -> torch.Tensor:
        return ((self._shares * factors)[:, :, None] @ self._turns)[:, :, 0]

    def _ranked(self, places: torch.Tensor, heard: torch.Tensor) -> torch.Tensor:
        hidden = self._total * (1 - heard).clamp(min=0)
        return places.take_along_dim(_log_left(hidden.mT, self._loadings).argsort()[..., None], 1)

    def alone(self) -> torch.Tensor:
        """[drops, places, 3], best first."""
        return self._ranked(self._places, self._shared.abs().square())

    def beside(self, other: torch.Tensor) -> torch.Tensor:
        """[drops, places, 3], best first, when the antenna at the other end has the factors `other`."""
        first = (self._shares * other).sum(-1, keepdim=True)
        overlap = torch.cat([self._mean(other.conj()), self._mean(other).conj()], -1)
        fresh = torch.cat([self._shared, self._shared.conj()], -1) - overlap * first
        heard = first.abs().square() + fresh.abs().square() / (1 - overlap.abs().square()).clamp(min=1e-5)
        return self._ranked(torch.cat([self._places, -self._places], 1), heard)

    def factors(self, places: torch.Tensor) -> torch.Tensor:
        """[drops, paths, rays] at `places` [drops, 3]."""
        return phasors((self._directions * places[:, None, None]).sum(-1))


def _arrangements(ranked: torch.Tensor, antennas: int) -> torch.Tensor:
    """[drops, starts, antennas, 3]: her first antenna at a good place, and the others beside it or at the next best."""
    first = ranked[:, :_STARTS, None]
    huddled = first + F.pad(0.1 * _hemisphere(MOST_ANTENNAS)[: antennas - 1], (0, 0, 1, 0))
    if antennas == 1:
        return huddled
    opposed = huddled * (1 - 2 * (torch.arange(antennas) % 2))[:, None]
    return torch.cat(
        [huddled, opposed, ranked[:, : _STARTS * antennas].unflatten(1, (antennas, -1)).transpose(1, 2)], 1
    )


def hidden_at(drops: Drops, places: torch.Tensor, senders: int = 1) -> torch.Tensor:
    """[drops, cases, paths]: the scattered power that she cannot predict from `places` [drops, cases, antennas, 3].

    The first half of the antennas is near the device and hears each of the server's `senders`. The rest are near him.
    """
    ends = zip((drops.at_device, drops.at_server), places.chunk(2, 2), strict=True)
    near_device, near_server = (rays[:, None].double() @ part[:, :, None].double().mT for rays, part in ends)
    step = ANTENNA_SPACING_WAVELENGTHS * drops.at_server[:, None, :, :, 1:2]
    cycles = torch.cat([*(near_device + index * step for index in range(senders)), near_server], -1)
    return unexplained(drops.scattered[:, None, :, None], phasors(cycles))[..., 0]


def _search(drops: Drops, loadings: torch.Tensor, rung: float, radio: Radio, polish: bool) -> torch.Tensor:
    antennas = min(radio.eve_antennas, MOST_ANTENNAS)
    device, server = (_Scan(drops, directions, loadings, rung) for directions in (drops.at_device, drops.at_server))
    best_at_server = server.alone()[:, :1]
    at_device = device.beside(server.factors(best_at_server[:, 0]))
    at_server = server.beside(device.factors(at_device[:, 0]))
    at_server = torch.cat([best_at_server.expand(-1, _STARTS - 1, -1), at_server], 1)
    at_device = torch.cat([at_device[:, : _STARTS - 1], at_device], 1)
    starts = torch.cat([_arrangements(at_device, antennas), _arrangements(at_server, antennas)], 2)

    def left(places: torch.Tensor) -> torch.Tensor:
        return _log_left(hidden_at(drops, places, radio.server_antennas), loadings)

    return descend(left, starts, rung, _STEPS * antennas * polish, stride=0.05 * rung)


def best_places(
    drops: Drops, loadings: torch.Tensor, rung_wavelengths: float, radio: Radio, polish: bool = True
) -> torch.Tensor:
    """[drops, antennas, 3] as `hidden_at` takes them, at least `rung_wavelengths` from their ends.

    `loadings` [drops, paths, modes] is the amplitude of a unit path in each mode that she is after, over the noise's.
    """
    parts = (slice(start, start + _DROPS_AT_ONCE) for start in range(0, len(loadings), _DROPS_AT_ONCE))
    return torch.cat([_search(drops.take(part), loadings[part], rung_wavelengths, radio, polish) for part in parts])


def hidden_powers(
    drops: Drops, loadings: torch.Tensor, guard_wavelengths: float, radio: Radio, polish: bool = True
) -> torch.Tensor:
    """[drops, paths]: the scattered power that is left to the two ends, with Eve at her best places in each drop."""
    total = drops.scattered.sum(-1).double()
    if math.isinf(guard_wavelengths):
        return total
    rung = rung_below(guard_wavelengths)
    if radio.eve_antennas * (1 + radio.server_antennas) > 2 * MOST_ANTENNAS or not rung:
        return torch.zeros_like(total)
    places = best_places(drops, loadings, rung, radio, polish)
    return SHORTFALL ** (radio.eve_antennas**2) * hidden_at(drops, places[:, None], radio.server_antennas)[:, 0]
