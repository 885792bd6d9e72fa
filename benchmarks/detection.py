"""python -m benchmarks.detection"""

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
    """Identification, misses and false alarms against SNR, with unenrolled look-alikes among the scenes."""

    NAME: ClassVar[str] = "detection"
    WORK: ClassVar[Work] = Work(
        sends_pictures=False, paints=False, measures_lpips=False, overhears=False, checks_constraints=False
    )
    SCHEMES: ClassVar[tuple[str, ...]] = ("hardened", "paper")

    scheme: tuple[str, ...] = SCHEMES
    """hardened or paper. The baselines detect nothing."""
    snr_db: tuple[float, ...] = (-5.0, 0.0, 3.0, 6.0, 9.0, 12.0, 20.0)
    """Mean received power per symbol over noise variance."""
    devices: tuple[int, ...] = (1, 2, 3)
    """How many cameras see each scene."""
    interval_width: float | None = None
    """Stop each point before all --identities are sent, once the intervals of its rates are no wider than this."""

    def check(self) -> None:
        check_values("devices", self.devices)
        for count in self.devices:
            check_range("devices", count, 1, 32)

    def measure(self, run: "Run") -> None:
        study = self.study(others=True, devices=max(self.devices))
        schemes = study.schemes(self.scheme, paints=False)
        sweep = study.detection(schemes, self.frames)
        with run.sweep() as runner:
            rows = sweep.run(self.channel, self.snr_db, self.devices, runner, self.interval_width)
        note, facts = self.describe(study, schemes.models())
        run.show(run.finish(rows, note, **facts), ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.detection")
