import copy
import hashlib
import hmac
import pickle
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keygen import ExchangeHalf, Opening, Session
from keygen.session import Chain

DEVICE, SERVER = ExchangeHalf(b"d" * 32), ExchangeHalf(b"s" * 32)
SECRET, CHANNEL_KEY = DEVICE.secret(SERVER.public), bytes(range(16))
BOTH = Opening(0, (DEVICE.public, SERVER.public), True, b"offer and answer")


def keys(session, count=3):
    return [session.chain.next_frame() for _ in range(count)]


def test_the_exchange_gives_the_vector_of_rfc_7748():
    alice = ExchangeHalf(bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"))
    bob = ExchangeHalf(bytes.fromhex("5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb"))
    assert alice.secret(bob.public).hex() == "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"


def test_the_first_key_follows_from_hkdf_as_rfc_5869_defines_it():
    extracted = hmac.digest(bytes(32), SECRET + CHANNEL_KEY, "sha256")
    info = b"semveil session 1 device 0 layers exchange+channel for ''\n" + DEVICE.public + SERVER.public
    key = hmac.digest(extracted, info + hashlib.sha256(b"offer and answer").digest() + b"\x01", "sha256")
    for step in (b"start", b"frame"):
        key = hmac.digest(key, b"semveil session 1 " + step, "sha256")
    assert keys(Session(BOTH, SECRET, CHANNEL_KEY), 1) == [key]


def test_both_ends_confirm_and_a_confirmation_cannot_be_reflected():
    device, server = Session(BOTH, SECRET, CHANNEL_KEY), Session(BOTH, SERVER.secret(DEVICE.public), CHANNEL_KEY)
    assert server.accepts("device", device.confirmation("device"))
    assert not server.accepts("device", server.confirmation("server"))
    assert keys(device) == keys(server)


@pytest.mark.parametrize(("opening", "secret", "channel_key"), [
    (BOTH, SECRET, bytes(16)),
    (BOTH, bytes(32), CHANNEL_KEY),
    (replace(BOTH, has_channel_key=False), SECRET, None),
    (replace(BOTH, public_keys=None), None, CHANNEL_KEY),
    (replace(BOTH, sender=1), SECRET, CHANNEL_KEY),
    (replace(BOTH, public_keys=BOTH.public_keys[::-1]), SECRET, CHANNEL_KEY),
    (replace(BOTH, agreement=b"another offer"), SECRET, CHANNEL_KEY),
])  # fmt: skip
def test_one_layer_alone_or_another_opening_opens_nothing(opening, secret, channel_key):
    true, other = Session(BOTH, SECRET, CHANNEL_KEY), Session(opening, secret, channel_key)
    assert not other.accepts("server", true.confirmation("server"))
    assert not set(keys(true)) & set(keys(other))


@given(stolen_at=st.integers(0, 9))
def test_a_frames_key_opens_no_other_and_a_state_only_later_ones(stolen_at):
    session = Session(BOTH, SECRET, CHANNEL_KEY)
    earlier = keys(session, stolen_at)
    (state,) = vars(session.chain).values()
    later = keys(session, 10)
    assert len({*earlier, *later}) == stolen_at + 10
    stolen = Chain(state)
    assert [stolen.next_frame() for _ in range(10)] == later
    for secret in (*earlier, *later):
        guessed = Chain(secret)
        assert not {guessed.next_frame() for _ in range(20)} & {*earlier, *later}
    assert not set(vars(session).values()) & {state, *earlier, *later}


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.deepcopy])
def test_a_session_cannot_be_stored(duplicate):
    with pytest.raises(TypeError, match="repeat"):
        duplicate(Session(BOTH, SECRET, CHANNEL_KEY))


@pytest.mark.parametrize(
    ("secret", "channel_key"), [(SECRET, None), (None, CHANNEL_KEY), (SECRET + b"x", CHANNEL_KEY[1:])]
)
def test_each_layer_takes_a_secret_of_one_length(secret, channel_key):
    with pytest.raises(ValueError, match="secret bytes"):
        Session(BOTH, secret, channel_key)
