"""The resumable training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from accelerate import PartialState
from accelerate.utils import reduce
from torch import nn

from channels.seeds import derive_seed, seed_torch
from models.optimizer import Optimizer
from models.store import load_trainable_state, trainable_state
from sim.support.cache import PERSONAL, Cache
from sim.support.hashes import fingerprint
from sim.support.progress import track
from sim.support.runner.journal import pack, unpack

_CHECKPOINT_EVERY_S = 30.0

# From a step's seed to its loss, or to named terms among which "loss" is the one to minimize.
Loss = Callable[[int], torch.Tensor | dict[str, torch.Tensor]]
History = list[dict[str, float]]  # Those terms at each step.


@dataclass(frozen=True)
class Schedule:
    """A short warm-up, a plateau, and a linear decay to zero over the last `decay_share` of the steps."""

    steps: int
    learning_rate: float
    decay_share: float = 0.7

    def scaled(self, factor: float) -> "Schedule":
        """The same schedule with `factor` times the steps, rounded up."""
        return replace(self, steps=math.ceil(self.steps * factor))

    def rate_share(self, step: int) -> float:
        """The share of `learning_rate` that applies at `step`, counted from 0.

        >>> [Schedule(100, 1e-3, decay_share=0.5).rate_share(step) for step in (2, 20, 75)]
        [0.5, 1.0, 0.5]
        """
        warm_up = (step + 1) / min(100, 0.05 * self.steps + 1)
        return min(1.0, warm_up, (self.steps - step) / max(self.decay_share * self.steps, 1))


def fit(
    module: nn.Module,
    loss: Loss,
    schedule: Schedule,
    *,
    label: str,
    seed: int,
    key: str,
    cache: Cache = PERSONAL,
    team: PartialState | None = None,
) -> History:
    """Minimize `loss` over the trainable parameters of `module`; return its terms at each step.

    Each step passes `loss` a seed of its own, with which it also seeds PyTorch. So a run that resumes from the
    checkpoint stored in `cache` under `key` ends exactly as an unbroken one would. Each process of a `team`
    draws a batch of its own, and all follow the mean gradient.
    """
    rank = team.process_index if team else 0
    average = partial(reduce, reduction="mean") if team and team.use_distributed else None
    optimizer = Optimizer(module.parameters(), schedule.learning_rate, average)
    shelf = f"checkpoints/{fingerprint(key)}"
    history: History = []
    if stored := cache.read(shelf, key):
        checkpoint = unpack(stored)
        load_trainable_state(module, checkpoint["module"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        history = checkpoint["history"]
    module.train()
    save_at = time.monotonic() + _CHECKPOINT_EVERY_S
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        for step in track(range(schedule.steps), label, done=len(history)):
            step_seed = derive_seed(seed, label, step, rank) if rank else derive_seed(seed, label, step)
            seed_torch(derive_seed(step_seed, "torch"))
            value = loss(step_seed)
            terms = value if isinstance(value, dict) else {"loss": value}
            optimizer.step(terms["loss"], schedule.rate_share(step))
            history.append({name: term.item() for name, term in terms.items()})
            if (now := time.monotonic()) > save_at and rank == 0:
                state = {"module": trainable_state(module), "optimizer": optimizer.state_dict(), "history": history}
                cache.write(shelf, key, pack(state))
                # A large model is saved less often, so that saving takes a small share of the time.
                save_at = time.monotonic() + _CHECKPOINT_EVERY_S * max(1.0, time.monotonic() - now)
    cache.clear(shelf)
    module.eval()
    return history
