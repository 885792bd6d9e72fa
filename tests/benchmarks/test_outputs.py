"""Inputs, strangers' files and other runs beside a command's results."""

import errno
import json
import os
import stat
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from doubles import semveil
from PIL import Image

from benchmarks.results import read_results
from sim.support.outputs import holding
from sim.support.sources import source_files

KDR = ("kdr_vs_snr", "--channel", "flat", "--snr-db", "10", "--trials", "9")
JSCC = ("jscc", "--snr-db", "10")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for level in (50, 200):
        Image.new("RGB", (16, 16), (level, 0, 0)).save(f"photos/{level}.png")


def files(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def record(folder):
    return json.loads(Path(folder, "run.json").read_text())


def test_a_command_never_reads_its_own_figures():
    for _ in range(2):
        semveil(*JSCC, "--data", ".", "--out", "j")
        assert set(pd.read_csv("j/results.csv")["n"]) == {2}


def test_photos_under_out_are_hashed():
    semveil(*JSCC, "--data", "photos", "--out", ".")
    Image.new("RGB", (16, 16)).save("photos/50.png")
    with pytest.raises(SystemExit, match="other settings or inputs"):
        semveil(*JSCC, "--data", "photos", "--out", ".")


def test_an_input_is_never_replaced():
    np.savetxt(
        "results.csv",
        np.random.default_rng(0).normal(size=(300, 2)),
        delimiter=",",
        header="device,server",
        comments="",
    )
    before = Path("results.csv").read_bytes()
    with pytest.raises(SystemExit, match="is an input"):
        semveil("trace_keys", "results.csv", "--out", ".", "--overwrite")
    assert Path("results.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["kdr_vs_snr.png", "results.csv", "run.json"])
def test_a_strangers_file_is_never_replaced(name):
    Path(name).write_text("{}")
    with pytest.raises(SystemExit, match=f"{name} is not from an earlier run"):
        semveil(*KDR, "--out", ".", "--overwrite")
    assert files(".") == sorted([name, "photos"])
    assert Path(name).read_text() == "{}"


def test_plot_replaces_only_figures_of_ours():
    semveil(*KDR, "--out", "k")
    for _ in range(2):
        semveil("plot", "k", "--out", "paper")
    Path("paper/kdr_vs_snr.png").write_text("mine")
    with pytest.raises(SystemExit, match="not from an earlier run"):
        semveil("plot", "k", "--out", "paper")
    assert Path("paper/kdr_vs_snr.png").read_text() == "mine"


def test_plot_keeps_out_of_other_runs_and_its_overlay_goes_with_its_run():
    for seed in "01":
        semveil(*KDR, "--seed", seed, "--out", seed)
    with pytest.raises(SystemExit, match="results of another run"):
        semveil("plot", "0", "--out", "1")
    semveil("plot", "0", "1", "--out", "0")
    semveil(*KDR, "--seed", "2", "--out", "0", "--overwrite")
    assert files("0") == files("1")


def test_overwrite_leaves_nothing_of_the_old_run_and_all_of_the_users():
    semveil(*JSCC, "--data", "photos", "--out", "r")
    Path("r/notes.txt").write_text("mine")
    semveil(*KDR, "--out", "r", "--overwrite")
    assert files("r") == ["kdr_vs_snr.pdf", "kdr_vs_snr.png", "notes.txt", "results.csv", "run.json"]


def test_a_folder_serves_one_command_at_a_time():
    with holding(Path("r")), pytest.raises(SystemExit, match="another command is writing to r"):
        semveil(*KDR, "--out", "r")
    semveil(*KDR, "--out", "r")


@pytest.mark.parametrize("out", ["photos/50.png/r", "/proc/self"])
def test_an_unwritable_folder_fails_before_the_sweep(out, monkeypatch):
    monkeypatch.setattr("sim.sweeps.kdr.kdr_sweep", lambda *arguments, **options: pytest.fail("it ran"))
    with pytest.raises(SystemExit, match=f"cannot write {out}"):
        semveil(*KDR, "--out", out)


def test_a_full_disk_names_the_folder_and_spares_the_old_results(monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    semveil(*KDR, "--out", "r")
    before = {path: path.read_bytes() for path in Path("r").iterdir()}
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", full)
    with pytest.raises(SystemExit, match="cannot write r: No space left"):
        semveil(*KDR, "--out", "r", "--seed", "1", "--overwrite")
    assert {path: path.read_bytes() for path in Path("r").iterdir()} == before


def test_results_on_photos_are_for_their_owner_alone():
    semveil(*JSCC, "--data", "photos", "--out", "j")
    semveil("plot", "j", "--out", "again")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (*Path("j").iterdir(), *Path("again").iterdir())} == {0o600}


def test_a_scene_file_stands_for_its_meshes_too():
    Path("wall.ply").touch()
    Path("room.xml").write_text('<scene><shape type="ply"><string name="filename" value="wall.ply"/></shape></scene>')
    assert [path.name for path in source_files("rt:room.xml")] == ["room.xml", "wall.ply"]


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "\u5199\u771f", "\x1b[2J"], ids=["latin-1", "cjk", "escape"])
def test_any_folder_name_is_drawn_and_printed_as_text(name, capsys):
    Path("photos").rename(name)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        semveil(*JSCC, "--data", name, "--out", f"{name} results")
    assert "\x1b" not in capsys.readouterr().out
    assert name in record(f"{name} results")["note"]


def test_captions_name_the_csi_the_speed_and_the_gap():
    semveil(*KDR, "--csi", "lmmse", "--speed-mps", "3", "--probe-gap-us", "400", "--out", "k")
    assert all(words in record("k")["note"] for words in ("CSI: lmmse", "3 m/s", "gap 400"))


@pytest.mark.parametrize(("command", "flag"), [
    ("fig9", "--codec a:B"), ("fig9", "--cipher a:B"), ("fig9", "--lpips alexnet"), ("fig9", "--mask box"),
    ("detection", "--lpips alexnet"), ("detection", "--recoverer a:B"), ("detection", "--eve-snr-db 30"),
    ("fig7 --scheme paper", "--guard-wavelengths 5"), ("fig7 --scheme deepjscc", "--captioner a:B"),
    ("kdr_vs_snr --channel flat umi", "--delay-spread-ns 300"), ("kdr_vs_snr --channel flat", "--rician-k-db 3"),
    ("key_rate --channel rayleigh", "--delay-spread-ns 300"), ("jscc --codec a:B", "--scheme deepjscc"),
    ("fig7 --scheme deepjscc", "--max-text-power 5"), ("fig7 --scheme deepjscc", "--max-key-mismatch-bits 3"),
    ("fig7 --scheme paper", "--keys both"), ("bill --keys exchange", "--assume-eve fixed"),
    ("claims", "--mask box"), ("send a.png --database db --scheme paper", "--cipher a:B"),
])  # fmt: skip
def test_a_flag_with_no_effect_is_an_error(command, flag):
    with pytest.raises(SystemExit, match=f"{flag.split()[0]} would have no effect"):
        semveil(*command.split(), *flag.split())


def test_a_row_of_totals_is_no_result():
    semveil(*KDR, "--out", "k")
    before = read_results(Path("k"))
    Path("k/results.csv").write_text(Path("k/results.csv").read_text() + "Total,40,,,,1.4,1,1.7,18\n")
    pd.testing.assert_frame_equal(read_results(Path("k")), before)
