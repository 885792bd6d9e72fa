"""Two-way pilots: what device, server and Eve each learn of one channel."""

from dataclasses import dataclass

import torch

from channels.backend import complex_gaussian
from channels.estimation import Estimator
from channels.fading import Fading
from channels.geometry import eve_array
from channels.hardware import Faults, interference_variance
from channels.radio import Radio
from channels.seeds import derive_seed
from channels.snr import noise_variance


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


class Sounding:
    """One draw of fading and unit noise for `count` runs of `rounds` probes, to be read at any SNR.

    In a probe the device sends `pilots` pilot symbols and the server answers with as many from each antenna.
    """

    def __init__(
        self, fading: Fading, radio: Radio, estimator: Estimator, count: int, seed: int, rounds: int, pilots: int
    ) -> None:
        if min(count, rounds, pilots) < 1:
            raise ValueError("count, rounds and pilots must each be at least 1")
        self._estimator, self._pilots, self._layout = estimator, pilots, fading.layout
        self._interference = interference_variance(radio)
        offsets = eve_array(fading.layout.eve_distance_wavelengths, radio.eve_antennas)
        burst_s = torch.arange(pilots, dtype=torch.float64) * radio.symbol_s
        elapsed_s = torch.stack([burst_s, burst_s + radio.probe_gap_us * 1e-6])
        fading_seed = derive_seed(seed, "fading")
        if radio.speed_mps is None:
            gains = fading.draw(count * rounds, torch.zeros(1), fading_seed, offsets).unflatten(1, (count, rounds))
            uplink, downlink = gains[0, :, :, 0], gains[:, :, :, 0]
        else:
            starts_s = torch.arange(rounds, dtype=torch.float64) * radio.probe_interval_ms * 1e-3
            times_s, position = torch.unique(starts_s[:, None, None] + elapsed_s, return_inverse=True)
            gains = fading.draw(count, times_s, fading_seed, offsets)
            uplink, downlink = gains[0][:, position[:, 0]].mean(2), gains[:, :, position[:, 1]].mean(3)
        self._server, self._device, self._eve = uplink, downlink[0], downlink[1:]
        if not radio.hardware.ideal:
            faults = Faults.draw(radio, count * rounds, seed)
            self._server = uplink * faults.response(elapsed_s[0], False).mean(1).unflatten(0, (count, rounds))
            self._device = downlink[0] * faults.response(elapsed_s[1], True).mean(1).unflatten(0, (count, rounds))
        self._noise = {
            party: complex_gaussian(tuple(heard.shape), derive_seed(seed, "pilot noise", party))
            for party, heard in (("device", self._device), ("server", self._server), ("eve", self._eve))
        }

    def at(self, snr_db: float, eve_snr_db: float | None = None) -> Probes:
        """The three parties' estimates. Eve's SNR defaults to the link's, moved by her path loss."""
        variance = (noise_variance(snr_db) + self._interference) / self._pilots
        eve_snr_db = snr_db + self._layout.eve_from_server_db if eve_snr_db is None else eve_snr_db
        return Probes(
            self._estimator(self._device, self._noise["device"], variance)[0],
            self._estimator(self._server, self._noise["server"], variance)[0],
            self._estimator(self._eve, self._noise["eve"], noise_variance(eve_snr_db) / self._pilots)[0],
        )
