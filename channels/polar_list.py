"""List decoding of a polar coset code. The list may come from an earlier code and go on to a later one."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from channels.polar import CosetCode, check_node

_FORKED_BITS = 3  # Of a subtree with no frozen input, only this many of the most doubtful bits are tried both ways.


@dataclass(frozen=True)
class Survivors:
    """The `words` [count, list, length] kept, and for each [count, list] its -log probability and where it came from.

    `parents` is its place in the list that went in.
    """

    words: torch.Tensor
    costs: torch.Tensor
    parents: torch.Tensor


def inherited(values: torch.Tensor, parents: torch.Tensor) -> torch.Tensor:
    """The rows of `values` [count, list, length] that belong to these `parents` [count, new list]."""
    first = torch.arange(len(values), device=values.device)[:, None] * values.shape[1]
    return values.flatten(0, 1).index_select(0, (first + parents).flatten()).unflatten(0, parents.shape)


def _fork(evidence: torch.Tensor, costs: torch.Tensor, size: int) -> Survivors:
    forked = min(_FORKED_BITS, evidence.shape[2])
    sureness = evidence.abs()
    doubts, places = sureness.topk(forked, largest=False, sorted=False)
    bits = torch.arange(forked, device=costs.device)
    flips = torch.arange(2**forked, device=costs.device)[:, None] >> bits & 1
    offers = ((costs + F.softplus(-sureness).sum(2))[..., None] + doubts @ flips.T.to(doubts.dtype)).flatten(1)
    costs, kept = offers.topk(min(size, offers.shape[1]), largest=False, sorted=False)
    parents = kept >> forked
    words = inherited(evidence < 0, parents)
    flipped = torch.zeros_like(words).scatter(2, inherited(places, parents), flips[kept % 2**forked].bool())
    return Survivors(words ^ flipped, costs, parents)


def _subtree(code: CosetCode, evidence: torch.Tensor, costs: torch.Tensor, start: int, size: int) -> Survivors:
    """The codewords of the subtree at input `start`, from `evidence` [count, list, length], log P(0) / P(1)."""
    length = evidence.shape[2]
    free = code.free_before[start + length] - code.free_before[start]
    if free == length:
        return _fork(evidence, costs, size)
    if not free:
        same = torch.arange(costs.shape[1], device=costs.device).expand_as(costs)
        return Survivors(torch.zeros_like(evidence, dtype=torch.bool), costs + F.softplus(-evidence).sum(2), same)
    upper = _subtree(code, check_node(*evidence.chunk(2, 2)), costs, start, size)
    first, second = inherited(evidence, upper.parents).chunk(2, 2)
    lower = _subtree(code, second + torch.where(upper.words, -first, first), upper.costs, start + length // 2, size)
    words = torch.cat([inherited(upper.words, lower.parents) ^ lower.words, lower.words], 2)
    return Survivors(words, lower.costs, upper.parents.gather(1, lower.parents))


def decode_list(
    code: CosetCode, logits: torch.Tensor, syndrome: torch.Tensor, costs: torch.Tensor, size: int
) -> Survivors:
    """The `size` likeliest words found with this `syndrome` [count, frozen positions].

    Each entry of the list that goes in has its own `logits` [count, list, length], log P(1) / P(0), and `costs`.
    """
    leader = code.leader(syndrome).T[:, None]
    found = _subtree(code, torch.where(leader, logits, -logits), costs, 0, size)
    return Survivors(found.words ^ leader, found.costs, found.parents)
