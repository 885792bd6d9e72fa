import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import key_rate, trace_keys
from keygen import sign_kdr
from sim.support.command import run_command

RNG = np.random.default_rng(0)
RSSI = (RNG.normal(-60, 6, 900) + RNG.normal(0, 0.5, (2, 900))).round()


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(module, arguments):
    run_command(module.Command, "semveil", [*arguments.split(), "--out", "out"])
    return pd.read_csv("out/results.csv"), json.loads(Path("out/run.json").read_text())


def test_key_rate_runs_the_methods_asked_for():
    table, record = run(
        key_rate, "--channel rayleigh --snr-db 15 --trials 4 --method sign cqa --reconciliation cascade"
    )
    values = table.set_index(["method", "metric"])["value"]
    assert values["sign", "kdr"] == pytest.approx(sign_kdr(15), abs=0.01)
    assert values["sign", "raw_bits_per_probe"] == 512
    assert 0 < values["sign", "secret_bits_per_probe"] < values["cqa", "secret_bits_per_probe"]
    assert [ledger["reconciliation"] for ledger in record["ledgers"]] == ["cascade"] * 2


def test_every_log_is_hashed_and_every_method_has_its_rows(capsys):
    np.savetxt("a.txt", RSSI[0])
    np.savetxt("b.txt", RSSI[1])
    table, record = run(trace_keys, "a.txt b.txt --method default asbg")
    assert set(record["settings"]["input_sha256"]) == {"file", "more_files"}
    assert (table[table["metric"] == "secret_bits"].set_index("method")["value"][["default", "asbg"]] > 128).all()
    said = capsys.readouterr().out
    assert said.index("by row") < said.index("Reciprocity: 0.99") < said.index("too short to tell")
    assert "proves no secrecy" in said


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"device": RSSI[0, 1:], "server": RSSI[1, :-1]}, "A lag of 1 fits"),
        ({"device": RSSI[0] + RNG.normal(0, 12, 900), "server": RSSI[1]}, "reciprocity is too weak"),
        ({"device": RSSI[0], "server": RSSI[1], "eve": RSSI[1]}, "Eve's readings give away"),
        ({"device": RSSI[0, :100], "server": RSSI[1, :100]}, "too short"),
        ({"device": np.full(99, -60), "server": np.full(99, -61)}, "hardly change"),
    ],
)
def test_zero_bits_come_with_their_reason(arrays, reason, capsys):
    np.savez("t.npz", **arrays)
    _, record = run(trace_keys, "t.npz")
    assert reason in record["methods"]["default"]["no_key"]
    assert record["methods"]["default"]["no_key"] in capsys.readouterr().out
