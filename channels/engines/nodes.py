"""How a channel changes within one symbol: it is drawn at a few nodes, and a polynomial joins them."""

import math
from itertools import count

import numpy as np
import torch
from numpy.polynomial.legendre import leggauss, legvander

_MOST_DOPPLER = 4.0  # In subcarrier spacings.


class Nodes:
    """The fewest Gauss-Legendre nodes that follow a Doppler shift to within an error of this relative power.

    `doppler` is in subcarrier spacings. One node means that the channel is held steady within a symbol.
    """

    def __init__(self, doppler: float, tolerance: float) -> None:
        if doppler > _MOST_DOPPLER:
            raise ValueError(
                f"the Doppler shift is {doppler:.3g} subcarrier spacings, and at most {_MOST_DOPPLER:g} can be "
                "simulated: lower the speed or the carrier, or widen the spacing"
            )
        self.count = next(order for order in count(1) if _term_power(math.pi * doppler, order) <= tolerance)
        places, weights = leggauss(self.count)
        self.times = torch.from_numpy(places / 2)
        """In symbol lengths from the middle of the window."""
        self._weights = (weights / 2).tolist()
        self._to_legendre = np.linalg.inv(legvander(places, self.count - 1))

    def mean(self, values: torch.Tensor, axis: int) -> torch.Tensor:
        """The mean over the window of `values`, which lie at the nodes along `axis`."""
        if self.count == 1:
            return values.squeeze(axis)
        return values.movedim(axis, -1) @ values.new_tensor(self._weights)

    def interpolation(self, times: torch.Tensor) -> torch.Tensor:
        """The weight [nodes, times] of each node at these times, which are counted as the nodes' own."""
        weights = legvander(2 * times.double().numpy(), self.count - 1) @ self._to_legendre
        return torch.from_numpy(weights.T).float()


def _term_power(half_turn: float, order: int) -> float:
    """A bound on the power in one Legendre term of a tone that turns by `half_turn` radians in half a window."""
    return (2 * order + 1) * (half_turn**order / math.prod(range(1, 2 * order + 2, 2))) ** 2
