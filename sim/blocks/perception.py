"""Captions, descriptors and masks, each worked out once for a picture."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from models.captioner import Captioner
from models.descriptor import Describer
from models.masking import Segmenter
from sim.blocks.checked import require
from sim.blocks.memory import Memory


@dataclass(frozen=True)
class _Remembering:
    """`inner` behind a `memory`. A user's class has no `origin`, since its code may change between runs."""

    inner: Any
    memory: Memory = field(default_factory=Memory)
    origin: str | None = None


class CachedCaptioner(_Remembering):
    """A `Captioner`."""

    inner: Captioner

    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        """One sentence for each image [3, height, width] in [0, 1]."""

        def make(batch: Sequence[torch.Tensor]) -> list[bytes]:
            texts = self.inner.caption([image.cpu() for image in batch])
            if not isinstance(texts, list) or [type(text) for text in texts] != [str] * len(batch):
                raise ValueError(f"{self.inner.caption.__qualname__} must return a list of one string for each image")
            return [text.encode() for text in texts]

        return [text.decode() for text in self.memory.answers("captions", self.origin, make, images)]


class CachedDescriber(_Remembering):
    """Stands in for a `Describer`."""

    inner: Describer

    def describe(self, images: Sequence[torch.Tensor], masks: Sequence[torch.Tensor]) -> list[bytes]:
        """A descriptor for each image [3, height, width] and its boolean mask [height, width]."""
        return self.memory.answers("descriptors", self.origin, self.inner.describe, images, masks)


class CachedSegmenter(_Remembering):
    """A `Segmenter`, for pictures that may differ in size."""

    inner: Segmenter

    def masks(self, images: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """A boolean mask [height, width] for each image [3, height, width]."""

        def packed(image: torch.Tensor) -> bytes:
            mask = require(self.inner.segment(image[None]), self.inner.segment, "boolean", (1, *image.shape[1:]))
            return zlib.compress(mask.cpu().numpy().tobytes())

        found = self.memory.answers("masks", self.origin, lambda batch: list(map(packed, batch)), images)
        return [
            torch.tensor(np.frombuffer(zlib.decompress(content), bool)).view_as(image[0])
            for content, image in zip(found, images, strict=True)
        ]
