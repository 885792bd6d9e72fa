"""The hardened scheme."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from keygen.keyring import Keyring
from sim.data.scenes import Shots
from sim.protocol.conditions import Air, Conditions
from sim.protocol.frame import Exchange, Frame, carry
from sim.protocol.keys import Handshake, keyrings
from sim.protocol.receiver import ImageReceiver
from sim.protocol.verdict import Verdict
from sim.schemes.hardened.device import Device
from sim.schemes.hardened.eve import Eve
from sim.schemes.hardened.server import Server

# From the conditions, the number of scenes and the device's number.
Agree = Callable[[Conditions, int, int], Handshake]


def if_keyed(symbols: torch.Tensor, handshake: Handshake) -> torch.Tensor:
    """No key means no transmission."""
    return symbols * handshake.agreed.to(symbols.device)[:, None]


def erased_unless_keyed(heard: Reception, handshake: Handshake) -> Reception:
    """The server knows which agreements failed, and does not take noise for a picture."""
    return Reception(if_keyed(heard.symbols, handshake), 1 - if_keyed(1 - heard.error_variance, handshake))


@dataclass(frozen=True)
class _Opening:
    air: Air
    handshake: Handshake
    device_rings: list[Keyring]
    server_rings: list[Keyring]
    captions: list[str]
    report: torch.Tensor


@dataclass(frozen=True)
class HardenedScheme:
    """Agree on a key, send sealed reports, decide, answer under seal, then send the pictures rotated."""

    device: Device
    server: Server
    receiver: ImageReceiver
    eve: Eve
    agree: Agree

    def _open(self, shots: Sequence[Shots], conditions: Conditions) -> tuple[list[_Opening], list[Verdict]]:
        openings = []
        for index, seen in enumerate(shots):
            handshake = self.agree(conditions, len(seen.images), index)
            ours, theirs = keyrings(handshake.device, index), keyrings(handshake.server, index)
            captions, report = self.device.report(seen, ours)
            air = conditions.air(seen.images, index)
            openings.append(_Opening(air, handshake, ours, theirs, captions, if_keyed(report, handshake)))
        heard = [carry(one.air.data, "report", one.report, conditions.snr_db) for one in openings]
        rings, keyed = [one.server_rings for one in openings], [one.handshake.agreed for one in openings]
        return openings, self.server.decide(heard, rings, keyed)

    @torch.no_grad()
    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        return self._open(shots, conditions)[1]

    @torch.no_grad()
    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        openings, (*_, verdict) = self._open(shots, conditions)
        snr_db, exchanges = conditions.snr_db, []
        for seen, one in zip(shots, openings, strict=True):
            link, handshake = one.air.data, one.handshake
            feedback = if_keyed(self.server.answer(verdict, one.server_rings).to(seen.images.device), handshake)
            removed, sent, picture = self.device.transmit(
                seen, carry(link, "feedback", feedback, snr_db), one.device_rings
            )
            messages = {"report": one.report, "feedback": feedback, "picture": if_keyed(picture, handshake)}
            heard = self.server.decrypt(carry(link, "picture", messages["picture"], snr_db), one.server_rings)
            removed = removed | ~handshake.agreed.to(removed.device)[:, None, None]
            # Even a cleared picture has a hole if its feedback was lost, so the server looks in all that were sent.
            received = erased_unless_keyed(heard, handshake)
            exchanges.append(
                Exchange(one.air, handshake, messages, sent, removed, received, handshake.agreed, one.captions)
            )
        return Frame(exchanges, verdict)
