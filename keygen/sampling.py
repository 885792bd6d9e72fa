"""What the plans of all methods share: the probes, and the modes that become samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch

from channels.probing import Sounding
from keygen.exposure.base import Selection
from keygen.exposure.choice import exposure_of
from keygen.ledger import Ledger
from keygen.source import Source
from keygen.threat import AssumeEve, Threat


class Sampling(ABC):
    """`rounds` rounds of `pilots` pilots, of which the modes in `bands` are used. Their cells hold `most_bits`."""

    ledger: Ledger

    def __init__(
        self, source: Source, threat: Threat, rounds: int, pilots: int, bands: Iterable[torch.Tensor], most_bits: float
    ) -> None:
        self.source = source
        self.rounds = rounds
        self.pilots = pilots
        self.threat = threat
        self.modes = source.modes(rounds, pilots)
        self.chosen = torch.cat([torch.zeros(0, dtype=torch.long), *bands])
        used = torch.zeros(len(self.modes.variance), dtype=torch.bool).index_fill(0, self.chosen, True)
        self.selection = Selection(rounds, pilots, used, most_bits)
        self._exposure = exposure_of(source, threat)

    @abstractmethod
    def ledger_against(self, guard_wavelengths: float, assume_eve: AssumeEve | None = None) -> Ledger:
        """The ledger for another guard, or another assumption."""

    def scaled(self, modes: torch.Tensor, at_device: bool = False) -> torch.Tensor:
        """All complex modes [..., modes] as the real samples [..., ledger.samples] that the plan uses."""
        variance = (self.modes.device_variance if at_device else self.modes.variance)[self.chosen]
        scale = (2 / variance).sqrt().float().to(modes.device)
        return torch.view_as_real(modes[..., self.chosen] * scale).flatten(-2)

    def samples(self, estimates: torch.Tensor, at_device: bool = False) -> torch.Tensor:
        """One party's estimates [..., rounds, antennas, subcarriers] as real samples [..., ledger.samples]."""
        return self.scaled(self.source.project(estimates), at_device)

    def ends(self, sounding: Sounding) -> list[torch.Tensor]:
        """The device's and the server's samples [runs, ledger.samples]; NaN where the ledger does not hold."""
        device, server = (part[:, : self.rounds] for part in sounding.legitimate(self.source.snr_db))
        samples = [self.samples(device, at_device=True), self.samples(server)]
        if self._exposure is None or not len(self.chosen):
            return samples
        holds = self._exposure.holds(self.selection, self.ledger.eve_bits, sounding)
        return [part.where(holds[:, None].to(part.device), torch.nan) for part in samples]
