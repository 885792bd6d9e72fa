"""Flags that were set although nothing chosen would feel them. They are refused, lest a result be mislabelled."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from channels.effects import Use, idle_settings
from channels.names import key_channel
from channels.plugins import is_class_name
from channels.scenarios import SCENARIOS
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from sim.blocks.choices import OUR_RECOVERER, Choices
from sim.protocol.constraints import Constraints
from sim.protocol.key_policy import KeyPolicy
from sim.schemes.table import BLOCKS, listing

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
    needs = listing(scheme).needs
    felt = set(BLOCKS if needs.blocks is None else needs.blocks)
    if "tuned_recoverer" in felt:
        felt.add("recoverer")
    elif not (is_class_name(flags.recoverer or "") or flags.recoverer == OUR_RECOVERER):
        felt.discard("recoverer")  # Only a scheme that fine-tunes can take another diffusion model.
    for applies, names in (
        (needs.key == "agreed", {"keys", "session_frames"}),
        (
            needs.key == "agreed" and flags.key_policy.probes,
            {"quantizer", "guard_wavelengths", "assume_eve", "key_wait_s"},
        ),
        ("text_codec" in felt and work.decides, {"min_text_snr_db"}),
        (work.measures_lpips, {"lpips"}),
        (work.overhears, {"eve_snr_db"}),
        (work.checks_constraints, {"min_image_snr_db", "max_image_power"}),
        (work.checks_constraints and needs.database, {"min_text_snr_db", "max_text_power"}),
        (work.checks_constraints and needs.key != "none", {"max_key_mismatch_bits"}),
        (work.captions_gallery, {"captioner"}),
    ):
        felt |= names if applies else set()
    if not work.sends_pictures:
        felt -= {"codec", "cipher", "mask"}
    return felt if work.paints else felt - {"recoverer"}


def _uses(scheme: str, channel: str, work: Work, policy: KeyPolicy) -> list[Use]:
    key = listing(scheme).needs.key
    data = Use(channel, sends=True, overhears=work.overhears)
    keys = Use(
        key_channel(channel), probes=key == "raw", agrees=key == "agreed" and policy.probes, overhears=work.overhears
    )
    return [data] if key == "none" else [data, keys]


def idle_scene_flags(flags: Any, schemes: Sequence[str], channels: Sequence[str], work: Work) -> list[str]:
    """Those of a scene command's `flags` that differ from their defaults, and that no scheme feels on any channel."""
    defaults = {name: getattr(Choices, name) for name in _BLOCK_FLAGS}
    defaults |= {
        "guard_wavelengths": DEFAULT_GUARD_WAVELENGTHS,
        "eve_snr_db": None,
        **vars(Constraints()),
        **vars(KeyPolicy()),
    }
    given = vars(flags) | vars(flags.constraints) | vars(flags.key_policy)
    felt = {name for scheme in schemes for name in _felt_flags(flags, scheme, work)}
    uses = [use for scheme in schemes for channel in channels for use in _uses(scheme, channel, work, flags.key_policy)]
    unused = [name for name, usual in defaults.items() if given[name] != usual and name not in felt]
    return unused + idle_settings(flags.radio, uses)


def refuse_idle(idle: Collection[str], command: str, flags: Mapping[str, Any]) -> None:
    """Raise if any of the command's `flags` is `idle`. One that only a scenario has set is no fault of the user's."""
    preset = SCENARIOS[flags["scenario"]].changes() if flags.get("scenario") else {}
    if idle := [name for name in idle if name not in preset or preset[name] != getattr(flags["radio"], name)]:
        names = ", ".join(f"--{name.replace('_', '-')}" for name in idle)
        chosen = {name: flags[name] for name in ("scheme", "channel") if name in flags}
        given = "".join(f" --{name} {one if isinstance(one, str) else ' '.join(one)}" for name, one in chosen.items())
        raise ValueError(f"{names} would have no effect on `{command}{given}` with the other settings as they are")
