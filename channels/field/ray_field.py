"""Fields that are made of rays: CDL, UMi, UMa and traced scenes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import torch

from channels.field.base import Field, Paths
from channels.field.drops import Drops, phasors
from channels.field.pairs import Pair, along_y, near_server
from channels.field.process import stirred_correlation
from channels.field.ray_sums import sum_rays
from channels.geometry import eve_array
from channels.radio import Radio
from channels.seeds import derive_seed

_DOPPLER_BINS = 1024
_DROPS_AT_ONCE = 32
_LAGS_AT_ONCE = 1024


def band_covariance(powers: torch.Tensor, delays_s: torch.Tensor, radio: Radio) -> torch.Tensor:
    """E[h h^H] across the subcarriers, averaged over drops of independent paths [drops, paths]."""
    steps = torch.arange(radio.subcarriers)
    parts = zip(powers.double().split(_DROPS_AT_ONCE), delays_s.double().split(_DROPS_AT_ONCE), strict=True)
    sums = [
        (power[..., None] * phasors(-delay_s[..., None] * steps * radio.spacing_hz)).sum((0, 1))
        for power, delay_s in parts
    ]
    by_lag = torch.stack(sums).sum(0) / len(powers)
    lags = steps[:, None] - steps
    return torch.where(lags >= 0, by_lag[lags.abs()], by_lag[lags.abs()].conj())


class RayField(Field):
    """Every antenna near an end meets the same rays at another phase."""

    @abstractmethod
    def drops(self, count: int, seed: int) -> Drops:
        """The rays of `count` realizations."""

    @abstractmethod
    def survey(self) -> Drops:
        """Drops on the CPU that stand for all, from which the public statistics come."""

    def other_drops(self, count: int, seed: int) -> Drops:
        """Rays that share nothing with the link's."""
        return self.drops(count, derive_seed(seed, "elsewhere"))

    def paths(self, pairs: Sequence[Pair], count: int, times_s: torch.Tensor, seed: int) -> Paths:
        if not any(pair.far for pair in pairs):
            return sum_rays(self.drops(count, seed), self.radio, pairs, times_s, seed)
        brought_near = [replace(pair, device_side=(0.0, *pair.device_side[1:])) for pair in pairs]
        return sum_rays(self.other_drops(count, seed), self.radio, brought_near, times_s, derive_seed(seed, "eve"))

    def unrelated_paths(self, antennas: int, count: int, times_s: torch.Tensor, seed: int) -> Paths:
        pairs = near_server(along_y(eve_array(0, antennas)))
        return sum_rays(self.other_drops(count, seed), self.radio, pairs, times_s, seed)

    @cached_property
    def _doppler_lines(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Steady and stirred power [2, lines], and each line's Doppler shift as a share of the largest."""
        drops = self.survey()
        share = self.radio.stirred_share
        powers = torch.stack([drops.steady(share).abs().square(), share * drops.scattered]).flatten(1).double()
        cosines = drops.at_device[..., 0].flatten().double()
        bins = ((cosines + 1) / 2 * _DOPPLER_BINS).round().long()
        binned = torch.stack([bins.bincount(weights) for weights in (*powers, powers.sum(0) * cosines)])
        binned = binned[:, binned[:2].sum(0) > 0]
        return binned[:2] / powers.sum(), binned[2] / binned[:2].sum(0)

    def time_correlation(self, lags_s: torch.Tensor) -> torch.Tensor:
        powers, cosines = self._doppler_lines
        distinct_s, places = lags_s.double().unique(return_inverse=True)
        travelled = (self.radio.doppler_hz * distinct_s).split(_LAGS_AT_ONCE)
        steady, stirred = torch.cat([phasors(part[:, None] * cosines) @ (powers.T + 0j) for part in travelled]).T
        return (steady + stirred * stirred_correlation(self.radio, distinct_s))[places]

    @cached_property
    def _covariance(self) -> torch.Tensor:
        drops = self.survey()
        return band_covariance(drops.gains.abs().square().sum(-1), drops.delays_s, self.radio)

    def covariance(self) -> torch.Tensor:
        return self._covariance
