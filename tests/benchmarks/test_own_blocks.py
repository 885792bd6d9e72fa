"""A user's classes, named on the command line and found in the current folder."""

import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import models
from benchmarks import jscc, kdr_vs_snr, key_rate, trace_keys
from channels import Channel, plugins
from keygen import Quantizer
from sim.support.command import run_command

OWN = """
import torch

from channels import FadingChannel, make_channel
from channels.isotropic import rayleigh
from keygen import Cells
from models.jscc import ImageCodec
from quartiles import EDGES


class TwoBits:
    soft = True

    def cells(self, correlation):
        return Cells(EDGES, (0, 1, 2, 3), (0, 0, 0, 0))


class Rich(FadingChannel):
    def __init__(self, radio):
        super().__init__(rayleigh(radio), radio)


class Wrapped:
    def __init__(self, radio):
        self._inner = make_channel("rayleigh", radio)

    def realize(self, count, seed):
        return self._inner.realize(count, seed)

    def sound(self, count, seed, rounds=1, pilots=1):
        return self._inner.sound(count, seed, rounds, pilots)


class Phases(ImageCodec):
    def encode(self, images):
        return torch.exp(2j * images.flatten(1))

    def decode(self, symbols, error_variance, size):
        return (symbols.angle() / 2).view(-1, 3, *size)
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    (tmp_path / "models.py").write_text(OWN)
    (tmp_path / "quartiles.py").write_text("EDGES = (-0.6745, 0.0, 0.6745)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "loaded", {})
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])


def values(benchmark, flags, *axes):
    run_command(benchmark.Command, "semveil", [*flags.split(), "--out", "out"])
    return pd.read_csv("out/results.csv").set_index([*axes, "metric"])["value"].sort_index()


def test_a_file_named_like_one_of_our_packages_hides_nothing():
    assert plugins.load_class("models:TwoBits", Quantizer)().cells(0.9).bits == 2
    assert sys.modules["models"] is models
    assert plugins.load_class("keygen:GuardBand", Quantizer) is sys.modules["keygen.quantizers"].GuardBand


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("models", "module:Class"),
        ("absent:Rich", "No module named 'absent'"),
        ("models:Poor", "no class Poor"),
        ("models:torch", "no class torch"),
        ("models:TwoBits", "not a Channel: it has no method realize, sound"),
    ],
)
def test_a_bad_name_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        plugins.load_class(spec, Channel)


def test_any_channel_gives_kdr_but_keys_need_its_statistics():
    kdr = values(kdr_vs_snr, "--channel rayleigh models:Wrapped --snr-db 10 --trials 50", "channel", "party")
    assert kdr["models:Wrapped", "device", "kdr"] == kdr["rayleigh", "device", "kdr"]
    with pytest.raises(SystemExit, match="derive Wrapped from FadingChannel"):
        values(key_rate, "--channel models:Wrapped --overwrite")


def test_key_rate_runs_a_quantizer_beside_ours():
    flags = "--channel models:Rich --quantizer models:TwoBits --snr-db 20 --trials 4 --sweep-speeds-mps"
    rate = values(key_rate, flags, "method").xs("secret_bits_per_probe", level="metric")
    assert 0 < rate["sign"] < rate["models:TwoBits"] < rate["default"]


def test_trace_keys_takes_a_quantizer():
    rng = np.random.default_rng(0)
    device, server = rng.normal(size=1000) + 0.1 * rng.normal(size=(2, 1000))
    np.savez("trace.npz", device=device, server=server)
    soft, hard = (
        values(trace_keys, f"trace.npz --quantizer {spec} --overwrite", "party")["device", "secret_bits"]
        for spec in ("models:TwoBits", "keygen:Sign")
    )
    assert soft > hard > 0


def test_jscc_takes_a_codec(tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (40, 24), (200, 90, 30)).save("photos/a.png")
    found = values(jscc, "--codec models:Phases --data photos --snr-db 30 --frames 2")
    assert found["symbols_per_value"] == 1
    assert found["psnr_db"] == pytest.approx(30 + 10 * np.log10(8), abs=0.5)
