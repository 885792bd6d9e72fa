"""The secure sketch of Dodis, Ostrovsky, Reyzin and Smith (2008): the syndrome of a binary BCH code."""

import math
from functools import cache

import numpy as np
from scipy.stats import binom

from keygen.reconciliation import FAILURE_BOUND

_PRIMITIVE_POLYNOMIALS = {5: 0x25, 6: 0x43, 7: 0x89, 8: 0x11D, 9: 0x211, 10: 0x409, 11: 0x805, 12: 0x1053}


@cache
def _tables(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """The powers of a primitive element of GF(2 ** degree), and the logarithms of all its elements but zero."""
    powers = [1]
    while len(powers) < 2**degree - 1:
        doubled = powers[-1] << 1
        powers.append(doubled ^ _PRIMITIVE_POLYNOMIALS[degree] * (doubled >> degree))
    return np.array(powers), np.r_[0, np.argsort(powers)]


class BchCode:
    """A code of up to 2 ** `degree` - 1 bits that corrects any `errors` of them."""

    def __init__(self, degree: int, errors: int) -> None:
        self._powers, self._logs = _tables(degree)
        self._length = len(self._powers)
        self._exponents = np.arange(1, 2 * errors + 1)
        self.sketch_bits = len(np.unique((self._exponents[:, None] << np.arange(degree)) % self._length))
        """What the sketch discloses: the degree of the code's generator."""

    def _times(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._powers[(self._logs[first] + self._logs[second]) % self._length] * (first != 0) * (second != 0)

    def sketch(self, bits: np.ndarray) -> np.ndarray:
        """The syndromes of boolean [bits], as elements of the field."""
        return np.bitwise_xor.reduce(self._powers[self._exponents[:, None] * np.flatnonzero(bits) % self._length], 1)

    def _locator(self, syndromes: np.ndarray) -> np.ndarray:
        """The polynomial whose roots mark the errors, lowest power first, by Berlekamp's steps for binary codes."""
        locator = np.eye(1, len(syndromes) + 2, dtype=int)[0]
        correction = np.roll(locator, 1)
        length = 0
        for step in range(0, len(syndromes), 2):
            miss = np.bitwise_xor.reduce(self._times(locator[: step + 1], syndromes[step::-1]))
            updated = locator ^ self._times(correction, miss)
            if miss and 2 * length <= step:
                correction = self._times(locator, self._powers[-self._logs[miss]])
                length = step + 1 - length
            correction = np.r_[0, 0, correction[:-2]]
            locator = updated
        return locator

    def recover(self, bits: np.ndarray, sketch: np.ndarray) -> np.ndarray:
        """The word with this `sketch` that is nearest to `bits`, if it is within the code's reach."""
        locator = self._locator(self.sketch(bits) ^ sketch)
        terms = np.flatnonzero(locator)[:, None]
        values = self._powers[(self._logs[locator[terms]] - terms * np.arange(len(bits))) % self._length]
        return bits ^ (np.bitwise_xor.reduce(values) == 0)


def bch_sketch(
    server: np.ndarray, device: np.ndarray, error_rate: float, generator: np.random.Generator
) -> tuple[np.ndarray, int]:
    """The device's boolean [bits] after correction, and the size of the sketch, by the code that makes it least."""
    designs = []
    for degree in _PRIMITIVE_POLYNOMIALS:
        blocks = math.ceil(len(server) / (2**degree - 1))
        errors = int(binom.isf(FAILURE_BOUND / blocks, math.ceil(len(server) / blocks), error_rate))
        designs.append((blocks, BchCode(degree, max(1, errors))))
    blocks, code = min(designs, key=lambda design: design[0] * design[1].sketch_bits)
    if blocks * code.sketch_bits >= len(server):
        return server.copy(), len(server)  # The bits themselves are the shorter sketch.
    corrected = device.copy()
    for places in np.array_split(generator.permutation(len(server)), blocks):
        corrected[places] = code.recover(device[places], code.sketch(server[places]))
    return corrected, blocks * code.sketch_bits
