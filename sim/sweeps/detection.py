"""How well a server tells private scenes from others, and names them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import torch

from sim.data.scenes import Scenes
from sim.protocol.conditions import Conditions
from sim.protocol.exchange import Detecting, Scheme
from sim.protocol.verdict import CLEAR, PROTECT, UNCERTAIN
from sim.scoring.tally import Measure, Tally
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Row
from sim.support.text import remark
from sim.sweeps.scene_loop import Point, Step, frame_conditions, scene_results

_MAIN_RATES = ("id_accuracy", "miss_rate", "false_alarm_rate")


@dataclass(frozen=True)
class DetectionSweep:
    """Identities from number `enrolled` on are not in the database. A scene counts only where it has enough views."""

    schemes: Mapping[str, Scheme]
    batches: Sequence[Scenes]
    enrolled: int
    conditions: Conditions = field(default_factory=Conditions)
    frames: int = 1

    def run(
        self,
        channels: Sequence[str],
        snrs_db: Sequence[float],
        devices: Sequence[int],
        runner: Runner = IN_PROCESS,
        interval_width: float | None = None,
    ) -> list[Row]:
        """A point stops early once the intervals of its three main rates are no wider than `interval_width`."""
        most = max(len(scenes.shots) for scenes in self.batches)
        if not (counts := tuple(count for count in devices if count <= most)):
            raise ValueError(f"no identity has {min(devices)} query views, one for each device")
        if unmet := ", ".join(str(count) for count in devices if count > most):
            remark(f"Left out: {unmet} devices, since no identity has so many queries")
        points = [Point(*axes) for axes in product(self.schemes, channels, snrs_db)]
        tallies = {(point, count): Tally() for point in points for count in counts}

        def is_narrow(point: Point) -> bool:
            return all(tallies[point, count].within(interval_width, _MAIN_RATES) for count in counts)

        job = partial(self._detect, counts)
        for point, scenes, outcomes in scene_results(
            job, points, self.batches, self.frames, runner, is_narrow, "Detecting"
        ):
            for count, outcome in outcomes.items():
                self._add(tallies[point, count], scenes.identities, *outcome)
        return [
            row for (point, count), tally in tallies.items() for row in tally.rows(**point._asdict(), devices=count)
        ]

    @torch.no_grad()
    def _detect(self, counts: Sequence[int], task: tuple[Point, Step]) -> dict[int, tuple[Any, ...]]:
        """Identities, decisions and shortfalls of keys, by the number of devices. One report serves every number."""
        point, step = task
        if not isinstance(scheme := self.schemes[point.scheme], Detecting):
            raise ValueError(f"the scheme {point.scheme} detects nothing: it has no method detect")
        shots = self.batches[step.batch].shots[: max(counts)]
        verdicts = scheme.detect(shots, frame_conditions(self.conditions, point, step))
        return {
            n: (one.identities.cpu(), one.decisions.cpu(), one.shortfalls)
            for n, one in enumerate(verdicts, 1)
            if n in counts
        }

    def _add(
        self,
        tally: Tally,
        truth: torch.Tensor,
        named: torch.Tensor,
        decisions: torch.Tensor,
        shortfalls: dict[str, torch.Tensor],
    ) -> None:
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
            tally.add(truth[chosen], {Measure(metric): where[chosen] for metric, where in events.items()})
        tally.add(truth, {Measure(name): shares for name, shares in shortfalls.items()})
