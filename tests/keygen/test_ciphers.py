import copy
import hmac
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from channels import Reception
from channels.seeds import torch_stream
from keygen import Keyring, Rotation, keystream
from keygen.sealing import TAG_BYTES, Aead

KEYS = st.binary(min_size=32, max_size=32)


def keys(count):
    ring = Keyring(bytes(16))
    return [ring.next("test") for _ in range(count)]


def test_the_keystream_is_chacha20():
    assert keystream([bytes(32)], 2).tolist() == [[0xADE0B876, 0x903DF1A0]]  # RFC 8439, appendix A.1.


def test_a_subkey_is_hkdf_of_its_device_frame_and_purpose():
    ring, master = Keyring(b"m" * 16, device=2), hmac.digest(bytes(32), b"m" * 16, "sha256")
    ring.next("picture")
    assert ring.next("picture") == hmac.digest(master, b"semveil 1 device 2 frame 1 picture\x01", "sha256")


@given(purposes=st.lists(st.sampled_from(["report", "feedback", "picture"]), max_size=40))
def test_no_subkey_comes_twice(purposes):
    rings = [Keyring(bytes(16), device) for device in range(2)]
    assert len({ring.next(purpose) for purpose in purposes for ring in rings}) == 2 * len(purposes)


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.copy, copy.deepcopy])
def test_a_keyring_cannot_be_saved_to_be_used_again(duplicate):
    with pytest.raises(TypeError, match="repeat"):
        duplicate(Keyring(bytes(16)))


@given(content=st.binary(max_size=40), key=KEYS, place=st.integers(0, 1000))
def test_a_sealed_packet_opens_only_whole_and_under_its_key(content, key, place):
    packet = Aead().seal(content, key)
    assert (len(packet), Aead().open(packet, key)) == (len(content) + TAG_BYTES, content)
    damaged = bytearray(packet)
    damaged[place // 8 % len(packet)] ^= 1 << place % 8
    assert Aead().open(bytes(damaged), key) is None
    assert Aead().open(packet, bytes([key[0] ^ 1]) + key[1:]) is None


@given(length=st.integers(1, 97), key=KEYS)
def test_the_rotation_is_unitary_and_decrypts(length, key):
    identity = torch.eye(length, dtype=torch.complex64)
    matrix = Rotation().encrypt(identity, [key] * length)
    torch.testing.assert_close(matrix @ matrix.mH, identity, atol=1e-5, rtol=0)
    heard = Rotation().decrypt(Reception(matrix, torch.zeros(length, length)), [key] * length)
    torch.testing.assert_close(heard.symbols, identity, atol=1e-5, rtol=0)


@pytest.mark.parametrize("filled", [1, 16, 256])
def test_any_message_comes_out_uniform_on_the_sphere(filled):
    """There a symbol's share of the energy is Beta(1, n - 1), and that of a block of k is Beta(k, n - k)."""
    message = torch.zeros(2000, 256, dtype=torch.complex64)
    message[:, :filled] = filled**-0.5
    energy = Rotation().encrypt(message, keys(2000)).abs().square()
    assert stats.kstest(energy[:, 0], stats.beta(1, 255).cdf).pvalue > 1e-3
    assert stats.kstest(energy[:, :16].sum(1), stats.beta(16, 240).cdf).pvalue > 1e-3


def test_a_fade_is_spread_evenly_and_reported():
    sent = torch.randn(300, 128, dtype=torch.complex64, generator=torch_stream(0))
    lost = (torch.arange(128) < 32).float().expand(300, -1)
    heard = Rotation().decrypt(Reception(Rotation().encrypt(sent, keys(300)) * (1 - lost), lost), keys(300))
    assert (heard.symbols - sent).abs().square().mean(0).tolist() == pytest.approx([0.25] * 128, abs=0.06)
    assert heard.error_variance.unique().tolist() == [0.25]
