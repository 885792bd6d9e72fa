"""The resumable training loop."""

import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

from channels.seeds import derive_seed
from models.optimizer import Optimizer
from models.store import load_own_state, own_state
from sim.cache import atomic, cache_root
from sim.progress import track

_CHECKPOINT_EVERY_S = 30.0


@dataclass(frozen=True)
class Schedule:
    """A short warm-up, a plateau, and a linear decay to zero over the last `decay_share` of the steps."""

    steps: int
    learning_rate: float
    decay_share: float = 0.7

    def scale(self, step: int) -> float:
        warm_up = (step + 1) / min(100, 0.05 * self.steps + 1)
        return min(1.0, warm_up, (self.steps - step) / max(self.decay_share * self.steps, 1))


def fit(
    module: nn.Module, loss: Callable[[int], torch.Tensor], schedule: Schedule, *, label: str, seed: int, key: str
) -> torch.Tensor:
    """Minimize `loss` over the trainable parameters of `module`; return the loss at each step.

    Each step passes `loss` a seed of its own, with which it also seeds PyTorch. So a run that resumes from the
    checkpoint stored under `key` ends exactly as an unbroken one would.
    """
    optimizer = Optimizer(module.parameters(), schedule.learning_rate)
    path = cache_root() / "checkpoints" / f"{key}.pt"
    history: list[float] = []
    if zipfile.is_zipfile(path):  # A checkpoint that is absent or cut short is no archive.
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        load_own_state(module, checkpoint["module"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        history = checkpoint["history"]
    module.train()
    saved_at = time.monotonic()
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        for step in track(range(schedule.steps), label, done=len(history)):
            step_seed = derive_seed(seed, label, step)
            torch.manual_seed(derive_seed(step_seed, "torch"))
            value = loss(step_seed)
            optimizer.step(value, schedule.scale(step))
            history.append(value.item())
            if time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
                state = {"module": own_state(module), "optimizer": optimizer.state_dict(), "history": history}
                with atomic(path) as scratch:
                    torch.save(state, scratch)
                saved_at = time.monotonic()
    path.unlink(missing_ok=True)
    module.eval()
    return torch.tensor(history)
