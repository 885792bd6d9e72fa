"""A privacy database on disk: one safetensors file that only its owner can read."""

import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from sim.cache import atomic, fingerprint
from sim.database import Entry
from sim.scenes.views import View

FORMAT_VERSION = 1
MAX_IDENTITIES, MAX_REFERENCES = 10_000, 100


def name_key(name: str) -> str:
    """One spelling of a name, since systems store accents in different ways."""
    return unicodedata.normalize("NFC", name)


@dataclass(frozen=True)
class DatabaseFile:
    """The entries, and the captioner that wrote their captions."""

    entries: list[Entry]
    captioner: str

    @classmethod
    def read(cls, path: Path | str) -> "DatabaseFile":
        if not Path(path).is_file():
            raise ValueError(f"{path} is not a database file: make one with `semveil enrol PHOTOS --out FILE`")
        try:
            with safe_open(path, "pt") as file:
                index = json.loads(file.metadata()["semveil_database"])
                version = index["format_version"]
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if version == FORMAT_VERSION:
                if fingerprint(*(tensors[name] for name in sorted(tensors))) != index["fingerprint"]:
                    raise ValueError("its pictures have changed")
                entries = []
                for number, (name, captions) in enumerate(index["identities"]):
                    views = (
                        View(tensors[f"{number}.{n}.image"] / 255, tensors[f"{number}.{n}.mask"])
                        for n in range(len(captions))
                    )
                    entries.append(Entry(name, tuple(views), tuple(captions)))
                return cls(entries, index["captioner"])
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a semveil database, or is damaged ({error})") from error
        raise ValueError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}")

    def require_captioner(self, name: str) -> None:
        if name != self.captioner:
            raise ValueError(
                f"the database was captioned by {self.captioner}, not {name}: give --captioner {self.captioner}"
            )

    def write(self, path: Path) -> None:
        tensors = {}
        for number, entry in enumerate(self.entries):
            for n, view in enumerate(entry.views):
                tensors[f"{number}.{n}.image"] = (255 * view.image).round().byte().contiguous()
                tensors[f"{number}.{n}.mask"] = view.mask.contiguous().clone()
        index = {
            "format_version": FORMAT_VERSION,
            "captioner": self.captioner,
            "identities": [(entry.name, entry.captions) for entry in self.entries],
            "fingerprint": fingerprint(*(tensors[name] for name in sorted(tensors))),
        }
        with atomic(path.resolve()) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_bytes(save(tensors, {"semveil_database": json.dumps(index)}))


@contextmanager
def editing(path: Path) -> Iterator[None]:
    """Keeps two commands from changing one database at once, which would lose the first one's work."""
    with FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"), mode=0o600):
        yield
