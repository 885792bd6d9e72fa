"""Sionna's resource grid, modulator, time channel and demodulator, run a piece at a time."""

from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from channels.backend import build, call, phy
from channels.engines.framing import FIRST_TAP, Framing
from channels.engines.nodes import Nodes
from channels.engines.pieces import MOST_VALUES, recomputed
from channels.grid import pilot_rows

_TAP_STEP = 16  # Lengths are rounded up to this, with zeros, so that few blocks need to be built.


@lru_cache(maxsize=16)
def resource_grid(framing: Framing, data_rows: int, device: torch.device) -> Any:
    """Sionna's grid for this many rows of data, with our pilots."""
    is_pilot = pilot_rows(data_rows).numpy()
    mask = np.repeat(is_pilot[None, None, :, None], framing.radio.subcarriers, -1).astype(np.int32)
    pilots = np.tile(framing.pilot.numpy(), is_pilot.sum())[None, None]
    return build(
        phy.ofdm.ResourceGrid,
        len(is_pilot),
        framing.size,
        framing.radio.spacing_hz,
        cyclic_prefix_length=framing.prefix,
        num_guard_carriers=framing.guards,
        pilot_pattern=build(phy.ofdm.PilotPattern, mask, pilots, device=device),
        device=device,
    )


@lru_cache(maxsize=16)
def _mapper(framing: Framing, data_rows: int, device: torch.device) -> Any:
    return build(phy.ofdm.ResourceGridMapper, resource_grid(framing, data_rows, device), device=device)


@lru_cache(maxsize=4)
def _convolver(samples: int, taps: int, device: torch.device) -> Any:
    return build(phy.channel.ApplyTimeChannel, samples, taps, device=device)


def mapped(framing: Framing, data: torch.Tensor) -> torch.Tensor:
    """`data` [count, data rows, subcarriers] on Sionna's grid [count, rows, size], with pilots and guard carriers."""
    mapper = _mapper(framing, data.shape[1], data.device)
    return call(mapper, data.flatten(1)[:, None, None], device=data.device)[:, 0, 0].to(data.device)


def time_taps(framing: Framing, gains: torch.Tensor, delays_s: torch.Tensor, rows: int) -> torch.Tensor:
    """The taps [count, times, taps], from `FIRST_TAP` on, of paths with gains [count, times, paths]."""
    last = framing.last_taps(delays_s, rows)
    device = gains.device
    length = -(-(int(last.max()) - FIRST_TAP + 1) // _TAP_STEP) * _TAP_STEP
    sample = partial(phy.channel.cir_to_time_channel, framing.rate_hz, l_min=FIRST_TAP, l_max=FIRST_TAP + length - 1)
    turned = (gains * framing.band_turn(delays_s)[:, None]).mT[:, None, None, None, None]
    taps = call(sample, turned, delays_s.float()[:, None, None], device=device)[:, 0, 0, 0, 0].to(device)
    return taps * (torch.arange(length, device=device) + FIRST_TAP <= last)[:, None]


def _convolved(framing: Framing, nodes: Nodes, start: int, samples: torch.Tensor, taps: torch.Tensor) -> torch.Tensor:
    """The response to the stream's `samples` [count, n] from `start` on, under `taps` [count, rows, nodes, taps]."""
    device = samples.device
    length = taps.shape[-1]
    outputs = start + torch.arange(samples.shape[1] + length - 1)
    blend = nodes.interpolation(framing.window_times(outputs % framing.period - framing.prefix)).to(device)
    rows = (outputs // framing.period).clamp(max=taps.shape[1] - 1).to(device)
    by_sample = reduce(torch.add, (taps[:, rows, node] * blend[node, :, None] for node in range(nodes.count)))
    convolver = _convolver(samples.shape[1], length, device)
    heard = call(convolver, samples[:, None, None], by_sample[:, None, None, None, None], device=device)
    return heard[:, 0, 0].to(device)


def through_time(framing: Framing, nodes: Nodes, grid: torch.Tensor, taps: torch.Tensor) -> torch.Tensor:
    """Sionna's `grid` [count, rows, size] after a channel with `taps` [count, rows or 1, nodes, taps]."""
    device = grid.device
    modulator = build(phy.ofdm.OFDMModulator, framing.prefix, device=device)
    demodulator = build(phy.ofdm.OFDMDemodulator, framing.size, FIRST_TAP, framing.prefix, device=device)
    stream = call(modulator, grid, device=device).to(device)
    count, total = stream.shape
    step = max(framing.period, MOST_VALUES // (count * taps.shape[-1]))
    heard = torch.zeros_like(stream)
    for start in range(0, total, step):
        part = recomputed(partial(_convolved, framing, nodes, start), stream[:, start : start + step], taps)
        heard = heard + F.pad(part, (start, total - start - part.shape[1]))
    return call(demodulator, heard, device=device).to(device)
