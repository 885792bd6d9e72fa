"""One frame of each scheme: who sends what over the air, and in which order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch

from channels import Reception
from channels.seeds import torch_stream
from models.jscc import ImageCodec
from sim.air import Air
from sim.parties.device import Device
from sim.parties.eve import Eve, Intercept
from sim.parties.flag import flag_symbols
from sim.parties.receiver import Restoration
from sim.parties.server import Server, Verdict
from sim.scenes.evaluation import Shots

_REPORT_AT_S, _FEEDBACK_AT_S, _PICTURE_AT_S = 0.5e-3, 1.0e-3, 1.5e-3


@dataclass(frozen=True)
class Conditions:
    """The radio of one frame: each device's air, the SNRs, and the seed of the receivers' own sampling."""

    airs: Sequence[Air]
    snr_db: float
    eve_snr_db: float | None
    seed: int


@dataclass(frozen=True)
class Trace:
    """What became of one device's pictures, for the referee. `captions` is keyed by party."""

    sent: torch.Tensor
    removed: torch.Tensor
    server: Restoration
    eve: Restoration
    captions: dict[str, list[str]] = field(default_factory=dict)
    verdict: Verdict | None = None


class Scheme(Protocol):
    """A way to get pictures to the server."""

    def run(self, shots: Sequence[Shots], conditions: Conditions) -> list[Trace]:
        """One trace for each device."""


def _send_picture(symbols: torch.Tensor, air: Air, conditions: Conditions) -> tuple[Reception, Reception]:
    message = (symbols, conditions.snr_db, "picture", _PICTURE_AT_S)
    return air.data.send(*message), air.data.overhear(*message, conditions.eve_snr_db)


def _size(shots: Shots) -> tuple[int, int]:
    return shots.images.shape[2], shots.images.shape[3]


@dataclass(frozen=True)
class PaperScheme:
    """Probe, report encrypted captions, decide, feed a flag back, then send the pictures, masked if flagged."""

    device: Device
    server: Server
    eve: Eve

    def detect(
        self, shots: Sequence[Shots], airs: Sequence[Air], snr_db: float
    ) -> tuple[list[tuple[list[str], torch.Tensor]], Verdict]:
        """The first half of a frame: each device's captions and their symbols, and the server's verdict."""
        probes = [air.keys.probe(snr_db) for air in airs]
        reports = [self.device.report(seen, probe.device) for seen, probe in zip(shots, probes, strict=True)]
        heard = [
            air.data.send(symbols, snr_db, "report", _REPORT_AT_S)
            for air, (_, symbols) in zip(airs, reports, strict=True)
        ]
        return reports, self.server.decide(heard, [probe.server for probe in probes])

    @torch.no_grad()
    def run(self, shots: Sequence[Shots], conditions: Conditions) -> list[Trace]:
        snr_db, eve_snr_db, airs = conditions.snr_db, conditions.eve_snr_db, conditions.airs
        reports, verdict = self.detect(shots, airs, snr_db)
        flag = (flag_symbols(verdict.protect), snr_db, "feedback", _FEEDBACK_AT_S)

        traces = []
        for index, (seen, air, (captions, report)) in enumerate(zip(shots, airs, reports, strict=True)):
            removed, sent, symbols = self.device.transmit(seen, air.data.reply(*flag))
            at_server, at_eve = _send_picture(symbols, air, conditions)
            restored = self.server.restore(
                at_server, _size(seen), verdict, index, torch_stream(conditions.seed, "server", index)
            )
            overheard = air.data.overhear(report, snr_db, "report", _REPORT_AT_S, eve_snr_db)
            intercept = Intercept(overheard, air.data.overhear_reply(*flag, eve_snr_db), at_eve, _size(seen))
            eve_captions, stolen = self.eve.attack(intercept, torch_stream(conditions.seed, "eve", index))
            texts = {"device": captions, "server": verdict.captions[index], "eve": eve_captions}
            traces.append(Trace(sent, removed, restored, stolen, texts, verdict))
        return traces


@dataclass(frozen=True)
class BaselineScheme:
    """DeepJSCC alone: unmasked and unencrypted. The codec is public, so Eve decodes as the server does."""

    codec: ImageCodec

    @torch.no_grad()
    def run(self, shots: Sequence[Shots], conditions: Conditions) -> list[Trace]:
        traces = []
        for seen, air in zip(shots, conditions.airs, strict=True):
            nothing = torch.zeros_like(seen.masks)
            server, eve = (
                self.codec.decode(heard.symbols, heard.error_variance, _size(seen))
                for heard in _send_picture(self.codec.encode(seen.images), air, conditions)
            )
            traces.append(
                Trace(seen.images, nothing, Restoration(server, server, nothing), Restoration(eve, eve, nothing))
            )
        return traces
