"""The settings of a training run. These are also flags, so nothing heavy is imported here."""

from dataclasses import dataclass

from sim.support.command import check_range


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How long to train, on how much data, and with which weights on the bottleneck."""

    seed: int = 0
    steps_scale: float = 1.0
    """Multiplies every stage's training steps."""
    data_scale: float = 1.0
    """Multiplies the amount of generated data."""
    batch_scale: int = 1
    """Multiplies the batch sizes; 16 suits a large GPU."""
    mu: float = 0.1
    """The weight of the information bottleneck (eqs. 15 and 33)."""
    gamma: float = 0.01
    """The weight of redundancy between devices within the bottleneck."""

    def __post_init__(self) -> None:
        check_range("seed", self.seed, 0, 2**63 - 1)
        check_range("steps-scale", self.steps_scale, 1e-5, 1000)
        check_range("data-scale", self.data_scale, 1e-4, 100)
        check_range("batch-scale", self.batch_scale, 1, 256)
        check_range("mu", self.mu, 0, 100)
        check_range("gamma", self.gamma, 0, 100)

    def flags(self) -> str:
        """These settings on a command line. The bottleneck's are left out where they are the usual ones."""
        shown = {
            name: value
            for name, value in vars(self).items()
            if name not in ("mu", "gamma") or value != getattr(Recipe, name)
        }
        return " ".join(f"--{name.replace('_', '-')} {value:.15g}" for name, value in shown.items())
