"""A user's classes, by the role that each fills. Flags and Python arguments pass the same check."""

from collections.abc import Mapping
from pkgutil import resolve_name

from channels.plugins import is_class_name, load_class, require_protocol
from sim.choices import Choices

_PROTOCOLS = {
    "captioner": "models.captioner:Captioner",
    "segmenter": "models.masking:Segmenter",
    "recoverer": "models.recovery:Recoverer",
    "codec": "models.jscc:ImageCodec",
    "cipher": "keygen.ciphers:Cipher",
    "quantizer": "keygen.quantizers:Quantizer",
}
_TAKE_MODELS = ("captioner", "segmenter", "recoverer")  # For these, a hub name or a folder will do as well.


def users_classes(choices: Choices, given: Mapping[str, type]) -> dict[str, type]:
    """The classes that are `given`, and those that `choices` names as module:Class."""
    if unknown := given.keys() - _PROTOCOLS:
        raise ValueError(f"there is no block {min(unknown)!r}: choose from {', '.join(_PROTOCOLS)}")
    classes = {role: require_protocol(kind, resolve_name(_PROTOCOLS[role])) for role, kind in given.items()}
    for role, protocol in _PROTOCOLS.items():
        if (spec := getattr(choices, role)) and (is_class_name(spec) or role not in _TAKE_MODELS):
            classes[role] = load_class(spec, resolve_name(protocol))
    return classes
