"""The referee, who alone compares what the parties made with the truth."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import torch
from torch import nn

from models.perceptual import LpipsAgainst
from sim.accounts import channel_uses, violations
from sim.air import Conditions
from sim.metrics import overlap, psnr_db
from sim.protocol import Trace
from sim.scenes.evaluation import Scenes
from sim.statistics import Estimate, Row, clustered_mean, clustered_rate

_FEASIBLE_TOO = ("psnr_db", "lpips")
_OUTAGE = ("server", "full", "outage_rate")

Scores = dict[tuple[str, str, str], torch.Tensor]  # By party, region and metric.


class Referee:
    """Scores traces of one batch of scenes. Every frame counts, whatever went wrong in it."""

    def __init__(self, scenes: Scenes, lpips: nn.Module) -> None:
        self.scenes = scenes
        self._distances = [LpipsAgainst(lpips, shots.images) for shots in scenes.shots]

    def quality(self, device: int, party: str, pictures: torch.Tensor, full: bool = True) -> Scores:
        """PSNR and LPIPS of one device's pictures: in the privacy region and, if asked, over the `full` frame."""
        originals, region, distance = (
            self.scenes.shots[device].images,
            self.scenes.regions[device],
            self._distances[device],
        )
        scores = {}
        if full:
            scores[party, "full", "psnr_db"] = psnr_db(pictures, originals)
            scores[party, "full", "lpips"] = distance.full(pictures)
        scores[party, "privacy", "psnr_db"] = psnr_db(pictures, originals, region)
        scores[party, "privacy", "lpips"] = distance.region(pictures, region)
        return scores

    def score(self, device: int, trace: Trace, conditions: Conditions) -> Scores:
        """One value for each scene of one device."""
        region, exchange = self.scenes.regions[device], trace.exchange
        scores: Scores = {}
        for party, result in (("server", trace.server), ("eve", trace.eve)):
            scores |= self.quality(device, party, result.restored)
            if trace.verdict is not None:
                scores[party, "privacy", "mask_iou"] = overlap(result.hole, region)
        scores["eve", "privacy", "unmasked_rate"] = ~exchange.removed.any((1, 2))
        scores["eve", "privacy", "object_share_sent"] = (region & ~exchange.removed).sum((1, 2)) / region.sum((1, 2))
        scores["server", "privacy", "mask_area"] = region.float().mean((1, 2))
        if trace.verdict is not None:
            scores["server", "privacy", "id_accuracy"] = trace.verdict.identities.cpu() == self.scenes.identities
            scores["server", "privacy", "miss_rate"] = ~trace.verdict.protect
        broken = violations(exchange, conditions)
        scores[_OUTAGE] = torch.stack(list(broken.values())).any(0)
        scores |= {("server", "full", f"outage_rate_{name}"): where for name, where in broken.items()}
        uses = channel_uses(exchange).items()
        return scores | {("server", "full", f"channel_uses_{name}".removesuffix("_total")): n for name, n in uses}


class Tally:
    """Running sums of scores for each identity, so that memory does not grow with the number of frames."""

    def __init__(self) -> None:
        self._sums: dict[tuple[str, str, str], dict[int, list[float]]] = defaultdict(
            lambda: defaultdict(lambda: [0.0, 0])
        )

    def add(self, identities: torch.Tensor, scores: Mapping[tuple[str, str, str], torch.Tensor]) -> None:
        """Quality is also tallied over the feasible frames alone, under a name of its own."""
        for (party, region, metric), values in scores.items():
            self._add((party, region, metric), identities.tolist(), values.tolist())
            if metric in _FEASIBLE_TOO and party in ("server", "eve") and _OUTAGE in scores:
                kept = ~scores[_OUTAGE]
                self._add((party, region, f"{metric}_feasible"), identities[kept].tolist(), values[kept].tolist())

    def _add(self, name: tuple[str, str, str], identities: Sequence[int], values: Sequence[float]) -> None:
        for identity, value in zip(identities, values, strict=True):
            total = self._sums[name][identity]
            total[:] = total[0] + value, total[1] + 1

    @property
    def names(self) -> list[tuple[str, str, str]]:
        """The party, region and metric of each score so far."""
        return list(self._sums)

    def estimate(self, party: str, region: str, metric: str) -> Estimate:
        """With an interval over identities."""
        sums = self._sums[party, region, metric]
        means, counts = [total / count for total, count in sums.values()], [count for _, count in sums.values()]
        kind = clustered_rate if "_rate" in metric or "accuracy" in metric else clustered_mean
        return kind(means, list(sums), counts)

    def within(self, width: float | None, metrics: Collection[str], parties: Collection[str] = ("",)) -> bool:
        """Whether every interval of these metrics and parties is so narrow."""
        names = [name for name in self.names if name[2] in metrics and name[0] in parties]
        return bool(width and names) and all(self.estimate(*name).within(width) for name in names)

    def rows(self, **axes: object) -> list[Row]:
        return [
            self.estimate(party, region, metric).row(metric, **axes, party=party, region=region)
            for party, region, metric in self.names
        ]
