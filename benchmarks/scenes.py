"""What the benchmarks that run whole scenes have in common."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from benchmarks.settings import EveSettings, check_values
from channels.names import key_channel
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from sim.blocks.choices import Choices
from sim.commands.idle import Work, idle_scene_flags
from sim.protocol.constraints import Constraints
from sim.protocol.key_policy import KeyPolicy
from sim.schemes.table import draws_channel_keys, listing
from sim.support.command import check_range

MAX_SCENES = 10_000_000

if TYPE_CHECKING:
    from sim.study import Study


@dataclass(frozen=True, kw_only=True)
class SceneSettings(EveSettings, Choices):
    """The flags of a benchmark that sends whole scenes."""

    WORK: ClassVar[Work] = Work()
    PAPER_ONLY: ClassVar[bool] = False
    SINGLE: ClassVar[tuple[str, ...]] = ()  # The flags that take one value, as the results have no column for them.

    scheme: tuple[str, ...] = ("paper",)
    """Which schemes run."""
    data: Path | None = None
    """A folder of <identity>/<view>.png, with or without <view>.mask.png. By default the scenes are rendered."""
    identities: int = 30
    """How many identities are enrolled, at most."""
    size: int | None = None
    """The side of rendered scenes: by default 128 pixels. Larger images in --data are shrunk to it."""
    frames: int = 1
    """How often each scene is sent at each point, with fresh fading, noise and keys."""
    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS
    """The nearest that the key budget assumes Eve to be."""
    key_policy: KeyPolicy = field(default_factory=KeyPolicy)
    constraints: Constraints = field(default_factory=Constraints)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_values("scheme", self.scheme)
        for name in self.scheme:
            if self.PAPER_ONLY and name != "paper":
                raise ValueError(f"{self.NAME} measures the scheme paper alone, not {name!r}")
            listing(name)
        for name in self.SINGLE:
            if len(getattr(self, name)) > 1:
                raise ValueError(f"{self.NAME} takes one --{name.replace('_', '-')} at a time")
        check_range("identities", self.identities, 1, 1000)
        check_range("size", self.scene_size(self.size), 32, 1024)
        check_range("frames", self.frames, 1, 1000)
        check_range("guard-wavelengths", self.guard_wavelengths, 0, float("inf"))
        sent = len(self.scheme) * len(self.channel) * len(self.snr_db) * self.frames * self.identities
        if sent > MAX_SCENES:
            raise ValueError(f"this sweep would send {sent:,} scenes, but the limit is {MAX_SCENES:,}")

    def idle_flags(self) -> list[str]:
        return idle_scene_flags(self, self.scheme, self.channel, self.WORK)

    def study(self, others: bool = False, devices: int = 3) -> "Study":
        """Check the weights and the user's classes; then read or render the scenes."""
        from sim.blocks.toolkit import Toolkit

        toolkit = Toolkit(self.choices(), self.device)

        from sim.protocol.conditions import Conditions
        from sim.study import Study

        link = (self.channel[0], self.snr_db[0], self.seed, self.radio, self.eve_snr_db)
        conditions = Conditions(*link, self.guard_wavelengths, self.constraints, self.key_policy)
        options = {"identities": self.identities, "size": self.size, "others": others, "devices": devices}
        return Study.open(toolkit, self.data, conditions=conditions, **options)  # type: ignore[arg-type]

    def _sessions_note(self) -> str:
        policy = self.key_policy
        layers = ["an X25519 exchange"] if policy.exchanges else []
        if policy.probes:
            eve = f"Eve {policy.assume_eve} outside {self.guard_wavelengths:g} wavelengths"
            layers.append(f"a channel key ({eve}, antennas at each end: {self.radio.eve_antennas})")
        return f"Sessions of {policy.session_frames} frames on {' and '.join(layers)}. "

    def describe(
        self, study: "Study", models: dict[str, str], intervals: str = "95% intervals over identities"
    ) -> tuple[str, dict[str, Any]]:
        """The figures' caption line, and the same facts for run.json."""
        from channels.backend import BACKEND
        from sim.blocks.inputs import model_revisions

        keyed = any(draws_channel_keys(name, self.key_policy) for name in self.scheme)
        keys = {name: key_channel(name) for name in self.channel if keyed}
        enrolled = [subject.name for subject in study.population.private]
        masks = study.population.masks
        source = "rendered" if self.data is None else f"from {self.data.resolve().name}"
        note = f"{len(enrolled)} identities {source}; held-out views; masks {masks}; {intervals}. "
        idealized = [name for name in keys if replace(study.conditions, channel=name).idealizes_keys]
        for name in idealized:
            origin = "block fading" if keys[name] == name else f"separate {keys[name]} probes"
            note += f"On {name}, keys are idealized: they come from {origin}. "
        if any(listing(name).needs.key == "agreed" for name in self.scheme):
            note += self._sessions_note()
        note += "Models: " + "; ".join(f"{role} {name}" for role, name in models.items()) + "."
        facts = {
            "backend": BACKEND,
            "models": models,
            "masks": masks,
            "key_channels": keys,
            "idealized_keys": idealized,
            "enrolled": enrolled,
        }
        revisions = model_revisions(models | study.population.models)
        return note, facts | {"weights": study.toolkit.networks.store.hashes(), "revisions": revisions}


@dataclass(frozen=True, kw_only=True)
class QualitySettings(SceneSettings):
    """The flags of one that scores pictures."""

    WIDEST: ClassVar[float] = 100.0

    interval_width: float | None = None
    """Stop each point before all --identities and --frames, once its PSNR intervals span at most this many dB."""
