"""Fading in a ray-traced scene. Each realization shifts the device a little, which turns every path's phase."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels.fading import steering
from channels.geometry import Layout, eve_array
from channels.radio import Radio
from channels.rays import Rays, trace
from channels.scattering import Scattering
from channels.seeds import torch_stream
from channels.snr import db_to_linear

_SHIFT_WAVELENGTHS = 10.0  # The device is uniform over a horizontal square that reaches this far each way.
_MAP_SIDE = 21
_NEAREST_M = 0.03  # Between places nearer than this, the tracer loses the line of sight.


def _covariance(rays: Rays, moving: torch.Tensor, radio: Radio) -> torch.Tensor:
    """E[h h^H] over the shifts of the end that the `moving` directions leave, path loss included."""
    coherence = torch.sinc(2 * _SHIFT_WAVELENGTHS * (moving[:, None, :2] - moving[:, :2])).prod(-1)
    responses = rays.gains[:, None] * steering(rays.delays_s, radio)
    return responses.mT @ coherence.to(responses.dtype) @ responses.conj()


def _power(rays: Rays, moving: torch.Tensor, radio: Radio) -> float:
    return float(_covariance(rays, moving, radio).diagonal().real.mean())


def _decibels(ratio: float) -> float:
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


class RayTracedFading:
    """The scene's paths, scaled by one constant to unit mean power. Arrays lie along y, and motion along x."""

    def __init__(self, scene: str, radio: Radio) -> None:
        self.scene, self._radio, eve_m = scene, radio, radio.eve_position_m
        listeners = () if eve_m is None else (eve_m,)
        self._tracing = trace(scene, radio.carrier_hz, radio.server_position_m, radio.device_position_m, listeners)
        link, places = self._tracing.link, (self._tracing.server_m, self._tracing.device_m)
        self._link_power = _power(link, link.arrivals, radio)
        self.layout = Layout(*places, radio.eve_distance_wavelengths)
        if eve_m is not None:
            if math.dist(eve_m, places[1]) < _NEAREST_M:
                raise ValueError(
                    f"rays cannot be traced to an Eve within {_NEAREST_M} m of the device: give her a distance"
                )
            (probe,), (data,) = self._tracing.from_server, self._tracing.from_device
            if not len(probe.gains) or not len(data.gains):
                raise ValueError(f"no path reaches Eve at {eve_m} in {scene}: give her another position")
            powers = (_power(probe, probe.arrivals, radio), _power(data, data.departures, radio))
            distance = math.dist(eve_m, places[1]) / radio.wavelength_m
            self.layout = Layout(*places, distance, *(_decibels(power / self._link_power) for power in powers))

    def _field(
        self, rays: Rays, reverse: bool, shifts: torch.Tensor, places: Sequence[float], antennas: int
    ) -> torch.Tensor:
        """[places, count, times, antennas, subcarriers] for `shifts` [count, times, 2] of one end, in wavelengths."""
        moving, fixed = (rays.departures, rays.arrivals) if reverse else (rays.arrivals, rays.departures)
        near, far = (torch.tensor(line, dtype=torch.float64)[:, None] for line in (places, eve_array(0, antennas)))
        cycles = (
            (shifts @ moving[:, :2].T)[None, :, :, None]
            + (near * moving[:, 1])[:, None, None, None]
            + far * fixed[:, 1]
        )
        paths = rays.gains * torch.exp(2j * torch.pi * cycles) / math.sqrt(_power(rays, moving, self._radio))
        return paths.to(torch.complex64) @ steering(rays.delays_s, self._radio)

    def _shifts(self, count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        start = torch.rand(count, 1, 2, dtype=torch.float64, generator=torch_stream(seed, "shift")) * 2 - 1
        return _SHIFT_WAVELENGTHS * start + self._radio.doppler_hz * times_s[:, None] * torch.tensor([1.0, 0.0])

    def _unrelated(self, count: int, times_s: torch.Tensor, seed: int, places: int, antennas: int) -> torch.Tensor:
        """The link's channel from other shifts and at a random phase: what an independent Eve has."""
        field = self._field(
            self._tracing.link, False, self._shifts(count, times_s, seed + 1), eve_array(0, places), antennas
        )
        return field * torch.exp(2j * torch.pi * torch.rand(count, 1, 1, 1, generator=torch_stream(seed, "phase")))

    def draw(self, count: int, times_s: torch.Tensor, seed: int, offsets: Sequence[float] = ()) -> torch.Tensor:
        shifts, antennas = self._shifts(count, times_s, seed), self._radio.server_antennas
        link = self._field(self._tracing.link, False, shifts, (0.0,), antennas)
        if not offsets:
            return link
        if self._tracing.from_server:
            eve = self._field(self._tracing.from_server[0], False, shifts, eve_array(0, len(offsets)), antennas)
        elif math.isfinite(offsets[0]):
            eve = self._field(self._tracing.link, False, shifts, offsets, antennas)
        else:
            eve = self._unrelated(count, times_s, seed, len(offsets), antennas)
        return torch.cat([link, eve])

    def draw_overheard(self, count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        antennas = self._radio.eve_antennas
        if not self._tracing.from_device:
            return self._unrelated(count, times_s, seed, 1, antennas)[0]
        return self._field(self._tracing.from_device[0], True, self._shifts(count, times_s, seed), (0.0,), antennas)[0]

    def covariance(self) -> torch.Tensor:
        link = self._tracing.link
        return _covariance(link, link.arrivals, self._radio) / self._link_power

    def scattering(self) -> Scattering:
        return Scattering.none(self._radio.subcarriers, "a static scene is no secret: Eve can trace it too")

    def eve_map(self, snr_db: float) -> "EveMap":
        """What an Eve who has no model of the scene learns, on a grid at the device's height."""
        server_m, device_m = self.layout.server_m, self.layout.device_m
        spacing_m = 2.2 * math.dist(server_m, device_m) / _MAP_SIDE
        steps = (torch.arange(_MAP_SIDE, dtype=torch.float64) - _MAP_SIDE // 2) * spacing_m
        steps += _NEAREST_M
        x_m, y_m = (steps + device_m[axis] for axis in (0, 1))
        grid = tuple((x, y, device_m[2]) for y in y_m.tolist() for x in x_m.tolist())
        tracing = trace(self.scene, self._radio.carrier_hz, server_m, device_m, grid)
        link, *heard = (
            rays.gains @ steering(rays.delays_s, self._radio).to(torch.complex128)
            for rays in (tracing.link, *tracing.from_server)
        )
        probes = torch.stack(heard)
        noise = len(link) * self._link_power / db_to_linear(snr_db)
        learned = (probes @ link.conj()).abs().square() / link.norm() ** 2 / (probes.norm(dim=1) ** 2 + noise)
        advantage_db = [
            _decibels(_power(rays, rays.departures, self._radio) / self._link_power) for rays in tracing.from_device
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
