"""Which modes of a run repay their reconciliation, given what Eve knows of them."""

import math
from dataclasses import dataclass

import torch

from keygen.construction import equivocation_bits, level_profiles
from keygen.entropy import renyi_entropies
from keygen.exposure.choice import exposure_of
from keygen.quantizers import Cells, Quantizer
from keygen.reconciliation import Group
from keygen.source import Source
from keygen.threat import Threat

_WEAKEST_CORRELATION = 0.3
_STRONGEST_CORRELATION = 1 - 1e-6
_CODING_GAP_BITS = 0.1  # About what a short code loses on each sample. A mode that offers less is left out.
SMOOTHING_GAP_BITS = 0.45  # Somewhat more than the joint bound loses on a sample of which Eve predicts nearly all.


@dataclass(frozen=True)
class Band:
    """Modes whose quality lies within half a decibel, all treated as the worst of them."""

    modes: torch.Tensor
    group: Group
    net_bits: float


def renyi_bits(cells: Cells, hidden_shares: torch.Tensor) -> torch.Tensor:
    """`renyi_entropies` of a label in the most exposed of some modes, which Eve's knowledge leaves independent."""
    correlation = math.sqrt(max(0.0, 1 - float(hidden_shares.min())))
    return renyi_entropies(cells, math.ceil(correlation * 1000 - 1e-9) / 1000)


def choose_bands(source: Source, quantizer: Quantizer, threat: Threat, rounds: int, pilots: int) -> list[Band]:
    """The bands that are worth using, from the weakest up."""
    exposure = exposure_of(source, threat)
    if exposure is None:
        return []
    correlation = source.modes(rounds, pilots).correlation.clamp(max=_STRONGEST_CORRELATION)
    hidden = exposure.hidden_shares(rounds, pilots)
    quality_db = (-10 * (1 - correlation.square()).log10()).mul(2).floor()
    usable = (correlation > _WEAKEST_CORRELATION) & (correlation.square() > 1 - hidden)
    bands = []
    for step in quality_db[usable].unique():
        members = ((quality_db == step) & usable).nonzero()[:, 0]
        worst = math.floor(float(correlation[members].min()) * 1e8) / 1e8
        cells = quantizer.cells(worst)
        shares = hidden[members]
        if exposure.separate:
            kept_bits = renyi_bits(cells, shares)[0].expand(len(members))
        else:
            kept_bits = renyi_entropies(cells, 0.0)[0] + shares.log2() / 2 - SMOOTHING_GAP_BITS * (1 - shares)
        net = kept_bits - equivocation_bits(level_profiles(cells, worst, quantizer.soft)) - _CODING_GAP_BITS
        if count := int((net > 0).sum()):
            bands.append(Band(members[net > 0], Group(2 * count, worst, cells), 2 * float(net[net > 0].sum())))
    return bands
