"""What a training stage is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import nn

from models.captioner import Captioner
from models.store import WeightStore
from sim.cache import fingerprint
from sim.fitting import Schedule, fit
from sim.scenes.rendered import Split, rendered_subjects
from sim.scenes.views import Subject

IDENTITIES: dict[Split, int] = {"public": 390, "eve": 52, "calibration": 39}
# The views of each training identity that are captioned. Captioning is the dearest step of making data.
CAPTIONED_VIEWS: dict[Split, tuple[int, ...]] = {"public": (0, 3), "eve": (0,), "calibration": (0, 1, 2, 3, 4, 5)}
_FEWEST_IDENTITIES = 4


@dataclass(frozen=True)
class Job:
    """One stage of one training run. Stages see generated data and earlier stages' weights, never a database."""

    name: str
    key: str
    store: WeightStore
    captioner: Captioner
    device: torch.device
    seed: int
    steps_scale: float
    data_scale: float

    def sized(self, count: int) -> int:
        """A default amount of data, scaled."""
        return max(_FEWEST_IDENTITIES, math.ceil(count * self.data_scale))

    def subjects(self, split: Split) -> list[Subject]:
        return rendered_subjects(split, self.sized(IDENTITIES[split]), seed=self.seed)

    def captions(self, split: Split) -> list[list[str]]:
        """For each identity, the captions of its `CAPTIONED_VIEWS`."""
        views = CAPTIONED_VIEWS[split]
        texts = self.captioner.caption(
            [subject.views[view].image for subject in self.subjects(split) for view in views]
        )
        return [texts[start : start + len(views)] for start in range(0, len(texts), len(views))]

    def fit(self, module: nn.Module, loss: Callable[[int], torch.Tensor], schedule: Schedule, phase: str = "") -> None:
        """Train `module` for the scaled number of steps, resumably."""
        schedule = replace(schedule, steps=math.ceil(schedule.steps * self.steps_scale))
        label = f"{self.name} {phase}".strip()
        fit(
            module.to(self.device),
            loss,
            schedule,
            label=label,
            seed=self.seed,
            key=fingerprint(self.key, phase, schedule),
        )
