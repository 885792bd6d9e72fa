import math
from dataclasses import replace

import pytest
import torch

from channels.seeds import torch_stream
from keygen import raw_key
from models.store import WeightStore
from models.text_codec import TextCodec
from sim import Conditions, Constraints
from sim.data.scenes import Shots
from sim.metrics import overlap, psnr_db
from sim.protocol.conditions import Air
from sim.protocol.costs import channel_uses
from sim.protocol.exchange import Exchange
from sim.protocol.frame import run
from sim.protocol.keys import raw_handshake
from sim.protocol.outage import violations

SENTENCES = ["This is a red and blue mug.", "This is a green bottle.", "This is a yellow and black umbrella."]
CLEAN = Conditions(snr_db=15)


@pytest.fixture(scope="module")
def scheme(study):
    return study.schemes(["paper"], fine_tuning_steps=2)["paper"]


@pytest.fixture(scope="module")
def private(shots):
    return [Shots(seen.images[:4], seen.masks[:4]) for seen in shots]


def with_threshold(scheme, score):
    return replace(scheme, server=replace(scheme.server, threshold=lambda devices, snrs_db: score))


def test_private_objects_are_named_cut_out_and_restored(scheme, private):
    traces, gains_db = run(scheme, private, CLEAN), []
    assert traces[0].verdict.protect.all()
    assert (traces[0].verdict.identities == torch.arange(4)).sum() >= 3
    for seen, trace in zip(private, traces, strict=True):
        for party in (trace.server, trace.eve):
            assert overlap(party.hole, trace.exchange.removed).min() > 0.9
        server, eve = (psnr_db(party.restored, seen.images, seen.masks) for party in (trace.server, trace.eve))
        gains_db.append(server - eve)
    assert torch.cat(gains_db).mean() > 3


def test_a_scene_that_matches_nothing_is_sent_whole_unless_its_report_is_in_outage(scheme, private):
    strict = with_threshold(scheme, 2.0)
    assert torch.equal(strict.exchange(private, CLEAN).exchanges[0].sent, private[0].images)
    demanding = replace(CLEAN, constraints=Constraints(min_text_snr_db=16))
    assert strict.detect(private, demanding)[-1].protect.all()


def test_eves_snr_changes_her_result_alone(scheme, private):
    usual, deaf = (run(scheme, private[:1], replace(CLEAN, eve_snr_db=snr_db))[0] for snr_db in (None, -5.0))
    assert torch.equal(usual.server.restored, deaf.server.restored)
    assert not torch.equal(usual.eve.received, deaf.eve.received)


def test_the_bill_of_a_frame(scheme, private):
    uses = channel_uses(scheme.exchange(private, replace(CLEAN, channel="tdl-a")).exchanges[0])
    parts = {"key_pilots": 512, "reconciliation": 0, "data_pilots": 768, "report": 384, "feedback": 16, "picture": 1024}
    parts["key_exchange"] = 0
    assert {name: counts[0] for name, counts in uses.items()} == parts | {"total": sum(parts.values())}


@pytest.mark.parametrize(("channel", "snr_db", "expected"), [
    ("flat", 12, {"16b": 1 - math.exp(-(10**-1.2)), "16c": 0, "16e": 1}),
    ("flat", 0, {"16b": 1 - 1 / math.e}),
    ("awgn", 0, {"16b": 0, "16d": 0, "16f": 0.999}),
    ("awgn", 5, {"16f": 0.008}),
])  # fmt: skip
def test_outage_rates_follow_theory(channel, snr_db, expected):
    air, ones = Air.draw(channel, 4000, 0), torch.ones(4000, 8, dtype=torch.complex64)
    exchange = Exchange(air, raw_handshake(air, snr_db), {"report": ones, "picture": 1.01 * ones}, *[None] * 4)
    broken = violations(exchange, Conditions(channel, snr_db))
    for name, rate in expected.items():
        assert broken[name].float().mean() == pytest.approx(rate, abs=4 * math.sqrt(rate * (1 - rate) / 4000))


@torch.no_grad()
def test_the_text_needs_its_key():
    codec, texts = WeightStore().load("text_codec", TextCodec(512)), SENTENCES * 6
    air, senders = Air.draw("awgn", len(texts), 0), torch.arange(len(texts)) // 6
    probes = air.keys.probe(15)
    heard = air.data.send(codec.encoder(texts, raw_key(probes.device), senders), 15)
    guess = torch.rand(len(texts), 512, generator=torch_stream(0)) < 0.5
    right, wrong = (
        sum(map(str.__eq__, texts, codec.decoder(heard.symbols, heard.error_variance, key, senders)))
        for key in (raw_key(probes.server), guess)
    )
    assert right >= 14
    assert wrong <= 2
    assert not torch.equal(*(codec.encoder(texts, guess, sender) for sender in (0, 1)))


def test_awgn_takes_its_keys_from_elsewhere_and_fading_from_itself():
    quiet, fading = Air.draw("awgn", 50, 0), Air.draw("tdl-a", 50, 0)
    assert quiet.keys.probe(40).server.real.std() == pytest.approx(0.5**0.5, abs=0.02)
    assert fading.keys is fading.data
