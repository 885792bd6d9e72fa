"""KDR at nine SNRs on tdl-a, for three parties, against the stock Sionna composition."""

from collections.abc import Sequence
from functools import partial

import torch

from benchmarks.timing.contest import Contest, Side
from channels import Radio
from channels.backend import sionna_device
from channels.seeds import derive_seed
from channels.stock import StockProber
from sim.support.statistics import Estimate, RunningMean
from sim.sweeps.kdr import PARTIES, disagreements, kdr_sweep

_SNRS_DB = (-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0)
_OUR_PROBES = 16_384
_STOCK_BATCHES = 8
_STOCK_BATCH = {"cpu": 64, "cuda": 2048}

_Curves = dict[tuple[float, str], Estimate]


def _ours(snrs_db: Sequence[float], probes: int, seed: int, device: torch.device) -> _Curves:
    return {
        (row["snr_db"], row["party"]): Estimate(row["value"], row["ci_low"], row["ci_high"], row["n"])
        for row in kdr_sweep(["tdl-a"], snrs_db, trials=probes, seed=seed, device=device)
        if row["metric"] == "kdr"
    }


def _stock(prober: StockProber, snrs_db: Sequence[float], batch: int, seed: int) -> _Curves:
    means = {(snr_db, party): RunningMean() for snr_db in snrs_db for party in PARTIES}
    for snr_db in snrs_db:
        for index in range(_STOCK_BATCHES):
            shares = disagreements(prober.probe(batch, snr_db, derive_seed(seed, snr_db, index))).cpu()
            for party, share in zip(PARTIES, shares, strict=True):
                means[snr_db, party].add(share)
    return {point: mean.estimate() for point, mean in means.items()}


def prepare(seed: int, device: torch.device, snrs_db: Sequence[float] = _SNRS_DB) -> Contest:
    """Both sides, warmed up and counted in probes times SNRs."""
    device = sionna_device(device)
    prober = StockProber(Radio(), device)
    batch = _STOCK_BATCH[device.type]
    prober.probe(batch, 0.0, seed)
    _ours([0.0], batch, seed, device)
    return Contest(
        Side(partial(_ours, snrs_db, _OUR_PROBES, seed, device), len(snrs_db) * _OUR_PROBES),
        Side(partial(_stock, prober, snrs_db, batch, seed), len(snrs_db) * _STOCK_BATCHES * batch),
        "probe_points",
    )
