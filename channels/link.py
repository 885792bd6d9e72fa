"""Differentiable transport of complex symbols over one set of channel realizations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from channels.backend import add_noise, complex_gaussian
from channels.estimation import Estimator, Reception, equalize
from channels.fading import Fading
from channels.geometry import eve_array
from channels.hardware import Faults, interference_variance
from channels.probing import Probes, Sounding
from channels.radio import Radio
from channels.seeds import derive_seed
from channels.snr import noise_variance

SYMBOLS_PER_PILOT = 13  # A slot is one pilot symbol and up to this many data symbols.


def _grid_positions(length: int, subcarriers: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The OFDM symbol and subcarrier of each data symbol. Neighbours land far apart, so a fade hits few of them."""
    stride = next(
        step for step in range(round(0.382 * subcarriers), subcarriers + 2) if math.gcd(step, subcarriers) == 1
    )
    index = torch.arange(length)
    return index // subcarriers, index * stride % subcarriers


@dataclass(frozen=True)
class Link:
    """`count` independent realizations. Probes, messages in both directions and Eve all see the same ones.

    Messages are [count, n], complex, with unit mean power; the link never rescales them. `name` tells messages
    apart, so that each meets fresh noise. `at_s` is the time since the probe.
    """

    fading: Fading
    radio: Radio
    estimator: Estimator
    count: int
    seed: int

    def probe(self, snr_db: float, eve_snr_db: float | None = None) -> Probes:
        """One pilot symbol each way, at time zero."""
        return Sounding(self.fading, self.radio, self.estimator, self.count, self.seed).at(snr_db, eve_snr_db)

    def send(self, symbols: torch.Tensor, snr_db: float, name: str = "data", at_s: float = 0.0) -> Reception:
        """What the server receives from the device, on all its antennas."""
        return self._carry(symbols, snr_db, at_s, partial(self._gains, name, False), ("server", name))

    def reply(self, symbols: torch.Tensor, snr_db: float, name: str = "reply", at_s: float = 0.0) -> Reception:
        """What the device receives from the server's first antenna."""
        return self._carry(symbols, snr_db, at_s, partial(self._gains, name, True), ("device", name))

    def overhear(
        self,
        symbols: torch.Tensor,
        snr_db: float,
        name: str = "data",
        at_s: float = 0.0,
        eve_snr_db: float | None = None,
    ) -> Reception:
        """What Eve receives of `send`. Her SNR defaults to the link's, moved by her path loss."""
        eve_snr_db = self.fading.layout.eve_snr_db(snr_db, eve_snr_db, from_device=True)
        gains = partial(self.fading.draw_overheard, self.count, seed=derive_seed(self.seed, "eve fading"))
        return self._carry(symbols, eve_snr_db, at_s, gains, ("eve", name))

    def overhear_reply(
        self,
        symbols: torch.Tensor,
        snr_db: float,
        name: str = "reply",
        at_s: float = 0.0,
        eve_snr_db: float | None = None,
    ) -> Reception:
        """What Eve receives of `reply`, over the channel that she also probes."""
        layout = self.fading.layout
        eve_snr_db = layout.eve_snr_db(snr_db, eve_snr_db)
        offsets = eve_array(layout.eve_distance_wavelengths, self.radio.eve_antennas)

        def gains(times_s: torch.Tensor) -> torch.Tensor:
            return self.fading.draw(self.count, times_s, derive_seed(self.seed, "fading"), offsets)[
                1:, :, :, 0
            ].movedim(0, 2)

        return self._carry(symbols, eve_snr_db, at_s, gains, ("eve", name))

    def _gains(self, name: str, downlink: bool, times_s: torch.Tensor) -> torch.Tensor:
        gains = self.fading.draw(self.count, times_s, derive_seed(self.seed, "fading"))[0]
        if not self.radio.hardware.ideal:
            faults = Faults.draw(self.radio, self.count, derive_seed(self.seed, name))
            gains = gains * faults.response(times_s - times_s[0], downlink)
        return gains[:, :, :1] if downlink else gains

    def _carry(
        self,
        symbols: torch.Tensor,
        snr_db: float,
        at_s: float,
        draw: Callable[[torch.Tensor], torch.Tensor],
        stream: tuple[str, str],
    ) -> Reception:
        if symbols.dtype != torch.complex64 or symbols.ndim != 2 or len(symbols) != self.count or not symbols.numel():
            raise ValueError(
                f"a message must be complex64 [{self.count}, n], not {symbols.dtype} {list(symbols.shape)}"
            )
        variance = noise_variance(snr_db) + (0.0 if stream[0] == "eve" else interference_variance(self.radio))
        row, subcarrier = _grid_positions(symbols.shape[1], self.radio.subcarriers)
        slot = row // SYMBOLS_PER_PILOT
        pilot_steps = torch.arange(int(slot[-1]) + 1) * (SYMBOLS_PER_PILOT + 1)
        step = row + slot + 1
        if not (self.radio.speed_mps or self.radio.hardware.frequency_offset_hz):
            step, pilot_steps = step * 0, pilot_steps * 0
        gains = draw(at_s + torch.arange(int(step[-1]) + 1, dtype=torch.float64) * self.radio.symbol_s)

        actual = gains.transpose(1, 2)[:, :, step, subcarrier]
        estimate, error = actual, torch.zeros(())
        if self.estimator.method != "perfect":
            pilots = gains[:, pilot_steps]
            noise = complex_gaussian(tuple(pilots.shape), derive_seed(self.seed, "pilot noise", *stream))
            estimate, error = self.estimator(pilots, noise, variance)
            estimate = estimate.transpose(1, 2)[:, :, slot, subcarrier]
            error = error.expand(self.radio.subcarriers)[subcarrier]
        device = symbols.device
        received = add_noise(actual.to(device) * symbols[:, None], variance, derive_seed(self.seed, "noise", *stream))
        return equalize(received, estimate.to(device), (variance + error).to(device))
