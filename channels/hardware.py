"""What imperfect hardware does to a signal."""

import math
from dataclasses import dataclass

import torch

from channels.engines.framing import framing_of
from channels.fading import steering
from channels.radio import Radio
from channels.seeds import torch_stream


@dataclass(frozen=True)
class Faults:
    """One draw of the device's faults for each of `count` probes or messages."""

    radio: Radio
    mismatch: torch.Tensor
    offset_hz: torch.Tensor
    offset_s: torch.Tensor

    @classmethod
    def draw(cls, radio: Radio, count: int, seed: int) -> "Faults":
        return cls._scaled(radio, torch.randn(4, count, generator=torch_stream(seed, "hardware")))

    @classmethod
    def each_alone(cls, radio: Radio, deviations: float) -> "Faults":
        """Four cases, each with one of the faults at this many standard deviations."""
        return cls._scaled(radio, deviations * torch.eye(4))

    @classmethod
    def evenly(cls, radio: Radio, count: int, seed: int) -> "Faults":
        """`draw`, with each fault at evenly spaced quantiles, so that few cases give its mean effect."""
        quantiles = torch.special.ndtri((torch.arange(count) + 0.5) / count)
        order = torch.rand(4, count, generator=torch_stream(seed, "hardware")).argsort(1)
        return cls._scaled(radio, quantiles[order] / quantiles.square().mean().sqrt().clamp(min=1e-6))

    @classmethod
    def _scaled(cls, radio: Radio, deviations: torch.Tensor) -> "Faults":
        gain, phase, frequency, timing = deviations
        hardware = radio.hardware
        amplitude = 10 ** (gain * hardware.gain_mismatch_db / 20)
        mismatch = torch.polar(amplitude, phase * math.radians(hardware.phase_mismatch_deg))
        return cls(radio, mismatch, frequency * hardware.frequency_offset_hz, timing * hardware.timing_offset_ns * 1e-9)

    def _turn(self, elapsed_s: torch.Tensor, downlink: bool) -> torch.Tensor:
        """Offsets turn the two directions opposite ways. Only the downlink passes the mismatched receive chain."""
        drift = torch.exp(2j * torch.pi * self.offset_hz[:, None] * elapsed_s.float())
        turn = drift[:, :, None, None] * steering(self.offset_s, self.radio)[:, None, None]
        return turn.conj() * self.mismatch[:, None, None, None] if downlink else turn

    def response(self, elapsed_s: torch.Tensor, downlink: bool) -> torch.Tensor:
        """The factor [count, times, 1, subcarriers] on the channel's gain, `elapsed_s` after synchronization."""
        return self._turn(elapsed_s, downlink) * torch.sinc(self.offset_hz / self.radio.spacing_hz)[:, None, None, None]

    def distort(self, received: torch.Tensor, elapsed_s: torch.Tensor, downlink: bool) -> torch.Tensor:
        """Rows [count, times, antennas, subcarriers] times `response`, plus what the frequency offset spills."""
        if self.radio.hardware.frequency_offset_hz:
            framing = framing_of(self.radio)
            times = framing.from_window(framing.window_times(torch.arange(framing.size)))
            cycles = (-1 if downlink else 1) * self.offset_hz[:, None, None, None] / self.radio.spacing_hz * times
            drift = torch.exp(2j * torch.pi * cycles).to(received.device)
            received = framing.to_frequency(framing.to_time(received) * drift)
        return received * self._turn(elapsed_s, downlink).to(received.device)

    def reciprocity_error(self) -> torch.Tensor:
        """[count, subcarriers]: the device's view of a probe over the server's, which is taken as the reference."""
        downlink = self.response(torch.tensor([self.radio.probe_gap_us * 1e-6]), True)
        return (downlink / self.response(torch.zeros(1), False))[:, 0, 0]


def timing_coherence(radio: Radio) -> torch.Tensor:
    """The factor [subcarriers, subcarriers] that the timing offset puts on the channel's covariance."""
    frequencies_hz = torch.tensor(radio.frequencies_hz, dtype=torch.float64)
    cycles = (frequencies_hz[:, None] - frequencies_hz) * radio.hardware.timing_offset_ns * 1e-9
    return torch.exp(-2 * (torch.pi * cycles) ** 2)


def interference_variance(radio: Radio) -> float:
    """Mean power that the frequency offset spills between subcarriers. Probes meet it as Gaussian noise."""
    return (math.pi * radio.hardware.frequency_offset_hz / radio.spacing_hz) ** 2 / 3
