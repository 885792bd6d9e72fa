"""Picture quality at the server and at Eve, for whole schemes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import torch

from channels.seeds import torch_stream
from sim.attacks.gallery import GALLERY_ATTACKS
from sim.attacks.knowledge import Attack, Knowledge
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database
from sim.data.scenes import Scenes
from sim.protocol.conditions import Conditions
from sim.protocol.constraints import PAPER_SNR_DB
from sim.protocol.exchange import Scheme
from sim.protocol.frame import Delivery, run
from sim.scoring.baselines import baseline_pictures
from sim.scoring.referee import Referee
from sim.scoring.tally import Measure, Scores, Tally
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Row
from sim.sweeps.scene_loop import Point, Step, frame_conditions, scene_results

_SHOWN = 6

Sheet = dict[str, tuple[torch.Tensor, list[str]]]  # A few scenes' pictures and captions, by stage.


def _sheet(originals: torch.Tensor, delivery: Delivery) -> Sheet:
    """Evenly spaced scenes, never chosen by how well they came out."""
    chosen = list(range(0, len(originals), max(1, len(originals) // _SHOWN))[:_SHOWN])
    fates = ["" if agreed else "Not sent: no key was agreed" for agreed in delivery.exchange.handshake.agreed.tolist()]
    columns = {
        "original": (originals, delivery.captions["device"]),
        "sent": (delivery.exchange.transmitted, fates),
        "received": (delivery.server.received, fates),
        "server": (delivery.server.restored, delivery.captions["server"]),
        "eve": (delivery.eve.restored, delivery.captions["eve"]),
    }
    return {name: (pictures[chosen], [texts[n] for n in chosen]) for name, (pictures, texts) in columns.items()}


@dataclass
class QualitySweep:
    """Sends every scene `frames` times at every point.

    At the SNR nearest the paper's, the `baselines` of recovery are scored too. With `attacks`, Eve also tries to name
    each object from a gallery of the database's references.
    """

    schemes: Mapping[str, Scheme]
    batches: Sequence[Scenes]
    toolkit: Toolkit
    database: Database
    conditions: Conditions = field(default_factory=Conditions)
    frames: int = 1
    baselines: bool = False
    attacks: bool = False
    key_exposed: bool = False
    referee: type[Referee] = Referee
    _referee: Referee | None = field(default=None, init=False)
    _attacks: dict[str, dict[str, Attack]] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_referee": None, "_attacks": {}}

    def run(
        self,
        channels: Sequence[str],
        snrs_db: Sequence[float],
        runner: Runner = IN_PROCESS,
        interval_width: float | None = None,
    ) -> tuple[list[Row], dict[Point, Sheet]]:
        """The rows, and for each scheme a few scenes to look at.

        A point stops early once the server's and Eve's PSNR intervals are no wider than `interval_width` dB.
        """
        points = [Point(*axes) for axes in product(self.schemes, channels, snrs_db)]
        nearest_db = min(snrs_db, key=lambda snr_db: abs(snr_db - PAPER_SNR_DB))
        tallies = {point: Tally() for point in points}
        sheets: dict[Point, Sheet] = {}

        def is_narrow(point: Point) -> bool:
            return tallies[point].within(interval_width, ["psnr_db"], ["server", "eve"])

        job = partial(self._send, channels[0], nearest_db)
        for point, scenes, (by_device, sheet) in scene_results(
            job, points, self.batches, self.frames, runner, is_narrow, "Sending"
        ):
            for scores in by_device:
                tallies[point].add(scenes.identities, scores)
            if sheet:
                sheets[point] = sheet
        return [row for point, tally in tallies.items() for row in tally.rows(**point._asdict())], sheets

    @torch.no_grad()
    def _send(self, shown_channel: str, nearest_db: float, task: tuple[Point, Step]) -> tuple[list[Scores], Sheet]:
        """Each device's scores. The first step at `shown_channel` and `nearest_db` also gives a sheet."""
        point, step = task
        scenes = self.batches[step.batch]
        scheme = self.schemes[point.scheme]
        if self._referee is None or self._referee.scenes is not scenes:
            self._referee = None  # Its features are large, so they go before the next are made.
            self._referee = self.referee(scenes, self.toolkit.networks.lpips)
        conditions = frame_conditions(self.conditions, point, step)
        deliveries = run(scheme, scenes.shots, conditions, self.key_exposed)
        by_device = []
        for sender, delivery in enumerate(deliveries):
            scores = self._referee.score(sender, delivery, conditions)
            if self.baselines and point.snr_db == nearest_db:
                generator = torch_stream(conditions.seed, "baselines", sender)
                for party, pictures in baseline_pictures(scheme, delivery, self.database, generator).items():
                    scores |= self._referee.quality(sender, party, pictures, full=False)
            for label, attack in self._gallery_attacks(point.scheme).items():
                right = attack.guess(delivery.intercept).argmax(1).cpu() == scenes.identities
                scores[Measure("id_accuracy", "eve", "privacy", f"_{label}")] = right
            by_device.append(scores)
        shown = step == (0, 0) and (point.channel, point.snr_db) == (shown_channel, nearest_db)
        return by_device, _sheet(scenes.shots[0].images, deliveries[0]) if shown else {}

    def _gallery_attacks(self, name: str) -> dict[str, Attack]:
        if self.attacks and name not in self._attacks:
            self._attacks[name] = {label: kind() for label, kind in GALLERY_ATTACKS.items()}
            for attack in self._attacks[name].values():
                attack.learn(Knowledge.of(self.schemes[name].eve, self.database, self.toolkit))
        return self._attacks.get(name, {})
