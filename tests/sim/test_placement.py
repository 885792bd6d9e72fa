"""With no GPU at hand: no step of a frame mixes two devices, and the results stay on the one that was chosen."""

from dataclasses import replace

import pytest
import torch
from doubles import Colours
from second_device import FAR, SecondDevice, copy_parameter, is_far

from channels import Reception, make_channel
from channels.modem import demodulate, modulate
from keygen import agree_key
from models.precision import full_precision
from sim import Study, Toolkit
from sim.attacks.guessing import naive_guessing_rate
from sim.protocol import run


@pytest.fixture
def far(monkeypatch):
    monkeypatch.setattr(torch.nn.Parameter, "__deepcopy__", copy_parameter)
    with full_precision(), SecondDevice() as mode:
        yield mode


def test_mixing_devices_is_noticed(far):
    symbols = modulate([bytes(17)])
    demodulate(Reception(symbols.to(FAR), torch.ones(symbols.shape)))
    assert [fault.split(":")[0] for fault in far.faults] == ["/channels/modem.py"]


def test_keys_are_reconciled_where_they_were_probed(far):
    agreement = agree_key(make_channel("rayleigh", device=FAR), 12.0, seed=0, count=3)
    naive_guessing_rate(make_channel("flat", device=FAR), 12.0, bits=4, trials=3, seed=0)
    assert far.faults == set()
    assert all(map(is_far, agreement.offer.syndromes))
    assert agreement.device.key() == agreement.server.key()


@pytest.mark.parametrize("name", ["hardened", "paper"])
def test_whole_scenes_and_the_attacks_stay_on_the_device(study, far, name, monkeypatch):
    monkeypatch.setattr("sim.blocks.toolkit.torch_device", lambda name: FAR)
    toolkit = Toolkit(captioner=Colours)
    there = Study(toolkit, replace(study.population, private=study.population.private[:2]), study.conditions)
    sweep = there.quality(there.schemes([name], fine_tuning_steps=1), baselines=True, attacks=True)
    sweep.run(["awgn"], [12])
    (trace,) = run(sweep.schemes[name], sweep.batches[0].shots[:1], study.conditions)
    assert far.faults == set()
    assert all(map(is_far, (trace.server.restored, trace.eve.restored, *trace.exchange.messages.values())))
