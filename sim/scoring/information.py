"""Measuring what two devices' messages share, with estimators that training never met."""

import copy
import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import torch

from channels.seeds import seed_torch
from models.bottleneck import Conditional, Critic, Whitener

WIDTH = 16  # Information is measured in this many principal directions of each device's features.
_STEPS = 400
_CHECK_EVERY = 10
_BATCH = 64
_LEARNING_RATE = 0.02

Pairs = tuple[torch.Tensor, torch.Tensor]  # Two devices' features, each [rounds, objects, values].
Estimator = TypeVar("Estimator", Conditional, Critic)


def fitted(estimator: Estimator, u: torch.Tensor, v: torch.Tensor) -> Estimator:
    """`estimator` at the step where it did best on a fifth of the objects, which it was not fitted to."""
    held = max(2, u.shape[1] // 5)
    optimizer = torch.optim.Adam(estimator.parameters(), _LEARNING_RATE)
    best = math.inf
    state = copy.deepcopy(estimator.state_dict())
    for step in range(_STEPS):
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                loss = sum(float(estimator.loss(a[:held], b[:held])) for a, b in zip(u, v, strict=True))
            if loss < best:
                best = loss
                state = copy.deepcopy(estimator.state_dict())
        chosen = (step % len(u), held + torch.randperm(u.shape[1] - held)[:_BATCH])
        optimizer.zero_grad()
        with torch.enable_grad():
            estimator.loss(u[chosen], v[chosen]).backward()
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 2 - 2 * step / _STEPS)
        optimizer.step()
    estimator.load_state_dict(state)
    return estimator


@torch.no_grad()
def information_bits(fitting: Pairs, scoring: Pairs, seed: int) -> dict[str, torch.Tensor]:
    """Bits [objects] that each scored object's two messages share, by estimators fitted to `fitting`.

    They are vCLUB, unclipped; the InfoNCE lower bound; and vCLUB of shuffled pairs, which is null.
    """
    whiteners = [Whitener(side.flatten(0, 1).cpu(), WIDTH) for side in fitting]

    def whitened(pairs: Pairs) -> Sequence[torch.Tensor]:
        return [whitener(side.cpu()) for whitener, side in zip(whiteners, pairs, strict=True)]

    with torch.random.fork_rng(devices=[]):
        seed_torch(seed)
        u, v = whitened(fitting)
        conditional = fitted(Conditional(u.shape[-1]), u, v)
        critic = fitted(Critic(u.shape[-1]), u, v)
        u, v = whitened(scoring)
        shuffled = [side[torch.randperm(len(side))] for side in v]

    def bits(estimator: Conditional | Critic, others: Iterable[torch.Tensor]) -> torch.Tensor:
        return torch.stack([estimator.information(a, b) for a, b in zip(u, others, strict=True)]).mean(0) / math.log(2)

    return {
        "mi_bits": bits(conditional, v),
        "mi_bits_infonce": bits(critic, v),
        "mi_bits_shuffled": bits(conditional, shuffled),
    }
