"""Result rows for one measured trace, by one or more methods."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from keygen.choices import Reconciliation, reconciliation_for
from keygen.measured.clues import Clues
from keygen.measured.innovations import Innovations
from keygen.measured.methods import trace_key
from keygen.measured.outcome import TraceKey, cautions, no_key_reason
from keygen.measured.survey import likeness
from keygen.quantizers import Quantizer
from keygen.randomness.suite import nist_p_values
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Estimate, Row, clustered_mean

_STRETCHES = 30  # Probes close in time are not independent, so intervals resample whole stretches of the trace.


def _kdr(errors: np.ndarray, compared: np.ndarray) -> Estimate:
    probes = np.flatnonzero(compared)
    if not len(probes):
        return Estimate(math.nan, math.nan, math.nan, 0)
    return clustered_mean(errors[probes] / compared[probes], probes * _STRETCHES // len(compared), compared[probes])


def trace_rows(found: TraceKey, method: str) -> list[Row]:
    """Each party's disagreement with the server, Eve's by her best reading, and the bits that the method gave."""
    device, *eves = (_kdr(errors, found.compared) for errors in found.errors)
    ours = {"party": "device", "method": method}
    rows = [device.row("kdr", **ours), Estimate.exact(len(found.key), 1).row("secret_bits", **ours)]
    if eves:
        rows.append(min(eves, key=lambda estimate: estimate.value).row("kdr", party="eve", method=method))
    for metric, bits in (("raw_bits_per_probe", len(found.raw)), ("secret_bits_per_probe", len(found.key))):
        rows.append(Estimate.exact(bits / found.ledger.probes, 1).row(metric, **ours))
    return rows


@dataclass
class _Job:
    """Runs one method. What the predictors learn of the trace is kept for the next."""

    series: Innovations
    reconciliation: Reconciliation | None
    quantizer: Quantizer | None
    seed: int

    @cached_property
    def _clues(self) -> Clues:
        return Clues(self.series)

    def __call__(self, method: str) -> tuple[list[Row], dict[str, Any]]:
        found = trace_key(self._clues, method, self.reconciliation, self.quantizer, self.seed)
        account: dict[str, Any] = {
            "reconciliation": reconciliation_for(method, self.reconciliation),
            "settings": found.settings,
            "ledger": found.ledger.as_dict(),
            "cautions": cautions(self._clues),
            "eve_in_step": max((alignment.correlation for alignment in self._clues.aligned_eves), default=0.0),
            "nist_p_values": {"raw bits": nist_p_values(found.raw), "key": nist_p_values(found.key)},
        }
        if not len(found.key):
            account["no_key"] = no_key_reason(self._clues, likeness(self.series, self.series.device), found.ledger)
        return trace_rows(found, method), account


def trace_sweep(
    series: Innovations,
    methods: Sequence[str] = ("default",),
    reconciliation: Reconciliation | None = None,
    quantizer: Quantizer | None = None,
    *,
    seed: int = 0,
    runner: Runner = IN_PROCESS,
) -> tuple[list[Row], dict[str, dict[str, Any]]]:
    """The rows of one agreement by each method; and for each its ledger, settings, tests, and any reason for no key."""
    results = list(runner.map(_Job(series, reconciliation, quantizer, seed), methods, "Agreeing"))
    accounts = {method: account for method, (_, account) in zip(methods, results, strict=True)}
    return [row for rows, _ in results for row in rows], accounts
