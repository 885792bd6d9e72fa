import pytest
import torch
from doubles import semveil

from channels import Reception
from sim.checked import CheckedCipher, CheckedCodec, CheckedRecoverer
from sim.perception import CachedCaptioner, CachedSegmenter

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
    (SYMBOLS[:, 1:], lambda block: CheckedCipher(block).encrypt(SYMBOLS, []), r"not complex \[2, 7\]"),
    (SYMBOLS, lambda block: CheckedCipher(block).decrypt(Reception(SYMBOLS, None), []), "Reception"),
    (IMAGES[0], lambda block: CheckedRecoverer(block).recover(IMAGES, *[None] * 4), r"\[2, 3, 16, 16\]"),
    ("a", lambda block: CachedCaptioner(block, lasting=False).caption(IMAGES), "one string for each image"),
    (IMAGES[:1, 0].numpy() > 0, lambda block: CachedSegmenter(block, lasting=False).masks(IMAGES), "not ndarray"),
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
