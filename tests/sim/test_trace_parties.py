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
