"""Choosing the frozen positions of polar codes, by density evolution.

A binary channel is described by its reliability profile: how its |logit| is distributed over `GRID`.
"""

import math
from functools import cache, lru_cache

import torch

from keygen.posterior import MAX_LOGIT, CellTable, Posterior
from keygen.quantizers import Cells

GRID = torch.cat([torch.linspace(0, 3, 11), torch.logspace(math.log10(3.4), math.log10(MAX_LOGIT), 17)]).double()
_ERROR = (-GRID).sigmoid()
PERFECT = torch.eye(len(GRID))[-1]


def _onto_grid(magnitudes: torch.Tensor) -> torch.Tensor:
    """[..., grid]: each |logit| shared between its two neighbours so as to keep its Bhattacharyya parameter."""
    marks, wanted = (-1 / (value.double().clamp(0, MAX_LOGIT) / 2).cosh() for value in (GRID, magnitudes))
    upper = torch.bucketize(wanted.contiguous(), marks).clamp(1, len(GRID) - 1)[..., None]
    share = ((wanted[..., None] - marks[upper - 1]) / (marks[upper] - marks[upper - 1])).clamp(0, 1)
    return (
        torch.zeros(*wanted.shape, len(GRID), dtype=torch.float64)
        .scatter(-1, upper, share)
        .scatter(-1, upper - 1, 1 - share)
    )


@cache
def _butterfly() -> torch.Tensor:
    """[grid * grid, 2 * grid]: the profiles of the worse and the better channel made from each pair of |logits|."""
    differ = _ERROR[:, None] * (1 - _ERROR) + (1 - _ERROR[:, None]) * _ERROR
    worse = _onto_grid(-differ.logit())
    better = torch.lerp(_onto_grid(GRID[:, None] + GRID), _onto_grid((GRID[:, None] - GRID).abs()), differ[..., None])
    return torch.cat([worse, better], -1).flatten(0, 1)


@lru_cache(maxsize=1024)
def level_profiles(cells: Cells, correlation: float, soft: bool) -> torch.Tensor:
    """[bits, grid]: the device's channel for each bit of the label, once the lower bits are known.

    It is found by quadrature, because the rare doubtful bits that decide a frame escape sampling.
    """
    table = CellTable(cells)
    samples = torch.special.ndtri((torch.arange(211) + 0.5) / 211)[:, None]
    noise = torch.linspace(-5.5, 5.5, 23) + torch.arange(211)[:, None] * 0.618 % 1 / 2 - 0.25
    weight = (-noise.double().square() / 2).flatten().softmax(0)
    labels, hints = table.quantize(samples.expand_as(noise))
    posterior = Posterior(
        table, correlation * samples + math.sqrt(1 - correlation**2) * noise, hints, correlation, soft
    )
    return torch.stack(
        [weight @ _onto_grid(posterior.logits(level, labels).abs().flatten()) for level in range(cells.bits)]
    )


def equivocation_bits(profiles: torch.Tensor) -> float:
    """The least that must be disclosed for one bit from each of these channels."""
    return float((profiles @ (torch.special.entr(_ERROR) + torch.special.entr(1 - _ERROR))).sum()) / math.log(2)


def decision_errors(profile: torch.Tensor, used: int) -> torch.Tensor:
    """For each input of the shortest polar code that holds `used` bits of this channel, the chance that successive
    cancellation first errs there. The code is filled up with known zeros.
    """
    length = max(2, 1 << (used - 1).bit_length())
    # At every depth a node's channels are of two kinds: its first `used`, and the rest.
    nodes = torch.stack([profile, PERFECT])[None]
    while length > 1:
        length //= 2
        first, second = (nodes[:, :1], nodes) if used > length else (nodes, nodes[:, 1:])
        used = used - length if used > length else used
        children = (first[..., None] * second[..., None, :]).flatten(2) @ _butterfly()
        nodes = children.unflatten(2, (2, -1)).transpose(1, 2).flatten(0, 1)
    return nodes[:, 0] @ _ERROR
