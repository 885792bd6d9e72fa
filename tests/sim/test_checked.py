import hashlib

import pytest
import torch
from doubles import semveil

from channels import Reception
from keygen import Rotation
from sim import Entrant, Toolkit
from sim.blocks.checked import CheckedCipher, CheckedCodec, CheckedRecoverer
from sim.blocks.perception import CachedCaptioner, CachedSegmenter

IMAGES, SYMBOLS = torch.zeros(2, 3, 16, 16), torch.ones(2, 8, dtype=torch.complex64)


class Faulty:
    """Gives one answer to every question."""

    def __init__(self, answer):
        self.answer = answer

    def encode(self, *arguments):
        return self.answer

    decode = encrypt = decrypt = recover = caption = segment = encode


@pytest.mark.parametrize(("answer", "call", "cause"), [
    (3 * SYMBOLS, lambda block: CheckedCodec(block).encode(IMAGES), "mean power at 1, but one has 9"),
    (SYMBOLS.real, lambda block: CheckedCodec(block).encode(IMAGES), r"complex torch tensor \[2, n\]"),
    (IMAGES / 0, lambda block: CheckedCodec(block).decode(SYMBOLS, None, (16, 16)), "NaN"),
    (SYMBOLS, lambda block: CheckedCipher(block), r"not complex \[2, 8\]"),
    (IMAGES[0], lambda block: CheckedRecoverer(block).recover(IMAGES, *[None] * 4), r"\[2, 3, 16, 16\]"),
    ("a", lambda block: CachedCaptioner(block).caption(IMAGES), "one string for each image"),
    (IMAGES[:1, 0].numpy() > 0, lambda block: CachedSegmenter(block).masks(IMAGES), "not ndarray"),
])  # fmt: skip
def test_a_block_that_breaks_its_protocol_is_named(answer, call, cause):
    with pytest.raises(ValueError, match=f"Faulty.*{cause}"):
        call(Faulty(answer))


def test_an_error_in_a_users_block_says_where_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "buggy.py").write_text(
        "class Codec:\n    def encode(self, images):\n        int('x')\n    decode = encode\n"
    )
    semveil("render", "--identities", "1", "--views", "1", "--size", "32", "--out", "one")
    with pytest.raises(SystemExit, match=r"invalid literal.*buggy.py, line 3"):
        semveil("jscc", "--codec", "buggy:Codec", "--data", "one")


class Empty:
    pass


class Bare(Rotation):
    def decrypt(self, heard, keys):
        return heard.symbols


def test_a_cipher_must_decrypt_to_a_reception():
    with pytest.raises(ValueError, match=r"Bare\.decrypt.*Reception"):
        CheckedCipher(Bare()).decrypt(Reception(SYMBOLS, None), [])


@pytest.mark.parametrize("role", ["captioner", "segmenter", "recoverer", "codec", "cipher", "quantizer"])
def test_a_class_given_in_python_meets_the_check_of_its_flag(role):
    with pytest.raises(ValueError, match="Empty is not a"):
        Toolkit(**{role: Empty})


def test_an_attack_given_in_python_does_too():
    with pytest.raises(ValueError, match="no method learn, guess"):
        Entrant(Empty)


class Padded:
    """Sends a quarter of its symbols at power 4, which is 1 on average."""

    def encode(self, images):
        return torch.nn.functional.pad(torch.full((len(images), 256), 2 + 0j), (0, 768))


class Quiet:
    def encode(self, images):
        return torch.full((len(images), 256), 0.5 + 0j)


@pytest.mark.parametrize(("codec", "cause"), [(Padded, "pads 75% of a message"), (Quiet, "one has 0.25")])
def test_a_codec_must_spread_unit_power_over_its_message(codec, cause):
    with pytest.raises(ValueError, match=cause):
        CheckedCodec(codec()).encode(IMAGES)


@pytest.mark.parametrize(("shorten", "cause"), [
    (lambda key: key[:2] + bytes(30), "ignores 240 of"),
    (lambda key: key[:31] + bytes(1), "ignores 8 of"),
    (lambda key: hashlib.sha256(key).digest()[:2] + bytes(30), "short part|ignores"),
])  # fmt: skip
def test_a_cipher_must_use_all_of_its_key(shorten, cause):
    class Short(Rotation):
        def encrypt(self, symbols, keys):
            return super().encrypt(symbols, list(map(shorten, keys)))

    with pytest.raises(ValueError, match=cause):
        CheckedCipher(Short())
