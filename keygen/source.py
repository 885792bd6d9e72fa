"""From probes of a modelled channel to independent unit-variance samples, with their public statistics."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch

from channels import FadingChannel
from channels.field.taps import tap_time_correlation as time_correlation
from channels.hardware import Faults, interference_variance
from channels.scattering import principal_modes
from channels.snr import noise_variance

_FAULT_DEVIATIONS = 3.0  # Reconciliation is designed for hardware faults of this many standard deviations.


@dataclass(frozen=True)
class Modes:
    """The complex modes of a run of probes, flattened over [time modes, antennas, frequency modes]."""

    variance: torch.Tensor
    """Of the server's value, noise included."""
    device_variance: torch.Tensor
    correlation: torch.Tensor
    """Between device and server."""
    signal_share: torch.Tensor
    """The share of the server's variance that is channel, not noise."""


class Source:
    """A channel at one SNR, as a source of shared randomness."""

    def __init__(self, channel: FadingChannel, snr_db: float) -> None:
        if not isinstance(channel, FadingChannel):
            raise ValueError(
                f"a key budget needs fading statistics: derive {type(channel).__name__} from FadingChannel"
            )
        if channel.radio.csi != "ls":
            raise ValueError(f"key agreement needs raw LS estimates, not {channel.radio.csi}")
        self.channel, self.radio, self.snr_db = channel, channel.radio, snr_db
        self.scattering = channel.scattering
        if self.radio.speed_mps == 0:
            self.scattering = self.scattering.none(
                self.radio.subcarriers, "a frozen channel is the same at every probe"
            )
        self._noise = noise_variance(snr_db) + interference_variance(self.radio)
        self._time_modes = lru_cache(maxsize=4)(self._find_time_modes)
        self._exposure_beyond = lru_cache(self.scattering.exposure_beyond)

    @property
    def no_key_cause(self) -> str:
        """Why this source gives no key, where it gives none."""
        faults = "" if self.radio.hardware.ideal else "hardware faults, "
        aging = "the probe gap, " if self.radio.probe_gap_us else ""
        return self.scattering.remark or f"too little is left after {faults}{aging}noise and what Eve could know"

    def _find_time_modes(self, rounds: int) -> tuple[torch.Tensor | None, torch.Tensor, torch.Tensor]:
        """Shapes (None if probes are independent), powers, and the covariance of each across the probe gap."""
        if self.radio.speed_mps is None:
            ones = torch.ones(rounds, dtype=torch.float64)
            return None, ones, ones
        times_s = torch.arange(rounds, dtype=torch.float64) * self.radio.probe_interval_ms * 1e-3
        lags_s = times_s[:, None] - times_s
        # The mean over the run is dropped: it may be as old as the last agreement, or older.
        shapes, powers = principal_modes(time_correlation(self.radio, lags_s), without_constant=True)
        across = time_correlation(self.radio, lags_s + self.radio.probe_gap_us * 1e-6)
        return shapes, powers, (shapes.real * (across @ shapes.real.double())).sum(0)

    @cached_property
    def _fault_power(self) -> torch.Tensor:
        """What the design's hardware faults add to each frequency mode at the device."""
        if self.radio.hardware.ideal:
            return torch.zeros_like(self.scattering.powers)
        errors = Faults.each_alone(self.radio, _FAULT_DEVIATIONS).reciprocity_error() - 1
        seen = (errors[:, :, None].conj() * self.scattering.shapes).to(torch.complex128)
        return (seen.conj() * (self.channel.fading.covariance() @ seen)).real.sum((0, 1))

    def spread(self, by_frequency: torch.Tensor, by_time: torch.Tensor) -> torch.Tensor:
        """The product of a value for each frequency mode and one for each time mode, in the order of `Modes`."""
        return (by_time[:, None, None] * by_frequency).expand(-1, self.scattering.antennas, -1).flatten()

    def modes(self, rounds: int, pilots: int) -> Modes:
        _, time_powers, across = self._time_modes(rounds)
        signal = self.spread(self.scattering.powers, time_powers)
        variance = signal + self._noise / pilots
        device_variance = variance + self.spread(self._fault_power, time_powers.clamp(min=1))
        doubted = device_variance + self.scattering.noise_margin * self._noise / pilots
        correlation = self.spread(self.scattering.powers, across) / (variance * doubted).sqrt()
        return Modes(variance, device_variance, correlation.clamp(min=0), signal / variance)

    def exposure(self, rounds: int, distance_wavelengths: float, or_further: bool) -> torch.Tensor:
        """The share of each mode's channel that a noiseless Eve could predict from that distance, or from beyond it."""
        shares = (
            self._exposure_beyond(distance_wavelengths)
            if or_further
            else self.scattering.exposure((distance_wavelengths,), 0)[0]
        )
        return self.spread(shares, torch.ones_like(self._time_modes(rounds)[1]))

    def project(self, estimates: torch.Tensor) -> torch.Tensor:
        """Estimates [..., rounds, antennas, subcarriers] as complex modes [..., modes]."""
        values = estimates[..., : self.scattering.antennas, :] @ self.scattering.shapes.to(estimates.device).conj()
        shapes = self._time_modes(estimates.shape[-3])[0]
        return (values.flatten(-2) if shapes is None else shapes.to(values.device).mT @ values.flatten(-2)).flatten(-2)

    def capacity_bits(self, rounds: int, pilots: int, eve_snr_db: float | None = None) -> float:
        """I(device; server | Eve) of these probes, mode by mode, with ideal hardware and Eve where she is."""
        layout, (_, time_powers, across) = self.channel.fading.layout, self._time_modes(rounds)
        eve_snr_db = layout.eve_snr_db(self.snr_db, eve_snr_db)
        signal, shared = (self.spread(self.scattering.powers, by_time) for by_time in (time_powers, across))
        eve_noise = noise_variance(eve_snr_db) / pilots / self.radio.eve_antennas
        floor = self.exposure(rounds, math.inf, False)
        heard = self.exposure(rounds, layout.eve_distance_wavelengths, False) - floor
        known = floor + heard * signal / (signal + eve_noise)
        variance = signal + self._noise / pilots
        left = (variance - known * signal) * (variance - known * shared.square() / signal)
        return float((left / (left - (shared * (1 - known)).square())).log2().sum())
