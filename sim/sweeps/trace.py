"""Result rows for one measured trace."""

from functools import partial

import numpy as np

from keygen.measured.agreement import TraceOutcome, agree_on_trace
from keygen.measured.innovations import Trace
from keygen.quantizers import Quantizer
from sim.statistics import Estimate, Row, clustered_mean
from sim.sweeps.runner import IN_PROCESS, Runner

_STRETCHES = 30  # Probes close in time are not independent, so intervals resample whole stretches of the trace.


def _bits(values: np.ndarray) -> np.ndarray:
    return values > np.median(values, axis=0)


def trace_rows(outcome: TraceOutcome) -> list[Row]:
    """Each party's disagreement with the server on the signs of the decorrelated samples, and the key's length."""
    series, modes = outcome.series, outcome.modes if len(outcome.modes) else [0]
    server = _bits(series.server.surprise)
    stretch = np.arange(len(server)) * _STRETCHES // len(server)
    rows = [
        clustered_mean((_bits(view.surprise) != server)[:, modes].mean(1), stretch).row("kdr", party=party)
        for party, view in zip(("device", "eve"), (series.device, *series.eves), strict=False)
    ]
    rows.insert(1, Estimate.exact(outcome.secret_bits, 1).row("secret_bits", party="device"))
    return rows


def _measure(trace: Trace, quantizer: Quantizer | None, seed: int) -> tuple[list[Row], dict[str, float | str]]:
    outcome = agree_on_trace(trace, seed, quantizer)
    return trace_rows(outcome), outcome.ledger.as_dict()


def trace_sweep(
    trace: Trace, quantizer: Quantizer | None = None, *, seed: int = 0, runner: Runner = IN_PROCESS
) -> tuple[list[Row], dict[str, float | str]]:
    """The rows and the ledger of one agreement on the trace."""
    (result,) = runner.map(partial(_measure, trace, quantizer), [seed], "Agreeing")
    return result
