"""A user's own class, named as `module:Class`. Only the standard library is loaded here."""

import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_ROLES = ("channel", "quantizer", "cipher", "captioner", "segmenter", "codec", "recoverer", "attack")
_ALIAS = "semveil_user_"

loaded: dict[str, type] = {}
"""Every class loaded so far, by its name. A sweep hands these to its workers."""


class _CurrentFolder:
    """The last place that an import looks, so that nothing in it hides an installed module."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        found = None if path is not None else PathFinder.find_spec(name.removeprefix(_ALIAS), [os.getcwd()])
        return importlib.util.spec_from_file_location(name, found.origin) if found and found.origin else None


def is_class_name(spec: str) -> bool:
    """Whether `spec` has the form `module:Class`."""
    module, _, name = spec.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), name))


def _import(spec: str) -> type:
    module, name = spec.split(":")
    if _CurrentFolder not in sys.meta_path:
        sys.meta_path.append(_CurrentFolder)  # type: ignore[arg-type]
    importlib.invalidate_caches()
    top = module.partition(".")[0]
    here, usual = _CurrentFolder.find_spec(top), importlib.util.find_spec(top)
    # A file here that has an installed module's name, such as models.py, is loaded under another.
    hidden = here and usual and os.path.realpath(str(here.origin)) != os.path.realpath(str(usual.origin))
    try:
        found = getattr(importlib.import_module(_ALIAS + module if hidden else module), name, None)
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"cannot load {spec}: {error}") from error
    if not isinstance(found, type):
        raise ValueError(f"cannot load {spec}: {module} has no class {name}")
    return found


def load_class(spec: str, protocol: type) -> type:
    """The class that `spec` names, in the current folder or an installed module, if it has `protocol`'s methods."""
    if not is_class_name(spec):
        raise ValueError(f"name a class as module:Class, not {spec!r}")
    found = loaded.get(spec) or _import(spec)
    members = {name: member for base in protocol.__mro__ for name, member in vars(base).items() if name[0] != "_"}
    if missing := [name for name, member in members.items() if callable(member) and not hasattr(found, name)]:
        raise ValueError(f"{spec} is not a {protocol.__name__}: it has no method {', '.join(missing)}")
    return loaded.setdefault(spec, found)


def source_hashes(settings: Mapping[str, object]) -> dict[str, str]:
    """A hash of the file behind each `module:Class` among these settings' values."""
    named = [settings.get(role) for role in _ROLES]
    values = [item for value in named for item in (value if isinstance(value, tuple) else [value])]
    names = [item for item in values if isinstance(item, str) and not item.startswith(("rt:", "cir:"))]
    specs = [name for name in names if is_class_name(name)]
    files = {spec: sys.modules[load_class(spec, object).__module__].__file__ for spec in specs}
    return {spec: hashlib.sha256(Path(file).read_bytes()).hexdigest() for spec, file in files.items() if file}
