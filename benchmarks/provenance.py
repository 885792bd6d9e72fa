"""What a run's results depend on: settings, inputs, code, weights and libraries."""

import dataclasses
import glob
import hashlib
import os
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.settings import Settings
from channels import plugins
from models.store import MANIFEST, SHIPPED
from sim.cache import fingerprint
from sim.command import torch_device
from sim.records import file_sha256, plain

_UNRECORDED = ("out", "overwrite", "scheduler")
_PACKAGES = ("benchmarks", "channels", "keygen", "models", "sim")
_LIBRARIES = {
    "semveil",
    "sionna-no-rt",
    "sionna-rt",
    "tensorflow",
    "torch",
    "transformers",
    "diffusers",
    "mitsuba",
    "numpy",
}


def recorded_settings(settings: Settings) -> dict[str, Any]:
    """The settings that decide the results, with the device that `auto` stands for."""
    chosen = {name: value for name, value in dataclasses.asdict(settings).items() if name not in _UNRECORDED}
    return plain(chosen | {"device": torch_device(settings.device)})


def input_hashes(settings: Settings) -> dict[str, str]:
    """A hash of the content and layout of each file, folder or class that the settings name."""
    hashes = plugins.source_hashes(vars(settings))
    for name, place in vars(settings).items():
        if isinstance(place, Path) and name != "out":
            found = sorted(glob.iglob("**", root_dir=place, recursive=True)) if place.is_dir() else ["."]
            digest = hashlib.sha256()
            for path in (place / entry for entry in found):
                if path.is_file() and not (
                    settings.out and path.resolve().is_relative_to(settings.out.resolve()) and place.is_dir()
                ):
                    digest.update(os.fsencode(path.relative_to(place)))
                    digest.update(bytes.fromhex(file_sha256(path)))
            hashes[name] = digest.hexdigest()
    return hashes


def versions() -> dict[str, str]:
    installed = {(item.name or "").lower().replace("_", "-"): item for item in metadata.distributions()}
    found = {name: installed[name].version for name in sorted(_LIBRARIES & installed.keys())}
    return {"python": platform.python_version(), **found}


def code_hash() -> str:
    """A hash of semveil's source and of its shipped weights."""
    ours = sorted(path for name in _PACKAGES for path in (Path(__file__).parents[1] / name).rglob("*.py"))
    return fingerprint(*(path.read_bytes() for path in (*ours, SHIPPED / MANIFEST)))
