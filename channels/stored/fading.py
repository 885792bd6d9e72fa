"""Fading that replays stored paths. Each realization is one of the file's, chosen at random."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from channels.backend import CPU
from channels.engines.pieces import pieces
from channels.fading import steering
from channels.field.base import Field, Paths
from channels.field.pairs import Pair
from channels.geometry import open_ground
from channels.radio import Radio
from channels.scattering import Scattering
from channels.seeds import torch_stream
from channels.stored.shapes import read_recording

_NO_SECRET = "a stored data set is no secret: whoever has the file can tell from one probe which entry was drawn"
_LEAST_POWER = 1e-9  # In the band, over that of the paths.


def _check_settings(radio: Radio, path: Path) -> None:
    """Refuse to draw what stored paths cannot show. A key budget needs no draw: it is zero under all these settings."""
    for refused, what in (
        (radio.speed_mps, "a speed"),
        (radio.scatterer_speed_mps, "moving scatterers"),
        (math.isfinite(radio.eve_distance_wavelengths), "a distance for Eve"),
        (radio.eve_position_m is not None, "a position for Eve"),
        (radio.eve_antennas > 1, "several antennas for Eve"),
    ):
        if refused:
            raise ValueError(f"cannot replay {path} with {what}: stored paths have no times, directions or places")


class StoredFading(Field):
    """The file's paths, scaled by one constant to unit mean power in the device's band.

    Realizations keep their differences in path loss. Eve's channels are other entries of the file.
    """

    def __init__(self, path: Path, radio: Radio, device: torch.device = CPU) -> None:
        super().__init__(radio, open_ground(radio))
        recording = read_recording(path)
        if radio.server_antennas > (held := recording.gains.shape[1]):
            raise ValueError(f"cannot replay {path} with {radio.server_antennas} server antennas: it holds {held}")
        gains = recording.gains[:, : radio.server_antennas]
        self._path = path
        self._device = device
        self._gains = torch.from_numpy((gains / np.abs(recording.gains).max()).astype(np.complex64))
        self._delays_s = torch.from_numpy(recording.delays_s)
        power = sum(float(part.abs().square().sum()) for part in self._responses()) / radio.subcarriers
        if not power > _LEAST_POWER * float(self._gains.abs().square().sum()):
            raise ValueError(f"cannot replay {path}: its paths leave no power in the band")
        self._gains /= math.sqrt(power / self._gains[..., 0].numel())

    def _responses(self) -> Iterator[torch.Tensor]:
        """Piece by piece, the gains [realizations and antennas, subcarriers]."""
        count, antennas, paths = self._gains.shape
        for part in pieces(count, (antennas + paths) * self.radio.subcarriers):
            yield (self._gains[part] @ steering(self._delays_s[part], self.radio)).flatten(0, 1).to(torch.complex128)

    def _entries(self, count: int, seed: int) -> torch.Tensor:
        _check_settings(self.radio, self._path)
        return torch.randint(len(self._gains), (count,), generator=torch_stream(seed, "entries"))

    def _replay(self, entries: torch.Tensor, antennas: Sequence[int], times_s: torch.Tensor) -> Paths:
        gains = self._gains[entries][:, list(antennas)].movedim(1, 0)[:, :, None]
        return Paths(gains.to(self._device), self._delays_s[entries].to(self._device), len(times_s))

    def paths(self, pairs: Sequence[Pair], count: int, times_s: torch.Tensor, seed: int) -> Paths:
        """As `Field.paths`."""
        entries = self._entries(count, seed)
        if all(pair.far for pair in pairs):
            others = max(1, len(self._gains) - 1)
            steps = 1 + torch.randint(others, (count,), generator=torch_stream(seed, "other entries"))
            entries = (entries + steps) % len(self._gains)
        elif not all(pair.on_link for pair in pairs):
            raise ValueError("stored paths have no directions, so they cannot be sampled near either end")
        return self._replay(entries, [pair.server_antenna for pair in pairs], times_s)

    def unrelated_paths(self, antennas: int, count: int, times_s: torch.Tensor, seed: int) -> Paths:
        """As `Field.unrelated_paths`."""
        return self._replay(self._entries(count, seed), range(antennas), times_s)

    def time_correlation(self, lags_s: torch.Tensor) -> torch.Tensor:
        """As `Field.time_correlation`."""
        return torch.ones(lags_s.shape, dtype=torch.complex128)

    @cached_property
    def _covariance(self) -> torch.Tensor:
        total = torch.zeros(self.radio.subcarriers, self.radio.subcarriers, dtype=torch.complex128)
        for part in self._responses():
            total += part.mT @ part.conj()
        return total / self._gains[..., 0].numel()

    def covariance(self) -> torch.Tensor:
        """As `Field.covariance`."""
        return self._covariance

    def scattering(self) -> Scattering:
        """As `Field.scattering`."""
        return Scattering.none(self.radio.subcarriers, _NO_SECRET)
