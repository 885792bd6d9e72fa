from dataclasses import replace

import pytest
import torch

from channels.seeds import torch_stream
from keygen import raw_key
from models.store import WeightStore, own_state
from models.text_codec import TextCodec
from sim.air import Air
from sim.metrics import overlap, psnr_db
from sim.protocol import Conditions
from sim.scenes.evaluation import Shots, query_scenes
from sim.scenes.rendered import rendered_subjects
from sim.schemes import make_eve, make_paper_scheme

CPU = torch.device("cpu")
SENTENCES = ["This is a red and blue mug.", "This is a green bottle.", "This is a yellow and black umbrella."]


class Script:
    """Stands in for the vision-language model, which the command's own test runs."""

    def __init__(self, subjects):
        self.lines = [(view.image[:, 0], line) for s, line in zip(subjects, SENTENCES, strict=True) for view in s.views]

    def caption(self, images):
        return [next(line for top, line in self.lines if torch.equal(top, image[:, 0])) for image in images]


@pytest.fixture(scope="module")
def subjects():
    return rendered_subjects("database", 3)


@pytest.fixture(scope="module")
def scheme(subjects):
    """The first two subjects are private, and the third is not."""
    return make_paper_scheme([subject.references for subject in subjects[:2]], Script(subjects), WeightStore(), 0, CPU)


@pytest.fixture(scope="module")
def shots(subjects):
    return next(query_scenes(subjects, CPU)).shots


def run(scheme, shots, snr_db=15.0, eve_snr_db=None):
    return scheme.run(shots, Conditions([Air.draw("awgn", 3, 0, device=n) for n in range(3)], snr_db, eve_snr_db, 0))


def test_private_objects_are_named_cut_out_and_restored_and_others_pass(scheme, shots):
    traces = run(scheme, shots)
    assert traces[0].verdict.protect.tolist() == [True, True, False]
    assert traces[0].verdict.identities[:2].tolist() == [0, 1]
    gains_db = []
    for seen, trace in zip(shots, traces, strict=True):
        assert torch.equal(trace.sent[2], seen.images[2])
        for party in (trace.server, trace.eve):
            assert overlap(party.hole, trace.removed).min() > 0.9
        server, eve = (psnr_db(party.restored, seen.images, seen.masks)[:2] for party in (trace.server, trace.eve))
        gains_db.append(server - eve)
    assert torch.cat(gains_db).mean() > 3


def test_nothing_under_the_mask_reaches_either_receiver(scheme, shots):
    marked = [Shots(torch.where(seen.masks[:, None], 1 - seen.images, seen.images), seen.masks) for seen in shots]
    for plain, changed in zip(run(scheme, shots), run(scheme, marked), strict=True):
        assert torch.equal(plain.server.restored[:2], changed.server.restored[:2])
        assert torch.equal(plain.eve.restored[:2], changed.eve.restored[:2])


def test_eves_snr_changes_her_result_alone(scheme, shots):
    usual, deaf = run(scheme, shots)[0], run(scheme, shots, eve_snr_db=-5.0)[0]
    assert torch.equal(usual.server.restored, deaf.server.restored)
    assert not torch.equal(usual.eve.received, deaf.eve.received)


def test_enrolling_leaves_eve_as_she_was(scheme, shots):
    fresh = replace(scheme, eve=make_eve(WeightStore(), CPU))
    assert torch.equal(run(scheme, shots)[0].eve.restored, run(fresh, shots)[0].eve.restored)
    public, private = (own_state(party.recoverer._denoiser) for party in (scheme.eve.receiver, scheme.server._receiver))
    assert any(not torch.equal(public[name], private[name]) for name in public)


@torch.no_grad()
def test_the_text_needs_its_key():
    codec, texts = WeightStore().load("text_codec", TextCodec(512)), SENTENCES * 6
    air = Air.draw("awgn", len(texts), 0)
    probes = air.keys.probe(15)
    heard = air.data.send(codec.encoder(texts, raw_key(probes.device)), 15)
    guess = torch.rand(len(texts), 512, generator=torch_stream(0)) < 0.5
    right, wrong = (
        sum(map(str.__eq__, texts, codec.decoder(heard.symbols, heard.error_variance, key)))
        for key in (raw_key(probes.server), guess)
    )
    assert right >= 14
    assert wrong <= 2


def test_awgn_takes_its_keys_from_elsewhere_and_fading_from_itself():
    quiet, fading = Air.draw("awgn", 50, 0), Air.draw("tdl-a", 50, 0)
    assert quiet.keys.probe(40).server.real.std() == pytest.approx(0.5**0.5, abs=0.02)
    assert fading.keys is fading.data
