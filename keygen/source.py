"""From probes of a modelled channel to independent unit-variance samples, with their public statistics."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import torch

from channels import FadingChannel, Radio
from channels.field.routes import as_field
from channels.field.taps import tap_time_correlation
from channels.hardware import Faults, interference_variance
from channels.scattering import Scattering, principal_modes
from channels.snr import noise_variance
from keygen.capacity import capacity_bits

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


@lru_cache(maxsize=32)
def _time_modes(radio: Radio, rounds: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    steps = torch.arange(rounds)
    lags_s = torch.arange(1 - rounds, rounds, dtype=torch.float64) * radio.probe_interval_ms * 1e-3
    places = steps[:, None] - steps + rounds - 1
    # The mean over the run is dropped: it may be as old as the last agreement, or older.
    shapes, powers = principal_modes(tap_time_correlation(radio, lags_s)[places], without_constant=True)
    if not radio.probe_gap_us:
        return shapes, powers, powers
    across = tap_time_correlation(radio, lags_s + radio.probe_gap_us * 1e-6)[places]
    return shapes, powers, (shapes.real * (across @ shapes.real.double())).sum(0)


class Source:
    """A channel at one SNR, as a source of shared randomness."""

    def __init__(self, channel: FadingChannel, snr_db: float) -> None:
        if not isinstance(channel, FadingChannel):
            raise ValueError(
                f"a key budget needs fading statistics: derive {type(channel).__name__} from FadingChannel"
            )
        if channel.radio.csi != "ls":
            raise ValueError(f"key agreement needs raw LS estimates, not {channel.radio.csi}")
        self.channel = channel
        self.radio = channel.radio
        self.snr_db = snr_db
        self.field = as_field(channel.fading)
        self.noise = noise_variance(snr_db) + interference_variance(self.radio)
        self.frozen = not (self.radio.block_fading or self.radio.varies_in_time)

    @property
    def idealized(self) -> bool:
        """Whether its keys rest on block fading, which renews the channel at every probe."""
        return self.radio.block_fading

    @cached_property
    def scattering(self) -> Scattering:
        """The modes across the band."""
        if self.frozen:
            return Scattering.none(self.radio.subcarriers, "a frozen channel is the same at every probe")
        return self.channel.scattering

    def time_modes(self, rounds: int) -> tuple[torch.Tensor | None, torch.Tensor, torch.Tensor]:
        """Shapes (None if probes are independent), powers, and the covariance of each across the probe gap."""
        if not self.radio.varies_in_time:
            ones = torch.ones(rounds, dtype=torch.float64)
            return None, ones, ones
        return _time_modes(replace(self.radio, band=0), rounds)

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
        """The statistics of a run of `rounds` rounds, with `pilots` pilots each way in each."""
        _, time_powers, across = self.time_modes(rounds)
        signal = self.spread(self.scattering.powers, time_powers)
        variance = signal + self.noise / pilots
        device_variance = variance + self.spread(self._fault_power, time_powers.clamp(min=1))
        doubted = device_variance + self.scattering.noise_margin * self.noise / pilots
        correlation = self.spread(self.scattering.powers, across) / (variance * doubted).sqrt()
        return Modes(variance, device_variance, correlation.clamp(min=0), signal / variance)

    def project(self, estimates: torch.Tensor) -> torch.Tensor:
        """Estimates [..., rounds, antennas, subcarriers] as complex modes [..., modes]."""
        values = estimates[..., : self.scattering.antennas, :] @ self.scattering.shapes.to(estimates.device).conj()
        shapes = self.time_modes(estimates.shape[-3])[0]
        return (values.flatten(-2) if shapes is None else shapes.to(values.device).mT @ values.flatten(-2)).flatten(-2)

    def capacity_bits(self, rounds: int, pilots: int, eve_snr_db: float | None = None) -> float:
        """I(device; server | Eve) of these probes, with ideal hardware and Eve where she is."""
        return capacity_bits(self, rounds, pilots, eve_snr_db)
