"""Eve on the models that have rays. What she hears depends on the drop, and ties the modes to each other."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import torch

from channels.field.base import fading_seed
from channels.field.drops import Drops
from channels.field.pilot import pilot_response
from channels.field.ray_field import RayField
from channels.listening.rays import hidden_powers
from channels.probing import Sounding
from keygen.entropy import TILTS, log_moments, smooth_information
from keygen.exposure.base import Exposure, Selection
from keygen.source import Source
from keygen.threat import Threat

_SURVEYED_DROPS = 16
_SURVEYED_CELL_DROPS = 48
_SURVEYED_UNHEARD = 256
_KEPT_SHARE = 0.4  # Of the drops of a cell, those that a plan is made for.
_SEARCHED_MODES = 6  # Before a plan has chosen its modes, Eve is taken to be after these, at 20 dB.
_SEARCHED_SNR = 100.0
_FAINTEST = 0.1  # Of the noise. A weaker mode is never used.

Aim = tuple[tuple[int, ...], float]
"""The frequency modes that Eve is after, and the SNR of a path of unit power."""


class Site(NamedTuple):
    """Some drops, and a unit path's amplitude [drops, paths, modes] in each of a source's frequency modes."""

    drops: Drops
    loadings: torch.Tensor

    @classmethod
    def of(cls, source: Source, drops: Drops) -> "Site":
        """These drops, which must lie on the CPU."""
        shared = bool((drops.delays_s == drops.delays_s[:1]).all())
        responses = pilot_response(drops.delays_s[:1] if shared else drops.delays_s, source.radio)
        loadings = (responses @ source.scattering.shapes.conj()).to(torch.complex128)
        return cls(drops, loadings.expand(len(drops.scattered), -1, -1))

    def aimed(self, aim: Aim) -> torch.Tensor:
        """The loadings that a search for Eve's places takes."""
        return self.loadings[..., list(aim[0])] * math.sqrt(aim[1])


def _covariance(loadings: torch.Tensor, powers: torch.Tensor) -> torch.Tensor:
    return (loadings * powers[..., None]).mT @ loadings.conj()


def aim_of(source: Source, selection: Selection) -> Aim:
    """What Eve is after in this selection, roughly, so that plans of nearly one length share a search."""
    powers = source.time_modes(selection.rounds)[1]
    by_time = selection.used.view(len(powers), -1)
    snr = float(powers[by_time.any(1)].median()) * selection.pilots / source.noise
    return tuple(by_time.any(0).nonzero()[:, 0].tolist()), 2.0 ** round(math.log2(snr))


class RayExposure(Exposure):
    """The device stands still, or each round meets a new drop.

    A drop's rays are public, so the ends know as well as Eve what it offers. Where a whole run meets one drop, they
    refuse it if she could take more than the ledger allows her.
    """

    def __init__(self, source: Source, threat: Threat, field: RayField) -> None:
        super().__init__(source, threat)
        self._field = field
        self._surveyed_hidden = lru_cache(maxsize=16)(lambda aim, polish: self._hidden(self._survey, aim, polish))
        if source.radio.block_fading:
            self.premise = "her share is the average over a survey of drops"
        elif len(self._survey.loadings) > 1:
            self.premise = "each drop's rays are public, and a drop that offers less is refused"

    @cached_property
    def _survey(self) -> Site:
        count = _SURVEYED_CELL_DROPS if self._field.varies_by_drop else _SURVEYED_DROPS
        drops = self._field.survey().take(slice(_SURVEYED_UNHEARD if self.threat.independent else count))
        return Site.of(self.source, drops)

    def _hidden(self, site: Site, aim: Aim, polish: bool = True) -> torch.Tensor:
        return hidden_powers(site.drops, site.aimed(aim), self.threat.guard_wavelengths, self.source.radio, polish)

    def _covariances(
        self, site: Site, hidden: torch.Tensor, modes: list[int], time_power: float, pilots: int
    ) -> list[torch.Tensor]:
        """[drops, modes, modes] of the server's scaled samples in one time mode: in Eve's eyes, and without her."""
        noise = self.source.noise / pilots
        scale = (time_power * self.source.scattering.powers[modes] + noise).rsqrt()
        loadings = site.loadings[..., modes] * scale
        floor = (noise * scale.square()).diag()
        return [time_power * _covariance(loadings, powers) + floor for powers in (hidden, site.drops.scattered.sum(-1))]

    def _levels(self, rounds: int) -> tuple[list[float], torch.Tensor]:
        """The time modes' few distinct powers, rounded down by at most 0.1%, and each mode's place among them."""
        steps, places = self.source.time_modes(rounds)[1].log().mul(1000).floor().unique(return_inverse=True)
        return (steps / 1000).exp().tolist(), places

    def hidden_shares(self, rounds: int, pilots: int) -> torch.Tensor:
        """Given the stronger modes too, in the poorest drop that a plan is made for, or on average over blocks."""
        powers = self.source.scattering.powers
        searched = tuple(range(min(_SEARCHED_MODES, len(powers))))
        hidden = self._surveyed_hidden((searched, _SEARCHED_SNR * (self.source.radio.stirred_share or 1)), False)
        levels, places = self._levels(rounds)
        shares = torch.zeros(len(levels), len(powers), dtype=torch.float64)
        for row, level in zip(shares, levels, strict=True):
            if count := int((level * powers > _FAINTEST * self.source.noise / pilots).sum()):
                given, total = self._covariances(self._survey, hidden, list(range(count)), level, pilots)
                fresh = torch.linalg.cholesky(given).diagonal(0, 1, 2).real.square()
                costs = total.diagonal(0, 1, 2).real - 1 - fresh.log()
                typical = costs.mean(0) if self.source.radio.block_fading else costs.quantile(_KEPT_SHARE, 0)
                row[:count] = (-typical).exp().clamp(max=1)
        return shares[places].flatten()

    def _log_moments(self, selection: Selection, site: Site, hidden: torch.Tensor) -> torch.Tensor:
        """[drops, tilts], if the whole run met one drop."""
        levels, places = self._levels(selection.rounds)
        rows = torch.cat([places[:, None], selection.used.view(len(places), -1)], 1)
        total = torch.zeros(len(hidden), len(TILTS), dtype=torch.float64)
        for row, count in zip(*rows.unique(dim=0, return_counts=True), strict=True):
            if modes := row[1:].nonzero()[:, 0].tolist():
                covariances = self._covariances(site, hidden, modes, levels[row[0]], selection.pilots)
                given, alone = map(torch.linalg.eigvalsh, covariances)
                total += count * log_moments(given, alone.flip(1)).sum(1)
        return total

    def eve_bits(self, selection: Selection) -> float:
        hidden = self._surveyed_hidden(aim_of(self.source, selection), True)
        moments = self._log_moments(selection, self._survey, hidden)
        if self.source.radio.block_fading:
            by_round = moments.clamp(max=TILTS * selection.most_bits * math.log(2)) / selection.rounds
            ratios = (by_round - by_round.amax(0)).exp()
            mean = ratios.mean(0) + 2 * ratios.std(0) / math.sqrt(len(ratios))  # The survey is only a sample.
            return float(smooth_information(selection.rounds * (mean.log() + by_round.amax(0))))
        bits = smooth_information(moments).clamp(max=selection.most_bits)
        return float(bits.quantile(_KEPT_SHARE) if self._field.varies_by_drop else 2 * bits.max() - bits.median())

    def holds(self, selection: Selection, eve_bits: float, sounding: Sounding) -> torch.Tensor:
        if self.source.radio.block_fading or len(self._survey.loadings) == 1:
            return super().holds(selection, eve_bits, sounding)
        site = Site.of(self.source, self._field.drops(sounding.count, fading_seed(sounding.seed)).cpu())
        hidden = self._hidden(site, aim_of(self.source, selection))
        return smooth_information(self._log_moments(selection, site, hidden)) <= eve_bits
