"""Our KDR sweep timed beside the stock Sionna composition, which must give the same statistics."""

import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from channels import Radio
from channels.seeds import derive_seed
from channels.stock import StockProber
from keygen.raw import disagreement, sign_bits
from sim.statistics import Estimate, Row, RunningMean
from sim.sweeps.kdr import kdr_sweep

T = TypeVar("T")

CASES = {"kdr_sweep": (-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0), "kdr_point": (10.0,)}
_OUR_PROBES, _STOCK_PROBES, _STOCK_BATCH = 16_384, 512, 64


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _stock_sweep(prober: StockProber, snrs_db: Sequence[float], seed: int) -> dict[tuple[object, object], Estimate]:
    means = {(snr_db, party): RunningMean() for snr_db in snrs_db for party in ("device", "eve")}
    for snr_db in snrs_db:
        for start in range(0, _STOCK_PROBES, _STOCK_BATCH):
            probes = prober.probe(_STOCK_BATCH, snr_db, derive_seed(seed, snr_db, start))
            server_key = sign_bits(probes.server)
            means[snr_db, "device"].add(disagreement(sign_bits(probes.device), server_key))
            means[snr_db, "eve"].add(disagreement(sign_bits(probes.eve), server_key))
    return {point: mean.estimate() for point, mean in means.items()}


def speed_rows(repeats: int, seed: int) -> list[Row]:
    """For each case, both sides' probe-points per second and their ratio: the median and range of `repeats`."""
    prober, rows = StockProber(Radio()), []
    prober.probe(_STOCK_BATCH, 0.0, seed)
    kdr_sweep(["tdl-a"], [0.0], trials=_STOCK_PROBES, seed=seed)
    for case, snrs_db in CASES.items():
        measured = []
        for _ in range(repeats):
            ours, our_seconds = _timed(partial(kdr_sweep, ["tdl-a"], snrs_db, trials=_OUR_PROBES, seed=seed))
            theirs, their_seconds = _timed(partial(_stock_sweep, prober, snrs_db, seed))
            our_rate, their_rate = (
                len(snrs_db) * _OUR_PROBES / our_seconds,
                len(snrs_db) * _STOCK_PROBES / their_seconds,
            )
            measured.append((our_rate / their_rate, our_rate, their_rate))
        for row in (row for row in ours if row["metric"] == "kdr"):
            stock = theirs[row["snr_db"], row["party"]]
            if abs(row["value"] - stock.value) > 1.2 * (stock.ci_high - stock.ci_low):  # Over four standard errors.
                raise RuntimeError(f"the two sweeps disagree: {row} against {stock}")
        metrics = ("speedup", "probe_points_per_second", "baseline_probe_points_per_second")
        for metric, values in zip(metrics, zip(*measured, strict=True), strict=True):
            estimate = Estimate(statistics.median(values), min(values), max(values), repeats)
            rows.append(estimate.row(metric, case=case, baseline="stock_sionna"))
    return rows
