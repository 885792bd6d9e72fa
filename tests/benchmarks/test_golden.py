"""A small run of each benchmark and scheme gives the rows stored in tests/golden.

After a change that is meant to move them, run this file with SEMVEIL_WRITE_GOLDEN=1 and read `git diff`.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from doubles import semveil

from channels.backend import BACKEND
from models.precision import full_precision

pytestmark = pytest.mark.skipif(BACKEND != "torch", reason="the rows are those of Sionna 2, whose draws differ")

GOLDEN = Path(__file__).parents[1] / "golden"
SCENES = "--data scenes --size 64 --captioner doubles:Colours"
RUNS = {
    "kdr_vs_snr": "--channel rayleigh tdl-a --snr-db 10 --trials 200 --eve-distance-wavelengths 0.1",
    "key_rate": "--channel tdl-a --snr-db 15 --trials 4 --sweep-speeds-mps 3 --sweep-guards-wavelengths 0.5",
    "trace_keys": "trace.npz",
    "jscc": "--data scenes --channel awgn flat --snr-db 10",
    "fig7": f"{SCENES} --scheme hardened paper deepjscc encrypted --channel tdl-a --snr-db 15",
    "fig8": f"{SCENES} --steps 1",
    "fig9": f"{SCENES} --snr-db 12 --gamma 0.3 --training-identities 4 --steps-scale 0.001 --frames 1 --trials 99",
    "detection": f"{SCENES} --snr-db 0 12",
    "leakage": f"{SCENES} --scheme hardened paper --attack own_key length_and_feedback --trials 1",
    "bill": f"{SCENES} --frames 1",
}
# Rounding differs between processors. It may change a key, and with it Eve's lucky guesses, or steer an estimator.
BY_LUCK = r"id_accuracy_|mi_bits"


@pytest.fixture(scope="module", autouse=True)
def inputs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, full_precision():
        patch.chdir(tmp_path_factory.mktemp("golden"))
        patch.setenv("SEMVEIL_CACHE", str(Path("cache").resolve()))
        patch.setattr("sim.schemes.paper.finetuning._STEPS_PER_IDENTITY", 1)
        patch.setattr("sim.scoring.information._STEPS", 11)
        patch.setattr("sim.attacks.games._ROUND_PIXELS", 24 * 64 * 64)
        semveil("render", "--identities", 3, "--views", 5, "--size", 64, "--out", "scenes")
        fading, *noises = np.random.default_rng(0).normal(size=(3, 1500))
        np.savez("trace.npz", device=fading + 0.1 * noises[0], server=fading + 0.1 * noises[1])
        yield


def compare(name, table):
    path = GOLDEN / f"{name}.csv"
    table = table.drop(columns=["ci_low", "ci_high", "verdict"], errors="ignore")
    table.to_csv("now.csv", index=False, float_format="%.6g")
    if os.environ.get("SEMVEIL_WRITE_GOLDEN"):
        path.write_bytes(Path("now.csv").read_bytes())
    now, stored = pd.read_csv("now.csv"), pd.read_csv(path)
    pd.testing.assert_frame_equal(now.drop(columns="value"), stored.drop(columns="value"))
    steady = ~stored["metric"].str.match(BY_LUCK)
    if name == "leakage":
        steady = stored["value"] > 0.95
    assert now["value"][steady].tolist() == pytest.approx(stored["value"][steady].tolist(), rel=0.02, abs=0.02)


@pytest.mark.parametrize("name", RUNS)
def test_benchmark(name):
    semveil(name, *RUNS[name].split(), "--out", name)
    compare(name, pd.read_csv(f"{name}/results.csv"))


def test_send():
    flags = SCENES.split()[2:]
    semveil("enrol", "scenes", "--out", "db", *flags)
    photo = min(Path("scenes").glob("*/view4.png"))
    rows = []
    for scheme in ("hardened", "paper", "deepjscc", "encrypted"):
        semveil(
            "send",
            photo,
            "--database",
            "db",
            "--scheme",
            scheme,
            "--out",
            scheme,
            *flags,
        )
        trace = json.loads(Path(scheme, "trace.json").read_text())
        values = trace["devices"][0]["psnr_db"] | trace["channel_uses"]
        axes = {"scheme": scheme, "decision": trace["decision"], "identity": trace["identity"]}
        rows += [axes | {"metric": metric, "value": value} for metric, value in values.items()]
    compare("send", pd.DataFrame(rows))
