"""A privacy database on disk: one safetensors file that only its owner can read, streamed a photo at a time."""

import json
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch
from filelock import FileLock
from safetensors import SafetensorError, safe_open

from sim.data.database import Entry
from sim.data.images import as_floats
from sim.data.views import View
from sim.support.files import OWNER_ONLY_FILE, atomic, naming
from sim.support.hashes import Fingerprint

FORMAT_VERSION = 2
MAX_IDENTITIES = 10_000
MAX_REFERENCES = 100
_INDEX = "semveil_database"


def name_key(name: str) -> str:
    """One spelling of a name, since systems store accents in different ways."""
    return unicodedata.normalize("NFC", name)


class Reference(NamedTuple):
    """One enrolled photo as it is stored: `levels` is uint8 [3, height, width], and `mask` boolean [height, width]."""

    levels: torch.Tensor
    mask: torch.Tensor
    caption: str


class Reader:
    """An open database file, already checked. `captions` holds each identity's, by name."""

    def __init__(self, file: Any) -> None:
        self._file = file
        index = json.loads(file.metadata()[_INDEX])
        if (version := index["format_version"]) not in (1, FORMAT_VERSION):
            raise ValueError(f"it has format version {version}, and this release reads up to {FORMAT_VERSION}")
        self.captioner: str = index["captioner"]
        self.captions: dict[str, list[str]] = dict(index["identities"])
        self._numbers = {name: number for number, name in enumerate(self.captions)}
        if version == 1:  # Its checksum covers the pictures alone.
            checksum = Fingerprint(map(file.get_tensor, sorted(file.keys())))
        else:
            checksum = Fingerprint([self.captioner])
            for name in self.captions:
                for reference in self.references(name):
                    for part in (name, *reference):
                        checksum.add(part)
        if str(checksum) != index["fingerprint"] or 2 * sum(map(len, self.captions.values())) != len(file.keys()):
            raise ValueError("its content has changed")

    def references(self, name: str) -> Iterator[Reference]:
        """The photos of one identity, read as they are asked for."""
        for view, caption in enumerate(self.captions[name]):
            key = f"{self._numbers[name]}.{view}"
            yield Reference(self._file.get_tensor(f"{key}.image"), self._file.get_tensor(f"{key}.mask"), caption)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    """Open a database. The file is read and not mapped, so nothing holds on to it afterwards."""
    if not path.is_file():
        raise ValueError(f"{path} is not a database file: make one with `semveil enrol PHOTOS --out FILE`")
    try:
        file = safe_open(path, "pt", backend="pread")
        reader = Reader(file)
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a semveil database, or is damaged ({error})") from error
    with file:
        yield reader


class Writer:
    """Gathers identities in a nameless file, which no crash can leave behind."""

    def __init__(self, captioner: str, pixels: IO[bytes]) -> None:
        self._captioner = captioner
        self._pixels = pixels
        self._checksum = Fingerprint([captioner])
        self._layout: dict[str, Any] = {}
        self.captions: dict[str, list[str]] = {}

    def add(self, name: str, references: Iterable[Reference]) -> None:
        """Append one identity."""
        number = len(self.captions)
        captions = self.captions.setdefault(name, [])
        for view, reference in enumerate(references):
            captions.append(reference.caption)
            for part in (name, *reference):
                self._checksum.add(part)
            for kind, dtype, tensor in (("image", "U8", reference.levels), ("mask", "BOOL", reference.mask)):
                start = self._pixels.tell()
                self._pixels.write(tensor.numpy().tobytes())
                place = {"dtype": dtype, "shape": tensor.shape, "data_offsets": (start, self._pixels.tell())}
                self._layout[f"{number}.{view}.{kind}"] = place

    def copy_to(self, file: IO[bytes]) -> None:
        """Write the safetensors container. The library's own writer would need every tensor in memory at once."""
        index = {
            "format_version": FORMAT_VERSION,
            "captioner": self._captioner,
            "identities": list(self.captions.items()),
            "fingerprint": str(self._checksum),
        }
        header = json.dumps({"__metadata__": {_INDEX: json.dumps(index)}, **self._layout}).encode()
        file.write(len(header).to_bytes(8, "little") + header)
        self._pixels.seek(0)
        shutil.copyfileobj(self._pixels, file)


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def _remove_partials(path: Path) -> None:
    """Delete what a killed command left. Release 0.1.0 gave such a file a random name."""
    _partial(path).unlink(missing_ok=True)
    for other in path.parent.iterdir():
        if re.fullmatch(r"\.[0-9a-f]{32}" + re.escape(path.suffix), other.name) and other.is_file():
            with other.open("rb") as file:
                start = file.read(100)
            if _INDEX.encode() in start:
                other.unlink()


@contextmanager
def editing(path: Path) -> Iterator[None]:
    """Keeps two commands from changing one database at once, which would lose the first one's work."""
    path = path.resolve()
    with naming(path):
        lock = FileLock(path.with_name(f".{path.name}.lock"), mode=OWNER_ONLY_FILE).acquire()
    with lock:
        _remove_partials(path)
        yield


@contextmanager
def writing(path: Path, captioner: str) -> Iterator[Writer]:
    """The identities added in this block replace the file in one step, if the block ends without an error."""
    path = path.resolve()
    with naming(path), tempfile.TemporaryFile(dir=path.parent) as pixels:
        yield (writer := Writer(captioner, pixels))
        with atomic(path, private=True, scratch=_partial(path)) as scratch, scratch.open("wb") as file:
            writer.copy_to(file)


def require_captioner(stored: str, chosen: str) -> None:
    """Refuse to mix the captions of two captioners."""
    if chosen != stored:
        raise ValueError(f"the database was captioned by {stored}, not {chosen}: give --captioner {stored}")


@dataclass(frozen=True)
class DatabaseFile:
    """A whole database in memory: the entries, and the captioner that wrote their captions."""

    entries: list[Entry]
    captioner: str

    @classmethod
    def read(cls, path: Path | str) -> "DatabaseFile":
        """Load a file that `enrol` or `update_database` wrote."""
        with reading(Path(path)) as reader:
            entries = []
            for name, captions in reader.captions.items():
                views = tuple(View(as_floats(one.levels), one.mask) for one in reader.references(name))
                entries.append(Entry(name, views, tuple(captions)))
        return cls(entries, reader.captioner)
