"""Sionna's own blocks, composed in the usual way: the baselines that `benchmarks.speed` times us against."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
import torch

from channels.backend import CPU, TR38901_RELEASE, build, call, compiled, phy
from channels.estimation import Reception
from channels.probing import Probes
from channels.radio import Radio
from channels.snr import noise_variance

_SLOT_SYMBOLS = 14
_PILOT_SYMBOL = 2


class _Slot(ABC):
    """A slot with one pilot symbol, TDL-A, and the LS estimator."""

    def __init__(self, radio: Radio, device: torch.device) -> None:
        self._device = device
        self._build = partial(build, device=device)
        pilots: dict[str, Any] = {"pilot_pattern": "kronecker", "pilot_ofdm_symbol_indices": [_PILOT_SYMBOL]}
        self._grid = self._build(phy.ofdm.ResourceGrid, _SLOT_SYMBOLS, radio.subcarriers, radio.spacing_hz, **pilots)
        self._model = self._build(
            phy.channel.tr38901.TDL, "A", radio.delay_spread_ns * 1e-9, radio.carrier_hz, **TR38901_RELEASE
        )
        self._mapper = self._build(phy.ofdm.ResourceGridMapper, self._grid)
        self._estimator = self._build(phy.ofdm.LSChannelEstimator, self._grid, interpolation_type="nn")
        self.length = int(self._grid.num_data_symbols)
        self._compiled = compiled(self._compose)

    @abstractmethod
    def _compose(self, data: Any, variance: Any) -> Any:
        """The blocks, on Sionna's own kind of tensor."""

    def _run(self, symbols: torch.Tensor, snr_db: float, seed: int) -> Any:
        variance = torch.tensor(noise_variance(snr_db))
        return call(self._compiled, symbols[:, None, None], variance, seed=seed, device=self._device)


class StockProber(_Slot):
    """An estimate at each of three parties."""

    def __init__(self, radio: Radio, device: torch.device = CPU) -> None:
        super().__init__(radio, device)
        self._generate = self._build(phy.channel.GenerateOFDMChannel, self._model, self._grid)
        self._apply = self._build(phy.channel.ApplyOFDMChannel)

    def _compose(self, data: Any, variance: Any) -> Any:
        slot = self._mapper(data)
        link = self._generate(len(data))
        eve = self._generate(len(data))
        heard = (self._apply(slot, gains, variance) for gains in (link, link, eve))
        return [self._estimator(grid, variance)[0][:, :, :, 0, 0, _PILOT_SYMBOL] for grid in heard]

    def probe(self, count: int, snr_db: float, seed: int) -> Probes:
        silence = torch.zeros(count, self.length, dtype=torch.complex64, device=self._device)
        device, server, eve = self._run(silence, snr_db, seed)
        return Probes(device, server, eve[None])


class StockLink(_Slot):
    """Messages [count, length] through `OFDMChannel` and the LMMSE equalizer."""

    def __init__(self, radio: Radio, device: torch.device = CPU) -> None:
        super().__init__(radio, device)
        self._channel = self._build(phy.channel.OFDMChannel, self._model, self._grid)
        streams = phy.mimo.StreamManagement(np.ones((1, 1), dtype=int), 1)
        self._equalizer = self._build(phy.ofdm.LMMSEEqualizer, self._grid, streams)

    def _compose(self, data: Any, variance: Any) -> Any:
        heard = self._channel(self._mapper(data), variance)
        return self._equalizer(heard, *self._estimator(heard, variance), variance)

    def send(self, symbols: torch.Tensor, snr_db: float, seed: int) -> Reception:
        """Sionna's estimates are unbiased; they are shrunk here, as ours are."""
        unbiased, variance = (part[:, 0, 0] for part in self._run(symbols, snr_db, seed))
        return Reception(unbiased / (1 + variance), variance / (1 + variance))
