"""Adaptive secret bit generation: Jana, Premnath, Clark, Kasera, Patwari and Krishnamurthy, MobiCom 2009."""

from dataclasses import dataclass

import numpy as np

from keygen.classic.rule import gray


def _by_block(reduce: np.ufunc, values: np.ndarray, block: int) -> np.ndarray:
    """For each value, the reduction of its block. The last block takes what is left over."""
    starts = np.arange(0, max(1, values.shape[-1] - block + 1), block)
    return np.repeat(reduce.reduceat(values, starts, -1), np.diff(starts, append=values.shape[-1]), -1)


def _tiny(readings: np.ndarray) -> float:
    return 1e-9 * float(np.abs(readings).max()) + 1e-300


@dataclass(frozen=True)
class Asbg:
    """One bit for each sample that both parties find over `alpha` deviations from the mean of its `block`.

    With no block, the samples are already of unit variance.
    """

    alpha: float
    block: int | None = None
    bits = 1

    def placing(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.block is None:
            return np.zeros_like(readings), np.ones_like(readings)
        count = _by_block(np.add, np.ones_like(readings), self.block)
        mean = _by_block(np.add, readings, self.block) / count
        return mean, np.sqrt(_by_block(np.add, np.square(readings - mean), self.block) / count) + _tiny(readings)

    def offer(self, server: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (server > 0).astype(int), (np.abs(server) > self.alpha).astype(int)

    def guess(self, samples: np.ndarray, hints: np.ndarray) -> np.ndarray:
        return (samples > 0).astype(int)

    def keep(self, device: np.ndarray, hints: np.ndarray) -> np.ndarray:
        return (hints == 1) & (np.abs(device) > self.alpha)


@dataclass(frozen=True)
class MultiBitAsbg:
    """The range of each `block` in 2 ** `bits` equal steps, Gray coded. Nothing is dropped.

    With no block, the samples are already of unit variance, and the range is `reach` to either side of zero.
    """

    bits: int
    block: int | None = None
    reach: float = 3.0

    def placing(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.block is None:
            return np.zeros_like(readings), np.full_like(readings, self.reach)
        low, high = (_by_block(reduce, readings, self.block) for reduce in (np.minimum, np.maximum))
        return (low + high) / 2, (high - low) / 2 + _tiny(readings)

    def offer(self, server: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hints = np.zeros(server.shape, dtype=int)
        return self.guess(server, hints), hints

    def guess(self, samples: np.ndarray, hints: np.ndarray) -> np.ndarray:
        return gray(((samples + 1) / 2 * 2**self.bits).clip(0, 2**self.bits - 1).astype(int))

    def keep(self, device: np.ndarray, hints: np.ndarray) -> np.ndarray:
        return np.ones(device.shape, dtype=bool)
