"""Polar codes used by coset, deciding as Sionna's successive-cancellation decoder does, but far sooner.

Sionna visits every input of the code. Here a subtree that is all frozen, all free or a repetition takes one step.
"""

from functools import cached_property
from itertools import accumulate

import torch

_SUREST = 30.0  # Sionna's limit on the inputs of a check node.


def _transform(bits: torch.Tensor) -> torch.Tensor:
    """The polar transform of boolean [length, count]. It is its own inverse."""
    bits = bits.clone(memory_format=torch.contiguous_format)
    for stage in range(len(bits).bit_length() - 1):
        first, second = bits.view(-1, 2, bits.shape[1] << stage).unbind(1)
        first ^= second
    return bits


def check_node(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """log P(0) / P(1) of the sum of two bits, from the same of each."""
    first = first.clamp(-_SUREST, _SUREST).exp_()
    second = second.clamp(-_SUREST, _SUREST).exp_()
    return (first * second).add_(1).div_(first.add_(second)).log_()


class CosetCode:
    """A polar code of any power-of-two length, whose boolean `frozen` positions make up the syndrome."""

    def __init__(self, frozen: torch.Tensor) -> None:
        self.frozen = frozen

    @cached_property
    def free_before(self) -> list[int]:
        """How many inputs are free before each position, and before the end."""
        return [0, *accumulate((~self.frozen).tolist())]

    def syndrome(self, bits: torch.Tensor) -> torch.Tensor:
        """[count, frozen positions] for words [count, length]."""
        return _transform(bits.bool().T)[self.frozen].T

    def leader(self, syndrome: torch.Tensor) -> torch.Tensor:
        """[length, count]: the word with each `syndrome` [count, frozen positions] whose free inputs are zero."""
        inputs = torch.zeros(len(self.frozen), len(syndrome), dtype=torch.bool, device=syndrome.device)
        inputs[self.frozen] = syndrome.T
        return _transform(inputs)

    def decode(self, logits: torch.Tensor, syndrome: torch.Tensor) -> torch.Tensor:
        """The word with this syndrome that successive cancellation finds from `logits`, log P(1) / P(0)."""
        leader = self.leader(syndrome)
        if self.frozen.all():
            return leader.T
        signs = self._signs((2.0 * leader - 1).mul_(logits.T), 0)
        return ((signs < 0) ^ leader).T

    def _signs(self, evidence: torch.Tensor, start: int) -> torch.Tensor:
        """The codeword, as 1 for 0 and -1 for 1, of the subtree at input `start`, which has a free input.

        `evidence` [length, count] is log P(0) / P(1).
        """
        free = self.free_before
        half = len(evidence) // 2
        if free[start + len(evidence)] - free[start] == len(evidence):
            return evidence.new_ones(()).copysign(evidence)
        first, second = evidence.chunk(2)
        if free[start + half] == free[start]:
            return self._signs(first + second, start + half).repeat(2, 1)
        upper = self._signs(check_node(first, second), start)
        if free[start + len(evidence)] == free[start + half]:
            return torch.cat([upper, torch.ones_like(upper)])
        lower = self._signs(torch.addcmul(second, upper, first), start + half)
        return torch.cat([upper * lower, lower])
