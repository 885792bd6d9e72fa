"""python -m benchmarks.key_attacks"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from benchmarks import key_rate
from benchmarks.settings import check_values
from channels.plugins import load_class
from channels.radio import Radio
from keygen.choices import Method, Reconciliation
from keygen.quantizers import MultiBit, Quantizer
from keygen.threat import Threat
from sim.support.command import run_command, torch_device

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(key_rate.Command):
    """How often four eavesdroppers get an agreed key, and whether the ledger claimed to hold against each."""

    NAME: ClassVar[str] = "key_attacks"
    FURTHER_FILES: ClassVar[str] = r"key_attacks_budget\.(png|pdf)"

    channel: tuple[str, ...] = ("tdl-a",)
    """awgn, rayleigh, flat, rician, tdl-a to tdl-e, cdl-a to cdl-e, umi, uma or rt:SCENE."""
    snr_db: tuple[float, ...] = (15.0,)
    """Pilot SNR."""
    eve_snr_db: float | None = None
    """The attacks' SNR. By default it is 20 dB above the server's."""
    trials: int = 1000
    """Agreements on whole keys at each point, and as many on short keys."""
    interval_width: float | None = None
    """Stop each point before --trials once the 95% interval of every attack's rate is no wider than this."""
    method: tuple[Method, ...] = ("default",)
    """Only key_rate runs other methods."""
    reconciliation: Reconciliation | None = None
    """Only key_rate runs other reconciliations."""
    quantizer: str | None = None
    """Your own Quantizer as module:Class, in place of ours."""
    sweep_speeds_mps: tuple[float, ...] = ()
    """Only key_rate sweeps speeds. Here, give --speed-mps."""
    sweep_eve_antennas: tuple[int, ...] = (1, 2, 4, 8, 12, 24)
    """Numbers of Eve's antennas that are also budgeted for, at the SNR nearest 10 dB."""

    def check(self) -> None:
        super().check()
        check_values("sweep-eve-antennas", self.sweep_eve_antennas, fewest=0)
        for antennas in self.sweep_eve_antennas:
            replace(self.radio, eve_antennas=antennas)  # Refuses a bad one before any work.

    def idle_flags(self) -> list[str]:
        """Each attack chooses its own end and motion."""
        own = [name for name in ("eve_near", "eve_motion") if getattr(self.radio, name) != getattr(Radio(), name)]
        speeds = ["sweep_speeds_mps"] if self.sweep_speeds_mps else []
        methods = [name for name in ("method", "reconciliation") if getattr(self, name) != getattr(Command, name)]
        return list(dict.fromkeys([*super().idle_flags(), *own, *speeds, *methods]))

    def measure(self, run: "Run") -> None:
        quantizer = load_class(self.quantizer, Quantizer)() if self.quantizer else MultiBit()

        from sim.sweeps.key_attacks import EVE_ADVANTAGE_DB, KEY_BITS, SHORT_KEY_BITS, KeyAttacks

        threat = Threat(self.guard_wavelengths, self.assume_eve)
        device = torch_device(self.device)
        sweep = KeyAttacks(threat, self.trials, self.radio, quantizer, self.eve_snr_db, self.seed, device)
        with run.sweep() as runner:
            rows, ledgers = sweep.attack(self.channel, self.snr_db, self.interval_width, runner)
            for name in self.channel:
                rows += sweep.budget(name, self.snr_db, self.sweep_guards_wavelengths, self.sweep_eve_antennas)
        hearing = f"{EVE_ADVANTAGE_DB:g} dB better" if self.eve_snr_db is None else f"at {self.eve_snr_db:g} dB"
        note = (
            f"{'Up to ' if self.interval_width else ''}{self.trials:,} agreements on keys of {KEY_BITS} bits and of "
            f"{SHORT_KEY_BITS}; the attacks hear {hearing}; 95% intervals. In the ledger: {self.budget_note()}"
        )
        table = run.finish(rows, note, ledgers=ledgers)
        key_rate.print_ledger_notes(ledgers)
        run.show(table[~table["metric"].str.contains("@")], ["metric"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.key_attacks")
