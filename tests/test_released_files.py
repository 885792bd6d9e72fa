"""What release 0.1.0 stored still opens. tests/released holds files that it wrote."""

import shutil
from pathlib import Path

import pytest
import torch
from doubles import semveil

from sim import DatabaseFile

RELEASED = Path(__file__).parent / "released/0.1.0"


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_a_database_opens_whole_and_survives_a_change():
    red, blue = DatabaseFile.read("private.db").entries
    assert (red.name, blue.name, red.captions) == ("a red", "b blue", ("This is a red toy.",))
    assert red.views[0].image.mean((1, 2)).tolist() == [1, 0, 0]
    semveil("enrol", "--out", "private.db", "--remove", "b blue")
    (kept,) = DatabaseFile.read("private.db").entries
    assert kept.captions == red.captions
    assert torch.equal(kept.views[0].image, red.views[0].image)
    assert torch.equal(kept.views[0].mask, red.views[0].mask)


def test_results_are_redrawn_and_the_same_command_may_run_into_their_folder():
    semveil("plot", "kdr")
    assert Path("kdr/kdr_vs_snr.png").exists()
    command = ("kdr_vs_snr", "--channel", "flat", "--snr-db", "10", "--trials", "9", "--out", "kdr")
    with pytest.raises(SystemExit, match="--overwrite"):
        semveil(*command, "--seed", "1")
    semveil(*command)
