import time
from itertools import count

import pandas as pd
import pytest
import torch

from benchmarks import speed
from benchmarks.kaira_runner import race
from benchmarks.timing.cases import kdr_sweep, ofdm_link
from channels.backend import BACKEND
from channels.seeds import torch_stream
from sim.support.command import run_command


def test_both_sides_of_each_case_agree(tmp_path, monkeypatch):
    monkeypatch.setattr(kdr_sweep, "_STOCK_BATCHES", 1)
    monkeypatch.setattr(kdr_sweep, "_OUR_PROBES", 1024)
    monkeypatch.setattr(ofdm_link, "_BATCH", 4)
    cases = ["bridge" if BACKEND == "tf" else "kdr_point", "ofdm_link"]
    run_command(speed.Command, "speed", ["--case", *cases, "--repeats", "1", "--out", str(tmp_path)])
    assert list(pd.read_csv(tmp_path / "results.csv").query("metric == 'speedup'")["case"]) == cases
    assert (tmp_path / "speed.png").exists()


def test_a_link_that_is_one_decibel_off_is_caught(monkeypatch):
    monkeypatch.setattr(ofdm_link, "_STEPS", 200)
    monkeypatch.setattr(ofdm_link, "_BATCH", 8)
    contest = ofdm_link.prepare(0, torch.device("cpu"))
    right = contest.ours.work()
    monkeypatch.setattr(ofdm_link, "_SNR_DB", 11.0)
    with pytest.raises(RuntimeError, match="disagree"):
        contest.check(contest.ours.work(), right)


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--case", "walk"], "unknown case"), (["--scheduler", "anywhere"], "this machine")]
)
def test_bad_flags_are_refused(flags, cause):
    with pytest.raises(SystemExit, match=cause):
        run_command(speed.Command, "speed", flags)


def test_our_side_of_the_race_with_kaira_learns(monkeypatch):
    monkeypatch.setattr(time, "process_time", count().__next__)  # Each step takes one tick.
    pictures = torch.nn.functional.interpolate(torch.rand(8, 3, 4, 4, generator=torch_stream(0)), 128, mode="bilinear")
    curve = race({"training": (255 * pictures).byte(), "test": list(pictures[:2])}, "semveil", 50, 10, 0)
    assert [spent for spent, _ in curve] == list(range(5, 51, 5))
    assert sum(curve[-1][1]) > sum(curve[0][1]) + 2
