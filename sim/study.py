"""A population, its database and the models: all that an experiment on whole scenes starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sim.attacks.games import Games, one_camera
from sim.attacks.suite import SUITE, Entrant
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database
from sim.data.scenes import DEVICES, Scenes, Shots, query_scenes
from sim.data.views import REFERENCES_PER_IDENTITY
from sim.enrolment.entries import enrol
from sim.enrolment.population import Population, folder_population, rendered_population
from sim.protocol.conditions import Conditions
from sim.protocol.exchange import Scheme
from sim.schemes.catalog import Schemes
from sim.schemes.checked import checked
from sim.schemes.paper.finetuning import fine_tune
from sim.schemes.setup import Setup
from sim.schemes.table import listing
from sim.support.cache import cache_for
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Row
from sim.sweeps.detection import DetectionSweep
from sim.sweeps.leakage import TRIALS, audit
from sim.sweeps.quality import QualitySweep
from sim.sweeps.references import ReferenceSweep

Chosen = Sequence[str] | Mapping[str, Scheme]  # Our schemes by name, or any schemes under names of their own.


def _has_sessions(schemes: Mapping[str, Scheme], name: str) -> bool:
    """A scheme that comes ready-made declares no needs, so it may have."""
    return listing(name).needs.key == "agreed" if isinstance(schemes, Schemes) else True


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
        toolkit = toolkit or Toolkit()
        conditions = conditions or Conditions()
        toolkit = toolkit.caching_in(cache_for(data))
        settings = (identities, toolkit.choices.scene_size(size), conditions.seed, others)
        if data is None:
            population = rendered_population(toolkit, *settings, REFERENCES_PER_IDENTITY + max(devices, DEVICES))
        else:
            population = folder_population(toolkit, Path(data), *settings)
        return cls(toolkit, population, conditions, devices=max(devices, DEVICES))

    def with_references(self, count: int) -> "Study":
        """The same, with each identity enrolled from its first `count` views."""
        return replace(self, references=count)

    @cached_property
    def database(self) -> Database:
        """The private subjects' references, captioned on first use."""
        return enrol((subject.enrolled(self.references) for subject in self.population.private), self.toolkit)

    def scenes(self, others: bool = False) -> list[Scenes]:
        """The private subjects' query views and, if asked, the `others`'."""
        groups = self.population.private, self.population.others if others else []
        return list(query_scenes(*groups, self.toolkit.device, self.devices, self.conditions.seed))

    def schemes(self, names: Sequence[str], paints: bool = True, fine_tuning_steps: int | None = None) -> Schemes:
        """Ours by name (`hardened`, `hardened_box`, `paper`, `deepjscc` or `encrypted`), and yours as module:Class."""
        database = self.database if any(listing(name).needs.database for name in names) else []
        return Schemes(names, Setup(self.toolkit, database, self.conditions.seed, paints, fine_tuning_steps))

    def _ready(self, chosen: Chosen, shots: Sequence[Shots], paints: bool) -> Mapping[str, Scheme]:
        schemes = chosen if isinstance(chosen, Mapping) else self.schemes(chosen, paints)
        if isinstance(schemes, Schemes):
            return schemes.prepare(shots)
        return {name: checked(name, scheme, len(self.population.private)) for name, scheme in schemes.items()}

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
        database = ready.setup.database if isinstance(ready, Schemes) and not attacks else self.database
        return QualitySweep(
            ready, batches, self.toolkit, database, self.conditions, frames, baselines, attacks, key_exposed
        )

    def detection(self, schemes: Chosen, frames: int = 1) -> DetectionSweep:
        """A sweep of identification, misses and false alarms, ready to `run`."""
        batches = self.scenes(others=True)
        ready = self._ready(schemes, [seen for scenes in batches for seen in scenes.shots], paints=False)
        return DetectionSweep(ready, batches, len(self.database), self.conditions, frames)

    def reference_counts(self, frames: int = 1, steps: int | None = None) -> ReferenceSweep:
        """The paper's Fig. 8, ready to `run`. It fine-tunes a model for each number of references, or recalls it."""
        if self.toolkit.blocks.is_users("recoverer"):
            raise ValueError("fig8 measures Algorithm 4, which does not train a recoverer of your own")
        studies = {count: self.with_references(count) for count in range(1, REFERENCES_PER_IDENTITY + 1)}
        losses = {
            n: fine_tune(one.database, self.toolkit, self.conditions.seed, steps).losses for n, one in studies.items()
        }

        def quality(count: int, steps_taken: int) -> QualitySweep:
            return studies[count].quality(studies[count].schemes(["paper"], fine_tuning_steps=steps_taken), frames)

        return ReferenceSweep(losses, quality)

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
        with_exchange = [name for name in ready if self.conditions.key_policy.exchanges and _has_sessions(ready, name)]
        return audit(
            Games(
                ready, reference, attacks, private, others, self.toolkit, self.database, self.conditions, with_exchange
            ),
            trials,
            runner,
            interval_width,
        )
