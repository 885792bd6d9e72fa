"""What an attack is, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from sim.blocks.perception import CachedDescriber
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database
from sim.protocol.intercept import Eavesdropper, Intercept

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
        return cls(eve, gallery, toolkit.networks.eve_prompts, CachedDescriber(toolkit.networks.describer), practice)


class Attack(Protocol):
    """Names the object of a scene from one device's intercept.

    A class of yours is built with no arguments, afresh for each scheme and each of Eve's hearings.
    """

    def learn(self, knowledge: Knowledge) -> None:
        """Called once, before any guess. Each of `knowledge.practice` is an `Intercept` and its answers [scenes]."""

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Real scores [scenes, candidates], where the candidates are the entries of the gallery, in order.

        The highest is the guess, and ties are drawn by lot. In the game `presence` the scores are [scenes, 2]: not
        private, then private. In `fused` the scores of three intercepts are added, so give log-likelihoods.
        """
