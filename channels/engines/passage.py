"""The channel that a run of OFDM symbols meets."""

from dataclasses import dataclass, replace

import torch


@dataclass(frozen=True)
class Passage:
    """Path gains at the nodes of each symbol, and the paths' delays."""

    gains: torch.Tensor
    """[count, rows, nodes, antennas, paths]. If nothing changes, one row stands for all."""
    delays_s: torch.Tensor | None
    """[count, paths], or [1, paths] if all share them. None: the paths are subcarriers, which never mix."""

    @property
    def shares_delays(self) -> bool:
        """Whether one list of delays, or none, serves all realizations."""
        return self.delays_s is None or len(self.delays_s) == 1

    def drops(self, chosen: slice | torch.Tensor) -> "Passage":
        """Some of the realizations."""
        delays_s = self.delays_s if self.delays_s is None or self.shares_delays else self.delays_s[chosen]
        return Passage(self.gains[chosen], delays_s)

    def first_rows(self, rows: int) -> "Passage":
        """The channel that the first few symbols meet."""
        return replace(self, gains=self.gains[:, :rows])

    def to(self, device: torch.device) -> "Passage":
        """The same, on `device`."""
        return Passage(self.gains.to(device), None if self.delays_s is None else self.delays_s.to(device))
