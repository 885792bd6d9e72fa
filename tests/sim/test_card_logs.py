"""Logs are written here byte by byte, as the cards' tools lay them out."""

import struct

import numpy as np
import pytest

from sim.data.traces.files import open_log

RNG = np.random.default_rng(0)


def gains(subcarriers):
    return RNG.integers(-100, 100, (20, subcarriers, 2))


def packed(fields):
    """(value, bits) pairs as a stream of bits, lowest first."""
    bits = [value >> place & 1 for value, width in fields for place in range(width)]
    return np.packbits(bits, bitorder="little").tobytes()


def intel(parts):
    for index, packet in enumerate(parts):
        payload = packed([field for real, imag in packet for field in ((0, 3), (real, 8), (imag, 8))])
        header = struct.pack("<IHHBBBBBbBBHH", 1000 * index, index, 0, 1, 1, 40, 0, 0, -90, 30, 0, len(payload), 0)
        yield struct.pack(">HB", 1 + len(header + payload), 0xBB) + header + payload


def atheros(parts, order):
    for index, packet in enumerate(parts):
        payload = packed([(value, 10) for real, imag in packet for value in (imag, real)])
        header = struct.pack(f"{order}QHH11BH", 1000 * index, len(payload), 2437, 0, 0, 0, 0, 56, 1, 1, 40, 40, 0, 0, 0)
        yield struct.pack(f"{order}H", len(header + payload)) + header + payload


def nexmon(parts):
    yield struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    for index, packet in enumerate(parts):
        frame = bytes(6) + b"NEXMON" + bytes(30) + struct.pack("<I6sHHHH", 0x11111111, b"abcdef", index, 0, 0, 0x65)
        frame += packet.astype("<i2").tobytes()
        yield struct.pack("<IIII", index, 0, len(frame), len(frame)) + frame


@pytest.mark.parametrize(
    ("name", "subcarriers", "write", "kept"),
    [
        ("intel.dat", 30, intel, slice(None)),
        ("atheros.dat", 56, lambda parts: atheros(parts, "<"), slice(None)),
        ("atheros", 56, lambda parts: [b"\xff", *atheros(parts, ">")], slice(None)),
        ("nexmon.pcap", 64, nexmon, np.setdiff1d(range(-28, 29), [-21, -7, 0, 7, 21])),
    ],
)
def test_a_cards_log_gives_its_gains_up_to_a_scale(tmp_path, name, subcarriers, write, kept):
    parts = gains(subcarriers)
    (tmp_path / name).write_bytes(b"".join(write(parts)))
    ratio = open_log(tmp_path / name, ()).read("csi") / (parts @ [1, 1j])[:, kept]
    np.testing.assert_allclose(ratio / ratio[:, :1], 1, rtol=1e-5)


@pytest.mark.parametrize("name", ["junk.dat", "junk.pcap"])
def test_a_damaged_log_is_refused_in_one_line(tmp_path, name):
    (tmp_path / name).write_bytes(RNG.bytes(100_000))
    with pytest.raises(ValueError, match="cannot read"):
        open_log(tmp_path / name, ())
