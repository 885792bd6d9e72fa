"""What goes into the record of a run or a scene. Nothing heavy is imported here."""

import hashlib
import json
from pathlib import Path
from typing import Any

STAGES = ("1_original", "2_mask", "3_sent", "4_received", "5_painted_area", "6_restored", "7_eve")  # Of a sent picture.


def plain(value: Any) -> Any:
    """`value` in the types that strict JSON has, so infinity becomes the text "inf"."""
    return json.loads(json.dumps(value, default=str), parse_constant=lambda name: str(float(name)))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
