"""What a training stage is given."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import torch
from torch import nn

from models.captioner import Captioner
from models.store import ModuleT, WeightStore
from sim.blocks.choices import PRESETS
from sim.data.render.rendered import Split, rendered_subjects
from sim.data.views import Subject
from sim.support.cache import Cache, cache_for
from sim.support.files import atomic
from sim.support.fitting import Loss, Schedule, fit
from sim.support.hashes import fingerprint
from sim.training.recipe import Recipe
from sim.training.team import team

IDENTITIES: dict[Split, int] = {"public": PRESETS["default"].training_objects, "eve": 52, "calibration": 39}
# The views of each training identity that are captioned. Captioning is the dearest step of making data.
CAPTIONED_VIEWS: dict[Split, tuple[int, ...]] = {"public": (0, 3), "eve": (0,), "calibration": (0, 1, 2, 3, 4, 5)}
_FEWEST_IDENTITIES = 4


def captions_of(subjects: list[Subject], split: Split, captioner: Captioner) -> list[list[str]]:
    """For each subject, the captions of the split's `CAPTIONED_VIEWS`."""
    views = CAPTIONED_VIEWS[split]
    texts = captioner.caption([subject.views[view].image for subject in subjects for view in views])
    return [texts[start : start + len(views)] for start in range(0, len(texts), len(views))]


@dataclass(frozen=True)
class Job:
    """One stage of one training run. Stages see training data and earlier stages' weights, never a database.

    `photos` takes the place of the renders, if given.
    """

    name: str
    key: str
    store: WeightStore
    captioner: Captioner
    device: torch.device
    recipe: Recipe
    photos: Mapping[Split, list[Subject]] | None = None

    @property
    def seed(self) -> int:
        """The recipe's seed."""
        return self.recipe.seed

    @property
    def private(self) -> bool:
        """Whether what it writes has learned from a user's photos."""
        return self.photos is not None

    @property
    def cache(self) -> Cache:
        """The personal cache if it trains on a user's photos, and otherwise that of generated pictures."""
        return cache_for(self.photos)

    def sized(self, count: int) -> int:
        """A default amount of data, scaled."""
        return max(_FEWEST_IDENTITIES, math.ceil(count * self.recipe.data_scale))

    def batch(self, count: int) -> int:
        """A default batch size, scaled."""
        return count * self.recipe.batch_scale

    def load(self, name: str, module: ModuleT) -> ModuleT:
        """`module` on the job's device, with the weights `name` of an earlier stage."""
        return self.store.load(name, module).to(self.device)

    def subjects(self, split: Split, most: int | None = None) -> list[Subject]:
        """The identities of a split, or the first `most` of them: the user's photos, or else renders."""
        if self.photos is not None:
            return self.photos[split][:most]
        count = self.sized(IDENTITIES[split])
        return rendered_subjects(split, count if most is None else min(count, most), seed=self.seed)

    def captions(self, split: Split) -> list[list[str]]:
        """For each of the first `IDENTITIES`, the captions of its `CAPTIONED_VIEWS`."""
        return captions_of(self.subjects(split, IDENTITIES[split]), split, self.captioner)

    def fit(self, module: nn.Module, loss: Loss, schedule: Schedule, phase: str = "") -> None:
        """Train `module` for the scaled number of steps, resumably, and log each step beside the weights."""
        schedule = schedule.scaled(self.recipe.steps_scale)
        label = f"{self.name} {phase}".strip()
        key = fingerprint(self.key, phase, schedule)
        history = fit(
            module.to(self.device), loss, schedule, label=label, seed=self.seed, key=key, cache=self.cache, team=team()
        )
        if team().is_main_process:
            with atomic(self.store.folder / "logs" / f"{label.replace(' ', '_')}.csv", self.private) as log:
                pd.DataFrame(history).to_csv(log, index_label="step", float_format="%.6g")
