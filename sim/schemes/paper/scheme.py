"""The paper's scheme."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from sim.data.scenes import Shots
from sim.protocol.conditions import Air, Conditions
from sim.protocol.frame import Exchange, Frame, carry
from sim.protocol.keys import Handshake, raw_handshake
from sim.protocol.receiver import ImageReceiver
from sim.protocol.verdict import Verdict
from sim.schemes.paper.device import Device
from sim.schemes.paper.eve import Eve
from sim.schemes.paper.flag import flag_symbols
from sim.schemes.paper.server import Server


@dataclass(frozen=True)
class PaperScheme:
    """Probe, report encrypted captions, decide, feed a flag back, then send the pictures, masked if flagged."""

    device: Device
    server: Server
    receiver: ImageReceiver
    eve: Eve

    @torch.no_grad()
    def _open(
        self, shots: Sequence[Shots], conditions: Conditions
    ) -> tuple[list[tuple[Air, Handshake, list[str], torch.Tensor]], list[Verdict]]:
        openings = []
        for index, seen in enumerate(shots):
            air = conditions.air(seen.images, index)
            handshake = raw_handshake(air, conditions.snr_db)
            openings.append((air, handshake, *self.device.report(seen, handshake.device, index)))
        heard = [carry(air.data, "report", report, conditions.snr_db) for air, _, _, report in openings]
        keys = [handshake.server for _, handshake, _, _ in openings]
        return openings, self.server.decide(heard, keys, conditions.constraints.min_text_snr_db)

    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        return self._open(shots, conditions)[1]

    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """The pictures' symbols keep their gradient, which the joint stage of training needs."""
        openings, (*_, verdict) = self._open(shots, conditions)
        flag, snr_db, exchanges = flag_symbols(verdict.protect), conditions.snr_db, []
        for seen, (air, handshake, captions, report) in zip(shots, openings, strict=True):
            removed, sent, picture = self.device.transmit(seen, carry(air.data, "feedback", flag, snr_db))
            messages = {"report": report, "feedback": flag, "picture": picture}
            received = carry(air.data, "picture", picture, snr_db)
            exchanges.append(Exchange(air, handshake, messages, sent, removed, received, verdict.protect, captions))
        return Frame(exchanges, verdict)
