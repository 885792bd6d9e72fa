"""Paint for objects, floors and walls. Textures are [size, size, 3] in display (sRGB) values."""

import colorsys

import numpy as np
from numpy.random import Generator

# Hue, saturation and value of red, orange, yellow, green, teal, blue, purple, pink, brown, white and black.
_PALETTE = (
    (0.0, 0.88, 0.8), (0.07, 0.9, 0.95), (0.145, 0.85, 0.93), (0.34, 0.78, 0.62), (0.49, 0.8, 0.72),
    (0.62, 0.85, 0.78), (0.77, 0.75, 0.62), (0.92, 0.52, 0.95), (0.07, 0.68, 0.42), (0.1, 0.02, 0.95),
    (0.6, 0.05, 0.13),
)  # fmt: skip
_SIZE = 128


def pink_noise(rng: Generator, size: int, slope: float) -> np.ndarray:
    """A unit-variance field [size, size] whose amplitude spectrum falls as frequency ** -slope."""
    frequency = np.hypot(np.fft.fftfreq(size)[:, None] * rng.lognormal(0, 0.4), np.fft.rfftfreq(size))
    frequency[0, 0] = np.inf
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((size, size))) * frequency**-slope)
    return field / field.std()


def colour_pair(rng: Generator) -> np.ndarray:
    """Two distinct colours [2, 3], each a shade of an everyday colour."""
    shades = np.array(_PALETTE)[rng.choice(len(_PALETTE), 2, replace=False)]
    shades += rng.uniform(-1, 1, (2, 3)) * (0.015, 0.08, 0.07)
    return np.array([colorsys.hsv_to_rgb(h % 1, *np.clip((s, v), 0, 1)) for h, s, v in shades])


def object_pattern(rng: Generator, colours: np.ndarray) -> np.ndarray:
    """The first colour, plain or marked with the second. Rows run up the object and columns around it."""
    up, around = np.mgrid[0 : 1 : _SIZE * 1j, 0 : 1 : _SIZE * 1j]
    rows = rng.integers(2, 5)
    columns = rng.integers(4, 9)
    offset = rng.uniform()
    patterns = (
        np.zeros_like(up, dtype=bool),
        np.abs(up - rng.uniform(0.3, 0.7)) < rng.uniform(0.06, 0.13),
        up < rng.uniform(0.25, 0.45),
        (up * rows + offset) % 1 < 0.3,
        (around * columns) % 1 < 0.25,
        np.hypot((up * rows + offset) % 1 - 0.5, (around * columns) % 1 - 0.5) < 0.22,
    )
    return colours[patterns[rng.integers(len(patterns))].astype(int)]


def backdrop(rng: Generator) -> np.ndarray:
    """A muted floor or wall: plaster, planks or tiles."""
    hue = rng.uniform() if rng.uniform() < 0.6 else rng.uniform(0.05, 0.14)
    colour = np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.02, 0.45), rng.uniform(0.35, 0.9)))
    cells = rng.integers(5, 14)
    row, column = np.indices((_SIZE, _SIZE)) * cells // _SIZE
    tone = rng.standard_normal((cells, cells))
    reliefs = (np.zeros(row.shape), tone[0, column], tone[row, column], 2.0 * ((row + column) % 2) - 1)
    relief = reliefs[rng.integers(len(reliefs))]
    shade = rng.uniform(0.04, 0.12) * relief + rng.uniform(0.02, 0.1) * pink_noise(rng, _SIZE, rng.uniform(0.9, 1.6))
    return np.clip(colour * (1 + shade[..., None]), 0, 1)
