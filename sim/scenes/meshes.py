"""Renders of a folder of meshes, one identity for each: DIR/<name>.glb, or ShapeNet's DIR/<synset>/<id>/..."""

import glob
import os
import re
import zlib
from collections.abc import Iterable
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import mitsuba as mi
import numpy as np
import torch
import trimesh

from channels.seeds import numpy_stream
from sim.progress import track
from sim.scenes.files import natural_order
from sim.scenes.mesh_files import Surface, read_mesh
from sim.scenes.render import Studio, bounding_sphere, start_mitsuba
from sim.scenes.rendered import RENDER_VERSION, Split, pose
from sim.scenes.views import Subject, View
from sim.support.cache import PERSONAL, Tensors
from sim.support.hashes import fingerprint

_SKIN = 2e-4  # ShapeNet paints a sheet's two sides as coincident faces. Each moves this far forwards, to be in front.


def find_meshes(folder: Path) -> dict[str, Path]:
    """The meshes under `folder` by identity. Its subfolders take turns, so that any first few cover the categories."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    entries = map(Path, glob.iglob("**/*", root_dir=folder, recursive=True))
    files = [path for path in entries if path.suffix.lower() in (".obj", ".glb") and (folder / path).is_file()]
    if not files:
        raise ValueError(f"{folder} holds no .obj or .glb files")
    categories = groupby(sorted(files, key=natural_order), lambda path: path.parts[0])
    found: dict[str, Path] = {}
    for turn in zip_longest(*(list(paths) for _, paths in categories)):
        for path in filter(None, turn):
            name = re.sub("(/models)?/model(_normalized)?$", "", path.with_suffix("").as_posix()).replace("/", "-")
            if name in found:
                raise ValueError(f"{found[name]} and {folder / path} would both be the identity {name}: keep one")
            found[name] = folder / path
    return found


def check_meshes(paths: Iterable[Path], root: Path) -> None:
    """Name every mesh that cannot be read, before hours go into rendering the others."""
    faults = []
    for path in track(list(paths), "Checking meshes"):
        try:
            read_mesh(path, root)
        except ValueError as error:
            faults.append(str(error))
    if faults:
        raise ValueError("; ".join(faults))


def _mesh(surface: Surface, triangles: np.ndarray) -> Any:
    textured = surface.texture is not None
    colour: dict[str, Any] = {"type": "mesh_attribute", "name": "vertex_color"}
    if surface.texture is not None:
        colour = {"type": "bitmap", "bitmap": mi.Bitmap(surface.texture), "raw": True}
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict({"type": "twosided", "bsdf": {"type": "diffuse", "reflectance": colour}})
    mesh = mi.Mesh("part", 3 * len(triangles), len(triangles), props=properties, has_vertex_texcoords=textured)
    paint = surface.paint.astype(np.float32).ravel()
    if not textured:
        mesh.add_attribute("vertex_color", 3, paint)
    normals = trimesh.util.unitize(trimesh.triangles.cross(triangles))
    parameters = mi.traverse(mesh)
    parameters["vertex_positions"] = (triangles + _SKIN * normals[:, None]).astype(np.float32).ravel()
    parameters["faces"] = np.arange(3 * len(triangles), dtype=np.uint32)
    if textured:
        parameters["vertex_texcoords"] = paint
    parameters.update()
    return mesh


def _studio(surfaces: list[Surface]) -> Studio:
    start_mitsuba()
    cloud = np.concatenate([surface.triangles.reshape(-1, 3) for surface in surfaces])
    centre, radius = bounding_sphere(cloud)
    meshes = [_mesh(surface, (surface.triangles - centre) / radius) for surface in surfaces]
    return Studio(meshes, (cloud - centre) / radius - [0, 0, 2 * _SKIN])  # The floor stays under a flat object.


def mesh_subject(name: str, path: Path, root: Path, split: Split, views: int, size: int, seed: int) -> Subject:
    """One mesh in the poses and rooms of procedural objects, rendered or read from the cache.

    Its views follow from its name, so they stay the same when other meshes come and go.
    """
    surfaces, index = read_mesh(path, root), zlib.crc32(os.fsencode(name))

    def render() -> Tensors:
        studio = _studio(surfaces)
        shots = [
            studio.photograph(pose(split, index, view, seed), size, numpy_stream(seed, "room", split, index, view))
            for view in range(views)
        ]
        images, masks = (torch.from_numpy(np.stack(column)) for column in zip(*shots, strict=True))
        if not masks.any((1, 2)).all():
            raise ValueError(f"the mesh {path} is too thin to be seen in every view at {size} px")
        return {"images": images.permute(0, 3, 1, 2), "masks": masks}

    arrays = (torch.tensor(array) for surface in surfaces for array in vars(surface).values() if array is not None)
    shots = PERSONAL.tensors("renders", fingerprint(RENDER_VERSION, split, index, views, size, seed, *arrays), render)
    return Subject(name, tuple(map(View, shots["images"] / 255, shots["masks"])))
