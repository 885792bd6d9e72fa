"""A user's own class, named as `module:Class`. Only the standard library is loaded here."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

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
    here = _CurrentFolder.find_spec(top)
    usual = importlib.util.find_spec(top)
    # A file here that has an installed module's name, such as models.py, is loaded under another.
    hidden = here and usual and os.path.realpath(str(here.origin)) != os.path.realpath(str(usual.origin))
    try:
        found = getattr(importlib.import_module(_ALIAS + module if hidden else module), name, None)
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"cannot load {spec}: {error}") from error
    if not isinstance(found, type):
        raise ValueError(f"cannot load {spec}: {module} has no class {name}")
    return found


def require_protocol(kind: object, protocol: type, name: str | None = None) -> type:
    """`kind`, if it is a class with all of `protocol`'s methods. Errors call it `name`."""
    if not isinstance(kind, type):
        raise ValueError(f"give the class of your {protocol.__name__}, not a {type(kind).__name__} that it made")
    members = {key: member for base in protocol.__mro__ for key, member in vars(base).items() if key[0] != "_"}
    # A class that derives from its protocol inherits empty methods, which count as missing.
    methods = (key for key, member in members.items() if callable(member))
    if missing := [key for key in methods if getattr(kind, key, members[key]) is members[key]]:
        raise ValueError(f"{name or kind.__name__} is not a {protocol.__name__}: it has no method {', '.join(missing)}")
    return kind


def load_class(spec: str, protocol: type) -> type:
    """The class that `spec` names, in the current folder or an installed module, if it has `protocol`'s methods."""
    if not is_class_name(spec):
        raise ValueError(f"name a class as module:Class, not {spec!r}")
    return loaded.setdefault(spec, require_protocol(loaded.get(spec) or _import(spec), protocol, spec))
