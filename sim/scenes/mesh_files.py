"""Reading OBJ and GLB files as painted triangles."""

import io
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import trimesh
from PIL import EpsImagePlugin, Image

from sim.scenes.pixels import MAX_PIXELS
from sim.scenes.render import GAMMA

MAX_BYTES = 128_000_000
MAX_TRIANGLES = 1_000_000
_TEXTURE_SIDE = 1024
_GREY = 0.3
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_texture_basisu"}
_TEXTURE_OPTION = re.compile(r"-(\w+)((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?){1,3}|\s+\w+)\s+")
_NEUTRAL_OPTIONS = {"s": (1, 1), "o": (0, 0), "t": (0, 0), "mm": (0, 1)}  # Those that would move or tint the texture.
_Y_UP_TO_Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])

EpsImagePlugin.gs_binary = False  # Pillow would hand a PostScript texture to Ghostscript, which runs it.


@dataclass(frozen=True)
class Surface:
    """Triangles [count, 3 corners, 3] of one material, z up. Colours are linear.

    `paint` gives each corner a colour, or, with a `texture` [height, width, 3], a place in it from the top left.
    """

    triangles: np.ndarray
    paint: np.ndarray
    texture: np.ndarray | None


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_BYTES:,} bytes")
    return path.read_bytes()


def _without_options(name: str) -> str:
    """The file in a material's `map_Kd` line, which trimesh hands over with the options before it."""
    while option := _TEXTURE_OPTION.match(name):
        neutral = _NEUTRAL_OPTIONS.get(option[1], ())
        if any(float(value) != usual for value, usual in zip(option[2].split(), neutral, strict=False)):
            raise ValueError(f"its texture option {option[0].strip()} is not applied: bake it into the mesh")
        name = name[option.end() :]
    return name


class _Assets:
    """Gives trimesh the files that a mesh names, from inside `root` only. It keeps the errors, which trimesh hides."""

    def __init__(self, folder: Path, root: Path) -> None:
        self._folder, self._root = folder, os.path.abspath(root)
        self.errors: list[Exception] = []

    def get(self, name: str) -> bytes:
        try:
            path = Path(os.path.abspath(self._folder / _without_options(name).replace("\\", "/")))
            if not path.is_relative_to(self._root) or not path.is_file():
                raise ValueError(f"it needs {name}, which is not a file inside {self._root}")
            if path.suffix.lower() not in (".mtl", ".bin"):
                Image.open(path).close()
            return _read(path)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            self.errors.append(error)
            raise

    __getitem__ = get


def _check_glb(content: bytes) -> None:
    """trimesh allocates whatever the header declares, and reads compressed data as zeros."""
    if not content.startswith(b"glTF"):
        raise ValueError("it is not a GLB file")
    header = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    if compressions := _COMPRESSIONS.intersection(header.get("extensionsRequired", [])):
        raise ValueError(f"it uses {min(compressions)}: export it without compression")
    if sum(abs(accessor["count"]) for accessor in header.get("accessors", [])) > MAX_BYTES // 4:
        raise ValueError(f"it declares more data than the limit of {MAX_BYTES:,} bytes")


def _texture(picture: Image.Image) -> np.ndarray:
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError(f"a texture has more than {MAX_PIXELS:,} pixels")
    size = [min(max(side, 2), _TEXTURE_SIDE) for side in picture.size]
    if picture.mode.startswith("I;16"):  # Converting would clip it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return (np.asarray(picture.convert("RGB").resize((size[0], size[1])), np.float32) / 255) ** GAMMA


def _paint(mesh: Any, gltf: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """Each vertex's paint, and the texture. glTF's colours are linear and tint its textures; OBJ's do neither."""
    visual, picture, colours = mesh.visual, None, np.full(3, _GREY)
    if visual.kind == "vertex":
        colours = (visual.vertex_colors[:, :3] / 255) ** (1 if gltf else GAMMA)
    elif visual.kind == "texture" and gltf:
        picture, factor = visual.material.baseColorTexture, visual.material.baseColorFactor
        colours = np.ones(3) if factor is None else factor[:3] / 255
        if picture is None and "color" in visual.vertex_attributes:
            colours = colours * trimesh.visual.color.to_float(visual.vertex_attributes["color"])[:, :3]
    elif visual.kind == "texture":
        picture, colours = visual.material.image, (visual.material.diffuse[:3] / 255) ** GAMMA
    if picture is None or visual.uv is None:
        return np.broadcast_to(colours, mesh.vertices.shape), None
    return visual.uv[:, :2] * [1, -1] + [0, 1], _texture(picture) * (np.float32(colours) if gltf else 1)


def _surfaces(path: Path, root: Path) -> list[Surface]:
    content, assets, gltf = _read(path), _Assets(path.parent, root), path.suffix.lower() == ".glb"
    if gltf:
        _check_glb(content)
    scene = trimesh.load_scene(io.BytesIO(content), "glb" if gltf else "obj", cast(Any, assets), process=False)
    if assets.errors:
        raise assets.errors[0]
    placed = [
        (mesh, [_Y_UP_TO_Z_UP @ scene.graph[node][0] for node in scene.graph.geometry_nodes[name]])
        for name, mesh in scene.geometry.items()
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces) and name in scene.graph.geometry_nodes
    ]
    if sum(len(mesh.faces) * len(poses) for mesh, poses in placed) > MAX_TRIANGLES:
        raise ValueError(f"it has more than the limit of {MAX_TRIANGLES:,} triangles")
    surfaces = []
    for mesh, poses in placed:
        paint, texture = _paint(mesh, gltf)
        triangles = np.concatenate([(mesh.vertices @ pose[:3, :3].T + pose[:3, 3])[mesh.faces] for pose in poses])
        if not (np.isfinite(triangles).all() and np.isfinite(paint).all()):
            raise ValueError("some of its coordinates are not finite")
        surfaces.append(Surface(triangles, np.tile(paint[mesh.faces], (len(poses), 1, 1)), texture))
    if not any(trimesh.triangles.cross(surface.triangles).any() for surface in surfaces):
        raise ValueError("it has no faces with any area")
    return surfaces


def read_mesh(path: Path, root: Path) -> list[Surface]:
    """A y-up OBJ or GLB file, whose materials and textures lie inside the folder `root`."""
    try:
        return _surfaces(path, root)
    except Exception as error:  # trimesh fails on a damaged file with errors of every kind.
        raise ValueError(f"cannot read the mesh {path}: {str(error) or type(error).__name__}") from error
