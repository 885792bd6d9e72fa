"""Differentiable transport of complex symbols over one set of channel realizations."""

from dataclasses import dataclass, field
from functools import reduce

import torch

from channels.backend import CPU, complex_gaussian
from channels.estimation import Estimator, Reception, lmmse_weights
from channels.fading import Fading
from channels.field.base import Route
from channels.field.routes import route_gains
from channels.grid import lay_out
from channels.hardware import Faults, interference_variance
from channels.probing import Probes, Sounding
from channels.radio import Radio
from channels.seeds import derive_seed
from channels.snr import noise_variance


def _combined(by_antenna: torch.Tensor, axis: int) -> torch.Tensor:
    return reduce(torch.add, by_antenna.unbind(axis))  # Unlike sum, it costs nothing for one antenna.


@dataclass(frozen=True)
class Link:
    """`count` independent realizations. Probes, messages in both directions and Eve all see the same ones.

    Messages are [count, n], complex, with unit mean power; the link never rescales them. `name` tells messages
    apart, so that each meets fresh noise. `at_s` is the time since the probe. Probes lie on `device`; a message
    meets its noise, and is received, wherever it lies.
    """

    fading: Fading
    radio: Radio
    estimator: Estimator
    count: int
    seed: int
    device: torch.device = CPU
    _steady: dict[str, torch.Tensor] = field(default_factory=dict, init=False, repr=False, compare=False)

    def probe(self, snr_db: float, eve_snr_db: float | None = None) -> Probes:
        """One pilot symbol each way, at time zero."""
        sounding = Sounding(self.fading, self.radio, self.estimator, self.count, self.seed, device=self.device)
        return sounding.at(snr_db, eve_snr_db)

    def send(self, symbols: torch.Tensor, snr_db: float, name: str = "data", at_s: float = 0.0) -> Reception:
        """What the server receives from the device, on all its antennas."""
        return self._carry(symbols, snr_db, at_s, "link", "server", name)

    def reply(self, symbols: torch.Tensor, snr_db: float, name: str = "reply", at_s: float = 0.0) -> Reception:
        """What the device receives from the server's first antenna."""
        return self._carry(symbols, snr_db, at_s, "link", "device", name)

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
        return self._carry(symbols, eve_snr_db, at_s, "device", "eve", name)

    def overhear_reply(
        self,
        symbols: torch.Tensor,
        snr_db: float,
        name: str = "reply",
        at_s: float = 0.0,
        eve_snr_db: float | None = None,
    ) -> Reception:
        """What Eve receives of `reply`, over the channel that she also probes."""
        return self._carry(symbols, self.fading.layout.eve_snr_db(snr_db, eve_snr_db), at_s, "server", "eve", name)

    def _draw(self, path: Route, times_s: torch.Tensor) -> torch.Tensor:
        """Gains [count, times, receiving antennas, subcarriers] of the `link`, or to Eve from `device` or `server`."""
        gains = route_gains(self.fading, self.radio, path, self.count, times_s, self.seed)
        return gains[0] if path == "link" else gains[:, :, :, 0].movedim(0, 2)

    def _gains(self, path: Route, times_s: torch.Tensor) -> torch.Tensor:
        """`_draw`, done once for all messages if nothing moves."""
        if self.radio.varies_in_time:
            return self._draw(path, times_s)
        if path not in self._steady:
            self._steady[path] = self._draw(path, torch.zeros(1, dtype=torch.float64))
        return self._steady[path].expand(-1, len(times_s), -1, -1)

    def _carry(
        self, symbols: torch.Tensor, snr_db: float, at_s: float, path: Route, receiver: str, name: str
    ) -> Reception:
        if symbols.dtype != torch.complex64 or symbols.ndim != 2 or len(symbols) != self.count or not symbols.numel():
            raise ValueError(
                f"a message must be complex64 [{self.count}, n], not {symbols.dtype} {list(symbols.shape)}"
            )
        radio, device = self.radio, symbols.device
        grid = lay_out(symbols.shape[1], radio, device)
        gains = self._gains(path, at_s + grid.times_s).to(device)
        variance = noise_variance(snr_db)
        if path == "link" and not radio.hardware.ideal:
            faults = Faults.draw(radio, self.count, derive_seed(self.seed, name))
            gains = gains * faults.response(grid.times_s, downlink=receiver == "device").to(device)
            variance += interference_variance(radio)
        if receiver == "device":
            gains = gains[:, :, :1]

        def noise(kind: str, *shape: int) -> torch.Tensor:
            return complex_gaussian(shape, derive_seed(self.seed, kind, receiver, name), device)

        actual = grid.used(grid.at_data(gains))
        if self.estimator.method == "perfect":
            weights, error_variance = lmmse_weights(actual, torch.tensor(variance))
        else:
            pilots = grid.at_pilots(gains)
            estimate, error = self.estimator(pilots, noise("pilot noise", *pilots.shape), variance)
            disturbance = variance + (grid.used(error) if error.ndim else error)
            weights, error_variance = map(grid.by_block, lmmse_weights(grid.used(estimate), disturbance))
        # The weights are applied to the gains, which are few, and to the noise, but never to a received grid.
        heard = noise("noise", self.count, gains.shape[2], symbols.shape[1])
        heard *= grid.by_symbol((weights * variance**0.5).transpose(1, 2))
        through = grid.by_symbol(_combined(weights * actual, 2))
        return Reception(
            torch.addcmul(_combined(heard, 1), through, symbols), grid.by_symbol(error_variance).contiguous()
        )
