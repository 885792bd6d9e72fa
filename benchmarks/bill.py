"""python -m benchmarks.bill"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from benchmarks.scenes import QualitySettings
from sim.commands.idle import Work
from sim.support.command import run_command

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(QualitySettings):
    """Privacy against quality against channel uses, for each scheme, with its key secret and exposed."""

    NAME: ClassVar[str] = "bill"
    WORK: ClassVar[Work] = Work(captions_gallery=True)
    SINGLE: ClassVar[tuple[str, ...]] = ("channel", "snr_db")

    scheme: tuple[str, ...] = ("deepjscc", "paper", "hardened", "hardened_box", "encrypted")
    """hardened_box is hardened with --mask box, encrypted is the whole picture, and module:Class is yours."""
    snr_db: tuple[float, ...] = (12.0,)
    """Mean received power per symbol over noise variance."""
    frames: int = 2
    """How often each scene is sent, with fresh fading, noise and keys."""

    def measure(self, run: "Run") -> None:
        study = self.study()
        schemes = study.schemes(self.scheme)
        rows = []
        for key in ("secret", "exposed"):
            sweep = study.quality(schemes, self.frames, attacks=True, key_exposed=key == "exposed")
            with run.sweep() as runner:
                found, _ = sweep.run(self.channel, self.snr_db, runner, self.interval_width)
            rows += [{"scheme": row["scheme"], "key": key} | row for row in found]
        note, facts = self.describe(study, schemes.models() | {"LPIPS": self.model("lpips")})
        table = run.finish(rows, f"{self.channel[0]}, {self.snr_db[0]:g} dB. {note}", **facts)
        shown = table["metric"].str.match("psnr_db$|channel_uses$|unsent_rate|fallback_rate|id_accuracy_")
        run.show(table[shown].drop(columns=["channel", "snr_db"]), ["scheme"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.bill")
