"""Long key agreements that take all that the budget allows, a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from channels import Radio
from channels.catalog import shared_channel
from channels.seeds import derive_seed
from keygen.agreement import most_rounds, run_plan
from keygen.plan import Plan, best_pilots, pilot_counts
from keygen.quantizers import Quantizer
from keygen.source import Source

STEP = 150  # Agreements in one task.
_SAMPLES = 4096  # Real samples that an agreement aims at.
_FEWEST_MOVING_ROUNDS = 64  # A moving channel loses its mean over the run, which a short run would feel.


class Point(NamedTuple):
    """What is measured. `speed_mps`, if given, replaces the radio's; `guards_wavelengths` are also budgeted for."""

    channel: str
    snr_db: float
    method: str
    trials: int
    speed_mps: float | None = None
    guards_wavelengths: Sequence[float] = ()


def long_plan(source: Source, quantizer: Quantizer, guard_wavelengths: float) -> Plan | None:
    """A plan that quantizes a few thousand samples."""
    pilots, _, samples = best_pilots(source, quantizer, guard_wavelengths)
    if not samples:
        return None
    fewest = 1 if source.radio.speed_mps is None else _FEWEST_MOVING_ROUNDS
    return Plan(
        source, quantizer, guard_wavelengths, min(max(int(_SAMPLES / samples), fewest), most_rounds(source)), pilots
    )


def _capacity(source: Source, plan: Plan | None, eve_snr_db: float | None) -> float:
    """Bits for each probe, at the best number of pilots to a round."""
    rounds = plan.rounds if plan else _FEWEST_MOVING_ROUNDS
    return max(source.capacity_bits(rounds, pilots, eve_snr_db) / (rounds * pilots) for pilots in pilot_counts(source))


def _budget(source: Source, plan: Plan | None, point: Point, eve_snr_db: float | None) -> dict[str, Any]:
    """What the plan allows, whatever the agreements then do."""
    budget: dict[str, Any] = {"capacity_bits_per_probe": _capacity(source, plan, eve_snr_db), "ledger": {}}
    if plan:
        eve = plan.ledger_against(source.channel.fading.layout.eve_distance_wavelengths, or_further=False)
        budget |= {
            "ledger": plan.ledger.as_dict(),
            "seconds": plan.rounds * source.radio.probe_interval_ms * 1e-3,
            "secret_bits": min(plan.ledger.secret_bits, eve.secret_bits),
            "bits_by_guard": {guard: plan.ledger_against(guard).secret_bits for guard in point.guards_wavelengths},
        }
    if not (plan and plan.ledger.secret_bits):
        budget["ledger"]["no_key"] = source.no_key_cause
    return budget


@dataclass
class KeyRateJob:
    """Gives one step's trials, failures and mismatches and, on a point's first step, its budget."""

    methods: Mapping[str, Quantizer]
    guard_wavelengths: float
    radio: Radio
    eve_snr_db: float | None
    seed: int
    device: torch.device
    _planned: tuple[Point, Source, Plan | None] | None = None

    def __call__(self, task: tuple[Point, int]) -> tuple[tuple[int, int, int], dict[str, Any] | None]:
        point, step = task
        if self._planned is None or self._planned[0] != point:
            radio = self.radio if point.speed_mps is None else replace(self.radio, speed_mps=point.speed_mps)
            source = Source(shared_channel(point.channel, radio, self.device), point.snr_db)
            self._planned = point, source, long_plan(source, self.methods[point.method], self.guard_wavelengths)
        _, source, plan = self._planned
        budget = None if step else _budget(source, plan, point, self.eve_snr_db)
        if plan is None or not plan.ledger.secret_bits:
            return (point.trials, point.trials, 0), budget
        seed = derive_seed(self.seed, point.channel, point.snr_db, point.method)
        starts = range(step * STEP, min((step + 1) * STEP, point.trials))
        batch, failures, mismatches = max(1, min(STEP, STEP * _SAMPLES // plan.ledger.samples)), 0, 0
        for start in starts[::batch]:
            agreement = run_plan(plan, min(batch, starts.stop - start), derive_seed(seed, "agreements", start))
            failures += int((~agreement.device.accepted).sum())
            mismatches += int(agreement.mismatched.sum())
        return (len(starts), failures, mismatches), budget
