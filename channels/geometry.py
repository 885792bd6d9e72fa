"""Where the parties stand, and what that does to Eve. Path loss is kept apart from fading."""

import math
from dataclasses import dataclass

from channels.radio import Position, Radio

ANTENNA_SPACING_WAVELENGTHS = 0.5
_NEAREST_M = 1.0  # The path-loss law holds from here outwards.


@dataclass(frozen=True)
class Layout:
    """Positions, and Eve's mean received power relative to that of the device-server link."""

    server_m: Position
    device_m: Position
    eve_distance_wavelengths: float
    eve_from_server_db: float = 0.0
    eve_from_device_db: float = 0.0

    def eve_snr_db(self, snr_db: float, chosen_db: float | None, from_device: bool = False) -> float:
        """Eve's SNR for what the server or the device sends: as chosen, or else the link's moved by her path loss."""
        if chosen_db is not None:
            return chosen_db
        return snr_db + (self.eve_from_device_db if from_device else self.eve_from_server_db)


def open_ground(radio: Radio) -> Layout:
    """The layout under a power law of distance."""
    server = radio.server_position_m or (0.0, 0.0, 10.0)
    device = radio.device_position_m or (80.0, 0.0, 1.5)
    eve = radio.eve_position_m
    for party, place in (("the server", server), ("the device", device), ("Eve", eve)):
        if place is not None and place[2] < 0:
            raise ValueError(f"{party} is {-place[2]:g} m under the ground: a position's third number is its height")
    if eve is None:
        return Layout(server, device, radio.eve_distance_wavelengths)

    def loss_db(a: Position, b: Position) -> float:
        return 10 * radio.path_loss_exponent * math.log10(max(math.dist(a, b), _NEAREST_M))

    link_db = loss_db(server, device)
    distance = math.dist(device, eve) / radio.wavelength_m
    return Layout(server, device, distance, link_db - loss_db(server, eve), link_db - loss_db(device, eve))


def eve_array(distance_wavelengths: float, antennas: int) -> tuple[float, ...]:
    """The distance of each of Eve's antennas from the device, in wavelengths."""
    return tuple(distance_wavelengths + ANTENNA_SPACING_WAVELENGTHS * index for index in range(antennas))
