"""The secret-key capacity I(device; server | Eve) of a run of probes, for the simulated Eve at her place and SNR."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from channels.field.drops import Drops
from channels.field.pairs import LINK, Pair, eve_pairs
from channels.field.pilot import pilot_response
from channels.field.ray_field import RayField
from channels.field.taps import separable, tap_correlation
from channels.isotropic import IsotropicFading
from channels.listening.trailing import heard_spectrum, trailing
from channels.radio import Radio
from channels.snr import noise_variance

if TYPE_CHECKING:
    from keygen.source import Source

_DROPS = 32
_FAINTEST = 1e-3  # Of the noise. A weaker mode adds nothing.


def _listeners(source: "Source") -> list[Pair]:
    """Her channels that tell of the link. What she hears from beside the track of a moving device soon grows old."""
    pairs = eve_pairs(source.radio, source.channel.fading.layout)
    return [pair for pair in pairs if not pair.far and (pair.follows or not source.radio.speed_mps)]


def followers_of(source: "Source", rounds: int) -> tuple[tuple[Pair, ...], int]:
    """The simulated Eve's antennas that follow the device in an isotropic field, and their lag in rounds."""
    if isinstance(source.field, IsotropicFading):
        pairs = [pair for pair in _listeners(source) if not pair.server_antenna]
        if pairs and not separable(source.radio, pairs):
            return trailing(source.radio, pairs, rounds)
    return (), 0


def _against_followers(source: "Source", rounds: int, noise: float, eve_noise: float) -> float:
    """What they hear ties the modes in time together, so each frequency mode is conditioned on all of it at once."""
    pairs, lag = followers_of(source, rounds)
    time_shapes, time_powers, across = source.time_modes(rounds)
    assert time_shapes is not None
    heard_powers, _, shared = heard_spectrum(source.radio, pairs, rounds, rounds + lag)
    shared = time_shapes.real.double().T @ shared
    aging = (across / time_powers).abs().sqrt()
    bits = 0.0
    for power, count in zip(*source.scattering.powers.unique(return_counts=True), strict=True):
        hidden = power * (time_powers.diag() - (shared / (heard_powers + eve_noise / power)) @ shared.T)
        at_one_end = hidden + noise * torch.eye(len(hidden))
        between = aging[:, None] * hidden * aging
        # The determinant of [[A, B], [B, A]] is that of A + B times that of A - B.
        nats = 2 * at_one_end.logdet() - (at_one_end + between).logdet() - (at_one_end - between).logdet()
        bits += float(count * nats) / math.log(2)
    return source.scattering.antennas * bits


def _heard_shares(source: "Source", rounds: int, eve_snr: torch.Tensor) -> torch.Tensor:
    """[modes]: the share of each mode's channel that she predicts, if she has this SNR in it."""
    radio = source.radio
    if not isinstance(source.field, IsotropicFading):
        distances = (math.inf, source.channel.fading.layout.eve_distance_wavelengths)
        ones = torch.ones_like(source.time_modes(rounds)[1])
        floor, near = (source.spread(source.scattering.exposure((place,), 0)[0], ones) for place in distances)
        return floor + (near - floor) / (1 + 1 / (eve_snr * radio.eve_antennas))
    pairs = [pair for pair in _listeners(source) if not pair.server_antenna]
    if not pairs:
        return torch.zeros_like(eve_snr)
    powers, shapes = torch.linalg.eigh(tap_correlation(radio, pairs, pairs))
    shared = (shapes.T @ tap_correlation(radio, pairs, [LINK])[:, 0]).square()
    return (shared / (powers.clamp(min=0) + 1 / eve_snr[:, None])).sum(1)


def _of_separate_modes(source: "Source", rounds: int, noise: float, eve_noise: float) -> float:
    _, time_powers, across = source.time_modes(rounds)
    signal, shared = (source.spread(source.scattering.powers, by_time) for by_time in (time_powers, across))
    known = _heard_shares(source, rounds, signal / eve_noise)
    variance = signal + noise
    left = (variance - known * signal) * (variance - known * shared.square() / signal)
    return float((left / (left - (shared * (1 - known)).square())).log2().sum())


def _by_doppler_bin(drop: Drops, radio: Radio, rounds: int) -> torch.Tensor:
    """[rounds, paths, rays]: each ray's power at each frequency that a run past a moving device can resolve."""
    cycles = radio.probe_interval_ms * 1e-3
    lags = torch.fft.fftfreq(rounds, dtype=torch.float64) * rounds
    stirred = torch.fft.fft(torch.sinc(2 * radio.scatterer_doppler_hz * cycles * lags)).real.clamp(min=0)
    spectrum = radio.stirred_share * stirred
    spectrum[0] += (1 - radio.stirred_share) * rounds
    shifts = (drop.at_device[0, ..., 0] * radio.doppler_hz * cycles * rounds).round().long()
    return spectrum[(torch.arange(rounds)[:, None, None] - shifts) % rounds] * drop.scattered[0]


def _of_drop(
    source: "Source", drop: Drops, pairs: Sequence[Pair], rounds: int, noise: float, eve_noise: float
) -> float:
    """Eve knows the drop's rays, but not their gains."""
    radio = source.radio
    if radio.speed_mps:
        powers = _by_doppler_bin(drop, radio, rounds)
        counts = aging = torch.ones(rounds, dtype=torch.float64)
    else:
        _, time_powers, across = source.time_modes(rounds)
        levels, counts = (
            torch.stack([time_powers, across / time_powers]).round(decimals=4).unique(return_counts=True, dim=1)
        )
        powers = levels[0, :, None, None] * drop.scattered[0]
        aging = levels[1]
    amplitudes = pilot_response(drop.delays_s, radio)[0].to(torch.complex128)
    shapes, strengths, _ = torch.linalg.svd(amplitudes * drop.scattered[0].sum(1, keepdim=True).sqrt(), False)
    kept = strengths.square() > _FAINTEST * min(noise, eve_noise)
    loadings = (shapes * strengths)[:, kept] / drop.scattered[0].sum(1, keepdim=True).sqrt().clamp(min=1e-12)
    turns = drop.turns([LINK, *pairs])[0].to(torch.complex128)
    among = torch.einsum("bpr,pri,prj->bpij", powers.to(turns.dtype), turns, turns.conj())
    joint = torch.einsum("bpij,pf,pg->bifjg", among, loadings, loadings.conj()).flatten(3).flatten(1, 2)
    modes = loadings.shape[1]
    heard = joint[:, modes:, modes:] + eve_noise * torch.eye(joint.shape[1] - modes)
    hidden = joint[:, :modes, :modes] - joint[:, :modes, modes:] @ torch.linalg.solve(heard, joint[:, modes:, :modes])
    signal = torch.linalg.eigvalsh(hidden).clamp(min=0)
    correlation = aging[:, None] * signal / (signal + noise)
    return float(-(counts[:, None] * (1 - correlation.square()).log2()).sum())


def capacity_bits(source: "Source", rounds: int, pilots: int, eve_snr_db: float | None = None) -> float:
    """Bits in a run of `rounds` rounds of `pilots` pilots, with ideal hardware. On rays, the mean over some drops."""
    if not len(source.scattering.powers):
        return 0.0
    layout = source.channel.fading.layout
    eve_snr_db = layout.eve_snr_db(source.snr_db, eve_snr_db, from_device=layout.far_end == "device")
    noises = (source.noise / pilots, noise_variance(eve_snr_db) / pilots)
    if followers_of(source, rounds)[0]:
        return _against_followers(source, rounds, *noises)
    if not isinstance(source.field, RayField):
        return _of_separate_modes(source, rounds, *noises)
    survey = source.field.survey()
    pairs = _listeners(source)[:8]  # Further antennas could only lower the figure.
    count = min(len(survey.scattered), max(4, _DROPS // (1 + len(pairs))))
    drops = (survey.take(slice(index, index + 1)) for index in range(count))
    return sum(_of_drop(source, drop, pairs, rounds, *noises) for drop in drops) / count
