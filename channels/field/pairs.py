"""Where the field is sampled: between a place near the device and a place near the server."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels.geometry import End, Layout, eve_array
from channels.radio import Position, Radio

ORIGIN: Position = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Pair:
    """Two antennas, and so one channel. Places are in wavelengths, and a moving device heads along x.

    The default is the link itself. An antenna of Eve's takes the place of the end that she is near.
    """

    device_side: Position = ORIGIN
    """From where the device is at time zero."""
    server_side: Position = ORIGIN
    """From the server's antenna number `server_antenna`."""
    follows: bool = True
    """Whether the antenna on the device's side moves as the device does."""
    server_antenna: int = 0

    @property
    def on_link(self) -> bool:
        """Whether these are the device's antenna and one of the server's."""
        return self == Pair(server_antenna=self.server_antenna)

    @property
    def far(self) -> bool:
        """Whether an antenna is infinitely far away, where the scattered field is independent of the link's."""
        return any(map(math.isinf, (*self.device_side, *self.server_side)))

    @property
    def sender(self) -> End:
        """Whose pilots Eve hears on this channel."""
        return "server" if self.server_side == ORIGIN else "device"

    def track(self, radio: Radio, times_s: torch.Tensor) -> torch.Tensor:
        """The place x + iy on the device's side at each time. A far antenna keeps only its motion."""
        start = 0j if self.far else complex(*self.device_side[:2])
        return start + (self.follows * radio.doppler_hz * times_s.double()).to(torch.complex128)


LINK = Pair()


def along_y(distances_wavelengths: Sequence[float]) -> list[Position]:
    """Places abreast of an end. Infinitely far ones keep their spacing among themselves."""
    spaced = zip(distances_wavelengths, eve_array(0, len(distances_wavelengths)), strict=True)
    return [(0.0, distance, 0.0) if math.isfinite(distance) else (math.inf, y, 0.0) for distance, y in spaced]


def near_device(places: Sequence[Position], radio: Radio, follows: bool = True) -> list[Pair]:
    """The channels from each of the server's antennas to each of these places, place by place."""
    senders = range(radio.server_antennas)
    return [Pair(place, follows=follows, server_antenna=index) for place in places for index in senders]


def near_server(places: Sequence[Position]) -> list[Pair]:
    """The channels from the device to each of these places."""
    return [Pair(server_side=place) for place in places]


def eve_pairs(radio: Radio, layout: Layout) -> list[Pair]:
    """The channels over which the radio's Eve hears the end that she is far from. With a position she stands still."""
    distances = eve_array(layout.eve_distance_wavelengths, radio.eve_antennas)
    if layout.eve_near == "server":
        return near_server([(0.0, -distance, 0.0) for distance in distances])  # The server's own array runs along +y.
    motion = radio.eve_motion if radio.eve_position_m is None else "still"
    if motion == "behind" and math.isfinite(distances[0]):
        return near_device([(-distance, 0.0, 0.0) for distance in distances], radio)
    return near_device(along_y(distances), radio, follows=motion != "still")
