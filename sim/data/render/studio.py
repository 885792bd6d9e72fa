"""Mitsuba renders of one object, with exact masks."""

from collections.abc import Sequence
from typing import Any

import mitsuba as mi
import numpy as np
from numpy.random import Generator

from sim.data.render import textures
from sim.data.render.categories import CATEGORIES
from sim.data.render.shapes import Part

FILL_RANGE = (0.10, 0.40)
GAMMA = 2.2
_SAMPLES = 16
_DISTANCE = 4.0  # In radii of the object's bounding sphere, as are all lengths here.
_DARK = np.full((1, 1, 3), 0.16)


def direction(azimuth_deg: float, elevation_deg: float) -> np.ndarray:
    """The unit vector at these angles."""
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    return np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])


def _bitmap(texture: np.ndarray) -> dict[str, Any]:
    side = max(2, len(texture))
    linear = np.broadcast_to(texture**GAMMA, (side, side, 3)).astype(np.float32)
    return {"type": "bitmap", "bitmap": mi.Bitmap(linear), "raw": True}


def _matte(texture: np.ndarray) -> dict[str, Any]:
    return {"type": "twosided", "bsdf": {"type": "diffuse", "reflectance": _bitmap(texture)}}


def _mesh(part: Part, points: np.ndarray, texture: np.ndarray) -> Any:
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(_matte(texture))
    faces = part.triangles()
    vertices = points.reshape(-1, 3)
    mesh = mi.Mesh(
        "part", len(vertices), len(faces), props=properties, has_vertex_normals=True, has_vertex_texcoords=True
    )
    height = vertices[:, 2]
    around = np.broadcast_to(np.linspace(0, 1, points.shape[1]), points.shape[:2]).ravel()
    parameters = mi.traverse(mesh)
    parameters["vertex_positions"] = vertices.astype(np.float32).ravel()
    parameters["faces"] = faces.astype(np.uint32).ravel()
    up = 0.01 + 0.98 * (height - height.min()) / np.ptp(height)
    parameters["vertex_texcoords"] = np.stack([around, up], -1).astype(np.float32).ravel()
    parameters.update()
    return mesh


def start_mitsuba() -> None:
    """Call this before making any Mitsuba object."""
    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)  # Poles leave unused vertices, which Mitsuba warns of.


def bounding_sphere(cloud: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and radius of a sphere around points [count, 3]."""
    centre = (cloud.min(0) + cloud.max(0)) / 2
    return centre, np.linalg.norm(cloud - centre, axis=1).max()


class Studio:
    """Photographs Mitsuba meshes that stand z up in the unit sphere. `cloud` [count, 3] holds their vertices."""

    def __init__(self, meshes: Sequence[Any], cloud: np.ndarray) -> None:
        self._cloud = cloud
        self._meshes = {f"part{index}": mesh for index, mesh in enumerate(meshes)}
        self._alone = mi.load_dict({"type": "scene", "integrator": {"type": "depth"}, **self._meshes})

    def photograph(self, towards: np.ndarray, size: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The view from unit vector `towards` in a fresh room: uint8 [size, size, 3], and its mask.

        The mask holds every pixel in which any of the render's samples met the object.
        """
        camera = self._frame(towards, size, rng)
        scene = mi.load_dict({"type": "scene", **self._meshes, **self._room(towards, rng)})
        integrator = mi.load_dict({"type": "direct", "emitter_samples": 1, "bsdf_samples": 1})
        linear = np.array(mi.render(scene, sensor=camera, integrator=integrator))
        return (255 * linear.clip(0, 1) ** (1 / GAMMA)).round().astype(np.uint8), self._silhouette(camera)

    def _silhouette(self, camera: Any) -> np.ndarray:
        return np.array(mi.render(self._alone, sensor=camera))[..., 0] > 0

    def _frame(self, towards: np.ndarray, size: int, rng: Generator) -> Any:
        """A camera zoomed so that the object fills a random share of the frame, from `FILL_RANGE`."""
        pose = mi.ScalarTransform4f().look_at(_DISTANCE * towards, rng.uniform(-0.08, 0.08, 3), [0, 0, 1])
        local = np.c_[self._cloud, np.ones(len(self._cloud))] @ np.array(pose.inverse().matrix).T
        tightest = 1.03 * np.abs(local[:, :2] / local[:, 2:3]).max()

        def camera(half_width: float, pixels: int, samples: int) -> Any:
            film = {"type": "hdrfilm", "width": pixels, "height": pixels, "rfilter": {"type": "box"}}
            sampler = {"type": "multijitter", "sample_count": samples}
            fov = float(2 * np.degrees(np.arctan(half_width)))
            return mi.load_dict({"type": "perspective", "fov": fov, "to_world": pose, "film": film, "sampler": sampler})

        fullest = self._silhouette(camera(tightest, 64, 1)).mean()
        low, high = FILL_RANGE
        return camera(tightest * self._widening(fullest, rng.uniform(low + 0.04, high - 0.08)), size, _SAMPLES)

    def _widening(self, fullest: float, fill: float) -> float:
        """The frame's width over that of the tightest one, which the object fills to `fullest`. Nothing is cropped."""
        return np.sqrt(max(fullest / fill, 1))

    def _room(self, towards: np.ndarray, rng: Generator) -> dict[str, Any]:
        azimuth = np.degrees(np.arctan2(towards[1], towards[0]))
        place = mi.ScalarTransform4f()
        floor = place.translate([0, 0, self._cloud[:, 2].min()]).rotate([0, 0, 1], rng.uniform(0, 360)).scale(6)
        behind = direction(azimuth + 180 + rng.uniform(-25, 25), 0)
        wall = place.look_at(rng.uniform(1.8, 3.2) * behind, [0, 0, 0], [0, 0, 1]).scale([6, 3, 1])
        sun = direction(azimuth + rng.uniform(-60, 60), rng.uniform(25, 65))
        warmth = 1 + rng.uniform(-0.1, 0.1) * np.array([1, 0, -1])
        sunlight = {"type": "rgb", "value": (rng.uniform(1.2, 2.0) * warmth).tolist()}
        # Wall and sky shine, but are left to the surfaces' own samples, which keeps open surfaces free of grain.
        glow = {"type": "area", "radiance": _bitmap(textures.backdrop(rng)), "sampling_weight": 1e-4}
        return {
            "floor": {"type": "rectangle", "to_world": floor, "bsdf": _matte(textures.backdrop(rng))},
            "wall": {"type": "rectangle", "to_world": wall, "emitter": glow},
            "sun": {"type": "directional", "direction": (-sun).tolist(), "irradiance": sunlight},
            "sky": {"type": "constant", "radiance": rng.uniform(0.65, 0.9), "sampling_weight": 1e-4},
        }


class Specimen(Studio):
    """One procedural identity: a shape, two colours and a pattern."""

    def __init__(self, category: int, rng: Generator) -> None:
        start_mitsuba()
        parts = CATEGORIES[category](rng)
        colours = textures.colour_pair(rng)
        paints = {"body": textures.object_pattern(rng, colours), "trim": colours[1][None, None], "dark": _DARK}
        cloud = np.concatenate([part.points.reshape(-1, 3) for part in parts])
        centre, radius = bounding_sphere(cloud)
        meshes = [_mesh(part, (part.points - centre) / radius, paints[part.paint]) for part in parts]
        super().__init__(meshes, (cloud - centre) / radius)

    def _widening(self, fullest: float, fill: float) -> float:
        """A slender object is cropped, so that it still reaches `FILL_RANGE`."""
        return np.sqrt(fullest / max(min(fill, fullest), FILL_RANGE[0] + 0.01))
