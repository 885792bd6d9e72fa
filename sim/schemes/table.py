"""Every scheme by name: what it needs, and what builds it. Nothing heavy is imported here."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from channels.plugins import is_class_name, load_class
from sim.protocol.key_policy import KeyPolicy

BLOCKS = (
    "captioner",
    "descriptor",
    "identifier",
    "text_codec",
    "codec",
    "cipher",
    "mask",
    "recoverer",
    "tuned_recoverer",
)


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a scheme uses. It decides which flags are accepted, what is prepared, and which models a figure names."""

    key: Literal["none", "raw", "agreed"] = "agreed"
    """Whether it draws the paper's raw key from the channel, a budgeted one, or none."""
    database: bool = True
    """Whether its server holds the database."""
    blocks: Collection[str] | None = None
    """Those of `BLOCKS` that it uses. With None, every flag is accepted and no model is named."""

    def __post_init__(self) -> None:
        if unknown := set(self.blocks or ()) - set(BLOCKS):
            raise ValueError(f"a scheme cannot need the block {min(unknown)!r}: choose from {', '.join(BLOCKS)}")


@dataclass(frozen=True)
class Listing:
    """`builder` names a function of a `Setup`, or is a user's class. `family` names the scheme in a list of models."""

    family: str
    builder: str | type
    needs: Needs

    def load(self) -> Callable[..., Any]:
        """The function or class that builds the scheme."""
        return resolve_name(self.builder) if isinstance(self.builder, str) else self.builder


_HARDENED = {"captioner", "descriptor", "identifier", "codec", "cipher", "recoverer"}
_PAPER = {"captioner", "identifier", "text_codec", "codec", "tuned_recoverer"}

SCHEMES = {
    "hardened": Listing("hardened", "sim.schemes.hardened.building:build", Needs(blocks={*_HARDENED, "mask"})),
    "hardened_box": Listing("hardened", "sim.schemes.hardened.building:build_boxed", Needs(blocks=_HARDENED)),
    "paper": Listing("paper", "sim.schemes.paper.building:build", Needs(key="raw", blocks=_PAPER)),
    "deepjscc": Listing(
        "deepjscc", "sim.schemes.unmasked:build_clear", Needs(key="none", database=False, blocks={"codec"})
    ),
    "encrypted": Listing(
        "encrypted", "sim.schemes.unmasked:build_encrypted", Needs(database=False, blocks={"codec", "cipher"})
    ),
}


def listing(name: str) -> Listing:
    """One of `SCHEMES`, or a user's `module:Class`, which may say what it uses in an attribute `needs`.

    >>> listing("deepjscc").needs.key
    'none'
    """
    if name in SCHEMES:
        return SCHEMES[name]
    if not is_class_name(name):
        raise ValueError(f"unknown scheme {name!r}: choose from {', '.join(SCHEMES)}, or give module:Class")

    from sim.protocol.exchange import Scheme

    kind = load_class(name, Scheme)
    try:
        inspect.signature(kind).bind("setup")
    except TypeError:
        raise ValueError(f"{name} must take one argument, a sim.Setup: give it __init__(self, setup)") from None
    if not isinstance(needs := getattr(kind, "needs", Needs()), Needs):
        raise ValueError(f"{name}.needs must be a sim.Needs, not a {type(needs).__name__}")
    return Listing(name, kind, needs)


def draws_channel_keys(name: str, policy: KeyPolicy) -> bool:
    """Whether the scheme probes the channel for keys under this policy."""
    key = listing(name).needs.key
    return key == "raw" or (key == "agreed" and policy.probes)
