"""Authenticated encryption of short packets, each under a subkey of its own."""

from typing import Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

TAG_BYTES = 16
_NONCE = bytes(12)  # A subkey seals one packet, so its only nonce is never used again.


class Sealer(Protocol):
    """A sealed packet is `TAG_BYTES` longer than its content."""

    def seal(self, content: bytes, subkey: bytes) -> bytes: ...

    def open(self, packet: bytes, subkey: bytes) -> bytes | None:
        """The content, or None if the packet is damaged, stale or under another key."""


class Aead:
    """ChaCha20-Poly1305."""

    def seal(self, content: bytes, subkey: bytes) -> bytes:
        return ChaCha20Poly1305(subkey).encrypt(_NONCE, content, None)

    def open(self, packet: bytes, subkey: bytes) -> bytes | None:
        try:
            return ChaCha20Poly1305(subkey).decrypt(_NONCE, packet, None)
        except InvalidTag:
            return None
