"""Parametric surfaces from which objects are assembled. The z axis points up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.interpolate import PchipInterpolator

Paint = Literal["body", "trim", "dark"]
Point = tuple[float, float, float]

_AROUND = np.linspace(0, 2 * np.pi, 25)


@dataclass(frozen=True)
class Part:
    """A surface as a grid of points [rows, columns, 3], and the paint that it carries."""

    points: np.ndarray
    paint: Paint

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> "Part":
        """The same surface, shifted along each axis."""
        return replace(self, points=self.points + np.array([x, y, z]))

    def triangles(self) -> np.ndarray:
        """Vertex indices [faces, 3] into the flattened grid, less the empty faces at poles and creases."""
        rows, columns, _ = self.points.shape
        index = np.arange(rows * columns).reshape(rows, columns)
        a = index[:-1, :-1]
        b = index[:-1, 1:]
        c = index[1:, 1:]
        d = index[1:, :-1]
        faces = np.concatenate([np.stack([a, b, c], -1), np.stack([a, c, d], -1)]).reshape(-1, 3)
        first, second, third = self.points.reshape(-1, 3)[faces.T]
        return faces[np.linalg.norm(np.cross(second - first, third - first), axis=1) > 1e-7]


def _smooth(knots: Sequence[Sequence[float]], count: int) -> np.ndarray:
    return PchipInterpolator(np.linspace(0, 1, len(knots)), np.array(knots))(np.linspace(0, 1, count))


def lathe(profile: Sequence[tuple[float, float]], paint: Paint) -> Part:
    """A smooth curve through (radius, height) knots, turned about the z axis."""
    radius, height = _smooth(profile, 4 * len(profile) - 3).T[:, :, None]
    grid = np.broadcast_arrays(radius * np.cos(_AROUND), radius * np.sin(_AROUND), height)
    return Part(np.stack(grid, -1), paint)


def block(half_size: Point, paint: Paint, roundness: float = 0.2) -> Part:
    """A superellipsoid about the origin: a box at roundness 0, an ellipsoid at 1."""

    def bend(value: np.ndarray) -> np.ndarray:
        return np.sign(value) * np.abs(value.round(9)) ** roundness

    up = np.linspace(-np.pi / 2, np.pi / 2, 25)[:, None]
    around = np.linspace(0, 2 * np.pi, 49)
    ring = bend(np.cos(up))
    grid = np.broadcast_arrays(ring * bend(np.cos(around)), ring * bend(np.sin(around)), bend(np.sin(up)))
    return Part(np.stack(grid, -1) * np.array(half_size), paint)


def tube(path: Sequence[Point], radius: float, paint: Paint, taper: float = 1.0) -> Part:
    """A closed pipe along a smooth curve through `path`; `taper` scales the radius at its far end."""
    centre = _smooth(path, 6 * len(path))
    tangent = np.gradient(centre, axis=0)
    tangent /= np.linalg.norm(tangent, axis=1, keepdims=True)
    side = np.cross(tangent, np.eye(3)[np.abs(tangent).max(0).argmin()])
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    ring = side[:, None] * np.cos(_AROUND)[:, None] + np.cross(tangent, side)[:, None] * np.sin(_AROUND)[:, None]
    wall = centre[:, None] + ring * radius * np.linspace(1, taper, len(centre))[:, None, None]
    start, end = (np.broadcast_to(centre[i], wall[:1].shape) for i in (0, -1))
    return Part(np.concatenate([start, wall[:1], wall, wall[-1:], end]), paint)
