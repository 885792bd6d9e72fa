import subprocess
import sys

import pandas as pd
import pytest
import torch
from doubles import environment, killed, semveil

import sim.support.fitting
from models.store import WeightStore, open_weights
from sim.data.folder import write_subjects
from sim.data.views import Subject
from sim.support.fitting import Schedule, fit
from sim.training.stages import FILES, STAGES

TINY = ("--steps-scale", "1e-4", "--data-scale", "1e-3", "--captioner", "doubles:Colours")


def test_an_interrupted_fit_resumes_to_the_same_weights(monkeypatch):
    monkeypatch.setattr(sim.support.fitting, "_CHECKPOINT_EVERY_S", 0)

    def run(stop_after):
        torch.manual_seed(0)
        module, calls = torch.nn.Conv2d(16, 16, 3), []

        def loss(seed):
            calls.append(seed)
            if len(calls) > stop_after:
                raise KeyboardInterrupt
            return module(torch.randn(4, 16, 5, 5)).square().mean()

        losses = fit(module, loss, Schedule(20, 0.01), label="test", seed=0, key="resumed")
        return module.weight, losses, len(calls)

    unbroken, losses, _ = run(stop_after=20)
    with pytest.raises(KeyboardInterrupt):
        run(stop_after=7)
    resumed, _, steps_run = run(stop_after=20)
    assert steps_run == 13
    assert torch.equal(resumed, unbroken)
    assert losses[-1]["loss"] < losses[0]["loss"] / 2


def test_every_stage_runs_once_on_a_folder_even_if_the_run_is_killed(study, tmp_path, capsys):
    subjects, out = [*study.population.private, *study.population.others], tmp_path / "weights"
    write_subjects([Subject(one.name, one.views[: 2 + n % 3]) for n, one in enumerate(subjects)], tmp_path / "photos")
    flags = ("--out", out, "--data", tmp_path / "photos", *TINY)
    manifest = out / "manifest.json"  # It is written empty first, before any stage's weights.
    killed(["-m", "sim", "train", *flags], lambda: manifest.exists() and "identifier" in manifest.read_text())
    assert "denoiser" not in open_weights(out).entries()
    semveil("train", *flags)
    assert "identifier: up to date" in capsys.readouterr().out
    made = open_weights(out).hashes()
    assert made.keys() == FILES.keys()
    for name in WeightStore().entries():
        shipped, fresh = (store.tensors(name) for store in (WeightStore(), WeightStore(out)))
        assert {key: value.shape for key, value in shipped.items()} == {
            key: value.shape for key, value in fresh.items()
        }

    (step,) = pd.read_csv(out / "logs/joint.csv").itertuples()
    objective = step.server_error - step.eve_error + 0.1 * (step.task + 0.01 * step.redundancy)
    assert step.objective == pytest.approx(objective, abs=1e-5)
    for codec, layer in (("image_codec", "encoder.layers.1.weight"), ("text_codec", "encoder.heads.weight")):
        assert not torch.equal(*(WeightStore(out).tensors(name)[layer] for name in (codec, f"staged_{codec}")))

    (out / "threshold.safetensors").write_bytes(b"torn")
    semveil("train", *flags)
    assert capsys.readouterr().out.count("up to date") == len(STAGES) - 1
    with pytest.raises(SystemExit, match="--overwrite"):
        semveil("train", *flags, "--stage", "identifier", "--seed", "1")
    assert WeightStore(out).hashes() == made


def test_two_processes_train_one_model_under_accelerate(tmp_path):
    flags = ["--stage", "pretrained_codec", *TINY]
    semveil("train", *flags, "--out", tmp_path / "alone")
    launch = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port 29571 -m sim train"
    subprocess.run([sys.executable, *launch.split(), *flags, "--out", tmp_path / "two"], env=environment(), check=True)
    alone, two = (WeightStore(tmp_path / name).entries()["pretrained_codec"] for name in ("alone", "two"))
    assert two["command"].startswith("accelerate launch --num_processes 2")
    assert two["sha256"] != alone["sha256"]
    first, second = (pd.read_csv(tmp_path / name / "logs/pretrained_codec.csv")["loss"] for name in ("alone", "two"))
    assert first[0] == pytest.approx(second[0], abs=0.01)  # The first process draws the batches that one alone would.
