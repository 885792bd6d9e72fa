"""Readings that repeat earlier ones more closely than chance would."""

import math

import numpy as np
import pandas as pd

_SHORTEST_RUN = 6
_LONGEST_RUN = 64
_CHANCE_BITS = 10  # A run is long enough once it recurs by chance at about one probe in 2 ** this.


def _shares(values: np.ndarray) -> pd.Series:
    return pd.Series(values).value_counts(normalize=True)


def _run_length(kinds: np.ndarray) -> int:
    """How many readings it takes for a repeat to be no accident, from how often two readings or two steps collide."""
    collision = max(float(np.square(_shares(values)).sum()) for values in (kinds, np.diff(kinds)))
    bits_each = max(-math.log2(collision), 1e-3)
    needed = math.ceil((math.log2(2 * len(kinds)) + _CHANCE_BITS) / bits_each)
    return min(max(needed, _SHORTEST_RUN), _LONGEST_RUN, len(kinds) // 2)


def _repeated(kinds: np.ndarray) -> np.ndarray:
    """Whether each reading lies in a run that has occurred before, either way round."""
    length = _run_length(kinds)
    generator = np.random.default_rng(0)
    names = generator.integers(2**64, size=kinds.max() + 1, dtype=np.uint64)[kinds]
    weights = generator.integers(2**64, size=length, dtype=np.uint64)
    hashes = np.stack([np.convolve(names, order, "valid") for order in (weights, weights[::-1])], 1)
    repeats = pd.Series(hashes.ravel()).duplicated().to_numpy()[::2]
    return np.convolve(repeats, np.ones(length)) > 0


def repetitions(readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boolean [probes] for readings [probes, columns]: those in a loop or a replay, and those that tie with the last.

    A tie is what a radio gives that has not measured again.
    """
    if readings.shape[1] == 1:
        kinds = np.unique(readings[:, 0], return_inverse=True)[1]
    else:
        kinds = np.unique(readings, axis=0, return_inverse=True)[1].ravel()
    return _repeated(kinds), np.diff(kinds, prepend=-1) == 0
