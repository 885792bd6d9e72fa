"""Who is enrolled, and the scenes in which they are then photographed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from channels.seeds import numpy_stream
from sim.scenes.folder import read_subjects
from sim.scenes.views import REFERENCES_PER_IDENTITY, Subject, View, stack_views

DEVICES = 3
_SHORTEST_SIDE = 16
_BATCH_PIXELS = 30 * 128 * 128


@dataclass(frozen=True)
class Shots:
    """What one device sees in a batch of scenes: images [scenes, 3, height, width] and its segmenter's masks."""

    images: torch.Tensor
    masks: torch.Tensor


@dataclass(frozen=True)
class Scenes:
    """A batch of scenes: each device's shots, and the database index of each scene's object (the referee's alone)."""

    shots: tuple[Shots, ...]
    identities: torch.Tensor


def split_subjects(
    data: Path | None, identities: int, size: int, seed: int, with_distractors: bool = False
) -> tuple[list[Subject], list[Subject]]:
    """The identities to enrol, and those left out: at least a fifth of a folder, or as many renders again if asked."""
    if data is None:
        from sim.scenes.rendered import rendered_subjects

        private = rendered_subjects("database", identities, size=size, seed=seed)
        return private, rendered_subjects("distractor", identities * with_distractors, size=size, seed=seed)
    subjects = read_subjects(data, size)
    for subject in subjects:
        if not subject.queries:
            raise ValueError(
                f"{data / subject.name} has {len(subject.views)} images, but needs {REFERENCES_PER_IDENTITY} "
                "to enrol and at least one more to query"
            )
        if (side := min(min(view.mask.shape) for view in subject.views)) < _SHORTEST_SIDE:
            raise ValueError(
                f"an image in {data / subject.name} is only {side} pixels across at --size {size}, "
                f"but LPIPS needs {_SHORTEST_SIDE}"
            )
    if len(subjects) < 2:
        raise ValueError(f"{data} holds one identity, but needs at least two: a fifth are left out as distractors")
    order, count = numpy_stream(seed, "enrolment").permutation(len(subjects)), min(identities, 4 * len(subjects) // 5)
    return [subjects[index] for index in sorted(order[:count])], [subjects[index] for index in sorted(order[count:])]


def query_scenes(subjects: Sequence[Subject], device: torch.device) -> Iterator[Scenes]:
    """Every query view once, up to `DEVICES` to a scene, in batches of scenes with equal image sizes."""
    alike: dict[tuple[torch.Size, ...], list[tuple[int, Sequence[View]]]] = {}
    for identity, subject in enumerate(subjects):
        for start in range(0, len(subject.queries), DEVICES):
            views = subject.queries[start : start + DEVICES]
            alike.setdefault(tuple(view.mask.shape for view in views), []).append((identity, views))
    for sizes, scenes in alike.items():
        count = max(1, _BATCH_PIXELS // max(size.numel() for size in sizes))
        for start in range(0, len(scenes), count):
            identities, groups = zip(*scenes[start : start + count], strict=True)
            stacks = (stack_views(list(views)) for views in zip(*groups, strict=True))
            yield Scenes(tuple(Shots(a.to(device), b.to(device)) for a, b in stacks), torch.tensor(identities))
