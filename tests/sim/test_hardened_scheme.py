from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sim.schemes.hardened.scheme
from channels import Radio
from models.masking import boxed, with_margin
from sim import Conditions, KeyPolicy
from sim.attacks.controls import CONTROLS
from sim.data.scenes import Shots
from sim.metrics import psnr_db
from sim.protocol.costs import channel_uses
from sim.protocol.exchange import carry
from sim.protocol.frame import run
from sim.protocol.verdict import CLEAR, NOBODY, PROTECT, UNCERTAIN
from sim.schemes.hardened.matching import Gallery
from sim.schemes.hardened.packets import CAPTION_BYTES, NO_REPORT, Report

USUAL = Conditions()


@pytest.fixture(scope="module")
def scheme(study):
    return study.schemes(["hardened"])["hardened"]


def tamper(monkeypatch, message, change):
    def carried(link, name, symbols, snr_db):
        return carry(link, name, change(symbols) if name == message else symbols, snr_db)

    monkeypatch.setattr(sim.schemes.hardened.scheme, "carry", carried)


def test_private_objects_are_restored_others_pass_and_eve_gets_nothing(scheme, shots):
    (trace, *_), seen = run(scheme, shots, USUAL), shots[0]
    assert trace.verdict.named[:4].tolist() == [0, 1, 2, 3]
    cleared = trace.verdict.decisions == CLEAR
    assert cleared.sum() >= 2
    assert torch.equal(trace.exchange.sent[cleared], seen.images[cleared])
    assert trace.captions["server"] == trace.captions["device"]
    assert not set(trace.captions["eve"]) & set(trace.captions["device"])
    assert psnr_db(trace.server.restored, seen.images, seen.masks)[:4].mean() > 18
    assert trace.eve.restored.std(0).max() < 0.02


def test_an_eve_inside_the_guard_distance_gets_a_lone_channel_key(scheme, shots):
    beside = Conditions(
        "tdl-a", 20, radio=Radio(eve_distance_wavelengths=0), eve_snr_db=40, key_policy=KeyPolicy("channel")
    )
    (trace,) = run(scheme, shots[:1], beside)
    assert trace.captions["eve"] == trace.captions["device"]


def test_the_rotation_costs_no_quality_on_awgn(scheme, shots):
    def mean_db(variant):
        frames = [variant.exchange(shots, USUAL.frame(n)) for n in range(2)]
        exchanges = [one for frame in frames for one in frame.exchanges]
        return (
            torch.cat([psnr_db(scheme.receiver.look(one.received, one.size)[0], one.sent) for one in exchanges])
            .mean()
            .item()
        )

    assert mean_db(scheme) == pytest.approx(mean_db(CONTROLS["no_cipher"](scheme)), abs=0.1)


def test_a_damaged_report_clears_nothing(scheme, shots, monkeypatch):
    tamper(monkeypatch, "report", lambda symbols: -symbols)
    verdict = scheme.detect(shots, USUAL)[-1]
    assert (set(verdict.decisions.tolist()), set(verdict.identities.tolist())) == ({UNCERTAIN}, {NOBODY})


def test_one_lost_report_still_names_but_never_clears(scheme, shots):
    blind = [Shots(shots[0].images, torch.zeros_like(shots[0].masks)), *shots[1:]]
    decisions = scheme.detect(blind, USUAL)[-1].decisions
    assert decisions[:4].tolist() == [PROTECT] * 4
    assert CLEAR not in decisions


def test_one_private_view_among_others_is_not_cleared(scheme, shots):
    mixed = [Shots(shots[0].images.roll(4, 0), shots[0].masks.roll(4, 0)), *shots[1:]]
    assert CLEAR not in scheme.detect(mixed, USUAL)[-1].decisions


@pytest.mark.parametrize("fault", ["lost", "stale"])
def test_only_authentic_feedback_clears(scheme, shots, monkeypatch, fault):
    earlier = scheme.exchange(shots[:1], USUAL.frame("earlier"))
    tamper(monkeypatch, "feedback", lambda _: earlier.exchanges[0].messages["feedback"] * (fault == "stale"))
    frame = scheme.exchange(shots[:1], USUAL)
    assert CLEAR in earlier.verdict.decisions and CLEAR in frame.verdict.decisions
    assert frame.exchanges[0].removed[shots[0].masks].all()


def test_every_branch_looks_the_same_on_the_air(scheme, shots):
    masks = shots[0].masks.clone()
    masks[0] = False
    (exchange,) = scheme.exchange([Shots(shots[0].images, masks)], USUAL).exchanges
    assert exchange.sent[0].unique().tolist() == [0.5]
    assert not exchange.removed[4:].all() and exchange.removed[1].any()
    for symbols in exchange.messages.values():
        assert symbols.abs().square().mean(1).tolist() == pytest.approx([1] * 8, abs=1e-4)


def test_no_key_means_no_transmission(scheme, shots):
    (trace,) = run(scheme, shots[:1], Conditions("tdl-a", radio=Radio(speed_mps=0), key_policy=KeyPolicy("both")))
    assert not any(symbols.any() for symbols in trace.exchange.messages.values())
    assert not channel_uses(trace.exchange)["total"].any()
    assert set(trace.verdict.decisions.tolist()) == {UNCERTAIN}


def test_with_no_channel_key_the_exchange_carries_the_frame(scheme, shots):
    (trace,) = run(scheme, shots[:1], Conditions("tdl-a", 20, radio=Radio(speed_mps=0)))
    assert trace.exchange.handshake.fell_back.all()
    assert trace.captions["server"] == trace.captions["device"]
    assert not set(trace.captions["eve"]) & set(trace.captions["device"])


def test_an_exposed_key_opens_its_own_frame_and_no_other(scheme, shots):
    (trace,) = run(scheme, shots[:1], USUAL, key_exposed=True)
    assert trace.captions["eve"] == trace.captions["device"]
    next_frames = replace(trace.intercept, key=trace.intercept.key.roll(1, 0))
    assert not set(scheme.eve.read(next_frames)) & set(trace.captions["device"])


def test_frames_devices_and_scenes_never_share_a_key(scheme, shots):
    frames = [scheme.exchange(shots, conditions) for conditions in (USUAL, USUAL.frame(1), replace(USUAL, snr_db=13))]
    keys = torch.cat([one.handshake.device for frame in frames for one in frame.exchanges])
    assert len(keys.unique(dim=0)) == len(keys) == 72


def test_references_that_cannot_show_their_spread_clear_nothing(study):
    entry, toolkit = study.database[0], study.toolkit
    for views in (entry.views[:1], entry.views[:1] * 3):
        database = [replace(entry, views=views, captions=entry.captions[:1] * len(views))]
        assert Gallery.of(database, toolkit.networks.identifier, toolkit.describer).clear_below == -torch.inf


@given(caption=st.text(max_size=100))
def test_a_report_has_one_length(caption):
    packed = Report(caption, NO_REPORT.descriptor).pack()
    assert len(packed) == CAPTION_BYTES + len(NO_REPORT.descriptor)
    assert caption.startswith(Report.unpack(packed).caption)


@given(
    height=st.integers(16, 200),
    width=st.integers(16, 200),
    spots=st.lists(st.tuples(st.integers(0), st.integers(0)), max_size=3),
)
def test_a_cover_holds_its_mask(height, width, spots):
    masks = torch.zeros(1, height, width, dtype=torch.bool)
    for row, column in spots:
        masks[0, row % height, column % width] = True
    box = boxed(masks)
    assert box[with_margin(masks)].all() and with_margin(masks)[masks].all()
    assert box.sum() == box.any(1).sum() * box.any(2).sum()
    assert box.any() == bool(spots)
