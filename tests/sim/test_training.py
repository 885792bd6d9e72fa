import pytest
import torch

import sim.fitting
from models.store import WeightStore
from sim.fitting import Schedule, fit
from sim.training.stages import STAGES, Recipe, train

TINY = Recipe(steps_scale=1e-4, data_scale=1e-3)
CPU = torch.device("cpu")


class Colours:
    def caption(self, images):
        return [f"This is a {('red', 'green', 'blue')[image.mean((1, 2)).argmax()]} thing." for image in images]


def test_an_interrupted_fit_resumes_to_the_same_weights(monkeypatch):
    monkeypatch.setattr(sim.fitting, "_CHECKPOINT_EVERY_S", 0)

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
    assert losses[-1] < losses[0] / 2


def test_every_stage_runs_once_and_other_settings_do_not_overwrite_it(tmp_path, capsys):
    train(tmp_path, (), TINY, Colours(), CPU)
    made = WeightStore(tmp_path).hashes()
    assert made.keys() == STAGES.keys()
    for name in WeightStore().entries():
        shipped, fresh = (store.tensors(name) for store in (WeightStore(), WeightStore(tmp_path)))
        assert {key: value.shape for key, value in shipped.items()} == {
            key: value.shape for key, value in fresh.items()
        }

    capsys.readouterr()
    (tmp_path / "hole_detector.safetensors").write_bytes(b"torn")
    train(tmp_path, (), TINY, Colours(), CPU)
    assert capsys.readouterr().out.count("up to date") == len(STAGES) - 1
    with pytest.raises(ValueError, match="--overwrite"):
        train(tmp_path, ("identifier",), Recipe(seed=1), Colours(), CPU)
    assert WeightStore(tmp_path).hashes() == made
