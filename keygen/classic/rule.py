"""What the classic methods have in common."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Rule(Hashable, Protocol):
    """One method at one setting. All arrays are [..., samples], in time order along the last axis."""

    @property
    def bits(self) -> int:
        """The length of a label."""

    def placing(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the scale by which a party standardizes its own readings."""

    def offer(self, server: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The labels of the server's standardized samples, and the hints that it makes public."""

    def guess(self, samples: np.ndarray, hints: np.ndarray) -> np.ndarray:
        """The labels that the device, or Eve, takes from standardized samples."""

    def keep(self, device: np.ndarray, hints: np.ndarray) -> np.ndarray:
        """The device's public answer: which samples are used."""


@dataclass(frozen=True)
class Extraction:
    """What a rule gave, each [..., samples]: the server's `labels`, the device's `guesses`, and the public messages."""

    labels: np.ndarray
    guesses: np.ndarray
    hints: np.ndarray
    kept: np.ndarray

    def public(self, with_errors: bool) -> np.ndarray:
        """All that is said about each sample, as one integer. An interactive reconciliation shows the errors too."""
        errors = (self.labels ^ self.guesses) * self.kept * with_errors
        return (errors * (self.hints.max(initial=0) + 1) + self.hints) * 2 + self.kept


def standardized(rule: Rule, readings: np.ndarray) -> np.ndarray:
    """One party's readings, by its own `placing`."""
    centre, scale = rule.placing(readings)
    return (readings - centre) / scale


def extract(rule: Rule, device: np.ndarray, server: np.ndarray) -> Extraction:
    """Run the rule on both parties' readings [..., samples]."""
    labels, hints = rule.offer(standardized(rule, server))
    samples = standardized(rule, device)
    return Extraction(labels, rule.guess(samples, hints), hints, rule.keep(samples, hints))


def gray(numbers: np.ndarray) -> np.ndarray:
    """The Gray code, in which neighbours differ in one bit."""
    return numbers ^ numbers >> 1


def planes(labels: np.ndarray, bits: int) -> np.ndarray:
    """Boolean [..., bits]: the bits of each label, from the lowest."""
    return labels[..., None] >> np.arange(bits) & 1 == 1
