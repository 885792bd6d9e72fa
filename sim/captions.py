"""Captions, remembered by image content and captioner settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from models.captioner import Captioner, VlmCaptioner
from sim.cache import atomic, cache_root, fingerprint
from sim.progress import track

_BATCH = 12


@dataclass(frozen=True)
class CachedCaptioner:
    """Asks `inner` only about images that it has not seen with these settings."""

    inner: Captioner

    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        folder = cache_root() / "captions"
        paths = [folder / f"{fingerprint(self.inner, image)}.txt" for image in images]
        missing = [index for index, path in enumerate(paths) if not path.exists()]
        for start in track(range(0, len(missing), _BATCH), "Captioning"):
            batch = missing[start : start + _BATCH]
            for index, text in zip(batch, self.inner.caption([images[index] for index in batch]), strict=True):
                with atomic(paths[index]) as scratch:
                    scratch.write_text(text, encoding="utf-8")
        return [path.read_text(encoding="utf-8") for path in paths]


def default_captioner(device: torch.device) -> CachedCaptioner:
    """The default vision-language model, behind the cache."""
    return CachedCaptioner(VlmCaptioner(device=str(device)))
