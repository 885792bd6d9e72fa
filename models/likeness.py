"""Reference cut-outs, in the form in which they guide the painting of an object."""

from collections.abc import Callable

import torch

from models.crops import Window

CANVAS = 96  # Every object is painted in a square of this side, whatever its size in the picture.
SLOTS = 3  # How many likenesses the denoiser looks at.
_MIRROR_PENALTY = 0.01  # Few objects are quite symmetric, so a mirrored outline must fit clearly better.

Likenesses = Callable[[int], torch.Tensor]  # From an identity's number to [views, 4, CANVAS, CANVAS].


def closeup(image: torch.Tensor, mask: torch.Tensor, side: int = CANVAS) -> torch.Tensor:
    """The square around an object, as RGBA [4, side, side] in [0, 1]. The background stays; alpha is the mask.

    `image` is [3, height, width] and `mask` boolean [height, width].
    """
    return Window.around(mask).cut(torch.cat([image, mask[None]]), side)


def likeness(closeups: torch.Tensor) -> torch.Tensor:
    """Close-ups [..., 4, CANVAS, CANVAS] without their background: colours in [-1, 1] times coverage, and coverage."""
    colours, coverage = closeups.split([3, 1], -3)
    return torch.cat([(2 * colours - 1) * coverage, coverage], -3)


def portrait(likenesses: torch.Tensor) -> torch.Tensor:
    """The mean of one identity's likenesses [..., views, 4, CANVAS, CANVAS], as a single view."""
    return likenesses.mean(-4, keepdim=True)


def arrange(likenesses: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Fill the slots from [count, views, 4, ...]: best fit to `masks` [count, 1, ...] first, mirrored if need be."""
    outlines = likenesses[:, :, 3]
    plain = (outlines - masks).abs().mean((2, 3))
    mirrored = (outlines - masks.flip(-1)).abs().mean((2, 3))
    misfit, mirror = torch.stack([plain, mirrored + _MIRROR_PENALTY]).min(0)
    order = misfit.argsort(dim=1, stable=True)[:, torch.arange(SLOTS) % likenesses.shape[1]]
    turned = torch.where(mirror.bool()[..., None, None, None], likenesses.flip(-1), likenesses)
    return turned[torch.arange(len(order), device=order.device)[:, None], order]
