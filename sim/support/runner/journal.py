"""The results of finished tasks, as data that holds no code, and the folder that keeps them until a run ends."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from sim.support.cache import Cache

# A result may hold NumPy's numbers, which are rebuilt by this function from one of these types.
_NUMPY = [np.float64(0).__reduce__()[0], np.dtype, *(type(np.dtype(code)) for code in "?lfd")]


def pack(value: Any) -> bytes:
    """Numbers, text, None and tensors, in any nest of lists, tuples and dicts."""
    torch.save(value, content := io.BytesIO())
    return content.getvalue()


def unpack(content: bytes) -> Any:
    """The inverse of `pack`, with tensors on the CPU. It refuses anything that would run code."""
    with torch.serialization.safe_globals(_NUMPY):  # type: ignore[arg-type]
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)


class Journal:
    """One run's finished tasks. `seconds` and `tasks` count what was read back in place of being worked out."""

    def __init__(self, cache: Cache, run: str) -> None:
        self._cache = cache
        self._kind = f"sweeps/{run}"
        self._sweeps = 0
        self.seconds = 0.0
        self.tasks = 0

    def begin_sweep(self) -> int:
        """A number that tells the tasks of the next sweep from those of the run's others."""
        self._sweeps += 1
        return self._sweeps

    def find(self, name: str) -> Callable[[], Any] | None:
        """A call that gives a task's saved result and counts it, unless the result is absent or damaged."""
        if (stored := self._cache.read(self._kind, name)) is None:
            return None
        result, seconds = unpack(stored)

        def take() -> Any:
            self.seconds = self.seconds + seconds
            self.tasks = self.tasks + 1
            return result

        return take

    def write(self, name: str, result: Any, seconds: float) -> None:
        """Save a task's result, and the time that it took."""
        self._cache.write(self._kind, name, pack((result, seconds)))

    def clear(self) -> None:
        """Delete the saved results, once the run has written its own."""
        self._cache.clear(self._kind)
