"""Flags that were set although nothing chosen would feel them. They are refused, lest a result be mislabelled."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from channels.effects import Use, idle_settings
from channels.names import key_channel
from channels.plugins import is_class_name
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from sim.choices import OWN_RECOVERER, Choices
from sim.constraints import Constraints
from sim.schemes.table import SCHEMES

_BLOCK_FLAGS = ("captioner", "recoverer", "lpips", "codec", "cipher", "quantizer", "mask")


@dataclass(frozen=True, kw_only=True)
class Work:
    """What a command does with a scheme."""

    sends_pictures: bool = True
    decides: bool = True
    paints: bool = True
    measures_lpips: bool = True
    overhears: bool = True
    checks_constraints: bool = True
    captions_gallery: bool = False
    """Whether Eve gets captioned photos of the candidates, whatever the scheme."""


def _felt_flags(flags: Any, scheme: str, work: Work) -> set[str]:
    needs = SCHEMES[scheme]
    felt = set(needs.flags)
    if not (is_class_name(flags.recoverer or "") or flags.recoverer == OWN_RECOVERER or "recovery_model" in felt):
        felt.discard("recoverer")
    for applies, names in (
        (needs.key == "agreed", {"quantizer", "guard_wavelengths"}),
        (work.measures_lpips, {"lpips"}),
        (work.overhears, {"eve_snr_db"}),
        (work.checks_constraints, {item.name for item in fields(Constraints)}),
        (work.captions_gallery, {"captioner"}),
    ):
        felt |= names if applies else set()
    if not work.sends_pictures:
        felt -= {"codec", "cipher", "mask"}
    if not work.decides:
        felt -= {"min_text_snr_db"}
    return felt if work.paints else felt - {"recoverer"}


def _uses(scheme: str, channel: str, work: Work) -> list[Use]:
    key = SCHEMES[scheme].key
    data = Use(channel, sends=True, overhears=work.overhears)
    keys = Use(key_channel(channel), probes=key == "raw", agrees=key == "agreed", overhears=work.overhears)
    return [data] if key == "none" else [data, keys]


def idle_scene_flags(flags: Any, schemes: Sequence[str], channels: Sequence[str], work: Work) -> list[str]:
    """Those of a scene command's `flags` that differ from their defaults, and that no scheme feels on any channel."""
    defaults = {name: getattr(Choices, name) for name in _BLOCK_FLAGS}
    defaults |= {"guard_wavelengths": DEFAULT_GUARD_WAVELENGTHS, "eve_snr_db": None, **vars(Constraints())}
    given = vars(flags) | vars(flags.constraints)
    felt = {name for scheme in schemes for name in _felt_flags(flags, scheme, work)}
    uses = [use for scheme in schemes for channel in channels for use in _uses(scheme, channel, work)]
    unused = [name for name, usual in defaults.items() if given[name] != usual and name not in felt]
    return unused + idle_settings(flags.radio, uses)


def refuse_idle(idle: Collection[str], command: str, flags: Mapping[str, Any]) -> None:
    """Raise if any of the command's `flags` is `idle`."""
    if idle:
        names = ", ".join(f"--{name.replace('_', '-')}" for name in idle)
        chosen = {name: flags[name] for name in ("scheme", "channel") if name in flags}
        given = "".join(f" --{name} {one if isinstance(one, str) else ' '.join(one)}" for name, one in chosen.items())
        raise ValueError(f"{names} would have no effect on `{command}{given}` with the other settings as they are")
