"""The benchmarks that run whole scenes, on a few small ones."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from doubles import results, semveil

import sim.attacks.games
import sim.schemes.paper.finetuning
import sim.scoring.information
from benchmarks.paper_claims.verdicts import claim_rows

FIG7 = ["scheme", "channel", "snr_db", "party", "region"]
QUICK = ("--captioner", "doubles:Colours")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered") / "scenes"
    semveil("render", "--identities", "3", "--views", "4", "--out", folder)
    return folder


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sim.schemes.paper.finetuning, "_STEPS_PER_IDENTITY", 1)


def test_jscc_fig7_and_detection_with_the_real_models(scenes, tmp_path):
    shutil.copytree(scenes, "scenes")
    semveil("jscc", "--data", "scenes", "--snr-db", "0", "10", "--out", "j")
    codec = results(tmp_path / "j", ["channel", "snr_db"], ["jscc"])["awgn"]
    assert 20 < codec[0, "psnr_db"] < codec[10, "psnr_db"] - 2
    assert codec[0, "symbols_per_value"] == pytest.approx(1 / 48)

    semveil("fig7", "--data", "scenes", "--snr-db", "15", "--channel", "awgn", "tdl-a", "--out", "f")
    quality = results(tmp_path / "f", FIG7, ["fig7", "recovery_baselines"])
    hardened, paper, baseline = (quality[scheme, "awgn", 15] for scheme in ("hardened", "paper", "deepjscc"))
    for scheme in (hardened, paper):
        psnr_db = scheme[:, "privacy", "psnr_db"]
        assert (
            max(psnr_db[["eve", "mean_fill", "wrong_identity"]])
            < psnr_db["server"]
            < baseline["eve", "privacy", "psnr_db"]
        )
        assert scheme["eve", "privacy", "object_share_sent"] == 0
    assert quality["deepjscc", "tdl-a", 15, "server", "full", "psnr_db"] < baseline["server", "full", "psnr_db"]
    assert baseline["eve", "privacy", "unmasked_rate"] == 1
    assert (tmp_path / "f/contact_sheet.png").exists()
    assert json.loads((tmp_path / "f/run.json").read_text())["key_channels"] == {"awgn": "rayleigh", "tdl-a": "tdl-a"}

    semveil("detection", "--data", "scenes", "--snr-db", "15", "--out", "d")
    detected = results(tmp_path / "d", ["scheme", "channel", "snr_db", "devices"], ["detection"])[:, "awgn", 15, 1]
    assert detected["paper", "id_accuracy"] == paper["server", "privacy", "id_accuracy"]
    assert detected[:, "miss_rate"].tolist() == [0, 0]
    assert len(detected[:, "false_alarm_rate"]) == 2

    next(tmp_path.glob("scenes/*/view0.png")).unlink()
    with pytest.raises(SystemExit, match="other settings or inputs"):
        semveil("jscc", "--data", "scenes", "--snr-db", "0", "10", "--out", "j")


def test_fig8_fig9_and_the_claims_that_follow(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(sim.scoring.information, "_STEPS", 11)
    shared = ("--data", scenes, *QUICK)
    semveil("fig7", *shared, "--scheme", "paper", "--snr-db", "12", "--out", "7")
    semveil("fig8", *shared, "--out", "8")
    references = results(tmp_path / "8", ["refs_per_identity", "party", "step"], ["fig8"])
    assert references[3, "server", 2, "psnr_db"] > references[0, "eve", 0, "psnr_db"]
    assert len(references.xs("loss", level="metric")) == 6

    flags = "--snr-db 6 12 --gamma 0.3 --training-identities 4 --steps-scale 0.002 --frames 1 --out 9"
    semveil("fig9", *shared, *flags.split())
    text = results(tmp_path / "9", ["snr_db", "party", "cipher", "gamma", "measured_at"], ["fig9"]).reset_index()
    assert set(text.query("metric == 'mi_bits'")["measured_at"]) == {"ciphertext", "decrypted"}
    assert text.query("metric == 'kdr' and party == 'device'")["value"].tolist() == pytest.approx(
        [0.205, 0.110], abs=3e-3
    )

    semveil("claims", "--results", "7", "8", "9", "--out", "c")
    results(tmp_path / "c", ["claim", "paper", "verdict"], ["claims"])
    claims = pd.read_csv("c/results.csv").set_index("metric")
    assert claims["claim"].unique().tolist() == [f"C{n}" for n in range(1, 15)]
    assert (claims["verdict"]["eve_kdr"], claims["verdict"]["psnr_over_deepjscc_db"]) == (
        "reproduced",
        "not testable here",
    )

    tables = {f"fig{n}": pd.read_csv(f"{n}/results.csv") for n in (7, 8, 9)}
    server, eve = tables["fig7"].query("metric == 'lpips' and region == 'privacy' and party in ['server', 'eve']").index
    for ours, expected in ((0.51, "reproduced"), (0.53, "not reproduced")):
        tables["fig7"].loc[[server, eve], "value"] = ours, 1.0
        (row,) = (row for row in claim_rows(tables) if row["metric"] == "region_lpips_gain")
        assert (row["value"], row["verdict"]) == (pytest.approx(1 - ours), expected)


def test_leakage_and_the_bill_on_photos_with_no_masks(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(sim.attacks.games, "_ROUND_PIXELS", 24 * 128 * 128)
    shutil.copytree(scenes, "scenes", ignore=shutil.ignore_patterns("*.mask.png"))
    shared = ("--data", "scenes", "--segmenter", "doubles:Middle", *QUICK)
    semveil(
        "leakage", *shared, "--scheme", "paper", "--attack", "own_key", "doubles:Coin", "--trials", "24", "--out", "l"
    )
    leaks = results(tmp_path / "l", ["scheme", "attack", "control", "chance", "verdict"], ["leakage"]).reset_index()
    assert leaks.query("control == 'true_key'")["verdict"].tolist() == ["leak"]
    assert "doubles:Coin_noiseless" in set(leaks["attack"])
    assert json.loads(Path("l/run.json").read_text())["masks"] == "automatic (doubles:Middle)"

    semveil("bill", *shared, "--recoverer", "doubles:Grey", "--frames", "1", "--out", "b")
    bill = results(tmp_path / "b", ["scheme", "key", *FIG7[1:]], ["bill"])[:, :, "awgn", 12]
    uses = bill[:, "secret", "server", "full", "channel_uses"]
    assert 1024 == uses["deepjscc"] < uses["encrypted"] < uses["paper"] < uses["hardened"]
    eve = bill["encrypted", :, "eve", "full", "psnr_db"]
    assert eve["exposed"] == pytest.approx(bill["encrypted", "exposed", "server", "full", "psnr_db"], abs=0.5)
    assert eve["secret"] < eve["exposed"] - 8


def test_the_papers_preset_on_tiny_models(scenes, tiny_qwen, tiny_stable_diffusion, tiny_alexnet, monkeypatch):
    monkeypatch.setattr(sim.schemes.paper.finetuning, "_LATENT_STEPS_PER_IDENTITY", 1)
    models = ("--captioner", tiny_qwen, "--recoverer", tiny_stable_diffusion, "--lpips", tiny_alexnet)
    semveil("fig7", "--preset", "paper", *models, "--data", scenes, "--scheme", "paper", "--snr-db", "12", "--out", "p")
    quality = results(Path("p"), FIG7, ["fig7"])["paper", "awgn", 12]
    assert quality["server", "privacy", "psnr_db"] != quality["public_true_caption", "privacy", "psnr_db"]
    used = json.loads(Path("p/run.json").read_text())["models"]
    assert [used[role] for role in ("captioner", "paper recovery", "LPIPS")] == list(map(str, models[1::2]))


def test_a_sweep_sent_to_a_worker_needs_no_file_and_no_captioner(scenes, tmp_path, monkeypatch):
    cloudpickle = pytest.importorskip("cloudpickle")
    from doubles import Colours

    from models.store import SHIPPED
    from sim import Choices, Study, Toolkit

    shutil.copytree(SHIPPED, "weights")
    toolkit = Toolkit(Choices(weights=Path("weights")), "cpu", captioner=Colours)
    sweep = Study.open(toolkit, scenes).quality(["hardened", "paper"])
    here, parcel = sweep.run(["awgn"], [12])[0], cloudpickle.dumps(sweep)
    shutil.rmtree("weights")
    monkeypatch.setenv("SEMVEIL_CACHE", str(tmp_path / "empty"))
    monkeypatch.delattr(Colours, "caption")
    assert cloudpickle.loads(parcel).run(["awgn"], [12])[0] == here
    assert not list(Path("empty").glob("*/*"))
    assert len(parcel) < 80e6


@pytest.mark.parametrize(
    ("command", "sweep"),
    [
        ("fig7 --scheme deepjscc", "sim.sweeps.quality.QualitySweep.run"),
        ("bill --scheme deepjscc", "sim.sweeps.quality.QualitySweep.run"),
        ("fig8", "sim.sweeps.quality.QualitySweep.run"),
        ("fig9 --gamma 0.3 --training-identities 4 --steps-scale 0.002", "sim.sweeps.text.kdr_sweep"),
        ("detection --scheme hardened", "sim.sweeps.detection.DetectionSweep.run"),
        ("leakage --scheme deepjscc", "sim.study.audit"),
        ("jscc", "sim.sweeps.codec.codec_sweep"),
    ],
)
def test_every_command_hands_the_interval_width_to_its_sweep(scenes, monkeypatch, command, sweep):
    def report(*arguments, **options):
        raise ValueError([value for value in (*arguments, *options.values()) if isinstance(value, float)])

    monkeypatch.setattr(sweep, report)
    with pytest.raises(SystemExit, match=r"\[0.125\]"):
        semveil(
            *command.split(),
            "--data",
            scenes,
            *QUICK * (command not in ("jscc", "fig7 --scheme deepjscc")),
            "--interval-width",
            0.125,
        )


def test_frames_that_were_never_sent_or_had_no_channel_key_show_as_such(scenes, capsys, monkeypatch):
    sheets = []
    monkeypatch.setattr(
        "benchmarks.figures.contact_sheet.draw_contact_sheets", lambda found, *_: sheets.extend(found.values())
    )
    flags = (
        "--data",
        scenes,
        *QUICK,
        "--scheme",
        "hardened",
        "--channel",
        "flat",
        "--speed-mps",
        "0",
        "--snr-db",
        "12",
    )
    for command in (["fig7"], ["detection"], ["leakage", "--attack", "symbols", "--trials", "1"]):
        semveil(*command, *flags, "--keys", "both", "--out", command[0])
        assert set(pd.read_csv(f"{command[0]}/results.csv").query("metric == 'unsent_rate'")["value"]) == {1}
        assert "Frames not sent" in capsys.readouterr().out
        semveil(*command, *flags, "--out", command[0], "--overwrite")
        assert set(pd.read_csv(f"{command[0]}/results.csv").query("metric == 'fallback_rate'")["value"]) == {1}
        assert "on the key exchange alone" in capsys.readouterr().out
    pictures, captions = sheets[0]["sent"]
    assert not pictures.any()
    assert captions[0].startswith("Not sent")


def test_a_users_scheme_runs_through_all_five_commands(scenes, monkeypatch):
    monkeypatch.setattr(sim.attacks.games, "_ROUND_PIXELS", 24 * 64 * 64)
    shutil.copy(Path(__file__).parents[2] / "examples/own_scheme.py", "mine.py")
    chosen = ("--scheme", "mine:AlwaysCut", "--size", 64)
    found = {}
    for name, *flags in (
        ["fig7"],
        ["detection"],
        ["bill", *QUICK],
        ["leakage", *QUICK, "--attack", "symbols", "--trials", 24],
    ):
        semveil(name, *chosen, "--data", scenes, "--snr-db", 12, *flags, "--out", name)
        found[name] = (
            pd.read_csv(f"{name}/results.csv").query("scheme == 'mine:AlwaysCut'").set_index("metric")["value"]
        )
    assert (found["fig7"]["object_share_sent"], found["fig7"]["channel_uses"]) == (0, 256)
    assert (found["detection"]["miss_rate"], found["detection"]["false_alarm_rate"]) == (0, 1)
    assert found["bill"]["channel_uses"].tolist() == [256, 256]
    assert found["leakage"].min() == 1  # It sends in the clear.

    semveil("enrol", scenes, "--out", "db", *QUICK)
    semveil("send", next(scenes.glob("*/view3.png")), "--database", "db", *chosen, *QUICK, "--out", "s")
    trace = json.loads(Path("s/trace.json").read_text())
    assert (trace["decision"], trace["devices"][0]["held_back"]) == ("uncertain", "object")
    with pytest.raises(SystemExit, match="--cipher would have no effect"):
        semveil("fig7", *chosen, "--cipher", "keygen:Rotation")
