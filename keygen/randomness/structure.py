"""The tests of walks, spectra, ranks and compressibility. Each takes boolean [bits] and gives its p-values."""

import math

import numpy as np
import pandas as pd
from scipy.special import erfc, ndtr

from keygen.randomness.counts import blocks, fit

_RANK_SHARES = (0.1336357, 0.5775762, 0.2887881)
_COMPLEXITY_BLOCK = 500
_COMPLEXITY_SHARES = (1 / 96, 1 / 32, 1 / 8, 1 / 2, 1 / 4, 1 / 16, 1 / 48)
# For sequences from this length on: the bits in a word, and the mean and the variance of the statistic.
_UNIVERSAL = {904_960: (7, 6.1962507, 3.125), 387_840: (6, 5.2177052, 2.954)}
_FEWEST_CYCLES = 500


def _walk(bits: np.ndarray) -> np.ndarray:
    return (2 * bits.astype(int) - 1).cumsum()


def cumulative_sums(bits: np.ndarray) -> list[float]:
    """Section 2.13, forwards and backwards."""
    values = []
    for farthest in (np.abs(_walk(way)).max() for way in (bits, bits[::-1])):
        reach = len(bits) // farthest // 4 + 2
        marks = 4 * np.arange(-reach, reach + 1)
        low, middle, high = (ndtr((marks + at) * farthest / math.sqrt(len(bits))).sum() for at in (-1, 1, 3))
        values.append(max(1 + low - 2 * middle + high, 0.0))
    return values


def spectral(bits: np.ndarray) -> list[float]:
    """Section 2.6."""
    count = len(bits)
    low = (np.abs(np.fft.rfft(2.0 * bits - 1))[: count // 2] < math.sqrt(count * math.log(20))).sum()
    return [erfc(abs(low - 0.475 * count) / math.sqrt(count * 0.95 * 0.05 / 2))]


def _rank(rows: list[int]) -> int:
    basis: list[int] = []
    for row in rows:
        for vector in basis:
            row = min(row, row ^ vector)
        basis += [row] if row else []
    return len(basis)


def matrix_rank(bits: np.ndarray) -> list[float]:
    """Section 2.5, on matrices of 32 by 32."""
    matrices = blocks(blocks(bits, 32) @ 2 ** np.arange(32), 32)
    return [fit(np.array([_rank(rows) for rows in matrices.tolist()]) - 30, _RANK_SHARES)]


def universal(bits: np.ndarray) -> list[float]:
    """Section 2.9: Maurer's test."""
    size, mean, variance = next(values for least, values in _UNIVERSAL.items() if len(bits) >= least)
    words = blocks(bits, size) @ 2 ** np.arange(size)
    places = pd.Series(np.arange(1, len(words) + 1))
    distances = (places - places.groupby(words).shift(fill_value=0))[10 * 2**size :]
    factor = 0.7 - 0.8 / size + (4 + 32 / size) * len(distances) ** (-3 / size) / 15
    return [erfc(abs(np.log2(distances).mean() - mean) / (factor * math.sqrt(2 * variance / len(distances))))]


def shortest_register(bits: list[bool]) -> tuple[int, int]:
    """Its length and taps, by Berlekamp and Massey's steps. Bit k of the taps stands for the lag k."""
    taps = earlier = 1
    length = recent = 0
    for step, bit in enumerate(bits):
        recent = recent << 1 | bit
        earlier <<= 1
        if (taps & recent).bit_count() % 2:
            corrected = taps ^ earlier
            if 2 * length <= step:
                length = step + 1 - length
                earlier = taps
            taps = corrected
    return length, taps


def linear_complexity(bits: np.ndarray) -> list[float]:
    """Section 2.10."""
    lengths = np.array([shortest_register(row)[0] for row in blocks(bits, _COMPLEXITY_BLOCK).tolist()])
    return [fit(lengths - _COMPLEXITY_BLOCK // 2 + 3, _COMPLEXITY_SHARES)]


def _cycles(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The walk, the cycle between two zeros that each step belongs to, and how many cycles there are."""
    walk = _walk(bits)
    cycle = np.r_[0, (walk[:-1] == 0).cumsum()]
    return walk, cycle, int(cycle[-1]) + 1


def random_excursions(bits: np.ndarray) -> list[float]:
    """Section 2.14, for the states -4 to 4. It does not apply to a walk of few cycles."""
    walk, cycle, count = _cycles(bits)
    values = []
    for state in (*range(-4, 0), *range(1, 5)) if count >= _FEWEST_CYCLES else ():
        leaves = 1 / (2 * abs(state))
        shares = (1 - leaves, *(leaves**2 * (1 - leaves) ** at for at in range(4)), leaves * (1 - leaves) ** 4)
        values.append(fit(np.bincount(cycle[walk == state], minlength=count), shares))
    return values


def random_excursions_variant(bits: np.ndarray) -> list[float]:
    """Section 2.15, for the states -9 to 9. It does not apply to a walk of few cycles."""
    walk, _, count = _cycles(bits)
    states = (*range(-9, 0), *range(1, 10)) if count >= _FEWEST_CYCLES else ()
    return [erfc(abs((walk == at).sum() - count) / math.sqrt(2 * count * (4 * abs(at) - 2))) for at in states]
