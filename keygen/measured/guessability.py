"""Min-entropy without a model: how often the best of several predictors guesses a bit that it was not fitted on."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import correlate
from scipy.spatial import KDTree
from scipy.special import betaincinv
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from keygen.measured.innovations import Innovations

_CONFIDENCE = 0.99
_FOLDS = 4
_FEWEST_BITS = 96
_MOST_BITS = 50_000  # Of a longer trace, the predictors guess a random sample of this many bits.
_MOST_FITTED_PROBES = 20_000
_PATTERN_PROBES = 6
_LONG_MEMORY = 64


def _delayed(values: np.ndarray, lag: int) -> np.ndarray:
    """Row t holds row t - lag, or zero where there is none."""
    source = np.arange(len(values)) - lag
    return values[source.clip(0, len(values) - 1)] * ((source >= 0) & (source < len(values)))[:, None]


def _strongest_lags(target: np.ndarray, other: np.ndarray, past_only: bool) -> list[int]:
    strength = sum(np.square(correlate(a, b, method="fft")) for a, b in zip(target.T, other.T, strict=True))
    lags = np.arange(1 - len(target), len(target))
    return lags[np.argsort(-strength * (lags > 0 if past_only else 1))[:3]].tolist()


def _histories(levels: np.ndarray, length: int) -> np.ndarray:
    """[probes, length]: what came before each value of one mode."""
    return sliding_window_view(np.r_[np.zeros(length), levels[:-1]], length)


def _by_analogy(levels: np.ndarray, other: np.ndarray, wanted: np.ndarray, same: bool) -> np.ndarray:
    """For the `wanted` ones of `levels`, what followed the most alike stretch of `other`, read either way round.

    If `other` is the `same` series, stretches that overlap the value itself are passed over.
    """
    other = (other - other.mean()) * levels.std() / (other.std() or 1) + levels.mean()
    # Equal stretches would share one leaf of the tree, and every search would read them all.
    parted = other + 1e-6 * levels.std() * np.random.default_rng(0).standard_normal(len(other))
    places = np.r_[: len(other), len(other) - 1 : -1 : -1]
    library = np.concatenate([_histories(series, _PATTERN_PROBES) for series in (parted, parted[::-1])])
    tree = KDTree(library, balanced_tree=False, compact_nodes=False)
    found = places[tree.query(_histories(levels, _PATTERN_PROBES)[wanted], k=3, eps=1.0)[1]]
    allowed = np.abs(found - np.flatnonzero(wanted)[:, None]) > (_PATTERN_PROBES if same else -1)
    forecast = np.full(len(levels), np.nan)
    forecast[wanted] = np.where(allowed.any(1), other[found[np.arange(len(found)), allowed.argmax(1)]], np.nan)
    return forecast


def _by_long_memory(levels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    used = wanted | (np.arange(len(levels)) % math.ceil(len(levels) / _MOST_FITTED_PROBES) == 0)
    past = _histories(levels, min(_LONG_MEMORY, len(levels) // 20 + 1))
    forecast = np.full(len(levels), np.nan)
    forecast[used] = cross_val_predict(Ridge(), past[used], levels[used], cv=KFold(_FOLDS))
    return forecast


def _as_surprise(series: Innovations, modes: np.ndarray, forecasts: list[np.ndarray]) -> np.ndarray:
    """Forecasts of each mode's level, as departures from the linear prediction that the bits are measured from."""
    expected = _delayed(series.server_levels[:, modes], 1) + series.expected_step[:, modes]
    return np.nan_to_num(np.stack(forecasts, 1) - expected)


def _own_clues(series: Innovations, modes: np.ndarray, hints: np.ndarray, wanted: np.ndarray) -> Iterator[np.ndarray]:
    """The public hints and, generously, the server's other values: the recent ones, and those most alike."""
    server = series.server[:, modes]
    step = series.expected_step[:, modes]
    each = list(zip(series.server_levels.T[modes], wanted.T, strict=True))
    yield from (_delayed(hints, lag) for lag in (0, -1, -2))
    yield from (_delayed(server, lag) for lag in (1, 2, 3, 4, *_strongest_lags(server, server, past_only=True)))
    yield from (_delayed(server.T, lag).T for lag in (1, 2, 3))
    yield _as_surprise(series, modes, [_by_analogy(levels, levels, places, same=True) for levels, places in each])
    yield _as_surprise(series, modes, [_by_long_memory(levels, places) for levels, places in each])
    yield step
    yield step % 1  # Readings in whole decibels leave the surprise on a lattice, which this places.
    yield np.broadcast_to(modes, server.shape)


def _eve_clues(
    series: Innovations, modes: np.ndarray, eve: np.ndarray, levels: np.ndarray, wanted: np.ndarray
) -> Iterator[np.ndarray]:
    """Her readings near in time, at the lags that fit best and wherever they look alike, and mixes of all her modes."""
    server = series.server[:, modes]
    lags = (*range(-2, 3), *_strongest_lags(server, eve[:, modes], past_only=False))
    yield from (_delayed(eve[:, modes], lag) for lag in lags)
    for lag in lags:
        yield cross_val_predict(Ridge(), _delayed(eve, lag), server, cv=KFold(_FOLDS)).reshape(server.shape)
    alike = [
        _by_analogy(series.server_levels[:, mode], levels[:, mode], places, same=False)
        for mode, places in zip(modes, wanted.T, strict=True)
    ]
    yield _as_surprise(series, modes, alike)


def _hits(clues: np.ndarray, bits: np.ndarray) -> int:
    """The most right guesses by a constant, by one clue's sign, by a linear rule or by boosted trees."""
    signs = np.c_[clues > 0, np.ones(len(bits), dtype=bool)]
    signs = np.c_[signs, ~signs]
    guesses = np.zeros((3, len(bits)), dtype=bool)
    for fitted, held in KFold(_FOLDS).split(clues):
        booster = HistGradientBoostingClassifier(max_iter=60, max_depth=5, early_stopping=False, random_state=0)
        guesses[:, held] = (
            signs[held, (signs[fitted] == bits[fitted, None]).sum(0).argmax()],
            Ridge().fit(clues[fitted], bits[fitted]).predict(clues[held]) > 0.5,
            booster.fit(clues[fitted], bits[fitted]).predict(clues[held]),
        )
    return int(max(*(guesses == bits).sum(1), bits.sum(), (~bits).sum()))


def min_entropies(
    series: Innovations, modes: np.ndarray, bits: np.ndarray, hints: np.ndarray, counted: np.ndarray
) -> tuple[float, float]:
    """Min-entropy of the `counted` ones among `bits` [probes, modes]: given the hints, and given Eve's readings too.

    Each bit counts for -log2 of the upper confidence limit of the best guessing rate.
    """
    count = int(counted.sum())
    if count < _FEWEST_BITS:
        return 0.0, 0.0
    guessed = np.zeros(counted.shape, dtype=bool)
    guessed.flat[np.random.default_rng(0).permutation(np.flatnonzero(counted))[:_MOST_BITS]] = True
    targets = bits[guessed].astype(bool)

    def entropy(clues: list[np.ndarray]) -> float:
        hits = _hits(np.stack(clues, 1), targets)
        rate = betaincinv(hits + 1, len(targets) - hits, _CONFIDENCE) if hits < len(targets) else 1.0
        return count * math.log2(1 / rate)

    clues = [clue[guessed] for clue in _own_clues(series, modes, hints, guessed)]
    alone = entropy(clues)
    if series.eve is None or series.eve_levels is None:
        return alone, alone
    clues += [clue[guessed] for clue in _eve_clues(series, modes, series.eve, series.eve_levels, guessed)]
    return alone, min(alone, entropy(clues))
