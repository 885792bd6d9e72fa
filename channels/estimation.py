"""How a party estimates the channel, and what it makes of a message."""

from dataclasses import dataclass
from functools import cached_property

import torch

from channels.fading import Fading
from channels.receiver.smoothing import Smoother


@dataclass(frozen=True)
class Reception:
    """Equalized symbols [count, n], and the mean squared error that the receiver expects of each.

    The symbols are LMMSE estimates: they shrink towards zero as their error variance rises towards one.
    """

    symbols: torch.Tensor
    error_variance: torch.Tensor


class Estimator:
    """The method `ls`, `lmmse` or `perfect`, on this fading."""

    def __init__(self, method: str, fading: Fading) -> None:
        self.method = method
        self._fading = fading

    @cached_property
    def probe_smoother(self) -> Smoother | None:
        """The filter that all parties apply to their probes: the one for the fading's own covariance, with `lmmse`."""
        return Smoother(self._fading.covariance()) if self.method == "lmmse" else None
