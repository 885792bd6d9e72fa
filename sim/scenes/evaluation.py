"""The scenes in which subjects are photographed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from sim.scenes.views import Subject, View, stack_views

DEVICES = 3
_BATCH_PIXELS = 30 * 128 * 128


@dataclass(frozen=True)
class Shots:
    """What one device sees in a batch of scenes: images [scenes, 3, height, width] and its segmenter's masks."""

    images: torch.Tensor
    masks: torch.Tensor

    @classmethod
    def of(cls, views: Sequence[View], device: torch.device | str = "cpu") -> "Shots":
        """From equally sized views."""
        return cls(*(stack.to(device) for stack in stack_views(list(views))))


@dataclass(frozen=True)
class Scenes:
    """A batch of scenes: each device's shots and, for the referee alone, its privacy regions and each identity."""

    shots: tuple[Shots, ...]
    regions: tuple[torch.Tensor, ...]
    identities: torch.Tensor


def query_scenes(subjects: Sequence[Subject], device: torch.device, devices: int = DEVICES) -> Iterator[Scenes]:
    """Every query view once, up to `devices` to a scene, in batches of scenes with equal image sizes."""
    alike: dict[tuple[torch.Size, ...], list[tuple[int, Sequence[View]]]] = {}
    for identity, subject in enumerate(subjects):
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
