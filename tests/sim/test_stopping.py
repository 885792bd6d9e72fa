"""Scene sweeps that stop at an interval width, and the sums that they keep."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sim import Conditions
from sim.attacks.suite import SUITE
from sim.data.scenes import query_scenes
from sim.data.views import Subject, View
from sim.protocol.verdict import CLEAR, PROTECT, Verdict
from sim.scoring.referee import Referee
from sim.scoring.tally import Measure, Tally
from sim.support.runner.tasks import InProcess, Runner
from sim.support.statistics import clustered_mean, clustered_rate
from sim.sweeps.codec import codec_sweep
from sim.sweeps.detection import DetectionSweep
from sim.sweeps.quality import QualitySweep

CPU = torch.device("cpu")


def grey(level, side=16):
    return Subject("", (View(torch.full((3, side, side), level / 1000), torch.ones(side, side) > 0),) * 6)


class Eager(InProcess):
    """Starts tasks ahead of need, as a cluster does."""

    def room(self):
        return 7


@dataclass
class Oracle:
    """Reads the identity from the picture's grey. At 0 dB, three devices are wrong about the upper half of 300."""

    def detect(self, shots, conditions):
        truth = (1000 * shots[0].images[:, 0, 0, 0]).round().long()
        named = torch.where((truth >= 150) & (conditions.snr_db == 0), -1, truth)
        return [Verdict([], who, who, torch.where(truth < 300, PROTECT, CLEAR)) for who in (truth, truth, named)]


@given(private=st.integers(1, 100), others=st.integers(0, 100), seed=st.integers(0, 9))
def test_groups_hold_every_identity_once_and_share_the_others_evenly(private, others, seed):
    subjects = [grey(n, side=16 + n % 2) for n in range(private + others)]
    groups = [[]]
    for scenes in query_scenes(subjects[:private], subjects[private:], CPU, seed=seed):
        assert (1000 * scenes.shots[0].images[:, 0, 0, 0]).round().tolist() == scenes.identities.tolist()
        groups[-1] += scenes.identities.tolist()
        groups += [[]] * scenes.ends_group
    assert not groups.pop()
    assert sorted(n for group in groups for n in group) == list(range(private + others))
    assert np.ptp([sum(n >= private for n in group) for group in groups]) <= 1


def test_detection_stops_each_point_on_a_fair_sample_with_any_number_of_workers():
    subjects = [grey(n) for n in range(600)]
    sweep = DetectionSweep({"oracle": Oracle()}, list(query_scenes(subjects[:300], subjects[300:], CPU)), 300)
    rows = sweep.run(["awgn"], [0, 20], [1, 3], interval_width=0.2)
    assert rows == sweep.run(["awgn"], [0, 20], [1, 3], Runner(Eager()), interval_width=0.2)
    accuracy = pd.DataFrame(rows).query("metric == 'id_accuracy' and devices == 3").set_index("snr_db")
    assert accuracy["n"].tolist() == [120, 30]  # A share of one half needs 104 trials, and a share of one needs 17.
    assert accuracy["ci_low"][0] < 0.5 < accuracy["ci_high"][0] < accuracy["ci_low"][0] + 0.2


def test_no_point_stops_within_a_group():
    """Small pictures come first in each group, and would give a sample of their own kind alone."""
    subjects = [grey(n, side=16 + (n % 5 == 4)) for n in range(600)]
    sweep = DetectionSweep({"oracle": Oracle()}, list(query_scenes(subjects[:300], subjects[300:], CPU)), 300)
    assert {row["n"] for row in sweep.run(["awgn"], [0], [3], interval_width=0.2)} == {120}


class PsnrOnly(Referee):
    """Eve scores 0 or 20 - SNR dB, by identity."""

    def __init__(self, scenes, lpips):
        self.scenes = scenes

    def score(self, device, trace, conditions):
        odd = self.scenes.identities % 2
        return {Measure("psnr_db", "server"): odd, Measure("psnr_db", "eve"): odd * (20 - conditions.snr_db)}


def test_quality_stops_each_point_at_a_width_in_decibels(study):
    batches = list(query_scenes([grey(n, side=16 + (n % 9 == 8)) for n in range(150)], [], CPU, devices=3))
    sweep = QualitySweep(study.schemes(["deepjscc"]), batches, study.toolkit, [], frames=2, referee=PsnrOnly)
    # Scores of 0 or d have an interval of 1.96 d / sqrt(n), so a width of 1 takes 3.84 d ** 2 identities.
    table = pd.DataFrame(sweep.run(["awgn"], [18, 15.6], interval_width=1)[0])
    assert table["n"].tolist() == [30, 30, 90, 90]
    assert (table["ci_high"] - table["ci_low"] <= 1).all()


class Echo:
    """A codec that counts its decodings. Below 10 dB it returns black, and otherwise a grey 0.1 too light."""

    decodings = 0

    def encode(self, images):
        self.level = images.mean()
        return torch.ones(1, 16, dtype=torch.complex64)

    def decode(self, symbols, error_variance, size):
        self.decodings += 1
        level = 0 if error_variance.mean() > 0.1 else self.level + 0.1 + 0.01 * symbols.imag.mean()
        return torch.full((1, 3, *size), float(level))


def test_the_codec_sweep_stops_on_a_fair_sample_and_spends_nothing_more():
    def sweep(codec, **options):
        return codec_sweep(codec, images, ["awgn"], [0, 20], **options)

    images = [torch.full((3, 16, 16), 0.1 if n < 150 else 0.01) for n in range(300)]  # Black scores 20 or 40 dB.
    low, _, high, _ = rows = sweep(codec := Echo(), interval_width=4)
    assert low["ci_low"] < 30 < low["ci_high"] <= low["ci_low"] + 4
    assert 30 <= high["n"] < 35 < low["n"] < 130
    assert codec.decodings == low["n"] + high["n"]
    assert rows == sweep(Echo(), interval_width=4, runner=Runner(Eager()))
    assert sweep(Echo(), interval_width=1e-9) == sweep(Echo())


def test_the_audit_stops_a_scheme_but_never_a_planted_leak(study, monkeypatch):
    monkeypatch.setattr("sim.attacks.games._ROUND_PIXELS", 36 * 128 * 128)
    rows = study.audit(["deepjscc"], {"symbols": SUITE["symbols"]}, trials=72, interval_width=0.5)
    assert {(row["scheme"], row["n"]) for row in rows} == {("deepjscc", 36), ("hardened", 72)}


@pytest.mark.parametrize("name", ["paper", "hardened"])
def test_the_verdict_from_the_first_devices_is_as_if_no_other_had_reported(study, shots, name):
    scheme, conditions = study.schemes([name], paints=False)[name], Conditions(snr_db=15)
    for count, shared in enumerate(scheme.detect(shots, conditions)[:2], 1):
        alone = scheme.detect(shots[:count], conditions)[-1]
        assert shared.captions == alone.captions
        assert shared.decisions.tolist() == alone.decisions.tolist()
        assert shared.scores.tolist() == pytest.approx(alone.scores.tolist(), abs=1e-4)


@given(scores=st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=40))
def test_a_tally_gives_the_estimates_of_all_its_scores(scores):
    (units, values), tally = zip(*scores, strict=True), Tally()
    kinds = {
        Measure("miss_rate"): clustered_rate,
        Measure("object_share_sent"): clustered_rate,
        Measure("channel_uses", variant="_at_full_rate"): clustered_mean,
    }
    tally.add(torch.tensor(units), dict.fromkeys(kinds, torch.tensor(values)))
    for measure, whole in kinds.items():
        assert vars(tally.estimate(measure)) == pytest.approx(vars(whole(values, units)), nan_ok=True)


def test_a_metric_must_declare_its_interval_whatever_its_name():
    with pytest.raises(ValueError, match="bit_rate"):
        Tally().add(torch.arange(2), {Measure("bit_rate"): torch.tensor([300.0, 500.0])})


def test_a_tallys_memory_does_not_grow_with_its_frames():
    def held(frames):
        identities, scores = torch.arange(30), {Measure("miss_rate"): torch.rand(30)}
        tracemalloc.start()
        tally = Tally()
        for _ in range(frames):
            tally.add(identities, scores)
        size, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size

    assert held(200) < 2 * held(1)
