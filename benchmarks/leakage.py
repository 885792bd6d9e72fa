"""python -m benchmarks.leakage"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from benchmarks.scenes import SceneSettings
from benchmarks.settings import check_values
from sim.command import check_range, run_command
from sim.idle import Work, idle_scene_flags

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(SceneSettings):
    """Attack each scheme, beside planted leaks that prove the attacks can win."""

    NAME: ClassVar[str] = "leakage"
    WORK: ClassVar[Work] = Work(paints=False, measures_lpips=False, checks_constraints=False, captions_gallery=True)
    SCHEMES: ClassVar[tuple[str, ...]] = ("hardened", "paper", "deepjscc", "encrypted")
    SINGLE: ClassVar[tuple[str, ...]] = ("channel", "snr_db")

    scheme: tuple[str, ...] = SCHEMES[:3]
    """hardened, paper, or the unmasked baselines deepjscc and encrypted."""
    snr_db: tuple[float, ...] = (12.0,)
    """Mean received power per symbol over noise variance."""
    trials: int = 2000
    """Guesses by each attack, at least. Each meets a fresh key."""
    interval_width: float | None = None
    """Stop attacking a scheme before --trials, once no interval is wider than this."""
    attack: tuple[str, ...] = ()
    """Which attacks run: ours by name, or your own as module:Class. By default, all of ours."""

    def check(self) -> None:
        check_range("trials", self.trials, 1, 1_000_000)
        check_values("attack", self.attack, fewest=0)
        if self.frames != 1:
            raise ValueError("leakage counts --trials, not --frames")

    def idle_flags(self) -> list[str]:
        """The planted leaks always run, in `hardened`."""
        return idle_scene_flags(self, [*self.scheme, "hardened"], self.channel, self.WORK)

    def measure(self, run: "Run") -> None:
        from sim.attacks.suite import entrants

        attacks = entrants(self.attack)
        study = self.study(others=True)
        schemes = study.schemes(self.scheme, paints=False)
        with run.sweep() as runner:
            rows = study.audit(schemes, attacks, self.trials, runner, self.interval_width)
        note, facts = self.describe(study, schemes.models(), "intervals that hold together at 95%, over trials")
        table = run.finish(rows, f"{self.channel[0]}, {self.snr_db[0]:g} dB. {note}", **facts)
        run.show(table, ["metric"], most=200)


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.leakage")
