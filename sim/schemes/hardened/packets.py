"""The report and the feedback: of fixed length, sealed, and sent through the modem."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from channels.modem import demodulate, modulate
from keygen.keyring import Keyring
from keygen.sealing import Sealer
from models.descriptor import DESCRIPTOR_BYTES

CAPTION_BYTES = 64
CLEAR_WORD = b"\x00"
PROTECT_WORD = b"\xff"


@dataclass(frozen=True)
class Report:
    """What a device says of one picture. A descriptor of zeros means that it found no object.

    >>> report = Report.unpack(Report("a red mug", bytes(DESCRIPTOR_BYTES)).pack())
    >>> report.caption, report.found
    ('a red mug', False)
    """

    caption: str
    descriptor: bytes

    @property
    def found(self) -> bool:
        """Whether the device found an object."""
        return any(self.descriptor)

    def pack(self) -> bytes:
        """The caption as UTF-8, cut or padded to `CAPTION_BYTES`, and then the descriptor."""
        return self.caption.encode()[:CAPTION_BYTES].ljust(CAPTION_BYTES, b"\0") + self.descriptor

    @classmethod
    def unpack(cls, content: bytes) -> "Report":
        """The inverse of `pack`. A character that the length limit cut in two is dropped."""
        caption = content[:CAPTION_BYTES].rstrip(b"\0").decode(errors="ignore")
        return cls(caption, content[CAPTION_BYTES : CAPTION_BYTES + DESCRIPTOR_BYTES])


NO_REPORT = Report("", bytes(DESCRIPTOR_BYTES))


def send_sealed(contents: Sequence[bytes], rings: Sequence[Keyring], purpose: str, sealer: Sealer) -> torch.Tensor:
    """The complex symbols [scenes, n] of each scene's content, sealed under its keyring's next subkey."""
    return modulate([sealer.seal(content, ring.next(purpose)) for content, ring in zip(contents, rings, strict=True)])


def open_sealed(heard: Reception, rings: Sequence[Keyring], purpose: str, sealer: Sealer) -> list[bytes | None]:
    """Each content, or None where it did not arrive whole."""
    return [sealer.open(packet, ring.next(purpose)) for packet, ring in zip(demodulate(heard), rings, strict=True)]
