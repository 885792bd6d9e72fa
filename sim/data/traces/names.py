"""What the name of an array or a file says about whose readings it holds."""

import re
from pathlib import Path

import numpy as np

from keygen.measured.innovations import FEWEST_PROBES
from sim.data.traces.keys import is_key
from sim.data.traces.log import Log, leaf

USUAL_NAMES = (("device", "server"), ("alice", "bob"))
_EVE = r"(eve|eavesdrop[a-z]*|attacker|adversary|mallory)"
_READING = r"(rssi?|csi|dbm?|log|data|trace|up(link)?|down(link)?|\d+)"
_PLAINLY_EVES = re.compile(rf"({_READING}_?)*{_EVE}(_?{_READING})*")
_NAMES_EVE = re.compile(rf"(.*_)?{_PLAINLY_EVES.pattern}(_.*)?")
_ABOUT_HER = re.compile(r"(.*_)?(pos(ition)?|loc(ation)?|dist(ance)?|[xyz]|lat(itude)?|lon(gitude)?|speed)(_.*)?")
_QUALITY = re.compile(r"(.*_)?(snr|lqi|noise)(_.*)?")


def names_party(name: str, party: str) -> bool:
    """Whether the name is the party's with a word for readings, as `alice_rssi` and `rssiAlice` are."""
    return bool(re.fullmatch(rf"((rssi?|csi)_?)?{party}(_?(rssi?|csi))?(_dbm?)?", leaf(name)))


def names_eve(name: str) -> bool:
    """Whether Eve is mentioned in the name."""
    return bool(_NAMES_EVE.fullmatch(leaf(name)))


def is_eves_file(path: Path) -> bool:
    """Whether the file is named after Eve. `eve_near_bob` is, and `bob_with_eve` is not."""
    words = leaf(path.stem.replace(".", "_")).split("_")
    return names_eve(words[0]) or (any(map(names_eve, words)) and not set(words) & set(np.ravel(USUAL_NAMES)))


def _holds_readings(log: Log, name: str, others: int) -> bool:
    """Whether an array that mentions Eve holds her readings, and not a fact about her such as her place."""
    if re.fullmatch(_EVE, leaf(name)):
        return True
    if name in log.texts or _ABOUT_HER.fullmatch(leaf(name)):
        return False
    values = log.arrays[name]()
    if not np.issubdtype(values.dtype, np.number):
        return False
    known = values[np.isfinite(values)]
    fewest = FEWEST_PROBES if _PLAINLY_EVES.fullmatch(leaf(name)) else max(FEWEST_PROBES, max(values.size, others) / 2)
    return known.size >= fewest and bool((known != known[0]).any())


def eves_readings(log: Log, others: int) -> list[str]:
    """The names of Eve's readings, beside a party's that number `others`. Her SNR counts only if she has no other."""
    names = [name for name in log.arrays if names_eve(name) and not is_key(name) and name not in log.members]
    names = [name for name in names if _holds_readings(log, name, others)]
    return [name for name in names if not _QUALITY.fullmatch(leaf(name))] or names
