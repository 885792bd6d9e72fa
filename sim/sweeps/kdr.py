"""Key disagreement of raw sign bits, for the device and for Eve, against the server."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from scipy.special import j0

from channels import FadingChannel, Radio, make_channel
from channels.isotropic import IsotropicFading, spatial_correlation
from channels.seeds import derive_seed
from keygen.raw import disagreement, sign_bits, sign_kdr
from sim.progress import track
from sim.statistics import Estimate, Row, RunningMean

_CHUNK = 256  # Probes drawn at once. It is fixed, because draws depend on it.


def _closed_forms(channel: FadingChannel, snr_db: float, eve_snr_db: float | None) -> dict[str, float]:
    """Each party's KDR where theory gives one: Rayleigh gains, LS estimates and ideal hardware."""
    fading, radio = channel.fading, channel.radio
    if (
        not isinstance(fading, IsotropicFading)
        or fading.profile.sight_power
        or radio.csi != "ls"
        or not radio.hardware.ideal
    ):
        return {}
    aged = j0(2 * math.pi * radio.doppler_hz * radio.probe_gap_us * 1e-6)
    apart = spatial_correlation([fading.layout.eve_distance_wavelengths])[0, 1]
    eve_snr_db = fading.layout.eve_snr_db(snr_db, eve_snr_db)
    return {"device": sign_kdr(snr_db, aged), "eve": sign_kdr(snr_db, aged * apart, eve_snr_db)}


def kdr_sweep(
    channels: Sequence[str],
    snrs_db: Sequence[float],
    eve_distances_wavelengths: Sequence[float] = (math.inf,),
    *,
    trials: int,
    radio: Radio = Radio(),
    eve_snr_db: float | None = None,
    seed: int = 0,
) -> list[Row]:
    """`kdr` over `trials` probes at each point, and `kdr_theory`. All SNRs share one draw of fading and noise."""
    rows = []
    for name, distance in product(channels, eve_distances_wavelengths):
        channel = make_channel(name, replace(radio, eve_distance_wavelengths=distance))
        means: dict[tuple[float, str], RunningMean] = defaultdict(RunningMean)
        for start in track(range(0, trials, _CHUNK), f"Probing {name}"):
            sounding = channel.sound(min(_CHUNK, trials - start), derive_seed(seed, "probes", start))
            for snr_db in snrs_db:
                probes = sounding.at(snr_db, eve_snr_db)
                server_key = sign_bits(probes.server)
                means[snr_db, "device"].add(disagreement(sign_bits(probes.device), server_key))
                means[snr_db, "eve"].add(disagreement(sign_bits(probes.eve), server_key))
        for (snr_db, party), mean in means.items():
            place = channel.fading.layout.eve_distance_wavelengths
            axes = {"channel": name, "snr_db": snr_db, "eve_distance_wavelengths": place, "party": party}
            rows.append(mean.estimate().row("kdr", **axes))
            if theory := _closed_forms(channel, snr_db, eve_snr_db):
                rows.append(Estimate.exact(theory[party]).row("kdr_theory", **axes))
    return rows
