"""Any method, by name, on a measured trace."""

import numpy as np

from keygen.choices import CLASSIC_METHODS, Reconciliation, is_hard, reconciliation_for
from keygen.classic.cells import CellRule
from keygen.classic.settings import settings
from keygen.measured.agreement import agree_on_clues, cell_choices
from keygen.measured.classic import hard_key
from keygen.measured.clues import Clues
from keygen.measured.outcome import TraceKey
from keygen.quantizers import Quantizer, Sign


def _above_median(values: np.ndarray) -> np.ndarray:
    return values > np.median(values, axis=0)


def _soft_key(clues: Clues, quantizer: Quantizer | None, seed: int) -> TraceKey:
    """Its device makes no hard decisions, so disagreement is that of the signs of the decorrelated samples."""
    outcome = agree_on_clues(clues, seed, quantizer)
    series = clues.series
    modes = outcome.modes if len(outcome.modes) else [0]
    server, *others = (_above_median(view.surprise[:, modes]) for view in (series.server, series.device, *series.eves))
    key = (
        outcome.agreement.server.bits[0].numpy()
        if outcome.agreement and outcome.secret_bits
        else np.zeros(0, dtype=bool)
    )
    errors = np.stack([(bits != server).sum(1) for bits in others])
    return TraceKey(outcome.ledger, key, outcome.raw, np.full(len(server), len(modes)), errors, [])


def trace_key(
    clues: Clues,
    method: str = "default",
    reconciliation: Reconciliation | None = None,
    quantizer: Quantizer | None = None,
    seed: int = 0,
) -> TraceKey:
    """One key from the trace behind `clues`. A `quantizer` takes the place of the default method's."""
    quantizer = Sign() if method == "sign" else quantizer
    if not is_hard(method, reconciliation):
        return _soft_key(clues, quantizer, seed)
    if method in CLASSIC_METHODS:
        rules = settings(method, adaptive=True)
    else:
        rules = [CellRule(cells) for cells in cell_choices(clues.series, quantizer)]
    return hard_key(clues, rules, reconciliation_for(method, reconciliation), seed)
