import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks.cli import COMMANDS
from sim.command import run_command

VALUES = ["metric", "value", "ci_low", "ci_high", "n"]
QUICK_KDR = ("kdr_vs_snr", "--channel", "tdl-a", "--snr-db", "-5", "10", "--trials", "300")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def semveil(name, *arguments):
    run_command(COMMANDS[name], name, list(map(str, arguments)))


def results(folder, axes, figures):
    """The table, once the folder is seen to keep the contract and its figures are redrawn from the CSV alone."""
    table = pd.read_csv(folder / "results.csv")
    assert list(table.columns) == [*axes, *VALUES]
    assert not table.duplicated([*axes, "metric"]).any()
    assert not ((table["ci_low"] > table["value"]) | (table["value"] > table["ci_high"])).any()
    assert json.loads((folder / "run.json").read_text())["sweep_seconds"] > 0
    (folder / "copy").mkdir()
    (folder / "copy/results.csv").write_bytes((folder / "results.csv").read_bytes())
    semveil("plot", folder / "copy")
    for name in figures:
        for place in (folder, folder / "copy"):
            assert (place / f"{name}.png").read_bytes().startswith(b"\x89PNG")
            assert (place / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    return table.set_index([*axes, "metric"])["value"].sort_index()


def test_kdr_vs_snr(tmp_path):
    semveil(*QUICK_KDR, "--eve-distance-wavelengths", "inf", "0.1", "--out", "k")
    kdr = results(tmp_path / "k", ["channel", "snr_db", "eve_distance_wavelengths", "party"], ["kdr_vs_snr"])[
        "tdl-a", 10
    ]
    assert kdr[0.1, "device", "kdr"] < kdr[0.1, "eve", "kdr"] < kdr[np.inf, "eve", "kdr"]


def test_key_rate_reports_no_key_as_zero_bits(tmp_path):
    semveil(
        "key_rate",
        "--channel",
        "awgn",
        "rayleigh",
        "--snr-db",
        "10",
        "--trials",
        "2",
        "--sweep-speeds-mps",
        "0",
        "--out",
        "k",
    )
    figures = ["key_rate", "key_rate_vs_speed_mps", "key_rate_vs_guard_wavelengths"]
    rate = results(tmp_path / "k", ["channel", "snr_db", "method"], figures)
    assert rate["awgn", 10, "default", "secret_bits_per_probe"] == 0
    assert rate["rayleigh", 10, "default", "secret_bits_per_probe@speed_mps=0"] == 0
    assert rate["rayleigh", 10, "default", "secret_bits_per_probe"] > 300


def test_trace_keys(tmp_path):
    rng = np.random.default_rng(0)
    fading = rng.normal(size=(1500, 1)) + 0.1 * rng.normal(size=(1500, 2))
    np.savetxt("$walk$.csv", np.c_[fading, rng.normal(size=1500)], delimiter=",", header="a,b,c", comments="")
    semveil("trace_keys", "$walk$.csv", "--columns", "a", "b", "c", "--out", "t")
    found = results(tmp_path / "t", ["party"], ["trace_keys"])
    assert found["device", "secret_bits"] > 500
    assert found["eve", "kdr"] == pytest.approx(0.5, abs=0.05)


def test_render_then_jscc_fig7_and_detection_with_the_real_models(tmp_path):
    semveil("render", "--identities", "3", "--views", "4", "--out", "scenes")
    semveil("jscc", "--data", "scenes", "--snr-db", "0", "10", "--out", "j")
    codec = results(tmp_path / "j", ["channel", "snr_db"], ["jscc"])["awgn"]
    assert 20 < codec[0, "psnr_db"] < codec[10, "psnr_db"] - 2
    assert codec[0, "symbols_per_value"] == pytest.approx(1 / 48)

    semveil("fig7", "--data", "scenes", "--snr-db", "15", "--channel", "awgn", "tdl-a", "--out", "f")
    quality = results(tmp_path / "f", ["scheme", "channel", "snr_db", "party", "region"], ["fig7"])
    paper, baseline = quality["paper", "awgn", 15], quality["deepjscc", "awgn", 15]
    assert (
        paper["eve", "privacy", "psnr_db"]
        < paper["server", "privacy", "psnr_db"]
        < baseline["eve", "privacy", "psnr_db"]
    )
    assert quality["deepjscc", "tdl-a", 15, "server", "full", "psnr_db"] < baseline["server", "full", "psnr_db"]
    assert (tmp_path / "f/contact_sheet.png").exists()
    assert json.loads((tmp_path / "f/run.json").read_text())["key_channels"] == {"awgn": "rayleigh", "tdl-a": "tdl-a"}
    assert (paper["eve", "privacy", "unmasked_rate"], baseline["eve", "privacy", "unmasked_rate"]) == (0, 1)

    semveil("detection", "--data", "scenes", "--snr-db", "15", "--out", "d")
    detected = results(tmp_path / "d", ["scheme", "channel", "snr_db", "devices"], ["detection"])[
        "paper", "awgn", 15, 1
    ]
    assert (detected["id_accuracy"], detected["miss_rate"]) == (paper["server", "privacy", "id_accuracy"], 0)
    assert "false_alarm_rate" in detected

    next(tmp_path.glob("scenes/*/view0.png")).unlink()
    with pytest.raises(SystemExit, match="other settings or inputs"):
        semveil("jscc", "--data", "scenes", "--snr-db", "0", "10", "--out", "j")


def test_results_repeat_and_those_of_other_settings_are_not_overwritten(tmp_path):
    semveil(*QUICK_KDR, "--out", "k")
    first = (tmp_path / "k/results.csv").read_bytes()
    semveil(*QUICK_KDR, "--out", "k")
    with pytest.raises(SystemExit, match="--overwrite"):
        semveil(*QUICK_KDR, "--out", "k", "--seed", "1")
    assert (tmp_path / "k/results.csv").read_bytes() == first
    semveil(*QUICK_KDR, "--out", "k", "--seed", "1", "--overwrite")
    assert (tmp_path / "k/results.csv").read_bytes() != first


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["kdr_vs_snr", "--channel", "wifi"], "unknown channel 'wifi'"),
        (["kdr_vs_snr", "--snr-db", "nan"], "not nan"),
        (["kdr_vs_snr", "--snr-db", "3", "3"], "twice"),
        (["kdr_vs_snr", "--trials", "0"], "--trials"),
        (["kdr_vs_snr", "--eve-distance-wavelengths", "-1"], "eve_distance_wavelengths"),
        (["kdr_vs_snr", "--subcarriers", "0"], "subcarriers must be"),
        (["kdr_vs_snr", "--interval-width", "0"], "--interval-width"),
        (["key_rate", "--quantizer", "keygen:Ledger"], "no method cells"),
        (["key_rate", "--guard-wavelengths", "nan"], "--guard-wavelengths"),
        (["fig7", "--scheme", "rot13"], "unknown scheme"),
        (["fig7", "--data", "."], "holds no images"),
        (["fig7", "--weights", "."], "manifest.json is missing"),
        (["fig7", "--device", "abacus"], "no device"),
        (["jscc", "--data", "nowhere"], "not a folder"),
        (["trace_keys", "absent.csv"], "absent.csv"),
        (["plot", "."], "no results.csv"),
        (["train", "--stage", "lunch"], "unknown stage"),
    ],
)
def test_bad_input_ends_with_one_line(arguments, cause):
    with pytest.raises(SystemExit) as stop:
        semveil(*arguments)
    assert cause in stop.value.code
    assert "\n" not in stop.value.code


def test_a_value_of_the_wrong_type_is_reported_with_its_flag(capsys):
    with pytest.raises(SystemExit):
        semveil("kdr_vs_snr", "--subcarriers", "many")
    assert "--subcarriers" in capsys.readouterr().err


@pytest.mark.parametrize(("arguments", "unwanted"), [(["fig7", "--help"], "torch"), (QUICK_KDR, "transformers")])
def test_light_commands_stay_light(arguments, unwanted):
    script = (
        "import atexit, sys; from benchmarks.cli import main;"
        f"atexit.register(lambda: print({unwanted!r} in sys.modules)); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert done.stdout.split()[-1] == "False"
