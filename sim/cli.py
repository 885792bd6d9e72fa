"""The commands of `python -m sim`. Heavy libraries load only once a command runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sim.command import check_range, torch_device


@dataclass(frozen=True)
class Render:
    """Write a multi-view data set of procedural objects, with exact masks."""

    out: Path = Path("results/scenes")
    """A new or empty folder, or one that an earlier run with these settings wrote."""
    identities: int = 30
    """How many objects."""
    views: int = 6
    """Views of each: three references, then queries."""
    size: int = 128
    """Side of each image, in pixels."""
    split: Literal["database", "distractor", "calibration", "public", "eve"] = "database"
    """Which disjoint set of identities. The shipped weights have seen `calibration`, `public` and `eve`."""
    seed: int = 0

    def run(self) -> None:
        check_range("identities", self.identities, 1, 10_000)
        check_range("views", self.views, 1, 100)
        check_range("size", self.size, 32, 2048)
        settings = f"{self.split} {self.identities} {self.views} {self.size} {self.seed}\n"
        stamp = self.out / ".render-settings"
        if self.out.exists() and any(self.out.iterdir()) and not (stamp.exists() and stamp.read_text() == settings):
            raise ValueError(f"{self.out} already holds other files: choose another --out")
        self.out.mkdir(parents=True, exist_ok=True)
        stamp.write_text(settings)

        from sim.progress import track
        from sim.scenes.folder import write_subjects
        from sim.scenes.rendered import rendered_subject

        for index in track(range(self.identities), "Rendering"):
            write_subjects([rendered_subject(self.split, index, self.views, self.size, self.seed)], self.out)
        print(f"Wrote {self.identities} identities with {self.views} views each to {self.out}")


@dataclass(frozen=True)
class Train:
    """Train every network from generated data, stage by stage. Run it again to resume."""

    out: Path = Path("results/weights")
    """The folder of weights, which benchmarks take as --weights."""
    stage: tuple[str, ...] = ()
    """Only these stages, and those that they need. An unknown name lists them all."""
    steps_scale: float = 1.0
    """Multiplies every stage's training steps."""
    data_scale: float = 1.0
    """Multiplies the amount of generated data."""
    seed: int = 0
    device: str = "cpu"
    """Where the networks run: cpu, cuda or cuda:N."""
    overwrite: bool = False
    """Replace weights in --out that were made with other settings."""

    def run(self) -> None:
        check_range("steps-scale", self.steps_scale, 1e-5, 1000)
        check_range("data-scale", self.data_scale, 1e-4, 10)
        device = torch_device(self.device)

        from sim.captions import default_captioner
        from sim.training.stages import Recipe, train

        recipe = Recipe(self.seed, self.steps_scale, self.data_scale)
        train(self.out, self.stage, recipe, default_captioner(device), device, self.overwrite)
