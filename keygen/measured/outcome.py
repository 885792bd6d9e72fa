"""What any method gives on a trace, and why that may be nothing."""

from dataclasses import dataclass, field

import numpy as np

from keygen.ledger import Ledger
from keygen.measured.clues import Clues
from keygen.measured.guessability import FEWEST_BITS
from keygen.measured.predictors.linear import PROBES_PER_TAP
from keygen.measured.survey import Likeness

_AMPLE_TAPS = 300
_USABLE_CORRELATION = 0.85  # Below about this, reconciling a sign bit discloses most of it.


@dataclass(frozen=True)
class TraceKey:
    """The confirmed `key`, empty if there is none, and the server's `raw` bits, both boolean.

    `compared` [probes] counts the bits on which disagreement is measured, and `errors` [parties, probes] those of them
    that the device, and then each of Eve's readings, gets wrong. `settings` names the rules that were used.
    """

    ledger: Ledger
    key: np.ndarray = field(repr=False)
    raw: np.ndarray = field(repr=False)
    compared: np.ndarray
    errors: np.ndarray
    settings: list[str]


def no_key_reason(clues: Clues, device: Likeness, ledger: Ledger) -> str:
    """Why a method with this ledger gave no key."""
    fresh = int(clues.series.fresh.sum())
    fixed = ledger.tag_bits + ledger.margin_bits
    if ledger.secret_bits:
        return "the budget allowed one, but the device could not confirm it"
    if device.lag:
        return f"the logs are out of step. A lag of {device.lag} fits: add {device.lag} to --lag, or use --align"
    if 2 * fresh < len(clues.series.fresh) and ledger.raw_bits < 2 * fixed:
        return f"the readings hardly change, or they repeat: only {fresh:,} are fresh"
    if ledger.entropy_bits > ledger.syndrome_bits + fixed:
        return f"Eve's readings give away {ledger.eve_bits:,.0f} of the {ledger.entropy_bits:,.0f} bits of entropy"
    if device.fresh_correlation < _USABLE_CORRELATION:
        return (
            f"reciprocity is too weak. What is new in each reading correlates at {device.fresh_correlation:.2f} "
            "between the two ends, so reconciling it would disclose about as much as it holds"
        )
    if ledger.raw_bits < FEWEST_BITS + fixed:
        return f"the trace is too short: it gives {ledger.raw_bits} raw bits, and the tag and the margin take {fixed}"
    return (
        f"the {ledger.raw_bits:,} raw bits are too easy to guess. They hold {ledger.entropy_bits:,.0f} bits of "
        f"entropy, while reconciling takes {ledger.syndrome_bits:,} and the tag and the margin {fixed}"
    )


def cautions(clues: Clues) -> list[str]:
    """What the predictors found, or could not look for, that a reader of the figure should know."""
    notes = []
    if (taps := len(clues.series.trace.server) // PROBES_PER_TAP) < _AMPLE_TAPS:
        notes.append(
            f"The trace is too short to tell whether a predictor of more than {taps} taps would do better. The entropy "
            "is the cautious figure: the lower 99% limit, less any structure that the spectrum shows."
        )
    if clues.unreached_share:
        notes.append(
            "The spectrum shows structure that the trace is too short to fit a predictor to. The entropy is the "
            f"cautious figure, against a predictor with {clues.unreached_share:.0%} less squared error."
        )
    if replayed := int((clues.series.replayed | clues.covered_again).sum()):
        notes.append(f"{replayed:,} probes repeat or retrace earlier ones, and earn nothing.")
    return notes
