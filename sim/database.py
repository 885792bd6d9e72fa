"""The server's privacy database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch

from models.likeness import Likenesses, likeness, plate
from sim.blocks.toolkit import Toolkit
from sim.scenes.views import Subject, View


@dataclass(frozen=True)
class Entry:
    """One private identity: its reference views, and the caption of each."""

    name: str
    views: tuple[View, ...]
    captions: tuple[str, ...]

    def plates(self) -> torch.Tensor:
        return torch.stack([plate(view.image, view.mask) for view in self.views])

    def likenesses(self) -> torch.Tensor:
        return likeness(self.plates())


Database = Sequence[Entry]


def likenesses_in(database: Database) -> Likenesses:
    """They are cut out as they are asked for, so painting a scene costs the same whatever the database's size."""
    return lambda identity: database[identity].likenesses()


def enrol(subjects: Iterable[Subject], toolkit: Toolkit) -> list[Entry]:
    """An entry for each subject, with all its views as references."""
    subjects = list(subjects)
    for subject in subjects:
        for number, view in enumerate(subject.views, 1):
            if not view.mask.any():
                raise ValueError(f"no object was found in view {number} of {subject.name}: give it a mask")
    texts = iter(toolkit.captioner.caption([view.image for subject in subjects for view in subject.views]))
    return [Entry(subject.name, subject.views, tuple(next(texts) for _ in subject.views)) for subject in subjects]


def padded(features: torch.Tensor, database: Database) -> torch.Tensor:
    """Features of all references in order, as [identities, most views, width]. Shorter entries repeat theirs."""
    counts = [len(entry.views) for entry in database]
    return torch.stack([part[torch.arange(max(counts)) % len(part)] for part in features.split(counts)])
