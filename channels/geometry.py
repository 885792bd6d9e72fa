"""Where the parties stand, and what that does to Eve. Path loss is kept apart from fading."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from channels.radio import Position, Radio

End = Literal["device", "server"]

ANTENNA_SPACING_WAVELENGTHS = 0.5
_NEAREST_M = 1.0  # The path-loss law holds from here outwards.


@dataclass(frozen=True)
class Layout:
    """Positions, and Eve's mean received power relative to that of the device-server link."""

    server_m: Position
    device_m: Position
    eve_distance_wavelengths: float
    """From the end that she is near."""
    eve_from_server_db: float = 0.0
    eve_from_device_db: float = 0.0
    eve_near: End = "device"

    @property
    def far_end(self) -> End:
        """The end whose signals reach Eve over nearly the link's own channel."""
        return "server" if self.eve_near == "device" else "device"

    def eve_snr_db(self, snr_db: float, chosen_db: float | None, from_device: bool = False) -> float:
        """Eve's SNR for what the server or the device sends: as chosen, or else the link's moved by her path loss."""
        if chosen_db is not None:
            return chosen_db
        return snr_db + (self.eve_from_device_db if from_device else self.eve_from_server_db)


def unplaced(server_m: Position, device_m: Position, radio: Radio) -> Layout:
    """The layout with Eve at a distance from an end, or at her position with no path loss of her own."""
    if radio.eve_position_m is None:
        near = radio.eve_near if math.isfinite(radio.eve_distance_wavelengths) else "device"
        return Layout(server_m, device_m, radio.eve_distance_wavelengths, eve_near=near)
    to_server_m, to_device_m = (math.dist(radio.eve_position_m, end) for end in (server_m, device_m))
    distance = min(to_server_m, to_device_m) / radio.wavelength_m
    return Layout(server_m, device_m, distance, eve_near="server" if to_server_m < to_device_m else "device")


def open_ground(radio: Radio) -> Layout:
    """The layout under a power law of distance."""
    server = radio.server_position_m or (0.0, 0.0, 10.0)
    device = radio.device_position_m or (80.0, 0.0, 1.5)
    eve = radio.eve_position_m
    for party, place in (("the server", server), ("the device", device), ("Eve", eve)):
        if place is not None and place[2] < 0:
            raise ValueError(f"{party} is {-place[2]:g} m under the ground: a position's third number is its height")
    layout = unplaced(server, device, radio)
    if eve is None:
        return layout

    def loss_db(a: Position, b: Position) -> float:
        return 10 * radio.path_loss_exponent * math.log10(max(math.dist(a, b), _NEAREST_M))

    link_db = loss_db(server, device)
    return replace(
        layout, eve_from_server_db=link_db - loss_db(server, eve), eve_from_device_db=link_db - loss_db(device, eve)
    )


def eve_array(distance_wavelengths: float, antennas: int) -> tuple[float, ...]:
    """The distance of each of Eve's antennas from her end, in wavelengths."""
    return tuple(distance_wavelengths + ANTENNA_SPACING_WAVELENGTHS * index for index in range(antennas))
