"""python -m sim train"""

from dataclasses import dataclass
from pathlib import Path

from sim.command import check_range, torch_device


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
