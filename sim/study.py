"""A population, its database and the models: all that an experiment on whole scenes starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sim.air import Conditions
from sim.attacks.games import Games, one_camera
from sim.attacks.suite import SUITE, Entrant
from sim.blocks.toolkit import Toolkit
from sim.database import Database, enrol
from sim.population import Population, folder_population, rendered_population
from sim.protocol import Scheme
from sim.scenes.evaluation import DEVICES, Scenes, Shots, query_scenes
from sim.scenes.views import REFERENCES_PER_IDENTITY
from sim.schemes.catalog import Schemes
from sim.statistics import Row
from sim.support.cache import cache_for
from sim.sweeps.detection import DetectionSweep
from sim.sweeps.leakage import TRIALS, audit
from sim.sweeps.quality import QualitySweep
from sim.sweeps.runner import IN_PROCESS, Runner

Chosen = Sequence[str] | Mapping[str, Scheme]  # Our schemes by name, or any schemes under names of their own.


@dataclass(frozen=True)
class Study:
    """Each private subject is enrolled from its first `references` views, and seen by `devices` cameras at a time."""

    toolkit: Toolkit
    population: Population
    conditions: Conditions
    references: int = REFERENCES_PER_IDENTITY
    devices: int = DEVICES

    @classmethod
    def open(
        cls,
        toolkit: Toolkit | None = None,
        data: Path | str | None = None,
        *,
        identities: int = 30,
        size: int | None = None,
        conditions: Conditions | None = None,
        others: bool = True,
        devices: int = DEVICES,
    ) -> "Study":
        """On renders, or on the folder `data`. Detection and the audit need `others`, which are not enrolled."""
        toolkit, conditions = toolkit or Toolkit(), conditions or Conditions()
        toolkit = toolkit.caching_in(cache_for(data))
        settings = (identities, toolkit.choices.side(size), conditions.seed, others)
        if data is None:
            population = rendered_population(toolkit, *settings, REFERENCES_PER_IDENTITY + max(devices, DEVICES))
        else:
            population = folder_population(toolkit, Path(data), *settings)
        return cls(toolkit, population, conditions, devices=max(devices, DEVICES))

    def with_references(self, count: int) -> "Study":
        return replace(self, references=count)

    @cached_property
    def database(self) -> Database:
        return enrol((subject.enrolled(self.references) for subject in self.population.private), self.toolkit)

    def scenes(self, others: bool = False) -> list[Scenes]:
        """The private subjects' query views and, if asked, the `others`'."""
        groups = self.population.private, self.population.others if others else []
        return list(query_scenes(*groups, self.toolkit.device, self.devices, self.conditions.seed))

    def schemes(self, names: Sequence[str], paints: bool = True, fine_tuning_steps: int | None = None) -> Schemes:
        """Our schemes: `hardened`, `hardened_box`, `paper`, `deepjscc` or `encrypted`."""
        database = self.database if any(name.startswith(("paper", "hardened")) for name in names) else []
        return Schemes(names, self.toolkit, database, self.conditions.seed, paints, fine_tuning_steps)

    def _ready(self, chosen: Chosen, shots: Sequence[Shots], paints: bool) -> Mapping[str, Scheme]:
        schemes = chosen if isinstance(chosen, Mapping) else self.schemes(chosen, paints)
        return schemes.prepare(shots) if isinstance(schemes, Schemes) else schemes

    def quality(
        self,
        schemes: Chosen,
        frames: int = 1,
        baselines: bool = False,
        attacks: bool = False,
        key_exposed: bool = False,
    ) -> QualitySweep:
        """A sweep of PSNR, LPIPS, outages and channel uses, ready to `run`."""
        batches = self.scenes()
        ready = self._ready(schemes, [seen for scenes in batches for seen in scenes.shots], paints=True)
        database = ready.database if isinstance(ready, Schemes) and not attacks else self.database
        return QualitySweep(
            ready, batches, self.toolkit, database, self.conditions, frames, baselines, attacks, key_exposed
        )

    def detection(self, schemes: Chosen, frames: int = 1) -> DetectionSweep:
        """A sweep of identification, misses and false alarms, ready to `run`."""
        batches = self.scenes(others=True)
        ready = self._ready(schemes, [seen for scenes in batches for seen in scenes.shots], paints=False)
        return DetectionSweep(ready, batches, len(self.database), self.conditions, frames)

    def audit(
        self,
        schemes: Chosen = ("hardened",),
        attacks: Mapping[str, Entrant] = SUITE,
        trials: int = TRIALS,
        runner: Runner = IN_PROCESS,
        interval_width: float | None = None,
    ) -> list[Row]:
        """The rows of the leakage audit."""
        groups = self.population.private, self.population.others
        if len(groups[0]) < 2 or not groups[1]:
            raise ValueError("the audit needs at least two enrolled identities, and one that is not enrolled")
        private, others = (one_camera(group, [*groups[0], *groups[1]], self.toolkit.device) for group in groups)
        ready, reference = (
            self._ready(chosen, [*private, *others], paints=False) for chosen in (schemes, ["hardened"])
        )
        return audit(
            Games(ready, reference, attacks, private, others, self.toolkit, self.database, self.conditions),
            trials,
            runner,
            interval_width,
        )
