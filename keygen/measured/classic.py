"""Methods of hard bits on a measured trace. Each half of the trace runs at the settings that suit the other half."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keygen.choices import Reconciliation
from keygen.classic.cells import CellRule
from keygen.classic.rule import Extraction, Rule, extract, planes, standardized
from keygen.correction.correctors import correct, disclosed_shares, shows_errors
from keygen.correction.settlement import settle
from keygen.ledger import Ledger
from keygen.measured.clues import LONGEST_GAP, Clues
from keygen.measured.guessability import Quantized, guessing_bits, min_entropies
from keygen.measured.innovations import Innovations, View
from keygen.measured.outcome import TraceKey

_MOST_TUNING_SAMPLES = 20_000
_WEAKEST_CORRELATION = 0.3
_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class _Part:
    """One rule on some `rows` of one `mode`. Cells take the decorrelated samples, and the others the readings."""

    series: Innovations
    rule: Rule
    rows: slice
    mode: int

    def readings(self, view: View) -> np.ndarray:
        return (view.surprise if isinstance(self.rule, CellRule) else view.levels)[self.rows, self.mode]

    def run(self) -> Extraction:
        found = extract(self.rule, self.readings(self.series.device), self.readings(self.series.server))
        usable = self.series.fresh if isinstance(self.rule, CellRule) else ~self.series.replayed
        return Extraction(found.labels, found.guesses, found.hints, found.kept & usable[self.rows])

    def placing(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and scale of the server's levels."""
        levels = self.series.server.levels[self.rows, self.mode]
        if not isinstance(self.rule, CellRule):
            return self.rule.placing(levels)
        expected = self.series.expected[self.rows, self.mode]
        return expected, np.full(len(levels), (levels - expected).std() + 1e-300)

    def gaps(self, kept: np.ndarray) -> np.ndarray:
        """Since the last kept sample. Readings between two bits are no part of the key, so Eve is not given them."""
        gaps = np.ones(len(kept), dtype=int)
        if not isinstance(self.rule, CellRule):
            gaps[kept] = np.diff(np.flatnonzero(kept), prepend=-1).clip(max=LONGEST_GAP)
        return gaps

    def promise_bits(self, reconciliation: Reconciliation) -> float:
        """A quick estimate of the secret bits, against an Eve who has one forecast and a table."""
        found = self.run()
        kept = found.kept
        if not kept.any():
            return -np.inf
        gaps = self.gaps(kept)
        last = self.series.server.levels[self.rows, self.mode][np.arange(len(kept)) - gaps]
        centre, scale = self.placing()
        forecast = (np.where(gaps == 1, self.series.expected[self.rows, self.mode], last) - centre) / scale
        context = found.public(shows_errors(reconciliation)) * 4 + gaps.clip(max=3)
        context = np.unique(
            (context << self.rule.bits | self.rule.guess(forecast, found.hints))[kept], return_inverse=True
        )[1]
        table = np.zeros((context.max() + 1, 2**self.rule.bits), dtype=int)
        np.add.at(table, (context, found.labels[kept]), 1)
        rates = planes((found.labels ^ found.guesses)[kept], self.rule.bits).mean(0)
        each = guessing_bits(table.max(1).sum(), kept.sum()) - disclosed_shares(reconciliation, rates).sum()
        return float(kept.sum() * each)


def _tuned_parts(series: Innovations, rules: Sequence[Rule], reconciliation: Reconciliation) -> list[_Part]:
    """The best rule for each half of each mode that promises a gain; failing any, for the strongest mode."""
    count = len(series.fresh)
    correlations = (series.device.surprise * series.server.surprise).mean(0)
    modes = [0, *np.flatnonzero(correlations[1:] > _WEAKEST_CORRELATION) + 1]
    halves = (slice(0, count // 2), slice(count // 2, count))
    promises = []
    for mode in modes:
        for rows, other in (halves, halves[::-1]):
            trial = slice(other.start, min(other.stop, other.start + max(500, _MOST_TUNING_SAMPLES // len(modes))))
            bits = [_Part(series, rule, trial, mode).promise_bits(reconciliation) for rule in rules]
            promises.append((max(bits), _Part(series, rules[int(np.argmax(bits))], rows, mode)))
    return [part for bits, part in promises if bits > 0] or [part for _, part in promises[:2]]


def hard_key(clues: Clues, rules: Sequence[Rule], reconciliation: Reconciliation, seed: int) -> TraceKey:
    """One key, by the best of these `rules`. Their settings and error rates are treated as public."""
    series = clues.series
    shape = series.server.levels.shape
    labels, widths, hints = np.zeros((3, *shape), dtype=int)
    whole = Quantized(labels, widths, hints, np.zeros(shape), np.ones(shape), np.ones(shape, dtype=int))
    errors = np.zeros((1 + len(series.eves), shape[0]))
    strings = []
    parts = _tuned_parts(series, rules, reconciliation)
    for part in parts:
        found = part.run()
        at = part.rows, part.mode
        whole.labels[at] = found.labels
        whole.widths[at] = found.kept * part.rule.bits
        whole.hints[at] = found.public(shows_errors(reconciliation))
        whole.centre[at], whole.scale[at] = part.placing()
        whole.gaps[at] = part.gaps(found.kept)
        eves = (part.rule.guess(standardized(part.rule, part.readings(eve)), found.hints) for eve in series.eves)
        errors[:, part.rows] += (
            planes(np.stack([found.guesses, *eves]) ^ found.labels, part.rule.bits).sum(2) * found.kept
        )
        ours, theirs = (planes(side[found.kept], part.rule.bits) for side in (found.labels, found.guesses))
        rates = ((ours ^ theirs).sum(0) + 0.5) / (len(ours) + 1)
        strings.append((ours.ravel(), theirs.ravel(), np.tile(rates, len(ours))))
    server, device, error_rates = map(np.concatenate, zip(*strings, strict=True))
    generator = np.random.default_rng(seed)
    margin = 0.0 if reconciliation == "cascade" else _STANDARD_ERRORS
    corrected, disclosed = correct(reconciliation, server, device, error_rates, generator, margin)
    alone, with_eve = min_entropies(clues, whole)
    ledger = Ledger(
        len(series.trace.server), int((whole.widths > 0).sum()), len(server), alone, alone - with_eve, disclosed
    )
    key = settle(ledger, server, corrected, generator).key
    return TraceKey(
        ledger, key, server, whole.widths.sum(1), errors, list(dict.fromkeys(repr(part.rule) for part in parts))
    )
