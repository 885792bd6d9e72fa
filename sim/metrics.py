"""Pixel metrics, one value for each image."""

import torch

_LEAST_ERROR = 1e-10  # Identical images read 100 dB, so that means stay finite.
_STRIP_ROWS = 512  # A large picture is compared in strips, which bounds the memory.


def psnr_db(images: torch.Tensor, originals: torch.Tensor, masks: torch.Tensor | None = None) -> torch.Tensor:
    """Eq. 40 for images [count, 3, height, width] in [0, 1], over the frame or inside boolean `masks`."""
    strips = zip(images.split(_STRIP_ROWS, 2), originals.split(_STRIP_ROWS, 2), strict=True)
    error = torch.cat([(ours - theirs).square().mean(1) for ours, theirs in strips], 1)
    mean = error.mean((1, 2)) if masks is None else (error * masks).sum((1, 2)) / masks.sum((1, 2))
    return -10 * mean.clamp(min=_LEAST_ERROR).log10()


def overlap(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Intersection over union of boolean masks [count, height, width]; 1 where both are empty."""
    union = (first | second).sum((1, 2))
    return torch.where(union > 0, (first & second).sum((1, 2)) / union, 1.0)
