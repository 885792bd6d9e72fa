"""A record of what really crosses the air while a user's scheme runs, to hold its own account against."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import torch

from channels import Link
from sim.protocol.keys import Handshake


@dataclass(frozen=True)
class Witness:
    """Each message that was carried, as its link, name and symbols; and each session's keys, by device number."""

    messages: list[tuple[Link, str, torch.Tensor]] = field(default_factory=list)
    handshakes: dict[int, Handshake] = field(default_factory=dict)


WITNESS: ContextVar[Witness | None] = ContextVar("witness", default=None)


@contextmanager
def witnessing() -> Iterator[Witness]:
    """Record all that `carry` sends and all sessions that start inside this block."""
    token = WITNESS.set(witness := Witness())
    try:
        yield witness
    finally:
        WITNESS.reset(token)
