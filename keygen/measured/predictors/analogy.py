"""Forecasts by likeness: the lags at which two series agree, and what followed the most alike stretch."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import fftconvolve
from scipy.spatial import KDTree

_PATTERN_PROBES = 6


def delayed(values: np.ndarray, lag: int) -> np.ndarray:
    """[probes, columns] in which row t holds row t - lag, or zero where there is none."""
    source = np.arange(len(values)) - lag
    return values[source.clip(0, len(values) - 1)] * ((source >= 0) & (source < len(values)))[:, None]


def strongest_lags(target: np.ndarray, other: np.ndarray, past_only: bool = False) -> list[int]:
    """The three delays of `other` [probes, modes] that correlate best with `target`, best first."""
    strength = np.square(fftconvolve(target, other[::-1], axes=0)).sum(1)
    lags = np.arange(1 - len(other), len(target))
    weakness = -strength * (lags > 0 if past_only else 1)
    best = np.argpartition(weakness, 3)[:3]
    return lags[best[weakness[best].argsort()]].tolist()


def rescaled(other: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Each column of `other` with the mean and spread of that column of `like`."""
    spread = other.std(0)
    return (other - other.mean(0)) * like.std(0) / np.where(spread > 0, spread, 1) + like.mean(0)


def _histories(levels: np.ndarray) -> np.ndarray:
    return sliding_window_view(np.r_[np.zeros(_PATTERN_PROBES), levels[:-1]], _PATTERN_PROBES)


def by_analogy(levels: np.ndarray, other: np.ndarray, probes: np.ndarray, same: bool) -> np.ndarray:
    """For these `probes` of `levels` [probes], what followed the most alike stretch of `other`, read either way round.

    If `other` is the `same` series, stretches that overlap the value itself are passed over. NaN stands for none.
    """
    other = rescaled(other, levels)
    # Equal stretches would share one leaf of the tree, and every search would read them all.
    parted = other + 1e-6 * levels.std() * np.random.default_rng(0).standard_normal(len(other))
    places = np.r_[: len(other), len(other) - 1 : -1 : -1]
    tree = KDTree(np.r_[_histories(parted), _histories(parted[::-1])], balanced_tree=False, compact_nodes=False)
    found = places[tree.query(_histories(levels)[probes], k=3, eps=1.0)[1]]
    allowed = np.abs(found - probes[:, None]) > (_PATTERN_PROBES if same else -1)
    return np.where(allowed.any(1), other[found[np.arange(len(found)), allowed.argmax(1)]], np.nan)
