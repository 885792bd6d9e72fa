"""Reconciliation of short keys: the device keeps a list of labellings through all levels, and the tag picks one."""

import math
from collections.abc import Sequence

import torch

from channels.polar_list import decode_list, inherited
from keygen.ledger import TAG_BITS
from keygen.posterior import MAX_LOGIT
from keygen.reconciliation import LONGEST_BLOCK, Confirmation, Group, Reconciler

_LIST_SIZES = (7, 120)  # Tried in turn, after plain successive cancellation.
_SAFE_ERRORS = 0.25  # Mean wrong decisions of successive cancellation from which the list nearly always recovers.
_HOPELESS_BITS = 48  # A best word that is this much less likely than the syndrome earns no longer list.
_VALUES_AT_ONCE = 2**18


def failure_estimate(reconciler: Reconciler) -> float:
    """Roughly how often a list misses on these codes: a fit to simulations, used only to choose among plans."""
    return min(1.0, 0.003 * reconciler.expected_errors + 0.013 * reconciler.expected_errors**3)


class ListReconciler(Reconciler):
    """A `Reconciler` that discloses less and searches more, for at most `LONGEST_BLOCK` samples.

    By default it fails no more often. With `most_bits` its syndromes are no longer than that, and may fail more.
    """

    # Each labelling tried is one more chance of a false match, which a longer tag takes back.
    tag_bits = TAG_BITS + math.ceil(math.log2(1 + sum(_LIST_SIZES)))

    def __init__(
        self, groups: Sequence[Group], soft: bool, surest_logit: float = MAX_LOGIT, most_bits: int | None = None
    ) -> None:
        if sum(group.count for group in groups) > LONGEST_BLOCK:
            raise ValueError(f"list decoding takes at most {LONGEST_BLOCK} samples")
        self._most_bits = most_bits
        super().__init__(groups, soft, surest_logit)

    def _free_inputs(self, errors_so_far: torch.Tensor) -> int:
        free = int((errors_so_far <= _SAFE_ERRORS).sum())
        if self._most_bits is not None:
            free = len(errors_so_far) - max(0, self._most_bits)
        return max(0, free)

    def _list(
        self,
        observed: torch.Tensor,
        hints: torch.Tensor,
        syndromes: Sequence[torch.Tensor],
        correlations: Sequence[float] | None,
        size: int,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Labellings [agreements, list, samples] with these syndromes, and -log of the probability of each."""
        posteriors = self._posteriors(observed[:, None], hints[:, None], correlations)
        labels = torch.zeros_like(observed[:, None], dtype=torch.int32)
        costs = observed.new_zeros(len(observed), 1)
        for level, syndrome in zip(self._levels, syndromes, strict=True):
            logits = self._logits(posteriors, level.bit, labels)
            blocks = level.to_blocks(logits.flatten(0, 1), -MAX_LOGIT).unflatten(0, costs.shape)
            found = decode_list(level.code, blocks, syndrome, costs, size)
            costs = found.costs
            labels = inherited(labels, found.parents)
            labels[:, :, level.samples] += found.words[:, :, : len(level.samples)].int() << level.bit
        return labels, costs

    def recover(
        self,
        observed: torch.Tensor,
        hints: torch.Tensor,
        syndromes: Sequence[torch.Tensor],
        correlations: Sequence[float] | None = None,
        confirms: Confirmation | None = None,
    ) -> torch.Tensor:
        """As `Reconciler.recover`, with longer lists until one holds a labelling that `confirms` accepts."""
        labels = super().recover(observed, hints, syndromes, correlations)
        if confirms is None:
            return labels
        everyone = torch.arange(len(labels), device=labels.device)
        parts = everyone.split(max(1, _VALUES_AT_ONCE // (8 * labels.shape[1])))
        searching = ~torch.cat([confirms(rows, self.bits(labels[rows])[:, None])[:, 0] for rows in parts])
        for size in _LIST_SIZES:
            if not searching.any():
                break
            for rows in everyone[searching].split(max(1, _VALUES_AT_ONCE // (size * labels.shape[1]))):
                found, costs = self._list(
                    observed[rows], hints[rows], [part[rows] for part in syndromes], correlations, size
                )
                confirmed = confirms(rows, self.bits(found))
                best = (costs.argsort(1).argsort(1) - size * confirmed).argmin(1, keepdim=True)
                labels[rows] = inherited(found, best)[:, 0].long()
                hopeful = costs.amin(1) / math.log(2) < self.syndrome_bits + _HOPELESS_BITS
                searching[rows] = hopeful & ~confirmed.any(1)
        return labels
