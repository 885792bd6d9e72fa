"""A user's scheme behind checks, so that a slip gives an error and never a wrong number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from channels import Reception
from sim.blocks.checked import require, sendable
from sim.data.scenes import Shots
from sim.protocol.conditions import Conditions
from sim.protocol.exchange import TIMES_S, Detecting, Exchange, Frame, Scheme
from sim.protocol.intercept import Eavesdropper
from sim.protocol.keys import Handshake, mean_shortfalls
from sim.protocol.receiver import ImageReceiver
from sim.protocol.verdict import DECISIONS, NOBODY, Verdict
from sim.protocol.witness import Witness, witnessing


def _require_list(values: Any, kind: type, count: int, what: str) -> None:
    if not (isinstance(values, Sequence) and len(values) == count and all(isinstance(one, kind) for one in values)):
        raise ValueError(f"{what} must be a list of {count} {kind.__name__}, one for each device")


@dataclass(frozen=True)
class CheckedScheme:
    """A `Scheme` whose frames must have the right shapes, and must list all that they carry."""

    name: str
    inner: Any
    enrolled: int

    @property
    def receiver(self) -> ImageReceiver:
        """The user's."""
        return self.inner.receiver

    @property
    def eve(self) -> Eavesdropper:
        """The user's."""
        return self.inner.eve

    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """The user's frame."""
        with witnessing() as witness:
            frame = self.inner.exchange(shots, conditions)
        if not isinstance(frame, Frame):
            raise ValueError(f"{self.name}.exchange must return a Frame, not a {type(frame).__name__}")
        _require_list(frame.exchanges, Exchange, len(shots), f"{self.name}'s exchanges")
        for seen, exchange in zip(shots, frame.exchanges, strict=True):
            self._check_exchange(exchange, seen)
        self._check_listed(frame.exchanges, witness)
        if frame.verdict is not None:
            self._check_verdict(frame.verdict, shots)
        return frame

    def _check_exchange(self, exchange: Exchange, seen: Shots) -> None:
        scenes = len(seen.images)
        if "picture" not in exchange.messages or not exchange.messages.keys() <= TIMES_S.keys():
            raise ValueError(f"{self.name} must send a picture, and may name no message but {', '.join(TIMES_S)}")
        for name, symbols in exchange.messages.items():
            sendable(symbols, f"{self.name}'s {name}", (scenes, None))
        for part, kind in (("received", Reception), ("handshake", Handshake)):
            if not isinstance(getattr(exchange, part), kind):
                raise ValueError(f"{self.name}'s {part} must be a {kind.__name__}")
        require(exchange.received.symbols, f"{self.name}'s received symbols", "complex", (scenes, None))
        require(exchange.sent, f"{self.name}'s sent", "real", seen.images.shape)
        require(exchange.removed, f"{self.name}'s removed", "boolean", seen.masks.shape)
        require(exchange.maybe_cut, f"{self.name}'s maybe_cut", "boolean", (scenes,))

    def _check_listed(self, exchanges: Sequence[Exchange], witness: Witness) -> None:
        """Eve, the bill and the referee know only the `messages`."""
        for link, name, symbols in witness.messages:
            listed = (exchange.messages.get(name) for exchange in exchanges if exchange.air.data is link)
            if not any(one is not None and one.shape == symbols.shape and torch.equal(one, symbols) for one in listed):
                raise ValueError(f"{self.name} carried a {name} that is not among the messages of that air's Exchange")

    def _check_verdict(self, verdict: Any, shots: Sequence[Shots]) -> None:
        if not isinstance(verdict, Verdict):
            raise ValueError(f"{self.name}'s verdict must be a Verdict, not a {type(verdict).__name__}")
        scenes = (len(shots[0].images),)
        require(verdict.scores, f"{self.name}'s scores", "real", scenes)
        for part, low, high in (("identities", NOBODY, self.enrolled), ("decisions", 0, len(DECISIONS))):
            values = require(getattr(verdict, part), f"{self.name}'s {part}", "integer", scenes)
            if values.min() < low or values.max() >= high:
                raise ValueError(f"{self.name}'s {part} must be from {low} to {high - 1}")
        if verdict.captions and [len(texts) for texts in verdict.captions] != [*scenes] * len(shots):
            raise ValueError(f"{self.name}'s captions must be [], or hold a text for each device and scene")


class _CheckedDetectingScheme(CheckedScheme):
    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        """The user's verdicts, each with the shortfalls of the sessions that it started."""
        with witnessing() as witness:
            verdicts = self.inner.detect(shots, conditions)
        _require_list(verdicts, Verdict, len(shots), f"the result of {self.name}.detect")
        for _, name, symbols in witness.messages:
            sendable(symbols, f"{self.name}'s {name}", (len(shots[0].images), None))
        completed = []
        for count, verdict in enumerate(verdicts, 1):
            self._check_verdict(replace(verdict, captions=[]), shots)
            handshakes = [handshake for sender, handshake in witness.handshakes.items() if sender < count]
            completed.append(replace(verdict, shortfalls=mean_shortfalls(handshakes)) if handshakes else verdict)
        return completed


def checked(name: str, scheme: Any, enrolled: int) -> Scheme:
    """`scheme` behind the checks, unless its class is ours. Its server may name `enrolled` identities."""
    if type(scheme).__module__.startswith("sim."):
        return scheme
    if missing := [part for part in ("exchange", "receiver", "eve") if not hasattr(scheme, part)]:
        raise ValueError(f"{name} is not a Scheme: it has no {' and no '.join(missing)}")
    return (_CheckedDetectingScheme if isinstance(scheme, Detecting) else CheckedScheme)(name, scheme, enrolled)
