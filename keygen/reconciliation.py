"""Multi-level reconciliation: one polar code for each bit of the labels, decoded from the lowest bit up."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
import torch.nn.functional as F

from channels.polar import CosetCode
from channels.seeds import torch_stream
from keygen.construction import decision_errors, level_profiles
from keygen.ledger import TAG_BITS
from keygen.posterior import MAX_LOGIT, CellTable, Posterior
from keygen.quantizers import Cells

FAILURE_BOUND = 0.002  # The union bound on a failed agreement that the codes are designed to.
LONGEST_BLOCK = 4096

Confirmation = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""For the agreements [rows], which of the strings [rows, list, bits] have the server's tag: [rows, list]."""


@dataclass(frozen=True)
class Group:
    """`count` consecutive samples that share their statistics and their cells."""

    count: int
    correlation: float
    cells: Cells


@dataclass(frozen=True)
class _Level:
    """One `bit` of the labels: the samples that have it, shuffled, and the code of each of their `blocks`."""

    bit: int
    samples: torch.Tensor
    blocks: int
    code: CosetCode

    def to_blocks(self, values: torch.Tensor, filler: float) -> torch.Tensor:
        dealt = F.pad(values[:, self.samples], (0, -len(self.samples) % self.blocks), value=filler)
        blocks = dealt.reshape(len(values) * self.blocks, -1)
        return F.pad(blocks, (0, len(self.code.frozen) - blocks.shape[1]), value=filler)

    def from_blocks(self, blocks: torch.Tensor) -> torch.Tensor:
        used = math.ceil(len(self.samples) / self.blocks)
        return blocks[:, :used].reshape(-1, self.blocks * used)[:, : len(self.samples)]


class Reconciler:
    """The public design that both ends follow for samples [agreements, total count of the groups], on any device.

    The decoder trusts no sample beyond `surest_logit`, which guards it against outliers.
    """

    tag_bits = TAG_BITS
    """How long a tag it takes to confirm what `recover` finds."""

    def __init__(self, groups: Sequence[Group], soft: bool, surest_logit: float = MAX_LOGIT) -> None:
        self._groups = groups
        self.soft = soft
        self._surest_logit = surest_logit
        self._counts = [group.count for group in groups]
        self._tables = [CellTable(group.cells) for group in groups]
        depth = torch.tensor([group.cells.bits for group in groups for _ in range(group.count)])
        layouts, errors = [], []
        for level in range(max((table.bits for table in self._tables), default=0)):
            samples = (depth > level).nonzero()[:, 0]
            blocks = math.ceil(len(samples) / LONGEST_BLOCK)
            deep = [group for group in groups if group.cells.bits > level]
            total = torch.stack([g.count * level_profiles(g.cells, g.correlation, soft)[level] for g in deep]).sum(0)
            errors.append(blocks * decision_errors(total / len(samples), math.ceil(len(samples) / blocks)))
            layouts.append(
                (level, samples[torch.randperm(len(samples), generator=torch_stream(level, "interleaver"))], blocks)
            )
        # Inputs of all levels are left to the decoder, safest first, until their errors add up to the bound.
        ordered = torch.cat([torch.zeros(0), *errors]).sort()
        frozen = torch.empty(len(ordered.indices), dtype=torch.bool)
        free = self._free_inputs(ordered.values.cumsum(0))
        frozen[ordered.indices] = torch.arange(len(frozen)) >= free
        self.expected_errors = float(ordered.values[:free].sum())
        codes = map(CosetCode, frozen.split_with_sizes([len(item) for item in errors]))
        self._levels = [_Level(*layout, code) for layout, code in zip(layouts, codes, strict=True)]

    def _free_inputs(self, errors_so_far: torch.Tensor) -> int:
        return int((errors_so_far <= FAILURE_BOUND).sum())

    @property
    def syndrome_bits(self) -> int:
        """All that is disclosed to reconcile."""
        return sum(level.blocks * int(level.code.frozen.sum()) for level in self._levels)

    def followed_by(self, later: "Reconciler") -> Self:
        """The design for these samples and then those of `later`. Each part keeps its own codes."""
        joined = copy.copy(self)
        joined._groups = [*self._groups, *later._groups]
        joined._counts = self._counts + later._counts
        joined._tables = self._tables + later._tables
        moved = (replace(level, samples=level.samples + sum(self._counts)) for level in later._levels)
        joined._levels = [*self._levels, *moved]
        joined.expected_errors = self.expected_errors + later.expected_errors
        return joined

    def quantize(self, samples: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The label and the hint of each sample."""
        groups = zip(self._tables, samples.split(self._counts, 1), strict=True)
        parts = [table.to(samples.device).quantize(part) for table, part in groups]
        return torch.cat([labels for labels, _ in parts], 1), torch.cat([hints for _, hints in parts], 1)

    def bits(self, labels: torch.Tensor) -> torch.Tensor:
        """All the bits of the labels, as one boolean string for each agreement."""
        return torch.cat([(labels[..., level.samples] >> level.bit & 1).bool() for level in self._levels], -1)

    def syndromes(self, labels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """What the server discloses at each level: [agreements, bits]."""
        return tuple(
            level.code.syndrome(level.to_blocks((labels >> level.bit & 1).bool(), 0))
            .unflatten(0, (-1, level.blocks))
            .flatten(1)
            for level in self._levels
        )

    def _posteriors(
        self, observed: torch.Tensor, hints: torch.Tensor, correlations: Sequence[float] | None
    ) -> list[Posterior]:
        strengths = correlations or [group.correlation for group in self._groups]
        tables = [table.to(observed.device) for table in self._tables]
        parts = zip(tables, observed.split(self._counts, -1), hints.split(self._counts, -1), strengths, strict=True)
        return [Posterior(*part, soft=self.soft or correlations is not None) for part in parts]

    def _logits(self, posteriors: Sequence[Posterior], bit: int, labels: torch.Tensor) -> torch.Tensor:
        known = labels.split(self._counts, -1)
        logits = [posterior.logits(bit, part) for posterior, part in zip(posteriors, known, strict=True)]
        return torch.cat(logits, -1).clamp(-self._surest_logit, self._surest_logit)

    def recover(
        self,
        observed: torch.Tensor,
        hints: torch.Tensor,
        syndromes: Sequence[torch.Tensor],
        correlations: Sequence[float] | None = None,
        confirms: Confirmation | None = None,
    ) -> torch.Tensor:
        """The server's labels, as best decoded from `observed`. Anyone but the device gives `correlations`.

        Only a decoder that finds several labellings has a use for `confirms`.
        """
        posteriors = self._posteriors(observed, hints, correlations)
        labels = torch.zeros(observed.shape, dtype=torch.long, device=observed.device)
        for level, syndrome in zip(self._levels, syndromes, strict=True):
            blocks = level.to_blocks(self._logits(posteriors, level.bit, labels), -MAX_LOGIT)
            by_block = syndrome.unflatten(1, (level.blocks, -1)).flatten(0, 1)
            labels[:, level.samples] += level.from_blocks(level.code.decode(blocks, by_block)) * 2**level.bit
        return labels
