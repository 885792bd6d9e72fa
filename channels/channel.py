"""A channel: a fading law, a radio and its estimator."""

from functools import cached_property
from typing import Protocol

import torch

from channels.backend import CPU
from channels.estimation import Estimator
from channels.fading import Fading
from channels.link import Link
from channels.medium import Medium
from channels.power import require_unit_power
from channels.probing import Probes, Sounding
from channels.radio import Radio
from channels.receiver.survey import Survey
from channels.scattering import Scattering


class Channel(Protocol):
    """What the rest of the simulator asks of a channel."""

    def realize(self, count: int, seed: int) -> Link:
        """`count` independent realizations, to probe and to send over."""

    def sound(self, count: int, seed: int, rounds: int = 1, pilots: int = 1) -> Sounding:
        """`count` independent runs of `rounds` probes, to be read at any SNR."""


class FadingChannel:
    """The `Channel` of any `Fading`. If the gain is `known` to all, data needs no pilots. Probes lie on `device`.

    A fading whose mean power is not 1 is refused. Ours are `trusted`, since tests hold them to that.
    """

    def __init__(
        self, fading: Fading, radio: Radio, known: bool = False, device: torch.device = CPU, trusted: bool = False
    ) -> None:
        if not trusted:
            name = type(self).__name__
            now = torch.zeros(1, dtype=torch.float64)
            require_unit_power(name, lambda count, seed: fading.draw(count, now, seed)[0])
            require_unit_power(f"{name} to Eve", lambda count, seed: fading.draw_overheard(count, now, seed))
        self.fading = fading
        self.radio = radio
        self.device = device
        self._survey = Survey(Medium(fading, radio))
        self._estimator = Estimator(radio.csi, fading)
        self._data_estimator = Estimator("perfect", fading) if known else self._estimator

    @cached_property
    def scattering(self) -> Scattering:
        return self.fading.scattering()

    def realize(self, count: int, seed: int) -> Link:
        return Link(self.fading, self.radio, self._data_estimator, count, seed, self.device, self._survey)

    def sound(self, count: int, seed: int, rounds: int = 1, pilots: int = 1) -> Sounding:
        medium = self._survey.medium
        return Sounding(self.fading, self.radio, self._estimator, count, seed, rounds, pilots, self.device, medium)

    def probe(self, count: int, snr_db: float, seed: int, rounds: int = 1, pilots: int = 1) -> Probes:
        """`sound`, read at one SNR."""
        return self.sound(count, seed, rounds, pilots).at(snr_db)
