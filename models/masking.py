"""Cutting an object out at the device (eq. 5), and finding the hole again at a receiver."""

import math
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import nn

from models.crops import dilate

FILL = (1.0, 0.0, 1.0)  # Magenta: rare in scenes, so the hole can be found on dark and on grey backgrounds.


class Segmenter(Protocol):
    """Finds the foreground object, which a device may have to cut out. A class of yours is built with no arguments."""

    def segment(self, images: torch.Tensor) -> torch.Tensor:
        """Boolean masks [count, height, width], true on the object, for float RGB images [count, 3, height, width].

        The images lie in [0, 1]. A mask that is false everywhere means that no object was found.
        """


def cut_out(images: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Images [count, 3, height, width] with `FILL` wherever the boolean `masks` [count, height, width] are true.

    >>> cut_out(torch.zeros(1, 3, 1, 2), torch.tensor([[[True, False]]]))[0, :, 0].T.tolist()
    [[1.0, 0.0, 1.0], [0.0, 0.0, 0.0]]
    """
    return torch.where(masks[:, None], images.new_tensor(FILL)[:, None, None], images)


def with_margin(masks: torch.Tensor) -> torch.Tensor:
    """Boolean masks [count, height, width], grown so that no fringe of the object stays behind.

    The margin is one pixel in every 128 of the longer side.
    """
    return dilate(masks, math.ceil(max(masks.shape[1:]) / 128))


def boxed(masks: torch.Tensor) -> torch.Tensor:
    """The box around each boolean mask [count, height, width] and its margin, as a mask of the same shape.

    It is snapped outwards to a grid of eight cells along the longer side.

    >>> masks = torch.zeros(1, 64, 64, dtype=torch.bool)
    >>> masks[0, 20, 20] = True
    >>> int(boxed(masks).sum())
    64
    """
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
        """The log-odds [count, height, width] that each pixel was cut from images [count, 3, height, width]."""
        height, width = images.shape[-2:]
        padded = F.pad(4 * images - 2, (0, -width % 4, 0, -height % 4), mode="replicate")
        padded = padded.contiguous(memory_format=torch.channels_last)
        return 4 * (self.context(self.layers(padded)) + self.colour(padded))[:, 0, :height, :width].float()
