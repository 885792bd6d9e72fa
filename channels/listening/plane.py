"""Eve's best places in the isotropic field, which lies in a plane. Distances are in wavelengths."""

import math
from functools import cache, lru_cache

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import j0, j1, jv

from channels.listening.search import rung_below

_RIDGE = 1e-11
_ALL = 1 - 1e-6
_STARTS = 320
_FIRST_STEPS = 60
_FINALISTS = 8
_LAST_STEPS = 400
_SEARCH_MARGIN = 2.0  # A search may miss her best places, so what it predicts counts double against what it leaves.


def explained_share(places: np.ndarray) -> float:
    """The share of the scattered power that noiseless antennas at `places` [antennas, 2] around one end predict."""
    return 1 - math.exp(_log_left(places)[0])


def _log_left(places: np.ndarray) -> tuple[float, np.ndarray]:
    """The logarithm of the share that they leave, and its gradient."""
    points = np.vstack([np.zeros(2), places])
    apart = points[:, None] - points
    distances = np.linalg.norm(apart, axis=-1)
    correlation = j0(2 * np.pi * distances)
    weights = np.linalg.solve(correlation[1:, 1:] + _RIDGE * np.eye(len(places)), correlation[0, 1:])
    left = max(1 - correlation[0, 1:] @ weights, 1e-12)
    error = np.concatenate([[1], -weights])
    pull = -4 * np.pi * j1(2 * np.pi * distances) * np.outer(error, error) / np.maximum(distances, 1e-12)
    return math.log(left), (pull[..., None] * apart).sum(1)[1:] / left


def from_polar(radii: np.ndarray | float, angles: np.ndarray) -> np.ndarray:
    """Places [..., 2] from radii, and angles in radians."""
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1)


def best_ring(guard_wavelengths: float, antennas: int, noise_share: float = 0.0) -> np.ndarray:
    """[antennas, 2]: the even ring that predicts most, if each antenna has this much noise beside the field."""
    radii = guard_wavelengths + np.linspace(0, 2, 1001)
    phases = 2 * np.pi * radii
    orders = antennas * np.arange(1, (phases[-1] + 20) // antennas + 2)[:, None]
    disturbance = 1 - j0(phases) ** 2 if antennas == 1 else 2 * (jv(orders, phases) ** 2).sum(0)
    quality = j0(phases) ** 2 / (disturbance + noise_share / antennas + 1e-12)
    return from_polar(radii[quality.argmax()], 2 * np.pi * np.arange(antennas) / antennas)


def starting_places(guard_wavelengths: float, antennas: int, count: int) -> list[np.ndarray]:
    """`count` arrangements [antennas, 2]: the best ring, and then tight groups on one to eight sides."""
    generator = np.random.default_rng(antennas)
    starts = [best_ring(guard_wavelengths, antennas)]
    for index in range(count - 1):
        sides = 1 + index % 8
        side = np.arange(antennas) if index % 3 == 0 else generator.integers(0, sides, antennas)
        radii = guard_wavelengths + generator.random(antennas) * generator.choice([0.2, 1.0])
        jitter = generator.normal(size=antennas) * 0.1 / max(guard_wavelengths, 1)
        starts.append(from_polar(radii, 2 * np.pi * side / sides + jitter))
    return starts


def _polished(start: np.ndarray, guard_wavelengths: float, steps: int) -> np.ndarray:
    def in_polar(values: np.ndarray) -> tuple[float, np.ndarray]:
        radii, angles = values.reshape(2, -1)
        score, slope = _log_left(from_polar(radii, angles))
        along = (slope * from_polar(1.0, angles)).sum(1)
        around = (slope * from_polar(radii, angles + np.pi / 2)).sum(1)
        return score, np.concatenate([along, around])

    values = np.concatenate([np.hypot(*start.T), np.arctan2(start[:, 1], start[:, 0])])
    bounds = [(guard_wavelengths, None)] * len(start) + [(None, None)] * len(start)
    found = minimize(in_polar, values, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": steps})
    return from_polar(*found.x.reshape(2, -1))


@cache
def _searched(rung: float, antennas: int) -> np.ndarray:
    starts = starting_places(rung, antennas, _STARTS)
    if explained_share(starts[0]) > _ALL:
        return starts[0]
    found = sorted((_polished(start, rung, _FIRST_STEPS) for start in starts), key=explained_share)
    return max((_polished(places, rung, _LAST_STEPS) for places in found[-_FINALISTS:]), key=explained_share)


@lru_cache(maxsize=256)
def best_places(guard_wavelengths: float, antennas: int) -> np.ndarray:
    """[antennas, 2] around one end, for a finite guard. One antenna's place is exact; several come from a search."""
    if antennas == 1:
        return best_ring(guard_wavelengths, 1)
    return _searched(rung_below(guard_wavelengths), antennas)


def heard_share(guard_wavelengths: float, antennas: int) -> float:
    """The share of the scattered power that her antennas at one end predict from their best places."""
    if math.isinf(guard_wavelengths):
        return 0.0
    share = explained_share(best_places(guard_wavelengths, antennas))
    return share if antennas == 1 else _SEARCH_MARGIN * share / (_SEARCH_MARGIN * share + 1 - share)


def from_both_ends(first: torch.Tensor, second: torch.Tensor | float) -> torch.Tensor:
    """The share left hidden, if each end alone leaves these. Her errors at the two ends are independent."""
    return first * second / (first + second - first * second).clamp(min=1e-30)
