"""Cutting an object out at the device (eq. 5), and finding the hole again at a receiver."""

import math
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import nn

from models.crops import dilate

FILL = (1.0, 0.0, 1.0)  # Magenta: rare in scenes, so the hole can be found on dark and on grey backgrounds.


class Segmenter(Protocol):
    """Finds the foreground object."""

    def segment(self, images: torch.Tensor) -> torch.Tensor:
        """Boolean masks [count, height, width] for images [count, 3, height, width]."""


def cut_out(images: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Images [count, 3, height, width] with every masked pixel replaced by `FILL`."""
    return torch.where(masks[:, None], images.new_tensor(FILL)[:, None, None], images)


def with_margin(masks: torch.Tensor) -> torch.Tensor:
    """Masks grown by one pixel in every 128 of the longer side, so that no fringe of the object stays behind."""
    return dilate(masks, math.ceil(max(masks.shape[1:]) / 128))


def boxed(masks: torch.Tensor) -> torch.Tensor:
    """The box around each mask and its margin, snapped outwards to a grid of eight cells along the longer side."""
    masks = with_margin(masks)
    cell = math.ceil(max(masks.shape[1:]) / 8)

    def span(touched: torch.Tensor) -> torch.Tensor:
        cells = F.max_pool1d(touched.float(), cell, ceil_mode=True)
        between = cells.cummax(1).values * cells.flip(1).cummax(1).values.flip(1)
        return between.repeat_interleave(cell, 1)[:, : touched.shape[1]] > 0

    return span(masks.any(2))[:, :, None] & span(masks.any(1))[:, None]


class HoleDetector(nn.Module):
    """Estimates the mask from a received image."""

    def __init__(self, width: int = 40) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.PixelUnshuffle(4),
            nn.Conv2d(48, width, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.SiLU(),
        )
        self.context = nn.Sequential(nn.Conv2d(width, 16, 1), nn.PixelShuffle(4))
        self.colour = nn.Conv2d(3, 1, 3, padding=1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """The log-odds [count, height, width] that each pixel was cut out."""
        height, width = images.shape[-2:]
        padded = F.pad(4 * images - 2, (0, -width % 4, 0, -height % 4), mode="replicate")
        padded = padded.contiguous(memory_format=torch.channels_last)
        return 4 * (self.context(self.layers(padded)) + self.colour(padded))[:, 0, :height, :width].float()
