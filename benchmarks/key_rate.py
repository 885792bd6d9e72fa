"""python -m benchmarks.key_rate"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from benchmarks.settings import EveSettings, check_values
from channels.effects import Use, idle_settings
from channels.plugins import load_class
from keygen.choices import Method, Reconciliation
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from keygen.quantizers import Quantizer
from keygen.threat import DEFAULT_ASSUME_EVE, AssumeEve, Threat
from sim.support.command import check_range, run_command, torch_device

if TYPE_CHECKING:
    from benchmarks.run import Run


def print_ledger_notes(ledgers: list[dict[str, object]]) -> None:
    """What each channel's ledgers assume, and why some give nothing."""
    lines = [f"On {item['channel']} the ledger assumes: {item['assumes']}" for item in ledgers]
    for item in ledgers:
        if "no_key" in item:
            method = "" if item.get("method", "default") == "default" else f" by the method {item['method']}"
            lines.append(f"No key on {item['channel']} at some points{method}: {item['no_key']}")
    print(*dict.fromkeys(lines), sep="\n")


def _print_nist_note(ledgers: list[dict[str, Any]]) -> None:
    from keygen.randomness.suite import CAVEAT, LEVEL

    if values := [value for item in ledgers for value in item.get("nist_p_values", {}).values()]:
        passed = sum(value >= LEVEL for value in values)
        print(
            f"One key from each point passed {passed} of {len(values)} NIST SP 800-22 tests, at the 1% level. {CAVEAT}"
        )


@dataclass(frozen=True, kw_only=True)
class Command(EveSettings):
    """Secret bits per probe and per second against SNR, speed and Eve's distance, by method, beside capacity."""

    NAME: ClassVar[str] = "key_rate"
    FURTHER_FILES: ClassVar[str] = r"key_rate_vs_\w+\.(png|pdf)|eve_map(_\d+)?\.(png|pdf|csv)"

    channel: tuple[str, ...] = ("rayleigh", "tdl-a")
    """awgn, rayleigh, flat, rician, tdl-a to tdl-e, cdl-a to cdl-e, umi, uma, rt:SCENE, cir:FILE or module:Class."""
    snr_db: tuple[float, ...] = (-5.0, 0.0, 5.0, 10.0, 15.0, 20.0, 25.0)
    """Pilot SNR."""
    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS
    """The nearest that the key budget assumes Eve to be; inf takes her to be independent."""
    assume_eve: AssumeEve = DEFAULT_ASSUME_EVE
    """The budget's Eve may follow the device and cross its track, or is fixed, as in the literature."""
    trials: int = 300
    """Key agreements at each point."""
    interval_width: float | None = None
    """Stop each point before --trials once the 95% interval of its failure rate is no wider than this."""
    method: tuple[Method, ...] = ("default", "sign")
    """The methods to run."""
    reconciliation: Reconciliation | None = None
    """For every method. By default, polar for default and sign, and cascade for the others."""
    quantizer: str | None = None
    """Your own Quantizer as module:Class. It runs as a further method, under that name."""
    sweep_speeds_mps: tuple[float, ...] = (0.0, 0.3, 1.0, 3.0, 10.0)
    """Speeds that are also run, at the SNR nearest 10 dB. Give no values to skip them."""
    sweep_guards_wavelengths: tuple[float, ...] = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 20.0)
    """Distances of Eve that are also budgeted for, at the SNR nearest 10 dB."""

    def check(self) -> None:
        check_range("trials", self.trials, 1, 1_000_000)
        check_values("method", self.method)
        for guard in (self.guard_wavelengths, *self.sweep_guards_wavelengths):
            check_range("guard-wavelengths", guard, 0, math.inf)
        for speed_mps in self.sweep_speeds_mps:
            replace(self.radio, speed_mps=speed_mps)  # Refuses a bad one before any work.
        check_values("sweep-speeds-mps", self.sweep_speeds_mps, fewest=0)
        check_values("sweep-guards-wavelengths", self.sweep_guards_wavelengths, fewest=0)

    def uses(self, channel: str) -> list[Use]:
        return [Use(channel, agrees=True, overhears=True)]

    def idle_flags(self) -> list[str]:
        """A setting that only a moving device feels is felt by the sweep of speeds."""
        speeds_mps = self.sweep_speeds_mps if "default" in self.method else ()
        radios = [self.radio, *(replace(self.radio, speed_mps=speed_mps) for speed_mps in speeds_mps)]
        uses = [use for name in self.channel for use in self.uses(name)]
        idle = [name for name in super().idle_flags() if all(name in idle_settings(one, uses) for one in radios)]
        sweeps = () if "default" in self.method else ("sweep_speeds_mps", "sweep_guards_wavelengths")
        return idle + [name for name in sweeps if getattr(self, name) not in ((), getattr(type(self), name))]

    def budget_note(self) -> str:
        """The budget's assumptions, for the figures' caption line."""
        eve = Threat(self.guard_wavelengths, self.assume_eve).describe(self.radio.eve_antennas)
        return f"{eve}.{' Block fading makes these keys idealized.' if self.radio.block_fading else ''}"

    def measure(self, run: "Run") -> None:
        own = {self.quantizer: load_class(self.quantizer, Quantizer)()} if self.quantizer else {}

        from benchmarks.figures.eve_map import draw_eve_maps
        from sim.sweeps.key_rate import key_rate_sweep, named_methods, side_snr_db

        with run.sweep() as runner:
            rows, ledgers = key_rate_sweep(
                self.channel,
                self.snr_db,
                guard_wavelengths=self.guard_wavelengths,
                trials=self.trials,
                assume_eve=self.assume_eve,
                interval_width=self.interval_width,
                methods=named_methods(self.method, self.reconciliation, own),
                speeds_mps=self.sweep_speeds_mps,
                distances_wavelengths=self.sweep_guards_wavelengths,
                radio=self.radio,
                eve_snr_db=self.eve_snr_db,
                seed=self.seed,
                device=torch_device(self.device),
                runner=runner,
            )
        most = "Up to " if self.interval_width else ""
        note = (
            f"{most}{self.trials:,} agreements a point, failures counted as zero bits; a round of probing every "
            f"{self.radio.probe_interval_ms:g} ms; 95% intervals. {self.budget_note()}"
        )
        maps = partial(draw_eve_maps, self.channel, self.radio, side_snr_db(self.snr_db))
        table = run.finish(rows, note, lambda folder, _: maps(folder), ledgers=ledgers)
        print_ledger_notes(ledgers)
        _print_nist_note(ledgers)
        shown = [
            "secret_bits_per_probe",
            "capacity_bits_per_probe",
            "raw_bits_per_probe",
            "kdr",
            "failure_rate",
            "mismatch_rate",
        ]
        run.show(table[table["metric"].isin(shown)], ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.key_rate")
