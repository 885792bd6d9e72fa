"""How well a server tells private scenes from others, and names them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import torch

from sim.air import Conditions
from sim.parties.verdict import CLEAR, PROTECT, UNCERTAIN
from sim.protocol import Detecting, Scheme
from sim.scenes.evaluation import Scenes
from sim.statistics import Row
from sim.support.text import remark
from sim.sweeps.runner import IN_PROCESS, Runner
from sim.tally import Measure, Tally

_MAIN_RATES = ("id_accuracy", "miss_rate", "false_alarm_rate")

_Point = tuple[str, str, float]  # Scheme, channel and SNR.
_Step = tuple[int, int, tuple[int, ...]]  # Batch, frame, and the numbers of devices.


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
        points = list(product(self.schemes, channels, snrs_db))
        tallies = {(*point, count): Tally() for point in points for count in counts}
        tasks = (
            (point, (batch, frame, counts))
            for frame, batch, point in product(range(self.frames), range(len(self.batches)), points)
        )

        def settled(point: _Point, step: _Step) -> bool:
            fair = self.batches[step[0]].ends_group
            return fair and all(tallies[*point, count].within(interval_width, _MAIN_RATES) for count in counts)

        total = self.frames * len(self.batches) * len(points)
        for (point, (batch, *_)), verdicts in runner.refine(self, tasks, settled, "Detecting", total):
            for count, outcome in verdicts.items():
                self._add(tallies[*point, count], self.batches[batch].identities, *outcome)
        axes = ("scheme", "channel", "snr_db", "devices")
        return [row for point, tally in tallies.items() for row in tally.rows(**dict(zip(axes, point, strict=True)))]

    def __call__(self, task: tuple[_Point, _Step]) -> dict[int, tuple[torch.Tensor, ...]]:
        """Identities, decisions and unsent shares, by the number of devices. One report serves every number."""
        (name, channel, snr_db), (batch, frame, counts) = task
        if not isinstance(scheme := self.schemes[name], Detecting):
            raise ValueError(f"the scheme {name} detects nothing")
        conditions = replace(self.conditions, channel=channel, snr_db=snr_db).frame(batch, frame)
        verdicts = enumerate(scheme.detect(self.batches[batch].shots[: max(counts)], conditions), 1)
        return {count: (one.identities, one.decisions, one.unsent_share) for count, one in verdicts if count in counts}

    def _add(
        self, tally: Tally, truth: torch.Tensor, named: torch.Tensor, decisions: torch.Tensor, unsent: torch.Tensor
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
        tally.add(truth, {Measure("unsent_rate"): unsent})
