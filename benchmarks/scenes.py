"""What the benchmarks that run whole scenes have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from benchmarks.settings import SweepSettings, check_values
from sim.command import check_range


@dataclass(frozen=True, kw_only=True)
class SceneSettings(SweepSettings):
    SCHEMES: ClassVar[tuple[str, ...]] = ("paper",)

    scheme: tuple[str, ...] = SCHEMES
    """Which schemes run."""
    data: Path | None = None
    """A folder of <identity>/<view>.png with <view>.mask.png. By default the scenes are rendered."""
    identities: int = 30
    """How many identities are enrolled, at most."""
    size: int = 128
    """The side of rendered scenes. Larger images in --data are shrunk to it."""
    frames: int = 1
    """How often each scene is sent at each point, with fresh fading and noise."""
    weights: Path | None = None
    """A folder from `python -m sim train`. By default the shipped weights are used."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_values("scheme", self.scheme)
        for name in self.scheme:
            if name not in self.SCHEMES:
                raise ValueError(f"unknown scheme {name!r}: choose from {', '.join(self.SCHEMES)}")
        check_range("identities", self.identities, 1, 1000)
        check_range("size", self.size, 32, 1024)
        check_range("frames", self.frames, 1, 1000)

    def describe(self, enrolled: Sequence[str], models: dict[str, str]) -> tuple[str, dict[str, Any]]:
        """The figures' caption line, and the same facts for run.json."""
        from channels.backend import BACKEND
        from sim.air import key_channel

        keys = {name: key_channel(name) for name in self.channel if "paper" in self.scheme}
        masks = "exact, from the renderer" if self.data is None else "supplied with the data"
        source = "rendered" if self.data is None else f"from {self.data.resolve().name}"
        note = f"{len(enrolled)} identities {source}; held-out views; masks {masks}; 95% intervals over identities. "
        note += "".join(
            f"On {name}, keys come from separate {keys[name]} probes. " for name in keys if keys[name] != name
        )
        note += "Models: " + "; ".join(f"{role} {name}" for role, name in models.items()) + "."
        return note, {"backend": BACKEND, "models": models, "masks": masks, "key_channels": keys, "enrolled": enrolled}
