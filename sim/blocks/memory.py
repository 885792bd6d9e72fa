"""What a run has worked out so far. It lasts on disk, and travels to a cluster's workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from sim.progress import track
from sim.support.cache import PERSONAL, Cache, Tensors
from sim.support.hashes import fingerprint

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
