"""Running a batch of long agreements by any method, and counting what came of them."""

import math
from dataclasses import dataclass, field, fields

import numpy as np
import torch
from scipy.special import stdtrit

from channels.seeds import derive_seed, torch_stream
from keygen.agreement import collect
from keygen.classic.cells import CellRule
from keygen.classic.plan import HardPlan
from keygen.classic.rule import extract, planes
from keygen.halves import exchange
from keygen.plan import Plan
from sim.support.statistics import Estimate, proportion

_HARD_DECISIONS = 30  # A soft decoder makes none, so they are made for this many agreements, only to be counted.


def mean_of(values: list[float]) -> Estimate:
    """The mean of independent values, with Student's interval."""
    mean = float(np.mean(values))
    count = len(values)
    margin = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count) if count > 1 else math.nan
    return Estimate(mean, max(mean - margin, 0.0), mean + margin, count)


@dataclass
class Tally:
    """Counts of agreements, and for each one measured, its `raw_bits` and the share of them that differed.

    Where the keys vary in length, `lengths` holds each as a share of the plan's, with zero for a failure.
    """

    trials: int = 0
    failures: int = 0
    mismatches: int = 0
    raw_bits: list[float] = field(default_factory=list)
    disagreements: list[float] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        for item in fields(self):
            setattr(self, item.name, getattr(self, item.name) + getattr(other, item.name))

    def yields(self) -> Estimate:
        """The mean key as a share of the plan's, with failures counted as zero bits."""
        if self.lengths:
            return mean_of(self.lengths)
        return proportion((self.trials - self.failures - self.mismatches) / self.trials, self.trials)


def _hard_decisions(plan: Plan, device: torch.Tensor, server: torch.Tensor) -> Tally:
    """The raw bits, and their disagreement if the device took the nearest cell of each sample."""
    usable = (~server.isnan().any(1)).nonzero()[:_HARD_DECISIONS, 0]
    counts = [group.count for group in plan.groups]
    raw_bits, errors = np.zeros((2, len(usable)))
    for group, *ends in zip(plan.groups, device[usable].split(counts, 1), server[usable].split(counts, 1), strict=True):
        rule = CellRule(group.cells)
        found = extract(rule, ends[0].cpu().numpy(), ends[1].cpu().numpy())
        raw_bits += found.kept.sum(1) * rule.bits
        errors += planes((found.labels ^ found.guesses) * found.kept, rule.bits).sum((1, 2))
    return Tally(raw_bits=raw_bits.tolist(), disagreements=(errors / raw_bits.clip(1)).tolist())


def _run_hard(plan: HardPlan, device: torch.Tensor, server: torch.Tensor, seed: int) -> tuple[Tally, np.ndarray]:
    generator = np.random.default_rng(derive_seed(seed, "hash"))
    tally = Tally()
    key = np.zeros(0, dtype=bool)
    for theirs, ours in zip(device.double().cpu().numpy(), server.double().cpu().numpy(), strict=True):
        if np.isnan(ours).any():
            tally.add(Tally(1, 1, lengths=[0.0]))
            continue
        settled, disagreement = plan.agree(theirs, ours, generator)
        length = len(settled.key) * (not settled.mismatched) / plan.ledger.secret_bits
        failed = int(not len(settled.key))
        tally.add(Tally(1, failed, int(settled.mismatched), [settled.ledger.raw_bits], [disagreement], [length]))
        key = key if len(key) else settled.key
    return tally, key


def run_agreements(plan: Plan | HardPlan, count: int, seed: int, is_first: bool) -> tuple[Tally, np.ndarray]:
    """`count` agreements on all that their ledgers allow: their tally, and the first key as boolean [bits], if any."""
    device, server = collect(plan, count, seed)
    if isinstance(plan, HardPlan):
        return _run_hard(plan, device, server, seed)
    length = plan.ledger.secret_bits
    agreement = exchange(plan.reconciler, plan.ledger, device, server, length, torch_stream(seed, "hash"))
    accepted = agreement.device.accepted
    tally = _hard_decisions(plan, device, server) if is_first else Tally()
    tally.add(Tally(count, int((~accepted).sum()), int(agreement.mismatched.sum())))
    return tally, agreement.server.bits[accepted][:1].flatten().numpy()
