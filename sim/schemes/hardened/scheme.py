"""One frame of the hardened scheme, in the order in which it happens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from keygen.keyring import Keyring
from sim.data.scenes import Shots
from sim.protocol.conditions import Air, Conditions
from sim.protocol.exchange import Exchange, Frame, carry
from sim.protocol.keys import Handshake, keyrings, mean_shortfalls
from sim.protocol.receiver import ImageReceiver
from sim.protocol.sessions import Agree
from sim.protocol.verdict import Verdict
from sim.schemes.hardened.device import Device
from sim.schemes.hardened.eve import Eve
from sim.schemes.hardened.server import Server


@dataclass(frozen=True)
class _Opening:
    """One device's part of a frame, up to its report."""

    air: Air
    handshake: Handshake
    device_rings: list[Keyring]
    server_rings: list[Keyring]
    captions: list[str]
    report: torch.Tensor


@dataclass(frozen=True)
class HardenedScheme:
    """A `Scheme`. The `receiver` is the server's image path."""

    device: Device
    server: Server
    receiver: ImageReceiver
    eve: Eve
    agree: Agree

    def _report(self, seen: Shots, sender: int, conditions: Conditions) -> _Opening:
        """1. A device and the server take the frame's keys from their session, and the device seals its report."""
        handshake = self.agree(conditions, len(seen.images), sender)
        device_rings = keyrings(handshake.device, sender)
        server_rings = keyrings(handshake.server, sender)
        captions, report = self.device.report(seen, device_rings)
        air = conditions.air(seen.images, sender)
        return _Opening(air, handshake, device_rings, server_rings, captions, handshake.if_keyed(report))

    def _decide(self, openings: Sequence[_Opening], snr_db: float) -> list[Verdict]:
        """2. The server hears every report, and decides once for the scene."""
        heard = [carry(one.air.data, "report", one.report, snr_db) for one in openings]
        rings = [one.server_rings for one in openings]
        verdicts = self.server.decide(heard, rings, [one.handshake.agreed for one in openings])
        handshakes = [one.handshake for one in openings]
        return [replace(one, shortfalls=mean_shortfalls(handshakes[:n])) for n, one in enumerate(verdicts, 1)]

    def _send_picture(self, seen: Shots, opening: _Opening, verdict: Verdict, snr_db: float) -> Exchange:
        """3. The server answers under seal. The device cuts the object out unless it is cleared, and sends the rest."""
        link = opening.air.data
        handshake = opening.handshake
        feedback = handshake.if_keyed(self.server.answer(verdict, opening.server_rings).to(seen.images.device))
        answer = carry(link, "feedback", feedback, snr_db)
        removed, sent, picture = self.device.transmit(seen, answer, opening.device_rings)
        picture = handshake.if_keyed(picture)
        heard = self.server.decrypt(carry(link, "picture", picture, snr_db), opening.server_rings)
        return Exchange(
            opening.air,
            handshake,
            {"report": opening.report, "feedback": feedback, "picture": picture},
            sent,
            removed | ~handshake.agreed.to(removed.device)[:, None, None],
            handshake.erased_unless_keyed(heard),
            maybe_cut=handshake.agreed,  # Even a cleared picture has a hole if its feedback was lost.
            captions=opening.captions,
        )

    @torch.no_grad()
    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        """Steps 1 and 2, with a verdict for each number of devices."""
        openings = [self._report(seen, sender, conditions) for sender, seen in enumerate(shots)]
        return self._decide(openings, conditions.snr_db)

    @torch.no_grad()
    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """Steps 1 to 3."""
        openings = [self._report(seen, sender, conditions) for sender, seen in enumerate(shots)]
        verdict = self._decide(openings, conditions.snr_db)[-1]
        pairs = zip(shots, openings, strict=True)
        return Frame([self._send_picture(seen, one, verdict, conditions.snr_db) for seen, one in pairs], verdict)
