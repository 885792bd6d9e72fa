"""python -m benchmarks.fig9"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from benchmarks.scenes import SceneSettings
from benchmarks.settings import check_values
from sim.command import check_range, run_command
from sim.idle import Work

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(SceneSettings):
    """The paper's Fig. 9: key disagreement, Eve's accuracy with and without encryption, and redundancy."""

    NAME: ClassVar[str] = "fig9"
    WORK: ClassVar[Work] = Work(
        sends_pictures=False, decides=False, paints=False, measures_lpips=False, checks_constraints=False
    )
    SINGLE: ClassVar[tuple[str, ...]] = ("channel",)

    frames: int = 3
    """How often each scene is sent at each point, with fresh fading, noise and keys."""
    gamma: tuple[float, ...] = (0.0, 0.03, 0.1, 0.3, 1.0)
    """Weights of the redundancy term. The text codec is tuned for each, and cached."""
    mu: float = 0.1
    """The weight of the whole bottleneck."""
    training_identities: int = 195
    """Public rendered objects on which the variants are tuned, and the estimators fitted."""
    steps_scale: float = 1.0
    """Multiplies the steps of tuning."""
    trials: int = 2000
    """Probes at each SNR, for the key disagreement."""
    interval_width: float | None = None
    """Stop each point of the key disagreement before --trials, once its 95% interval is no wider than this."""

    def check(self) -> None:
        check_values("gamma", self.gamma)
        for name, value in (*(("gamma", gamma) for gamma in self.gamma), ("mu", self.mu)):
            check_range(name, value, 0, 100)
        check_range("training-identities", self.training_identities, 4, 10_000)
        check_range("identities", self.identities, 2, 1000)
        check_range("steps-scale", self.steps_scale, 1e-4, 1000)
        check_range("trials", self.trials, 1, 100_000_000)

    def measure(self, run: "Run") -> None:
        study = self.study()

        from sim.sweeps.text import TextSweep
        from sim.training.bottleneck import Objective

        objectives = [Objective(self.mu, gamma) for gamma in self.gamma]
        sweep = TextSweep.of(study, objectives, self.training_identities, self.steps_scale, self.frames)
        with run.sweep() as runner:
            rows = sweep.run(self.snr_db, self.trials, runner, self.interval_width)
        note, facts = self.describe(study, study.schemes(self.scheme, paints=False).models())
        table = run.finish(rows, f"{self.channel[0]}; information at 12 dB, for a pair of devices. {note}", **facts)
        run.show(table[table["gamma"].isna()].drop(columns=["gamma", "measured_at"]), ["snr_db"], last=False)
        run.show(table[table["gamma"].notna()].drop(columns=["snr_db", "party", "cipher"]), ["gamma"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.fig9")
