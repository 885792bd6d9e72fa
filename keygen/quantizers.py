"""Quantizers for unit-variance Gaussian samples."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist
from typing import Protocol


@dataclass(frozen=True)
class Cells:
    """A partition of the real line at increasing `edges`. Each cell has a secret label and a public hint.

    Labels are reconciled from the lowest bit up, so neighbours with one hint should differ in their lowest bit.
    """

    edges: tuple[float, ...]
    labels: tuple[int, ...]
    hints: tuple[int, ...]

    def __post_init__(self) -> None:
        if not len(self.labels) == len(self.hints) == len(self.edges) + 1:
            raise ValueError("a quantizer needs one label and one hint for each cell")
        if list(self.edges) != sorted(set(self.edges)) or min(*self.labels, *self.hints) < 0:
            raise ValueError("a quantizer's edges must increase, and its labels and hints cannot be negative")
        if not any(self.labels):
            raise ValueError("a quantizer needs at least two different labels")

    @cached_property
    def bits(self) -> int:
        """The length of a label."""
        return max(self.labels).bit_length()


class Quantizer(Protocol):
    """Chooses the cells for each mode of the channel. It must be hashable, as a frozen dataclass is."""

    @property
    def soft(self) -> bool:
        """Whether the device decodes from its sample's value, or from its sign alone."""

    def cells(self, correlation: float) -> Cells:
        """The cells for a mode in which device and server have this correlation."""


@dataclass(frozen=True)
class Sign:
    """The usual method: one hard bit from each sample."""

    soft: bool = False

    def cells(self, correlation: float) -> Cells:
        return Cells((0.0,), (0, 1), (0, 0))


@dataclass(frozen=True)
class GuardBand:
    """Sign bits, with the samples nearer zero than `width` standard deviations publicly dropped."""

    width: float = 0.4
    soft: bool = True

    def cells(self, correlation: float) -> Cells:
        return Cells((-self.width, self.width), (0, 0, 1), (0, 1, 0))


@cache
def equally_likely(bits: int, hint_bits: int) -> Cells:
    """2 ** `bits` equally likely intervals, each cut into 2 ** `hint_bits` equally likely cells."""
    count = 2 ** (bits + hint_bits)
    labels, hints = zip(*(divmod(index, 2**hint_bits) for index in range(count)), strict=True)
    return Cells(tuple(NormalDist().inv_cdf(index / count) for index in range(1, count)), labels, hints)


@dataclass(frozen=True)
class MultiBit:
    """Equally likely cells, with more bits for better modes. The hint says where in its cell a sample lies.

    That place is independent of the label, so it helps the device and tells an independent Eve nothing.
    """

    max_bits: int = 10
    hint_bits: int = 2
    soft: bool = True

    def __post_init__(self) -> None:
        if not (1 <= self.max_bits <= 12 and 0 <= self.hint_bits <= 6):
            raise ValueError("max_bits must be from 1 to 12, and hint_bits from 0 to 6")

    def cells(self, correlation: float) -> Cells:
        noise = math.sqrt(1 - correlation**2)
        # The narrowest labelled cell spans 0.6 to 1.2 noise deviations. A finer bit would all be disclosed.
        bits = min(max(math.floor(math.log2(math.sqrt(2 * math.pi) / (0.6 * noise))), 1), self.max_bits)
        return equally_likely(bits, self.hint_bits)
