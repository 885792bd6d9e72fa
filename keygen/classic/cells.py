"""Hard decisions on `Cells`, and CQA, which is one case of them."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from keygen.classic.rule import gray
from keygen.quantizers import Cells, equally_likely


@dataclass(frozen=True)
class CellRule:
    """For samples of unit variance. The device takes the nearest cell that has the server's hint.

    Labels are numbered along the line and Gray coded. A sample is dropped if its hint gives its label away.
    """

    cells: Cells = field(repr=False)

    @property
    def bits(self) -> int:
        return (len(set(self.cells.labels)) - 1).bit_length()

    def _labels(self) -> np.ndarray:
        order = {label: place for place, label in enumerate(dict.fromkeys(self.cells.labels))}
        return gray(np.array([order[label] for label in self.cells.labels]))

    def placing(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros_like(readings), np.ones_like(readings)

    def offer(self, server: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cell = np.searchsorted(self.cells.edges, server)
        return self._labels()[cell], np.array(self.cells.hints)[cell]

    def guess(self, samples: np.ndarray, hints: np.ndarray) -> np.ndarray:
        bounds = np.r_[0, ndtr(self.cells.edges), 1]
        shares = ndtr(samples)
        cell = np.zeros(samples.shape, dtype=int)
        for hint in set(self.cells.hints):
            own = np.flatnonzero(np.equal(self.cells.hints, hint))
            here = hints == hint
            cell[here] = own[np.searchsorted((bounds[own[:-1] + 1] + bounds[own[1:]]) / 2, shares[here])]
        return self._labels()[cell]

    def keep(self, device: np.ndarray, hints: np.ndarray) -> np.ndarray:
        pairs = set(zip(self.cells.hints, self.cells.labels, strict=True))
        return np.bincount([hint for hint, _ in pairs])[hints] > 1


class Cqa(CellRule):
    """Channel quantization alternating: Wallace and Sharma, IEEE Trans. Inf. Forensics and Security, 2010.

    Each sample falls in one of 2 ** `bits` equally likely intervals. The server says in which half of it, and the
    device reads its own sample on a map that is shifted to match.
    """

    def __init__(self, bits: int) -> None:
        super().__init__(equally_likely(bits, 1))

    def __repr__(self) -> str:
        return f"Cqa(bits={self.bits})"
