"""What a correlated Gaussian observation says about the label of a quantized sample."""

import copy
import math

import torch

from keygen.quantizers import Cells

FAR = 12.0  # Stands for infinity, in standard deviations.
MAX_LOGIT = 30.0
_REACH = 6.0  # Cells further than this many noise deviations from the expected value are not weighed.


def interval_probability(low: torch.Tensor, high: torch.Tensor) -> torch.Tensor:
    """P(low < Z < high) for a standard normal Z, accurate far into either tail."""
    distance = (low + high).abs() / 8**0.5
    half = (high - low) / 8**0.5
    return (torch.erfc(distance - half) - torch.erfc(distance + half)) / 2


class CellTable:
    """`Cells` as tensors, grouped by hint: `low`, `high` and `labels` are [hints, most cells with one hint]."""

    def __init__(self, cells: Cells) -> None:
        self.bits = cells.bits
        self._edges = torch.tensor(cells.edges)
        self._labels = torch.tensor(cells.labels)
        self._hints = torch.tensor(cells.hints)
        member = torch.nn.functional.one_hot(self._hints).T
        self.rank = member.cumsum(1) - member
        bounds = torch.tensor([-FAR, *cells.edges, FAR])
        shape = (len(member), int(member.sum(1).max()))
        place = (self._hints, (self.rank * member).sum(0))
        self.low, self.high = (torch.full(shape, FAR).index_put(place, side) for side in (bounds[:-1], bounds[1:]))
        self.labels = torch.zeros(shape, dtype=torch.long).index_put(place, self._labels)

    def to(self, device: torch.device) -> "CellTable":
        """A copy for samples that lie on `device`."""
        moved = copy.copy(self)
        vars(moved).update((name, part.to(device)) for name, part in vars(self).items() if torch.is_tensor(part))
        return moved

    def cell_of(self, samples: torch.Tensor) -> torch.Tensor:
        return torch.bucketize(samples.contiguous(), self._edges)

    def quantize(self, samples: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The label and the hint of each sample."""
        cell = self.cell_of(samples)
        return self._labels[cell], self._hints[cell]

    def window(self, reach: float) -> int:
        """How many cells with one hint it takes to cover `reach` on both sides of any value."""
        real = self.low < FAR
        ahead = torch.searchsorted(self.low, self.high + reach) - torch.arange(self.low.shape[1], device=real.device)
        return min(2 * int(ahead[real].max()), self.low.shape[1])


class Posterior:
    """The likely labels of samples, for a party that knows their hints and has `observed` with this correlation."""

    def __init__(
        self, table: CellTable, observed: torch.Tensor, hints: torch.Tensor, correlation: float, soft: bool = True
    ) -> None:
        noise = math.sqrt(1 - correlation**2)
        expected = correlation * observed.clamp(-FAR / 2, FAR / 2)
        width = table.window(_REACH * noise)
        room = table.low.shape[1]
        first = (table.rank[hints, table.cell_of(expected)] - width // 2).clamp(0, room - width)
        places = (hints * room + first)[..., None] + torch.arange(width, device=first.device)
        self._labels = table.labels.int().take(places)
        if soft:
            low, high = ((side.take(places) - expected[..., None]) / noise for side in (table.low, table.high))
            self._weights = interval_probability(low, high)
        else:
            flip = math.acos(correlation) / math.pi
            agrees = ((table.low + table.high).take(places) > 0) == (observed > 0)[..., None]
            self._weights = torch.where(agrees, 1 - flip, flip) * (table.low.take(places) < FAR)

    def logits(self, level: int, known: torch.Tensor) -> torch.Tensor:
        """log P(1) / P(0) of each label's bit number `level`, given the bits below it in `known`."""
        pattern = (self._labels ^ (known.int() & 2**level - 1)[..., None]) & 2 ** (level + 1) - 1
        one, zero = ((self._weights * (pattern == bit * 2**level)).sum(-1) + 1e-35 for bit in (1, 0))
        return (one.log() - zero.log()).clamp(-MAX_LOGIT, MAX_LOGIT)
