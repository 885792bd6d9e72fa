"""The tests that count ones, runs and patterns. Each takes boolean [bits] and gives its p-values."""

import math
from functools import reduce

import numpy as np
from scipy.special import erfc, gammaincc

# For sequences from this length on: the block, the shortest run that is told apart, and each class's probability.
_LONGEST_RUNS = {
    750_000: (10_000, 10, (0.0882, 0.2092, 0.2483, 0.1933, 0.1208, 0.0675, 0.0727)),
    6272: (128, 4, (0.1174035788, 0.242955959, 0.249363483, 0.17517706, 0.102701071, 0.112398847)),
    128: (8, 1, (0.21484375, 0.3671875, 0.23046875, 0.1875)),
}
_TEMPLATE_BITS = 9
_OVERLAP_BLOCK = 1032
_OVERLAP_SHARES = (0.364091, 0.185659, 0.139381, 0.100571, 0.070432, 0.139865)


def blocks(bits: np.ndarray, length: int) -> np.ndarray:
    """[blocks, length], without what is left over."""
    return bits[: len(bits) // length * length].reshape(-1, length)


def fit(classes: np.ndarray, shares: tuple[float, ...]) -> float:
    """The chi-square p-value of these class numbers, with the outer classes taking all beyond them."""
    counts = np.bincount(classes.clip(0, len(shares) - 1), minlength=len(shares))
    expected = len(classes) * np.array(shares)
    return float(gammaincc((len(shares) - 1) / 2, (np.square(counts - expected) / expected).sum() / 2))


def _patterns(bits: np.ndarray, length: int) -> np.ndarray:
    """The number that each window of `length` bits spells, along the last axis."""
    count = bits.shape[-1] - length + 1
    return reduce(lambda high, at: 2 * high + bits[..., at : at + count], range(length), np.zeros(1, dtype=int))


def _cyclic_counts(bits: np.ndarray, length: int) -> np.ndarray:
    return np.bincount(_patterns(np.r_[bits, bits[: length - 1]], length))


def frequency(bits: np.ndarray) -> list[float]:
    """Section 2.1."""
    return [erfc(abs(2 * int(bits.sum()) - len(bits)) / math.sqrt(2 * len(bits)))]


def block_frequency(bits: np.ndarray, length: int | None = None) -> list[float]:
    """Section 2.2, by default in fewer than 100 blocks of at least 20 bits."""
    rows = blocks(bits, length or max(20, len(bits) // 100 + 1))
    return [gammaincc(len(rows) / 2, 2 * rows.shape[1] * np.square(rows.mean(1) - 0.5).sum())]


def runs(bits: np.ndarray) -> list[float]:
    """Section 2.3."""
    share = bits.mean()
    if abs(share - 0.5) >= 2 / math.sqrt(len(bits)):
        return [0.0]
    spread = 2 * share * (1 - share)
    return [erfc(abs(np.diff(bits).sum() + 1 - len(bits) * spread) / (math.sqrt(2 * len(bits)) * spread))]


def longest_run(bits: np.ndarray) -> list[float]:
    """Section 2.4."""
    length, shortest, shares = next(values for least, values in _LONGEST_RUNS.items() if len(bits) >= least)
    rows = blocks(bits, length)
    ones = rows.cumsum(1)
    return [fit((ones - np.maximum.accumulate(ones * ~rows, 1)).max(1) - shortest, shares)]


def non_overlapping_templates(bits: np.ndarray) -> list[float]:
    """Section 2.7, for the 148 templates of 9 bits that cannot overlap themselves."""
    size = _TEMPLATE_BITS
    rows = blocks(bits, len(bits) // 8)[:8]
    counts = np.stack([np.bincount(row, minlength=2**size) for row in _patterns(rows, size)])
    templates = [word for word in range(2**size) if all(word >> at != word % 2 ** (size - at) for at in range(1, size))]
    mean = (rows.shape[1] - size + 1) / 2**size
    variance = rows.shape[1] * (2.0**-size - (2 * size - 1) / 4**size)
    return list(gammaincc(4, np.square(counts[:, templates] - mean).sum(0) / variance / 2))


def overlapping_template(bits: np.ndarray) -> list[float]:
    """Section 2.8, for nine ones."""
    found = _patterns(blocks(bits, _OVERLAP_BLOCK), _TEMPLATE_BITS) == 2**_TEMPLATE_BITS - 1
    return [fit(found.sum(1), _OVERLAP_SHARES)]


def serial(bits: np.ndarray) -> list[float]:
    """Section 2.11, with the longest patterns that it allows, up to 16 bits."""
    size = min(16, len(bits).bit_length() - 4)
    sums = [2**at / len(bits) * np.square(_cyclic_counts(bits, at)).sum() for at in (size, size - 1, size - 2)]
    steps = (sums[0] - sums[1], sums[0] - 2 * sums[1] + sums[2])
    return [gammaincc(2.0 ** (size - 2 - order), max(step, 0) / 2) for order, step in enumerate(steps)]


def approximate_entropy(bits: np.ndarray) -> list[float]:
    """Section 2.12, with patterns of up to 10 bits. They are kept shorter than it allows, where its fit is poor."""
    size = min(10, max(1, len(bits).bit_length() - 9))
    shares = (_cyclic_counts(bits, at) / len(bits) for at in (size, size + 1))
    shorter, longer = (float(share @ np.log(share.clip(1e-300))) for share in shares)
    return [gammaincc(2 ** (size - 1), max(len(bits) * (math.log(2) - shorter + longer), 0))]
