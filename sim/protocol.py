"""What every scheme has in common: the record of a frame, what Eve hears of it, and what both ends make of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, runtime_checkable

import torch

from channels import Link, Reception
from channels.seeds import torch_stream
from sim.air import Air, Conditions
from sim.handshake import Handshake
from sim.parties.intercept import Eavesdropper, Intercept
from sim.parties.receiver import ImageReceiver, Restoration
from sim.parties.verdict import Verdict
from sim.scenes.evaluation import Shots

TIMES_S = {"report": 0.5e-3, "feedback": 1.0e-3, "picture": 1.5e-3}
_NOISELESS_DB = 100.0

Ear = Literal["usual", "perfect_csi", "noiseless"]


@dataclass(frozen=True)
class Exchange:
    """All that passed between one device and the server, for a batch of scenes. Only the referee sees it whole."""

    air: Air
    handshake: Handshake
    messages: dict[str, torch.Tensor]
    """The symbols on the air, by the names in `TIMES_S`. A device with no key sends zeros."""
    sent: torch.Tensor
    """The pictures that were encoded."""
    removed: torch.Tensor
    """Their pixels that were cut out or withheld."""
    received: Reception
    """The pictures' symbols at the server, decrypted."""
    maybe_cut: torch.Tensor
    """Where the server looks for a hole."""
    captions: list[str] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        return self.sent.shape[2], self.sent.shape[3]

    @property
    def transmitted(self) -> torch.Tensor:
        """`sent`, but black where no key was agreed and so nothing left the device."""
        return self.sent * self.handshake.agreed.to(self.sent.device)[:, None, None, None]


@dataclass(frozen=True)
class Frame:
    """One `Exchange` for each device, and the server's verdict if the scheme has one."""

    exchanges: list[Exchange]
    verdict: Verdict | None = None


class Scheme(Protocol):
    """A way to get pictures to the server. `receiver` is the server's; `eve` holds only edge and public models."""

    @property
    def receiver(self) -> ImageReceiver: ...

    @property
    def eve(self) -> Eavesdropper: ...

    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """Everything that happens on the air."""


@runtime_checkable
class Detecting(Protocol):
    """A scheme whose server decides whether a scene is private."""

    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        """The first half of a frame: the verdict from the first device, from the first two, and so on up to all."""


def carry(link: Link, name: str, symbols: torch.Tensor, snr_db: float) -> Reception:
    """The message `name` at its rightful receiver."""
    return (link.reply if name == "feedback" else link.send)(symbols, snr_db, name, TIMES_S[name])


def overhear(exchange: Exchange, sender: int, conditions: Conditions, ear: Ear = "usual") -> Intercept:
    """What reaches Eve. With perfect CSI her probes are noiseless too, and `noiseless` takes away her channel."""
    link, heard = exchange.air.data if ear == "usual" else exchange.air.known, {}
    for name, symbols in exchange.messages.items():
        listen = link.overhear_reply if name == "feedback" else link.overhear
        if ear == "noiseless":
            heard[name] = Reception(symbols, torch.full(symbols.shape, 1e-3, device=symbols.device))
        else:
            heard[name] = listen(symbols, conditions.snr_db, name, TIMES_S[name], conditions.eve_snr_db)
    key, confirmed = exchange.handshake.overheard(conditions.eve_snr_db if ear == "usual" else _NOISELESS_DB)
    return Intercept(heard, key, confirmed, exchange.size, sender, exchange.handshake.agreed)


def exposed(intercept: Intercept, exchange: Exchange) -> Intercept:
    """The intercept of an Eve who has been handed the device's key."""
    return replace(intercept, key=exchange.handshake.device, confirmed=exchange.handshake.agreed)


@dataclass(frozen=True)
class Trace:
    """What became of one device's pictures. `captions` is keyed by party."""

    exchange: Exchange
    intercept: Intercept
    verdict: Verdict | None
    server: Restoration
    eve: Restoration
    captions: dict[str, list[str]]


@torch.no_grad()
def run(scheme: Scheme, shots: Sequence[Shots], conditions: Conditions, key_exposed: bool = False) -> list[Trace]:
    """One whole frame, with one trace for each device."""
    frame, traces = scheme.exchange(shots, conditions), []
    for index, exchange in enumerate(frame.exchanges):
        verdict, blank = frame.verdict, [""] * len(exchange.sent)
        read, named = (verdict.captions[index], verdict.named) if verdict else (blank, None)
        generator = torch_stream(conditions.seed, "server", index)
        restored = scheme.receiver.restore(exchange.received, exchange.size, exchange.maybe_cut, read, named, generator)
        intercept = overhear(exchange, index, conditions)
        intercept = exposed(intercept, exchange) if key_exposed else intercept
        stolen = scheme.eve.read(intercept)
        pictures = scheme.eve.restore(intercept, stolen, torch_stream(conditions.seed, "eve", index))
        texts = {"device": exchange.captions or blank, "server": read, "eve": stolen}
        traces.append(Trace(exchange, intercept, verdict, restored, pictures, texts))
    return traces
