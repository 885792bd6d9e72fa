"""The disk cache. An entry carries a checksum, so a damaged one counts as absent and is worked out again."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import torch
from safetensors.torch import load, save

from models.hub import PINS
from sim.support.files import OWNER_ONLY_FOLDER, atomic
from sim.support.hashes import fingerprint

Tensors = dict[str, torch.Tensor]

_CHECKSUM_BYTES = 32
_ENTRY = re.compile(r"(^|/)\.?[0-9a-f]{32}\b")
# Release 0.1.0 kept what it learned from photos in these folders, mixed with what it learned from renders.
_UNSORTED = ("captions", "masks", "descriptors", "enrolments", "thresholds", "checkpoints", "sweeps", "prompts")


def _root() -> Path:
    return Path(os.environ.get("SEMVEIL_CACHE") or platformdirs.user_cache_dir("semveil"))


def _checksum(path: Path, content: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(path.name.encode())
    digest.update(content)
    return digest.digest()


@dataclass(frozen=True)
class Cache:
    """One of two parts of the folder `$SEMVEIL_CACHE`, or of the user's cache. Only its owner may enter either.

    An entry has a `kind`, which names its folder, and a `key`. Every key also holds the pinned models' revisions.
    """

    part: str

    def _path(self, kind: str, key: str) -> Path:
        return _root() / self.part / kind / fingerprint(key, [pin.revision for pin in PINS.values()])

    def read(self, kind: str, key: str) -> bytes | None:
        """The entry, or None if it is absent or damaged."""
        path = self._path(kind, key)
        try:
            with path.open("rb") as file:
                checksum, content = file.read(_CHECKSUM_BYTES), file.read()
        except FileNotFoundError:
            return None
        return content if checksum == _checksum(path, content) else None

    def write(self, kind: str, key: str, content: bytes | memoryview) -> None:
        """Store an entry. Another command may clear its folder meanwhile, and then it is simply not kept."""
        path = self._path(kind, key)
        (_root() / self.part).mkdir(OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
        with suppress(FileNotFoundError), atomic(path, private=True) as scratch, scratch.open("wb") as file:
            file.writelines([_checksum(path, content), content])

    def tensors(self, kind: str, key: str, make: Callable[[], Tensors]) -> Tensors:
        """The tensors stored under `key`, on the CPU. If there are none, they are made and stored first."""
        if content := self.read(kind, key):
            return load(content)
        made = {name: tensor.detach().cpu().contiguous() for name, tensor in make().items()}
        self.write(kind, key, save(made))
        return made

    def clear(self, kind: str) -> None:
        """Delete every entry of this kind."""
        shutil.rmtree(_root() / self.part / kind, ignore_errors=True)


GENERATED = Cache("generated")
"""For what follows from rendered and generated pictures alone."""
PERSONAL = Cache("personal")
"""For all that may show or describe a user's photos or meshes."""


def cache_for(data: object | None) -> Cache:
    """The cache of a run on the user's `data`, or on generated pictures if there is none."""
    return GENERATED if data is None else PERSONAL


def forget_photos() -> None:
    """Delete every entry that may describe a user's photos. Other files in those folders are left alone."""
    for folder in (_root() / name for name in (PERSONAL.part, *_UNSORTED)):
        for path in folder.rglob("*"):
            if path.is_file() and _ENTRY.search(path.relative_to(folder).as_posix()):
                path.unlink(missing_ok=True)
