"""A hash of all that a command's flags point at: photos, files, users' modules, scenes and models."""

import os
from collections.abc import Mapping
from pathlib import Path

from channels.plugins import is_class_name
from models.hub import revision
from models.store import MANIFEST, open_weights
from sim.blocks.choices import OUR_RECOVERER
from sim.data.folder import all_photos
from sim.support.hashes import file_sha256, fingerprint
from sim.support.sources import source_files

_MODEL_FLAGS = ("captioner", "segmenter", "recoverer", "lpips")
_NAMING_FLAGS = ("channel", "scheme", "quantizer", "cipher", "codec", "attack", *_MODEL_FLAGS)


def model_revisions(names: Mapping[str, str]) -> dict[str, str]:
    """The revision of each hub model or folder among `names`, which are by role."""
    models = {part for name in names.values() for part in name.split(", prompted by ")}
    return {name: revision(name) for name in sorted(models) if "/" in name or Path(name).is_dir()}


def input_files(flags: Mapping[str, object]) -> dict[str, list[Path]]:
    """The files that each flag, or each name given to one, stands for."""
    files = {}
    for flag, value in flags.items():
        if flag == "weights" and isinstance(value, Path):
            files[flag] = [open_weights(value).folder / MANIFEST]  # It holds the hashes of the others.
        elif flag != "out" and isinstance(value, Path):
            paths = [path for photo in all_photos(value) for path in photo.files] if flag == "data" else [value]
            files[flag] = list(dict.fromkeys(paths))
        elif flag == "more_files" and isinstance(value, tuple):
            files[flag] = list(value)
        elif flag in _NAMING_FLAGS:
            names = value if isinstance(value, tuple) else (value,)
            files |= {name: found for name in names if isinstance(name, str) and (found := source_files(name))}
    return files


def input_hashes(flags: Mapping[str, object], files: Mapping[str, list[Path]]) -> dict[str, str]:
    """A hash for each entry of `files`, and the revision of each model that the flags name."""
    hashes = {}
    for name, paths in files.items():
        layout = [os.path.relpath(path, str(flags[name])) for path in paths] if name == "data" else []
        hashes[name] = fingerprint(layout, *map(file_sha256, paths))
    named = {flag: str(flags[flag]) for flag in _MODEL_FLAGS if flags.get(flag) not in (None, OUR_RECOVERER)}
    return hashes | model_revisions({flag: name for flag, name in named.items() if not is_class_name(name)})
