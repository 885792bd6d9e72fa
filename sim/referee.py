"""The referee, who alone compares what the parties made with the truth."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import nn

from models.perceptual import LpipsAgainst
from sim.metrics import overlap, psnr_db
from sim.protocol import Trace
from sim.scenes.evaluation import Scenes
from sim.statistics import Row, clustered_mean, clustered_rate

_RATES = ("id_accuracy", "miss_rate", "unmasked_rate")

Scores = dict[tuple[str, str, str], torch.Tensor]


class Referee:
    """Scores traces of one batch of scenes. Every frame counts, whatever went wrong in it."""

    def __init__(self, scenes: Scenes, lpips: nn.Module) -> None:
        self._scenes = scenes
        self._distances = [LpipsAgainst(lpips, shots.images) for shots in scenes.shots]

    def score(self, traces: Sequence[Trace]) -> Scores:
        """Values [scenes, devices] by party, region and metric. The privacy region is always the true mask."""
        scores = defaultdict(list)
        for shots, distance, trace in zip(self._scenes.shots, self._distances, traces, strict=True):
            for party, result in (("server", trace.server), ("eve", trace.eve)):
                scores[party, "full", "psnr_db"].append(psnr_db(result.restored, shots.images))
                scores[party, "full", "lpips"].append(distance.full(result.restored))
                scores[party, "privacy", "psnr_db"].append(psnr_db(result.restored, shots.images, shots.masks))
                scores[party, "privacy", "lpips"].append(distance.region(result.restored, shots.masks))
                if trace.verdict is not None:
                    scores[party, "privacy", "mask_iou"].append(overlap(result.hole, shots.masks))
            scores["eve", "privacy", "unmasked_rate"].append(~trace.removed.any((1, 2)))
            scores["server", "privacy", "mask_area"].append(shots.masks.float().mean((1, 2)))
        if (verdict := traces[0].verdict) is not None:
            scores["server", "privacy", "id_accuracy"].append(verdict.identities.cpu() == self._scenes.identities)
            scores["server", "privacy", "miss_rate"].append(~verdict.protect)
        return {name: torch.stack(values, 1).float().cpu() for name, values in scores.items()}


def summarize(batches: Sequence[tuple[torch.Tensor, Scores]], **axes: object) -> list[Row]:
    """Result rows from batches of (identities, scores), with intervals over identities."""
    rows = []
    for name in batches[0][1]:
        party, region, metric = name
        values = torch.cat([scores[name].flatten() for _, scores in batches])
        units = torch.cat([identities.repeat_interleave(scores[name].shape[1]) for identities, scores in batches])
        estimate = (clustered_rate if metric in _RATES else clustered_mean)(values, units)
        rows.append(estimate.row(metric, **axes, party=party, region=region))
    return rows
