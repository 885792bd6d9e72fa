"""Differentiable transport of complex symbols over one set of channel realizations."""

from dataclasses import dataclass, field
from functools import cached_property

import torch

from channels.backend import CPU, complex_gaussian
from channels.engines.passage import Passage
from channels.estimation import Estimator, Reception
from channels.fading import Fading
from channels.grid import Grid, lay_out
from channels.hardware import Faults
from channels.medium import Arrival, Hop, Medium
from channels.probing import Probes, Sounding
from channels.radio import Radio
from channels.receiver.listener import Listener
from channels.receiver.survey import Survey
from channels.seeds import derive_seed
from channels.snr import noise_variance


@dataclass(frozen=True)
class Link:
    """`count` independent realizations. Probes, messages in both directions and Eve all see the same ones.

    Messages are [count, n], complex, with unit mean power; the link never rescales them. `name` tells messages
    apart, so that each meets fresh noise. `at_s` is the time since the probe. Probes lie on `device`; a message
    meets its noise, and is received, wherever it lies.
    """

    fading: Fading
    radio: Radio
    estimator: Estimator
    count: int
    seed: int
    device: torch.device = CPU
    shared_survey: Survey | None = field(default=None, repr=False, compare=False)
    """The survey of this fading and radio, if there is one already. It saves time, and changes no result."""
    _steady: dict[Hop, Passage] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def survey(self) -> Survey:
        """What the receivers know of each hop before they hear anything."""
        shared = self.shared_survey
        if shared is not None and shared.medium.is_of(self.fading, self.radio):
            return shared
        return Survey(Medium(self.fading, self.radio))

    def probe(self, snr_db: float, eve_snr_db: float | None = None) -> Probes:
        """One pilot symbol each way, at time zero."""
        sounding = Sounding(
            self.fading, self.radio, self.estimator, self.count, self.seed, 1, 1, self.device, self.survey.medium
        )
        return sounding.at(snr_db, eve_snr_db)

    def send(self, symbols: torch.Tensor, snr_db: float, name: str = "data", at_s: float = 0.0) -> Reception:
        """What the server receives from the device, on all its antennas."""
        return self._carry(symbols, snr_db, at_s, Hop.UPLINK, name)

    def reply(self, symbols: torch.Tensor, snr_db: float, name: str = "reply", at_s: float = 0.0) -> Reception:
        """What the device receives from the server's first antenna."""
        return self._carry(symbols, snr_db, at_s, Hop.DOWNLINK, name)

    def overhear(
        self,
        symbols: torch.Tensor,
        snr_db: float,
        name: str = "data",
        at_s: float = 0.0,
        eve_snr_db: float | None = None,
    ) -> Reception:
        """What Eve receives of `send`. Her SNR defaults to the link's, moved by her path loss."""
        eve_snr_db = self.fading.layout.eve_snr_db(snr_db, eve_snr_db, from_device=True)
        return self._carry(symbols, eve_snr_db, at_s, Hop.DEVICE_TO_EVE, name)

    def overhear_reply(
        self,
        symbols: torch.Tensor,
        snr_db: float,
        name: str = "reply",
        at_s: float = 0.0,
        eve_snr_db: float | None = None,
    ) -> Reception:
        """What Eve receives of `reply`, over the channel that she also probes."""
        return self._carry(symbols, self.fading.layout.eve_snr_db(snr_db, eve_snr_db), at_s, Hop.SERVER_TO_EVE, name)

    def _passage(self, hop: Hop, times_s: torch.Tensor) -> Passage:
        """The hop's channel at these times. If nothing moves, one draw serves all messages."""
        medium = self.survey.medium
        if self.radio.varies_in_time:
            return medium.draw(hop, self.count, times_s, self.seed)
        if hop not in self._steady:
            self._steady[hop] = medium.draw(hop, self.count, torch.zeros(1, dtype=torch.float64), self.seed)
        return self._steady[hop]

    def _arrival(self, symbols: torch.Tensor, grid: Grid, at_s: float, hop: Hop, name: str) -> Arrival:
        medium = self.survey.medium
        device = symbols.device
        passage = self._passage(hop, at_s + grid.times_s).to(device)
        faults = Faults.draw(self.radio, self.count, derive_seed(self.seed, name)) if medium.has_faults(hop) else None
        if medium.only_scales(hop, passage):
            return medium.arrive(hop, passage, grid.times_s, None, faults)
        # Other traffic fills the last row, so that a short message meets as much interference as a long one.
        filler = complex_gaussian((self.count, self.radio.subcarriers), derive_seed(self.seed, "filler", name), device)
        return medium.arrive(hop, passage, grid.times_s, grid.fill(symbols, filler), faults)

    def _carry(self, symbols: torch.Tensor, snr_db: float, at_s: float, hop: Hop, name: str) -> Reception:
        if symbols.dtype != torch.complex64 or symbols.ndim != 2 or len(symbols) != self.count or not symbols.numel():
            raise ValueError(
                f"a message must be complex64 [{self.count}, n], not {symbols.dtype} {list(symbols.shape)}"
            )
        grid = lay_out(symbols.shape[1], self.radio, symbols.device)
        listener = Listener(self.survey, hop, self.estimator.method, grid, noise_variance(snr_db), self.seed, name)
        return listener.receive(self._arrival(symbols, grid, at_s, hop, name), symbols)
