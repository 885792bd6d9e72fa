"""Channels whose scattered waves come evenly from all sides: awgn, rayleigh, flat, rician and TDL.

Each is a set of taps. Scattered taps decorrelate as J0 over distance and time; a line of sight does not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import j0

from channels.backend import CPU, constant
from channels.fading import steering
from channels.geometry import Layout, eve_array, open_ground
from channels.radio import Radio
from channels.rayleigh import RayleighTaps, sionna_tdl
from channels.scattering import Scattering, principal_modes
from channels.seeds import derive_seed, torch_stream
from channels.snr import db_to_linear

_SIGHT_COSINE = 0.7  # Of the angle between the line of sight and the motion, as in 3GPP TR 38.901.


def spatial_correlation(offsets: Sequence[complex]) -> np.ndarray:
    """Correlations of the scattered field among the device and places in the plane, `offsets` wavelengths from it."""
    places = np.array([0.0, *offsets])
    near = np.isfinite(places)
    places[~near] = 0
    correlation = j0(2 * np.pi * np.abs(places[:, None] - places)) * np.outer(near, near)
    np.fill_diagonal(correlation, 1)
    return correlation


def _mixing(offsets: Sequence[float]) -> torch.Tensor:
    """The matrix that turns independent draws into correlated ones, and leaves the device's draw as it is."""
    correlation = spatial_correlation(offsets)
    shared = correlation[1:, :1]
    values, vectors = np.linalg.eigh(correlation[1:, 1:] - shared @ shared.T)
    return torch.tensor(np.hstack([shared, vectors * np.sqrt(values.clip(0)) @ vectors.T]), dtype=torch.complex64)


@dataclass(frozen=True)
class Profile:
    """Scattered power by tap, the taps' delays (None: one tap to each subcarrier), and line-of-sight power."""

    powers: torch.Tensor
    delays_s: torch.Tensor | None
    sight_power: float = 0.0


class IsotropicFading:
    """Fading with this profile. Antennas at the server, and Eve's link from the device, fade independently."""

    def __init__(self, profile: Profile, radio: Radio, device: torch.device = CPU) -> None:
        self.profile, self.radio, self._device = profile, radio, device
        self.layout: Layout = open_ground(radio)
        self._response = None if profile.delays_s is None else steering(profile.delays_s, radio).to(device)
        self._amplitudes = profile.powers.sqrt().to(device)
        self._scatter = RayleighTaps(radio, len(profile.powers), device)

    def draw(self, count: int, times_s: torch.Tensor, seed: int, offsets: Sequence[float] = ()) -> torch.Tensor:
        antennas = self.radio.server_antennas
        taps = torch.stack(
            [self._taps(count, times_s, antennas, derive_seed(seed, place)) for place in range(1 + len(offsets))]
        )
        if offsets:
            taps[1:] = torch.tensordot(_mixing(offsets).to(self._device), taps, 1)
        return self._spectrum(taps, times_s, seed)

    def draw_overheard(self, count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        return self._spectrum(self._taps(count, times_s, self.radio.eve_antennas, seed), times_s, seed)

    def covariance(self) -> torch.Tensor:
        return self._scattered_covariance() + self.profile.sight_power

    def scattering(self) -> Scattering:
        shapes, powers = principal_modes(self._scattered_covariance(), without_constant=self.profile.sight_power > 0)

        def heard_share(distance: float, placement: int) -> float:
            antennas = self.radio.eve_antennas
            if math.isinf(distance):
                return 0.0
            ring = distance * np.exp(2j * np.pi * np.arange(antennas) / antennas)
            correlation = spatial_correlation(ring.tolist() if placement else eve_array(distance, antennas))
            share = correlation[0, 1:] @ np.linalg.solve(
                correlation[1:, 1:] + 1e-9 * np.eye(antennas), correlation[0, 1:]
            )
            return min(share, 1.0)

        def exposure(distances: Sequence[float], placement: int) -> torch.Tensor:
            shares = powers.new_tensor([heard_share(distance, placement) for distance in distances])
            return shares[:, None].expand(-1, len(powers))

        placements = min(2, self.radio.eve_antennas)  # A line that leads away from the device, and a ring around it.
        remark = "" if len(powers) else "the channel does not fade, so everyone knows it"
        return Scattering(shapes, powers, exposure, placements, self.radio.server_antennas, remark=remark)

    def _scattered_covariance(self) -> torch.Tensor:
        powers = self.profile.powers.to(torch.complex128)
        if self._response is None:
            return torch.diag(powers)
        response = self._response.to(CPU, torch.complex128)
        return response.mT @ (powers[:, None] * response.conj())

    def _taps(self, count: int, times_s: torch.Tensor, antennas: int, seed: int) -> torch.Tensor:
        draws = [self._scatter(count, times_s, derive_seed(seed, "antenna", index)) for index in range(antennas)]
        return torch.stack(draws, 2) * self._amplitudes

    def _spectrum(self, taps: torch.Tensor, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        gains = taps if self._response is None else taps @ self._response
        if self.profile.sight_power:
            count, _, antennas, _ = gains.shape[-4:]
            cycles = torch.rand(antennas, count, generator=torch_stream(seed, "sight")).T[:, None, :, None]
            if self.radio.speed_mps:
                cycles = cycles + (_SIGHT_COSINE * self.radio.doppler_hz * times_s).frac().float()[:, None, None]
            gains = gains + math.sqrt(self.profile.sight_power) * torch.exp(2j * torch.pi * cycles.to(self._device))
        return gains.expand(*gains.shape[:-3], len(times_s), *gains.shape[-2:])


class NoFading(IsotropicFading):
    """A gain of exactly one, which everyone knows."""

    def __init__(self, radio: Radio, device: torch.device = CPU) -> None:
        super().__init__(Profile(torch.zeros(1), torch.zeros(1), sight_power=1.0), radio, device)

    def _taps(self, count: int, times_s: torch.Tensor, antennas: int, seed: int) -> torch.Tensor:
        return torch.zeros(count, 1, antennas, 1, dtype=torch.complex64, device=self._device)

    def _spectrum(self, taps: torch.Tensor, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        shape = (*taps.shape[:-3], len(times_s), taps.shape[-2], self.radio.subcarriers)
        return taps.new_ones(()).expand(shape)


def rayleigh(radio: Radio, device: torch.device = CPU) -> IsotropicFading:
    """An independent Rayleigh gain on each subcarrier."""
    return IsotropicFading(Profile(torch.ones(radio.subcarriers), None), radio, device)


def rician(radio: Radio, device: torch.device = CPU) -> IsotropicFading:
    """`rayleigh` plus one line of sight."""
    scattered = 1 / (1 + db_to_linear(radio.rician_k_db))
    return IsotropicFading(Profile(torch.full((radio.subcarriers,), scattered), None, 1 - scattered), radio, device)


def flat(radio: Radio, device: torch.device = CPU) -> IsotropicFading:
    """One Rayleigh gain for the whole band."""
    return IsotropicFading(Profile(torch.ones(1), torch.zeros(1)), radio, device)


def tdl(model: str, radio: Radio, device: torch.device = CPU) -> IsotropicFading:
    """A 3GPP tapped delay line, with Sionna's tables."""
    source = sionna_tdl(model, radio)
    powers = constant(source.mean_powers).clone()
    sight_power = float(constant(source.mean_power_los)) if source.los else 0.0
    powers[0] -= sight_power
    return IsotropicFading(Profile(powers, constant(source.delays), sight_power), radio, device)
