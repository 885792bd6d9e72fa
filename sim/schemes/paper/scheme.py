"""One frame of the paper's scheme, in the order in which it happens."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from sim.data.scenes import Shots
from sim.protocol.conditions import Air, Conditions
from sim.protocol.exchange import Exchange, Frame, carry
from sim.protocol.keys import Handshake, raw_handshake
from sim.protocol.receiver import ImageReceiver
from sim.protocol.verdict import Verdict
from sim.schemes.paper.device import Device
from sim.schemes.paper.eve import Eve
from sim.schemes.paper.flag import flag_symbols
from sim.schemes.paper.server import Server


@dataclass(frozen=True)
class _Opening:
    """One device's part of a frame, up to its report."""

    air: Air
    handshake: Handshake
    captions: list[str]
    report: torch.Tensor


@dataclass(frozen=True)
class PaperScheme:
    """A `Scheme`. The `receiver` is the server's image path."""

    device: Device
    server: Server
    receiver: ImageReceiver
    eve: Eve

    @torch.no_grad()
    def _report(self, seen: Shots, sender: int, conditions: Conditions) -> _Opening:
        """1. A device and the server probe their channel, and the device encrypts its captions."""
        air = conditions.air(seen.images, sender)
        handshake = raw_handshake(air, conditions.snr_db)
        return _Opening(air, handshake, *self.device.report(seen, handshake.device, sender))

    @torch.no_grad()
    def _decide(self, openings: Sequence[_Opening], conditions: Conditions) -> list[Verdict]:
        """2. The server hears every report, and decides once for the scene."""
        heard = [carry(one.air.data, "report", one.report, conditions.snr_db) for one in openings]
        keys = [one.handshake.server for one in openings]
        return self.server.decide(heard, keys, conditions.constraints.min_text_snr_db)

    def _send_picture(self, seen: Shots, opening: _Opening, verdict: Verdict, snr_db: float) -> Exchange:
        """3. The server sends a flag in the clear. The device sends its picture, masked if it hears the flag set."""
        link = opening.air.data
        flag = flag_symbols(verdict.protect)
        removed, sent, picture = self.device.transmit(seen, carry(link, "feedback", flag, snr_db))
        messages = {"report": opening.report, "feedback": flag, "picture": picture}
        received = carry(link, "picture", picture, snr_db)
        return Exchange(
            opening.air, opening.handshake, messages, sent, removed, received, verdict.protect, opening.captions
        )

    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        """Steps 1 and 2, with a verdict for each number of devices."""
        return self._decide([self._report(seen, sender, conditions) for sender, seen in enumerate(shots)], conditions)

    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """Steps 1 to 3. The pictures' symbols keep their gradient, which the joint stage of training needs."""
        openings = [self._report(seen, sender, conditions) for sender, seen in enumerate(shots)]
        verdict = self._decide(openings, conditions)[-1]
        pairs = zip(shots, openings, strict=True)
        return Frame([self._send_picture(seen, one, verdict, conditions.snr_db) for seen, one in pairs], verdict)
