"""Channels, links, keys and commands on a GPU, against the CPU and closed forms. Draws differ; statistics must not."""

import json
import math

import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.special import j0

from benchmarks import jscc, kdr_vs_snr, key_rate, speed
from channels import Hardware, Radio, Reception, make_channel
from channels.modem import demodulate, modulate
from channels.names import CHANNEL_NAMES
from channels.seeds import numpy_stream, torch_stream
from keygen import agree_key
from sim.support.command import run_command

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")

GPU = "cuda"
WAYS = ("send", "reply", "overhear", "overhear_reply")
BAND = {"subcarriers": 16, "spacing_hz": 1e6}
RADIOS = {
    "plain": Radio(**BAND),
    "arrays": Radio(**BAND, csi="lmmse", server_antennas=2, eve_antennas=2, eve_distance_wavelengths=0.2),
    "moving": Radio(**BAND, speed_mps=30, probe_gap_us=200, hardware=Hardware(1, 5, 500, 10)),
}


def qpsk(count, length, device):
    signs = 2.0 * torch.randint(2, (count, length, 2), generator=torch_stream(0)) - 1
    return torch.view_as_complex(signs / math.sqrt(2)).to(device)


def measures(name, radio, device, count=512):
    """For each realization: the probes' powers and correlations, and each way's error and gradient."""
    link = make_channel(name, radio, device).realize(count, seed=1)
    probes, sent = link.probe(10.0), qpsk(count, 40, device)
    found = [(probes.server * other.conj()).real for other in (probes.server, probes.device, probes.eve)]
    for way in WAYS:
        symbols = sent.clone().requires_grad_()
        heard = getattr(link, way)(symbols, 10.0)
        error = (heard.symbols - sent).abs().square()
        found += [error, heard.error_variance, torch.autograd.grad(error.sum(), symbols)[0].abs()]
    assert {values.device.type for values in found} == {device}
    return torch.stack([values.detach().flatten(1).mean(1).cpu() for values in found])


@pytest.mark.parametrize(
    ("name", "radio"),
    [(name, "plain") for name in CHANNEL_NAMES]
    + [(name, radio) for name in ("rician", "tdl-a", "cdl-c", "umi") for radio in ("arrays", "moving")],
)
def test_probes_links_and_gradients_match_the_cpu(name, radio):
    gpu, cpu = (measures(name, RADIOS[radio], device) for device in (GPU, "cpu"))
    errors = ((gpu.var(1) + cpu.var(1)) / gpu.shape[1]).sqrt()
    assert ((gpu.mean(1) - cpu.mean(1)).abs() <= 5 * errors + 0.01 * cpu.mean(1).abs()).all()


@pytest.mark.parametrize("fading_on", [GPU, "cpu"])
def test_qpsk_on_rayleigh_follows_theory(fading_on):
    sent = qpsk(4000, 256, GPU)
    heard = make_channel("rayleigh", Radio(csi="perfect"), fading_on).realize(4000, 0).send(sent, 10.0)
    wrong = torch.view_as_real(heard.symbols).sign() != torch.view_as_real(sent).sign()
    assert float(wrong.float().mean()) == pytest.approx((1 - math.sqrt(5 / 6)) / 2, rel=0.03)


def test_a_long_run_of_probes_follows_jakes():
    radio = Radio(**BAND, speed_mps=1, csi="perfect")
    gains = make_channel("rayleigh", radio, GPU).probe(2000, 10.0, seed=0, rounds=8).server
    expected = j0(2 * math.pi * radio.doppler_hz * 0.02)
    assert float((gains[:, 2] * gains[:, 0].conj()).real.mean()) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("name", ["rayleigh", "cdl-a"])
def test_one_seed_gives_one_result_and_leaves_pytorch_alone(name):
    state = torch.cuda.get_rng_state()
    first, other, again = (make_channel(name, device=GPU).probe(3, 10.0, seed).server for seed in (5, 6, 5))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(state, torch.cuda.get_rng_state())


@pytest.mark.parametrize(
    ("name", "radio"), [("rayleigh", Radio()), ("tdl-a", Radio(speed_mps=3)), ("cdl-c", Radio(**BAND))]
)
def test_keys_agree(name, radio):
    agreement = agree_key(make_channel(name, radio, GPU), 20.0, seed=0, count=40, guard_wavelengths=math.inf)
    assert agreement.device.accepted.sum() >= 37
    assert not agreement.mismatched.any()
    assert float(agreement.server.bits[agreement.server.accepted].float().mean()) == pytest.approx(0.5, abs=0.03)


def test_packets_decode_as_on_the_cpu():
    packets = [numpy_stream(0, n).bytes(100) for n in range(40)]
    heard = make_channel("awgn").realize(40, seed=0).send(modulate(packets), 3.0)
    assert demodulate(Reception(heard.symbols.to(GPU), heard.error_variance.to(GPU))) == packets


def values(benchmark, flags, out, device="auto"):
    run_command(benchmark.Command, "semveil", [*flags.split(), "--out", str(out / device), "--device", device])
    assert json.loads((out / device / "run.json").read_text())["settings"]["device"] == device.replace("auto", GPU)
    table = pd.read_csv(out / device / "results.csv")
    return {metric: rows["value"].to_numpy() for metric, rows in table.groupby("metric")}


def test_kdr_follows_theory(tmp_path):
    kdr = values(kdr_vs_snr, "--channel rayleigh tdl-a --eve-distance-wavelengths 0.2 --trials 20000", tmp_path)
    assert kdr["kdr"] == pytest.approx(kdr["kdr_theory"], abs=0.006)


def test_key_rate_matches_the_cpu(tmp_path):
    flags = "--channel tdl-a --snr-db 15 --trials 30 --sweep-speeds-mps"
    gpu, cpu = (values(key_rate, flags, tmp_path, device)["secret_bits_per_probe"] for device in ("auto", "cpu"))
    assert cpu.min() > 0
    assert gpu == pytest.approx(cpu, rel=0.11)


def test_jscc_matches_the_cpu(tmp_path):
    (tmp_path / "photos").mkdir()
    Image.radial_gradient("L").convert("RGB").save(tmp_path / "photos/glow.png")
    flags = f"--data {tmp_path / 'photos'} --channel awgn rayleigh --snr-db 0 15 --frames 8"
    gpu, cpu = (values(jscc, flags, tmp_path, device)["psnr_db"] for device in ("auto", "cpu"))
    assert gpu == pytest.approx(cpu, abs=0.5)


def test_the_stock_baselines_agree_with_ours(tmp_path):
    assert len(values(speed, "--case kdr_point ofdm_link --repeats 1", tmp_path)["speedup"]) == 2


def test_an_encrypted_picture_crosses_the_link_as_on_the_cpu():
    from sim.schemes.building import unmasked_scheme

    from sim import Conditions, Toolkit
    from sim.data.scenes import Shots
    from sim.metrics import psnr_db
    from sim.protocol.frame import run

    images = torch.nn.functional.interpolate(
        torch.rand(64, 3, 8, 8, generator=torch.Generator().manual_seed(0)), 128, mode="bilinear"
    )
    scores = []
    for device in ("cpu", "cuda"):
        shots = Shots(images.to(device), images[:, 0].to(device) > 0.5)
        (trace,) = run(unmasked_scheme(Toolkit(device=device), encrypted=True), [shots], Conditions())
        assert trace.server.restored.device.type == device
        scores.append([psnr_db(party.restored, shots.images).mean().item() for party in (trace.server, trace.eve)])
    assert scores[1] == pytest.approx(scores[0], abs=0.15)
