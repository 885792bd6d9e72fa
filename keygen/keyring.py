"""One agreed key, expanded into as many as are needed."""

from collections import Counter
from typing import NoReturn

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


class Keyring:
    """Hands out each HKDF subkey once. Both ends ask in the same order, once for each purpose in each frame.

    A keyring cannot be saved or copied, so its counters cannot go back. Each end makes just one from an agreed key.
    """

    def __init__(self, master: bytes, device: int = 0) -> None:
        if len(master) < 16:
            raise ValueError(f"a master key needs 128 bits, not {8 * len(master)}")
        self._master = master
        self._device = device
        self._frames = Counter[str]()

    def next(self, purpose: str) -> bytes:
        """32 bytes that belong to this device, purpose and frame."""
        label = f"semveil 1 device {self._device} frame {self._frames[purpose]} {purpose}"
        self._frames[purpose] += 1
        return HKDF(hashes.SHA256(), 32, None, label.encode()).derive(self._master)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a copied keyring would repeat its subkeys")
