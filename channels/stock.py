"""Probing built from Sionna's own blocks in the usual way: the baseline that `benchmarks.speed` is timed against."""

from typing import Any

import torch

from channels.backend import build, call, phy
from channels.probing import Probes
from channels.radio import Radio
from channels.snr import noise_variance

_SLOT_SYMBOLS = 14


class StockProber:
    """A slot with one pilot symbol through TDL-A, and an LS estimate, at each of three parties."""

    def __init__(self, radio: Radio) -> None:
        pilots = {"pilot_pattern": "kronecker", "pilot_ofdm_symbol_indices": [2]}
        self._grid = build(phy.ofdm.ResourceGrid, _SLOT_SYMBOLS, radio.subcarriers, radio.spacing_hz, **pilots)
        model = build(phy.channel.tr38901.TDL, "A", radio.delay_spread_ns * 1e-9, radio.carrier_hz)
        self._generate = build(phy.channel.GenerateOFDMChannel, model, self._grid)
        self._apply = build(phy.channel.ApplyOFDMChannel)
        self._mapper = build(phy.ofdm.ResourceGridMapper, self._grid)
        self._estimator = build(phy.ofdm.LSChannelEstimator, self._grid, interpolation_type="nn")

    def probe(self, count: int, snr_db: float, seed: int) -> Probes:
        variance = noise_variance(snr_db)

        def estimate(data: Any) -> list[Any]:
            slot, link, eve = self._mapper(data), self._generate(count), self._generate(count)
            return [self._estimator(self._apply(slot, gains, variance), variance)[0] for gains in (link, link, eve)]

        data = torch.zeros(count, 1, 1, int(self._grid.num_data_symbols), dtype=torch.complex64)
        device, server, eve = (party[:, :, :, 0, 0, 2] for party in call(estimate, data, seed=seed))
        return Probes(device, server, eve[None])
