"""Key disagreement of raw sign bits, for the device and for Eve, against the server."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import torch

from channels import Channel, FadingChannel, Probes, Radio
from channels.catalog import shared_channel
from channels.field.pairs import LINK, eve_pairs
from channels.field.taps import tap_correlation
from channels.isotropic import IsotropicFading
from channels.probing import probes_at_once
from channels.seeds import derive_seed
from keygen.raw import disagreement, sign_bits, sign_kdr
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Estimate, Row, RunningMean

_CHUNK = 256  # The most probes drawn at once on a CPU. Draws depend on it.
_STEP = 8 * _CHUNK  # Probes in one task. A GPU draws them at once.
PARTIES = ("device", "eve")

_Place = tuple[str, float]  # A channel, and Eve's distance.
_Curve = tuple[float, int]  # An SNR, and a listener: 0 is the device, and Eve's antennas count from 1, the nearest.


def _closed_forms(channel: Channel, snr_db: float, eve_snr_db: float | None) -> dict[str, float]:
    """Each party's KDR where theory gives one: Rayleigh gains, LS estimates and ideal hardware."""
    if type(channel) is not FadingChannel:  # A user's class may depart from theory in any way.
        return {}
    fading = channel.fading
    radio = channel.radio
    if (
        type(fading) is not IsotropicFading
        or fading.profile.sight_power
        or radio.csi != "ls"
        or not radio.hardware.ideal
        or (radio.server_antennas > 1 and fading.layout.eve_near == "server")
    ):
        return {}
    layout = fading.layout
    uplink_s = torch.zeros(1, dtype=torch.float64)
    downlink_s = uplink_s + radio.probe_gap_us * 1e-6
    aged = float(tap_correlation(radio, [LINK], [LINK], downlink_s, uplink_s))
    heard_s = downlink_s if layout.far_end == "server" else uplink_s
    heard = float(tap_correlation(radio, eve_pairs(radio, layout)[:1], [LINK], heard_s, uplink_s))
    eve_snr_db = layout.eve_snr_db(snr_db, eve_snr_db, from_device=layout.far_end == "device")
    return {"device": sign_kdr(snr_db, aged), "eve": sign_kdr(snr_db, heard, eve_snr_db)}


def disagreements(probes: Probes) -> torch.Tensor:
    """[listeners, probes]: how far the sign bits of the device, and of each antenna of Eve's, are from the server's."""
    server_key = sign_bits(probes.server)
    return torch.stack([disagreement(sign_bits(heard), server_key) for heard in (probes.device, *probes.eve_array)])


@dataclass(frozen=True)
class _Job:
    """Gives Eve's true distance, the sums of one step's probes and, on the first step, the closed forms."""

    snrs_db: Sequence[float]
    trials: int
    radio: Radio
    eve_snr_db: float | None
    seed: int
    device: torch.device

    def __call__(self, task: tuple[_Place, int]) -> tuple[float, dict[_Curve, Any], dict[_Curve, float]]:
        (name, distance), step = task
        channel = shared_channel(name, replace(self.radio, eve_distance_wavelengths=distance), self.device)
        starts = range(step * _STEP, min((step + 1) * _STEP, self.trials))
        curves = []
        chunk = probes_at_once(self.radio, _CHUNK if self.device.type == "cpu" else _STEP)
        for start in starts[::chunk]:
            sounding = channel.sound(min(chunk, starts.stop - start), derive_seed(self.seed, "probes", start))
            curves.append(torch.cat([disagreements(sounding.at(snr_db, self.eve_snr_db)) for snr_db in self.snrs_db]))
        shares = torch.cat(curves, 1).double()
        totals = zip(shares.sum(1).tolist(), shares.square().sum(1).tolist(), strict=True)
        names = product(self.snrs_db, range(len(shares) // len(self.snrs_db)))
        sums = {curve: (len(starts), *total) for curve, total in zip(names, totals, strict=True)}
        theory = {
            (snr_db, PARTIES.index(party)): value
            for snr_db in (() if step else self.snrs_db)
            for party, value in _closed_forms(channel, snr_db, self.eve_snr_db).items()
        }
        if isinstance(channel, FadingChannel):
            distance = channel.fading.layout.eve_distance_wavelengths
        return distance, sums, theory


def kdr_sweep(
    channels: Sequence[str],
    snrs_db: Sequence[float],
    eve_distances_wavelengths: Sequence[float] = (math.inf,),
    *,
    trials: int,
    interval_width: float | None = None,
    radio: Radio = Radio(),
    eve_snr_db: float | None = None,
    seed: int = 0,
    device: torch.device | str = "cpu",
    runner: Runner = IN_PROCESS,
) -> list[Row]:
    """`kdr`, `kdr_theory` and the KDR at Eve's further antennas. All SNRs share one draw of fading and noise.

    Each point takes `trials` probes, or fewer if its interval is by then no wider than `interval_width`.
    """
    places = list(product(channels, eve_distances_wavelengths))
    means: dict[_Place, dict[_Curve, RunningMean]] = {place: defaultdict(RunningMean) for place in places}

    def narrow(mean: RunningMean) -> bool:
        return interval_width is not None and mean.count > 0 and mean.estimate().within(interval_width)

    job = _Job(snrs_db, trials, radio, eve_snr_db, seed, torch.device(device))
    known: dict[_Place, tuple[float, dict[_Curve, float]]] = {}
    steps = range(math.ceil(trials / _STEP))
    results = runner.refine(
        job,
        product(places, steps),
        lambda place, step: all(map(narrow, means[place].values())),
        "Probing",
        len(places) * len(steps),
    )
    for (place, _), (distance, sums, theory) in results:
        known.setdefault(place, (distance, theory))
        for curve, further in sums.items():
            if not narrow(mean := means[place][curve]):
                mean.merge(*further)
    rows = []
    for place, (distance, theory) in known.items():
        for (snr_db, listener), mean in means[place].items():
            party = PARTIES[min(listener, 1)]
            axes = {"channel": place[0], "snr_db": snr_db, "eve_distance_wavelengths": distance, "party": party}
            rows.append(mean.estimate().row("kdr" if listener < 2 else f"kdr@eve_antenna={listener}", **axes))
            if (snr_db, listener) in theory:
                rows.append(Estimate.exact(theory[snr_db, listener]).row("kdr_theory", **axes))
    return rows
