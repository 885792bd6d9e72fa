"""How well a server tells private scenes from others, and names them."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import torch

from sim.air import Conditions
from sim.parties.verdict import CLEAR, PROTECT, UNCERTAIN
from sim.protocol import Detecting, Scheme
from sim.referee import Tally
from sim.scenes.evaluation import Scenes
from sim.statistics import Row
from sim.sweeps.runner import IN_PROCESS, Runner

_Point = tuple[str, str, float, int]


@dataclass(frozen=True)
class DetectionSweep:
    """Identities from number `enrolled` on are not in the database. A scene counts only where it has enough views."""

    schemes: Mapping[str, Scheme]
    batches: Sequence[Scenes]
    enrolled: int
    conditions: Conditions = field(default_factory=Conditions)
    frames: int = 1

    def run(
        self, channels: Sequence[str], snrs_db: Sequence[float], devices: Sequence[int], runner: Runner = IN_PROCESS
    ) -> list[Row]:
        points = list(product(self.schemes, channels, snrs_db, devices))
        tasks = [
            (batch, frame, point)
            for point, batch, frame in product(points, range(len(self.batches)), range(self.frames))
            if point[3] <= len(self.batches[batch].shots)
        ]
        if not tasks:
            raise ValueError(f"no identity has {min(devices)} query views, one for each device")
        if unmet := sorted(set(devices) - {point[3] for _, _, point in tasks}):
            print(
                f"Left out: {', '.join(map(str, unmet))} devices, since no identity has so many queries",
                file=sys.stderr,
            )
        tallies: dict[_Point, Tally] = defaultdict(Tally)
        for (batch, _, point), (named, decisions) in zip(tasks, runner.map(self, tasks, "Detecting"), strict=True):
            truth = self.batches[batch].identities
            private = {
                "id_accuracy": named == truth,
                "miss_rate": decisions == CLEAR,
                "uncertain_rate": decisions == UNCERTAIN,
                "wrong_identity_rate": (decisions == PROTECT) & (named != truth),
            }
            for chosen, events in (
                (truth < self.enrolled, private),
                (truth >= self.enrolled, {"false_alarm_rate": decisions != CLEAR}),
            ):
                tallies[point].add(truth[chosen], {("", "", metric): where[chosen] for metric, where in events.items()})
        axes = ("scheme", "channel", "snr_db", "devices")
        rows = (row for point, tally in tallies.items() for row in tally.rows(**dict(zip(axes, point, strict=True))))
        return [{name: value for name, value in row.items() if name not in ("party", "region")} for row in rows]

    def __call__(self, task: tuple[int, int, _Point]) -> tuple[torch.Tensor, torch.Tensor]:
        batch, frame, (name, channel, snr_db, devices) = task
        if not isinstance(scheme := self.schemes[name], Detecting):
            raise ValueError(f"the scheme {name} detects nothing")
        conditions = replace(self.conditions, channel=channel, snr_db=snr_db).frame(batch, frame)
        verdict = scheme.detect(self.batches[batch].shots[:devices], conditions)
        return verdict.identities, verdict.decisions
