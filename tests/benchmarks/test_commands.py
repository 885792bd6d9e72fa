import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from doubles import results, semveil
from PIL import Image
from scipy import special

from keygen import sign_kdr

QUICK_KDR = ("kdr_vs_snr", "--channel", "tdl-a", "--snr-db", "-5", "10", "--trials", "300")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    found = results(tmp_path / "t", ["party", "method"], ["trace_keys"])
    assert (tmp_path / "t/trace_survey.png").exists()
    assert found["device", "default", "secret_bits"] > 500
    assert found["eve", "default", "kdr"] == pytest.approx(0.5, abs=0.05)


def test_plot_overlays_runs_of_one_benchmark(tmp_path):
    for seed in "01":
        semveil(*QUICK_KDR, "--seed", seed, "--out", f"$run {seed}$")
    semveil("plot", "$run 0$", "$run 1$", "--out", "both")
    assert (tmp_path / "both/overlay.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "$run 1$/results.csv").write_text("party,metric,value,ci_low,ci_high,n\ndevice,kdr,0,0,0,1\n")
    with pytest.raises(SystemExit, match="one benchmark"):
        semveil("plot", "$run 0$", "$run 1$")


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
        (["fig7", "--cipher", "rot13"], "module:Class"),
        (["fig7", "--frames", "1000", "--identities", "1000"], "the limit is"),
        (["fig8", "--snr-db", "3", "6"], "one --snr-db"),
        (["leakage", "--attack", "bribe"], "unknown attack"),
        (["enrol", "--out", "db"], "give a folder"),
        (["send", "a.png", "--database", "db"], "not a database"),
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


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["fig7", "--help"], "torch"), (QUICK_KDR, "transformers"), (["jscc", "--data", "."], "diffusers")],
)
def test_light_commands_stay_light(arguments, unwanted):
    Image.new("RGB", (16, 16)).save("black.png")
    script = (
        "import atexit, sys; from benchmarks.cli import main;"
        f"atexit.register(lambda: print({unwanted!r} in sys.modules)); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert done.stdout.split()[-1] == "False"


def test_a_scenario_sets_the_radio_and_other_flags_override_it():
    def settings(*flags):
        semveil("kdr_vs_snr", *flags, "--snr-db", 10, "--trials", 9, "--out", "k", "--overwrite")
        found = json.loads(Path("k/run.json").read_text())["settings"]
        return found["channel"], found["radio"]["scatterer_speed_mps"], found["radio"]["probe_gap_us"]

    assert settings("--scenario", "office") == (["tdl-c"], 1.5, 500)
    assert settings("--probe-gap-us", 0, "--scenario", "office", "--channel", "flat") == (["flat"], 1.5, 0)
    with pytest.raises(SystemExit, match="--delay-spread-ns would have no effect"):
        settings("--scenario", "office", "--channel", "flat", "--delay-spread-ns", 300)


def test_each_further_antenna_of_eves_has_a_row():
    semveil(*QUICK_KDR, "--eve-distance-wavelengths", 0.05, "--eve-antennas", 2, "--out", "k")
    eve = pd.read_csv("k/results.csv").query("party == 'eve' and snr_db == 10").set_index("metric")["value"]
    further = sign_kdr(10, special.j0(2 * np.pi * 0.55))
    assert eve[["kdr", "kdr@eve_antenna=2"]].tolist() == pytest.approx([eve["kdr_theory"], further], abs=0.03)
