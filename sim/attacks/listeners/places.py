"""Where each attack puts its antennas, and whether the ledger's assumption covers that."""

import math
from dataclasses import dataclass

import numpy as np

from channels.field.drops import Drops
from channels.field.pairs import Pair
from channels.field.ray_field import RayField
from channels.listening import plane, rays
from channels.listening.trailing import LONGEST_LAG_ROUNDS, lag_rounds
from channels.radio import Position, Radio
from keygen.exposure.rays import Site, aim_of
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from keygen.plan import Plan
from keygen.source import Source
from keygen.threat import Threat

ATTACKS = ("follower", "beside_server", "ray_tracer", "ring")
RING_ANTENNAS = 24
_RING_NOISE_SHARE = 1e-4
_MOST_BESIDE_A_TRACK = 2  # Of the ray tracer's antennas at each end, where space and time are treated together.


def attack_distance(source: Source, threat: Threat) -> float:
    """Wavelengths from an end: the simulated Eve's if she has a place, or else the guard, or else the usual guard."""
    choices = (source.channel.fading.layout.eve_distance_wavelengths, threat.guard_wavelengths)
    return next(filter(math.isfinite, choices), DEFAULT_GUARD_WAVELENGTHS)


def covered(attack: str, source: Source, threat: Threat) -> bool:
    """Whether the ledger claims to hold against this attack."""
    if attack_distance(source, threat) < threat.guard_wavelengths:
        return False
    if attack == "follower":
        return threat.assume_eve == "follows" or not source.radio.speed_mps
    return attack != "ring" or source.radio.eve_antennas >= RING_ANTENNAS


def _in_plane(places: np.ndarray) -> list[Position]:
    return [(x, y, 0.0) for x, y in places.tolist()]


@dataclass(frozen=True)
class Ambush:
    """The places of all the attacks on one plan, `distance` wavelengths or more from the ends."""

    plan: Plan
    distance: float

    @property
    def _radio(self) -> Radio:
        return self.plan.source.radio

    @property
    def _step(self) -> float:
        """The wavelengths that the device moves from round to round."""
        return self._radio.doppler_hz * self._radio.probe_interval_ms * 1e-3

    @property
    def lag_rounds(self) -> int:
        """How long after the device the follower passes a place. The server's pilots go on for that long."""
        if (lag := lag_rounds(self._radio, [self._follower()])) > LONGEST_LAG_ROUNDS:
            raise ValueError(
                f"a follower {self.distance:g} wavelengths behind would pass {lag:,} rounds later, and at most "
                f"{LONGEST_LAG_ROUNDS:,} are simulated: give a nearer Eve, a higher speed or a longer probe interval"
            )
        return lag

    def _follower(self) -> Pair:
        if self._step:
            return Pair((-self._step * math.ceil(self.distance / self._step), 0.0, 0.0))
        return Pair(_in_plane(plane.best_places(self.distance, 1))[0])

    def _among_rays(self, drop: Drops) -> list[Pair]:
        source = self.plan.source
        loadings = Site.of(source, drop).aimed(aim_of(source, self.plan.selection))
        found = rays.best_places(drop, loadings, max(self.distance, 1e-6), self._radio)[0]
        near_device, near_server = (part.tolist() for part in found.chunk(2))
        return [*(Pair(tuple(place)) for place in near_device), *(Pair(server_side=tuple(at)) for at in near_server)]

    def _in_isotropic_field(self) -> list[Pair]:
        antennas = min(self._radio.eve_antennas, _MOST_BESIDE_A_TRACK) if self._step else self._radio.eve_antennas
        best = plane.best_places(self.distance, antennas)
        radii = np.linalg.norm(best, axis=1, keepdims=True).clip(1e-9)
        places = _in_plane(best * np.maximum(1, self.distance / radii))  # A search rounds the distance down.
        near_server = [Pair(server_side=place) for place in places]
        if not self._step:
            return [*map(Pair, places), *near_server]
        sides = (self.distance, -self.distance)[:antennas]
        if self.plan.threat.assume_eve == "fixed":
            middle = self._step * self.plan.rounds / 2
            return [*(Pair((middle, side, 0.0), follows=False) for side in sides), *near_server]
        return [*[self._follower(), Pair((0.0, self.distance, 0.0))][:antennas], *near_server]

    def pairs(self, attack: str, drop: Drops | None) -> list[Pair]:
        """The attack's channels. On a model with rays, the ray tracer chooses hers for `drop`."""
        if attack == "follower":
            return [self._follower()]
        if attack == "ray_tracer":
            return self._in_isotropic_field() if drop is None else self._among_rays(drop)
        antennas = RING_ANTENNAS if attack == "ring" else 1
        places = plane.best_ring(self.distance, antennas, _RING_NOISE_SHARE)
        if isinstance(self.plan.source.field, RayField):  # There, nearer is better.
            places = plane.from_polar(self.distance, 2 * np.pi * np.arange(antennas) / antennas)
        return [Pair(server_side=place) for place in _in_plane(places)]
