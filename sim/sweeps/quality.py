"""Picture quality at the server and at Eve, for whole schemes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import torch

from channels.seeds import torch_stream
from sim.air import Conditions
from sim.attacks.gallery import GALLERY_ATTACKS
from sim.attacks.knowledge import Attack, Knowledge
from sim.baselines import baseline_pictures
from sim.blocks.toolkit import Toolkit
from sim.constraints import PAPER_SNR_DB
from sim.database import Database
from sim.protocol import Scheme, Trace, run
from sim.referee import Referee
from sim.scenes.evaluation import Scenes
from sim.statistics import Row
from sim.sweeps.runner import IN_PROCESS, Runner
from sim.tally import Measure, Scores, Tally

_SHOWN = 6

Point = tuple[str, str, float]  # Scheme, channel and SNR.
Sheet = dict[str, tuple[torch.Tensor, list[str]]]  # A few scenes' pictures and captions, by stage.


class _Step(NamedTuple):
    batch: int
    frame: int
    at_paper_snr: bool
    shown: bool


def stages(originals: torch.Tensor, trace: Trace) -> Sheet:
    """Evenly spaced scenes, never chosen by how well they came out."""
    chosen = list(range(0, len(originals), max(1, len(originals) // _SHOWN))[:_SHOWN])
    fates = ["" if agreed else "Not sent: no key was agreed" for agreed in trace.exchange.handshake.agreed.tolist()]
    columns = {
        "original": (originals, trace.captions["device"]),
        "sent": (trace.exchange.transmitted, fates),
        "received": (trace.server.received, fates),
        "server": (trace.server.restored, trace.captions["server"]),
        "eve": (trace.eve.restored, trace.captions["eve"]),
    }
    return {name: (pictures[chosen], [texts[n] for n in chosen]) for name, (pictures, texts) in columns.items()}


@dataclass
class QualitySweep:
    """Sends every scene `frames` times at every point. All schemes and SNRs meet the same fading and unit noise.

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
        points = list(product(self.schemes, channels, snrs_db))
        nearest_db = min(snrs_db, key=lambda snr_db: abs(snr_db - PAPER_SNR_DB))
        first = (0, 0, channels[0], nearest_db)
        tasks = (
            (point, _Step(batch, frame, point[2] == nearest_db, (batch, frame, *point[1:]) == first))
            for frame, batch, point in product(range(self.frames), range(len(self.batches)), points)
        )
        tallies: dict[Point, Tally] = defaultdict(Tally)
        sheets: dict[Point, Sheet] = {}

        def settled(point: Point, step: _Step) -> bool:
            fair = self.batches[step.batch].ends_group
            return fair and tallies[point].within(interval_width, ["psnr_db"], ["server", "eve"])

        total = self.frames * len(self.batches) * len(points)
        for (point, step), (by_device, sheet) in runner.refine(self, tasks, settled, "Sending", total):
            for scores in by_device:
                tallies[point].add(self.batches[step.batch].identities, scores)
            sheets |= {point: sheet} if sheet else {}
        axes = ("scheme", "channel", "snr_db")
        return [row for point in points for row in tallies[point].rows(**dict(zip(axes, point, strict=True)))], sheets

    @torch.no_grad()
    def __call__(self, task: tuple[Point, _Step]) -> tuple[list[Scores], Sheet]:
        (name, channel, snr_db), (batch, frame, at_paper_snr, shown) = task
        scenes, scheme = self.batches[batch], self.schemes[name]
        if self._referee is None or self._referee.scenes is not scenes:
            self._referee = None  # Its features are large, so they go before the next are made.
            self._referee = self.referee(scenes, self.toolkit.networks.lpips)
        conditions = replace(self.conditions, channel=channel, snr_db=snr_db).frame(batch, frame)
        traces, by_device = run(scheme, scenes.shots, conditions, self.key_exposed), []
        for device, trace in enumerate(traces):
            scores = self._referee.score(device, trace, conditions)
            if self.baselines and at_paper_snr:
                generator = torch_stream(conditions.seed, "baselines", device)
                for party, pictures in baseline_pictures(scheme, trace, self.database, generator).items():
                    scores |= self._referee.quality(device, party, pictures, full=False)
            for label, attack in self._gallery_attacks(name).items():
                right = attack.guess(trace.intercept).argmax(1).cpu() == scenes.identities
                scores[Measure("id_accuracy", "eve", "privacy", f"_{label}")] = right
            by_device.append(scores)
        return by_device, stages(scenes.shots[0].images, traces[0]) if shown else {}

    def _gallery_attacks(self, name: str) -> dict[str, Attack]:
        if self.attacks and name not in self._attacks:
            self._attacks[name] = {label: kind() for label, kind in GALLERY_ATTACKS.items()}
            for attack in self._attacks[name].values():
                attack.learn(Knowledge.of(self.schemes[name].eve, self.database, self.toolkit))
        return self._attacks.get(name, {})
