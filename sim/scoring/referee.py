"""The referee, who alone compares what the parties made with the truth."""

import torch
from torch import nn

from models.perceptual import LpipsAgainst
from sim.data.scenes import Scenes
from sim.metrics import overlap, psnr_db
from sim.protocol.conditions import Conditions
from sim.protocol.costs import channel_uses
from sim.protocol.frame import Delivery
from sim.protocol.outage import violations
from sim.scoring.tally import OUTAGE, Measure, Scores


class Referee:
    """Scores deliveries of one batch of scenes. Every frame counts, whatever went wrong in it."""

    def __init__(self, scenes: Scenes, lpips: nn.Module) -> None:
        self.scenes = scenes
        self._distances = [LpipsAgainst(lpips, shots.images) for shots in scenes.shots]

    def quality(self, sender: int, party: str, pictures: torch.Tensor, full: bool = True) -> Scores:
        """PSNR and LPIPS of one device's pictures: in the privacy region and, if asked, over the `full` frame."""
        originals = self.scenes.shots[sender].images
        region = self.scenes.regions[sender]
        distance = self._distances[sender]
        scores = {}
        if full:
            scores[Measure("psnr_db", party, "full")] = psnr_db(pictures, originals)
            scores[Measure("lpips", party, "full")] = distance.full(pictures)
        scores[Measure("psnr_db", party, "privacy")] = psnr_db(pictures, originals, region)
        scores[Measure("lpips", party, "privacy")] = distance.region(pictures, region)
        return scores

    def score(self, sender: int, delivery: Delivery, conditions: Conditions) -> Scores:
        """One value for each scene of one device."""
        region = self.scenes.regions[sender]
        exchange = delivery.exchange
        scores: Scores = {}
        for party, result in (("server", delivery.server), ("eve", delivery.eve)):
            scores |= self.quality(sender, party, result.restored)
            if delivery.verdict is not None:
                scores[Measure("mask_iou", party, "privacy")] = overlap(result.hole, region)
        scores[Measure("unmasked_rate", "eve", "privacy")] = ~exchange.removed.any((1, 2))
        scores[Measure("object_share_sent", "eve", "privacy")] = (region & ~exchange.removed).sum((1, 2)) / region.sum(
            (1, 2)
        )
        scores[Measure("mask_area", "server", "privacy")] = region.float().mean((1, 2))
        if delivery.verdict is not None:
            scores[Measure("id_accuracy", "server", "privacy")] = (
                delivery.verdict.identities.cpu() == self.scenes.identities
            )
            scores[Measure("miss_rate", "server", "privacy")] = ~delivery.verdict.protect
        broken = violations(exchange, conditions)
        scores[OUTAGE] = torch.stack(list(broken.values())).any(0)
        scores |= {OUTAGE._replace(variant=f"_{name}"): where for name, where in broken.items()}
        for name, uses in channel_uses(exchange).items():
            scores[Measure("channel_uses", "server", "full", "" if name == "total" else f"_{name}")] = uses
        return scores | {
            Measure(name, "server", "full"): where for name, where in exchange.handshake.shortfalls.items()
        }
