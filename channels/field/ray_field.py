"""Fields that are made of rays: CDL, UMi, UMa and traced scenes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import torch

from channels.field.base import Field, Paths
from channels.field.drops import Drops, phasors
from channels.field.pairs import Pair, along_y, near_server
from channels.field.pilot import pilot_covariance
from channels.field.process import stirred_correlation
from channels.field.ray_sums import sum_rays
from channels.geometry import eve_array
from channels.radio import Radio
from channels.scattering import Scattering, principal_modes
from channels.seeds import derive_seed

_DOPPLER_BINS = 1024
_DROPS_AT_ONCE = 32
_LAGS_AT_ONCE = 1024
_MOST_MODES = 24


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

    @cached_property
    def varies_by_drop(self) -> bool:
        """Whether the paths' powers differ from drop to drop, as they do in a cell."""
        powers = self.survey().scattered.sum(-1)
        return not torch.allclose(powers, powers[:1].expand_as(powers), atol=1e-5)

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

    def scattering(self) -> Scattering:
        """The modes of the average drop, at the server's first antenna. What Eve hears of them depends on the drop."""
        drops = self.survey()
        sighted = bool((drops.gains.abs().sum(-1) * ~drops.scattered.any(-1)).any())
        if self.varies_by_drop:
            covariance = band_covariance(drops.scattered.sum(-1), drops.delays_s, self.radio)
        else:
            covariance = pilot_covariance(drops.scattered[0].sum(-1), drops.delays_s[0], self.radio)
        shapes, powers = principal_modes(covariance, without_constant=sighted and self.radio.block_fading)
        powers = powers[:_MOST_MODES]

        def exposure(distances: Sequence[float], placement: int) -> torch.Tensor:
            return powers.new_tensor(distances).isfinite().double()[:, None].expand(-1, len(powers))

        remark = "" if len(powers) else "the channel is one line of sight, which everyone knows"
        # A weak drop crowds its samples into the narrowest cells. Over a run the weakest drops are refused.
        margin = self.varies_by_drop * (2.0 if self.radio.block_fading else 1.0)
        return Scattering(shapes[:, :_MOST_MODES], powers, exposure, noise_margin=margin, remark=remark)
