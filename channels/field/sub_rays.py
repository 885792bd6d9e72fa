"""Drops of a traced scene.

A scene has so few paths that one antenna near the server would explain them. As an extension of ours, the moving share
of each path is spread over 20 sub-rays, whose angles are offset at both ends as those of a TR 38.901 cluster are.
"""

import math

import torch
import torch.nn.functional as F

from channels.field.drops import Drops, phasors, unit_vectors
from channels.rays import Rays
from channels.seeds import torch_stream

AZIMUTH_SPREAD_DEG = 10.0
ZENITH_SPREAD_DEG = 3.0
SHIFT_WAVELENGTHS = 10.0  # The device is uniform over a horizontal square that reaches this far each way.

_HALF_OFFSETS = torch.tensor([0.0447, 0.1413, 0.2492, 0.3715, 0.5129, 0.6797, 0.8844, 1.1481, 1.5195, 2.1551])
_OFFSETS = torch.cat([_HALF_OFFSETS, -_HALF_OFFSETS])  # Of unit root mean square: TR 38.901, table 7.5-3.


def _spread(directions: torch.Tensor, end: str) -> torch.Tensor:
    """[1, paths, 21, 3]: each of `directions` [paths, 3], and then its sub-rays, paired at random but for good."""
    order = torch.rand(2, len(directions), len(_OFFSETS), generator=torch_stream(0, "sub-rays", end)).argsort()
    zenith_offsets, azimuth_offsets = F.pad(_OFFSETS[order], (1, 0))
    x, y, z = directions[..., None].unbind(1)
    zenith = z.clamp(-1, 1).acos() + math.radians(ZENITH_SPREAD_DEG) * zenith_offsets
    return unit_vectors(zenith, y.atan2(x) + math.radians(AZIMUTH_SPREAD_DEG) * azimuth_offsets)[None].float()


def shifted_drops(rays: Rays, count: int, seed: int) -> Drops:
    """`count` drops of the paths that arrive at the device, which each shifts a little."""
    shifts = torch.rand(count, 2, dtype=torch.float64, generator=torch_stream(seed, "shift")) * 2 - 1
    gains = rays.gains * phasors(SHIFT_WAVELENGTHS * shifts @ rays.arrivals[:, :2].T)
    scattered = (rays.gains.abs().square() * ~rays.direct / len(_OFFSETS))[None, :, None].expand(-1, -1, len(_OFFSETS))
    return Drops(
        F.pad(gains[..., None].to(torch.complex64), (0, len(_OFFSETS))),
        F.pad(scattered.float(), (1, 0)),
        _spread(rays.arrivals, "device"),
        _spread(rays.departures, "server"),
        rays.delays_s[None],
    )
