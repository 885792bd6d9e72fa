"""What a run has worked out so far. It lasts on disk, and travels to a cluster's workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from models.store import load_trainable_state, trainable_state
from sim.support.cache import PERSONAL, Cache, Tensors
from sim.support.hashes import fingerprint
from sim.support.progress import track

if TYPE_CHECKING:  # It would load accelerate.
    from sim.support.fitting import History

_BATCH = 12


@dataclass(frozen=True)
class Memory:
    """Answers by kind and key, held for the run in front of the disk `cache`."""

    cache: Cache = PERSONAL
    _held: dict[tuple[str, str], Any] = field(default_factory=dict, repr=False)

    def tensors(self, kind: str, key: str, make: Callable[[], Tensors]) -> Tensors:
        """The result of `make`, which runs only if no earlier call or run has stored one under `key`."""
        if (kind, key) not in self._held:
            self._held[kind, key] = self.cache.tensors(kind, key, make)
        return self._held[kind, key]

    def train_once(self, kind: str, key: str, module: nn.Module, train: Callable[[], "History"]) -> torch.Tensor:
        """Give `module` the weights that `train` leaves in it, now or in an earlier run. It returns the losses [steps].

        `train` returns the history of `fit`.
        """

        def make() -> Tensors:
            losses = torch.tensor([terms["loss"] for terms in train()])
            return trainable_state(module) | {"losses": losses}

        state = dict(self.tensors(kind, key, make))
        losses = state.pop("losses", torch.zeros(0))  # Release 0.1.0 stored Fig. 9's variants without them.
        load_trainable_state(module, state)
        return losses

    def answers(
        self, kind: str, origin: str | None, make: Callable[..., list[bytes]], *columns: Sequence[torch.Tensor]
    ) -> list[bytes]:
        """`make`'s answer for each row of `columns`, worked out in batches and only once.

        `origin` names the model, its revision and its settings. Answers with no origin are not written to disk.
        """
        rows = list(zip(*columns, strict=True))
        keys = [fingerprint(*row) for row in rows]
        missing = []
        for key, row in dict(zip(keys, rows, strict=True)).items():
            if (kind, key) in self._held:
                continue
            if origin and (stored := self.cache.read(kind, origin + key)) is not None:
                self._held[kind, key] = stored
            else:
                missing.append((key, row))
        for start in track(range(0, len(missing), _BATCH), f"Making {kind}"):
            batch_keys, batch = zip(*missing[start : start + _BATCH], strict=True)
            for key, answer in zip(batch_keys, make(*zip(*batch, strict=True)), strict=True):
                self._held[kind, key] = answer
                if origin:
                    self.cache.write(kind, origin + key, answer)
        return [self._held[kind, key] for key in keys]
