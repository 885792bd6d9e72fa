"""Captions, descriptors and masks, each worked out once for a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from models.captioner import Captioner
from models.descriptor import Describer
from models.masking import Segmenter
from sim.cache import atomic, cache_folder, fingerprint
from sim.checked import require
from sim.progress import track

_BATCH = 12


@dataclass(frozen=True)
class _Remembering:
    """`known` lasts for the run, and travels to its workers. The disk cache is keyed by `inner`'s repr.

    A user's class is not `lasting`, since its code may change while its repr does not.
    """

    inner: Any
    known: dict[str, bytes] = field(default_factory=dict)
    lasting: bool = True

    def _each(
        self, file: Path, label: str, make: Callable[..., list[bytes]], *columns: Sequence[torch.Tensor]
    ) -> list[bytes]:
        """`make`'s answer for each row of `columns`. `file` gives the name of its cache folder, and a suffix."""
        rows, folder = list(zip(*columns, strict=True)), cache_folder(file.stem)
        keys = [fingerprint(*row) for row in rows]
        missing = []
        for key, row in dict(zip(keys, rows, strict=True)).items():
            if key not in self.known:
                path = folder / f"{fingerprint(self.inner, *row)}{file.suffix}"
                if self.lasting and path.exists():
                    self.known[key] = path.read_bytes()
                else:
                    missing.append((key, path, row))
        for start in track(range(0, len(missing), _BATCH), label):
            names, paths, batch = zip(*missing[start : start + _BATCH], strict=True)
            for key, path, answer in zip(names, paths, make(*zip(*batch, strict=True)), strict=True):
                self.known[key] = answer
                if self.lasting:
                    with atomic(path) as scratch:
                        scratch.write_bytes(answer)
        return [self.known[key] for key in keys]


class CachedCaptioner(_Remembering):
    inner: Captioner

    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        def make(batch: Sequence[torch.Tensor]) -> list[bytes]:
            texts = self.inner.caption([image.cpu() for image in batch])
            if not isinstance(texts, list) or [type(text) for text in texts] != [str] * len(batch):
                raise ValueError(f"{self.inner.caption.__qualname__} must return a list of one string for each image")
            return [text.encode() for text in texts]

        return [text.decode() for text in self._each(Path("captions.txt"), "Captioning", make, images)]


class CachedDescriber(_Remembering):
    inner: Describer

    def describe(self, images: Sequence[torch.Tensor], masks: Sequence[torch.Tensor]) -> list[bytes]:
        return self._each(Path("descriptors.bin"), "Describing", self.inner.describe, images, masks)


class CachedSegmenter(_Remembering):
    inner: Segmenter

    def masks(self, images: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """A mask for each of `images`, which may differ in size."""

        def packed(image: torch.Tensor) -> bytes:
            mask = require(self.inner.segment(image[None]), self.inner.segment, "boolean", (1, *image.shape[1:]))
            return np.packbits(mask.cpu().numpy()).tobytes()

        found = self._each(Path("masks.bin"), "Segmenting", lambda batch: [packed(image) for image in batch], images)
        return [
            torch.from_numpy(np.unpackbits(np.frombuffer(bits, np.uint8), count=image[0].numel()) > 0).view_as(image[0])
            for bits, image in zip(found, images, strict=True)
        ]
