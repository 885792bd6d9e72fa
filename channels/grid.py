"""Where a message's symbols lie on the OFDM grid."""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch

from channels.radio import Radio

SYMBOLS_PER_PILOT = 13  # A slot is one pilot symbol and up to this many data symbols.


@dataclass(frozen=True)
class Grid:
    """A message fills one OFDM symbol, a row, after another. A block is a run of rows that share their gains and
    their pilot: a slot if the channel is steady, and otherwise one row.
    """

    length: int
    times_s: torch.Tensor
    """When the channel is sampled."""
    pilot_steps: torch.Tensor
    """Which sample each slot's pilot meets."""
    block_steps: torch.Tensor
    block_slots: torch.Tensor
    row_blocks: torch.Tensor
    subcarriers: torch.Tensor
    """In the order in which a row fills them."""

    def at_pilots(self, gains: torch.Tensor) -> torch.Tensor:
        """[count, times, ...] as [count, slots, ...]."""
        return gains.index_select(1, self.pilot_steps)

    def at_data(self, gains: torch.Tensor) -> torch.Tensor:
        """[count, times, ...] as [count, blocks, ...]."""
        return gains.index_select(1, self.block_steps)

    def by_block(self, by_slot: torch.Tensor) -> torch.Tensor:
        """[count, slots, ...] as [count, blocks, ...]."""
        return by_slot if by_slot.shape[1] == len(self.block_slots) else by_slot.index_select(1, self.block_slots)

    def used(self, values: torch.Tensor) -> torch.Tensor:
        """[..., subcarriers] as [..., places in a row]."""
        return values.gather(-1, self.subcarriers.expand(*values.shape[:-1], -1))

    def by_symbol(self, values: torch.Tensor) -> torch.Tensor:
        """[..., blocks, places in a row] as [..., length]."""
        return values.index_select(-2, self.row_blocks).flatten(-2)[..., : self.length]


@lru_cache(maxsize=64)
def lay_out(length: int, radio: Radio, device: torch.device) -> Grid:
    """The grid of a message. Neighbouring symbols land far apart, so that a fade hits few of them."""
    width = radio.subcarriers
    stride = next(step for step in range(round(0.382 * width), width + 2) if math.gcd(step, width) == 1)
    rows = torch.arange(math.ceil(length / width))
    row_slots = rows // SYMBOLS_PER_PILOT
    slots = row_slots.unique()
    if radio.varies_in_time or radio.hardware.frequency_offset_hz:
        places = (slots * (SYMBOLS_PER_PILOT + 1), rows + row_slots + 1, row_slots, rows)
    else:
        places = (slots * 0, slots * 0, slots, row_slots)
    times_s = torch.arange(int(places[1][-1]) + 1, dtype=torch.float64) * radio.symbol_s
    subcarriers = torch.arange(min(length, width)) * stride % width
    return Grid(length, times_s, *(indices.to(device) for indices in (*places, subcarriers)))
