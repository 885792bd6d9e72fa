"""python card_parser.py CARD LOG RESULT.npz MOST_READINGS: a card's log, as csiread parses it. It fails on any other.

It reads one packet more than `MOST_READINGS` allow, and no further. It imports nothing of semveil, so as to start fast.
"""

import sys
from typing import Any

import csiread
import numpy as np

_NEXMON_CHIPS = {
    0x0001: "4339",
    0x0065: "43455c0",
    0xA6DC: "43455c0",
    0x0003: "4358",
    0xDEAD: "4358",
    0x006A: "4366c0",
    0xE834: "4366c0",
}
_NEXMON_HEADER_BYTES = 60


def _commonest(values: np.ndarray) -> Any:
    kinds, counts = np.unique(values, return_counts=True, axis=0)
    return kinds[counts.argmax()]


def _antennas(csi: np.ndarray) -> dict[str, np.ndarray]:
    """From [packets, subcarriers, receivers, transmitters], each pair of antennas that was ever measured."""
    pairs = {f"csi_rx{rx}_tx{tx}": csi[:, :, rx, tx].astype(np.complex64) for rx, tx in np.argwhere(csi.any((0, 1)))}
    return {"csi": next(iter(pairs.values())), **pairs}


def _intel(path: str, most_readings: int) -> dict[str, np.ndarray]:
    most = most_readings // 30 + 1
    log = csiread.Intel(path, 3, 3, if_report=False, bufsize=most + 1)
    log.seek(path, 0, most)
    time_s = np.unwrap(log.timestamp_low.astype(np.float64), period=2**32) / 1e6
    # A packet of several streams is spread over the transmit antennas, which this undoes.
    return {**_antennas(log.get_scaled_csi_sm()), "rssi": log.get_total_rss(), "time": time_s}


def _atheros(path: str, most_readings: int, endian: str) -> dict[str, np.ndarray]:
    most = most_readings // 56 + 1
    log = csiread.Atheros(path, 3, 3, tones=114, if_report=False, bufsize=most + 1)
    log.seek(path, 0, most, endian)
    if not log.count:  # Some versions of the tool write a byte for the byte order first.
        log.seek(path, 1, most, endian)
    tones = _commonest(log.num_tones[log.csi_len > 0])
    if tones not in (56, 114):
        raise ValueError("not an Atheros log")
    csi = log.csi[:, :tones] * (log.num_tones == tones)[:, None, None, None]
    return {**_antennas(csi), "rssi": log.rssi, "time": log.timestamp / 1e6}


def _nexmon(path: str, most_readings: int) -> dict[str, np.ndarray]:
    start = csiread.Nexmon(path, "4339", 20, if_report=False, bufsize=101)
    start.seek(path, 24, 100)
    width_mhz = round((_commonest(start.caplen) - _NEXMON_HEADER_BYTES) / 256) * 20
    subcarriers = csiread.scidx(width_mhz, 1, "ac")
    log = csiread.Nexmon(path, _NEXMON_CHIPS[_commonest(start.chip_version)], width_mhz, if_report=False)
    log.read()
    source = np.c_[log.src_addr, log.core, log.spatial, log.caplen]
    kept = np.flatnonzero((source == _commonest(source)).all(1))[: most_readings // len(subcarriers) + 1]
    time_s = log.sec + log.usec / (1e9 if log.nano else 1e6)
    return {"csi": log.csi[kept][:, subcarriers], "seq": log.seq[kept], "time": time_s[kept]}


def _fields(card: str, path: str, most_readings: int) -> dict[str, Any]:
    if card == "intel":
        return _intel(path, most_readings)
    if card == "nexmon":
        return _nexmon(path, most_readings)
    return _atheros(path, most_readings, "big" if card.endswith("big-endian") else "little")


if __name__ == "__main__":
    np.savez(sys.argv[3], **_fields(sys.argv[1], sys.argv[2], int(sys.argv[4])))
