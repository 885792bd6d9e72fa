"""Generated pictures with the statistics of photographs: textured "dead leaves" of every size."""

import math
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from channels.seeds import numpy_stream
from sim.data.render.textures import pink_noise
from sim.support.cache import GENERATED, Tensors
from sim.support.hashes import fingerprint
from sim.support.progress import track

NATURAL_VERSION = 1  # Raise it with any change to what is drawn.
SIZE = 256
_CANVAS = 2 * SIZE
_PER_FILE = 50
# Brightness, then the orange-blue and green-magenta axes, along which photographs vary less and less.
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-0.45, 0.75, -0.45]])


def _outline(rng: Generator, radius: float, upright: bool) -> np.ndarray:
    kind = rng.uniform()
    if kind < 0.45:
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (1, np.exp(-rng.uniform(0, 3.5)))
    else:
        angle = np.linspace(0, 2 * np.pi, 24, endpoint=False) if kind < 0.85 else np.sort(rng.uniform(0, 6.3, 5))
        rough = 1 + rng.uniform(0, 0.2) * rng.standard_normal((len(angle), 1))
        corners = np.c_[np.cos(angle), np.sin(angle) * rng.uniform(0.25, 1)] * rough
    turn = rng.integers(2) * np.pi / 2 + rng.normal(0, 0.06) if upright else rng.uniform(0, np.pi)
    return radius * corners @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])


def _leaves(rng: Generator, count: int, smallest: float) -> np.ndarray:
    """Which of `count` overlapping shapes is on top at each pixel. Radii follow a power law."""
    canvas = Image.new("I", (_CANVAS, _CANVAS))
    pen = ImageDraw.Draw(canvas)
    order = rng.uniform()
    for leaf in range(1, count):
        radius = min(smallest * (1 + rng.pareto(1.6)), _CANVAS)
        corners = _outline(rng, radius, rng.uniform() < order) + rng.uniform(0, _CANVAS, 2)
        pen.polygon(corners.ravel().tolist(), fill=leaf)
    return np.array(canvas)


def natural_image(rng: Generator) -> np.ndarray:
    """One picture, uint8 [3, SIZE, SIZE]: large regions, each smooth, grainy or cluttered in its own degree."""
    regions = int(rng.integers(6, 40))
    region = _leaves(rng, regions, rng.uniform(40, 90))
    spread = np.array([rng.uniform(0.06, 0.24), rng.uniform(0.015, 0.1), rng.uniform(0.005, 0.05)])
    field = (rng.standard_normal((regions, 3)) * spread)[region]
    for count, smallest in ((150, 18.0), (900, 5.0)):
        degrees = rng.uniform(0.2, 1.0, regions)
        cluttered = rng.uniform(size=regions) < 0.45
        strength = np.where(cluttered, degrees, 0)[region, None]
        colours = rng.laplace(0, 0.6, (count, 3)) * spread * (1, 0.5, 0.5)
        field += strength * colours[_leaves(rng, count, smallest * rng.uniform(0.7, 1.5))]
    field = field.reshape(SIZE, 2, SIZE, 2, 3).mean((1, 3))
    region = region[::2, ::2]
    for slope, most in ((rng.uniform(1.6, 2.4), 0.1), (rng.uniform(0.7, 1.3), 0.08)):
        tint = np.c_[np.ones(regions), rng.normal(0, (0.25, 0.1), (regions, 2))]
        field += (most * rng.uniform(size=(regions, 1)) ** 2 * tint)[region] * pink_noise(rng, SIZE, slope)[..., None]
    blur = rng.exponential(0.5)
    field = gaussian_filter(field, (blur, blur, 0)) + rng.normal((0.45, 0.03, 0), (0.09, 0.04, 0.02))
    return (255 * (field @ _OPPONENTS).clip(0, 1)).round().astype(np.uint8).transpose(2, 0, 1)


def _generate(owner: str, part: int, seed: int) -> Tensors:
    rng = numpy_stream(seed, "natural", owner, part)
    return {"images": torch.from_numpy(np.stack([natural_image(rng) for _ in range(_PER_FILE)]))}


def natural_images(owner: str, count: int, seed: int) -> torch.Tensor:
    """`count` pictures, uint8 [count, 3, SIZE, SIZE], generated or read from the cache. Owners share none."""
    parts = [
        GENERATED.tensors(
            "natural", fingerprint(NATURAL_VERSION, owner, part, seed), partial(_generate, owner, part, seed)
        )
        for part in track(range(math.ceil(count / _PER_FILE)), "Generating pictures")
    ]
    return torch.cat([part["images"] for part in parts])[:count]
