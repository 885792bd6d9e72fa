"""The files behind a name on the command line, so that a change to any of them is noticed."""

import ast
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from channels.names import RAY_TRACED_PREFIX, stored_file
from channels.plugins import is_class_name, load_class

OUR_PACKAGES = tuple(Path(__file__).parents[2] / name for name in ("benchmarks", "channels", "keygen", "models", "sim"))
_INSTALLED = tuple(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib"))


def _reached(start: Path, neighbours: Callable[[Path], Iterable[Path]]) -> list[Path]:
    found = [start.resolve()]
    for path in found:
        found += sorted({other.resolve() for other in neighbours(path) if other.is_file()} - set(found))
    return found


def _scene_parts(scene: Path) -> Iterator[Path]:
    """The meshes, textures and further scenes that a Mitsuba file names."""
    if scene.suffix.lower() == ".xml":
        for value in re.findall(
            r"""(?:value|filename)\s*=\s*["']([^"'\n]{1,200})""", scene.read_text("utf-8", "replace")
        ):
            yield scene.parent / value


def _imported_files(source: Path, roots: list[Path]) -> Iterator[Path]:
    """Where the modules that `source` imports could lie, those imported inside functions included."""
    for node in ast.walk(ast.parse(source.read_bytes())) if source.suffix == ".py" else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or ""
            level = getattr(node, "level", 0)
            for alias in node.names:
                for place in [source.parents[level - 1]] if level else roots:
                    for part in filter(None, f"{package}.{alias.name}".split(".")):
                        place /= part
                        yield from (place / "__init__.py", place.with_name(f"{part}.py"))


def _class_files(spec: str) -> list[Path]:
    """A class's module, and all that it imports from the user's own folders or from its own package."""
    module = sys.modules[load_class(spec, object).__module__]
    if not module.__file__:
        return []
    source = Path(module.__file__).resolve()
    depth = module.__name__.count(".")
    top = source.parents[depth + 1 if source.name == "__init__.py" else depth]
    package = top / source.relative_to(top).parts[0]
    roots = [top, Path.cwd(), *map(Path, sys.path)]

    def is_users(path: Path) -> bool:
        return path.is_relative_to(package) or not any(map(path.resolve().is_relative_to, (*_INSTALLED, *OUR_PACKAGES)))

    return _reached(source, lambda path: filter(is_users, filter(Path.is_file, _imported_files(path, roots))))


def source_files(name: str) -> list[Path]:
    """The files behind a `module:Class`, a ray-traced scene or stored paths. Any other name has none."""
    if stored := stored_file(name):
        return [stored]
    if name.startswith(RAY_TRACED_PREFIX):
        scene = Path(name.removeprefix(RAY_TRACED_PREFIX))
        return _reached(scene, _scene_parts) if scene.is_file() else []
    return _class_files(name) if is_class_name(name) else []
