"""Radio settings: the OFDM grid, motion, antennas, places and hardware."""

import math
from dataclasses import dataclass, field, fields
from typing import Literal, get_args, get_type_hints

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
    engine: Literal["fast", "sionna"] = "fast"
    """What carries links and probes: our own arithmetic, or Sionna's time-domain chain."""
    speed_mps: float | None = None
    """The device's speed. If no scatterer moves, 0 freezes the channel, and None is block fading: a fresh, steady
    channel for each probe. If scatterers move, None is 0."""
    scatterer_speed_mps: float = 0.0
    """The top speed of moving scatterers, such as people or cars."""
    moving_share: float = 0.2
    """The share of the scattered power that meets moving scatterers, if they have a speed."""
    probe_gap_us: float = 0.0
    """Time from the device's pilot to the server's; 0 is full duplex."""
    probe_interval_ms: float = 10.0
    """Time from one probe to the next."""
    server_antennas: int = 1
    """Antennas at the server."""
    eve_antennas: int = 1
    """Eve's antennas, half a wavelength apart on a line that leads away from her end. A key budget gives her as
    many at each end, wherever they serve her best."""
    eve_distance_wavelengths: float = math.inf
    """From her end to Eve's nearest antenna; inf makes her channel independent."""
    eve_near: Literal["device", "server"] = "device"
    """The end from which Eve's distance is measured."""
    eve_motion: Literal["abreast", "behind", "still"] = "abreast"
    """How an Eve at a distance from a moving device moves: beside it, in its track, or not at all."""
    server_position_m: Position | None = None
    """Where the server is. Ray-traced scenes have defaults; elsewhere it is (0, 0, 10)."""
    device_position_m: Position | None = None
    """Where the device is. Ray-traced scenes have defaults; elsewhere it is (80, 0, 1.5)."""
    eve_position_m: Position | None = None
    """Where Eve stands. It sets her nearer end, her distance from it and, through path loss, her SNR."""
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
            scatterer_speed_mps=(0, 500),
            moving_share=(0, 1),
            probe_gap_us=(0, 1e6),
            probe_interval_ms=(0.01, 1e5),
            server_antennas=(1, 16),
            eve_antennas=(1, 32),
            eve_distance_wavelengths=(0, math.inf),
            path_loss_exponent=(1, 6),
        )
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}")
        if self.probe_gap_us and self.block_fading:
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
        """The largest Doppler shift from the device's motion, which is its speed in wavelengths a second."""
        return (self.speed_mps or 0.0) / self.wavelength_m

    @property
    def stirred_share(self) -> float:
        """The share of the scattered power that moving scatterers renew: 0 if they have no speed."""
        return self.moving_share if self.scatterer_speed_mps else 0.0

    @property
    def scatterer_doppler_hz(self) -> float:
        """The largest Doppler shift from a moving scatterer, which lengthens a path on the way in and out."""
        return 2 * self.scatterer_speed_mps / self.wavelength_m if self.moving_share else 0.0

    @property
    def total_doppler_hz(self) -> float:
        """The largest Doppler shift from both kinds of motion."""
        return self.doppler_hz + self.scatterer_doppler_hz

    @property
    def block_fading(self) -> bool:
        """Whether each probe meets a fresh, steady channel, in place of one process in time."""
        return self.speed_mps is None and not self.scatterer_speed_mps

    @property
    def varies_in_time(self) -> bool:
        """Whether one realization changes as time passes. Block fading and a frozen channel do not."""
        return self.total_doppler_hz > 0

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


_CHOICES = {name: get_args(get_type_hints(Radio)[name]) for name in ("csi", "engine", "eve_near", "eve_motion")}
