"""Scores summed for each identity, and the kind of interval that each metric gets."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

import torch

from sim.support.statistics import Estimate, Row, clustered_mean, clustered_rate

_MEANS = ("psnr_db", "lpips", "mask_iou", "mask_area", "channel_uses", "symbols_per_value")
_SHARES = (
    "id_accuracy", "caption_accuracy", "miss_rate", "false_alarm_rate", "uncertain_rate", "wrong_identity_rate",
    "outage_rate", "unsent_rate", "fallback_rate", "unmasked_rate", "object_share_sent",
)  # fmt: skip
INTERVALS: dict[str, Callable[..., Estimate]] = {
    name: clustered_rate if name in _SHARES else clustered_mean for name in (*_MEANS, *_SHARES)
}
"""A share gets Clopper and Pearson's interval, which is not empty at 0 or 1. Any other mean gets the bootstrap's."""


class Measure(NamedTuple):
    """What a score is of. `metric` is a key of `INTERVALS`, and `variant` ends its name in the results."""

    metric: str
    party: str = ""
    region: str = ""
    variant: str = ""

    @property
    def name(self) -> str:
        """The `metric` column of its row."""
        return self.metric + self.variant


torch.serialization.add_safe_globals([Measure])  # A task's result may hold one.

Scores = dict[Measure, torch.Tensor]
"""One value for each scene."""

OUTAGE = Measure("outage_rate", "server", "full")


class Tally:
    """Running sums of scores for each identity, so that memory does not grow with the number of frames.

    >>> tally = Tally()
    >>> tally.add(torch.tensor([0, 1]), {Measure("miss_rate"): torch.tensor([True, False])})
    >>> tally.estimate(Measure("miss_rate")).value
    0.5
    """

    def __init__(self) -> None:
        self._totals: dict[Measure, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._counts: dict[Measure, dict[int, int]] = defaultdict(lambda: defaultdict(int))

    def add(self, identities: torch.Tensor, scores: Scores) -> None:
        """Quality is also tallied over the feasible frames alone, under a name of its own."""
        for measure, values in scores.items():
            if measure.metric not in INTERVALS:
                raise ValueError(f"the metric {measure.metric!r} has no kind of interval in INTERVALS")
            self._add(measure, identities, values)
            if measure.metric in ("psnr_db", "lpips") and measure.party in ("server", "eve") and OUTAGE in scores:
                kept = ~scores[OUTAGE]
                self._add(measure._replace(variant="_feasible"), identities[kept], values[kept])

    def _add(self, measure: Measure, identities: torch.Tensor, values: torch.Tensor) -> None:
        for identity, value in zip(identities.tolist(), values.tolist(), strict=True):
            self._totals[measure][identity] += value
            self._counts[measure][identity] += 1

    def estimate(self, measure: Measure) -> Estimate:
        """With an interval over identities."""
        counts = self._counts[measure]
        means = [total / counts[identity] for identity, total in self._totals[measure].items()]
        return INTERVALS[measure.metric](means, list(counts), list(counts.values()))

    def within(self, width: float | None, names: Collection[str], parties: Collection[str] = ("",)) -> bool:
        """Whether every interval of these metrics and parties is so narrow."""
        chosen = [measure for measure in self._totals if measure.name in names and measure.party in parties]
        return bool(width and chosen) and all(self.estimate(measure).within(width) for measure in chosen)

    def rows(self, **axes: object) -> list[Row]:
        """A row for each measure, on these axes and on its party and region if it has them."""
        rows = []
        for measure in self._totals:
            place = {name: value for name in ("party", "region") if (value := getattr(measure, name))}
            rows.append(self.estimate(measure).row(measure.name, **axes | place))
        return rows
