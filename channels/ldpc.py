"""Belief propagation that corrects the words that Sionna's flooding decoder does, but far sooner.

Sionna gives every word every iteration. Here a word leaves as soon as it meets all its parity checks.
"""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse

_SUREST = 20.0  # Sionna's limit on a message.
_PHI_RANGE = (8.5e-8, 16.635532)  # And on the argument of phi, within which single precision can invert it.
_BATCH_EDGES = 2**19  # On a CPU, the messages of this many edges stay in the cache.


def _phi(magnitudes: torch.Tensor) -> torch.Tensor:
    """-log tanh(x / 2), in place. It is its own inverse."""
    return magnitudes.clamp_(*_PHI_RANGE).mul_(0.5).tanh_().log_().neg_()


class ParityChecks:
    """The code of a parity-check matrix [checks, bits], decoded on `device`."""

    def __init__(self, matrix: sparse.spmatrix, device: torch.device) -> None:
        checks, bits = (torch.from_numpy(side.astype(np.int64)).to(device) for side in matrix.tocsr().nonzero())
        self._checks = checks
        self._bits = bits
        self._edges = torch.arange(len(bits), device=device)
        self._edges_by_bit = bits.argsort(stable=True)
        self._check_starts, self._bit_starts = (F.pad(side.bincount().cumsum(0), (1, -1)) for side in (checks, bits))

    def decode(self, logits: torch.Tensor, iterations: int) -> torch.Tensor:
        """The likeliest bits of words [count, bits], from each bit's log P(1) / P(0)."""
        batch = max(1, _BATCH_EDGES // len(self._edges)) if logits.is_cpu else len(logits)
        evidence = -logits.clamp(-_SUREST, _SUREST)
        return torch.cat([self._decode(part.T.contiguous(), iterations).T for part in evidence.split(batch)])

    def _at_checks(self, values: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """For each check, the sum of the `rows` of `values` that its edges name."""
        return F.embedding_bag(rows, values, self._check_starts, mode="sum")

    def _decode(self, evidence: torch.Tensor, iterations: int) -> torch.Tensor:
        """`evidence` [bits, count] is log P(0) / P(1)."""
        decided = evidence < 0
        waiting = torch.arange(evidence.shape[1], device=evidence.device)
        beliefs = evidence
        to_bits = evidence.new_zeros(len(self._edges), len(waiting))
        for _ in range(iterations):
            to_checks = beliefs.index_select(0, self._bits).sub_(to_bits)
            negative = (to_checks < 0).float()
            weakness = _phi(to_checks.abs_())
            strength = _phi(self._at_checks(weakness, self._edges).index_select(0, self._checks).sub_(weakness))
            parity = self._at_checks(negative, self._edges).remainder_(2).index_select(0, self._checks)
            to_bits = strength.mul_(parity.sub_(negative).abs_().mul_(-2).add_(1))
            beliefs = evidence + F.embedding_bag(self._edges_by_bit, to_bits, self._bit_starts, mode="sum")
            decided[:, waiting] = ones = beliefs < 0
            unmet = self._at_checks(ones.float(), self._bits).remainder_(2).any(0)
            if not unmet.all():
                if not unmet.any():
                    break
                waiting = waiting[unmet]
                evidence, beliefs, to_bits = (values[:, unmet].contiguous() for values in (evidence, beliefs, to_bits))
        return decided
