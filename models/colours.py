"""The colours of a masked object, as a histogram."""

import torch


def colour_histogram(closeups: torch.Tensor, levels: int = 4) -> torch.Tensor:
    """Unit vectors [count, levels ** 3] for close-ups [count, 4, side, side]: the root of each colour's share.

    Each pixel is split between its nearest levels, so that a small change of light makes a small change here.

    >>> red = torch.tensor([1.0, 0.0, 0.0, 1.0]).view(1, 4, 1, 1)
    >>> colour_histogram(red, levels=2).tolist()
    [[0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]]
    """
    centres = torch.arange(levels, device=closeups.device)[:, None]
    red, green, blue = (1 - (closeups[:, :3, None].flatten(3) * (levels - 1) - centres).abs()).clamp(min=0).unbind(1)
    counts = (red[:, :, None] * green[:, None]).flatten(1, 2) @ (blue * closeups[:, 3:].flatten(2)).mT
    return (counts.flatten(1) / counts.sum((1, 2)).clamp(min=1e-6)[:, None]).sqrt()
