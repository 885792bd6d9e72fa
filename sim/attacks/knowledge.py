"""What an attack is, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from sim.blocks.perception import CachedDescriber
from sim.blocks.toolkit import Toolkit
from sim.database import Database
from sim.parties.intercept import Eavesdropper, Intercept

Practice = Sequence[tuple[Intercept, torch.Tensor]]


@dataclass(frozen=True)
class Knowledge:
    """More than the paper's Eve has, so that an attack that fails means something.

    `gallery` holds labelled photos of each candidate, from other viewpoints. `practice` holds earlier intercepts of
    the very scenes that she will be asked about, under other keys, with their right answers.
    """

    eve: Eavesdropper
    gallery: Database
    prompts: Callable[[Sequence[str]], torch.Tensor]
    describer: CachedDescriber
    """It remembers what it has described, which suits the gallery. Its `inner` does not."""
    practice: Practice = ()

    @classmethod
    def of(cls, eve: Eavesdropper, gallery: Database, toolkit: Toolkit, practice: Practice = ()) -> "Knowledge":
        """With the toolkit's public models, and none of its trained ones."""
        return cls(eve, gallery, toolkit.networks.prompts, CachedDescriber(toolkit.networks.describer), practice)


class Attack(Protocol):
    """Names the object of a scene from one device's intercept."""

    def learn(self, knowledge: Knowledge) -> None:
        """Called once, before any guess."""

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Scores [scenes, candidates]. The highest is the guess."""
