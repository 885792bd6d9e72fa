"""What a run's results depend on: settings, inputs, code, weights and libraries."""

import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.settings import Settings
from models.store import MANIFEST, SHIPPED
from sim.blocks.inputs import input_hashes
from sim.support.command import torch_device
from sim.support.flags import flag_values
from sim.support.hashes import fingerprint
from sim.support.sources import OUR_PACKAGES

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


def recorded_settings(settings: Settings, files: Mapping[str, list[Path]]) -> dict[str, Any]:
    """All that decides the results: the flags, the device that `auto` stands for, and a hash of the input `files`."""
    hashes = input_hashes(vars(settings), files)
    return flag_values(settings) | {"device": str(torch_device(settings.device)), "input_sha256": hashes}


def versions() -> dict[str, str]:
    """Those of Python and of the libraries that compute results."""
    installed = {(item.name or "").lower().replace("_", "-"): item for item in metadata.distributions()}
    found = {name: installed[name].version for name in sorted(_LIBRARIES & installed.keys())}
    return {"python": platform.python_version(), **found}


def code_hash() -> str:
    """A hash of semveil's source and of its shipped weights."""
    ours = sorted(path for package in OUR_PACKAGES for path in package.rglob("*.py"))
    return fingerprint(*(path.read_bytes() for path in (*ours, SHIPPED / MANIFEST)))
