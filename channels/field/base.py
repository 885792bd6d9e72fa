"""What all our fading laws share: the link, Eve's routes and `Fading.draw`, each as samples of one field."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import torch

from channels.fading import steering
from channels.field.pairs import ORIGIN, Pair, along_y, eve_pairs, near_device
from channels.geometry import Layout
from channels.radio import Radio
from channels.scattering import Scattering
from channels.seeds import derive_seed

Route = Literal["link", "server", "device"]
"""The link itself, or the way to Eve from the server or from the device."""

_DROPS_AT_ONCE = 256


def fading_seed(seed: int) -> int:
    """The seed of the field in the realizations that `seed` names."""
    return derive_seed(seed, "fading")


def unrelated_seed(seed: int) -> int:
    """The seed of Eve's channel from the end that she is near."""
    return derive_seed(seed, "eve fading")


@dataclass(frozen=True)
class Paths:
    """The paths of some channels. Their axes are [pairs, count, times], or [places, count, times, antennas]."""

    samples: torch.Tensor
    """Complex gains [..., paths], with one time standing for all where nothing moves."""
    delays_s: torch.Tensor | None
    """[count or 1, paths], in no order. None if the channel is defined by subcarrier: each is then a path."""
    times: int
    known_steering: torch.Tensor | None = None
    """`steering` of delays that never change, if it is at hand."""

    def _at_all_times(self, values: torch.Tensor) -> torch.Tensor:
        return values.expand(-1, -1, self.times, *values.shape[3:])

    @property
    def gains(self) -> torch.Tensor:
        """Complex gains [..., paths] at every time."""
        return self._at_all_times(self.samples)

    def by_place(self, places: int) -> "Paths":
        """Pairs that are listed place by place, as [places, count, times, antennas]."""
        return replace(self, samples=self.samples.unflatten(0, (places, -1)).movedim(1, 3))

    def response(self, radio: Radio) -> torch.Tensor:
        """Gains [..., subcarriers]."""
        if self.delays_s is None:
            return self.gains
        if self.known_steering is not None:
            return self._at_all_times(self.samples @ self.known_steering)
        if len(self.delays_s) == 1:
            return self._at_all_times(self.samples @ steering(self.delays_s[0], radio))
        parts = zip(self.samples.split(_DROPS_AT_ONCE, 1), self.delays_s.split(_DROPS_AT_ONCE), strict=True)
        by_drop = [torch.einsum("ec...p,cpk->ec...k", gains, steering(delays_s, radio)) for gains, delays_s in parts]
        return self._at_all_times(torch.cat(by_drop, 1))


class Field(ABC):
    """A `Fading` that can be sampled between any places near the two ends.

    One `count` and `seed` give one set of processes, whichever times within a frame of 50 ms are asked for. The link
    is the same whichever other pairs are sampled.
    """

    def __init__(self, radio: Radio, layout: Layout) -> None:
        self.radio = radio
        self.layout = layout

    @abstractmethod
    def paths(self, pairs: Sequence[Pair], count: int, times_s: torch.Tensor, seed: int) -> Paths:
        """[pairs, count, times]. Ask for all of Eve's antennas at once, since they are drawn jointly."""

    @abstractmethod
    def unrelated_paths(self, antennas: int, count: int, times_s: torch.Tensor, seed: int) -> Paths:
        """[antennas, count, times] of a channel of this kind that shares nothing with the link."""

    @abstractmethod
    def time_correlation(self, lags_s: torch.Tensor) -> torch.Tensor:
        """E[h(t + lag) conj(h(t))] of the link, complex and of any shape, with line of sight and all motion."""

    @abstractmethod
    def covariance(self) -> torch.Tensor:
        """E[h h^H] across the subcarriers of one antenna."""

    @abstractmethod
    def scattering(self) -> Scattering:
        """The part of the channel that keys may be drawn from."""

    def route(self, route: Route, count: int, times_s: torch.Tensor, seed: int) -> Paths:
        """[places, count, times, antennas] in the realizations that `seed` names.

        The link has one place, and the others have Eve's antennas. The last axis is the server's antennas, except
        that the device has one.
        """
        radio = self.radio
        if route == "link":
            return self.paths(near_device([ORIGIN], radio), count, times_s, fading_seed(seed)).by_place(1)
        if route == self.layout.far_end:
            found = self.paths(eve_pairs(radio, self.layout), count, times_s, fading_seed(seed))
        else:
            channels = radio.eve_antennas * (radio.server_antennas if route == "server" else 1)
            found = self.unrelated_paths(channels, count, times_s, unrelated_seed(seed))
        return found.by_place(radio.eve_antennas)

    def draw(self, count: int, times_s: torch.Tensor, seed: int, offsets: Sequence[float] = ()) -> torch.Tensor:
        """As `Fading.draw`. The other places move abreast of the device."""
        gains = [
            self.paths(near_device(places, self.radio), count, times_s, seed).by_place(len(places)).response(self.radio)
            for places in ([ORIGIN], along_y(offsets))
            if places
        ]
        return torch.cat(gains) if offsets else gains[0]

    def draw_overheard(self, count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        """As `Fading.draw_overheard`."""
        return self.unrelated_paths(self.radio.eve_antennas, count, times_s, seed).by_place(1).response(self.radio)[0]
