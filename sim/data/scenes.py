"""The scenes in which subjects are photographed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from channels.seeds import numpy_stream
from sim.data.views import Subject, View, stack_views

DEVICES = 3
_GROUP = 30
_BATCH_PIXELS = _GROUP * 128 * 128


@dataclass(frozen=True)
class Shots:
    """What one device sees in a batch of scenes.

    `images` is [scenes, 3, height, width] in [0, 1], and `masks`, from its segmenter, boolean [scenes, height, width].
    """

    images: torch.Tensor
    masks: torch.Tensor

    @classmethod
    def of(cls, views: Sequence[View], device: torch.device | str = "cpu") -> "Shots":
        """From equally sized views, on the torch `device`."""
        return cls(*(stack.to(device) for stack in stack_views(list(views))))


@dataclass(frozen=True)
class Scenes:
    """A batch of scenes: the `shots` of each sender and, for the referee alone, the truth.

    That is each sender's privacy `regions`, boolean [scenes, height, width], and the integer `identities` [scenes].
    """

    shots: tuple[Shots, ...]
    regions: tuple[torch.Tensor, ...]
    identities: torch.Tensor
    ends_group: bool = False
    """Whether the identities up to here are a fair sample of all, so that a sweep may stop."""


def _batches(subjects: Mapping[int, Subject], device: torch.device, devices: int) -> Iterator[Scenes]:
    alike: dict[tuple[torch.Size, ...], list[tuple[int, Sequence[View]]]] = {}
    for identity, subject in subjects.items():
        for start in range(0, len(subject.queries), devices):
            views = subject.queries[start : start + devices]
            alike.setdefault(tuple(view.mask.shape for view in views), []).append((identity, views))
    for sizes, scenes in alike.items():
        count = max(1, _BATCH_PIXELS // max(size.numel() for size in sizes))
        for start in range(0, len(scenes), count):
            identities, groups = zip(*scenes[start : start + count], strict=True)
            by_device = list(zip(*groups, strict=True))
            regions = (torch.stack([view.region for view in views]).to(device) for views in by_device)
            yield Scenes(
                tuple(Shots.of(views, device) for views in by_device), tuple(regions), torch.tensor(identities)
            )


def query_scenes(
    private: Sequence[Subject], others: Sequence[Subject], device: torch.device, devices: int = DEVICES, seed: int = 0
) -> Iterator[Scenes]:
    """Every query view once, up to `devices` to a scene, in batches of scenes with equal image sizes.

    The `others` are numbered after the `private` subjects. Both are dealt at random into groups, which follow one
    another, so that a sweep that stops early has not met only those whose names come first.
    """
    subjects = [*private, *others]
    rng = numpy_stream(seed, "groups")
    groups = math.ceil(len(private) / _GROUP)
    kinds = (rng.permutation(len(private)), len(private) + rng.permutation(len(others)))
    for members in zip(*(np.array_split(kind, groups) for kind in kinds), strict=True):
        *first, last = _batches({n: subjects[n] for n in np.sort(np.concatenate(members)).tolist()}, device, devices)
        yield from (*first, replace(last, ends_group=True))
