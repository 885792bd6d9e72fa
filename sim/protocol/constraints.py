"""The paper's constraints 16b to 16f. These are also flags, so nothing heavy is imported here."""

from dataclasses import dataclass

from sim.support.command import check_range

PAPER_SNR_DB = 12.0  # The paper trains and reports at this SNR.


@dataclass(frozen=True)
class Constraints:
    """Limits on each frame. One that breaks any counts as an outage."""

    min_text_snr_db: float = 0.0
    """16b: the least mean received SNR of a report."""
    max_text_power: float = 1.0
    """16c: the most mean power per symbol of a report."""
    min_image_snr_db: float = 0.0
    """16d: the least mean received SNR of a picture."""
    max_image_power: float = 1.0
    """16e: the most mean power per symbol of a picture."""
    max_key_mismatch_bits: int = 138
    """16f: the most bits in which the device's and the server's keys may differ."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_range(name.replace("_", "-"), value, -100 if name.endswith("db") else 0, 1000)
