"""Eve on the isotropic channels, where all taps share one law over space and time."""

from functools import cached_property

import torch

from channels.listening.followers import hidden_from_followers
from channels.listening.plane import from_both_ends, heard_share
from channels.listening.search import RUNGS
from keygen.exposure.base import Exposure, Selection, information_bits

_BINS, _POINTS = 4096, 2**17  # Of the spectrum between probes, and of the Doppler shifts that fall into it.


class StillExposure(Exposure):
    """The device stands still or Eve is independent. She then predicts one share of every mode, and of no other."""

    separate = True

    @cached_property
    def _left(self) -> torch.Tensor:
        """The share of each frequency mode's channel that she cannot predict."""
        one_end = 1 - heard_share(self.threat.guard_wavelengths, self.source.radio.eve_antennas)
        return from_both_ends(torch.full_like(self.source.scattering.powers, one_end), one_end)

    def hidden_shares(self, rounds: int, pilots: int) -> torch.Tensor:
        heard = self.source.spread(1 - self._left, torch.ones_like(self.source.time_modes(rounds)[1]))
        return 1 - heard * self.source.modes(rounds, pilots).signal_share


class ReportedExposure(StillExposure):
    """A fading that is not a field tells only what Eve near the device predicts of each mode.

    She is given as much again near the server, and never less than on an isotropic channel.
    """

    premise = "the channel's own account of what Eve hears holds at both ends"

    @cached_property
    def _left(self) -> torch.Tensor:
        scattering = self.source.scattering
        guard = self.threat.guard_wavelengths
        if self.threat.independent:
            return 1 - scattering.exposure_beyond(guard)
        distances = (guard, *(rung for rung in RUNGS if rung > guard))
        reported = torch.stack([scattering.exposure_beyond(distance) for distance in distances]).amax(0)
        one_end = 1 - reported.clamp(min=heard_share(guard, self.source.radio.eve_antennas))
        return from_both_ends(one_end, one_end)


class MovingExposure(Exposure):
    """The device moves, and Eve is at a finite distance.

    A follower hears all of the steady field. A fixed antenna near the track hears one number of each tap's steady
    part, which is charged as one whole mode in time. Of the stirred part, either is given what followers would hear.
    """

    @cached_property
    def _left_at_server(self) -> float:
        return 1 - heard_share(self.threat.guard_wavelengths, self.source.radio.eve_antennas)

    @cached_property
    def _hidden_spectrum(self) -> torch.Tensor:
        """[bins]: the spectrum from probe to probe of what she cannot predict, with its power as its mean."""
        radio = self.source.radio
        hidden = hidden_from_followers(radio, self.threat.guard_wavelengths, self._left_at_server)
        evenly = (torch.arange(_POINTS, dtype=torch.float64) + 0.5) / _POINTS * 2 - 1
        shifts_hz = evenly * radio.total_doppler_hz
        powers = radio.stirred_share * (hidden * len(hidden) / _POINTS).repeat_interleave(_POINTS // len(hidden))
        if self.threat.assume_eve == "fixed":
            shifts_hz = torch.cat([shifts_hz, radio.doppler_hz * (evenly * torch.pi / 2).sin()])
            steady = (1 - radio.stirred_share) * self._left_at_server / _POINTS
            powers = torch.cat([powers, torch.full_like(evenly, steady)])
        bins = (shifts_hz * radio.probe_interval_ms * 1e-3 * _BINS).round().long() % _BINS
        return bins.bincount(powers, _BINS) * _BINS

    def hidden_shares(self, rounds: int, pilots: int) -> torch.Tensor:
        source = self.source
        modes = source.modes(rounds, pilots)
        if not source.radio.stirred_share:
            return 1 - (1 - self._left_at_server) * modes.signal_share
        # The logarithm is operator concave, so the product of these bounds the determinant of any set of modes.
        weights = torch.fft.fft(source.time_modes(rounds)[0], _BINS, 0).abs().square().double() / _BINS
        powers, places = source.scattering.powers.unique(return_inverse=True)
        hidden = (weights.T @ (self._hidden_spectrum[:, None] * powers + source.noise / pilots).log()).exp()[:, places]
        return (hidden[:, None].expand(-1, source.scattering.antennas, -1).flatten() / modes.variance).clamp(max=1)

    def eve_bits(self, selection: Selection) -> float:
        hidden = self.hidden_shares(selection.rounds, selection.pilots)
        if self.threat.assume_eve == "fixed":
            by_time = selection.used.view(len(self.source.time_modes(selection.rounds)[1]), -1)
            strongest = (by_time.cumsum(0) <= self.source.radio.eve_antennas).flatten()
            hidden = hidden.where(~strongest, 1 - self.source.modes(selection.rounds, selection.pilots).signal_share)
        return information_bits(hidden[selection.used])
