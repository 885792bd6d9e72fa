"""Square windows around masked objects."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F


def resize(images: torch.Tensor, size: int) -> torch.Tensor:
    """Images [count, channels, side, side] at another side length."""
    return F.interpolate(images, (size, size), mode="bilinear", antialias=True)


def grown(masks: torch.Tensor, pixels: int) -> torch.Tensor:
    """Soft masks [count, 1, height, width], grown by `pixels` on every side."""
    side = 2 * pixels + 1
    return F.max_pool2d(F.max_pool2d(masks, (1, side), 1, (0, pixels)), (side, 1), 1, (pixels, 0))


def dilate(masks: torch.Tensor, pixels: int) -> torch.Tensor:
    """Boolean masks [count, height, width], grown by `pixels` on every side.

    >>> dilate(torch.tensor([[[False, False, True, False, False]]]), 1).int().tolist()
    [[[0, 1, 1, 1, 0]]]
    """
    return grown(masks[:, None].float(), pixels)[:, 0] > 0


@dataclass(frozen=True)
class Window:
    """A square in an image, measured in pixels. It may reach past the edges."""

    top: int
    left: int
    side: int

    @classmethod
    def around(cls, mask: torch.Tensor, margin: float = 0.04) -> "Window":
        """The square centred on a boolean mask [height, width], or on the whole image if the mask is empty.

        On each side it leaves `margin`, a share of the object's longer side, and two pixels more.

        >>> mask = torch.zeros(32, 32, dtype=torch.bool)
        >>> mask[10:20, 12:16] = True
        >>> Window.around(mask, margin=0)
        Window(top=8, left=7, side=14)
        """
        if not mask.any():
            mask = ~mask
        top, bottom = mask.any(1).nonzero()[[0, -1], 0].tolist()
        left, right = mask.any(0).nonzero()[[0, -1], 0].tolist()
        side = round((max(bottom - top, right - left) + 1) * (1 + 2 * margin)) + 4
        return cls((top + bottom + 1 - side) // 2, (left + right + 1 - side) // 2, side)

    def cut(self, image: torch.Tensor, size: int) -> torch.Tensor:
        """This window of an image [channels, height, width], as [channels, size, size]. Outside is zero."""
        _, height, width = image.shape
        padding = (-self.left, self.left + self.side - width, -self.top, self.top + self.side - height)
        return resize(F.pad(image, padding)[None], size)[0]

    def place(self, patch: torch.Tensor, height: int, width: int) -> torch.Tensor:
        """The inverse of `cut`: an image [channels, height, width] that is zero outside this window."""
        padding = (self.left, width - self.left - self.side, self.top, height - self.top - self.side)
        return F.pad(F.interpolate(patch[None], (self.side, self.side), mode="bicubic", antialias=True)[0], padding)
