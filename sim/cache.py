"""A disk cache keyed by content and settings, and atomic writes."""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]


def cache_folder(kind: str) -> Path:
    """A folder in `$SEMVEIL_CACHE`, or in the user's cache. It holds private data, so only its owner may enter."""
    folder = Path(os.environ.get("SEMVEIL_CACHE") or platformdirs.user_cache_dir("semveil"), kind)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def fingerprint(*parts: object) -> str:
    """A hash of tensors (by shape, type and content) and of settings (by `repr`)."""
    digest = hashlib.blake2b(digest_size=16)
    for part in parts:
        if isinstance(part, torch.Tensor):
            digest.update(f"{tuple(part.shape)}{part.dtype}".encode())
            digest.update(part.detach().cpu().contiguous().numpy().tobytes())
        else:
            digest.update(repr(part).encode())
        digest.update(b"\x1f")
    return digest.hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def cached_tensors(kind: str, key: str, make: Callable[[], Tensors]) -> Tensors:
    """The tensors stored under `key`, made and stored first if they are absent or damaged."""
    path = cache_folder(kind) / f"{key}.safetensors"
    try:
        return load_file(path)
    except (FileNotFoundError, SafetensorError):
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in make().items()}
    with atomic(path) as scratch:
        save_file(tensors, scratch)
    return tensors
