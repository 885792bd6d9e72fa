"""What a plan asks about Eve."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch

from channels.probing import Sounding
from keygen.entropy import log_moments, smooth_information
from keygen.source import Source
from keygen.threat import Threat


@dataclass(frozen=True)
class Selection:
    """The modes that a plan uses, among those of `Source.modes(rounds, pilots)`."""

    rounds: int
    pilots: int
    used: torch.Tensor
    """Boolean [modes]."""
    most_bits: float
    """All that anyone could know of the cells of their samples."""


class Exposure(ABC):
    """A source against one threat. Eve's knowledge of all the modes is counted jointly."""

    separate = False
    """Whether the modes stay independent given all that she hears, so that `hidden_shares` is the whole story."""
    premise = ""
    """What the figures rest on besides the threat, in words."""

    def __init__(self, source: Source, threat: Threat) -> None:
        self.source = source
        self.threat = threat

    @abstractmethod
    def hidden_shares(self, rounds: int, pilots: int) -> torch.Tensor:
        """[modes]: the share of each mode's variance at the server that she cannot predict."""

    def eve_bits(self, selection: Selection) -> float:
        """A bound on the min-entropy that she takes from the selected modes."""
        return information_bits(self.hidden_shares(selection.rounds, selection.pilots)[selection.used])

    def holds(self, selection: Selection, eve_bits: float, sounding: Sounding) -> torch.Tensor:
        """Boolean [runs]: where she takes no more than `eve_bits`."""
        return torch.ones(sounding.count, dtype=torch.bool)


def information_bits(hidden: torch.Tensor) -> float:
    """What Eve knows of white modes, if these [modes] are the eigenvalues of their covariance in her eyes."""
    return float(smooth_information(log_moments(hidden, torch.ones_like(hidden)).sum(0)))
