"""The isotropic field of one scattered tap, in a plane. With distances in wavelengths, its correlation is

J0(2 pi d_device) * J0(2 pi d_server) * (1 - p + p * sinc(4 v t / wavelength))
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import torch
from scipy.special import j0

from channels.field.pairs import LINK, ORIGIN, Pair
from channels.field.process import anchor_times, anchor_whitener, combine, draw_processes, stirred_correlation, whitener
from channels.radio import Radio
from channels.seeds import derive_seed

MOST_JOINT_POINTS = 8192  # Antennas times instants, where space and time must be treated together.
_NOW = torch.zeros(1, dtype=torch.float64)


def correlation_over(distances_wavelengths: torch.Tensor) -> torch.Tensor:
    """J0(2 pi d). SciPy's is used, since PyTorch's is good to only seven digits."""
    return torch.as_tensor(j0(2 * torch.pi * distances_wavelengths.double().numpy()))


def _aging(radio: Radio, lags_s: torch.Tensor) -> torch.Tensor:
    return 1 - radio.stirred_share + radio.stirred_share * stirred_correlation(radio, lags_s)


def tap_time_correlation(radio: Radio, lags_s: torch.Tensor) -> torch.Tensor:
    """Of the link, at these lags."""
    return correlation_over(radio.doppler_hz * lags_s.double()) * _aging(radio, lags_s)


def tap_correlation(
    radio: Radio,
    rows: Sequence[Pair],
    columns: Sequence[Pair],
    rows_s: torch.Tensor = _NOW,
    columns_s: torch.Tensor = _NOW,
) -> torch.Tensor:
    """Real [rows x their times, columns x their times], pair by pair."""

    def across_server(first: Pair, second: Pair) -> float:
        if first.server_antenna != second.server_antenna or first.far or second.far:
            return float(first == second)
        return float(j0(2 * torch.pi * abs(complex(*first.server_side[:2]) - complex(*second.server_side[:2]))))

    server = torch.tensor([[across_server(row, column) for column in columns] for row in rows], dtype=torch.float64)
    here = torch.stack([pair.track(radio, rows_s) for pair in rows])
    there = torch.stack([pair.track(radio, columns_s) for pair in columns])
    device = correlation_over((here[:, :, None, None] - there).abs())
    aging = _aging(radio, rows_s[:, None] - columns_s)
    return (device * server[:, None, :, None] * aging[:, None]).flatten(2).flatten(0, 1)


def separable(radio: Radio, pairs: Sequence[Pair]) -> bool:
    """Whether the correlation among these pairs and the link is one of space times one of time."""
    return not radio.speed_mps or all(pair.follows and (pair.far or pair.device_side == ORIGIN) for pair in pairs)


def _mixing(radio: Radio, pairs: Sequence[Pair]) -> torch.Tensor:
    """[pairs, 1 + pairs]: turns the link's draw and independent ones into the draws of these pairs."""
    shared = tap_correlation(radio, pairs, [LINK])
    powers, shapes = torch.linalg.eigh(tap_correlation(radio, pairs, pairs) - shared @ shared.T)
    return torch.cat([shared, shapes * powers.clamp(min=0).sqrt() @ shapes.T], 1).to(torch.complex64)


@lru_cache(maxsize=4)
def _beyond_link(
    radio: Radio, pairs: tuple[Pair, ...], anchors_s: tuple[float, ...]
) -> tuple[torch.Tensor, torch.Tensor]:
    """At the pairs' anchors: their weights on the link's terms, and the whitener of what those leave open."""
    if len(pairs) * len(anchors_s) > MOST_JOINT_POINTS:
        raise ValueError(
            f"{len(pairs)} antennas near a moving device at {len(anchors_s)} instants are more than the "
            f"{MOST_JOINT_POINTS} points that can be drawn jointly: use fewer antennas, or put them near the server"
        )
    anchors = torch.tensor(anchors_s, dtype=torch.float64)
    shared = tap_correlation(radio, pairs, [LINK], anchors, anchors) @ anchor_whitener(
        tap_time_correlation, radio, anchors_s
    )
    return shared, whitener(tap_correlation(radio, pairs, pairs, anchors, anchors) - shared @ shared.T)


def _one_antenna(
    radio: Radio,
    pairs: tuple[Pair, ...],
    shape: tuple[int, int],
    times_s: torch.Tensor,
    seeds: list[int],
    device: torch.device,
) -> torch.Tensor:
    """[pairs, count, times or 1, taps] around one of the server's antennas. `seeds` are the link's, then the pairs'."""
    if pairs == (LINK,):
        return draw_processes(tap_time_correlation, radio, shape, times_s, seeds[0], device)[None]
    if separable(radio, pairs):
        draws = [draw_processes(tap_time_correlation, radio, shape, times_s, seed, device) for seed in seeds]
        return torch.tensordot(_mixing(radio, pairs).to(device), torch.stack(draws), 1)
    anchors_s = anchor_times(radio, times_s)
    anchors = torch.tensor(anchors_s, dtype=torch.float64)
    shared_at_anchors, own_whitener = _beyond_link(radio, pairs, anchors_s)
    shared = tap_correlation(radio, pairs, [LINK], times_s, anchors) @ anchor_whitener(
        tap_time_correlation, radio, anchors_s
    )
    own = (tap_correlation(radio, pairs, pairs, times_s, anchors) - shared @ shared_at_anchors.T) @ own_whitener
    taps = combine(shared, shape, seeds[0], device)
    if own.shape[1]:
        taps += combine(own, shape, seeds[1], device)
    return taps.unflatten(1, (len(pairs), -1)).movedim(1, 0)


def draw_taps(
    radio: Radio, pairs: Sequence[Pair], shape: tuple[int, int], times_s: torch.Tensor, seed: int, device: torch.device
) -> torch.Tensor:
    """Unit-power taps [pairs, count, times or 1, taps] for `shape` (count, taps). The link depends on no other."""
    drawn: dict[int, torch.Tensor] = {}
    for antenna in {pair.server_antenna for pair in pairs}:
        members = {
            index: replace(pair, server_antenna=0) for index, pair in enumerate(pairs) if pair.server_antenna == antenna
        }
        seeds = [derive_seed(derive_seed(seed, place), "antenna", antenna) for place in range(1 + len(members))]
        taps = _one_antenna(radio, tuple(members.values()), shape, times_s.double(), seeds, device)
        if len(members) == len(pairs):
            return taps
        drawn.update(zip(members, taps, strict=True))
    return torch.stack([drawn[index] for index in range(len(pairs))])
