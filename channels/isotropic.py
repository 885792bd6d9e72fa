"""Channels whose scattered waves come evenly from all sides: awgn, rayleigh, flat, rician and TDL.

Each is a set of taps. Scattered taps decorrelate as J0 over distance at either end; a line of sight does not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels.backend import CPU, constant
from channels.cluster_models import sionna_tdl
from channels.fading import steering
from channels.field.base import Field, Paths
from channels.field.pairs import Pair
from channels.field.pilot import pilot_covariance
from channels.field.taps import correlation_over, draw_taps, tap_time_correlation
from channels.geometry import open_ground
from channels.radio import Radio
from channels.scattering import Scattering, principal_modes
from channels.seeds import torch_stream
from channels.snr import db_to_linear

_SIGHT_COSINE = 0.7  # Of the angle between the line of sight and the motion, as in 3GPP TR 38.901.


@dataclass(frozen=True)
class Profile:
    """Scattered power by tap, the taps' delays (None: one tap to each subcarrier), and line-of-sight power."""

    powers: torch.Tensor
    delays_s: torch.Tensor | None
    sight_power: float = 0.0


class IsotropicFading(Field):
    """Fading with this profile. The server's antennas fade independently of each other."""

    def __init__(self, profile: Profile, radio: Radio, device: torch.device = CPU) -> None:
        super().__init__(radio, open_ground(radio))
        self.profile = profile
        self._device = device
        self._amplitudes = profile.powers.sqrt().to(device)
        self._delays_s = None if profile.delays_s is None else profile.delays_s[None].to(device)
        self._response = None if profile.delays_s is None else steering(profile.delays_s, radio).to(device)

    def paths(self, pairs: Sequence[Pair], count: int, times_s: torch.Tensor, seed: int) -> Paths:
        gains = draw_taps(self.radio, pairs, (count, len(self._amplitudes)), times_s, seed, self._device)
        gains = gains * self._amplitudes
        if self.profile.sight_power:
            # It shares the first tap's delay, or reaches every subcarrier where each has a tap of its own.
            gains[..., : None if self._delays_s is None else 1] += self._sight(pairs, count, times_s, seed)
        return Paths(gains, self._delays_s, len(times_s), self._response)

    def unrelated_paths(self, antennas: int, count: int, times_s: torch.Tensor, seed: int) -> Paths:
        return self.paths([Pair(server_antenna=index) for index in range(antennas)], count, times_s, seed)

    def _sight(self, pairs: Sequence[Pair], count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        """The line of sight's gain [pairs, count, times or 1, 1]."""
        antennas = [pair.server_antenna for pair in pairs]
        cycles = torch.rand(max(antennas) + 1, count, generator=torch_stream(seed, "sight"))[antennas][..., None]
        if self.radio.speed_mps:
            along = torch.stack([pair.track(self.radio, times_s).real for pair in pairs])
            cycles = cycles + (_SIGHT_COSINE * along).frac().float()[:, None]
        return math.sqrt(self.profile.sight_power) * torch.exp(2j * torch.pi * cycles.to(self._device))[..., None]

    def time_correlation(self, lags_s: torch.Tensor) -> torch.Tensor:
        sight = torch.exp(2j * torch.pi * _SIGHT_COSINE * self.radio.doppler_hz * lags_s.double())
        share = self.profile.sight_power
        return share * sight + (1 - share) * tap_time_correlation(self.radio, lags_s)

    def covariance(self) -> torch.Tensor:
        return self._scattered_covariance() + self.profile.sight_power

    def scattering(self) -> Scattering:
        # At a device that stands still, a line of sight goes with the mean over the run.
        turning_sight = self.profile.sight_power > 0 and (self.radio.block_fading or bool(self.radio.speed_mps))
        if self.profile.delays_s is None:
            covariance = self._scattered_covariance()
        else:
            covariance = pilot_covariance(self.profile.powers, self.profile.delays_s, self.radio)
        shapes, powers = principal_modes(covariance, without_constant=turning_sight)

        def exposure(distances: Sequence[float], placement: int) -> torch.Tensor:
            shares = correlation_over(powers.new_tensor(distances)).nan_to_num().square()
            return shares[:, None].expand(-1, len(powers))

        remark = "" if len(powers) else "the channel does not fade, so everyone knows it"
        return Scattering(shapes, powers, exposure, antennas=self.radio.server_antennas, remark=remark)

    def _scattered_covariance(self) -> torch.Tensor:
        powers = self.profile.powers.to(torch.complex128)
        if self._response is None:
            return torch.diag(powers)
        response = self._response.to(CPU, torch.complex128)
        return response.mT @ (powers[:, None] * response.conj())


class NoFading(IsotropicFading):
    """A gain of exactly one, which everyone knows."""

    def __init__(self, radio: Radio, device: torch.device = CPU) -> None:
        super().__init__(Profile(torch.zeros(1), torch.zeros(1), sight_power=1.0), radio, device)

    def paths(self, pairs: Sequence[Pair], count: int, times_s: torch.Tensor, seed: int) -> Paths:
        one = torch.ones((), dtype=torch.complex64, device=self._device)
        return Paths(one.expand(len(pairs), count, 1, self.radio.subcarriers), None, len(times_s))

    def time_correlation(self, lags_s: torch.Tensor) -> torch.Tensor:
        return torch.ones(lags_s.shape, dtype=torch.complex128)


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
