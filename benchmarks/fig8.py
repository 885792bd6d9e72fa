"""python -m benchmarks.fig8"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from benchmarks.scenes import QualitySettings
from sim.command import check_range, run_command
from sim.idle import Work

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(QualitySettings):
    """The paper's Fig. 8: recovery from 0 to 3 references of each identity, and the loss of Algorithm 4."""

    NAME: ClassVar[str] = "fig8"
    WORK: ClassVar[Work] = Work(checks_constraints=False)
    SINGLE: ClassVar[tuple[str, ...]] = ("channel", "snr_db")

    snr_db: tuple[float, ...] = (12.0,)
    """Mean received power per symbol over noise variance."""
    steps: int | None = None
    """Steps of fine-tuning, the same for any number of references. By default they grow with the identities."""

    def check(self) -> None:
        check_range("steps", 1 if self.steps is None else self.steps, 1, 1_000_000)

    def measure(self, run: "Run") -> None:
        study = self.study()

        from sim.sweeps.references import ReferenceSweep

        sweep = ReferenceSweep.of(study, self.frames, self.steps)
        with run.sweep() as runner:
            rows = sweep.run(runner, self.interval_width)
        note, facts = self.describe(study, study.schemes(self.scheme).models() | {"LPIPS": self.model("lpips")})
        table = run.finish(rows, f"Privacy region, {self.channel[0]}, {self.snr_db[0]:g} dB. {note}", **facts)
        run.show(table[table["metric"] != "loss"], ["refs_per_identity"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.fig8")
