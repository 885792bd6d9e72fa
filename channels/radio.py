"""Radio settings: the OFDM grid, motion, antennas, places and hardware."""

import math
from dataclasses import dataclass, field, fields
from typing import Literal

SPEED_OF_LIGHT_MPS = 299_792_458.0

Position = tuple[float, float, float]


def _check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        value = getattr(settings, name)
        if value is not None and not low <= value <= high:
            raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")


@dataclass(frozen=True)
class Hardware:
    """Faults of the device's radio that break reciprocity. Each is a standard deviation, drawn for every probe."""

    gain_mismatch_db: float = 0.0
    """Gain of the device's receive chain against its transmit chain."""
    phase_mismatch_deg: float = 0.0
    """Phase of the device's receive chain against its transmit chain."""
    frequency_offset_hz: float = 0.0
    """Carrier offset that synchronization leaves between device and server."""
    timing_offset_ns: float = 0.0
    """Timing offset that synchronization leaves between device and server."""

    def __post_init__(self) -> None:
        _check_ranges(
            self,
            gain_mismatch_db=(0, 10),
            phase_mismatch_deg=(0, 360),
            frequency_offset_hz=(0, 1e4),
            timing_offset_ns=(0, 2000),
        )

    @property
    def ideal(self) -> bool:
        return not any(getattr(self, item.name) for item in fields(self))


@dataclass(frozen=True)
class Radio:
    """Everything about a link but its fading law and its SNR."""

    carrier_hz: float = 3.5e9
    """Centre of the first device's band."""
    subcarriers: int = 256
    """Subcarriers in each device's band."""
    spacing_hz: float = 30e3
    """Subcarrier spacing."""
    band: int = 0
    """Which of the adjacent bands the device uses."""
    delay_spread_ns: float = 100.0
    """RMS delay spread of the TDL and CDL channels."""
    rician_k_db: float = 6.0
    """Line-of-sight power over scattered power, on `rician`."""
    csi: Literal["ls", "lmmse", "perfect"] = "ls"
    """How receivers estimate the channel."""
    speed_mps: float | None = None
    """The device's speed; 0 freezes the channel. None is block fading: a fresh, steady channel for each probe."""
    probe_gap_us: float = 0.0
    """Time from the device's pilot to the server's; 0 is full duplex."""
    probe_interval_ms: float = 10.0
    """Time from one probe to the next."""
    server_antennas: int = 1
    """Antennas at the server."""
    eve_antennas: int = 1
    """Eve's antennas, half a wavelength apart on a line that leads away from the device."""
    eve_distance_wavelengths: float = math.inf
    """From the device to Eve's nearest antenna; inf makes her channel independent."""
    server_position_m: Position | None = None
    """Where the server is. Ray-traced scenes have defaults; elsewhere it is (0, 0, 10)."""
    device_position_m: Position | None = None
    """Where the device is. Ray-traced scenes have defaults; elsewhere it is (80, 0, 1.5)."""
    eve_position_m: Position | None = None
    """Where Eve is. It sets her distance and, through path loss, her SNR."""
    path_loss_exponent: float = 3.0
    """How fast power falls with distance, outside ray-traced scenes."""
    hardware: Hardware = field(default_factory=Hardware)

    def __post_init__(self) -> None:
        _check_ranges(
            self,
            carrier_hz=(1e8, 1e11),
            subcarriers=(1, 4096),
            spacing_hz=(1e3, 1e7),
            band=(0, 63),
            delay_spread_ns=(0, 1e4),
            rician_k_db=(-40, 60),
            speed_mps=(0, 500),
            probe_gap_us=(0, 1e6),
            probe_interval_ms=(0.01, 1e5),
            server_antennas=(1, 16),
            eve_antennas=(1, 16),
            eve_distance_wavelengths=(0, math.inf),
            path_loss_exponent=(1, 6),
        )
        if self.csi not in ("ls", "lmmse", "perfect"):
            raise ValueError(f"csi must be ls, lmmse or perfect, not {self.csi!r}")
        if self.probe_gap_us and self.speed_mps is None:
            raise ValueError("a probe gap needs a speed: block fading does not change within a probe")
        if self.eve_position_m is not None and math.isfinite(self.eve_distance_wavelengths):
            raise ValueError("give Eve a position or a distance, not both")
        for place in (self.server_position_m, self.device_position_m, self.eve_position_m):
            if place is not None and not all(map(math.isfinite, place)):
                raise ValueError(f"a position must be three finite numbers, not {place}")
        if self.device_position_m is not None and self.device_position_m == self.server_position_m:
            raise ValueError("the device and the server cannot stand in the same place")
        if self.subcarriers * self.spacing_hz >= 2 * self.carrier_hz:
            raise ValueError(f"a band of {self.subcarriers * self.spacing_hz:g} Hz reaches below zero at this carrier")
        if self.shortest_round_s > self.probe_interval_ms * 1e-3:
            raise ValueError(
                f"probe_interval_ms is {self.probe_interval_ms:g}, but the pilots and the gap of one probe take "
                f"{self.shortest_round_s * 1e3:.3g} ms"
            )

    @property
    def wavelength_m(self) -> float:
        return SPEED_OF_LIGHT_MPS / self.carrier_hz

    @property
    def doppler_hz(self) -> float:
        """The largest Doppler shift."""
        return (self.speed_mps or 0.0) / self.wavelength_m

    @property
    def symbol_s(self) -> float:
        """The length of an OFDM symbol with its cyclic prefix: 14 symbols take the time of 15 bare ones."""
        return 15 / 14 / self.spacing_hz

    @property
    def shortest_round_s(self) -> float:
        """The time for one pilot from the device, the gap, and one pilot from each of the server's antennas."""
        return max(self.symbol_s, self.probe_gap_us * 1e-6) + self.server_antennas * self.symbol_s

    @property
    def frequencies_hz(self) -> list[float]:
        """Each subcarrier's offset from the carrier."""
        first = self.band * self.subcarriers - self.subcarriers // 2
        return [(first + index) * self.spacing_hz for index in range(self.subcarriers)]
