"""Which radio settings can change a result, so that one that cannot is refused. Nothing heavy is imported here."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace

from channels.names import is_users_class
from channels.radio import Radio

_PER_SUBCARRIER = ("awgn", "rayleigh", "flat", "rician")  # They have no delays, so no frequency differs from another.


@dataclass(frozen=True)
class Use:
    """What a command does with a channel. `agrees` is budgeted key agreement, over rounds of probes."""

    channel: str
    probes: bool = False
    agrees: bool = False
    sends: bool = False
    overhears: bool = False


def _effective(use: Use, radio: Radio) -> dict[str, bool]:
    """For each setting that may be idle, whether this use feels it."""
    family = use.channel.partition(":")[0].partition("-")[0]
    probes = use.probes or use.agrees
    fades = family != "awgn"
    moves = fades and not radio.block_fading
    in_a_place = family in ("umi", "uma", "rt")
    eve_placed = use.overhears and radio.eve_position_m is not None
    eve_at_a_distance = use.overhears and fades and math.isfinite(radio.eve_distance_wavelengths)
    has_delays = family not in _PER_SUBCARRIER or bool(radio.hardware.timing_offset_ns)
    return {
        "carrier_hz": in_a_place or moves or (eve_placed and fades),
        "spacing_hz": has_delays or moves or use.agrees or bool(radio.hardware.frequency_offset_hz),
        "band": has_delays,
        "delay_spread_ns": family in ("tdl", "cdl"),
        "rician_k_db": family == "rician",
        "csi": use.probes or (use.sends and fades),
        "speed_mps": fades or (probes and bool(radio.probe_gap_us and radio.hardware.frequency_offset_hz)),
        "scatterer_speed_mps": fades,
        "moving_share": fades and radio.scatterer_speed_mps > 0,
        "probe_gap_us": probes and (fades or bool(radio.hardware.frequency_offset_hz)),
        "probe_interval_ms": use.agrees and fades,
        "eve_antennas": use.agrees or use.overhears,
        "eve_distance_wavelengths": use.overhears and fades,
        "eve_near": eve_at_a_distance,
        "eve_motion": eve_at_a_distance and radio.eve_near == "device" and bool(radio.speed_mps),
        "eve_position_m": use.overhears,
        "server_position_m": in_a_place or eve_placed,
        "device_position_m": in_a_place or eve_placed,
        "path_loss_exponent": eve_placed and family != "rt",
    }


def _can_be_left_out(radio: Radio, name: str) -> bool:
    """A long gap needs a long interval, even for a command that makes single probes."""
    try:
        replace(radio, **{name: getattr(Radio(), name)})
    except ValueError:
        return name != "probe_interval_ms"
    return True


def idle_settings(radio: Radio, uses: Collection[Use]) -> list[str]:
    """The settings that differ from their defaults, although none of `uses` feels them.

    A user's channel is taken to feel every setting.

    >>> idle_settings(Radio(delay_spread_ns=300), [Use("flat", sends=True)])
    ['delay_spread_ns']
    """
    if any(is_users_class(use.channel) for use in uses):
        return []
    felt = [_effective(use, radio) for use in uses]
    changed = (item.name for item in fields(Radio) if getattr(radio, item.name) != getattr(Radio(), item.name))
    return [name for name in changed if not any(one.get(name, True) for one in felt) and _can_be_left_out(radio, name)]
