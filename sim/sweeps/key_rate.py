"""Secret bits for each probe and each second, by channel, SNR and method."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, get_args

import torch

from channels import Radio
from keygen.choices import Reconciliation, is_hard, reconciliation_for
from keygen.classic.tuning import HardMethod
from keygen.quantizers import MultiBit, Quantizer, Sign
from keygen.threat import DEFAULT_ASSUME_EVE, AssumeEve
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Estimate, Row, proportion
from sim.sweeps.key_rate_job import STEP, KeyRateJob, Point
from sim.sweeps.key_rate_tally import Tally, mean_of

METHODS: dict[str, Quantizer] = {"default": MultiBit(), "sign": Sign()}
FIXED_PREFIX = "fixed_eve_"  # Of the speed sweep's metrics under the `fixed` assumption.
_SIDE_SNR_DB = 10.0
_SIDE_TRIALS = 300


@dataclass
class _Outcome:
    """The budget at one point, and its agreements so far."""

    capacity_bits_per_probe: float
    ledger: dict[str, Any]
    seconds: float = 0.0
    secret_bits: int = 0
    """As much of the key as the budget would also allow against Eve where she really is."""
    bits_by_guard: dict[float, int] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)

    def share(self, count: int) -> Estimate:
        return proportion(count / self.tally.trials, self.tally.trials)

    def rate(self, bits: int, per_second: bool = False) -> Estimate:
        """The mean yield of agreements of this length, with failures counted as zero bits."""
        if not bits:
            return Estimate.exact(0.0, self.tally.trials)
        return self.tally.yields().scaled(bits / (self.seconds if per_second else self.ledger["probes"]))

    def rates_at(self, bits: int, setting: str, value: float) -> dict[str, Estimate]:
        units = {"probe": False, "second": True}
        return {f"secret_bits_per_{unit}@{setting}={value:g}": self.rate(bits, flag) for unit, flag in units.items()}

    def metrics(self, point: Point) -> dict[str, Estimate]:
        if point.speed_mps is not None:
            prefix = FIXED_PREFIX if point.assume_eve == "fixed" else ""
            rates = self.rates_at(self.secret_bits, "speed_mps", point.speed_mps)
            return {prefix + name: rate for name, rate in rates.items()}
        metrics = {
            "secret_bits_per_probe": self.rate(self.secret_bits),
            "capacity_bits_per_probe": Estimate.exact(self.capacity_bits_per_probe),
            "secret_bits_per_second": self.rate(self.secret_bits, per_second=True),
            "key_bits_per_probe": self.rate(self.ledger.get("secret_bits", 0)),
            "failure_rate": self.share(self.tally.failures),
            "mismatch_rate": self.share(self.tally.mismatches),
        }
        if self.tally.raw_bits:
            metrics["raw_bits_per_probe"] = mean_of(self.tally.raw_bits).scaled(1 / self.ledger["probes"])
            metrics["kdr"] = mean_of(self.tally.disagreements)
        for guard in point.guards_wavelengths:
            metrics |= self.rates_at(self.bits_by_guard.get(guard, 0), "guard_wavelengths", guard)
        return metrics


def named_methods(
    names: Sequence[str], reconciliation: Reconciliation | None, own: Mapping[str, Quantizer]
) -> dict[str, Quantizer | HardMethod]:
    """The methods of these `names`, and then a user's `own` quantizers, each with its reconciliation."""
    quantizers = METHODS | dict(own)
    return {
        name: HardMethod(quantizers.get(name, name), reconciliation_for(name, reconciliation))
        if is_hard(name, reconciliation)
        else quantizers[name]
        for name in (*names, *own)
    }


def side_snr_db(snrs_db: Sequence[float]) -> float:
    """The SNR at which other settings are swept."""
    return min(snrs_db, key=lambda snr_db: abs(snr_db - _SIDE_SNR_DB))


def key_rate_sweep(
    channels: Sequence[str],
    snrs_db: Sequence[float],
    *,
    guard_wavelengths: float,
    trials: int,
    assume_eve: AssumeEve = DEFAULT_ASSUME_EVE,
    interval_width: float | None = None,
    methods: Mapping[str, Quantizer | HardMethod] = METHODS,
    speeds_mps: Sequence[float] = (),
    distances_wavelengths: Sequence[float] = (),
    radio: Radio = Radio(),
    eve_snr_db: float | None = None,
    seed: int = 0,
    device: torch.device | str = "cpu",
    runner: Runner = IN_PROCESS,
) -> tuple[list[Row], list[dict[str, object]]]:
    """Result rows, and each point's ledger.

    Each point takes `trials` agreements, or fewer if its failure rate's interval is no wider than `interval_width`.
    At the SNR nearest 10 dB the default method is also run at other `speeds_mps`, under both assumptions
    about Eve. Its agreements are budgeted anew for an Eve at each of `distances_wavelengths` or beyond.
    """
    points = []
    for axes in product(channels, snrs_db, methods):
        side = axes[1:] == (side_snr_db(snrs_db), "default")
        points.append(Point(*axes, trials, assume_eve, guards_wavelengths=tuple(distances_wavelengths) if side else ()))
        if side:
            others = product(get_args(AssumeEve), speeds_mps)
            points += [Point(*axes, min(trials, _SIDE_TRIALS), *other) for other in others]
    outcomes: dict[Point, _Outcome] = {}

    def settled(point: Point, step: int) -> bool:
        so_far = outcomes[point]
        return so_far.tally.trials >= point.trials or so_far.share(so_far.tally.failures).within(interval_width)

    job = KeyRateJob(methods, guard_wavelengths, radio, eve_snr_db, seed, torch.device(device))
    steps = range(math.ceil(trials / STEP))
    results = runner.refine(job, product(points, steps), settled, "Agreeing", len(points) * len(steps))
    for (point, _), (counts, budget) in results:
        if budget:
            outcomes[point] = _Outcome(**budget)
        outcomes[point].tally.add(Tally(**counts))
    rows: list[Row] = []
    ledgers: list[dict[str, object]] = []
    for point, outcome in outcomes.items():
        named = {"channel": point.channel, "snr_db": point.snr_db, "method": point.method}
        rows += [estimate.row(metric, **named) for metric, estimate in outcome.metrics(point).items()]
        if point.speed_mps is None:
            ledgers.append({**named, **outcome.ledger})
    return rows, ledgers
