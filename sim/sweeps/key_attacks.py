"""How often each attack gets an agreed key, and what the ledger allows against Eve's distance and antennas."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import torch

from channels import Radio
from channels.catalog import shared_channel
from channels.field.routes import require_field
from channels.seeds import derive_seed
from keygen.agreement import plan_key
from keygen.exposure.choice import assumptions
from keygen.ledger import NotEnoughEntropyError
from keygen.plan import Plan
from keygen.quantizers import MultiBit, Quantizer
from keygen.source import Source
from keygen.threat import Threat
from sim.attacks.listeners.places import ATTACKS, covered
from sim.attacks.listeners.trial import attack_keys
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Estimate, Row, proportion
from sim.sweeps.key_rate import side_snr_db
from sim.sweeps.key_rate_job import bits_by_guard, long_plan

KEY_BITS = 128
SHORT_KEY_BITS = 4
EVE_ADVANTAGE_DB = 20.0
_METRICS = {KEY_BITS: "key_recovery_rate", SHORT_KEY_BITS: "short_key_guess_rate"}
_STEP = 100  # Agreements in one task.

_Point = tuple[str, float, int]  # A channel, an SNR, and a key's length.


@dataclass
class KeyAttacks:
    """The settings of a sweep. Eve's SNR is by default `EVE_ADVANTAGE_DB` above the server's."""

    threat: Threat = field(default_factory=Threat)
    trials: int = 1000
    radio: Radio = field(default_factory=Radio)
    quantizer: Quantizer = field(default_factory=MultiBit)
    eve_snr_db: float | None = None
    seed: int = 0
    device: torch.device | str = "cpu"
    _planned: tuple[_Point, Plan | str] | None = None

    def _source(self, channel: str, snr_db: float, **changes: Any) -> Source:
        return Source(shared_channel(channel, replace(self.radio, **changes), self.device), snr_db)

    def _plan(self, point: _Point) -> Plan | str:
        """The plan, or why there is none."""
        if self._planned is None or self._planned[0] != point:
            channel, snr_db, bits = point
            source = self._source(channel, snr_db)
            try:
                guard = self.threat.guard_wavelengths
                self._planned = point, plan_key(source, bits, self.quantizer, guard, None, self.threat.assume_eve)
                require_field(source.channel.fading)
            except NotEnoughEntropyError as refusal:
                self._planned = point, str(refusal)
        return self._planned[1]

    def __call__(self, task: tuple[_Point, int]) -> tuple[dict[str, int], dict[str, Any]]:
        """One step's keys and each attack's successes, and the ledger."""
        point, step = task
        channel, snr_db, bits = point
        plan = self._plan(point)
        if isinstance(plan, str):
            source = self._source(channel, snr_db)
            premises = {"assumes": assumptions(source, self.threat), "idealized": source.idealized}
            return {}, {"secret_bits": 0, **premises, "no_key": plan}
        eve_snr_db = snr_db + EVE_ADVANTAGE_DB if self.eve_snr_db is None else self.eve_snr_db
        count = min(_STEP, self.trials - step * _STEP)
        tally = attack_keys(plan, bits, count, derive_seed(self.seed, "key attacks", *point, step), eve_snr_db)
        return {"keys": tally.keys, **tally.recovered}, plan.ledger.as_dict()

    def _row(self, estimate: Estimate, metric: str, channel: str, snr_db: float, attack: str) -> Row:
        within = "yes" if covered(attack, self._source(channel, snr_db), self.threat) else "no"
        return estimate.row(metric, channel=channel, snr_db=snr_db, attack=attack, covered=within)

    def attack(
        self,
        channels: Sequence[str],
        snrs_db: Sequence[float],
        interval_width: float | None = None,
        runner: Runner = IN_PROCESS,
    ) -> tuple[list[Row], list[dict[str, object]]]:
        """Each attack's rates, over the agreements that gave a key; and the ledger of each whole key."""
        points = list(product(channels, snrs_db, _METRICS))
        counts: dict[_Point, Counter[str]] = defaultdict(Counter)
        ledgers: dict[_Point, dict[str, Any]] = {}

        def rate(point: _Point, attack: str) -> Estimate:
            keys = counts[point]["keys"]
            return proportion(counts[point][attack] / keys, keys) if keys else Estimate(math.nan, math.nan, math.nan, 0)

        def settled(point: _Point, step: int) -> bool:
            return "no_key" in ledgers[point] or all(rate(point, name).within(interval_width) for name in ATTACKS)

        steps = range(math.ceil(self.trials / _STEP))
        results = runner.refine(self, product(points, steps), settled, "Attacking", len(points) * len(steps))
        for (point, _), (found, ledger) in results:
            counts[point].update(found)
            ledgers[point] = ledger
        rows = []
        for channel, snr_db, attack in product(channels, snrs_db, ATTACKS):
            metrics = {metric: rate((channel, snr_db, bits), attack) for bits, metric in _METRICS.items()}
            metrics["short_key_chance"] = Estimate.exact(2.0**-SHORT_KEY_BITS)
            metrics["secret_bits"] = Estimate.exact(ledgers[channel, snr_db, KEY_BITS]["secret_bits"])
            rows += [self._row(estimate, metric, channel, snr_db, attack) for metric, estimate in metrics.items()]
        whole = [
            {"channel": name, "snr_db": snr_db, **ledgers[name, snr_db, KEY_BITS]}
            for name, snr_db in product(channels, snrs_db)
        ]
        return rows, whole

    def budget(
        self, channel: str, snrs_db: Sequence[float], guards_wavelengths: Sequence[float], antennas: Sequence[int]
    ) -> list[Row]:
        """At the SNR nearest 10 dB, a long run's secret bits: by guard beside the server, and by antennas as a ring."""
        snr_db = side_snr_db(snrs_db)
        rows = []

        def add(plan: Plan | None, bits: int, setting: str, attack: str) -> None:
            rate = Estimate.exact(bits / plan.ledger.probes if plan else 0.0)
            rows.append(self._row(rate, f"ledger_bits_per_probe@{setting}", channel, snr_db, attack))

        plan = long_plan(self._source(channel, snr_db), self.quantizer, self.threat) if guards_wavelengths else None
        by_guard = bits_by_guard(plan, guards_wavelengths) if plan else {}
        for guard in guards_wavelengths:
            add(plan, by_guard.get(guard, 0), f"guard_wavelengths={guard:g}", "beside_server")
        bits = 1
        for count in sorted(antennas):
            if bits:  # More antennas leave nothing where fewer did.
                plan = long_plan(self._source(channel, snr_db, eve_antennas=count), self.quantizer, self.threat)
                bits = plan.ledger.secret_bits if plan else 0
            add(plan, bits, f"eve_antennas={count}", "ring")
        return rows
