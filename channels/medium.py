"""A fading and an engine together: what arrives at each receiver, before any noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import torch

from channels.engines.engine import Engine
from channels.engines.fast import FastEngine
from channels.engines.passage import Passage
from channels.engines.reference import SionnaEngine
from channels.fading import Fading
from channels.field.base import Paths, Route, fading_seed
from channels.field.pairs import Pair
from channels.field.routes import as_field, require_field, route_gains
from channels.hardware import Faults
from channels.radio import Radio


class Hop(Enum):
    """The way of a message: its route, and its receiver. The server sends from its first antenna."""

    UPLINK = ("link", "server")
    DOWNLINK = ("link", "device")
    DEVICE_TO_EVE = ("device", "eve")
    SERVER_TO_EVE = ("server", "eve")

    def __init__(self, route: Route, receiver: str) -> None:
        self.route = route
        self.receiver = receiver


@dataclass(frozen=True)
class Arrival:
    """A message at the receiver's antennas, without noise."""

    gains: torch.Tensor
    """[count, times, antennas, subcarriers]: the factor on each symbol at its own place on the grid."""
    rows: torch.Tensor | None
    """[count, rows, antennas, subcarriers], interference included. None: just the symbols times their gains."""


class Medium:
    """The air of one fading law and one radio. Each symbol is timed by the middle of its window."""

    def __init__(self, fading: Fading, radio: Radio) -> None:
        self.fading = fading
        self.radio = radio
        self._field = as_field(fading)
        self._faulty = not radio.hardware.ideal

    def is_of(self, fading: Fading, radio: Radio) -> bool:
        """Whether it was made for this very fading and this radio."""
        return self.fading is fading and self.radio == radio

    @cached_property
    def has_paths(self) -> bool:
        """A fading that is defined for each subcarrier, as a user's is, has none: no delay or motion interferes."""
        now = torch.zeros(1, dtype=torch.float64)
        return self._field is not None and self._field.route("link", 1, now, 0).delays_s is not None

    @cached_property
    def engine(self) -> Engine:
        """The engine that the radio names."""
        kind = SionnaEngine if self.radio.engine == "sionna" else FastEngine
        return kind(self.radio, self.radio.total_doppler_hz if self.radio.varies_in_time and self.has_paths else 0.0)

    def _node_times(self, times_s: torch.Tensor) -> torch.Tensor:
        if self.engine.nodes.count == 1:
            return times_s
        return (times_s[:, None] + self.engine.nodes.times / self.radio.spacing_hz).flatten()

    def _paths(self, route: Route, count: int, times_s: torch.Tensor, seed: int) -> Paths:
        """[places, count, times and their nodes, antennas]."""
        if self._field is not None:
            return self._field.route(route, count, self._node_times(times_s), seed)
        return Paths(route_gains(self.fading, self.radio, route, count, times_s, seed), None, len(times_s))

    def draw(self, hop: Hop, count: int, times_s: torch.Tensor, seed: int) -> Passage:
        """The channel that symbols meet at these times, in the realizations that `seed` names."""
        paths = self._paths(hop.route, count, times_s, seed)
        gains = paths.samples[0] if hop is Hop.UPLINK else paths.samples[:, :, :, 0].movedim(0, 2)
        return Passage(gains.reshape(count, -1, self.engine.nodes.count, *gains.shape[2:]), paths.delays_s)

    def has_faults(self, hop: Hop) -> bool:
        """Eve's hardware is ideal."""
        return self._faulty and hop.route == "link"

    def only_scales(self, hop: Hop, passage: Passage) -> bool:
        """Whether no symbol of a message reaches the place of another."""
        spills = self.has_faults(hop) and self.radio.hardware.frequency_offset_hz > 0
        return not spills and self.engine.only_scales(passage.delays_s)

    def arrive(
        self, hop: Hop, passage: Passage, times_s: torch.Tensor, data: torch.Tensor | None, faults: Faults | None
    ) -> Arrival:
        """What arrives of `data` [count, data rows, subcarriers]. `times_s` are counted from the first pilot."""
        gains = self.engine.gains(passage).expand(-1, len(times_s), -1, -1)
        rows = None if data is None else self.engine.propagate(passage, data)
        if faults is None:
            return Arrival(gains, rows)
        downlink = hop is Hop.DOWNLINK
        gains = gains * faults.response(times_s, downlink).to(gains.device)
        return Arrival(gains, None if rows is None else faults.distort(rows, times_s, downlink))

    def _sounded(self, paths: Paths, as_gains: bool) -> torch.Tensor:
        """All pilots are the same and follow silence, so each place, time and antenna is just one more listener."""
        engine = self.engine
        if engine.only_scales(paths.delays_s):
            return paths.response(self.radio)
        by_node = paths.samples.unflatten(2, (-1, engine.nodes.count)).permute(1, 3, 0, 2, 4, 5)
        passage = Passage(by_node.flatten(2, 4)[:, None], paths.delays_s)
        if as_gains:
            heard = engine.gains(passage)
        else:
            no_data = by_node.new_zeros(len(by_node), 0, self.radio.subcarriers)
            heard = engine.propagate(passage, no_data) * engine.framing.pilot.to(by_node.device).conj()
        by_place = heard[:, 0].unflatten(1, by_node.shape[2:5]).movedim(1, 0)
        return by_place.expand(-1, -1, paths.times // engine.nodes.count, -1, -1)

    def sound(self, route: Route, count: int, times_s: torch.Tensor, seed: int, as_gains: bool) -> torch.Tensor:
        """A lone pilot at each time, as it arrives and over the pilot sequence: [places, count, times, antennas,
        subcarriers], with the axes of `Field.route`. `as_gains` leaves out its interference with itself.
        """
        return self._sounded(self._paths(route, count, times_s, seed), as_gains)

    def path_gains_at(self, pairs: Sequence[Pair], count: int, times_s: torch.Tensor, seed: int) -> torch.Tensor:
        """Each path's mean gain over a pilot between these antennas: [pairs, count, times, paths]."""
        gains = require_field(self.fading).paths(pairs, count, self._node_times(times_s), fading_seed(seed)).gains
        return self.engine.nodes.mean(gains.unflatten(2, (len(times_s), -1)), 3)
