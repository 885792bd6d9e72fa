"""Fading in a ray-traced scene. Each realization shifts the device a little, which turns every path's phase."""

import math
from dataclasses import dataclass, replace

import torch

from channels.fading import steering
from channels.field.base import Paths, Route, fading_seed
from channels.field.drops import Drops
from channels.field.pairs import Pair, along_y
from channels.field.ray_field import RayField
from channels.field.ray_sums import sum_rays
from channels.field.sub_rays import SHIFT_WAVELENGTHS, shifted_drops
from channels.geometry import Layout, eve_array, unplaced
from channels.radio import Radio
from channels.rays import Rays, trace
from channels.scattering import Scattering
from channels.seeds import derive_seed, torch_stream
from channels.snr import db_to_linear

_MAP_SIDE = 21
_NEAREST_M = 0.03  # Between places nearer than this, the tracer loses the line of sight.


def _covariance(rays: Rays, radio: Radio) -> torch.Tensor:
    """E[h h^H] over the shifts of the end at which the rays arrive, path loss included."""
    stirred = radio.stirred_share * ~rays.direct
    steady = (1 - stirred.double()).sqrt()
    coherence = torch.sinc(2 * SHIFT_WAVELENGTHS * (rays.arrivals[:, None, :2] - rays.arrivals[:, :2])).prod(-1)
    coherence = steady[:, None] * coherence * steady + stirred.diag()
    responses = rays.gains[:, None] * steering(rays.delays_s, radio)
    return responses.mT @ coherence.to(responses.dtype) @ responses.conj()


def _power(rays: Rays, radio: Radio) -> float:
    return float(_covariance(rays, radio).diagonal().real.mean())


def _decibels(ratio: float) -> float:
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


class RayTracedFading(RayField):
    """The scene's paths, scaled by one constant to unit mean power. Arrays lie along y, and motion along x."""

    def __init__(self, scene: str, radio: Radio) -> None:
        self.scene = scene
        eve_m = radio.eve_position_m
        listeners = () if eve_m is None else (eve_m,)
        self._tracing = trace(scene, radio.carrier_hz, radio.server_position_m, radio.device_position_m, listeners)
        super().__init__(radio, unplaced(self._tracing.server_m, self._tracing.device_m, radio))
        self._link_power = _power(self._tracing.link, radio)
        self._to_eve: dict[Route, Rays] = {}
        if eve_m is not None and self.layout.eve_distance_wavelengths * radio.wavelength_m >= _NEAREST_M:
            self._to_eve = {"server": self._tracing.from_server[0], "device": self._tracing.from_device[0].reversed()}
            if not all(len(rays.gains) for rays in self._to_eve.values()):
                raise ValueError(f"no path reaches Eve at {eve_m} in {scene}: give her another position")
            server_db, device_db = (_decibels(_power(rays, radio) / self._link_power) for rays in self._to_eve.values())
            self.layout = replace(self.layout, eve_from_server_db=server_db, eve_from_device_db=device_db)
            if radio.stirred_share:  # Paths of her own would not share the link's moving scatterers.
                del self._to_eve[self.layout.far_end]

    def _drops_of(self, rays: Rays, count: int, seed: int) -> Drops:
        return shifted_drops(replace(rays, gains=rays.gains / math.sqrt(_power(rays, self.radio))), count, seed)

    def drops(self, count: int, seed: int) -> Drops:
        return self._drops_of(self._tracing.link, count, seed)

    def survey(self) -> Drops:
        return self.drops(1, 0)

    def other_drops(self, count: int, seed: int) -> Drops:
        """The link's rays from other shifts and at a random phase."""
        drops = super().other_drops(count, seed)
        turn = torch.exp(2j * torch.pi * torch.rand(count, 1, 1, generator=torch_stream(seed, "phase")))
        return replace(drops, gains=drops.gains * turn)

    def route(self, route: Route, count: int, times_s: torch.Tensor, seed: int) -> Paths:
        if route not in self._to_eve:
            return super().route(route, count, times_s, seed)
        line = along_y(eve_array(0, self.radio.eve_antennas))
        if route == "server":
            senders = range(self.radio.server_antennas)
            pairs = [Pair(place, follows=False, server_antenna=index) for place in line for index in senders]
        else:
            pairs = [Pair(server_side=place) for place in line]
        drops = self._drops_of(self._to_eve[route], count, fading_seed(seed))
        return sum_rays(drops, self.radio, pairs, times_s, derive_seed(seed, "traced", route)).by_place(len(line))

    def covariance(self) -> torch.Tensor:
        return _covariance(self._tracing.link, self.radio) / self._link_power

    def scattering(self) -> Scattering:
        if self.radio.stirred_share:
            return super().scattering()
        return Scattering.none(self.radio.subcarriers, "a static scene is no secret: Eve can trace it too")

    def eve_map(self, snr_db: float) -> "EveMap":
        """What an Eve who has no model of the scene learns, on a grid at the device's height."""
        server_m = self.layout.server_m
        device_m = self.layout.device_m
        spacing_m = 2.2 * math.dist(server_m, device_m) / _MAP_SIDE
        steps = (torch.arange(_MAP_SIDE, dtype=torch.float64) - _MAP_SIDE // 2) * spacing_m
        steps += _NEAREST_M
        x_m, y_m = (steps + device_m[axis] for axis in (0, 1))
        grid = tuple((x, y, device_m[2]) for y in y_m.tolist() for x in x_m.tolist())
        tracing = trace(self.scene, self.radio.carrier_hz, server_m, device_m, grid)
        link, *heard = (
            rays.gains @ steering(rays.delays_s, self.radio).to(torch.complex128)
            for rays in (tracing.link, *tracing.from_server)
        )
        probes = torch.stack(heard)
        noise = len(link) * self._link_power / db_to_linear(snr_db)
        learned = (probes @ link.conj()).abs().square() / link.norm() ** 2 / (probes.norm(dim=1) ** 2 + noise)
        advantage_db = [
            _decibels(_power(rays.reversed(), self.radio) / self._link_power) for rays in tracing.from_device
        ]
        return EveMap(
            x_m, y_m, learned.view(_MAP_SIDE, -1), torch.tensor(advantage_db).view(_MAP_SIDE, -1), self.layout
        )


@dataclass(frozen=True)
class EveMap:
    """By Eve's position [y, x]: the squared correlation across the band between her estimate and the link's
    channel, and how much stronger she receives the device than the server does.
    """

    x_m: torch.Tensor
    y_m: torch.Tensor
    learned: torch.Tensor
    advantage_db: torch.Tensor
    layout: Layout
