"""The slips that a user's scheme may make."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from channels import Radio
from sim import Conditions, Frame, KeyPolicy, Setup, carry
from sim.schemes.checked import checked
from sim.schemes.table import listing

AlwaysCut = runpy.run_path(str(Path(__file__).parents[2] / "examples/own_scheme.py"))["AlwaysCut"]


@pytest.fixture(scope="module")
def setup(study):
    return Setup(study.toolkit, study.database, paints=False)


def first(frame, **changes):
    return Frame([replace(frame.exchanges[0], **changes)], frame.verdict)


def judged(frame, **changes):
    return Frame(frame.exchanges, replace(frame.verdict, **changes))


def picture(frame):
    return frame.exchanges[0].messages["picture"]


def also_carrying(frame, name, gain):
    carry(frame.exchanges[0].air.data, name, gain * picture(frame), 12)
    return frame


@pytest.mark.parametrize(("slip", "cause"), [
    (lambda frame: frame.exchanges, "must return a Frame"),
    (lambda frame: Frame([]), "a list of 1 Exchange"),
    (lambda frame: first(frame, messages={"image": picture(frame)}), "must send a picture"),
    (lambda frame: first(frame, messages={"picture": picture(frame), "feedback": 9 * picture(frame)}), "one has 81"),
    (lambda frame: first(frame, messages={"picture": picture(frame) * torch.nan}), "NaN"),
    (lambda frame: first(frame, received=picture(frame)), "must be a Reception"),
    (lambda frame: first(frame, maybe_cut=False), "maybe_cut"),
    (lambda frame: first(frame, removed=frame.exchanges[0].removed[:, None]), "removed"),
    (lambda frame: also_carrying(frame, "report", 1), "carried a report"),
    (lambda frame: also_carrying(frame, "picture", 2), "carried a picture"),
    (lambda frame: judged(frame, decisions=frame.verdict.protect), "decisions"),
    (lambda frame: judged(frame, identities=frame.verdict.identities + 5), "from -1 to 3"),
])  # fmt: skip
def test_a_slip_is_named(setup, shots, slip, cause):
    class Slipping(AlwaysCut):
        def exchange(self, shots, conditions):
            return slip(super().exchange(shots, conditions))

    with pytest.raises(ValueError, match=f"mine.*{cause}"):
        checked("mine", Slipping(setup), 4).exchange(shots[:1], Conditions())


def test_detection_counts_the_sessions_that_got_no_key(setup, shots):
    class Keyed(AlwaysCut):
        def detect(self, shots, conditions):
            setup.key_agreement()(conditions, len(shots[0].images), 0)
            return super().detect(shots, conditions)

    frozen = Conditions("flat", radio=Radio(speed_mps=0), key_policy=KeyPolicy("channel"))
    (verdict,) = checked("mine", Keyed(setup), 4).detect(shots[:1], frozen)
    assert verdict.shortfalls["unsent_rate"].tolist() == [1] * 8


def test_a_class_that_takes_no_setup_is_named():
    with pytest.raises(ValueError, match="must take one argument"):
        listing("sim.schemes.unmasked:UnmaskedScheme")
