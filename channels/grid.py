"""Where a message's symbols lie on the OFDM grid."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch

from channels.radio import Radio

SYMBOLS_PER_PILOT = 13  # A slot is one pilot symbol and up to this many data symbols.


def is_steady(radio: Radio) -> bool:
    """Whether all rows of a message meet the same gains."""
    return not (radio.varies_in_time or radio.hardware.frequency_offset_hz)


def pilot_rows(data_rows: int) -> torch.Tensor:
    """Which rows are pilots, in the slots that carry this many rows of data. With none, one pilot stands alone."""
    slots = max(1, math.ceil(data_rows / SYMBOLS_PER_PILOT))
    return torch.arange(data_rows + slots) % (SYMBOLS_PER_PILOT + 1) == 0


def with_pilots(data: torch.Tensor, pilot: torch.Tensor) -> torch.Tensor:
    """`data` [count, data rows, subcarriers] with the `pilot` [subcarriers] before each slot."""
    opening = pilot.to(data.device).expand(len(data), 1, -1)
    return torch.cat([rows for slot in data.split(SYMBOLS_PER_PILOT, 1) for rows in (opening, slot)], 1)


def _at(gains: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    return gains.expand(-1, steps.shape[0], -1, -1) if gains.shape[1] == 1 else gains.index_select(1, steps)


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
    block_ages: torch.Tensor
    """How many samples of the channel lie between each block and its pilot."""
    row_blocks: torch.Tensor
    is_pilot: torch.Tensor
    """For each row on the air."""
    subcarriers: torch.Tensor
    """In the order in which a row fills them."""

    def fill(self, symbols: torch.Tensor, filler: torch.Tensor) -> torch.Tensor:
        """A message [count, length] as [count, data rows, subcarriers]. `filler` [count, subcarriers] ends the last."""
        width = len(self.subcarriers)
        rows = torch.cat([symbols, filler[:, : -self.length % width]], 1).unflatten(1, (-1, width))
        return rows.index_select(2, self.subcarriers.argsort())

    def read(self, received: torch.Tensor) -> torch.Tensor:
        """The message's samples [count, antennas, length] among all rows [count, rows, antennas, subcarriers]."""
        return self.used(received[:, ~self.is_pilot]).transpose(1, 2).flatten(2)[..., : self.length]

    def at_pilots(self, gains: torch.Tensor) -> torch.Tensor:
        """[count, times, ...] as [count, slots, ...]."""
        return _at(gains, self.pilot_steps)

    def at_data(self, gains: torch.Tensor) -> torch.Tensor:
        """[count, times, ...] as [count, blocks, ...]."""
        return _at(gains, self.block_steps)

    def by_block(self, by_slot: torch.Tensor) -> torch.Tensor:
        """[count, slots, ...] as [count, blocks, ...]."""
        return by_slot if by_slot.shape[1] == len(self.block_slots) else by_slot.index_select(1, self.block_slots)

    def used(self, values: torch.Tensor) -> torch.Tensor:
        """[..., subcarriers] as [..., places in a row]."""
        return values.gather(-1, self.subcarriers[: self.length].expand(*values.shape[:-1], -1))

    @cached_property
    def _fold(self) -> int | None:
        """The places in a row, if all rows are full and a value for each block reaches them with no copy."""
        places = min(self.length, len(self.subcarriers))
        return places if self.length % places == 0 and len(self.block_slots) in (1, len(self.row_blocks)) else None

    def folded(self, symbols: torch.Tensor) -> torch.Tensor:
        """[..., length] on two axes, in the shape that `factors` multiply."""
        return symbols.reshape(*symbols.shape[:-1], -1, self._fold or self.length)

    def factors(self, values: torch.Tensor) -> torch.Tensor:
        """[..., blocks, places in a row] as factors on `folded` symbols."""
        return values if self._fold else self.by_symbol(values).unsqueeze(-2)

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
    if is_steady(radio):
        pilot_steps = block_steps = slots * 0
        block_slots = slots
        row_blocks = row_slots
    else:
        pilot_steps = slots * (SYMBOLS_PER_PILOT + 1)
        block_steps = rows + row_slots + 1
        block_slots = row_slots
        row_blocks = rows
    times_s = torch.arange(int(block_steps[-1]) + 1, dtype=torch.float64) * radio.symbol_s
    block_ages = block_steps - pilot_steps[block_slots]
    subcarriers = torch.arange(width) * stride % width
    indices = (pilot_steps, block_steps, block_slots, block_ages, row_blocks, pilot_rows(len(rows)), subcarriers)
    return Grid(length, times_s, *(tensor.to(device) for tensor in indices))
