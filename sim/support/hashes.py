"""Hashes of settings, tensors and files."""

import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path


class Fingerprint:
    """A running hash of tensors (by shape, type and content) and of anything else (by `repr`)."""

    def __init__(self, parts: Iterable[object] = ()) -> None:
        self._digest = hashlib.blake2b(digest_size=16)
        for part in parts:
            self.add(part)

    def add(self, part: object) -> None:
        """Take one more part into the hash."""
        torch = sys.modules.get("torch")  # No tensor exists before it is imported, and `--help` must not import it.
        if torch and isinstance(part, torch.Tensor):
            self._digest.update(f"{tuple(part.shape)}{part.dtype}".encode())
            self._digest.update(part.detach().cpu().contiguous().numpy().tobytes())
        else:
            self._digest.update(repr(part).encode())
        self._digest.update(b"\x1f")

    def __str__(self) -> str:
        return self._digest.hexdigest()


def fingerprint(*parts: object) -> str:
    """The `Fingerprint` of these parts, as 32 hexadecimal digits.

    >>> fingerprint("a", 1) == fingerprint("a", 1) != fingerprint("a", 2)
    True
    """
    return str(Fingerprint(parts))


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
