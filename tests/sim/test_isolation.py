"""What each party must not depend on."""

from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from itertools import combinations

import pytest
import torch
from doubles import Colours

from channels.seeds import torch_stream
from models.store import trainable_state
from sim import Conditions, Setup, Toolkit
from sim.data.scenes import Shots
from sim.enrolment.entries import enrol
from sim.protocol.eavesdropping import overhear
from sim.protocol.frame import run
from sim.schemes.catalog import Schemes

USUAL = Conditions(snr_db=15)
pytestmark = pytest.mark.parametrize("name", ["paper", "hardened"])


@pytest.fixture(scope="module")
def worlds(study):
    """The schemes with the usual database, and with another."""
    toolkit = Toolkit(device="cpu", captioner=Colours)
    other = enrol([subject.enrolled() for subject in study.population.others[:2]], toolkit)
    return study.schemes(["paper", "hardened"], fine_tuning_steps=2), Schemes(
        ["paper", "hardened"], Setup(toolkit, other, fine_tuning_steps=2)
    )


def networks(part):
    """The trained networks that a party holds, however deep."""
    part = getattr(part, "__self__", part)
    part = getattr(part, "denoiser", part)
    if isinstance(part, torch.nn.Module):
        return [part]
    return [one for item in fields(part) for one in networks(getattr(part, item.name))] if is_dataclass(part) else []


@contextmanager
def zeroed(modules):
    """Other tests share these networks, so their weights come back afterwards."""
    tensors = [tensor for module in modules for tensor in trainable_state(module).values()]
    saved = [tensor.clone() for tensor in tensors]
    try:
        for tensor in tensors:
            tensor.zero_()
        yield
    finally:
        for tensor, before in zip(tensors, saved, strict=True):
            tensor.copy_(before)


def weights(*parties):
    return torch.cat(
        [tensor.flatten() for party in parties for one in networks(party) for tensor in trainable_state(one).values()]
    )


def test_the_database_reaches_neither_edge_weights_nor_eves(worlds, name):
    first, second = (world[name] for world in worlds)
    assert torch.equal(weights(first.device, first.eve), weights(second.device, second.eve))
    assert torch.equal(weights(first.receiver), weights(second.receiver)) == (name == "hardened")


def test_nothing_under_the_mask_reaches_the_symbols_or_a_receiver(worlds, shots, name):
    """The reports do depend on the object, so a mark too small to change the caption or the match is added."""
    seen = Shots(shots[0].images[:4], shots[0].masks[:4])
    mark = seen.masks & (torch.rand(seen.masks.shape, generator=torch_stream(0)) < 0.002)
    marked = Shots(torch.where(mark[:, None], 1 - seen.images, seen.images), seen.masks)
    (plain,), (changed,) = (run(worlds[0][name], [one], USUAL) for one in (seen, marked))
    assert mark.any((1, 2)).all()
    assert torch.equal(plain.exchange.messages["picture"], changed.exchange.messages["picture"])
    assert torch.equal(plain.server.restored, changed.server.restored)


def test_eves_output_depends_on_her_intercept_alone(worlds, shots, name):
    def output(eve):
        captions = eve.read(intercept)
        return captions, eve.restore(intercept, captions, torch_stream(0)).restored.tolist()

    first, second = (world[name] for world in worlds)
    seen = [Shots(shots[0].images[:2], shots[0].masks[:2])]
    with torch.no_grad():
        (exchange,) = first.exchange(seen, USUAL).exchanges
        intercept = overhear(exchange, 0, USUAL)
        before = output(first.eve)
        exchange.handshake.server.logical_not_()
        second.exchange(seen, replace(USUAL, seed=1))
        with zeroed(networks(second.receiver) + networks(second.server)):
            assert output(second.eve) == before == output(first.eve)


def objects(part, found):
    """By id, every object with state that can be reached from `part` without entering a function or a network."""
    part = getattr(part, "__self__", part)
    if isinstance(part, torch.nn.Module | torch.Tensor):
        found[id(part)] = part
    elif hasattr(part, "__dict__") and not callable(part) and id(part) not in found:
        found[id(part)] = part
        for value in vars(part).values():
            objects(value, found)
    return found


def test_parties_share_no_object(worlds, name):
    scheme = worlds[0][name]
    device, eve = objects(scheme.device, {}), objects(scheme.eve, {})
    server = objects(scheme.receiver, objects(scheme.server, {}))
    assert min(map(len, (device, eve, server))) > 3
    for one, other in combinations((device, eve, server), 2):
        assert [type(one[key]) for key in one.keys() & other.keys()] == []
