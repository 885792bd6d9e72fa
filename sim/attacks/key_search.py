"""An attack that tries every key of a picture's cipher, where the cipher has few that differ."""

import hashlib
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import torch
import torch.nn.functional as F

from channels.seeds import numpy_stream
from keygen.ciphers import Cipher
from models.masking import cut_out
from sim.attacks.classifiers import Classifier
from sim.attacks.knowledge import Knowledge
from sim.data.database import views_in
from sim.protocol.intercept import Eavesdropper, Intercept

_KEY_BYTES = 32
_BATCH_KEYS = 2048
_MOST_DRAWS = 2**18
_MOST_KEYS = 2**16
_COVERED = 0.9  # The search for keys ends once this share of a batch repeats earlier ones.
_COMPARED_SYMBOLS = 1024
_DIRECTIONS = 4
_MOST_PHOTOS = 90


@runtime_checkable
class KnowsCipher(Protocol):
    """An Eve who holds the device's image encoder and cipher."""

    cipher: Cipher
    encode_image: Callable[[torch.Tensor], torch.Tensor]


def _distinct_keys(cipher: Cipher, message: torch.Tensor) -> list[bytes]:
    """Random keys that each encrypt `message` [n] in another way.

    Random keys find a short key however the cipher derives it. If a first batch holds no two that act alike, the
    keys are too many to try, and that batch is all that she keeps.
    """
    rng = numpy_stream(0, "key search")
    found: dict[bytes, bytes] = {}
    for drawn in range(_BATCH_KEYS, _MOST_DRAWS + 1, _BATCH_KEYS):
        known = len(found)
        keys = [rng.bytes(_KEY_BYTES) for _ in range(_BATCH_KEYS)]
        encrypted = cipher.encrypt(message.repeat(len(keys), 1), keys).cpu().resolve_conj().numpy()
        found |= {hashlib.sha256(row.tobytes()).digest(): key for key, row in zip(keys, encrypted, strict=True)}
        if len(found) == drawn or len(found) >= _MOST_KEYS or len(found) - known < (1 - _COVERED) * len(keys):
            break
    return list(found.values())


def _compared(symbols: torch.Tensor) -> torch.Tensor:
    """The real and imaginary parts of the start of each message."""
    return torch.view_as_real(symbols[:, :_COMPARED_SYMBOLS].cpu().resolve_conj()).flatten(1)


def _usual_codes(eve: KnowsCipher, knowledge: Knowledge) -> torch.Tensor:
    """The principal directions [directions, n] of the codes of her photos, whole and cut, at unit power."""
    example = knowledge.practice[0][0]
    codes = []
    for view in views_in(knowledge.gallery)[:_MOST_PHOTOS]:
        both = torch.cat([view.image[None], cut_out(view.image[None], view.mask[None])])
        both = F.interpolate(both, example.size, mode="area").to(example.heard["picture"].symbols.device)
        codes.append(torch.view_as_real(eve.encode_image(both)).flatten(1).cpu())
    directions = torch.linalg.svd(torch.cat(codes), full_matrices=False).Vh[:_DIRECTIONS]
    return torch.view_as_complex(directions.unflatten(1, (-1, 2)).contiguous()) * (directions.shape[1] / 2) ** 0.5


class KeySearch:
    """Take the key under which most of a message's energy lies where pictures' codes do, and classify the result."""

    def learn(self, knowledge: Knowledge) -> None:
        """Collect keys that differ in effect, and train the classifier on what the best of them decrypts."""
        self._keys: list[bytes] = []
        if isinstance(eve := knowledge.eve, KnowsCipher):
            directions = _usual_codes(eve, knowledge)
            self._cipher = eve.cipher
            self._keys = _distinct_keys(eve.cipher, directions[0])
            batches = (self._keys[start : start + _BATCH_KEYS] for start in range(0, len(self._keys), _BATCH_KEYS))
            self._encrypted = [torch.stack([self._under(keys, one) for one in directions]) for keys in batches]
        self._classifier = Classifier(self._decrypted)
        self._classifier.learn(knowledge)

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Log-likelihoods [scenes, candidates] of each picture under its likeliest key."""
        return self._classifier.guess(intercept)

    def _under(self, keys: list[bytes], direction: torch.Tensor) -> torch.Tensor:
        return _compared(self._cipher.encrypt(direction.repeat(len(keys), 1), keys)).half()

    def _decrypted(self, intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
        if not self._keys:
            return [torch.zeros(len(intercept), 1)]
        heard = intercept.heard["picture"]
        energies = torch.cat([(part.float() @ _compared(heard.symbols).T).square().sum(0) for part in self._encrypted])
        keys = [self._keys[index] for index in energies.argmax(0).tolist()]
        return [torch.view_as_real(self._cipher.decrypt(heard, keys).symbols)]
