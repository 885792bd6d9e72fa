"""The parts that every search for Eve's best places shares. Distances are in wavelengths."""

from collections.abc import Callable

import torch
import torch.nn.functional as F

RUNGS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 7.0, 10.0, 20.0)
"""A search rounds the guard down to one of these, so that its luck cannot differ between nearby guards."""

SHORTFALL = 0.8
"""A search may miss her very best places, so only this share of what it leaves hidden is counted."""

_ROUNDING = 1e-11


def rung_below(guard_wavelengths: float) -> float:
    """The largest rung that does not exceed the guard, or 0."""
    return max((rung for rung in RUNGS if rung <= guard_wavelengths), default=0.0)


def unexplained(powers: torch.Tensor, turns: torch.Tensor) -> torch.Tensor:
    """[..., groups]: the power of a sum of independent rays that noiseless antennas cannot predict.

    `powers` is [..., groups, rays], and `turns` [..., rays, antennas] is each ray's factor at each antenna.
    """
    turns = turns.to(torch.complex128)
    weights = powers.to(torch.complex128)
    antennas = turns.shape[-1]
    total = powers.double().sum(-1)
    shared = weights @ turns
    among = (weights @ (turns[..., :, None] * turns[..., None, :].conj()).flatten(-2)).unflatten(-1, (antennas, -1))
    floor = (_ROUNDING * total + 1e-30)[..., None, None] * torch.eye(antennas)
    explained = (shared.conj() * torch.linalg.solve(among + floor, shared[..., None])[..., 0]).sum(-1).real
    return (total - explained).clamp(min=0)


def outside(places: torch.Tensor, guard_wavelengths: float) -> torch.Tensor:
    """`places` [..., dimensions], with those inside the guard pushed out to it."""
    return F.normalize(places, dim=-1) * places.norm(dim=-1, keepdim=True).clamp(min=guard_wavelengths)


def descend(
    left: Callable[[torch.Tensor], torch.Tensor],
    starts: torch.Tensor,
    guard_wavelengths: float,
    steps: int,
    stride: float,
) -> torch.Tensor:
    """The places [..., antennas, dimensions] that leave least, from `starts` [..., starts, antennas, dimensions].

    `left` scores each start [..., starts]. Each then moves downhill, by `stride` wavelengths a step at first.
    """
    places = best = outside(starts, guard_wavelengths)
    least = torch.full(starts.shape[:-2], torch.inf, dtype=torch.float64)
    drift = torch.zeros_like(places)
    for step in range(steps + 1):
        with torch.enable_grad():
            moving = places.clone().requires_grad_()
            scores = left(moving)
            (slope,) = torch.autograd.grad(scores.sum(), moving)
        best = torch.where((scores < least)[..., None, None], places, best)
        least = torch.fmin(least, scores.detach())
        radial = F.normalize(places, dim=-1)
        blocked = places.norm(dim=-1, keepdim=True) < guard_wavelengths * 1.0001
        slope = slope - blocked * (slope * radial).sum(-1, keepdim=True).clamp(min=0) * radial
        drift = 0.5 * drift + F.normalize(slope.nan_to_num(), dim=-1, eps=1e-30)
        places = outside(places - stride * 0.05 ** (step / max(steps, 1)) * drift, guard_wavelengths)
    return best.take_along_dim(least.argmin(-1)[..., None, None, None], -3)[..., 0, :, :]
