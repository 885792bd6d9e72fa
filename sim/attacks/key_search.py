"""An attack that tries every key of a picture's cipher, where the cipher has few that differ."""

import hashlib
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import torch

from channels.seeds import numpy_stream
from keygen.ciphers import Cipher
from sim.attacks.classifiers import Classifier
from sim.attacks.knowledge import Knowledge
from sim.parties.intercept import Eavesdropper, Intercept

_KEY_BYTES = 32
_BATCH_KEYS = 2048
_MOST_DRAWS, _MOST_KEYS = 2**18, 2**16
_COVERED = 0.9  # The search for keys ends once this share of a batch repeats earlier ones.
_COMPARED_SYMBOLS = 1024


@runtime_checkable
class KnowsCipher(Protocol):
    """An Eve who holds the device's image encoder and cipher."""

    cipher: Cipher
    encode_image: Callable[[torch.Tensor], torch.Tensor]


def _distinct_keys(cipher: Cipher, message: torch.Tensor) -> tuple[list[bytes], torch.Tensor]:
    """Random keys that each encrypt `message` [n] in another way, and the start of each ciphertext.

    Random keys find a short key however the cipher derives it. If a first batch holds no two that act alike, the
    keys are too many to try, and that batch is all that she keeps.
    """
    rng = numpy_stream(0, "key search")
    found: dict[bytes, tuple[bytes, torch.Tensor]] = {}
    for drawn in range(_BATCH_KEYS, _MOST_DRAWS + 1, _BATCH_KEYS):
        known = len(found)
        keys = [rng.bytes(_KEY_BYTES) for _ in range(_BATCH_KEYS)]
        starts = cipher.encrypt(message.repeat(len(keys), 1), keys)[:, :_COMPARED_SYMBOLS].cpu().resolve_conj()
        for key, start in zip(keys, starts, strict=True):
            found.setdefault(hashlib.sha256(start.numpy().tobytes()).digest(), (key, start.clone()))
        if len(found) == drawn or len(found) >= _MOST_KEYS or len(found) - known < (1 - _COVERED) * len(keys):
            break
    return [key for key, _ in found.values()], torch.stack([start for _, start in found.values()])


class KeySearch:
    """Encrypt the gallery's mean picture code under each key, take the key that fits best, and classify the result."""

    def learn(self, knowledge: Knowledge) -> None:
        self._keys: list[bytes] = []
        if isinstance(eve := knowledge.eve, KnowsCipher):
            example = knowledge.practice[0][0]
            place = example.heard["picture"].symbols.device
            views = (entry.views[0].image[None].to(place) for entry in knowledge.gallery)
            codes = [
                eve.encode_image(torch.nn.functional.interpolate(view, example.size, mode="area")) for view in views
            ]
            mean = torch.cat(codes).mean(0)
            self._cipher = eve.cipher
            self._keys, self._expected = _distinct_keys(eve.cipher, mean / mean.abs().square().mean().sqrt())
        self._classifier = Classifier(self._decrypted)
        self._classifier.learn(knowledge)

    def guess(self, intercept: Intercept) -> torch.Tensor:
        return self._classifier.guess(intercept)

    def _decrypted(self, intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
        if not self._keys:
            return [torch.zeros(len(intercept), 1)]
        heard = intercept.heard["picture"]
        fits = (self._expected @ heard.symbols[:, :_COMPARED_SYMBOLS].cpu().mH).real
        keys = [self._keys[index] for index in fits.argmax(0).tolist()]
        return [torch.view_as_real(self._cipher.decrypt(heard, keys).symbols)]
