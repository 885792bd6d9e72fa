"""The sweep runner: order, stopping, resuming, and a cluster on loopback."""

import json
import math
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import torch

from benchmarks import kdr_vs_snr, key_rate
from sim.command import run_command
from sim.statistics import Estimate, RunningMean
from sim.support.cache import GENERATED
from sim.sweeps.runner import Runner
from sim.sweeps.runner_cluster import join_cluster
from sim.sweeps.runner_journal import Journal, pack, unpack

ROOT = str(Path(__file__).parents[2])
KDR = ["--channel", "tdl-a", "flat", "--snr-db", "0", "20", "--trials", "30000", "--interval-width", "0.006"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEMVEIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("channels.plugins.loaded", {})  # Workers could not import other tests' classes.


def results(benchmark, out, *arguments):
    run_command(benchmark.Command, "semveil", [*arguments, "--out", str(out)])
    return Path(out, "results.csv").read_text()


@pytest.fixture(scope="module")
def in_process(tmp_path_factory):
    return results(kdr_vs_snr, tmp_path_factory.mktemp("alone"), *KDR)


@contextmanager
def python(*arguments, **options):
    process = subprocess.Popen([sys.executable, *arguments], env=os.environ | {"PYTHONPATH": ROOT}, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def saved_tasks():
    return list(Path("cache").glob("*/sweeps/*/[!.]*"))


def kill_once_tasks_are_saved(process, count):
    while len(saved_tasks()) < count and process.poll() is None:
        time.sleep(0.002)
    process.kill()


def test_results_are_plain_data():
    value = {("a", 1.5): [math.inf, None, True, (2**63, "x")], "empty": {}}
    assert unpack(pack(value)) == value
    symbols = torch.randn(3, 4, dtype=torch.complex64)
    assert all(map(torch.equal, unpack(pack([symbols.T, symbols[1]])), [symbols.T, symbols[1]]))
    with pytest.raises(TypeError, match="Path"):
        pack(Path())


def test_tasks_are_read_as_they_are_needed():
    tasks = iter(range(1000))
    assert next(Runner().map(lambda task: task + 5, tasks, "")) == 5
    assert next(tasks) == 1


def test_a_journal_spares_finished_tasks_and_redoes_damaged_ones():
    called = []

    def two_sweeps(journal):
        runner = Runner(journal=journal)
        return [list(runner.map(lambda task: called.append(task) or -task, tasks, "")) for tasks in ([1, 2], [3, 4])]

    two_sweeps(Journal(GENERATED, "run"))
    saved_tasks()[0].write_bytes(b"cut short")
    assert two_sweeps(again := Journal(GENERATED, "run")) == [[-1, -2], [-3, -4]]
    assert (called[:4], len(called), again.tasks) == ([1, 2, 3, 4], 5, 3)
    assert again.seconds > 0


def test_a_degenerate_interval_stops_nothing():
    nothing_seen = RunningMean()
    nothing_seen.add([0.0] * 100)
    assert nothing_seen.estimate().within(0.05)
    assert not nothing_seen.estimate().within(0.01)
    assert not any(Estimate(0.5, *rest).within(0.1) for rest in [(0.5, 0.5, 99), (0.49, 0.51, 2), (math.nan,) * 3])


def test_each_point_stops_at_the_requested_width(in_process, tmp_path):
    (tmp_path / "kdr.csv").write_text(in_process)
    kdr = pd.read_csv("kdr.csv").query("metric == 'kdr'")
    assert (((kdr["ci_high"] - kdr["ci_low"]) <= 0.006) | (kdr["n"] == 30_000)).all()
    assert (kdr["n"].min(), kdr["n"].max()) == (2048, 30_000)

    flags = "--channel rayleigh --snr-db 20 --trials 9000 --interval-width 0.1 --sweep-speeds-mps"
    results(key_rate, "rate", *flags.split())
    assert set(pd.read_csv("rate/results.csv").query("metric == 'failure_rate'")["n"]) == {150}


def test_a_killed_sweep_resumes_to_the_same_results(in_process):
    with python("-m", "benchmarks.kdr_vs_snr", *KDR, "--out", "k") as first:
        kill_once_tasks_are_saved(first, 3)
    assert not Path("k/results.csv").exists()
    seconds = [unpack(path.read_bytes()[32:])[1] for path in saved_tasks()]
    results(kdr_vs_snr, "other", *KDR, "--trials", "9", "--seed", "1")
    assert json.loads(Path("other/run.json").read_text())["resumed_tasks"] == 0

    assert results(kdr_vs_snr, "k", *KDR) == in_process
    run = json.loads(Path("k/run.json").read_text())
    assert run["resumed_tasks"] == len(seconds) >= 3
    assert run["sweep_seconds"] > sum(seconds)
    assert not saved_tasks()


OWN_CHANNEL = """
from channels import FadingChannel
from channels.isotropic import flat

class Flat(FadingChannel):
    def __init__(self, radio):
        super().__init__(flat(radio), radio)
"""


def test_a_cluster_gives_the_same_results_even_if_a_worker_is_killed(in_process, tmp_path):
    distributed = pytest.importorskip("distributed")
    Path("elsewhere").mkdir()
    Path("only_here.py").write_text(OWN_CHANNEL)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as cluster:
        address = cluster.scheduler_address
        flags = ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--nthreads", "2"]
        command = ["-m", "distributed.cli.dask_worker", address, *flags]
        with python(*command, cwd="elsewhere") as doomed, python(*command, cwd="elsewhere"):
            cluster.wait_for_workers(2, timeout=120)
            killer = threading.Thread(target=kill_once_tasks_are_saved, args=(doomed, 5), daemon=True)
            killer.start()
            assert results(kdr_vs_snr, "k", *KDR, "--scheduler", address) == in_process
            assert doomed.poll() is not None

            own = ["--channel", "only_here:Flat", "--trials", "100"]
            assert results(kdr_vs_snr, "own", *own, "--scheduler", address) == results(kdr_vs_snr, "own", *own)

            def counting(task, calls=[]):  # noqa: B006
                calls.append(task)
                return len(calls)

            with join_cluster(address) as workers:
                assert sorted(Runner(workers).map(counting, range(9), "")) == list(range(1, 10))


def test_a_scheduler_that_does_not_answer_is_reported(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("sim.sweeps.runner_cluster._CONNECT_S", 0.3)
    with socket.socket() as silent, pytest.raises(SystemExit, match="no Dask scheduler answers"):
        silent.bind(("127.0.0.1", 0))
        results(kdr_vs_snr, "k", "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_only_a_scheduler_needs_dask(monkeypatch):
    for name in ("dask", "distributed"):
        monkeypatch.setitem(sys.modules, name, None)
    assert results(kdr_vs_snr, "k", "--channel", "flat", "--trials", "9")
    with pytest.raises(SystemExit, match=r"\[cluster\]"):
        results(kdr_vs_snr, "k", "--channel", "flat", "--trials", "9", "--scheduler", "anywhere")


@pytest.mark.parametrize("edited", ["only_here.py", "helper.py"])
def test_an_edited_module_of_the_users_ends_a_resume(edited, monkeypatch):
    Path("only_here.py").write_text(f"import helper\n{OWN_CHANNEL}")
    Path("helper.py").write_text("")
    flags = ["--channel", "only_here:Flat", "--trials", "9"]

    def resumed_tasks(out):
        results(kdr_vs_snr, out, *flags)
        return json.loads(Path(out, "run.json").read_text())["resumed_tasks"]

    for name in ("only_here", "helper"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setattr(Journal, "clear", lambda journal: None)  # As if each run were killed at its end.
    assert resumed_tasks("a") == 0 < resumed_tasks("b")
    Path(edited).write_text(Path(edited).read_text() + "\nGAIN = 2\n")
    assert resumed_tasks("c") == 0
