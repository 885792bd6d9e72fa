"""A session: an ephemeral X25519 exchange mixed with a channel key, and a chain that gives each frame its key.

Neither layer authenticates. The exchange holds against any passive Eve who cannot break X25519, and the channel key
against one who can, within its ledger's assumptions.
"""

import hashlib
import hmac
from dataclasses import dataclass
from typing import Literal, NoReturn

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

VERSION = 1
PUBLIC_KEY_BYTES = 32
CHANNEL_KEY_BYTES = 16
CONFIRMATION_BYTES = 16
_SECRET_BYTES = 32

End = Literal["device", "server"]


class ExchangeHalf:
    """One end of one X25519 exchange, from 32 private bytes. `public` is what it sends.

    >>> device, server = ExchangeHalf(b"d" * 32), ExchangeHalf(b"s" * 32)
    >>> device.secret(server.public) == server.secret(device.public)
    True
    """

    def __init__(self, private: bytes) -> None:
        self._private = X25519PrivateKey.from_private_bytes(private)
        self.public = self._private.public_key().public_bytes_raw()

    def secret(self, others_public: bytes) -> bytes:
        """The 32 bytes that both ends arrive at."""
        return self._private.exchange(X25519PublicKey.from_public_bytes(others_public))


@dataclass(frozen=True)
class Opening:
    """All that is public of a session's start. Every key of the session depends on all of it."""

    sender: int
    """The device's number."""
    public_keys: tuple[bytes, bytes] | None
    """The device's and the server's, or None if there is no exchange."""
    has_channel_key: bool
    agreement: bytes = b""
    """Every offer and answer of the channel key's agreement, failed ones included."""
    scheme: str = ""
    """What the session is for. Two schemes that are compared on one draw of the radio then share no key."""

    @property
    def layers(self) -> tuple[str, ...]:
        """Which of `exchange` and `channel` the session rests on."""
        used = {"exchange": self.public_keys is not None, "channel": self.has_channel_key}
        return tuple(name for name in used if used[name])

    def binding(self) -> bytes:
        """These facts as bytes, for the key derivation."""
        layers = "+".join(self.layers)
        label = f"semveil session {VERSION} device {self.sender} layers {layers} for {self.scheme!r}\n".encode()
        return label + b"".join(self.public_keys or ()) + hashlib.sha256(self.agreement).digest()


def _expanded(key: bytes, label: str) -> bytes:
    return hmac.digest(key, f"semveil session {VERSION} {label}".encode(), "sha256")


class Chain:
    """Gives the keys of successive frames. Each step erases the last state, so a state opens only later frames.

    It cannot be saved or copied, since it would then give one key twice.
    """

    def __init__(self, state: bytes) -> None:
        self._state = state

    def next_frame(self) -> bytes:
        """The 32-byte key of the next frame. Call it for a lost frame too."""
        key = _expanded(self._state, "frame")
        self._state = _expanded(self._state, "chain")
        return key

    def __reduce__(self) -> NoReturn:
        raise TypeError("a copied chain would repeat its keys")


class Session:
    """One end's view of a session. Use its `chain` only once the other end's confirmation has been accepted.

    The secret of a layer that the `opening` does not use must be None.
    """

    def __init__(self, opening: Opening, exchange_secret: bytes | None, channel_key: bytes | None) -> None:
        material = b""
        for layer, secret, length in (
            ("exchange", exchange_secret, _SECRET_BYTES),
            ("channel", channel_key, CHANNEL_KEY_BYTES),
        ):
            if (None if secret is None else len(secret)) != (length if layer in opening.layers else None):
                raise ValueError(
                    f"give {length} secret bytes for the {layer} layer if the session uses it, or else None"
                )
            material += secret or bytes(length)
        if not opening.layers:
            raise ValueError("a session needs an exchange, a channel key or both")
        root = HKDF(hashes.SHA256(), _SECRET_BYTES, None, opening.binding()).derive(material)
        self._confirming = _expanded(root, "confirmation")
        self.chain = Chain(_expanded(root, "start"))

    def confirmation(self, end: End) -> bytes:
        """What `end` sends to show that it holds the session's key."""
        return _expanded(self._confirming, end)[:CONFIRMATION_BYTES]

    def accepts(self, end: End, confirmation: bytes) -> bool:
        """Whether this is the confirmation of `end`."""
        return hmac.compare_digest(self.confirmation(end), confirmation)
