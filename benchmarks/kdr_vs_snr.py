"""python -m benchmarks.kdr_vs_snr"""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

from tyro.conf import Suppress

from benchmarks.settings import EveSettings, check_values
from channels.effects import Use
from channels.radio import Radio
from sim.support.command import check_range, run_command, torch_device

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True)
class _Radio(Radio):
    """The radio's flags, less Eve's distance, which this command sweeps."""

    eve_distance_wavelengths: Suppress[float] = math.inf


@dataclass(frozen=True, kw_only=True)
class Command(EveSettings):
    """Key disagreement rate against SNR, for the device and for Eve, beside the closed form."""

    NAME: ClassVar[str] = "kdr_vs_snr"

    channel: tuple[str, ...] = ("rayleigh", "flat", "tdl-a")
    """awgn, rayleigh, flat, rician, tdl-a to tdl-e, cdl-a to cdl-e, umi, uma, rt:SCENE, cir:FILE or module:Class."""
    snr_db: tuple[float, ...] = (-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0)
    """Pilot SNR."""
    eve_distance_wavelengths: tuple[float, ...] = (math.inf,)
    """From the device to Eve; inf makes her channel independent."""
    trials: int = 40_000
    """Probes at each point."""
    interval_width: float | None = None
    """Stop each point before --trials once its 95% interval is no wider than this."""
    radio: _Radio = field(default_factory=_Radio)

    def check(self) -> None:
        check_range("trials", self.trials, 1, 100_000_000)
        check_values("eve-distance-wavelengths", self.eve_distance_wavelengths)
        for distance in self.eve_distance_wavelengths:
            replace(self.radio, eve_distance_wavelengths=distance)  # Refuses a bad one before any work.

    def uses(self, channel: str) -> list[Use]:
        return [Use(channel, probes=True, overhears=True)]

    def measure(self, run: "Run") -> None:
        from channels.backend import BACKEND
        from sim.sweeps.kdr import kdr_sweep

        with run.sweep() as runner:
            rows = kdr_sweep(
                self.channel,
                self.snr_db,
                self.eve_distance_wavelengths,
                trials=self.trials,
                interval_width=self.interval_width,
                radio=self.radio,
                eve_snr_db=self.eve_snr_db,
                seed=self.seed,
                device=torch_device(self.device),
                runner=runner,
            )
        most = "up to " if self.interval_width else ""
        note = f"Sign bits; {most}{self.trials:,} probes a point; 95% intervals."
        table = run.finish(rows, note, backend=BACKEND)
        run.show(table[table["metric"] == "kdr"], ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.kdr_vs_snr")
