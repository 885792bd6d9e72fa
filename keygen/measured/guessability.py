"""Min-entropy without a model: how often the best of several predictors guesses a bit that it was not fitted on."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import betaincinv
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from keygen.measured.clues import FOLDS, Clues, Forecast, Spots

FEWEST_BITS = 96
_CONFIDENCE = 0.99
_MOST_SAMPLES = 50_000  # Of a longer trace, the predictors guess a random choice of this many.


@dataclass(frozen=True)
class Quantized:
    """What a method made of the server's levels. Each array is [probes, modes]."""

    labels: np.ndarray
    widths: np.ndarray
    """How many bits of each label count: none where the sample was dropped or disclosed."""
    hints: np.ndarray
    """What was said in public about each sample, as an integer."""
    centre: np.ndarray
    scale: np.ndarray
    """A label follows from (level - centre) / scale."""
    gaps: np.ndarray
    """How many probes back the predictors' knowledge of the server's readings ends."""


def guessing_bits(hits: int, trials: int) -> float:
    """-log2 of the upper confidence limit of a rate of right guesses."""
    return -math.log2(betaincinv(hits + 1, trials - hits, _CONFIDENCE)) if hits < trials else 0.0


def _hits(clues: np.ndarray, bits: np.ndarray) -> int:
    """The most right guesses by a constant, by one clue's sign, by a linear rule or by boosted trees."""
    signs = np.c_[clues > 0, np.ones(len(bits), dtype=bool)]
    signs = np.c_[signs, ~signs]
    tamed = np.arcsinh(clues)
    guesses = np.zeros((3, len(bits)), dtype=bool)
    for fitted, held in KFold(FOLDS).split(clues):
        booster = HistGradientBoostingClassifier(max_iter=60, max_depth=5, early_stopping=False, random_state=0)
        guesses[:, held] = (
            signs[held, (signs[fitted] == bits[fitted, None]).sum(0).argmax()],
            Ridge().fit(tamed[fitted], bits[fitted]).predict(tamed[held]) > 0.5,
            booster.fit(clues[fitted], bits[fitted]).predict(clues[held]),
        )
    return int(max(*(guesses == bits).sum(1), bits.sum(), (~bits).sum()))


def _bits_at_forecasts(
    forecasts: list[Forecast], kinds: pd.DataFrame, here: np.ndarray, upper: np.ndarray
) -> Iterator[np.ndarray]:
    """The next bit, as 1 or -1, of another sample of its kind and upper bits whose truth is nearest to each forecast.

    This applies the quantizer to a forecast, which trees learn poorly for labels of several bits.
    """
    samples = kinds[here].assign(above=upper >> 1).reset_index(drop=True)
    for forecast in forecasts:
        asked = samples.assign(value=forecast.clue[here]).sort_values("value")
        others = samples.assign(value=forecast.truth[here], half=1 - samples["half"], bit=2 * (upper & 1) - 1)
        found = pd.merge_asof(asked, others.sort_values("value"), on="value", by=list(samples), direction="nearest")
        yield found["bit"].fillna(0).to_numpy()[asked.index.argsort()]


def _bits_per_sample(
    clues: list[np.ndarray],
    labels: np.ndarray,
    widths: np.ndarray,
    for_bit: Callable[[np.ndarray, np.ndarray], Iterator[np.ndarray]],
) -> float:
    """Each bit of the labels is guessed in turn, from the highest, with those above it known."""
    total = 0.0
    for place in range(widths.max()):
        here = widths > place
        if here.sum() >= FEWEST_BITS:
            upper = labels[here] >> (widths[here] - place - 1)
            known = np.stack([*(clue[here] for clue in clues), *for_bit(here, upper), upper >> 1, widths[here]], 1)
            total += here.mean() * guessing_bits(_hits(known, upper & 1 == 1), int(here.sum()))
    return total


def _earlier_bits(quantized: Quantized, spots: Spots) -> Iterator[np.ndarray]:
    """The last label, and how the bits lean so far in a block that shares a centre, about which they must balance."""
    yield spots.of(quantized.labels * (quantized.widths > 0), spots.gap)
    block = (np.diff(quantized.centre, axis=0, prepend=np.nan) != 0).ravel("F").cumsum()
    counted = (quantized.widths > 0).ravel("F")
    top = (quantized.labels >> (quantized.widths - 1).clip(0)).ravel("F")
    sides = pd.Series((2 * top - 1) * counted)
    lean = sides.groupby(block).cumsum() - sides
    left = pd.Series(counted[::-1]).groupby(block[::-1]).cumsum().to_numpy()[::-1]
    yield spots.of((lean.to_numpy() / left.clip(1)).reshape(quantized.labels.shape, order="F"))


def _rates(clues: Clues, quantized: Quantized, among: np.ndarray) -> tuple[float, float]:
    """Bits for each of the samples `among`, without Eve's readings and with them."""
    chosen = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(among))[:_MOST_SAMPLES])
    at = np.unravel_index(chosen, among.shape)
    spots = Spots(at[0], at[1], quantized.gaps[at], quantized.centre[at], quantized.scale[at])
    known = [*(spots.of(quantized.hints, lag) for lag in range(-2, 3)), *clues.own(spots)]
    known += _earlier_bits(quantized, spots)
    used = np.flatnonzero(quantized.widths.any(0))
    forecasts = list(clues.same_probe(quantized.hints[:, used], spots)) if used[-1] > 0 else []
    known += [forecast.clue for forecast in forecasts]
    widths = quantized.widths[at]
    kinds = pd.DataFrame({"mode": spots.mode, "hint": quantized.hints[at], "width": widths, "half": spots.probe % 2})
    for_bit = partial(_bits_at_forecasts, forecasts if widths.max() > 1 else [], kinds)
    alone = _bits_per_sample(known, quantized.labels[at], widths, for_bit)
    if not (clues.series.eves and alone):
        return alone, alone
    known += clues.eves(spots)
    return alone, min(alone, _bits_per_sample(known, quantized.labels[at], widths, for_bit))


def min_entropies(clues: Clues, quantized: Quantized) -> tuple[float, float]:
    """Bits of min-entropy in all the labels: given the hints, and given Eve's readings too.

    Where only excerpts of a long trace were aligned, all of it is taken to be as guessable as the worst of them.
    A track that is covered again earns no more than it did the first time.
    """
    counted = quantized.widths > 0
    first_time = counted & ~clues.covered_again[:, None]
    if first_time.sum() < FEWEST_BITS:
        return 0.0, 0.0
    parts = [counted]
    for alignment in (clues.retraced, *clues.aligned_eves):
        if alignment and alignment.best_excerpt is not None:
            parts.append(counted & alignment.best_excerpt[:, None])
    rates = np.min([_rates(clues, quantized, part) for part in parts if part.sum() >= FEWEST_BITS], 0)
    bits = counted.sum() * rates
    if first_time.sum() < counted.sum():
        bits = np.minimum(bits, first_time.sum() * np.array(_rates(clues, quantized, first_time)))
    return float(bits[0]), float(bits[1])
