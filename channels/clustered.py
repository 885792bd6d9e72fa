"""The 3GPP models with clusters of rays: CDL, UMi and UMa.

Eve near the device is a further element of the device's array, so she meets the same rays at another phase.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import torch

from channels.backend import CPU
from channels.cluster_models import cluster_model
from channels.fading import steering
from channels.geometry import Layout, eve_array, open_ground
from channels.radio import Radio
from channels.scattering import Scattering, principal_modes
from channels.seeds import derive_seed

_CHUNK = 256
_SURVEY_DROPS = 2048  # Drops from which the public statistics are estimated.
_MOST_MODES = 24
_LOW_QUANTILE = 0.1
_AXES = (1, 0, 2)  # The simulated Eve stands along y. The key budget also tries x and z.


def _heard_share(gains: torch.Tensor, shapes: torch.Tensor, varied: bool) -> torch.Tensor:
    """How much of each mode at the first of `gains` [places, drops, antennas, subcarriers] the others predict."""
    modes = (gains @ shapes.conj()).to(torch.complex128)
    target = modes[0, :, 0]
    heard = torch.cat([modes[1:], gains[1:].mean(-1, keepdim=True)], -1).movedim(0, 1).flatten(1)
    basis = torch.linalg.qr(heard).Q
    share = (basis.mH @ target).abs().square().sum(0) / target.abs().square().sum(0)
    if varied:
        # Each drop turns Eve's copy by its own phase, which hides it from a regression but not from her.
        strengths = modes[:2, :, 0].abs().square().movedim(-1, 0)
        share = torch.maximum(share, torch.stack([pair.corrcoef()[0, 1] for pair in strengths]))
    return share.clamp(max=1)


def _check_cell(name: str, radio: Radio, layout: Layout) -> None:
    """Refuse a cell outside the ranges for which TR 38.901 defines its urban models."""
    for what, value, low, high in (
        ("a carrier in GHz", radio.carrier_hz / 1e9, 0.5, 100),
        ("a distance in m from the server's mast", math.dist(layout.server_m[:2], layout.device_m[:2]), 10, 5000),
        ("a device's height in m", layout.device_m[2], 1, 22.5),
        ("a server's height in m", layout.server_m[2], 1, 150),
    ):
        if not low <= value <= high:
            raise ValueError(f"{name} holds only for {what} of {low:g} to {high:g}, not {value:g}")


class ClusteredFading:
    """`cdl-a` to `cdl-e`, `umi` or `uma`, with omnidirectional antennas. Each realization is a new drop."""

    def __init__(self, name: str, radio: Radio, device: torch.device = CPU) -> None:
        if name == "uma" and radio.server_position_m is None:
            radio = replace(radio, server_position_m=(0.0, 0.0, 25.0))
        self._name, self._radio, self.layout = name, radio, open_ground(radio)
        self._device = device
        if name in ("umi", "uma"):
            _check_cell(name, radio, self.layout)

    def _paths(
        self, count: int, times_s: torch.Tensor, seed: int, places: Sequence[float], antennas: int, axis: int = 1
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Gains [places, count, times, antennas, paths] and delays [count, paths]."""
        sizes = [min(_CHUNK, count - start) for start in range(0, count, _CHUNK)]
        parts = [
            cluster_model(self._name, self._radio, tuple(places), antennas, size, axis, self._device)(
                size, times_s, derive_seed(seed, index)
            )
            for index, size in enumerate(sizes)
        ]
        gains, delays_s = (torch.cat(column) for column in zip(*parts, strict=True))
        return gains[:, 0, :, 0].permute(1, 0, 4, 2, 3), delays_s[:, 0, 0]

    def _gains(
        self, count: int, times_s: torch.Tensor, seed: int, places: Sequence[float], antennas: int, axis: int = 1
    ) -> torch.Tensor:
        gains, delays_s = self._paths(count, times_s, seed, places, antennas, axis)
        if self._name.startswith("cdl"):
            return gains @ steering(delays_s[0], self._radio)
        parts = zip(gains.split(_CHUNK, 1), delays_s.split(_CHUNK), strict=True)
        return torch.cat([torch.einsum("ectap,cpk->ectak", a, steering(b, self._radio)) for a, b in parts], 1)

    def draw(self, count: int, times_s: torch.Tensor, seed: int, offsets: Sequence[float] = ()) -> torch.Tensor:
        antennas = self._radio.server_antennas
        if all(map(math.isfinite, offsets)):
            return self._gains(count, times_s, seed, (0.0, *offsets), antennas)
        elsewhere = self._gains(count, times_s, derive_seed(seed, "eve"), eve_array(0, len(offsets)), antennas)
        return torch.cat([self._gains(count, times_s, seed, (0.0,), antennas), elsewhere])

    def draw_overheard(self, count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        return self._gains(count, times_s, seed, (0.0,), self._radio.eve_antennas)[0]

    @cached_property
    def _covariance(self) -> torch.Tensor:
        gains = self._gains(_SURVEY_DROPS, torch.zeros(1), 0, (0.0,), 1)[0, :, 0, 0].to(CPU, torch.complex128)
        return gains.mT @ gains.conj() / len(gains)

    def covariance(self) -> torch.Tensor:
        return self._covariance

    def scattering(self) -> Scattering:
        if self._radio.speed_mps:
            remark = "a moving device keeps meeting the same few rays, which Eve is assumed to track"
            return Scattering.none(self._radio.subcarriers, remark)
        sighted = self._name not in ("cdl-a", "cdl-b", "cdl-c")
        shapes, powers = principal_modes(self._covariance, without_constant=sighted)
        shapes, powers = shapes[:, :_MOST_MODES], powers[:_MOST_MODES]
        varied = not self._name.startswith("cdl")
        dependable = self._dependable_share(shapes, powers) if varied else 1.0

        @cache
        def exposure(distances: Sequence[float], placement: int) -> torch.Tensor:
            heard = torch.zeros_like(powers).expand(len(distances), -1)
            if math.isfinite(distances[0]):
                heard = self._heard_shares(shapes, distances, _AXES[placement], varied)
            return 1 - dependable * (1 - heard)

        return Scattering(shapes, powers, exposure, len(_AXES), scan_points=5, noise_margin=2.0 if varied else 0.0)

    def _dependable_share(self, shapes: torch.Tensor, powers: torch.Tensor) -> torch.Tensor:
        """Drops differ in their paths' delays and powers, which Eve may know. Count only what nine in ten offer."""
        gains, delays_s = (part.cpu() for part in self._paths(_SURVEY_DROPS // 4, torch.zeros(1), 0, (0.0,), 1))
        parts = (gains[0, :, 0, 0, :, None] * (steering(delays_s, self._radio) @ shapes.conj())).to(torch.complex128)
        fresh = torch.linalg.cholesky(parts.mH @ parts + 1e-9 * torch.eye(len(powers))).diagonal(0, 1, 2).abs().square()
        return (fresh.quantile(_LOW_QUANTILE, 0) / powers).clamp(max=1)

    def _heard_shares(self, shapes: torch.Tensor, distances: Sequence[float], axis: int, varied: bool) -> torch.Tensor:
        """One survey serves all the distances, since Sionna's work lies in the drops and not in the places."""
        arrays = [(0.0, *eve_array(distance, self._radio.eve_antennas)) for distance in distances]
        places = sorted({place for array in arrays for place in array})
        gains = self._gains(_SURVEY_DROPS, torch.zeros(1), 0, places, self._radio.server_antennas, axis)[:, :, 0].cpu()
        return torch.stack([_heard_share(gains[list(map(places.index, array))], shapes, varied) for array in arrays])
