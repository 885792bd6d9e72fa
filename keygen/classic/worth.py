"""What a rule makes of Gaussian samples: its error rates, and the entropies that the ledger's bound needs.

As in `keygen.entropy`, Eve has a Gaussian observation of each sample. Here she also hears the device's answers.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import log_expit, ndtri
from scipy.stats import qmc

from keygen.classic.level_crossing import LevelCrossing
from keygen.classic.rule import Extraction, Rule, extract, planes
from keygen.entropy import ORDERS

QUICK_POINTS = 2**15
FINE_POINTS = 2**18
_EXPONENTS = ORDERS.numpy()[:-1] - 1
_HOPELESS = 0.98  # Beyond this correlation Eve is taken to know the sample.
_DISTANCES = np.r_[np.linspace(0, 3, 301), np.linspace(3.1, 9, 60)]


@dataclass(frozen=True)
class Worth:
    """For each sample: the share `kept`, and `renyi_bits` [orders]. `error_rates` [bits] are of the kept labels."""

    kept: float
    error_rates: np.ndarray
    renyi_bits: np.ndarray


@cache
def _unit_pairs(points: int, in_sequence: bool) -> np.ndarray:
    """[2, points] of independent unit Gaussians: spread evenly, or drawn where a rule looks at neighbours."""
    if in_sequence:
        return np.random.default_rng(0).standard_normal((2, points))
    return ndtri(qmc.Sobol(2, rng=np.random.default_rng(0)).random(points).T.clip(1e-12, 1 - 1e-12))


def _eves_view(device: np.ndarray, server: np.ndarray, correlation: float, eve: float) -> tuple[np.ndarray, float]:
    """The mean and the deviation of her observation, given both samples. It correlates equally with either."""
    weight = eve / (1 + correlation)
    return weight * (device + server), math.sqrt(max(1 - 2 * weight * eve, 1e-3))


def _renyi(joint: np.ndarray, log_posterior: np.ndarray, best: np.ndarray) -> np.ndarray:
    """[orders, ...] from the probabilities and log posteriors along the last axis, and the `best` chance of a guess."""
    finite = [-np.log2((joint * np.exp(exponent * log_posterior)).sum(-1)) / exponent for exponent in _EXPONENTS]
    return np.stack([*finite, -np.log2(best)]).clip(0)


def _label_bits(found: Extraction, with_errors: bool, mean: np.ndarray, deviation: float) -> np.ndarray:
    """[orders] for a rule that treats each sample alone."""
    size = int(found.labels.max()) + 1
    kinds, kind = np.unique(found.public(with_errors) * size + found.labels * found.kept, return_inverse=True)
    starts = np.flatnonzero(np.diff(kinds // size, prepend=-1))
    heard = np.linspace(-5, 5, 2 * min(40, math.ceil(10 / deviation))) if mean.any() else np.zeros(1)
    joint = np.stack([np.bincount(kind, np.exp(-np.square((value - mean) / deviation) / 2)) for value in heard])
    joint = (joint / joint.sum()).clip(1e-300)
    totals = np.repeat(np.add.reduceat(joint, starts, 1), np.diff(starts, append=len(kinds)), 1)
    return _renyi(joint.ravel(), np.log(joint / totals).ravel(), np.maximum.reduceat(joint, starts, 1).sum())


@cache
def _sign_bits() -> np.ndarray:
    """[orders, distances]: of a fair sign, seen at this distance from zero through unit Gaussian noise."""
    noise = np.linspace(-10, 10, 800)
    weights = np.exp(-np.square(noise) / 2) / np.exp(-np.square(noise) / 2).sum()
    logits = 2 * _DISTANCES[:, None] * (_DISTANCES[:, None] + noise)
    return _renyi(weights, log_expit(logits), np.exp(log_expit(np.abs(logits))) @ weights)


def chain_bits(
    rule: LevelCrossing, kept: np.ndarray, device: np.ndarray, server: np.ndarray, correlation: float, eve: float
) -> np.ndarray:
    """[orders]: the entropy of these very samples' bits, if Eve is told all but the sign of each chain.

    Where the excursions lie gives some of their signs away: two that touch are on opposite sides.
    """
    chains = rule.chains(server)
    mean, deviation = _eves_view(device, server, correlation, eve)
    distances = np.sqrt(np.bincount(chains, np.square(mean / deviation))[np.unique(chains[kept])])
    places = np.searchsorted(_DISTANCES, distances).clip(max=len(_DISTANCES) - 1)
    return _sign_bits()[:, places].sum(1) * (eve <= _HOPELESS)


@lru_cache(maxsize=4096)
def worth(rule: Rule, correlation: float, eve: float, with_errors: bool, points: int = FINE_POINTS) -> Worth:
    """For samples with this `correlation` between the two ends, and the correlation `eve` with her observation."""
    server, noise = _unit_pairs(points, isinstance(rule, LevelCrossing))
    device = correlation * server + math.sqrt(1 - correlation**2) * noise
    found = extract(rule, device, server)
    errors = planes((found.labels ^ found.guesses)[found.kept], rule.bits)
    if isinstance(rule, LevelCrossing):
        bits = chain_bits(rule, found.kept, device, server, correlation, eve) / points
    else:
        bits = _label_bits(found, with_errors, *_eves_view(device, server, correlation, eve)) * (eve <= _HOPELESS)
    return Worth(float(found.kept.mean()), (errors.sum(0) + 0.5) / (len(errors) + 1), bits)
