"""The plan and the agreements of a method of hard bits, on the same modes and by the same bound as the default."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from keygen.classic.level_crossing import LevelCrossing
from keygen.classic.rule import Extraction, extract, planes
from keygen.classic.tuning import HardMethod, eve_correlation, tuned_bands
from keygen.classic.worth import Worth, chain_bits, worth
from keygen.correction.correctors import correct, shows_errors
from keygen.correction.settlement import Settlement, settle
from keygen.entropy import smooth_min_entropy
from keygen.exposure.choice import assumptions, exposure_of
from keygen.ledger import Ledger
from keygen.sampling import Sampling
from keygen.source import Source
from keygen.threat import AssumeEve, Threat

_RAREST_CELL_BITS = 8  # How much rarer than an even share a label and its hint can be.


@dataclass(frozen=True)
class _Run:
    """One agreement up to its reconciliation: each band's samples and what its rule made of them, and all the bits."""

    bands: list[tuple[np.ndarray, np.ndarray, Extraction]]
    server: np.ndarray
    device: np.ndarray
    corrected: np.ndarray
    disclosed_bits: int


class HardPlan(Sampling):
    """Each agreement has a ledger of its own, since what is kept and disclosed varies. `ledger` is a rehearsal's."""

    def __init__(self, source: Source, method: HardMethod, threat: Threat, rounds: int, pilots: int) -> None:
        self.method = method
        self.bands = tuned_bands(source, method, threat, rounds, pilots)
        most_bits = sum(2 * len(band.modes) * (band.rule.bits + _RAREST_CELL_BITS) for band in self.bands)
        super().__init__(source, threat, rounds, pilots, (band.modes for band in self.bands), most_bits)
        self._ends = np.cumsum([2 * len(band.modes) for band in self.bands])
        generator = np.random.default_rng(0)
        server, noise = generator.standard_normal((2, self._ends[-1]))
        correlation = np.repeat([band.correlation for band in self.bands], np.diff(self._ends, prepend=0))
        self._rehearsal = self._run(correlation * server + np.sqrt(1 - correlation**2) * noise, server, generator)
        self.ledger = self.ledger_against(threat.guard_wavelengths)

    def _worth(self, index: int, eve: float = 0.0) -> Worth:
        band = self.bands[index]
        return worth(band.rule, band.correlation, eve, shows_errors(self.method.reconciliation))

    def _run(self, device: np.ndarray, server: np.ndarray, generator: np.random.Generator) -> _Run:
        bands = []
        strings = []
        for index, (band, stop) in enumerate(zip(self.bands, self._ends, strict=True)):
            ours, theirs = (samples[stop - 2 * len(band.modes) : stop] for samples in (server, device))
            found = extract(band.rule, theirs, ours)
            bands.append((theirs, ours, found))
            bits = (planes(labels[found.kept], band.rule.bits).ravel() for labels in (found.labels, found.guesses))
            strings.append((*bits, np.tile(self._worth(index).error_rates, found.kept.sum())))
        server_bits, device_bits, rates = map(np.concatenate, zip(*strings, strict=True))
        corrected, disclosed = correct(self.method.reconciliation, server_bits, device_bits, rates, generator)
        return _Run(bands, server_bits, device_bits, corrected, disclosed)

    def _entropy_bits(self, run: _Run, eves: Sequence[float]) -> float:
        total = np.zeros(1)
        for index, (band, (device, server, found), eve) in enumerate(zip(self.bands, run.bands, eves, strict=True)):
            if isinstance(band.rule, LevelCrossing):
                total = total + chain_bits(band.rule, found.kept, device, server, band.correlation, eve)
            else:
                total = total + len(server) * self._worth(index, eve).renyi_bits
        return max(0.0, smooth_min_entropy(torch.from_numpy(total)))

    def _ledger(self, run: _Run, threat: Threat, joint_eve_bits: float | None = None) -> Ledger:
        exposure = exposure_of(self.source, threat)
        entropy_bits = self._entropy_bits(run, [0.0] * len(self.bands))
        if exposure is None:
            eve_bits = entropy_bits
        elif exposure.separate:
            hidden = exposure.hidden_shares(self.rounds, self.pilots)
            eve_bits = entropy_bits - self._entropy_bits(
                run, [eve_correlation(hidden[band.modes]) for band in self.bands]
            )
        else:
            eve_bits = exposure.eve_bits(self.selection) if joint_eve_bits is None else joint_eve_bits
        return Ledger(
            probes=self.rounds * self.pilots,
            samples=int(self._ends[-1]),
            raw_bits=len(run.server),
            entropy_bits=entropy_bits,
            eve_bits=max(0.0, min(entropy_bits, eve_bits)),
            syndrome_bits=run.disclosed_bits,
            assumes=assumptions(self.source, threat),
            idealized=self.source.idealized,
        )

    def ledger_against(self, guard_wavelengths: float, assume_eve: AssumeEve | None = None) -> Ledger:
        """The rehearsal's ledger for another guard, or another assumption."""
        return self._ledger(self._rehearsal, Threat(guard_wavelengths, assume_eve or self.threat.assume_eve))

    def agree(self, device: np.ndarray, server: np.ndarray, generator: np.random.Generator) -> tuple[Settlement, float]:
        """One agreement on samples [ledger.samples], and the share of its raw bits that differed."""
        run = self._run(device, server, generator)
        ledger = self._ledger(run, self.threat, self.ledger.eve_bits)
        return settle(ledger, run.server, run.corrected, generator), float(
            (run.server ^ run.device).sum() / max(1, len(run.server))
        )
