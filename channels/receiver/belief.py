"""From a channel estimate to what the equalizer is told, and to the error that its symbols will have."""

from dataclasses import dataclass

import torch

from channels.receiver.prior import Ageing, Interference
from channels.receiver.weights import array_power


@dataclass(frozen=True)
class Belief:
    """What the equalizer is told of each block of a message, and the mean squared error of its symbols."""

    estimate: torch.Tensor
    """[count, blocks, antennas, places in a row]."""
    disturbance: torch.Tensor
    """The variance of everything in a sample but the estimate times the symbol."""
    scale: torch.Tensor
    """[count, blocks, 1, places in a row]: one over the sum of the disturbance and the estimate's power."""

    @property
    def error_variance(self) -> torch.Tensor:
        """Of each equalized symbol, with the axes of `scale`."""
        return self.disturbance * self.scale


@dataclass(frozen=True)
class Impairments:
    """What stands between a pilot's gains and a sample of data. `ageing` is given for each block."""

    noise: float
    ageing: Ageing | None
    interference: Interference | None

    def belief(self, estimate: torch.Tensor, error: torch.Tensor) -> Belief:
        """From a pilot's `estimate` [count, blocks, antennas, n], taken as the mean of its gains, and their variance.

        An old pilot is worth only its correlation with the present gains, and the rest of them is error.
        """
        power = array_power(estimate)
        if self.ageing is not None:
            kept = self.ageing.correlation.abs().square()
            error = kept * error + self.ageing.drift(power + error)
            power = kept * power
            estimate = estimate * self.ageing.correlation
        disturbance = self.noise + error
        if self.interference is not None:
            disturbance = disturbance + self.interference.in_data(power + error)
        return Belief(estimate, disturbance, (power + disturbance).reciprocal())
