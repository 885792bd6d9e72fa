"""Pixel metrics, one value for each image."""

import torch

_LEAST_ERROR = 1e-10  # Identical images read 100 dB, so that means stay finite.
_STRIP_ROWS = 256  # A large picture is compared in strips, which bounds the memory.


def psnr_db(images: torch.Tensor, originals: torch.Tensor, masks: torch.Tensor | None = None) -> torch.Tensor:
    """Eq. 40 for images [count, 3, height, width] in [0, 1], over the frame or inside boolean `masks`."""
    total = images.new_zeros(len(images))
    for top in range(0, images.shape[2], _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS)
        error = (images[:, :, rows] - originals[:, :, rows]).square().mean(1)
        total = total + (error if masks is None else error * masks[:, rows]).sum((1, 2))
    mean = total / (images[0, 0].numel() if masks is None else masks.sum((1, 2)))
    return -10 * mean.clamp(min=_LEAST_ERROR).log10()


def overlap(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Intersection over union of boolean masks [count, height, width]; 1 where both are empty."""
    union = (first | second).sum((1, 2))
    return torch.where(union > 0, (first & second).sum((1, 2)) / union, 1.0)
