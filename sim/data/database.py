"""The server's privacy database."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from models.likeness import Likenesses, closeup, likeness
from sim.data.views import View


@dataclass(frozen=True)
class Entry:
    """One private identity: its reference views, and the caption of each."""

    name: str
    views: tuple[View, ...]
    captions: tuple[str, ...]

    def closeups(self) -> torch.Tensor:
        """The RGBA square around the object in each view: [views, 4, CANVAS, CANVAS] in [0, 1]."""
        return torch.stack([closeup(view.image, view.mask) for view in self.views])

    def likenesses(self) -> torch.Tensor:
        """The close-ups without their background, as they guide painting: [views, 4, CANVAS, CANVAS]."""
        return likeness(self.closeups())


Database = Sequence[Entry]


def views_in(database: Database) -> list[View]:
    """Every reference view, identity by identity."""
    return [view for entry in database for view in entry.views]


def captions_in(database: Database) -> list[str]:
    """The caption of each of `views_in`."""
    return [caption for entry in database for caption in entry.captions]


def likenesses_in(database: Database) -> Likenesses:
    """A function from a place in the database to that entry's `likenesses`.

    They are cut out as they are asked for, so painting a scene costs the same whatever the database's size.
    """
    return lambda identity: database[identity].likenesses()


def by_identity(features: torch.Tensor, database: Database) -> torch.Tensor:
    """Features [references, ...] of `views_in`, as [identities, most views, ...]. Shorter entries repeat theirs."""
    counts = [len(entry.views) for entry in database]
    return torch.stack([part[torch.arange(max(counts)) % len(part)] for part in features.split(counts)])
