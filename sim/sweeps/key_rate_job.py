"""Long key agreements that take all that the budget allows, a batch at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from channels import Radio
from channels.catalog import shared_channel
from channels.seeds import derive_seed
from keygen.agreement import most_rounds
from keygen.classic.plan import HardPlan
from keygen.classic.tuning import HardMethod, round_yield
from keygen.exposure.choice import assumptions, no_key_cause
from keygen.plan import Plan, best_pilots, pilot_counts
from keygen.quantizers import Quantizer
from keygen.randomness.suite import nist_p_values
from keygen.sampling import Sampling
from keygen.source import Source
from keygen.threat import AssumeEve, Threat
from sim.sweeps.key_rate_tally import Tally, run_agreements

STEP = 150  # Agreements in one task.
_SAMPLES = 4096  # Real samples that an agreement aims at.
_FEWEST_MOVING_ROUNDS = 64  # A moving channel loses its mean over the run, which a short run would feel.


class Point(NamedTuple):
    """What is measured. `speed_mps`, if given, replaces the radio's; `guards_wavelengths` are also budgeted for."""

    channel: str
    snr_db: float
    method: str
    trials: int
    assume_eve: AssumeEve
    speed_mps: float | None = None
    guards_wavelengths: Sequence[float] = ()


def _best_hard_pilots(source: Source, method: HardMethod, threat: Threat, rounds: int) -> tuple[int, float]:
    """The pilots a round that give this method most bits for each pilot, and the samples that it keeps of a round."""
    best = (0.0, 1, 0.0)
    for pilots in pilot_counts(source):
        bits, samples = round_yield(source, method, threat, rounds, pilots)
        if bits / pilots > best[0]:
            best = (bits / pilots, pilots, samples)
        elif best[0]:
            break
    return best[1:]


def _fewest_rounds(source: Source) -> int:
    return 1 if source.radio.block_fading else _FEWEST_MOVING_ROUNDS


def _rounds(source: Source, samples_per_round: float) -> int:
    return min(max(int(_SAMPLES / samples_per_round), _fewest_rounds(source)), most_rounds(source))


def long_plan(source: Source, quantizer: Quantizer, threat: Threat) -> Plan | None:
    """A plan that quantizes a few thousand samples."""
    pilots, _, samples = best_pilots(source, quantizer, threat.guard_wavelengths, threat.assume_eve)
    if not samples:
        return None
    return Plan(source, quantizer, threat.guard_wavelengths, _rounds(source, samples), pilots, threat.assume_eve)


def long_hard_plan(source: Source, method: HardMethod, threat: Threat) -> HardPlan | None:
    """A plan that keeps a few thousand samples, so that a method which drops most is not worn down by the margins."""
    pilots, samples = _best_hard_pilots(source, method, threat, _fewest_rounds(source))
    if not samples or not round_yield(source, method, threat, _rounds(source, samples), pilots)[1]:
        return None
    return HardPlan(source, method, threat, _rounds(source, samples), pilots)


def bits_by_guard(plan: Sampling, guards_wavelengths: Sequence[float]) -> dict[float, int]:
    """The plan's secret bits under other guards. What Eve could do from further off, she can do under a smaller one."""
    widest_first = sorted(guards_wavelengths, reverse=True)
    bits = accumulate((plan.ledger_against(guard).secret_bits for guard in widest_first), min)
    return dict(zip(widest_first, bits, strict=True))


def _bits_against_simulated_eve(plan: Sampling) -> int:
    """The ledger's secret bits, or fewer if the simulated Eve is nearer or freer than it assumes."""
    radio = plan.source.radio
    layout = plan.source.channel.fading.layout
    distance = layout.eve_distance_wavelengths
    follows = layout.eve_near == "device" and radio.eve_position_m is None and radio.eve_motion != "still"
    breaks_fixed = follows and math.isfinite(distance) and plan.threat.assume_eve == "fixed"
    if distance >= plan.threat.guard_wavelengths and not breaks_fixed:
        return plan.ledger.secret_bits
    return min(plan.ledger.secret_bits, plan.ledger_against(distance, "follows" if follows else None).secret_bits)


def _capacity(source: Source, plan: Plan | HardPlan | None, eve_snr_db: float | None) -> float:
    """Bits for each probe, at the best number of pilots to a round. Up to there, each doubling gives more."""
    rounds = plan.rounds if plan else _FEWEST_MOVING_ROUNDS
    best = 0.0
    for pilots in pilot_counts(source):
        bits = source.capacity_bits(rounds, pilots, eve_snr_db) / (rounds * pilots)
        if bits <= best:
            break
        best = bits
    return best


def _budget(
    source: Source, threat: Threat, plan: Plan | HardPlan | None, point: Point, eve_snr_db: float | None
) -> dict[str, Any]:
    """What the plan allows, whatever the agreements then do."""
    budget: dict[str, Any] = {
        "capacity_bits_per_probe": _capacity(source, plan, eve_snr_db) if point.speed_mps is None else math.nan,
        "ledger": {"secret_bits": 0, "assumes": assumptions(source, threat), "idealized": source.idealized},
    }
    if plan:
        budget |= {
            "ledger": plan.ledger.as_dict(),
            "seconds": plan.rounds * source.radio.probe_interval_ms * 1e-3,
            "secret_bits": _bits_against_simulated_eve(plan),
            "bits_by_guard": bits_by_guard(plan, point.guards_wavelengths),
        }
    if isinstance(plan, HardPlan):
        budget["ledger"]["reconciliation"] = plan.method.reconciliation
        budget["ledger"]["settings"] = list(dict.fromkeys(repr(band.rule) for band in plan.bands))
    if not (plan and plan.ledger.secret_bits):
        budget["ledger"]["no_key"] = no_key_cause(source, threat)
    elif not budget["secret_bits"]:
        budget["ledger"]["no_key"] = "the simulated Eve is nearer or freer than the ledger assumes, and could know it"
    return budget


@dataclass
class KeyRateJob:
    """Gives one step's tally and, on a point's first step, its budget."""

    methods: Mapping[str, Quantizer | HardMethod]
    guard_wavelengths: float
    radio: Radio
    eve_snr_db: float | None
    seed: int
    device: torch.device
    _planned: tuple[Point, Source, Plan | HardPlan | None] | None = None

    def __call__(self, task: tuple[Point, int]) -> tuple[dict[str, Any], dict[str, Any] | None]:
        point, step = task
        threat = Threat(self.guard_wavelengths, point.assume_eve)
        if self._planned is None or self._planned[0] != point:
            radio = self.radio if point.speed_mps is None else replace(self.radio, speed_mps=point.speed_mps)
            source = Source(shared_channel(point.channel, radio, self.device), point.snr_db)
            method = self.methods[point.method]
            if isinstance(method, HardMethod):
                self._planned = point, source, long_hard_plan(source, method, threat)
            else:
                self._planned = point, source, long_plan(source, method, threat)
        _, source, plan = self._planned
        budget = None if step else _budget(source, threat, plan, point, self.eve_snr_db)
        if plan is None or not plan.ledger.secret_bits:
            return asdict(Tally(point.trials, point.trials)), budget
        seed = derive_seed(self.seed, point.channel, point.snr_db, point.method)
        starts = range(step * STEP, min((step + 1) * STEP, point.trials))
        batch = max(1, min(STEP, STEP * _SAMPLES // plan.ledger.samples))
        tally = Tally()
        for start in starts[::batch]:
            count = min(batch, starts.stop - start)
            found, key = run_agreements(plan, count, derive_seed(seed, "agreements", start), is_first=not start)
            tally.add(found)
            if budget and not start:
                budget["ledger"]["nist_p_values"] = nist_p_values(key)
        return asdict(tally), budget
