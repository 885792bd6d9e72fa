"""The link and Eve's two routes on any fading, whether it is a field or a user's own."""

import torch

from channels.fading import Fading
from channels.field.base import Field, Route, fading_seed, unrelated_seed
from channels.geometry import eve_array
from channels.radio import Radio


def as_field(fading: Fading) -> Field | None:
    """`fading` if it is a field. A subclass that draws in a way of its own is not: its paths would not match."""
    if isinstance(fading, Field) and (type(fading).draw, type(fading).draw_overheard) == (
        Field.draw,
        Field.draw_overheard,
    ):
        return fading
    return None


def require_field(fading: Fading) -> Field:
    """`fading`, which must be a field."""
    if (field := as_field(fading)) is None:
        raise ValueError(f"{type(fading).__name__} cannot be sampled at Eve's choice of places: it is not a Field")
    return field


def route_gains(
    fading: Fading, radio: Radio, route: Route, count: int, times_s: torch.Tensor, seed: int
) -> torch.Tensor:
    """Gains [places, count, times, antennas, subcarriers], with the axes of `Field.route`."""
    if field := as_field(fading):
        return field.route(route, count, times_s, seed).response(field.radio)
    if route == "link":
        return fading.draw(count, times_s, fading_seed(seed))
    if fading.layout.eve_near == "server":
        raise ValueError(f"{type(fading).__name__} has no places near the server: keep Eve nearer the device")
    if route == "device":
        return fading.draw_overheard(count, times_s, unrelated_seed(seed)).movedim(2, 0)[:, :, :, None]
    offsets = eve_array(fading.layout.eve_distance_wavelengths, radio.eve_antennas)
    return fading.draw(count, times_s, fading_seed(seed), offsets)[1:]
