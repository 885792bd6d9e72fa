"""DeepJSCC at a bandwidth ratio of 1/48, for any image size (eqs. 6 and 8).

Nearly all the work is done at 1/8 and 1/16 of the image's resolution, which is what makes it trainable on a CPU.
"""

import math
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import nn

from models.precision import autocast
from models.symbols import received_features, unit_power_symbols
from models.tiles import in_tiles

PATCH = 16
SYMBOLS_PER_PATCH = PATCH * PATCH * 3 // 48
_FINE = 80
_COARSE = 128
_REACH_PATCHES = 6  # Neither half looks further.


class ImageCodec(Protocol):
    """Images to channel symbols and back. A class of yours is built with no arguments, once for each party."""

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        """Float RGB images [count, 3, height, width] in [0, 1], as complex symbols [count, n].

        Each row is one message, and the mean of its |symbol|^2 must be 1. You choose n, which may depend on the size.
        """

    def decode(self, symbols: torch.Tensor, error_variance: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
        """Images [count, 3, height, width] in [0, 1], where `size` is (height, width) in pixels.

        `symbols` is complex [count, n]: the receiver's LMMSE estimates, which shrink towards zero as the SNR falls.
        `error_variance` is real [count, n]: the mean squared error of each, from 0 (certain) to 1 (nothing heard).
        """


class _Block(nn.Module):
    """A residual block whose gate lets it scale features by their neighbours, as divisive normalization does."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width * 3 // 4, 3, padding=1)
        self.gate = nn.Conv2d(width * 3 // 4, 2 * width, 1)
        nn.init.zeros_(self.gate.weight[:width])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        shift, scale = self.gate(F.silu(self.mix(features))).chunk(2, 1)
        return features * (0.5 + scale.sigmoid()) + shift


def _blocks(width: int, count: int) -> list[nn.Module]:
    return [_Block(width) for _ in range(count)]


class ImageEncoder(nn.Module):
    """The device's half."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.PixelUnshuffle(8),
            nn.Conv2d(192, _FINE, 1),
            *_blocks(_FINE, 2),
            nn.Conv2d(_FINE, _COARSE, 4, stride=2, padding=1),
            *_blocks(_COARSE, 3),
            nn.Conv2d(_COARSE, 2 * SYMBOLS_PER_PATCH, 1),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """See `ImageCodec.encode`. Sides are padded to whole patches."""
        latent = in_tiles(self._latent, images, PATCH, 1, _REACH_PATCHES)
        return unit_power_symbols(latent.permute(0, 2, 3, 1).flatten(1))

    def _latent(self, images: torch.Tensor) -> torch.Tensor:
        height, width = images.shape[-2:]
        padded = F.pad(4 * images - 2, (0, -width % PATCH, 0, -height % PATCH), mode="replicate")
        with autocast(images.device):
            return self.layers(padded.contiguous(memory_format=torch.channels_last))


class ImageDecoder(nn.Module):
    """The receiver's half. It is told each symbol's error variance, so one network serves every SNR."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3 * SYMBOLS_PER_PATCH, _COARSE, 1),
            *_blocks(_COARSE, 3),
            nn.ConvTranspose2d(_COARSE, _FINE, 4, stride=2, padding=1),
            *_blocks(_FINE, 3),
            nn.Conv2d(_FINE, 192, 3, padding=1),
            nn.PixelShuffle(8),
        )

    def forward(self, symbols: torch.Tensor, error_variance: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
        """See `ImageCodec.decode`. The output is clipped to [0, 1] except in training."""
        height, width = size
        features = received_features(symbols, error_variance, SYMBOLS_PER_PATCH)
        grid = features.unflatten(1, (math.ceil(height / PATCH), -1)).permute(0, 3, 1, 2)
        return in_tiles(self._pixels, grid, 1, PATCH, _REACH_PATCHES)[..., :height, :width]

    def _pixels(self, grid: torch.Tensor) -> torch.Tensor:
        with autocast(grid.device):
            images = self.layers(grid).float() / 4 + 0.5
        return images if self.training else images.clamp(0, 1)


class DeepJscc(nn.Module):
    """Both halves, as an `ImageCodec`. It sends one symbol for every 48 colour values.

    >>> DeepJscc().encode(torch.rand(2, 3, 32, 48)).shape
    torch.Size([2, 96])
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = ImageEncoder()
        self.decoder = ImageDecoder()

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        """Images [count, 3, height, width] in [0, 1] as unit-power symbols [count, patches * SYMBOLS_PER_PATCH]."""
        return self.encoder(images)

    def decode(self, symbols: torch.Tensor, error_variance: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
        """Images [count, 3, *size] from complex `symbols` and their real `error_variance`, both [count, n]."""
        return self.decoder(symbols, error_variance, size)
