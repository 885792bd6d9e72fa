"""Running a convolutional network over a large picture in overlapping tiles, so that memory stays bounded."""

import math
from collections.abc import Callable
from itertools import product

import torch

_TILE_CELLS = 96


def in_tiles(
    network: Callable[[torch.Tensor], torch.Tensor], values: torch.Tensor, cell_in: int, cell_out: int, reach: int
) -> torch.Tensor:
    """`network(values)` for `values` [count, channels, height, width].

    A cell is `cell_in` values wide on the way in and `cell_out` on the way out, and no output may depend on cells
    further than `reach` away. Only the last row and column of cells may be incomplete.
    """
    rows, columns = (math.ceil(side / cell_in) for side in values.shape[2:])
    if rows * columns <= _TILE_CELLS**2:
        return network(values)

    def spans(start: int) -> tuple[slice, slice, slice]:
        """Along one axis: what the network reads, the part of its output that is kept, and where that goes."""
        first = max(0, start - reach)
        stop = start + _TILE_CELLS
        read = slice(first * cell_in, (stop + reach) * cell_in)
        return (
            read,
            slice((start - first) * cell_out, (stop - first) * cell_out),
            slice(start * cell_out, stop * cell_out),
        )

    whole = None
    for top, left in product(range(0, rows, _TILE_CELLS), range(0, columns, _TILE_CELLS)):
        read, kept, placed = zip(spans(top), spans(left), strict=True)
        tile = network(values[:, :, *read])
        if whole is None:
            whole = tile.new_empty(*tile.shape[:2], rows * cell_out, columns * cell_out)
        whole[:, :, *placed] = tile[:, :, *kept]
    assert whole is not None
    return whole
