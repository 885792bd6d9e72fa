"""Timing our code beside a baseline that must give the same statistics."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import torch

from channels.backend import BACKEND
from sim.support.statistics import Estimate, Row

STOCK = "stock_sionna" if BACKEND == "torch" else "stock_sionna_tf_function"


@dataclass(frozen=True)
class Side:
    """`work` does this many `units`, and returns what it measured as plain numbers, which also waits for a GPU."""

    work: Callable[[], Any]
    units: int

    def timed(self) -> tuple[Any, float]:
        """The result, and units per second."""
        start = time.perf_counter()
        result = self.work()
        return result, self.units / (time.perf_counter() - start)


def require_agreement(ours: dict[Any, Estimate], theirs: dict[Any, Estimate]) -> None:
    """Each pair of estimates must lie within four standard errors of their difference."""
    for name, their in theirs.items():
        our = ours[name]
        if not abs(our.value - their.value) <= math.hypot(our.ci_high - our.ci_low, their.ci_high - their.ci_low):
            raise RuntimeError(f"the two sides disagree on {name}: {our} against {their}")


@dataclass(frozen=True)
class Contest:
    """Two sides, already warmed up. `check` raises unless their results agree."""

    ours: Side
    theirs: Side
    unit: str
    baseline: str = STOCK
    check: Callable[[Any, Any], None] = require_agreement


def speed_rows(cases: Sequence[str], repeats: int, seed: int, device: torch.device) -> list[Row]:
    """For each case, both sides' units per second and their ratio: the median and range of `repeats`."""
    rows = []
    for case in cases:
        contest: Contest = import_module(f"benchmarks.timing.cases.{case}").prepare(seed, device)
        measured = []
        for _ in range(repeats):
            ours, our_rate = contest.ours.timed()
            theirs, their_rate = contest.theirs.timed()
            contest.check(ours, theirs)
            measured.append((our_rate / their_rate, our_rate, their_rate))
        metrics = ("speedup", f"{contest.unit}_per_second", f"baseline_{contest.unit}_per_second")
        for metric, values in zip(metrics, zip(*measured, strict=True), strict=True):
            estimate = Estimate(statistics.median(values), min(values), max(values), repeats)
            rows.append(estimate.row(metric, case=case, baseline=contest.baseline))
    return rows
