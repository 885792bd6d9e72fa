"""What an engine must offer."""

from typing import Protocol

import torch

from channels.engines.framing import Framing
from channels.engines.nodes import Nodes
from channels.engines.passage import Passage
from channels.receiver.smoothing import Smoother


class Engine(Protocol):
    """The steps of a link. None of them draws noise, so that one seed meets the same noise on every engine."""

    framing: Framing
    nodes: Nodes

    def gains(self, passage: Passage) -> torch.Tensor:
        """[count, rows, antennas, subcarriers]: the factor on each symbol at its own place on the grid."""

    def only_scales(self, delays_s: torch.Tensor | None) -> bool:
        """Whether paths of these delays just multiply each symbol by their response, so that `propagate` is idle."""

    def propagate(self, passage: Passage, data: torch.Tensor) -> torch.Tensor:
        """What arrives [count, rows, antennas, subcarriers] of `data` [count, data rows, subcarriers], less the noise.

        Silence comes before the first row. Each slot opens with a pilot; with no data, one pilot is sent alone.
        """

    def estimate(
        self, pilots: torch.Tensor, variance: torch.Tensor, smoother: Smoother | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The channel estimate and its error variance, by LMMSE if there is a `smoother` and otherwise by LS.

        `pilots` [..., subcarriers] are as received, over the pilot sequence. `variance` [..., 1] is their noise's.
        """

    def equalize(self, received: torch.Tensor, estimate: torch.Tensor, disturbance: torch.Tensor) -> torch.Tensor:
        """LMMSE symbols [count, n] from samples and channel estimates [count, antennas, n].

        `disturbance` [count, 1, n] is the variance of everything in a sample but the estimate times the symbol.
        """
