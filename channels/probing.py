"""Two-way pilots: what device, server and Eve each learn of one channel."""

from dataclasses import dataclass
from functools import cached_property

import torch

from channels.backend import CPU, complex_gaussian
from channels.estimation import Estimator
from channels.fading import Fading
from channels.geometry import eve_array
from channels.hardware import Faults, interference_variance
from channels.radio import Radio
from channels.seeds import derive_seed
from channels.snr import noise_variance

_MOST_GAINS = 2**21  # In one draw, for all parties together.


def probes_at_once(radio: Radio, most: int, rounds: int = 1) -> int:
    """How many runs of `rounds` probes to draw together, up to `most`, so that memory stays bounded."""
    gains = rounds * radio.subcarriers * radio.server_antennas * (1 + radio.eve_antennas)
    return max(1, min(most, _MOST_GAINS // gains))


@dataclass(frozen=True)
class Probes:
    """Channel estimates [count, rounds, server antennas, subcarriers]. `eve_array` has her antennas as a first axis."""

    device: torch.Tensor
    server: torch.Tensor
    eve_array: torch.Tensor

    @property
    def eve(self) -> torch.Tensor:
        """The estimate at Eve's nearest antenna."""
        return self.eve_array[0]


@dataclass(frozen=True)
class Sounding:
    """One draw of fading and unit noise for `count` runs of `rounds` rounds, to be read at any SNR.

    In a round the device sends `pilots` pilot symbols, and the server answers with as many from each antenna.
    Each burst is taken to see one steady channel.
    """

    fading: Fading
    radio: Radio
    estimator: Estimator
    count: int
    seed: int
    rounds: int = 1
    pilots: int = 1
    device: torch.device = CPU

    def __post_init__(self) -> None:
        if min(self.count, self.rounds, self.pilots) < 1:
            raise ValueError("count, rounds and pilots must each be at least 1")

    def _gains(self, offsets: tuple[float, ...]) -> tuple[torch.Tensor, torch.Tensor]:
        """The uplink and the downlink, each [places, count, rounds, antennas, subcarriers]."""
        seed = derive_seed(self.seed, "fading")
        if self.radio.speed_mps is None:
            gains = self.fading.draw(self.count * self.rounds, torch.zeros(1), seed, offsets).to(self.device)
            steady = gains[:, :, 0].unflatten(1, (self.count, self.rounds))
            return steady, steady
        times_s = torch.arange(self.rounds, dtype=torch.float64) * self.radio.probe_interval_ms * 1e-3
        if self.radio.probe_gap_us:
            times_s = torch.cat([times_s, times_s + self.radio.probe_gap_us * 1e-6])
        gains = self.fading.draw(self.count, times_s, seed, offsets).to(self.device)
        return gains[:, :, : self.rounds], gains[:, :, -self.rounds :]

    def _with_noise(self, party: str, gains: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return gains, complex_gaussian(gains.shape, derive_seed(self.seed, "pilot noise", party), self.device)

    @cached_property
    def _ends(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        (uplink,), (downlink,) = self._gains(())
        if not self.radio.hardware.ideal:
            error = Faults.draw(self.radio, self.count * self.rounds, self.seed).reciprocity_error()
            downlink = downlink * error.to(self.device).view(self.count, self.rounds, 1, -1)
        return [self._with_noise("device", downlink), self._with_noise("server", uplink)]

    @cached_property
    def _eve(self) -> tuple[torch.Tensor, torch.Tensor]:
        offsets = eve_array(self.fading.layout.eve_distance_wavelengths, self.radio.eve_antennas)
        return self._with_noise("eve", self._gains(offsets)[1][1:])

    def legitimate(self, snr_db: float) -> list[torch.Tensor]:
        """The device's estimates and the server's."""
        variance = (noise_variance(snr_db) + interference_variance(self.radio)) / self.pilots
        return [self.estimator(*end, variance)[0] for end in self._ends]

    def overheard(self, snr_db: float, eve_snr_db: float | None = None) -> torch.Tensor:
        """Eve's estimates of the server's pilots. Her SNR defaults to the link's, moved by her path loss."""
        eve_snr_db = self.fading.layout.eve_snr_db(snr_db, eve_snr_db)
        return self.estimator(*self._eve, noise_variance(eve_snr_db) / self.pilots)[0]

    def at(self, snr_db: float, eve_snr_db: float | None = None) -> Probes:
        """All three parties' estimates."""
        device, server = self.legitimate(snr_db)
        return Probes(device, server, self.overheard(snr_db, eve_snr_db))
