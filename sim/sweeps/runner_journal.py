"""The results of finished tasks, as data that holds no code, and the folder that keeps them until a run ends."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save

from sim.support.cache import Cache, Tensors

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}


def _describe(value: Any, tensors: Tensors) -> Any:
    if isinstance(value, torch.Tensor):
        name = str(len(tensors))
        tensors[name] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
        return ["tensor", name]
    for name, container in _CONTAINERS.items():
        if isinstance(value, container):
            return [name, [_describe(item, tensors) for item in (value.items() if isinstance(value, dict) else value)]]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(f"a task returns numbers, text and tensors in lists, tuples and dicts, not {type(value).__name__}")


def _rebuild(description: Any, tensors: Tensors) -> Any:
    if not isinstance(description, list):
        return description
    kind, content = description
    return tensors[content] if kind == "tensor" else _CONTAINERS[kind](_rebuild(item, tensors) for item in content)


def pack(value: Any) -> bytes:
    """Numbers, text, None and tensors, in any nest of lists, tuples and dicts, as one safetensors file."""
    tensors: Tensors = {}
    outline = bytearray(json.dumps(_describe(value, tensors)).encode())
    return save({**tensors, "outline": torch.frombuffer(outline, dtype=torch.uint8)})


def unpack(content: bytes) -> Any:
    """The inverse of `pack`, with tensors on the CPU."""
    tensors = load(content)
    return _rebuild(json.loads(tensors["outline"].numpy().tobytes()), tensors)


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
            self.seconds, self.tasks = self.seconds + seconds, self.tasks + 1
            return result

        return take

    def write(self, name: str, result: Any, seconds: float) -> None:
        """Save a task's result, and the time that it took."""
        self._cache.write(self._kind, name, pack((result, seconds)))

    def clear(self) -> None:
        """Delete the saved results, once the run has written its own."""
        self._cache.clear(self._kind)
