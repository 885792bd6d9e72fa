"""Writing a file whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

OWNER_ONLY_FILE, OWNER_ONLY_FOLDER = 0o600, 0o700


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """A context whose system errors, such as a full disk, name `path`."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise type(error)(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def atomic(path: Path, private: bool = False, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a `scratch` file that replaces `path` only if the block ends without an error.

    Only its owner can read a `private` file, from its first byte on.
    """
    scratch = scratch or path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    with naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(OWNER_ONLY_FILE if private else 0o666, exist_ok=False)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
