"""The best setting of a method of hard bits for each mode of a simulated channel, found on draws of its own."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import torch

from keygen.bands import SMOOTHING_GAP_BITS
from keygen.choices import Reconciliation
from keygen.classic.cells import CellRule
from keygen.classic.rule import Rule
from keygen.classic.settings import settings
from keygen.classic.worth import QUICK_POINTS, worth
from keygen.correction.correctors import disclosed_shares, shows_errors
from keygen.exposure.choice import exposure_of
from keygen.quantizers import Quantizer
from keygen.source import Source
from keygen.threat import Threat

_WEAKEST_CORRELATION = 0.3
_STRONGEST_CORRELATION = 1 - 1e-6
_FINALISTS = 6
_ORDER = 3  # The place in `ORDERS` at which the bound is best on a few thousand samples.


@dataclass(frozen=True)
class HardMethod:
    """A classic method by its name, or a quantizer read by hard decisions; and its reconciliation."""

    rules: str | Quantizer
    reconciliation: Reconciliation


@dataclass(frozen=True)
class TunedBand:
    """`modes` within half a decibel of quality, which give two samples each and `net_bits` in all by this `rule`."""

    modes: torch.Tensor
    correlation: float
    rule: Rule
    net_bits: float


def eve_correlation(hidden_shares: torch.Tensor) -> float:
    """Hers with the most exposed of some modes, rounded up."""
    return math.ceil(math.sqrt(max(0.0, 1 - float(hidden_shares.min()))) * 1000 - 1e-9) / 1000


def _net_bits(rule: Rule, reconciliation: Reconciliation, correlation: float, eve: float = 0.0) -> float:
    found = worth(rule, correlation, eve, shows_errors(reconciliation), QUICK_POINTS)
    return float(found.renyi_bits[_ORDER] - found.kept * disclosed_shares(reconciliation, found.error_rates).sum())


@lru_cache(maxsize=4096)
def best_rule(method: HardMethod, quality_db: float, eve: float) -> Rule:
    """The setting that leaves most bits in a sample of which the device's has this much signal over noise.

    `eve` is Eve's correlation with it. That is slow to allow for, so only the best few settings without her are tried.
    """
    correlation = math.sqrt(1 - 10 ** (-quality_db / 10))
    if not isinstance(method.rules, str):
        return CellRule(method.rules.cells(correlation))
    net_bits = partial(_net_bits, reconciliation=method.reconciliation, correlation=correlation)
    finalists = sorted(settings(method.rules, adaptive=False), key=net_bits)[-_FINALISTS:]
    return max(finalists, key=partial(net_bits, eve=eve))


def tuned_bands(source: Source, method: HardMethod, threat: Threat, rounds: int, pilots: int) -> list[TunedBand]:
    """The modes that repay their reconciliation under this method, from the weakest up."""
    exposure = exposure_of(source, threat)
    if exposure is None:
        return []
    correlation = source.modes(rounds, pilots).correlation.clamp(max=_STRONGEST_CORRELATION)
    hidden = exposure.hidden_shares(rounds, pilots)
    steps = (-10 * (1 - correlation.square()).log10()).mul(2).floor()
    usable = (correlation > _WEAKEST_CORRELATION) & (correlation.square() > 1 - hidden)
    bands = []
    for step in steps[usable].unique():
        members = ((steps == step) & usable).nonzero()[:, 0]
        worst = math.floor(float(correlation[members].min()) * 1e8) / 1e8
        eve = eve_correlation(hidden[members]) if exposure.separate else 0.0
        rule = best_rule(method, float(step) / 2 + 0.25, round(eve, 1))
        if exposure.separate:
            net = torch.full((len(members),), _net_bits(rule, method.reconciliation, worst, eve))
        else:
            eve_bits = SMOOTHING_GAP_BITS * (1 - hidden[members]) - hidden[members].log2() / 2
            net = _net_bits(rule, method.reconciliation, worst) - eve_bits
        if (net > 0).any():
            bands.append(TunedBand(members[net > 0], worst, rule, 2 * float(net[net > 0].sum())))
    return bands


def round_yield(source: Source, method: HardMethod, threat: Threat, rounds: int, pilots: int) -> tuple[float, float]:
    """Roughly the secret bits of one round, and how many of its samples are kept."""
    bands = tuned_bands(source, method, threat, rounds, pilots)
    with_errors = shows_errors(method.reconciliation)
    kept = (
        2 * len(band.modes) * worth(band.rule, band.correlation, 0.0, with_errors, QUICK_POINTS).kept for band in bands
    )
    return sum(band.net_bits for band in bands) / rounds, sum(kept) / rounds
