"""One whole frame, from the cameras to the pictures at the server and at Eve."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels.seeds import torch_stream
from sim.data.scenes import Shots
from sim.protocol.conditions import Conditions
from sim.protocol.eavesdropping import exposed, overhear
from sim.protocol.exchange import Exchange, Scheme
from sim.protocol.intercept import Intercept
from sim.protocol.receiver import Restoration
from sim.protocol.verdict import Verdict


@dataclass(frozen=True)
class Delivery:
    """What became of one device's pictures. `captions` is keyed by party."""

    exchange: Exchange
    intercept: Intercept
    verdict: Verdict | None
    server: Restoration
    eve: Restoration
    captions: dict[str, list[str]]


@torch.no_grad()
def run(scheme: Scheme, shots: Sequence[Shots], conditions: Conditions, key_exposed: bool = False) -> list[Delivery]:
    """Send a batch of scenes, with one entry of `shots` and of the result for each device."""
    frame = scheme.exchange(shots, conditions)
    deliveries = []
    for sender, exchange in enumerate(frame.exchanges):
        no_captions = [""] * len(exchange.sent)

        # The server decodes the picture, and paints in the identity that it named.
        read = frame.verdict.captions[sender] if frame.verdict and frame.verdict.captions else no_captions
        named = frame.verdict.named if frame.verdict else None
        generator = torch_stream(conditions.seed, "server", sender)
        restored = scheme.receiver.restore(exchange.received, exchange.size, exchange.maybe_cut, read, named, generator)

        # Eve does what she can with what she heard.
        intercept = overhear(exchange, sender, conditions)
        if key_exposed:
            intercept = exposed(intercept, exchange)
        stolen = scheme.eve.read(intercept)
        guessed = scheme.eve.restore(intercept, stolen, torch_stream(conditions.seed, "eve", sender))

        captions = {"device": exchange.captions or no_captions, "server": read, "eve": stolen}
        deliveries.append(Delivery(exchange, intercept, frame.verdict, restored, guessed, captions))
    return deliveries
