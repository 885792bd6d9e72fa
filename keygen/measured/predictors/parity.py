"""Readings that a shift register switches between two levels, as a hopping or scrambling sequence does."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keygen.randomness.structure import shortest_register

_LONGEST_LAG = 64
_WINDOW_PROBES = 2 * _LONGEST_LAG + 32
_WINDOWS = 16
_TRIAL_PROBES = 8192


def _candidates(sides: np.ndarray) -> Iterator[list[int]]:
    """The best pair of lags, which shows through many errors, and the registers of stretches that may have none."""
    signs = sliding_window_view(1.0 - 2 * sides, _LONGEST_LAG + 1)[:, ::-1]
    strength = np.triu(np.abs((signs[:, 1:] * signs[:, :1]).T @ signs[:, 1:]), 1)
    yield [int(index) + 1 for index in np.unravel_index(strength.argmax(), strength.shape)]
    for start in np.linspace(0, len(sides) - _WINDOW_PROBES, _WINDOWS).astype(int):
        length, taps = shortest_register(sides[start : start + _WINDOW_PROBES].tolist())
        if taps > 1 and length <= _LONGEST_LAG:
            yield [lag for lag in range(1, taps.bit_length()) if taps >> lag & 1]


def _parity(sides: np.ndarray, lags: list[int]) -> np.ndarray:
    return np.logical_xor.reduce([np.roll(sides, lag) for lag in lags])


def by_parity(levels: np.ndarray) -> np.ndarray:
    """[probes]: 1 or -1 for the side of their mean on which a parity of earlier sides puts the `levels` [probes].

    It is 0 throughout unless some parity errs less than half as often as the last side alone does.
    """
    sides = levels > levels.mean()
    trial = sides[:_TRIAL_PROBES]
    if len(trial) < _WINDOW_PROBES:
        return np.zeros(len(levels))

    def lean(lags: list[int]) -> float:
        return float(2 * (_parity(trial, lags) == trial)[_LONGEST_LAG:].mean() - 1)

    best = max(_candidates(trial), key=lambda lags: abs(lean(lags)))
    if 1 - abs(lean(best)) >= (1 - abs(lean([1]))) / 2:
        return np.zeros(len(levels))
    return np.sign(lean(best)) * (2.0 * _parity(sides, best) - 1)
