"""What imperfect hardware does to a signal."""

import math
from dataclasses import dataclass

import torch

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
    def _scaled(cls, radio: Radio, deviations: torch.Tensor) -> "Faults":
        gain, phase, frequency, timing = deviations
        hardware = radio.hardware
        amplitude = 10 ** (gain * hardware.gain_mismatch_db / 20)
        mismatch = torch.polar(amplitude, phase * math.radians(hardware.phase_mismatch_deg))
        return cls(radio, mismatch, frequency * hardware.frequency_offset_hz, timing * hardware.timing_offset_ns * 1e-9)

    def response(self, elapsed_s: torch.Tensor, downlink: bool) -> torch.Tensor:
        """The factor [count, times, 1, subcarriers] on the channel's gain, `elapsed_s` after synchronization.

        Offsets turn the two directions opposite ways. Only the downlink passes the mismatched receive chain.
        """
        drift = torch.exp(2j * torch.pi * self.offset_hz[:, None] * elapsed_s.float())
        turn = drift[:, :, None, None] * steering(self.offset_s, self.radio)[:, None, None]
        turn = turn * torch.sinc(self.offset_hz / self.radio.spacing_hz)[:, None, None, None]
        return turn.conj() * self.mismatch[:, None, None, None] if downlink else turn

    def reciprocity_error(self) -> torch.Tensor:
        """[count, subcarriers]: the device's view of a probe over the server's, which is taken as the reference."""
        downlink = self.response(torch.tensor([self.radio.probe_gap_us * 1e-6]), True)
        return (downlink / self.response(torch.zeros(1), False))[:, 0, 0]


def interference_variance(radio: Radio) -> float:
    """Mean power that the frequency offset spills between subcarriers, treated as Gaussian noise."""
    return (math.pi * radio.hardware.frequency_offset_hz / radio.spacing_hz) ** 2 / 3
