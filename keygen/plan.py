"""The public plan of an agreement: which modes are used, how they are coded, and the ledger that results."""

import math
from dataclasses import dataclass

import torch

from keygen.construction import equivocation_bits, level_profiles
from keygen.entropy import renyi_entropies, smooth_min_entropy
from keygen.ledger import Ledger
from keygen.quantizers import Quantizer
from keygen.reconciliation import Group, Reconciler
from keygen.source import Source

_WEAKEST_CORRELATION, _STRONGEST_CORRELATION = 0.3, 1 - 1e-6
_CODING_GAP_BITS = 0.1  # About what a short code loses on each sample. A mode that offers less is left out.
_PILOT_COUNTS = tuple(2**power for power in range(11))
_LONGEST_BURST_CYCLES = 0.02  # Of the Doppler frequency: a burst of pilots must see one steady channel.
_TRIAL_ROUNDS = 32


@dataclass(frozen=True)
class _Band:
    """Modes whose quality lies within half a decibel, all treated as the worst of them."""

    modes: torch.Tensor
    group: Group
    net_bits: float


def _rounded_up(correlation: torch.Tensor) -> float:
    return math.ceil(float(correlation.max()) * 1000 - 1e-9) / 1000


def _bands(source: Source, quantizer: Quantizer, guard_wavelengths: float, rounds: int, pilots: int) -> list[_Band]:
    modes = source.modes(rounds, pilots)
    correlation = modes.correlation.clamp(max=_STRONGEST_CORRELATION)
    eve = (source.exposure(rounds, guard_wavelengths, True) * modes.signal_share).sqrt()
    quality_db = (-10 * (1 - correlation.square()).log10()).mul(2).floor()
    usable = (correlation > _WEAKEST_CORRELATION) & (correlation > eve)
    bands = []
    for step in quality_db[usable].unique():
        members = ((quality_db == step) & usable).nonzero()[:, 0]
        worst = math.floor(float(correlation[members].min()) * 1e8) / 1e8
        cells = quantizer.cells(worst)
        disclosed = equivocation_bits(level_profiles(cells, worst, quantizer.soft))
        net = float(renyi_entropies(cells, _rounded_up(eve[members]))[0]) - disclosed - _CODING_GAP_BITS
        if net > 0:
            bands.append(_Band(members, Group(2 * len(members), worst, cells), 2 * len(members) * net))
    return bands


def pilot_counts(source: Source) -> list[int]:
    """The numbers of pilots that one round of probing may spend."""
    radio = source.radio
    longest_s = min(
        radio.probe_interval_ms * 1e-3 / (1 + radio.server_antennas),
        _LONGEST_BURST_CYCLES / radio.doppler_hz if radio.doppler_hz else 1,
    )
    return [count for count in _PILOT_COUNTS if count == 1 or count * radio.symbol_s <= longest_s]


def best_pilots(source: Source, quantizer: Quantizer, guard_wavelengths: float) -> tuple[int, float, float]:
    """The pilots a round that give most bits for each pilot; and roughly the bits and samples of such a round."""
    rounds = 1 if source.radio.speed_mps is None else _TRIAL_ROUNDS
    best = (1, 0.0, 0.0)
    for pilots in pilot_counts(source):
        bands = _bands(source, quantizer, guard_wavelengths, rounds, pilots)
        bits = sum(band.net_bits for band in bands) / rounds
        if bits / pilots > best[1] / best[0]:
            best = (pilots, bits, sum(band.group.count for band in bands) / rounds)
        elif best[1]:
            break
    return best


class Plan:
    """What both ends derive, before any probe, from the channel's public statistics."""

    def __init__(
        self, source: Source, quantizer: Quantizer, guard_wavelengths: float, rounds: int, pilots: int
    ) -> None:
        self.source, self.rounds, self.pilots = source, rounds, pilots
        self._modes, self._bands = (
            source.modes(rounds, pilots),
            _bands(source, quantizer, guard_wavelengths, rounds, pilots),
        )
        self.groups = [band.group for band in self._bands]
        self.reconciler = Reconciler(self.groups, quantizer.soft)
        self.ledger = self.ledger_against(guard_wavelengths)

    def ledger_against(self, distance_wavelengths: float, or_further: bool = True) -> Ledger:
        """The ledger of this plan against a noiseless Eve at that distance."""
        eve = (self.source.exposure(self.rounds, distance_wavelengths, or_further) * self._modes.signal_share).sqrt()

        def min_entropy(correlations: torch.Tensor) -> float:
            parts = (
                band.group.count * renyi_entropies(band.group.cells, _rounded_up(correlations[band.modes]))
                for band in self._bands
            )
            return smooth_min_entropy(sum(parts, torch.zeros(1)))

        alone = min_entropy(torch.zeros_like(eve))
        return Ledger(
            probes=self.rounds * self.pilots,
            samples=sum(group.count for group in self.groups),
            raw_bits=sum(group.count * group.cells.bits for group in self.groups),
            entropy_bits=alone,
            eve_bits=max(0.0, alone - min_entropy(eve)),
            syndrome_bits=self.reconciler.syndrome_bits,
        )

    def samples(self, estimates: torch.Tensor, at_device: bool = False) -> torch.Tensor:
        """One party's estimates [..., rounds, antennas, subcarriers] as real samples [..., ledger.samples]."""
        chosen = torch.cat([band.modes for band in self._bands])
        variance = (self._modes.device_variance if at_device else self._modes.variance)[chosen]
        modes = self.source.project(estimates)[..., chosen]
        return torch.view_as_real(modes * (2 / variance).sqrt().float().to(modes.device)).flatten(-2)
