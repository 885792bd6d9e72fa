"""Secret bits for each probe and each second, from long agreements that take all that the budget allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from channels import Radio, make_channel
from channels.seeds import derive_seed
from keygen.agreement import most_rounds, run_plan
from keygen.plan import Plan, best_pilots, pilot_counts
from keygen.quantizers import MultiBit, Quantizer, Sign
from keygen.source import Source
from sim.progress import track
from sim.statistics import Estimate, Row, proportion

METHODS: dict[str, Quantizer] = {"default": MultiBit(), "sign": Sign()}
_SAMPLES = 4096  # Real samples that an agreement aims at.
_FEWEST_MOVING_ROUNDS = 64  # A moving channel loses its mean over the run, which a short run would feel.
_BATCH = 150
_SIDE_SNR_DB, _SIDE_TRIALS = 10.0, 300


@dataclass(frozen=True)
class Outcome:
    """The agreements at one point. `plan` is None where no number of probes gives a key."""

    source: Source
    plan: Plan | None
    trials: int
    failures: int = 0
    mismatches: int = 0

    def rate(self, bits: int, per_second: bool = False) -> Estimate:
        """The mean yield of agreements of this length, with failures counted as zero bits."""
        if self.plan is None or not bits:
            return Estimate.exact(0.0, self.trials)
        spent = self.plan.rounds * self.source.radio.probe_interval_ms * 1e-3 if per_second else self.plan.ledger.probes
        good = proportion(1 - (self.failures + self.mismatches) / self.trials, self.trials)
        most = bits / spent
        return Estimate(most * good.value, most * good.ci_low, most * good.ci_high, self.trials)

    @property
    def key_bits(self) -> int:
        """What the parties take, trusting the guard distance."""
        return self.plan.ledger.secret_bits if self.plan else 0

    def bits_against(self, distance_wavelengths: float, or_further: bool) -> int:
        return self.plan.ledger_against(distance_wavelengths, or_further).secret_bits if self.plan else 0

    @property
    def secret_bits(self) -> int:
        """As much of the key as the budget would also allow against Eve where she really is."""
        return min(self.key_bits, self.bits_against(self.source.channel.fading.layout.eve_distance_wavelengths, False))


def long_plan(source: Source, quantizer: Quantizer, guard_wavelengths: float) -> Plan | None:
    """A plan that quantizes a few thousand samples."""
    pilots, _, samples = best_pilots(source, quantizer, guard_wavelengths)
    if not samples:
        return None
    fewest = 1 if source.radio.speed_mps is None else _FEWEST_MOVING_ROUNDS
    return Plan(
        source, quantizer, guard_wavelengths, min(max(int(_SAMPLES / samples), fewest), most_rounds(source)), pilots
    )


def measure(source: Source, quantizer: Quantizer, guard_wavelengths: float, trials: int, seed: int) -> Outcome:
    """Run `trials` long agreements."""
    plan = long_plan(source, quantizer, guard_wavelengths)
    if plan is None or not plan.ledger.secret_bits:
        return Outcome(source, plan, trials, failures=trials)
    failures = mismatches = 0
    batch = max(1, min(_BATCH, _BATCH * _SAMPLES // plan.ledger.samples))
    for start in range(0, trials, batch):
        agreement = run_plan(plan, min(batch, trials - start), derive_seed(seed, "agreements", start))
        failures += int((~agreement.device.accepted).sum())
        mismatches += int(agreement.mismatched.sum())
    return Outcome(source, plan, trials, failures, mismatches)


def _capacity(outcome: Outcome, eve_snr_db: float | None) -> float:
    """Bits for each probe, at the best number of pilots to a round."""
    source = outcome.source
    rounds = outcome.plan.rounds if outcome.plan else _FEWEST_MOVING_ROUNDS
    return max(source.capacity_bits(rounds, pilots, eve_snr_db) / (rounds * pilots) for pilots in pilot_counts(source))


def _point_metrics(outcome: Outcome, eve_snr_db: float | None) -> dict[str, Estimate]:
    return {
        "secret_bits_per_probe": outcome.rate(outcome.secret_bits),
        "capacity_bits_per_probe": Estimate.exact(_capacity(outcome, eve_snr_db)),
        "secret_bits_per_second": outcome.rate(outcome.secret_bits, per_second=True),
        "key_bits_per_probe": outcome.rate(outcome.key_bits),
        "failure_rate": proportion(outcome.failures / outcome.trials, outcome.trials),
        "mismatch_rate": proportion(outcome.mismatches / outcome.trials, outcome.trials),
    }


def _rates_at(outcome: Outcome, bits: int, setting: str, value: float) -> dict[str, Estimate]:
    units = {"probe": False, "second": True}
    return {f"secret_bits_per_{unit}@{setting}={value:g}": outcome.rate(bits, flag) for unit, flag in units.items()}


def side_snr_db(snrs_db: Sequence[float]) -> float:
    """The SNR at which other settings are swept."""
    return min(snrs_db, key=lambda snr_db: abs(snr_db - _SIDE_SNR_DB))


def key_rate_sweep(
    channels: Sequence[str],
    snrs_db: Sequence[float],
    *,
    guard_wavelengths: float,
    trials: int,
    speeds_mps: Sequence[float] = (),
    distances_wavelengths: Sequence[float] = (),
    radio: Radio = Radio(),
    eve_snr_db: float | None = None,
    seed: int = 0,
) -> tuple[list[Row], list[dict[str, object]]]:
    """Result rows, and each point's ledger.

    At the SNR nearest 10 dB the default method is also run at other `speeds_mps`, and its agreements are budgeted
    anew for an Eve at each of `distances_wavelengths` or beyond.
    """
    made = {name: make_channel(name, radio) for name in channels}
    rows: list[Row] = []
    ledgers: list[dict[str, object]] = []
    for name, snr_db, method in track(list(product(channels, snrs_db, METHODS)), "Agreeing"):
        point_seed = derive_seed(seed, name, snr_db, method)
        outcome = measure(Source(made[name], snr_db), METHODS[method], guard_wavelengths, trials, point_seed)
        metrics = _point_metrics(outcome, eve_snr_db)
        if (snr_db, method) == (side_snr_db(snrs_db), "default"):
            for distance in distances_wavelengths:
                metrics |= _rates_at(outcome, outcome.bits_against(distance, True), "guard_wavelengths", distance)
            for speed_mps in speeds_mps:
                source = Source(make_channel(name, replace(radio, speed_mps=speed_mps)), snr_db)
                moving = measure(source, METHODS[method], guard_wavelengths, min(trials, _SIDE_TRIALS), point_seed)
                metrics |= _rates_at(moving, moving.secret_bits, "speed_mps", speed_mps)
        axes = {"channel": name, "snr_db": snr_db, "method": method}
        rows += [estimate.row(metric, **axes) for metric, estimate in metrics.items()]
        account = outcome.plan.ledger.as_dict() if outcome.plan else {}
        ledgers.append({**axes, **account, **({} if outcome.key_bits else {"no_key": outcome.source.no_key_cause})})
    return rows, ledgers
