from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sim.data.traces import read_logs

RNG = np.random.default_rng(0)
DEVICE, SERVER, EVE = (RNG.normal(-60, 6, 900) + RNG.normal(0, 0.5, (3, 900))).round()
ROWS = np.arange(900)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(name, rows=ROWS, **columns):
    pd.DataFrame(columns).iloc[rows].to_csv(name, index=False)
    return Path(name)


def assert_holds(reading, rows=ROWS):
    trace = reading.trace
    np.testing.assert_array_equal([trace.device, trace.server, trace.eve], [DEVICE[rows], SERVER[rows], EVE[rows]])


@pytest.mark.parametrize("names", [("rssi", "snr"), ("rssi_a", "rssi_b"), ("rssi1", "rssi2"), ("alice", "alice_rssi")])
def test_one_partys_columns_are_not_two_parties(names):
    path = table("own.csv", time=ROWS / 10, **dict(zip(names, (DEVICE, DEVICE + 95), strict=True)))
    with pytest.raises(ValueError, match=f"{names[1]}.*--columns"):
        read_logs([path])


@pytest.mark.parametrize(
    "fact",
    [
        {"eve_pos": [1.0, 2.0, 3.0]},
        {"eve_distance": 2.0},
        {"eve_calibration": RNG.random(50)},
        {"eve_x": RNG.random(900)},
        {"eve_channel": np.full(900, 11)},
        {"eve_mark": np.where(ROWS % 10, np.nan, ROWS % 7)},
        {"eve_snr": RNG.random(900)},
    ],
    ids=lambda fact: next(iter(fact)),
)
def test_a_fact_about_eve_is_named_and_is_not_her_reading(fact):
    np.savez("t.npz", device=DEVICE, server=SERVER, eve=EVE, **fact)
    reading = read_logs([Path("t.npz")])
    assert_holds(reading)
    assert f"Not used in t.npz: {next(iter(fact))}." in reading.notes[0]


@pytest.mark.parametrize("eve", ["eavesdropper", "EveRSSI", "rssiEve", "attacker_rssi", "eve_hallway", "eve_snr"])
@pytest.mark.parametrize("columns", [(), ("AliceRSSI", "BobRSSI")])
def test_eve_is_recognised(eve, columns):
    assert_holds(read_logs([table("t.csv", AliceRSSI=DEVICE, BobRSSI=SERVER, level=ROWS % 3, **{eve: EVE})], columns))


def test_an_unused_column_of_a_matrix_is_named():
    np.save("t.npy", np.c_[DEVICE, SERVER, EVE])
    assert "Not used in t.npy: matrix:2." in read_logs([Path("t.npy")], ["0", "1"]).notes[0]


def test_eves_file_is_not_taken_as_an_end():
    alice = table("alice.csv", rssi=DEVICE)
    bob = table("bob_with_eve.csv", rssi=SERVER)
    eve = table("EveLog.csv", rssi=EVE)
    assert_holds(read_logs([alice, bob, eve]))
    for paths in ([alice, eve, bob], [eve, alice, bob], [alice, eve]):
        with pytest.raises(ValueError, match="named as Eve's"):
            read_logs(paths, ["rssi"])


@pytest.mark.parametrize("decoy", ["node_id", "idx"])
def test_eve_is_not_paired_by_a_constant_or_a_row_number(decoy):
    heard = ROWS[ROWS % 17 > 0]
    decoys = {"node_id": (1, 1), "idx": (ROWS, heard.searchsorted(ROWS))}[decoy]
    paths = [table(f"{name}.csv", **{decoy: decoys[0]}, seq=ROWS, rssi=x) for name, x in (("a", DEVICE), ("b", SERVER))]
    assert_holds(read_logs([*paths, table("e.csv", heard, **{decoy: decoys[1]}, seq=ROWS, rssi=EVE)]), heard)


@pytest.mark.parametrize("late", ["a", "b", "e"])
@pytest.mark.parametrize("align", [(), ("seq",)])
def test_a_log_that_starts_a_wrap_later_is_paired(late, align):
    logs = {"a": DEVICE, "b": SERVER, "e": EVE}
    paths = [table(f"{name}.csv", ROWS[300 * (name == late) :], seq=ROWS % 256, rssi=logs[name]) for name in logs]
    assert_holds(read_logs(paths, align=align), ROWS[300:])


def test_a_wrap_that_nothing_settles_is_named():
    paths = [table("a.csv", seq=ROWS % 256, rssi=DEVICE), table("b.csv", seq=ROWS % 256, rssi=SERVER[::-1])]
    assert "wraps at 256" in read_logs(paths).notes[-1]


@pytest.mark.parametrize("name", ["t.log", "t.dat"])
def test_utf16_text_reads_under_any_suffix(name):
    pd.DataFrame({"device": DEVICE, "server": SERVER, "eve": EVE}).to_csv(name, index=False, encoding="utf-16")
    assert_holds(read_logs([Path(name)]))
