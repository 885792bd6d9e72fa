"""The flags that benchmarks share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from channels.effects import Use, idle_settings
from channels.names import check_channel
from channels.radio import Radio
from channels.scenarios import ScenarioName
from channels.snr import check_snr
from sim.blocks.choices import Preset
from sim.commands.idle import refuse_idle
from sim.support.command import check_range

if TYPE_CHECKING:
    from benchmarks.run import Run

MAX_VALUES = 200


def check_values(flag: str, values: Sequence[object], fewest: int = 1) -> None:
    """Refuse an axis that is empty, too long, or would give two rows for one point."""
    if not fewest <= len(values) <= MAX_VALUES:
        raise ValueError(f"--{flag} takes {fewest} to {MAX_VALUES} values, not {len(values)}")
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"--{flag} lists {value} twice")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The flags of every benchmark, and the order of its steps."""

    NAME: ClassVar[str]
    FURTHER_FILES: ClassVar[str] = ""  # A pattern for all that it may write beside results.csv, NAME.png and NAME.pdf.

    out: Path | None = None
    """The results folder. By default it is results/COMMAND, with a suffix if any setting is not the default."""
    overwrite: bool = False
    """Replace results in --out that came from other settings."""
    seed: int = 0
    """One seed gives one result."""
    device: str = "auto"
    """Where networks and channels run: cpu, cuda or cuda:N. auto is CUDA where there is one."""
    preset: Preset = "default"
    """paper chooses the paper's models and picture size. The radio is the same under both."""
    scheduler: str | None = None
    """The address of a Dask scheduler, such as tcp://HOST:8786, whose workers then run the sweep."""

    def __post_init__(self) -> None:
        check_range("seed", self.seed, 0, 2**63 - 1)

    def check(self) -> None:
        """Refuse bad flags of this command, before anything heavy is loaded."""

    def idle_flags(self) -> list[str]:
        """The flags that differ from their defaults, although nothing chosen would feel them."""
        return []

    def radio_note(self) -> str:
        """The radio's conditions, for the figures' caption line."""
        return ""

    def measure(self, run: "Run") -> None:
        """Do the work, and end with `run.finish`."""
        raise NotImplementedError

    def run(self) -> None:
        """Check the flags and the results folder, then measure."""
        self.check()
        refuse_idle(self.idle_flags(), self.NAME, vars(self))

        from benchmarks.run import Run

        run = Run(self)
        with run.claimed():
            self.measure(run)


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Settings):
    """The flags of a benchmark that sweeps channels and SNRs."""

    WIDEST: ClassVar[float] = 1.0  # Of an interval: 1 for a share, and more for decibels.

    channel: tuple[str, ...] = ("awgn",)
    """awgn, rayleigh, flat, rician, tdl-a to tdl-e, cdl-a to cdl-e, umi, uma, rt:SCENE, cir:FILE or module:Class."""
    scenario: ScenarioName | None = None
    """A named channel and radio, with motion and a probe gap. Other flags override it."""
    snr_db: tuple[float, ...] = (0.0, 3.0, 6.0, 9.0, 12.0, 15.0, 18.0)
    """Mean received power per symbol over noise variance."""
    interval_width: float | None = None
    """Stop each point early, once its 95% interval is no wider than this."""
    radio: Radio = field(default_factory=Radio)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_values("channel", self.channel)
        check_values("snr-db", self.snr_db)
        if self.interval_width is not None and not 0 < self.interval_width <= self.WIDEST:
            raise ValueError(f"--interval-width must be above 0 and at most {self.WIDEST:g}, not {self.interval_width}")
        for name in self.channel:
            check_channel(name)
        for snr_db in self.snr_db:
            check_snr(snr_db)

    def uses(self, channel: str) -> list[Use]:
        """What the command does with this channel."""
        raise NotImplementedError

    def idle_flags(self) -> list[str]:
        return idle_settings(self.radio, [use for name in self.channel for use in self.uses(name)])

    def radio_note(self) -> str:
        radio = self.radio
        motion = "block fading (idealized)" if radio.block_fading else f"speed {radio.speed_mps or 0:g} m/s"
        if radio.stirred_share:
            motion += f"; {radio.moving_share:.0%} of scattered power moving at up to {radio.scatterer_speed_mps:g} m/s"
        return f"CSI: {radio.csi}; {motion}; probe gap {radio.probe_gap_us:g} \N{MICRO SIGN}s."


@dataclass(frozen=True, kw_only=True)
class EveSettings(SweepSettings):
    """The flags of such a sweep with an Eve."""

    eve_snr_db: float | None = None
    """Eve's SNR. By default it is the server's, moved by path loss if she has a position."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.eve_snr_db is not None:
            check_snr(self.eve_snr_db)
