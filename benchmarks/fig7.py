"""python -m benchmarks.fig7"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from benchmarks.scenes import QualitySettings
from sim.support.command import run_command

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(QualitySettings):
    """The paper's Fig. 7: PSNR and LPIPS against SNR at the server and at Eve, and contact sheets."""

    NAME: ClassVar[str] = "fig7"
    FURTHER_FILES: ClassVar[str] = r"(recovery_baselines|contact_sheet(_\w+)?)\.(png|pdf)"

    scheme: tuple[str, ...] = ("hardened", "paper", "deepjscc")
    """hardened, paper, the unmasked baselines deepjscc and encrypted, or your own as module:Class."""
    snr_db: tuple[float, ...] = (0.0, 3.0, 6.0, 12.0, 18.0)
    """Mean received power per symbol over noise variance."""

    def measure(self, run: "Run") -> None:
        study = self.study()

        from benchmarks.figures.contact_sheet import draw_contact_sheets

        schemes = study.schemes(self.scheme)
        sweep = study.quality(schemes, self.frames, baselines=True)
        with run.sweep() as runner:
            rows, sheets = sweep.run(self.channel, self.snr_db, runner, self.interval_width)
        note, facts = self.describe(study, schemes.models() | {"LPIPS": self.model("lpips")})
        table = run.finish(rows, note, partial(draw_contact_sheets, sheets), **facts)
        shown = table["metric"].isin(
            ["psnr_db", "lpips", "id_accuracy", "unsent_rate", "fallback_rate", "outage_rate", "mask_area"]
        )
        run.show(table[shown & table["party"].isin(["server", "eve"])], ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.fig7")
