"""The folder that a command writes into: held by one command at a time, and changed in one step."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sim.support.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, naming
from sim.support.ownership import RUN_RECORD, is_figure, recorded_files

LOCK = ".semveil.lock"
_STAGING = ".semveil.partial"


def plain(value: Any) -> Any:
    """`value` in the types that strict JSON has.

    >>> plain({"guard": float("inf"), "out": Path("a")})
    {'guard': 'inf', 'out': 'a'}
    """
    return json.loads(json.dumps(value, default=str), parse_constant=lambda name: str(float(name)))


@contextmanager
def holding(folder: Path, private: bool = False) -> Iterator[None]:
    """Make `folder`, see that it can be written, and keep every other command out of it."""
    lock = FileLock(folder / LOCK, timeout=0)
    is_new = not folder.exists()
    try:
        with naming(folder):
            folder.mkdir(OWNER_ONLY_FOLDER if private else 0o777, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            lock.acquire()
            shutil.rmtree(folder / _STAGING, ignore_errors=True)  # A killed command may have left it.
    except Timeout:
        raise ValueError(f"another command is writing to {folder}: wait for it, or choose another --out") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file.
            (folder / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):  # It goes only if it is still empty.
                folder.rmdir()


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`, for files that are not all written yet."""
    staging = folder / _STAGING
    try:
        with naming(folder):
            staging.mkdir(OWNER_ONLY_FOLDER)
            yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _publish(staged: Path, private: bool) -> None:
    if private:
        staged.chmod(OWNER_ONLY_FILE)
    staged.replace(staged.parents[1] / staged.name)


def _strangers_file(path: Path) -> ValueError:
    return ValueError(f"{path} is not from an earlier run here, so it is not replaced: choose another --out")


@contextmanager
def redrawing(folder: Path, private: bool) -> Iterator[Path]:
    """Yield a folder to draw into. Its figures then move to `folder`, where they may replace only figures of ours."""
    with _staging(folder) as staging:
        yield staging
        recorded = recorded_files(folder / RUN_RECORD)
        drawn = sorted(staging.iterdir())
        for old in (folder / path.name for path in drawn):
            if old.exists() and old not in recorded and not is_figure(old):
                raise _strangers_file(old)
        for path in drawn:
            _publish(path, private)


@dataclass(frozen=True)
class Output:
    """A set of files in one folder, and the JSON `record` beside them that lists them.

    `names` matches the files that the command may write. `inputs` are those that it reads.
    """

    record: Path
    names: str
    inputs: Collection[Path] = ()
    private: bool = False

    @property
    def folder(self) -> Path:
        """Where the record and its files lie."""
        return self.record.parent

    @contextmanager
    def claimed(self, is_same_run: Callable[[dict[str, Any]], bool], overwrite: bool) -> Iterator[None]:
        """Hold the folder. Without `overwrite`, a record that is already there must be of the same run."""
        with holding(self.folder, self.private):
            self._refuse_to_replace([path for path in self.folder.iterdir() if re.fullmatch(self.names, path.name)])
            if self.record.exists() and not overwrite and not is_same_run(json.loads(self.record.read_bytes())):
                raise ValueError(
                    f"{self.folder} holds results of other settings or inputs: choose another --out, or add --overwrite"
                )
            yield

    @contextmanager
    def replacing(self, record: Mapping[str, Any]) -> Iterator[Path]:
        """Yield a folder to write into. Its files and `record` then take the place of all the earlier run's."""
        with _staging(self.folder) as staging:
            yield staging
            names = sorted(path.name for path in staging.iterdir())
            text = json.dumps(plain({**record, "files": names}), indent=1)
            (staging / self.record.name).write_text(text + "\n", encoding="utf-8")
            self._refuse_to_replace([self.folder / name for name in names])
            # At every moment the record lists all our files, so a kill leaves none that pass for a stranger's.
            for path in recorded_files(self.record) - {self.record}:
                path.unlink()
            for name in (self.record.name, *names):
                _publish(staging / name, self.private)

    def _refuse_to_replace(self, paths: Collection[Path]) -> None:
        ours = recorded_files(self.record)
        inputs = {path.resolve() for path in self.inputs}
        for path in sorted({self.record, *paths, *ours}):
            if path.resolve() in inputs:
                raise ValueError(f"{path} is an input, and this command would replace it: choose another --out")
            if path.exists() and path not in ours:
                raise _strangers_file(path)
