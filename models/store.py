"""A folder of trained weights: half-precision safetensors, and a manifest of their hashes and origins."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors.torch import load
from torch import nn

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent / "weights"

ModuleT = TypeVar("ModuleT", bound=nn.Module)


def _stored_name(name: str) -> str:
    """A tensor's name in a file. It leaves out what sentence-transformers calls its network, which has changed."""
    return re.sub(r"^sentences\.0\.\w+\.", "sentences.0.model.", name)


def trainable_state(module: nn.Module) -> dict[str, torch.Tensor]:
    """What training changes in `module`: its state without the frozen parameters of pretrained models."""
    frozen = {
        name for name, parameter in module.named_parameters(remove_duplicate=False) if not parameter.requires_grad
    }
    return {_stored_name(name): tensor for name, tensor in module.state_dict().items() if name not in frozen}


def load_trainable_state(module: ModuleT, state: dict[str, torch.Tensor]) -> ModuleT:
    """The inverse of `trainable_state`. Nothing may be missing, so nothing is ever left at random."""
    stored = {_stored_name(name): tensor for name, tensor in state.items()}
    targets = trainable_state(module)
    if {name: item.shape for name, item in targets.items()} != {name: item.shape for name, item in stored.items()}:
        raise ValueError(f"the weights do not fit {type(module).__name__}: remake them with `python -m sim train`")
    for name, target in targets.items():
        target.copy_(stored[name])
    return module


@dataclass(frozen=True)
class WeightStore:
    """Reads a folder of weights; by default, those that ship in the package."""

    folder: Path = SHIPPED
    contents: dict[str, bytes] = field(default_factory=dict, repr=False)

    def packed(self) -> "WeightStore":
        """A store that holds the files themselves, for a machine that cannot see the folder."""
        paths = [self.folder / MANIFEST, *map(self.path, self.entries())]
        return WeightStore(self.folder, {path.name: self._read(path) for path in paths})

    def _read(self, path: Path) -> bytes:
        try:
            return self.contents.get(path.name) or path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise self.fault(path, "is missing") from None

    def entries(self) -> dict[str, dict[str, Any]]:
        """Each file's record: `sha256`, and the `command`, `seed` and hashed `needs` that made it."""
        path = self.folder / MANIFEST
        content = self._read(path)
        try:
            manifest = json.loads(content)
            version = manifest["format_version"]
            files = manifest["files"]
            files = {  # Rebuilding each entry fails if a field is missing or of the wrong kind.
                name: {**entry, "sha256": entry["sha256"], "needs": {**entry["needs"]}} for name, entry in files.items()
            }
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.fault(path, "is corrupt") from None
        if version != FORMAT_VERSION:
            raise ValueError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}")
        return files

    def path(self, name: str) -> Path:
        """Where the weights `name` lie, whether or not they exist."""
        return self.folder / f"{name}.safetensors"

    def sha256(self, name: str) -> str:
        """The hash that the manifest records for `name`."""
        entries = self.entries()
        if name not in entries:
            raise self.fault(self.path(name), "is missing")
        return entries[name]["sha256"]

    def hashes(self) -> dict[str, str]:
        """The SHA-256 that the manifest records for each name, in hexadecimal."""
        return {name: entry["sha256"] for name, entry in self.entries().items()}

    def tensors(self, name: str) -> dict[str, torch.Tensor]:
        """The tensors of one file, checked against its hash."""
        expected = self.sha256(name)
        path = self.path(name)
        content = self._read(path)
        if hashlib.sha256(content).hexdigest() != expected:
            raise self.fault(path, "is corrupt (its hash differs from the manifest's)")
        return load(content)

    def load(self, name: str, module: ModuleT) -> ModuleT:
        """`module` with the weights `name`, ready for inference."""
        return load_trainable_state(module, self.tensors(name)).eval()

    def fault(self, path: Path, problem: str) -> ValueError:
        """The error for a file with this problem, with its remedy."""
        remedy = "reinstall semveil" if self.folder == SHIPPED else f"run `python -m sim train --out {self.folder}`"
        return ValueError(f"the weights file {path} {problem}: {remedy}")


def open_weights(folder: Path | None) -> WeightStore:
    """The weights in `folder`, or the shipped ones, with every file checked before any long work starts."""
    store = WeightStore(folder or SHIPPED)
    hashes = store.hashes()
    for name, entry in store.entries().items():
        store.tensors(name)
        # An Eve who was trained against an earlier encoder would look weaker than she is.
        for need, sha256 in entry["needs"].items():
            if hashes.get(need, sha256) != sha256:
                raise store.fault(store.path(name), f"was trained against another {need}")
    return store
