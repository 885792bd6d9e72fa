"""Roughly where the foreground object is, from a self-supervised vision transformer."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage

_TEMPERATURE = 0.1
_LIKELY = 0.6
_CERTAIN = 0.9
_SMALLEST_CORE = 3  # Patches. Empty scenes have stray ones at most.
_RIVAL = 0.4  # A region with this share of the best one's attention may be the object too.


class Region(NamedTuple):
    """Boolean maps [side, side]: the connected patches that are likely an object, and those that certainly are."""

    extent: torch.Tensor
    core: torch.Tensor


def saliency(features: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
    """For each patch, how much more it resembles attended patches than the frame's border: [side, side] in [0, 1].

    Attention [side, side] falls on a few parts of an object. Two steps of a random walk between patches of similar
    features [side * side, width] spread it over the whole, while the border spreads over the background.
    """
    features = F.normalize(features, dim=1)
    walk = (features @ features.T / _TEMPERATURE).fill_diagonal_(-torch.inf).softmax(1)
    border = F.pad(torch.zeros_like(attention)[1:-1, 1:-1], (1, 1, 1, 1), value=1)

    def spread(start: torch.Tensor) -> torch.Tensor:
        return walk @ (walk @ (start.flatten() / start.sum()))

    attended = spread(attention)
    outer = spread(border)
    return (attended / (attended + outer)).view_as(attention)


def salient_regions(features: torch.Tensor, attention: torch.Tensor) -> list[Region]:
    """The object and any close rival for it. The list is empty if nothing stands out."""
    scores = saliency(features, attention)
    labels, count = ndimage.label((scores > _LIKELY).numpy())
    extents = (torch.from_numpy(ndimage.binary_fill_holes(labels == label)) for label in range(1, count + 1))
    regions = [Region(extent, extent & (scores > _CERTAIN)) for extent in extents]
    regions = [region for region in regions if region.core.sum() >= _SMALLEST_CORE]
    shares = [float(attention[region.extent].sum()) for region in regions]
    return [region for region, share in zip(regions, shares, strict=True) if share >= _RIVAL * max(shares)]


def bounding_box(patches: torch.Tensor) -> torch.Tensor:
    """Left, top, right and bottom of a square map's true cells, as shares of its side."""
    cells = patches.nonzero().flip(1)
    return torch.cat([cells.amin(0), cells.amax(0) + 1]) / len(patches)


def spread_points(patches: torch.Tensor, count: int) -> torch.Tensor:
    """(x, y) [count, 2] as shares of a square map's side: on true cells, far apart, off their rim where possible."""
    depth = torch.from_numpy(ndimage.distance_transform_edt(np.pad(patches.numpy(), 1))[1:-1, 1:-1])[patches]
    cells = patches.nonzero().flip(1).float()
    chosen = [int(depth.argmax())]
    while len(chosen) < count:
        chosen.append(int((torch.cdist(cells, cells[chosen]).amin(1) * depth.clamp(max=2)).argmax()))
    return (cells[chosen] + 0.5) / len(patches)
