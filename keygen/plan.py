"""The public plan of an agreement: which modes are used, how they are coded, and the ledger that results."""

import math

import torch

from keygen.bands import Band, choose_bands, renyi_bits
from keygen.entropy import smooth_min_entropy
from keygen.exposure.choice import assumptions, exposure_of
from keygen.exposure.rays import RayExposure
from keygen.ledger import Ledger
from keygen.quantizers import Quantizer
from keygen.reconciliation import Reconciler
from keygen.sampling import Sampling
from keygen.source import Source
from keygen.threat import DEFAULT_ASSUME_EVE, AssumeEve, Threat

_PILOT_COUNTS = tuple(2**power for power in range(11))
_LONGEST_BURST_CYCLES = 0.02  # Of the Doppler frequency: a burst of pilots must see one steady channel.
_TRIAL_ROUNDS = 32
_LONG_TRIAL_ROUNDS = 768
_LONG_TRIAL_SAMPLES = 4096


def pilot_counts(source: Source) -> list[int]:
    """The numbers of pilots that one round of probing may spend."""
    radio = source.radio
    longest_s = min(
        radio.probe_interval_ms * 1e-3 / (1 + radio.server_antennas),
        _LONGEST_BURST_CYCLES / radio.total_doppler_hz if radio.varies_in_time else 1,
    )
    return [count for count in _PILOT_COUNTS if count == 1 or count * radio.symbol_s <= longest_s]


def _round_yield(source: Source, quantizer: Quantizer, threat: Threat, pilots: int) -> tuple[float, float]:
    """Roughly the secret bits and the samples of one round."""
    rounds = 1 if source.radio.block_fading else _TRIAL_ROUNDS
    bands = choose_bands(source, quantizer, threat, rounds, pilots)
    samples = sum(band.group.count for band in bands) / rounds
    if not bands or not isinstance(exposure_of(source, threat), RayExposure):
        return sum(band.net_bits for band in bands) / rounds, samples
    # Among rays, Eve chooses her places once she knows which modes are used, so only a whole plan tells.
    rounds = _LONG_TRIAL_ROUNDS * (4 if source.radio.block_fading else 1)
    rounds = max(_TRIAL_ROUNDS, min(rounds, round(_LONG_TRIAL_SAMPLES / samples)))
    plan = Plan(source, quantizer, threat.guard_wavelengths, rounds, pilots, threat.assume_eve)
    return plan.ledger.secret_bits / rounds, samples


def best_pilots(
    source: Source, quantizer: Quantizer, guard_wavelengths: float, assume_eve: AssumeEve = DEFAULT_ASSUME_EVE
) -> tuple[int, float, float]:
    """The pilots a round that give most bits for each pilot; and roughly the bits and samples of such a round."""
    threat = Threat(guard_wavelengths, assume_eve)
    best = (1, 0.0, 0.0)
    for pilots in pilot_counts(source):
        bits, samples = _round_yield(source, quantizer, threat, pilots)
        if bits / pilots > best[1] / best[0]:
            best = (pilots, bits, samples)
        elif best[1]:
            break
    return best


def _most_bits(band: Band) -> float:
    edges = torch.tensor([-math.inf, *band.group.cells.edges, math.inf], dtype=torch.float64)
    return -band.group.count * float(torch.special.ndtr(edges).diff().min().log2())


class Plan(Sampling):
    """What both ends derive, before any probe, from the channel's public statistics."""

    def __init__(
        self,
        source: Source,
        quantizer: Quantizer,
        guard_wavelengths: float,
        rounds: int,
        pilots: int,
        assume_eve: AssumeEve = DEFAULT_ASSUME_EVE,
    ) -> None:
        threat = Threat(guard_wavelengths, assume_eve)
        self._bands = choose_bands(source, quantizer, threat, rounds, pilots)
        most_bits = sum(map(_most_bits, self._bands))
        super().__init__(source, threat, rounds, pilots, (band.modes for band in self._bands), most_bits)
        self.groups = [band.group for band in self._bands]
        self.reconciler = Reconciler(self.groups, quantizer.soft)
        self.ledger = self.ledger_against(guard_wavelengths)

    def _min_entropy(self, hidden_shares: torch.Tensor) -> float:
        parts = (band.group.count * renyi_bits(band.group.cells, hidden_shares[band.modes]) for band in self._bands)
        return smooth_min_entropy(sum(parts, torch.zeros(1)))

    def ledger_against(self, guard_wavelengths: float, assume_eve: AssumeEve | None = None) -> Ledger:
        """The ledger of this plan for another guard, or another assumption."""
        threat = Threat(guard_wavelengths, assume_eve or self.threat.assume_eve)
        exposure = exposure_of(self.source, threat)
        entropy_bits = max(0.0, self._min_entropy(torch.ones_like(self.modes.variance)))
        if exposure is None or not self._bands:
            eve_bits = entropy_bits
        elif exposure.separate:
            eve_bits = entropy_bits - self._min_entropy(exposure.hidden_shares(self.rounds, self.pilots))
        else:
            eve_bits = exposure.eve_bits(self.selection)
        return Ledger(
            probes=self.rounds * self.pilots,
            samples=sum(group.count for group in self.groups),
            raw_bits=sum(group.count * group.cells.bits for group in self.groups),
            entropy_bits=entropy_bits,
            eve_bits=min(max(0.0, eve_bits), entropy_bits),
            syndrome_bits=self.reconciler.syndrome_bits,
            tag_bits=self.reconciler.tag_bits,
            assumes=assumptions(self.source, threat),
            idealized=self.source.idealized,
        )
