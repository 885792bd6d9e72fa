"""Our schemes by name, and what each needs. Nothing heavy is imported here."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a scheme uses. A flag for anything that no chosen scheme uses is refused."""

    key: Literal["none", "raw", "agreed"] = "agreed"
    flags: frozenset[str] = frozenset({"captioner", "codec", "cipher", "mask", "recoverer"})


SCHEMES = {
    "hardened": Needs(),
    "hardened_box": Needs(flags=frozenset({"captioner", "codec", "cipher", "recoverer"})),
    "paper": Needs(
        key="raw", flags=frozenset({"captioner", "codec", "recoverer", "recovery_model", "min_text_snr_db"})
    ),
    "deepjscc": Needs(key="none", flags=frozenset({"codec"})),
    "encrypted": Needs(flags=frozenset({"codec", "cipher"})),
}
